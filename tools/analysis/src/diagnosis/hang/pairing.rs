// SPDX-License-Identifier: GPL-2.0

//! Finds the far end of each queue pair that stands still, in time that grows with their number.
//!
//! An address and a number name it exactly. Where the address is not known, the two ends must have
//! each other's numbers, and sequence numbers that agree better than any other's.

use super::view::{Device, Qp, View};
use crate::model::{lead, Address};
use crate::topology::{At, Recorded};
use foldhash::HashMap;

/// The most devices that are tried for one address, and the most candidates to each side.
const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Peer {
    /// It moves, is the kernel's or is its own peer, and so was not looked for.
    Unsought,
    /// With whether an address confirms it.
    Found(At, bool),
    /// This device has its address, but not its peer.
    Missing(At),
    /// Its peer exists, and is not connected or cannot be told from others.
    Unclear,
    /// Several may be its peer, and each of them lacks at least this many of its packets.
    Behind(u32),
    /// No recording has its peer.
    Elsewhere,
}

pub(crate) struct Cluster<'a> {
    pub(super) views: Vec<&'a View>,
    /// Empty if there is only one, which is being watched.
    pub(super) hosts: &'a [Recorded<'a>],
    pub(super) peers: Vec<Vec<Peer>>,
}

impl<'a> Cluster<'a> {
    pub fn of_one(view: &'a View) -> Self {
        Self::new(vec![view], &[])
    }

    pub(super) fn new(views: Vec<&'a View>, hosts: &'a [Recorded<'a>]) -> Self {
        let mut cluster = Self {
            views,
            hosts,
            peers: Vec::new(),
        };
        let mut by_address = HashMap::<_, Vec<At>>::default();
        for (host, view) in cluster.views.iter().enumerate() {
            for (index, device) in view.devices.iter().enumerate() {
                for &address in &device.addresses {
                    let devices = by_address.entry(address).or_default();
                    if devices.len() < MAX_CANDIDATES && devices.last() != Some(&(host, index)) {
                        devices.push((host, index));
                    }
                }
            }
        }
        let of_host = |(host, view): (usize, &&View)| {
            let indexes = 0..view.qps.len();
            indexes
                .map(|index| cluster.at_address((host, index), &by_address))
                .collect()
        };
        cluster.peers = cluster.views.iter().enumerate().map(of_host).collect();
        cluster.pair_by_numbers();
        cluster
    }

    pub(crate) fn qp(&self, (host, index): At) -> &'a Qp {
        &self.views[host].qps[index]
    }

