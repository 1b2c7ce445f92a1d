// SPDX-License-Identifier: GPL-2.0

//! Why a job is slow, on one host or across many.
//!
//! In lock-step all ranks slow down together, so rates tell nothing. `job` finds the ranks that are
//! alike, and `window` the stretches in which `ranks`, `links` or `ports` keep finding one that stands out.

mod job;
mod links;
mod neighbours;
mod ports;
mod ranks;
mod window;
mod words;

pub(crate) use words::{JOB_SLOW, PORT_FULL, REASONS};

use super::node::{Extent, Node};
use crate::model::{Rail, Rank, Severity, Stretch};
use crate::storage::Profile;
use crate::topology::{At, Topology};
use job::Job;
use window::Course;
use words::Teller;

/// A job whose rate fell to this share has a note, though nothing shows why.
const NOTABLE: f64 = 0.5;

/// What one host has seen.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub ranks: &'a [Rank],
    pub rails: &'a [Rail],
    pub profiles: &'a [Profile],
    /// What its rules have found.
    pub nodes: &'a [Node],
}

#[derive(Default)]
pub(crate) struct Slowdowns {
    /// Each with its host.
    pub nodes: Vec<(usize, Node)>,
    /// Each job's name, and its ranks.
    pub jobs: Vec<(String, Vec<At>)>,
}

/// A stretch of the wall clock, and the ranks that were slow in it.
type Told = Vec<(Stretch, Vec<At>)>;

fn overlap(a: Stretch, b: Stretch) -> bool {
    a.0 < b.1 && b.0 < a.1
}

/// Whether a finding has already named one of these ranks, for this time.
fn is_told(told: &Told, case: &window::Case, ranks: &[At]) -> bool {
    told.iter().any(|(stretch, slow)| {
        overlap(*stretch, case.now.stretch) && slow.iter().any(|own| ranks.contains(own))
    })
}

/// A rank that is held up is late to poll, so the links at its ends seem slow too.
fn find_links(course: &Course, teller: &Teller, told: &mut Told, nodes: &mut Vec<(usize, Node)>) {
    course.find(links::test, |case, found| {
        let ends = [Some(found.worst.from), found.worst.edge.to]
            .into_iter()
            .flatten();
        let ends = Vec::from_iter(ends.map(|index| case.job.members[index].at));
        if !is_told(told, case, &ends) {
            nodes.push(teller.link(case, &found));
            told.push((case.now.stretch, ends));
        }
    });
}

pub(crate) fn examine(topology: &Topology, views: &[View]) -> Slowdowns {
    let (jobs, teller) = (job::all(topology, views), Teller { topology, views });
    let (mut all, mut told) = (Slowdowns::default(), Told::new());
    let courses = Vec::from_iter(jobs.iter().map(Course::new));
    for course in &courses {
        course.find(ranks::test, |case, found| {
            let slow = found
                .members
                .iter()
                .map(|&index| case.job.members[index].at);
            told.push((case.now.stretch, slow.collect()));
            all.nodes.extend(teller.straggler(case, &found));
        });
    }
    let pairs = Job::pairs(&jobs);
    for course in &Vec::from_iter(pairs.iter().map(Course::new)) {
        find_links(course, &teller, &mut told, &mut all.nodes);
    }
    for (job, course) in jobs.iter().zip(&courses) {
        find_links(course, &teller, &mut told, &mut all.nodes);
        let members = Vec::from_iter(job.members.iter().map(|member| member.at));
        course.find(
            |case| ports::test(views, case),
            |case, found| {
                if !is_told(&told, case, &members) {
                    told.push((case.now.stretch, vec![members[found.member]]));
                    all.nodes.push(teller.port(case, &found));
                }
            },
        );
        course.find(ranks::starved, |case, found| {
            if !is_told(&told, case, &members) {
                told.push((case.now.stretch, members.clone()));
                all.nodes.extend(teller.straggler(case, &found));
            }
        });
        course.find(links::all_wait, |case, ()| {
            if !is_told(&told, case, &members) {
                told.push((case.now.stretch, members.clone()));
                all.nodes.push(match links::locate(case) {
                    Some(found) => teller.link(case, &found),
                    None => teller.network(case),
                });
            }
        });
        let has_fallen =
            |case: &window::Case| (case.slowdown()? * NOTABLE >= 1.0).then(|| (vec![()], ()));
        course.find(has_fallen, |case, ()| {
            all.nodes
                .extend((!is_told(&told, case, &members)).then(|| teller.rate_fell(case)));
        });
        all.jobs.push((job.name(), members));
    }
    let known = views.iter().enumerate();
    let known = known.flat_map(|(host, view)| view.nodes.iter().map(move |node| (host, node)));
    let own = all.nodes.iter().map(|(host, node)| (*host, node));
    let neighbours = neighbours::all(topology, views, known.chain(own));
    all.nodes.extend(neighbours);
    all
}

/// The hosts whose ranks wait because of a node. One may come several times.
pub(crate) fn waiting_hosts(node: &Node) -> impl Iterator<Item = usize> + '_ {
    let ranks = match &node.extent {
        Extent::Ranks(ranks, _) if node.severity != Severity::Note => &ranks[..],
        _ => &[],
    };
    ranks.iter().map(|(host, _)| *host)
}

/// Updates the slowdowns of a host that is watched live, whose past is soon forgotten. Those that are
/// found no more have ended.
pub(crate) fn remember(known: &mut Vec<Node>, found: impl Iterator<Item = Node>) {
    const MAX_KEPT: usize = 256;
    let mut found = Vec::from_iter(found);
    for old in std::mem::take(known) {
        let is_same = |new: &&mut Node| {
            new.subject.name == old.subject.name && new.start <= old.end && old.start <= new.end
        };
        match found.iter_mut().find(is_same) {
            Some(new) => new.start = new.start.min(old.start),
            None => known.push(Node {
                active: false,
                ..old
            }),
        }
    }
    known.drain(..known.len().saturating_sub(MAX_KEPT));
    known.append(&mut found);
}
