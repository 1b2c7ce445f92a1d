// SPDX-License-Identifier: GPL-2.0

//! The host's controllers, and the anomalies of their commands and connections.

use super::events::{
    self, Done, Record, Sent, Setup, CONNECT, FABRICS, PATH_ERRORS, PROPERTY_SET, WRITE,
};
use super::sampler::{Controller as Sampled, CONTROLLERS, OTHERS, TASKS};
use crate::model::{
    kind, AnomalyKind, Connection, Kind, Layer, Model, Requests, Severity, Side, Slot, Subject,
    Waiting, ECHO_WINDOW,
};
use crate::storage::{self, records::NVME, tasks::Tasks, Profile, Profiler, Request, Shares};
use crate::units;
use foldhash::HashMap;
use rdma_trace_host::sample::Sample;
use std::collections::{btree_map::Entry, BTreeMap, VecDeque};

pub const KIND: Kind = kind!(
    "nvme",
    "NVMe",
    Layer::protocol("nvme", Side::Client, "nvme_rdma")
);
/// The profiles of controllers that are gone.
const MAX_ENDED: usize = 64;
/// Linux's target takes this much data within a command, and fetches more with an RDMA Read.
const INLINE_DATA: u64 = 4096;
/// Where no sample says.
const BLOCK_SIZE: u64 = 512;

struct Command {
    start: u64,
    request: Request,
    is_write: bool,
    /// Its type, if it is a Fabrics command.
    fabrics: Option<u8>,
    /// The sample that listed it, if it is known by that. It may have ended since, with no record.
    listed: Option<u64>,
}

impl Command {
    fn describe(&self, qid: u32) -> String {
        match self.request.bytes {
            0 => format!("{} on queue {qid}", self.request.operation),
            bytes => format!(
                "{} of {} on queue {qid}",
                self.request.operation,
                units::bytes(bytes)
            ),
        }
    }
}

struct Controller {
    slot: Slot,
    subject: Subject,
    /// By queue and id.
    commands: Requests<(u32, u32), Command>,
    /// The id and the time of the command whose acknowledgement is being timed.
    timed: Option<(u32, u64)>,
    /// When the latest such command was issued and acknowledged.
    last_send: Option<(u64, u64)>,
    /// Whether it has been connected.
    reached: bool,
    down_since: Option<u64>,
    /// Whether it has sent a Connect since it went down, and whether it was shut down in good order.
    is_connecting: bool,
    was_shut_down: bool,
    /// The latest sample, and since when its namespaces have completed nothing.
    sampled: Option<(Sampled, u64)>,
    profiler: Profiler,
    /// The open commands that the latest sample had no room for.
    unlisted: u64,
}

impl Controller {
    /// Notes what it means that a Fabrics command was issued.
    #[inline]
    fn asked(&mut self, model: &mut Model, fabrics: Option<u8>, qid: u32) {
        if fabrics == Some(CONNECT) && qid == 0 && self.reached {
            self.is_connecting = true;
            self.broke(model, 0);
        }
    }

    /// Takes a command that the module has followed until now.
    #[inline]
    fn followed(&mut self, now: u64, record: &Record) -> Command {
        let start = now.saturating_sub(record.total_ns);
        let acknowledged = record.ack_ns.filter(|&wait| wait != 0);
        self.last_send = self
            .last_send
            .max(acknowledged.map(|wait| (start, start.saturating_add(wait))));
        let fabrics = record.fctype.filter(|_| record.opcode == FABRICS);
        Command {
            start,
            request: Request {
                operation: events::name(record.qid, record.opcode),
                bytes: record.bytes,
                thread: record.pid,
                ..Request::default()
            },
            is_write: record.opcode == WRITE,
            fabrics,
            listed: None,
        }
    }

