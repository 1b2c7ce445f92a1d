// SPDX-License-Identifier: GPL-2.0

//! What keeps a queue pair from moving. One with no fault is idle, or waits for a message that was
//! never sent.

use super::pairing::{Cluster, Peer};
use crate::model::{lead, Departure, Meter, Rises, Waits};
use crate::topology::At;
use crate::units::SECOND;
use foldhash::{HashMap, HashSet};

/// The tracer tells of a program that polls twice a second, or later if it polls slowly.
const POLLING: u64 = 2 * SECOND;

#[derive(Clone, Debug)]
pub(crate) enum Trouble {
    /// Its own process is kept from running.
    Halted,
    /// Its peer no longer exists, on this device if that is known.
    Gone(Option<At>, Option<Departure>),
    /// Its peer is in the error state.
    PeerFailed,
    /// Its peer has no receive for what it sends.
    NoBuffer,
    /// It has a completion that its program does not poll: a receive's, or else a send's.
    Unpolled { is_receive: bool },
    /// So many of its packets were sent and not received.
    Undelivered(u32),
    /// Its peer has all of its packets, and the acknowledgements do not come back.
    Unacknowledged,
    /// Its peer is not in view, and its device keeps resending, for it or for one of these others.
    Resending(Vec<At>),
}

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub at: At,
    pub peer: Option<At>,
    pub trouble: Trouble,
    /// On the clock of the host of `at`.
    pub since: u64,
}

