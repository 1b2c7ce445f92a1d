// SPDX-License-Identifier: GPL-2.0

//! The I/O commands that this host serves as a target, by controller.

use super::events::{self, Disk, Done, Init, OtherTransport, Record, FABRICS};
use super::exports::{Export, EXPORTS};
use crate::model::{
    kind, AnomalyKind, Connection, Kind, Layer, Model, Requests, Side, Slot, Subject, Waiting,
};
use crate::storage::{records::NVMET, tasks::Tasks, Name, Profile, Profiler, Request, Shares};
use foldhash::HashMap;
use rdma_trace_host::sample::Sample;
use std::collections::BTreeMap;

pub const KIND: Kind = kind!(
    "nvmet",
    "NVMe target",
    Layer::protocol("nvme", Side::Server, "nvmet_rdma")
);

/// The system of the kprobe event that tells a command's transport.
const TRANSPORTS: &str = "rdma_trace_nvmet";

struct Command {
    start: u64,
    operation: Name,
    bytes: u64,
    /// Whether it may have been dropped with its queue, which has no event.
    may_be_gone: bool,
    /// The sample that listed it, if it is known by that. It may have ended since, with no record.
    listed: Option<u64>,
}

struct Controller {
    slot: Slot,
    subject: Subject,
    /// By queue and id.
    commands: Requests<(u32, u32), Command>,
    profiler: Profiler,
}

impl Command {
    /// One that the module has followed until `now`.
    #[inline]
    fn of(now: u64, record: &Record) -> Self {
        Self {
            start: now.saturating_sub(record.total_ns),
            operation: events::name(record.qid, record.opcode),
            bytes: record.bytes,
            may_be_gone: false,
            listed: None,
        }
    }
}

impl Controller {
    #[inline]
    fn ended(&mut self, model: &mut Model, command: &Command, status: u64) {
        let (operation, bytes) = (command.operation, command.bytes);
        let (slot, latency, code) = (self.slot, model.now - command.start, events::code(status));
        model.took(slot, latency, code == 0, || operation.to_string());
        let request = Request {
            operation,
            latency,
            bytes,
            split: [0, latency, 0, 0, 0],
            error: code != 0,
            ..Request::default()
        };
        self.profiler.add(model, slot, &request);
        if code == 0 {
            return model.answered(slot, latency, bytes, || operation.to_string());
        }
        let text = format!(
            "This target failed a {operation}: {}.",
            events::meaning(code)
        );
        model.failed(
            slot,
            (AnomalyKind::RequestFailed, &format!("{code:#x}")),
            latency,
            text,
        );
    }
}

#[derive(Default)]
pub struct Target {
    controllers: BTreeMap<u64, Controller>,
    exports: HashMap<(Disk, u32), Export>,
    /// The addresses of the commands of other transports that are about to arrive.
    others: Requests<u64, ()>,
    /// Whether a command was counted whose transport nothing told.
    is_mixed: bool,
}

fn is_io(event: &Init) -> bool {
    event.qid != 0 && event.opcode != FABRICS
}

impl Target {
    /// Whether all is known that [`Target::arrived`] needs.
    #[inline]
    pub fn knows(&self, event: &Init) -> bool {
        !is_io(event) || self.exports.contains_key(&(event.disk, event.nsid))
    }

    /// Learns the namespaces of a sample, and keeps those that are gone.
    pub fn describe(&mut self, sample: &Sample) {
        let mut exports = HashMap::<_, Export>::default();
        for mut export in sample.get::<Export>(EXPORTS) {
            // The events do not tell the subsystems apart.
            let key = (Disk::new(export.disk.as_bytes()), export.nsid);
            if let Some(alike) = exports.get(&key) {
                export.by_rdma |= alike.by_rdma;
                export.by_other |= alike.by_other;
            }
            exports.insert(key, export);
        }
        self.exports.extend(exports);
    }

    pub fn take_sample(&mut self, sample: &Sample) {
        self.exports.clear();
        self.describe(sample);
        if !sample.gone.is_empty() {
            let all = self.controllers.values_mut();
            let commands = all.flat_map(|own| own.commands.values_mut());
            commands.for_each(|command| command.may_be_gone = true);
        }
    }

    /// `number` is what its host calls it, if the kernel tells that.
    #[inline]
    fn find(&mut self, model: &mut Model, id: u64, number: Option<u64>) -> Option<&mut Controller> {
        if !self.controllers.contains_key(&id) {
            let number = number.unwrap_or(self.controllers.len() as u64 + 1);
            let slot = model.open(Connection::named(KIND, format!("controller {number}")))?;
            let controller = Controller {
                slot,
                subject: model.lives[slot].subject.clone(),
                commands: Requests::default(),
                profiler: Profiler::default(),
            };
            self.controllers.insert(id, controller);
        }
        self.controllers.get_mut(&id)
    }

