// SPDX-License-Identifier: GPL-2.0

//! Attaches to drivers on demand, and gives safe code what they pass.
//!
//! A [`Source`] is a set of [`Sensor`]s, and a sensor is some state and the hooks that feed it. A
//! sensor is attached, with all of its hooks and with new state, while one of its events is enabled
//! and its drivers are loaded. So its state never outlives a stretch in which it was blind. Only
//! a [`Group`] of optional hooks can come and go by itself, with its driver.
//!
//! Handlers run wherever the driver does, hard interrupts included. They must not sleep, allocate,
//! panic or loop without a bound.

#[cfg(CONFIG_FPROBE)]
pub(crate) mod function;
mod group;
mod lock;
mod modules;
mod registry;
mod sensor;
mod stats;
mod table;
pub(crate) mod tracepoint;
pub(crate) mod view;

pub(crate) use group::Group;
pub(crate) use lock::IrqLock;
pub(crate) use registry::{Demand, Registration};
pub(crate) use sensor::{Hook, Hooks, Sensor, Sensors, Source};
pub(crate) use stats::{Counter, Stats};
pub(crate) use table::Table;

/// A number that cannot be guessed.
pub(crate) fn random() -> u64 {
    // SAFETY: It has no requirement.
    unsafe { kernel::bindings::get_random_u64() }
}

/// The monotonic clock, in nanoseconds.
pub(crate) fn now() -> u64 {
    // SAFETY: It can be called in any context but an NMI, which no hook runs in.
    (unsafe { kernel::bindings::ktime_get() }) as u64
}
