// SPDX-License-Identifier: GPL-2.0

//! Decides when a queue pair is too fast for single events.
//!
//! A process has an allowance of requests that give events. A busy queue pair is summed from when
//! the allowance does not cover its latest requests, until it does again.

use super::JOINING;
use crate::objects::SendQueue;
use crate::ring::{Log, NO_FLOW};
use crate::sinks::{shm, Device};
use crate::util::lock::Lock;
use crate::util::os::{self, Errno};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The allowance grows by one request in this many nanoseconds.
const COST: u64 = 50_000;
/// A summed queue pair is judged again after this many nanoseconds. The allowance holds what it
/// gains in as many.
const WINDOW: u64 = 100_000_000;
/// A queue pair is busy if it has this many requests within two windows.
const BUSY: u64 = 64;
/// How often summing looks whether a reader is left, in nanoseconds.
const READER_INTERVAL: u64 = 1_000_000_000;

/// When the allowance is going to be whole again.
static REPAID: AtomicU64 = AtomicU64::new(0);
static READER_SOUGHT: AtomicU64 = AtomicU64::new(0);

/// Takes `count` requests from the allowance, if it has them. Threads that do so at the same moment
/// may be charged as one.
fn afford(count: u64, now: u64) -> bool {
    let repaid = (REPAID.load(Relaxed).max(now)).saturating_add(count.saturating_mul(COST));
    let is_covered = repaid - now <= WINDOW;
    if is_covered {
        REPAID.store(repaid, Relaxed);
    }
    is_covered
}

pub struct Pace {
    /// Until when the queue pair is summed, or zero if it is not.
    deadline: AtomicU64,
    /// Its flow's place in the ring.
    place: AtomicU64,
    pub receives: AtomicU64,
    /// When it was last judged, and its sends and receives until then.
    judged: Lock<(u64, u64)>,
}

impl Pace {
    pub fn new() -> Self {
        Self {
            deadline: AtomicU64::new(0),
            place: AtomicU64::new(NO_FLOW),
            receives: AtomicU64::new(0),
            judged: Lock::new((0, 0)),
        }
    }

    /// The queue pair's flow, if it has been summed in this life.
    #[inline(always)]
    pub fn log(&self) -> Option<Log<'static>> {
        shm::ring()?.log(self.place.load(Acquire))
    }

    #[inline(always)]
    pub fn is_summed(&self, now: u64) -> bool {
        now < self.deadline.load(Relaxed)
    }

    /// Ends the flow, as the queue pair has been reset or destroyed.
    pub fn close(&self) {
        if let Some(log) = self.log() {
            self.place.store(NO_FLOW, Relaxed);
            log.flow.closed.store(os::now(), Release);
        }
    }
}

impl SendQueue {
    /// The flow in which to count a request at the time `now`, or `None` if it is to give events.
    #[inline(always)]
    pub(super) fn summed(&self, device: Device, now: u64) -> Option<Log<'static>> {
        if !self.pace.is_summed(now) && !self.judge(device, now) {
            return None;
        }
        let log = self.pace.log();
        if log.is_none() {
            self.pace.deadline.store(0, Relaxed);
        }
        log
    }

    /// Returns whether it is summed from now on.
    #[cold]
    fn judge(&self, device: Device, now: u64) -> bool {
        let pace = &self.pace;
        let has_deadline = || pace.deadline.load(Relaxed) != 0;
        pace.judged.try_with(|(since, earlier)| {
            let total = self.pending.numbered() + pace.receives.load(Relaxed);
            let count = total.saturating_sub(*earlier);
            if pace.is_summed(now) || count < BUSY && !has_deadline() {
                return;
            }
            let is_busy = count >= BUSY && now.saturating_sub(*since) <= 2 * WINDOW;
            (*since, *earlier) = (now, total);
            let is_too_fast = is_busy && !afford(count, now) && self.has_flow(device, now);
            (pace.deadline).store(if is_too_fast { now + WINDOW } else { 0 }, Relaxed);
            // Sums fill no lane, and the end of a lap is when a reader is otherwise missed.
            if is_too_fast && now >= READER_SOUGHT.load(Relaxed) + READER_INTERVAL {
                READER_SOUGHT.store(now, Relaxed);
                let _errno = Errno::save();
                shm::sweep_if_unread();
            }
        });
        has_deadline()
    }

    /// Opens a flow unless there is one, and returns whether there is.
    fn has_flow(&self, device: Device, now: u64) -> bool {
        let open = || {
            // The latch ends the flow when completions are no longer followed.
            let ring = JOINING.update().and(shm::ring())?;
            let source = (
                os::kernel_thread_id(),
                ring.device(device.name())?,
                self.lqpn,
            );
            let place = ring.open_flow(source, self.depth, now)?;
            self.pace.place.store(place, Release);
            Some(())
        };
        self.pace.log().is_some() || open().is_some()
    }
}
