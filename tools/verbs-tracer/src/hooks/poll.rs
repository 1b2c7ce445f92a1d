// SPDX-License-Identifier: GPL-2.0

//! `ibv_poll_cq`, and `ibv_start_poll` and `ibv_next_poll` on an extended CQ.

use super::{device, hook};
use crate::events::{Complete, Event, PollCq};
use crate::sinks::any;
use crate::sys::*;
use crate::trace::{Completion, Poll, JOINING};
use crate::util::os::Errno;
use std::ffi::c_int;

/// What the events read from an extended CQ, and the program may not have asked for.
const WC_FLAGS: u32 =
    IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_SRC_QP | IBV_WC_EX_WITH_SL;

#[inline(always)]
fn wanted() -> bool {
    any(PollCq::BIT | Complete::BIT | JOINING.bit())
}

hook!(poll_cq(cq: *mut ibv_cq, room: c_int, wc: *mut ibv_wc) -> c_int, wanted(), poll);
hook!(
    start_poll(cq: *mut ibv_cq_ex, attr: *mut ibv_poll_cq_attr) -> c_int,
    wanted(),
    |cq, attr, provider: Function| advanced(cq, provider(cq, attr))
);
hook!(
    next_poll(cq: *mut ibv_cq_ex) -> c_int,
    wanted(),
    |cq, provider: Function| advanced(cq, provider(cq))
);
hook!(
    create_cq_ex(context: *mut ibv_context, attr: *mut ibv_cq_init_attr_ex) -> *mut ibv_cq_ex,
    true,
    create
);

/// # Safety
///
/// The requirement of all traced functions.
#[inline(always)]
unsafe fn poll(
    cq: *mut ibv_cq,
    room: c_int,
    wc: *mut ibv_wc,
    provider: poll_cq::Function,
) -> c_int {
    // SAFETY: By that requirement.
    let count = unsafe { provider(cq, room, wc) };
    let epoch = JOINING.update();
    if count > 0 {
        // SAFETY: The CQ is live, and the provider filled in that many of the caller's entries.
        unsafe {
            let context = (*cq).context;
            let poll = Poll::new(device(context), context as usize, cq as usize, epoch);
            for wc in std::slice::from_raw_parts(wc, count as usize) {
                poll.returned(&Completion {
                    wr_id: wc.wr_id,
                    status: wc.status,
                    vendor_err: wc.vendor_err,
                    lqpn: wc.qp_num,
                    opcode: wc.opcode,
                    wc_flags: wc.wc_flags,
                    byte_len: wc.byte_len,
                    src_qp: wc.src_qp,
                    sl: wc.sl,
                });
            }
        }
    }
    count
}

/// Traces the completion that `cq` stands at, if `result` says that there is one.
///
/// # Safety
///
/// `result` is what the provider just returned from starting or advancing a poll of `cq`.
unsafe fn advanced(cq: *mut ibv_cq_ex, result: c_int) -> c_int {
    let epoch = JOINING.update();
    if result != 0 {
        return result;
    }
    // SAFETY: The poll is open, so the readers may be called. A provider leaves out those that
    // the CQ was not made with, and those that a completion gives no meaning are not called.
    unsafe {
        let context = (*cq).context;
        let poll = Poll::new(device(context), context as usize, cq as usize, epoch);
        let read = |valid: bool, reader: Option<unsafe extern "C" fn(_) -> u32>| {
            reader.filter(|_| valid).map_or(u32::MAX, |read| read(cq))
        };
        let succeeded = (*cq).status == IBV_WC_SUCCESS;
        let opcode = read(succeeded, (*cq).read_opcode);
        let received = succeeded && opcode & IBV_WC_RECV != 0;
        let sl = (*cq).read_sl.filter(|_| received);
        poll.returned(&Completion {
            wr_id: (*cq).wr_id,
            status: (*cq).status,
            vendor_err: read(true, (*cq).read_vendor_err),
            lqpn: read(true, (*cq).read_qp_num),
            opcode,
            wc_flags: read(succeeded, (*cq).read_wc_flags),
            byte_len: read(succeeded, (*cq).read_byte_len),
            src_qp: read(received, (*cq).read_src_qp),
            sl: sl.map_or(u8::MAX, |read| read(cq)),
        });
    }
    result
}

/// A copy of `attr` that also asks for [`WC_FLAGS`], unless there is no need or no safe way.
///
/// # Safety
///
/// `attr` is valid as far as its `comp_mask` says, which for an old program is not to its end.
unsafe fn widened(attr: *const ibv_cq_init_attr_ex) -> Option<ibv_cq_init_attr_ex> {
    const KNOWN: u32 = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD;
    // SAFETY: The fields after `comp_mask` are read only if it names them.
    unsafe {
        let (comp_mask, wc_flags) = ((*attr).comp_mask, (*attr).wc_flags | u64::from(WC_FLAGS));
        let mut copy = ibv_cq_init_attr_ex {
            cqe: (*attr).cqe,
            cq_context: (*attr).cq_context,
            channel: (*attr).channel,
            comp_vector: (*attr).comp_vector,
            wc_flags,
            comp_mask,
            ..Default::default()
        };
        if comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS != 0 {
            copy.flags = (*attr).flags;
        }
        if comp_mask & IBV_CQ_INIT_ATTR_MASK_PD != 0 {
            copy.parent_domain = (*attr).parent_domain;
        }
        (comp_mask & !KNOWN == 0 && wc_flags != (*attr).wc_flags).then_some(copy)
    }
}

/// # Safety
///
/// The requirement of all traced functions.
unsafe fn create(
    context: *mut ibv_context,
    attr: *mut ibv_cq_init_attr_ex,
    provider: create_cq_ex::Function,
) -> *mut ibv_cq_ex {
    // SAFETY: By that requirement.
    unsafe {
        let wide = widened(attr).map(|mut attr| {
            let _errno = Errno::save();
            provider(context, &mut attr)
        });
        let cq = wide.filter(|cq| !cq.is_null());
        adopt_cq_ex(cq.unwrap_or_else(|| provider(context, attr)))
    }
}

/// Traces the polls of `cq`, and returns it.
///
/// # Safety
///
/// `cq` is null or a live extended CQ.
pub unsafe fn adopt_cq_ex(cq: *mut ibv_cq_ex) -> *mut ibv_cq_ex {
    if !cq.is_null() {
        // SAFETY: By the requirement above.
        unsafe {
            start_poll::install(&raw mut (*cq).start_poll);
            next_poll::install(&raw mut (*cq).next_poll);
        }
    }
    cq
}
