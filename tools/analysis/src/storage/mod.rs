// SPDX-License-Identifier: GPL-2.0

//! What the storage protocols share: where a request's time goes, who suffers, and what is slow.

pub(crate) mod module;
mod pace;
mod profile;
pub(crate) mod records;
mod rises;
mod rules;
mod shares;
mod sums;
pub(crate) mod tasks;

pub(crate) use pace::{Pace, SLOW};
pub use profile::{Group, Profile, Slowest};
pub(crate) use profile::{Name, Profiler, Request, PROFILE};
pub(crate) use rises::{Rises, Row};
pub(crate) use rules::slow;
pub(crate) use shares::{client_split, round_trip_below, Share, Shares};
pub(crate) use sums::{Interval, Sum};
