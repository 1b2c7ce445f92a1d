// SPDX-License-Identifier: GPL-2.0

//! The causes that only an NFS mount has.

use crate::cause::causes;
use crate::diagnosis::waits::{SlowServer, SlowWire, SlowWireOrServer};
use crate::storage::Share;
use crate::units::{duration, MILLISECOND};

causes! { here, peer;
    /// The NFS server closed the connection or stopped listening and came back, or it is in its grace
    /// period. The errors that follow, such as ``NFS4ERR_BADSESSION``, are the client's recovery.
    ServerRestarted { waited: u64 = 3380 * MILLISECOND }
        = "server_restarted" at Peer as PROVEN.reaching(Reach::Service);
    says "The NFS server on {peer} restarted, and I/O waited {}.", duration(waited);
    cure "If nobody meant to restart it, read the logs of {peer} for a crash or a failover.";

    /// The NFS server no longer knows the client's session or locks, and no restart was seen.
    StateLost = "state_lost" at Peer as SIGN;
    says "{peer} has lost this client's state, as after a restart or an expired lease.";
    cure "Read the log of {peer} for a restart or a failover, and look for an earlier outage.";

    /// The NFS server keeps answering that the client should try again, as it does in its grace period
    /// and while it recalls a delegation.
    TryLater = "try_later" at Peer as WAIT.following(Behind::Service);
    says "{peer} kept asking the client to try again.";
    cure "See whether {peer} is in its grace period after a restart, or recalls a delegation from \
          another client.";

    /// The exported file system is full, or the user's quota is.
    ExportFull = "export_full" at Peer as LIKELY.reaching(Reach::Signs);
    says "The call and its reply got through, so RDMA is not at fault.";
    cure "Free space, or raise the quota, in the exported file system on {peer}.";

    /// The NFS server answered with an error, other than those of normal use such as a missing file.
    ServerError = "server_error" at Peer as LIKELY.reaching(Reach::Signs);
    says "The call and its reply got through, so RDMA is not at fault.";
    cure "Read the kernel log of {peer}, and look at the exported file system.";

    /// The server's exports do not admit the client to the path that it tried to mount.
    NotExported = "not_exported" at Peer as PROVEN;
    says "RDMA connected, and is not at fault.";
    cure "On {peer}, compare exportfs -v with the path, and with the client's address on the RDMA \
          network.";

    /// A soft mount or a forced unmount gave an RPC up, and nothing shows why its reply was late.
    GaveUp = "gave_up" at Unknown as WAIT;
    says "Only a soft mount or a forced unmount gives up.";
    cure "See whether {peer} is up, and why its reply was late.";

    /// The NFS client closed its connection, as it does when a request times out or its QP fails.
    DroppedByClient = "dropped_by_client" at Unknown as BREAK;
    says "The client dropped it, after a timeout or a failed Send or Receive.";
    cure "Look for \"server not responding\" in the kernel log of {here}, and read the log of \
          {peer}.";

    /// The kernel's fault injection for sunrpc is on.
    Injected = "injected" at ThisHost as PROVEN;
    says "The kernel's fault injection dropped it.";
    cure "Turn it off: write 0 to /sys/kernel/debug/fail_sunrpc/probability.";

    /// RPCs wait in the client before they are sent, and nothing shows for what.
    HeldInClient = "held_in_client" at Unknown as WAIT;
    says "They were held up before they were sent.";
    cure "Look at the wait queues in /sys/kernel/debug/sunrpc/rpc_clnt/*/tasks on {here}.";

    /// Requests are slow in the client's own queues, while the wire and the server are fast.
    ClientQueues { time: u64 = 900 * MILLISECOND }
        = "client_queues" at ThisHost as LIKELY.reaching(Reach::Signs);
    says "{} of that went to this client's queues.", duration(time);
    cure "Compare the parallel I/O with nfs.max_session_slots and sunrpc.rdma_slot_table_entries.";

    /// The NFS client cannot allocate memory regions (MRs).
    NoMrs = "no_mrs" at ThisHost as BREAK.following(Behind::Nothing);
    says "The device or the kernel has no more to give.";
    cure "Compare the MRs in use (rdma resource show) with the device's max_mr (ibv_devinfo -v), \
          and look for memory pressure.";

    /// Requests waited for the pool of MRs to grow, for half of ``--older-than`` or more.
    TooFewMrs = "too_few_mrs" at ThisHost as WAIT.following(Behind::Nothing);
    says "The pool grows more slowly than the I/O needs.";
    cure "Watch them with rdma-trace mr, and lower rsize and wsize or the parallel I/O.";

    /// The pool of MRs grew, and no request waited long.
    PoolGrew = "pool_grew" at ThisHost as HARMLESS;
    says "It does that after each connect.";
    cure "";
}

/// Where an RPC's time goes, in the order of [`crate::storage::client_split`].
pub static SHARES: [Share; 4] = [
    Share::new("client", "this client's queues", |time| {
        ClientQueues { time }.into()
    }),
    Share::new("wire", "the wire", |time| SlowWire { time }.into()),
    Share::new("server", "the server", |time| SlowServer { time }.into()),
    Share::new("wire_or_server", "the wire or the server", |time| {
        SlowWireOrServer { time }.into()
    }),
];
