// SPDX-License-Identifier: GPL-2.0

//! Joins the RPCs in a client's recording to those in its server's, by their XIDs. The pairs show
//! how far the two clocks differ, and where the time went that the client alone cannot place.

use super::node::Node;
use super::waits::{SlowServer, SlowWire};
use crate::catalogue::SLOW_CONNECTION;
use crate::cause::Place;
use crate::model::{Exchange, Exchanges, Part, Side};
use crate::topology::{Position, Topology};
use crate::units::{count, duration, MILLISECOND};
use foldhash::HashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// Fewer pairs than this may be different RPCs that happen to have one XID.
const MIN_PAIRS: usize = 3;
/// How far two clocks may drift apart within a recording.
const MAX_DRIFT: i128 = 100 * MILLISECOND as i128;

/// The name and the label of each share of an RPC's time between its call and its reply.
const SHARES: [(&str, &str); 3] = [
    ("wire", "the wire"),
    ("thread", "waiting for a thread"),
    ("service", "the server's file system"),
];

/// What the RPCs between a client and one server show.
#[derive(Clone, Debug, Serialize)]
pub struct Joined {
    pub server: String,
    pub rpcs: u64,
    /// How far the server's wall clock was ahead, and by how much that may be wrong.
    pub clock_offset_ns: Option<i64>,
    pub clock_error_ns: u64,
    pub shares: Vec<Part>,
}

/// An RPC as its client and its server saw it.
#[derive(Clone, Copy)]
struct Pair(Exchange, Exchange);

impl Pair {
    /// The least and the most that the server's clock can be ahead: a call arrives after it is
    /// sent, and so does a reply.
    fn bounds(self) -> (i128, i128) {
        let ahead = |server: u64, client: u64| i128::from(server) - i128::from(client);
        (
            ahead(self.1.span.1, self.0.span.1),
            ahead(self.1.span.0, self.0.span.0),
        )
    }
}

/// Drops the pairs that disagree with most, and returns the offset of the clocks with its error.
fn align(pairs: &mut Vec<Pair>) -> Option<(i128, u64)> {
    pairs.retain(|pair| pair.bounds().0 <= pair.bounds().1);
    pairs.sort_by_key(|pair| pair.bounds().0 + pair.bounds().1);
    let (low, high) = pairs.get(pairs.len() / 2)?.bounds();
    pairs.retain(|pair| pair.bounds().0 <= high + MAX_DRIFT && pair.bounds().1 >= low - MAX_DRIFT);
    let low = pairs.iter().map(|pair| pair.bounds().0).max()?;
    let high = pairs.iter().map(|pair| pair.bounds().1).min()?;
    (pairs.len() >= MIN_PAIRS).then(|| ((low + high) / 2, (low.abs_diff(high) / 2) as u64))
}

fn shares<'a>(pairs: impl Iterator<Item = &'a Pair>) -> Vec<Part> {
    let mut parts = Vec::from(SHARES.map(|(name, label)| Part { name, label, ns: 0 }));
    for Pair(call, service) in pairs {
        let [thread, files] = service.inside;
        let wire = (call.span.1 - call.span.0).saturating_sub(thread.saturating_add(files));
        for (part, ns) in parts.iter_mut().zip([wire, thread, files]) {
            part.ns = part.ns.saturating_add(ns);
        }
    }
    parts
}

/// One host's RPCs, as a client and as a server.
pub(crate) struct Rpcs<'a> {
    pub host: &'a str,
    pub called: &'a Exchanges,
    pub served: &'a Exchanges,
}

/// For each host, the RPCs that each of its servers saw too.
#[derive(Default)]
pub(crate) struct Calls(BTreeMap<usize, Vec<(usize, Vec<Pair>)>>);

