// SPDX-License-Identifier: GPL-2.0

//! Devices and ports: their events, their changes and their counters. These are often the cause
//! of what the connections on them suffer.

pub mod adapters;
mod changes;
mod counters;
mod gauges;
mod traffic;

pub(crate) use changes::LinkDown;
pub(crate) use counters::PacketsUnsent;

use super::verbs;
use crate::abi;
use crate::decode::events;
use crate::diagnosis::Node;
use crate::model::{Anomaly, AnomalyKind, Connection, Details, Kind, Life, Model, Severity, Slot};
use crate::subsystem::{on, Descriptor, Fact, Subsystem};
use crate::units::{self, SECOND};
use changes::{Difference, GID_CHANGE, PORT_ERR, REMOVAL};
use foldhash::HashSet;
use gauges::{Gauges, Rise};
use rdma_trace_host::sample::{Device, Sample};
use std::collections::BTreeMap;

const MAX_GIDS: usize = 4096;

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| !model.host.devices.is_empty(),
    handlers: &[
        on!(&[verbs::SOURCE], "rs_verbs:rs_verbs_async_event user_events:rdma_verbs_async_event",
        AsyncEvent => Devices::reported),
    ],
    facts: &[Fact {
        what: "the devices' own events",
        shown_by: &["rs_verbs:rs_verbs_async_event"],
        needed: |_| false,
    }],
    sampled: true,
    findings: &[
        &changes::LINK_DOWN,
        &counters::PACKET_LOSS,
        &counters::PACKETS_UNSENT,
        &counters::CONGESTION,
        &counters::PORT_PAUSED,
        &counters::OVERRUN,
        &counters::BAD_SIGNAL,
        &counters::LINK_FLAPPING,
        &adapters::ADAPTER_DEGRADED,
        &adapters::ADAPTER_FAILED,
        &adapters::COUNTER_SATURATED,
    ],
    reasons: &[adapters::REASONS, changes::REASONS, counters::REASONS],
    ..Descriptor::of::<Devices>("device")
};

events! {
    struct AsyncEvent<'a> {
        dev_name: &'a [u8],
        /// None if it concerns a port or the device.
        lqpn: Option<u32>,
        event: u64,
    }
}

#[derive(Default)]
struct Devices {
    /// The devices that have had an anomaly, each with its traced requests at its last rise.
    troubled: BTreeMap<String, (Slot, u64)>,
    /// None until a sample has listed them.
    previous: Option<Vec<Device>>,
    is_netns_shared: bool,
    /// Those of the first sample, if it was sure to list all.
    first: Option<Vec<Device>>,
    /// The indexes of the devices whose ports were up in every sample. Others lose GIDs with a link.
    steady: Vec<u32>,
    /// The GIDs that any sample has shown.
    gids: HashSet<String>,
    differences: Details<Difference>,
    rises: Details<Rise>,
    gauges: Gauges,
    /// Those of the latest sample, and those that the anomalies tell of.
    defects: Vec<adapters::Defect>,
    noticed_defects: Details<adapters::Defect>,
    /// The highest rate that each port has had, by its device's index and its number.
    best_rates: BTreeMap<(u32, u32), u64>,
}

fn on_device<'a>(model: &'a Model, device: &'a str) -> impl Iterator<Item = &'a Life> {
    model.lives.all().filter(move |life| {
        let qp = life.subject.get();
        qp.kind.is_qp() && !qp.is_management() && qp.device.as_deref() == Some(device)
    })
}

impl Devices {
    fn find(&mut self, model: &mut Model, name: &str) -> Option<Slot> {
        if let Some((slot, _)) = self.troubled.get(name) {
            return Some(*slot);
        }
        let slot = model.open(Connection::device(name))?;
        model.lives[slot].listed = false;
        self.troubled.insert(name.into(), (slot, 0));
        Some(slot)
    }

    fn link_up(&self, model: &mut Model, name: &str) {
        if let Some(&(slot, _)) = self.troubled.get(name) {
            model.anomalies.close(
                &model.lives[slot].subject,
                AnomalyKind::DeviceEvent,
                Some(model.now),
            );
        }
    }

