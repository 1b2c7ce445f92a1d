// SPDX-License-Identifier: GPL-2.0

//! The `rs_verbs` events.

use super::ib;
use kernel::str::BStr;

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_verbs;

    /// What a work request asks for: `enum ib_wr_opcode`.
    pub(super) enum WrOpcode: u8 {
        /// A write to the peer's memory.
        RdmaWrite = ib::IB_WR_RDMA_WRITE as u8,
        /// A write that also completes a receive, with immediate data.
        RdmaWriteWithImm = ib::IB_WR_RDMA_WRITE_WITH_IMM as u8,
        /// A message.
        Send = ib::IB_WR_SEND as u8,
        /// A message with immediate data.
        SendWithImm = ib::IB_WR_SEND_WITH_IMM as u8,
        /// A read of the peer's memory.
        RdmaRead = ib::IB_WR_RDMA_READ as u8,
        /// An atomic compare and swap.
        AtomicCmpAndSwp = ib::IB_WR_ATOMIC_CMP_AND_SWP as u8,
        /// An atomic fetch and add.
        AtomicFetchAndAdd = ib::IB_WR_ATOMIC_FETCH_AND_ADD as u8,
        /// The invalidation of a local key.
        LocalInv = ib::IB_WR_LOCAL_INV as u8,
        /// The binding of a memory window.
        BindMw = ib::IB_WR_BIND_MW as u8,
        /// A datagram for the device to segment.
        Lso = ib::IB_WR_LSO as u8,
        /// A message that invalidates one of the peer's keys.
        SendWithInv = ib::IB_WR_SEND_WITH_INV as u8,
        /// A read that invalidates its local key.
        RdmaReadWithInv = ib::IB_WR_RDMA_READ_WITH_INV as u8,
        /// A compare and swap of some bits.
        MaskedAtomicCmpAndSwp = ib::IB_WR_MASKED_ATOMIC_CMP_AND_SWP as u8,
        /// A fetch and add in several fields.
        MaskedAtomicFetchAndAdd = ib::IB_WR_MASKED_ATOMIC_FETCH_AND_ADD as u8,
        /// A flush of the peer's memory.
        Flush = ib::IB_WR_FLUSH as u8,
        /// An atomic write of eight bytes.
        AtomicWrite = ib::IB_WR_ATOMIC_WRITE as u8,
        /// The registration of a memory region.
        RegMr = ib::IB_WR_REG_MR as u8,
        /// The same, with protection information.
        RegMrIntegrity = ib::IB_WR_REG_MR_INTEGRITY as u8,
        /// A receive, which has no opcode.
        Recv = 255,
    }

    /// What a completion is for: `enum ib_wc_opcode`.
    pub(super) enum WcOpcode: u8 {
        /// A message that was sent.
        Send = ib::IB_WC_SEND as u8,
        /// A write.
        RdmaWrite = ib::IB_WC_RDMA_WRITE as u8,
        /// A read.
        RdmaRead = ib::IB_WC_RDMA_READ as u8,
        /// A compare and swap.
        CompSwap = ib::IB_WC_COMP_SWAP as u8,
        /// A fetch and add.
        FetchAdd = ib::IB_WC_FETCH_ADD as u8,
        /// The binding of a memory window.
        BindMw = ib::IB_WC_BIND_MW as u8,
        /// The invalidation of a local key.
        LocalInv = ib::IB_WC_LOCAL_INV as u8,
        /// A segmented datagram.
        Lso = ib::IB_WC_LSO as u8,
        /// A flush of the peer's memory.
        Flush = ib::IB_WC_FLUSH as u8,
        /// An atomic write.
        AtomicWrite = ib::IB_WC_ATOMIC_WRITE as u8,
        /// A registration.
        RegMr = ib::IB_WC_REG_MR as u8,
        /// A masked compare and swap.
        MaskedCompSwap = ib::IB_WC_MASKED_COMP_SWAP as u8,
        /// A masked fetch and add.
        MaskedFetchAdd = ib::IB_WC_MASKED_FETCH_ADD as u8,
        /// A message that arrived.
        Recv = ib::IB_WC_RECV as u8,
        /// The immediate data of the peer's write.
        RecvRdmaWithImm = ib::IB_WC_RECV_RDMA_WITH_IMM as u8,
        /// A failed completion does not say.
        Unknown = 255,
    }

    /// How a work request ended: `enum ib_wc_status`.
    pub(super) enum WcStatus: u8 {
        /// It was carried out.
        Success = ib::IB_WC_SUCCESS as u8,
        /// The message is too long for the receive buffer, or for the port.
        LocLenErr = ib::IB_WC_LOC_LEN_ERR as u8,
        /// The request does not fit its queue pair.
        LocQpOpErr = ib::IB_WC_LOC_QP_OP_ERR as u8,
        /// The request does not fit its end-to-end context.
        LocEecOpErr = ib::IB_WC_LOC_EEC_OP_ERR as u8,
        /// A local key does not cover its buffer.
        LocProtErr = ib::IB_WC_LOC_PROT_ERR as u8,
        /// The queue pair had already failed or been closed. Look for an earlier error.
        WrFlushErr = ib::IB_WC_WR_FLUSH_ERR as u8,
        /// The memory window could not be bound.
        MwBindErr = ib::IB_WC_MW_BIND_ERR as u8,
        /// The peer answered with the wrong kind of packet.
        BadRespErr = ib::IB_WC_BAD_RESP_ERR as u8,
        /// The peer's write with immediate data was denied here.
        LocAccessErr = ib::IB_WC_LOC_ACCESS_ERR as u8,
        /// The peer found the request invalid.
        RemInvReqErr = ib::IB_WC_REM_INV_REQ_ERR as u8,
        /// The peer denied access: the key is wrong or stale, or does not cover the range.
        RemAccessErr = ib::IB_WC_REM_ACCESS_ERR as u8,
        /// The peer could not carry it out.
        RemOpErr = ib::IB_WC_REM_OP_ERR as u8,
        /// The peer did not answer.
        RetryExcErr = ib::IB_WC_RETRY_EXC_ERR as u8,
        /// The peer kept having no receive posted.
        RnrRetryExcErr = ib::IB_WC_RNR_RETRY_EXC_ERR as u8,
        /// The reliable datagram domains differ.
        LocRddViolErr = ib::IB_WC_LOC_RDD_VIOL_ERR as u8,
        /// The peer found a reliable datagram invalid.
        RemInvRdReqErr = ib::IB_WC_REM_INV_RD_REQ_ERR as u8,
        /// The peer gave the operation up.
        RemAbortErr = ib::IB_WC_REM_ABORT_ERR as u8,
        /// There is no such end-to-end context.
        InvEecnErr = ib::IB_WC_INV_EECN_ERR as u8,
        /// The end-to-end context is in the wrong state.
        InvEecStateErr = ib::IB_WC_INV_EEC_STATE_ERR as u8,
        /// The device has failed.
        FatalErr = ib::IB_WC_FATAL_ERR as u8,
        /// A management request got no response.
        RespTimeoutErr = ib::IB_WC_RESP_TIMEOUT_ERR as u8,
        /// Some other error: see `vendor_err`.
        GeneralErr = ib::IB_WC_GENERAL_ERR as u8,
    }

    /// What a device reports by itself: `enum ib_event_type`.
    pub(super) enum EventType: u32 {
        /// A completion queue overran or failed.
        CqErr = ib::IB_EVENT_CQ_ERR,
        /// The queue pair failed with no completion to say so.
        QpFatal = ib::IB_EVENT_QP_FATAL,
        /// The peer sent an invalid request.
        QpReqErr = ib::IB_EVENT_QP_REQ_ERR,
        /// The peer asked for memory that it may not use.
        QpAccessErr = ib::IB_EVENT_QP_ACCESS_ERR,
        /// A packet arrived before the connection was fully set up.
        CommEst = ib::IB_EVENT_COMM_EST,
        /// The send queue has drained, as was asked.
        SqDrained = ib::IB_EVENT_SQ_DRAINED,
        /// The connection moved to its alternate path.
        PathMig = ib::IB_EVENT_PATH_MIG,
        /// It could not move to that path.
        PathMigErr = ib::IB_EVENT_PATH_MIG_ERR,
        /// The device has failed.
        DeviceFatal = ib::IB_EVENT_DEVICE_FATAL,
        /// A port came up.
        PortActive = ib::IB_EVENT_PORT_ACTIVE,
        /// A port went down.
        PortErr = ib::IB_EVENT_PORT_ERR,
        /// A port has a new LID.
        LidChange = ib::IB_EVENT_LID_CHANGE,
        /// A port's partition keys changed.
        PkeyChange = ib::IB_EVENT_PKEY_CHANGE,
        /// A port has a new subnet manager.
        SmChange = ib::IB_EVENT_SM_CHANGE,
        /// A shared receive queue failed.
        SrqErr = ib::IB_EVENT_SRQ_ERR,
        /// A shared receive queue is running low.
        SrqLimitReached = ib::IB_EVENT_SRQ_LIMIT_REACHED,
        /// The queue pair will take no more from its shared receive queue.
        QpLastWqeReached = ib::IB_EVENT_QP_LAST_WQE_REACHED,
        /// The subnet manager asks for subscriptions to be renewed.
        ClientReregister = ib::IB_EVENT_CLIENT_REREGISTER,
        /// A port's GID table changed.
        GidChange = ib::IB_EVENT_GID_CHANGE,
        /// A work queue failed.
        WqFatal = ib::IB_EVENT_WQ_FATAL,
        /// The device's speed changed.
        DeviceSpeedChange = ib::IB_EVENT_DEVICE_SPEED_CHANGE,
    }

    /// A provider accepted a work request for a send queue.
    pub(super) event rs_verbs_post_send: PostSend {
        /// The device.
        dev_name: &BStr,
        /// The consumer's name for the request. Above 65535 it is a hash, as it is often a pointer.
        wr_id: u64,
        /// Its scatter-gather entries.
        num_sge: i32,
        /// The queue pair.
        lqpn: u32,
        /// The destination of a datagram, and all ones otherwise.
        rqpn: u32,
        /// Its `enum ib_send_flags`: 1 is fenced, 2 signalled, 4 solicited and 8 inline.
        send_flags: u32,
        /// The bytes in its entries.
        msg_len: u32,
        /// What it asks for.
        opcode: u8,
        /// All ones: only the provider knows a kernel consumer's service level.
        sl: u8,
        /// All ones: only the provider knows a kernel consumer's traffic class.
        t_class: u8,
        /// Its number, which rises with each send of the queue pair and may have gaps. All ones if
        /// it could not be followed to its completion.
        seq: u64,
        /// 1 if a completion is due, by its flags or because its queue pair signals all sends.
        signaled: u8,
    } => "dev_name={dev_name} wr_id={wr_id:#x} num_sge={num_sge} lqpn={lqpn} rqpn={rqpn} \
          send_flags={send_flags:#x} msg_len={msg_len} opcode={opcode:WrOpcode} sl={sl} \
          t_class={t_class} seq={seq} signaled={signaled}";

    /// A provider accepted a work request for a receive queue.
    pub(super) event rs_verbs_post_recv: PostRecv {
        /// The device.
        dev_name: &BStr,
        /// The consumer's name for the request. Above 65535 it is a hash, as it is often a pointer.
        wr_id: u64,
        /// Its scatter-gather entries.
        num_sge: i32,
        /// The queue pair, or the `srqn` that `rdma resource` shows for a shared receive queue.
        rqn: u32,
        /// 1 for a shared receive queue.
        is_srq: u8,
    } => "dev_name={dev_name} wr_id={wr_id:#x} num_sge={num_sge} rqn={rqn} is_srq={is_srq}";

    /// A completion.
    pub(super) class PollCq {
        /// The device.
        dev_name: &BStr,
        /// The consumer's name for the request. Above 65535 it is a hash, as it is often a pointer.
        wr_id: u64,
        /// How the request ended.
        status: u8,
        /// What it was. All ones if it failed.
        opcode: u8,
        /// Its `enum ib_wc_flags`. All ones if it failed.
        wc_flags: u8,
        /// The device's own code for a failure, and 0 otherwise.
        vendor_err: u32,
        /// The service level of a datagram that arrived, and all ones otherwise.
        pktype: u8,
        /// The queue pair.
        lqpn: u32,
        /// The sender of a datagram that arrived, and all ones otherwise.
        rqpn: u32,
        /// The bytes that a receive, a read or an atomic operation brought, and all ones otherwise.
        byte_len: u32,
    } => "dev_name={dev_name} wr_id={wr_id:#x} status={status:WcStatus} opcode={opcode:WcOpcode} \
          wc_flags={wc_flags:#x} vendor_err={vendor_err:#x} pktype={pktype} lqpn={lqpn} \
          rqpn={rqpn} byte_len={byte_len}";

    /// A poll returned a completion.
    pub(super) event rs_verbs_poll_cq: PollCq;

    /// ib_core polled a completion that failed or was flushed. This needs no hook in a provider,
    /// so it costs little. It lacks the queues that a consumer polls itself, as RDS does.
    pub(super) event rs_verbs_failure: PollCq;

    /// A provider refused a work request, and with it those that were chained after it.
    pub(super) event rs_verbs_post_err: PostErr {
        /// The device.
        dev_name: &BStr,
        /// The consumer's name for the request. Above 65535 it is a hash, as it is often a pointer.
        wr_id: u64,
        /// The queue pair. All ones for a shared receive queue.
        lqpn: u32,
        /// What it asked for.
        opcode: u8,
        /// The errno, as a positive number.
        error: i32,
    } => "dev_name={dev_name} wr_id={wr_id:#x} lqpn={lqpn} opcode={opcode:WrOpcode} error={error}";

    /// A device reported something about itself, a port or a queue pair, a user program's included.
    pub(super) event rs_verbs_async_event: AsyncEvent {
        /// The device.
        dev_name: &BStr,
        /// What happened.
        event: u32,
        /// The queue pair. All ones for a port or the device.
        lqpn: u32,
    } => "dev_name={dev_name} event={event:EventType} lqpn={lqpn}";

    /// A poll returned the completion of a request on a send queue.
    pub(super) event rs_verbs_complete: Complete {
        /// The device.
        dev_name: &BStr,
        /// The consumer's name for the request. Above 65535 it is a hash, as it is often a pointer.
        wr_id: u64,
        /// The queue pair.
        lqpn: u32,
        /// What the request asked for.
        opcode: u8,
        /// The bytes in its entries.
        msg_len: u32,
        /// How it ended.
        status: u8,
        /// From the start of the post until the poll returned.
        lat_ns: u64,
        /// The number that `rs_verbs_post_send` gives the request.
        seq: u64,
    } => "dev_name={dev_name} wr_id={wr_id:#x} lqpn={lqpn} opcode={opcode:WrOpcode} \
          msg_len={msg_len} status={status:WcStatus} lat_ns={lat_ns} seq={seq}";
}
