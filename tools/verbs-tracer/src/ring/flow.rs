// SPDX-License-Identifier: GPL-2.0

//! The totals of the queue pairs that are too fast for single events.
//!
//! They are in the ring's memory, so they outlast a program that is killed, and can be read while
//! it hangs. They only rise, and each reader remembers how far it has told of them.

use super::log::{Log, Request};
use super::Ring;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// A summed send that takes this many nanoseconds or more gets events of its own.
pub const SLOW: u64 = 10_000_000;
/// The number of buckets for the latencies below [`SLOW`].
pub const BUCKETS: usize = bucket(SLOW) + 1;
/// The place of no flow.
pub const NO_FLOW: u64 = u64::MAX;

/// The least and the most requests in a log.
pub(super) const LOG_LENGTHS: (usize, usize) = (64, 1 << 15);
/// What [`Ring::end_flows`] adds to the era. It is above the number of flows.
pub(super) const ERA: u64 = 1 << 16;
/// Readers have this many nanoseconds to see the last totals of a flow, before another gets its room.
const REST: u64 = 5_000_000_000;

/// Each power of two has four buckets.
#[inline(always)]
const fn bucket(latency: u64) -> usize {
    let shift = (latency | 4).ilog2() - 2;
    4 * shift as usize + (latency >> shift) as usize
}

/// The latencies that a bucket counts.
pub fn bucket_bounds(bucket: usize) -> Range<u64> {
    let shift = (bucket / 4).saturating_sub(1);
    let start = (bucket - 4 * shift) as u64;
    start << shift..(start + 1) << shift
}

/// How often something has happened, a number that goes with it, and when it last did.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Tally<W = AtomicU64> {
    pub count: W,
    pub value: W,
    pub time: W,
}

impl Tally {
    /// Counts requests, and adds their bytes to the value.
    #[inline(always)]
    pub fn add(&self, count: u64, bytes: u64, now: u64) {
        self.count.fetch_add(count, Relaxed);
        self.value.fetch_add(bytes, Relaxed);
        self.time.store(now, Relaxed);
    }

    /// Makes the send `seq` the latest.
    #[inline(always)]
    pub fn mark(&self, seq: u64, now: u64) {
        self.value.store(seq, Relaxed);
        self.time.store(now, Relaxed);
    }
}

/// One life of a queue pair. `W` is an atomic in the ring, and `u64` in a reader's copy.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Flow<W = AtomicU64> {
    /// Zero before its first use, and odd while it passes to a queue pair. It rises with each.
    pub tenant: W,
    /// The [`Flow::requests`] of all earlier tenants.
    pub earlier: W,
    pub(super) era: W,
    pub thread: W,
    pub device: W,
    pub lqpn: W,
    /// Where its log starts among the ring's requests, and the log's length less one.
    pub(super) first: W,
    pub(super) mask: W,
    /// When the queue pair was reset or destroyed, or zero.
    pub closed: W,
    /// The position in the log below which a failure has left nothing to wait for.
    pub(super) abandoned: W,
    /// The position below which no more requests are given as having come before another.
    pub(super) described: W,
    /// The next position in the log.
    pub(super) head: W,
    /// The accepted sends, and their bytes.
    pub posts: Tally<W>,
    /// Those that use a receive of the peer's, and the `seq` of the latest.
    pub messages: Tally<W>,
    /// The posts that a full queue refused and that gave no event, and when one last gave an event.
    pub refusals: Tally<W>,
    /// The polled receives, and their bytes.
    pub receives: Tally<W>,
    /// A position below which every request is over.
    pub(super) tail: W,
    /// The successful sends that no bucket counts, and the `seq` of the latest completion.
    pub done: Tally<W>,
    /// The latency of that completion.
    pub latency: W,
    /// The count and the sum of the latencies in each bucket.
    pub buckets: [[W; 2]; BUCKETS],
}

impl Flow<u64> {
    /// The sends that have succeeded.
    pub fn operations(&self) -> u64 {
        let counts = self.buckets.iter().map(|[count, _]| *count);
        counts.fold(self.done.count, u64::wrapping_add)
    }

    /// The posts and receives that it has counted.
    pub fn requests(&self) -> u64 {
        self.posts.count.wrapping_add(self.receives.count)
    }
}

impl Flow {
    /// Counts a send that has succeeded in less than [`SLOW`].
    #[inline(always)]
    pub fn count_latency(&self, latency: u64) {
        if let Some([count, sum]) = self.buckets.get(bucket(latency)) {
            sum.fetch_add(latency, Relaxed);
            count.fetch_add(1, Relaxed);
        }
    }

