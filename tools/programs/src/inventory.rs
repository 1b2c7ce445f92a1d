// SPDX-License-Identifier: GPL-2.0

//! The host's devices and the owners of its queue pairs, against which a ring's events are checked.
//!
//! Samples say who has a queue pair. Its number may have been reused since, so the kernel is asked
//! again before an event is refused. A program that keeps to its own queue pairs seldom causes that.

use crate::process::Process;
use foldhash::{HashMap, HashSet};
use rdma_trace_host::netlink;
use rdma_trace_host::sample::{QueuePair, Sample};
use rdma_trace_host::{devices, names_in, read_text};
use rdma_trace_verbs::now;
use std::sync::mpsc::{channel, Receiver, TryRecvError};
use std::time::{Duration, Instant};

/// This has the devices of every network namespace.
const UVERBS: &str = "/sys/class/infiniband_verbs";
/// How many of each device's queue pairs are read if events come before the first sample.
const FIRST_QPS: usize = 2048;
const QUERY_TIMEOUT: Duration = Duration::from_secs(1);
/// A ring's word that it has made a queue pair is kept for this many nanoseconds, by when a sample
/// has shown that one, and only while fewer queue pairs than this are known.
const CLAIM_LIFETIME: u64 = 60_000_000_000;
const MAX_KNOWN: usize = 1 << 18;

/// A device's place in [`Inventory::names`], and a queue pair's number.
pub type Key = (usize, u32);

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    /// The kernel's QP 0 or 1, whose number never passes to another.
    Management,
    Kernel,
    Process(u32),
}

/// None if the kernel does not tell, or if processes share it by design.
fn owner_of(qp: &QueuePair) -> Option<Owner> {
    match (&*qp.qp_type, qp.pid) {
        ("SMI" | "GSI", _) => Some(Owner::Management),
        ("XRC_TGT", _) => None,
        (_, Some(pid)) => Some(Owner::Process(pid)),
        (_, None) => (!qp.owner.is_empty()).then_some(Owner::Kernel),
    }
}

#[derive(Clone, Copy)]
struct Known {
    owner: Owner,
    /// The first and the last time at which it is known to have had this owner.
    since: u64,
    until: u64,
    /// Whether only a ring says so.
    is_claim: bool,
}

#[derive(Default)]
pub struct Inventory {
    /// Every name that a device has had, as a program goes on using the one that it opened.
    places: HashMap<Vec<u8>, usize>,
    /// Each device's latest name, and its index in the kernel if a sample has given that.
    names: Vec<(String, Option<u32>)>,
    /// When sysfs was last read.
    listed: u64,
    qps: HashMap<Key, Known>,
    has_qps: bool,
    /// This is disconnected once the last query has ended.
    query: Option<Receiver<()>>,
    /// The time spent waiting for the kernel, for the caller to take.
    pub waited: Duration,
}

impl Inventory {
    pub fn new() -> Self {
        let mut inventory = Self::default();
        inventory.list_devices();
        inventory
    }

    fn list_devices(&mut self) {
        self.listed = now();
        let name = |node| read_text(format!("{UVERBS}/{node}/ibdev")).ok();
        let everywhere = names_in(UVERBS).into_iter().filter_map(name);
        for name in everywhere.chain(devices::all_names()) {
            self.add_device(name.trim_end());
        }
    }

    fn add_device(&mut self, name: &str) -> usize {
        *self.places.entry(name.into()).or_insert_with(|| {
            self.names.push((name.into(), None));
            self.names.len() - 1
        })
    }

    /// The place of the device with this name, if there has been one by this time.
    pub fn device(&mut self, name: &[u8], time: u64) -> Option<usize> {
        if !self.places.contains_key(name) && self.listed < time {
            self.list_devices();
        }
        self.places.get(name).copied()
    }

