// SPDX-License-Identifier: GPL-2.0

//! Views of the structures of RDS, and its functions.
//!
//! C header: [`net/rds/rds.h`](srctree/net/rds/rds.h)

use super::{
    address::Address,
    events::{Flags, Op},
    operation::{Connection, Request},
};
use crate::hooks::{
    function::{driver, functions, Driver},
    view::{read, refinements, views, View},
};

crate::hooks::view::bindings!("rds");

pub(super) use bindings::{
    RDS_RDMA_CANCELED, RDS_RDMA_DROPPED, RDS_RDMA_FENCE, RDS_RDMA_NOTIFY_ME, RDS_RDMA_OTHER_ERROR,
    RDS_RDMA_REMOTE_ERROR, RDS_RDMA_SILENT, RDS_RDMA_SUCCESS,
};

// C declares `struct rm_rdma_op` and `struct rm_atomic_op` inside `struct rds_message`.
type RawTransfer = bindings::rds_message__bindgen_ty_1_rm_rdma_op;
type RawAtomic = bindings::rds_message__bindgen_ty_1_rm_atomic_op;

const RDS: Driver = driver!(c"rds", CONFIG_RDS);
const RDS_RDMA: Driver = driver!(c"rds_rdma", CONFIG_RDS_RDMA);

views! {
    /// A message, which has room for one operation of each kind.
    pub(super) struct Message(bindings::rds_message);
    struct Conn(bindings::rds_connection);
    /// The read or write in a message.
    pub(super) struct Transfer(RawTransfer);
    /// The atomic operation in a message.
    pub(super) struct Atomic(RawAtomic);
    /// A control message that the kernel has copied in. `cmsg_len` bytes of it are there,
    /// unchanging.
    pub(super) struct Control(bindings::cmsghdr);
}

refinements! {
    /// A message that `sendmsg` is putting together. Nobody else has it yet.
    pub(super) struct Draft(Message);
}

functions! {
    // SAFETY: `rds_cmsg_send()` has checked the control message with `CMSG_OK()`, and runs before
    // the message is queued. The send ring holds a reference to a message that completes. An
    // operation is freed before the message that it is in.
    unsafe in RDS {
        fn rds_cmsg_rdma_args(rm: &Draft, cmsg: &Control);
        fn rds_cmsg_atomic(rm: &Draft, cmsg: &Control);
        fn rds_rdma_send_complete(rm: &Message, status: i32);
        fn rds_atomic_send_complete(rm: &Message, status: i32);
        fn rds_rdma_free_op(op: &Transfer);
        fn rds_atomic_free_op(op: &Atomic);
    }

    // SAFETY: `rds_send_xmit()` holds a reference to the message.
    unsafe in RDS_RDMA {
        fn rds_ib_xmit_rdma(op: &Transfer);
        fn rds_ib_xmit_atomic(op: &Atomic);
    }
}

/// Either kind of operation.
pub(super) trait Operation: View {
    fn of(message: &Message) -> &Self;

    fn message(&self) -> &Message;

    /// It is 0 until RDS has pinned the local memory.
    fn bytes(&self) -> u32;
}

macro_rules! operation {
    ($view:ident, $member:ident, |$this:tt| $bytes:expr) => {
        impl Operation for $view {
            fn of(message: &Message) -> &Self {
                // SAFETY: The member is inside the borrowed message, and `Self` is its view.
                unsafe { &*(&raw const (*message.as_raw()).__bindgen_anon_1.$member).cast() }
            }

            fn message(&self) -> &Message {
                let this = self.as_raw().cast_mut();
                // SAFETY: RDS has this structure nowhere but in a message.
                unsafe {
                    &*kernel::container_of!(this, bindings::rds_message, __bindgen_anon_1.$member)
                        .cast()
                }
            }

            fn bytes(&self) -> u32 {
                let $this = self;
                $bytes
            }
        }
    };
}
operation!(Transfer, rdma, |this| read!(this.op_bytes));
operation!(Atomic, atomic, |_| size_of::<u64>() as u32);

impl Message {
    /// Whether `sendmsg` got as far as to put it on a connection's queue.
    pub(super) fn was_queued(&self) -> bool {
        !read!(self.m_inc.i_conn).is_null()
    }
}

impl Draft {
    /// Its read or write, unless an earlier control message has taken that.
    pub(super) fn unused_transfer(&self) -> Option<&Transfer> {
        let transfer = Transfer::of(self);
        // SAFETY: It is borrowed, and only this task has the message.
        (unsafe { RawTransfer::op_active_raw(transfer.as_raw()) } == 0).then_some(transfer)
    }

    /// Its atomic operation, unless an earlier control message has taken that.
    pub(super) fn unused_atomic(&self) -> Option<&Atomic> {
        let atomic = Atomic::of(self);
        // SAFETY: It is borrowed, and only this task has the message.
        (unsafe { RawAtomic::op_active_raw(atomic.as_raw()) } == 0).then_some(atomic)
    }

    #[inline]
    pub(super) fn connection(&self) -> Option<Connection> {
        let path = read!(self.m_conn_path);
        if path.is_null() {
            return None;
        }
        // SAFETY: `rds_sendmsg()` has just chosen the path, and goes on to use it and its
        // connection.
        let conn = unsafe { Conn::from_raw((*path).cp_conn) }?;
        Some(Connection {
            local: Address(read!(conn.c_laddr.in6_u.u6_addr32)),
            foreign: Address(read!(conn.c_faddr.in6_u.u6_addr32)),
            tos: read!(conn.c_tos),
        })
    }
}

impl Control {
    /// Where its data is, if there is enough for a `T`.
    fn data<T>(&self) -> Option<*const T> {
        let needed = size_of::<bindings::cmsghdr>() + size_of::<T>();
        (read!(self.cmsg_len) >= needed).then(|| self.as_raw().wrapping_add(1).cast())
    }

    /// What an `RDS_CMSG_RDMA_ARGS` asks for.
    pub(super) fn transfer(&self) -> Option<Request> {
        let args = self.data::<bindings::rds_rdma_args>()?;
        // SAFETY: `data` has checked that it is all inside the control message.
        let flags = unsafe { (&raw const (*args).flags).read_unaligned() };
        let writes = flags & u64::from(bindings::RDS_RDMA_READWRITE) != 0;
        Some(Request {
            op: if writes { Op::Write } else { Op::Read },
            flags: named(flags),
        })
    }

    /// What one of the atomic control messages asks for, and whether it is well-formed.
    pub(super) fn atomic(&self) -> (Request, bool) {
        let op = match read!(self.cmsg_type) as u32 {
            bindings::RDS_CMSG_ATOMIC_CSWP | bindings::RDS_CMSG_MASKED_ATOMIC_CSWP => {
                Op::CompareSwap
            }
            _ => Op::FetchAdd,
        };
        let args = self.data::<bindings::rds_atomic_args>().map(|args| {
            // SAFETY: `data` has checked that it is all inside the control message.
            unsafe { args.read_unaligned() }
        });
        let flags = args.map_or(Flags::NONE, |args| named(args.flags));
        (
            Request { op, flags },
            args.is_some_and(|args| args.local_addr.trailing_zeros() >= 3),
        )
    }
}

fn named(flags: u64) -> Flags {
    Flags::from_bits(flags as u8 & (Flags::FENCE | Flags::NOTIFY | Flags::SILENT).bits())
}
