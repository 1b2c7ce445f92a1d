// SPDX-License-Identifier: GPL-2.0

//! `ibv_post_send`, `ibv_bind_mw`, `ibv_post_recv` and `ibv_post_srq_recv`.

use super::thunk::{extended, hook};
use crate::control::buffers;
use crate::events::{BadBuffer, Event, PostErr, PostRecv, PostSend, RecvLength};
use crate::objects::{Ah, Qp};
use crate::sinks::{allow_sums, any};
use crate::sys::*;
use crate::trace::{self, Posted, Request, JOINING, SEND_EVENTS};
use crate::util::list::{List, Single, POOL};
use crate::util::os;
use crate::verbs::{device, qp_key};
use std::ffi::c_int;
use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

const RECV_EVENTS: u32 = PostRecv::BIT | PostErr::BIT;

hook!(
    post_send(qp: *mut ibv_qp, wr: *mut ibv_send_wr, bad: *mut *mut ibv_send_wr) -> c_int,
    any(SEND_EVENTS | JOINING.bit()),
    |qp, wr: *mut ibv_send_wr, bad, provider| match wr.is_null() || !(*wr).next.is_null() {
        true if allow_sums() => send::<false, true>(qp, wr, bad, provider),
        true => send::<false, false>(qp, wr, bad, provider),
        false if allow_sums() => send_plain(qp, wr, bad, provider),
        false => send::<true, false>(qp, wr, bad, provider),
    }
);
hook!(
    bind_mw(qp: *mut ibv_qp, mw: *mut ibv_mw, bind: *mut ibv_mw_bind) -> c_int,
    any(SEND_EVENTS | JOINING.bit()),
    bind_window
);
hook!(
    post_recv(qp: *mut ibv_qp, wr: *mut ibv_recv_wr, bad: *mut *mut ibv_recv_wr) -> c_int,
    any(RECV_EVENTS),
    |qp, wr: *mut ibv_recv_wr, bad, provider| match wr.is_null() || !(*wr).next.is_null() {
        true => receive::<false>(qp, wr, bad, provider),
        false => receive::<true>(qp, wr, bad, provider),
    }
);
hook!(
    post_srq_recv(srq: *mut ibv_srq, wr: *mut ibv_recv_wr, bad: *mut *mut ibv_recv_wr) -> c_int,
    any(RECV_EVENTS),
    receive_shared
);

/// # Safety
///
/// `bad` is what the program gave to the post that returned `result`.
#[inline(always)]
unsafe fn posted<W>(result: c_int, bad: *mut *mut W) -> Posted {
    let said = result != 0 && !bad.is_null();
    let bad_wr = if said {
        // SAFETY: It points to the program's variable. The address in that is only compared.
        unsafe { bad.read_volatile() as usize }
    } else {
        0
    };
    Posted { result, bad_wr }
}

/// The bytes in a scatter list. It is all ones for a list that the provider is going to refuse
/// unread, which need not be readable.
///
/// # Safety
///
/// If `count` is at most `limit`, `list` is null or has that many entries.
#[inline(always)]
pub(super) unsafe fn length(list: *const ibv_sge, count: usize, limit: u32) -> u32 {
    if count > limit as usize || (count > 0 && list.is_null()) {
        return u32::MAX;
    }
    if count == 1 {
        // SAFETY: The list has that one entry.
        return unsafe { (*list).length };
    }
    // SAFETY: `count` is within `limit` and `list` is not null, so it has that many entries.
    let lengths = (0..count).map(|n| unsafe { (*list.add(n)).length });
    lengths.fold(0, u32::saturating_add)
}

/// Returns the remote key and address of a request. What its opcode does not have is all ones.
///
/// # Safety
///
/// `wr` is a valid request with this opcode.
#[inline(always)]
unsafe fn target(wr: *const ibv_send_wr, opcode: u32) -> (u32, u64) {
    // SAFETY: The opcode says which member of each union the program filled in.
    unsafe {
        match opcode {
            IBV_WR_RDMA_WRITE
            | IBV_WR_RDMA_WRITE_WITH_IMM
            | IBV_WR_RDMA_READ
            | IBV_WR_FLUSH
            | IBV_WR_ATOMIC_WRITE => ((*wr).wr.rdma.rkey, (*wr).wr.rdma.remote_addr),
            IBV_WR_ATOMIC_CMP_AND_SWP | IBV_WR_ATOMIC_FETCH_AND_ADD => {
                ((*wr).wr.atomic.rkey, (*wr).wr.atomic.remote_addr)
            }
            IBV_WR_LOCAL_INV | IBV_WR_SEND_WITH_INV => {
                ((*wr).__bindgen_anon_1.invalidate_rkey, u64::MAX)
            }
            IBV_WR_BIND_MW => ((*wr).__bindgen_anon_2.bind_mw.rkey, u64::MAX),
            _ => (u32::MAX, u64::MAX),
        }
    }
}

