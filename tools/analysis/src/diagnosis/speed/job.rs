// SPDX-License-Identifier: GPL-2.0

//! Which processes make up a job, and which of them are alike.

use super::View;
use crate::diagnosis::victims::scheduled_job;
use crate::model::{Channel, Doings, Rank, Stretch};
use crate::topology::{At, Site, Topology};
use foldhash::fast::FixedState;
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

/// A direction is part of a job's shape if it carries at least this share of its process's busiest.
const HEAVY: f64 = 0.125;
/// How far along the connections a process's surroundings are compared.
const MAX_ROUNDS: usize = 16;

/// A queue pair, from the process that has it.
#[derive(Clone)]
pub(super) struct Edge<'a> {
    pub channel: &'a Channel,
    /// The index of the member at its other end, if that was recorded.
    pub to: Option<usize>,
    pub near: Option<At>,
    pub far: Option<At>,
    pub site: Option<Site>,
}

#[derive(Clone)]
pub(super) struct Member<'a> {
    /// Its host, and its index among that host's ranks.
    pub at: At,
    pub rank: &'a Rank,
    pub edges: Vec<Edge<'a>>,
    /// Those that have the same are alike: one program, with the same place among their peers.
    pub class: u64,
    pub offset: u64,
}

impl Member<'_> {
    /// A stretch of the wall clock, on its own.
    pub fn local(&self, (start, end): Stretch) -> Stretch {
        (
            start.saturating_sub(self.offset),
            end.saturating_sub(self.offset),
        )
    }

    pub fn during(&self, stretch: Stretch) -> Option<Doings> {
        self.rank.during(self.local(stretch))
    }

    /// Its requests in a second, or if it is not traced its packets.
    pub fn work(&self, doings: &Doings) -> f64 {
        match self.rank.is_traced() {
            true => doings.requests_per_s,
            false => doings.packets_per_s,
        }
    }
}

/// How a job's data flows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// Its processes differ, but all answer each other, and none is the master of the rest.
    Tree,
    /// A ring, an all-to-all, a pipeline, a master with workers, or several programs.
    Other,
    /// Pairs of processes that have only their program in common.
    Pairs,
}

pub(super) struct Job<'a> {
    pub members: Vec<Member<'a>>,
    pub shape: Shape,
    /// Its time on the wall clock, in order.
    pub slices: Vec<Stretch>,
}

/// The bytes that a process has sent to a peer, and has got from it. A peer that was not recorded is
/// told from others by its host, or else by the queue pair.
type Peers = BTreeMap<Result<usize, Result<Site, u64>>, [f64; 2]>;

fn peers(members: &[Member]) -> Vec<Peers> {
    let mut all = vec![Peers::new(); members.len()];
    for (index, member) in members.iter().enumerate() {
        for edge in &member.edges {
            let [sent, received, ..] = edge.channel.series.total;
            let peer = edge.to.ok_or(edge.site.ok_or(edge.channel.id));
            let own = all[index].entry(peer).or_default();
            own[0] += sent;
            // The target of a write does not see it.
            match edge.to {
                Some(to) => all[to].entry(Ok(index)).or_default()[1] += sent,
                None => own[1] += received,
            }
        }
    }
    all
}

/// Each peer that matters, with whether each direction does.
type Heavy = Vec<(Option<usize>, [bool; 2])>;

fn heavy(peers: &Peers) -> Heavy {
    let most = peers.values().flatten().copied().fold(0.0, f64::max);
    let each = (peers.iter()).map(|(peer, bytes)| (peer.ok(), bytes.map(|own| own > HEAVY * most)));
    each.filter(|(_, ways)| *ways != [false; 2]).collect()
}