    /// Its connection has ended, or is still down.
    fn broke(&mut self, model: &mut Model, cancelled: u64) {
        let age = model.now - *self.down_since.get_or_insert(model.now);
        let anomaly = model.notice(self.slot, (AnomalyKind::ConnectionEnded, ""), age, || {
            "The connection broke.".into()
        });
        anomaly.ongoing = true;
        anomaly.amount += cancelled;
    }

    /// The target has accepted a change of the controller's configuration. Outside a connect, the
    /// host makes that only to disable it, just after it has cancelled the commands in flight.
    fn configured(&mut self, model: &mut Model) {
        let is_new = self
            .down_since
            .is_none_or(|since| model.now - since < ECHO_WINDOW);
        if self.reached && !self.is_connecting && is_new {
            self.broke(model, 0);
            let age = model.now - self.down_since.unwrap_or(model.now);
            model.notice(self.slot, (AnomalyKind::ShutDown, ""), age, || {
                "The controller was shut down.".into()
            });
            self.was_shut_down = true;
        }
    }

    fn connected(&mut self, model: &mut Model) {
        (self.reached, self.is_connecting) = (true, false);
        let is_fault = !std::mem::take(&mut self.was_shut_down);
        if let Some(since) = self.down_since.take() {
            let down = model.now - since;
            model
                .anomalies
                .close(&self.subject, AnomalyKind::ConnectionEnded, Some(model.now));
            model.survived(self.slot, AnomalyKind::ConnectionEnded);
            model.lives[self.slot].recent.errors += u64::from(is_fault);
            let text = || format!("disconnected for {}", units::duration(down));
            model.mark(self.slot, down, is_fault.then_some(Severity::Error), text);
        }
    }

    /// How long it took until the target's device had acknowledged a command, if that is known.
    fn delivered(&self, start: u64) -> Option<u64> {
        self.last_send
            .filter(|&(issued, _)| issued >= start)
            .map(|(issued, done)| done - issued)
    }

    fn refused(&mut self, model: &mut Model, kind: AnomalyKind, request: &str, code: u64) {
        let text = format!(
            "The target failed the {request}: {}.",
            events::meaning(code)
        );
        model.failed(self.slot, (kind, &format!("{code:#x}")), 0, text);
    }

    #[inline]
    fn answered(&mut self, model: &mut Model, command: &Command, error: bool) {
        let (latency, slot) = (model.now - command.start, self.slot);
        let trips = 1 + u64::from(command.is_write && command.request.bytes > INLINE_DATA);
        let wire = self
            .last_send
            .map(|(issued, done)| (done - issued).saturating_mul(trips));
        let request = Request {
            latency,
            split: storage::client_split(latency, latency, command.request.bytes, wire),
            error,
            ..command.request
        };
        self.profiler.add(model, slot, &request);
        if !error {
            model.answered(slot, latency, request.bytes, || {
                request.operation.to_string()
            });
        }
    }

    /// A command has completed. `command` is None if its beginning was not seen.
    #[inline]
    fn ended(&mut self, model: &mut Model, qid: u32, command: Option<Command>, status: u64) {
        let (slot, code) = (self.slot, events::code(status));
        let describe = || {
            command
                .as_ref()
                .map_or("command".into(), |own| own.describe(qid))
        };
        if let Some(command) = &command {
            if let Some(anomaly) = model.took(slot, model.now - command.start, code == 0, describe)
            {
                anomaly.wait.delivered_after = anomaly
                    .wait
                    .delivered_after
                    .or(self.delivered(command.start));
            }
        }
        let fabrics = command.as_ref().and_then(|own| own.fabrics);
        let is_connect = fabrics == Some(CONNECT);
        match code {
            _ if PATH_ERRORS.contains(&code) => {
                model.lives[slot].recent.flushes += 1;
                // An orderly disconnect may cancel a Keep Alive.
                if qid != 0 {
                    self.broke(model, 1);
                }
            }
            0 if is_connect && qid != 0 => self.connected(model),
            0 if fabrics == Some(PROPERTY_SET) => self.configured(model),
            1.. if is_connect => {
                self.refused(model, AnomalyKind::NeverConnected, "Connect command", code)
            }
            // A host asks for features that a target may lack.
            _ if qid == 0 => {}
            _ => {
                if code != 0 {
                    self.refused(model, AnomalyKind::RequestFailed, &describe(), code);
                }
                if let Some(command) = &command {
                    self.answered(model, command, code != 0);
                }
            }
        }
    }

