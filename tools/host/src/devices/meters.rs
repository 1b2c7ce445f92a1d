// SPDX-License-Identifier: GPL-2.0

//! The counters that are worth reading, and how far they have risen.

use super::budget::Reading;
use crate::counters::{ceiling, listed, trouble, Trouble, BYTES, PACKETS};
use crate::kernel::Directory;
use crate::sample::{Carried, Span, Totals};
use std::collections::{BTreeMap, BTreeSet};
use std::io;

/// A counter's value, and when it was read: the look, the time, and the device's packets so far.
struct Last {
    value: u64,
    look: u64,
    at: Span,
}

/// How far a device's counters rose in one look, over all its ports.
#[derive(Default)]
pub struct Rises {
    pub trouble: BTreeMap<String, u64>,
    pub spans: BTreeMap<String, Span>,
    pub carried: Carried,
}

/// All counters of one device.
#[derive(Default)]
pub struct Tally {
    /// By what they belong to, such as a port's number or an interface's name, and by their own names.
    values: BTreeMap<String, BTreeMap<String, Last>>,
    look: u64,
    at: Span,
    pub rises: Rises,
}

impl Tally {
    pub fn begin_look(&mut self, now: u64) {
        (self.look, self.at.ns) = (self.look + 1, now);
    }

    /// Takes a value, and returns its rise and what that covers if the last look did not read it.
    fn update(&mut self, owner: &str, name: &str, value: u64) -> (u64, Option<Span>) {
        let new = Last {
            value,
            look: self.look,
            at: self.at,
        };
        let Some(known) = self.values.get_mut(owner).and_then(|own| own.get_mut(name)) else {
            self.values
                .entry(owner.into())
                .or_default()
                .insert(name.into(), new);
            return (0, None);
        };
        let old = std::mem::replace(known, new);
        let span = Span {
            ns: self.at.ns - old.at.ns,
            packets: [0, 1].map(|way| self.at.packets[way].wrapping_sub(old.at.packets[way])),
        };
        // A counter that fell was reset.
        (
            value.saturating_sub(old.value),
            (old.look + 1 < self.look).then_some(span),
        )
    }

    /// Takes the value of a counter of trouble. The look's traffic must have been taken.
    pub fn count(&mut self, owner: &str, name: &str, value: u64) {
        if let (rise @ 1.., span) = self.update(owner, name, value) {
            let sum = self.rises.trouble.entry(name.into()).or_default();
            *sum = sum.saturating_add(rise);
            self.rises
                .spans
                .extend(span.map(|span| (name.into(), span)));
        }
    }

    fn take(&mut self, owner: &str, meter: &Meter, value: u64) {
        let add = |sum: &mut u64, rise: u64| *sum = sum.saturating_add(rise);
        match meter.counts {
            Counts::Trouble => self.count(owner, &meter.name, value),
            Counts::Packets(way) => {
                let (rise, _) = self.update(owner, &meter.name, value);
                add(&mut self.rises.carried.packets[way], rise);
                self.at.packets[way] = self.at.packets[way].wrapping_add(rise);
            }
            Counts::Bytes(way, unit) => {
                let (rise, _) = self.update(owner, &meter.name, value);
                add(
                    &mut self.rises.carried.bytes[way],
                    rise.saturating_mul(unit),
                );
            }
        }
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for (name, last) in self
            .values
            .values()
            .flatten()
            .filter(|(_, last)| last.value > 0)
        {
            let sum = match PACKETS.iter().find_map(|group| direction(group, name)) {
                Some(way) => &mut totals.packets[way],
                None if trouble(name).is_some() => totals.counters.entry(name.clone()).or_default(),
                None => continue,
            };
            *sum = sum.saturating_add(last.value);
        }
        totals
    }
}

fn direction(group: &[&str], name: &str) -> Option<usize> {
    Some(group.iter().position(|own| *own == name)? % 2)
}

/// What a counter counts. An index is that of its direction in [`Carried`].
#[derive(Clone, Copy, PartialEq)]
enum Counts {
    Trouble,
    Packets(usize),
    /// With the bytes in its unit.
    Bytes(usize, u64),
}

