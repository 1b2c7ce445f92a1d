// SPDX-License-Identifier: GPL-2.0

//! The meanings of the verbs' numbers, which the kernel and libibverbs share as an ABI. User
//! events carry no names of their own.

pub const SUCCESS: u64 = 0;
pub const FLUSHED: u64 = 5;
pub(crate) const LOC_LEN_ERR: u64 = 1;
pub(crate) const LOC_PROT_ERR: u64 = 4;
pub(crate) const REM_INV_REQ_ERR: u64 = 9;
pub(crate) const REM_ACCESS_ERR: u64 = 10;
pub(crate) const REM_OP_ERR: u64 = 11;
pub(crate) const RETRY_EXC_ERR: u64 = 12;
pub(crate) const RNR_RETRY_EXC_ERR: u64 = 13;

/// `enum ib_wc_status`.
const STATUSES: &[&str] = &[
    "SUCCESS",
    "LOC_LEN_ERR",
    "LOC_QP_OP_ERR",
    "LOC_EEC_OP_ERR",
    "LOC_PROT_ERR",
    "WR_FLUSH_ERR",
    "MW_BIND_ERR",
    "BAD_RESP_ERR",
    "LOC_ACCESS_ERR",
    "REM_INV_REQ_ERR",
    "REM_ACCESS_ERR",
    "REM_OP_ERR",
    "RETRY_EXC_ERR",
    "RNR_RETRY_EXC_ERR",
    "LOC_RDD_VIOL_ERR",
    "REM_INV_RD_REQ_ERR",
    "REM_ABORT_ERR",
    "INV_EECN_ERR",
    "INV_EEC_STATE_ERR",
    "FATAL_ERR",
    "RESP_TIMEOUT_ERR",
    "GENERAL_ERR",
];

/// `enum ib_event_type`, with what each says. Those that say nothing are part of normal work.
const EVENTS: &[(&str, &str)] = &[
    ("CQ_ERR", "A completion queue overran"),
    ("QP_FATAL", "The QP failed"),
    (
        "QP_REQ_ERR",
        "The QP refused an invalid request from its peer",
    ),
    (
        "QP_ACCESS_ERR",
        "The QP refused its peer's access to memory",
    ),
    ("COMM_EST", ""),
    ("SQ_DRAINED", ""),
    ("PATH_MIG", ""),
    ("PATH_MIG_ERR", "The move to the alternate path failed"),
    ("DEVICE_FATAL", "The device failed"),
    ("PORT_ACTIVE", ""),
    ("PORT_ERR", "The link went down"),
    ("LID_CHANGE", "A port's LID changed"),
    ("PKEY_CHANGE", "A port's partition keys changed"),
    ("SM_CHANGE", "The subnet manager changed"),
    ("SRQ_ERR", "A shared receive queue failed"),
    ("SRQ_LIMIT_REACHED", ""),
    ("QP_LAST_WQE_REACHED", ""),
    ("CLIENT_REREGISTER", "The subnet manager restarted"),
    ("GID_CHANGE", "The GID table changed"),
    ("WQ_FATAL", "A work queue failed"),
    ("DEVICE_SPEED_CHANGE", "The link's speed changed"),
];

/// `enum ibv_wr_opcode`.
pub const OPCODES: &[&str] = &[
    "RDMA_WRITE",
    "RDMA_WRITE_WITH_IMM",
    "SEND",
    "SEND_WITH_IMM",
    "RDMA_READ",
    "ATOMIC_CMP_AND_SWP",
    "ATOMIC_FETCH_AND_ADD",
    "LOCAL_INV",
    "BIND_MW",
    "SEND_WITH_INV",
    "TSO",
];

/// Linux's error numbers, which are the same on x86-64 and arm64.
pub(crate) mod errnos {
    pub const EPERM: i64 = 1;
    pub const ENOENT: i64 = 2;
    pub const ENOMEM: i64 = 12;
    pub const EACCES: i64 = 13;
    pub const EFAULT: i64 = 14;
    pub const ENODEV: i64 = 19;
    pub const EBADF: i64 = 9;
    pub const EINVAL: i64 = 22;
    pub const EMFILE: i64 = 24;
    pub const EADDRINUSE: i64 = 98;
    pub const EADDRNOTAVAIL: i64 = 99;
    pub const ENETUNREACH: i64 = 101;
    /// EAGAIN, ENOMEM, ENFILE, EMFILE and ENOSPC.
    pub const EXHAUSTED: [i64; 5] = [11, ENOMEM, 23, EMFILE, 28];
    /// ENOENT, EINVAL and ENODATA.
    pub const NO_SUCH_ENTRY: [i64; 3] = [ENOENT, EINVAL, 61];
    /// ETIMEDOUT and EHOSTUNREACH.
    pub const UNANSWERED: [i64; 2] = [110, 113];
    pub const UNROUTABLE: [i64; 3] = [ENODEV, EADDRNOTAVAIL, ENETUNREACH];
}

/// `IB_QP_AV`.
pub(crate) const QP_AV: u32 = 1 << 7;

/// The name of a value of `enum ib_qp_state`.
pub(crate) fn qp_state(number: u8) -> Option<&'static str> {
    let states = ["RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"];
    states.get(usize::from(number)).copied()
}

/// The name of a value of `enum ib_qp_type`.
pub(crate) fn qp_type(number: u32) -> &'static str {
    rdma_trace_host::netlink::qp_type(u8::try_from(number).unwrap_or(u8::MAX))
}

/// Whether a request's data goes into a receive buffer, by its opcode.
pub(crate) fn is_send(opcode: u8) -> bool {
    matches!(opcode, 2 | 3 | 9)
}

/// Whether a request is a read or an atomic operation, by its opcode.
pub(crate) fn awaits_data(opcode: u8) -> bool {
    matches!(opcode, 4..=6)
}

/// Whether a request uses a receive buffer of its peer's, by its opcode.
#[inline]
pub(crate) fn needs_receive(opcode: u8) -> bool {
    matches!(opcode, 1..=3 | 9)
}

pub(crate) fn status(number: u64) -> &'static str {
    let name = STATUSES.get(number as usize);
    name.unwrap_or(&"an unknown status")
}

/// The name of an asynchronous event, and what it says.
pub(crate) fn event(number: u64) -> (&'static str, &'static str) {
    let unknown = (
        "UNKNOWN_EVENT",
        "The device reported an event of a new kind",
    );
    EVENTS.get(number as usize).copied().unwrap_or(unknown)
}

/// Whether an asynchronous event is an error in itself, and not only a change.
pub(crate) fn is_error(event: &str) -> bool {
    event.ends_with("_ERR") || event.ends_with("_FATAL")
}

/// The names of the statuses, from 0.
pub fn statuses() -> impl Iterator<Item = &'static str> {
    STATUSES.iter().copied()
}

/// The names of the asynchronous events, from 0.
pub fn events() -> impl Iterator<Item = &'static str> {
    EVENTS.iter().map(|line| line.0)
}
