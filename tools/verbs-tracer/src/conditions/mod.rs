// SPDX-License-Identifier: GPL-2.0

//! The conditions that the program runs under, and what they leave the tracer free to do.

pub mod descriptor;
pub mod limits;
pub mod locking;
pub mod seccomp;
pub mod untraced;

use crate::sys;
use std::hint::black_box;
use untraced::Untraced;

/// Whether the C library has all that the tracer calls.
///
/// Every import is weak, so that a program on another C library starts. These are the ones that
/// musl or an older glibc leaves null.
pub fn has_libc() -> bool {
    let newest = [
        sys::fstat as *const (),
        sys::memfd_create as *const (),
        sys::on_exit as *const (),
        sys::pthread_getcpuclockid as *const (),
        sys::pthread_sigmask as *const (),
    ];
    !black_box(newest).contains(&std::ptr::null())
}

/// Whether the tracer may make system calls and small allocations now, and if not, why.
pub fn check() -> Result<(), Untraced> {
    // The standard library aborts if an allocation fails. This leaves room in the heap for those
    // that follow.
    let has_memory = || {
        let mut room = Vec::<u8>::new();
        room.try_reserve(64 << 10).is_ok() && black_box(&room).capacity() > 0
    };
    if !has_libc() {
        Err(Untraced::OtherLibc)
    } else if seccomp::look_for_filter() {
        Err(Untraced::Seccomp)
    } else if !has_memory() {
        Err(Untraced::NoMemory)
    } else {
        Ok(())
    }
}
