// SPDX-License-Identifier: GPL-2.0

//! The programs that use RDMA: those that fail or are stopped.

mod sampler;

use super::verbs;
use crate::catalogue::FindingKind;
use crate::decode::{events, OptionalText};
use crate::diagnosis::{Case, Finding, Place};
use crate::model::{Activity, Anomaly, Connection, Kind, Life, Model, Owner, Subject, Test};
use crate::subsystem::{on, Descriptor, Fact, Source, Subsystem};
use crate::units::{self, SECOND};
use foldhash::{HashMap, HashSet};
use rdma_trace_host::sample::Sample;
use sampler::OWNERS;

/// The key under which older recordings list the stopped processes in every sample.
const STOPPED: &str = "stopped";
const MAX_FAILED: usize = 256;
const MAX_PROCESSES: usize = 4096;
/// A process that exits this soon after it last used RDMA is taken for an RDMA program.
const CLEAN_UP: u64 = 5 * SECOND;
/// The signals by which people and shells ask a program to end: HUP, INT, PIPE and TERM.
const REQUESTS_TO_END: [i64; 4] = [1, 2, 13, 15];
const SOURCES: &[Source] = &[verbs::SOURCE];
const EXIT: &str = "rs_control:rs_control_process_exit";

static PROCESS_STOPPED: FindingKind = FindingKind::new(
    "process_stopped",
    "A process that owns QPs was stopped by a signal, so its peers may wait for it. Or a debugger, a \
     freezer or a sleep in the kernel kept it from running for longer than ``--older-than``.",
);

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| model.host.program.is_some() || model.uses(Kind::USER_QP),
    handlers: &[
        on!(SOURCES, "rs_control:rs_control_process_exit user_events:rdma_verbs_exit", Exit => Processes::exited),
    ],
    facts: &[Fact {
        what: "the exit status of programs that record did not start",
        shown_by: &[EXIT],
        needed: |_| false,
    }],
    sampled: true,
    probe: Some(|| Box::<sampler::Sampler>::default()),
    findings: &[&PROCESS_STOPPED],
    ..Descriptor::of::<Processes>("process")
};

events! {
    /// The module tells only of a failure, and the tracer only of a call of `exit`.
    struct Exit<'a> {
        pid: u32,
        comm: OptionalText<'a>,
        status: i64,
        signal: Option<u8>,
    }
}

struct Process {
    subject: Subject,
    exited: Option<u64>,
}

#[derive(Default)]
struct Processes {
    /// Those that have had an anomaly.
    known: HashMap<u32, Process>,
    stopped: Vec<Subject>,
}

impl Processes {
    fn find(&mut self, model: &mut Model, pid: u32, name: &str) -> &mut Process {
        if self.known.len() >= MAX_PROCESSES {
            self.known.clear();
        }
        let long_ago = |exit: u64| exit.saturating_add(CLEAN_UP) < model.now;
        if (self.known.get(&pid)).is_some_and(|old| old.exited.is_some_and(long_ago)) {
            self.known.remove(&pid);
        }
        let process = self.known.entry(pid).or_insert_with(|| Process {
            subject: model.lives.subject(Connection {
                pid: Some(pid),
                ..Connection::named(Kind::PROCESS, pid.to_string())
            }),
            exited: None,
        });
        // After its exit only the recorder names it, perhaps by a wrapper such as prlimit.
        let unnamed = !process.subject.get().name.contains('[');
        if !name.is_empty() && (unnamed || process.exited.is_none()) {
            process.subject.edit().name = format!("{name}[{pid}]");
        }
        process
    }

    fn exited(&mut self, model: &mut Model, exit: Exit) {
        let killer = i64::from(exit.signal.unwrap_or(0));
        if (exit.status, killer) == (0, 0) {
            return;
        }
        let recent = |time: u64| time.saturating_add(CLEAN_UP) >= model.now;
        let owns =
            |life: &Life| life.subject.get().pid == Some(exit.pid) && life.end.is_none_or(recent);
        let tried = model.anomalies.iter().any(|anomaly| {
            let own = anomaly.connection().pid == Some(exit.pid);
            own && anomaly.test == Test::CallFailed && recent(anomaly.end)
        });
        // A shell's convention for a signal that was caught.
        let signal = if killer == 0 {
            exit.status - 128
        } else {
            killer
        };
        if !REQUESTS_TO_END.contains(&signal) && (tried || model.lives.all().any(owns)) {
            self.failed(
                model,
                exit.pid,
                &units::text(exit.comm.0),
                exit.status,
                killer,
            );
        }
    }

    fn failed(&mut self, model: &mut Model, pid: u32, name: &str, status: i64, signal: i64) {
        model.failed_programs.truncate(MAX_FAILED - 1);
        model.failed_programs.push_front(pid);
        let process = self.find(model, pid, name);
        // The tracer, the module and then the recorder tell of one exit.
        let (time, subject) = (*process.exited.get_or_insert(model.now), &process.subject);
        let (cause, how) = match signal {
            0 => (
                format!("exit {status}"),
                format!("exited with status {status}"),
            ),
            _ => (
                format!("signal {signal}"),
                format!("was killed by signal {signal}"),
            ),
        };
        let what = (Test::Program, &*cause);
        let anomaly = model
            .anomalies
            .notice(subject, what, (time, time), String::new);
        anomaly.text = format!("The program {} {how}.", subject.get().name);
    }
}

const STOP: &str = "stopped";

