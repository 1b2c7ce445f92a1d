// SPDX-License-Identifier: GPL-2.0

//! Tells `record` of a process that it will get no events from.
//!
//! The message goes to a FIFO, as that takes no memory, no room on a disk, and no system call that
//! libibverbs does not make too.

use crate::sys;
use crate::util::{os, procfs};
use std::ffi::{c_char, CStr};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The environment variable that names the FIFO.
pub const VARIABLE: &CStr = c"RDMA_TRACE_UNTRACED";

/// Why a process that uses RDMA is not traced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Untraced {
    OtherLibc,
    Seccomp,
    NoMemory,
    NoRing,
    NoReader,
}

const TEXTS: [&str; 5] = [
    "its C library is musl, or an older glibc than this build of rdma-trace needs",
    "it is under a seccomp filter that could kill it for the tracer's system calls; put \
     \"rdma-trace run --\" after the command that sets the filter",
    "it had no memory to spare; see ulimit -v and -d",
    "no shared memory could be made; see ulimit -f, -n and -v, and whether memfd_create is allowed",
    "it could not reach rdma-trace's socket in /dev/shm; run record in the same container, and \
     see ulimit -n",
];

/// Asks the C library, as a seccomp filter may not let this process read its name from /proc.
fn program_name() -> Option<&'static str> {
    extern "C" {
        static program_invocation_short_name: *mut c_char;
    }
    // SAFETY: glibc and musl both have it. It is null, or a string among the program's arguments.
    let name = unsafe { CStr::from_ptr(NonNull::new(program_invocation_short_name)?.as_ptr()) };
    name.to_str().ok()
}

impl Untraced {
    /// Sends this reason and the program's name, unless a reason has been sent already.
    pub(crate) fn tell(self) -> Option<()> {
        static TOLD: AtomicBool = AtomicBool::new(false);
        (!TOLD.swap(true, Relaxed)).then_some(())?;
        // A FIFO that is open for reading too never waits, and never raises `SIGPIPE`.
        let mut options = File::options();
        let flags = (sys::O_NONBLOCK | sys::O_NOFOLLOW) as i32;
        options.read(true).write(true).custom_flags(flags);
        let mut fifo = os::with_variable(VARIABLE, |path| options.open(path).ok())?;
        let name = program_name().unwrap_or("A process");
        procfs::with_text(format_args!("{} {name:.64}\n", self as u8), |line| {
            fifo.write_all(line.as_bytes()).ok()
        })
    }

    /// The program's name and the reason, from a line of the FIFO.
    pub fn parse(line: &str) -> Option<(&str, &'static str)> {
        let (number, name) = line.split_once(' ')?;
        Some((name, TEXTS.get(number.parse::<usize>().ok()?)?))
    }
}
