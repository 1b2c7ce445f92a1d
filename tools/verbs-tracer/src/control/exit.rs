// SPDX-License-Identifier: GPL-2.0

//! The `exit` event, which tells whether a program survived its failures.

use super::devices::NO_DEVICE;
use super::report;
use crate::events::Exit;
use crate::util::os;
use crate::{conditions, sys};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

extern "C" fn exiting(status: c_int, _: *mut c_void) {
    let event = Exit {
        pid: os::pid(),
        status: status as u8,
    };
    report(NO_DEVICE, &event);
}

/// Has the exit reported. Call it after the sinks have started, so that this comes before they stop.
pub fn watch() {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if conditions::has_libc() && !WATCHING.swap(true, Relaxed) {
        // SAFETY: The library is never unloaded, so the handler stays.
        unsafe { sys::on_exit(Some(exiting), std::ptr::null_mut()) };
    }
}
