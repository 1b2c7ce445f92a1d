// SPDX-License-Identifier: GPL-2.0

//! The counters that are worth reading. Each read can cost a command to the adapter's firmware.

use crate::counters::{listed, trouble, Trouble, BYTES, PACKETS};
use crate::files::{names_in, read_text};
use crate::sample::Carried;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// How much a device's counters rose, over all its ports.
#[derive(Default)]
pub struct Rises {
    pub trouble: BTreeMap<String, u64>,
    pub carried: Carried,
}

/// What a counter counts. An index is that of its direction in [`Carried`].
#[derive(Clone, Copy)]
enum Counts {
    Trouble,
    Packets(usize),
    /// With the bytes in its unit.
    Bytes(usize, u64),
}

struct Meter {
    name: String,
    /// From the port's directory, so that it outlasts a rename of the device.
    file: PathBuf,
    counts: Counts,
    value: u64,
}

/// The counters of one port.
pub struct Meters(Vec<Meter>);

fn number(path: PathBuf) -> Option<u64> {
    read_text(path).ok()?.trim().parse().ok()
}

impl Meters {
    /// Finds the port's counters, and with `of_device` also those of the device as a whole.
    pub fn find(port: &Path, of_device: bool) -> Self {
        let mut files = BTreeMap::new();
        let mut add = |directory: &str, wanted: &dyn Fn(&str) -> bool| {
            for name in names_in(port.join(directory)) {
                let mut traffic = PACKETS.iter().chain(BYTES);
                if wanted(&name) || traffic.any(|group| group.contains(&&*name)) {
                    let file = Path::new(directory).join(&name);
                    files.entry(name).or_insert(file);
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
        let meter = |(name, file): (String, PathBuf)| {
            let direction = |group: &[&str]| Some(group.iter().position(|own| *own == name)? % 2);
            let unit = if name.ends_with("_data") { 4 } else { 1 };
            let counts = (direction(packets).map(Counts::Packets))
                .or(direction(bytes).map(|direction| Counts::Bytes(direction, unit)))
                .or(trouble(&name).map(|_| Counts::Trouble))?;
            Some(Meter {
                value: number(port.join(&file))?,
                name,
                file,
                counts,
            })
        };
        Self(files.into_iter().filter_map(meter).collect())
    }

    /// Whether any of them counts packets that were lost or retransmitted.
    pub fn count_loss(&self) -> bool {
        let mut meanings = self.0.iter().map(|meter| listed(&meter.name));
        meanings.any(|meaning| matches!(meaning, Some(Trouble::Loss | Trouble::Timeout)))
    }

    /// Adds to `rises` how much each has risen since it was last read.
    pub fn read(&mut self, port: &Path, rises: &mut Rises) {
        for meter in &mut self.0 {
            let Some(value) = number(port.join(&meter.file)) else {
                continue;
            };
            // A counter that fell was reset.
            let rise = value.saturating_sub(std::mem::replace(&mut meter.value, value));
            let (sum, unit) = match meter.counts {
                _ if rise == 0 => continue,
                Counts::Trouble => (rises.trouble.entry(meter.name.clone()).or_default(), 1),
                Counts::Packets(direction) => (&mut rises.carried.packets[direction], 1),
                Counts::Bytes(direction, unit) => (&mut rises.carried.bytes[direction], unit),
            };
            *sum = sum.saturating_add(rise.saturating_mul(unit));
        }
    }
}
