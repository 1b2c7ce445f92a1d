// SPDX-License-Identifier: GPL-2.0

//! What the storage protocols share: where a request's time goes, who suffers, and what is slow.

mod pace;
mod profile;
mod rules;
mod shares;
mod sums;
pub(crate) mod tasks;

pub(crate) use pace::Pace;
pub use profile::{Group, Profile, Slowest};
pub(crate) use profile::{Name, Profiler, Request, PROFILE};
pub(crate) use rules::slow;
pub(crate) use shares::{client_split, round_trip_below, Share, Shares};
pub(crate) use sums::{Bucket, Interval, Sum};
