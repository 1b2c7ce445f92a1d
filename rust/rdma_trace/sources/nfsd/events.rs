// SPDX-License-Identifier: GPL-2.0

//! The `rs_nfsd` events.

use kernel::{fmt::Display, str::BStr};

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_nfsd;

    /// A request that has ended.
    pub(super) class Served {
        /// The client's address.
        #[max = 48]
        addr: impl Display,
        /// The procedure. An NFSv4 request that reads or writes a file is a READ or a WRITE.
        procname: &BStr,
        /// Its XID.
        xid: u32,
        /// The completion queue of its connection's receives, as in rpcrdma's events.
        recv_cq: u32,
        /// That of its sends, or 0 if no reply was posted.
        send_cq: u32,
        /// The data that it carried, in either direction.
        bytes: u32,
        /// The `enum ib_wc_status` of the Send or the RDMA Read that ended it.
        status: i32,
        /// The time for which it waited for a thread.
        queue_ns: u64,
        /// The time for which its data was fetched from the client.
        read_ns: u64,
        /// The time for which a thread served it.
        service_ns: u64,
        /// The time for which its reply waited for room in the send queue.
        full_ns: u64,
        /// From the post of its reply until that was acknowledged.
        reply_ns: u64,
        /// All of these.
        total_ns: u64,
        /// 0, unless it ended so long ago, is in the sums, and is given for one that followed.
        ago_ns: u64,
    };

    /// An NFS/RDMA server's reply was acknowledged, or the request ended with its connection.
    pub(super) event rs_nfsd_rpc: Served;

    /// The same, but a flow that is too fast has only some. The other requests are summed in
    /// debugfs's `rdma_trace/requests`.
    pub(super) event rs_nfsd_rpc_kept: Served;
}
