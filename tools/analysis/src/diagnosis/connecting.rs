// SPDX-License-Identifier: GPL-2.0

//! Why a connection could not be made, or ended, by what the connection manager reports.

use crate::abi::errnos;
use crate::cause::{causes, Cause};
use rdma_trace_host::routes::Route;

causes! { here, peer;
    /// An attempt to connect was rejected, as no server listens for RDMA at that address and port.
    NothingListens = "nothing_listens" at Peer
        as LIKELY.reaching(Reach::Service).following(Behind::Wire);
    says "{peer} rejected the connection, as nothing listens at that address and port.";
    cure "Check that the server on {peer} runs and listens for RDMA: rdma resource show cm_id, \
          and for NFS /proc/fs/nfsd/portlist.";

    /// The other end rejected an attempt to connect, for the reason that the summary gives.
    Rejected { why: &'static str = "its server refused it" }
        = "rejected" at Peer as LIKELY.following(Behind::Wire);
    says "{peer} rejected the connection: {why}.";
    cure "Read the log of the server on {peer}.";

    /// An attempt to connect got no answer.
    Unreachable = "unreachable" at FabricOrPeer as BREAK;
    says "{peer} did not answer.";
    cure "See whether {peer} is up, and reachable over RDMA (rping).";

    /// The routing table has no way to the address.
    NoRoute = "no_route" at ThisHost as LIKELY.following(Behind::Wire);
    says "{here} has no route to {peer}.";
    cure "Add a route by an interface that has an RDMA device. rdma-trace doctor --peer ADDRESS \
          checks it.";

    /// An NFS client could not connect, with the one error that it has for two causes.
    NetworkUnreachable = "network_unreachable" at Unknown as BREAK;
    says "Either {here} found no way to {peer} by an RDMA device, or {peer} did not answer.";
    cure "rdma-trace doctor --peer ADDRESS checks the route, its device and the neighbour.";

    /// The route to the address leaves by an interface that has no RDMA device.
    NoDeviceOnRoute { way: String = " (eth0)".into() }
        = "no_device_on_route" at ThisHost as LIKELY.following(Behind::Wire);
    says "No RDMA device is on the route to {peer}{way}.";
    cure "Use the address of {peer} on the RDMA network, or add a route there. rdma-trace doctor \
          --peer ADDRESS checks it.";

    /// The next hop to the address did not answer ARP or neighbour discovery.
    NoNeighbour { hop: String = "The gateway 192.0.2.254".into() }
        = "no_neighbour" at FabricOrPeer as LOCATED;
    says "{hop} did not answer ARP or neighbour discovery.";
    cure "Check that this is the right address, and that ping reaches it from that interface.";

    /// An address did not resolve to an RDMA device and a neighbour, and the error does not say which.
    Unresolved = "unresolved_address" at Unknown as BREAK;
    says "The address does not resolve: no RDMA device is on the route, or no neighbour answers.";
    cure "rdma-trace doctor --peer ADDRESS says which interface the route uses, and whether an \
          RDMA device is on it.";

    /// The subnet manager gave no path to the other end.
    NoPath = "no_path" at Fabric as LOCATED.following(Behind::Wire);
    says "No path to {peer} could be found.";
    cure "Check that the subnet manager runs, and that both ports are in one partition.";

    /// A device was removed while it was in use.
    DeviceRemoved = "device_removed" at ThisHost as REMOVAL;
    says "A removal ends every connection of the device.";
    cure "Look in the kernel log of {here} for what removed it, such as a reset or a reload of \
          its driver.";

    /// The address that a connection uses moved to another device, as in a bond's failover.
    AddressMoved = "address_moved" at ThisHost as LIKELY.following(Behind::Wire);
    says "The address of {here} moved to another device.";
    cure "Look for a bonding failover or a change of address in the kernel log.";

    /// The other end closed a connection that was in use.
    ClosedByPeer = "closed_by_peer" at Peer as LOCATED;
    says "{peer} closed it.";
    cure "Read the kernel log of {peer}, and check that its server still runs.";
}

/// `reason` is of `enum ib_cm_rej_reason`, or an errno from iWARP's TCP.
fn rejection(reason: i64) -> Cause {
    let why = match reason {
        8 | -111 => return NothingListens.into(),
        1 | 3 => "it lacks a QP or other resources",
        4 => "the handshake timed out there",
        5 | 35 => "it does not support what was asked",
        9 => "it does not take the QP's transport type",
        10 => "it still holds an earlier connection with this QP number",
        12 => "it does not have the GID that was asked for",
        13 => "it does not have the LID that was asked for",
        14..=17 => "it does not take the path's service level, traffic class, hop limit or rate",
        26 => "it does not take the path's MTU",
        27 => "it cannot answer as many RDMA Reads at once as initiator_depth asks",
        28 => "its server refused it",
        29 => "it does not take the rnr_retry_count",
        _ => "it gave no reason that is known",
    };
    Rejected { why }.into()
}

/// The cause of an event of the connection manager's, on this route.
pub(crate) fn explain(event: &str, status: i64, route: Option<&Route>) -> Cause {
    let way = route.map_or(String::new(), |route| format!(" ({})", route.way()));
    match (event, status.saturating_neg()) {
        ("REJECTED", _) => rejection(status),
        ("ADDR_ERROR", errnos::ENETUNREACH) => NoRoute.into(),
        ("ADDR_ERROR", errnos::ENODEV | errnos::EADDRNOTAVAIL) => NoDeviceOnRoute { way }.into(),
        ("ADDR_ERROR", error) if errnos::UNANSWERED.contains(&error) => NoNeighbour {
            hop: format!("The next hop{way}"),
        }
        .into(),
        ("ADDR_ERROR", _) => Unresolved.into(),
        ("ROUTE_ERROR", _) => NoPath.into(),
        ("UNREACHABLE", _) => Unreachable.into(),
        ("DEVICE_REMOVAL", _) => DeviceRemoved.into(),
        ("ADDR_CHANGE", _) => AddressMoved.into(),
        _ => super::statuses::NoReasonGiven.into(),
    }
}