/// The event for a request to `qp`, whose number is `lqpn`.
///
/// # Safety
///
/// `qp` is live and has these properties, and `wr` is a valid request for it.
#[inline(always)]
unsafe fn describe(
    qp: *mut ibv_qp,
    wr: *mut ibv_send_wr,
    lqpn: u32,
    sl: u8,
    max_sge: u32,
    datagram: bool,
) -> PostSend {
    // SAFETY: Only the fields that the opcode and the queue pair's type give a meaning are read.
    unsafe {
        let (rkey, remote_addr) = target(wr, (*wr).opcode);
        let mut event = PostSend {
            wr_id: (*wr).wr_id,
            num_sge: (*wr).num_sge,
            lqpn,
            send_flags: (*wr).send_flags,
            msg_len: match (*wr).opcode {
                IBV_WR_LOCAL_INV | IBV_WR_BIND_MW => 0,
                _ => length((*wr).sg_list, (*wr).num_sge as usize, max_sge),
            },
            opcode: (*wr).opcode as u8,
            sl,
            rkey,
            remote_addr,
            ..PostSend::default()
        };
        buffers::sending(qp, wr, event.msg_len);
        if datagram {
            Ah::address(&mut event, (*wr).wr.ud.ah as usize, (*wr).wr.ud.remote_qpn);
        }
        event
    }
}

/// `SINGLE` says that the list has one request, as most have. The compiler then leaves out the loops.
/// `SUMS` says that a list may be summed.
///
/// # Safety
///
/// The requirement of all traced functions. With `SINGLE`, `first` is not null.
#[inline(never)]
unsafe extern "C" fn send<const SINGLE: bool, const SUMS: bool>(
    qp: *mut ibv_qp,
    first: *mut ibv_send_wr,
    bad: *mut *mut ibv_send_wr,
    provider: post_send::Function,
) -> c_int {
    // SAFETY: The queue pair is live.
    let (key, datagram) = unsafe { (qp_key(qp), (*qp).qp_type == IBV_QPT_UD) };
    let known = Qp::find(key);
    let (sl, max_sge) = known.map_or((u8::MAX, 0), |qp| {
        (qp.sl.load(Relaxed), qp.max_sge.load(Relaxed))
    });
    // SAFETY: The queue pair is live, and the requests are the caller's until the provider has them.
    unsafe {
        let copy = |wr| Request::new(describe(qp, wr, key.1, sl, max_sge, datagram), wr as usize);
        let (device, post) = (device((*qp).context), move || {
            posted(provider(qp, first, bad), bad)
        });
        if SINGLE {
            let event = describe(qp, first, key.1, sl, max_sge, datagram);
            let request = &mut Single(Request::new(event, first as usize));
            return trace::sends(device, known, request, post);
        }
        List::with(&POOL, |requests| {
            let mut wr = first;
            while !wr.is_null() && requests.push(copy(wr)) {
                wr = (*wr).next;
            }
            let summed = SUMS.then(|| trace::sum_sends(device, known, requests, post));
            (summed.flatten()).unwrap_or_else(|| trace::sends(device, known, requests, post))
        })
    }
}

/// Sums a lone send, write or read of one buffer, which is what fast programs post, and reads no more
/// of it than a sum needs. Any other request goes to [`send`].
///
/// # Safety
///
/// The requirement of all traced functions, and `wr` is not null.
#[inline(never)]
unsafe extern "C" fn send_plain(
    qp: *mut ibv_qp,
    wr: *mut ibv_send_wr,
    bad: *mut *mut ibv_send_wr,
    provider: post_send::Function,
) -> c_int {
    let now = os::now();
    // SAFETY: The queue pair is live, and the request is the caller's until the provider has it. Its
    // buffer is read only if it has one that the queue pair allows, and its target only if its opcode
    // has one.
    unsafe {
        let (key, opcode, list) = (qp_key(qp), (*wr).opcode, (*wr).sg_list);
        let is_plain = opcode <= IBV_WR_RDMA_READ && (*wr).num_sge == 1 && !list.is_null();
        let Some(known) = Qp::find(key).filter(|qp| is_plain && qp.max_sge.load(Relaxed) > 0)
        else {
            return send::<false, true>(qp, wr, bad, provider);
        };
        let (rkey, remote_addr) = target(wr, opcode);
        let event = PostSend {
            wr_id: (*wr).wr_id,
            num_sge: 1,
            lqpn: key.1,
            send_flags: (*wr).send_flags,
            msg_len: (*list).length,
            opcode: opcode as u8,
            rkey,
            remote_addr,
            ..PostSend::default()
        };
        let buffer =
            (event.send_flags & IBV_SEND_INLINE == 0).then(|| ((*list).lkey, (*list).addr));
        let request = Single(Request::new(event, wr as usize));
        let post = move || posted(provider(qp, wr, bad), bad);
        trace::sum_plain_sends(device((*qp).context), (known, now), &request, buffer, post)
            .unwrap_or_else(|| send::<true, false>(qp, wr, bad, provider))
    }
}