struct Meter {
    name: String,
    /// From the port's directory, so that it outlasts a rename of the device.
    file: String,
    counts: Counts,
    reading: Reading,
    /// None until it has given a number.
    value: Option<u64>,
}

/// The counters that one port has in sysfs, those of traffic first.
pub struct Meters(Vec<Meter>);

impl Meters {
    /// Finds the port's counters, and with `of_device` also those of the device as a whole.
    pub fn find(port: &Directory, of_device: bool) -> Self {
        let mut files = BTreeMap::new();
        let mut add = |directory: &str, wanted: &dyn Fn(&str) -> bool| {
            for file in port.join(directory).names() {
                // hfi1 appends the width of a narrow counter.
                let name = file.trim_end_matches(",32");
                if wanted(name)
                    || PACKETS
                        .iter()
                        .chain(BYTES)
                        .any(|group| group.contains(&name))
                {
                    files
                        .entry(name.to_owned())
                        .or_insert(format!("{directory}/{file}"));
                }
            }
        };
        add("hw_counters", &|name| trouble(name).is_some());
        add("counters", &|name| trouble(name).is_some());
        if of_device {
            // Only known ones: hfi1 has hundreds here, of errors that it corrects by itself.
            add("../../hw_counters", &|name| listed(name).is_some());
        }
        let exists = |name: &&str| files.contains_key(*name);
        let [packets, bytes] = [PACKETS, BYTES].map(|groups| {
            let found = groups.iter().find(|group| group.iter().any(exists));
            found.copied().unwrap_or_default()
        });
        let meter = |(name, file): (String, String)| {
            let unit = if name.ends_with("_data") { 4 } else { 1 };
            let counts = (direction(packets, &name).map(Counts::Packets))
                .or(direction(bytes, &name).map(|way| Counts::Bytes(way, unit)))
                .or(trouble(&name).map(|_| Counts::Trouble))?;
            let reading = match counts {
                _ if !file.starts_with("counters/") => Reading::DriverCounters,
                Counts::Trouble => Reading::PortCounters,
                _ => Reading::Traffic,
            };
            Some(Meter {
                name,
                file,
                counts,
                reading,
                value: None,
            })
        };
        let mut all = Vec::from_iter(files.into_iter().filter_map(meter));
        all.sort_by_key(|meter| meter.counts == Counts::Trouble);
        Self(all)
    }

    pub fn has(&self, reading: Reading) -> bool {
        self.0.iter().any(|meter| meter.reading == reading)
    }

    fn readable(&self) -> impl Iterator<Item = (&Meter, u64)> {
        self.0
            .iter()
            .filter_map(|meter| Some((meter, meter.value?)))
    }

    /// Whether any of them counts packets that were lost or retransmitted.
    pub fn count_loss(&self) -> bool {
        let of_driver = self
            .readable()
            .filter(|(meter, _)| meter.reading == Reading::DriverCounters);
        let mut meanings = of_driver.filter_map(|(meter, _)| listed(&meter.name));
        meanings.any(|own| matches!(own, Trouble::Loss | Trouble::Resent | Trouble::Timeout))
    }

    /// The packets that the port has ever received, if they are counted.
    pub fn received(&self) -> Option<u64> {
        let own = self
            .readable()
            .filter(|(meter, _)| meter.counts == Counts::Packets(1));
        own.map(|(_, value)| value).reduce(u64::saturating_add)
    }

    pub fn saturated(&self) -> BTreeSet<String> {
        let of_port = self
            .readable()
            .filter(|(meter, _)| meter.reading != Reading::DriverCounters);
        let full = of_port.filter(|(meter, value)| *value == ceiling(&meter.name));
        full.map(|(meter, _)| meter.name.clone()).collect()
    }

    /// Reads those of one kind, as far as the first that the driver refuses.
    pub fn read(
        &mut self,
        port: &Directory,
        reading: Reading,
        tally: &mut Tally,
    ) -> io::Result<()> {
        for meter in self.0.iter_mut().filter(|meter| meter.reading == reading) {
            meter.value = None;
            if let Ok(value) = port.read(&meter.file)?.parse() {
                meter.value = Some(value);
                tally.take(port.name(), meter, value);
            }
        }
        Ok(())
    }
}
