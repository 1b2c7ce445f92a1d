// SPDX-License-Identifier: GPL-2.0

//! The events of a post.
//!
//! A post is copied before the provider sees it. Afterwards would be too late: another thread may
//! poll the completion, and free the request, before the post returns.

use super::join::{self, JOINING};
use super::sums;
use crate::events::{Complete, Event, PostErr, PostRecv, PostSend, RefusedSend};
use crate::loss::Loss;
use crate::objects::{Qp, SendQueue};
use crate::pending::{Sent, Ticket};
use crate::sinks::{self, emit, Device};
use crate::sys::{IBV_SEND_INLINE, IBV_SEND_SIGNALED};
use crate::util::list::Items;
use crate::util::os::{self, Errno};
use std::sync::atomic::{AtomicU64, Ordering};

/// The events that a send can give.
pub const SEND_EVENTS: u32 = PostSend::BIT | PostErr::BIT | Complete::BIT;

/// The `seq` of a send that is not followed.
const NO_SEQ: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct Request<E> {
    pub(super) event: E,
    /// The address by which `bad_wr` would name it.
    address: usize,
    ticket: Option<Ticket>,
}

impl<E> Request<E> {
    pub fn new(event: E, address: usize) -> Self {
        Self {
            event,
            address,
            ticket: None,
        }
    }
}

/// What a provider made of a post.
pub struct Posted {
    /// What the verb returned.
    pub result: i32,
    /// The first request that it refused, or zero if it did not say.
    pub bad_wr: usize,
}

impl Posted {
    /// Returns how many of the requests were accepted, and the errno for the rest.
    #[inline(always)]
    pub(super) fn outcome<E: Event>(&self, requests: &impl Items<Request<E>>) -> (usize, i32) {
        if self.result == 0 {
            return (requests.len(), 0);
        }
        let accepted = match requests.iter().position(|r| r.address == self.bad_wr) {
            Some(index) => index,
            None if requests.is_truncated() && self.bad_wr != 0 => requests.len(),
            None => 0,
        };
        (accepted, os::error_of(self.result))
    }
}

/// Reports the first `accepted` requests, and the refusal of the next.
#[inline(always)]
fn report<E: Event>(
    device: Device,
    requests: &impl Items<Request<E>>,
    accepted: usize,
    refused: impl FnOnce(&E),
) {
    for request in requests.iter().take(accepted) {
        emit(device, &request.event);
    }
    if accepted < requests.len() {
        if let Some(request) = requests.iter().nth(accepted) {
            refused(&request.event);
        }
    } else if requests.is_truncated() {
        Loss::LongList.count();
        sinks::report_losses(device);
    }
}

/// Traces `post`, which posts `requests` to a receive queue.
#[inline(always)]
pub fn receives(
    device: Device,
    requests: &impl Items<Request<PostRecv>>,
    post: impl FnOnce() -> Posted,
) -> i32 {
    let posted = post();
    let _errno = Errno::save();
    let (accepted, error) = posted.outcome(requests);
    report(device, requests, accepted, |recv| {
        let event = PostErr {
            wr_id: recv.wr_id,
            lqpn: if recv.is_srq == 0 { recv.rqn } else { u32::MAX },
            opcode: u8::MAX,
            error,
        };
        emit(device, &event);
    });
    posted.result
}

/// Traces `post`, which posts `requests` to the send queue of `qp`. It fills in their `seq` and
/// `signaled`.
#[inline(always)]
pub fn sends(
    device: Device,
    qp: Option<&Qp>,
    requests: &mut impl Items<Request<PostSend>>,
    post: impl FnOnce() -> Posted,
) -> i32 {
    let reader = qp.and_then(Qp::queue);
    // The case without `complete` is compiled apart, and so pays for none of the joining.
    match (reader.as_deref(), JOINING.update()) {
        (Some(queue), None) => sends_to(device, Some(queue), None, requests, post),
        (queue, epoch) => sends_to(device, queue, epoch, requests, post),
    }
}

