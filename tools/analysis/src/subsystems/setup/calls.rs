// SPDX-License-Identifier: GPL-2.0

//! Notices the calls that fail, with what was known at that moment, and what came after them.

use super::causes::{BadMask, BadTransition, Memlock};
use super::codes::Call;
use super::events::{CallErr, Exit, Made, Modified, Refused, Replaced, Returned};
use super::firmware::Refusals;
use super::holdings::Holdings;
use super::teardown::Teardowns;
use super::{reasons, transitions};
use crate::abi::{self, errnos};
use crate::cause::Cause;
use crate::decode::Provider;
use crate::diagnosis::connecting::NoNeighbour;
use crate::diagnosis::paths::{self, UnlikelyGid};
use crate::model::{Anomaly, AnomalyKind, Connection, Details, Life, Model, Subject};
use crate::units::{self, bytes, errno, number};
use foldhash::HashMap;
use rdma_trace_host::routes::lookup;
use rdma_trace_host::sample::Program;

const MAX_PROCESSES: usize = 4096;

/// The events that can tell of one failure.
#[derive(Clone, Copy)]
enum EventSource {
    /// The call's own event, from the module and from the tracer.
    Module,
    Tracer,
    /// The tracer's `call_err`.
    Examined,
    /// The module's `call_err`, or a kprobe.
    Refused,
}

impl From<Provider> for EventSource {
    fn from(provider: Provider) -> Self {
        if provider == Provider::Tracer {
            Self::Tracer
        } else {
            Self::Module
        }
    }
}

/// The latest failure of an episode, which is the one that a program gives up at.
pub struct Failed {
    pub call: Call,
    error: i64,
    /// What failed, as the subject of a sentence, if an event has told more than the call.
    what: Option<String>,
    pub cause: Option<Cause>,
    /// What its process hoards, if that is why something ran out.
    pub leak: Option<Cause>,
    /// A sentence on the arguments.
    pub asked: Option<String>,
    /// A sentence on the command that the firmware refused in the course of it.
    pub firmware: Option<String>,
    /// How many failures each [`EventSource`] has told of.
    counts: [u64; 4],
}

impl Failed {
    pub fn times(&self) -> u64 {
        self.counts.into_iter().max().unwrap_or(0)
    }

    /// Whether something ran out. No library probes for that, so only the same call's success
    /// shows that the program got over it.
    pub fn is_exhaustion(&self) -> bool {
        let limit = self
            .cause
            .as_ref()
            .is_some_and(|cause| cause.is(Memlock::REASON));
        limit || errnos::EXHAUSTED.contains(&self.error)
    }
}

/// The function's name, and what it does.
fn describe(call: Call) -> (&'static str, &'static str) {
    match call {
        Call::GetDeviceList => ("ibv_get_device_list", "Listing"),
        Call::OpenDevice => ("ibv_open_device", "Opening"),
        Call::AllocPd => ("ibv_alloc_pd", "Allocating a protection domain on"),
        Call::RegMr => ("ibv_reg_mr", "Registering memory on"),
        Call::CreateCompChannel => (
            "ibv_create_comp_channel",
            "Creating a completion channel on",
        ),
        Call::CreateCq => ("ibv_create_cq", "Creating a CQ on"),
        Call::CreateSrq => ("ibv_create_srq", "Creating an SRQ on"),
        Call::CreateQp => ("ibv_create_qp", "Creating a QP on"),
        Call::ModifyQp => ("ibv_modify_qp", "Changing a QP of"),
        Call::CreateAh => ("ibv_create_ah", "Creating an address handle on"),
        Call::CreateEventChannel => (
            "rdma_create_event_channel",
            "Opening the connection manager for",
        ),
        Call::BindAddr => ("rdma_bind_addr", "Binding to"),
        Call::Listen => ("rdma_listen", "Listening at"),
        Call::ResolveAddr => ("rdma_resolve_addr", "Resolving"),
        Call::Connect => ("rdma_connect", "Connecting through"),
        Call::Accept => ("rdma_accept", "Accepting a connection on"),
    }
}