impl<'a> Job<'a> {
    fn new(mut members: Vec<Member<'a>>) -> Self {
        let peers = peers(&members);
        let heavy = Vec::from_iter(peers.iter().map(heavy));
        let hasher = FixedState::default();
        let first = |(member, own): (&Member, &Vec<_>)| {
            hasher.hash_one((&member.rank.owner.name, own.len().min(3)))
        };
        let mut classes = Vec::from_iter(members.iter().zip(&heavy).map(first));
        let count = |classes: &[u64]| BTreeSet::from_iter(classes).len();
        // Two processes stay alike for as long as their peers are.
        for _ in 0..MAX_ROUNDS {
            let refine = |(index, own): (usize, &Heavy)| {
                let around = own
                    .iter()
                    .map(|(peer, ways)| (classes[peer.unwrap_or(index)], ways));
                hasher.hash_one((classes[index], BTreeSet::from_iter(around)))
            };
            let finer = Vec::from_iter(heavy.iter().enumerate().map(refine));
            if count(&finer) == count(&std::mem::replace(&mut classes, finer.clone())) {
                break;
            }
        }
        let is_one_program =
            (members.iter()).all(|own| own.rank.owner.name == members[0].rank.owner.name);
        let is_answered = |own: &Peers| {
            let busiest = own
                .values()
                .max_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])));
            busiest.is_some_and(|[sent, received]| sent.min(*received) > 0.0)
        };
        let is_chain = heavy.iter().all(|own| {
            let ways = [0, 1].map(|way| own.iter().filter(|(_, ways)| ways[way]).count());
            ways[0] <= 1 && ways[1] <= 1
        });
        let is_star = heavy.iter().filter(|own| own.len() > 1).count() <= 1;
        let is_tree = is_one_program && peers.iter().all(is_answered) && !is_chain && !is_star;
        let shape = match is_tree && count(&classes) > 1 {
            true => Shape::Tree,
            false => Shape::Other,
        };
        (members.iter_mut().zip(classes)).for_each(|(member, class)| member.class = class);
        Self {
            slices: slices(&members),
            members,
            shape,
        }
    }

    /// The jobs of one or two processes, taken together for each program that has several at one time.
    pub fn pairs(jobs: &[Self]) -> Vec<Self> {
        let mut programs = BTreeMap::<_, Vec<Member>>::new();
        for job in jobs.iter().filter(|job| job.members.len() <= 2) {
            let all = programs.entry(&job.members[0].rank.owner.name).or_default();
            let first = all.len();
            all.extend(job.members.iter().cloned());
            let edges = all[first..].iter_mut().flat_map(|member| &mut member.edges);
            edges.for_each(|edge| edge.to = edge.to.map(|to| first + to));
        }
        let several = programs.into_values().filter(|members| members.len() > 2);
        let job = |members: Vec<_>| Self {
            slices: slices(&members),
            members,
            shape: Shape::Pairs,
        };
        several.map(job).collect()
    }

    /// What its scheduler calls it, or else its program.
    pub fn name(&self) -> String {
        let owners = self.members.iter().map(|member| &member.rank.owner);
        let first = owners.min_by_key(|owner| owner.rank.unwrap_or(u32::MAX));
        first.map_or_else(String::new, |own| {
            scheduled_job(own).unwrap_or(own.name.clone())
        })
    }

    /// Whether each queue pair's other end was recorded too.
    pub fn is_whole(&self) -> bool {
        let mut edges = self.members.iter().flat_map(|member| &member.edges);
        self.members.len() > 1 && edges.all(|edge| edge.to.is_some() || edge.site.is_none())
    }
}

fn slices(members: &[Member]) -> Vec<Stretch> {
    Rank::slices(members.iter().map(|own| (own.rank, own.offset)))
}

fn root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

/// A host, and the id of a process there.
type Pid = (usize, u32);

