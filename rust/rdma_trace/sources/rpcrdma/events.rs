// SPDX-License-Identifier: GPL-2.0

//! The `rs_rpcrdma` events.

use kernel::{fmt::Display, prelude::*};

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_rpcrdma;

    /// The first thing that went wrong with a connection.
    pub(super) enum Cause: u32 {
        /// This host ended it: a request timed out, the queue pair failed with nothing but
        /// flushes to show, or an administrator asked. The status is 0.
        ForcedDisconnect,
        /// The peer disconnected or refused, or the address or device went away. The status is an
        /// `enum rdma_cm_event_type`.
        CmEvent,
        /// A send failed. The status is an `enum ib_wc_status`.
        WcSend,
        /// A receive failed. The status is an `enum ib_wc_status`.
        WcReceive,
        /// Registering an MR failed. The status is an `enum ib_wc_status`.
        WcFastreg,
        /// Invalidating an MR failed. The status is an `enum ib_wc_status`.
        WcLocalinv,
        /// The device refused a send. The status is a negative errno.
        PostSend,
        /// The device refused an invalidation. The status is a negative errno.
        PostLinv,
    }

    /// A transport allocated MRs, as it connected or because it had run out. It is the twin of
    /// `xprtrdma_createmrs`.
    pub(super) event rs_xprtrdma_createmrs: CreateMrs {
        /// The transport.
        r_xprt: *const c_void,
        /// How many. 0 means that memory, or the device's MRs, ran out.
        count: u32,
        /// The server's address.
        addr: &CStr,
        /// The server's port.
        #[max = 7]
        port: impl Display,
    } => "r_xprt={r_xprt}: created {count} MRs";

    /// A request found no free MR and has to wait. It is the twin of `xprtrdma_nomrs_err`.
    pub(super) event rs_xprtrdma_nomrs: NoMrs {
        /// The transport.
        r_xprt: *const c_void,
        /// The server's address.
        addr: &CStr,
        /// The server's port.
        #[max = 7]
        port: impl Display,
    } => "peer=[{addr}]:{port} r_xprt={r_xprt}";

    /// A request still held this MR when its connection was torn down.
    pub(super) event rs_xprtrdma_recover_mr: RecoverMr {
        /// The MR.
        mr: *const c_void,
        /// Its remote key.
        handle: u32,
        /// The bytes that it covered.
        length: u32,
        /// Its address for the server. The upper half is the request's XID.
        offset: u64,
        /// The transport.
        r_xprt: *const c_void,
        /// Why the connection ended.
        cause: Cause,
        /// The server's address.
        addr: &CStr,
        /// The server's port.
        #[max = 7]
        port: impl Display,
    } => "mr={mr} {length}@0x{offset:016x}:0x{handle:08x}";

    /// A work request failed or was flushed. Unlike a filter on the kernel's own events of
    /// completions, this costs little while all succeed.
    pub(super) event rs_xprtrdma_failure: Failure {
        /// What it was.
        cause: Cause,
        /// Its `enum ib_wc_status`.
        status: u32,
    };

    /// A shortage of MRs ended.
    pub(super) event rs_xprtrdma_starvation: Starvation {
        /// The server's address.
        addr: &CStr,
        /// The server's port.
        #[max = 7]
        port: impl Display,
        /// From the first request that found no MR until there were new ones.
        wait_ns: u64,
        /// How often a request found none.
        misses: u32,
        /// How many MRs ended it.
        created: u32,
    };

    /// A broken transport is connected again.
    pub(super) event rs_xprtrdma_recovery: Recovery {
        /// The server's address.
        addr: &CStr,
        /// The server's port.
        #[max = 7]
        port: impl Display,
        /// The first thing that went wrong.
        cause: Cause,
        /// The code that came with the cause.
        status: i32,
        /// How many MRs requests lost with the connection.
        mrs: u32,
        /// From the cause until the new connection.
        duration_ns: u64,
    };
}
