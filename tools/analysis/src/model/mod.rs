// SPDX-License-Identifier: GPL-2.0

//! What all subsystems share: connections, anomalies, coverage and the timeline.
//!
//! A subsystem tells the model what its requests do, and the tests that need no knowledge of it,
//! such as whether work waited too long, are made here.

mod anomaly;
mod attributes;
mod buffers;
mod connection;
mod coverage;
mod exchanges;
mod gaps;
mod lives;
mod messages;
mod owners;
mod progress;
mod ranks;
mod regions;
mod requests;
mod scope;
mod series;
mod timeline;
mod times;

pub(crate) use anomaly::{Anomalies, Anomaly, AnomalyId, AnomalyKind, Details, ECHO_WINDOW};
pub(crate) use attributes::{Address, Attributes, GidType, Path, Sizes};
pub(crate) use buffers::BadBuffer;
pub(crate) use connection::{kind, KindInfo, Layer, Side, Subject};
pub use connection::{Connection, Kind};
pub use coverage::{Coverage, Watched};
pub(crate) use exchanges::{Exchange, Exchanges};
pub(crate) use lives::{Life, Lives, Slot};
pub use lives::{Row, Traffic, Waiting};
pub(crate) use messages::{Messages, Waits};
pub(crate) use owners::{Activity, Departure, Owner};
pub(crate) use progress::{lead, Busy, Flow, Meter, Rises, LONGEST_RETRY, PSN_MASK};
pub(crate) use ranks::{amount, Channel};
pub use ranks::{Doings, Load, Rail, Rank};
pub(crate) use regions::{Access, Region, Regions, Right};
pub(crate) use requests::Requests;
pub(crate) use scope::Scope;
pub(crate) use series::Series;
pub use series::Stretch;
pub use timeline::{Column, Mark, Severity, Span, Timeline};
pub use times::Part;
pub(crate) use times::{SlowRun, Split, Sums};

use crate::units::SECOND;
use rdma_trace_host::inventory::System;
use rdma_trace_host::network::Network;
use rdma_trace_host::routes::Route;
use rdma_trace_host::sample::{Device, Port, Program, Sample};
use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::sync::Arc;

/// The most devices whose packets are counted.
const MAX_DEVICES: usize = 4096;

/// For how long after a sample left some of a device's queue pairs unread others may be out of date.
const STALE: u64 = 30 * SECOND;

/// What a command wants to know, which decides what it must have seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Whether all is well.
    Health,
    /// The same, of a time that is long enough for a stall to show.
    Stuck,
    /// Only what some events say.
    Events,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The most connections of each kind that are followed at one time.
    pub max_connections: usize,
    /// How many nanoseconds work may be outstanding before that is an anomaly.
    pub stall_after: u64,
    pub mode: Mode,
}

impl Settings {
    pub const DEFAULT_STALL_AFTER: u64 = 2 * SECOND;
}

/// What the samples say of the host as a whole.
#[derive(Default)]
pub(crate) struct Host {
    pub devices: Vec<Device>,
    /// The present name of each device that has had another.
    pub renamed: BTreeMap<String, String>,
    pub routes: Vec<Route>,
    pub network: Network,
    /// The latest sample that showed TCP to work with each address.
    pub tcp_peers: BTreeMap<IpAddr, u64>,
    /// The devices that have no active port.
    pub down: Vec<String>,
    /// The packets that each device has carried, if the samples count them.
    pub packets: Option<BTreeMap<String, u64>>,
    /// The counters of each device that has done anything.
    pub meters: BTreeMap<String, Meter>,
    /// The processes that own queue pairs, by id.
    pub owners: BTreeMap<u32, Owner>,
    /// The latest sample that showed each traced process to post or complete anything.
    pub turns: BTreeMap<u32, u64>,
    /// Whether a queue pair that the samples do not show can be taken not to exist.
    pub has_all_qps: bool,
    /// When a sample last left some of each device's unread.
    pub partial: BTreeMap<String, u64>,
    /// Each device with the name and the id of a process that uses it.
    pub users: Vec<(String, String, u32)>,
    pub system: Option<System>,
    /// The devices that the user wants to be left alone.
    pub excluded: Vec<String>,
    pub program: Option<Program>,
    /// The systems that give no events at present, and the devices without counters.
    pub silent: BTreeMap<String, String>,
    /// Whether the latest sample was the light mode's, in which no request has an event.
    pub is_light: bool,
    /// Whether a sample has come, or is sure to.
    pub is_sampled: bool,
    pub first_sample: u64,
    pub previous_sample: u64,
    pub latest_sample: u64,
}

