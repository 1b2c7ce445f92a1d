// SPDX-License-Identifier: GPL-2.0

//! The outstanding sends of one queue pair. No operation waits for another thread.
//!
//! A completion names its request only by `wr_id`, which programs reuse freely. It belongs to the
//! oldest send with that id that is signalled, or to the oldest of any kind if it failed. So the
//! sends are kept in order, in one list for each hash of `wr_id` and kind of signalling.
//!
//! A send is added before the provider sees it, as another thread may poll its completion before
//! the post returns. That poller cannot know whether the send that it found is going to be refused,
//! so it leaves the completion with the send. The poster then reports it, or if its send was
//! refused, looks for the next owner.
//!
//! Sends that need no completion any more are not searched for. They expire by their numbers, and
//! are removed when their room is wanted.

mod lists;
#[cfg(test)]
mod tests;

use crate::util::memory::Zeroable;
use lists::{Budget, Id, Lists, Seen, Visit};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicU8};

pub use lists::Contended;

/// Room for sends that are being posted, beyond the queue's depth.
const SLACK: usize = 128;

/// How many nodes a send tries before it goes unfollowed.
const MAX_PROBES: u64 = 64;

/// How far a search looks past a send that is still being posted, for one that is not.
const MAX_LOOKAHEAD: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sent {
    pub seq: u64,
    pub wr_id: u64,
    pub posted_ns: u64,
    pub msg_len: u32,
    pub opcode: u8,
    pub signaled: bool,
}

/// The outcome of a send, and when it was polled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Polled {
    pub status: u8,
    pub polled_ns: u64,
}

/// Whose a completion is.
#[derive(Debug, PartialEq)]
pub enum Owner {
    /// This send's, and the caller reports the two.
    Sent(Sent),
    /// That of a send whose poster is going to report it.
    BeingPosted,
    None,
}

/// A send that is being posted. It goes back to [`Pending::accept`] or [`Pending::withdraw`].
#[derive(Clone, Copy)]
pub struct Ticket(Id);

struct Entry {
    seq: AtomicU64,
    wr_id: AtomicU64,
    posted_ns: AtomicU64,
    /// The time of a completion that was left here. It only rises, so a late writer does no harm.
    polled_ns: AtomicU64,
    /// How many sends the queue had accepted before this one.
    position: AtomicU32,
    msg_len: AtomicU32,
    epoch: AtomicU32,
    opcode: AtomicU8,
    signaled: AtomicU8,
}

// SAFETY: Each field is an atomic integer.
unsafe impl Zeroable for Entry {}

impl Entry {
    fn sent(&self) -> Sent {
        Sent {
            seq: self.seq.load(Acquire),
            wr_id: self.wr_id.load(Acquire),
            posted_ns: self.posted_ns.load(Acquire),
            msg_len: self.msg_len.load(Acquire),
            opcode: self.opcode.load(Acquire),
            signaled: self.signaled(),
        }
    }

    fn signaled(&self) -> bool {
        self.signaled.load(Acquire) != 0
    }
}

pub struct Pending {
    sends: Lists<Entry>,
    depth: usize,
    /// How many nodes are used in turn. The rest are touched only when one of those is busy.
    ring: usize,
    next_seq: AtomicU64,
    refused: AtomicU64,
    /// Unsignalled sends below this number have been overtaken by a completion.
    retired: AtomicU64,
    /// Sends below this number were discarded by a reset.
    discarded: AtomicU64,
    /// No send has been added with this number or a higher one.
    added: AtomicU64,
}

/// Hashes `value` to a number below `limit`.
fn hash(value: u64, limit: usize) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = value.wrapping_mul(GOLDEN_RATIO);
    let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(GOLDEN_RATIO);
    (((mixed >> 32) * limit as u64) >> 32) as usize
}

impl Pending {
    /// Makes room for a send queue of `depth`, and for `unpolled` sends that have left it. Returns
    /// `None` if there is no memory.
    pub fn new(depth: usize, unpolled: usize) -> Option<Self> {
        let ring = depth + depth / 2 + SLACK;
        Some(Self {
            sends: Lists::new(ring, ring + SLACK + unpolled)?,
            depth,
            ring,
            next_seq: AtomicU64::new(0),
            refused: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            discarded: AtomicU64::new(0),
            added: AtomicU64::new(0),
        })
    }

    /// Reserves `count` sequence numbers, and returns the first.
    #[inline]
    pub fn number(&self, count: usize) -> u64 {
        self.next_seq.fetch_add(count as u64, Relaxed)
    }

    /// How many numbers have been reserved.
    pub fn numbered(&self) -> u64 {
        self.next_seq.load(Relaxed)
    }

    /// Notes that the send with this number has completed, though it need not have been added.
    #[inline]
    pub fn retire(&self, seq: u64) {
        self.retired.fetch_max(seq, AcqRel);
    }

    /// Whether a send has completed that is later than all that were added.
    #[inline]
    pub fn is_overtaken(&self) -> bool {
        self.added.load(Acquire) <= self.retired.load(Acquire)
    }

    /// Notes that `count` of the numbers went to refused sends.
    pub fn refuse(&self, count: usize) {
        self.refused.fetch_add(count as u64, Relaxed);
    }

