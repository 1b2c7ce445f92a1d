// SPDX-License-Identifier: GPL-2.0

//! Patches the function tables of libibverbs' objects.
//!
//! Every traced function here has the same safety requirement: the program called the verb as
//! libibverbs allows, and `provider` is the function that the call was meant for.

mod builder;
mod create;
mod poll;
mod post;
mod thunk;

use crate::sys::{self, ibv_context};
use crate::util::os::Errno;
use std::mem::offset_of;
use thunk::extended;

pub use builder::adopt_qp_ex;
pub use create::create_cq;

/// Traces all that is done with `context` from now on. Doing it twice changes nothing.
///
/// # Safety
///
/// `context` is null or open.
pub unsafe fn adopt_context(context: *mut ibv_context) {
    if context.is_null() {
        return;
    }
    let _errno = Errno::save();
    crate::trace::remember_process();
    // SAFETY: The context is open, and `extended` vouches for each entry of the larger table.
    unsafe {
        let ops = &raw mut (*context).ops;
        post::post_send::install(&raw mut (*ops).post_send);
        post::post_recv::install(&raw mut (*ops).post_recv);
        post::post_srq_recv::install(&raw mut (*ops).post_srq_recv);
        post::bind_mw::install(&raw mut (*ops).bind_mw);
        poll::poll_cq::install(&raw mut (*ops).poll_cq);
        poll::req_notify_cq::install(&raw mut (*ops).req_notify_cq);
        macro_rules! install_extended {
            ($($name:ident),*) => {$(
                if let Some(table) = extended(context, offset_of!(sys::verbs_context, $name)) {
                    create::$name::install(&raw mut (*table).$name);
                }
            )*};
        }
        install_extended!(create_qp_ex, create_cq_ex, reg_dm_mr, alloc_null_mr);
    }
}