impl Cluster<'_> {
    pub fn faults(&self) -> Vec<Fault> {
        let mut faults: Vec<_> = self
            .all()
            .filter_map(|(at, peer)| self.examine(at, peer))
            .collect();
        // The counters are a device's, so packets that are missing explain its retries first.
        let is_missing = |fault: &&Fault| {
            matches!(
                fault.trouble,
                Trouble::Undelivered(_) | Trouble::Gone(..) | Trouble::PeerFailed
            )
        };
        let missing: HashSet<_> = faults
            .iter()
            .filter(is_missing)
            .map(|fault| self.device_of(fault.at))
            .collect();
        faults.retain(|fault| {
            !matches!(fault.trouble, Trouble::Unacknowledged)
                || !missing.contains(&self.device_of(fault.at))
        });
        let is_sent =
            |fault: &&Fault| !matches!(fault.trouble, Trouble::Halted | Trouble::Unpolled { .. });
        let explained = faults
            .iter()
            .filter(is_sent)
            .map(|fault| self.device_of(fault.at));
        let resenders = self.resenders(explained.collect());
        faults.extend(resenders);
        faults
    }

    /// Whether a counter of the queue pair's device has kept rising while it stood still.
    pub(super) fn rises(&self, at: At, which: fn(&Meter) -> Rises) -> bool {
        let meter = &self.device(self.device_of(at)).meter;
        which(meter).go_on(self.qp(at).standstill.0, self.views[at.0].now)
    }

    /// Whether its device has kept retransmitting since any of its queue pairs last advanced.
    fn resends_in_vain(&self, at: At) -> bool {
        let device = self.device(self.device_of(at));
        device.meter.timeouts.go_on(
            self.qp(at).standstill.0.max(device.advanced),
            self.views[at.0].now,
        )
    }

    /// The same, and it has no traffic out of view that this could belong to.
    fn is_all_that_resends(&self, at: At) -> bool {
        let device = self.device(self.device_of(at));
        self.resends_in_vain(at)
            && device.is_complete
            && !device.meter.is_busy()
            && !device.has_unseen_users
    }

    /// Whether its device has timed out at all while it stood still. NCCL's QPs do that every 4.3 s.
    pub(super) fn has_timed_out(&self, at: At) -> bool {
        self.device(self.device_of(at)).meter.timeouts.last() > self.qp(at).standstill.0
    }

    /// How its program waits for its send CQ or its receive CQ at present, and since when.
    pub(super) fn waits(&self, at: At, is_receive: bool) -> Option<(Waits, u64)> {
        let messages = self.qp(at).messages.as_ref()?;
        let is_stale = |time: u64| time.saturating_add(POLLING) < self.views[at.0].now;
        messages.waits[usize::from(is_receive)].filter(|&(how, time)| match how {
            Waits::Polling => !is_stale(time),
            _ => time >= messages.polled.1,
        })
    }

    fn examine(&self, at: At, peer: Peer) -> Option<Fault> {
        let (view, qp) = (self.views[at.0], self.qp(at));
        let process = view.process_of(qp)?;
        let found = match peer {
            Peer::Found(found, _) => Some(found),
            _ => None,
        };
        let (trouble, since) = match peer {
            _ if view.halt(process).is_some() => (Trouble::Halted, process.state.since),
            Peer::Unsought => return None,
            Peer::Found(other, is_sure) => {
                (self.between(at, other, is_sure)).or_else(|| self.unpolled(at, other))?
            }
            Peer::Missing(device) => self.gone(at, Some(device))?,
            _ if qp.departure.is_some() => self.gone(at, None)?,
            _ => self.unpolled_send(at, false)?,
        };
        Some(Fault {
            at,
            peer: found,
            trouble,
            since,
        })
    }

    fn gone(&self, at: At, device: Option<At>) -> Option<(Trouble, u64)> {
        let (view, qp) = (self.views[at.0], self.qp(at));
        let recorded =
            device.and_then(|(host, index)| self.views[host].departure(index, qp.peer_qpn));
        let departure = qp.departure.as_deref().or(recorded);
        let is_sending = self.is_all_that_resends(at) || qp.has_failed;
        let is_waiting =
            self.waits(at, true).is_some() || departure.is_none_or(|gone| !gone.orderly);
        // A recording that ended before this one began may be of a time before the job.
        let overlaps =
            |(host, _): At| self.wall(host, self.views[host].now) >= self.wall(at.0, qp.start);
        let since = qp
            .standstill
            .0
            .max(qp.departure.as_ref().map_or(0, |gone| gone.time));
        let is_stuck = is_sending || (is_waiting && device.is_none_or(overlaps));
        (is_stuck && !view.process_of(qp)?.moves && view.now - since >= view.stall_after)
            .then(|| (Trouble::Gone(device, departure.cloned()), since))
    }

    /// Whether the two ends were seen to stand still at the same time.
    fn are_still_together(&self, a: At, b: At) -> bool {
        let span =
            |at: At| <[u64; 2]>::from(self.qp(at).standstill).map(|time| self.wall(at.0, time));
        let ([start, end], [theirs, their_end]) = (span(a), span(b));
        end.min(their_end).saturating_sub(start.max(theirs)) >= self.views[a.0].stall_after / 2
    }

    /// The packets that have left `at` and not reached `peer`.
    pub(super) fn in_flight(&self, at: At, peer: At) -> Option<u32> {
        lead(self.qp(at).flow?.psns[0], self.qp(peer).flow?.psns[1])
    }

    fn between(&self, at: At, peer: At, is_sure: bool) -> Option<(Trouble, u64)> {
        let (own, theirs) = (self.qp(at), self.qp(peer));
        let packets = self
            .in_flight(at, peer)
            .filter(|_| self.views[peer.0].is_still(theirs))?;
        let resends = self.rises(at, |meter| meter.timeouts);
        let is_refused =
            self.rises(at, |meter| meter.refused) || self.rises(peer, |meter| meter.refusing);
        let trouble = match packets {
            0 if self.is_all_that_resends(at)
                && !own.has_failed
                && self.rises(peer, |meter| meter.duplicates) =>
            {
                Trouble::Unacknowledged
            }
            0 => return None,
            _ if theirs.has_failed && !own.has_failed => Trouble::PeerFailed,
            // Both failed for a reason that their sequence numbers do not show.
            _ if theirs.has_failed => return None,
            _ if is_refused && !own.has_failed => Trouble::NoBuffer,
            _ if resends
                || ((is_sure || self.has_timed_out(at)) && self.are_still_together(at, peer)) =>
            {
                Trouble::Undelivered(packets)
            }
            _ => return None,
        };
        Some((trouble, own.standstill.0))
    }

    fn unpolled(&self, at: At, peer: At) -> Option<(Trouble, u64)> {
        let has_arrived = |from, to| {
            self.in_flight(from, to) == Some(0) && self.views[from.0].is_still(self.qp(from))
        };
        self.unpolled_receive(at, peer, has_arrived(peer, at))
            .or_else(|| self.unpolled_send(at, has_arrived(at, peer)))
    }

    /// `has_arrived` says that the sequence numbers show all that the peer sent to be here.
    fn unpolled_receive(&self, at: At, peer: At, has_arrived: bool) -> Option<(Trouble, u64)> {
        let (own, theirs) = (
            self.qp(at).messages.as_ref()?,
            self.qp(peer).messages.as_ref()?,
        );
        let is_sent =
            has_arrived && theirs.outstanding.is_none() && !self.rises(peer, |meter| meter.refused);
        let message = theirs.latest.filter(|_| is_sent).or(theirs.delivered)?;
        let by_count = own.from_start && theirs.from_start && message.number > own.polled.0;
        let by_time =
            at.0 == peer.0 && own.watched? <= message.posted && own.polled.1 < message.posted;
        let since = if at.0 == peer.0 {
            message.posted
        } else {
            self.qp(at).standstill.0
        };
        let is_old = self.views[at.0].now.saturating_sub(since) >= self.views[at.0].stall_after;
        ((by_count || by_time) && is_old && !self.has_polled(at, true, since))
            .then_some((Trouble::Unpolled { is_receive: true }, since))
    }

    /// Whether its program has looked at that CQ since the time `since`, and found nothing of it.
    fn has_polled(&self, at: At, is_receive: bool, since: u64) -> bool {
        self.waits(at, is_receive)
            .is_some_and(|(how, time)| how == Waits::Polling && time > since)
    }

    /// An unacknowledged send is retransmitted, so without retransmissions it has completed.
    fn unpolled_send(&self, at: At, has_arrived: bool) -> Option<(Trouble, u64)> {
        let (view, qp) = (self.views[at.0], self.qp(at));
        let (posted, device) = (
            qp.messages.as_ref()?.outstanding?,
            self.device(self.device_of(at)),
        );
        let watched = qp.standstill.1 - qp.flow?.since[0];
        let would_resend =
            qp.timeout.is_some_and(|timeout| 4 * timeout < watched) && device.counts_retries;
        let has_sent = qp.flow?.packets[0] > 0 || posted < qp.flow?.since[0];
        let is_quiet = [device.meter.timeouts, device.meter.refused]
            .iter()
            .all(|rises| rises.last() <= posted);
        let is_done = would_resend && has_sent && is_quiet && !qp.has_failed;
        let is_alone = !matches!(self.peers[at.0][at.1], Peer::Found(..));
        (is_done
            && (has_arrived || is_alone)
            && view.now - posted >= view.stall_after
            && !self.has_polled(at, false, posted))
        .then_some((Trouble::Unpolled { is_receive: false }, posted))
    }

    /// A fault for each device that keeps resending while nothing advances, unless it is `explained`.
    fn resenders(&self, explained: HashSet<At>) -> Vec<Fault> {
        let mut by_device = HashMap::<_, Vec<_>>::default();
        for (at, peer) in self.all() {
            let (device, now) = (self.device_of(at), self.views[at.0].now);
            let resends = self.device(device).meter.timeouts.go_on(0, now);
            let is_suspect = resends || matches!(peer, Peer::Behind(_)) && self.has_timed_out(at);
            if is_suspect && !explained.contains(&device) && !self.qp(at).is_idle_loop() {
                by_device.entry(device).or_default().push((at, peer));
            }
        }
        let mut faults: Vec<_> = by_device
            .into_values()
            .filter_map(|qps| self.resender(qps))
            .collect();
        faults.sort_by_key(|fault| fault.at);
        faults
    }

    fn resender(&self, mut qps: Vec<(At, Peer)>) -> Option<Fault> {
        qps.retain(|&(at, peer)| !self.qp(at).has_failed || matches!(peer, Peer::Behind(_)));
        // The strongest sign first. The ends of a pair that agree have nothing to send again.
        let sign = |&(at, peer): &(At, Peer)| {
            let (qp, flow) = (self.qp(at), self.qp(at).flow);
            let is_late = qp
                .messages
                .as_ref()
                .is_some_and(|messages| messages.outstanding.is_some());
            let went_back = flow.is_some_and(|flow| flow.went_back);
            (
                went_back || matches!(peer, Peer::Behind(_)),
                is_late,
                !matches!(peer, Peer::Found(..)),
                flow.is_some_and(|flow| flow.has_moved()),
            )
        };
        let strongest = qps.iter().map(sign).max()?;
        qps.retain(|qp| sign(qp) == strongest);
        let is_stuck = qps
            .iter()
            .all(|&(at, peer)| peer != Peer::Unsought && self.qp(at).flow.is_some());
        let (at, peer) = qps[0];
        // Without a sign of its own it may be idle, unless nothing else can be what is resent.
        let goes_on = strongest.1 && self.resends_in_vain(at) || self.is_all_that_resends(at);
        (is_stuck && (strongest.0 || goes_on)).then(|| Fault {
            at,
            peer: match peer {
                Peer::Found(peer, _) => Some(peer),
                _ => None,
            },
            trouble: Trouble::Resending(qps[1..].iter().map(|&(at, _)| at).collect()),
            since: self.qp(at).standstill.0,
        })
    }
}
