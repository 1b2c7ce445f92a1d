// SPDX-License-Identifier: GPL-2.0

//! Requests that the kernel has summed: all in the light mode, and otherwise most of a fast flow.

use super::{profile::Counts, Name, Profiler};
use crate::model::{Model, Slot, Split};
use serde::{Deserialize, Serialize};

/// A number of requests, and the sum of their latencies in nanoseconds.
pub type Bucket = (u64, u64);

/// Requests that were answered since the previous sample. A provider that cannot tell the
/// operations' latencies apart gives `latencies` in one of these, and the rest in others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sum {
    /// The peer's address, with the port if it is a server. Empty if it is not known.
    pub peer: String,
    /// The RPC client, or the NVMe controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<u32>,
    /// The histogram. Each bucket is within a factor of four.
    pub latencies: Vec<Bucket>,
    /// Empty if it is not known, and then so are `requests` and `errors`.
    pub operation: String,
    pub requests: Bucket,
    pub errors: u64,
    pub bytes: u64,
    /// The part of the latencies that came before they were sent.
    pub queued_ns: u64,
    /// The module's four other times, whose meanings are the protocol's.
    #[serde(skip_serializing_if = "is_zero")]
    pub later_ns: [u64; 4],
}

fn is_zero(times: &[u64; 4]) -> bool {
    *times == [0; 4]
}

/// A sum is put on the timeline in this many parts, as the time between two samples is long there.
const PARTS: u64 = 16;

impl Sum {
    /// Counts requests that were too fast for records of their own. None of them failed or was
    /// slow, and the flow's other requests show how it moved. `split` is that of the mean request,
    /// from its latency and its bytes.
    pub fn count_beside_records(
        &self,
        (model, slot): (&mut Model, Slot),
        profiler: &mut Profiler,
        (operation, mount): (Name, Option<u32>),
        split: impl FnOnce(u64, u64) -> Split,
    ) {
        let ((count, latency), life) = (self.requests, &mut model.lives[slot]);
        if count == 0 {
            return;
        }
        let since = model.host.previous_sample.max(model.start);
        for &(count, ns) in self.latencies.iter().filter(|(count, _)| *count > 0) {
            life.recent.latency.record_many(count, ns);
            for part in 0..PARTS {
                let time = since + model.now.saturating_sub(since) / PARTS * (part + 1);
                let share = count / PARTS + u64::from(part < count % PARTS);
                model
                    .timeline
                    .operations(time, &life.subject, ns / count, share);
            }
        }
        life.recent.ops = life.recent.ops.saturating_add(count);
        life.recent.bytes = life.recent.bytes.saturating_add(self.bytes);
        let split = split(latency / count, self.bytes / count);
        profiler.add_unrecorded(
            (operation, mount),
            self,
            split.map(|mean| mean.saturating_mul(count)),
        );
    }

    /// The mean of each of the module's five times.
    pub fn times(&self) -> Split {
        let [a, b, c, d] = self.later_ns;
        [self.queued_ns, a, b, c, d].map(|sum| sum / self.requests.0.max(1))
    }

    pub(super) fn counts(&self) -> Counts {
        let longest = self.latencies.iter().chain([&self.requests]);
        Counts {
            count: self.requests.0,
            bytes: self.bytes,
            errors: self.errors,
            total_ns: self.requests.1,
            max_ns: longest
                .map(|(count, ns)| ns / count.max(&1))
                .fold(0, u64::max),
        }
    }
}

/// All that one connection did between two samples.
#[derive(Default)]
pub(crate) struct Interval {
    pub count: u64,
    pub latency: u64,
    pub queued: u64,
    pub bytes: u64,
    /// The bucket with the highest mean.
    longest: Bucket,
    /// Whether `queued` is known.
    has_operations: bool,
}

impl Interval {
    /// Counts the requests of one connection.
    pub fn count(model: &mut Model, slot: Slot, profiler: &mut Profiler, sums: &[Sum]) -> Self {
        let (mut all, traffic) = (Self::default(), &mut model.lives[slot].recent);
        for sum in sums {
            for &(count, ns) in sum.latencies.iter().filter(|(count, _)| *count > 0) {
                traffic.latency.record_many(count, ns);
                all.count = all.count.saturating_add(count);
                all.latency = all.latency.saturating_add(ns);
                if ns / count >= all.longest.1 / all.longest.0.max(1) {
                    all.longest = (count, ns);
                }
            }
            all.bytes = all.bytes.saturating_add(sum.bytes);
            all.queued = all.queued.saturating_add(sum.queued_ns);
            if !sum.operation.is_empty() {
                all.has_operations = true;
                profiler.add_operations(Name::new(sum.operation.as_bytes()), sum);
            }
        }
        traffic.ops = traffic.ops.saturating_add(all.count);
        traffic.bytes = traffic.bytes.saturating_add(all.bytes);
        all
    }

    /// How long a request is known to have waited, other than in a queue that moved. Call it before
    /// [`Interval::close`].
    pub fn wait(&self, model: &Model, slot: Slot) -> u64 {
        let (moved, (count, ns)) = (model.lives[slot].last_done.1, self.longest);
        let since_sent = ns.saturating_sub(self.queued) / count.max(1);
        let pause = (ns / count.max(1)).min(model.host.previous_sample.saturating_sub(moved));
        pause.max(since_sent * u64::from(self.has_operations))
    }

    /// Notes that the connection moved, and tests whether it is slow. `split` is that of `latency`.
    pub fn close(&self, model: &mut Model, slot: Slot, profiler: &mut Profiler, split: Split) {
        if self.count > 0 {
            let is_stall = self.wait(model, slot) >= model.settings.stall_after;
            profiler.add_interval(model, slot, self, split, !is_stall);
            let submitted = model.now.saturating_sub(self.latency / self.count);
            model.lives[slot].last_done = (submitted, model.now);
        }
    }
}
