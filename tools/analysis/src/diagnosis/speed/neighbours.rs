// SPDX-License-Identifier: GPL-2.0

//! Names who fills a port while others are slow on its wire.

use super::words::{NoisyNeighbour, JOB_SLOW, PORT_FULL};
use super::View;
use crate::catalogue::{SLOW_CONNECTION, STALL};
use crate::cause::Place;
use crate::diagnosis::node::{Extent, Node};
use crate::diagnosis::victims::scheduled_job;
use crate::model::{Connection, Rail, Severity, Stretch};
use crate::subsystems::modules_like;
use crate::topology::{At, Topology};
use crate::units::{self, percent, SECOND};
use std::collections::{BTreeMap, BTreeSet};

/// A port is full if it is for this much of the time, and those who fill it have this much of its packets.
const MOST: f64 = 0.5;
/// A neighbour has come if it sends this many times what it did in the time before.
const ARRIVAL: (f64, u64) = (4.0, 5 * SECOND);
/// No link is filled by fewer packets in a second than this.
const BUSY: f64 = 50.0;
/// A slow request is noticed only when it ends, and so up to this long after its neighbour came.
const LAG: u64 = 2 * SECOND;

/// Who suffers on one device, and when.
#[derive(Default)]
struct Sufferers {
    stretch: Option<Stretch>,
    /// The owners of their queue pairs.
    owners: BTreeSet<String>,
    /// Whether any is known to be slow, and not merely to have done less.
    is_harmed: bool,
    /// Whether any is slow though it keeps working, which a dead path would not let it do.
    is_slow: bool,
    is_active: bool,
}

/// The users' shares of the packets in one direction, the largest first. A job's processes are one user.
fn shares(
    view: &View,
    rail: &Rail,
    victims: &Sufferers,
    way: usize,
    stretch: Stretch,
) -> Vec<(String, bool, f64)> {
    let mut sums = BTreeMap::<_, f64>::new();
    for (owner, series) in &rail.users {
        let rank = view.ranks.iter().find(|rank| rank.process.name == *owner);
        let name = match rank.and_then(|rank| scheduled_job(&rank.owner).map(|job| (rank, job))) {
            Some((rank, job)) => format!("{} in {job}", rank.owner.name),
            None if owner.is_empty() => "traffic that is not RDMA".into(),
            None => owner.clone(),
        };
        *sums
            .entry((name, victims.owners.contains(owner)))
            .or_default() += series.sum(stretch)[way].max(0.0);
    }
    let mut all = Vec::from_iter(
        sums.into_iter()
            .map(|((name, is_victim), sum)| (name, is_victim, sum)),
    );
    all.sort_by(|a, b| b.2.total_cmp(&a.2));
    all
}

/// Also returns whether the port is known to be full.
fn examine(view: &View, rail: &Rail, victims: &Sufferers, way: usize) -> Option<(bool, Node)> {
    let stretch @ (start, end) = victims.stretch?;
    let (load, users) = (
        rail.during(stretch)?,
        shares(view, rail, victims, way, stretch),
    );
    let others = |users: &[(String, bool, f64)]| {
        users
            .iter()
            .filter(|own| !own.1)
            .map(|own| own.2)
            .sum::<f64>()
    };
    let (all, theirs) = (users.iter().map(|own| own.2).sum::<f64>(), others(&users));
    let earlier = (
        start.saturating_sub(LAG + ARRIVAL.1),
        start.saturating_sub(LAG),
    );
    let watched = rail.series.sum(earlier)[0];
    let rate_before = others(&shares(view, rail, victims, way, earlier)) / watched;
    let has_come =
        watched >= SECOND as f64 && theirs / (end - start) as f64 >= ARRIVAL.0 * rate_before;
    let is_full = load.full[way] >= MOST;
    // A software device has no rate, and its link may be narrowest elsewhere.
    let is_cause = match victims.is_harmed {
        true => is_full || has_come && victims.is_slow && rail.capacity.is_none(),
        false => is_full && has_come,
    };
    (is_cause && theirs > MOST * all && theirs >= BUSY * ((end - start) / SECOND) as f64)
        .then_some(())?;
    let each = users.iter().filter(|own| own.2 >= all / 100.0);
    let direction = ["sent", "received"][way];
    let symptom = match rail.capacity {
        _ if !is_full => format!(
            "Connections on {} became slow when another user began to take most of its link.",
            rail.device
        ),
        Some(rate) => format!(
            "The port of {} is full: it {direction} {} of what its link can carry.",
            rail.device,
            percent(load.bytes_per_s[way] / rate)
        ),
        None => format!(
            "The port of {} is full: packets queue on its interface.",
            rail.device
        ),
    };
    let cause = NoisyNeighbour {
        neighbour: users.iter().find(|own| !own.1)?.0.clone(),
        direction,
        shares: units::list(
            each.map(|(name, _, sum)| format!("{name} has {}", percent(sum / all))),
        ),
    };
    let node = Node {
        active: victims.is_active,
        ..Node::about(
            &PORT_FULL,
            &Connection::device(&rail.device),
            stretch,
            symptom,
            cause,
        )
        .warning()
    };
    Some((is_full, node))
}

