// SPDX-License-Identifier: GPL-2.0

//! Hosts with adapters that the lab lacks. They are models, made from the drivers' sources.
//!
//! A [`Host`] has the files of sysfs and the answers of netlink, and a job that moves its counters.
//! [`Watch`] gives it to the real sampler and analysis in simulated time, and [`Host::run`] to the
//! real command in real time.

pub mod campaign;
pub mod drivers;
mod faults;
mod host;
mod jobs;
mod kernel;
mod netlink;
mod sandbox;
mod sysfs;
mod watch;

pub use faults::Fault;
pub use host::{Answers, Host, State};
pub use jobs::Job;
pub use watch::{Mode, Watch};
