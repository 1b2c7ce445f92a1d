// SPDX-License-Identifier: GPL-2.0

//! Follows over time what each process and each device does. The diagnosis compares them, across hosts.

mod late;

use super::process::{Delay, DELAYS};
use crate::diagnosis::Node;
use crate::model::{amount, Channel, Connection, Life, Model, Owner, Rail, Rank, Series, Stretch};
use crate::report::Report;
use crate::subsystem::{Descriptor, Subsystem};
use crate::units::SECOND;
use foldhash::{HashMap, HashSet};
use rdma_trace_host::sample::Sample;
use std::collections::BTreeMap;

const MAX_RANKS: usize = 1024;
const MAX_RAILS: usize = 256;
const MAX_USERS: usize = 128;
/// The most queue pairs of a process that are followed apart, and of those the busiest that a report has.
const MAX_CHANNELS: (usize, usize) = (64, 16);
/// A live view remembers this much time.
const LIVE: u64 = 60 * SECOND;
/// What a packet is taken to carry where only packets or only bytes are counted.
const PACKET: f64 = 1024.0;
/// A link that carries this much of its rate is full.
const FULL: f64 = 0.8;

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    sampled: true,
    ..Descriptor::of::<Jobs>("jobs")
};

/// What a queue pair has done. Each pair is of what it sent, and of what it received.
#[derive(Clone, Copy, Default, PartialEq)]
struct Work {
    packets: [u64; 2],
    bytes: [u64; 2],
    requests: [u64; 2],
    /// The count and the sum.
    latency: [u64; 2],
}

impl Work {
    fn of(life: &Life) -> Self {
        let received = life.count(|own| own.received_bytes);
        Self {
            packets: life.flow.map_or([0; 2], |flow| flow.packets),
            bytes: [
                life.count(|own| own.bytes).saturating_sub(received),
                received,
            ],
            requests: [life.posts, life.count(|own| own.receives)],
            latency: [
                life.count(|own| own.latency.count),
                life.count(|own| own.latency.sum),
            ],
        }
    }

    fn since(&self, before: &Self) -> [[f64; 2]; 4] {
        let pairs = |own: &Self| [own.packets, own.bytes, own.requests, own.latency];
        let (new, old) = (pairs(self), pairs(before));
        [0, 1, 2, 3].map(|at| [0, 1].map(|way| new[at][way].saturating_sub(old[at][way]) as f64))
    }
}

fn only(values: &[(usize, f64)]) -> [f64; amount::COUNT] {
    let mut all = [0.0; amount::COUNT];
    values.iter().for_each(|&(at, value)| all[at] = value);
    all
}

/// The processes whose queue pairs have ever shown their work, and each device's packets that any has
/// shown in one sample.
#[derive(Default)]
struct Shown {
    processes: HashSet<u32>,
    packets: BTreeMap<String, f64>,
}

#[derive(Default)]
struct Jobs {
    ranks: BTreeMap<u32, Rank>,
    rails: BTreeMap<String, Rail>,
    /// What each queue pair had done at the last sample, by its connection's id.
    done: HashMap<u64, Work>,
    late_polls: late::LatePolls,
}

impl Rank {
    fn new(process: Connection, owner: &Owner, since: u64) -> Self {
        Self {
            process,
            job: Default::default(),
            watched: (since, since),
            owner: owner.clone(),
            throttler: String::new(),
            is_guessed: false,
            series: Series::default(),
            channels: Vec::new(),
        }
    }

    fn has_worked(&self) -> bool {
        self.series.total[amount::PACKETS] + self.series.total[amount::REQUESTS] > 0.0
    }

    fn channel(&mut self, qp: &Connection) -> Option<&mut Channel> {
        let known = self.channels.iter().position(|own| own.id == qp.id);
        let at = known.unwrap_or(self.channels.len());
        if known.is_none() && at < MAX_CHANNELS.0 {
            self.channels.push(Channel {
                id: qp.id,
                qpn: qp.qpn?,
                device: qp.device.clone()?,
                peer: None,
                series: Series::default(),
                progress: Series::default(),
            });
        }
        let channel = self.channels.get_mut(at)?;
        channel.peer = qp.destination().zip(qp.peer_qpn);
        Some(channel)
    }
}

impl Rail {
    fn add_user(&mut self, name: &str, stretch: Stretch, packets: [f64; 2]) {
        if self.users.len() < MAX_USERS && !self.users.contains_key(name) {
            self.users.insert(name.into(), Series::default());
        }
        if let Some(user) = self.users.get_mut(name) {
            user.add(stretch, packets);
        }
    }
}

