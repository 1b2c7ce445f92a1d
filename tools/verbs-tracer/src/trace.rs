// SPDX-License-Identifier: GPL-2.0

//! Turns posts and completions into events.
//!
//! A post is copied before the provider sees it. Afterwards would be too late: another thread may
//! poll the completion, and free the request, before the post returns.

use crate::events::{Complete, Event, PollCq, PostErr, PostRecv, PostSend};
use crate::loss::Loss;
use crate::objects::{Qp, SendQueue};
use crate::pending::Sent;
use crate::sinks::{self, emit, Device, Latch};
use crate::sys;
use crate::util::list::List;
use crate::util::os::{self, Errno};
use crate::util::table::Key;
use std::sync::atomic::Ordering::Relaxed;

/// Held while sends are remembered for `complete`.
pub static JOINING: Latch<{ Complete::BIT }, 0> = Latch::new();

/// The events that a send can give.
pub const SEND_EVENTS: u32 = PostSend::BIT | PostErr::BIT | Complete::BIT;

/// The event for a work request, and the address by which `bad_wr` would name it.
pub type Request<E> = (E, usize);

/// What a provider made of a post.
pub struct Posted {
    /// What the verb returned.
    pub result: i32,
    /// The first request that it refused, or zero if it did not say.
    pub bad_wr: usize,
}

impl Posted {
    /// Reports the requests, and returns how many were accepted.
    #[inline]
    fn report<E: Event>(
        &self,
        device: Device,
        requests: &List<Request<E>>,
        refusal: impl FnOnce(&E, i32) -> PostErr,
    ) -> usize {
        let errno = Errno::save();
        let accepted = match self.result {
            0 => requests.len(),
            _ => match requests.iter().position(|r| r.1 == self.bad_wr) {
                Some(index) => index,
                None if requests.truncated && self.bad_wr != 0 => requests.len(),
                None => 0,
            },
        };
        for (event, _) in requests.iter().take(accepted) {
            emit(device, event);
        }
        if self.result != 0 {
            // Providers return an errno, or its negative, or -1 with `errno` set.
            let error = match self.result {
                -1 if errno.value > 0 => errno.value,
                other => other.wrapping_abs(),
            };
            if let Some((event, _)) = requests.iter().nth(accepted) {
                emit(device, &refusal(event, error));
            }
        }
        if requests.truncated && accepted == requests.len() {
            Loss::LongList.count();
        }
        accepted
    }
}

/// Traces `post`, which posts `requests` to a receive queue.
#[inline]
pub fn receives(
    device: Device,
    requests: &List<Request<PostRecv>>,
    post: impl FnOnce() -> Posted,
) -> i32 {
    let posted = post();
    posted.report(device, requests, |recv, error| PostErr {
        wr_id: recv.wr_id,
        lqpn: if recv.is_srq == 0 { recv.rqn } else { u32::MAX },
        opcode: u8::MAX,
        error,
    });
    posted.result
}

/// Traces `post`, which posts `requests` to the send queue of `qp`.
#[inline]
pub fn sends(
    device: Device,
    qp: Option<&Qp>,
    requests: &List<Request<PostSend>>,
    post: impl FnOnce() -> Posted,
) -> i32 {
    let remembered = JOINING.update().zip(qp).and_then(|(epoch, qp)| {
        let now = os::now();
        Some((qp, qp.queue(|queue| remember(queue, epoch, now, requests))?))
    });
    let posted = post();
    let accepted = posted.report(device, requests, |send, error| PostErr {
        wr_id: send.wr_id,
        lqpn: send.lqpn,
        opcode: send.opcode,
        error,
    }) as u32;
    if let Some((qp, (first, count))) = remembered.filter(|(_, (_, count))| accepted < *count) {
        let refused = first.wrapping_add(accepted);
        qp.queue(|queue| queue.pending.withdraw(refused, count - accepted));
    }
    posted.result
}

