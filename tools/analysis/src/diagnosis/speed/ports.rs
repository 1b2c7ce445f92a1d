// SPDX-License-Identifier: GPL-2.0

//! Finds the port that holds back a job whose transfers are not timed, or too seldom.

use super::job::Edge;
use super::links::SPARSE;
use super::ranks::EXCESS;
use super::window::{Case, Window};
use super::View;
use crate::model::Doings;
use crate::topology::At;
use std::collections::BTreeMap;

/// A port limits a job if it is full for this much of the time, and is free if it is for less than this.
const FULL: (f64, f64) = (0.6, 0.1);
/// A software device is full at those instants at which packets queue. That is just the part of each step
/// which its port adds, so this much is enough.
const QUEUED: f64 = 2.0 * EXCESS;
/// The fewest ports of a job that are compared with each other.
const MIN_PORTS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct FullPort {
    pub port: At,
    /// A member that uses it.
    pub member: usize,
    /// The share of the time for which it is full, and that from which it limits the job.
    pub share: f64,
    limit: f64,
}

/// Each of the job's ports.
fn loads(views: &[View], case: &Case, window: &Window) -> BTreeMap<At, FullPort> {
    let mut all = BTreeMap::new();
    for (index, member) in case.job.members.iter().enumerate() {
        for edge in &member.edges {
            let mut rails = views[member.at.0].rails.iter();
            let Some(port) = edge.near.filter(|port| !all.contains_key(port)) else {
                continue;
            };
            let rail = rails.find(|rail| rail.device == edge.channel.device);
            all.extend(rail.and_then(|rail| {
                let full = rail.during(member.local(window.stretch))?.full;
                let own = FullPort {
                    port,
                    member: index,
                    share: full[0].max(full[1]),
                    limit: rail.capacity.map_or(QUEUED, |_| FULL.0),
                };
                Some((port, own))
            }));
        }
    }
    all
}

/// One port is full, while others carry as much of the job freely, or since the job slowed.
pub(super) fn test(views: &[View], case: &Case) -> Option<(Vec<At>, FullPort)> {
    let now = loads(views, case, case.now);
    let found = *now.values().max_by(|a, b| a.share.total_cmp(&b.share))?;
    let FullPort { port, member, .. } = found;
    (found.share >= found.limit * case.scale).then_some(())?;
    let packets = |index: usize| case.now.doings[index].map_or(0.0, |own| own.packets_per_s);
    let others = || now.values().filter(|other| other.port != port);
    let is_timed = |edge: &Edge| {
        let [_, _, sends, timed, _] = edge.channel.series.total;
        timed * SPARSE > sends
    };
    let is_alone = now.len() >= MIN_PORTS
        && !case.job.members[member].edges.iter().any(is_timed)
        && others().all(|other| other.share < FULL.1)
        && others().any(|other| packets(other.member) >= 0.7 * packets(member));
    let was_free = |window| {
        loads(views, case, window)
            .get(&port)
            .is_some_and(|own| own.share < FULL.1)
    };
    let is_cause = match case.earlier.is_some_and(was_free) {
        true => case.before.is_some(),
        false => is_alone,
    };
    // No port slows a job whose busiest rank never waits.
    let waits = case.now.each(Doings::waiting);
    let is_awaited = waits.iter().all(|own| own.1 >= EXCESS * case.scale);
    (is_cause && is_awaited).then(|| (vec![port], found))
}
