// SPDX-License-Identifier: GPL-2.0

//! The `rs_hfi1` events. The twin of `hfi1_NAME` is `rs_hfi1_NAME`.

use super::driver::{PT_EAGER, PT_EXPECTED, PT_INVALID, PT_INVALID_FLUSH};
use kernel::{ffi::c_char, prelude::*};

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_hfi1;

    /// Where a queue pair stands in feature negotiation.
    pub(super) class OpfnState {
        /// The adapter's PCI address.
        dev: &CStr,
        /// The queue pair's number.
        qpn: u32,
        /// The features that it wants. Bit 0 is TID RDMA.
        requested: u16,
        /// The features whose negotiation is over, however it ended.
        completed: u16,
        /// The code of the request in progress, or 0.
        curr: u8,
    } => "[{dev}] qpn {qpn:#x} requested {requested:#x} completed {completed:#x} curr {curr:#x}";

    /// A queue pair looks for a feature to ask for. It fires again once a request is posted.
    pub(super) event rs_hfi1_opfn_state_conn_request: OpfnState;
    /// A request is left to a worker, after a failed post or in order to negotiate again.
    pub(super) event rs_hfi1_opfn_state_sched_conn_request: OpfnState;
    /// The peer's request arrived. It fires again once the response is ready.
    pub(super) event rs_hfi1_opfn_state_conn_response: OpfnState;
    /// The peer's reply arrived. It fires again if the reply was expected.
    pub(super) event rs_hfi1_opfn_state_conn_reply: OpfnState;
    /// A queue pair is being reset or destroyed, and is about to forget what it negotiated.
    pub(super) event rs_hfi1_opfn_state_conn_error: OpfnState;

    /// The 64 bits that carry one side's parameters.
    pub(super) class OpfnData {
        /// The adapter's PCI address.
        dev: &CStr,
        /// The queue pair's number.
        qpn: u32,
        /// The queue pair's `enum ib_qp_state`. 3 is ready to send.
        state: u32,
        /// The feature. 1 is TID RDMA.
        capcode: u8,
        /// The parameters.
        data: u64,
    } => "[{dev}] qpn {qpn:#x} (state {state:#x}) Capcode {capcode} data {data:#x}";

    /// The local parameters, about to be sent in a request. The feature is not yet in `data`.
    pub(super) event rs_hfi1_opfn_data_conn_request: OpfnData;
    /// The peer's parameters, from the request that is being answered.
    pub(super) event rs_hfi1_opfn_data_conn_response: OpfnData;
    /// The peer's parameters, from its reply.
    pub(super) event rs_hfi1_opfn_data_conn_reply: OpfnData;

    /// Whose parameters these are.
    pub(super) enum Origin: u8 {
        /// This queue pair's.
        Local,
        /// Its peer's.
        Remote,
    }

    /// A queue pair accepted its peer's parameters for TID RDMA. It fires once for each side's.
    pub(super) event rs_hfi1_opfn_param: OpfnParam {
        /// The adapter's PCI address.
        dev: &CStr,
        /// The queue pair's number.
        qpn: u32,
        /// 0 for the local parameters, 1 for the peer's.
        remote: c_char,
        /// Where TID RDMA packets go: the KDETH prefix in bits 16-23, the context in bits 0-7.
        param_qp: u32,
        /// The largest segment, in bytes.
        max_len: u32,
        /// The job key that packets must carry.
        jkey: u16,
        /// The segments of a read that can be in flight.
        max_read: u8,
        /// The segments of a write that can be in flight.
        max_write: u8,
        /// The queue pair's timeout, which stands for 4.096 microseconds times 2 to this power.
        timeout: u8,
        /// 1 if packets are to ask for an urgent interrupt.
        urg: u8,
    } => "[{dev}] qpn {qpn:#x} {remote:Origin} OPFN: qp {param_qp:#x}, max read {max_read}, \
          max write {max_write}, max length {max_len}, jkey {jkey:#x} timeout {timeout} urg {urg}";

    /// A remark of the driver's.
    pub(super) class Message {
        /// The queue pair's number, or 0 if there is none.
        qpn: u32,
        /// The driver's words.
        msg: &CStr,
        /// The number that goes with them.
        more: u64,
    } => "qpn {qpn:#x} {msg} {more:#x}";

    /// A request could not be posted. `more` is the negative errno.
    pub(super) event rs_hfi1_msg_opfn_conn_request: Message;
    /// A queue pair is being reset or destroyed. `more` is its `enum ib_qp_state`.
    pub(super) event rs_hfi1_msg_opfn_conn_error: Message;

    /// Contiguous pages of a user's buffer, in one entry of the adapter's receive array.
    pub(super) class ExpectedTid {
        /// The receive context.
        ctxt: c_uint,
        /// Which of the processes that share the context.
        subctxt: u16,
        /// The entry's index.
        rarr: u32,
        /// How many pages.
        npages: u32,
        /// Their address in the process.
        va: c_ulong,
        /// Their physical address.
        pa: c_ulong,
        /// Their address for the adapter.
        dma: u64,
    } => "[{ctxt}:{subctxt}] entry:{rarr}, {npages} pages @ {pa:#x}, va:{va:#x} dma:{dma:#x}";

    /// A process registered pages for the adapter to receive into.
    pub(super) event rs_hfi1_exp_tid_reg: ExpectedTid;
    /// Registered pages are released: the process freed or unmapped them, or closed the device.
    pub(super) event rs_hfi1_exp_tid_unreg: ExpectedTid;

    /// A process unmapped pages that were still registered, as it also does by exiting.
    pub(super) event rs_hfi1_exp_tid_inval: InvalidTid {
        /// The receive context.
        ctxt: c_uint,
        /// Which of the processes that share the context.
        subctxt: u16,
        /// The pages' address in the process.
        va: c_ulong,
        /// The index of their entry in the receive array.
        rarr: u32,
        /// How many pages.
        npages: u32,
        /// Their address for the adapter.
        dma: u64,
    } => "[{ctxt}:{subctxt}] entry:{rarr}, {npages} pages @ {va:#x} dma: {dma:#x}";

    /// What an entry of the receive array becomes.
    pub(super) enum TidType: u32 {
        /// A buffer for packets that name the entry.
        Expected = PT_EXPECTED => "EXPECTED",
        /// A buffer for whatever packet comes next.
        Eager = PT_EAGER => "EAGER",
        /// Unused, with the write flushed at once. The driver's own event prints this as `0x2`.
        InvalidFlush = PT_INVALID_FLUSH => "INVALID_FLUSH",
        /// Unused.
        Invalid = PT_INVALID => "INVALID",
    }

    /// The driver writes an entry of the adapter's receive array.
    pub(super) event rs_hfi1_put_tid: PutTid {
        /// The adapter's PCI address.
        dev: &CStr,
        /// The buffer's address for the adapter, or 0.
        pa: c_ulong,
        /// The entry's index.
        index: u32,
        /// What the entry becomes.
        r#type: u32,
        /// The buffer's size, which is 2 KiB times 2 to this power, or 0.
        order: u16,
    } => "[{dev}] type {type:TidType} pa {pa:x} index {index} order {order}";

    /// A queue pair's part in a negotiation.
    pub(super) enum Role: u8 {
        /// It sent the request.
        Requester,
        /// It answered the request.
        Responder,
    }

    /// How a negotiation ended.
    pub(super) enum Outcome: u8 {
        /// Each side has the other's parameters, and can use TID RDMA.
        Agreed,
        /// TID RDMA stays off: the peer sent no parameters, the feature is unknown, or `error` says
        /// what went wrong here.
        Declined,
        /// One of the two peers has TID RDMA off or the wrong MTU. It sent zeroed parameters, which
        /// the driver accepts. `unconfigured` says which one.
        PeerUnconfigured,
        /// The request could not be posted. The driver tries again, which is a new negotiation.
        PostFailed,
        /// The queue pair was reset or destroyed, as it is after an error, before the reply came.
        Aborted,
        /// A reply came to no request in progress. The driver ignores it.
        UnexpectedReply,
    }

    /// Parameters of TID RDMA.
    pub(super) flags Differences: u16 {
        /// The two sides' are alike, or were not exchanged.
        NONE = 0,
        /// The segments of a write that can be in flight.
        MAX_WRITE = 1 << 0,
        /// The segments of a read that can be in flight.
        MAX_READ = 1 << 1,
        /// The job key.
        JKEY = 1 << 2,
        /// The protocol's version.
        VERSION = 1 << 3,
        /// Whether packets are to ask for an urgent interrupt.
        URG = 1 << 4,
        /// The queue pair's timeout.
        TIMEOUT = 1 << 5,
        /// The largest segment.
        MAX_LEN = 1 << 6,
        /// The prefix of the queue pair numbers that TID RDMA packets go to.
        KDETH_QP = 1 << 7,
    }

    /// Ends of a connection.
    pub(super) flags Sides: u8 {
        /// Neither.
        NONE = 0,
        /// This queue pair.
        LOCAL = 1 << 0,
        /// Its peer.
        REMOTE = 1 << 1,
    }

    /// A negotiation ended, for one of the queue pairs that took part.
    pub(super) event rs_hfi1_opfn_result: OpfnResult {
        /// The adapter's PCI address.
        dev: &CStr,
        /// The queue pair's number.
        qpn: u32,
        /// Its part.
        role: Role,
        /// The feature. 1 is TID RDMA.
        capcode: u8,
        /// How it ended.
        outcome: Outcome,
        /// Since the request was made or arrived. It is 0 if that was not seen.
        duration_ns: u64,
        /// The parameters that the sides disagree on. Their context numbers are not compared.
        differs: Differences,
        /// The side that has TID RDMA off or the wrong MTU.
        unconfigured: Sides,
        /// 0, or a negative errno: that of the failed post, `-ETIMEDOUT` if the queue pair ran out
        /// of retries, or `-ENOMEM` if there was no memory for the peer's parameters.
        error: i32,
    };
}
