// SPDX-License-Identifier: GPL-2.0

//! Which failed calls stopped their program, and which were only probes.

use super::calls::{Calls, Failed};
use super::causes::{EarlierCall, Probed};
use crate::catalogue::FindingKind;
use crate::cause::{Cause, Names};
use crate::diagnosis::Node;
use crate::model::{Anomaly, AnomalyKind, Model};
use crate::units::count;
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;

pub static SETUP_FAILED: FindingKind = FindingKind::new(
    "setup_failed",
    "A program could not find or open a device, register memory, make a queue, change a QP's state \
     or use the connection manager. The summary has what was asked beside what is allowed. If no \
     rule knows the cause, the kind is ``unexplained``.",
);
pub static CALL_FAILED: FindingKind = FindingKind::new(
    "call_failed",
    "Always a note: a set-up call failed and its program went on, as libraries do when they probe.",
);

pub static STALE_REGION: FindingKind = FindingKind::new(
    "stale_region",
    "A traced program failed, and the memory of one of its regions was no longer that which it had registered.",
);

pub fn explain(calls: &Calls, model: &Model) -> Vec<Node> {
    let failed_programs = HashSet::from_iter(
        model
            .anomalies
            .of_kind(AnomalyKind::ProgramEnded)
            .map(|exit| exit.connection().pid),
    );
    let exited_well = model
        .host
        .program
        .as_ref()
        .is_some_and(|program| program.status == Some(0));
    let mut failures = Vec::from_iter(calls.failures.iter(&model.anomalies));
    // One failure leads to others, and the last that has a cause is the one to tell.
    failures.sort_by_key(|(anomaly, failed)| {
        (
            failed.cause.is_none() && failed.leak.is_none(),
            Reverse(anomaly.end),
        )
    });
    let mut last = HashMap::<_, &Anomaly>::default();
    let node = |(anomaly, failed): (_, &Failed)| {
        let anomaly: &Anomaly = anomaly;
        let (id, pid) = (anomaly.connection().id, anomaly.connection().pid);
        let went_on = anomaly.survived
            || (exited_well && !failed_programs.contains(&pid) && !failed.is_exhaustion());
        let limit = failed
            .leak
            .as_ref()
            .and(failed.cause.as_ref())
            .filter(|_| !went_on);
        let node = match &failed.leak.as_ref().or(failed.cause.as_ref()) {
            _ if went_on => {
                let why = failed
                    .cause
                    .as_ref()
                    .map(|cause| cause.words(Names::UNNAMED)[0].clone() + " ");
                Node::noticed(
                    &CALL_FAILED,
                    anomaly,
                    Probed {
                        why: why.unwrap_or_default(),
                    },
                )
            }
            _ if last.get(&id).is_some_and(|last| last.is_near(anomaly)) => {
                Node::noticed(&SETUP_FAILED, anomaly, EarlierCall)
            }
            Some(cause) => {
                last.insert(id, anomaly);
                Node::noticed(&SETUP_FAILED, anomaly, Cause::clone(cause))
            }
            None => Node::unexplained(anomaly),
        };
        let times =
            (failed.times() > 1).then(|| format!("It failed {}.", count(failed.times(), "time")));
        node.evidence(failed.asked.clone())
            .evidence(limit.map(|limit| limit.words(Names::UNNAMED)[0].clone()))
            .evidence(times)
            .evidence(failed.firmware.clone().filter(|_| !went_on))
    };
    failures.into_iter().map(node).collect()
}
