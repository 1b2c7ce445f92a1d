// SPDX-License-Identifier: GPL-2.0

//! The meanings of the verbs' numbers, which the kernel and libibverbs share as an ABI. User
//! events carry no names of their own.

use crate::catalogue::{FindingKind, RECEIVER_NOT_READY, REMOTE_ACCESS, RETRY_EXCEEDED};
use crate::diagnosis::Place::{self, Fabric, FabricOrPeer, Peer, ThisHost, Unknown};
use crate::diagnosis::{CHECK_LINK, CHECK_PATH, RECORD_PEER};

pub const SUCCESS: u64 = 0;
pub const FLUSHED: u64 = 5;
pub(crate) const RNR_RETRY_EXCEEDED: u64 = 13;

pub(crate) const CHECK_DRIVER: &str = "Look for messages of the device's driver in the kernel log.";
pub(crate) const CHECK_KEY: &str = "Check that the peer has not deregistered or invalidated the \
    memory region since it sent the key, and that the address, length and access rights fit it.";
pub(crate) const CHECK_RECEIVER: &str = "Find out why the receiving program posts no receive \
    buffers: it may be hung, or not polling. A sender with rnr_retry 7 waits for ever.";
pub(crate) const CHECK_RECEIVES: &str = "Post receives that are as large as the largest message.";
const CHECK_BUFFER: &str =
    "Check the request's local key, addresses and lengths against the registered memory.";
const CHECK_SIZES: &str = "Check that receive buffers are as large as the largest message, and \
    that the responder's QP allows this operation.";
pub(crate) const CHECK_REQUEST: &str = "Check the request against the QP's type, state and limits.";
const CHECK_RESPONDER: &str = "Check that the peer's QP allows this operation \
    (qp_access_flags and max_dest_rd_atomic), and that the length is within the port's limit.";
const CHECK_MANAGER: &str = "Look at the subnet manager's log for what changed, and why.";

/// The meaning of a status or of an asynchronous event.
#[derive(Clone, Copy)]
pub(crate) struct Meaning {
    pub name: &'static str,
    pub meaning: &'static str,
    pub place: Place,
    pub next: &'static str,
}

