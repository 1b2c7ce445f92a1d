// SPDX-License-Identifier: GPL-2.0

//! Whether the interface under a software device is full. Such a device has no rate of its own, but
//! its packets wait in the interface's queueing disciplines.

use crate::netlink::{receive, send, Attributes};
use crate::sample::{Backlog, Sample};
use crate::sys::{self, uapi::*, Plain};
use rustix::net::{netdevice, AddressFamily, SocketType};
use std::collections::BTreeMap;
use std::fs::File;

/// An interface that sends this much of the rate that netem allows is full.
const FULL: f64 = 0.8;

/// What all disciplines of one interface have done.
#[derive(Clone, Copy, Default)]
struct Queue {
    bytes: u64,
    packets: u32,
    /// How often a shaper has held a packet back.
    overlimits: u32,
    has_backlog: bool,
    /// netem also holds packets to delay them, so its backlog says nothing unless it only limits the
    /// rate. Otherwise this is that rate in bytes a second, or 0 for any.
    netem: Option<u32>,
}

impl Queue {
    fn add(&mut self, attributes: Attributes) -> Option<()> {
        let stats = tc_stats::read(attributes.get(TCA_STATS)?)?;
        self.bytes = self.bytes.max(stats.bytes);
        self.packets = self.packets.max(stats.packets);
        self.overlimits = self.overlimits.wrapping_add(stats.overlimits);
        self.has_backlog |= stats.backlog > 0;
        if attributes.text(TCA_KIND)? == "netem" {
            let options = attributes.get(TCA_OPTIONS)?;
            let rate = Attributes(options.get(size_of::<tc_netem_qopt>()..)?).get(TCA_NETEM_RATE);
            let rate = rate.and_then(tc_netem_rate::read).map_or(0, |own| own.rate);
            self.netem = (rate == 0 || tc_netem_qopt::read(options)?.latency > 0).then_some(rate);
        }
        Some(())
    }

    fn is_full(&self, before: &Self, elapsed: u64) -> bool {
        let rate = self.bytes.saturating_sub(before.bytes) as f64 * 1e9 / elapsed as f64;
        let is_shaped = self.overlimits != before.overlimits;
        let is_at_limit = |limit| limit > 0 && rate >= FULL * f64::from(limit);
        self.has_backlog && (is_shaped || self.netem.is_none_or(is_at_limit))
    }
}

/// By the index of the interface.
fn queues(socket: &File) -> Option<BTreeMap<u32, Queue>> {
    let (mut replies, mut all) = (Vec::new(), BTreeMap::<_, Queue>::new());
    let request = vec![0; size_of::<tcmsg>()];
    send(socket, libc::RTM_GETQDISC, libc::NLM_F_DUMP, request).ok()?;
    receive(socket, &mut replies, |_| false).ok()?;
    for reply in &replies {
        let queue = all.entry(tcmsg::read(reply)?.tcm_ifindex as u32);
        (queue.or_default()).add(Attributes(&reply[size_of::<tcmsg>()..]));
    }
    Some(all)
}

#[derive(Default)]
pub struct Qdiscs {
    /// Each software device's.
    interfaces: BTreeMap<String, String>,
    /// The last reading of each device's queue, and its time.
    queues: BTreeMap<String, (Queue, u64)>,
}

impl Qdiscs {
    /// Adds the backlogs of the software devices that have carried packets.
    pub fn look(&mut self, now: u64, sample: &mut Sample) -> Option<()> {
        if let Some(devices) = &sample.devices {
            let each = devices.iter().filter_map(|device| {
                device.adapter.as_ref().filter(|own| own.is_software)?;
                let gid = device.ports.first()?.gid_attrs.values().next()?;
                Some((device.name.clone(), gid.interface.clone()))
            });
            self.interfaces = each.collect();
        }
        let before = std::mem::take(&mut self.queues);
        let mut busy = (self.interfaces.iter())
            .filter(|(device, _)| sample.carried.contains_key(*device))
            .peekable();
        busy.peek()?;
        let socket = sys::socket(AddressFamily::NETLINK, SocketType::RAW, None).ok()?;
        let all = queues(&socket)?;
        for (device, interface) in busy {
            let index = netdevice::name_to_index(&socket, interface).ok();
            let Some(queue) = index.and_then(|index| all.get(&index)) else {
                continue;
            };
            self.queues.insert(device.clone(), (*queue, now));
            let old = before.get(device).filter(|_| queue.packets > 0);
            sample.backlogs.extend(old.map(|(old, then)| {
                let backlog = Backlog {
                    is_full: queue.is_full(old, now - then),
                    packets: queue.packets.saturating_sub(old.packets).into(),
                };
                (device.clone(), backlog)
            }));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_is_no_full_queue() {
        let is_full = |netem, overlimits| {
            let queue = Queue {
                bytes: 900,
                overlimits,
                has_backlog: true,
                netem,
                ..Queue::default()
            };
            queue.is_full(&Queue::default(), 1_000_000_000)
        };
        assert!(is_full(None, 0) && is_full(Some(1000), 0) && is_full(Some(0), 5));
        assert!(!is_full(Some(0), 0) && !is_full(Some(2000), 0));
    }
}
