// SPDX-License-Identifier: GPL-2.0

//! Counts what the tracer drops, and says so on standard error when the program exits.

use crate::sys;
use crate::util::os::{self, FileId};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::OnceLock;

/// A reason for missing events.
#[derive(Clone, Copy)]
pub enum Loss {
    Undefined,
    Write,
    LongList,
    Evicted,
    Busy,
    NoMemory,
    Unhooked,
}

const TEXTS: [&str; 7] = [
    "user events that could not be defined: is another format registered under their name?",
    "events that user_events refused",
    "posts too long to trace in full",
    "sends forgotten before their completion was polled",
    "calls not followed because their queue pair was busy",
    "queue pairs and address handles not followed for lack of memory",
    "functions left untraced because too many providers are in use",
];

static COUNTS: [AtomicU64; TEXTS.len()] = [const { AtomicU64::new(0) }; TEXTS.len()];
static STDERR: OnceLock<Option<FileId>> = OnceLock::new();

impl Loss {
    #[cold]
    pub fn count(self) {
        if let Some(count) = COUNTS.get(self as usize) {
            count.fetch_add(1, Relaxed);
        }
    }
}

/// Arranges for the report.
pub fn report_at_exit() {
    if STDERR.set(FileId::of(2)).is_ok() {
        // SAFETY: The library is never unloaded, so the handlers stay.
        unsafe {
            sys::atexit(Some(report));
            sys::pthread_atfork(None, None, Some(forget));
        }
    }
}

extern "C" fn forget() {
    COUNTS.iter().for_each(|count| count.store(0, Relaxed));
}

extern "C" fn report() {
    for (count, text) in COUNTS.iter().zip(TEXTS) {
        let count = count.load(Relaxed);
        // The descriptor may have become one of the program's data files.
        if count > 0 && STDERR.get() == Some(&FileId::of(2)) {
            // A closed pipe must not turn the exit into a death by signal.
            os::block_signals();
            let _ = os::write(2, format!("rdma-trace: lost: {count} {text}\n").as_bytes());
        }
    }
}
