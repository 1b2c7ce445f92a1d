// SPDX-License-Identifier: GPL-2.0

//! Work requests and completions as plain values.

use super::ib;

/// No more of a chain of work requests is looked at.
pub(super) const MAX_REQUESTS: usize = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Queue {
    #[default]
    Send,
    Receive,
    SharedReceive,
}

/// A copy of a work request. Another CPU can complete and free the original before its post
/// returns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Request {
    /// What `bad_wr` would name it by.
    pub(super) address: usize,
    pub(super) wr_id: u64,
    pub(super) num_sge: i32,
    pub(super) number: u32,
    pub(super) rqpn: u32,
    pub(super) send_flags: u32,
    pub(super) msg_len: u32,
    pub(super) opcode: u8,
    pub(super) queue: Queue,
}

impl Request {
    pub(super) fn flagged(&self) -> bool {
        self.send_flags & ib::IB_SEND_SIGNALED as u32 != 0
    }

    /// Whether a provider posted it for itself, as hfi1 does to negotiate. No consumer sees it
    /// complete, even on a queue pair that signals all.
    pub(super) fn internal(&self) -> bool {
        u32::from(self.opcode) >= ib::IB_WR_RESERVED1
    }
}

/// The addresses of a queue pair and of a completion queue. Both are 0 for a post of receives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Route {
    pub(super) qp: usize,
    pub(super) cq: usize,
}

/// A post that failed.
#[derive(Clone, Copy)]
pub(super) struct Refusal {
    pub(super) errno: i32,
    /// The first request that was not accepted. Providers do not always set it.
    pub(super) bad_wr: usize,
}

/// A completion as the provider gave it. Only some of its fields mean anything.
#[derive(Clone, Copy, Default)]
pub(super) struct Completion {
    pub(super) route: Route,
    pub(super) wr_id: u64,
    pub(super) status: u32,
    pub(super) opcode: u32,
    pub(super) vendor_err: u32,
    pub(super) byte_len: u32,
    pub(super) src_qp: u32,
    pub(super) wc_flags: i32,
    pub(super) sl: u8,
}

impl Completion {
    pub(super) fn failed(&self) -> bool {
        self.status != ib::IB_WC_SUCCESS
    }

    pub(super) fn received(&self) -> bool {
        !self.failed() && self.opcode & ib::IB_WC_RECV != 0
    }
}