    fn look(&mut self, model: &mut Model) {
        let commands = self
            .commands
            .iter()
            .map(|(&(qid, _), command)| (command.start, (qid, command)));
        let now = self
            .commands
            .values()
            .find_map(|own| own.listed)
            .unwrap_or(model.now);
        let (traced, oldest) =
            Waiting::of(now, commands, |(qid, command)| command.describe(*qid)).unzip();
        let traced = traced.map(|own| Waiting {
            count: own.count + self.unlisted,
            ..own
        });
        let busy = self.sampled.as_ref().filter(|(own, _)| own.in_flight > 0);
        let sampled = busy.map(|(own, since)| Waiting {
            count: own.in_flight,
            age_ns: model
                .host
                .latest_sample
                .saturating_sub(*since.max(&model.lives[self.slot].last_done.1)),
            at_least: true,
            request: "block request".into(),
        });
        let waiting = traced
            .into_iter()
            .chain(sampled)
            .max_by_key(|own| own.age_ns);
        if let Some(anomaly) = model.outstanding(self.slot, waiting) {
            anomaly.wait.delivered_after =
                oldest.and_then(|(_, command)| self.delivered(command.start));
        }
        self.profiler.observe(model, self.slot);
    }
}

#[derive(Default)]
pub struct Host {
    controllers: BTreeMap<u32, Controller>,
    ended: VecDeque<(Subject, Profiler)>,
    tasks: Tasks,
    /// The size of a logical block by controller and namespace: see [`Sampled::sizes`].
    block_sizes: HashMap<(u32, Option<u32>), u64>,
    /// The controllers of local drives and of other transports, by the latest sample.
    others: Vec<u32>,
    /// The commands that were passed over while nothing said that their controllers use RDMA.
    skipped: u64,
}

/// A command's ID is its tag and a generation. Debian's 5.10 traces a completion with the tag alone.
fn tag(cid: u32) -> u32 {
    cid & 0xfff
}

impl Host {
    #[inline]
    fn block_size(&self, event: &Setup) -> Option<u64> {
        let size = |nsid| self.block_sizes.get(&(event.ctrl_id, nsid)).copied();
        size(event.nsid).or_else(|| size(None))
    }

    /// Whether it is known which transport this controller uses.
    #[inline]
    pub fn knows_controller(&self, id: u32) -> bool {
        let own = self.controllers.get(&id);
        own.is_some_and(|own| own.sampled.is_some()) || self.others.contains(&id)
    }

    /// Whether all is known that [`Host::issued`] needs.
    #[inline]
    pub fn knows(&self, event: &Setup) -> bool {
        match event.cdw10.blocks(event.qid, event.opcode) {
            0 => self.knows_controller(event.ctrl_id),
            _ => self.block_size(event).is_some() || self.others.contains(&event.ctrl_id),
        }
    }

    /// Learns from a sample what the events before it need too.
    pub fn describe(&mut self, model: &mut Model, sample: &Sample) {
        model.coverage.evicted += std::mem::take(&mut self.skipped);
        self.others = sample.get(OTHERS);
        let all = sample.get::<Sampled>(CONTROLLERS);
        self.block_sizes.extend(all.iter().flat_map(Sampled::sizes));
    }

    fn find(&mut self, model: &mut Model, id: u32) -> Option<&mut Controller> {
        if let Entry::Vacant(free) = self.controllers.entry(id) {
            let slot = model.open(Connection::named(KIND, format!("nvme{id}")))?;
            let controller = Controller {
                slot,
                subject: model.lives[slot].subject.clone(),
                commands: Requests::default(),
                timed: None,
                last_send: None,
                reached: false,
                down_since: None,
                is_connecting: false,
                was_shut_down: false,
                sampled: None,
                profiler: Profiler::default(),
                unlisted: 0,
            };
            free.insert(controller);
        }
        self.controllers.get_mut(&id)
    }

