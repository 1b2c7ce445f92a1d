// SPDX-License-Identifier: GPL-2.0

//! What is wrong with an NFS/RDMA mount.

use super::{Nfs, Recovery, Regions, Server};
use crate::connection::Entry;
use crate::finding::{self, Context, CHECK_PATH, RECORD_PEER};
use crate::units::{count, duration, SECOND};
use crate::verbs::names;
use crate::{errno, Finding, Place, Report, Waiting};
use std::collections::BTreeMap;

/// This many disconnects within this time are a loop.
const LOOP: (usize, u64) = (3, 300 * SECOND);
const ECONNREFUSED: i64 = -111;

const CHECK_SERVER: &str = "Check that the server is up, that nfsd runs and listens for RDMA \
    (/proc/fs/nfsd/portlist), and what its kernel log says.";

pub struct Explanation {
    pub reason: String,
    place: Place,
    next: &'static str,
}

/// The meaning of a recovery's cause.
pub fn explain(cause: &str, status: i64, injected: bool) -> Explanation {
    let (reason, place, next) = if injected {
        (
            "the kernel's fault injection dropped it".into(),
            Place::ThisHost,
            "Turn it off: write 0 to /sys/kernel/debug/fail_sunrpc/probability.",
        )
    } else if let Some(request) = cause.strip_prefix("wc_") {
        let known = names::status(status as u64);
        let reason = format!("a {request} failed with {}: {}", known.name, known.meaning);
        (reason, known.place, known.next)
    } else if cause.starts_with("post_") {
        (
            format!("the device refused a request: {}", errno(status)),
            Place::ThisHost,
            names::CHECK_DRIVER,
        )
    } else if cause == "cm_event" {
        // enum rdma_cm_event_type
        let (reason, place, next) = match status {
            8 => ("the server rejected it", Place::Peer, CHECK_SERVER),
            10 => ("the server closed it", Place::Peer, CHECK_SERVER),
            11 => (
                "the device was removed",
                Place::ThisHost,
                names::CHECK_DRIVER,
            ),
            14 => (
                "this host's address changed",
                Place::ThisHost,
                "Look for a bonding failover or a change of address in the kernel log.",
            ),
            _ => (
                "the server could not be reached",
                Place::FabricOrPeer,
                CHECK_PATH,
            ),
        };
        (
            format!("{reason} (connection manager event {status})"),
            place,
            next,
        )
    } else if cause == "forced_disconnect" {
        (
            "the client dropped it with no RDMA error before".into(),
            Place::Unknown,
            "The client does that when a request times out or the QP stops: look for \
             \"server not responding\" in the kernel log, and at the server's log.",
        )
    } else {
        (
            format!("{cause}, status {status}"),
            Place::Unknown,
            RECORD_PEER,
        )
    };
    Explanation {
        reason,
        place,
        next,
    }
}

fn starvation(entry: &Entry<Server>, context: &Context, starving: Option<u64>) -> Option<Finding> {
    let (state, regions) = (&entry.state, &entry.state.regions);
    let finding = |summary| {
        let time = state.first_starved.unwrap_or(context.now);
        Finding::new(
            "mr_starvation",
            time,
            &entry.connection,
            Place::ThisHost,
            summary,
        )
    };
    let totals = format!(
        "Requests found no free MR {}, and the client created {}.",
        count(regions.misses, "time"),
        count(regions.created, "MR")
    );
    if starving.is_some() || regions.failed_allocations > 0 {
        let summary = match starving.map(duration) {
            Some(age) => format!("The client has been out of memory regions (MRs) for {age}."),
            None => "The client could not allocate memory regions (MRs).".into(),
        };
        let failed = count(regions.failed_allocations, "attempt");
        return Some(
            finding(summary)
                .evidence([format!("{failed} to create MRs gave none."), totals])
                .next(
                    "Compare the MRs in use (rdma resource show) with the device's max_mr \
                     (ibv_devinfo -v), and look for memory pressure.",
                ),
        );
    }
    let summary = format!(
        "The client ran out of memory regions (MRs) {}, and requests waited {} in all.",
        count(regions.starvations, "time"),
        duration(regions.starved_ns)
    );
    let longest = duration(regions.longest_starvation_ns);
    (regions.starvations > 0).then(|| {
        finding(summary)
            .warning()
            .evidence([format!("The longest shortage lasted {longest}."), totals])
            .next(
                "A few short ones are normal while the pool grows after each connect. If they go \
                 on, watch them with rdma-trace mr, and lower rsize and wsize or the parallel I/O.",
            )
    })
}

