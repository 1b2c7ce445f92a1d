// SPDX-License-Identifier: GPL-2.0

//! Following which events of a block are wanted.

use kernel::{
    prelude::*,
    sync::atomic::{Acquire, Atomic, Full},
};

/// Follows the enabling and disabling of the events of a `#[watcher(Type)] system`.
///
/// It is for a module that must attach to something else to have anything to report. Each event of
/// the block gains `event::wanted()`. Both functions can be called before the module's `init` and
/// after it has been dropped.
///
/// perf refuses even to count such an event for a user who may not trace the kernel.
pub trait Watcher {
    /// An event is getting its first probe or losing its last, whoever asked.
    ///
    /// This may sleep, but runs under `tracepoints_mutex`, so it cannot add or remove a probe.
    fn changing();

    /// tracefs or perf has enabled or disabled an event, and is waiting for this to return.
    ///
    /// This may sleep and add probes. It runs under `event_mutex`. An error undoes the enabling and
    /// reaches the user. BPF raw tracepoints and probes in Rust cause [`Watcher::changing`] alone.
    fn settled() -> Result;
}

/// Whether a watched event has a probe.
pub struct Demand(Atomic<bool>);

impl Demand {
    /// Starts with no probe.
    #[inline]
    #[expect(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(Atomic::new(false))
    }

    /// Returns what was last set.
    #[inline]
    pub fn get(&self) -> bool {
        self.0.load(Acquire)
    }

    /// Records the change, and then tells `W` of it.
    pub fn set<W: Watcher>(&self, wanted: bool) {
        // Fully ordered: a watcher that is just starting sees this, or `changing` sees it started.
        self.0.xchg(wanted, Full);
        W::changing();
    }
}
