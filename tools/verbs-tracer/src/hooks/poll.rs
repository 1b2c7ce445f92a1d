// SPDX-License-Identifier: GPL-2.0

//! `ibv_poll_cq` and `ibv_req_notify_cq`, and `ibv_start_poll` and `ibv_next_poll` on an extended CQ.

use super::thunk::hook;
use crate::events::{Complete, CqWait, Event, PollCq};
use crate::sinks::{allow_sums, any};
use crate::sys::*;
use crate::trace::{Completion, Counter, Cq, Kind, Poll, JOINING};
use crate::util::os;
use crate::util::table::Key;
use crate::verbs::device;
use std::ffi::c_int;
use std::iter::once;
use std::slice::from_ref;

#[inline(always)]
fn wanted() -> bool {
    any(PollCq::BIT | Complete::BIT | CqWait::BIT | JOINING.bit())
}

hook!(poll_cq(cq: *mut ibv_cq, room: c_int, wc: *mut ibv_wc) -> c_int, wanted(), poll);
hook!(
    start_poll(cq: *mut ibv_cq_ex, attr: *mut ibv_poll_cq_attr) -> c_int,
    wanted(),
    |cq: *mut ibv_cq_ex, attr, provider: Function| {
        let result = provider(cq, attr);
        note_poll(cq.cast(), result != 0);
        advanced(cq, result)
    }
);
hook!(
    next_poll(cq: *mut ibv_cq_ex) -> c_int,
    wanted(),
    |cq, provider: Function| advanced(cq, provider(cq))
);

hook!(
    req_notify_cq(cq: *mut ibv_cq, solicited_only: c_int) -> c_int,
    any(CqWait::BIT),
    |cq: *mut ibv_cq, solicited_only, provider: Function| {
        // Before the call, as its event may wake a thread that polls.
        identify(cq).armed(device((*cq).context));
        provider(cq, solicited_only)
    }
);

/// # Safety
///
/// `cq` is live. An extended CQ starts as a plain one does.
#[inline(always)]
unsafe fn identify(cq: *mut ibv_cq) -> Cq {
    Cq {
        address: cq as usize,
        // SAFETY: The CQ is live, and its handle never changes.
        handle: unsafe { (*cq).handle },
    }
}

/// # Safety
///
/// As for [`identify`].
#[inline(always)]
unsafe fn note_poll(cq: *mut ibv_cq, is_empty: bool) {
    if any(CqWait::BIT) {
        // SAFETY: The CQ is live, and keeps its context open.
        unsafe { identify(cq).polled(is_empty, || device((*cq).context)) }
    }
}

/// # Safety
///
/// As for [`identify`].
#[inline(always)]
unsafe fn note_completions(cq: *mut ibv_cq, now: u64, mut opcodes: impl Iterator<Item = u32>) {
    let is_receive = |opcode| Kind::of(opcode) == Kind::Receive;
    // SAFETY: The CQ is live.
    unsafe { identify(cq) }.yielded(now, || opcodes.any(is_receive));
}