/// `nodes` are all that the hosts have.
pub(super) fn all<'a>(
    topology: &Topology,
    views: &[View],
    nodes: impl Iterator<Item = (usize, &'a Node)>,
) -> Vec<(usize, Node)> {
    let mut devices = BTreeMap::<At, Sufferers>::new();
    let is_slow = |(_, node): &(usize, &Node)| {
        [&SLOW_CONNECTION, &STALL, &JOB_SLOW]
            .map(|kind| kind.name)
            .contains(&node.kind.name)
            && (node.place == Place::Fabric || node.place.is_vague())
            && node.cause.role().may_follow_wire()
    };
    for (host, node) in nodes.filter(is_slow) {
        let position = topology.position(host, &node.subject);
        let mut ports = Vec::from_iter(position.all_devices());
        let mut processes = Vec::from_iter(position.processes());
        if let Extent::Ranks(ranks, _) = &node.extent {
            ports.extend(ranks.iter().flat_map(|&rank| topology.devices_of(rank)));
            processes.extend(ranks);
        }
        processes.sort_unstable();
        let protocol = node.subject.kind.protocol();
        let modules = protocol.map_or(&[][..], |own| modules_like(own.module));
        for at in BTreeSet::from_iter(ports) {
            let own = devices.entry(at).or_default();
            let [start, end] =
                [node.start, node.end].map(|time| topology.convert(time, host, at.0));
            let known = own.stretch.filter(|known| {
                known.1.saturating_add(LAG) >= start && end.saturating_add(LAG) >= known.0
            });
            if known.is_some() || own.stretch.is_none_or(|old| old.1 - old.0 < end - start) {
                own.stretch =
                    Some(known.map_or((start, end), |old| (old.0.min(start), old.1.max(end))));
            }
            let ranks = views[at.0].ranks.iter();
            let ranks =
                ranks.filter(|rank| processes.binary_search(&(at.0, rank.owner.pid)).is_ok());
            own.owners
                .extend(ranks.map(|rank| rank.process.name.clone()));
            own.owners.extend(
                modules
                    .iter()
                    .map(|&own| own.into())
                    .chain(node.subject.owner.clone()),
            );
            own.is_harmed |= node.severity != Severity::Note;
            own.is_slow |= node.severity != Severity::Note && node.kind.name != STALL.name;
            own.is_active |= node.active;
        }
    }
    let mut found = Vec::new();
    for (at @ (host, _), victims) in devices {
        let name = &topology.device(at).name;
        let rails = views[host].rails.iter().filter(|rail| rail.device == *name);
        let mut ways = rails.flat_map(|rail| [(rail, 0), (rail, 1)]);
        found.extend(ways.find_map(|(rail, way)| {
            let (is_full, node) = examine(&views[host], rail, &victims, way)?;
            Some((if is_full { 0 } else { 1 + way }, host, node))
        }));
    }
    // A neighbour's packets come at both ends of its path. Where they queue is the surest, and then
    // where they start.
    let surest = found.iter().map(|own| own.0).min();
    let kept = found.into_iter().filter(|own| Some(own.0) == surest);
    kept.map(|(_, host, node)| (host, node)).collect()
}
