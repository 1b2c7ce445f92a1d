// SPDX-License-Identifier: GPL-2.0

//! What the connections of all subsystems have in common.

use crate::{units, Histogram};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Nfs,
    Rds,
    KernelQp,
    UserQp,
    Opfn,
}

impl Kind {
    /// The kinds that carry traffic.
    pub const BUSY: [Self; 4] = [Self::Nfs, Self::Rds, Self::KernelQp, Self::UserQp];

    pub fn label(self) -> &'static str {
        match self {
            Self::Nfs => "NFS",
            Self::Rds => "RDS",
            Self::KernelQp => "kernel QP",
            Self::UserQp => "user QP",
            Self::Opfn => "OPFN",
        }
    }
}

/// Who talks to whom.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Connection {
    pub kind: Kind,
    pub name: String,
    pub device: Option<String>,
    pub local: Option<String>,
    pub peer: Option<String>,
    pub qpn: Option<u32>,
    pub peer_qpn: Option<u32>,
    /// The kernel module or the process that made the queue pair.
    pub owner: Option<String>,
}

impl Connection {
    pub(crate) fn qp(kind: Kind, device: &[u8], qpn: u32) -> Self {
        let device = crate::text(device);
        Self {
            kind,
            name: format!("{device}/{qpn}"),
            device: Some(device),
            qpn: Some(qpn),
            ..Self::default()
        }
    }

    pub fn label(&self) -> String {
        match self.kind {
            Kind::KernelQp | Kind::UserQp if self.qpn.is_none() => format!("device {}", self.name),
            kind => format!("{} {}", kind.label(), self.name),
        }
    }

    /// The kind and the name, and what is known of a queue pair's owner and peer.
    pub fn title(&self) -> String {
        let mut title = self.label();
        match (&self.owner, &self.peer) {
            (Some(owner), Some(peer)) => title += &format!(" ({owner} to {peer})"),
            (Some(owner), None) => title += &format!(" ({owner})"),
            _ => {}
        }
        title
    }
}

#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// Requests that completed well.
    pub ops: u64,
    pub receives: u64,
    pub bytes: u64,
    pub errors: u64,
    /// Requests that were abandoned because of an earlier error or a close.
    pub flushes: u64,
    pub latency: Histogram,
}

impl Traffic {
    pub fn add(&mut self, other: &Self) {
        self.ops += other.ops;
        self.receives += other.receives;
        self.bytes = self.bytes.saturating_add(other.bytes);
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
    #[serde(skip)]
    pub latency: Histogram,
}

pub(crate) struct Entry<T> {
    pub connection: Connection,
    pub total: Traffic,
    /// Events are counted here, and moved to `total` by [`Table::roll`].
    pub recent: Traffic,
    pub last: u64,
    pub state: T,
    key: Box<[u8]>,
}

impl<T> Entry<T> {
    pub fn row(&self, waiting: Option<Waiting>) -> Row {
        let (total, latency) = (&self.total, &self.total.latency);
        Row {
            connection: self.connection.clone(),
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
            waiting,
            latency: latency.clone(),
        }
    }
}

/// A bounded set of connections, each with a subsystem's own state.
pub(crate) struct Table<T> {
    index: HashMap<Box<[u8]>, usize>,
    pub entries: Vec<Entry<T>>,
    key: Vec<u8>,
    limit: usize,
    pub refused: u64,
}

impl<T: Default> Table<T> {
    pub fn new(limit: usize) -> Self {
        Self {
            index: HashMap::default(),
            entries: Vec::new(),
            key: Vec::new(),
            limit,
            refused: 0,
        }
    }

    /// The index of the connection that `names` and `number` identify, made if there is room.
    #[inline]
    pub fn find(
        &mut self,
        names: [&[u8]; 2],
        number: u64,
        make: impl FnOnce() -> Connection,
    ) -> Option<usize> {
        self.key.clear();
        self.key.extend_from_slice(&number.to_le_bytes());
        self.key.extend_from_slice(names[0]);
        self.key.push(0);
        self.key.extend_from_slice(names[1]);
        if let Some(&index) = self.index.get(&self.key[..]) {
            return Some(index);
        }
        if self.entries.len() >= self.limit {
            self.refused += 1;
            return None;
        }
        self.index.insert(self.key[..].into(), self.entries.len());
        self.entries.push(Entry {
            connection: make(),
            total: Traffic::default(),
            recent: Traffic::default(),
            last: 0,
            state: T::default(),
            key: self.key[..].into(),
        });
        Some(self.entries.len() - 1)
    }

    /// As [`Table::find`], for a connection that is active at the time `now`.
    #[inline]
    pub fn touch(
        &mut self,
        now: u64,
        names: [&[u8]; 2],
        number: u64,
        make: impl FnOnce() -> Connection,
    ) -> Option<&mut Entry<T>> {
        let index = self.find(names, number, make)?;
        let entry = &mut self.entries[index];
        entry.last = now;
        Some(entry)
    }

    pub fn roll(&mut self, each: &mut impl FnMut(&Connection, &Traffic)) {
        for entry in &mut self.entries {
            let recent = std::mem::take(&mut entry.recent);
            each(&entry.connection, &recent);
            entry.total.add(&recent);
        }
    }

    /// Drops the connections last active before the time `before`. This changes indexes.
    pub fn expire(&mut self, before: u64, keep: impl Fn(&T) -> bool) {
        self.entries.retain(|e| e.last >= before || keep(&e.state));
        if self.entries.len() != self.index.len() {
            self.index = self
                .entries
                .iter()
                .map(|e| e.key.clone())
                .zip(0..)
                .collect();
        }
    }
}
