// SPDX-License-Identifier: GPL-2.0

//! Turns the rises of a ring's totals into events.
//!
//! Each event has the time of the last request that it counts. So it comes before the failure, the
//! destruction or the exit that followed those requests, as their own events would have.

use rdma_trace_verbs::events::{Event, SummedDone, SummedLatency, SummedMessages, SummedPosts};
use rdma_trace_verbs::events::{SummedReceives, SummedRefusals, SummedWait};
use rdma_trace_verbs::ring::{bucket_bounds, Entry, Flow, Outstanding, RingFile, Tally};
use rdma_trace_verbs::ring::{BUCKETS, SLOW};

/// The count of messages or receives that began before the reader came.
const UNKNOWN: u32 = u32::MAX;

/// The start and the end of a round, on the program's clock.
#[derive(Clone, Copy)]
pub struct Round {
    pub since: u64,
    pub until: u64,
}

/// How far the events have told of one flow.
#[derive(Clone)]
struct Told {
    tenant: u64,
    /// The requests of the flow's earlier tenants.
    earlier: u64,
    /// Whether it had ended before the reader came, and when its last post before that was.
    is_past: bool,
    skipped_until: u64,
    /// Whether the next round tells of its past.
    is_recalled: bool,
    posts: Tally<u64>,
    messages: Tally<u64>,
    refusals: Tally<u64>,
    receives: Tally<u64>,
    /// Its count is that of all operations.
    done: Tally<u64>,
    buckets: [[u64; 2]; BUCKETS],
    wait: Option<Outstanding>,
}

/// Moves `told` towards `total` by at most `most`, and returns by how much.
fn rise(told: &mut u64, total: u64, most: u64) -> u64 {
    let rise = total.saturating_sub(*told).min(most);
    *told += rise;
    rise
}

/// Returns the time and the count for an event, if `total` has anything new.
///
/// A time beyond `until` is given again in a later round, as it is compared with other flows' times.
fn advance(told: &mut Tally<u64>, total: &Tally<u64>, until: u64) -> Option<(u64, u32)> {
    let count = rise(&mut told.count, total.count, (UNKNOWN - 1).into()) as u32;
    let is_later = rise(&mut told.time, total.time.min(until), u64::MAX) > 0;
    (count > 0 || is_later).then_some((told.time, count))
}

/// Collects the events of one flow.
struct Events<'a> {
    flow: &'a Flow<u64>,
    entries: &'a mut Vec<Entry>,
}

impl Events<'_> {
    fn add<E: Event>(&mut self, time: u64, event: E) {
        let mut entry = Entry {
            time,
            thread: self.flow.thread as u32,
            device: self.flow.device as u16,
            id: E::ID as u16,
            ..Entry::default()
        };
        entry.fields.as_flattened_mut()[..size_of::<E>()].copy_from_slice(event.bytes());
        self.entries.push(entry);
    }
}

impl Told {
    const NOTHING: Self = {
        let zero = Tally {
            count: 0,
            value: 0,
            time: 0,
        };
        Self {
            tenant: 0,
            earlier: 0,
            is_past: false,
            skipped_until: 0,
            is_recalled: false,
            posts: zero,
            messages: zero,
            refusals: zero,
            receives: zero,
            done: zero,
            buckets: [[0; 2]; BUCKETS],
            wait: None,
        }
    };

    fn everything(flow: &Flow<u64>) -> Self {
        Self {
            tenant: flow.tenant,
            earlier: flow.earlier,
            is_past: flow.closed != 0,
            skipped_until: flow.posts.time,
            is_recalled: false,
            posts: flow.posts,
            messages: flow.messages,
            refusals: flow.refusals,
            receives: flow.receives,
            done: Tally {
                count: flow.operations(),
                ..flow.done
            },
            buckets: flow.buckets,
            wait: None,
        }
    }

    /// Starts anew if the flow has passed to another queue pair. Returns how many requests that hid.
    fn follow(&mut self, flow: &Flow<u64>) -> u64 {
        if self.tenant == flow.tenant {
            return 0;
        }
        let told = [self.posts.count, self.receives.count];
        let told = told.into_iter().fold(self.earlier, u64::saturating_add);
        *self = Self {
            tenant: flow.tenant,
            earlier: flow.earlier,
            ..Self::NOTHING
        };
        flow.earlier.saturating_sub(told)
    }

    fn tell_counts(&mut self, events: &mut Events, until: u64) {
        let (flow, lqpn) = (events.flow, events.flow.lqpn as u32);
        let is_recalled = std::mem::take(&mut self.is_recalled);
        let known = |count| if is_recalled { UNKNOWN } else { count };
        if let Some((time, count)) = advance(&mut self.posts, &flow.posts, until) {
            let bytes = rise(&mut self.posts.value, flow.posts.value, u64::MAX);
            events.add(time, SummedPosts { lqpn, count, bytes });
        }
        if let Some((time, count)) = advance(&mut self.messages, &flow.messages, until) {
            let (count, seq) = (known(count), flow.messages.value);
            events.add(time, SummedMessages { lqpn, count, seq });
        }
        if let Some((time, count)) = advance(&mut self.refusals, &flow.refusals, until) {
            events.add(time, SummedRefusals { lqpn, count });
        }
        if let Some((time, count)) = advance(&mut self.receives, &flow.receives, until) {
            let bytes = rise(&mut self.receives.value, flow.receives.value, u64::MAX);
            let count = known(count);
            events.add(time, SummedReceives { lqpn, count, bytes });
        }
        let done = Tally {
            count: flow.operations(),
            ..flow.done
        };
        if let Some((time, count)) = advance(&mut self.done, &done, until) {
            self.tell_latencies(events, time);
            let (seq, lat_ns) = (done.value, flow.latency);
            let event = SummedDone {
                lqpn,
                count,
                seq,
                lat_ns,
            };
            events.add(time, event);
        }
    }

