// SPDX-License-Identifier: GPL-2.0

//! The `ibv_wr_*` builder.
//!
//! Requests are collected from `ibv_wr_start` on, and reported only once `ibv_wr_complete` has
//! taken them. In between, the provider's lock keeps other threads off the queue pair.

use super::post::length;
use super::thunk::hook;
use crate::events::PostSend;
use crate::objects::{Ah, Batch, Qp};
use crate::sinks::{allow_sums, any, Latch};
use crate::sys::*;
use crate::trace::{self, Posted, Request, SEND_EVENTS};
use crate::util::list::{List, POOL};
use crate::verbs::{device, qp_key};
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::Relaxed;

/// Held while batches are collected.
static BUILDING: Latch<SEND_EVENTS, 1> = Latch::new();

hook!(wr_start(qp: *mut ibv_qp_ex), any(SEND_EVENTS | BUILDING.bit()), start);
hook!(wr_complete(qp: *mut ibv_qp_ex) -> c_int, any(BUILDING.bit()), complete);

/// Hooks each builder function to take a step, and makes `install_steps`.
///
/// A function that `needs` a flag is hooked only on a queue pair made with it: those came late,
/// and an older libibverbs has no such entry in its table.
macro_rules! steps {
    ($qp:ident; $($name:ident($($arg:ident: $type:ty),*) $(needs $flag:ident)? => $step:expr;)*) => {
        $(hook!(
            $name(qp: *mut ibv_qp_ex $(, $arg: $type)*),
            any(BUILDING.bit()),
            |$qp, $($arg: $type,)* provider: Function| {
                take_step($qp, $step);
                provider($qp $(, $arg)*)
            }
        );)*

        /// # Safety
        ///
        /// `qp` is live, and was made with `send_ops`.
        unsafe fn install_steps(qp: *mut ibv_qp_ex, send_ops: u64) {
            $(if [$(u64::from($flag))?].iter().all(|flag: &u64| send_ops & flag != 0) {
                // SAFETY: The table has this entry.
                unsafe { $name::install(&raw mut (*qp).$name) };
            })*
        }
    };
}

steps! {
    qp;

    wr_send() => Step::request(IBV_WR_SEND, !0, !0);
    wr_send_imm(imm: u32) => Step::request(IBV_WR_SEND_WITH_IMM, !0, !0);
    wr_send_inv(rkey: u32) => Step::request(IBV_WR_SEND_WITH_INV, rkey, !0);
    wr_send_tso(header: *mut c_void, size: u16, mss: u16) => Step::request(IBV_WR_TSO, !0, !0);
    wr_rdma_read(rkey: u32, to: u64) => Step::request(IBV_WR_RDMA_READ, rkey, to);
    wr_rdma_write(rkey: u32, to: u64) => Step::request(IBV_WR_RDMA_WRITE, rkey, to);
    wr_rdma_write_imm(rkey: u32, to: u64, imm: u32)
        => Step::request(IBV_WR_RDMA_WRITE_WITH_IMM, rkey, to);
    wr_atomic_cmp_swp(rkey: u32, to: u64, old: u64, new: u64)
        => Step::request(IBV_WR_ATOMIC_CMP_AND_SWP, rkey, to);
    wr_atomic_fetch_add(rkey: u32, to: u64, add: u64)
        => Step::request(IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, to);
    wr_local_inv(rkey: u32) => Step::request(IBV_WR_LOCAL_INV, rkey, !0);
    wr_bind_mw(mw: *mut ibv_mw, rkey: u32, info: *const ibv_mw_bind_info)
        => Step::request(IBV_WR_BIND_MW, rkey, !0);
    wr_atomic_write(rkey: u32, to: u64, value: *const c_void) needs IBV_QP_EX_WITH_ATOMIC_WRITE
        => Step::Request(IBV_WR_ATOMIC_WRITE, rkey, to, size_of::<u64>());
    wr_flush(rkey: u32, to: u64, len: usize, kind: u8, level: u8) needs IBV_QP_EX_WITH_FLUSH
        => Step::Request(IBV_WR_FLUSH, rkey, to, len);

    wr_set_sge(lkey: u32, from: u64, len: u32) => Step::Data(1, len, 0);
    wr_set_sge_list(count: usize, list: *const ibv_sge)
        => Step::Data(count, length(list, count, max_sge(qp)), 0);
    wr_set_inline_data(from: *mut c_void, len: usize)
        => Step::Data(1, clamp(len), IBV_SEND_INLINE);
    wr_set_inline_data_list(count: usize, list: *const ibv_data_buf)
        => Step::Data(count, inline_length(list, count), IBV_SEND_INLINE);
    wr_set_ud_addr(ah: *mut ibv_ah, rqpn: u32, qkey: u32) => Step::Address(ah as usize, rqpn);
    wr_abort() => Step::Abort;
}

/// What a builder function does to the batch.
enum Step {
    /// Adds a request with this opcode, remote key, remote address and length.
    Request(u32, u32, u64, usize),
    /// Sets the last request's number of buffers, length and extra flags.
    Data(usize, u32, u32),
    /// Sets the last request's address handle and remote queue pair.
    Address(usize, u32),
    Abort,
}

