// SPDX-License-Identifier: GPL-2.0

//! Reads all devices side by side, so that one which fails or hangs costs no other, and tells what
//! has changed.

use super::budget::Budget;
use super::ports::path_mtu;
use super::qps::Qps;
use super::reader::{Answer, Reader, Request, Turn};
use crate::kernel::{Kernel, Listed};
use crate::notices::Notice;
use crate::sample::{Device, Port, Sample};
use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::mpsc::{channel, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// The most threads that one look starts.
const THREADS: usize = 8;
/// How long an adapter is waited for. Its answer then goes into a later sample.
const USUAL_WAIT: Duration = Duration::from_secs(1);
/// The same for a device that the processor may be slow at, and for a first or a last look.
const LONG_WAIT: Duration = Duration::from_secs(4);

const IN_TURNS: &str = "There are so many QPs that each sample reads only some, to spare the \
    device. One that was not read twice could be stuck unseen: watch for longer.";

type Job = (Listed, Option<Reader>, Request);
type Done = (Listed, Reader, Answer);

#[derive(Default)]
struct Watched {
    /// None before the first look, and during one.
    reader: Option<Reader>,
    /// When the look began that has not ended.
    away_since: Option<u64>,
    name: String,
    /// What was read last.
    device: Option<Device>,
    overhead: Option<u32>,
    hides_loss: bool,
    qps: Qps,
    users: BTreeMap<u32, String>,
}

impl Watched {
    fn is_adapter(&self) -> bool {
        let adapter = self
            .device
            .as_ref()
            .and_then(|device| device.adapter.as_ref());
        adapter.is_some_and(|adapter| !adapter.is_software)
    }

    /// `is_sound` says that the device kept its name throughout, and so that its files were whole.
    fn take(
        &mut self,
        (listed, reader, answer): Done,
        is_sound: bool,
        sample: &mut Sample,
    ) -> io::Result<Turn> {
        let name = &self.name;
        self.device = answer.device.filter(|_| is_sound).or(self.device.take());
        // Its counters may have been found only in part, so the next look starts afresh.
        self.reader = (self.device.is_some() || listed.namespace.is_some()).then_some(reader);
        (self.away_since, self.overhead) = (None, answer.overhead);
        self.hides_loss = if is_sound {
            answer.hides_loss
        } else {
            self.hides_loss
        };
        self.users = answer.users.unwrap_or(std::mem::take(&mut self.users));
        let rises = answer.rises;
        sample.counters.extend(
            rises
                .trouble
                .into_iter()
                .map(|(counter, rise)| (name.clone(), counter, rise)),
        );
        sample
            .spans
            .extend((!rises.spans.is_empty()).then(|| (name.clone(), rises.spans)));
        sample
            .totals
            .extend(answer.totals.map(|totals| (name.clone(), totals)));
        if let packets @ 1.. = rises.carried.packets[0].saturating_add(rises.carried.packets[1]) {
            sample.packets.push((name.clone(), packets));
            sample.carried.insert(name.clone(), rises.carried);
        }
        let mut turn = answer.turn?;
        // It may have been renamed since the pass began.
        turn.batch
            .qps
            .iter_mut()
            .for_each(|(qp, _)| qp.device.clone_from(name));
        Ok(turn)
    }
}

/// Changes a port as a notice says, if that is for the worse.
fn worsen(port: &mut Port, overhead: Option<u32>, notice: &Notice) {
    let own = port.gid_attrs.values().next().map(|attr| &attr.interface);
    match notice {
        Notice::Link {
            name, is_up: false, ..
        } if own == Some(name) => port.state = "DOWN".into(),
        Notice::Link { name, mtu, .. } if own == Some(name) => {
            port.mtu = port
                .mtu
                .min(overhead.map(|overhead| path_mtu(*mtu, overhead)));
        }
        Notice::AddressRemoved(address) => port.gids.retain(|_, gid| gid.parse() != Ok(*address)),
        _ => {}
    }
}

pub struct Watcher {
    kernel: Arc<dyn Kernel>,
    budget: Budget,
    /// By the kernel's index.
    watched: BTreeMap<u32, Watched>,
    listed: Vec<Listed>,
    jobs: Arc<Mutex<VecDeque<Job>>>,
    done: (Sender<Done>, Receiver<Done>),
    reported: Vec<Device>,
    reported_users: Vec<(String, String, u32)>,
    /// The processor time that the last look took in other threads.
    pub cost: Duration,
}

impl Watcher {
    pub fn new(kernel: Arc<dyn Kernel>, budget: Budget) -> Self {
        Self {
            kernel,
            budget,
            watched: BTreeMap::new(),
            listed: Vec::new(),
            jobs: Arc::default(),
            done: channel(),
            reported: Vec::new(),
            reported_users: Vec::new(),
            cost: Duration::ZERO,
        }
    }

    /// Whether a port has a GID on this interface.
    pub(crate) fn uses(&self, interface: &str) -> bool {
        let ports = self.reported.iter().flat_map(|device| &device.ports);
        ports
            .flat_map(|port| port.gid_attrs.values())
            .any(|attr| attr.interface == interface)
    }

    /// Has each device read that is not being read already, and returns what comes back in time.
    fn read(&mut self, whole: bool, notices: &[Notice]) -> BTreeMap<u32, Done> {
        let (now, mut wait, mut awaited) = (self.kernel.now(), USUAL_WAIT, Vec::new());
        let mut jobs = self.jobs.lock().expect("its holders do not panic");
        for listed in self
            .listed
            .iter()
            .filter(|own| !super::is_excluded(&own.name))
        {
            let watched = self.watched.entry(listed.index).or_default();
            if watched.away_since.is_some() {
                continue;
            }
            let interfaces = watched
                .device
                .iter()
                .flat_map(|device| &device.ports)
                .flat_map(|port| &port.link.interfaces);
            let is_own = |notice: &Notice| matches!(notice, Notice::Link { name, .. } if interfaces.clone().any(|own| own.name == *name));
            let request = Request {
                budget: self.budget,
                whole,
                has_news: notices.iter().any(is_own),
                qps: watched.qps.len(),
            };
            wait = if whole || !watched.is_adapter() {
                LONG_WAIT
            } else {
                wait
            };
            watched.away_since = Some(now);
            awaited.push(listed.index);
            jobs.push_back((listed.clone(), watched.reader.take(), request));
        }
        let threads = jobs.len().min(THREADS);
        drop(jobs);
        for _ in 0..threads {
            let (kernel, jobs, done) =
                (self.kernel.clone(), self.jobs.clone(), self.done.0.clone());
            self.kernel.spawn(Box::new(move || {
                let next = || jobs.lock().ok()?.pop_front();
                while let Some((listed, reader, request)) = next() {
                    let mut reader =
                        reader.unwrap_or_else(|| Reader::find(&*kernel, &listed, request.budget));
                    let answer = reader.read(&*kernel, &listed, request);
                    let _ = done.send((listed, reader, answer));
                }
            }));
        }
        let (deadline, mut all) = (Instant::now() + wait, BTreeMap::new());
        loop {
            let is_complete = awaited.iter().all(|index| all.contains_key(index));
            let left = if is_complete {
                Duration::ZERO
            } else {
                deadline.saturating_duration_since(Instant::now())
            };
            match self.done.1.recv_timeout(left) {
                Ok(done) => all.insert(done.0.index, done),
                Err(_) => return all,
            };
        }
    }

    fn list(&mut self, searches: bool) -> io::Result<()> {
        self.listed = self.kernel.devices(searches)?;
        Ok(())
    }

    /// Adds the devices and their queue pairs to `sample`. They are listed before and after they are
    /// read: the kernel stops listing a device before it empties its files, so one that stays
    /// listed was read whole.
    pub fn look(&mut self, whole: bool, notices: &[Notice], sample: &mut Sample) -> io::Result<()> {
        let listed = self.list(whole);
        let mut answers = self.read(whole, notices);
        let listed = listed.and(self.list(false));
        self.cost = answers.values().map(|done| done.2.cost).sum();
        let (now, mut is_in_turns) = (self.kernel.now(), false);
        self.watched.retain(|index, watched| {
            let present = self.listed.iter().find(|own| own.index == *index);
            if present.is_none_or(|own| own.name != watched.name) {
                watched.qps.clear(sample);
            }
            let Some(present @ Listed { name, .. }) = present else {
                // What it counted last may tell why it went.
                answers.remove(index).map(|done| watched.take(done, false, sample));
                return false;
            };
            watched.name.clone_from(name);
            let turn = answers.remove(index).map(|done| {
                let is_sound = done.0 == *present;
                watched.take(done, is_sound, sample)
            });
            match (&turn, watched.away_since) {
                (Some(Ok(turn)), _) => is_in_turns |= !(turn.is_first && turn.batch.is_last),
                (Some(Err(error)), _) => sample.blind.push(format!("The QPs of {name} could not be read: {error}.")),
                (None, Some(since)) if whole || Duration::from_nanos(now - since) >= LONG_WAIT => {
                    sample.blind.push(format!("{name} does not answer, and may be hung. Its QPs and counters are not seen."));
                }
                (None, _) => {}
            }
            let turn = turn.and_then(Result::ok).unwrap_or_default();
            if present.namespace.is_some() {
                watched.device = None;
                if turn.batch.qps.iter().any(|(qp, _)| qp.qpn > 1) {
                    sample.blind.push(format!("{name} is in another network namespace, so its QPs are seen but not its ports and counters."));
                }
            }
            watched.qps.take(name, turn, whole, sample);
            true
        });
        sample.all_qps = whole;
        // The light mode's own caveat says as much.
        sample
            .blind
            .extend((is_in_turns && self.budget == Budget::Full).then(|| IN_TURNS.into()));
        self.describe(whole, notices, sample);
        listed
    }

    fn describe(&mut self, whole: bool, notices: &[Notice], sample: &mut Sample) {
        let (mut devices, mut users) = (Vec::new(), Vec::new());
        for watched in self.watched.values() {
            let name = &watched.name;
            users.extend(
                watched
                    .users
                    .iter()
                    .map(|(pid, user)| (name.clone(), user.clone(), *pid)),
            );
            sample
                .adapter_users
                .extend(watched.users.keys().filter(|_| watched.is_adapter()));
            let Some(device) = &watched.device else {
                continue;
            };
            if device.ports.iter().all(|port| port.state != "ACTIVE") {
                sample.down.push(name.clone());
            }
            if watched.hides_loss {
                let reason = format!("{name} has no counter of lost or retransmitted packets");
                sample.silent.insert(format!("counters:{name}"), reason);
            }
            devices.push(Device {
                name: name.clone(),
                ..device.clone()
            });
        }
        if whole || users != self.reported_users {
            self.reported_users.clone_from(&users);
            sample.users = Some(users);
        }
        sample.interim = self.interim(&devices, notices);
        if whole || devices != self.reported || sample.interim.is_some() {
            sample.devices = Some(devices.clone());
            sample.shared_netns = crate::namespaces::are_shared() == Some(true);
            let names = self.listed.iter().map(|own| own.name.clone());
            sample.excluded = names.filter(|name| super::is_excluded(name)).collect();
            self.reported = devices;
        }
    }

    /// The state that `devices` were in for a moment, if it is one that neither sample shows.
    fn interim(&self, devices: &[Device], notices: &[Notice]) -> Option<Vec<Device>> {
        let mut worst = notices.first().map(|_| devices.to_vec())?;
        for device in worst
            .iter_mut()
            .filter(|device| self.reported.iter().any(|old| old.index == device.index))
        {
            let overhead = self.watched[&device.index].overhead;
            for port in &mut device.ports {
                notices
                    .iter()
                    .for_each(|notice| worsen(port, overhead, notice));
            }
        }
        (worst != devices).then_some(worst)
    }
}