fn disconnects(entry: &Entry<Server>) -> Option<Finding> {
    let regions = &entry.state.regions;
    let history: Vec<&Recovery> = regions.history.iter().collect();
    let first = history.first()?;
    let quick = |run: &[&Recovery]| run[LOOP.0 - 1].time_ns.abs_diff(run[0].time_ns) <= LOOP.1;
    let looping = history.windows(LOOP.0).any(quick);
    let why = explain(&first.cause, first.status, first.injected);
    let (down, reason) = (duration(regions.down_ns), &why.reason);
    let times = count(regions.recoveries, "time");
    let summary = match regions.recoveries {
        1 => format!("The connection broke and was down for {down}: {reason}."),
        _ if looping => format!(
            "The connection keeps breaking: {times} in {}, down for {down} in all. \
             The first time, {reason}.",
            duration(history[history.len() - 1].time_ns.abs_diff(first.time_ns))
        ),
        _ => format!("The connection broke {times}, for {down} in all. The first time, {reason}."),
    };
    let mut others = BTreeMap::<_, u64>::new();
    for later in history.iter().filter(|later| later.reason != first.reason) {
        *others.entry(&later.reason).or_default() += 1;
    }
    let kind = if looping {
        "disconnect_loop"
    } else {
        "disconnect"
    };
    let in_flight = |requests| format!("In flight at the first break: {requests}.");
    let replaced = count(regions.recovered_mrs, "MR");
    let flushes = history.iter().map(|recovery| recovery.flushes).sum();
    Some(
        Finding::new(kind, first.time_ns, &entry.connection, why.place, summary)
            .cause(&first.cause)
            .until(history[history.len() - 1].time_ns)
            .evidence(first.requests.as_ref().map(in_flight))
            .evidence(
                (others.iter()).map(|(why, n)| format!("Later, {}, {why}.", count(*n, "time"))),
            )
            .evidence([format!(
                "The client reconnected and replaced {replaced} in use."
            )])
            .evidence(finding::flushes(flushes))
            .next(why.next),
    )
}

fn unreachable(entry: &Entry<Server>) -> Option<Finding> {
    let (time, error) = entry.state.unreachable?;
    let (place, next) = match error {
        ECONNREFUSED => (Place::Peer, CHECK_SERVER),
        _ => (Place::FabricOrPeer, CHECK_PATH),
    };
    let summary = format!("The client cannot connect: {}.", errno(error));
    let attempts = count(entry.state.failed_connects, "attempt");
    Some(
        Finding::new("connect_failed", time, &entry.connection, place, summary)
            .until(u64::MAX)
            .evidence([format!("{attempts} in a row failed.")])
            .next(next),
    )
}

