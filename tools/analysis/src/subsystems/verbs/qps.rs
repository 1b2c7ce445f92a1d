// SPDX-License-Identifier: GPL-2.0

//! Which life of a queue pair a device and a number mean at present.
//!
//! Events tell exactly when a life begins and ends. Samples stand in where those are missing, and
//! tell of the queue pairs that were there before. A sample is older than the events around it.

use super::attributes;
use super::events::{QpCreate, QpModify};
use super::retries::Retries;
use super::sends::{Post, Sends};
use super::sums::Wait;
use crate::abi;
use crate::cause::Cause;
use crate::decode::Provider;
use crate::model::{AnomalyKind, Connection, Flow, Kind, Messages, Meter, Model, Slot};
use crate::units;
use foldhash::{HashMap, HashSet};
use rdma_trace_host::sample::{QueuePair, Sample};
use std::collections::hash_map::Entry;
use std::collections::BTreeMap;

const MAX_DEVICES: usize = 4096;
/// Beyond the limit on connections there is as much room again, in this many shares.
const SHARES: usize = 128;

/// A device's number here, and the queue pair's.
pub type Key = (u32, u32);

/// Counts what `poll_cq` and `complete` both tell, of which either may be missing.
#[derive(Default)]
pub struct Duplicates([u64; 2]);

impl Duplicates {
    /// Counts one from `complete` or from `poll_cq`. Returns 1 unless the other has told it.
    pub fn count(&mut self, from_complete: bool) -> u64 {
        let own = usize::from(from_complete);
        self.0[own] += 1;
        u64::from(self.0[own] > self.0[1 - own])
    }
}

/// What is known of the work on a queue pair.
#[derive(Default)]
pub struct Work {
    pub sends: Sends,
    /// Sends that were already late when events were lost: the oldest, and their number.
    pub overdue: Option<(Post, u64)>,
    pub summed: Option<Wait>,
    pub errors: Duplicates,
    pub flushes: Duplicates,
    /// Whether a request has failed or been flushed since the last that succeeded.
    pub failed: bool,
    /// Whether a post has been refused since the last that was accepted.
    pub refused: bool,
    /// Why, by the arguments of the send that is being refused.
    pub refusal: Option<Cause>,
    pub retries: Retries,
    /// The sends that use a receive buffer of the peer's, and when the latest send was posted.
    pub messages: u64,
    pub last_post: u64,
    /// Whether its program has exited with the status 0, and so waits for nothing.
    pub is_finished: bool,
}

/// Whose events showed a queue pair being made.
#[derive(Clone, Copy, Default)]
pub struct Announced {
    pub by_module: bool,
    pub by_tracer: bool,
}

pub struct Qp {
    pub slot: Slot,
    pub work: Work,
    /// When an event last named it.
    pub last: u64,
    /// Whose work requests have been seen on it: the module's or the tracer's.
    pub traced: Option<Provider>,
    pub created: Announced,
    /// Whether its owner has moved it to the error state, which is how a connection is closed.
    pub closing: bool,
    /// Whether a queue pair on this host whose work is traced is, or was, its peer.
    pub peer_traced: bool,
    /// The state in the latest sample, and since when. None if no sample shows it.
    pub sampled: Option<(String, u64)>,
    /// Whether it has outlived samples that do not show it, as some drivers' own types do.
    hidden: bool,
}

impl Qp {
    fn new(slot: Slot, now: u64) -> Self {
        Self {
            slot,
            work: Work::default(),
            last: now,
            traced: None,
            created: Announced::default(),
            closing: false,
            peer_traced: false,
            sampled: None,
            hidden: false,
        }
    }

    pub fn is_announced(&self) -> bool {
        self.created.by_module || self.created.by_tracer
    }
}

pub fn kind_of(provider: Provider) -> Kind {
    match provider {
        Provider::Tracer => Kind::USER_QP,
        _ => Kind::KERNEL_QP,
    }
}

fn owner(name: &str, pid: Option<u32>) -> Option<String> {
    match pid {
        Some(pid) if name.is_empty() => Some(format!("process[{pid}]")),
        Some(pid) => Some(format!("{name}[{pid}]")),
        None => Some(name.to_owned()).filter(|name| !name.is_empty()),
    }
}

