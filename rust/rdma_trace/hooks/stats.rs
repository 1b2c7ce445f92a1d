// SPDX-License-Identifier: GPL-2.0

//! The figures in debugfs's `rdma_trace/stats`.

#![deny(unsafe_code)]

use kernel::{
    fmt,
    sync::atomic::{Atomic, Relaxed},
};

/// A count since the module was loaded.
pub(crate) struct Counter(Atomic<u64>);

impl Counter {
    pub(crate) const fn new() -> Self {
        Self(Atomic::new(0))
    }

    pub(crate) fn add(&self, count: u64) {
        self.0.add(count, Relaxed);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// Writes one source's lines.
pub(crate) struct Stats<'a, 'f> {
    pub(super) source: &'static str,
    pub(super) out: &'a mut fmt::Formatter<'f>,
}

impl Stats<'_, '_> {
    /// Writes `SOURCE.NAME VALUE`.
    ///
    /// Readers take a name that ends in `missed`, `evicted`, `truncated` or `dropped` for a loss.
    pub(crate) fn put(&mut self, name: &str, value: u64) -> fmt::Result {
        writeln!(self.out, "{}.{name} {value}", self.source)
    }
}
