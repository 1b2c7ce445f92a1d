// SPDX-License-Identifier: GPL-2.0

//! The module's `rs_rpcrdma` events, and those of the kernel's own that say what they do not.

use crate::decode::{events, Address, Flags, Provider};

events! {
    /// Any event of an RDMA transport.
    pub struct Transport<'a> {
        addr: &'a [u8],
        port: &'a [u8],
    }

    /// An event of any transport, with its state as it was before.
    pub struct Lifetime<'a> {
        addr: &'a [u8],
        port: &'a [u8],
        state: Flags<'a>,
    }

    pub struct CreateMrs<'a> {
        addr: &'a [u8],
        port: &'a [u8],
        count: u64,
        provider: Provider,
    }

    /// A request found no free memory region.
    pub struct NoMrs<'a> {
        addr: &'a [u8],
        port: &'a [u8],
        provider: Provider,
    }

    /// A request lost a memory region with its connection. The recovery gives their number.
    pub struct RecoverMr {}

    pub struct Starvation<'a> {
        addr: &'a [u8],
        port: &'a [u8],
        wait_ns: u64,
        misses: u64,
    }

    pub struct Recovered<'a> {
        addr: &'a [u8],
        port: &'a [u8],
        cause: &'a str,
        status: i64,
        mrs: u64,
        duration_ns: u64,
    }

    /// An attempt to connect ended, after its address and route had been resolved.
    pub struct Connect<'a> {
        addr: &'a [u8],
        port: &'a [u8],
        rc: i64,
    }

    /// A work request of some transport completed. It names no server.
    pub struct Completion {
        status: u64,
        cq_id: Option<u32>,
        completion_id: Option<u32>,
    }

    pub struct PostSend {
        client_id: u32,
        task_id: u32,
        cq_id: Option<u32>,
        completion_id: Option<u32>,
        signaled: u32,
    }

    /// The device refused a Send, or the invalidation of a memory region.
    pub struct PostError {
        rc: Option<i64>,
        status: Option<i64>,
    }

    pub struct CmEvent {
        event: i64,
        dstaddr: Address,
    }

    pub struct NewClient<'a> {
        client_id: u32,
        addr: &'a [u8],
        port: &'a [u8],
    }

    /// A thread is about to submit a READ or a WRITE.
    pub struct FileIo {
        common_pid: u32,
        fileid: u64,
    }

    /// A thread submits an RPC, which may then wait for a slot of its session.
    pub struct TaskBegin {
        common_pid: u32,
        client_id: u32,
        task_id: u32,
    }

    pub struct Request<'a> {
        client_id: u32,
        task_id: u32,
        procname: &'a [u8],
    }

    pub struct Marshal<'a> {
        client_id: u32,
        task_id: u32,
        xid: u32,
        pagelen: u64,
        /// How the call's data goes to the server.
        rtype: &'a str,
    }

    pub struct Reply<'a> {
        addr: &'a [u8],
        port: &'a [u8],
        xid: u32,
    }

    pub struct Received {
        client_id: u32,
        task_id: u32,
        msg_len: u64,
    }

    /// The client gave an RPC up.
    pub struct RpcError {
        client_id: u32,
        task_id: u32,
        rpc_status: i64,
    }

    /// A server answered with an error, in NFSv2 or NFSv3.
    pub struct Nfs3Status<'a> {
        client_id: u32,
        error: u64,
        procedure: &'a [u8],
    }

    /// A server answered an operation of NFSv4 with an error.
    pub struct Nfs4Status {
        client_id: u32,
        error: u64,
        op: u32,
    }

    /// The module's word on a work request that failed or was flushed.
    pub struct Failure<'a> {
        cause: &'a str,
        status: u64,
    }

    /// The module's record of an RPC that has ended.
    pub struct Record<'a> {
        addr: &'a [u8],
        port: u32,
        procname: &'a [u8],
        xid: u32,
        client_id: u32,
        task_id: u32,
        pid: u32,
        fileid: u64,
        bytes: u64,
        fetched: u8,
        status: i64,
        error: i64,
        slot_ns: u64,
        queue_ns: u64,
        resend_ns: u64,
        ack_ns: u64,
        reply_ns: u64,
        total_ns: u64,
        ago_ns: u64,
    }

    pub struct TaskStatus {
        client_id: u32,
        task_id: u32,
        status: i64,
    }
}