fn find_qp(model: &Model, device: &[u8], qpn: u32) -> Option<Subject> {
    let is_it = |qp: &Connection| {
        qp.kind.is_qp() && qp.device.as_ref().map(String::as_bytes) == Some(device)
    };
    let mut subjects = model.lives.numbered(qpn).map(|life| &life.subject);
    subjects.find(|subject| is_it(&subject.get())).cloned()
}

/// Why the kernel found no way to the queue pair's peer, which it looks for as it is given one.
fn unresolved(model: &Model, qp: &Connection, error: i64) -> Option<Cause> {
    let (path, port) = (&qp.path, model.host.port_of(qp));
    let index = path.gid_index?;
    let known = port.filter(|port| path.sgid.is_none() && !port.gids.contains_key(&index));
    if known.is_some() && errnos::NO_SUCH_ENTRY.contains(&error) {
        return Some(reasons::empty_gid(index.into(), port));
    }
    let unanswered = errnos::UNANSWERED.contains(&error);
    let cause = paths::unusable(path, port);
    if cause.is_some() || !(unanswered || errnos::UNROUTABLE.contains(&error)) {
        return cause;
    }
    let (source, dgid) = (path.source()?, path.dgid?);
    let misrouted = paths::misrouted(path, port, &model.host);
    misrouted
        .filter(|cause| !unanswered || !cause.is(UnlikelyGid::REASON))
        .or_else(|| {
            let hop = match lookup(&model.host.routes, dgid).and_then(|route| route.gateway) {
                _ if !unanswered => {
                    return paths::wrong(format!("There is no route from {source} to {dgid}."))
                }
                Some(gateway) => {
                    format!("The gateway {gateway} from {source} to the remote GID {dgid}")
                }
                None => format!("From {source}, the remote GID {dgid}"),
            };
            Some(NoNeighbour { hop }.into())
        })
}

#[derive(Default)]
pub struct Calls {
    pub firmware: Refusals,
    pub holdings: Holdings,
    pub teardowns: Teardowns,
    pub replacements: Details<()>,
    pub failures: Details<Failed>,
    /// The processes in which a call has failed, until they exit, each with whether its name is known.
    processes: HashMap<u32, (Subject, bool)>,
    /// Those whose latest failure nothing has followed yet, and when that was.
    waiting: HashMap<u32, u64>,
}

impl Calls {
    /// Counts a failure that `source` tells of, and lets `fill` say what that event knows.
    fn notice(
        &mut self,
        model: &mut Model,
        subject: &Subject,
        (call, error, source): (Call, i64, EventSource),
        thread: Option<u32>,
        fill: impl FnOnce(&mut Failed),
    ) {
        let ((name, doing), error, now) = (describe(call), error.saturating_abs(), model.now);
        let code = format!("{name}: errno {error}");
        let pid = subject
            .get()
            .pid
            .filter(|_| errnos::EXHAUSTED.contains(&error));
        let leak = pid.and_then(|pid| self.holdings.leak(model, pid, call));
        let firmware = self.firmware.of(model, thread);
        let anomaly = model.anomalies.notice(
            subject,
            (AnomalyKind::CallFailed, &code),
            (now, now),
            String::new,
        );
        let failed = self.failures.entry(anomaly, || Failed {
            call,
            error,
            what: None,
            cause: None,
            leak: None,
            asked: None,
            firmware: None,
            counts: [0; 4],
        });
        if failed.counts[source as usize] == failed.times() {
            // No other event has told of this failure yet.
            (failed.what, failed.cause, failed.asked) = (None, reasons::of_errno(error), None);
        }
        failed.counts[source as usize] += 1;
        fill(failed);
        (failed.leak, failed.firmware) = (leak, firmware.or(failed.firmware.take()));
        let what = failed
            .what
            .clone()
            .unwrap_or_else(|| format!("{doing} a device"));
        anomaly.text = format!("{what} failed in {name}: {}.", errno(error));
    }

    fn process(&mut self, model: &mut Model, pid: u32, name: &[u8]) -> Subject {
        if self.processes.len() >= MAX_PROCESSES {
            (self.processes, self.waiting) = Default::default();
        }
        self.waiting.insert(pid, model.now);
        let new = || (model.lives.subject(Connection::process(pid, "")), false);
        let (subject, is_named) = self.processes.entry(pid).or_insert_with(new);
        if !name.is_empty() {
            (subject.edit().name, *is_named) =
                (Connection::process(pid, &units::text(name)).name, true);
        }
        subject.clone()
    }

