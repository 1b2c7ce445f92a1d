// SPDX-License-Identifier: GPL-2.0

//! The meanings of the verbs' numbers, which the kernel and libibverbs share as an ABI. User
//! events carry no names of their own.

use crate::finding::{CHECK_LINK, CHECK_PATH, RECORD_PEER};
use crate::Place::{self, Fabric, FabricOrPeer, Peer, ThisHost, Unknown};

pub const SUCCESS: u64 = 0;
pub const FLUSHED: u64 = 5;

pub(crate) const CHECK_DRIVER: &str = "Look for messages of the device's driver in the kernel log.";
pub(crate) const CHECK_KEY: &str = "Check that the peer has not deregistered or invalidated the \
    memory region since it sent the key, and that the address, length and access rights fit it.";
pub(crate) const CHECK_RECEIVER: &str = "Find out why the receiving program posts no receive \
    buffers: it may be hung, or not polling. A sender with rnr_retry 7 waits for ever.";
const CHECK_BUFFER: &str =
    "Check the request's local key, addresses and lengths against the registered memory.";
const CHECK_SIZES: &str = "Check that receive buffers are as large as the largest message, and \
    that the responder's QP allows this operation.";
const CHECK_REQUEST: &str = "Check the request against the QP's type, state and limits.";

/// The meaning of a status or of an asynchronous event.
#[derive(Clone, Copy)]
pub struct Meaning {
    pub name: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) meaning: &'static str,
    pub(crate) place: Place,
    pub(crate) next: &'static str,
}

type Line = (
    &'static str,
    &'static str,
    &'static str,
    Place,
    &'static str,
);

const OTHER: &str = "completion_error";

/// `enum ib_wc_status`.
#[rustfmt::skip]
const STATUSES: &[Line] = &[
    ("SUCCESS", "", "", Unknown, ""),
    ("LOC_LEN_ERR", OTHER, "the message does not fit the buffer or the port", ThisHost, CHECK_SIZES),
    ("LOC_QP_OP_ERR", OTHER, "the request is not valid for this QP", ThisHost, CHECK_REQUEST),
    ("LOC_EEC_OP_ERR", OTHER, "the request is not valid for this context", ThisHost, CHECK_REQUEST),
    ("LOC_PROT_ERR", OTHER, "its buffer is not in a region that allows this", ThisHost, CHECK_BUFFER),
    ("WR_FLUSH_ERR", OTHER, "the QP was already in the error state", Unknown, RECORD_PEER),
    ("MW_BIND_ERR", OTHER, "a memory registration or binding failed", ThisHost, CHECK_BUFFER),
    ("BAD_RESP_ERR", OTHER, "the peer's response made no sense", Peer, RECORD_PEER),
    ("LOC_ACCESS_ERR", OTHER, "an incoming write broke local protection", ThisHost, CHECK_KEY),
    ("REM_INV_REQ_ERR", OTHER, "the peer found the request invalid or too long", Peer, CHECK_SIZES),
    ("REM_ACCESS_ERR", "remote_access", "the peer refused the access, so the remote key is stale or wrong", Peer, CHECK_KEY),
    ("REM_OP_ERR", OTHER, "the peer could not carry it out", Peer, RECORD_PEER),
    ("RETRY_EXC_ERR", "retry_exceeded", "the peer acknowledged none of the retries", FabricOrPeer, CHECK_PATH),
    ("RNR_RETRY_EXC_ERR", "receiver_not_ready", "the peer had no receive buffer posted", Peer, CHECK_RECEIVER),
    ("LOC_RDD_VIOL_ERR", OTHER, "the reliable datagram domain does not match", ThisHost, CHECK_REQUEST),
    ("REM_INV_RD_REQ_ERR", OTHER, "the peer found the datagram invalid", Peer, RECORD_PEER),
    ("REM_ABORT_ERR", OTHER, "the peer aborted it", Peer, RECORD_PEER),
    ("INV_EECN_ERR", OTHER, "the context's number is not valid", ThisHost, CHECK_REQUEST),
    ("INV_EEC_STATE_ERR", OTHER, "the context's state is not valid", ThisHost, CHECK_REQUEST),
    ("FATAL_ERR", OTHER, "the device failed", ThisHost, CHECK_DRIVER),
    ("RESP_TIMEOUT_ERR", OTHER, "no response came in time", FabricOrPeer, CHECK_PATH),
    ("GENERAL_ERR", OTHER, "the device gave no reason", Unknown, CHECK_DRIVER),
];

/// `enum ib_event_type`. Those without a kind are no trouble.
#[rustfmt::skip]
const EVENTS: &[Line] = &[
    ("CQ_ERR", "async_error", "A completion queue overran", ThisHost, "Make the completion queue as large as all the queues that feed it, or poll sooner."),
    ("QP_FATAL", "async_error", "The QP failed", Unknown, CHECK_DRIVER),
    ("QP_REQ_ERR", "async_error", "The QP refused an invalid request from its peer", Peer, CHECK_SIZES),
    ("QP_ACCESS_ERR", "async_error", "The QP refused its peer's access to memory", ThisHost, "Check that the memory region is still registered when the peer uses its key."),
    ("COMM_EST", "", "", Unknown, ""),
    ("SQ_DRAINED", "", "", Unknown, ""),
    ("PATH_MIG", "", "", Unknown, ""),
    ("PATH_MIG_ERR", "async_error", "The move to the alternate path failed", Fabric, CHECK_PATH),
    ("DEVICE_FATAL", "async_error", "The device failed", ThisHost, CHECK_DRIVER),
    ("PORT_ACTIVE", "", "", Unknown, ""),
    ("PORT_ERR", "link_down", "The link went down", Fabric, CHECK_LINK),
    ("LID_CHANGE", "", "", Unknown, ""),
    ("PKEY_CHANGE", "", "", Unknown, ""),
    ("SM_CHANGE", "", "", Unknown, ""),
    ("SRQ_ERR", "async_error", "A shared receive queue failed", ThisHost, CHECK_DRIVER),
    ("SRQ_LIMIT_REACHED", "", "", Unknown, ""),
    ("QP_LAST_WQE_REACHED", "", "", Unknown, ""),
    ("CLIENT_REREGISTER", "", "", Unknown, ""),
    ("GID_CHANGE", "", "", Unknown, ""),
    ("WQ_FATAL", "async_error", "A work queue failed", ThisHost, CHECK_DRIVER),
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

fn meaning(&(name, kind, meaning, place, next): &Line) -> Meaning {
    Meaning {
        name,
        kind,
        meaning,
        place,
        next,
    }
}

pub(crate) fn status(number: u64) -> Meaning {
    let unknown = (
        "an unknown status",
        OTHER,
        "see the driver",
        Unknown,
        CHECK_DRIVER,
    );
    meaning(STATUSES.get(number as usize).unwrap_or(&unknown))
}

/// The meaning of an asynchronous event, if it is trouble.
pub(crate) fn trouble(event: u64) -> Option<Meaning> {
    let known = EVENTS.get(event as usize).map(meaning);
    known.filter(|event| !event.kind.is_empty())
}

/// The names of the statuses, from 0.
pub fn statuses() -> impl Iterator<Item = &'static str> {
    STATUSES.iter().map(|line| line.0)
}

/// The names of the asynchronous events, from 0.
pub fn events() -> impl Iterator<Item = &'static str> {
    EVENTS.iter().map(|line| line.0)
}