fn stall(entry: &Entry<Server>, waiting: &Waiting, context: &Context) -> Finding {
    let sampled = entry.state.sampled.as_ref();
    let sleeps_on = |queue| sampled.is_some_and(|s| s.queues.contains_key(queue));
    let (what, place, next) = if sampled.is_some_and(|s| !s.connected) {
        (
            "The connection to the server is down",
            Place::FabricOrPeer,
            CHECK_PATH,
        )
    } else if sampled.is_none() || sleeps_on("xprt_pending") {
        (
            "The server is not answering",
            Place::FabricOrPeer,
            CHECK_PATH,
        )
    } else if sleeps_on("delayq") {
        (
            "The server keeps asking the client to try again",
            Place::Peer,
            CHECK_SERVER,
        )
    } else {
        let next = "Look at the wait queues in /sys/kernel/debug/sunrpc/rpc_clnt/*/tasks.";
        (
            "Requests are held up before they are sent",
            Place::Unknown,
            next,
        )
    };
    let rpcs = count(waiting.count, "RPC");
    let summary = format!(
        "{what}: {rpcs} outstanding, the oldest for {}.",
        waiting.age()
    );
    let queues = sampled.map(|sampled| {
        let queues = sampled
            .queues
            .iter()
            .map(|(queue, n)| format!("{n} on {queue}"));
        let state = if sampled.connected {
            "connected"
        } else {
            "not connected"
        };
        let queues = queues.collect::<Vec<_>>().join(", ");
        format!("The transport is {state}. Waiting: {queues}.")
    });
    let (time, connection) = (
        context.now.saturating_sub(waiting.age_ns),
        &entry.connection,
    );
    let device = context
        .host
        .device_to("rpcrdma", connection.peer.as_deref());
    let mut finding = Finding::new("stall", time, connection, place, summary)
        .until(context.now)
        .evidence([format!("The oldest is {}.", waiting.request)])
        .evidence(queues)
        .next(next);
    if place == Place::FabricOrPeer {
        finding = finding.next(CHECK_SERVER).next(RECORD_PEER);
    }
    finding.with_link(device, context.host)
}

fn failures(entry: &Entry<Server>) -> Option<Finding> {
    let (time, request, error) = entry.state.first_failure.as_ref()?;
    let summary = format!("The client gave up on {request}: {}.", errno(*error));
    let failed = count(entry.state.failures, "RPC");
    Some(
        Finding::new(
            "rpc_failed",
            *time,
            &entry.connection,
            Place::Unknown,
            summary,
        )
        .evidence([format!("{failed} failed in all.")])
        .next("Only a soft mount or a forced unmount gives up: see why the reply was late."),
    )
}

impl Nfs {
    /// What the events show to be outstanding, for each server.
    fn waiting(&self, now: u64) -> Vec<Option<Waiting>> {
        let mut oldest = vec![(0, None::<&super::Rpc>); self.peers.entries.len()];
        for (task, rpc) in &self.rpcs {
            if let Some(server) = self.server_of(task, rpc) {
                let (count, known) = &mut oldest[server];
                *count += 1;
                *known = known.filter(|known| known.start < rpc.start).or(Some(rpc));
            }
        }
        let describe = |(count, rpc): (u64, Option<&super::Rpc>)| {
            rpc.map(|rpc| Waiting {
                count,
                age_ns: now - rpc.start,
                at_least: rpc.name.is_none(),
                request: rpc.describe(),
            })
        };
        oldest.into_iter().map(describe).collect()
    }

    pub fn report(&self, context: &Context, report: &mut Report) {
        for (entry, traced) in self.peers.entries.iter().zip(self.waiting(context.now)) {
            let sampled = entry.state.sampled.as_ref().map(|s| s.waiting.clone());
            let both = traced.into_iter().chain(sampled);
            let count = both.clone().map(|waiting| waiting.count).fold(0, u64::max);
            let waiting = both.max_by_key(|waiting| waiting.age_ns);
            let waiting = waiting.map(|oldest| Waiting { count, ..oldest });

            let long = |age: &u64| *age >= context.stall_after;
            let starving = entry.state.starving_since.map(|since| context.now - since);
            let starving = starving.filter(long);
            let stalled = waiting
                .as_ref()
                .filter(|w| long(&w.age_ns) && starving.is_none());
            let stall = stalled.map(|waiting| stall(entry, waiting, context));
            let outage = match (unreachable(entry), stall) {
                (Some(cause), Some(stall)) => Some(cause.evidence([stall.summary])),
                (cause, stall) => cause.or(stall),
            };
            let findings = [
                disconnects(entry),
                outage.or_else(|| failures(entry)),
                starvation(entry, context, starving),
            ];
            report.findings.extend(findings.into_iter().flatten());
            report.connections.push(entry.row(waiting));
            report.regions.push(Regions {
                peer: entry.connection.name.clone(),
                ..entry.state.regions.clone()
            });
        }
    }
}
