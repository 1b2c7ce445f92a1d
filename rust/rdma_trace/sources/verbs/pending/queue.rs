// SPDX-License-Identifier: GPL-2.0

//! The sends of one queue pair.
//!
//! Thousands may lie before the one that completes, and a handler has interrupts off. So a run of
//! unsignalled sends is crossed in one step, and its room is given back a little at a time.

use super::{Accepted, Counters, Join, Polled};
use crate::sources::verbs::{
    slots::{Far, Slots},
    work::{Request, Route},
};
use core::ops::Range;

/// The most sends that one queue holds, which bounds every loop here.
pub(super) const MAX_SENDS: u64 = 8192;

/// Tasks can reach the provider in another order than they reached the hook, but a send cannot be
/// overtaken by more than its queue holds. After that, its completion was missed.
pub(super) const MAX_OVERTAKEN: u16 = MAX_SENDS as u16;

/// The most retired sends that one completion removes. Each post of a send removes two more.
pub(super) const SWEEP: u64 = 16;

/// How many sends are looked at for a completion that is unlikely to have one.
const GLANCE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    /// Its post has not returned.
    Posting,
    /// Its post has not returned, and it holds a completion.
    Holding(Polled),
    Accepted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sent {
    pub(crate) seq: u64,
    pub(crate) posted: u64,
    pub(crate) msg_len: u32,
    pub(crate) lqpn: u32,
    pub(crate) opcode: u8,
    wr_id: u64,
    flagged: bool,
    internal: bool,
    overtaken: u16,
    /// If not 0, so many slots from this one on hold sends that are accepted and have no flag.
    run: u16,
    stage: Stage,
}

/// Which sends of a queue pair complete when they succeed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signalling {
    /// Those with `IB_SEND_SIGNALED`.
    Flagged,
    All,
    /// It was created before tracing began, and ib_core does not keep `sq_sig_type`.
    Unknown,
    /// As `Unknown`, but a send with this `wr_id` and without the flag has completed.
    PresumedAll(u64),
}

impl Signalling {
    fn is_all(self) -> bool {
        matches!(self, Self::All | Self::PresumedAll(_))
    }

    fn signals(self, sent: &Sent) -> bool {
        sent.flagged || (self.is_all() && !sent.internal)
    }
}

/// A send queue. Its sends are in the slots `first..end` by rising `seq`, unless they were evicted.
#[derive(Clone, Copy)]
pub(super) struct Queue {
    /// The slots from here to `first` may still hold sends that have been retired.
    pub(super) swept: u64,
    pub(super) first: u64,
    end: u64,
    /// The first slot and the end of a run that can still grow, and so is not in [`Sent::run`].
    run: (u64, u64),
    /// How many successes in a row have had no send.
    misses: u32,
    /// The retired sends that [`Counters::retired`] lacks.
    pub(super) retired: u64,
    pub(super) next_seq: u64,
    pub(super) cq: usize,
    signalling: Signalling,
    pub(super) sends: Slots<Sent>,
}

impl Queue {
    /// A post takes more than a nanosecond. So numbers that start at the time are above all that
    /// the queue pair has had, even from before it was evicted or the module was reloaded.
    pub(super) fn new(Route { qp, cq }: Route, signalling: Signalling, now: u64) -> Self {
        Self {
            swept: now,
            first: now,
            end: now,
            run: (now, now),
            misses: 0,
            retired: 0,
            next_seq: now,
            cq,
            signalling,
            sends: Slots::new(qp),
        }
    }
}

/// One queue, with its lock held.
pub(super) struct Locked<'a> {
    pub(super) queue: &'a mut Queue,
    pub(super) far: &'a Far<Sent>,
    pub(super) counters: &'a Counters,
}

