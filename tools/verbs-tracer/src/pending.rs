// SPDX-License-Identifier: GPL-2.0

//! The sends of one queue pair that have not completed, oldest first.
//!
//! A completion names its request only by `wr_id`, which programs reuse freely, and a send that is
//! not signalled completes only if it fails.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sent {
    pub wr_id: u64,
    pub posted_ns: u64,
    pub msg_len: u32,
    pub opcode: u8,
    pub signaled: bool,
}

pub struct Pending {
    /// Each send with its ticket. It never grows past the capacity that it was made with.
    sends: VecDeque<(u32, Sent)>,
    next_ticket: u32,
    epoch: u32,
}

impl Pending {
    pub fn with_capacity(capacity: usize) -> Option<Self> {
        let mut sends = VecDeque::new();
        sends.try_reserve_exact(capacity.max(1)).ok()?;
        Some(Self {
            sends,
            next_ticket: 0,
            epoch: 0,
        })
    }

    pub fn clear(&mut self) {
        self.sends.clear();
    }

    /// Forgets the sends of an earlier epoch, whose completions may have gone by unseen.
    pub fn enter(&mut self, epoch: u32) -> &mut Self {
        if self.epoch != epoch {
            self.epoch = epoch;
            self.clear();
        }
        self
    }

    /// The ticket that the next send gets. Tickets count up.
    pub fn next_ticket(&self) -> u32 {
        self.next_ticket
    }

    /// Adds a send, and gives the oldest if that had to make room.
    pub fn push(&mut self, sent: Sent) -> Option<Sent> {
        let full = self.sends.len() == self.sends.capacity();
        let evicted = full.then(|| self.sends.pop_front()).flatten();
        self.sends.push_back((self.next_ticket, sent));
        self.next_ticket = self.next_ticket.wrapping_add(1);
        evicted.map(|(_, sent)| sent)
    }

    /// Takes back `count` sends from `ticket` on, which the provider refused.
    pub fn withdraw(&mut self, ticket: u32, count: u32) {
        self.sends.retain(|(t, _)| t.wrapping_sub(ticket) >= count);
    }

    /// Removes the send that a completion stands for.
    pub fn complete(&mut self, wr_id: u64, failed: bool) -> Option<Sent> {
        let matches = |(_, sent): &(u32, Sent)| sent.wr_id == wr_id && (failed || sent.signaled);
        let index = self.sends.iter().position(matches)?;
        let (_, sent) = self.sends.remove(index)?;
        // The silent sends before it are done too. A signalled one is not: two threads may have
        // reached the provider in the other order, and some transports complete out of order.
        let earlier = self.sends.iter().take(index);
        for _ in 0..earlier.take_while(|(_, sent)| !sent.signaled).count() {
            self.sends.pop_front();
        }
        Some(sent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends of the given `wr_id` and signalling, whose `msg_len` is their position.
    fn queue(sends: &[(u64, bool)]) -> Pending {
        let mut pending = Pending::with_capacity(sends.len()).unwrap();
        for (msg_len, &(wr_id, signaled)) in (0..).zip(sends) {
            let sent = Sent {
                wr_id,
                signaled,
                msg_len,
                ..Sent::default()
            };
            assert_eq!(pending.push(sent), None);
        }
        pending
    }

    fn join(pending: &mut Pending, wr_id: u64, failed: bool) -> Option<u32> {
        pending.complete(wr_id, failed).map(|sent| sent.msg_len)
    }

    #[test]
    fn success_skips_and_retires_silent_sends() {
        let mut pending = queue(&[(7, false), (7, true), (7, false), (7, true)]);
        assert_eq!(join(&mut pending, 7, false), Some(1));
        assert_eq!(join(&mut pending, 7, true), Some(2));
        assert_eq!(join(&mut pending, 7, true), Some(3));
        assert_eq!(join(&mut pending, 7, true), None);
    }

    #[test]
    fn completions_may_come_out_of_order() {
        let mut pending = queue(&[(1, true), (2, true)]);
        assert_eq!(join(&mut pending, 3, true), None);
        assert_eq!(join(&mut pending, 2, false), Some(1));
        assert_eq!(join(&mut pending, 1, false), Some(0));
    }

    #[test]
    fn refused_sends_are_withdrawn() {
        let mut pending = queue(&[(1, true); 4]);
        pending.withdraw(1, 2);
        assert_eq!(join(&mut pending, 1, false), Some(0));
        assert_eq!(join(&mut pending, 1, false), Some(3));
    }

    #[test]
    fn a_new_epoch_forgets() {
        let mut pending = queue(&[(1, true); 2]);
        assert_eq!(join(pending.enter(0), 1, false), Some(0));
        assert_eq!(join(pending.enter(1), 1, false), None);
    }

    #[test]
    fn a_full_queue_evicts_and_does_not_grow() {
        let mut pending = queue(&[(1, true), (2, true)]);
        assert_eq!(pending.push(Sent::default()).map(|s| s.wr_id), Some(1));
        assert_eq!(pending.sends.capacity(), 2);
    }
}