    fn tallies(&self) -> [&Tally; 5] {
        [
            &self.posts,
            &self.messages,
            &self.refusals,
            &self.receives,
            &self.done,
        ]
    }

    /// Takes it from a queue pair that has long done with it, if its log has this `length`.
    fn take_over(&self, length: usize, era: u64, now: u64) -> bool {
        let (tenant, closed) = (self.tenant.load(Acquire), self.closed.load(Relaxed));
        let times = self.tallies().map(|tally| tally.time.load(Relaxed));
        let is_free = tenant != 0
            && tenant % 2 == 0
            && (closed != 0 || self.era.load(Relaxed) != era)
            && self.mask.load(Relaxed) >= length as u64 - 1
            && now.saturating_sub(times.into_iter().fold(closed, u64::max)) > REST;
        is_free
            && (self
                .tenant
                .compare_exchange(tenant, tenant + 1, AcqRel, Relaxed))
            .is_ok()
    }

    fn clear(&self) {
        let counts = [&self.posts, &self.receives].map(|tally| tally.count.load(Relaxed));
        for count in counts {
            self.earlier.fetch_add(count, Relaxed);
        }
        let tallies = self
            .tallies()
            .map(|own| [&own.count, &own.value, &own.time]);
        let positions = [&self.abandoned, &self.described, &self.head, &self.tail];
        let totals = self
            .buckets
            .iter()
            .flatten()
            .chain(tallies.into_iter().flatten());
        for word in totals.chain(positions).chain([&self.closed]) {
            word.store(0, Relaxed);
        }
    }
}

impl<'a> Ring<'a> {
    /// How many flows and logged requests a ring has with this many slots in a lane.
    pub(super) const fn room_for_flows(slots: usize) -> (usize, usize) {
        match slots {
            ..1024 => (0, 0),
            1024..65536 => (slots / 64, 4 * slots),
            _ => (1024, 4 * 65536),
        }
    }

    /// The flow at a place that [`Self::open_flow`] gave, unless that was another ring or era.
    #[inline(always)]
    pub fn log(&self, place: u64) -> Option<Log<'a>> {
        let number = place.wrapping_sub(self.header.era.load(Relaxed));
        let flow = self.flows.get(usize::try_from(number).ok()?)?;
        let (first, mask) = (flow.first.load(Relaxed), flow.mask.load(Relaxed));
        let requests = self.requests.get(first as usize..)?;
        let requests = requests.get(..usize::from(mask as u16) + 1)?;
        Some(Log { flow, requests })
    }

    /// Ends all flows, as completions may go unseen from now on.
    pub fn end_flows(&self) {
        self.header.era.fetch_add(ERA, Relaxed);
    }

    fn new_flow(&self, length: usize) -> Option<usize> {
        let take = |used: &AtomicU64, count: usize, room: usize| {
            let fits = |first: u64| first.saturating_add(count as u64) <= room as u64;
            let first = fits(used.load(Relaxed)).then(|| used.fetch_add(count as u64, Relaxed));
            first.filter(|&first| fits(first))
        };
        let first = take(&self.header.requests, length, self.requests.len())?;
        let number = take(&self.header.flows, 1, self.flows.len())? as usize;
        let flow = self.flows.get(number)?;
        flow.tenant.store(1, Relaxed);
        flow.first.store(first, Relaxed);
        flow.mask.store(length as u64 - 1, Relaxed);
        Some(number)
    }

    /// Finds room for the totals of a queue pair with a send queue of `depth`, and returns its place.
    pub fn open_flow(
        &self,
        (thread, device, lqpn): (u32, u16, u32),
        depth: usize,
        now: u64,
    ) -> Option<u64> {
        let length = (depth + depth / 2).next_power_of_two();
        let length = length.clamp(LOG_LENGTHS.0, LOG_LENGTHS.1);
        let era = self.header.era.load(Relaxed);
        let used = self.header.flows.load(Relaxed) as usize;
        let mut flows = self.flows.iter().take(used);
        let old = flows.position(|flow| flow.take_over(length, era, now));
        let place = era.wrapping_add(old.or_else(|| self.new_flow(length))? as u64);
        let flow = self.flows.get(place.wrapping_sub(era) as usize)?;
        if let Some(log) = self.log(place).filter(|_| old.is_some()) {
            flow.clear();
            log.requests.iter().for_each(Request::clear);
        }
        flow.era.store(era, Relaxed);
        flow.thread.store(thread.into(), Relaxed);
        flow.device.store(device.into(), Relaxed);
        flow.lqpn.store(lqpn.into(), Relaxed);
        flow.tenant.fetch_add(1, Release);
        Some(place)
    }
}
