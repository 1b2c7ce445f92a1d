// SPDX-License-Identifier: GPL-2.0

//! The system calls that the standard library lacks.

use std::ffi::{c_int, CStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn handle(signal: c_int, handler: extern "C" fn(c_int), flags: c_int) {
    // SAFETY: All zeros is a valid `sigaction`, and both handlers are async-signal-safe.
    unsafe {
        let [mut action, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut old);
        // Under nohup a hang-up must stay ignored.
        if signal != libc::SIGHUP || old.sa_sigaction != libc::SIG_IGN {
            (action.sa_sigaction, action.sa_flags) = (handler as usize, flags);
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// From now on Ctrl-C only sets [`interrupted`]. A second one ends the process.
pub fn catch_interrupts() {
    extern "C" fn note(_: c_int) {
        INTERRUPTED.store(true, Relaxed);
    }
    extern "C" fn ignore(_: c_int) {}
    handle(libc::SIGINT, note, libc::SA_RESTART | libc::SA_RESETHAND);
    handle(libc::SIGTERM, note, libc::SA_RESTART);
    handle(libc::SIGHUP, note, libc::SA_RESTART);
    // A file size limit is then an error like a full disk. SIG_IGN would pass to child processes.
    handle(libc::SIGXFSZ, ignore, libc::SA_RESTART);
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

pub fn is_root() -> bool {
    // SAFETY: The call takes no arguments and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

pub fn terminate(child: &std::process::Child) {
    // SAFETY: The call takes no pointers. The child has not been waited for, so the id is its own.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
}

fn clock(id: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(id, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The time on the trace clock `mono`.
pub fn now() -> u64 {
    clock(libc::CLOCK_MONOTONIC)
}

/// What to add to [`now`] to get nanoseconds since 1970.
pub fn wall_offset() -> u64 {
    clock(libc::CLOCK_REALTIME).saturating_sub(now())
}

/// Seconds since 1970 in the local time zone, written by strftime(3).
pub fn local_time(seconds: u64, format: &CStr) -> String {
    let mut text = [0u8; 64];
    // SAFETY: All zeros is a valid `tm`, `format` is a string, and `text` is as long as is said.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        libc::localtime_r(&(seconds as libc::time_t), &mut parts);
        libc::strftime(
            text.as_mut_ptr().cast(),
            text.len(),
            format.as_ptr(),
            &parts,
        )
    };
    String::from_utf8_lossy(&text[..length]).into()
}

/// Waits until a file is readable, a signal comes or the time is up. Fails if whoever reads
/// standard output has gone and `watch_stdout` is set.
pub fn wait(files: &[RawFd], watch_stdout: bool, timeout: Duration) -> io::Result<()> {
    let entry = |fd, events| libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    let mut entries = vec![entry(if watch_stdout { 1 } else { -1 }, 0)];
    entries.extend(files.iter().map(|&fd| entry(fd, libc::POLLIN)));
    let millis = timeout.as_micros().div_ceil(1000) as c_int;
    // SAFETY: `entries` is as long as is said.
    unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as libc::nfds_t, millis) };
    match entries[0].revents & (libc::POLLERR | libc::POLLHUP) {
        0 => Ok(()),
        _ => Err(io::ErrorKind::BrokenPipe.into()),
    }
}

/// Locks a file until it is closed.
pub fn lock(file: &File) -> io::Result<()> {
    // SAFETY: The call takes no pointers.
    match unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The width of the terminal on standard output.
pub fn columns() -> Option<usize> {
    // SAFETY: All zeros is a valid `winsize`, which is what this request fills in.
    let size = unsafe {
        let mut size: libc::winsize = std::mem::zeroed();
        libc::ioctl(1, libc::TIOCGWINSZ, &mut size);
        size
    };
    (size.ws_col > 0).then_some(size.ws_col.into())
}

/// One of the files of `/proc/sys/kernel`, such as `hostname`.
pub fn kernel(name: &str) -> String {
    let text = std::fs::read_to_string(format!("/proc/sys/kernel/{name}"));
    text.unwrap_or_default().trim_end().into()
}
