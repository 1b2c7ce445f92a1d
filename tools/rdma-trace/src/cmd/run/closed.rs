// SPDX-License-Identifier: GPL-2.0

//! Leaves a program's standard descriptors closed if this process's were. Rust's runtime opens
//! /dev/null on them before `main`.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

#[used]
#[link_section = ".init_array"]
static NOTE_CLOSED: extern "C" fn() = {
    extern "C" fn note() {
        for (fd, was_closed) in (0..).zip(&WAS_CLOSED) {
            // SAFETY: The command takes no argument, and changes nothing.
            was_closed.store(unsafe { libc::fcntl(fd, libc::F_GETFD) } < 0, Relaxed);
        }
    }
    note
};

pub fn close_again(command: &mut Command) {
    let close = || {
        for (fd, _) in (0..).zip(&WAS_CLOSED).filter(|(_, was)| was.load(Relaxed)) {
            // SAFETY: The command takes an integer, and has no effect before `exec`.
            unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        Ok(())
    };
    // SAFETY: `fcntl` is async-signal-safe.
    unsafe { command.pre_exec(close) };
}
