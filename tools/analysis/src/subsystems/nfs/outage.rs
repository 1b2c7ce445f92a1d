// SPDX-License-Identifier: GPL-2.0

//! A connection's breaks, from the first sign of each until the client has connected again.
//!
//! The kernel's own events give the beginning and the end. The module's `rs_xprtrdma_recovery`
//! comes with the end, just before or after it, and adds the exact cause and the MRs lost.

use crate::abi::{self, CHECK_DRIVER};
use crate::diagnosis::{Place, CHECK_PATH, RECORD_PEER};
use crate::units::{errno, SECOND};
use serde::Serialize;
use std::collections::VecDeque;

/// The most transports to one server, by `nconnect`'s limit.
const MAX_OPEN: usize = 16;
const FORCED: &str = "forced_disconnect";

pub const CHECK_SERVER: &str = "Check that the server is up, that nfsd runs and listens for RDMA \
    (/proc/fs/nfsd/portlist), and what its kernel log says.";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Recovery {
    /// When the connection broke.
    pub time_ns: u64,
    pub duration_ns: u64,
    pub cause: String,
    pub status: i64,
    /// The cause and the status, in words.
    pub reason: String,
    pub mrs: u64,
    #[serde(skip)]
    pub(super) injected: bool,
    #[serde(skip)]
    pub(super) flushes: u64,
    /// The RPCs that were in flight.
    #[serde(skip)]
    pub(super) requests: Option<String>,
    /// Whether a completion that failed before it could have gone unseen.
    #[serde(skip)]
    pub(super) is_blind: bool,
}

/// The meaning of a recovery's cause, where that points, and what to check.
pub fn explain(recovery: &Recovery) -> (String, Place, &'static str) {
    let (cause, status) = (&*recovery.cause, recovery.status);
    if recovery.injected {
        let next = "Turn it off: write 0 to /sys/kernel/debug/fail_sunrpc/probability.";
        (
            "the kernel's fault injection dropped it".into(),
            Place::ThisHost,
            next,
        )
    } else if let Some(request) = cause.strip_prefix("wc_") {
        let known = abi::status(status as u64);
        (
            format!("a {request} failed with {}: {}", known.name, known.meaning),
            known.place,
            known.next,
        )
    } else if cause.starts_with("post_") {
        (
            format!("the device refused a request: {}", errno(status)),
            Place::ThisHost,
            CHECK_DRIVER,
        )
    } else if cause == "cm_event" {
        // enum rdma_cm_event_type
        let (reason, place, next) = match status {
            8 => ("the server rejected it", Place::Peer, CHECK_SERVER),
            10 => ("the server closed it", Place::Peer, CHECK_SERVER),
            11 => ("the device was removed", Place::ThisHost, CHECK_DRIVER),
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
    } else if cause == FORCED && recovery.is_blind {
        let reason = "the client dropped it, after a timeout or after a failed Send or Receive, \
            which the light mode tells apart only with the module, once it has connected again";
        (reason.into(), Place::Unknown, CHECK_PATH)
    } else if cause == FORCED {
        let next = "The client does that when a request times out or the QP stops: look for \
            \"server not responding\" in the kernel log, and at the server's log.";
        (
            "the client dropped it with no RDMA error before".into(),
            Place::Unknown,
            next,
        )
    } else {
        (
            format!("{cause}, status {status}"),
            Place::Unknown,
            RECORD_PEER,
        )
    }
}

/// A possible cause of a break: its time, its name as the module has it, and its status.
pub type Sign = (u64, &'static str, i64);

#[derive(Default)]
pub struct Outages {
    /// The breaks that have not been mended, the oldest first.
    pub open: VecDeque<Recovery>,
    /// One that has been mended, and that the module may be about to describe.
    mended: Option<Recovery>,
    /// Whether the module has described the reconnection that the kernel is about to report.
    described: bool,
    /// Whether a transport is being closed. Older kernels force a disconnect as that flushes it.
    pub closing: bool,
    pub injected: Option<u64>,
    pub sign: Option<Sign>,
}

impl Outages {
    fn was_injected(&mut self, broke: u64) -> bool {
        self.injected
            .take()
            .is_some_and(|time| time.saturating_add(SECOND) >= broke)
    }

    /// A connected transport was told to disconnect. `failure` is the latest failed completion,
    /// and `is_blind` says that one could have gone unseen.
    pub fn broke(
        &mut self,
        now: u64,
        failure: Option<Sign>,
        requests: Option<String>,
        is_blind: bool,
    ) {
        // An injected disconnect comes back as an event of the connection manager's.
        let injected = self.injected.map(|time| (time, FORCED, 0));
        let signs = [failure, self.sign.take(), injected].into_iter().flatten();
        let first = signs.filter(|sign| now - sign.0 <= SECOND).min();
        let (time_ns, cause, status) = first.unwrap_or((now, FORCED, 0));
        let recovery = Recovery {
            time_ns,
            cause: cause.into(),
            status,
            injected: self.was_injected(time_ns),
            requests,
            is_blind,
            ..Recovery::default()
        };
        if self.open.len() < MAX_OPEN {
            self.open.push_back(recovery);
        }
    }

    /// The kernel says that a transport has connected. Returns an earlier outage that is now final.
    pub fn connected(&mut self, now: u64, flushes: impl FnOnce(u64) -> u64) -> Option<Recovery> {
        // Closing the last connection brought an event of the connection manager's.
        self.sign = None;
        if std::mem::take(&mut self.described) {
            return None;
        }
        let mut recovery = self.open.pop_front()?;
        (recovery.duration_ns, recovery.flushes) =
            (now - recovery.time_ns, flushes(recovery.time_ns));
        self.mended.replace(recovery)
    }

    /// Adds what the kernel's events showed to the module's account of a recovery.
    pub fn recovered(
        &mut self,
        mut recovery: Recovery,
        flushes: impl FnOnce(u64) -> u64,
    ) -> Recovery {
        let end = recovery.time_ns.saturating_add(recovery.duration_ns);
        let mended = self
            .mended
            .take_if(|own| own.time_ns + own.duration_ns + SECOND / 10 >= end);
        self.described = mended.is_none();
        let own = mended.or_else(|| self.open.pop_front()).unwrap_or_default();
        recovery.injected = own.injected || self.was_injected(recovery.time_ns);
        recovery.flushes = own.flushes + flushes(recovery.time_ns);
        recovery.requests = own.requests.or(recovery.requests);
        recovery
    }

    /// The mended outage, if the module has not described it by now.
    pub fn settle(&mut self) -> Option<Recovery> {
        self.described = false;
        self.mended.take()
    }
}
