// SPDX-License-Identifier: GPL-2.0

//! Why one GID does not reach another, from this host's GID table and routes.

use crate::cause::{causes, Cause};
use crate::model::{GidType, Host, Path};
use crate::units;
use rdma_trace_host::routes::{lookup, Route};
use rdma_trace_host::sample::Port;
use std::net::IpAddr;

causes! { here, peer;
    /// A QP was given a source GID from which the other end cannot be reached: one that is link-local,
    /// of another family, on another interface, or not there at all. GID indexes differ between hosts.
    WrongGid { why: String = "The port has no GID at index 3 (sgid_index).".into() }
        = "wrong_gid" at ThisHost as PROVEN;
    says "{why}";
    cure "Choose the GID index that rdma-trace doctor --peer ADDRESS names. It is -x in perftest, \
          NCCL_IB_GID_INDEX in NCCL, and UCX_IB_GID_INDEX in UCX.";

    /// A QP never got an answer, and its source GID is of RoCE v1 on a routed path, or on another
    /// subnet than the route.
    UnlikelyGid { why: String = "GID index 0 (192.0.2.1, RoCE v1) cannot cross a router.".into() }
        = "unlikely_gid" at ThisHost as LIKELY.following(Behind::Wire);
    says "{why}";
    cure "Choose the GID index that rdma-trace doctor --peer ADDRESS names.";

    /// A QP was connected to a GID of all zeros.
    ZeroGid = "zero_gid" at ThisHost as PROVEN;
    says "The remote GID (dgid) is all zeros.";
    cure "See which GID the remote program reads and sends: an empty entry of its table is zeros.";
}

pub(crate) fn wrong(why: String) -> Option<Cause> {
    Some(WrongGid { why }.into())
}

fn is_link_local(gid: IpAddr) -> bool {
    matches!(gid, IpAddr::V6(gid) if gid.is_unicast_link_local())
}

fn gids(port: &Port) -> impl Iterator<Item = (u32, IpAddr)> + '_ {
    let gids = port.gids.iter();
    gids.filter_map(|(index, gid)| Some((*index, gid.parse().ok()?)))
}

fn is_v1(port: &Port, index: u32) -> bool {
    port.gid_attrs.get(&index).is_some_and(|attr| !attr.v2)
}

/// Such as "0 (fe80::1), 1 (192.0.2.1)".
pub(crate) fn list_gids(port: &Port, wanted: impl Fn(IpAddr) -> bool) -> String {
    let describe = |(index, gid)| match is_v1(port, index) {
        true => format!("{index} ({gid}, RoCE v1)"),
        false => format!("{index} ({gid})"),
    };
    units::list(gids(port).filter(|(_, gid)| wanted(*gid)).map(describe))
}

/// A sentence on the port's GIDs of the kind that is wanted.
fn alternatives(port: Option<&Port>, kind: &str, wanted: impl Fn(IpAddr) -> bool) -> String {
    match port.map(|port| list_gids(port, wanted)).as_deref() {
        None => String::new(),
        Some("") => format!(" The port has no {kind} GID: give its interface such an address."),
        Some(list) => format!(" The port's {kind} GIDs are at index {list}."),
    }
}

/// What is wrong with the two GIDs themselves, if anything.
pub(crate) fn unusable(path: &Path, port: Option<&Port>) -> Option<Cause> {
    let (source, dgid) = (path.source()?, path.dgid?);
    if dgid.is_unspecified() {
        return Some(ZeroGid.into());
    }
    let sgid = path
        .sgid
        .filter(|_| path.gid_type != Some(GidType::InfiniBand))?;
    let family = if dgid.is_ipv4() { "IPv4" } else { "IPv6" };
    let like_peer = |gid: IpAddr| gid.is_ipv4() == dgid.is_ipv4() && !is_link_local(gid);
    if is_link_local(sgid) && !is_link_local(dgid) {
        let others = alternatives(port, family, like_peer);
        wrong(format!(
            "{source} is link-local, and cannot reach a routed peer such as {dgid}.{others}"
        ))
    } else if sgid.is_ipv4() != dgid.is_ipv4() {
        let others = alternatives(port, family, like_peer);
        wrong(format!(
            "{source} cannot reach the remote {family} GID {dgid}: both must be of one family.{others}"
        ))
    } else {
        None
    }
}

/// What the routes say against a path over which the peer has never answered.
pub(crate) fn misrouted(path: &Path, port: Option<&Port>, host: &Host) -> Option<Cause> {
    let (source, sgid, dgid) = (path.source()?, path.sgid?, path.dgid?);
    if path.gid_type == Some(GidType::InfiniBand) {
        return None;
    } else if is_link_local(sgid) {
        let others = alternatives(port, "routable", |gid| !is_link_local(gid));
        return wrong(format!(
            "{source} is link-local, and cannot reach a routed peer: {dgid} did not answer on \
             this link.{others}"
        ));
    }
    let port = port?;
    let interface = &port.gid_attrs.get(&path.gid_index?)?.interface;
    let on_link = |address| {
        let direct = |route: &&Route| route.gateway.is_none() && route.interface == *interface;
        lookup(host.routes.iter().filter(direct), address)
    };
    // The routes are those of the recorder's network namespace, which need not be the program's.
    on_link(sgid)?;
    if gids(port).any(|(_, gid)| gid == dgid) {
        return None;
    }
    let own = host
        .routes
        .iter()
        .filter(|route| route.interface == *interface);
    let Some(route) = lookup(own, dgid) else {
        return wrong(match lookup(&host.routes, dgid) {
            Some(route) => format!(
                "{source} is on {interface}, but the main table's route to {dgid} leaves by {}.",
                route.way()
            ),
            None => format!("The main table has no route from {source} to {dgid}."),
        });
    };
    if let Some(gateway) = route
        .gateway
        .filter(|_| path.gid_type == Some(GidType::RoceV1))
    {
        let why = format!(
            "{source} cannot cross a router, and the route to {dgid} is through {gateway}."
        );
        return Some(UnlikelyGid { why }.into());
    }
    let subnet = on_link(route.gateway.unwrap_or(dgid)).filter(|subnet| !subnet.contains(sgid))?;
    let others =
        Some(list_gids(port, |gid| subnet.contains(gid))).filter(|list| !list.is_empty())?;
    let why = format!(
        "It sends from {source} to {dgid}, but the route there ({}) is on the subnet of GID index \
         {others}: the other end may have no route back to {sgid}.",
        route.way()
    );
    Some(UnlikelyGid { why }.into())
}
