// SPDX-License-Identifier: GPL-2.0

//! The local buffers of requests, which their own events have no room for.
//!
//! A failed completion says nothing of them. So each is checked as it is posted, and only what could
//! explain a failure gives an event: a buffer that its region does not cover, and a receive whose
//! length is not that of the one before. A plain send that is summed is checked only once it has failed.

use super::report;
use crate::events::{BadBuffer, Event, RecvLength};
use crate::loss::Loss;
use crate::sinks::{self, Device};
use crate::sys::*;
use crate::util::table::{Key, Table};
use crate::verbs::{device, qp_key};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// A region, by its context and its local key. What is not known is all ones.
#[derive(Default)]
struct Registered {
    iova: AtomicU64,
    length: AtomicU64,
    access: AtomicU32,
    rkey: AtomicU32,
    /// Whether it pins the memory at the address `iova`.
    is_pinned: AtomicBool,
}

#[derive(Default)]
struct ReceiveQueue {
    max_sge: AtomicU32,
    last_length: AtomicU32,
}

static REGIONS: Table<Registered> = Table::new();
static RECEIVE_QUEUES: Table<ReceiveQueue> = Table::new();

pub fn created(key: Key, max_recv_sge: u32) {
    let Some(entry) = RECEIVE_QUEUES.claim(key) else {
        return Loss::NoMemory.count();
    };
    entry.value().max_sge.store(max_recv_sge, Relaxed);
    entry.value().last_length.store(u32::MAX, Relaxed);
    entry.publish();
}

pub fn destroyed(key: Key) {
    RECEIVE_QUEUES.hide(key);
}

pub fn registered(mr: &ibv_mr, iova: u64, access: u32, is_pinned: bool) {
    let Some(entry) = REGIONS.claim(Key(mr.context as usize, mr.lkey)) else {
        return Loss::NoMemory.count();
    };
    entry.value().iova.store(iova, Relaxed);
    entry.value().length.store(mr.length as u64, Relaxed);
    entry.value().access.store(access, Relaxed);
    entry.value().rkey.store(mr.rkey, Relaxed);
    entry.value().is_pinned.store(is_pinned, Relaxed);
    entry.publish();
}

/// The key, the address and the length of each region that pins memory.
pub fn pinned() -> impl Iterator<Item = (u32, u64, u64)> {
    let regions = REGIONS.values().filter(|own| own.is_pinned.load(Relaxed));
    regions.map(|own| {
        (
            own.rkey.load(Relaxed),
            own.iova.load(Relaxed),
            own.length.load(Relaxed),
        )
    })
}

/// Forgets the region if `deregister` returns zero.
pub fn deregistered(key: Key, deregister: impl FnOnce() -> i32) -> i32 {
    let (entry, result) = (REGIONS.hide(key), deregister());
    if let Some(entry) = entry.filter(|_| result != 0) {
        entry.publish();
    }
    result
}

/// # Safety
///
/// `list` has `count` entries for as long as the result is used.
unsafe fn parts(list: *const ibv_sge, count: usize) -> impl Iterator<Item = ibv_sge> {
    // SAFETY: `index` is below `count`, the length of the list.
    (0..count).map(move |index| unsafe { list.add(index).read() })
}

fn check(
    device: Device,
    Key(context, lqpn): Key,
    event: BadBuffer,
    parts: impl Iterator<Item = ibv_sge>,
) {
    for part in parts.filter(|part| part.length != 0) {
        let mut event = BadBuffer {
            lqpn,
            lkey: part.lkey,
            addr: part.addr,
            length: part.length,
            ..event
        };
        if let Some(region) = REGIONS.get(Key(context, part.lkey)) {
            let (iova, length) = (region.iova.load(Relaxed), region.length.load(Relaxed));
            let access = region.access.load(Relaxed);
            let offset = part.addr.checked_sub(iova);
            let fits = offset.is_some_and(|at| at.saturating_add(part.length.into()) <= length);
            let allowed = event.is_written == 0 || access & IBV_ACCESS_LOCAL_WRITE != 0;
            if iova == u64::MAX || (fits && allowed) {
                continue;
            }
            (event.mr_addr, event.mr_length, event.access) = (iova, length, access);
        }
        return report(device, &event);
    }
}

/// Checks the buffers of the send with this id and opcode.
pub fn check_send(
    device: Device,
    qp: Key,
    (wr_id, opcode): (u64, u32),
    parts: impl IntoIterator<Item = ibv_sge>,
) {
    let fetches = matches!(
        opcode,
        IBV_WR_RDMA_READ | IBV_WR_ATOMIC_CMP_AND_SWP | IBV_WR_ATOMIC_FETCH_AND_ADD
    );
    let event = BadBuffer {
        wr_id,
        is_recv: 0,
        is_written: fetches.into(),
        ..BadBuffer::default()
    };
    check(device, qp, event, parts.into_iter());
}

/// # Safety
///
/// `qp` is live, and `wr` is a request whose list has `num_sge` entries unless `length` is all ones.
#[inline]
pub unsafe fn sending(qp: *mut ibv_qp, wr: *const ibv_send_wr, length: u32) {
    // SAFETY: These fields are those of every request, and its list is read only as promised.
    unsafe {
        let has_keys = (*wr).send_flags & IBV_SEND_INLINE == 0 && !matches!(length, 0 | u32::MAX);
        if has_keys && sinks::any(BadBuffer::BIT) {
            let (send, parts) = (
                ((*wr).wr_id, (*wr).opcode),
                parts((*wr).sg_list, (*wr).num_sge as usize),
            );
            check_send(device((*qp).context), qp_key(qp), send, parts);
        }
    }
}

/// # Safety
///
/// `qp` is live, and `wr` is a list of receives that is about to be posted to it.
#[inline]
pub unsafe fn receiving(qp: *mut ibv_qp, mut wr: *const ibv_recv_wr) {
    if !sinks::any(BadBuffer::BIT | RecvLength::BIT) {
        return;
    }
    // SAFETY: The requests are the caller's until the provider has them. The first whose list the
    // provider would refuse unread, as it is too long for the queue pair, ends the walk.
    unsafe {
        let Some(queue) = RECEIVE_QUEUES.get(qp_key(qp)) else {
            return;
        };
        let (lqpn, max_sge) = ((*qp).qp_num, queue.max_sge.load(Relaxed));
        while !wr.is_null() && (*wr).num_sge as u32 <= max_sge {
            let (wr_id, list) = ((*wr).wr_id, (*wr).sg_list);
            let count = if list.is_null() {
                0
            } else {
                (*wr).num_sge as usize
            };
            let lengths = (0..count).map(|index| (*list.add(index)).length);
            let length = lengths.fold(0, u32::saturating_add);
            if queue.last_length.load(Relaxed) != length {
                queue.last_length.store(length, Relaxed);
                report(device((*qp).context), &RecvLength { lqpn, length });
            }
            let event = BadBuffer {
                wr_id,
                is_recv: 1,
                is_written: 1,
                ..BadBuffer::default()
            };
            check(device((*qp).context), qp_key(qp), event, parts(list, count));
            wr = (*wr).next;
        }
    }
}
