// SPDX-License-Identifier: GPL-2.0

//! The connections that exist or lately did, with their traffic, in bounded memory.

use super::connection::{Connection, Kind, Subject};
use super::{Address, Busy, Departure, Flow, Messages};
use crate::{units, Histogram};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::{Index, IndexMut};

#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// Requests that completed well.
    pub ops: u64,
    pub receives: u64,
    pub bytes: u64,
    /// The part of the bytes that came with the receives.
    pub received_bytes: u64,
    pub errors: u64,
    /// Requests that were abandoned because of an earlier error or a close.
    pub flushes: u64,
    pub latency: Histogram,
}

impl Traffic {
    #[inline]
    pub(crate) fn count(&mut self, bytes: u64) {
        (self.ops, self.bytes) = (self.ops + 1, self.bytes.saturating_add(bytes));
    }

    pub fn add(&mut self, other: &Self) {
        self.ops += other.ops;
        self.receives += other.receives;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.received_bytes = self.received_bytes.saturating_add(other.received_bytes);
        self.errors += other.errors;
        self.flushes += other.flushes;
        self.latency.add(&other.latency);
    }
}

/// The work that is outstanding on a connection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub count: u64,
    /// The age of the oldest request.
    pub age_ns: u64,
    /// Whether the request may be older, because its beginning was not seen.
    pub at_least: bool,
    pub request: String,
}

impl Waiting {
    pub fn age(&self) -> String {
        let bound = if self.at_least { "at least " } else { "" };
        format!("{bound}{}", units::duration(self.age_ns))
    }
}

/// A connection in a report.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub connection: Connection,
    pub ops: u64,
    pub receives: u64,
    pub bytes: u64,
    pub errors: u64,
    pub flushes: u64,
    pub p50_ns: Option<u64>,
    pub p90_ns: Option<u64>,
    pub p99_ns: Option<u64>,
    pub p999_ns: Option<u64>,
    pub max_ns: Option<u64>,
    /// Its share, from 0 to 1, of the slowest hundredth of the operations of its kind.
    pub tail_share: Option<f64>,
    pub waiting: Option<Waiting>,
    pub start_ns: u64,
    pub end_ns: Option<u64>,
    /// More than 1 in the row that sums a device's ended connections.
    pub lives: u64,
    #[serde(skip)]
    pub latency: Histogram,
}

pub(crate) struct Life {
    pub subject: Subject,
    /// Events are counted here, and moved to `earlier` by [`Lives::roll`].
    pub recent: Traffic,
    earlier: Traffic,
    pub start: u64,
    pub end: Option<u64>,
    /// Whether reports list it. A queue pair whose work is not traced would only show zeros.
    pub listed: bool,
    pub waiting: Option<Waiting>,
    /// When its latest successful request was submitted, and when it completed.
    pub last_done: (u64, u64),
    /// When it last received a message.
    pub last_received: u64,
    pub busy: Busy,
    /// What the samples show of a queue pair: that it is of the type RC, that it is in the error
    /// state, and its sequence numbers.
    pub is_reliable: bool,
    pub has_failed: bool,
    /// Whether they show it to be of a type that has no one peer, such as UD or a driver's own.
    pub is_connectionless: bool,
    pub flow: Option<Flow>,
    pub messages: Messages,
    /// The sends that a queue pair has posted. Those that ask for no completion are done only in bursts.
    pub posts: u64,
    /// How its peer ended, if that was on this host.
    pub departure: Option<Box<Departure>>,
    lives: u64,
}

impl Life {
    fn new(subject: Subject, start: u64) -> Self {
        Self {
            subject,
            recent: Traffic::default(),
            earlier: Traffic::default(),
            start,
            end: None,
            listed: true,
            waiting: None,
            last_done: (0, 0),
            last_received: 0,
            busy: Busy::default(),
            is_reliable: false,
            has_failed: false,
            is_connectionless: false,
            flow: None,
            messages: Messages::default(),
            posts: 0,
            departure: None,
            lives: 1,
        }
    }

    /// Whether it is a program's whose work requests are seen.
    pub fn is_traced(&self) -> bool {
        self.messages.watched.is_some()
    }

    /// One of its counts, over its whole life.
    pub fn count(&self, which: fn(&Traffic) -> u64) -> u64 {
        which(&self.earlier).saturating_add(which(&self.recent))
    }