    /// Records that the process got further, by `call` or otherwise.
    fn went_on(&mut self, model: &mut Model, pid: u32, call: Option<Call>) {
        self.waiting.remove(&pid);
        if let Some((subject, _)) = self.processes.get(&pid) {
            model.anomalies.amend(subject, |anomaly: &mut Anomaly| {
                let over = |failed: &Failed| Some(failed.call) == call || !failed.is_exhaustion();
                anomaly.survived |= self.failures.get(anomaly).is_some_and(over);
            });
        }
    }

    fn made(&mut self, model: &mut Model, event: Made, call: Call, fill: impl FnOnce(&mut Failed)) {
        if event.error == 0 {
            return self.went_on(model, event.pid, Some(call));
        }
        let subject = self.process(model, event.pid, event.owner.0);
        self.notice(
            model,
            &subject,
            (call, event.error, event.provider.into()),
            event.common_pid,
            fill,
        );
    }

    pub fn create_qp(&mut self, model: &mut Model, event: Made) {
        self.made(model, event, Call::CreateQp, |failed| {
            failed.what = Some(format!("Creating a QP on {}", units::text(event.dev_name)));
            let sizes = [
                ("max_send_wr", event.max_send_wr),
                ("max_recv_wr", event.max_recv_wr),
                ("max_inline_data", event.max_inline_data),
            ];
            let size =
                |(name, size): (_, Option<u32>)| Some(format!("{name} {}", number(size?.into())));
            let sizes = units::list(sizes.into_iter().filter_map(size));
            failed.asked = (!sizes.is_empty()).then(|| format!("It asked for {sizes}."));
        });
    }

    pub fn register(&mut self, model: &mut Model, event: Made) {
        if event.error == 0 && event.provider == Provider::Tracer {
            self.holdings.registered(event.pid, event.addr);
        }
        self.made(model, event, Call::RegMr, |failed| {
            let size = event
                .length
                .map_or(String::new(), |length| format!("{} of ", bytes(length)));
            failed.what = Some(format!(
                "Registering {size}memory on {}",
                units::text(event.dev_name)
            ));
            failed.cause = reasons::unpinned(&event).or(failed.cause.take());
        });
    }

    fn refusal(
        &mut self,
        model: &mut Model,
        (pid, thread, name): (u32, Option<u32>, &[u8]),
        (call, error): (Call, i64),
        device: Option<String>,
    ) {
        // NCCL, UCX and libfabric learn whether a device takes dma-bufs by registering the descriptor -1.
        if call == Call::RegMr && error.saturating_abs() == errnos::EBADF {
            return;
        }
        let subject = self.process(model, pid, name);
        self.notice(
            model,
            &subject,
            (call, error, EventSource::Refused),
            thread,
            |failed| {
                failed.what = failed
                    .what
                    .take()
                    .or(device.map(|device| format!("{} {device}", describe(call).1)));
            },
        );
    }

    pub fn refused(&mut self, model: &mut Model, event: Refused) {
        if let Some(call) = Call::from_number(event.call) {
            self.refusal(
                model,
                (event.pid, event.common_pid, event.owner.0),
                (call, event.error),
                Some(units::text(event.dev_name)),
            );
        }
    }

    /// A kprobe names only the thread, so it is left out where the tracer tells of the same call.
    pub fn returned(&mut self, model: &mut Model, call: Call, event: Returned) {
        let is_traced =
            |life: &Life| life.is_traced() && life.subject.get().pid == Some(event.common_pid);
        match event.error {
            _ if model.host.program.is_some() => {}
            0 => self.went_on(model, event.common_pid, Some(call)),
            _ if call == Call::ModifyQp && model.lives.current().any(is_traced) => {}
            error => self.refusal(
                model,
                (event.common_pid, Some(event.common_pid), b""),
                (call, error),
                None,
            ),
        }
    }

