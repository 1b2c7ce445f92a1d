// SPDX-License-Identifier: GPL-2.0

//! RDS's operations without the module: kprobes at the functions that the module hooks, and the
//! pairing of their events into the [`Operation`]s that it reports.

use super::operation::{Flags, Operation};
use super::sampler::Queue;
use crate::decode::{events, InetAddress};
use crate::kprobe::{Fetch, Kprobe, Origin};
use crate::model::Waiting;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::io::Write;
use std::net::IpAddr;

/// As many as the module's table holds by default, times four.
const MAX_PENDING: usize = 1 << 16;
/// The longest text of an IPv6 address.
const ADDRESS_LENGTH: usize = 45;

// From the UAPI header, linux/rds.h.
const RDS_RDMA_READWRITE: u64 = 1;
const RDS_RDMA_NOTIFY_ME: u64 = 0x20;
const RDS_CMSG_ATOMIC_CSWP: i64 = 7;
const RDS_CMSG_MASKED_ATOMIC_CSWP: i64 = 9;
const STATUSES: [&str; 4] = ["success", "remote_error", "canceled", "dropped"];

pub const SUBMIT: &str = "rdma_trace_rds:rds_rdma_submit rdma_trace_rds:rds_atomic_submit";
pub const POST: &str = "rdma_trace_rds:rds_rdma_post rdma_trace_rds:rds_atomic_post";
pub const COMPLETE: &str = "rdma_trace_rds:rds_rdma_complete rdma_trace_rds:rds_atomic_complete";
pub const FREE: &str = "rdma_trace_rds:rds_rdma_free rdma_trace_rds:rds_atomic_free";
/// Those without which no read or write is reported rightly.
pub const NEEDED: &str = "rdma_trace_rds:rds_rdma_submit rdma_trace_rds:rds_rdma_post \
    rdma_trace_rds:rds_rdma_complete rdma_trace_rds:rds_rdma_free";

const MESSAGE: Fetch = Fetch::new("message", "rm");
const LADDR: Fetch = Fetch::new("laddr", "rs->rs_bound_sin6.sin6_addr");
const FADDR: Fetch = Fetch::new("faddr", "rm->m_daddr");
const TOS: Fetch = Fetch::new("tos", "rs->rs_tos");
const STATUS: Fetch = Fetch::new("status", "status");
const RDMA: Fetch = Fetch::new("member", "rdma").from(Origin::OffsetIn("rds_message"));
const ATOMIC: Fetch = Fetch::new("member", "atomic").from(Origin::OffsetIn("rds_message"));

pub static KPROBES: [Kprobe; 8] = [
    Kprobe {
        event: "rdma_trace_rds:rds_rdma_submit",
        module: "rds",
        function: &["rds_cmsg_rdma_args"],
        fields: &[
            MESSAGE,
            RDMA,
            LADDR,
            FADDR,
            TOS,
            Fetch::new("flags", "cmsg->flags").from(Origin::Payload("rds_rdma_args")),
        ],
    },
    Kprobe {
        event: "rdma_trace_rds:rds_atomic_submit",
        module: "rds",
        function: &["rds_cmsg_atomic"],
        fields: &[
            MESSAGE,
            ATOMIC,
            LADDR,
            FADDR,
            TOS,
            Fetch::new("flags", "cmsg->flags").from(Origin::Payload("rds_atomic_args")),
            Fetch::new("local_addr", "cmsg->local_addr").from(Origin::Payload("rds_atomic_args")),
            Fetch::new("cmsg_type", "cmsg->cmsg_type"),
        ],
    },
    Kprobe {
        event: "rdma_trace_rds:rds_rdma_post",
        module: "rds_rdma",
        function: &["rds_ib_xmit_rdma"],
        fields: &[Fetch::new("op", "op")],
    },
    Kprobe {
        event: "rdma_trace_rds:rds_atomic_post",
        module: "rds_rdma",
        function: &["rds_ib_xmit_atomic"],
        fields: &[Fetch::new("op", "op")],
    },
    Kprobe {
        event: "rdma_trace_rds:rds_rdma_complete",
        module: "rds",
        function: &["rds_rdma_send_complete"],
        fields: &[
            MESSAGE,
            RDMA,
            STATUS,
            Fetch::new("bytes", "rm->rdma.op_bytes"),
        ],
    },
    Kprobe {
        event: "rdma_trace_rds:rds_atomic_complete",
        module: "rds",
        function: &["rds_atomic_send_complete"],
        fields: &[MESSAGE, ATOMIC, STATUS],
    },
    Kprobe {
        event: "rdma_trace_rds:rds_rdma_free",
        module: "rds",
        function: &["rds_rdma_free_op"],
        fields: &[
            Fetch::new("op", "ro"),
            Fetch::new("conn", "ro->m_inc.i_conn").from(Origin::Within("rds_message", "rdma")),
            Fetch::new("bytes", "ro->op_bytes"),
        ],
    },
    Kprobe {
        event: "rdma_trace_rds:rds_atomic_free",
        module: "rds",
        function: &["rds_atomic_free_op"],
        fields: &[
            Fetch::new("op", "ao"),
            Fetch::new("conn", "ao->m_inc.i_conn").from(Origin::Within("rds_message", "atomic")),
        ],
    },
];

