// SPDX-License-Identifier: GPL-2.0

//! The `rs_control` events.

use super::ib;
use kernel::str::BStr;

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_control;

    /// A queue pair's transport: `enum ib_qp_type`.
    pub(super) enum QpType: u32 {
        /// Subnet management, on queue pair 0.
        Smi = ib::IB_QPT_SMI,
        /// General services such as the connection manager, on queue pair 1.
        Gsi = ib::IB_QPT_GSI,
        /// A reliable connection.
        Rc = ib::IB_QPT_RC,
        /// An unreliable connection.
        Uc = ib::IB_QPT_UC,
        /// Unreliable datagrams.
        Ud = ib::IB_QPT_UD,
        /// Ethernet frames.
        RawPacket = ib::IB_QPT_RAW_PACKET,
        /// The sending end of an extended reliable connection.
        XrcIni = ib::IB_QPT_XRC_INI,
        /// Its receiving end.
        XrcTgt = ib::IB_QPT_XRC_TGT,
        /// One of the provider's own, such as EFA's SRD or mlx5's DC.
        Driver = ib::IB_QPT_DRIVER,
    }

    /// A queue pair's state: `enum ib_qp_state`.
    pub(super) enum QpState: u8 {
        /// As it was created, with empty queues.
        Reset = ib::IB_QPS_RESET as u8,
        /// It takes receives.
        Init = ib::IB_QPS_INIT as u8,
        /// Ready to receive.
        Rtr = ib::IB_QPS_RTR as u8,
        /// Ready to send.
        Rts = ib::IB_QPS_RTS as u8,
        /// Its send queue is draining or drained.
        Sqd = ib::IB_QPS_SQD as u8,
        /// Its send queue has failed.
        Sqe = ib::IB_QPS_SQE as u8,
        /// It has failed or been closed, and flushes every request.
        Err = ib::IB_QPS_ERR as u8,
        /// The call leaves the state as it is.
        Unchanged = 255,
    }

    /// How a GID is reached: `enum ib_gid_type`.
    pub(super) enum GidType: u8 {
        /// InfiniBand.
        Ib = ib::IB_GID_TYPE_IB as u8,
        /// RoCE on plain Ethernet.
        RoceV1 = ib::IB_GID_TYPE_ROCE as u8 => "roce_v1",
        /// RoCE over UDP.
        RoceV2 = ib::IB_GID_TYPE_ROCE_UDP_ENCAP as u8 => "roce_v2",
        /// There is no source GID.
        Unknown = 255,
    }

    /// What a memory region is for: `enum ib_mr_type`.
    pub(super) enum MrType: u32 {
        /// A kernel consumer's, to which each request gives its memory.
        MemReg = ib::IB_MR_TYPE_MEM_REG,
        /// The same, for memory with gaps.
        SgGaps = ib::IB_MR_TYPE_SG_GAPS,
        /// The device's own memory.
        Dm = ib::IB_MR_TYPE_DM,
        /// A process's memory or dma-buf.
        User = ib::IB_MR_TYPE_USER,
        /// All that the device can reach.
        Dma = ib::IB_MR_TYPE_DMA,
        /// One with data integrity.
        Integrity = ib::IB_MR_TYPE_INTEGRITY,
    }

    /// What a process was doing. The verbs tracer's `call_err` has the same numbers.
    pub(super) enum SetupCall: u8 {
        /// `ibv_open_device`.
        OpenDevice = 1,
        /// `ibv_alloc_pd`.
        AllocPd = 2,
        /// `ibv_reg_mr`.
        RegMr = 3,
        /// `ibv_create_cq`, or its extended form.
        CreateCq = 5,
        /// `ibv_create_srq`, or its extended form.
        CreateSrq = 6,
        /// `ibv_create_ah`.
        CreateAh = 9,
    }

    /// A process or a kernel consumer created a queue pair, or failed to.
    pub(super) event rs_control_qp_create: QpCreate {
        /// The device.
        dev_name: &BStr,
        /// The queue pair. All ones after a failure.
        lqpn: u32,
        /// Its transport.
        qp_type: u32,
        /// The process, and 0 for a kernel consumer.
        pid: u32,
        /// 1 if every send completes, whatever its flags.
        sq_sig_all: u8,
        /// The depth of its send queue. After a failure, this and the next two are as requested.
        max_send_wr: u32,
        /// The depth of its receive queue.
        max_recv_wr: u32,
        /// The most bytes that a send can carry inline.
        max_inline_data: u32,
        /// The completion queue of its sends, as `cqn` in `rdma resource`. All ones for none.
        send_cqn: u32,
        /// That of its receives.
        recv_cqn: u32,
        /// Its shared receive queue. All ones for none.
        srqn: u32,
        /// 0, or the errno as a positive number.
        error: i32,
        /// The thread's name, or the module that allocated the protection domain.
        owner: &BStr,
    } => "dev_name={dev_name} lqpn={lqpn} qp_type={qp_type:QpType} pid={pid} \
          sq_sig_all={sq_sig_all} max_send_wr={max_send_wr} max_recv_wr={max_recv_wr} \
          max_inline_data={max_inline_data} send_cqn={send_cqn} recv_cqn={recv_cqn} srqn={srqn} \
          error={error} owner={owner}";

    /// A queue pair's state or attributes were set, or could not be. What the mask leaves out is
    /// all ones. A move to `err` or `reset` is reported as it starts, and again only if it fails.
    pub(super) event rs_control_qp_modify: QpModify {
        /// The device.
        dev_name: &BStr,
        /// The queue pair.
        lqpn: u32,
        /// The new state.
        state: u8,
        /// Which attributes are given: `enum ib_qp_attr_mask`.
        mask: u32,
        /// The port.
        port: u32,
        /// The path's MTU, in bytes.
        path_mtu: u32,
        /// The peer's queue pair.
        rqpn: u32,
        /// What the peer may do: 2 is write, 4 read and 8 atomic operations.
        access: u32,
        /// The source GID's place in the port's table. All ones for a path without GIDs.
        gid_index: u32,
        /// The wait for an acknowledgment is 4.096 us times two to this power. 0 is for ever.
        timeout: u8,
        /// The retries after such a wait.
        retry_cnt: u8,
        /// The retries while the peer has no receive posted. 7 is for ever.
        rnr_retry: u8,
        /// 0, or the errno as a positive number.
        error: i32,
        /// The source GID's type.
        gid_type: u8,
        /// The source GID. All ones after a process's failure, when only `gid_index` tells.
        sgid: [u8; 16],
        /// The peer's GID.
        dgid: [u8; 16],
        /// The peer's LID. All ones on Ethernet.
        dlid: u32,
        /// The service level.
        sl: u8,
        /// The traffic class.
        t_class: u8,
        /// The partition key's place in the port's table.
        pkey_index: u16,
        /// The first packet sequence number to send.
        sq_psn: u32,
        /// The first to expect.
        rq_psn: u32,
        /// The code for how long the peer is to wait when no receive is posted here.
        min_rnr_timer: u8,
        /// The reads and atomic operations that it may have outstanding.
        max_rd_atomic: u8,
        /// Those that the peer may.
        max_dest_rd_atomic: u8,
    } => "dev_name={dev_name} lqpn={lqpn} state={state:QpState} mask={mask:#x} port={port} \
          path_mtu={path_mtu} rqpn={rqpn} access={access:#x} gid_index={gid_index} \
          timeout={timeout} retry_cnt={retry_cnt} rnr_retry={rnr_retry} error={error} \
          gid_type={gid_type:GidType} sgid={sgid:ipv6} dgid={dgid:ipv6} dlid={dlid} sl={sl} \
          t_class={t_class} pkey_index={pkey_index} sq_psn={sq_psn} rq_psn={rq_psn} \
          min_rnr_timer={min_rnr_timer} max_rd_atomic={max_rd_atomic} \
          max_dest_rd_atomic={max_dest_rd_atomic}";

    /// A queue pair is being destroyed, by its owner or because its process or its device is gone.
    /// Its number is not yet free.
    pub(super) event rs_control_qp_destroy: QpDestroy {
        /// The device.
        dev_name: &BStr,
        /// The queue pair.
        lqpn: u32,
        /// Its transport.
        qp_type: u32,
        /// The process that created it, and 0 for a kernel consumer.
        pid: u32,
        /// The thread that created it, or the module that allocated the protection domain.
        owner: &BStr,
    } => "dev_name={dev_name} lqpn={lqpn} qp_type={qp_type:QpType} pid={pid} owner={owner}";

    /// A process or a kernel consumer got a memory region, or a process's memory could not be
    /// pinned, whether for a region or for a queue.
    pub(super) event rs_control_mr_reg: MrReg {
        /// The device.
        dev_name: &BStr,
        /// The process, and 0 for a kernel consumer.
        pid: u32,
        /// The key for this host. All ones after a failure.
        lkey: u32,
        /// The key for peers.
        rkey: u32,
        /// The address that peers use. After a failure, that in the process.
        addr: u64,
        /// The bytes. It is 0 for a kernel consumer.
        length: u64,
        /// `enum ib_access_flags`. All ones if nothing was pinned for it: it is a kernel
        /// consumer's, is paged on demand, or is a dma-buf or the device's memory.
        access: u32,
        /// 0, or the errno as a positive number.
        error: i32,
        /// What it is for.
        mr_type: u32,
        /// After a failure, the bytes that the process has pinned. Otherwise all ones.
        pinned: u64,
        /// After a failure, its `RLIMIT_MEMLOCK`.
        limit: u64,
        /// The thread's name, or the module that allocated the protection domain.
        owner: &BStr,
    } => "dev_name={dev_name} pid={pid} lkey={lkey:#x} rkey={rkey:#x} addr={addr:#x} \
          length={length} access={access:#x} error={error} mr_type={mr_type:MrType} \
          pinned={pinned} limit={limit} owner={owner}";

    /// A memory region is being freed, by its owner or because its process or its device is gone.
    pub(super) event rs_control_mr_dereg: MrDereg {
        /// The device.
        dev_name: &BStr,
        /// The process that registered it, and 0 for a kernel consumer.
        pid: u32,
        /// The key for this host. A kernel consumer changes its lowest byte with each use.
        lkey: u32,
        /// The key for peers.
        rkey: u32,
        /// The thread that registered it, or the module that allocated the protection domain.
        owner: &BStr,
    } => "dev_name={dev_name} pid={pid} lkey={lkey:#x} rkey={rkey:#x} owner={owner}";

    /// The kernel refused another of a process's set-up calls.
    pub(super) event rs_control_call_err: CallErr {
        /// The device.
        dev_name: &BStr,
        /// The process.
        pid: u32,
        /// Which call it was.
        call: SetupCall,
        /// The errno, as a positive number.
        error: i32,
        /// The thread's name.
        owner: &BStr,
    } => "dev_name={dev_name} pid={pid} call={call} error={error} owner={owner}";

    /// A process ended with a status other than 0, or by a signal. It need not have used RDMA. This
    /// comes before the queue pairs that it leaves are destroyed.
    pub(super) event rs_control_process_exit: ProcessExit {
        /// The process.
        pid: u32,
        /// Its name.
        comm: &BStr,
        /// Its exit status, and 0 if it was killed.
        status: u8,
        /// The signal that killed it, and 0 if it exited.
        signal: u8,
    } => "pid={pid} comm={comm} status={status} signal={signal}";
}
