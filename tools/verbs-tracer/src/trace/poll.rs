// SPDX-License-Identifier: GPL-2.0

//! The events of a poll.

use super::join;
use crate::events::{Event, PollCq};
use crate::objects::Qp;
use crate::pending::Polled;
use crate::sinks::{self, emit, Device};
use crate::sys::*;
use crate::util::os::{self, Errno};
use crate::util::table::Key;
use std::sync::atomic::Ordering::Relaxed;

/// What a successful completion completes.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Send,
    Receive,
    /// An operation on the tag list of a shared receive queue.
    TagList,
}

impl Kind {
    /// The `IBV_WC_RECV` bit does not tell: the vendors' send opcodes have it too.
    pub fn of(opcode: u32) -> Self {
        match opcode {
            IBV_WC_RECV | IBV_WC_RECV_RDMA_WITH_IMM | IBV_WC_TM_RECV | IBV_WC_TM_NO_TAG => {
                Self::Receive
            }
            IBV_WC_TM_ADD | IBV_WC_TM_DEL | IBV_WC_TM_SYNC => Self::TagList,
            _ => Self::Send,
        }
    }
}

/// A completion as the provider gave it. Only some of its fields mean anything.
pub struct Completion {
    pub wr_id: u64,
    pub status: u32,
    pub vendor_err: u32,
    pub lqpn: u32,
    pub opcode: u32,
    pub wc_flags: u32,
    pub byte_len: u32,
    pub src_qp: u32,
    pub sl: u8,
}

impl Completion {
    /// Returns `None` for a failure, which has no opcode.
    fn kind(&self) -> Option<Kind> {
        (self.status == IBV_WC_SUCCESS).then(|| Kind::of(self.opcode))
    }

    #[inline(always)]
    fn event(&self, datagram: impl FnOnce() -> bool) -> PollCq {
        let mut event = PollCq {
            wr_id: self.wr_id,
            status: self.status as u8,
            vendor_err: self.vendor_err,
            lqpn: self.lqpn,
            ..PollCq::default()
        };
        let Some(kind) = self.kind() else {
            return event;
        };
        // mlx5 does not write this for a success.
        event.vendor_err = 0;
        event.opcode = self.opcode as u8;
        event.wc_flags = self.wc_flags as u8;
        let fetched = matches!(
            self.opcode,
            IBV_WC_RDMA_READ | IBV_WC_COMP_SWAP | IBV_WC_FETCH_ADD
        );
        if fetched || kind == Kind::Receive {
            event.byte_len = self.byte_len;
        }
        if kind == Kind::Receive && datagram() {
            event.pktype = self.sl;
            event.rqpn = self.src_qp;
        }
        event
    }
}

/// Traces the completions that one poll of `cq` returned.
pub struct Poll<'a> {
    device: Device<'a>,
    context: usize,
    cq: usize,
    /// The epoch of [`join::JOINING`] and the time of the poll.
    join: Option<(u32, u64)>,
    _errno: Errno,
}

impl<'a> Poll<'a> {
    /// `epoch` is what [`join::JOINING`] returned for this poll.
    #[inline]
    pub fn new(device: Device<'a>, context: usize, cq: usize, epoch: Option<u32>) -> Self {
        Self {
            device,
            context,
            cq,
            _errno: Errno::save(),
            join: epoch.map(|epoch| (epoch, os::now())),
        }
    }

    /// Its time, if that has been read.
    #[inline(always)]
    pub fn time(&self) -> Option<u64> {
        self.join.map(|(_, now)| now)
    }

    #[inline(always)]
    pub fn returned(&self, wc: &Completion) {
        let qp = || Qp::find(Key(self.context, wc.lqpn));
        if sinks::any(PollCq::BIT) {
            let datagram = || qp().is_some_and(|qp| qp.datagram.load(Relaxed));
            emit(self.device, &wc.event(datagram));
        }
        let (Some((epoch, polled_ns)), None | Some(Kind::Send)) = (self.join, wc.kind()) else {
            return;
        };
        // A failed receive looks like a failed send, unless it comes from another CQ.
        let queue = qp().and_then(Qp::queue);
        if let Some(queue) = queue.filter(|queue| queue.lqpn == wc.lqpn && queue.cq == self.cq) {
            let status = wc.status as u8;
            let polled = Polled { status, polled_ns };
            join::complete(self.device, &queue, wc.wr_id, polled, epoch);
        }
    }
}
