// SPDX-License-Identifier: GPL-2.0

//! Where no rule knows, the root is what the victims share: the smallest element of the topology
//! under all that failed together, and under nothing that went on working.

use super::connecting::ClosedByPeer;
use super::hang::LargePacketsDropped;
use super::link::Placed;
use super::node::Node;
use super::statuses::RetriesExceeded;
use super::waits::NoAnswer;
use crate::cause::{causes, Cause, Depth, Place};
use crate::model::{Connection, Kind, Severity, Side};
use crate::subsystems::device::PacketsUnsent;
use crate::topology::{At, End, Link, Position, Site, Topology};
use crate::units::{count, list, SECOND};
use foldhash::HashSet;
use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

causes! { here, peer;
    /// Several connections to one address failed or slowed together, and none to it kept working.
    /// That host, its port or the path is at fault, and the recordings cannot tell which.
    SharedPeer { how: &'static str = "stopped" } = "shared_peer" at FabricOrPeer as LOCATED;
    says "All RDMA to {peer} {how} together, so the fault is in that host, its port or the path \
          to it.";
    cure "See whether {peer} answers ping. If it does, look for a filter on RDMA's packets (UDP \
          port 4791 for RoCE) there and on the way.";

    /// Two hosts both kept running and trying, and neither's packets were answered by the other.
    SharedPath { how: &'static str = "stopped" } = "shared_path" at Fabric as LOCATED;
    says "RDMA between {here} and {peer} {how} in both directions while both were up, so the \
          fault is on the path.";
    cure "Check the ports and switches between {here} and {peer}, and look for a filter on RDMA's \
          packets (UDP port 4791 for RoCE).";

    /// A server closed a connection because its own packets got no acknowledgement, while its client
    /// was up and heard of the close.
    PeerGaveUp = "peer_gave_up" at Fabric as LOCATED;
    says "{peer} closed it, as none of its retries was acknowledged while both hosts were up.";
    cure "Check the ports and switches on the way from {here} to {peer}.";

    /// Connections to several peers failed or slowed together on one device, and none on it kept
    /// working. Its port, its cable or its switch is the likeliest fault.
    SharedDevice { how: &'static str = "stopped" } = "shared_device" at FabricOrPeer as LOCATED;
    says "All RDMA on the device {how} together, so its port or switch is at fault, unless all \
          its peers failed at once.";
    cure "Check the device's cable and switch port on {here}: rdma link, and ethtool -S or \
          perfquery.";

    /// A storage connection got no answer while another to the same address kept working, and no
    /// packet was retransmitted.
    ServiceSilent { others: String = "NVMe nvme0".into() } = "service_silent" at Peer as WAIT;
    says "{others} kept working with {peer} meanwhile, so the path works and the service does not \
          answer.";
    cure "Run rdma-trace stuck on {peer}, to see what its server waits for.";
}

/// Troubles that are no further apart than this came together.
const TOGETHER: u64 = SECOND;

/// What connections can share, the smallest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Shared {
    Service(&'static str, Site),
    /// From a host to a site. Between two recorded hosts, the lower comes first.
    Path(Site, Site),
    Peer(Site),
    Device(At),
}

/// The elements under a connection. Where both of its ends are on one host, addresses tell them apart.
fn elements(topology: &Topology, end @ (host, link): End) -> Vec<Shared> {
    let (devices, locals) = topology.ways(end);
    let mut all = Vec::from_iter(devices.into_iter().map(Shared::Device));
    if let Some(to) = link.to {
        let (near, far) = match topology.site(host, to) {
            Site::Host(far) if far == host => (
                locals
                    .first()
                    .map_or(Site::Host(host), |&own| Site::Address(own)),
                Site::Address(to),
            ),
            far => (Site::Host(host), far),
        };
        all.extend([
            Shared::Path(near.min(far), near.max(far)),
            Shared::Peer(far),
        ]);
        let protocol = link
            .kind
            .protocol()
            .filter(|protocol| protocol.side == Side::Client);
        all.extend(protocol.map(|protocol| Shared::Service(protocol.service, far)));
    }
    all
}

/// Whether a connection of a user's did its work throughout this time on the wall clock.
fn worked(topology: &Topology, (host, link): End, (start, end): (u64, u64)) -> bool {
    let offset = topology.hosts[host].offset;
    link.kind != Kind::KERNEL_QP
        && link
            .busy
            .during(start.saturating_sub(offset), end.saturating_sub(offset))
}

/// A better cause for a storage connection that gets no answer, if others show that the path works.
pub(super) fn clear_path(topology: &Topology, position: &Position, node: &Node) -> Option<Node> {
    let Position { host, link, .. } = position;
    let is_silent = node.cause.is(NoAnswer::REASON) && link.kind.protocol().is_some();
    let to = link.to.filter(|_| is_silent)?;
    let works = |other: &&Link| {
        other.to == Some(to)
            && other.id != link.id
            && other.kind != Kind::KERNEL_QP
            && other.busy.during(node.start, node.end)
    };
    let others = topology.hosts[*host].host.links.iter().filter(works);
    let others = list(others.map(|other| {
        other
            .whole
            .as_ref()
            .map_or("A program's QP".into(), |own| own.label())
    }));
    (!others.is_empty()).then(|| node.because(ServiceSilent { others }))
}

fn how(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "stopped",
        _ => "slowed",
    }
}

/// Narrows a root's place by its effect at the other end. Where each of two hosts cannot tell the
/// other from the path, it is the path. Where a client has cleared the path, it is the server.
pub(super) fn locate(nodes: &mut [Placed], parents: &[Option<usize>]) {
    let is_open = |node: &Node| node.place == Place::FabricOrPeer && node.depth() > Depth::Sign;
    for index in 0..nodes.len() {
        let root = std::iter::successors(Some(index), |&own| parents[own]).last();
        let (root, effect) = (root.unwrap_or(index), &nodes[index]);
        let Placed { node, position, .. } = &nodes[root];
        let faces = |from: &Position, to: &Position| from.far_host() == Some(to.host);
        let protocol = position.link.kind.protocol();
        let is_server = protocol.is_some_and(|protocol| protocol.side == Side::Server);
        if is_open(node)
            && is_open(&effect.node)
            && position.host != effect.position.host
            && faces(position, &effect.position)
            && faces(&effect.position, position)
        {
            let how = how(node.severity);
            nodes[root].node = node.because(SharedPath { how });
        } else if node.cause.is(ClosedByPeer::REASON)
            && effect.node.cause.is(RetriesExceeded::REASON)
        {
            nodes[root].node = node.because(PeerGaveUp);
        } else if node.cause.is(PacketsUnsent::REASON) && effect.node.fails_when_large {
            nodes[root].node = node.because(LargePacketsDropped);
        } else if is_server
            && node.place.is_vague()
            && effect.node.place == Place::Peer
            && faces(&effect.position, position)
        {
            nodes[root].node.place = Place::ThisHost;
        }
    }
}

/// The root for victims that share an element. None if the first of them says as much.
fn root(topology: &Topology, shared: Shared, victims: &[&Placed]) -> Option<Node> {
    let (first, host) = (&victims[0].node, victims[0].position.host);
    let all = |test: &dyn Fn(&Placed) -> bool| victims.iter().all(|victim| test(victim));
    let is_alike = all(&|victim| victim.node.cause.reason() == first.cause.reason());
    let is_located = !first.place.is_vague();
    let peers = victims.iter().filter_map(|victim| victim.position.link.to);
    let has_several_peers = HashSet::from_iter(peers).len() > 1;
    let how = how(victims.iter().map(|victim| victim.node.severity).min()?);
    let (subject, cause): (_, Cause) = match shared {
        _ if is_alike && is_located => return None,
        Shared::Device(_) if is_alike && !has_several_peers => return None,
        Shared::Device(at) => (
            Connection::device(&topology.device(at).name),
            SharedDevice { how }.into(),
        ),
        _ if is_alike && all(&|victim| victim.position.host == host) => return None,
        _ => {
            let peer = victims[0].position.link.to?.plain();
            (
                Connection {
                    peer: Some(peer.clone()),
                    ..Connection::named(Kind::PEER, peer)
                },
                SharedPeer { how }.into(),
            )
        }
    };
    let symptom = format!(
        "{} suffered at once.",
        count(victims.len() as u64, "connection")
    );
    let time = |wall: u64| wall.saturating_sub(topology.hosts[host].offset);
    let span = victims.iter().fold((u64::MAX, 0), |span, victim| {
        (span.0.min(victim.start), span.1.max(victim.end))
    });
    Some(Node {
        active: !all(&|victim| !victim.node.active),
        severity: victims.iter().map(|victim| victim.node.severity).min()?,
        ..Node::about(
            first.kind,
            &subject,
            (time(span.0), time(span.1)),
            symptom,
            cause,
        )
    })
}

/// The roots that have no known cause and share an element at one time, the largest groups first.
fn groups(
    topology: &Topology,
    nodes: &[Placed],
    parents: &[Option<usize>],
) -> Vec<(Shared, Vec<usize>)> {
    let mut by_element = BTreeMap::<_, Vec<_>>::new();
    for (index, Placed { node, position, .. }) in nodes.iter().enumerate() {
        let is_open = (Depth::Sign..=Depth::Located).contains(&node.depth())
            && node.severity != Severity::Note;
        if parents[index].is_none()
            && is_open
            && node.subject.kind != Kind::DEVICE
            && node.subject.kind != Kind::PROCESS
        {
            let role = node.cause.role();
            for shared in elements(topology, (position.host, &position.link)) {
                if role.may_follow_wire()
                    || (role.may_follow_service() && matches!(shared, Shared::Service(..)))
                {
                    by_element.entry(shared).or_default().push(index);
                }
            }
        }
    }
    let mut groups = Vec::new();
    for (shared, mut roots) in by_element {
        roots.sort_by_key(|&index| nodes[index].start);
        let mut end = 0;
        let is_together = |&earlier: &usize, &later: &usize| {
            end = nodes[earlier].end.max(end);
            nodes[later].start <= end.saturating_add(TOGETHER)
                && topology.overlap(nodes[earlier].position.host, nodes[later].position.host)
        };
        groups.extend(
            roots
                .chunk_by(is_together)
                .filter(|group| group.len() > 1)
                .map(|group| (shared, group.to_vec())),
        );
    }
    groups.sort_by_key(|(shared, group)| (Reverse(group.len()), *shared));
    groups
}

/// Gives the roots of each group one root, which it adds to `nodes` unless it is one of them.
pub(super) fn join<'a>(
    topology: &Topology<'a>,
    nodes: &mut Vec<Placed<'a>>,
    parents: &mut Vec<Option<usize>>,
) {
    let harmed = nodes
        .iter()
        .filter(|placed| placed.node.severity != Severity::Note);
    let harmed =
        HashSet::from_iter(harmed.map(|placed| (placed.position.host, placed.node.subject.id)));
    let unharmed = LazyCell::new(|| {
        let mut by_element = foldhash::HashMap::<_, Vec<End>>::default();
        for (host, recorded) in topology.hosts.iter().enumerate() {
            let links = recorded.host.links.iter();
            for link in links.filter(|link| link.busy.ever() && !harmed.contains(&(host, link.id)))
            {
                elements(topology, (host, link))
                    .into_iter()
                    .for_each(|shared| by_element.entry(shared).or_default().push((host, link)));
            }
        }
        by_element
    });
    for (shared, mut group) in groups(topology, nodes, parents) {
        group.retain(|&index| parents[index].is_none());
        group.sort_unstable();
        let victims = Vec::from_iter(group.iter().map(|&index| &nodes[index]));
        let subjects = HashSet::from_iter(
            victims
                .iter()
                .map(|victim| (victim.position.host, victim.node.subject.id)),
        );
        let longest = victims
            .iter()
            .map(|victim| (victim.start, victim.end))
            .max_by_key(|(start, end)| end - start);
        let Some(span) = longest.filter(|_| subjects.len() > 1) else {
            continue;
        };
        // A server that answers some clients may still be what holds the others.
        let is_server = matches!(shared, Shared::Service(..))
            && victims
                .iter()
                .all(|victim| victim.node.place == Place::Peer);
        if !is_server
            && unharmed
                .get(&shared)
                .into_iter()
                .flatten()
                .any(|&end| worked(topology, end, span))
        {
            continue;
        }
        // Packets pass both devices of a connection whose fault is known to lie at one end.
        let passes = |other: &Placed| {
            let is_on_it = |device: At| shared == Shared::Device(device);
            other.node.depth() >= Depth::Likely
                && !other.node.cause.role().may_follow_wire()
                && other.position.all_devices().any(is_on_it)
                && other.start <= span.1
                && other.end >= span.0
        };
        if matches!(shared, Shared::Device(_)) && nodes.iter().any(passes) {
            continue;
        }
        let mut top = group[0];
        if let Some(node) = root(topology, shared, &victims) {
            let position = topology.position(victims[0].position.host, &node.subject);
            top = nodes.len();
            nodes.push(Placed::new(topology, position, node));
            parents.push(None);
        }
        group
            .into_iter()
            .filter(|&index| index != top)
            .for_each(|index| parents[index] = Some(top));
    }
}