    pub fn sample(&mut self, sample: &Sample) {
        for device in sample.devices.iter().flatten() {
            let (name, index) = (&device.name, Some(device.index));
            let known = self.names.iter().position(|known| known.1 == index);
            let place = known.unwrap_or_else(|| self.add_device(name));
            self.places.insert(name.as_bytes().into(), place);
            self.names[place] = (name.clone(), index);
        }
        let (now, mut gone) = (now(), HashSet::default());
        for (device, qpn) in &sample.gone {
            let key = (self.add_device(device), *qpn);
            self.qps.remove(&key);
            gone.insert((device, *qpn));
        }
        let present = sample.qps.iter();
        for qp in present.filter(|qp| !gone.contains(&(&qp.device, qp.qpn))) {
            let key = (self.add_device(&qp.device), qp.qpn);
            self.learn(key, owner_of(qp), if self.has_qps { now } else { 0 });
        }
        (self.qps).retain(|_, known| !known.is_claim || known.since + CLAIM_LIFETIME > now);
        self.has_qps |= sample.format != 0;
    }

    /// Takes the kernel's word on who has had a queue pair since this time or earlier.
    fn learn(&mut self, key: Key, owner: Option<Owner>, since: u64) {
        let earlier = self.qps.remove(&key).filter(|old| Some(old.owner) == owner);
        let known = |owner| Known {
            owner,
            since: earlier.map_or(since, |earlier| earlier.since),
            until: 0,
            is_claim: false,
        };
        self.qps.extend(owner.map(|owner| (key, known(owner))));
    }

    /// Runs a query in a thread, as a device that hangs must not hang the reader.
    fn ask<T: Send + 'static>(
        &mut self,
        query: impl FnOnce() -> std::io::Result<T> + Send + 'static,
    ) -> Option<T> {
        let last = self.query.as_ref().map(Receiver::try_recv);
        if last == Some(Err(TryRecvError::Empty)) {
            return None;
        }
        let ((running, query_ended), (sender, answer)) = (channel(), channel());
        self.query = Some(query_ended);
        let _ = std::thread::Builder::new().spawn(move || {
            let outcome = query();
            drop(running);
            sender.send(outcome).is_ok()
        });
        answer.recv_timeout(QUERY_TIMEOUT).ok()?.ok()
    }

    /// For the events that come before the first sample.
    #[cold]
    fn list_qps(&mut self) {
        self.has_qps = true;
        for (qp, _) in self
            .ask(|| netlink::first_qps(FIRST_QPS))
            .unwrap_or_default()
        {
            let key = (self.add_device(&qp.device), qp.qpn);
            self.learn(key, owner_of(&qp), 0);
        }
    }

    /// False if this queue pair was the kernel's or another program's at this time.
    #[inline]
    pub fn allows(&mut self, process: &mut Process, key: Key, time: u64) -> bool {
        if !self.has_qps {
            self.list_qps();
        }
        let Some(&known) = self.qps.get(&key) else {
            return true;
        };
        match known.owner {
            Owner::Management => false,
            Owner::Process(pid) if process.speaks_for(pid) => true,
            _ => time < known.since || time > known.until && self.has_changed_owner(key, known),
        }
    }

    #[cold]
    fn has_changed_owner(&mut self, key: Key, known: Known) -> bool {
        let (device, started, until) = (self.names[key.0].0.clone(), Instant::now(), now());
        let answer = self.ask(move || netlink::queue_pair(&device, key.1));
        self.waited += started.elapsed();
        let owner = match answer {
            Some(qp) => qp.as_ref().and_then(owner_of),
            None => Some(known.owner).filter(|_| !known.is_claim),
        };
        if owner == Some(known.owner) {
            self.qps.insert(key, Known { until, ..known });
            return false;
        }
        self.qps.remove(&key);
        if let Some(owner) = owner {
            self.claim(key, owner, now());
        }
        true
    }

    /// Notes an owner that no sample has shown, and so none may show to be gone.
    fn claim(&mut self, key: Key, owner: Owner, since: u64) {
        if self.qps.len() < MAX_KNOWN {
            self.qps.entry(key).or_insert(Known {
                owner,
                since,
                until: 0,
                is_claim: true,
            });
        }
    }

    /// Takes a ring's word that its process has made this queue pair.
    pub fn created(&mut self, process: &Process, key: Key, time: u64) {
        self.claim(key, Owner::Process(process.pid), time);
    }

    /// Takes a ring's word that its process has destroyed this queue pair, if that was its own.
    pub fn destroyed(&mut self, process: &Process, key: Key) {
        let is_own = |known: &Known| known.owner == Owner::Process(process.pid);
        if self.qps.get(&key).is_some_and(is_own) {
            self.qps.remove(&key);
        }
    }
}
