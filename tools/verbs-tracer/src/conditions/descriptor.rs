// SPDX-License-Identifier: GPL-2.0

//! Keeps the tracer's descriptors out of the program's way.
//!
//! They lie above the soft limit on open files, where they take none of the program's, and no file
//! of the program's can get their numbers. Only a high limit has them within it.

use super::limits;
use crate::sys;
use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};

/// The tracer keeps no descriptor with a lower number.
pub const LOWEST_FD: RawFd = 200;
/// Where they start under a higher limit, as the kernel's table grows with the highest number.
const HIGH_FD: usize = 4096;

/// Whether the program could open a file with this number, once it has closed it.
pub fn is_within_limit(fd: RawFd) -> bool {
    (fd as usize) < limits::soft(sys::RLIMIT_NOFILE)
}

fn first_number(limit: usize) -> RawFd {
    limit.clamp(LOWEST_FD as usize, HIGH_FD) as RawFd
}

/// Whether `fd` is where [`set_aside`] puts a file, and so may be kept.
pub fn is_aside(fd: RawFd) -> bool {
    fd >= first_number(limits::soft(sys::RLIMIT_NOFILE))
}

/// Gives `file` a number that is out of the way, if the hard limit leaves one.
pub fn set_aside(file: File) -> File {
    let limit = limits::get(sys::RLIMIT_NOFILE);
    let raised = sys::rlimit {
        rlim_cur: limit.rlim_max,
        ..limit
    };
    let is_low = limit.rlim_cur <= HIGH_FD as _ && limit.rlim_cur < limit.rlim_max;
    let first = first_number(limit.rlim_cur as usize);
    // SAFETY: The limits are only read, `file` is open, and nothing else knows the new descriptor.
    unsafe {
        let is_raised = is_low && sys::setrlimit(sys::RLIMIT_NOFILE, &raised) == 0;
        let fd = sys::fcntl(file.as_raw_fd(), sys::F_DUPFD_CLOEXEC as c_int, first);
        if is_raised {
            sys::setrlimit(sys::RLIMIT_NOFILE, &limit);
        }
        match fd {
            ..0 => file,
            _ => File::from_raw_fd(fd),
        }
    }
}
