// SPDX-License-Identifier: GPL-2.0

//! Puts into words what the tracer found wrong with a call: what was asked, and what is allowed.

use super::causes::*;
use super::codes::{Call, Reason};
use super::events::{CallErr, Made};
use crate::abi::{self, errnos};
use crate::cause::Cause;
use crate::diagnosis::paths::{self, WrongGid};
use crate::units::{self, number};
use rdma_trace_host::sample::Port;
use std::net::{Ipv6Addr, SocketAddr};

/// Memory is pinned in whole pages, of at least this size.
const PAGE: u64 = 4096;
/// The argument of a reason that is a plain limit, and what limits it.
fn limit(reason: Reason) -> Option<(&'static str, &'static str)> {
    Some(match reason {
        Reason::RegionSize => ("length", "the device's max_mr_size"),
        Reason::Cqe => ("cqe", "the device's max_cqe"),
        Reason::CompVector => ("comp_vector", "the device's highest vector"),
        Reason::SrqWr => ("max_wr", "the device's max_srq_wr"),
        Reason::SrqSge => ("max_sge", "the device's max_srq_sge"),
        Reason::SendWr => ("max_send_wr", "the device's max_qp_wr"),
        Reason::RecvWr => ("max_recv_wr", "the device's max_qp_wr"),
        Reason::SendSge => ("max_send_sge", "the device's max_sge"),
        Reason::RecvSge => ("max_recv_sge", "the device's max_sge"),
        Reason::PkeyIndex => ("pkey_index", "the last index of the port's table"),
        Reason::PathMtu => ("path_mtu", "the port's active_mtu"),
        Reason::RdAtomic => ("max_rd_atomic", "the device's max_qp_init_rd_atom"),
        Reason::DestRdAtomic => ("max_dest_rd_atomic", "the device's max_qp_rd_atom"),
        Reason::InitiatorDepth => ("initiator_depth", "the device's max_qp_init_rd_atom"),
        Reason::ResponderResources => ("responder_resources", "the device's max_qp_rd_atom"),
        Reason::Timeout => ("timeout", "the highest"),
        Reason::AddressPort => ("ah_attr.port_num", "the QP's own port"),
        _ => return None,
    })
}

/// The address of a call to the connection manager.
pub fn address(event: &CallErr) -> Option<SocketAddr> {
    let bits = (u128::from(event.asked) << 64) | u128::from(event.allowed);
    let address = SocketAddr::new(Ipv6Addr::from_bits(bits).to_canonical(), event.used as u16);
    (event.reason == Reason::Address as u8).then_some(address)
}

/// Why the kernel could not pin memory, by the module's event.
pub fn unpinned(event: &Made) -> Option<Cause> {
    let (length, pinned, address) = (event.length?, event.pinned?, event.addr?);
    let exceeded = event
        .limit
        .filter(|&limit| pinned.saturating_add(length).saturating_add(PAGE) > limit);
    let why = match (event.error, exceeded) {
        (errnos::ENOMEM | errnos::EPERM, Some(allowed)) => return Some(Memlock { asked: Some(length), used: pinned, allowed }.into()),
        (errnos::EFAULT, _) => format!("The memory at {address:#x} cannot be pinned: a part of it is not mapped, is read-only, or is a device's or a file's"),
        (errnos::EINVAL, _) if length == 0 => "The length is 0".into(),
        _ => return None,
    };
    Some(BadMemory { why }.into())
}

