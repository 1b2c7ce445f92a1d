// SPDX-License-Identifier: GPL-2.0

//! The sends of each queue pair that have not completed, oldest first.
//!
//! A completion names its request only by `wr_id`, which consumers reuse freely, and a send that is
//! not signalled completes only if it fails. So each send gets a ticket, and a completion is looked
//! for from its queue's oldest ticket on. Usually it is the first signalled send.

use super::{
    driver::ib,
    work::{Request, Route},
};
use crate::hooks::{Counter, Table};
use kernel::prelude::*;

/// The most tickets that one queue has out, which bounds every loop here.
const WINDOW: u32 = 8192;

/// Two tasks can reach the provider in the other order than they reached us. A signalled send that
/// this many have overtaken is taken to have completed unseen.
const MOST_OVERTAKEN: u8 = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sent {
    address: usize,
    wr_id: u64,
    pub(super) posted: u64,
    pub(super) msg_len: u32,
    pub(super) opcode: u8,
    signalled: bool,
    overtaken: u8,
}

/// The tickets from `first` up to `end`. They wrap, and not all need have a send.
#[derive(Clone, Copy, Default)]
pub(super) struct Tickets {
    first: u32,
    end: u32,
}

impl Tickets {
    fn len(self) -> u32 {
        self.end.wrapping_sub(self.first)
    }

    fn iter(self) -> impl DoubleEndedIterator<Item = u32> {
        (0..self.len().min(WINDOW)).map(move |index| self.first.wrapping_add(index))
    }
}

#[derive(Clone, Copy, Default)]
struct SendQueue {
    tickets: Tickets,
    cq: usize,
    /// It has had a signalled send. Until then it may be one that completes them all.
    signals: bool,
}

pub(super) struct Counters {
    /// Sends, and queues, that were given up for want of room.
    pub(super) evicted: Counter,
    /// Sends that were not signalled, and that a later completion showed to be done.
    pub(super) retired: Counter,
    /// Signalled sends whose completion was never seen.
    pub(super) dropped: Counter,
}

impl Counters {
    pub(super) const fn new() -> Self {
        Self {
            evicted: Counter::new(),
            retired: Counter::new(),
            dropped: Counter::new(),
        }
    }
}

pub(super) struct Pending {
    queues: Table<usize, SendQueue>,
    sends: Table<(usize, u32), Sent>,
    counters: &'static Counters,
}

impl Pending {
    pub(super) fn new(queues: u32, sends: u32, counters: &'static Counters) -> Result<Self> {
        Ok(Self {
            queues: Table::new(queues, &counters.evicted)?,
            sends: Table::new(sends, &counters.evicted)?,
            counters,
        })
    }

    pub(super) fn len(&self) -> u64 {
        self.sends.len()
    }

    fn get(&self, qp: usize, ticket: u32) -> Option<Sent> {
        self.sends.update((qp, ticket), |entry| *entry)
    }

    /// Returns how many there were.
    fn remove(&self, qp: usize, tickets: Tickets) -> u64 {
        tickets
            .iter()
            .filter_map(|ticket| self.sends.remove((qp, ticket)))
            .count() as u64
    }

    fn with_queue(&self, qp: usize, f: impl FnOnce(&mut SendQueue)) {
        self.queues.update(qp, |entry| entry.as_mut().map(f));
    }

    /// Adds the requests of a post that is starting.
    pub(super) fn post(
        &self,
        route: Route,
        requests: impl ExactSizeIterator<Item = Request>,
        now: u64,
    ) -> Tickets {
        let count = requests.len() as u32;
        let (given, expired, signals) = self.queues.update(route.qp, |entry| {
            let queue = entry.get_or_insert_default();
            let Tickets { first, end } = queue.tickets;
            queue.cq = route.cq;
            queue.tickets.end = end.wrapping_add(count);
            queue.tickets.first = first.wrapping_add(queue.tickets.len().saturating_sub(WINDOW));
            let given = Tickets {
                first: end,
                end: queue.tickets.end,
            };
            (
                given,
                Tickets {
                    first,
                    end: queue.tickets.first,
                },
                queue.signals,
            )
        });
        if expired.len() > 0 {
            self.counters.evicted.add(self.remove(route.qp, expired));
        }

        let mut any_signalled = false;
        for (ticket, request) in given.iter().zip(requests) {
            let sent = Sent {
                address: request.address,
                wr_id: request.wr_id,
                posted: now,
                msg_len: request.msg_len,
                opcode: request.opcode,
                signalled: request.send_flags & ib::IB_SEND_SIGNALED as u32 != 0,
                overtaken: 0,
            };
            any_signalled |= sent.signalled;
            self.sends
                .update((route.qp, ticket), |entry| *entry = Some(sent));
        }
        if any_signalled && !signals {
            self.with_queue(route.qp, |queue| queue.signals = true);
        }
        given
    }

