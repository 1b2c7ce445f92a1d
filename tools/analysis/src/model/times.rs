// SPDX-License-Identifier: GPL-2.0

//! Sums of requests, and of the parts of their time.

use serde::Serialize;

/// Nanoseconds for each of a protocol's shares. The first is the queue in front of the others.
pub(crate) type Split = [u64; 5];

/// One share of the requests' time.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub name: &'static str,
    pub label: &'static str,
    pub ns: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sums {
    pub count: u64,
    pub bytes: u64,
    pub latency: u64,
    pub split: Split,
}

impl Sums {
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.latency = self.latency.saturating_add(other.latency);
        for (own, other) in self.split.iter_mut().zip(other.split) {
            *own = own.saturating_add(other);
        }
    }

    pub fn mean(&self, sum: u64) -> u64 {
        sum / self.count.max(1)
    }
}

/// Slow requests that followed one another.
#[derive(Clone, Default)]
pub(crate) struct SlowRun {
    pub sums: Sums,
    /// The latency before, if they are slow by comparison.
    pub before: Option<u64>,
    pub start: u64,
    pub end: u64,
    /// The time in which any of them was outstanding.
    pub busy: u64,
}