    #[inline]
    pub fn issued(&mut self, model: &mut Model, event: Setup) {
        // Another program's recording has no samples, and may hold the commands of local drives.
        let known = model.host.is_sampled
            || event.opcode == FABRICS
            || self.controllers.contains_key(&event.ctrl_id);
        self.skipped += u64::from(!known);
        if !known || self.others.contains(&event.ctrl_id) {
            return;
        }
        let size = self.block_size(&event).unwrap_or(BLOCK_SIZE);
        let Some(controller) = self.find(model, event.ctrl_id) else {
            return;
        };
        let fabrics = (event.opcode == FABRICS).then_some(event.fctype);
        controller.asked(model, fabrics, event.qid);
        // Queues use the same ids, so a second command with this one's spoils the timing.
        controller.timed = match controller.timed {
            Some((cid, _)) if cid == event.cid => None,
            timed => timed.or(Some((event.cid, model.now))),
        };
        let command = Command {
            start: model.now,
            request: Request {
                operation: events::name(event.qid, event.opcode),
                bytes: size.saturating_mul(event.cdw10.blocks(event.qid, event.opcode)),
                thread: Some(event.common_pid),
                ..Request::default()
            },
            is_write: event.opcode == WRITE,
            fabrics,
            listed: None,
        };
        model.coverage.evicted += controller
            .commands
            .add((event.qid, tag(event.cid)), command);
    }

    #[inline]
    pub fn acknowledged(&mut self, model: &mut Model, event: Sent) {
        // Only RDMA's controllers have this event, so it tells of them before a sample does.
        let controller = match model.host.is_sampled {
            true => self.controllers.get_mut(&event.ctrl_id),
            false => self.find(model, event.ctrl_id),
        };
        if let Some(controller) = controller {
            let timed = controller.timed.take_if(|(cid, _)| *cid == event.cid);
            let sent = timed
                .filter(|_| event.status == 0)
                .map(|(_, issued)| (issued, model.now));
            controller.last_send = sent.or(controller.last_send);
        }
    }

    #[inline]
    pub fn completed(&mut self, model: &mut Model, event: Done) {
        let Some(controller) = self.controllers.get_mut(&event.host_controller()) else {
            return;
        };
        let command = controller.commands.remove(&(event.qid, tag(event.cid)));
        let own = command
            .as_ref()
            .map(|command| (tag(event.cid), command.start));
        controller
            .timed
            .take_if(|(cid, start)| Some((tag(*cid), *start)) == own);
        controller.ended(model, event.qid, command, event.status);
    }

    #[inline]
    pub fn recorded(&mut self, model: &mut Model, event: Record) {
        if let Some(controller) = self
            .find(model, event.ctrl_id)
            .filter(|_| event.ago_ns == 0)
        {
            controller.commands.remove(&(event.qid, tag(event.cid)));
            let command = controller.followed(model.now, &event);
            controller.asked(model, command.fabrics, event.qid);
            controller.ended(model, event.qid, Some(command), event.status);
        }
    }

    /// Takes the commands that the module holds, and those that it has summed.
    pub fn take_listing(&mut self, model: &mut Model, sample: &Sample) {
        for controller in self.controllers.values_mut() {
            controller.commands.retain(|_, own| own.listed.is_none());
            controller.unlisted = 0;
        }
        for open in NVME.open(sample) {
            if let Some(controller) = self.controllers.get_mut(&open.client) {
                let command = Command {
                    listed: Some(model.now),
                    ..controller.followed(model.now, &Record::of(&open))
                };
                controller.commands.add((open.queue, tag(open.id)), command);
                controller.unlisted += open.behind.min(u32::MAX.into());
            }
        }
        for sum in NVME.summed(sample) {
            if let Some(own) = sum.client.and_then(|id| self.controllers.get_mut(&id)) {
                let wire = own.last_send.map(|(issued, done)| done - issued);
                let split = |latency, bytes| storage::client_split(latency, latency, bytes, wire);
                sum.count_beside_records(
                    (model, own.slot),
                    &mut own.profiler,
                    (events::name_of(&sum), None),
                    split,
                );
            }
        }
    }

