// SPDX-License-Identifier: GPL-2.0

//! `dlsym` and `dlvsym`, which look past a preloaded library when they are given a handle.
//!
//! glibc takes the meaning of `RTLD_NEXT` and `RTLD_DEFAULT` from the caller's return address. So
//! each export is a few instructions that ask Rust where to go and then jump there, leaving no
//! frame.

use crate::exports::trampoline::trampoline;
use crate::exports::{find, libc};
use crate::loader::glibc::{real, Lookup, Name, RTLD_DEFAULT, RTLD_NEXT};
use crate::util::os::Errno;
use std::ffi::{c_char, c_void};

trampoline!("dlsym", dlsym_target);
trampoline!("dlvsym", dlvsym_target);

/// Looks up a name that this library exports too.
///
/// # Safety
///
/// The arguments are valid for `dlvsym`, or for `dlsym` if not `VERSIONED`.
unsafe extern "C" fn lookup<const VERSIONED: bool>(
    handle: *mut c_void,
    name: *const c_char,
    version: *const c_char,
) -> *mut c_void {
    // SAFETY: These are the program's arguments for that function, with its handle or `RTLD_NEXT`.
    let search = |handle| std::hint::black_box(unsafe { real(VERSIONED)(handle, name, version) });
    // SAFETY: `name` is a string for the length of the call.
    let name = unsafe { Name::new(name) };
    let Some(export) = find(&name) else {
        let symbol = search(handle);
        let hidden = libc::find(&name).filter(|&(real, _)| real == symbol as usize);
        return hidden.map_or(symbol, |(_, export)| export as *mut c_void);
    };
    let wrapper = export.wrapper as *mut c_void;
    let (original, wrapped) = {
        let _errno = Errno::save();
        let (original, symbol) = (export.real.original(), search(handle));
        // A wrapper that cannot tell the copies of a library apart stands only for the first.
        let first = original.is_some_and(|original| original.as_ptr() == symbol);
        (
            original,
            first || export.any_copy && export.real.is_original(symbol),
        )
    };
    // The program's own search comes last, so that `dlerror` speaks of it.
    match search(handle) {
        _ if wrapped => wrapper,
        // A program that asks whether it has libibverbs must not find a wrapper around nothing.
        symbol if symbol == wrapper && original.is_none() => search(RTLD_NEXT),
        symbol => symbol,
    }
}

/// # Safety
///
/// `name` is null or a string.
unsafe fn target<const VERSIONED: bool>(handle: *mut c_void, name: *const c_char) -> Lookup {
    // SAFETY: It is not null, so it is a string.
    let name = (!name.is_null()).then(|| unsafe { Name::new(name) });
    let is_library = ![RTLD_NEXT, RTLD_DEFAULT].contains(&handle);
    match name.as_ref().and_then(find) {
        // This is how Python and Java call the C library.
        None if is_library && name.as_ref().and_then(libc::find).is_some() => lookup::<VERSIONED>,
        None => real(VERSIONED),
        // These reach the wrapper by themselves, or are another interposer's way onward.
        Some(_) if handle == RTLD_NEXT => real(VERSIONED),
        Some(export) if handle == RTLD_DEFAULT && export.real.original().is_some() => {
            real(VERSIONED)
        }
        Some(_) => lookup::<VERSIONED>,
    }
}

/// Where `dlsym` jumps to, given its arguments.
///
/// # Safety
///
/// `name` is null or a string.
pub unsafe extern "C" fn dlsym_target(handle: *mut c_void, name: *const c_char) -> Lookup {
    // SAFETY: `name` is null or a string, which is all that `target` asks.
    unsafe { target::<false>(handle, name) }
}

/// Where `dlvsym` jumps to, given its arguments.
///
/// # Safety
///
/// `name` is null or a string.
pub unsafe extern "C" fn dlvsym_target(handle: *mut c_void, name: *const c_char) -> Lookup {
    // SAFETY: `name` is null or a string, which is all that `target` asks.
    unsafe { target::<true>(handle, name) }
}
