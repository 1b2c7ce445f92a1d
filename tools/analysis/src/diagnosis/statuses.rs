// SPDX-License-Identifier: GPL-2.0

//! What the status of a failed work request says by itself.

use crate::abi;
use crate::catalogue::{
    FindingKind, COMPLETION_ERROR, RECEIVER_NOT_READY, REMOTE_ACCESS, RETRY_EXCEEDED,
};
use crate::cause::{causes, Cause};

causes! { here, peer;
    /// ``LOC_LEN_ERR``: a message is longer than the receive that took it, or than the port allows.
    MessageTooLong = "message_too_long" at ThisHost as LIKELY;
    says "The message does not fit the buffer or the port.";
    cure "Post receives that are as large as the largest message.";

    /// The device did not take a request for this QP's type, state or limits.
    InvalidRequest = "invalid_request" at ThisHost as LIKELY;
    says "The request is not valid for this QP.";
    cure "Check the request against the QP's type, state and limits.";

    /// A request's local buffer is not in a memory region that allows the operation.
    LocalProtection = "local_protection" at ThisHost as LIKELY;
    says "Its buffer is not in a region that allows this.";
    cure "Check the request's local key, addresses and lengths against the registered memory.";

    /// ``REM_ACCESS_ERR``, where the program at the other end was not traced.
    AccessRefused = "access_refused" at Peer as LIKELY;
    says "{peer} refused the access, for its key, its range or its rights.";
    cure "Check that the program on {peer} still runs and keeps the memory region registered, \
          and that the address, length and rights fit it.";

    /// The other end found a request invalid, or could not carry it out. The usual reason is a receive
    /// that is too small.
    RemoteFailure = "remote_failure" at Peer as LIKELY;
    says "{peer} could not carry it out.";
    cure "Check that its receives are large enough and writable, and that its QP allows this \
          operation (qp_access_flags and max_dest_rd_atomic).";

    /// A QP gave up, as none of its retransmissions was acknowledged.
    RetriesExceeded = "retries_exceeded" at FabricOrPeer as BREAK;
    says "{peer} acknowledged none of the retries.";
    cure "See whether the program on {peer} still runs, and whether that host is reachable over \
          RDMA (rping).";

    /// A receiver has no receive posted. With an ``rnr_retry`` of 7 its sender waits for ever.
    NoReceive = "no_receive" at Peer as LIKELY.following(Behind::Anything);
    says "The receiver has posted no buffer for it.";
    cure "Find out why the receiving program posts no receives: it may be hung, or not polling.";

    /// ``RNR_RETRY_EXC_ERR`` for a request that takes no receive. Soft-RoCE reports that when it cannot
    /// send the response to an RDMA Read.
    ResponseNotSent = "response_not_sent" at FabricOrPeer as BREAK;
    says "This request uses no receive buffer, so {peer} was closing or could not send the \
          response, or an earlier send was refused.";
    cure "Read the kernel log of {peer}, and see whether its interface refuses packets (ip -s \
          link).";

    /// The device or its driver reported a failure of its own.
    DeviceFailed = "device_failed" at ThisHost as REMOVAL;
    says "The device reported a failure of its own.";
    cure "Look for messages of the device's driver in the kernel log of {here}.";

    /// A request failed with a status that says nothing of the reason.
    NoReasonGiven = "no_reason_given" at Unknown as BREAK;
    says "The status does not say why.";
    cure "Look for messages of the driver in the kernel log of {here}.";
}

/// The kind of finding and the cause. `is_one_sided` says that the request takes no receive.
pub(crate) fn explain(status: u64, is_one_sided: bool) -> (&'static FindingKind, Cause) {
    let cause = match abi::status(status) {
        "REM_ACCESS_ERR" => return (&REMOTE_ACCESS, AccessRefused.into()),
        "RETRY_EXC_ERR" => return (&RETRY_EXCEEDED, RetriesExceeded.into()),
        "RNR_RETRY_EXC_ERR" if !is_one_sided => return (&RECEIVER_NOT_READY, NoReceive.into()),
        "RNR_RETRY_EXC_ERR" => ResponseNotSent.into(),
        "RESP_TIMEOUT_ERR" => RetriesExceeded.into(),
        "LOC_LEN_ERR" => MessageTooLong.into(),
        "LOC_PROT_ERR" | "MW_BIND_ERR" | "LOC_ACCESS_ERR" => LocalProtection.into(),
        "FATAL_ERR" => DeviceFailed.into(),
        name if name.starts_with("LOC_") || name.starts_with("INV_") => InvalidRequest.into(),
        name if name.starts_with("REM_") || name == "BAD_RESP_ERR" => RemoteFailure.into(),
        _ => NoReasonGiven.into(),
    };
    (&COMPLETION_ERROR, cause)
}