    /// Notices a change that an event tells of, or that a sample shows to have come in the last `age`.
    fn changed<'a>(
        &mut self,
        model: &'a mut Model,
        name: &str,
        cause: &str,
        age: u64,
        text: &str,
    ) -> Option<&'a mut Anomaly> {
        let slot = self.find(model, name)?;
        let (is_error, now) = (abi::is_error(cause), model.now);
        let life = &mut model.lives[slot];
        let anomaly = model.anomalies.notice(
            &life.subject,
            (AnomalyKind::DeviceEvent, cause),
            (now, now),
            || format!("{text}."),
        );
        // The module, each traced program and a sample may all tell of one change.
        if anomaly.count == 1 {
            anomaly.start = now - age;
            life.listed |= is_error;
            life.recent.errors += u64::from(is_error);
            model.timeline.mark(
                now,
                0,
                &life.subject,
                is_error.then_some(Severity::Error),
                || cause.into(),
            );
        }
        anomaly.ongoing |= cause == PORT_ERR && (anomaly.count == 1 || age == 0);
        Some(anomaly)
    }

    /// An MTU that is put back is the end of a fault, and no new one. Returns whether this is such.
    fn end_earlier_change(&mut self, model: &mut Model, name: &str, later: &Difference) -> bool {
        let (now, mut ended) = (model.now, false);
        if let Some(&(slot, _)) = self.troubled.get(name) {
            model
                .anomalies
                .amend(&model.lives[slot].subject, |anomaly| {
                    let earlier = self.differences.get_mut(anomaly);
                    if earlier.is_some_and(|earlier| earlier.is_ended_by(later)) {
                        (anomaly.end, ended) = (now, true);
                    }
                });
        }
        ended
    }

    fn reported(&mut self, model: &mut Model, event: AsyncEvent) {
        let ((code, text), name) = (abi::event(event.event), units::text(event.dev_name));
        if code == "PORT_ACTIVE" {
            self.link_up(model, &name);
        } else if event.lqpn.is_none() && !text.is_empty() {
            self.changed(model, &name, code, 0, text);
        }
    }

    fn take_new_gids(&mut self, model: &mut Model, device: &Device) {
        for (&index, gid) in device.ports.iter().flat_map(|port| &port.gids) {
            if self.gids.len() >= MAX_GIDS || self.gids.contains(gid) {
                continue;
            }
            self.gids.insert(gid.clone());
            if self.previous.is_none() || !self.steady.contains(&device.index) {
                continue;
            }
            let missing = changes::missing_at_first(model, device, (index, gid));
            let (Some(difference), start) = (missing, model.start) else {
                continue;
            };
            if let Some(anomaly) =
                self.changed(model, &device.name, GID_CHANGE, 0, &difference.text)
            {
                anomaly.start = start;
                self.differences.set(anomaly, difference);
            }
        }
    }

    fn compare(&mut self, model: &mut Model, devices: &[Device]) {
        let is_up = |own: &&Device| own.ports.iter().all(|port| port.state == "ACTIVE");
        let up = devices.iter().filter(is_up).map(|own| own.index);
        let was_up = |index: &u32| self.previous.is_none() || self.steady.contains(index);
        self.steady = up.filter(was_up).collect();
        for device in devices {
            self.take_new_gids(model, device);
        }
        let since = model.host.previous_sample;
        let (now, age) = (model.now, model.now - since);
        for (slot, _) in self.troubled.values() {
            model
                .anomalies
                .amend(&model.lives[*slot].subject, |anomaly| {
                    if let Some(difference) = self.differences.get_mut(anomaly) {
                        difference.follow(devices, now);
                    }
                });
        }
        for old in self.previous.replace(devices.to_vec()).unwrap_or_default() {
            let Some(new) = devices.iter().find(|new| new.index == old.index) else {
                let recent = |life: &Life| {
                    life.end
                        .is_none_or(|end| end.saturating_add(SECOND) >= since)
                };
                let mut removal = Difference::new("The device was removed".into());
                removal.was_in_use = on_device(model, &old.name).any(recent);
                self.link_up(model, &old.name);
                if let Some(anomaly) = self.changed(model, &old.name, REMOVAL, age, &removal.text) {
                    self.differences.set(anomaly, removal);
                }
                continue;
            };
            for (cause, difference) in changes::differences(&old, new) {
                if self.end_earlier_change(model, &new.name, &difference) {
                    continue;
                }
                if let Some(anomaly) = self.changed(model, &new.name, cause, age, &difference.text)
                {
                    self.differences.set(anomaly, difference);
                }
            }
            let active = |device: &Device| {
                device
                    .ports
                    .iter()
                    .filter(|port| port.state == "ACTIVE")
                    .count()
            };
            if active(new) > active(&old) {
                self.link_up(model, &new.name);
            }
        }
    }

    /// A device that the last two samples do not list, though work was done on it throughout.
    fn unlisted(&self, model: &Model) -> Option<String> {
        let (listed, since) = (self.previous.as_ref()?, model.host.previous_sample);
        let is_working = |life: &&Life| life.start < since && life.last_done.1 > since;
        model.lives.current().filter(is_working).find_map(|life| {
            let qp = life.subject.get();
            let name = model.host.present_name(qp.device.as_deref()?);
            let is_unlisted = listed
                .iter()
                .map(|device| &device.name)
                .chain(&model.host.excluded)
                .all(|own| own != name);
            is_unlisted.then(|| name.into())
        })
    }

    /// The kernel takes a device off its list when the removal begins, and then waits for its users.
    fn take_unlisted(&mut self, model: &mut Model, name: &str) {
        let other = match self.is_netns_shared {
            true => "",
            false => ", or is in another network namespace",
        };
        model.add_caveat(format!(
            "The device {name} is in use, but the kernel does not list it: it is being \
             removed{other}. Its ports and counters are not seen."
        ));
        if self.is_netns_shared {
            let age = model.now - model.host.previous_sample;
            let removal = Difference::new("The device is being removed".into());
            if let Some(anomaly) = self.changed(model, name, REMOVAL, age, &removal.text) {
                self.differences.entry(anomaly, || removal);
            }
        }
    }

    /// The work that a device did since the last sample, or in format 1 since the last call.
    fn work(&mut self, model: &Model, sample: &Sample, device: &str) -> u64 {
        if model.host.packets.is_some() {
            let mut packets = sample.packets.iter();
            return packets
                .find(|(name, _)| name == device)
                .map_or(0, |(_, count)| *count);
        }
        let total = on_device(model, device)
            .map(|life| life.count(|t| t.ops + t.receives))
            .sum::<u64>();
        let earlier = self
            .troubled
            .get_mut(device)
            .map(|(_, seen)| std::mem::replace(seen, total));
        earlier
            .filter(|&earlier| earlier > 0)
            .map_or(0, |earlier| total.saturating_sub(earlier))
    }

    fn take_counters(&mut self, model: &mut Model, sample: &Sample) {
        let (now, previous) = (model.now, model.host.previous_sample);
        let mut works = BTreeMap::new();
        self.gauges.take_traffic(sample);
        for (device, name, by) in &sample.counters {
            let Some(later) = self.gauges.take(model, sample, (device, name), *by) else {
                continue;
            };
            let Some(slot) = self.find(model, device) else {
                continue;
            };
            let work = *works
                .entry(device)
                .or_insert_with(|| self.work(model, sample, device));
            let anomaly = model.notice(slot, (AnomalyKind::CounterRose, name), 0, String::new);
            let rise = self.rises.entry(anomaly, || Rise::none_before(&later));
            rise.add(later, work);
            (anomaly.amount, anomaly.ongoing) = (rise.amount, true);
            anomaly.text = counters::describe(anomaly, rise);
        }
        for &(slot, _) in self.troubled.values() {
            model
                .anomalies
                .amend(&model.lives[slot].subject, |anomaly| {
                    let is_over =
                        |rise: &Rise| anomaly.end <= previous && now - anomaly.end > rise.hold;
                    anomaly.ongoing &= !self.rises.get(anomaly).is_some_and(is_over);
                });
        }
    }

    fn take_defects(&mut self, model: &mut Model, sample: &Sample) {
        let now = model.now;
        if let Some(devices) = &sample.devices {
            self.defects = adapters::defects(devices, &mut self.best_rates);
            self.defects.retain(|defect| defect.is_fault);
        }
        for &(slot, _) in self.troubled.values() {
            let subject = &model.lives[slot].subject;
            let name = subject.get().name.clone();
            model.anomalies.amend(subject, |anomaly| {
                let holds = self
                    .defects
                    .iter()
                    .any(|own| own.device == name && own.check == anomaly.code);
                anomaly.ongoing &= anomaly.kind != AnomalyKind::Degraded || holds;
            });
        }
        for defect in self.defects.clone() {
            if let Some(slot) = self.find(model, &defect.device) {
                let (subject, what) = (
                    &model.lives[slot].subject,
                    (AnomalyKind::Degraded, defect.check),
                );
                let anomaly = model
                    .anomalies
                    .notice(subject, what, (now, now), String::new);
                anomaly.ongoing = true;
                self.noticed_defects.set(anomaly, defect);
            }
        }
    }
}