/// Returns the first ticket, and how many were given out.
fn remember(
    queue: &mut SendQueue,
    epoch: u32,
    posted_ns: u64,
    requests: &List<Request<PostSend>>,
) -> (u32, u32) {
    let pending = queue.pending.enter(epoch);
    let first = pending.next_ticket();
    // What exceeds the queue's depth is going to be refused, and must not push out live sends.
    for (send, _) in requests.iter().take(queue.depth + 1) {
        let evicted = pending.push(Sent {
            wr_id: send.wr_id,
            posted_ns,
            msg_len: send.msg_len,
            opcode: send.opcode,
            signaled: queue.signal_all || send.send_flags & sys::IBV_SEND_SIGNALED != 0,
        });
        if evicted.is_some_and(|sent| sent.signaled) {
            Loss::Evicted.count();
        }
    }
    (first, pending.next_ticket().wrapping_sub(first))
}

/// A completion as the provider gave it. Only some of its fields mean anything.
pub struct Completion {
    pub wr_id: u64,
    pub status: u32,
    pub vendor_err: u32,
    pub lqpn: u32,
    pub opcode: u32,
    pub wc_flags: u32,
    pub byte_len: u32,
    pub src_qp: u32,
    pub sl: u8,
}

impl Completion {
    fn failed(&self) -> bool {
        self.status != sys::IBV_WC_SUCCESS
    }

    fn received(&self) -> bool {
        !self.failed() && self.opcode & sys::IBV_WC_RECV != 0
    }

    fn event(&self, datagram: impl FnOnce() -> bool) -> PollCq {
        let mut event = PollCq {
            wr_id: self.wr_id,
            status: self.status as u8,
            vendor_err: self.vendor_err,
            lqpn: self.lqpn,
            opcode: u8::MAX,
            wc_flags: u8::MAX,
            pktype: u8::MAX,
            rqpn: u32::MAX,
            byte_len: u32::MAX,
        };
        if self.failed() {
            return event;
        }
        event.opcode = self.opcode as u8;
        event.wc_flags = self.wc_flags as u8;
        let fetched = matches!(
            self.opcode,
            sys::IBV_WC_RDMA_READ | sys::IBV_WC_COMP_SWAP | sys::IBV_WC_FETCH_ADD
        );
        if fetched || self.received() {
            event.byte_len = self.byte_len;
        }
        if self.received() && datagram() {
            event.pktype = self.sl;
            event.rqpn = self.src_qp;
        }
        event
    }
}

/// Traces the completions that one poll of `cq` returned.
pub struct Poll<'a> {
    device: Device<'a>,
    context: usize,
    cq: usize,
    /// The epoch of [`JOINING`] and the time of the poll.
    join: Option<(u32, u64)>,
    _errno: Errno,
}

impl<'a> Poll<'a> {
    /// `epoch` is what [`JOINING`] gave for this poll.
    #[inline]
    pub fn new(device: Device<'a>, context: usize, cq: usize, epoch: Option<u32>) -> Self {
        Self {
            device,
            context,
            cq,
            _errno: Errno::save(),
            join: epoch.map(|epoch| (epoch, os::now())),
        }
    }

    #[inline]
    pub fn returned(&self, wc: &Completion) {
        let qp = || Qp::find(Key(self.context, wc.lqpn));
        if sinks::any(PollCq::BIT) {
            let datagram = || qp().is_some_and(|qp| qp.datagram.load(Relaxed));
            emit(self.device, &wc.event(datagram));
        }
        let Some((epoch, now)) = self.join.filter(|_| !wc.received()) else {
            return;
        };
        let take = |queue: &mut SendQueue| {
            // A failed receive looks like a failed send, unless it comes from another CQ.
            let ours = queue.lqpn == wc.lqpn && queue.cq == self.cq;
            ours.then(|| queue.pending.enter(epoch).complete(wc.wr_id, wc.failed()))?
        };
        if let Some(sent) = qp().and_then(|qp| qp.queue(take)?) {
            let event = Complete {
                wr_id: wc.wr_id,
                lqpn: wc.lqpn,
                opcode: sent.opcode,
                msg_len: sent.msg_len,
                status: wc.status as u8,
                lat_ns: now.saturating_sub(sent.posted_ns),
            };
            emit(self.device, &event);
        }
    }
}
