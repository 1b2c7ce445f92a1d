// SPDX-License-Identifier: GPL-2.0

//! The `rdma_verbs` events. Both sinks take their formats from these declarations.
//!
//! Every event starts with `dev_name`. A field that does not apply is all ones.

use std::ffi::CStr;

/// An integer field of an event.
pub struct Field {
    pub name: &'static CStr,
    pub size: usize,
    pub signed: bool,
    pub hex: bool,
}

/// The name and the integer fields of an event.
pub struct Format {
    pub name: &'static CStr,
    pub fields: &'static [Field],
}

/// The integer fields of an event, as both sinks store them.
///
/// # Safety
///
/// The type consists of the fields of `ALL_FORMATS[ID]`, in order and without padding.
pub unsafe trait Event: Copy {
    /// The event's index in [`ALL_FORMATS`].
    const ID: usize;
    /// The event as a set of one.
    const BIT: u32 = 1 << Self::ID;

    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        // SAFETY: The type has no padding, so all of its bytes are initialised.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }
}

macro_rules! c_name {
    ($name:ident) => {
        match CStr::from_bytes_until_nul(concat!(stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => c"",
        }
    };
}

macro_rules! events {
    (@hex) => { false };
    (@hex hex) => { true };
    ($(
        $(#[$doc:meta])*
        $name:ident: $event:ident { $($field:ident: $type:ty $(as $base:ident)?),* $(,)? }
    )*) => {
        enum Id { $($event),* }

        /// The formats of all events, with those of sums last.
        pub const ALL_FORMATS: &[Format] = &[$(Format {
            name: c_name!($name),
            fields: &[$(Field {
                name: c_name!($field),
                size: size_of::<$type>(),
                signed: <$type>::MIN != 0,
                hex: events!(@hex $($base)?),
            }),*],
        }),*];

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq)]
            #[repr(C, packed)]
            pub struct $event { $(pub $field: $type),* }

            impl Default for $event {
                /// No field applies.
                fn default() -> Self {
                    Self { $($field: !0),* }
                }
            }

            // SAFETY: The packed struct and its format come from the same list of integers.
            unsafe impl Event for $event {
                const ID: usize = Id::$event as usize;
            }
        )*
    };
}

/// How many events every sink has. The events of sums are only for the readers of a ring.
pub const COUNT: usize = SummedSend::ID;
/// The formats of the events that every sink has.
pub const FORMATS: &[Format] = ALL_FORMATS.split_at(COUNT).0;
/// The set of events that sums take the place of.
pub const WORK: u32 = PostSend::BIT | PollCq::BIT | Complete::BIT;

