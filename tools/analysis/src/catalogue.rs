// SPDX-License-Identifier: GPL-2.0

//! What the manual says of findings, JSON lines and metrics, kept beside the code that gives them.
//!
//! The kinds here are those that several subsystems report. A subsystem declares its own in its
//! folder, and `subsystems::findings()` lists them all.

/// A kind of finding or note. A finding cannot be made without one.
#[derive(Debug)]
pub struct FindingKind {
    pub name: &'static str,
    /// When it is reported, in reStructuredText.
    pub meaning: &'static str,
    /// Whether no software device can bring it about, so that no recording tests it.
    pub needs_hardware: bool,
}

impl FindingKind {
    pub const fn new(name: &'static str, meaning: &'static str) -> Self {
        Self {
            name,
            meaning,
            needs_hardware: false,
        }
    }

    pub const fn needing_hardware(self) -> Self {
        Self {
            needs_hardware: true,
            ..self
        }
    }
}

/// A type of JSON line, or an object within one.
#[derive(Debug)]
pub struct Schema {
    pub name: &'static str,
    pub meaning: &'static str,
    /// Keys, with spaces between those that share a description.
    pub keys: &'static [(&'static str, &'static str)],
}

/// A subsystem's counter, which `serve` labels by `kind` and `target`.
#[derive(Debug)]
pub struct Metric {
    /// Without `rdma_trace_` and `_total`.
    pub name: &'static str,
    pub help: &'static str,
}

pub static UNEXPLAINED: FindingKind = FindingKind::new(
    "unexplained",
    "Something went wrong, such as a program that failed or an error counter that rose, and no \
     rule knows why. ``cause`` and the evidence say what was noticed.",
);
pub static STALL: FindingKind = FindingKind::new(
    "stall",
    "Work was outstanding for longer than ``--older-than``, whether or not it completed in the \
     end. A note for SRP, which polls its sends only when it sends again.",
);
pub static SLOW_CONNECTION: FindingKind = FindingKind::new(
    "slow_connection",
    "NFS, NVMe or RDS requests were slow one after another, an RDS connection's median latency is over \
     four times that of the others, or a QP's requests waited past ``--older-than`` in a queue \
     that kept moving.",
);
pub static DISCONNECT: FindingKind =
    FindingKind::new("disconnect", "A connection broke while it was in use.");
pub static CONNECT_FAILED: FindingKind = FindingKind::new(
    "connect_failed",
    "A connection could not be made. A note if the next attempts succeeded within \
     ``--older-than``.",
);
pub static REMOTE_ACCESS: FindingKind = FindingKind::new(
    "remote_access",
    "The peer refused access to its memory. If the peer's program is traced on this host, the \
     finding names the key, the range or the right at fault.",
);
pub static RETRY_EXCEEDED: FindingKind = FindingKind::new(
    "retry_exceeded",
    "The peer acknowledged none of a request's retries.",
);
pub static RECEIVER_NOT_READY: FindingKind = FindingKind::new(
    "receiver_not_ready",
    "A receiver had no buffer posted, and a send failed or waited. A note if the sends were \
     retried and got through.",
);
pub static COMPLETION_ERROR: FindingKind = FindingKind::new(
    "completion_error",
    "A request failed with any other status, which is the ``cause``.",
);
pub static POST_REFUSED: FindingKind = FindingKind::new(
    "post_refused",
    "A request was refused as it was posted. A note if the queue was only full, and took later \
     requests.",
);
pub static ASYNC_ERROR: FindingKind = FindingKind::new(
    "async_error",
    "A device reported an error of a QP, of a completion queue, or of its own.",
);
pub static PEER_GONE: FindingKind = FindingKind::new(
    "peer_gone",
    "A program's QP is connected to one that no longer exists, and nothing of that program moves.",
);
pub static UNPOLLED: FindingKind = FindingKind::new(
    "unpolled_completion",
    "A completion waits that a traced program has not polled, as when it armed the CQ too late. A \
     note if the program was computing, or polled in the end.",
);
pub static JOB_HUNG: FindingKind = FindingKind::new(
    "job_hung",
    "From several hosts' recordings: the process or the link that a job waits for, and how many \
     others only wait. It is about the host at fault.",
);
pub static JOB_IDLE: FindingKind = FindingKind::new(
    "job_idle",
    "Always a note: QPs stand still with no sign of a fault. Their programs compute, or wait for a \
     message that was never sent.",
);

pub static DEVICE_CHANGED: FindingKind = FindingKind::new(
    "device_changed",
    "A device was removed while in use, or its GIDs, MTU, LID or partition keys changed and a \
     connection then failed. A note if none did.",
);

pub(crate) static SHARED: &[&FindingKind] = &[
    &UNEXPLAINED,
    &STALL,
    &SLOW_CONNECTION,
    &DISCONNECT,
    &CONNECT_FAILED,
    &REMOTE_ACCESS,
    &RETRY_EXCEEDED,
    &RECEIVER_NOT_READY,
    &COMPLETION_ERROR,
    &POST_REFUSED,
    &ASYNC_ERROR,
    &PEER_GONE,
    &UNPOLLED,
    &JOB_HUNG,
    &JOB_IDLE,
    &crate::diagnosis::speed::JOB_SLOW,
    &crate::diagnosis::speed::PORT_FULL,
    &DEVICE_CHANGED,
];