impl Step {
    /// A request whose length comes with its buffers.
    fn request(opcode: u32, rkey: u32, remote_addr: u64) -> Self {
        Self::Request(opcode, rkey, remote_addr, 0)
    }

    /// `blank` is a request with what the queue pair says filled in.
    #[inline(always)]
    fn apply(self, batch: &mut Batch, blank: PostSend) {
        match self {
            Self::Request(opcode, rkey, remote_addr, len) => {
                batch.truncated |= batch.requests.len() == batch.requests.capacity();
                if !batch.truncated {
                    batch.requests.push(PostSend {
                        opcode: opcode as u8,
                        msg_len: clamp(len),
                        rkey,
                        remote_addr,
                        ..blank
                    });
                }
            }
            Self::Abort => batch.epoch = None,
            _ if batch.truncated => {}
            // One that has its data is not the target: a vendor's own function added the last.
            Self::Data(count, len, flags) => {
                if let Some(last) = batch.requests.last_mut().filter(|last| last.num_sge == 0) {
                    (last.num_sge, last.msg_len) = (count as i32, len);
                    last.send_flags |= flags;
                }
            }
            Self::Address(ah, rqpn) => {
                if let Some(last) = batch.requests.last_mut() {
                    Ah::address(last, ah, rqpn);
                }
            }
        }
    }
}

fn clamp(len: usize) -> u32 {
    len.try_into().unwrap_or(u32::MAX)
}

/// # Safety
///
/// `qp` is live.
unsafe fn known(qp: *mut ibv_qp_ex) -> Option<&'static Qp> {
    // SAFETY: The base of a live queue pair is live.
    Qp::find(unsafe { qp_key(&raw const (*qp).qp_base) })
}

/// # Safety
///
/// `qp` is live.
unsafe fn max_sge(qp: *mut ibv_qp_ex) -> u32 {
    // SAFETY: The queue pair is live, which is all that `known` asks.
    unsafe { known(qp) }.map_or(0, |qp| qp.max_sge.load(Relaxed))
}

/// # Safety
///
/// `list` has `count` entries.
unsafe fn inline_length(list: *const ibv_data_buf, count: usize) -> u32 {
    // SAFETY: `n` is below `count`, the length of the list.
    let lengths = (0..count).map(|n| unsafe { (*list.add(n)).length });
    clamp(lengths.fold(0, usize::saturating_add))
}

/// # Safety
///
/// The calling thread has a batch open on `qp`.
#[inline(always)]
unsafe fn take_step(qp: *mut ibv_qp_ex, step: Step) {
    // SAFETY: The queue pair is live, and while the batch is open no other thread writes these.
    let (known, lqpn, wr_id, send_flags) =
        unsafe { (known(qp), (*qp).qp_base.qp_num, (*qp).wr_id, (*qp).wr_flags) };
    let Some(known) = known else { return };
    let blank = PostSend {
        wr_id,
        num_sge: 0,
        send_flags,
        lqpn,
        sl: known.sl.load(Relaxed),
        ..PostSend::default()
    };
    known.batch(|batch| {
        if batch.epoch.is_some() {
            step.apply(batch, blank);
        }
    });
}

/// # Safety
///
/// The requirement of all traced functions.
unsafe fn start(qp: *mut ibv_qp_ex, provider: wr_start::Function) {
    // SAFETY: The queue pair is live, and is the program's argument for this function.
    let known = unsafe {
        provider(qp);
        known(qp)
    };
    if let Some((epoch, known)) = BUILDING.update().zip(known) {
        known.batch(|batch| {
            batch.requests.clear();
            batch.truncated = false;
            batch.epoch = Some(epoch);
        });
    }
}

/// # Safety
///
/// The requirement of all traced functions.
unsafe fn complete(qp: *mut ibv_qp_ex, provider: wr_complete::Function) -> c_int {
    // SAFETY: The queue pair is live.
    let (known, device) = unsafe { (known(qp), device((*qp).qp_base.context)) };
    // The batch is copied because the provider lets the next thread in before it returns.
    List::with(&POOL, |requests| {
        let copy = |batch: &mut Batch| {
            if batch.epoch.take() == Some(BUILDING.epoch()) {
                let all = batch
                    .requests
                    .iter()
                    .all(|&send| requests.push(Request::new(send, 1)));
                requests.truncated = batch.truncated || !all;
            }
        };
        known.and_then(|qp| qp.batch(copy));
        // A batch is taken or refused whole.
        let post = || Posted {
            // SAFETY: This is the program's argument for this function.
            result: unsafe { provider(qp) },
            bad_wr: 0,
        };
        let summed = allow_sums().then(|| trace::sum_sends(device, known, requests, post));
        (summed.flatten()).unwrap_or_else(|| trace::sends(device, known, requests, post))
    })
}

/// Traces the builder of `qp`. Doing it again hooks only what the provider has replaced since.
///
/// # Safety
///
/// `qp` is live, and `known` stands for it.
pub unsafe fn adopt_qp_ex(qp: *mut ibv_qp_ex, known: &Qp) {
    known.extend();
    // SAFETY: The queue pair is live, and `send_ops` says which of the later entries its table has.
    unsafe {
        install_steps(qp, known.send_ops.load(Relaxed));
        wr_complete::install(&raw mut (*qp).wr_complete);
        wr_start::install(&raw mut (*qp).wr_start);
    }
}
