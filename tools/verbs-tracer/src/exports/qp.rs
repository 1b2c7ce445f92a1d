// SPDX-License-Identifier: GPL-2.0

//! The life of a queue pair.

use super::dl::Next;
use crate::hooks::{adopt_context, adopt_qp_ex, qp_key};
use crate::objects::{Qp, QpSetup};
use crate::sys::*;
use crate::util::os::Errno;
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

/// Starts to follow `qp`, which is live and was made with the other arguments.
pub unsafe fn adopt_qp(qp: *mut ibv_qp, cap: ibv_qp_cap, sq_sig_all: c_int, send_ops: u64) {
    let _errno = Errno::save();
    // SAFETY: By the requirement above.
    let (key, kind, send_cq) = unsafe { (qp_key(qp), (*qp).qp_type, (*qp).send_cq as usize) };
    // These only receive, and have no number of their own to be found by.
    if key.1 == 0 || kind == IBV_QPT_XRC_RECV {
        return;
    }
    let setup = QpSetup {
        datagram: kind == IBV_QPT_UD,
        signal_all: sq_sig_all != 0,
        depth: cap.max_send_wr,
        max_sge: cap.max_send_sge,
        send_cq,
        send_ops,
    };
    Qp::add(key, &setup);
}

/// What is known of the live `qp`. One that a vendor's own function made is met here first.
unsafe fn known(qp: *mut ibv_qp) -> Option<&'static Qp> {
    type Query =
        unsafe extern "C" fn(*mut ibv_qp, *mut ibv_qp_attr, c_int, *mut ibv_qp_init_attr) -> c_int;
    static QUERY: Next = Next::new("libibverbs", "ibv_query_qp\0");

    // SAFETY: The queue pair is live, and `Query` is the signature of `ibv_query_qp`.
    unsafe {
        let key = qp_key(qp);
        if Qp::find(key).is_none() && !(*qp).send_cq.is_null() {
            let (mut attr, mut init) = (ibv_qp_attr::default(), ibv_qp_init_attr::default());
            adopt_context((*qp).context);
            if QUERY.function::<Query>()?(qp, &mut attr, IBV_QP_CAP as c_int, &mut init) == 0 {
                adopt_qp(qp, init.cap, init.sq_sig_all, 0);
            }
        }
        Qp::find(key)
    }
}

/// `qp` is null, or was just made from `attr`.
pub(super) unsafe fn created(qp: *mut ibv_qp, attr: *const ibv_qp_init_attr) -> *mut ibv_qp {
    if !qp.is_null() {
        // SAFETY: By the requirement above.
        unsafe { adopt_qp(qp, (*attr).cap, (*attr).sq_sig_all, 0) };
    }
    qp
}

/// `result` is what `ibv_modify_qp` just returned for these arguments.
pub(super) unsafe fn modified(
    qp: *mut ibv_qp,
    attr: *const ibv_qp_attr,
    mask: c_int,
    result: c_int,
) -> c_int {
    let _errno = Errno::save();
    let changed = |attribute: u32| mask as u32 & attribute != 0;
    // SAFETY: The queue pair is live, and `attr` holds what `mask` names. One that is marked as
    // extended is the start of an `ibv_qp_ex`.
    unsafe {
        let Some(known) = (result == 0).then(|| known(qp)).flatten() else {
            return result;
        };
        if changed(IBV_QP_AV) {
            known.sl.store((*attr).ah_attr.sl, Relaxed);
        }
        if changed(IBV_QP_STATE) && (*attr).qp_state == IBV_QPS_RESET {
            known.queue(|queue| queue.pending.clear());
        }
        // mlx5 replaces `wr_complete` as the state changes.
        if known.extended.load(Relaxed) {
            adopt_qp_ex(qp.cast(), known);
        }
    }
    result
}

/// `qp` is null or live.
pub(super) unsafe fn extended(qp: *mut ibv_qp_ex) -> *mut ibv_qp_ex {
    if !qp.is_null() {
        let _errno = Errno::save();
        // SAFETY: By the requirement above.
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

/// `qp` is live until `destroy` succeeds.
pub(super) unsafe fn destroy(qp: *mut ibv_qp, destroy: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: By the requirement above.
    Qp::remove(unsafe { qp_key(qp) }, destroy)
}
