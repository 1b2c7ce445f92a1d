// SPDX-License-Identifier: GPL-2.0

//! What is wrong with a negotiation.

use super::negotiation::Negotiation;
use crate::catalogue::FindingKind;
use crate::cause::{causes, Cause, Place};
use crate::diagnosis::Node;
use crate::model::Anomaly;
use crate::units::duration;

pub static MISMATCH: FindingKind = FindingKind::new(
    "opfn_mismatch",
    "Two Omni-Path nodes agreed on TID RDMA with parameters that differ.",
);
pub static UNCONFIGURED: FindingKind = FindingKind::new(
    "opfn_unconfigured",
    "One side offered zeroed TID RDMA parameters, and they were accepted.",
);
pub static FAILED: FindingKind = FindingKind::new(
    "opfn_failed",
    "A negotiation was declined, aborted or could not be sent. ``cause`` is its outcome.",
);

causes! { here, peer;
    /// Two Omni-Path nodes use TID RDMA with parameters that differ.
    ParametersDiffer = "opfn_parameters_differ" at Unknown as PROVEN;
    says "The driver does not check that they agree.";
    cure "Compare the hfi1 driver's version and module parameters on both nodes, and the QP's \
          timeout in both programs.";

    /// One Omni-Path node has TID RDMA off, or a QP with the wrong MTU, and offered zeros.
    TidRdmaOff = "tid_rdma_off" at Peer as PROVEN;
    says "That node has TID RDMA off, or the wrong MTU.";
    cure "On that node, check that hfi1's cap_mask has TID_RDMA and that the QP's MTU is 4096 or \
          8192.";

    /// One Omni-Path node declined TID RDMA.
    TidRdmaDeclined = "tid_rdma_declined" at Peer as PROVEN;
    says "The QP goes on without it.";
    cure "Check that both nodes run an hfi1 driver with the same TID RDMA version.";

    /// A negotiation's request could not be posted or got no reply, or a reply came unasked.
    NegotiationFailed = "negotiation_failed" at Unknown as BREAK;
    says "The QP goes on without TID RDMA, if it goes on.";
    cure "Look for messages of hfi1 in the kernel logs of both nodes.";
}

pub fn node((anomaly, negotiation): (&Anomaly, &Negotiation)) -> Node {
    let node = |kind, cause: Cause, symptom: &str| Node::new(kind, anomaly, symptom.into(), cause);
    let failed = |place, symptom| node(&FAILED, NegotiationFailed.into(), symptom).at(place);
    let side = |is_here| {
        if is_here {
            Place::ThisHost
        } else {
            Place::Peer
        }
    };
    let node = match &*negotiation.outcome {
        "agreed" => {
            let symptom = format!(
                "The two sides use TID RDMA but disagree on {}.",
                negotiation.differs.join(", ")
            );
            node(&MISMATCH, ParametersDiffer.into(), &symptom).warning()
        }
        "peer_unconfigured" => {
            let is_here = negotiation.unconfigured.iter().any(|side| side == "local");
            let symptom = format!(
                "{} side offered zeroed TID RDMA parameters, and they were accepted.",
                if is_here { "This" } else { "The other" }
            );
            node(&UNCONFIGURED, TidRdmaOff.into(), &symptom).at(side(is_here))
        }
        "declined" => node(&FAILED, TidRdmaDeclined.into(), "TID RDMA was declined.")
            .at(side(negotiation.role == "responder"))
            .warning(),
        "post_failed" => failed(
            Place::ThisHost,
            "The negotiation's request could not be posted.",
        ),
        "aborted" => failed(
            Place::FabricOrPeer,
            "The QP was reset or destroyed, as after an error, before the reply came.",
        )
        .warning(),
        "unexpected_reply" => failed(
            Place::Peer,
            "A reply came that no request was waiting for, and the driver ignored it.",
        )
        .warning(),
        _ => failed(Place::Unknown, &anomaly.text),
    };
    let sides = negotiation.local.zip(negotiation.remote);
    let pairs = sides.map(|(local, remote)| local.list().into_iter().zip(remote.list()));
    let differing = pairs.into_iter().flatten();
    let differing = differing.filter(|((name, _), _)| negotiation.differs_in(name));
    let (role, took) = (&negotiation.role, duration(negotiation.duration_ns));
    node.evidence(differing.map(|((name, local), (_, remote))| {
        format!("{name} is {local} here and {remote} on the other side.")
    }))
    .evidence([format!("This side was the {role}, and it took {took}.")])
}
