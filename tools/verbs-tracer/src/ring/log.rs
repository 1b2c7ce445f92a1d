// SPDX-License-Identifier: GPL-2.0

//! The latest sends of a summed queue pair, in a circle. No operation waits for another thread.
//!
//! A poster reserves positions at the head, and fills them before the provider sees the sends. A
//! completion looks for its send from the tail on, and nearly always finds it first. Whoever ends an
//! outstanding request has the right to count it.
//!
//! A thread that is preempted can hold a request for many laps. The head then steps over that one,
//! which so gets a new position among the latest.

use super::flow::Flow;
use crate::events::PostSend;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{fence, AtomicU64};

/// How often a poster tries for the head while others move it.
const MAX_TRIES: usize = 64;
/// How many positions the head steps over at most, and how many behind the tail are searched.
const REACH: u64 = 64;
/// How many of the requests before a failed or slow one are described with it.
const BEFORE: u64 = 16;

// The flags of a stamp. A request with neither of the first two is free.
const RESERVED: u64 = 1;
const OUTSTANDING: u64 = 2;
const SIGNALLED: u64 = 4;
const OPCODE_SHIFT: u32 = 3;
const SEQ_SHIFT: u32 = OPCODE_SHIFT + 8;

/// One send. `W` is an atomic in the ring, and `u64` in a copy.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Request<W = AtomicU64> {
    /// From the low bits up: the flags, the opcode, and the `seq`, which no other send has.
    stamp: W,
    pub wr_id: W,
    pub posted: W,
    pub remote_addr: W,
    /// The remote key, above the length.
    extent: W,
    latency: W,
    /// The key and the address of a buffer that has not been checked. The key is otherwise all ones.
    pub lkey: W,
    pub addr: W,
}

impl Request<u64> {
    #[inline(always)]
    pub fn new(send: &PostSend, posted: u64, unchecked: Option<(u32, u64)>) -> Self {
        let flags = OUTSTANDING | (u64::from(send.signaled != 0) * SIGNALLED);
        let (lkey, addr) = unchecked.map_or((u64::MAX, 0), |(lkey, addr)| (lkey.into(), addr));
        Self {
            stamp: (send.seq << SEQ_SHIFT) | (u64::from(send.opcode) << OPCODE_SHIFT) | flags,
            wr_id: send.wr_id,
            posted,
            remote_addr: send.remote_addr,
            extent: (u64::from(send.rkey) << 32) | u64::from(send.msg_len),
            latency: 0,
            lkey,
            addr,
        }
    }

    pub fn seq(&self) -> u64 {
        self.stamp >> SEQ_SHIFT
    }

    pub fn opcode(&self) -> u8 {
        (self.stamp >> OPCODE_SHIFT) as u8
    }

    pub fn is_signalled(&self) -> bool {
        self.stamp & SIGNALLED != 0
    }

    pub(super) fn is_outstanding(&self) -> bool {
        self.stamp & OUTSTANDING != 0
    }

    pub fn rkey(&self) -> u32 {
        (self.extent >> 32) as u32
    }

    pub fn msg_len(&self) -> u32 {
        self.extent as u32
    }
}

impl Request {
    pub(super) fn clear(&self) {
        self.stamp.store(0, Release);
    }

    /// Changes the stamp, and returns true, unless another thread has changed it.
    #[inline(always)]
    fn change(&self, from: u64, to: u64) -> bool {
        (self.stamp.compare_exchange(from, to, AcqRel, Relaxed)).is_ok()
    }

    /// Returns `None` if it has changed meanwhile.
    fn copy(&self) -> Option<Request<u64>> {
        let copy = Request {
            stamp: self.stamp.load(Acquire),
            wr_id: self.wr_id.load(Relaxed),
            posted: self.posted.load(Relaxed),
            remote_addr: self.remote_addr.load(Relaxed),
            extent: self.extent.load(Relaxed),
            latency: self.latency.load(Relaxed),
            lkey: self.lkey.load(Relaxed),
            addr: self.addr.load(Relaxed),
        };
        fence(Acquire);
        (self.stamp.load(Relaxed) == copy.stamp).then_some(copy)
    }
}

/// An outstanding send as it was at one moment. That holds if [`Self::take`] succeeds.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    request: &'a Request,
    position: u64,
    stamp: u64,
    pub posted: u64,
}

