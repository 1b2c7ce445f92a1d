// SPDX-License-Identifier: GPL-2.0

//! The process's resource limits, and the tracer's share of those on memory.

use crate::sys::{self, __rlimit_resource as Resource};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A mapping takes at most one part in this many of a limit, whether or not it comes to be used.
const MAPPING_SHARE: usize = 64;
/// All queue pairs' tables together take at most one part in this many.
const TABLE_SHARE: usize = 16;

static TABLE_LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
static TABLE_BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn get(resource: Resource) -> sys::rlimit {
    let mut limit = sys::rlimit::default();
    // SAFETY: `limit` is writable.
    unsafe { sys::getrlimit(resource, &mut limit) };
    limit
}

pub fn soft(resource: Resource) -> usize {
    usize::try_from(get(resource).rlim_cur).unwrap_or(usize::MAX)
}

/// The limit on private, writable memory.
pub fn private() -> usize {
    soft(sys::RLIMIT_AS).min(soft(sys::RLIMIT_DATA))
}

/// The most bytes for a mapping that counts against `limit`.
pub fn for_mapping(limit: usize) -> usize {
    limit / MAPPING_SHARE
}

/// Keeps the tables that are made from now on to their share of `limit`.
pub fn restrict_tables(limit: usize) {
    TABLE_LIMIT.fetch_min(limit / TABLE_SHARE, Relaxed);
}

/// A part of the tables' share, which is given back when this is dropped.
#[derive(Default)]
pub struct Reservation(usize);

impl Reservation {
    /// Returns `None` if less than `bytes` is left.
    pub fn new(bytes: usize) -> Option<Self> {
        let limit = TABLE_LIMIT.load(Relaxed);
        let add = |used: usize| used.checked_add(bytes).filter(|&sum| sum <= limit);
        TABLE_BYTES.fetch_update(Relaxed, Relaxed, add).ok()?;
        Some(Self(bytes))
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        TABLE_BYTES.fetch_sub(self.0, Relaxed);
    }
}
