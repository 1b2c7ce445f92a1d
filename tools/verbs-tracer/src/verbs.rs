// SPDX-License-Identifier: GPL-2.0

//! The ways from one of libibverbs' objects to its device.

use crate::sinks::Device;
use crate::sys::*;
use crate::util::table::Key;
use std::ffi::c_int;

/// # Safety
///
/// `context` stays open for `'a`.
#[inline(always)]
pub unsafe fn device<'a>(context: *const ibv_context) -> Device<'a> {
    // SAFETY: An open context holds a reference to its device, whose name does not change.
    Device(unsafe { &(*(*context).device).name })
}

/// # Safety
///
/// `qp` is a live queue pair.
#[inline(always)]
pub unsafe fn qp_key(qp: *const ibv_qp) -> Key {
    // SAFETY: A live queue pair is readable, and no data path call writes these fields.
    unsafe { Key((*qp).context as usize, (*qp).qp_num) }
}

/// The first argument of a verb, which tells which copy of libibverbs the call is for.
pub trait Object: Copy {
    /// Whether an argument of this type leads to a provider at all.
    const HAS_PROVIDER: bool = true;

    /// Returns an address in the library of the object's provider, or zero.
    ///
    /// # Safety
    ///
    /// The object is null or live.
    unsafe fn provider(self) -> usize;
}

impl Object for c_int {
    const HAS_PROVIDER: bool = false;

    unsafe fn provider(self) -> usize {
        0
    }
}

impl Object for *mut ibv_device {
    /// No public field leads to the provider, but the pointer to its operations follows them. The
    /// result is only looked up among the loaded libraries, so another layout would do no harm.
    unsafe fn provider(self) -> usize {
        if self.is_null() {
            return 0;
        }
        // SAFETY: Every device is the first member of a `verbs_device`, which is several words
        // longer.
        unsafe { self.add(1).cast::<usize>().read() }
    }
}

macro_rules! objects {
    ($($type:ty => $parent:ident),*) => {$(
        impl Object for *mut $type {
            unsafe fn provider(self) -> usize {
                if self.is_null() {
                    return 0;
                }
                // SAFETY: The object is live, and keeps its parent alive.
                unsafe { (*self).$parent.provider() }
            }
        }
    )*};
}

objects!(
    ibv_context => device, ibv_pd => context, ibv_qp => context, ibv_mr => context,
    ibv_ah => context, ibv_cq => context, ibv_srq => context, ibv_comp_channel => context
);