impl Subsystem for Devices {
    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        if let Some(devices) = &sample.devices {
            self.is_netns_shared = sample.shared_netns;
            if self.previous.is_none() && sample.shared_netns {
                self.first = Some(devices.clone());
            }
            for state in sample.interim.iter().chain([devices]) {
                self.compare(model, state);
            }
        }
        self.take_defects(model, sample);
        if let Some(network) = &sample.network {
            model.host.network.clone_from(network);
        }
        if !sample.tcp_peers.is_empty() {
            model.host.tcp_peers = sample
                .tcp_peers
                .iter()
                .map(|&peer| (peer, model.now))
                .collect();
        }
        if let Some(name) = self.unlisted(model) {
            self.take_unlisted(model, &name);
        }
        if let Some(routes) = &sample.routes {
            model.host.routes.clone_from(routes);
        }
        for (key, reason) in &sample.silent {
            let device = key.strip_prefix("counters:");
            if let Some(device) = device.filter(|device| on_device(model, device).next().is_some())
            {
                let reason = reason.trim_end_matches('.');
                model.add_caveat(format!(
                    "Packet loss on {device} would go unseen: {reason}."
                ));
            }
        }
        self.take_counters(model, sample);
    }

    fn explain(&self, model: &Model) -> Vec<Node> {
        let events = model
            .anomalies
            .of_kind(AnomalyKind::DeviceEvent)
            .filter(|own| own.connection().kind == Kind::DEVICE);
        let changes =
            events.map(|anomaly| changes::explain(model, anomaly, self.differences.get(anomaly)));
        let rises = self.rises.iter(&model.anomalies);
        let counters = rises
            .clone()
            .map(|risen| counters::explain(model, risen, rises.clone()));
        changes
            .chain(changes::down_all_along(model))
            .chain(
                self.first
                    .iter()
                    .flat_map(|first| changes::deviceless_at_first(model, first)),
            )
            .chain(counters)
            .chain(
                self.noticed_defects
                    .iter(&model.anomalies)
                    .map(adapters::explain),
            )
            .chain(adapters::saturation_notes(model))
            .collect()
    }

    fn caveats(&self, model: &Model) -> Vec<String> {
        // The light mode's own caveat says as much.
        if model.host.is_light {
            return Vec::new();
        }
        let packets = model.host.packets.iter().flatten();
        let unseen = packets.filter_map(|(device, &count)| traffic::caveat(model, device, count));
        let rises = self.rises.iter(&model.anomalies);
        rises
            .filter_map(|risen| counters::caveat(model, risen))
            .chain(unseen)
            .chain(
                model
                    .host
                    .meters
                    .iter()
                    .filter_map(|(device, meter)| counters::unanswered(model, device, meter)),
            )
            .collect()
    }
}
