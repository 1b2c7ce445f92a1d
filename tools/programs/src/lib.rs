// SPDX-License-Identifier: GPL-2.0

//! The events of the traced programs on this host, as the pages of one more CPU.
//!
//! Each program has a ring in shared memory, which [`rdma_trace_verbs::ring`] describes. One that
//! starts later hands it to the `listener`, and the `scanner` finds the others. The [`Reader`]
//! merges them by time, and [`Programs`] is all three together.
//!
//! Root reads every user's, so nothing in a ring is trusted. The kernel says which `process` has
//! it, events are checked against the host's `inventory`, and each user has a `budget` of time.

#![forbid(unsafe_code)]

mod budget;
mod caveats;
mod formats;
mod history;
mod host;
mod inventory;
mod job;
mod listener;
mod open;
mod process;
mod program;
mod reader;
mod scanner;
mod shares;
mod sums;

pub use formats::{formats, is_sum, Want, SYSTEM};
pub use host::Programs;
pub use job::JobId;
pub use listener::is_listening;
pub use open::Found;
pub use reader::Reader;