    /// Takes back the requests of a post from `bad_wr` on, or all if that is none of them.
    pub(super) fn withdraw(&self, qp: usize, given: Tickets, bad_wr: usize) {
        let is_bad = |&ticket: &u32| {
            self.get(qp, ticket)
                .is_some_and(|sent| sent.address == bad_wr)
        };
        let first = given.iter().find(is_bad).unwrap_or(given.first);
        let refused = Tickets { first, ..given };
        self.remove(qp, refused);
        // A consumer that keeps trying a full queue must not push its live sends out of the window.
        self.with_queue(qp, |queue| {
            if queue.tickets.end == given.end && queue.tickets.len() >= refused.len() {
                queue.tickets.end = first;
            }
        });
    }

    fn find(&self, qp: usize, queue: SendQueue, wr_id: u64, failed: bool) -> Option<u32> {
        let (mut unsignalled, mut passed) = (None, 0);
        for ticket in queue.tickets.iter() {
            let Some(sent) = self.get(qp, ticket) else {
                continue;
            };
            if sent.wr_id == wr_id {
                if sent.signalled || failed || !queue.signals {
                    return Some(ticket);
                }
                unsignalled = unsignalled.or(Some(ticket));
            }
            // Flushed receives look like failed sends, and come by the hundred.
            passed += u32::from(sent.signalled);
            if (failed || unsignalled.is_some()) && passed > MOST_OVERTAKEN.into() {
                break;
            }
        }
        unsignalled
    }

    /// Removes the send that a completion stands for, and the unsignalled ones before it.
    pub(super) fn complete(&self, route: Route, wr_id: u64, failed: bool) -> Option<Sent> {
        let qp = route.qp;
        let queue = self
            .queues
            .update(qp, |entry| *entry)
            .filter(|queue| queue.cq == route.cq)?;
        let ticket = self.find(qp, queue, wr_id, failed)?;
        let completed = self.sends.remove((qp, ticket))?;

        // What was overtaken moves up, so that the next search has no gap to cross.
        let mut first = ticket.wrapping_add(1);
        for earlier in (Tickets {
            end: ticket,
            ..queue.tickets
        })
        .iter()
        .rev()
        {
            match self.sends.remove((qp, earlier)) {
                None => {}
                Some(sent) if !sent.signalled => self.counters.retired.add(1),
                Some(sent) if sent.overtaken >= MOST_OVERTAKEN => self.counters.dropped.add(1),
                Some(sent) => {
                    let overtaken = sent.overtaken + 1;
                    first = first.wrapping_sub(1);
                    self.sends.update((qp, first), |entry| {
                        *entry = Some(Sent { overtaken, ..sent })
                    });
                }
            }
        }
        self.with_queue(qp, |queue| {
            // Another CPU may have moved it further meanwhile.
            if first.wrapping_sub(queue.tickets.first) <= queue.tickets.len() {
                queue.tickets.first = first;
            }
        });
        Some(completed)
    }

    /// Forgets a queue pair that is being destroyed, as its address will be used again.
    pub(super) fn forget(&self, qp: usize) {
        if let Some(queue) = self.queues.remove(qp) {
            self.remove(qp, queue.tickets);
        }
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_verbs_pending)]
mod tests {
    use super::*;

    const ROUTE: Route = Route { qp: 64, cq: 128 };

    /// Posts sends of the given `wr_id` and signalling. Address and length are the position.
    fn post(pending: &Pending, sends: &[(u64, bool)]) -> Tickets {
        let requests = sends
            .iter()
            .enumerate()
            .map(|(address, &(wr_id, signalled))| Request {
                address,
                wr_id,
                msg_len: address as u32,
                send_flags: if signalled {
                    ib::IB_SEND_SIGNALED as u32
                } else {
                    0
                },
                ..Default::default()
            });
        pending.post(ROUTE, requests, 0)
    }

