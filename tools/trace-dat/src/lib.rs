// SPDX-License-Identifier: GPL-2.0

//! The kernel's binary trace pages, and trace-cmd's `trace.dat` files of them.
//!
//! libtracecmd refuses a file that was cut short and has no public writer, and those are the two
//! things that matter after an outage. This reader gives whatever is readable, in constant memory,
//! and trusts nothing in the file.

#![forbid(unsafe_code)]

mod copy;
mod format;
mod merge;
mod page;
mod page_writer;
mod print_fmt;
mod read;
mod write;

pub use copy::Copier;
pub use format::{Field, Format, Formats, Style, Value};
pub use merge::{Merge, Pages};
pub use page::{Layout, Record};
pub use page_writer::{PageWriter, COMMON_FIELDS, HEADER_EVENT, HEADER_PAGE};
pub use read::{is_recording, Ending, Gap, Recording};
pub use write::{Header, Writer};

const MAGIC: &[u8] = b"\x17\x08\x44tracing";

/// Begins the statistics in which a [`Writer`] says how many events its file holds.
const EVENT_COUNT: &str = "events in this file: ";

/// Begins the statistics in which a [`Copier`] says what was wrong with the original.
const INHERITED: &str = "the original's ";

/// Identifiers of options, which version 7 also gives to the sections that they point to.
mod id {
    pub const DONE: u16 = 0;
    pub const DATE: u16 = 1;
    pub const CPUSTAT: u16 = 2;
    pub const BUFFER: u16 = 3;
    pub const TRACECLOCK: u16 = 4;
    pub const UNAME: u16 = 5;
    pub const TSC2NSEC: u16 = 14;
    pub const HEADER_INFO: u16 = 16;
    pub const FTRACE_EVENTS: u16 = 17;
    pub const EVENT_FORMATS: u16 = 18;
    pub const CMDLINES: u16 = 21;
}

/// The events lost according to the text of a `per_cpu/cpuN/stats` file.
pub fn lost_in_stats(stats: &str) -> u64 {
    stats
        .lines()
        .filter_map(|line| line.split_once(':'))
        .filter(|(name, _)| matches!(*name, "overrun" | "commit overrun" | "dropped events"))
        .filter_map(|(_, value)| value.trim().parse().ok())
        .fold(0, u64::saturating_add)
}
