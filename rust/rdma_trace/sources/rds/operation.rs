// SPDX-License-Identifier: GPL-2.0

//! One operation's way from `sendmsg` to its end.

use super::{
    address::Address,
    events::{Flags, Op, Status},
};

/// What names an RDS connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Connection {
    pub(super) local: Address,
    pub(super) foreign: Address,
    pub(super) tos: u8,
}

/// What a program asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Request {
    pub(super) op: Op,
    pub(super) flags: Flags,
}

/// An operation that has not ended. It has its own copy of the connection's name, as a message can
/// outlive its connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pending {
    pub(super) connection: Connection,
    pub(super) request: Request,
    submitted: u64,
    posted: Option<u64>,
}

/// What RDS does last with an operation.
#[derive(Clone, Copy)]
pub(super) enum End {
    /// The device gave a completion other than a flush, which RDS turned into this status.
    Completed(i32),
    /// It was freed without one.
    Freed { queued: bool },
}

#[derive(Debug, PartialEq)]
pub(super) struct Outcome {
    pub(super) status: Status,
    pub(super) lat_ns: u64,
    pub(super) queue_ns: u64,
}

impl Pending {
    pub(super) fn new(connection: Connection, request: Request, now: u64) -> Self {
        Self {
            connection,
            request,
            submitted: now,
            posted: None,
        }
    }

    /// RDS tries again for as long as the send ring is full, so the last try is the post.
    pub(super) fn post(&mut self, now: u64) {
        self.posted = Some(now);
    }

    #[inline]
    pub(super) fn end(&self, end: End, now: u64) -> Outcome {
        let status = match end {
            End::Completed(status) => u8::try_from(status)
                .ok()
                .and_then(Status::from_raw)
                .unwrap_or(Status::OtherError),
            End::Freed { queued: false } => Status::Refused,
            // Once RDS has tried to post an operation, only the loss of the connection stops it.
            End::Freed { .. } if self.posted.is_some() => Status::Dropped,
            End::Freed { .. } => Status::Canceled,
        };
        Outcome {
            status,
            lat_ns: now.saturating_sub(self.submitted),
            queue_ns: self.posted.unwrap_or(now).saturating_sub(self.submitted),
        }
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_rds_operation)]
mod tests {
    use super::*;

    /// The end, at 100, of an operation that is submitted at 10.
    fn run(posts: &[u64], end: End) -> (Status, u64, u64) {
        let connection = Connection {
            local: Address([1; 4]),
            foreign: Address([2; 4]),
            tos: 0,
        };
        let mut pending = Pending::new(
            connection,
            Request {
                op: Op::Write,
                flags: Flags::NONE,
            },
            10,
        );
        posts.iter().for_each(|&now| pending.post(now));
        let Outcome {
            status,
            lat_ns,
            queue_ns,
        } = pending.end(end, 100);
        (status, lat_ns, queue_ns)
    }

    #[test]
    fn the_queue_ends_at_the_last_try_to_post() {
        assert_eq!(
            run(&[20, 30, 45], End::Completed(0)),
            (Status::Success, 90, 35)
        );
    }

    #[test]
    fn a_completion_gives_its_status() {
        assert_eq!(run(&[20], End::Completed(1)).0, Status::RemoteError);
        assert_eq!(run(&[20], End::Completed(4)).0, Status::OtherError);
        assert_eq!(run(&[20], End::Completed(256)).0, Status::OtherError);
    }

    #[test]
    fn a_free_says_how_far_it_got() {
        assert_eq!(
            run(&[], End::Freed { queued: false }),
            (Status::Refused, 90, 90)
        );
        assert_eq!(
            run(&[], End::Freed { queued: true }),
            (Status::Canceled, 90, 90)
        );
        assert_eq!(
            run(&[20], End::Freed { queued: true }),
            (Status::Dropped, 90, 10)
        );
    }
}
