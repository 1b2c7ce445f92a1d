// SPDX-License-Identifier: GPL-2.0

//! The `rs_nfs` events.

use kernel::{fmt::Display, str::BStr};

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_nfs;

    /// A request that has ended.
    pub(super) class Rpc {
        /// The server's address.
        #[max = 48]
        addr: impl Display,
        /// The server's port.
        port: u16,
        /// The procedure, as sunrpc names it.
        procname: &BStr,
        /// Its XID, or 0 if it was never sent.
        xid: u32,
        /// The RPC client, as in sunrpc's events.
        client_id: u32,
        /// The task, as in sunrpc's events.
        task_id: u32,
        /// The process that submitted it.
        pid: u32,
        /// The inode of a READ or a WRITE, and otherwise 0.
        fileid: u64,
        /// The data that it carried, in either direction.
        bytes: u32,
        /// 1 if the server had to fetch that with an RDMA Read.
        fetched: u8,
        /// The server's error, as a negative errno or NFS status, or else 0.
        status: i32,
        /// The negative errno with which the client gave it up, or else 0.
        error: i32,
        /// From its submission until it had a slot of its session. This is a part of `queue_ns`.
        slot_ns: u64,
        /// From its submission until it was first sent. It is all of `total_ns` if it never was.
        queue_ns: u64,
        /// From then until it was last sent.
        resend_ns: u64,
        /// From then until the server's device acknowledged it. 0 if its Send was not signalled.
        ack_ns: u64,
        /// From when it was last sent until the reply, or 0 if none came.
        reply_ns: u64,
        /// From its submission until its end.
        total_ns: u64,
        /// 0, unless it ended so long ago, is in the sums, and is given for one that followed.
        ago_ns: u64,
    };

    /// An RPC of an NFS/RDMA client ended, with an answer or without.
    pub(super) event rs_nfs_rpc: Rpc;

    /// The same, but a flow that is too fast has only some. The other RPCs are summed in
    /// debugfs's `rdma_trace/requests`.
    pub(super) event rs_nfs_rpc_kept: Rpc;
}
