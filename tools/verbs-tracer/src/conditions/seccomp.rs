// SPDX-License-Identifier: GPL-2.0

//! Seccomp filters, which may kill the program for a system call that only the tracer makes.
//!
//! A process cannot read its filters. So the tracer makes no system call under a filter, unless
//! `rdma-trace` has tried those calls under it.

use crate::sys;
use crate::util::{os, procfs};
use std::ffi::{c_int, CStr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The environment variable that gives the number of filters that are known to allow the tracer.
pub const VARIABLE: &CStr = c"RDMA_TRACE_SECCOMP_FILTERS";

static FILTERED: AtomicBool = AtomicBool::new(false);
static TRUSTED: AtomicBool = AtomicBool::new(false);

/// How many filters this thread has. Before Linux 5.9, or without /proc, any number counts as one.
pub fn filters() -> u64 {
    const STATUS: &str = "/proc/thread-self/status";
    let counted = procfs::number(STATUS, "Seccomp_filters:", 10);
    let mode = || procfs::number(STATUS, "Seccomp:", 10).map(|mode| mode.min(1));
    // SAFETY: The operation takes no arguments.
    let asked = || u64::from(unsafe { sys::prctl(sys::PR_GET_SECCOMP as c_int) } > 0);
    counted.or_else(mode).unwrap_or_else(asked)
}

/// Whether there is known to be a filter that has not been tried.
pub fn is_filtered() -> bool {
    FILTERED.load(Relaxed)
}

pub fn set_filtered() {
    FILTERED.store(true, Relaxed);
}

/// Has the inherited filters ignored, in the process that tries them.
pub fn trust_filters() {
    TRUSTED.store(true, Relaxed);
}

/// As [`is_filtered`], but finds an inherited filter too. That has let the dynamic linker open and
/// read files, which is all that this does.
pub fn look_for_filter() -> bool {
    let tried = || os::with_variable(VARIABLE, |count| count.to_str()?.parse().ok());
    if !is_filtered() && !TRUSTED.load(Relaxed) && filters() > tried().unwrap_or(0) {
        set_filtered();
    }
    is_filtered()
}
