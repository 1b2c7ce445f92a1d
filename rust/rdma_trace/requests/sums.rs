// SPDX-License-Identifier: GPL-2.0

//! The sums of one flow.

use super::{flow::Name, Flow, Operation, Request, Times};
use kernel::fmt;

/// Bucket `n` is for latencies below 2^(12 + 2n) nanoseconds, and the last for all others.
const BUCKETS: usize = 13;

#[derive(Clone)]
pub(crate) struct Sums {
    pub(crate) name: Name,
    errors: u64,
    bytes: u64,
    pub(crate) times: Times,
    /// The number of requests, and the sum of their latencies.
    buckets: [(u64, u64); BUCKETS],
}

fn bucket(latency: u64) -> usize {
    let bits = u64::BITS - (latency >> 12).leading_zeros();
    (bits.div_ceil(2) as usize).min(BUCKETS - 1)
}

impl Sums {
    pub(crate) fn new(operation: Operation) -> Self {
        Self {
            name: operation.name(),
            errors: 0,
            bytes: 0,
            times: Times::default(),
            buckets: [(0, 0); BUCKETS],
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.buckets.iter().all(|&(count, _)| count == 0)
    }

    #[inline]
    pub(crate) fn add(&mut self, request: &Request) {
        self.errors = self.errors.wrapping_add(request.has_failed().into());
        self.bytes = self.bytes.wrapping_add(request.bytes.into());
        for (sum, time) in self.times.iter_mut().zip(request.times) {
            *sum = sum.wrapping_add(time);
        }
        if let Some((count, sum)) = self.buckets.get_mut(bucket(request.latency())) {
            (*count, *sum) = (count.wrapping_add(1), sum.wrapping_add(request.latency()));
        }
    }

    /// Writes `ROLE PEER OPERATION ERRORS BYTES TIMES`, and `BUCKET:COUNT:NS` for each in use.
    pub(crate) fn show(
        &self,
        flow: &Flow,
        times: impl core::fmt::Display,
        out: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        flow.show(&self.name, out)?;
        write!(out, " {} {} {times}", self.errors, self.bytes)?;
        for (index, (count, sum)) in self.buckets.iter().enumerate() {
            if *count != 0 {
                write!(out, " {index}:{count}:{sum}")?;
            }
        }
        writeln!(out)
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_sums)]
mod tests {
    use super::*;

    #[test]
    fn buckets_end_at_powers_of_four() {
        let latencies = [0, 4095, 4096, 16383, 16384, (1 << 34) - 1, 1 << 34, !0];
        assert_eq!(latencies.map(bucket), [0, 0, 1, 1, 2, 11, 12, 12]);
    }
}
