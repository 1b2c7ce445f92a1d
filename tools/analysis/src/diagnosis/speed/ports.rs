// SPDX-License-Identifier: GPL-2.0

//! Finds the port that holds back a job whose transfers are not timed, or too seldom.

use super::job::Edge;
use super::links::SPARSE;
use super::ranks::EXCESS;
use super::window::{Case, Window};
use super::View;
use crate::model::{Doings, Load};
use crate::topology::At;
use std::collections::BTreeMap;

/// A port limits a job if it is full for this much of the time, and is free if it is for less than this.
const FULL: (f64, f64) = (0.6, 0.1);
/// The fewest ports of a job that are compared with each other.
const MIN_PORTS: usize = 3;

pub(super) struct FullPort {
    pub port: At,
    /// A member that uses it.
    pub member: usize,
    pub share: f64,
}

/// Each of the job's ports, with a member that uses it.
fn loads(views: &[View], case: &Case, window: &Window) -> BTreeMap<At, (usize, Load)> {
    let mut all = BTreeMap::new();
    for (index, member) in case.job.members.iter().enumerate() {
        for edge in &member.edges {
            let mut rails = views[member.at.0].rails.iter();
            let Some(port) = edge.near.filter(|port| !all.contains_key(port)) else {
                continue;
            };
            let rail = rails.find(|rail| rail.device == edge.channel.device);
            let load = rail.and_then(|rail| rail.during(member.local(window.stretch)));
            all.extend(load.map(|load| (port, (index, load))));
        }
    }
    all
}

/// One port is full, while others carry as much of the job freely, or since the job slowed.
pub(super) fn test(views: &[View], case: &Case) -> Option<(Vec<At>, FullPort)> {
    let (now, full) = (loads(views, case, case.now), |load: &Load| {
        load.full[0].max(load.full[1])
    });
    let (&port, &(member, load)) = now
        .iter()
        .max_by(|a, b| full(&a.1 .1).total_cmp(&full(&b.1 .1)))?;
    (full(&load) >= FULL.0 * case.scale).then_some(())?;
    let packets = |index: usize| case.now.doings[index].map_or(0.0, |own| own.packets_per_s);
    let others = || {
        now.iter()
            .filter(|other| *other.0 != port)
            .map(|other| other.1)
    };
    let is_timed = |edge: &Edge| {
        let [_, _, sends, timed, _] = edge.channel.series.total;
        timed * SPARSE > sends
    };
    let is_alone = now.len() >= MIN_PORTS
        && !case.job.members[member].edges.iter().any(is_timed)
        && others().all(|(_, load)| full(load) < FULL.1)
        && others().any(|(other, _)| packets(*other) >= 0.7 * packets(member));
    let was_free = |window| {
        loads(views, case, window)
            .get(&port)
            .is_some_and(|own| full(&own.1) < FULL.1)
    };
    let is_cause = match case.earlier.is_some_and(was_free) {
        true => case.before.is_some(),
        false => is_alone,
    };
    let share = full(&load);
    // No port slows a job whose busiest rank never waits.
    let waits = case.now.each(Doings::waiting);
    let is_awaited = waits.iter().all(|own| own.1 >= EXCESS * case.scale);
    (is_cause && is_awaited).then(|| {
        (
            vec![port],
            FullPort {
                port,
                member,
                share,
            },
        )
    })
}
