// SPDX-License-Identifier: GPL-2.0

//! The `call_err` event: a set-up call failed, and this is what the process can see of why.
//!
//! The kernel gives a few errnos for dozens of causes. The limits that tell those apart belong to
//! the process and to the moment, so they are read here, and only once a call has failed.

use super::codes::{Call, Reason};
use super::report;
use crate::conditions::seccomp;
use crate::events::{CallErr, Event};
use crate::sinks::{self, Device};
use crate::util::os::{self, Errno};
use crate::util::procfs;
use std::ffi::c_int;
use std::io::{Error, ErrorKind};

/// More than any provider's queues take for one entry, in bytes, and than they take besides.
const QUEUE_BYTES: (u64, u64) = (1024, 64 << 10);

pub const NONE: u64 = u64::MAX;

/// What was asked, beside what is allowed. [`Reason`] says what the numbers mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    pub reason: Reason,
    pub asked: u64,
    pub allowed: u64,
    pub used: u64,
}

impl Reason {
    pub fn of(self, asked: impl Into<u64>) -> Cause {
        Cause {
            reason: self,
            asked: asked.into(),
            allowed: NONE,
            used: NONE,
        }
    }

    /// The cause if `asked` is more than `allowed`.
    pub fn above(self, asked: impl Into<u64>, allowed: impl TryInto<u64>) -> Option<Cause> {
        let cause = Cause {
            allowed: allowed.try_into().ok()?,
            ..self.of(asked)
        };
        (cause.asked > cause.allowed).then_some(cause)
    }
}

pub fn kind(error: c_int) -> ErrorKind {
    Error::from_raw_os_error(error).kind()
}

/// The process's limit on pinned memory, if `bytes` more would exceed it.
pub fn memlock(bytes: u64) -> Option<Cause> {
    let (allowed, used) = (procfs::memlock_limit()?, procfs::pinned());
    (used.saturating_add(bytes) > allowed).then_some(Cause {
        allowed,
        used,
        ..Reason::Memlock.of(bytes)
    })
}

/// The same for queues of so many entries, which adapters pin and whose size only they know.
pub fn queue_memlock(error: c_int, entries: u64) -> Option<Cause> {
    let bytes = match kind(error) {
        ErrorKind::OutOfMemory => entries * QUEUE_BYTES.0 + QUEUE_BYTES.1,
        // EPERM, which is given for a limit of 0.
        ErrorKind::PermissionDenied => 1,
        _ => return None,
    };
    memlock(bytes).map(|cause| Cause {
        asked: NONE,
        ..cause
    })
}

/// Every object is charged to the RDMA cgroup, which refuses with EAGAIN.
fn cgroup(device: Device, call: Call, error: c_int) -> Option<Cause> {
    let (reason, resource) = match call {
        _ if kind(error) != ErrorKind::WouldBlock && call != Call::OpenDevice => return None,
        Call::OpenDevice => (Reason::CgroupHandles, "hca_handle"),
        _ => (Reason::CgroupObjects, "hca_object"),
    };
    let name = device.0.map(|letter| letter.to_ne_bytes()[0]);
    let name = procfs::text(&name, name.iter().position(|&byte| byte == 0)?);
    let (allowed, used) = procfs::full_cgroup(name, resource)?;
    Some(Cause {
        allowed,
        used,
        ..reason.of(NONE)
    })
}

/// A call that has just returned.
pub struct Outcome<'a> {
    pub device: Device<'a>,
    pub call: Call,
    pub lqpn: u32,
    /// 0, or a positive errno.
    pub error: c_int,
}

impl<'a> Outcome<'a> {
    pub fn new(device: Device<'a>, call: Call, error: c_int) -> Self {
        Self {
            device,
            call,
            lqpn: u32::MAX,
            error,
        }
    }

    /// Reports a failure, with the cause that `examine` finds. It leaves `errno` as it is.
    pub fn explain(self, examine: impl FnOnce() -> Option<Cause>) {
        if self.error == 0 || !sinks::any(CallErr::BIT) {
            return;
        }
        let (_errno, mut cause) = (Errno::save(), None);
        if !seccomp::is_filtered() {
            os::uncancelled(|| cause = cgroup(self.device, self.call, self.error).or_else(examine));
        }
        let event = CallErr {
            pid: os::pid(),
            call: self.call as u8,
            lqpn: self.lqpn,
            error: self.error,
            reason: cause.map_or(u8::MAX, |cause| cause.reason as u8),
            asked: cause.map_or(NONE, |cause| cause.asked),
            allowed: cause.map_or(NONE, |cause| cause.allowed),
            used: cause.map_or(NONE, |cause| cause.used),
        };
        report(self.device, &event);
    }
}