impl Locked<'_> {
    fn slots(&self) -> Range<u64> {
        self.queue.first..self.queue.end
    }

    fn change<R>(&mut self, slot: u64, f: impl FnOnce(&mut Sent) -> R) -> Option<R> {
        self.queue.sends.change(self.far, slot, f)
    }

    fn take(&mut self, slot: u64) -> Option<Sent> {
        self.queue.sends.take(self.far, slot)
    }

    fn put(&mut self, slot: u64, sent: Sent) {
        self.queue.sends.put(self.far, slot, sent);
    }

    /// Removes the retired sends of at most `limit` slots. Returns whether there may be more.
    #[inline]
    pub(super) fn sweep(&mut self, limit: u64) -> bool {
        let Queue { swept, first, .. } = *self.queue;
        self.queue.swept = first.min(swept.saturating_add(limit));
        for slot in swept..self.queue.swept {
            self.queue.retired += u64::from(self.take(slot).is_some());
        }
        self.queue.swept < first
    }

    /// Gives up the slots before `first`, which hold nothing but retired sends from `empty` back.
    fn advance(&mut self, empty: u64, first: u64) {
        if self.queue.swept == empty {
            self.queue.swept = first;
        }
        self.queue.first = first;
    }

    /// Notes the length of the growing run in its first send, and begins an empty one at `slot`.
    fn end_run(&mut self, slot: u64) {
        let (start, end) = core::mem::replace(&mut self.queue.run, (slot, slot));
        let start = start.max(self.queue.first);
        if let length @ 2.. = end.saturating_sub(start) {
            self.change(start, |sent| sent.run = length as u16);
        }
    }

    pub(super) fn push(&mut self, request: &Request, now: u64) {
        self.sweep(2);
        let Range { start, end } = self.slots();
        if end.wrapping_sub(start) >= MAX_SENDS {
            let oldest = self.take(start);
            self.counters.evicted.add(oldest.is_some().into());
            self.advance(start, start.wrapping_add(1));
        }
        // The evidence may have been a signalled send with this `wr_id` from before tracing began.
        if request.flagged() && self.queue.signalling == Signalling::PresumedAll(request.wr_id) {
            self.queue.signalling = Signalling::Unknown;
        }
        let sent = Sent {
            seq: self.queue.next_seq,
            posted: now,
            msg_len: request.msg_len,
            lqpn: request.number,
            opcode: request.opcode,
            wr_id: request.wr_id,
            flagged: request.flagged(),
            internal: request.internal(),
            overtaken: 0,
            run: 0,
            stage: Stage::Posting,
        };
        self.put(end, sent);
        self.queue.end = end.wrapping_add(1);
        self.queue.next_seq = sent.seq.wrapping_add(1);
    }

    /// Returns the slot of the oldest send that is `wanted`, among the first `limit` that it looks
    /// at. With `leap` it looks only at the first send of a run.
    #[inline]
    pub(super) fn search(
        &mut self,
        leap: bool,
        limit: usize,
        wanted: impl Fn(&Sent) -> bool,
    ) -> Option<u64> {
        let (
            Range {
                start: mut slot,
                end,
            },
            run,
        ) = (self.slots(), self.queue.run);
        for _ in 0..limit {
            if slot >= end {
                break;
            }
            let length = match self.change(slot, |sent| (wanted(sent), sent.run)) {
                Some((true, _)) => return Some(slot),
                _ if !leap => 1,
                _ if (run.0..run.1).contains(&slot) => run.1.wrapping_sub(slot),
                seen => seen.map_or(0, |(_, length)| length).max(1).into(),
            };
            slot = slot.wrapping_add(length);
        }
        None
    }

    pub(super) fn accept(&mut self, seq: u64) -> Option<Accepted> {
        // It is in this slot, unless later sends have gone.
        let later = self.queue.next_seq.wrapping_sub(seq);
        let start = self.queue.end.saturating_sub(later).max(self.queue.first);
        let mark = |sent: &mut Sent| {
            let stage = (sent.seq == seq).then_some(sent.stage)?;
            sent.stage = Stage::Accepted;
            Some(Sent { stage, ..*sent })
        };
        let (slot, sent) =
            (start..self.queue.end).find_map(|slot| Some((slot, self.change(slot, mark)??)))?;
        if sent.flagged || slot != self.queue.run.1 {
            self.end_run(slot);
        }
        if !sent.flagged {
            self.queue.run.1 = slot.wrapping_add(1);
        }
        let signalled = self.queue.signalling.signals(&sent);
        let completed = match sent.stage {
            Stage::Holding(polled) => self.finish(slot, polled).zip(Some(polled)),
            _ => None,
        };
        Some(Accepted {
            signalled,
            completed,
        })
    }

    pub(super) fn refuse(&mut self, seq: u64) -> Option<Polled> {
        let is_it = |sent: &mut Sent| (sent.seq <= seq).then_some(sent.seq == seq);
        let mut slots = self.slots().rev();
        let (slot, true) = slots.find_map(|slot| Some((slot, self.change(slot, is_it)??)))? else {
            return None;
        };
        if slot < self.queue.run.1 {
            self.end_run(slot);
        }
        // Closing the gap keeps a consumer that retries a full queue from evicting its live sends.
        let sent = self.take(slot);
        for later in slot.wrapping_add(1)..self.queue.end {
            if let Some(moved) = self.take(later) {
                self.put(later.wrapping_sub(1), moved);
            }
        }
        self.queue.end = self.queue.end.wrapping_sub(1);
        match sent?.stage {
            Stage::Holding(polled) => Some(polled),
            _ => None,
        }
    }

    /// Returns the slot of the send that a completion belongs to.
    fn find(&mut self, polled: Polled) -> Option<u64> {
        let is_named =
            |sent: &Sent| sent.wr_id == polled.wr_id && !matches!(sent.stage, Stage::Holding(_));
        if polled.failed() {
            return self.search(false, usize::MAX, is_named);
        }
        // When tracing begins, the completions of all earlier sends come first. Of a series that
        // has no sends, only the 1st, 2nd, 4th and so on are sought in the whole queue.
        self.queue.misses = self.queue.misses.wrapping_add(1);
        let limit = match self.queue.misses.is_power_of_two() {
            true => usize::MAX,
            false => GLANCE,
        };
        let signalling = self.queue.signalling;
        let is_due = |sent: &Sent| is_named(sent) && signalling.signals(sent);
        let slot = match self.search(!signalling.is_all(), limit, is_due) {
            None if signalling == Signalling::Unknown => {
                let unflagged = |sent: &Sent| is_named(sent) && !sent.flagged;
                let slot = self.search(false, limit, unflagged)?;
                self.queue.signalling = Signalling::PresumedAll(polled.wr_id);
                slot
            }
            found => found?,
        };
        self.queue.misses = 0;
        Some(slot)
    }

    pub(super) fn complete(&mut self, polled: Polled) -> Option<Join> {
        let slot = self.find(polled)?;
        let hold = |sent: &mut Sent| {
            (sent.stage == Stage::Posting).then(|| sent.stage = Stage::Holding(polled))
        };
        match self.change(slot, hold)? {
            Some(()) => Some(Join::Held),
            None => self.finish(slot, polled).map(Join::Joined),
        }
    }

    /// Removes and returns the send that has completed, and retires the unsignalled ones before it.
    #[inline]
    fn finish(&mut self, slot: u64, polled: Polled) -> Option<Sent> {
        let (signalling, mut kept) = (self.queue.signalling, slot);
        if slot != self.queue.first {
            let may_stay = |sent: &Sent| sent.stage != Stage::Accepted || signalling.signals(sent);
            let first = self.search(!signalling.is_all(), usize::MAX, may_stay);
            kept = first.map_or(slot, |first| first.min(slot));
        }
        let completed = self.take(slot)?;
        let next = slot.wrapping_add(1);
        self.queue.run = (self.queue.run.0.max(next), self.queue.run.1.max(next));
        let first = match kept == slot {
            true => next,
            false => self.pass_over(kept..slot, completed.flagged && !polled.failed()),
        };
        self.advance(kept, first);
        self.sweep(SWEEP);
        Some(completed)
    }

    /// Deals with the sends that a completion has overtaken. Those that stay move up into its slot,
    /// so that the next search has no gap to cross. Returns the slot of the first.
    #[cold]
    fn pass_over(&mut self, slots: Range<u64>, by_flagged_success: bool) -> u64 {
        let mut first = slots.end.wrapping_add(1);
        for earlier in slots.rev() {
            let Some(mut sent) = self.take(earlier) else {
                continue;
            };
            if sent.stage == Stage::Accepted {
                // If all were signalled, this one would have completed first.
                let passed_over = by_flagged_success && !sent.flagged;
                if passed_over && matches!(self.queue.signalling, Signalling::PresumedAll(_)) {
                    self.queue.signalling = Signalling::Unknown;
                }
                if !self.queue.signalling.signals(&sent) {
                    self.queue.retired += 1;
                    continue;
                }
                if sent.overtaken >= MAX_OVERTAKEN {
                    self.counters.dropped.add(1);
                    continue;
                }
                sent.overtaken = sent.overtaken.saturating_add(1);
            }
            first = first.wrapping_sub(1);
            self.put(first, Sent { run: 0, ..sent });
        }
        first
    }

    pub(super) fn count_retired(&mut self) {
        let retired = core::mem::take(&mut self.queue.retired);
        self.counters.retired.add(retired);
    }

    pub(super) fn clear(&mut self) {
        self.sweep(u64::MAX);
        self.count_retired();
        for slot in self.slots() {
            self.take(slot);
        }
        self.advance(self.queue.first, self.queue.end);
    }
}