    pub fn total(&self) -> Traffic {
        let mut total = self.earlier.clone();
        total.add(&self.recent);
        total
    }

    pub fn row(&self) -> Row {
        let total = self.total();
        let latency = total.latency;
        Row {
            connection: self.subject.get().clone(),
            ops: total.ops,
            receives: total.receives,
            bytes: total.bytes,
            errors: total.errors,
            flushes: total.flushes,
            p50_ns: latency.percentile(50.0),
            p90_ns: latency.percentile(90.0),
            p99_ns: latency.percentile(99.0),
            p999_ns: latency.percentile(99.9),
            max_ns: (latency.count > 0).then_some(latency.max),
            tail_share: None,
            waiting: self.waiting.clone(),
            start_ns: self.start,
            end_ns: self.end,
            lives: self.lives,
            latency,
        }
    }
}

/// The place of a life that has not ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slot(usize);

/// The most rows that sum ended connections. Devices beyond that share one for each kind.
const MAX_SUMS: usize = 1024;

#[derive(Default)]
pub(crate) struct Lives {
    slots: Vec<Option<Life>>,
    free: Vec<usize>,
    /// The number and the slot of each queue pair.
    by_number: BTreeSet<(u32, usize)>,
    /// The peer and the slot of each of the kernel's queue pairs at the last [`Lives::index_peers`].
    /// Those that have come since then are here with no peer, and a slot may have been reused.
    by_peer: BTreeSet<(Option<Address>, usize)>,
    /// How many slots each kind holds.
    counts: BTreeMap<Kind, usize>,
    /// The oldest first.
    ended: VecDeque<Life>,
    /// What has left `ended`, by kind and device.
    sums: BTreeMap<(Kind, Option<String>), Life>,
    last_id: u64,
}

impl Lives {
    /// Gives `connection` its id. It has no life, and so no traffic, unless it is opened.
    pub fn subject(&mut self, connection: Connection) -> Subject {
        self.last_id += 1;
        Subject::new(Connection {
            id: self.last_id,
            ..connection
        })
    }

    /// None if `limit` connections of this kind exist already.
    pub fn open(&mut self, now: u64, connection: Connection, limit: usize) -> Option<Slot> {
        let count = self.counts.entry(connection.kind).or_default();
        if *count >= limit {
            return None;
        }
        *count += 1;
        let index = self.free.pop().unwrap_or(self.slots.len());
        self.by_number
            .extend(connection.qpn.map(|qpn| (qpn, index)));
        self.note_kind(index, connection.kind);
        let life = Life::new(self.subject(connection), now);
        self.slots
            .resize_with(self.slots.len().max(index + 1), || None);
        self.slots[index] = Some(life);
        Some(Slot(index))
    }

    fn note_kind(&mut self, index: usize, kind: Kind) {
        if kind == Kind::KERNEL_QP {
            self.by_peer.insert((None, index));
        }
    }

    /// How many of this kind have not ended.
    pub fn count(&self, kind: Kind) -> usize {
        self.counts.get(&kind).copied().unwrap_or(0)
    }

    /// Changes the kind of a life, as when a queue pair turns out to be a program's.
    pub fn reclassify(&mut self, slot: Slot, kind: Kind) {
        let old = std::mem::replace(&mut self[slot].subject.edit().kind, kind);
        *self.counts.entry(kind).or_default() += 1;
        *self.counts.entry(old).or_default() -= 1;
        self.note_kind(slot.0, kind);
    }

    /// Ends a life. The latest `keep` ended ones stay apart, and the others are summed.
    pub fn end(&mut self, now: u64, slot: Slot, keep: usize) {
        let Some(mut life) = self.slots[slot.0].take() else {
            return;
        };
        self.free.push(slot.0);
        if let Some(qpn) = life.subject.get().qpn {
            self.by_number.remove(&(qpn, slot.0));
        }
        *self.counts.entry(life.subject.get().kind).or_default() -= 1;
        (life.end, life.waiting) = (Some(now), None);
        self.ended.push_back(life);
        if self.ended.len() > keep {
            self.sum_oldest();
        }
    }

    /// Sums the lives that ended before the time `before`.
    pub fn expire(&mut self, before: u64) {
        while self
            .ended
            .front()
            .is_some_and(|life| life.end < Some(before))
        {
            self.sum_oldest();
        }
    }

