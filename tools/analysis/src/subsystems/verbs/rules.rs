// SPDX-License-Identifier: GPL-2.0

//! What is wrong with a queue pair.

use super::causes::{self, *};
use super::troubles::{Failure, Late, Refused, Troubles};
use crate::abi::{self, errnos};
use crate::catalogue::{
    FindingKind, ASYNC_ERROR, POST_REFUSED, RECEIVER_NOT_READY, SLOW_CONNECTION,
};
use crate::cause::Cause;
use crate::diagnosis::statuses::{self, NoReceive};
use crate::diagnosis::waits::{counter_rose, NoCompletion, Stall};
use crate::diagnosis::{flushes, FailedRequest, Node};
use crate::model::{Anomaly, AnomalyKind, Model, Right};
use crate::units::{count, duration, errno};
use rdma_trace_host::counters::Trouble;

pub static QP_FAILED: FindingKind = FindingKind::new(
    "qp_failed",
    "A QP flushed requests that its owner still wanted, and the device gave no error of its own. \
     Or its peer drops what it sends with no error, as their sequence numbers disagree, or its datagrams cannot arrive.",
);
pub static QP_ERROR_STATE: FindingKind = FindingKind::new(
    "qp_error_state",
    "A QP is in the error state, and no event showed how it came there.",
);

pub fn explain(troubles: &Troubles, model: &Model) -> Vec<Node> {
    let node = |anomaly: &Anomaly| {
        Some(match anomaly.kind {
            AnomalyKind::RequestFailed => failure(model, anomaly, troubles.failures.get(anomaly)?),
            AnomalyKind::Flushed => flushed(model, anomaly, troubles.failures.get(anomaly)?),
            AnomalyKind::WaitedTooLong => stall(model, anomaly, troubles.lates.get(anomaly)?),
            AnomalyKind::CallFailed => refusal(model, anomaly, troubles.refusals.get(anomaly)?),
            AnomalyKind::Mismatch => Node::noticed(
                &QP_FAILED,
                anomaly,
                troubles.mismatches.get(anomaly)?.clone(),
            ),
            AnomalyKind::DeviceEvent => reported(anomaly),
            AnomalyKind::ConnectionEnded => dead(anomaly),
            _ => return None,
        })
    };
    model
        .anomalies
        .iter()
        .filter(|anomaly| anomaly.connection().kind.is_qp())
        .filter_map(node)
        .collect()
}

/// The node with its request, and with the cause that the queue pair's own attributes show.
fn with_request(node: Node, request: Option<FailedRequest>, model: &Model) -> Node {
    let own = request.and_then(|request| causes::own(&node.subject, &request, model));
    let path = request
        .filter(FailedRequest::got_no_answer)
        .and_then(|_| describe(&node.subject));
    Node {
        request,
        ..own.map(|cause| node.because(cause)).unwrap_or(node)
    }
    .evidence(path)
}

/// NVIDIA publishes no table of its adapters' codes. These are the pairs that NCCL's users report.
fn vendor_meaning(status: u64, code: u64) -> Option<String> {
    let meaning = match (status, code) {
        (abi::RETRY_EXC_ERR, 0x81) => "says only that the retries were used up",
        (abi::LOC_PROT_ERR, 0x51) => "says that the adapter could not reach the buffer. For a GPU's memory, the usual cause is PCIe's ACS or the IOMMU",
        _ => return None,
    };
    Some(format!("On mlx5, vendor error {code} {meaning}."))
}

fn failure(model: &Model, anomaly: &Anomaly, failure: &Failure) -> Node {
    let (status, send) = (abi::status(failure.status), failure.send.as_ref());
    let (kind, cause) = statuses::explain(
        failure.status,
        send.is_some_and(|send| !abi::needs_receive(send.request.opcode)),
    );
    let vendor = (failure.vendor_err != 0).then(|| {
        format!(
            " (vendor error {0:#x}, or {0} in decimal)",
            failure.vendor_err
        )
    });
    let status = format!("{status}{}", vendor.unwrap_or_default());
    let symptom = match send {
        Some(send) => format!(
            "The {} failed with {status} after {}.",
            send.description,
            duration(send.latency)
        ),
        None => format!(
            "The work request with wr_id {:#x} failed with {status}.",
            failure.wr_id
        ),
    };
    if failure.status == abi::RNR_RETRY_EXC_ERR && anomaly.survived {
        let how =
            "A receiver was not ready, and the QP went on, as EFA's does: the program sends again.";
        return Node::new(&RECEIVER_NOT_READY, anomaly, symptom, WorksThatWay { how });
    }
    let node = Node::new(kind, anomaly, symptom, cause)
        .evidence([format!(
            "That is this QP's first error; {} succeeded.",
            count(failure.succeeded, "request")
        )])
        .evidence(vendor_meaning(failure.status, failure.vendor_err))
        .evidence(flushes(failure.flushed));
    let proven = match send {
        Some(send) => send.refusal.clone(),
        None => of_receive(&node.subject, failure.wr_id, failure.status),
    };
    match proven {
        Some(cause) => node.because(cause),
        None => with_request(node, send.map(|send| send.request), model),
    }
}

