// SPDX-License-Identifier: GPL-2.0

//! Keeps a queue pair's hooks and state up to date as the program changes it.

use crate::control;
use crate::hooks::{adopt_context, adopt_qp_ex};
use crate::objects::Qp;
use crate::sys::*;
use crate::util::os::Errno;
use crate::verbs::qp_key;
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

/// Returns what is known of `qp`. One that an unknown function made is reported as created now.
///
/// # Safety
///
/// `qp` is live.
unsafe fn known(qp: *mut ibv_qp) -> Option<&'static Qp> {
    // SAFETY: The queue pair is live, and keeps its context open.
    unsafe {
        let key = qp_key(qp);
        let sends = key.1 != 0 && !(*qp).send_cq.is_null() && (*qp).qp_type != IBV_QPT_XRC_RECV;
        if sends && Qp::find(key).is_none() {
            let _errno = Errno::save();
            adopt_context((*qp).context);
            if let Some((_, mut init)) = control::query::query_qp(qp, IBV_QP_CAP) {
                init.qp_type = (*qp).qp_type;
                control::qp::created((*qp).context, qp, &init, 0);
            }
        }
        Qp::find(key)
    }
}

/// Traces `call`, which is `ibv_modify_qp` with the other arguments.
///
/// # Safety
///
/// `qp` is live, and `attr` holds what `mask` names.
pub unsafe fn modify(
    qp: *mut ibv_qp,
    attr: *const ibv_qp_attr,
    mask: u32,
    call: impl FnOnce() -> c_int,
) -> c_int {
    let changed = |attribute: u32| mask & attribute != 0;
    // SAFETY: The queue pair is live, and a field of `attr` is read only if `mask` names it. One
    // that is marked as extended is the start of an `ibv_qp_ex`.
    unsafe {
        let known = known(qp);
        let result = control::qp::modify(qp, attr, mask, call);
        let Some(known) = known.filter(|_| result == 0) else {
            return result;
        };
        if changed(IBV_QP_AV) {
            known.sl.store((*attr).ah_attr.sl, Relaxed);
        }
        if changed(IBV_QP_STATE) && (*attr).qp_state == IBV_QPS_RESET {
            if let Some(queue) = known.queue() {
                queue.pending.reset();
                queue.pace.close();
            }
        }
        // mlx5 replaces `wr_complete` as the state changes.
        if known.extended.load(Relaxed) {
            adopt_qp_ex(qp.cast(), known);
        }
        result
    }
}

/// Traces the builder of `qp`, and returns it.
///
/// # Safety
///
/// `qp` is null or live.
pub unsafe fn extended(qp: *mut ibv_qp_ex) -> *mut ibv_qp_ex {
    if !qp.is_null() {
        let _errno = Errno::save();
        // SAFETY: The queue pair is live, and `known` stands for its base.
        unsafe {
            // Some programs ask before every post.
            let base = &raw mut (*qp).qp_base;
            if let Some(known) = known(base).filter(|known| !known.extended.load(Relaxed)) {
                adopt_qp_ex(qp, known);
            }
        }
    }
    qp
}