/// What kept a process from running, and what to do about it.
struct Halt(String, &'static str);

fn stopped(anomaly: &Anomaly) -> Option<Finding> {
    let Halt(how, next) = anomaly.detail()?;
    let summary = match anomaly.end - anomaly.start {
        0 => format!("The process was {how} while it owned QPs."),
        age => format!(
            "The process was {how} for at least {} while it owned QPs.",
            units::duration(age)
        ),
    };
    let finding = Finding::new(&PROCESS_STOPPED, anomaly, Place::ThisHost, summary);
    let effect = "It posts and polls nothing meanwhile, so its peers may wait for it.";
    Some(finding.evidence([effect.into()]).next(next))
}

/// A sentence if a peer on this host ended shortly before the process did.
fn peer_went_first(model: &Model, exit: &Anomaly) -> Option<String> {
    let ends = model.lives.all().filter_map(|life| {
        let (qp, gone) = (life.subject.get(), life.departure.as_ref()?);
        let before = exit
            .start
            .checked_sub(gone.time)
            .filter(|&before| before <= CLEAN_UP)?;
        let is_peer = qp.pid == exit.connection().pid && gone.owner != qp.owner;
        is_peer.then_some((before, gone.owner.as_ref()?))
    });
    let (before, peer) = ends.max()?;
    Some(format!(
        " Its peer went first: {peer} had ended or closed its QP {} before.",
        units::duration(before)
    ))
}

/// Keeps the model's owners up to date, and returns those that an older recording calls stopped.
fn take_owners(model: &mut Model, sample: &Sample) -> Vec<Owner> {
    let (owners, since) = (&mut model.host.owners, model.now);
    for new in sample.get::<Owner>(OWNERS) {
        let old = owners
            .remove(&new.pid)
            .filter(|old| old.activity == new.activity);
        if new.activity != Activity::Gone && owners.len() < model.settings.max_connections {
            owners.insert(
                new.pid,
                Owner {
                    since: old.map_or(since, |old| old.since),
                    ..new
                },
            );
        }
    }
    let stopped = sample.get::<Owner>(STOPPED).into_iter();
    stopped
        .map(|owner| Owner {
            activity: Activity::Stopped,
            since,
            ..owner
        })
        .collect()
}

impl Subsystem for Processes {
    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        let (now, listed) = (model.now, take_owners(model, sample));
        let long_ago = now.saturating_sub(model.settings.stall_after);
        let owners = model.host.owners.values().chain(&listed);
        let halted: Vec<_> = owners
            .filter_map(|owner| Some((owner.halt(long_ago)?, owner.clone())))
            .collect();
        let mut before = std::mem::take(&mut self.stopped);
        for (how, owner) in halted {
            let subject = self.find(model, owner.pid, &owner.name).subject.clone();
            let text = || format!("{}[{}] was {how}.", owner.name, owner.pid);
            let anomaly =
                model
                    .anomalies
                    .notice(&subject, (Test::Program, STOP), (owner.since, now), text);
            anomaly.ongoing = true;
            anomaly.attach(Halt(how, owner.advice()));
            before.retain(|other| other.get().pid != Some(owner.pid));
            self.stopped.push(subject);
        }
        before
            .iter()
            .for_each(|subject| model.anomalies.close(subject, Test::Program, None));

        let Some(program) = &sample.program else {
            return;
        };
        let (status, signal) = (program.status.unwrap_or(0), program.signal.unwrap_or(0));
        if (status, signal) != (0, 0) {
            self.failed(
                model,
                program.pid,
                &program.name,
                status.into(),
                signal.into(),
            );
        }
    }

    fn lose_sample(&mut self, model: &mut Model) {
        model.host.owners.clear();
    }

    fn relate(&self, case: &mut Case) {
        let stops = case.open(|anomaly| anomaly.test == Test::Program && anomaly.cause == STOP);
        for mut stop in stops.into_iter().filter_map(stopped) {
            let (model, pid, span) = (case.model, stop.connection.pid, (stop.time, stop.end));
            let own = model.lives.all().map(|life| life.subject.get());
            let own: HashSet<_> = own
                .filter(|qp| qp.pid == pid)
                .map(|qp| (qp.peer_qpn, qp.qpn))
                .collect();
            let is_peer = |qp: &Connection| {
                qp.pid != pid && qp.qpn.is_some() && own.contains(&(qp.qpn, qp.peer_qpn))
            };
            let peers = model.lives.current().map(|life| life.subject.get());
            let peers: Vec<_> = peers
                .filter(|qp| is_peer(qp))
                .map(|qp| qp.title())
                .collect();
            stop.evidence.extend(
                (!peers.is_empty())
                    .then(|| format!("Connected to it on this host: {}.", units::list(peers))),
            );
            for effect in case
                .problems()
                .filter(|f| is_peer(&f.connection) && f.is_near(span.0, span.1))
            {
                (stop.leads, stop.time) = (true, stop.time.min(effect.time));
            }
            case.add([stop]);
        }

        let exits = case.open(|anomaly| anomaly.test == Test::Program);
        // A program's failure is put down to what went wrong with it, or else near that time.
        for exit in exits {
            let pid = exit.connection().pid;
            let earlier = case.problems().filter(|finding| finding.time <= exit.end);
            let related =
                earlier.filter(|f| f.connection.pid == pid || f.is_near(exit.start, exit.end));
            match related.min_by_key(|f| (f.connection.pid != pid, f.severity, f.time)) {
                // Nothing that goes wrong with RDMA sends a signal.
                Some(finding) if exit.cause != "signal 9" => finding.cite(exit),
                _ => {
                    let calls = case.model.anomalies.iter().filter(|call| {
                        call.test == Test::CallFailed
                            && call.connection().pid == pid
                            && call.end <= exit.end
                    });
                    let last = calls.max_by_key(|call| call.end);
                    let last = last.map(|call| format!("It had gone on after this: {}", call.text));
                    let mut finding = Finding::unexplained(exit).evidence(last);
                    finding.summary.extend(peer_went_first(case.model, exit));
                    case.add([finding]);
                }
            }
        }
    }
}
