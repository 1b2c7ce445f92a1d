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

pub(crate) mod current;
#[cfg(CONFIG_FPROBE)]
pub(crate) mod function;
mod group;
mod hook;
mod lock;
mod modules;
mod registry;
mod sensor;
mod stats;
mod sys;
mod table;
pub(crate) mod tracepoint;
pub(crate) mod view;

pub(crate) use group::Group;
pub(crate) use hook::Hook;
pub(crate) use registry::{Demand, Registration};
pub(crate) use sensor::{Hooks, Listing, Sensor, Sensors, Source};
pub(crate) use stats::{Counter, Stats};
pub(crate) use sys::{now, random};
pub(crate) use table::{Key, Table};