/// Each process once, and the index among them of each that a recording has. Several recorders
/// of one machine may all see it. It is then taken from the one that traced it, or that has its device.
fn processes<'a>(
    topology: &Topology,
    views: &[View<'a>],
) -> (Vec<(At, &'a Rank)>, HashMap<Pid, usize>) {
    let all = views.iter().enumerate().flat_map(|(host, view)| {
        (view.ranks.iter().enumerate()).map(move |(index, rank)| ((host, index), rank))
    });
    let is_foreign = |&((host, _), rank): &(At, &Rank)| {
        let mut devices = topology.devices_of((host, rank.owner.pid));
        !devices.any(|at| topology.device(at).is_listed)
    };
    let mut all = Vec::from_iter(all.map(|own| (is_foreign(&own), own)));
    all.sort_by_key(|(is_foreign, (_, rank))| (!rank.is_traced(), *is_foreign));
    let (mut kept, mut indexes, mut known) = (
        Vec::<(At, &Rank)>::new(),
        HashMap::default(),
        HashMap::default(),
    );
    for (is_foreign, (at, rank)) in all {
        // Like hosts give out the same numbers, but no two QPs have the same peer.
        let key = |own: &'a Channel| (rank.owner.pid, &own.device, own.qpn, own.peer);
        let keys = Vec::from_iter(rank.channels.iter().map(key));
        let telling = keys.iter().filter(|key| is_foreign || key.3.is_some());
        let mut twins = telling.filter_map(|key| known.get(key).copied());
        let twin = twins.find(|&twin: &usize| topology.overlap(at.0, kept[twin].0 .0));
        indexes.insert((at.0, rank.owner.pid), twin.unwrap_or(kept.len()));
        if twin.is_none() {
            known.extend(keys.into_iter().map(|key| (key, kept.len())));
            kept.push((at, rank));
        }
    }
    (kept, indexes)
}

/// Processes are of one job if a queue pair joins them, or if their scheduler says so.
pub(super) fn all<'a>(topology: &Topology, views: &[View<'a>]) -> Vec<Job<'a>> {
    let (ranks, by_pid) = processes(topology, views);
    let member = |&(at @ (host, _), rank): &(At, &'a Rank)| {
        let edge = |channel: &'a Channel| {
            let way = topology.way_of(host, channel);
            let far_pid = way.far_end.and_then(|(host, link)| Some((host, link.pid?)));
            Edge {
                channel,
                to: far_pid.and_then(|key| by_pid.get(&key).copied()),
                near: way.near,
                far: way.far,
                site: channel.peer.map(|(to, _)| topology.site(host, to)),
            }
        };
        Member {
            at,
            rank,
            edges: rank.channels.iter().map(edge).collect(),
            class: 0,
            offset: topology.hosts[host].offset,
        }
    };
    let members = Vec::from_iter(ranks.iter().map(member));
    let (mut parents, mut named) = (Vec::from_iter(0..members.len()), HashMap::default());
    for (index, member) in members.iter().enumerate() {
        let (at, rank, edges) = (member.at, member.rank, &member.edges);
        // Where no peer can be told, ranks of one program are taken for one job.
        let is_lone_rank = edges
            .iter()
            .all(|edge| edge.to.is_none() && edge.site.is_none());
        let name = scheduled_job(&rank.owner)
            .or((is_lone_rank && rank.number().is_some()).then(|| rank.owner.name.clone()));
        let namesake = name.map(|name| *named.entry(name).or_insert(index));
        let namesake = namesake.filter(|&other| topology.overlap(at.0, members[other].at.0));
        for other in edges.iter().filter_map(|edge| edge.to).chain(namesake) {
            let (a, b) = (root(&mut parents, index), root(&mut parents, other));
            parents[a.max(b)] = a.min(b);
        }
    }
    let (mut groups, mut places) = (BTreeMap::<_, Vec<Member>>::new(), Vec::new());
    for (index, member) in members.into_iter().enumerate() {
        let group = groups.entry(root(&mut parents, index)).or_default();
        places.push(group.len());
        group.push(member);
    }
    let edges = groups.values_mut().flatten().flat_map(|own| &mut own.edges);
    edges.for_each(|edge| edge.to = edge.to.map(|to| places[to]));
    groups.into_values().map(Job::new).collect()
}