impl Host {
    /// Takes the counters of the latest sample.
    pub fn count(&mut self, sample: &Sample) {
        let (times, names) = (
            (self.previous_sample, self.latest_sample),
            sample.counters.iter().map(|rise| &rise.0),
        );
        for name in sample.carried.keys().chain(names) {
            if self.meters.len() < MAX_DEVICES && !self.meters.contains_key(name) {
                self.meters.insert(name.clone(), Meter::default());
            }
        }
        for (name, meter) in &mut self.meters {
            meter.carry(times, sample.carried.get(name).copied().unwrap_or_default());
        }
        for (device, counter, by) in &sample.counters {
            if let Some(meter) = self.meters.get_mut(device) {
                meter.count(
                    times.1,
                    counter,
                    *by,
                    sample.span(device, counter, times.1 - times.0),
                );
            }
        }
        if sample.format > 1 || self.packets.is_some() {
            let packets = self.packets.get_or_insert_default();
            for (device, count) in &sample.packets {
                if packets.len() < MAX_DEVICES || packets.contains_key(device) {
                    let sum = packets.entry(device.clone()).or_default();
                    *sum = sum.saturating_add(*count);
                }
            }
        }
    }

    /// Whether every sample has lately read all queue pairs of this device.
    pub fn shows_all_qps_of(&self, device: &str) -> bool {
        self.partial
            .get(device)
            .is_none_or(|time| self.latest_sample - time > STALE)
    }

    pub fn present_name<'a>(&'a self, device: &'a str) -> &'a str {
        self.renamed.get(device).map_or(device, |name| name)
    }

    /// The port that a queue pair uses, as the latest sample shows it.
    pub fn port_of(&self, qp: &Connection) -> Option<&Port> {
        let mut devices = self.devices.iter();
        let device = devices.find(|device| Some(&device.name) == qp.device.as_ref())?;
        let mut ports = device.ports.iter();
        ports.find(|port| port.number == qp.path.port.unwrap_or(1))
    }
}

pub(crate) struct Model {
    pub settings: Settings,
    pub start: u64,
    pub now: u64,
    pub lives: Lives,
    pub anomalies: Anomalies,
    pub coverage: Coverage,
    pub timeline: Timeline,
    pub host: Host,
    /// A report shares them, for the sake of other hosts' reports.
    pub regions: Arc<Regions>,
    /// Whether there was work that no connection counts as traffic, such as a negotiation.
    pub other_work: bool,
    /// Some of the RPCs that this host has called, and that it has served.
    pub called: Exchanges,
    pub served: Exchanges,
    /// The ids of the latest programs that failed or were killed.
    pub failed_programs: VecDeque<u32>,
    /// When events were last found to be missing.
    gaps: Vec<(u64, u64)>,
}

