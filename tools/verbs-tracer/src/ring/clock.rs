// SPDX-License-Identifier: GPL-2.0

//! Where a process's time goes.
//!
//! Each post of a send and each poll that finds something ends a *turn*. The part of a turn before
//! the process began to wait is computing. The rest is named by what ended the wait.

use super::Ring;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A turn lasts at least this many nanoseconds, which bounds how often threads write to the clock.
/// Where requests come faster, the one that ends a turn stands for the others.
const TURN: u64 = 8000;

/// What ends a wait. Its number is an index into [`Clock::read`]'s times, after that of computing.
#[derive(Clone, Copy)]
pub enum Ending {
    /// The process went on by itself, so it had polled while it waited for something else.
    Post = 1,
    Receive,
    Send,
}

#[derive(Default)]
#[repr(C)]
pub struct Clock {
    /// When the present turn began, and when the process began to wait in it.
    turn: AtomicU64,
    idle: AtomicU64,
    spent: [AtomicU64; 4],
}

impl Clock {
    #[inline(always)]
    pub fn turn(&self) -> u64 {
        self.turn.load(Relaxed)
    }

    /// Whether the present turn is long enough to end, or to have a wait in it.
    #[inline(always)]
    pub fn is_due(&self, now: u64) -> bool {
        now >= self.turn().wrapping_add(TURN)
    }

    #[inline(always)]
    pub fn is_waiting(&self) -> bool {
        self.idle.load(Relaxed) > self.turn()
    }

    pub fn wait(&self, since: u64) {
        if !self.is_waiting() {
            self.idle.store(since, Relaxed);
        }
    }

    /// `has_polled` is whether a poll found nothing during the turn. Of the threads that end one turn,
    /// the first counts.
    #[cold]
    pub fn end_turn(&self, now: u64, ending: Ending, has_polled: bool) {
        let (start, idle) = (self.turn(), self.idle.load(Relaxed));
        let is_ours = || (self.turn.compare_exchange(start, now, Release, Relaxed)).is_ok();
        if start >= now || !is_ours() || start == 0 {
            return;
        }
        let is_waiting = start < idle && idle < now;
        let computed = if is_waiting { idle } else { now } - start;
        // A wait is not noticed until the turn is due.
        let is_unnoticed = (is_waiting || has_polled) && computed < 3 * TURN;
        let computed = if is_unnoticed { 0 } else { computed };
        for (index, time) in [(0, computed), (ending as usize, now - start - computed)] {
            if let Some(sum) = self.spent.get(index).filter(|_| time > 0) {
                sum.fetch_add(time, Relaxed);
            }
        }
    }

    /// When the latest turn ended, and the nanoseconds that all turns have spent in each way.
    pub fn read(&self) -> (u64, [u64; 4]) {
        let end = self.turn.load(Acquire);
        (end, self.spent.each_ref().map(|sum| sum.load(Relaxed)))
    }
}

impl<'a> Ring<'a> {
    #[inline(always)]
    pub fn clock(&self) -> &'a Clock {
        &self.header.clock
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    #[test]
    fn a_wait_is_named_by_what_ends_it_and_a_completion_that_was_ready_ends_none() {
        let clock = Clock::default();
        clock.end_turn(MS, Ending::Post, false);
        for (idle, end, ending) in [
            (None, 4, Ending::Receive),
            (Some(6), 11, Ending::Receive),
            (Some(11), 13, Ending::Send),
            (Some(14), 21, Ending::Post),
        ] {
            idle.inspect(|time| clock.wait(time * MS + TURN));
            clock.wait(end * MS);
            clock.end_turn(end * MS, ending, true);
        }
        let (end, spent) = clock.read();
        let rounded = spent.map(|ns| (ns + MS / 2) / MS);
        assert_eq!((end, rounded), (21 * MS, [6, 7, 5, 2]));
    }
}
