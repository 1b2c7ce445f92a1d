// SPDX-License-Identifier: GPL-2.0

//! The verbs events, which have the same fields from the module and from the tracer.
//!
//! A member that is an `Option` may be missing from older recordings.

use crate::decode::{events, Gid, OptionalText, Provider};

events! {
    pub struct PostSend<'a> {
        provider: Provider,
        dev_name: &'a [u8],
        lqpn: u32,
        wr_id: u64,
        opcode: u8,
        msg_len: u32,
        send_flags: u32,
        seq: Option<u64>,
        signaled: Option<u8>,
        rkey: Option<u32>,
        remote_addr: Option<u64>,
    }

    /// A send that its provider has joined to its completion.
    pub struct Complete<'a> {
        provider: Provider,
        dev_name: &'a [u8],
        lqpn: u32,
        wr_id: u64,
        opcode: u8,
        msg_len: u32,
        status: u64,
        lat_ns: u64,
        seq: Option<u64>,
    }

    pub struct PollCq<'a> {
        provider: Provider,
        dev_name: &'a [u8],
        lqpn: u32,
        wr_id: u64,
        status: u64,
        vendor_err: u64,
        opcode: u8,
        byte_len: Option<u32>,
    }

    pub struct PostErr<'a> {
        provider: Provider,
        dev_name: &'a [u8],
        /// All ones for a shared receive queue.
        lqpn: u32,
        wr_id: u64,
        /// None for a receive.
        opcode: Option<u8>,
        error: i64,
    }

    /// The tracer's word on the send that its next `PostErr` tells of.
    pub struct RefusedSend<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        num_sge: i64,
        msg_len: u32,
        send_flags: u32,
        pid: u32,
        opener: u32,
    }

    pub struct AsyncEvent<'a> {
        provider: Provider,
        dev_name: &'a [u8],
        /// None if it concerns a port or the device.
        lqpn: Option<u32>,
        event: u64,
    }

    pub struct QpCreate<'a> {
        provider: Provider,
        dev_name: &'a [u8],
        /// None if it failed.
        lqpn: Option<u32>,
        /// 0 for a kernel consumer.
        pid: u32,
        owner: OptionalText<'a>,
        qp_type: Option<u32>,
        max_send_wr: Option<u32>,
        max_recv_wr: Option<u32>,
        max_send_sge: Option<u32>,
        max_recv_sge: Option<u32>,
        max_inline_data: Option<u32>,
        send_cqe: Option<u32>,
        recv_cqe: Option<u32>,
        send_cq: Option<u32>,
        recv_cq: Option<u32>,
    }

    /// A move to ERR or RESET is told as it starts, and again with `error` if it then fails.
    pub struct QpModify<'a> {
        provider: Provider,
        dev_name: &'a [u8],
        lqpn: u32,
        state: Option<u8>,
        port: Option<u32>,
        path_mtu: Option<u32>,
        rqpn: Option<u32>,
        access: Option<u32>,
        gid_index: Option<u32>,
        sgid: Gid,
        dgid: Gid,
        gid_type: Option<u8>,
        dlid: Option<u32>,
        sq_psn: Option<u32>,
        rq_psn: Option<u32>,
        timeout: Option<u8>,
        retry_cnt: Option<u8>,
        rnr_retry: Option<u8>,
        max_rd_atomic: Option<u8>,
        max_dest_rd_atomic: Option<u8>,
        error: i64,
    }

    /// The address that the tracer's next `qp_modify` gives.
    pub struct PathGiven<'a> {
        dev_name: &'a [u8],
        /// None for an address handle.
        lqpn: Option<u32>,
        gid_index: Option<u32>,
        gid_type: Option<u8>,
        hi_saddr: u64,
        lo_saddr: u64,
        hi_daddr: u64,
        lo_daddr: u64,
        hop_limit: Option<u8>,
        dlid: Option<u32>,
    }

    pub struct BufferFault<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        wr_id: u64,
        is_recv: u8,
        lkey: u32,
        addr: u64,
        length: u32,
        mr_addr: Option<u64>,
        mr_length: u64,
        access: u32,
    }

    pub struct RecvLength<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        length: u32,
    }

    pub struct CqWait<'a> {
        dev_name: &'a [u8],
        pid: u32,
        cq: u32,
        how: u8,
    }

    pub struct Exit {
        pid: u32,
        status: i64,
    }

    pub struct QpDestroy<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
    }

    pub struct MrReg<'a> {
        dev_name: &'a [u8],
        /// None if it failed.
        rkey: Option<u32>,
        addr: Option<u64>,
        length: u64,
        access: Option<u32>,
    }

    pub struct MrDereg<'a> {
        dev_name: &'a [u8],
        rkey: u32,
        error: Option<i64>,
    }

    /// Posts or polled receives that were summed. Each sum has the time of the last that it counts.
    pub struct SummedBytes<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        /// None for those before the start, which a history tells of.
        count: Option<u32>,
        bytes: u64,
    }

    pub struct SummedMessages<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        count: Option<u32>,
        seq: u64,
    }

    pub struct SummedRefusals<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        count: u32,
    }

    pub struct SummedDone<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        count: u32,
        seq: u64,
        lat_ns: u64,
    }

    pub struct SummedLatency<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        count: u32,
        sum_ns: u64,
    }

    /// One send whose post was summed, from `summed_send` or `summed_wait`. Each has only its own
    /// of the last four fields.
    pub struct SummedSend<'a> {
        dev_name: &'a [u8],
        lqpn: u32,
        wr_id: u64,
        opcode: u8,
        msg_len: u32,
        seq: u64,
        rkey: Option<u32>,
        remote_addr: Option<u64>,
        age_ns: u64,
        completes: Option<u8>,
        count: Option<u32>,
        needs_receive: Option<u8>,
        inherited: Option<u8>,
    }

    /// The tracer dropped events, or could not follow sends.
    pub struct Lost {
        count: u64,
    }
}
