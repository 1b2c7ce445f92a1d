// SPDX-License-Identifier: GPL-2.0

//! What is wrong with a queue pair.

use super::causes;
use super::work::{needs_receive, Failure, Late, Refused};
use crate::abi::{self, CHECK_DRIVER, CHECK_RECEIVER, CHECK_REQUEST, RNR_RETRY_EXCEEDED};
use crate::catalogue::{FindingKind, ASYNC_ERROR, COMPLETION_ERROR, POST_REFUSED};
use crate::catalogue::{RECEIVER_NOT_READY, SLOW_CONNECTION, STALL};
use crate::diagnosis::{flushes, Case, Cause, Ends, Finding, Place, CHECK_PATH, RECORD_PEER};
use crate::model::{Anomaly, Kind, Model, Right, Severity, Test};
use crate::units::{count, duration, errno};
use rdma_trace_host::counters::{trouble, Trouble};
use std::cell::LazyCell;

const ENOMEM: u64 = 12;
const RELOAD: &str =
    "Reload the device's driver. For rxe, rdma link delete and rdma link add will do.";

pub static QP_FAILED: FindingKind = FindingKind::new(
    "qp_failed",
    "A QP flushed requests that its owner still wanted, and the device gave no error of its own. \
     Or its peer drops what it sends with no error, as their sequence numbers disagree.",
);
pub static QP_ERROR_STATE: FindingKind = FindingKind::new(
    "qp_error_state",
    "A QP is in the error state, and no event showed how it came there.",
);

pub fn explain(case: &mut Case) {
    let model = case.model;
    let ends = LazyCell::new(|| Ends::of(model));
    let refusals = case
        .open(|a| a.test == Test::CounterRose && trouble(&a.cause) == Some(Trouble::PeerNotReady));
    for anomalies in case
        .by_connection(Kind::KERNEL_QP)
        .chain(case.by_connection(Kind::USER_QP))
    {
        let mut findings = Vec::<Finding>::new();
        // From the most telling to the least, which may only be what followed.
        for test in [
            Test::RequestFailed,
            Test::DeviceEvent,
            Test::Flushed,
            Test::WaitedTooLong,
            Test::ConnectionEnded,
            Test::CallFailed,
        ] {
            for &anomaly in anomalies.iter().filter(|anomaly| anomaly.test == test) {
                let mut errors = findings
                    .iter_mut()
                    .filter(|f| f.severity == Severity::Error);
                match errors.find(|finding| is_part_of(anomaly, finding)) {
                    Some(finding) => include(finding, anomaly),
                    None => findings.extend(match test {
                        Test::RequestFailed => failure(anomaly),
                        Test::DeviceEvent => reported(anomaly),
                        Test::Flushed => flushed(anomaly),
                        Test::WaitedTooLong => stall(anomaly, &refusals, case.model),
                        Test::ConnectionEnded => Some(dead(anomaly)),
                        _ => refusal(anomaly),
                    }),
                }
            }
        }
        for &anomaly in anomalies
            .iter()
            .filter(|anomaly| anomaly.test == Test::Mismatch)
        {
            match findings
                .iter_mut()
                .find(|finding| finding.symptom.is_some())
            {
                Some(finding) => finding.cover(anomaly),
                None => findings.extend(mismatch(anomaly)),
            }
        }
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.severity != Severity::Note)
        {
            causes::explain(finding, model, &ends);
        }
        case.add(findings);
    }
}

fn is_part_of(anomaly: &Anomaly, finding: &Finding) -> bool {
    let fatal = finding.kind != STALL.name && finding.variant != "waited";
    match anomaly.test {
        Test::ConnectionEnded => fatal,
        Test::WaitedTooLong => fatal && !anomaly.wait.completed && anomaly.start <= finding.end,
        _ => fatal && finding.is_near(anomaly.start, anomaly.end),
    }
}

fn include(finding: &mut Finding, anomaly: &Anomaly) {
    match anomaly.test {
        Test::Flushed | Test::WaitedTooLong => finding.cover(anomaly),
        Test::ConnectionEnded => {
            finding.cover(anomaly);
            finding.evidence.push(match dead_management(anomaly) {
                Some(dead) => format!("{} {RELOAD}", dead.summary),
                None => "The QP was left in the error state.".into(),
            });
        }
        _ => finding.cite(anomaly),
    }
}

fn mismatch(anomaly: &Anomaly) -> Option<Finding> {
    let summary = "The peer drops what this QP sends, and acknowledges it all the same.";
    let mut finding = Finding::new(&QP_FAILED, anomaly, Place::Unknown, summary.into());
    finding.explain(anomaly.detail::<Cause>()?.clone());
    Some(finding)
}