/// A device's old name and its new. Format 1 lists no devices, and there all of a renamed one's queue
/// pairs, with QP 1, go and come again under the new name.
fn renamed_in_format_1(sample: &Sample) -> Option<(String, String)> {
    let (old, _) = sample.gone.iter().find(|(_, qpn)| *qpn == 1)?;
    let new = &sample.qps.iter().find(|qp| qp.qpn == 1)?.device;
    let went = HashSet::from_iter(
        sample
            .gone
            .iter()
            .filter(|gone| gone.0 == *old)
            .map(|gone| gone.1),
    );
    let came = HashSet::from_iter(
        sample
            .qps
            .iter()
            .filter(|qp| qp.device == *new)
            .map(|qp| qp.qpn),
    );
    (went.len() > 1 && went == came).then(|| (old.clone(), new.clone()))
}

#[derive(Default)]
pub struct Qps {
    pub all: HashMap<Key, Qp>,
    /// A renamed device has both names, as a program goes on using the old one.
    devices: HashMap<Box<[u8]>, u32>,
    latest_device: (Vec<u8>, Option<u32>),
    /// The kernel's index of each device in the latest sample, and its name.
    names: BTreeMap<u32, String>,
    /// When queue pairs were destroyed that a sample may still show.
    destroyed: HashMap<Key, u64>,
    /// How many queue pairs of each device and process are followed beyond the limit.
    admitted: HashMap<(u32, u32), usize>,
}

impl Qps {
    #[inline]
    pub fn device(&mut self, name: &[u8]) -> Option<u32> {
        if *self.latest_device.0 != *name || self.latest_device.1.is_none() {
            let next = self.devices.len();
            let number = match self.devices.get(name) {
                None if next < MAX_DEVICES => {
                    Some(*self.devices.entry(name.into()).or_insert(next as u32))
                }
                known => known.copied(),
            };
            name.clone_into(&mut self.latest_device.0);
            self.latest_device.1 = number;
        }
        self.latest_device.1
    }

    /// The current life, which begins now, as one of `kind`, if there is none.
    #[inline(always)]
    pub fn find(
        &mut self,
        model: &mut Model,
        device: &[u8],
        qpn: u32,
        kind: Kind,
    ) -> Option<(Key, &mut Qp)> {
        let Some(number) = self.device(device) else {
            model.coverage.untracked += 1;
            return None;
        };
        let qp = match self.all.entry((number, qpn)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => {
                let slot = model.open(Connection::qp(kind, &units::text(device), qpn))?;
                model.lives[slot].listed = false;
                free.insert(Qp::new(slot, model.now))
            }
        };
        Some(((number, qpn), qp))
    }

    /// The life that a work request or a completion from `provider` belongs to.
    #[inline(always)]
    pub fn at_work(
        &mut self,
        model: &mut Model,
        device: &[u8],
        qpn: u32,
        provider: Provider,
    ) -> Option<(Key, &mut Qp)> {
        let (key, qp) = self.find(model, device, qpn, kind_of(provider))?;
        if qp.traced != Some(provider) {
            if qp.traced.is_some() {
                // The number has passed between a program and the kernel unseen.
                *qp = Self::next_life(model, qp, |old| {
                    Connection::qp(old.kind, &units::text(device), qpn)
                })?;
            }
            qp.traced = Some(provider);
            model.lives.reclassify(qp.slot, kind_of(provider));
            let life = &mut model.lives[qp.slot];
            life.listed = true;
            if provider == Provider::Tracer {
                life.messages.watched.get_or_insert(model.now);
            }
        }
        qp.last = model.now;
        Some((key, qp))
    }

    /// Ends the life of `qp`, and begins that of the connection that `next` makes from its own.
    fn next_life(
        model: &mut Model,
        qp: &Qp,
        next: impl FnOnce(&Connection) -> Connection,
    ) -> Option<Qp> {
        let connection = next(&model.lives[qp.slot].subject.get());
        model.end(qp.slot);
        // The limit cannot refuse it, as one of its kind has just ended.
        let slot = model.lives.open(model.now, connection, usize::MAX)?;
        model.lives[slot].listed = false;
        Some(Qp::new(slot, model.now))
    }

