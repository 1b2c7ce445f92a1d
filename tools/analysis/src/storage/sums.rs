// SPDX-License-Identifier: GPL-2.0

//! Requests that the kernel has summed, which is all that the light mode knows of them.

use super::{Name, Profiler};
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
    /// The RPC client, if the peer is known only by that.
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
