// SPDX-License-Identifier: GPL-2.0

//! The kernel's events of an RPC server. A queue and an id name a work request.

use crate::abi::{FLUSHED, SUCCESS};
use crate::decode::events;

events! {
    pub struct Completion {
        cq_id: u32,
        completion_id: u32,
        /// The events of successes have none.
        status: Option<u64>,
        /// Of an RDMA Read.
        totalbytes: Option<u64>,
    }

    /// A thread takes a message that has arrived.
    pub struct Taken {
        common_pid: u32,
        cq_id: u32,
        completion_id: u32,
        xid: u32,
    }

    pub struct Post {
        common_pid: u32,
        cq_id: u32,
        completion_id: u32,
    }

    /// A thread begins to serve a request, which came over any transport.
    pub struct Process<'a> {
        common_pid: u32,
        xid: u32,
        procedure: &'a [u8],
        addr: &'a [u8],
    }

    /// A thread begins to read or write a file.
    pub struct FileIo {
        common_pid: u32,
        len: u64,
    }

    /// The module's record of a request that has ended.
    pub struct Record<'a> {
        addr: &'a [u8],
        procname: &'a [u8],
        xid: u32,
        recv_cq: u32,
        send_cq: u32,
        bytes: u64,
        status: u64,
        queue_ns: u64,
        read_ns: u64,
        service_ns: u64,
        full_ns: u64,
        reply_ns: u64,
        ago_ns: u64,
    }

    pub struct Thread {
        common_pid: u32,
        /// Of a reply that was sent.
        status: Option<i64>,
    }
}

impl Completion {
    #[inline]
    pub fn succeeded(self) -> bool {
        self.status.unwrap_or(SUCCESS) == SUCCESS
    }

    pub fn is_error(self) -> bool {
        !self.succeeded() && self.status != Some(FLUSHED)
    }
}