impl Jobs {
    fn take_owners(&mut self, model: &mut Model, stretch @ (previous, now): Stretch) {
        if self.ranks.len() >= MAX_RANKS {
            let is_there = |rank: &Rank| rank.watched.1 >= previous;
            self.ranks.retain(|_, rank| is_there(rank));
        }
        for (pid, owner) in &model.host.owners {
            let is_other = |old: &Rank| old.watched.1 < previous && old.owner.name != owner.name;
            let is_new = self
                .ranks
                .get(pid)
                .map_or(self.ranks.len() < MAX_RANKS, is_other);
            if is_new {
                let process = model.lives.subject(Connection::process(*pid, &owner.name));
                let rank = Rank::new(process.get().clone(), owner, previous);
                self.ranks.insert(*pid, rank);
            }
            if let Some(rank) = self.ranks.get_mut(pid) {
                let length = (now - previous) as f64;
                rank.series.add(stretch, only(&[(amount::WATCHED, length)]));
                rank.watched.1 = now;
                rank.owner.clone_from(owner);
            }
        }
    }

    fn take_times(&mut self, sample: &Sample, (previous, now): Stretch) {
        for turns in &sample.turns {
            if let Some(rank) = self.ranks.get_mut(&turns.pid) {
                let end = now.saturating_sub(turns.age_ns);
                let start = turns.ns.into_iter().fold(end, u64::saturating_sub);
                let each = [0, 1, 2, 3].map(|way| (amount::COMPUTING + way, turns.ns[way] as f64));
                rank.series.add((start, end), only(&each));
            }
        }
        for delay in sample.get::<Delay>(DELAYS) {
            if let Some(rank) = self.ranks.get_mut(&delay.pid) {
                let start = previous.min(now.saturating_sub(delay.queued_ns));
                let amounts = only(&[
                    (amount::RUNNING, delay.ran_ns as f64),
                    (amount::QUEUED, delay.queued_ns as f64),
                    (amount::THROTTLED, delay.throttled_ns as f64),
                    (amount::BLOCKED, delay.blocked_ns as f64),
                    (amount::FAULTS, delay.faults as f64),
                ]);
                rank.series.add((start, now), amounts);
                if !delay.cgroup.is_empty() {
                    rank.throttler = delay.cgroup;
                }
            }
        }
    }

