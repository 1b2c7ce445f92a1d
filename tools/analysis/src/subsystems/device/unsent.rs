// SPDX-License-Identifier: GPL-2.0

//! Packets that a software device made, and that its own host would not send.

use super::counters::{concerns, risen, Risen};
use super::{changes, DEVICE_CHANGED};
use crate::catalogue::FindingKind;
use crate::diagnosis::{Case, Finding, Place, ECHO_WINDOW};
use crate::model::Layer;
use crate::units::{count, SECOND};
use rdma_trace_host::counters::Trouble;

/// A request whose packet was refused may have been posted this long before.
const IN_FLIGHT: u64 = SECOND;

pub static PACKETS_UNSENT: FindingKind = FindingKind::new(
    "packets_unsent",
    "This host's network stack or interface refused packets of a Soft-RoCE device, and no change \
     of the device or mistake in a QP was seen that explains it.",
);

/// rxe tells a requester that it is not ready when it cannot send the response to a Read.
fn false_refusals<'a>(case: &Case<'a>, (unsent, rise): Risen) -> Vec<Risen<'a>> {
    let mut refusals = risen(case, &[Trouble::NotReady, Trouble::PeerNotReady]);
    refusals.retain(|(refusal, refused)| {
        refused.by <= rise.by
            && refusal.start >= unsent.start.saturating_sub(ECHO_WINDOW)
            && refusal.end <= unsent.end.saturating_add(ECHO_WINDOW)
    });
    let is_own = |(refusal, refused): &Risen| {
        refused.trouble == Trouble::NotReady && refusal.connection().id == unsent.connection().id
    };
    match refusals.iter().any(is_own) {
        true => refusals,
        false => Vec::new(),
    }
}

fn as_cause(case: &mut Case, (anomaly, rise): Risen) -> Finding {
    let packets = count(rise.by, "packet");
    let summary = format!("This host refused to send {packets} of the device.");
    let mut finding = Finding::new(&PACKETS_UNSENT, anomaly, Place::ThisHost, summary)
        .evidence([
            anomaly.text.clone(),
            "Soft-RoCE fails a QP at the first request that it cannot send.".into(),
        ])
        .next(
            "Compare the QPs' path MTU with the MTU of the interface and the route (ip route get), \
             and on a virtual link with that of its other end.",
        )
        .next(
            "Look for a firewall rule on outgoing UDP to port 4791, and for drops in the \
             interface's queue (tc -s qdisc).",
        );
    finding.time = rise.since;
    case.blame(&mut finding, |effect| {
        // A protocol takes a connection that failed below it for one that its peer has closed.
        let is_protocol = matches!(effect.connection.kind.layer(), Layer::Protocol(_));
        concerns(effect, anomaly)
            && effect.time.saturating_add(IN_FLIGHT) >= rise.since
            && (effect.is_vague() || is_protocol && effect.points_at == Place::Peer)
            && !effect.explained
    });
    finding
}

pub fn explain(case: &mut Case) {
    for unsent @ (anomaly, _) in risen(case, &[Trouble::Unsent]) {
        let says_why = |finding: &Finding| {
            let is_change = [changes::LINK_DOWN.name, DEVICE_CHANGED.name].contains(&finding.kind);
            is_change && finding.is_near(anomaly.start, anomaly.end)
                || finding.explained && finding.symptom.is_some() && concerns(finding, anomaly)
        };
        let refusals = false_refusals(case, unsent);
        let refusals = refusals.iter().map(|(refusal, _)| *refusal);
        if let Some(known) = case.problems().find(|finding| says_why(finding)) {
            known.cite(anomaly);
            refusals.for_each(|refusal| known.cite(refusal));
            continue;
        }
        let mut finding = as_cause(case, unsent);
        refusals.for_each(|refusal| finding.cite(refusal));
        case.add([finding]);
    }
}
