// SPDX-License-Identifier: GPL-2.0

//! Counts the posts and completions of a fast queue pair, in place of their events.
//!
//! Each function here may decline, and the request then gives events as any other. A send is either
//! in the flow's log or among the pending ones, and `join` looks in both.

use super::join;
use super::poll::Kind;
use super::post::{refused, Posted, Request};
use super::wait::note_post;
use crate::events::PostSend;
use crate::is_message;
use crate::objects::{Qp, SendQueue};
use crate::ring::{self, Found, Log, SLOW};
use crate::sinks::{allow_sums, Device};
use crate::sys::IBV_SEND_SIGNALED;
use crate::util::list::Items;
use crate::util::os::{self, Errno};
use crate::util::shared::Reader;
use crate::util::table::Key;
use std::sync::atomic::Ordering::Relaxed;

/// Whether a send binds or invalidates a key. The analysis needs each of those.
#[inline(always)]
fn changes_key(send: &PostSend) -> bool {
    send.remote_addr == u64::MAX && send.rkey != u32::MAX
}

/// As [`sum_plain_sends`], for any requests. Their buffers have been checked.
#[inline(always)]
pub fn sum_sends(
    device: Device,
    qp: Option<&Qp>,
    requests: &impl Items<Request<PostSend>>,
    post: impl FnOnce() -> Posted,
) -> Option<i32> {
    if requests.is_truncated() || requests.iter().any(|own| changes_key(&own.event)) {
        return None;
    }
    sum_plain_sends(device, (qp?, os::now()), requests, None, post)
}

/// Calls `post`, which posts `requests` to the send queue of `qp`, and counts them. Returns `None`,
/// and does neither, if they are to give events.
///
/// `unchecked` is the key and the address of a lone request's buffer, to be checked if that fails.
#[inline(always)]
pub fn sum_plain_sends(
    device: Device,
    (qp, now): (&Qp, u64),
    requests: &impl Items<Request<PostSend>>,
    unchecked: Option<(u32, u64)>,
    post: impl FnOnce() -> Posted,
) -> Option<i32> {
    let sends = || (0..).zip(requests.iter().map(|request| &request.event));
    let queue = qp.queue()?;
    let log = queue.summed(device, now)?;
    note_post(now);
    let position = log.reserve(requests.len() as u64)?;
    let first = queue.pending.number(requests.len());
    let is_signalled =
        |send: &PostSend| queue.signal_all || send.send_flags & IBV_SEND_SIGNALED != 0;
    for (index, send) in sends() {
        let send = PostSend {
            seq: first + index,
            signaled: is_signalled(send).into(),
            ..*send
        };
        log.add(
            position.wrapping_add(index),
            &ring::Request::new(&send, now, unchecked),
        );
    }

    let posted = post();
    let (accepted, error) = posted.outcome(requests);
    let mut bytes = 0;
    for (index, send) in sends().take(accepted) {
        bytes += u64::from(send.msg_len);
        if is_message(send.opcode.into()) {
            log.flow.messages.count.fetch_add(1, Relaxed);
            log.flow.messages.mark(first + index, now);
        }
    }
    if accepted > 0 {
        log.flow.posts.add(accepted as u64, bytes, now);
    }
    if accepted < requests.len() {
        let _errno = Errno::save();
        for (index, send) in sends().skip(accepted) {
            if !log.withdraw(position.wrapping_add(index), first + index) {
                join::correct(
                    device,
                    &queue,
                    log,
                    is_signalled(send).then_some(send.wr_id),
                );
            }
        }
        let [start, end] = [accepted, requests.len()].map(|n| position.wrapping_add(n as u64));
        log.give_back(start..end);
        queue.pending.refuse(requests.len() - accepted);
        if let Some((_, send)) = sends().nth(accepted) {
            refused(device, Some(&queue), *send, error);
        }
    }
    Some(posted.result)
}

/// Counts a post that a full queue has refused, or returns false if it is to give an event. A program
/// may try as fast as it can, so one that is summed gives an event only once in [`SLOW`].
pub(super) fn count_refusal(queue: &SendQueue) -> bool {
    let now = os::now();
    let Some(log) = queue
        .pace
        .log()
        .filter(|_| allow_sums() && queue.pace.is_summed(now))
    else {
        return false;
    };
    let refusals = &log.flow.refusals;
    let is_counted = now.saturating_sub(refusals.value.load(Relaxed)) < SLOW;
    match is_counted {
        true => refusals.add(1, 0, now),
        false => refusals.value.store(now, Relaxed),
    }
    is_counted
}

/// Counts the success of a send, unless it was slow or another thread has taken it.
#[inline(always)]
fn count_success(log: Log, found: &Found, now: u64) -> bool {
    let latency = now.saturating_sub(found.posted);
    let is_ours = latency < SLOW && found.take(latency);
    if is_ours {
        log.flow.count_latency(latency);
        log.flow.latency.store(latency, Relaxed);
        log.flow.done.mark(found.seq(), now);
    }
    is_ours
}

/// As [`count_success`], for a send that is not the oldest, or that several threads are after.
#[inline(never)]
fn search_success(log: &Log, wr_id: u64, now: u64) -> bool {
    let is_quick = |found: &Found| now.saturating_sub(found.posted) < SLOW;
    let mut sends = (0..join::MAX_TRIES).map_while(|_| log.find(wr_id, false).filter(is_quick));
    let taken = sends.find(|found| count_success(*log, found, now));
    taken.inspect(|taken| log.retire_before(taken)).is_some()
}

/// Counts the successful completions of one queue pair that one poll returned.
pub struct Counter<'a> {
    device: Device<'a>,
    queue: Reader<'static, SendQueue>,
    /// Its flow, if the polled CQ is that of its sends and none of those can be pending.
    log: Option<Log<'static>>,
    now: u64,
}

impl<'a> Counter<'a> {
    /// `now` is the time of the poll of `cq`.
    #[inline(always)]
    pub fn new(device: Device<'a>, qp: Key, cq: usize, now: u64) -> Option<Self> {
        let queue = Qp::find(qp)?.queue().filter(|queue| queue.lqpn == qp.1)?;
        let is_simple = queue.cq == cq && queue.pending.is_overtaken();
        Some(Self {
            device,
            log: is_simple.then(|| queue.pace.log()).flatten(),
            queue,
            now,
        })
    }

    /// Returns false if the completion is to give events.
    #[inline(always)]
    pub fn count(&self, wr_id: u64, opcode: u32, byte_len: impl FnOnce() -> u32) -> bool {
        match Kind::of(opcode) {
            Kind::Send => self.send(wr_id),
            Kind::Receive => self.receive(byte_len()),
            Kind::TagList => None,
        }
        .is_some()
    }

    #[inline(always)]
    fn send(&self, wr_id: u64) -> Option<()> {
        let log = self.log?;
        match log.find_first(wr_id) {
            Some(first) if count_success(log, &first, self.now) => log.pass(&first),
            _ => search_success(&{ log }, wr_id, self.now).then_some(())?,
        }
        Some(())
    }

    #[inline(always)]
    fn receive(&self, byte_len: u32) -> Option<()> {
        self.queue.pace.receives.fetch_add(1, Relaxed);
        let log = self.queue.summed(self.device, self.now)?;
        let bytes = if byte_len == u32::MAX { 0 } else { byte_len };
        log.flow.receives.add(1, bytes.into(), self.now);
        Some(())
    }
}