events! {
    /// `sendmsg` starts on an operation, which is `member` bytes into its message.
    pub struct Submit {
        message: u64,
        member: u64,
        laddr: InetAddress,
        faddr: InetAddress,
        tos: u8,
        flags: u64,
        /// Of an atomic operation.
        cmsg_type: Option<i64>,
        local_addr: Option<u64>,
    }

    /// RDS tries to post it, as it does again for as long as the send ring is full.
    pub struct Post {
        op: u64,
    }

    /// The device gave a completion other than a flush.
    pub struct Complete {
        message: u64,
        member: u64,
        status: u64,
        bytes: Option<u64>,
    }

    /// It is freed. `conn` is null if its message was never queued.
    pub struct Free {
        op: u64,
        conn: u64,
        bytes: Option<u64>,
    }
}

#[derive(Clone, Copy)]
struct Pending {
    request: Submit,
    submitted: u64,
    posted: Option<u64>,
}

/// An address, and its text as the module has it.
#[derive(Default)]
struct Text(Option<IpAddr>, Vec<u8>);

impl Text {
    #[inline]
    fn of(&mut self, InetAddress(address): InetAddress) -> &[u8] {
        if self.0.replace(address) != Some(address) {
            self.1.clear();
            self.1.reserve(ADDRESS_LENGTH);
            let _ = write!(self.1, "{address}");
        }
        &self.1
    }
}

/// The operations that have not ended, by their addresses.
#[derive(Default)]
pub struct Pairing {
    pending: HashMap<u64, Pending>,
    texts: [Text; 2],
    /// The operations that will not be reported, until the caller takes the count.
    pub evicted: u64,
}

impl Pairing {
    #[inline]
    fn end(
        &mut self,
        now: u64,
        of: Pending,
        status: &'static str,
        bytes: Option<u64>,
    ) -> Operation<'_> {
        let (request, [local, foreign]) = (of.request, &mut self.texts);
        Operation {
            laddr: local.of(request.laddr),
            faddr: foreign.of(request.faddr),
            tos: request.tos,
            op: match request.cmsg_type {
                Some(RDS_CMSG_ATOMIC_CSWP | RDS_CMSG_MASKED_ATOMIC_CSWP) => "cswp",
                Some(_) => "fadd",
                None if request.flags & RDS_RDMA_READWRITE != 0 => "w",
                None => "r",
            },
            bytes: bytes.unwrap_or(size_of::<u64>() as u64),
            lat_ns: now.saturating_sub(of.submitted),
            queue_ns: of.posted.unwrap_or(now).saturating_sub(of.submitted),
            status,
            flags: Flags(request.flags),
        }
    }

    #[inline]
    pub fn submit(&mut self, now: u64, request: Submit) -> Option<Operation<'_>> {
        let pending = Pending {
            request,
            submitted: now,
            posted: None,
        };
        // RDS is about to refuse it, and will not free it.
        if request.local_addr.is_some_and(|address| address % 8 != 0) {
            return Some(self.end(now, pending, "refused", None));
        } else if self.pending.len() >= MAX_PENDING {
            self.evicted += self.pending.len() as u64;
            self.forget();
        }
        let address = request.message.wrapping_add(request.member);
        self.evicted += u64::from(self.pending.insert(address, pending).is_some());
        None
    }

    #[inline]
    pub fn post(&mut self, now: u64, event: Post) -> Option<Operation<'_>> {
        self.pending.get_mut(&event.op)?.posted = Some(now);
        None
    }

    #[inline]
    pub fn complete(&mut self, now: u64, event: Complete) -> Option<Operation<'_>> {
        let pending = self
            .pending
            .remove(&event.message.wrapping_add(event.member))?;
        let status = STATUSES.get(event.status as usize);
        Some(self.end(now, pending, status.unwrap_or(&"other_error"), event.bytes))
    }

    #[inline]
    pub fn free(&mut self, now: u64, event: Free) -> Option<Operation<'_>> {
        let pending = self.pending.remove(&event.op)?;
        let status = match (event.conn, pending.posted) {
            (0, _) => "refused",
            // Once RDS has tried to post an operation, only the loss of the connection stops it.
            (_, Some(_)) => "dropped",
            (_, None) => "canceled",
        };
        Some(self.end(now, pending, status, event.bytes))
    }

    /// For each connection, the operations that were posted and that the device is to tell the end of.
    pub fn outstanding(&self, now: u64) -> Vec<Queue> {
        let is_awaited =
            |own: &&Pending| own.posted.is_some() && own.request.flags & RDS_RDMA_NOTIFY_ME != 0;
        let mut all = BTreeMap::<_, Waiting>::new();
        for Pending {
            request, submitted, ..
        } in self.pending.values().filter(is_awaited)
        {
            let waiting = all
                .entry((request.laddr.0, request.faddr.0, request.tos))
                .or_default();
            (waiting.count, waiting.age_ns) = (
                waiting.count + 1,
                waiting.age_ns.max(now.saturating_sub(*submitted)),
            );
        }
        let queue = |((laddr, faddr, tos), waiting): ((IpAddr, IpAddr, u8), Waiting)| Queue {
            laddr: laddr.to_string(),
            faddr: faddr.to_string(),
            tos,
            connected: true,
            waiting: Waiting {
                request: "RDMA operation".into(),
                ..waiting
            },
            receiver: None,
        };
        all.into_iter().map(queue).collect()
    }

    /// Call this when events were lost: an address may have gone to another operation unseen.
    pub fn forget(&mut self) {
        self.pending.clear();
    }
}