impl Found<'_> {
    #[inline(always)]
    pub fn seq(&self) -> u64 {
        self.stamp >> SEQ_SHIFT
    }

    /// All that is known of it. That holds if [`Self::take`] succeeds afterwards.
    pub fn describe(&self) -> Option<Request<u64>> {
        self.request.copy()
    }

    /// Ends it, and returns true, unless another thread has.
    #[inline(always)]
    pub fn take(&self, latency: u64) -> bool {
        self.request.latency.store(latency, Relaxed);
        self.request.change(self.stamp, self.stamp & !OUTSTANDING)
    }
}

/// A flow with its requests, whose number is a power of two.
#[derive(Clone, Copy)]
pub struct Log<'a> {
    pub flow: &'a Flow,
    pub(super) requests: &'a [Request],
}

impl<'a> Log<'a> {
    #[inline(always)]
    fn at(self, position: u64) -> Option<&'a Request> {
        (self.requests).get(position as usize & self.requests.len().wrapping_sub(1))
    }

    pub fn head(self) -> u64 {
        self.flow.head.load(Acquire)
    }

    /// The positions from the tail to the head, but no more than a lap.
    #[inline(always)]
    fn open(self) -> Range<u64> {
        let (tail, head) = (self.flow.tail.load(Relaxed), self.flow.head.load(Acquire));
        tail.clamp(head.saturating_sub(self.requests.len() as u64), head)..head
    }

    #[inline(always)]
    fn release(self, first: u64, count: u64) {
        let requests = (0..count).filter_map(|index| self.at(first.wrapping_add(index)));
        requests.for_each(Request::clear);
    }

    /// Reserves the request at a position, if it is free. A program need never signal, so an
    /// unsignalled send that is a whole lap behind is taken to have succeeded.
    #[inline(always)]
    fn claim_one(self, position: u64) -> bool {
        self.at(position).is_some_and(|request| {
            let stamp = request.stamp.load(Relaxed);
            if stamp & (RESERVED | OUTSTANDING) == 0 {
                return request.change(stamp, RESERVED);
            }
            let is_behind = self.flow.head.load(Acquire) <= position;
            let has_ended = is_behind && stamp & (RESERVED | SIGNALLED) == 0;
            let is_ours = has_ended && request.change(stamp, RESERVED);
            if is_ours {
                self.flow.done.count.fetch_add(1, Relaxed);
            }
            is_ours
        })
    }

    /// Reserves `count` requests from the position `first` on, and moves the head past them from
    /// `head`. It does all of that or nothing.
    #[inline(always)]
    fn claim(self, head: u64, first: u64, count: u64) -> bool {
        let claimed = (0..count).take_while(|&index| self.claim_one(first.wrapping_add(index)));
        let (claimed, next) = (claimed.count() as u64, first.wrapping_add(count));
        let is_ours = claimed == count
            && (self.flow.head.compare_exchange(head, next, AcqRel, Relaxed)).is_ok();
        if !is_ours {
            self.release(first, claimed);
        }
        is_ours
    }

    /// Reserves `count` positions, and returns the first. Returns `None` if there is no room.
    #[inline(always)]
    pub fn reserve(self, count: u64) -> Option<u64> {
        let head = self.flow.head.load(Relaxed);
        match self.claim(head, head, count) {
            true => Some(head),
            false => Self::reserve_further(self.flow, self.requests, count),
        }
    }

    /// It takes the log in parts, which go in registers.
    #[cold]
    fn reserve_further(flow: &Flow, requests: &[Request], count: u64) -> Option<u64> {
        let reach = (requests.len() as u64).checked_sub(count)?.min(REACH);
        for _ in 0..MAX_TRIES {
            let head = flow.head.load(Relaxed);
            let is_current = || flow.head.load(Relaxed) == head;
            let mut places =
                (0..=reach).map_while(|step| is_current().then(|| head.wrapping_add(step)));
            let first = places.find(|&first| Log { flow, requests }.claim(head, first, count));
            if first.is_some() || is_current() {
                return first;
            }
        }
        None
    }

    /// Makes `send` outstanding at a reserved position.
    #[inline(always)]
    pub fn add(self, position: u64, send: &Request<u64>) {
        if let Some(request) = self.at(position) {
            fence(Release);
            request.wr_id.store(send.wr_id, Relaxed);
            request.posted.store(send.posted, Relaxed);
            request.remote_addr.store(send.remote_addr, Relaxed);
            request.extent.store(send.extent, Relaxed);
            request.lkey.store(send.lkey, Relaxed);
            request.addr.store(send.addr, Relaxed);
            request.stamp.store(send.stamp, Release);
        }
    }

    /// Removes the refused send `seq`. Returns false if another thread has ended it.
    pub fn withdraw(self, position: u64, seq: u64) -> bool {
        self.at(position).is_some_and(|request| {
            let stamp = request.stamp.load(Acquire);
            stamp & OUTSTANDING != 0 && stamp >> SEQ_SHIFT == seq && request.change(stamp, 0)
        })
    }

    /// Moves the head back over withdrawn sends, unless another post has moved it. A program that
    /// keeps trying a full queue would otherwise use up the log.
    pub fn give_back(self, positions: Range<u64>) {
        let Range { start, end } = positions;
        if (self.flow.head.compare_exchange(end, start, AcqRel, Relaxed)).is_ok() {
            self.flow.tail.fetch_min(start, Relaxed);
        }
    }

    #[inline(always)]
    fn match_at(self, position: u64, wr_id: u64, has_failed: bool) -> Option<Found<'a>> {
        let (request, flags) = (
            self.at(position)?,
            OUTSTANDING | (u64::from(!has_failed) * SIGNALLED),
        );
        let stamp = request.stamp.load(Acquire);
        (stamp & flags == flags && request.wr_id.load(Relaxed) == wr_id).then(|| Found {
            request,
            position,
            stamp,
            posted: request.posted.load(Relaxed),
        })
    }

    /// Finds the oldest send with this id that is signalled, or of any kind for a failure.
    ///
    /// A poller may move the tail past a position just as [`Self::give_back`] frees it for another
    /// send, so the search ends behind the tail.
    #[inline]
    pub fn find(self, wr_id: u64, has_failed: bool) -> Option<Found<'a>> {
        let open = self.open();
        let behind = open.start.saturating_sub(REACH)..open.start;
        (open.chain(behind)).find_map(|position| self.match_at(position, wr_id, has_failed))
    }

    /// What [`Self::find`] gives for a success, if that is at the tail.
    #[inline(always)]
    pub fn find_first(self, wr_id: u64) -> Option<Found<'a>> {
        self.match_at(self.flow.tail.load(Relaxed), wr_id, false)
    }

    /// Moves the tail past a send that [`Self::find_first`] gave, and that has been taken.
    #[inline(always)]
    pub fn pass(self, first: &Found) {
        (self.flow.tail).store(first.position.wrapping_add(1), Relaxed);
    }

    /// As [`Self::retire`], for a success that was taken from here. It adds the count to the flow's.
    pub fn retire_before(self, taken: &Found) {
        (self.flow.done.count).fetch_add(self.retire(taken.seq()), Relaxed);
    }

    /// Ends the unsignalled sends that the completion of `seq` has overtaken, and counts them.
    #[inline]
    pub fn retire(self, seq: u64) -> u64 {
        let open = self.open();
        let (mut count, mut tail) = (0, open.start);
        for (position, request) in open.filter_map(|at| Some((at, self.at(at)?))) {
            let stamp = request.stamp.load(Acquire);
            let mut is_over = stamp & (RESERVED | OUTSTANDING) == 0;
            if stamp & OUTSTANDING != 0 {
                if stamp >> SEQ_SHIFT >= seq {
                    break;
                }
                is_over = stamp & SIGNALLED == 0 && request.change(stamp, stamp & !OUTSTANDING);
                count += u64::from(is_over);
            }
            tail += u64::from(is_over && tail == position);
        }
        self.flow.tail.store(tail, Relaxed);
        count
    }

    /// Notes that the queue pair has failed, so that none of its sends is waited for.
    pub fn abandon(self) {
        (self.flow.abandoned).store(self.flow.head.load(Relaxed), Relaxed);
    }

    /// The sends just before `found` that have not been given yet, with the latencies of those that
    /// have completed.
    pub fn before(self, found: &Found) -> impl Iterator<Item = (Request<u64>, Option<u64>)> + 'a {
        let (end, seq) = (found.position, found.seq());
        let given = self.flow.described.swap(end.wrapping_add(1), Relaxed);
        let positions = end.saturating_sub(BEFORE).max(given)..end;
        let sends = positions.filter_map(move |position| self.at(position)?.copy());
        let sends = sends.filter(move |send| send.stamp > RESERVED && send.seq() < seq);
        sends.map(|send| {
            let has_latency = send.is_signalled() && !send.is_outstanding();
            (send, has_latency.then_some(send.latency))
        })
    }
}