    fn sum_oldest(&mut self) {
        let Some(life) = self.ended.pop_front().filter(|life| life.listed) else {
            return;
        };
        let connection = life.subject.get();
        let mut key = (connection.kind, connection.device.clone());
        if connection.is_management() {
            // Its traffic must not pass for a user's.
            return;
        } else if self.sums.len() >= MAX_SUMS && !self.sums.contains_key(&key) {
            key.1 = None;
        }
        let sum = self.sums.entry(key).or_insert_with_key(|(kind, device)| {
            self.last_id += 1;
            let name = device
                .as_ref()
                .map_or("ended".into(), |d| format!("{d}/ended"));
            let connection = Connection {
                device: device.clone(),
                id: self.last_id,
                ..Connection::named(*kind, name)
            };
            Life {
                lives: 0,
                ..Life::new(Subject::new(connection), life.start)
            }
        });
        sum.earlier.add(&life.earlier);
        sum.recent.add(&life.recent);
        (sum.lives, sum.end) = (sum.lives + 1, life.end);
    }

    /// Those that have not ended.
    pub fn current(&self) -> impl Iterator<Item = &Life> {
        self.slots.iter().flatten()
    }

    pub fn all(&self) -> impl Iterator<Item = &Life> {
        self.current().chain(&self.ended).chain(self.sums.values())
    }

    fn indexed<'a, K: Copy + Ord>(
        &'a self,
        index: &'a BTreeSet<(K, usize)>,
        key: K,
    ) -> impl Iterator<Item = &'a Life> {
        let slots = index.range((key, 0)..=(key, usize::MAX));
        slots.filter_map(|&(_, slot)| self.slots[slot].as_ref())
    }

    /// The queue pairs that have this number at present, on any device.
    pub fn numbered(&self, qpn: u32) -> impl Iterator<Item = &Life> {
        self.indexed(&self.by_number, qpn)
    }

    /// The kernel's present queue pairs to this peer, and some others. One may come twice.
    pub fn maybe_to(&self, peer: &Option<String>) -> impl Iterator<Item = &Life> {
        let peers = [Address::parse(peer), None].into_iter();
        peers.flat_map(|peer| self.indexed(&self.by_peer, peer))
    }

    /// Takes note of the peers that have been learnt, which keeps [`Lives::maybe_to`] short.
    pub fn index_peers(&mut self) {
        let entry = |&(_, slot): &(_, usize)| {
            let qp = self.slots[slot].as_ref()?.subject.get();
            (qp.kind == Kind::KERNEL_QP).then(|| (Address::parse(&qp.peer), slot))
        };
        self.by_peer = self.by_peer.iter().filter_map(entry).collect();
    }

    /// Notes which have done any work between these two samples.
    pub fn note_progress(&mut self, samples: (u64, u64)) {
        for life in self.slots.iter_mut().flatten() {
            let packets = life
                .flow
                .map_or(0, |flow| flow.packets[0] + flow.packets[1]);
            let done = life.count(|traffic| traffic.ops + traffic.receives);
            life.busy.update(samples, done.saturating_add(packets));
        }
    }

    /// Forgets the traffic so far.
    pub fn clear_traffic(&mut self) {
        for life in self.slots.iter_mut().flatten() {
            life.recent = Traffic::default();
        }
    }

    /// Gives `each` every listed connection's traffic since the last call.
    pub fn roll(&mut self, mut each: impl FnMut(&Connection, &Traffic)) {
        let current = self.slots.iter_mut().flatten();
        let all = current.chain(&mut self.ended).chain(self.sums.values_mut());
        for life in all.filter(|life| life.listed) {
            let recent = std::mem::take(&mut life.recent);
            each(&life.subject.get(), &recent);
            life.earlier.add(&recent);
        }
    }
}

impl Index<Slot> for Lives {
    type Output = Life;

    #[inline]
    fn index(&self, slot: Slot) -> &Life {
        let life = self.slots[slot.0].as_ref();
        life.expect("a subsystem drops its slot when it ends the life")
    }
}

impl IndexMut<Slot> for Lives {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Life {
        let life = self.slots[slot.0].as_mut();
        life.expect("a subsystem drops its slot when it ends the life")
    }
}