fn failure(anomaly: &Anomaly) -> Option<Finding> {
    let failure = anomaly.detail::<Failure>()?;
    let mut status = abi::status(failure.status);
    let (mut kind, mut variant) = (abi::kind_of(status), "");
    let opcode = failure.send.as_ref().map(|send| send.0);
    if failure.status == RNR_RETRY_EXCEEDED && anomaly.survived {
        let summary =
            "A receiver was not ready, and the QP went on, as EFA's does: the program sends again.";
        return Some(Finding::new(kind, anomaly, Place::Peer, summary.into()).note());
    } else if opcode.is_some_and(|opcode| !needs_receive(opcode)) {
        status = abi::one_sided_status(failure.status);
        if failure.status == RNR_RETRY_EXCEEDED {
            kind = &COMPLETION_ERROR;
        }
    } else if opcode.is_some() && status.name == "REM_OP_ERR" {
        status.meaning = "the peer's receive could not take it, as its buffer is too small or is \
            not in a region that allows writing";
    }
    let mut reason = status.meaning.to_owned();
    if let Some(refusal) = &failure.refusal {
        (reason, variant, status.next) = (refusal.reason.clone(), refusal.variant, refusal.next);
        if variant == "alignment" {
            status.place = Place::ThisHost;
        }
    }
    let request = match &failure.send {
        Some((_, request, latency)) => format!("The {request} failed after {}", duration(*latency)),
        None => format!("The work request with wr_id {:#x} failed", failure.wr_id),
    };
    let vendor = match failure.vendor_err {
        0 => String::new(),
        code => format!(" (vendor error {code:#x})"),
    };
    let succeeded = count(failure.succeeded, "request");
    let mut finding = Finding::new(kind, anomaly, status.place, format!("{request}: {reason}."))
        .variant(variant)
        .evidence([format!(
            "{}{vendor} is this QP's first error; {succeeded} succeeded.",
            status.name
        )])
        .evidence(flushes(failure.flushed))
        .next(status.next);
    (finding.symptom, finding.explained) = (failure.symptom(), failure.refusal.is_some());
    let cause = causes::of_receive(&anomaly.connection(), failure.wr_id, status.name);
    if let Some(cause) = cause.filter(|_| failure.send.is_none()) {
        finding.explain(cause);
    }
    Some(finding)
}

fn reported(anomaly: &Anomaly) -> Option<Finding> {
    let event = abi::event_named(&anomaly.cause)?;
    let mut finding = Finding::new(&ASYNC_ERROR, anomaly, event.place, anomaly.text.clone())
        .evidence([format!("The device reported {}.", event.name)])
        .next(event.next);
    finding.echo = event.name.starts_with("QP_");
    Some(finding)
}

fn flushed(anomaly: &Anomaly) -> Option<Finding> {
    let failure = anomaly.detail::<Failure>()?;
    let summary = match &failure.send {
        Some((_, request, latency)) => format!(
            "The QP failed at the {request}, which was flushed after {} with no error of its own.",
            duration(*latency)
        ),
        None => "The QP failed, and its receives were flushed with no error of their own.".into(),
    };
    let closed = match failure.closes_seen {
        true => "Its owner had not moved it to the error state.",
        false => "Whether its owner had moved it to the error state was not seen.",
    };
    let mut finding = Finding::new(&QP_FAILED, anomaly, Place::Unknown, summary)
        .evidence([format!(
            "{} had succeeded. {closed}",
            count(failure.succeeded, "request")
        )])
        .evidence(flushes(failure.flushed))
        .next("Compare the QP's path MTU and GID with the port's (ibv_devinfo -v).")
        .next(CHECK_DRIVER);
    (finding.echo, finding.symptom) = (failure.send.is_none(), failure.symptom());
    Some(finding)
}