#[inline(always)]
fn sends_to(
    device: Device,
    queue: Option<&SendQueue>,
    epoch: Option<u32>,
    requests: &mut impl Items<Request<PostSend>>,
    post: impl FnOnce() -> Posted,
) -> i32 {
    let join = epoch.map(|epoch| (epoch, os::now()));
    join.inspect(|&(_, now)| super::wait::note_post(now));
    let first = queue.map_or(0, |queue| queue.pending.number(requests.len()));
    requests.for_each_mut(|index, Request { event, ticket, .. }| {
        let signal_all = queue.is_some_and(|queue| queue.signal_all);
        event.signaled = (signal_all || event.send_flags & IBV_SEND_SIGNALED != 0).into();
        event.seq = queue.map_or(NO_SEQ, |_| first + index as u64);
        if let Some((queue, (epoch, now))) = queue.zip(join) {
            // What exceeds the queue's depth is going to be refused, and must not fill the pool.
            if index <= queue.depth {
                *ticket = queue.pending.add(&sent(event, now), epoch);
            }
            if ticket.is_none() {
                event.seq = NO_SEQ;
            }
        }
    });

    let posted = post();
    let _errno = Errno::save();
    let (accepted, error) = posted.outcome(requests);
    if let Some(join) = join {
        settle(device, queue, requests, accepted, join);
    }
    report(device, requests, accepted, |send| {
        refused(device, queue, *send, error)
    });
    posted.result
}

/// Some programs repeat a refused post all the time, as at a full queue. Only the first of a row is described.
#[cold]
pub(super) fn refused(device: Device, queue: Option<&SendQueue>, send: PostSend, error: i32) {
    let PostSend {
        wr_id,
        lqpn,
        opcode,
        num_sge,
        msg_len,
        send_flags,
        ..
    } = send;
    static LAST: AtomicU64 = AtomicU64::new(0);
    let is_full =
        std::io::Error::from_raw_os_error(error).kind() == std::io::ErrorKind::OutOfMemory;
    if is_full && queue.is_some_and(sums::count_refusal) {
        return;
    }
    let is_plain = num_sge == 1 && send_flags & IBV_SEND_INLINE == 0;
    let (pid, opener) = (os::pid(), super::wait::opener());
    let kind = (u64::from(lqpn) << 40) | (u64::from(error as u8) << 32) | u64::from(pid);
    if !(is_full && is_plain) && LAST.swap(kind, Ordering::Relaxed) != kind {
        emit(
            device,
            &RefusedSend {
                lqpn,
                num_sge,
                msg_len,
                send_flags,
                pid,
                opener,
            },
        );
    }
    let event = PostErr {
        wr_id,
        lqpn,
        opcode,
        error,
    };
    emit(device, &event);
}

fn sent(send: &PostSend, posted_ns: u64) -> Sent {
    Sent {
        seq: send.seq,
        wr_id: send.wr_id,
        posted_ns,
        msg_len: send.msg_len,
        opcode: send.opcode,
        signaled: send.signaled != 0,
    }
}

/// Confirms the accepted sends, withdraws the rest, and reports what was polled meanwhile.
///
/// This comes before the `post_send` events, so that a thread that is preempted between the two
/// does not leave a finished send looking outstanding.
#[inline(always)]
fn settle(
    device: Device,
    queue: Option<&SendQueue>,
    requests: &impl Items<Request<PostSend>>,
    accepted: usize,
    (epoch, posted_ns): (u32, u64),
) {
    for (index, Request { event, ticket, .. }) in requests.iter().enumerate() {
        match (queue.zip(*ticket), index < accepted) {
            (Some((queue, ticket)), true) => {
                if let Some(polled) = queue.pending.accept(ticket) {
                    join::report(device, queue, &sent(event, posted_ns), polled);
                }
            }
            (Some((queue, ticket)), false) => {
                if let Some(polled) = queue.pending.withdraw(ticket) {
                    join::complete(device, queue, event.wr_id, polled, epoch);
                }
            }
            (None, true) => Loss::Unfollowed.count(),
            (None, false) => {}
        }
    }
    if let Some(queue) = queue.filter(|_| accepted < requests.len()) {
        queue.pending.refuse(requests.len() - accepted);
    }
}
