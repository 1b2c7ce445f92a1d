// SPDX-License-Identifier: GPL-2.0

//! A connection's requests, summed by where their time went and by whose they were.

use super::pace::{Norm, Pace};
use super::shares::Shares;
use super::sums::{Interval, Sum};
use super::tasks::Tasks;
use crate::catalogue::Schema;
use crate::model::{Connection, Model, Part, Slot, Split, Sums};
use crate::units;
use foldhash::HashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MAX_OPERATIONS: usize = 128;
/// The most threads, and mounts, that are told apart. The least busy half then make room.
const MAX_KEYS: usize = 256;
const MAX_SLOWEST: usize = 5;

pub(crate) static PROFILE: Schema = Schema {
    name: "profile",
    meaning: "Where the time of one NFS or NVMe connection's requests went, and whose they were.",
    keys: &[
        ("connection", "The connection."),
        ("requests total_ns", "The requests that were answered, and the sum of their latencies."),
        ("shares", "The parts of that sum, each with its ``name``, ``label`` and ``ns``."),
        ("groups", "The requests ``by`` ``operation``, ``mount``, ``process`` and ``cgroup``, each with its ``name``, ``count``, ``bytes``, ``errors``, ``total_ns`` and ``max_ns``."),
        ("slowest", "The slowest five, each with ``time_ns``, ``latency_ns``, ``request``, ``process`` and ``inode``."),
    ],
};

/// An operation's name, cut to fit so as not to allocate.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Name([u8; 24]);

impl Name {
    #[inline]
    pub fn new(text: &[u8]) -> Self {
        let (mut name, length) = (Self::default(), text.len().min(size_of::<Self>()));
        name.0[..length].copy_from_slice(&text[..length]);
        name
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(units::text(&self.0).trim_end_matches('\0'))
    }
}

/// A request that has been answered.
#[derive(Clone, Copy, Default)]
pub(crate) struct Request {
    pub operation: Name,
    pub bytes: u64,
    pub latency: u64,
    pub split: Split,
    /// Whether the answer was an error of any kind.
    pub error: bool,
    /// The thread that submitted it.
    pub thread: Option<u32>,
    /// The subsystem's own number for its mount.
    pub mount: Option<u32>,
    pub inode: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub count: u64,
    pub bytes: u64,
    pub errors: u64,
    pub total_ns: u64,
    pub max_ns: u64,
}

impl Counts {
    #[inline]
    fn add(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.errors = self.errors.saturating_add(other.errors);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub by: &'static str,
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Debug, Serialize)]
pub struct Slowest {
    pub time_ns: u64,
    pub latency_ns: u64,
    pub request: String,
    pub process: Option<String>,
    pub inode: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    pub connection: Connection,
    pub requests: u64,
    pub total_ns: u64,
    pub shares: Vec<Part>,
    /// Within each `by`, those with the most time first.
    pub groups: Vec<Group>,
    pub slowest: Vec<Slowest>,
}

#[derive(Default)]
struct Operation {
    name: Name,
    counts: Counts,
    in_window: u64,
    norm: Option<Norm>,
}

/// Counts by a number, in bounded memory.
#[derive(Default)]
struct Keyed {
    all: HashMap<u32, Counts>,
    others: Counts,
}

impl Keyed {
    #[inline]
    fn add(&mut self, key: Option<u32>, counts: &Counts) {
        let Some(key) = key else { return };
        self.all.entry(key).or_default().add(counts);
        if self.all.len() > MAX_KEYS {
            let mut all: Vec<_> = self.all.drain().collect();
            all.sort_by_key(|(_, counts)| Reverse(counts.total_ns));
            all.drain(MAX_KEYS / 2..)
                .for_each(|(_, counts)| self.others.add(&counts));
            self.all.extend(all);
        }
    }

    /// Keys with one name are summed, and those with none are left out.
    fn named(&self, name: impl Fn(u32) -> Option<String>) -> BTreeMap<String, Counts> {
        let mut named = BTreeMap::<_, Counts>::new();
        let all = self
            .all
            .iter()
            .filter_map(|(&key, counts)| Some((name(key)?, counts)));
        let others = (self.others.count > 0).then(|| ("others".into(), &self.others));
        for (name, counts) in all.chain(others) {
            named.entry(name).or_default().add(counts);
        }
        named
    }
}

#[derive(Default)]
pub(crate) struct Profiler {
    total: Sums,
    pace: Pace,
    operations: Vec<Operation>,
    threads: Keyed,
    mounts: Keyed,
    /// The slowest first, each with its end.
    slowest: Vec<(u64, Request)>,
}