    pub fn comes_by_other(&mut self, event: OtherTransport) {
        self.others.add(event.cmd, ());
    }

    #[inline]
    pub fn arrived(&mut self, model: &mut Model, event: Init) {
        let export = self.exports.get(&(event.disk, event.nsid));
        let is_other =
            self.others.remove(&event.cmd).is_some() || export.is_some_and(|own| !own.by_rdma);
        let id = event.ctrl_id.or(event.ctrl);
        let Some(id) = id.filter(|_| is_io(&event) && !is_other) else {
            return;
        };
        let size = export.map_or(0, |own| own.block_size);
        self.is_mixed |=
            export.is_some_and(|own| own.by_other) && model.host.silent.contains_key(TRANSPORTS);
        let Some(Controller { commands, .. }) = self.find(model, id, event.ctrl_id) else {
            return;
        };
        let command = Command {
            start: model.now,
            operation: events::name(event.qid, event.opcode),
            bytes: size.saturating_mul(event.cdw10.blocks(event.qid, event.opcode)),
            may_be_gone: false,
            listed: None,
        };
        model.coverage.evicted += commands.add((event.qid, event.cid), command);
    }

    #[inline]
    pub fn completed(&mut self, model: &mut Model, event: Done) {
        let Some(controller) = event
            .ctrl_id
            .or(event.ctrl)
            .and_then(|id| self.controllers.get_mut(&id))
        else {
            return;
        };
        let Some(command) = controller.commands.remove(&(event.qid, event.cid)) else {
            return;
        };
        controller.ended(model, &command, event.status);
    }

    #[inline]
    pub fn recorded(&mut self, model: &mut Model, event: Record) {
        let id = event.ctrl_id.into();
        if let Some(controller) = self.find(model, id, Some(id)).filter(|_| event.ago_ns == 0) {
            controller.commands.remove(&(event.qid, event.cid));
            controller.ended(model, &Command::of(model.now, &event), event.status);
        }
    }

    /// Takes the commands that the module holds, and those that it has summed.
    pub fn take_listing(&mut self, model: &mut Model, sample: &Sample) {
        for controller in self.controllers.values_mut() {
            controller.commands.retain(|_, own| own.listed.is_none());
        }
        for open in NVMET.open(sample) {
            let id = open.client.into();
            if let Some(controller) = self.find(model, id, Some(id)) {
                let command = Command {
                    listed: Some(model.now),
                    ..Command::of(model.now, &Record::of(&open))
                };
                controller.commands.add((open.queue, open.id), command);
            }
        }
        for sum in NVMET.summed(sample) {
            if let Some(own) = sum
                .client
                .and_then(|id| self.controllers.get_mut(&id.into()))
            {
                let split = |latency, _| [0, latency, 0, 0, 0];
                sum.count_beside_records(
                    (model, own.slot),
                    &mut own.profiler,
                    (events::name_of(&sum), None),
                    split,
                );
            }
        }
    }

    pub fn caveat(&self) -> Option<String> {
        let sentence = "This target offers a namespace by RDMA and by another transport, and \
            without kprobes the commands of both are counted.";
        self.is_mixed.then(|| sentence.into())
    }

    pub fn forget(&mut self) {
        self.others.clear();
        self.controllers
            .values_mut()
            .for_each(|own| own.commands.clear());
    }

    pub fn look(&mut self, model: &mut Model) {
        for Controller {
            slot,
            commands,
            profiler,
            ..
        } in self.controllers.values()
        {
            let open = commands.values().filter(|command| !command.may_be_gone);
            let now = commands
                .values()
                .find_map(|own| own.listed)
                .unwrap_or(model.now);
            let waiting = Waiting::of(now, open.map(|own| (own.start, own)), |own| {
                own.operation.to_string()
            });
            model.outstanding(*slot, waiting.map(|(waiting, _)| waiting));
            profiler.observe(model, *slot);
        }
    }

    pub fn profiles<'a>(&'a self, shares: &'a Shares) -> impl Iterator<Item = Profile> + 'a {
        let profile = |own: &Controller| {
            own.profiler
                .profile(&own.subject.get(), shares, &Tasks::default(), |_| None)
        };
        self.controllers.values().filter_map(profile)
    }
}