    pub fn take_sample(&mut self, model: &mut Model, sample: &Sample) {
        self.tasks.take_sample(TASKS, sample);
        let all = sample.get::<Sampled>(CONTROLLERS);
        // A sample is a little older than its place among the events.
        let before = model.host.previous_sample;
        let is_gone = |(id, own): &(&u32, &Controller)| {
            all.iter().all(|listed| listed.id != **id)
                && (own.sampled.is_some() || model.lives[own.slot].start < before)
        };
        let gone = Vec::from_iter(self.controllers.iter().filter(is_gone).map(|(id, _)| *id));
        for controller in gone.iter().filter_map(|id| self.controllers.remove(id)) {
            model.end(controller.slot);
            self.ended.truncate(MAX_ENDED);
            self.ended
                .push_front((controller.subject, controller.profiler));
        }
        // A namespace that is gone may come back with blocks of another size.
        self.block_sizes = all.iter().flat_map(Sampled::sizes).collect();
        for sampled in all {
            let Some(controller) = self.find(model, sampled.id) else {
                continue;
            };
            let mut connection = controller.subject.edit();
            (connection.peer, connection.owner) =
                (Some(sampled.address.clone()), Some(sampled.nqn.clone()));
            drop(connection);
            let was = controller.sampled.take();
            let twice = was
                .as_ref()
                .is_some_and(|(own, _)| own.state == sampled.state);
            // One that is found reconnecting has namespaces, unlike one that is being made.
            let down = ["resetting", "connecting"].contains(&&*sampled.state);
            if down && twice && sampled.block_size > 0 || down && controller.down_since.is_some() {
                controller.broke(model, 0);
            } else if sampled.state == "live"
                && controller
                    .down_since
                    .is_none_or(|since| twice && since < before)
            {
                controller.connected(model);
            }
            for disk in was.iter().flat_map(|(own, _)| own.lost_disks(&sampled)) {
                model.notice(
                    controller.slot,
                    (AnomalyKind::DeviceEvent, "namespace"),
                    0,
                    || format!("The namespace {disk} was removed."),
                );
            }
            if let Some((was, _)) = was.as_ref().filter(|_| model.host.is_light) {
                let traffic = &mut model.lives[controller.slot].recent;
                let add = |sum: u64, now: u64, then| sum.saturating_add(now.saturating_sub(then));
                traffic.ops = add(traffic.ops, sampled.completed, was.completed);
                traffic.bytes = add(traffic.bytes, sampled.bytes, was.bytes);
            }
            let still =
                was.filter(|(own, _)| own.in_flight > 0 && own.completed == sampled.completed);
            controller.sampled = Some((sampled, still.map_or(model.now, |(_, since)| since)));
        }
    }

    pub fn forget(&mut self) {
        for controller in self.controllers.values_mut() {
            controller.commands.clear();
            controller.timed = None;
        }
    }

    pub fn look(&mut self, model: &mut Model) {
        self.controllers
            .values_mut()
            .for_each(|own| own.look(model));
    }

    pub fn profiles<'a>(&'a self, shares: &'a Shares) -> impl Iterator<Item = Profile> + 'a {
        let current = self
            .controllers
            .values()
            .map(|own| (&own.subject, &own.profiler));
        let all = current.chain(
            self.ended
                .iter()
                .map(|(subject, profiler)| (subject, profiler)),
        );
        all.filter_map(|(subject, profiler)| {
            profiler.profile(&subject.get(), shares, &self.tasks, |_| None)
        })
    }
}