impl Profiler {
    /// Takes a request that has just been answered, and tests whether the connection is slow.
    #[inline]
    pub fn add(&mut self, model: &mut Model, slot: Slot, request: &Request) {
        let Request {
            bytes,
            latency,
            split,
            ..
        } = *request;
        let sums = Sums {
            count: 1,
            bytes,
            latency,
            split,
        };
        let counts = Counts {
            count: 1,
            bytes,
            errors: request.error.into(),
            total_ns: latency,
            max_ns: latency,
        };
        self.total.add(&sums);
        self.threads.add(request.thread, &counts);
        self.mounts.add(request.mount, &counts);
        let rank = self
            .slowest
            .partition_point(|(_, other)| other.latency >= latency);
        if rank < MAX_SLOWEST {
            self.slowest.insert(rank, (model.now, *request));
            self.slowest.truncate(MAX_SLOWEST);
        }
        let paced = self.pace.add(model.now, &sums, model.settings.stall_after);
        if let Some(operation) = self.operation(request.operation) {
            operation.counts.add(&counts);
            operation.in_window += u64::from(paced);
        }
        if paced && self.pace.is_due() {
            self.close_window(model, slot);
        }
    }

    fn close_window(&mut self, model: &mut Model, slot: Slot) {
        let (mut most, all) = (None, self.pace.count());
        for operation in &mut self.operations {
            if std::mem::take(&mut operation.in_window) > all / 2 {
                most = Some(&mut operation.norm);
            }
        }
        self.pace.close(model, slot, most);
    }

    /// Takes the requests of one operation that the kernel has summed.
    pub fn add_operations(&mut self, name: Name, sum: &Sum) {
        if let Some(operation) = self.operation(name) {
            operation.counts.add(&sum.counts());
            operation.in_window = operation.in_window.saturating_add(sum.requests.0);
        }
    }

    /// Takes the summed requests of a fast flow, whose processes are not known.
    pub(super) fn add_unrecorded(
        &mut self,
        (name, mount): (Name, Option<u32>),
        sum: &Sum,
        split: Split,
    ) {
        let counts = sum.counts();
        self.total.add(&Sums {
            count: counts.count,
            bytes: counts.bytes,
            latency: counts.total_ns,
            split,
        });
        self.mounts.add(mount, &counts);
        if !self.threads.all.is_empty() {
            self.threads.others.add(&counts);
        }
        if let Some(operation) = self.operation(name) {
            operation.counts.add(&counts);
        }
    }

    /// Takes all that it has summed since the previous sample, and tests that if it is `paced`.
    pub fn add_interval(
        &mut self,
        model: &mut Model,
        slot: Slot,
        interval: &Interval,
        split: Split,
        paced: bool,
    ) {
        let sums = Sums {
            count: interval.count,
            bytes: interval.bytes,
            latency: interval.latency,
            split,
        };
        self.total.add(&sums);
        let window = if paced { sums } else { Sums::default() };
        self.pace
            .fill(model.host.previous_sample, model.now, window);
        self.close_window(model, slot);
    }

    #[inline]
    fn operation(&mut self, name: Name) -> Option<&mut Operation> {
        let known = self.operations.iter().position(|own| own.name == name);
        let index = known.unwrap_or(self.operations.len());
        if known.is_none() && index < MAX_OPERATIONS {
            self.operations.push(Operation {
                name,
                ..Operation::default()
            });
        }
        self.operations.get_mut(index)
    }

    pub fn observe(&self, model: &mut Model, slot: Slot) {
        self.pace.observe(model, slot);
    }

    /// None if no request has been answered.
    pub fn profile(
        &self,
        connection: &Connection,
        shares: &Shares,
        tasks: &Tasks,
        mount: impl Fn(u32) -> Option<String>,
    ) -> Option<Profile> {
        let cgroup = |tid| Some(tasks.get(tid)?.cgroup.clone()).filter(|path| !path.is_empty());
        let operations = self.operations.iter();
        let all = [
            (
                "operation",
                operations
                    .map(|own| (own.name.to_string(), own.counts))
                    .collect(),
            ),
            ("mount", self.mounts.named(mount)),
            (
                "process",
                self.threads.named(|tid| Some(tasks.process(tid))),
            ),
            ("cgroup", self.threads.named(cgroup)),
        ];
        let groups = all.into_iter().flat_map(|(by, named)| {
            let mut groups =
                Vec::from_iter(
                    named
                        .into_iter()
                        .map(|(name, counts)| Group { by, name, counts }),
                );
            groups.sort_by_key(|group| Reverse(group.counts.total_ns));
            groups
        });
        let parts = shares.iter().zip(self.total.split).map(|(share, ns)| Part {
            name: share.name,
            label: share.label,
            ns,
        });
        let slowest = self.slowest.iter().map(|(end, request)| Slowest {
            time_ns: end.saturating_sub(request.latency),
            latency_ns: request.latency,
            request: match request.bytes {
                0 => request.operation.to_string(),
                bytes => format!("{} of {}", request.operation, units::bytes(bytes)),
            },
            process: request.thread.map(|tid| tasks.process(tid)),
            inode: request.inode,
        });
        (self.total.count > 0).then(|| Profile {
            connection: connection.clone(),
            requests: self.total.count,
            total_ns: self.total.latency,
            shares: parts.collect(),
            groups: groups.collect(),
            slowest: slowest.collect(),
        })
    }
}