fn reported(anomaly: &Anomaly) -> Node {
    let cause: Cause = match &*anomaly.code {
        "QP_REQ_ERR" | "QP_ACCESS_ERR" => RefusedRequest.into(),
        _ => ErrorUnseen.into(),
    };
    Node::noticed(&ASYNC_ERROR, anomaly, cause)
        .evidence([format!("The device reported {}.", anomaly.code)])
}

fn flushed(model: &Model, anomaly: &Anomaly, failure: &Failure) -> Node {
    let node = match &failure.send {
        Some(send) => {
            let symptom = format!(
                "The QP failed, and flushed the {} after {}.",
                send.description,
                duration(send.latency)
            );
            Node::new(&QP_FAILED, anomaly, symptom, FailedSilently)
        }
        None => Node::new(
            &QP_FAILED,
            anomaly,
            "The QP failed, and flushed its receives.".into(),
            ErrorUnseen,
        ),
    };
    let closed = match failure.closes_seen {
        true => "Its owner had not moved it to the error state.",
        false => "Whether its owner had moved it to the error state was not seen.",
    };
    let node = node
        .evidence([format!(
            "{} had succeeded. {closed}",
            count(failure.succeeded, "request")
        )])
        .evidence(flushes(failure.flushed));
    with_request(node, failure.send.as_ref().map(|send| send.request), model)
}

fn stall(model: &Model, anomaly: &Anomaly, late: &Late) -> Node {
    let (wait, node) = (&anomaly.wait, Stall::of("send").explain(model, anomaly));
    let lost = late.spans_gap.then(|| {
        "Events were lost since it was posted, and its completion may be among them.".into()
    });
    if anomaly.connection().owner.as_deref() == Some("ib_srp") && late.answered {
        node.because(WorksThatWay { how: "SRP polls a send's completion only when it sends again, and its commands were answered." }).note()
    } else if late.needs_receive && counter_rose(model, anomaly, &[Trouble::PeerNotReady]) {
        Node {
            kind: &RECEIVER_NOT_READY,
            ..node.because(NoReceive)
        }
        .evidence(lost)
    } else if wait.completed && wait.pause < model.settings.stall_after / 2 {
        Node {
            kind: &SLOW_CONNECTION,
            ..node.because(DeepQueue { pause: wait.pause })
        }
        .warning()
    } else {
        let answered = (late.answered && !wait.completed).then(|| {
            "Messages came from the other end meanwhile, so the path worked in that direction."
                .into()
        });
        with_request(
            node.evidence(answered).evidence(lost),
            late.request.filter(|_| !wait.completed),
            model,
        )
    }
}

fn dead(anomaly: &Anomaly) -> Node {
    let qp = anomaly.connection();
    if anomaly.ongoing && qp.is_management() {
        let symptom = match qp.qpn {
            Some(0) => "QP 0 is in the error state, so the subnet manager gets no answer from its port.",
            _ => "QP 1 is in the error state, so the connection manager can neither make nor accept a connection on its port.",
        };
        let remedy = " It stays so until the device's driver is reloaded, or for rxe until rdma link delete and rdma link add.";
        return Node::new(
            &QP_ERROR_STATE,
            anomaly,
            symptom.to_owned() + remedy,
            ManagementQpDead,
        );
    }
    let symptom = match anomaly.length() {
        0 => anomaly.text.clone(),
        age => format!(
            "The QP has been in the error state for at least {}.",
            duration(age)
        ),
    };
    let left = anomaly
        .ongoing
        .then(|| "Its owner has neither reset nor destroyed it.".into());
    Node::new(&QP_ERROR_STATE, anomaly, symptom, ErrorUnseen)
        .warning()
        .evidence(left)
}

fn refusal(
    model: &Model,
    anomaly: &Anomaly,
    &Refused {
        error,
        opcode,
        state,
        ref cause,
    }: &Refused,
) -> Node {
    let is_full = error.saturating_abs() == errnos::ENOMEM;
    let sizes = queue_sizes(&anomaly.connection(), opcode.is_some(), is_full);
    let symptom = format!(
        "The device refused {}, the first with: {}.",
        count(anomaly.count, "post"),
        errno(error)
    );
    let node = |cause: Cause| Node::new(&POST_REFUSED, anomaly, symptom, cause);
    if let Some(cause) = cause {
        return node(cause.clone());
    }
    let why = match state {
        _ if is_full && anomaly.survived => return node(WorksThatWay { how: "The queue was full, and took later ones." }.into()),
        // Its sends were posted before the watch began, so whether they asked for completions is not known.
        _ if is_full && anomaly.length() >= model.settings.stall_after && anomaly.connection().attributes.qp_type.is_none() => {
            return node(NoCompletion.into()).evidence([format!("The queue has been full for {}.", duration(anomaly.length()))])
        }
        _ if is_full => return node(QueueFull { size: sizes.map(|size| format!(" {size}")).unwrap_or_default() }.into()).warning(),
        Some(state) if state == "RESET" || (opcode.is_some() && matches!(state, "INIT" | "RTR")) => format!("The QP was still in the state {state}."),
        _ if opcode.and_then(Right::needed_by).is_some_and(Right::is_atomic) => {
            "An atomic operation takes one buffer of 8 bytes, and a remote address that is aligned to 8 bytes.".into()
        }
        _ => sizes.unwrap_or("The request is not valid for this QP.".into()),
    };
    node(BadPost { why }.into())
}