    pub(super) fn device(&self, (host, index): At) -> &'a Device {
        &self.views[host].devices[index]
    }

    pub(super) fn device_of(&self, qp: At) -> At {
        (qp.0, self.qp(qp).device)
    }

    pub(super) fn process_of(&self, qp: At) -> Option<At> {
        self.qp(qp).process.map(|index| (qp.0, index))
    }

    pub(super) fn wall(&self, host: usize, time: u64) -> u64 {
        self.hosts.get(host).map_or(time, |host| host.wall(time))
    }

    fn overlap(&self, a: usize, b: usize) -> bool {
        a == b || self.hosts[a].overlaps(&self.hosts[b])
    }

    /// Each queue pair, with what is known of its peer.
    pub(super) fn all(&self) -> impl Iterator<Item = (At, Peer)> + '_ {
        let hosts = self.peers.iter().enumerate();
        hosts.flat_map(|(host, peers)| {
            (0..)
                .map(move |index| (host, index))
                .zip(peers.iter().copied())
        })
    }

    /// Whether nothing says that the queue pair at `from` is connected to another than `to`. The
    /// addresses of a device in another network namespace are not known.
    fn may_name(&self, from: At, to: At) -> bool {
        let (own, addresses) = (self.qp(from), &self.device(self.device_of(to)).addresses);
        own.peer_qpn == self.qp(to).qpn
            && own
                .to
                .is_none_or(|to| addresses.is_empty() || addresses.contains(&to))
    }

    fn at_address(&self, at: At, by_address: &HashMap<Address, Vec<At>>) -> Peer {
        let qp = self.qp(at);
        if qp.process.is_none() || !self.views[at.0].is_still(qp) || qp.is_idle_loop() {
            return Peer::Unsought;
        }
        let devices = qp
            .to
            .and_then(|to| by_address.get(&to))
            .into_iter()
            .flatten();
        let devices = Vec::from_iter(
            devices
                .copied()
                .filter(|device| self.overlap(at.0, device.0)),
        );
        if devices.is_empty() {
            return Peer::Elsewhere;
        }
        let numbered =
            |&(host, device): &At| Some((host, self.views[host].find(device, qp.peer_qpn)?));
        let mut found = devices
            .iter()
            .filter_map(numbered)
            .filter(|&peer| self.may_name(peer, at));
        let is_unclear = |&(host, device): &At| {
            let view = self.views[host];
            !view.devices[device].is_complete
                || view
                    .unconnected
                    .binary_search(&(device, qp.peer_qpn))
                    .is_ok()
        };
        match (found.next(), found.next()) {
            (Some(peer), None) => Peer::Found(peer, true),
            (None, _) if !devices.iter().any(is_unclear) => Peer::Missing(devices[0]),
            _ => Peer::Unclear,
        }
    }

    /// The packets that are on their way between two ends, if their numbers could be one pair's.
    fn distance(&self, a: At, b: At) -> Option<u32> {
        let (own, theirs) = (self.qp(a).flow?.psns, self.qp(b).flow?.psns);
        let agree = a != b && self.overlap(a.0, b.0) && self.may_name(a, b) && self.may_name(b, a);
        Some(lead(own[0], theirs[1])? + lead(theirs[0], own[1])?).filter(|_| agree)
    }

    /// Whether `other`, which lacks packets of `at`, only has the numbers of its peer. Like hosts
    /// number their queue pairs alike, and a device loses nothing that it sends to itself.
    fn is_namesake(&self, at: At, other: At) -> bool {
        self.device_of(at) == self.device_of(other)
            && self.has_timed_out(at)
            && !self.rises(at, |meter| meter.refused)
            && !self.qp(other).has_failed
    }

    fn pair_by_numbers(&mut self) {
        let mut open = Vec::new();
        for (at, peer) in self.all() {
            let qp = self.qp(at);
            if let Some(flow) = qp.flow.filter(|_| peer != Peer::Unsought) {
                let is_open = qp.to.is_none()
                    || matches!(peer, Peer::Found(peer, _) if self.qp(peer).to.is_none());
                open.extend(is_open.then_some(((qp.qpn, qp.peer_qpn, flow.psns[1]), at)));
            }
        }
        open.sort_unstable();
        let nearest = |at: At| {
            let qp = self.qp(at);
            let key = (qp.peer_qpn, qp.qpn, qp.flow?.psns[0]);
            let middle = open.partition_point(|(other, _)| *other < key);
            let nearby = open
                .iter()
                .skip(middle.saturating_sub(MAX_CANDIDATES))
                .take(2 * MAX_CANDIDATES);
            let rank = |&(_, other): &(_, At)| {
                // One whose address names this end is better than any that only could be its peer.
                Some((
                    self.qp(other).to.is_none(),
                    self.distance(at, other)?,
                    other,
                ))
            };
            let mut ranked: Vec<_> = nearby.filter_map(rank).collect();
            ranked.sort_unstable();
            let missing = ranked
                .iter()
                .filter_map(|&(_, _, other)| self.in_flight(at, other))
                .min()?;
            let otherwise = if missing > 0 {
                Peer::Behind(missing)
            } else {
                Peer::Unclear
            };
            let best = match ranked[..] {
                [a, b, ..] if (a.0, a.1) == (b.0, b.1) => otherwise,
                [(true, _, only), ..] if missing > 0 && self.is_namesake(at, only) => otherwise,
                _ => Peer::Found(ranked[0].2, !ranked[0].0),
            };
            Some((best, otherwise))
        };
        let unaddressed = open
            .iter()
            .map(|&(_, at)| at)
            .filter(|&at| self.qp(at).to.is_none());
        let best: Vec<_> = unaddressed
            .filter_map(|at| Some((at, nearest(at)?)))
            .collect();
        for &(at, (peer, _)) in &best {
            self.peers[at.0][at.1] = peer;
        }
        for (at, (peer, otherwise)) in best {
            if let Peer::Found(other, false) = peer {
                if self.peers[other.0][other.1] != Peer::Found(at, false) {
                    self.peers[at.0][at.1] = otherwise;
                }
            }
        }
    }
}
