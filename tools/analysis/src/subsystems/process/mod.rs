// SPDX-License-Identifier: GPL-2.0

//! The programs that use RDMA: those that fail or are stopped.

mod delays;
mod environment;
mod rules;
mod sampler;

pub(crate) use delays::{Delay, DELAYS};
pub(crate) use rules::ProgramKilled;

use super::verbs;
use crate::decode::{events, OptionalText};
use crate::diagnosis::Node;
use crate::model::{Activity, AnomalyKind, Connection, Details, Kind, Life, Model, Owner, Subject};
use crate::subsystem::{on, Descriptor, Fact, Source, Subsystem};
use crate::units::{self, SECOND};
use foldhash::HashMap;
use rdma_trace_host::sample::Sample;
use rules::Ending;
use sampler::OWNERS;

/// The key under which older recordings list the stopped processes in every sample.
const STOPPED: &str = "stopped";
const MAX_FAILED: usize = 256;
const MAX_PROCESSES: usize = 4096;
/// A process that exits this soon after it last used RDMA is taken for an RDMA program.
const CLEAN_UP: u64 = 5 * SECOND;
/// The signals by which people and shells ask a program to end: HUP, INT, PIPE and TERM.
const REQUESTS_TO_END: [i64; 4] = [1, 2, 13, 15];
const SIGKILL: i64 = 9;

/// What timeout(1) exits with when the time is up.
const TIMED_OUT: i64 = 124;

const SOURCES: &[Source] = &[verbs::SOURCE];
const EXIT: &str = "rs_control:rs_control_process_exit";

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
    findings: &[&rules::PROCESS_STOPPED, &rules::PROGRAM_ENDED],
    reasons: &[rules::REASONS],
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
    is_named: bool,
    exited: Option<u64>,
}

#[derive(Default)]
struct Processes {
    /// Those that have had an anomaly.
    known: HashMap<u32, Process>,
    stopped: Vec<Subject>,
    endings: Details<Ending>,
    halts: Details<Owner>,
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
            subject: model.lives.subject(Connection::process(pid, "")),
            is_named: false,
            exited: None,
        });
        // After its exit only the recorder names it, perhaps by a wrapper such as prlimit.
        if !name.is_empty() && (!process.is_named || process.exited.is_none()) {
            (process.subject.edit().name, process.is_named) =
                (Connection::process(pid, name).name, true);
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
        let mut calls = model.anomalies.of_kind(AnomalyKind::CallFailed);
        let tried = calls.any(|call| call.connection().pid == Some(exit.pid) && recent(call.end));
        drop(calls);
        if !was_asked_to_end(exit.status, killer) && (tried || model.lives.all().any(owns)) {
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
        let ending = match signal {
            SIGKILL => Ending::Killed,
            _ if was_asked_to_end(status, signal) || status == TIMED_OUT => asked(model),
            _ => Ending::Failed,
        };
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
        let what = (AnomalyKind::ProgramEnded, &*cause);
        let anomaly = model
            .anomalies
            .notice(subject, what, (time, time), String::new);
        anomaly.text = format!("The program {} {how}.", subject.get().name);
        self.endings.entry(anomaly, || ending);
    }
}

fn was_asked_to_end(status: i64, signal: i64) -> bool {
    // A shell's convention for a signal that was caught.
    REQUESTS_TO_END.contains(&if signal == 0 { status - 128 } else { signal })
}

fn asked(model: &Model) -> Ending {
    let own = model
        .lives
        .all()
        .filter(|life| life.subject.get().kind == Kind::USER_QP && !model.is_bystander(life));
    let times = own.map(|life| {
        let by_samples = life
            .flow
            .filter(|flow| flow.has_moved())
            .map_or(0, |flow| flow.since[0].max(flow.since[1]));
        (
            life.start
                .max(life.last_done.1)
                .max(life.last_received)
                .max(by_samples),
            life.end.unwrap_or(model.now),
        )
    });
    let (moved, ended) = times.fold((0, 0), |all, own| (own.0.max(all.0), own.1.max(all.1)));
    let still = ended.saturating_sub(moved);
    Ending::Asked { ended, still }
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
            let anomaly = model.anomalies.notice(
                &subject,
                (AnomalyKind::ProgramHalted, "stopped"),
                (owner.since, now),
                text,
            );
            anomaly.ongoing = true;
            self.halts.set(anomaly, owner.clone());
            before.retain(|other| other.get().pid != Some(owner.pid));
            self.stopped.push(subject);
        }
        before.iter().for_each(|subject| {
            model
                .anomalies
                .close(subject, AnomalyKind::ProgramHalted, None)
        });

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

    fn explain(&self, model: &Model) -> Vec<Node> {
        let endings = self
            .endings
            .iter(&model.anomalies)
            .map(|(anomaly, ending)| rules::ended(model, anomaly, *ending));
        endings
            .chain(self.halts.iter(&model.anomalies).map(rules::halted))
            .collect()
    }
}
