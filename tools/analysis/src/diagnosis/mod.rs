// SPDX-License-Identifier: GPL-2.0

//! From nodes to incidents. It knows no subsystem: they bring their own rules.
//!
//! A rule makes a [`Node`] of one subject's anomalies. The rules here that compare two ends may
//! give a node a better cause. `link` then puts each node under its cause, `shared` joins what has
//! none by what the victims share, `incident` sums each tree up, and `finding` writes the sentences.

pub(crate) mod connecting;
pub(crate) mod ends;
mod finding;
pub(crate) mod hang;
mod incident;
mod link;
pub(crate) mod memory;
pub(crate) mod network;
mod node;
pub(crate) mod paths;
pub(crate) mod rpcs;
mod shared;
pub(crate) mod speed;
pub(crate) mod statuses;
mod victims;
pub(crate) mod waits;

pub(crate) use finding::render;
pub use finding::Finding;
pub use hang::{Hang, Wait};
pub(crate) use incident::{fold, Incident, MAX_RECOVERY};
pub use network::describe as describe_obstacle;
pub(crate) use node::{flushes, Extent, FailedRequest, Node, OtherPrograms};
pub use rpcs::Joined;
pub use victims::{Victim, Victims};

use crate::cause::Reason;
use crate::topology::Topology;
use link::Placed;

/// The causes that no one subsystem owns.
pub(crate) fn reasons() -> impl Iterator<Item = &'static Reason> {
    let lists = [
        connecting::REASONS,
        ends::REASONS,
        hang::REASONS,
        memory::REASONS,
        network::REASONS,
        node::REASONS,
        paths::REASONS,
        shared::REASONS,
        speed::REASONS,
        statuses::REASONS,
        waits::REASONS,
    ];
    lists.into_iter().flatten().copied()
}

/// The incidents that the nodes of these hosts make up. Their order does not matter.
pub(crate) fn incidents(
    topology: &Topology,
    calls: &rpcs::Calls,
    nodes: impl Iterator<Item = (usize, Node)>,
) -> Vec<Incident> {
    let place = |(host, node): (usize, Node)| {
        let position = topology.position(host, &node.subject);
        let better = ends::compare(topology, &position, &node)
            .or_else(|| ends::compare_ports(topology, &position, &node))
            .or_else(|| calls.split(topology, &position, &node))
            .or_else(|| shared::clear_path(topology, &position, &node));
        Placed::new(topology, position, better.unwrap_or(node))
    };
    let mut nodes = Vec::from_iter(nodes.map(place));
    nodes.sort_by(|a, b| a.rank().cmp(&b.rank()));
    let mut parents = link::parents(topology, &nodes);
    shared::join(topology, &mut nodes, &mut parents);
    shared::locate(&mut nodes, &parents);
    Incident::all(nodes, &parents)
}
