// SPDX-License-Identifier: GPL-2.0

//! The cases that a guest cannot produce at will: races, limits, long runs, hardware that is not
//! at hand, and hosts that disagree. The command's tests hold the real recordings.

mod coverage;
mod devices;
mod hangs;
mod host;
mod light;
mod nvme;
mod protocols;
mod qps;
mod setup;
mod speed;
mod sums;