/// Gives the events of completions that a poll of `cq` has just returned.
///
/// # Safety
///
/// `cq` is live.
#[inline(always)]
unsafe fn report(cq: *mut ibv_cq, completions: &[ibv_wc], epoch: Option<u32>) {
    // SAFETY: The CQ is live, and keeps its context open.
    let (context, device) = unsafe { ((*cq).context, device((*cq).context)) };
    let poll = Poll::new(device, context as usize, cq as usize, epoch);
    if let Some(now) = poll.time() {
        // SAFETY: The CQ is live.
        unsafe { note_completions(cq, now, completions.iter().map(|wc| wc.opcode)) };
    }
    for wc in completions {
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

/// # Safety
///
/// `cq` is live.
#[cold]
#[inline(never)]
unsafe fn report_one(cq: *mut ibv_cq, wc: &ibv_wc) {
    // SAFETY: The CQ is live.
    unsafe { report(cq, from_ref(wc), JOINING.update()) };
}

/// As [`report`], but counts those that can be summed.
///
/// # Safety
///
/// `cq` is live.
#[inline(never)]
unsafe fn sum(cq: *mut ibv_cq, mut completions: &[ibv_wc]) {
    // SAFETY: The CQ is live, and keeps its context open.
    let (context, device) = unsafe { ((*cq).context, device((*cq).context)) };
    let now = os::now();
    // SAFETY: The CQ is live.
    unsafe { note_completions(cq, now, completions.iter().map(|wc| wc.opcode)) };
    while let [first, ..] = completions {
        let lqpn = first.qp_num;
        if let Some(counter) = Counter::new(device, Key(context as usize, lqpn), cq as usize, now) {
            while let [wc, rest @ ..] = completions {
                let is_like = wc.qp_num == lqpn && wc.status == IBV_WC_SUCCESS;
                if !is_like || !counter.count(wc.wr_id, wc.opcode, || wc.byte_len) {
                    break;
                }
                completions = rest;
            }
        }
        if let Some((wc, rest)) = completions
            .split_first()
            .filter(|(wc, _)| wc.qp_num == lqpn)
        {
            // SAFETY: The CQ is live.
            unsafe { report_one(cq, wc) };
            completions = rest;
        }
    }
}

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
    // SAFETY: These are the program's arguments for this function. The program has then just polled
    // the CQ, so it is live, and the provider has filled in `count` of the caller's entries.
    unsafe {
        let count = provider(cq, room, wc);
        note_poll(cq, count <= 0);
        let completions = || std::slice::from_raw_parts(wc, count as usize);
        if count > 0 && allow_sums() {
            sum(cq, completions());
            return count;
        }
        let epoch = JOINING.update();
        if count > 0 {
            report(cq, completions(), epoch);
        }
        count
    }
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
        let read = |valid: bool, reader: Option<unsafe extern "C" fn(_) -> u32>| {
            reader.filter(|_| valid).map_or(u32::MAX, |read| read(cq))
        };
        let succeeded = (*cq).status == IBV_WC_SUCCESS;
        let opcode = read(succeeded, (*cq).read_opcode);
        let (lqpn, byte_len) = (read(true, (*cq).read_qp_num), || {
            read(succeeded, (*cq).read_byte_len)
        });
        if succeeded && allow_sums() {
            let (qp, now) = (Key(context as usize, lqpn), os::now());
            note_completions(cq.cast(), now, once(opcode));
            let counter = Counter::new(device(context), qp, cq as usize, now);
            if counter.is_some_and(|counter| counter.count((*cq).wr_id, opcode, byte_len)) {
                return result;
            }
        }
        let poll = Poll::new(device(context), context as usize, cq as usize, epoch);
        if let Some(now) = poll.time() {
            note_completions(cq.cast(), now, once(opcode));
        }
        let received = succeeded && Kind::of(opcode) == Kind::Receive;
        let sl = (*cq).read_sl.filter(|_| received);
        poll.returned(&Completion {
            wr_id: (*cq).wr_id,
            status: (*cq).status,
            vendor_err: read(!succeeded, (*cq).read_vendor_err),
            lqpn,
            opcode,
            wc_flags: read(succeeded, (*cq).read_wc_flags),
            byte_len: byte_len(),
            src_qp: read(received, (*cq).read_src_qp),
            sl: sl.map_or(u8::MAX, |read| read(cq)),
        });
    }
    result
}

/// Traces the polls of `cq`, and returns it.
///
/// # Safety
///
/// `cq` is null or a live extended CQ.
pub unsafe fn adopt_cq_ex(cq: *mut ibv_cq_ex) -> *mut ibv_cq_ex {
    if !cq.is_null() {
        // SAFETY: The CQ is live, and every version of its table has these entries.
        unsafe {
            start_poll::install(&raw mut (*cq).start_poll);
            next_poll::install(&raw mut (*cq).next_poll);
        }
    }
    cq
}
