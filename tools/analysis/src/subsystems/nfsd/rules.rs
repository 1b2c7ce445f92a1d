// SPDX-License-Identifier: GPL-2.0

//! What is wrong with the NFS server's work for a client.

use super::state::{Late, Stage, KIND};
use crate::abi::Meaning;
use crate::catalogue::{COMPLETION_ERROR, STALL};
use crate::diagnosis::{Case, Finding, Place, CHECK_PATH};
use crate::model::{Anomaly, Test};
use crate::storage::{self, Share};
use crate::units::count;
use std::collections::BTreeMap;

const CHECK_STORAGE: &str = "Look at the exported file system and its devices: iostat -x, and the \
    kernel log.";

/// In the order of [`Stage`].
pub static SHARES: [Share; 5] = [
    Share {
        name: "thread",
        label: "waiting for a thread",
        place: Place::ThisHost,
        next: "Start more threads, if the storage has room for more: threads= in /etc/nfs.conf, \
            or rpc.nfsd COUNT.",
    },
    Share {
        name: "read",
        label: "RDMA Reads",
        place: Place::FabricOrPeer,
        next: CHECK_PATH,
    },
    Share {
        name: "service",
        label: "the file system",
        place: Place::ThisHost,
        next: CHECK_STORAGE,
    },
    Share {
        name: "send_queue",
        label: "a full send queue",
        place: Place::FabricOrPeer,
        next: CHECK_PATH,
    },
    Share {
        name: "reply",
        label: "RDMA Writes and replies",
        place: Place::FabricOrPeer,
        next: CHECK_PATH,
    },
];

/// What a thread in `cache_check()` waits for. A request that is too large to be deferred then
/// costs its client the connection.
static UPCALL: Share = Share {
    name: "upcall",
    label: "a wait for rpc.mountd or another daemon",
    place: Place::ThisHost,
    next: "See whether the server's rpc.mountd runs, and whether slow DNS or LDAP holds it up. \
        Then the same for rpc.idmapd and gssproxy.",
};

pub fn explain(case: &mut Case) {
    let mut findings = Vec::<Finding>::new();
    let mut anomalies = case.open(|anomaly| anomaly.connection().kind == KIND);
    // What belongs to no known client comes last, as a client's finding may account for it.
    anomalies.sort_by_key(|anomaly| anomaly.connection().peer.is_none());
    for anomaly in anomalies {
        let is_same = |known: &&mut Finding| {
            known.kind == STALL.name && known.is_near(anomaly.start, anomaly.end)
        };
        let unknown = anomaly.connection().peer.is_none();
        match (anomaly.test, findings.iter_mut().find(is_same)) {
            (Test::WaitedTooLong, Some(known)) if unknown => known.cite(anomaly),
            (Test::WaitedTooLong, _) => findings.extend(stall(anomaly)),
            (Test::Slow, _) => findings.extend(storage::slow(anomaly, "The server", &SHARES)),
            _ => findings.extend(failure(anomaly)),
        }
    }
    case.add(findings);
}

fn stall(anomaly: &Anomaly) -> Option<Finding> {
    let (late, longest) = (anomaly.detail::<Late>()?, &anomaly.wait.longest);
    let mut stacks = BTreeMap::<_, u64>::new();
    for thread in &late.threads {
        *stacks
            .entry((&thread.operation, thread.stack.join(" < ")))
            .or_default() += 1;
    }
    let mut stacks = Vec::from_iter(stacks);
    stacks.sort_by_key(|(_, threads)| !threads);
    // Threads are lacking because the others are held.
    let stage = match late.stage {
        Stage::Thread if !stacks.is_empty() => Stage::Service,
        stage => stage,
    };
    let stack = stacks.first().map(|((_, stack), _)| stack);
    let share = match stack {
        Some(stack) if stage == Stage::Service && stack.contains("cache_check") => &UPCALL,
        _ => &SHARES[stage as usize],
    };
    let place = stack.and_then(|stack| stack.split(' ').next());
    let summary = format!(
        "The server {} {}, the oldest for {}, in {}{}.",
        if anomaly.ongoing { "holds" } else { "held" },
        count(longest.count, "request"),
        longest.age(),
        match stage {
            Stage::Thread => "the queue for a thread",
            _ => share.label,
        },
        place
            .map(|function| format!(" ({function})"))
            .unwrap_or_default(),
    );
    let threads = stacks.iter().take(3).map(|((operation, stack), threads)| {
        format!(
            "{} in {operation}, asleep in {stack}.",
            count(*threads, "thread")
        )
    });
    let finding = Finding::new(&STALL, anomaly, share.place, summary)
        .evidence([format!("The oldest: {}.", longest.request)])
        .evidence(threads);
    Some(finding.next(share.next))
}

fn failure(anomaly: &Anomaly) -> Option<Finding> {
    let status = anomaly.detail::<Meaning>()?;
    let finding = Finding::new(
        &COMPLETION_ERROR,
        anomaly,
        status.place,
        anomaly.text.clone(),
    );
    Some(finding.next(status.next))
}
