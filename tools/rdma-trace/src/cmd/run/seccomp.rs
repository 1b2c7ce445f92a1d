// SPDX-License-Identifier: GPL-2.0

//! Tries the tracer under the seccomp filters that the program will inherit from this process.

use anyhow::{ensure, Context, Result};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::{fs::File, ptr};

/// Takes back the `SIGCHLD` of the trial. If it is blocked, the program would find it pending.
fn discard_sigchld() {
    // SAFETY: All zeros is a valid set and a valid time, which makes the call return at once.
    unsafe {
        let (mut set, now) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigaddset(&mut set, libc::SIGCHLD);
        libc::sigtimedwait(&set, ptr::null_mut(), &now);
    }
}

/// Makes the tracer's system calls, and then says that it is alive.
fn rehearse(alive: OwnedFd) -> ! {
    // SAFETY: This only turns off core dumps.
    unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0) };
    rdma_trace_verbs::rehearse();
    let _ = File::from(alive).write_all(b"!");
    // SAFETY: It has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Whether a child survives the tracer's system calls. It answers through a pipe, as its status is
/// lost while `SIGCHLD` is ignored.
fn survives() -> io::Result<bool> {
    let (answer, alive) = rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC)?;
    // SAFETY: The child takes no lock but the allocator's and the loader's, which `fork` resets.
    let child = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => rehearse(alive),
        child => child,
    };
    drop(alive);
    let survived = File::from(answer).read_exact(&mut [0]).is_ok();
    // SAFETY: The status is not asked for.
    unsafe { libc::waitpid(child, ptr::null_mut(), 0) };
    discard_sigchld();
    Ok(survived)
}

/// How many filters there are. It is an error if they could kill a traced program.
pub fn harmless_filters() -> Result<u64> {
    let filters = rdma_trace_verbs::seccomp_filters();
    ensure!(
        filters == 0 || survives().context("cannot try the tracer under the seccomp filter")?,
        "a seccomp filter would kill it for one of the tracer's system calls, such as \
         memfd_create; the kernel's log has the call's number"
    );
    Ok(filters)
}
