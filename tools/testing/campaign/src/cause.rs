// SPDX-License-Identifier: GPL-2.0

//! Holds the roots that rdma-trace gave against the fault that was injected, and its place.

use crate::answer::Root;
use crate::plan::Plan;

/// The least share of the runs that suffered which must be named or open, and the greatest that may
/// be wrong, in percent.
pub const TARGETS: (usize, usize) = (90, 2);

/// The reasons that claim only that requests failed or waited, and say what they cannot tell apart.
const OPEN: &[&str] = &[
    "access_refused",
    "answer_may_be_lost",
    "closed_by_peer",
    "connection_dropped",
    "connection_lost",
    "controller_lost",
    "deep_queue",
    "dropped_by_client",
    "error_unseen",
    "failed_silently",
    "network_unreachable",
    "no_answer",
    "no_completion",
    "no_reason_given",
    "not_acknowledged",
    "peer_gone",
    "peer_timed_out",
    "program_failed",
    "retransmitting",
    "dead_peer",
    "retries_exceeded",
    "server_not_answering",
    "shared_peer",
    "slow_wire",
    "slow_wire_or_server",
    "state_lost",
    "unexplained",
    "unreachable",
    "unresolved_address",
];

/// The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// One root, with the fault's reason and place.
    Named,
    /// One root, which leaves the cause open, at a place that includes the fault's.
    Open,
    Missed,
    /// Several roots, of which none is wrong.
    Split,
    Wrong,
}

fn grade_root(plan: &Plan, root: &Root) -> Grade {
    let is_at = |place| plan.at.split(',').any(|own| own == place);
    let is_in_place = match &*root.place {
        // In one guest, the far end's devices, programs and servers are this host's too.
        "this_host" => is_at("near") || is_at("far") && plan.guests == 1,
        "peer" => is_at("far"),
        "fabric" => is_at("wire"),
        "fabric_or_peer" => is_at("wire") || is_at("far"),
        _ => true,
    };
    if is_in_place && plan.causes.split(',').any(|own| own == root.reason) {
        Grade::Named
    } else if is_in_place && OPEN.contains(&&*root.reason) {
        Grade::Open
    } else {
        Grade::Wrong
    }
}

/// `roots` are those that the bystander does not account for.
pub fn grade(plan: &Plan, roots: &[&Root]) -> Grade {
    let worst = roots.iter().map(|root| grade_root(plan, root)).max();
    match (worst, roots.len()) {
        (Some(worst), 2..) => worst.max(Grade::Split),
        _ => worst.unwrap_or(Grade::Missed),
    }
}

#[cfg(test)]
mod tests {
    use super::{Grade::*, *};

    #[test]
    fn a_root_needs_the_reason_and_the_place() {
        let [named, open] = [("peer_gone", "peer"), ("no_answer", "fabric_or_peer")];
        for (at, guests, roots, expected) in [
            ("far", 2, &[named][..], Named),
            ("far", 1, &[("peer_gone", "this_host")], Named),
            ("far", 2, &[("peer_gone", "this_host")], Wrong),
            ("far", 2, &[("stale_key", "peer")], Wrong),
            ("far", 2, &[open], Open),
            ("near", 2, &[open], Wrong),
            ("far", 2, &[named, open], Split),
            ("far", 2, &[named, ("packet_loss", "fabric")], Wrong),
            ("far", 2, &[], Missed),
        ] {
            let plan = Plan {
                causes: "rejected,peer_gone".into(),
                at: at.into(),
                guests,
                ..Plan::default()
            };
            let roots = Vec::from_iter(roots.iter().map(|own| Root::new(own.0, own.1)));
            assert_eq!(grade(&plan, &Vec::from_iter(&roots)), expected, "{roots:?}");
        }
    }
}