type Line = (&'static str, &'static str, Place, &'static str);

/// `enum ib_wc_status`.
#[rustfmt::skip]
const STATUSES: &[Line] = &[
    ("SUCCESS", "", Unknown, ""),
    ("LOC_LEN_ERR", "the message does not fit the buffer or the port", ThisHost, CHECK_SIZES),
    ("LOC_QP_OP_ERR", "the request is not valid for this QP", ThisHost, CHECK_REQUEST),
    ("LOC_EEC_OP_ERR", "the request is not valid for this context", ThisHost, CHECK_REQUEST),
    ("LOC_PROT_ERR", "its buffer is not in a region that allows this", ThisHost, CHECK_BUFFER),
    ("WR_FLUSH_ERR", "the QP was already in the error state", Unknown, RECORD_PEER),
    ("MW_BIND_ERR", "a memory registration or binding failed", ThisHost, CHECK_BUFFER),
    ("BAD_RESP_ERR", "the peer's response made no sense", Peer, RECORD_PEER),
    ("LOC_ACCESS_ERR", "an incoming write broke local protection", ThisHost, CHECK_KEY),
    ("REM_INV_REQ_ERR", "the peer found the request invalid", Peer, CHECK_SIZES),
    ("REM_ACCESS_ERR", "the peer refused the access, for its key, its range or its rights", Peer, CHECK_KEY),
    ("REM_OP_ERR", "the peer could not carry it out", Peer, RECORD_PEER),
    ("RETRY_EXC_ERR", "the peer acknowledged none of the retries", FabricOrPeer, CHECK_PATH),
    ("RNR_RETRY_EXC_ERR", "the peer had no receive buffer posted", Peer, CHECK_RECEIVER),
    ("LOC_RDD_VIOL_ERR", "the reliable datagram domain does not match", ThisHost, CHECK_REQUEST),
    ("REM_INV_RD_REQ_ERR", "the peer found the datagram invalid", Peer, RECORD_PEER),
    ("REM_ABORT_ERR", "the peer aborted it", Peer, RECORD_PEER),
    ("INV_EECN_ERR", "the context's number is not valid", ThisHost, CHECK_REQUEST),
    ("INV_EEC_STATE_ERR", "the context's state is not valid", ThisHost, CHECK_REQUEST),
    ("FATAL_ERR", "the device failed", ThisHost, CHECK_DRIVER),
    ("RESP_TIMEOUT_ERR", "no response came in time", FabricOrPeer, CHECK_PATH),
    ("GENERAL_ERR", "the device gave no reason", Unknown, CHECK_DRIVER),
];

/// `enum ib_event_type`. Those without a meaning are part of normal work.
#[rustfmt::skip]
const EVENTS: &[Line] = &[
    ("CQ_ERR", "A completion queue overran", ThisHost, "Make the completion queue as large as all the queues that feed it, or poll sooner."),
    ("QP_FATAL", "The QP failed", Unknown, CHECK_DRIVER),
    ("QP_REQ_ERR", "The QP refused an invalid request from its peer", Peer, CHECK_SIZES),
    ("QP_ACCESS_ERR", "The QP refused its peer's access to memory", ThisHost, "Check that the memory region is still registered when the peer uses its key."),
    ("COMM_EST", "", Unknown, ""),
    ("SQ_DRAINED", "", Unknown, ""),
    ("PATH_MIG", "", Unknown, ""),
    ("PATH_MIG_ERR", "The move to the alternate path failed", Fabric, CHECK_PATH),
    ("DEVICE_FATAL", "The device failed", ThisHost, CHECK_DRIVER),
    ("PORT_ACTIVE", "", Unknown, ""),
    ("PORT_ERR", "The link went down", Fabric, CHECK_LINK),
    ("LID_CHANGE", "A port's LID changed", Fabric, CHECK_MANAGER),
    ("PKEY_CHANGE", "A port's partition keys changed", Fabric, CHECK_MANAGER),
    ("SM_CHANGE", "The subnet manager changed", Fabric, CHECK_MANAGER),
    ("SRQ_ERR", "A shared receive queue failed", ThisHost, CHECK_DRIVER),
    ("SRQ_LIMIT_REACHED", "", Unknown, ""),
    ("QP_LAST_WQE_REACHED", "", Unknown, ""),
    ("CLIENT_REREGISTER", "The subnet manager restarted", Fabric, CHECK_MANAGER),
    ("GID_CHANGE", "The GID table changed", ThisHost, "Find what changed the interface's addresses, such as DHCP or NetworkManager. A QP keeps the GID that it was connected with."),
    ("WQ_FATAL", "A work queue failed", ThisHost, CHECK_DRIVER),
    ("DEVICE_SPEED_CHANGE", "The link's speed changed", Fabric, CHECK_LINK),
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

fn meaning(&(name, meaning, place, next): &Line) -> Meaning {
    Meaning {
        name,
        meaning,
        place,
        next,
    }
}

pub(crate) fn status(number: u64) -> Meaning {
    let unknown = ("an unknown status", "see the driver", Unknown, CHECK_DRIVER);
    meaning(STATUSES.get(number as usize).unwrap_or(&unknown))
}

/// The same for a request that takes none of its peer's receive buffers, such as an RDMA Read.
pub(crate) fn one_sided_status(number: u64) -> Meaning {
    match status(number) {
        status if number == RNR_RETRY_EXCEEDED => Meaning {
            meaning: "the device says that the receiver was not ready, but this request uses no \
                receive buffer, so its peer was closing or could not send the response, or an earlier \
                send was refused",
            place: FabricOrPeer,
            next: CHECK_PATH,
            ..status
        },
        status if status.name == "REM_INV_REQ_ERR" => Meaning {
            next: CHECK_RESPONDER,
            ..status
        },
        status => status,
    }
}

/// The kind of finding that a request's failure with this status is.
pub(crate) fn kind_of(status: Meaning) -> &'static FindingKind {
    match status.name {
        "REM_ACCESS_ERR" => &REMOTE_ACCESS,
        "RETRY_EXC_ERR" => &RETRY_EXCEEDED,
        "RNR_RETRY_EXC_ERR" => &RECEIVER_NOT_READY,
        _ => &crate::catalogue::COMPLETION_ERROR,
    }
}

/// The meaning of an asynchronous event. One that a later kernel has added is of unknown meaning.
pub(crate) fn event(number: u64) -> Meaning {
    let unknown = (
        "UNKNOWN_EVENT",
        "The device reported an event of a new kind",
        Unknown,
        CHECK_DRIVER,
    );
    meaning(EVENTS.get(number as usize).unwrap_or(&unknown))
}

pub(crate) fn event_named(name: &str) -> Option<Meaning> {
    EVENTS.iter().find(|line| line.0 == name).map(meaning)
}

/// Whether an asynchronous event is an error in itself, and not only a change.
pub(crate) fn is_error(event: Meaning) -> bool {
    event.name.ends_with("_ERR") || event.name.ends_with("_FATAL")
}

/// The names of the statuses, from 0.
pub fn statuses() -> impl Iterator<Item = &'static str> {
    STATUSES.iter().map(|line| line.0)
}

/// The names of the asynchronous events, from 0.
pub fn events() -> impl Iterator<Item = &'static str> {
    EVENTS.iter().map(|line| line.0)
}