    /// The queue pair on this host that `key`'s is connected to, if there is exactly one.
    pub fn peer(&self, model: &Model, key: Key) -> Option<(Key, &Qp)> {
        let own = model.lives[self.all.get(&key)?.slot].subject.get();
        let number = own.peer_qpn?;
        let agree = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        let mut found = (0..self.devices.len() as u32).filter_map(|device| {
            let other = Some((device, number)).filter(|other| *other != key)?;
            let qp = self.all.get(&other)?;
            let theirs = model.lives[qp.slot].subject.get();
            (theirs.peer_qpn == own.qpn && agree(&theirs.local, &own.peer)).then_some((other, qp))
        });
        found.next().filter(|_| found.next().is_none())
    }

    /// Ends a life. The caller has taken a last look at its work.
    pub fn end(&mut self, model: &mut Model, key: Key) {
        let traced = self
            .all
            .get(&key)
            .is_some_and(|qp| qp.traced.is_some() || qp.created.by_tracer);
        if let Some((key_of_peer, peer)) = self.peer(model, key) {
            let departure = model.departure(&model.lives[self.all[&key].slot]);
            model.lives[peer.slot].departure = Some(departure.into());
            self.all
                .entry(key_of_peer)
                .and_modify(|peer| peer.peer_traced |= traced);
        }
        if let Some(qp) = self.all.remove(&key) {
            model.end(qp.slot);
        }
    }

    /// Keeps the next samples from bringing back a queue pair that an event has just ended.
    pub fn mark_destroyed(&mut self, model: &Model, key: Key) {
        if model.host.has_all_qps && self.destroyed.len() < 4 * model.settings.max_connections {
            self.destroyed.insert(key, model.now);
        }
    }

    /// Whether `event` tells of a new life, and not of one that the other provider has told of.
    pub fn replaces(&self, model: &Model, key: Key, event: &QpCreate) -> bool {
        self.all.get(&key).is_some_and(|qp| match event.provider {
            Provider::Tracer => qp.created.by_tracer || qp.traced.is_some() || qp.closing,
            _ => {
                qp.is_announced()
                    || qp.traced.is_some()
                    || model.lives[qp.slot].start < model.host.latest_sample
            }
        })
    }

    pub fn create(&mut self, model: &mut Model, qpn: u32, event: &QpCreate) {
        let pid = Some(event.pid).filter(|&pid| pid != 0);
        let kind = pid.map_or(Kind::KERNEL_QP, |_| Kind::USER_QP);
        let Some((key, qp)) = self.find(model, event.dev_name, qpn, kind) else {
            return;
        };
        model.lives.reclassify(qp.slot, kind);
        let mut connection = model.lives[qp.slot].subject.edit();
        // In a container, only the module's process id is the host's.
        if event.provider == Provider::Module || connection.owner.is_none() {
            let program = model
                .host
                .program
                .as_ref()
                .filter(|program| Some(program.pid) == pid);
            let name = program
                .filter(|_| event.owner.0.is_empty())
                .map(|p| p.name.clone());
            connection.owner = owner(&name.unwrap_or_else(|| units::text(event.owner.0)), pid);
            connection.pid = pid;
        }
        match event.provider {
            Provider::Tracer => qp.created.by_tracer = true,
            _ => qp.created.by_module = true,
        }
        attributes::create(&mut connection, key.0, event);
        drop(connection);
        if event.provider == Provider::Tracer {
            model.lives[qp.slot].messages =
                Messages::of_new(model.now, [event.send_cq, event.recv_cq]);
        }
        self.destroyed.remove(&key);
    }

    /// Whether `event` resets a queue pair that has been used, which then begins a new life.
    pub fn resets(&self, key: Key, event: &QpModify) -> bool {
        let used = |qp: &Qp| qp.traced.is_some() || qp.closing;
        event.state == Some(0) && event.error == 0 && self.all.get(&key).is_some_and(used)
    }

    pub fn reset(&mut self, model: &mut Model, key: Key) {
        let unconnected = |old: &Connection| Connection {
            owner: old.owner.clone(),
            pid: old.pid,
            attributes: attributes::after_reset(&old.attributes),
            ..Connection::qp(old.kind, old.device.as_deref().unwrap_or_default(), key.1)
        };
        if let Some(qp) = self.all.get_mut(&key) {
            let old = model.lives[qp.slot].messages;
            if let Some(next) = Self::next_life(model, qp, unconnected) {
                if qp.created.by_tracer {
                    model.lives[next.slot].messages = Messages::of_new(model.now, old.cqs);
                }
                *qp = Qp {
                    created: qp.created,
                    sampled: qp.sampled.as_ref().map(|_| ("RESET".into(), model.now)),
                    hidden: qp.hidden,
                    ..next
                };
            }
        }
    }