    pub fn modify_qp(&mut self, model: &mut Model, event: Modified) {
        if event.error == 0 {
            return;
        }
        let Some(subject) = find_qp(model, event.dev_name, event.lqpn) else {
            return;
        };
        let (qp, error) = (subject.get().clone(), event.error.saturating_abs());
        let (from, to) = (qp.attributes.state, event.state.and_then(abi::qp_state));
        let has_address = event.mask.is_some_and(|mask| mask & abi::QP_AV != 0);
        let forbidden =
            || transitions::forbidden(qp.attributes.qp_type, from?, to.or(from)?, event.mask?);
        let cause = (has_address.then(|| unresolved(model, &qp, error)).flatten())
            .or_else(|| forbidden().filter(|_| error == errnos::EINVAL));
        self.notice(
            model,
            &subject,
            (Call::ModifyQp, error, event.provider.into()),
            event.common_pid,
            |failed| {
                failed.what = Some(to.map_or("Changing the QP".into(), |to| {
                    format!("Moving the QP to {to}")
                }));
                failed.cause = cause.or(failed.cause.take());
                let ends = qp.path.source().zip(qp.path.dgid).filter(|_| has_address);
                failed.asked = ends
                    .map(|(source, dgid)| format!("It asked for a path from {source} to {dgid}."));
            },
        );
    }

    pub fn examined(&mut self, model: &mut Model, event: CallErr) {
        let Some(call) = Call::from_number(event.call) else {
            return model
                .add_caveat("A set-up call failed that this release does not know.".into());
        };
        let device = Some(units::text(event.dev_name)).filter(|device| !device.is_empty());
        let qp = event
            .lqpn
            .and_then(|qpn| find_qp(model, event.dev_name, qpn));
        let place = qp.as_ref().map_or_else(
            || Connection {
                device: device.clone(),
                ..Connection::default()
            },
            |qp| qp.get().clone(),
        );
        let cause = reasons::found(&event, model.host.port_of(&place));
        let subject = qp.unwrap_or_else(|| self.process(model, event.pid, b""));
        self.notice(
            model,
            &subject,
            (call, event.error, EventSource::Examined),
            event.common_pid,
            |failed| {
                let object = reasons::address(&event)
                    .map(|address| address.to_string())
                    .or(device);
                failed.what = failed
                    .what
                    .take()
                    .or(object.map(|object| format!("{} {object}", describe(call).1)));
                // A forbidden change fails whatever its values are.
                if !failed.cause.as_ref().is_some_and(|cause| {
                    cause.is(BadTransition::REASON) || cause.is(BadMask::REASON)
                }) {
                    failed.cause = cause.or(failed.cause.take());
                }
            },
        );
    }

    pub fn replaced(&mut self, model: &mut Model, event: Replaced) {
        let (subject, now, size) = (
            self.process(model, event.pid, b""),
            model.now,
            bytes(event.length),
        );
        let text = || {
            format!("The memory of its region of {size} (rkey {:#x}) was replaced while that was registered.", event.rkey)
        };
        self.replacements.set(
            model
                .anomalies
                .notice(&subject, (AnomalyKind::Mismatch, ""), (now, now), text),
            (),
        );
    }

    pub fn exited(&mut self, model: &mut Model, exit: Exit) {
        if (exit.status, exit.signal.unwrap_or(0)) == (0, 0) {
            self.went_on(model, exit.pid, None);
        }
        self.waiting.remove(&exit.pid);
        self.holdings.forget(exit.pid);
        // The tracer tells of an exit first, and the module then gives the name.
        if !exit.comm.0.is_empty() {
            if let Some((subject, _)) = self.processes.remove(&exit.pid) {
                subject.edit().name = format!("{}[{}]", units::text(exit.comm.0), exit.pid);
            }
        }
    }

    pub fn name_program(&self, program: &Program) {
        if let Some((subject, false)) = self.processes.get(&program.pid) {
            subject.edit().name = format!("{}[{}]", program.name, program.pid);
        }
    }

    /// A process whose requests succeed after a failed call got over that.
    pub fn notice_traffic(&mut self, model: &mut Model) {
        if self.waiting.is_empty() {
            return;
        }
        let working = model.lives.all().filter_map(|life| {
            let pid = life.subject.get().pid?;
            (life.last_done.0.max(life.last_received) > *self.waiting.get(&pid)?).then_some(pid)
        });
        for pid in Vec::from_iter(working) {
            self.went_on(model, pid, None);
        }
    }
}
