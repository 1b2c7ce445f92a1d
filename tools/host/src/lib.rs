// SPDX-License-Identifier: GPL-2.0

//! The state of this host, from sysfs, debugfs, netlink, the kernel log and RDS's info sockets.

mod ages;
pub mod counters;
pub mod devices;
mod ethernet;
mod files;
pub mod inventory;
pub mod kernel;
pub mod kmsg;
pub mod module;
mod namespaces;
pub mod netlink;
pub mod network;
mod notices;
mod qdiscs;
pub mod rds;
pub mod routes;
pub mod sample;
mod sampler;
mod sys;
pub mod trial;

pub use ages::Ages;
pub use files::{cgroup_of, is_loaded, names_in, read_text, DEBUGFS};
pub use notices::Notice;
pub use sampler::{Probe, Sampler};
pub use sys::{socket_address, uapi};