    pub fn modify(&mut self, model: &mut Model, event: &QpModify) {
        let Some((_, qp)) = self.find(model, event.dev_name, event.lqpn, kind_of(event.provider))
        else {
            return;
        };
        let state = event.state.and_then(abi::qp_state);
        qp.last = model.now;
        attributes::modify(&mut model.lives[qp.slot].subject.edit(), event, model.now);
        if event.error != 0 {
            qp.closing &= state != Some("ERR");
        } else if let Some(state) = state {
            qp.closing = state == "ERR";
            if !matches!(state, "ERR" | "RESET") {
                model.survived(qp.slot, AnomalyKind::CallFailed);
            }
        }
    }

    /// Gives a renamed device's queue pairs its new name too, and returns the old names.
    fn rename(&mut self, model: &mut Model, sample: &Sample) -> HashSet<String> {
        let mut old_names = HashSet::default();
        let mut renames =
            Vec::from_iter(renamed_in_format_1(sample).filter(|_| model.host.packets.is_none()));
        if let Some(devices) = &sample.devices {
            let names = devices.iter().map(|d| (d.index, d.name.clone())).collect();
            let before = std::mem::replace(&mut self.names, names).into_iter();
            renames.extend(
                before.filter_map(|(index, old)| Some((old, self.names.get(&index)?.clone()))),
            );
        }
        for (old, new) in renames {
            let Some(number) = self
                .devices
                .get(old.as_bytes())
                .copied()
                .filter(|_| old != new)
            else {
                continue;
            };
            self.devices.insert(new.as_bytes().into(), number);
            self.latest_device = Default::default();
            let renamed = &mut model.host.renamed;
            renamed
                .values_mut()
                .filter(|name| **name == old)
                .for_each(|name| name.clone_from(&new));
            renamed.remove(&new);
            renamed.insert(old.clone(), new);
            old_names.insert(old);
        }
        old_names
    }

    /// Follows a queue pair beyond the limit if it is among the first few of its process and device,
    /// so that one process with very many cannot hide the others'.
    fn admit(&mut self, model: &mut Model, key: Key, kind: Kind, info: &QueuePair) -> Option<()> {
        let limit = model.settings.max_connections;
        let admitted = self.admitted.entry((key.0, info.pid?)).or_default();
        (*admitted < limit / SHARES).then_some(())?;
        let slot = model.lives.open(
            model.now,
            Connection::qp(kind, &info.device, info.qpn),
            2 * limit,
        )?;
        *admitted += 1;
        model.lives[slot].listed = false;
        self.all.insert(key, Qp::new(slot, model.now));
        Some(())
    }

    /// Takes a sample's word on one queue pair. Returns its key if it has been reset or replaced.
    fn adopt(&mut self, model: &mut Model, info: &QueuePair) -> Option<Key> {
        let key = (self.device(info.device.as_bytes())?, info.qpn);
        if self.destroyed.contains_key(&key) {
            return None;
        }
        let kind = info.pid.map_or(Kind::KERNEL_QP, |_| Kind::USER_QP);
        if !self.all.contains_key(&key) && model.lives.count(kind) >= model.settings.max_connections
        {
            self.admit(model, key, kind, info);
        }
        let (_, qp) = self.find(model, info.device.as_bytes(), info.qpn, kind)?;
        let (announced, changed) = (
            qp.is_announced(),
            qp.sampled.as_ref().is_none_or(|s| s.0 != info.state),
        );
        let known_pid = model.lives[qp.slot].subject.get().pid;
        let replaced = qp.sampled.is_some() && known_pid != info.pid;
        let reset = changed && info.state == "RESET" && qp.traced.is_some();
        if !announced && (replaced || reset) {
            return Some(key);
        }
        qp.hidden = false;
        if changed {
            qp.sampled = Some((info.state.clone(), model.now));
        }
        let life = &mut model.lives[qp.slot];
        (life.is_reliable, life.has_failed) = (info.qp_type == "RC", info.state == "ERR");
        life.is_connectionless = !["", "RC", "UC", "SMI", "GSI"].contains(&&*info.qp_type);
        // Until it is ready to send, its owner sets its sequence numbers.
        life.flow.take_if(|_| changed && !life.has_failed);
        if !announced && qp.traced.is_none() {
            model.lives.reclassify(qp.slot, kind);
        }
        let mut connection = model.lives[qp.slot].subject.edit();
        let unnamed = connection
            .owner
            .as_ref()
            .is_none_or(|name| name.starts_with("process["));
        if !announced || unnamed {
            connection.pid = connection.pid.filter(|_| announced).or(info.pid);
            connection.owner = owner(&info.owner, connection.pid).or(connection.owner.take());
        }
        connection.peer_qpn = connection.peer_qpn.filter(|_| announced).or(info.peer_qpn);
        if info.peer.is_some() {
            (connection.local, connection.peer) = (info.local.clone(), info.peer.clone());
        }
        None
    }

