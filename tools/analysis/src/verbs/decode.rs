// SPDX-License-Identifier: GPL-2.0

//! The verbs events, which have the same fields in the kernel and in user programs.

use super::{Event, Request, Step};
use crate::decode::{Fields, Reader};

/// `IB_SEND_SIGNALED`.
const SIGNALED: u64 = 1 << 1;
/// `IB_WC_RECV`, which every kind of receive has set.
const RECEIVE: u64 = 1 << 7;

/// For events whose first fields are the device and the QP.
#[inline]
fn event(f: Fields, step: Step) -> crate::Event {
    crate::Event::Verbs(Event {
        user: f.user,
        device: f.text(0),
        qpn: f.int(1) as u32,
        step,
    })
}

/// For events that go on with `wr_id opcode msg_len`.
#[inline]
fn request(f: Fields) -> Request {
    Request {
        wr_id: f.int(2),
        opcode: f.int(3) as u8,
        bytes: f.int(4) as u32,
    }
}

pub const READERS: &[Reader] = &[
    Reader::new(
        "rs_verbs:rs_verbs_post_send user_events:rdma_verbs_post_send",
        "dev_name lqpn wr_id opcode msg_len send_flags",
        |f| {
            let (request, signaled) = (request(f), f.int(5) & SIGNALED != 0);
            event(f, Step::Posted { request, signaled })
        },
    ),
    Reader::new(
        "rs_verbs:rs_verbs_complete user_events:rdma_verbs_complete",
        "dev_name lqpn wr_id opcode msg_len status lat_ns",
        |f| {
            let step = Step::Completed {
                request: request(f),
                status: f.int(5),
                latency: f.int(6),
            };
            event(f, step)
        },
    ),
    Reader::new(
        "rs_verbs:rs_verbs_poll_cq user_events:rdma_verbs_poll_cq",
        "dev_name lqpn wr_id status vendor_err opcode byte_len",
        |f| {
            let step = Step::Polled {
                wr_id: f.int(2),
                status: f.int(3),
                vendor_err: f.int(4),
                received: f.optional(6).filter(|_| f.int(5) & RECEIVE != 0),
            };
            event(f, step)
        },
    ),
    Reader::new(
        "rs_verbs:rs_verbs_post_err user_events:rdma_verbs_post_err",
        "dev_name lqpn error",
        |f| event(f, Step::Refused(f.signed(2))),
    ),
    Reader::new(
        "rs_verbs:rs_verbs_async_event user_events:rdma_verbs_async_event",
        "dev_name lqpn event",
        |f| event(f, Step::Async(f.int(2))),
    ),
];