    /// A count and its sum are not read at one moment, so the sum is kept within what the count allows.
    fn tell_latencies(&mut self, events: &mut Events, time: u64) {
        let (flow, lqpn) = (events.flow, events.flow.lqpn as u32);
        for (bucket, ([count, sum], total)) in self.buckets.iter_mut().zip(flow.buckets).enumerate()
        {
            let count = rise(count, total[0], u32::MAX.into());
            if count > 0 {
                let bounds = bucket_bounds(bucket);
                let sum_ns = total[1].saturating_sub(*sum);
                let sum_ns = sum_ns.clamp(count * bounds.start, count * (bounds.end - 1));
                *sum = sum.saturating_add(sum_ns);
                let count = count as u32;
                let event = SummedLatency {
                    lqpn,
                    count,
                    sum_ns,
                };
                events.add(time, event);
            }
        }
    }

    /// A wait is told only once it is slow, since its end then has an event of its own.
    fn tell_wait(&mut self, events: &mut Events, found: Option<Outstanding>, round: Round) {
        let (closed, lqpn) = (events.flow.closed, events.flow.lqpn as u32);
        let is_closed = (1..=round.until).contains(&closed);
        let end = if is_closed { closed } else { round.until };
        let due = |wait: &Outstanding| wait.oldest.posted.saturating_add(SLOW).max(round.since);
        let wait = found.filter(|wait| due(wait) <= end);
        if let Some(wait) = wait.filter(|wait| self.wait != Some(*wait)) {
            let send = &wait.oldest;
            let event = SummedWait {
                wr_id: send.wr_id,
                lqpn,
                count: wait.count,
                opcode: send.opcode(),
                msg_len: send.msg_len(),
                seq: send.seq(),
                rkey: send.rkey(),
                remote_addr: send.remote_addr,
                age_ns: due(&wait) - send.posted,
                needs_receive: wait.needs_receive.into(),
                inherited: (send.posted <= self.skipped_until).into(),
            };
            events.add(due(&wait), event);
            self.wait = Some(wait);
        }
        if (wait.is_none() || is_closed) && self.wait.take().is_some() {
            let none = SummedWait {
                lqpn,
                count: 0,
                ..SummedWait::default()
            };
            events.add(
                if is_closed {
                    closed
                } else {
                    round.since.min(end)
                },
                none,
            );
        }
    }
}

/// A reader's place in the flows of one ring.
#[derive(Default)]
pub struct Sums {
    flows: Vec<Told>,
}

/// What a round has found in the flows.
#[derive(Default)]
pub struct Rises {
    /// In order of time.
    pub entries: Vec<Entry>,
    /// The requests whose totals were replaced before they were read.
    pub lost: u64,
    /// The work that it took, as a number of slots.
    pub examined: u64,
}

impl Sums {
    /// Leaves out what has been counted so far.
    pub fn skip_past(&mut self, file: &RingFile) {
        let skipped = |flow: Option<_>| flow.as_ref().map_or(Told::NOTHING, Told::everything);
        self.flows = file.flows().map(skipped).collect();
    }

    /// Has the next round give the times of the latest requests, though it does not count them.
    pub fn recall(&mut self) {
        for told in self.flows.iter_mut().filter(|told| !told.is_past) {
            told.is_recalled = true;
            (told.posts.time, told.messages.time) = (0, 0);
            (told.receives.time, told.done.time) = (0, 0);
        }
    }

    /// Call this after the end of the round has passed.
    pub fn read(&mut self, file: &RingFile, round: Round) -> Rises {
        let (mut rises, mut budget) = (Rises::default(), file.ring().log_capacity());
        for (number, flow) in file.flows().enumerate() {
            if number == self.flows.len() {
                self.flows.push(Told::NOTHING);
            }
            rises.examined += 1;
            let (Some(flow), told) = (&flow, &mut self.flows[number]) else {
                continue;
            };
            rises.lost = rises.lost.saturating_add(told.follow(flow));
            let entries = &mut rises.entries;
            let events = &mut Events { flow, entries };
            told.tell_counts(events, round.until);
            let is_over = (1..round.since).contains(&flow.closed);
            let found = (!is_over).then(|| file.outstanding(flow, &mut budget));
            told.tell_wait(events, found.flatten(), round);
        }
        rises.entries.sort_by_key(|entry| entry.time);
        rises.examined += rises.entries.len() as u64 + file.ring().log_capacity() - budget;
        rises
    }
}
