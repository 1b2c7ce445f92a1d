// SPDX-License-Identifier: GPL-2.0

//! Counts what the tracer drops, for the `lost` event and for a message when the program exits.

use crate::conditions::seccomp;
use crate::sys;
use crate::util::os::{self, FileId};
use crate::util::procfs::with_text;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::OnceLock;

/// A reason for missing events.
#[derive(Clone, Copy)]
pub enum Loss {
    Undefined,
    Denied,
    Write,
    LongList,
    Unfollowed,
    Contended,
    NoMemory,
    Unhooked,
    NoRing,
    Devices,
    NoLttng,
}

const TEXTS: [&str; 11] = [
    "user events that could not be defined: another version has registered them; run \
     \"rdma-trace run --unregister\"",
    "devices not traced by user_events: this process cannot keep \
     /sys/kernel/tracing/user_events_data open, as with a low ulimit -Hn or after a change of user",
    "events that user_events refused",
    "posts too long to trace in full",
    "sends not followed to their completion: too many were waiting to be polled",
    "calls not followed because of contention on their queue pair",
    "queue pairs, regions and address handles not followed for lack of memory",
    "functions left untraced because too many providers are in use",
    "devices that rdma-trace cannot watch: no shared memory could be made; see ulimit -f, -n \
     and -v, and whether memfd_create is allowed",
    "events of devices beyond the 256th",
    "devices not traced by LTTng: it could harm the program; see ulimit -v, -d, -n and -u, mlockall \
     and the room in /dev/shm",
];

static COUNTS: [AtomicU64; TEXTS.len()] = [const { AtomicU64::new(0) }; TEXTS.len()];
static STDERR: OnceLock<Option<FileId>> = OnceLock::new();

/// The losses that no `lost` event has given yet.
pub static UNREPORTED: AtomicU64 = AtomicU64::new(0);

impl Loss {
    #[cold]
    pub fn count(self) {
        if let Some(count) = COUNTS.get(self as usize) {
            count.fetch_add(1, Relaxed);
        }
        // Only the other sinks could receive the event then, and they have lost nothing.
        if !matches!(self, Self::Denied | Self::NoRing | Self::NoLttng) {
            UNREPORTED.fetch_add(1, Relaxed);
        }
    }
}

/// Has the counts printed on standard error when the program exits.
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
    UNREPORTED.store(0, Relaxed);
}

extern "C" fn report() {
    for (count, text) in COUNTS.iter().zip(TEXTS) {
        let count = count.load(Relaxed);
        // The descriptor may have become one of the program's data files.
        if count > 0 && !seccomp::is_filtered() && STDERR.get() == Some(&FileId::of(2)) {
            // A closed pipe must not turn the exit into a death by signal.
            os::block_signals();
            let print = |line: &str| os::write(2, line.as_bytes()).ok();
            with_text(format_args!("rdma-trace: lost: {count} {text}\n"), print);
        }
    }
}