/// Traces the binding of a type 1 window, for which the provider posts a send of its own.
///
/// # Safety
///
/// The requirement of all traced functions.
unsafe fn bind_window(
    qp: *mut ibv_qp,
    mw: *mut ibv_mw,
    bind: *mut ibv_mw_bind,
    provider: bind_mw::Function,
) -> c_int {
    // SAFETY: The queue pair and the window are live, and `bind` is the caller's.
    let (device, key, rkey, request) =
        unsafe { (device((*qp).context), qp_key(qp), (*mw).rkey, *bind) };
    let known = Qp::find(key);
    let event = PostSend {
        wr_id: request.wr_id,
        num_sge: 0,
        lqpn: key.1,
        send_flags: request.send_flags,
        msg_len: 0,
        opcode: IBV_WR_BIND_MW as u8,
        sl: known.map_or(u8::MAX, |qp| qp.sl.load(Relaxed)),
        // The window's next key, as `ibv_inc_rkey` makes it.
        rkey: rkey & !0xff | rkey.wrapping_add(1) & 0xff,
        ..PostSend::default()
    };
    List::with(&POOL, |requests| {
        requests.push(Request::new(event, bind as usize));
        trace::sends(device, known, requests, || Posted {
            // SAFETY: These are the program's arguments for this function.
            result: unsafe { provider(qp, mw, bind) },
            bad_wr: 0,
        })
    })
}

/// # Safety
///
/// `context` is open, and `wr` is the list that `post` posts. With `SINGLE`, it is not null.
#[inline(always)]
unsafe fn receives<const SINGLE: bool>(
    context: *const ibv_context,
    (rqn, is_srq): (u32, bool),
    mut wr: *const ibv_recv_wr,
    post: impl FnOnce() -> Posted,
) -> c_int {
    // SAFETY: The requests are the caller's until the provider has them.
    unsafe {
        let copy = |wr: *const ibv_recv_wr| {
            let event = PostRecv {
                wr_id: (*wr).wr_id,
                num_sge: (*wr).num_sge,
                rqn,
                is_srq: is_srq.into(),
            };
            Request::new(event, wr as usize)
        };
        if SINGLE {
            return trace::receives(device(context), &Single(copy(wr)), post);
        }
        List::with(&POOL, |requests| {
            while !wr.is_null() && requests.push(copy(wr)) {
                wr = (*wr).next;
            }
            trace::receives(device(context), requests, post)
        })
    }
}

/// # Safety
///
/// The requirement of all traced functions. With `SINGLE`, `wr` is not null.
#[inline(always)]
unsafe fn receive<const SINGLE: bool>(
    qp: *mut ibv_qp,
    wr: *mut ibv_recv_wr,
    bad: *mut *mut ibv_recv_wr,
    provider: post_recv::Function,
) -> c_int {
    // SAFETY: The queue pair is live, and `post` posts `wr` with the program's arguments.
    unsafe {
        // It tests this too, but only after a call.
        if any(BadBuffer::BIT | RecvLength::BIT) {
            buffers::receiving(qp, wr);
        }
        let post = || posted(provider(qp, wr, bad), bad);
        receives::<SINGLE>((*qp).context, ((*qp).qp_num, false), wr, post)
    }
}

/// # Safety
///
/// The requirement of all traced functions.
#[inline(always)]
unsafe fn receive_shared(
    srq: *mut ibv_srq,
    wr: *mut ibv_recv_wr,
    bad: *mut *mut ibv_recv_wr,
    provider: post_srq_recv::Function,
) -> c_int {
    // SAFETY: The queue is live, `post` posts `wr` with the program's arguments, and `extended`
    // vouches for `get_srq_num`.
    unsafe {
        let context = (*srq).context;
        let table = extended(context, offset_of!(verbs_context, get_srq_num));
        // Few providers number a queue that is not XRC's. The kernel's handle then stands in.
        let mut number = 0;
        let get = table.and_then(|table| (*table).get_srq_num);
        if get.is_none_or(|get| get(srq, &mut number) != 0) {
            number = (*srq).handle;
        }
        let post = || posted(provider(srq, wr, bad), bad);
        receives::<false>(context, (number, true), wr, post)
    }
}
