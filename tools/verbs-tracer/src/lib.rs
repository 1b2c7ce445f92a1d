// SPDX-License-Identifier: GPL-2.0

//! Traces any libibverbs program from a preloaded library.
//!
//! libibverbs' data path is inline calls through function tables, which no symbol interposition
//! sees. So `exports` wraps the few functions that make objects, and `hooks` patches those objects'
//! tables. `trace` decides what events the data path gives to the `sinks`, and `control` what the
//! calls that make and change objects give. `ring` is the shared memory of one of the sinks,
//! which also holds the totals of the queue pairs that are too fast for events.
//! `conditions` keeps all of that within the program's limits and its sandbox.
//!
//! The crate is compiled twice. With `cfg(preload)` it is the shared library. Without, it is what
//! the `rdma-trace` command links: it interposes nothing, and holds the shared library as
//! [`IMAGE`].

// A panic would abort the traced program.
#![cfg_attr(
    not(test),
    deny(
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::panic,
        clippy::unwrap_used
    )
)]

mod conditions;
mod control;
#[doc(hidden)]
pub mod dlsym;
pub mod events;
#[doc(hidden)]
pub mod exports;
mod hooks;
mod loader;
mod loss;
mod objects;
mod pending;
pub mod ring;
mod sinks;
mod sys;
mod trace;
mod util;
mod verbs;

pub use conditions::descriptor::LOWEST_FD;
pub use conditions::seccomp::{filters as seccomp_filters, VARIABLE as SECCOMP_VARIABLE};
pub use conditions::untraced::{Untraced, VARIABLE as UNTRACED_VARIABLE};
pub use sinks::lttng::session_daemon_listens;
pub use sinks::rehearse;
pub use sinks::user_events::{name as event_name, Registration};
pub use sys::{IBV_QPS_ERR as QP_ERROR, IBV_QPS_RESET as QP_RESET};
pub use util::os::{clock_offset, now};

/// The environment variable that limits the sinks to those it lists, with commas between them.
pub const SINKS_VARIABLE: &str = "RDMA_TRACE_SINKS";

/// The environment variable that says that user_events could be used where the program was started.
/// A process that then cannot use it says so when it exits.
pub const EXPECTED_VARIABLE: &str = "RDMA_TRACE_EXPECT_USER_EVENTS";

/// The environment variable that gives the most bytes for each lane of a process's ring.
pub const BUFFER_VARIABLE: &str = "RDMA_TRACE_BUFFER_BYTES";

/// The environment variable that says whether events are written to the ring while nothing reads
/// it: 1 for always, and 0 for never. Otherwise they are, until they first come fast.
pub const HISTORY_VARIABLE: &str = "RDMA_TRACE_HISTORY";

/// The file name of the shared library.
pub const LIBRARY_NAME: &str = "librdma_trace_verbs.so";

/// The contents of the shared library.
#[cfg(not(preload))]
pub static IMAGE: &[u8] = include_bytes!(env!("VERBS_LIBRARY"));

/// Whether a send with this opcode uses a receive of its peer's.
pub fn is_message(opcode: u32) -> bool {
    use sys::{
        IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_SEND_WITH_INV,
    };
    matches!(
        opcode,
        IBV_WR_RDMA_WRITE_WITH_IMM | IBV_WR_SEND | IBV_WR_SEND_WITH_IMM | IBV_WR_SEND_WITH_INV
    )
}

/// Whether a completion with this opcode is a receive's.
pub fn is_receive(opcode: u32) -> bool {
    trace::Kind::of(opcode) == trace::Kind::Receive
}