impl Model {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            start: 0,
            now: 0,
            lives: Lives::default(),
            anomalies: Anomalies::default(),
            coverage: Coverage::default(),
            timeline: Timeline::default(),
            host: Host::default(),
            regions: Arc::default(),
            other_work: false,
            called: Exchanges::default(),
            served: Exchanges::default(),
            failed_programs: VecDeque::new(),
            gaps: Vec::new(),
        }
    }

    /// Begins a connection's life. None, which is counted, if there are too many of its kind.
    pub fn open(&mut self, connection: Connection) -> Option<Slot> {
        let limit = self.settings.max_connections;
        let slot = self.lives.open(self.now, connection, limit);
        self.coverage.untracked += u64::from(slot.is_none());
        slot
    }

    /// Ends a connection's life, and with it whatever was going on.
    pub fn end(&mut self, slot: Slot) {
        let subject = &self.lives[slot].subject;
        self.anomalies.amend(subject, |a| a.ongoing = false);
        self.lives
            .end(self.now, slot, self.settings.max_connections);
    }

    /// Whether a connection of this kind has been seen, or a queue pair that would carry one.
    pub fn uses(&self, kind: Kind) -> bool {
        self.lives.all().any(|life| {
            let connection = life.subject.get();
            let carries = |module| connection.owner.as_deref() == Some(module);
            (connection.kind == kind && !connection.is_management())
                || kind.protocol().is_some_and(|own| carries(own.module))
        })
    }

    /// The ids of the connections that these kernel modules have made, by their own name or their
    /// peer's address. With an empty `name`, all of them.
    pub fn connections_of(&self, modules: &[&str], name: &str) -> Vec<u64> {
        let id = |life: &Life| {
            let own = life.subject.get();
            let module = own
                .kind
                .protocol()
                .map(|protocol| protocol.module)
                .or(own.owner.as_deref())?;
            let is_named = name.is_empty()
                || own.name == name
                || own.peer.as_ref().is_none_or(|peer| peer == name);
            (modules.contains(&module) && is_named).then_some(own.id)
        };
        self.lives.all().filter_map(id).collect()
    }

    /// Whether any request of a user's, as opposed to the fabric's management, succeeded.
    pub fn saw_traffic(&self) -> bool {
        let busy = |life: &Life| life.count(|traffic| traffic.ops + traffic.receives) > 0;
        let mut lives = self.lives.all();
        self.other_work || lives.any(|life| busy(life) && !life.subject.get().is_management())
    }

    /// How a queue pair ended, or does now.
    pub fn departure(&self, life: &Life) -> Departure {
        let qp = life.subject.get();
        Departure {
            time: life.end.unwrap_or(self.now),
            owner: qp.owner.clone(),
            orderly: qp.attributes.closed.is_some()
                && !qp
                    .pid
                    .is_some_and(|pid| self.failed_programs.contains(&pid)),
        }
    }

    pub fn regions_mut(&mut self) -> &mut Regions {
        Arc::make_mut(&mut self.regions)
    }

    pub fn add_caveat(&mut self, caveat: String) {
        self.coverage.add_caveat(self.now, caveat);
    }

    /// Notices something that began `age` ago and was seen just now.
    pub fn notice(
        &mut self,
        slot: Slot,
        what: (AnomalyKind, &str),
        age: u64,
        text: impl FnOnce() -> String,
    ) -> &mut Anomaly {
        let span = (self.now.saturating_sub(age), self.now);
        self.anomalies
            .notice(&self.lives[slot].subject, what, span, text)
    }

    /// Records that the connection works again after the anomalies of this kind.
    pub fn survived(&mut self, slot: Slot, kind: AnomalyKind) {
        let subject = &self.lives[slot].subject;
        self.anomalies
            .amend(subject, |anomaly| anomaly.survived |= anomaly.kind == kind);
    }

    /// Puts something that took `duration` and has just ended on the timeline.
    pub fn mark(
        &mut self,
        slot: Slot,
        duration: u64,
        severity: Option<Severity>,
        text: impl FnOnce() -> String,
    ) {
        let subject = &self.lives[slot].subject;
        self.timeline
            .mark(self.now, duration, subject, severity, text);
    }

    /// Counts a request that has just succeeded, and records its latency.
    #[inline]
    pub fn answered(
        &mut self,
        slot: Slot,
        latency: u64,
        bytes: u64,
        name: impl FnOnce() -> String,
    ) {
        self.lives[slot].recent.count(bytes);
        self.succeeded(slot, latency, bytes, name);
    }

    /// Counts a failure that took `age`, puts it on the timeline, and notices it.
    pub fn failed(
        &mut self,
        slot: Slot,
        what: (AnomalyKind, &str),
        age: u64,
        text: String,
    ) -> &mut Anomaly {
        self.lives[slot].recent.errors += 1;
        self.mark(slot, age, Some(Severity::Error), || text.clone());
        self.notice(slot, what, age, || text)
    }

    /// Records the latency of a request that has just succeeded. The caller counts it.
    #[inline]
    pub fn succeeded(
        &mut self,
        slot: Slot,
        latency: u64,
        bytes: u64,
        name: impl FnOnce() -> String,
    ) {
        let life = &mut self.lives[slot];
        life.recent.latency.record(latency);
        life.last_done = (self.now.saturating_sub(latency), self.now);
        self.timeline
            .operation(self.now, &life.subject, latency, bytes, name);
    }

    /// Tests the time that a request took, however it ended. Call it before [`Model::succeeded`].
    #[inline]
    pub fn took(
        &mut self,
        slot: Slot,
        latency: u64,
        succeeded: bool,
        request: impl FnOnce() -> String,
    ) -> Option<&mut Anomaly> {
        if latency < self.settings.stall_after {
            return None;
        }
        let waiting = Waiting {
            count: 1,
            age_ns: latency,
            at_least: false,
            request: request(),
        };
        let anomaly = self.waited(slot, waiting);
        anomaly.wait.completed |= succeeded;
        Some(anomaly)
    }

    /// Records and tests what is outstanding on a connection at present.
    pub fn outstanding(&mut self, slot: Slot, waiting: Option<Waiting>) -> Option<&mut Anomaly> {
        let (life, limit) = (&mut self.lives[slot], self.settings.stall_after);
        let is_late = |waiting: &&Waiting| waiting.age_ns >= limit;
        let was_late = life.waiting.as_ref().filter(is_late).is_some();
        let late = waiting.as_ref().filter(is_late).cloned();
        life.waiting = waiting;
        if was_late && late.is_none() {
            self.anomalies
                .close(&life.subject, AnomalyKind::WaitedTooLong, None);
        }
        let anomaly = self.waited(slot, late?);
        anomaly.ongoing = true;
        Some(anomaly)
    }

    #[cold]
    fn waited(&mut self, slot: Slot, waiting: Waiting) -> &mut Anomaly {
        let pause = waiting.age_ns.min(self.now - self.lives[slot].last_done.1);
        let anomaly = self.notice(
            slot,
            (AnomalyKind::WaitedTooLong, ""),
            waiting.age_ns,
            || "Requests waited too long.".into(),
        );
        let wait = &mut anomaly.wait;
        let count = wait.longest.count.max(waiting.count);
        if waiting.age_ns >= wait.longest.age_ns {
            wait.longest = waiting;
        }
        (wait.longest.count, wait.pause) = (count, wait.pause.max(pause));
        anomaly
    }
}