    /// Forgets all sends. Their numbers are not used again.
    pub fn reset(&self) {
        self.discarded.store(self.next_seq.load(Relaxed), Release);
    }

    /// Adds a send that is about to be posted. Returns `None` if there is no room.
    ///
    /// A send is forgotten once a later `epoch` is given, as its completion may have gone unseen.
    #[inline]
    pub fn add(&self, sent: &Sent, epoch: u32) -> Option<Ticket> {
        self.added.fetch_max(sent.seq + 1, AcqRel);
        let position = sent.seq.wrapping_sub(self.refused.load(Relaxed)) as u32;
        let reusable = |entry: &Entry| {
            // A program need never signal. A send that is a whole queue behind has ended anyway.
            let age = position.wrapping_sub(entry.position.load(Acquire)) as i32;
            self.expired(entry, epoch) || !entry.signaled() && age > (self.depth + SLACK / 2) as i32
        };
        let index = |probe| match probe {
            0 => (sent.seq % self.ring as u64) as usize,
            _ => hash(sent.seq * MAX_PROBES + probe, self.sends.capacity()),
        };
        let (id, entry) = (0..MAX_PROBES).find_map(|n| self.sends.reserve(index(n), reusable))?;
        entry.seq.store(sent.seq, Release);
        entry.wr_id.store(sent.wr_id, Release);
        entry.posted_ns.store(sent.posted_ns, Release);
        entry.position.store(position, Release);
        entry.msg_len.store(sent.msg_len, Release);
        entry.epoch.store(epoch, Release);
        entry.opcode.store(sent.opcode, Release);
        entry.signaled.store(sent.signaled.into(), Release);
        let list = self.list(sent.wr_id, sent.signaled);
        self.sends.append(list, id).ok().map(|()| Ticket(id))
    }

    /// Confirms a send. Returns its completion, for the caller to report, if that was polled first.
    #[inline]
    pub fn accept(&self, ticket: Ticket) -> Option<Polled> {
        self.sends.release(ticket.0).map(Self::left)
    }

    /// Removes a refused send. Returns any completion that was left with it: that is another
    /// send's, and the caller passes it to [`Self::take`].
    pub fn withdraw(&self, ticket: Ticket) -> Option<Polled> {
        self.sends.withdraw(ticket.0).map(Self::left)
    }

    /// Removes the send that a completion belongs to, if its number is `below` this one.
    #[inline]
    pub fn take(
        &self,
        wr_id: u64,
        below: u64,
        polled: Polled,
        epoch: u32,
    ) -> Result<Owner, Contended> {
        let budget = &mut self.sends.budget();
        loop {
            let mut found = self.oldest(wr_id, true, epoch, budget)?;
            if polled.status != 0 {
                let unsignaled = self.oldest(wr_id, false, epoch, budget)?;
                let candidates = found.into_iter().chain(unsignaled);
                found = candidates.min_by_key(|seen| seen.value.seq.load(Acquire));
            }
            let found = found.map(|seen| (seen.value.sent(), seen));
            let Some((sent, seen)) = found.filter(|(sent, _)| sent.seq < below) else {
                return Ok(Owner::None);
            };
            if seen.held() {
                seen.value.polled_ns.fetch_max(polled.polled_ns, AcqRel);
            }
            if self.sends.take(&seen, polled.status) {
                self.retire(sent.seq);
                return Ok(match seen.held() {
                    true => Owner::BeingPosted,
                    false => Owner::Sent(sent),
                });
            }
        }
    }

    fn left((status, entry): (u8, &Entry)) -> Polled {
        let polled_ns = entry.polled_ns.load(Acquire);
        Polled { status, polled_ns }
    }

    fn list(&self, wr_id: u64, signaled: bool) -> u32 {
        (2 * hash(wr_id, self.ring / 2) + usize::from(signaled)) as u32
    }

    fn expired(&self, entry: &Entry, epoch: u32) -> bool {
        let seq = entry.seq.load(Acquire);
        epoch.wrapping_sub(entry.epoch.load(Acquire)) as i32 > 0
            || seq < self.discarded.load(Acquire)
            || !entry.signaled() && seq < self.retired.load(Acquire)
    }

    /// Finds the first send with this id and signalling. One whose post has returned is preferred:
    /// a thread that is preempted in a post must not hold back the completion of another's send.
    #[inline]
    fn oldest(
        &self,
        wr_id: u64,
        signaled: bool,
        epoch: u32,
        budget: &mut Budget,
    ) -> Result<Option<Seen<'_, Entry>>, Contended> {
        let (mut found, mut lookahead) = (None, 0);
        self.sends
            .walk(self.list(wr_id, signaled), budget, |seen| {
                let (held, expired) = (seen.held(), self.expired(seen.value, epoch));
                if expired && !held {
                    return Visit::Remove;
                }
                if !expired && seen.value.wr_id.load(Acquire) == wr_id && !(held && found.is_some())
                {
                    found = Some(seen);
                    if !held {
                        return Visit::Stop;
                    }
                }
                lookahead += usize::from(found.is_some());
                match lookahead {
                    ..MAX_LOOKAHEAD => Visit::Next,
                    _ => Visit::Stop,
                }
            })?;
        Ok(found)
    }
}