events! {
    /// A send queue accepted a work request.
    post_send: PostSend {
        wr_id: u64 as hex, num_sge: i32, lqpn: u32, rqpn: u32, send_flags: u32 as hex,
        msg_len: u32, opcode: u8, sl: u8, t_class: u8, seq: u64, signaled: u8, rkey: u32 as hex,
        remote_addr: u64 as hex,
    }

    /// A receive queue, shared or not, accepted a work request.
    post_recv: PostRecv { wr_id: u64 as hex, num_sge: i32, rqn: u32, is_srq: u8 }

    /// A poll returned a completion.
    poll_cq: PollCq {
        wr_id: u64 as hex, status: u8, opcode: u8, wc_flags: u8 as hex, vendor_err: u32 as hex,
        pktype: u8, lqpn: u32, rqpn: u32, byte_len: u32,
    }

    /// A post was refused.
    post_err: PostErr { wr_id: u64 as hex, lqpn: u32, opcode: u8, error: i32 }

    /// The program read an asynchronous event.
    async_event: AsyncEvent { event: u32, lqpn: u32 }

    /// A send, joined to its completion.
    complete: Complete {
        wr_id: u64 as hex, lqpn: u32, opcode: u8, msg_len: u32, status: u8, lat_ns: u64, seq: u64,
    }

    /// A queue pair was created, or could not be.
    qp_create: QpCreate {
        lqpn: u32, qp_type: u8, pid: u32, sq_sig_all: u8, max_send_wr: u32, max_recv_wr: u32,
        error: i32, max_send_sge: u32, max_recv_sge: u32, max_inline_data: u32, send_cqe: u32,
        recv_cqe: u32, send_cq: u32, recv_cq: u32,
    }

    /// A queue pair was modified, or is about to be reset or moved to the error state.
    qp_modify: QpModify {
        lqpn: u32, state: u8, mask: u32 as hex, port: u8, path_mtu: u32, rqpn: u32,
        access: u32 as hex, gid_index: u8, timeout: u8, retry_cnt: u8, rnr_retry: u8, error: i32,
        sq_psn: u32, rq_psn: u32, max_rd_atomic: u8, max_dest_rd_atomic: u8,
    }

    /// A queue pair is about to be destroyed, or could not be.
    qp_destroy: QpDestroy { lqpn: u32, error: i32 }

    /// A memory region was registered, or could not be.
    mr_reg: MrReg {
        pid: u32, lkey: u32 as hex, rkey: u32 as hex, addr: u64 as hex, length: u64,
        access: u32 as hex, error: i32,
    }

    /// A memory region is about to be deregistered, or could not be.
    mr_dereg: MrDereg { rkey: u32 as hex, error: i32 }

    /// The tracer dropped this many events or sends since it last said so.
    lost: Lost { count: u64 }

    /// The address that a queue pair is about to be given, or that of an address handle.
    /// Each GID is in two halves.
    qp_path: QpPath {
        lqpn: u32, port: u8, gid_index: u8, gid_type: u8, hi_saddr: u64 as hex, lo_saddr: u64 as hex,
        hi_daddr: u64 as hex, lo_daddr: u64 as hex, dlid: u16, sl: u8, t_class: u8, hop_limit: u8,
    }

    /// A set-up call failed. `control::codes` has the meanings of the numbers.
    call_err: CallErr {
        pid: u32, call: u8, lqpn: u32, error: i32, reason: u8, asked: u64, allowed: u64, used: u64,
    }

    /// The process called `exit`, or returned from `main`.
    exit: Exit { pid: u32, status: u8 }

    /// A request is about to be posted with a buffer that its region does not cover. The last three
    /// fields are the region's, if its key is known.
    bad_buffer: BadBuffer {
        wr_id: u64 as hex, lqpn: u32, is_recv: u8, is_written: u8, lkey: u32 as hex,
        addr: u64 as hex, length: u32, mr_addr: u64 as hex, mr_length: u64, access: u32 as hex,
    }

    /// A receive is about to be posted whose length is not that of the queue pair's last.
    recv_length: RecvLength { lqpn: u32, length: u32 }

    /// The program waits for a completion queue, which is named by its handle, as in `qp_create`.
    cq_wait: CqWait { pid: u32, cq: u32, how: u8 }

    /// A thread enters a call that waits until the program has acknowledged some events, or returns from it.
    call: Call { pid: u32, call: u8, returns: u8 }

    /// A process exits with a failure, and has other memory at the address of this region than it registered.
    mr_replaced: MrReplaced { pid: u32, rkey: u32 as hex, addr: u64 as hex, length: u64 }

    /// The send that the next `post_err` tells of. `opener` is the process that opened the device.
    refused_send: RefusedSend {
        lqpn: u32, num_sge: i32, msg_len: u32, send_flags: u32 as hex, pid: u32, opener: u32,
    }

    /// A send whose post was summed. Its `complete` follows, or else it came just before such a one.
    summed_send: SummedSend {
        wr_id: u64 as hex, lqpn: u32, opcode: u8, msg_len: u32, seq: u64, signaled: u8,
        rkey: u32 as hex, remote_addr: u64 as hex, age_ns: u64, lat_ns: u32, completes: u8,
    }

    /// The sends that were accepted since the last such event. A reader makes this and the rest.
    summed_posts: SummedPosts { lqpn: u32, count: u32, bytes: u64 }

    /// Those of them that use a receive of the peer's, and the latest one's number.
    summed_messages: SummedMessages { lqpn: u32, count: u32, seq: u64 }

    /// The sends that succeeded, and the number and latency of the latest completion.
    summed_done: SummedDone { lqpn: u32, count: u32, seq: u64, lat_ns: u64 }

    /// The signalled ones among them whose latencies are in one bucket.
    summed_latency: SummedLatency { lqpn: u32, count: u32, sum_ns: u64 }

    /// The receives that were polled.
    summed_receives: SummedReceives { lqpn: u32, count: u32, bytes: u64 }

    /// The posts that a full send queue refused, and that gave no `post_err`.
    summed_refusals: SummedRefusals { lqpn: u32, count: u32 }

    /// The summed sends that are outstanding, and the oldest signalled one, once that is slow.
    /// It is `inherited` if it was posted before the reader came.
    summed_wait: SummedWait {
        wr_id: u64 as hex, lqpn: u32, count: u32, opcode: u8, msg_len: u32, seq: u64,
        rkey: u32 as hex, remote_addr: u64 as hex, age_ns: u64, needs_receive: u8,
        inherited: u8,
    }
}

impl CqWait {
    /// It asked for an event at the next completion.
    pub const ARMED: u8 = 0;
    /// It then polled, and so missed no completion that came before.
    pub const POLLED_ONCE_ARMED: u8 = 1;
    /// Its polls have found nothing for half a second.
    pub const POLLING: u8 = 2;
}
