// SPDX-License-Identifier: GPL-2.0

//! Whether a program waits for a CQ. That gives the `cq_wait` event, and drives the process's [`Clock`].

use crate::events::CqWait;
use crate::ring::{Clock, Ending};
use crate::sinks::{emit, shm, Device};
use crate::util::os::{self, Errno};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

/// The clock is read once in this many empty polls.
const POLLS_PER_READING: u32 = 64;
/// Empty polls are reported once they have lasted this many nanoseconds, and again after as many.
const INTERVAL: u64 = 500_000_000;

/// A program empties a CQ before it computes, so it waits only from this many empty polls in a turn.
const FIRST_IDLE_POLL: u32 = 3;
/// A program's event loop is taken to have slept only in a turn of this many nanoseconds.
const SLEEP: u64 = 100_000;

/// What is known of the CQs whose addresses have one hash. Their threads share no cache line with
/// other slots', and a count that is lost between them only delays a reading.
#[repr(align(64))]
struct Slot {
    /// The CQ that was armed last, or 0 once it has been polled.
    armed: AtomicUsize,
    empty_polls: AtomicU32,
    /// When the clock was first read in this run of empty polls, or when that was last reported.
    since: AtomicU64,
    /// The latest turn in which a poll found nothing, and how many did.
    turn: AtomicU64,
    idle_polls: AtomicU32,
}

impl Slot {
    #[inline(always)]
    fn idle_polls(&self, clock: &Clock) -> u32 {
        match self.turn.load(Relaxed) == clock.turn() {
            true => self.idle_polls.load(Relaxed),
            false => 0,
        }
    }
}

static SLOTS: [Slot; 64] = [const {
    Slot {
        armed: AtomicUsize::new(0),
        empty_polls: AtomicU32::new(0),
        since: AtomicU64::new(0),
        turn: AtomicU64::new(0),
        idle_polls: AtomicU32::new(0),
    }
}; 64];

/// The process that last opened a device, and so owns the CQs.
static PID: AtomicU32 = AtomicU32::new(0);

pub fn remember_process() {
    PID.store(os::pid(), Relaxed);
}

pub fn opener() -> u32 {
    PID.load(Relaxed)
}

#[inline(always)]
fn clock() -> Option<&'static Clock> {
    Some(shm::ring()?.clock())
}

#[cold]
fn begin_wait(clock: &Clock) {
    let now = os::now();
    if clock.is_due(now) {
        clock.wait(now);
    }
}

/// A send is posted at the time `now`.
#[inline(always)]
pub(super) fn note_post(now: u64) {
    if let Some(clock) = clock().filter(|clock| clock.is_due(now)) {
        clock.end_turn(now, Ending::Post, false);
    }
}

/// A thread asks a completion channel for its next event. If the channel does not block, the program
/// has slept in its own event loop, where that could not be seen.
pub fn await_event(blocks: impl FnOnce() -> bool) {
    if let Some(clock) = clock().filter(|clock| !clock.is_waiting()) {
        let (turn, now) = (clock.turn(), os::now());
        let has_slept = now.saturating_sub(turn) >= SLEEP && !blocks();
        clock.wait(if has_slept { turn + 1 } else { now });
    }
}

/// A completion queue.
#[derive(Clone, Copy)]
pub struct Cq {
    pub address: usize,
    pub handle: u32,
}

impl Cq {
    #[inline(always)]
    fn slot(self) -> &'static Slot {
        let hash = (self.address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let [first, ..] = &SLOTS;
        SLOTS.get((hash >> 58) as usize).unwrap_or(first)
    }

    #[cold]
    fn report(self, device: Device, how: u8) {
        let _errno = Errno::save();
        let (pid, cq) = (PID.load(Relaxed), self.handle);
        emit(device, &CqWait { pid, cq, how });
    }

    /// A CQ whose slot another has taken could be polled unseen, so it is not said to be armed.
    pub fn armed(self, device: Device) {
        // It is armed after a poll in vain only by a program that is about to sleep.
        if let Some(clock) = clock().filter(|clock| self.slot().idle_polls(clock) > 0) {
            clock.wait(os::now());
        }
        let armed = &self.slot().armed;
        let taken = armed.compare_exchange(0, self.address, Relaxed, Relaxed);
        if taken.is_ok() {
            self.report(device, CqWait::ARMED);
        }
    }

    #[inline(always)]
    pub fn polled<'a>(self, is_empty: bool, device: impl Fn() -> Device<'a>) {
        let slot = self.slot();
        if slot.armed.load(Relaxed) == self.address {
            slot.armed.store(0, Relaxed);
            self.report(device(), CqWait::POLLED_ONCE_ARMED);
        }
        let count = slot.empty_polls.load(Relaxed).wrapping_add(1);
        slot.empty_polls
            .store(if is_empty { count } else { 0 }, Relaxed);
        if is_empty && count % POLLS_PER_READING == 0 {
            self.read_clock(count == POLLS_PER_READING, device());
        }
        if let Some(clock) = clock().filter(|clock| is_empty && !clock.is_waiting()) {
            let count = slot.idle_polls(clock).wrapping_add(1);
            slot.turn.store(clock.turn(), Relaxed);
            slot.idle_polls.store(count, Relaxed);
            if count.wrapping_sub(FIRST_IDLE_POLL - 1).is_power_of_two() {
                begin_wait(clock);
            }
        }
    }

    /// A poll has found something at the time `now`.
    #[inline(always)]
    pub fn yielded(self, now: u64, has_receive: impl FnOnce() -> bool) {
        if let Some(clock) = clock().filter(|clock| clock.is_due(now)) {
            let ending = match has_receive() {
                true => Ending::Receive,
                false => Ending::Send,
            };
            clock.end_turn(now, ending, self.slot().idle_polls(clock) > 0);
        }
    }

    #[cold]
    fn read_clock(self, is_first: bool, device: Device) {
        let (since, now) = (&self.slot().since, os::now());
        if is_first {
            since.store(now, Relaxed);
        } else if now.saturating_sub(since.load(Relaxed)) >= INTERVAL {
            since.store(now, Relaxed);
            self.report(device, CqWait::POLLING);
        }
    }
}