    pub fn take_psns(&mut self, model: &mut Model, sample: &Sample) {
        let Some(psns) = &sample.psns else {
            return;
        };
        let mut reads = HashMap::default();
        for (name, &device) in &self.devices {
            let name = units::text(name);
            let name = model.host.present_name(&name);
            let read = (
                model.now,
                model.host.meters.get(name).map_or(0, Meter::most_packets),
            );
            reads.insert(device, (read, sample.has_all_of(name)));
        }
        for (name, all) in psns {
            let Some(&device) = self.devices.get(name.as_bytes()) else {
                continue;
            };
            for &psns in all {
                if let Some(qp) = self.all.get(&(device, psns.0)) {
                    match &mut model.lives[qp.slot].flow {
                        Some(flow) => flow.update(reads[&device].0, psns),
                        none => *none = Some(Flow::new(reads[&device].0, psns)),
                    }
                }
            }
        }
        for (key, qp) in &self.all {
            if let (Some(flow), (read, true)) = (&mut model.lives[qp.slot].flow, reads[&key.0]) {
                flow.confirm(read);
            }
        }
    }

    /// Forgets what the samples have said, until one lists each queue pair again.
    pub fn forget_samples(&mut self, model: &mut Model) {
        model.host.has_all_qps = false;
        for qp in self.all.values_mut() {
            (qp.sampled, model.lives[qp.slot].flow) = (None, None);
        }
    }

    /// Takes a sample, and returns the queue pairs that it shows to have ended.
    pub fn sample(&mut self, model: &mut Model, sample: &Sample) -> Vec<Key> {
        let previous = model.host.previous_sample;
        let renamed = self.rename(model, sample);
        model.host.has_all_qps = (model.host.has_all_qps || sample.all_qps) && !sample.in_turns;
        for info in &sample.qps {
            if let Some(key) = self.adopt(model, info) {
                self.reset(model, key);
                self.all.entry(key).and_modify(|qp| qp.sampled = None);
                self.adopt(model, info);
            }
        }
        let mut ended = Vec::new();
        for (device, qpn) in sample.gone.iter().filter(|gone| !renamed.contains(&gone.0)) {
            let key = (self.device(device.as_bytes()).unwrap_or(u32::MAX), *qpn);
            if let Some(qp) = self.all.get_mut(&key) {
                // One that events showed being made since the last sample has the old one's number.
                let newer = qp.is_announced() && qp.sampled.is_none();
                qp.sampled = None;
                ended.extend((!newer).then_some(key));
            }
        }
        let unread = sample.partial.iter().chain(&model.host.excluded);
        let unread = HashSet::from_iter(
            unread.filter_map(|name| self.devices.get(name.as_bytes()).copied()),
        );
        for (key, qp) in self
            .all
            .iter_mut()
            .filter(|(key, qp)| qp.sampled.is_none() && !unread.contains(&key.0))
        {
            // One that was made while the last sample was taken is in this one.
            let older = model.lives[qp.slot].start < previous;
            qp.hidden |= older && (qp.created.by_module || qp.last > previous);
            let absent = older && qp.last < previous && !qp.hidden;
            // The module tells of the end of those whose beginning it saw.
            if model.host.has_all_qps && absent && !qp.created.by_module {
                ended.push(*key);
            }
        }
        self.destroyed.retain(|_, time| *time >= previous);
        self.admitted
            .retain(|(_, pid), _| model.host.owners.contains_key(pid));
        ended
    }
}