    fn take_rails(&mut self, model: &Model, sample: &Sample, stretch: Stretch) {
        let length = (stretch.1 - stretch.0) as f64;
        for name in sample.carried.keys() {
            if self.rails.len() < MAX_RAILS && !self.rails.contains_key(name) {
                let mut rail = Rail {
                    device: name.clone(),
                    ..Rail::default()
                };
                let idle = (
                    model.host.first_sample.max(stretch.0.saturating_sub(LIVE)),
                    stretch.0,
                );
                (rail.series).add(
                    idle,
                    [(idle.1 - idle.0) as f64, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
                );
                self.rails.insert(name.clone(), rail);
            }
        }
        for device in &model.host.devices {
            if let Some(rail) = self.rails.get_mut(&device.name) {
                let mbps: f64 = device.ports.iter().map(|port| port.link.mbps as f64).sum();
                rail.capacity = (mbps > 0.0).then_some(mbps * 1e6 / 8.0);
            }
        }
        for (name, rail) in &mut self.rails {
            let carried = sample.carried.get(name).copied().unwrap_or_default();
            let backlog = sample.backlogs.get(name).copied().unwrap_or_default();
            let ([sent, received], bytes) = (
                carried.packets.map(|count| count as f64),
                carried.bytes.map(|count| count as f64),
            );
            let most = rail
                .capacity
                .map(|rate| FULL * rate * length / SECOND as f64);
            let full = [0, 1].map(|way| {
                let is_full = most.is_some_and(|most| bytes[way] >= most);
                f64::from(is_full || way == 0 && backlog.is_full) * length
            });
            let amounts = [length, sent, received, bytes[0], bytes[1], full[0], full[1]];
            rail.series.add(stretch, amounts);
            // The two counters are not read at one moment, so one sample's difference may be negative.
            if backlog.packets > 0 {
                rail.add_user("", stretch, [backlog.packets as f64 - sent, 0.0]);
            }
        }
    }

    fn take_work(&mut self, model: &Model, stretch: Stretch) -> Shown {
        let (before, mut shown) = (std::mem::take(&mut self.done), Shown::default());
        for life in model.lives.current() {
            let (qp, work) = (life.subject.get(), Work::of(life));
            let Some(device) = qp.device.as_ref().filter(|_| work != Work::default()) else {
                continue;
            };
            self.done.insert(qp.id, work);
            let device = model.host.present_name(device);
            // A queue pair that is read in turns shows its packets in bursts.
            let is_read = life.flow.is_some() && model.host.shows_all_qps_of(device);
            if !qp.kind.is_qp() || !is_read && work.requests == [0; 2] {
                continue;
            }
            shown.processes.extend(qp.pid);
            let old = before.get(&qp.id).copied().unwrap_or_default();
            if old == work {
                continue;
            }
            let [packets, bytes, requests, latency] = work.since(&old);
            let progress = packets[0] + requests[1];
            let guessed = [0, 1].map(|way| requests[way].max(bytes[way] / PACKET));
            let packets = if is_read && work.packets != [0; 2] {
                packets
            } else {
                guessed
            };
            if let Some((rail, owner)) = self.rails.get_mut(device).zip(qp.owner.as_ref()) {
                rail.add_user(owner, stretch, packets);
                match shown.packets.get_mut(device) {
                    Some(sum) => *sum += packets[0] + packets[1],
                    None => drop(shown.packets.insert(device.into(), packets[0] + packets[1])),
                }
            }
            let Some(rank) = qp.pid.and_then(|pid| self.ranks.get_mut(&pid)) else {
                continue;
            };
            let amounts = only(&[
                (amount::PACKETS, packets[0] + packets[1]),
                (amount::REQUESTS, requests[0] + requests[1]),
                (amount::BYTES, bytes[0] + bytes[1]),
            ]);
            rank.series.add(stretch, amounts);
            rank.is_guessed = false;
            let [sent, received] = match life.is_traced() {
                true => [0, 1].map(|way| bytes[way].max(requests[way])),
                false => packets.map(|count| count * PACKET),
            };
            if let Some(channel) = rank.channel(&qp) {
                let amounts = [sent, received, requests[0], latency[0], latency[1]];
                channel.series.add(stretch, amounts);
                if life.is_traced() {
                    channel.progress.add(stretch, [progress]);
                }
            }
        }
        shown
    }

    /// If most of a device's packets are of no queue pair that shows any, this shares them out among
    /// the users that have none. That is so with mlx5's DEVX and with datagrams.
    fn guess_work(&mut self, model: &Model, sample: &Sample, shown: &Shown, stretch: Stretch) {
        for (device, carried) in &sample.carried {
            let users = model.host.users.iter();
            let users =
                users.filter(|user| user.0 == *device && !shown.processes.contains(&user.2));
            let all = carried.packets.map(|count| count as f64);
            // Each packet may be acknowledged.
            let unseen = 1.0 - 2.0 * shown.packets.get(device).unwrap_or(&0.0) / (all[0] + all[1]);
            let packets = all.map(|count| count * unseen / users.clone().count() as f64);
            for (_, _, pid) in users.filter(|_| unseen > 0.5) {
                if let Some((rank, rail)) = self.ranks.get_mut(pid).zip(self.rails.get_mut(device))
                {
                    (rank.series).add(stretch, only(&[(amount::PACKETS, packets[0] + packets[1])]));
                    rank.is_guessed = true;
                    rail.add_user(&rank.process.name, stretch, packets);
                }
            }
        }
    }
}

impl Subsystem for Jobs {
    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        let stretch = (model.host.previous_sample, model.now);
        if model.coverage.samples < 2 || stretch.0 >= stretch.1 {
            let each = model.lives.current();
            self.done = each
                .map(|life| (life.subject.get().id, Work::of(life)))
                .collect();
            return;
        }
        let host = &mut model.host;
        host.turns
            .extend(sample.turns.iter().map(|own| (own.pid, stretch.1)));
        host.turns.retain(|pid, _| host.owners.contains_key(pid));
        self.take_owners(model, stretch);
        self.take_times(sample, stretch);
        self.take_rails(model, sample, stretch);
        let shown = self.take_work(model, stretch);
        self.guess_work(model, sample, &shown, stretch);
    }

    fn expire(&mut self, model: &mut Model, _: u64) {
        self.late_polls.remember(model, &self.ranks);
        let old = model.now.saturating_sub(LIVE);
        let is_recent = |sums: &[f64]| sums.iter().any(|&sum| sum > 0.0);
        self.ranks.retain(|_, rank| rank.watched.1 > old);
        for rank in self.ranks.values_mut() {
            rank.watched.0 = rank.watched.0.max(old);
            rank.series.drop_before(old);
            rank.channels.retain_mut(|channel| {
                channel.series.drop_before(old);
                channel.progress.drop_before(old);
                is_recent(&channel.series.sum((old, u64::MAX)))
            });
        }
        let is_there = |name: &String| model.host.devices.iter().any(|own| own.name == *name);
        self.rails.retain(|name, _| is_there(name));
        for rail in self.rails.values_mut() {
            rail.series.drop_before(old);
            rail.users.retain(|_, series| {
                series.drop_before(old);
                is_recent(&series.sum((old, u64::MAX)))
            });
        }
    }

    fn reconsider(&self, model: &Model, node: &Node) -> Option<Node> {
        self.late_polls.excuse(model, &self.ranks, node)
    }

    fn publish(&self, report: &mut Report) {
        let ranks = self.ranks.values().filter(|rank| rank.has_worked());
        report.ranks = ranks.cloned().collect();
        for Rank { channels, .. } in &mut report.ranks {
            let bytes = |own: &Channel| own.series.total[0] + own.series.total[1];
            channels.sort_by(|a, b| bytes(b).total_cmp(&bytes(a)));
            channels.truncate(MAX_CHANNELS.1);
            channels.shrink_to_fit();
        }
        report.rails = self.rails.values().cloned().collect();
    }
}
