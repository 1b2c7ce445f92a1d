// SPDX-License-Identifier: GPL-2.0

//! The sends of each queue pair that have not completed, oldest first.
//!
//! A completion names its request only by `wr_id`, which consumers reuse freely. It belongs to the
//! oldest send with that `wr_id` that is signalled, or to the oldest of any kind if it failed.
//!
//! A send is added as its post starts, because its completion can be polled before the post
//! returns. Such a completion is held until the post does return: if the provider refused that
//! send, the completion was another's.

mod queue;

use super::{
    slots::Far,
    work::{Request, Route},
};
use crate::hooks::{Counter, Table};
use kernel::prelude::*;
pub(super) use queue::Sent;
use queue::{Locked, Queue, Signalling, MAX_SENDS, SWEEP};

/// What a poll returned for a send.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Polled {
    pub(super) wr_id: u64,
    pub(super) time: u64,
    /// Its `enum ib_wc_status`.
    pub(super) status: u8,
}

impl Polled {
    pub(super) fn failed(self) -> bool {
        self.status != 0
    }
}

/// What became of a completion.
#[derive(Debug, PartialEq)]
pub(super) enum Join {
    Joined(Sent),
    /// [`Pending::accept`] or [`Pending::refuse`] will return it.
    Held,
    Unmatched,
}

/// A send that the provider accepted.
pub(super) struct Accepted {
    /// A completion is due for it.
    pub(super) signalled: bool,
    /// The send and its completion, if that came before the post returned.
    pub(super) completed: Option<(Sent, Polled)>,
}

pub(super) struct Counters {
    /// Sends, and queues, that were given up for want of room.
    pub(super) evicted: Counter,
    /// Sends that were not signalled, and that a later completion showed to be done. Each queue
    /// counts its own until [`Pending::settle`], or its end.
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

/// The send queues, by the address of their queue pair.
pub(super) struct Pending {
    queues: Table<usize, Queue>,
    /// An entry is changed only under the lock of its queue.
    far: Far<Sent>,
    counters: &'static Counters,
}

impl Pending {
    pub(super) fn new(queues: u32, sends: u32, counters: &'static Counters) -> Result<Self> {
        Ok(Self {
            queues: Table::outer(queues, &counters.evicted)?,
            far: Table::new(sends, &counters.evicted)?,
            counters,
        })
    }

    /// Removes every retired send. That can take long, so it is not for a handler.
    fn sweep_all(&self) {
        let unswept = |qp, own: &mut Queue| (own.swept < own.first).then_some(qp);
        for qp in self.queues.scan(unswept) {
            for _ in 0..=MAX_SENDS / SWEEP {
                if self.with_queue(qp, |queue| Some(queue.sweep(SWEEP))) != Some(true) {
                    break;
                }
            }
        }
    }

    /// Sweeps, so that the counters are up to date, and returns how many sends are open.
    pub(super) fn settle(&self) -> u64 {
        self.sweep_all();
        let near = self.queues.scan(|_, own| {
            self.locked(own).count_retired();
            Some(own.sends.near_len())
        });
        near.fold(self.far.len(), u64::saturating_add)
    }

    fn locked<'a>(&'a self, queue: &'a mut Queue) -> Locked<'a> {
        Locked {
            queue,
            far: &self.far,
            counters: self.counters,
        }
    }

    /// Returns what `f` makes of the queue, or `None` if it is not known.
    fn with_queue<R>(&self, qp: usize, f: impl FnOnce(&mut Locked<'_>) -> Option<R>) -> Option<R> {
        self.queues.change(qp, |queue| f(&mut self.locked(queue)))?
    }

    /// Adds a queue pair that has just been created.
    pub(super) fn create(&self, route: Route, signals_all: bool, now: u64) {
        let signalling = if signals_all {
            Signalling::All
        } else {
            Signalling::Flagged
        };
        self.queues.update(route.qp, |entry| {
            *entry = Some(Queue::new(route, signalling, now));
        });
    }

    /// Adds the requests of a post that is starting. Returns the `seq` of the first, which those of
    /// the others follow. Each must later be given to `accept` or to `refuse`.
    pub(super) fn post(
        &self,
        route: Route,
        requests: impl Iterator<Item = Request>,
        now: u64,
    ) -> u64 {
        self.queues.update(route.qp, |entry| {
            let queue = entry.get_or_insert_with(|| Queue::new(route, Signalling::Unknown, now));
            let first = queue.next_seq;
            let mut queue = self.locked(queue);
            requests.for_each(|request| queue.push(&request, now));
            first
        })
    }

    /// Notes that the provider took a send. Returns `None` if it was evicted or forgotten
    /// meanwhile.
    pub(super) fn accept(&self, qp: usize, seq: u64) -> Option<Accepted> {
        self.with_queue(qp, |queue| queue.accept(seq))
    }

    /// Removes a send that the provider did not take, which is cheapest for a chain's last.
    /// Returns the completion that it held, to be given to `complete` again.
    pub(super) fn refuse(&self, qp: usize, seq: u64) -> Option<Polled> {
        self.with_queue(qp, |queue| queue.refuse(seq))
    }

    /// Joins a completion to its send.
    pub(super) fn complete(&self, route: Route, polled: Polled) -> Join {
        // A failed receive looks like a failed send, but may come from another completion queue.
        self.with_queue(route.qp, |queue| {
            (queue.queue.cq == route.cq).then(|| queue.complete(polled))?
        })
        .unwrap_or(Join::Unmatched)
    }

    /// Forgets the sends of a queue pair that was reset.
    pub(super) fn reset(&self, qp: usize) {
        self.with_queue(qp, |queue| {
            queue.clear();
            Some(())
        });
    }

    /// Forgets a queue pair that is being destroyed, as its address will be used again.
    pub(super) fn destroy(&self, qp: usize) {
        self.queues.update(qp, |entry| {
            if let Some(queue) = entry {
                self.locked(queue).clear();
            }
            *entry = None;
        });
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
mod tests;
