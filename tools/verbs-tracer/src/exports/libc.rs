// SPDX-License-Identifier: GPL-2.0

//! The calls of the C library with which a program changes its own conditions.
//!
//! The tracer prepares for the change, and then the call goes on as it was made.

use super::trampoline::trampoline;
use crate::conditions::{self, locking, seccomp};
use crate::loader::glibc::{Definition, Name};
use crate::loader::Library;
use crate::sinks;
use crate::sys;
use crate::util::os::{self, Errno};
use crate::util::procfs;
use std::ffi::{c_int, c_long};

/// A call's argument that, if the call sets a limit, is null or points to that.
#[repr(transparent)]
pub struct Limit(*const sys::rlimit);

/// Exports each function. The body runs first, and may give the address of a function to call instead.
macro_rules! observed {
    ($($name:ident($($arg:tt: $type:ty),*) => $body:expr;)*) => {
        $(pub mod $name {
            use super::*;

            pub static REAL: Definition = Definition::new(concat!(stringify!($name), "\0"));

            pub extern "C" fn target($($arg: $type),*) -> usize {
                let instead: Option<usize> = $body;
                instead.unwrap_or_else(|| REAL.address())
            }

            trampoline!(stringify!($name), target);
        })*

        /// The function of this name that is hidden, and the export that hides it.
        pub(crate) fn find(name: &Name) -> Option<(usize, usize)> {
            $(if name.is($name::REAL.name()) {
                extern "C" {
                    #[link_name = stringify!($name)]
                    static EXPORT: u8;
                }
                return Some(($name::REAL.address(), &raw const EXPORT as usize));
            })*
            None
        }
    };
}

observed! {
    mlockall() => Some(lock_all as *const () as usize);
    prctl(option: u32) => before_prctl(option);
    setrlimit(resource: u32, new: Limit) => before_limit(0, resource, new);
    setrlimit64(resource: u32, new: Limit) => before_limit(0, resource, new);
    prlimit(pid: u32, resource: u32, new: Limit) => before_limit(pid, resource, new);
    prlimit64(pid: u32, resource: u32, new: Limit) => before_limit(pid, resource, new);
    syscall(number: u32, first: u32, second: usize, third: Limit) => match number {
        sys::SYS_mlockall => Some(lock_all_by_number as *const () as usize),
        sys::SYS_prctl => before_prctl(first),
        sys::SYS_seccomp => before_filter(),
        sys::SYS_setrlimit => before_limit(0, first, Limit(second as _)),
        sys::SYS_prlimit64 => before_limit(first, second as u32, third),
        _ => None,
    };
}

extern "C" fn lock_all(flags: c_int) -> c_int {
    // SAFETY: That is the type of `mlockall`, which takes any flags.
    let real = unsafe { std::mem::transmute::<usize, locking::LockAll>(mlockall::REAL.address()) };
    let mut result = 0;
    os::uncancelled(|| result = locking::lock_all(flags, real));
    result
}

extern "C" fn lock_all_by_number(_: c_long, flags: c_int) -> c_long {
    lock_all(flags).into()
}

fn before_prctl(option: u32) -> Option<usize> {
    (option == sys::PR_SET_SECCOMP).then(before_filter)?
}

/// This is the last chance to make a ring, for a program that has yet to open its device.
#[cold]
fn before_filter() -> Option<usize> {
    let _errno = Errno::save();
    os::uncancelled(|| {
        // Between `fork` and `exec`, another thread may have left the loader's lock held.
        let is_safe = conditions::has_libc() && !seccomp::look_for_filter() && !procfs::is_forked();
        if is_safe && Library::loaded_like("libibverbs").is_some() {
            sinks::start_ring();
        }
    });
    seccomp::set_filtered();
    sinks::user_events::check_each_write();
    None
}

fn before_limit(pid: u32, resource: u32, new: Limit) -> Option<usize> {
    if new.0.is_null() || ![0, os::pid()].contains(&pid) {
        return None;
    }
    if resource == sys::RLIMIT_NOFILE {
        sinks::user_events::check_each_write();
    } else if resource == sys::RLIMIT_AS {
        // SAFETY: The call sets a limit, and this is not null.
        sinks::fit_ring(unsafe { (*new.0).rlim_cur } as usize);
    }
    None
}