impl Calls {
    /// Joins the hosts' RPCs, and corrects their `wall_offsets` so that they are on one clock.
    /// Returns what each client's servers show, too.
    pub fn join(hosts: &[Rpcs], wall_offsets: &mut [Option<u64>]) -> (Self, Vec<(usize, Joined)>) {
        let mut served = HashMap::<u32, Vec<_>>::default();
        for (host, rpcs) in hosts.iter().enumerate() {
            for &service in rpcs.served.iter() {
                served.entry(service.xid).or_default().push((host, service));
            }
        }
        let (mut calls, mut joined, mut is_aligned) =
            (Self::default(), Vec::new(), vec![false; hosts.len()]);
        for (client, rpcs) in hosts.iter().enumerate() {
            let mut by_server = BTreeMap::<_, Vec<_>>::new();
            for &call in rpcs.called.iter() {
                let services = served.get(&call.xid).into_iter().flatten();
                for &(server, service) in services.filter(|(server, _)| *server != client).take(8) {
                    by_server
                        .entry(server)
                        .or_default()
                        .push(Pair(call, service));
                }
            }
            for (server, mut pairs) in by_server {
                let Some((ahead, error)) = align(&mut pairs) else {
                    continue;
                };
                let walls = wall_offsets[server].zip(wall_offsets[client]);
                joined.push((
                    client,
                    Joined {
                        server: hosts[server].host.into(),
                        rpcs: pairs.len() as u64,
                        clock_offset_ns: walls.map(|(theirs, own)| {
                            (ahead + i128::from(theirs) - i128::from(own)) as i64
                        }),
                        clock_error_ns: error,
                        shares: shares(pairs.iter()),
                    },
                ));
                calls.0.entry(client).or_default().push((server, pairs));
                // The first client's clock is kept, and each other host takes it from one that has it.
                let (from, to, ahead) = if is_aligned[server] {
                    (server, client, -ahead)
                } else {
                    (client, server, ahead)
                };
                if !is_aligned[to] {
                    let offset = wall_offsets[from]
                        .and_then(|own| (i128::from(own) - ahead).try_into().ok());
                    wall_offsets[to] = offset.or(wall_offsets[to]);
                }
                (is_aligned[client], is_aligned[server]) = (true, true);
            }
        }
        (calls, joined)
    }

    /// A better node for a slow mount, from what its server saw of the same RPCs.
    pub(super) fn split(
        &self,
        topology: &Topology,
        position: &Position,
        node: &Node,
    ) -> Option<Node> {
        let is_mount = node
            .subject
            .kind
            .protocol()
            .is_some_and(|own| (own.service, own.side) == ("nfs", Side::Client));
        // The client knows its own queues, and only estimates the rest.
        let is_estimate =
            is_mount && node.kind.name == SLOW_CONNECTION.name && node.place != Place::ThisHost;
        let mut servers = self.0.get(&position.host).filter(|_| is_estimate)?.iter();
        let (server, pairs) =
            servers.find(|(server, _)| position.far_host().is_none_or(|far| far == *server))?;
        let during = pairs
            .iter()
            .filter(|pair| (node.start..=node.end).contains(&pair.0.span.1));
        let (rpcs, parts) = (during.clone().count() as u64, shares(during));
        let (wire, inside) = (
            parts[0].ns.checked_div(rpcs)?,
            parts[1].ns.saturating_add(parts[2].ns) / rpcs,
        );
        let means = Vec::from_iter(
            parts
                .iter()
                .map(|part| format!("{} {}", part.label, duration(part.ns / rpcs))),
        );
        let (rpcs, server) = (count(rpcs, "RPC"), topology.hosts[*server].name);
        let node = match wire > inside {
            true => node.because(SlowWire {
                time: wire.min(node.latency),
            }),
            false => node.because(SlowServer {
                time: inside.min(node.latency),
            }),
        };
        // This replaces the client's estimate.
        Some(Node {
            evidence: vec![format!(
                "Joined by XID to {rpcs} on {server}, on average: {}.",
                means.join(", ")
            )],
            ..node
        })
    }
}