    fn join(pending: &Pending, wr_id: u64, failed: bool) -> Option<u32> {
        pending
            .complete(ROUTE, wr_id, failed)
            .map(|sent| sent.msg_len)
    }

    #[test]
    fn a_success_retires_the_unsignalled_sends_before_it() -> Result {
        static COUNTERS: Counters = Counters::new();
        let (pending, before) = (Pending::new(4, 16, &COUNTERS)?, COUNTERS.retired.get());
        post(
            &pending,
            &[(7, false), (0, false), (7, true), (7, false), (7, true)],
        );
        assert_eq!(join(&pending, 7, false), Some(2));
        assert_eq!((pending.len(), COUNTERS.retired.get() - before), (2, 2));
        assert_eq!(
            [(); 3].map(|()| join(&pending, 7, true)),
            [Some(3), Some(4), None]
        );
        Ok(())
    }

    #[test]
    fn a_queue_may_complete_what_is_not_signalled() -> Result {
        static COUNTERS: Counters = Counters::new();
        let pending = Pending::new(4, 16, &COUNTERS)?;
        post(&pending, &[(1, false), (1, false)]);
        assert_eq!(join(&pending, 1, false), Some(0));
        post(&pending, &[(2, true)]);
        assert_eq!(
            [1, 2].map(|wr_id| join(&pending, wr_id, false)),
            [Some(1), Some(0)]
        );
        Ok(())
    }

    #[test]
    fn a_failed_receive_joins_nothing() -> Result {
        static COUNTERS: Counters = Counters::new();
        let pending = Pending::new(4, 16, &COUNTERS)?;
        post(&pending, &[(1, true)]);
        assert_eq!(pending.complete(Route { cq: 256, ..ROUTE }, 1, true), None);
        assert_eq!((join(&pending, 2, true), pending.len()), (None, 1));
        Ok(())
    }

    #[test]
    fn a_send_can_be_overtaken_but_not_for_ever() -> Result {
        static COUNTERS: Counters = Counters::new();
        let (pending, before) = (Pending::new(4, 16, &COUNTERS)?, COUNTERS.dropped.get());
        post(&pending, &[(1, true), (2, true), (3, true)]);
        assert_eq!(
            [3, 1].map(|wr_id| join(&pending, wr_id, false)),
            [Some(2), Some(0)]
        );
        for _ in 0..MOST_OVERTAKEN {
            assert_eq!(pending.len(), 1);
            post(&pending, &[(4, true)]);
            assert_eq!(join(&pending, 4, false), Some(0));
        }
        assert_eq!((pending.len(), COUNTERS.dropped.get() - before), (0, 1));
        Ok(())
    }

    #[test]
    fn refused_sends_are_withdrawn() -> Result {
        static COUNTERS: Counters = Counters::new();
        let pending = Pending::new(4, 16, &COUNTERS)?;
        pending.withdraw(ROUTE.qp, post(&pending, &[(1, true); 4]), 2);
        for _ in 0..WINDOW {
            pending.withdraw(ROUTE.qp, post(&pending, &[(1, true)]), 77);
        }
        assert_eq!(
            [(); 3].map(|()| join(&pending, 1, false)),
            [Some(0), Some(1), None]
        );
        Ok(())
    }

    #[test]
    fn a_queue_is_bounded_and_goes_with_its_queue_pair() -> Result {
        static COUNTERS: Counters = Counters::new();
        let (pending, before) = (
            Pending::new(4, 2 * WINDOW, &COUNTERS)?,
            COUNTERS.evicted.get(),
        );
        let start = Tickets {
            first: u32::MAX - 5,
            end: u32::MAX - 5,
        };
        post(&pending, &[]);
        pending.with_queue(ROUTE.qp, |queue| queue.tickets = start);
        for wr_id in 0..u64::from(WINDOW) + 3 {
            post(&pending, &[(wr_id, true)]);
        }
        assert_eq!(
            (pending.len(), COUNTERS.evicted.get() - before),
            (WINDOW.into(), 3)
        );
        assert_eq!(
            [2, 3].map(|wr_id| join(&pending, wr_id, false)),
            [None, Some(0)]
        );
        pending.forget(ROUTE.qp);
        assert_eq!(pending.len(), 0);
        Ok(())
    }
}