/// `port` is the one that the call was about, if that is known.
#[rustfmt::skip]
pub fn found(event: &CallErr, port: Option<&Port>) -> Option<Cause> {
    let reason = Reason::from_number(event.reason)?;
    let CallErr { asked, allowed, used, .. } = *event;
    let device = units::text(event.dev_name);
    let node = match asked {
        u64::MAX => "/dev/infiniband/rdma_cm".into(),
        number => format!("/dev/infiniband/uverbs{number}"),
    };
    let hidden = |how: String| NodeHidden { how }.into();
    let memory = |why: String| BadMemory { why }.into();
    let foreign = |why: String| DeviceMemory { why }.into();
    let argument = |why: String, fix| BadArgument { why, fix }.into();
    Some(match reason {
        Reason::NoDevice => NoDevice.into(),
        Reason::NoUverbs => ModuleMissing { module: "ib_uverbs", serves: "RDMA devices" }.into(),
        Reason::NoUcm => ModuleMissing { module: "rdma_ucm", serves: "the connection manager" }.into(),
        Reason::NoNodes => hidden("The process cannot see /dev/infiniband: it is missing or empty there, though the kernel has RDMA devices".into()),
        Reason::NoNode => hidden(format!("The process cannot see {node}")),
        Reason::NodeForbidden => hidden(format!("The process's cgroup or a security module forbids it to open {node}")),
        Reason::NodeDenied => NodeMode { node, mode: allowed, owner: used }.into(),
        Reason::NoProvider => NoProvider { device, node }.into(),
        Reason::Memlock => Memlock { asked: (asked != u64::MAX).then_some(asked), used, allowed }.into(),
        Reason::CgroupHandles => CgroupLimit { resource: "hca_handle", device, allowed, used }.into(),
        Reason::CgroupObjects => CgroupLimit { resource: "hca_object", device, allowed, used }.into(),
        Reason::Unmapped => memory(format!("The address {asked:#x} is not mapped")),
        Reason::ReadOnly => memory(format!("The memory at {asked:#x} is read-only, and the access allows writing")),
        Reason::SharedFile => memory(format!("The memory at {asked:#x} is a shared mapping of a file on a disk, which the kernel does not pin for writing")),
        Reason::EmptyRegion => memory("The length is 0".into()),
        Reason::Unreadable => foreign(format!("The memory at {asked:#x} is mapped with no access (PROT_NONE), as a guard page or a GPU's memory is")),
        Reason::DeviceMemory => foreign(format!("The memory at {asked:#x} is a device's, which the kernel cannot pin")),
        Reason::DmaBuf => foreign("The device or the kernel cannot register a dma-buf".into()),
        Reason::NoLocalWrite => argument(format!("The access {asked:#x} allows remote writes, but lacks IBV_ACCESS_LOCAL_WRITE"), "Add IBV_ACCESS_LOCAL_WRITE"),
        Reason::OnDemand => argument(format!("The access {asked:#x} has IBV_ACCESS_ON_DEMAND, and the device has no on-demand paging"), "Register without that flag"),
        Reason::InlineData => argument(format!("Its max_inline_data is {}. The device does not state its limit on that, but all other sizes are within theirs", number(asked)),
            "Ask for less inline data: most devices take 64 bytes"),
        Reason::QpType => argument(format!("The device does not take the qp_type {}, or not with these attributes", abi::qp_type(asked as u32)), "Choose another transport in the program's settings"),
        Reason::SendOps => argument(format!("The device lacks one of the operations in send_ops_flags {asked:#x}, or the ibv_wr functions"), "Ask only for those that the program uses, or use ibv_post_send"),
        Reason::NoCq => argument("Its send_cq or recv_cq is null".into(), "Give a QP both, which may be the same"),
        Reason::Cqe if asked == 0 => argument("Its cqe is 0, and must be at least 1".into(), "Ask for as many entries as the queues that feed it have"),
        Reason::Port => argument(format!("Its port_num is {asked}, but the device has {}, numbered from 1", units::count(allowed, "port")), "Choose a port that rdma link lists"),
        Reason::MtuCode => argument(format!("Its path_mtu is {asked}, which is none of IBV_MTU_256 to IBV_MTU_4096 (1 to 5)"), "Pass the port's active_mtu, and not a number of bytes"),
        Reason::NetRaw => NotPermitted { what: "A raw packet QP".into(), capability: "CAP_NET_RAW" }.into(),
        Reason::ControlledQkey => NotPermitted { what: format!("The qkey {asked:#x}, whose top bit is set,"), capability: "CAP_NET_RAW" }.into(),
        Reason::NoGrh => WrongGid { why: "Its address has no GID (is_global is 0), and RoCE has no LIDs.".into() }.into(),
        Reason::GidIndex => empty_gid(asked, port),
        Reason::Address => addressed(event)?,
        _ => {
            let (argument, limit) = limit(reason)?;
            OverLimit { argument, asked, limit, allowed }.into()
        }
    })
}

pub fn empty_gid(index: u64, port: Option<&Port>) -> Cause {
    let gids = port.map(|port| paths::list_gids(port, |_| true));
    let gids = gids.map_or(String::new(), |list| {
        format!(" Its GIDs are at index {list}.")
    });
    let why = format!("The port has no GID at index {index} (sgid_index).{gids}");
    WrongGid { why }.into()
}

#[rustfmt::skip]
fn addressed(event: &CallErr) -> Option<Cause> {
    let (address, binds) = (address(event)?, event.call != Call::ResolveAddr as u8);
    let (ip, port) = (address.ip(), address.port());
    Some(match event.error {
        errnos::EADDRINUSE => PortInUse { port }.into(),
        // The kernel answers so if another has bound the wildcard address with that port.
        errnos::EADDRNOTAVAIL if binds && ip.is_unspecified() => PortInUse { port }.into(),
        errnos::EACCES => NotPermitted { what: format!("The port {port}"), capability: "CAP_NET_BIND_SERVICE" }.into(),
        errnos::EADDRNOTAVAIL if binds => NotAnRdmaAddress { why: format!("No interface has the address {ip}") }.into(),
        errnos::ENODEV if binds => NotAnRdmaAddress { why: format!("No RDMA device is on the interface that has the address {ip}") }.into(),
        _ => return None,
    })
}

/// What an errno alone says, of any call.
pub fn of_errno(error: i64) -> Option<Cause> {
    (error == errnos::EMFILE).then(|| OpenFiles.into())
}