fn stall(anomaly: &Anomaly, refusals: &[&Anomaly], model: &Model) -> Option<Finding> {
    let (late, wait, connection) = (
        anomaly.detail::<Late>()?,
        &anomaly.wait,
        anomaly.connection(),
    );
    let (request, age) = (&wait.longest.request, wait.longest.age());
    let finding = |kind, place, summary| Finding::new(kind, anomaly, place, summary);
    if connection.owner.as_deref() == Some("ib_srp") && late.answered {
        let summary = "SRP polls a send's completion only when it sends again, and its commands were answered.";
        return Some(finding(&STALL, Place::ThisHost, summary.into()).note());
    }
    let sends = count(wait.longest.count, "send");
    let outcome = match (anomaly.ongoing, wait.completed) {
        (true, _) => format!("{sends} outstanding, and no error was reported."),
        (false, true) => "It completed in the end, and no error was reported.".into(),
        (false, false) => {
            format!("{sends} outstanding until the QP was given up, and no error was reported.")
        }
    };
    let lost = "Events were lost since it was posted, and its completion may be among them.";
    let lost = late.doubtful.then(|| lost.into());

    // A stray refusal on a busy device does not explain a long wait.
    let overlap = |rise: &Anomaly| {
        rise.end
            .min(anomaly.end)
            .saturating_sub(rise.start.max(anomaly.start))
    };
    let here = |rise: &&&Anomaly| rise.connection().device == connection.device;
    let mut refusals = refusals.iter().filter(here);
    let refusal = refusals.find(|rise| overlap(rise) >= wait.longest.age_ns / 4);
    if refusal.is_some() && late.needs_receive {
        let summary =
            format!("The {request} waited {age}: the receiver has posted no buffer for it.");
        let finding = finding(&RECEIVER_NOT_READY, Place::Peer, summary).variant("waited");
        return Some(
            finding
                .evidence([outcome])
                .evidence(lost)
                .next(CHECK_RECEIVER),
        );
    } else if wait.completed && wait.pause < model.settings.stall_after / 2 {
        let summary = format!("The {request} waited {age} in a queue that kept moving.");
        let pause = format!(
            "The longest time without a completion was {}.",
            duration(wait.pause)
        );
        let finding = finding(&SLOW_CONNECTION, Place::Unknown, summary).warning();
        return Some(
            finding
                .evidence([pause])
                .next("Compare the queue's depth with the link's rate."),
        );
    }
    let answered = "Messages came from the peer meanwhile, so the path worked in that direction.";
    let mut finding = finding(
        &STALL,
        Place::Unknown,
        format!("The {request} got no completion for {age}."),
    )
    .evidence([outcome])
    .evidence((late.answered && !wait.completed).then(|| answered.into()))
    .evidence(lost)
    .next("Check that the owner still polls its completion queue.")
    .next(CHECK_PATH)
    .next(RECORD_PEER);
    finding.symptom = late.symptom.filter(|_| !wait.completed);
    Some(finding)
}

/// ib_core never brings a management QP back from the error state.
fn dead_management(anomaly: &Anomaly) -> Option<Finding> {
    if !anomaly.ongoing || !anomaly.connection().is_management() {
        return None;
    }
    let summary = match anomaly.connection().qpn {
        Some(0) => {
            "QP 0 is in the error state, so the subnet manager gets no answer from its port."
        }
        _ => {
            "QP 1 is in the error state, so the connection manager can neither make nor accept \
              a connection on its port."
        }
    };
    let finding = Finding::new(&QP_ERROR_STATE, anomaly, Place::ThisHost, summary.into())
        .evidence(["It stays so while the device exists, even when the link is up.".into()]);
    Some(finding.next(RELOAD))
}

fn dead(anomaly: &Anomaly) -> Finding {
    if let Some(finding) = dead_management(anomaly) {
        return finding;
    }
    let summary = match anomaly.end - anomaly.start {
        0 => anomaly.text.clone(),
        age => format!(
            "The QP has been in the error state for at least {}.",
            duration(age)
        ),
    };
    let mut finding = Finding::new(&QP_ERROR_STATE, anomaly, Place::Unknown, summary)
        .warning()
        .evidence(
            anomaly
                .ongoing
                .then(|| "Its owner has neither reset nor destroyed it.".into()),
        )
        .next("Catch the error that puts it there: rdma-trace record --flight.");
    finding.echo = true;
    finding
}

fn refusal(anomaly: &Anomaly) -> Option<Finding> {
    let Refused {
        error,
        opcode,
        state,
    } = *anomaly.detail()?;
    let posts = count(anomaly.count, "post");
    let summary = format!(
        "The device refused {posts}, the first with: {}.",
        errno(error)
    );
    let mut finding = Finding::new(&POST_REFUSED, anomaly, Place::ThisHost, summary);
    let sizes = causes::queue_sizes(
        &anomaly.connection(),
        opcode.is_some(),
        error.unsigned_abs() == ENOMEM,
    );
    let sizes = sizes.map_or(String::new(), |sizes| format!(" {sizes}"));
    Some(match error.unsigned_abs() {
        ENOMEM if anomaly.survived => {
            finding.summary = format!("The queue was full for {posts}, and took later ones.");
            finding.note()
        }
        ENOMEM => {
            finding.summary += &sizes;
            finding.warning().next(
                "The queue was full: make it deeper, or signal and poll more often. Only a \
                 completion frees the slots of unsignalled sends.",
            )
        }
        _ if state == Some("RESET") || (opcode.is_some() && matches!(state, Some("INIT" | "RTR"))) => {
            finding.summary += &format!(" The QP was still in the state {}.", state.unwrap_or_default());
            finding.variant("state").next("Move a QP to INIT before posting receives, and to RTS before sends.")
        }
        _ if opcode.and_then(Right::needed_by).is_some_and(Right::is_atomic) => finding.variant("atomic").next(
            "An atomic operation takes one buffer of 8 bytes, and a remote address that is aligned to 8 bytes.",
        ),
        _ => {
            finding.summary += &sizes;
            finding.next(CHECK_REQUEST)
        }
    })
}
