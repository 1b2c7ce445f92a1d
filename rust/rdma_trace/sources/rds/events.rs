// SPDX-License-Identifier: GPL-2.0

//! The `rs_rds` event.

use super::driver;
use kernel::str::BStr;

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_rds;

    /// What an operation does to the peer's memory.
    pub(super) enum Op: u8 {
        /// It writes it.
        Write => "w",
        /// It reads it.
        Read => "r",
        /// An atomic fetch and add, masked or not.
        FetchAdd => "fadd",
        /// An atomic compare and swap, masked or not.
        CompareSwap => "cswp",
    }

    /// How an operation ended. All but `refused` have the value of an RDS notification's status.
    pub(super) enum Status: u8 {
        /// The device completed it.
        Success = driver::RDS_RDMA_SUCCESS as u8,
        /// The peer denied access: the key is wrong or stale, or the range is outside the region.
        RemoteError = driver::RDS_RDMA_REMOTE_ERROR as u8,
        /// It was never posted: its socket was closed, or told to cancel it.
        Canceled = driver::RDS_RDMA_CANCELED as u8,
        /// Its connection broke once it was posted, or next to be. It may have taken effect.
        Dropped = driver::RDS_RDMA_DROPPED as u8,
        /// The device failed it for another reason, such as a peer that does not answer.
        OtherError = driver::RDS_RDMA_OTHER_ERROR as u8,
        /// `sendmsg` returned an error, and queued nothing.
        Refused = 255,
    }

    /// What the program asked for.
    pub(super) flags Flags: u8 {
        /// None of these.
        NONE = 0 => "none",
        /// `RDS_RDMA_FENCE`.
        FENCE = driver::RDS_RDMA_FENCE as u8 => "fence",
        /// `RDS_RDMA_NOTIFY_ME`.
        NOTIFY = driver::RDS_RDMA_NOTIFY_ME as u8 => "notify",
        /// `RDS_RDMA_SILENT`. With no payload, RDS learns of such an operation's end only from
        /// later traffic: its latency includes the wait for that, and its error may be a later
        /// one's.
        SILENT = driver::RDS_RDMA_SILENT as u8 => "silent",
    }

    /// An RDMA or atomic operation of RDS ended, well or badly.
    pub(super) event rs_rds_rdma_lat: RdmaLat {
        // A hist trigger's key has no room for two strings of varying size.
        /// The connection's local address, IPv4 or IPv6.
        #[fixed = 40]
        laddr: &BStr,
        /// The peer's address.
        #[fixed = 40]
        faddr: &BStr,
        /// The connection's type of service.
        tos: u8,
        /// The kind of operation.
        op: Op,
        /// Its size. It is 0 if RDS refused the local memory.
        bytes: u32,
        /// From `sendmsg` until it ended.
        lat_ns: u64,
        /// The part of `lat_ns` before it was posted to the device; all of it if it never was.
        queue_ns: u64,
        /// How it ended.
        status: Status,
        /// What the program asked for.
        flags: Flags,
    } => "[<{laddr},{faddr},{tos}> {op}] bytes={bytes} lat(usec)={lat_us} status={status} \
          queue(usec)={queue_us} flags={flags}",
        lat_us = lat_ns / 1000, queue_us = queue_ns / 1000;
}
