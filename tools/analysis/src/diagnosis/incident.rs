// SPDX-License-Identifier: GPL-2.0

//! A tree of nodes, summed up so that its size does not grow with the number of victims.

use super::link::Placed;
use super::node::{Extent, Node};
use super::victims::Victims;
use crate::catalogue::STALL;
use crate::cause::{Depth, Place};
use crate::model::{AnomalyId, AnomalyKind, Kind, Severity};
use crate::units::SECOND;
use foldhash::HashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// More incidents than this of one kind and cause, on one host, are told as one.
const MAX_ALIKE: usize = 3;
const MAX_ALIKE_NAMES: usize = 100;
const MAX_DETAILS: usize = 8;

/// How many codes of one kind and cause are told apart.
const MAX_CODES: usize = 64;

/// What takes longer than this after a deliberate act has not recovered as it should.
pub(crate) const MAX_RECOVERY: u64 = 10 * SECOND;

/// What makes two nodes alike.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Likeness {
    host: usize,
    kind: &'static str,
    reason: &'static str,
    place: Place,
    subject: &'static str,
    code: Option<String>,
}

impl Likeness {
    fn of(host: usize, node: &Node) -> Self {
        Self {
            host,
            kind: node.kind.name,
            reason: node.cause.reason().name,
            place: node.place,
            subject: node.subject.kind.name(),
            code: node.code.clone(),
        }
    }
}

/// Nodes that are alike, and that are told as one line of a finding's evidence.
#[derive(Clone)]
pub(super) struct Detail {
    likeness: Likeness,
    pub host: usize,
    /// None if it is about the finding's own connection, or if `symptom` names its subject.
    pub title: Option<String>,
    pub symptom: String,
    pub others: u64,
}

/// What becomes one finding: a node, and those like it.
#[derive(Clone)]
pub(super) struct Entry {
    pub host: usize,
    /// The host at the other end, if that was recorded.
    pub far_host: Option<usize>,
    pub node: Node,
    /// Those of all its nodes.
    pub start: u64,
    pub end: u64,
    pub active: bool,
    pub alike: u64,
    pub alike_on: Vec<String>,
    pub details: Vec<Detail>,
}

impl Entry {
    fn new(placed: &Placed) -> Self {
        Self {
            host: placed.position.host,
            far_host: placed.position.far_host(),
            node: Node {
                anomalies: Vec::new(),
                ..placed.node.clone()
            },
            start: placed.node.start,
            end: placed.node.end,
            active: placed.node.active,
            alike: 0,
            alike_on: Vec::new(),
            details: Vec::new(),
        }
    }

    fn likeness(&self) -> Likeness {
        Likeness::of(self.host, &self.node)
    }

    fn add_alike(&mut self, other: Self) {
        self.alike += 1 + other.alike;
        (self.end, self.active) = (self.end.max(other.end), self.active || other.active);
        for name in [other.node.subject.name].into_iter().chain(other.alike_on) {
            if self.alike_on.len() < MAX_ALIKE_NAMES && !self.alike_on.contains(&name) {
                self.alike_on.push(name);
            }
        }
    }

    fn add_detail(&mut self, placed: &Placed) {
        let (node, host) = (&placed.node, placed.position.host);
        if node.origin() == Some(AnomalyKind::Blocked) {
            // The incident names those threads among its victims.
            return;
        }
        let is_own = placed.subject() == (self.host, self.node.subject.id);
        if is_own && node.severity <= self.node.severity.min(Severity::Warning) {
            (self.start, self.end) = (self.start.min(node.start), self.end.max(node.end));
            self.active |= node.active;
        }
        let mut likeness = Likeness::of(host, node);
        if node.subject.kind == Kind::DEVICE {
            likeness.code = Some(format!("{:?} {}", node.code, node.subject.name));
        }
        let has_room = self.details.len() < MAX_DETAILS;
        let is_named = is_own || [Kind::DEVICE, Kind::PROCESS].contains(&node.subject.kind);
        let is_same = |known: &&mut Detail| {
            known.likeness == likeness
                || is_named && (known.host, &known.symptom) == (host, &node.symptom)
        };
        match self.details.iter_mut().find(is_same) {
            Some(known) => known.others += 1,
            None if has_room => self.details.push(Detail {
                likeness,
                host,
                title: (!is_named).then(|| node.subject.title()),
                symptom: node.symptom.clone(),
                others: 0,
            }),
            None => {}
        }
    }
}

#[derive(Clone)]
pub(crate) struct Incident {
    /// The root, and then its effects.
    pub(super) entries: Vec<Entry>,
    pub(super) severity: Severity,
    pub(super) victims: Victims,
    /// How many incidents it stands for.
    count: u64,
    /// When its last node ended, and whether any goes on.
    pub end: u64,
    pub active: bool,
    pub anomalies: Vec<AnomalyId>,
}

impl Placed<'_> {
    fn subject(&self) -> (usize, u64) {
        (self.position.host, self.node.subject.id)
    }

    /// Whether it is only evidence, and no finding of its own, now that it has a cause. `told` is a
    /// deeper node of the same incident and subject.
    fn is_detail(&self, told: Option<&Self>) -> bool {
        use AnomalyKind::{
            CounterRose, Degraded, Flushed, Logged, Slow, Standstill, WaitedTooLong,
        };
        let (node, kind) = (&self.node, self.node.origin());
        let is_wait = matches!(kind, Some(WaitedTooLong | Standstill | Slow | Flushed));
        node.depth() == Depth::Sign
            || node.severity == Severity::Note
            || matches!(kind, Some(CounterRose | Degraded | Logged))
            || !self.position.carried.is_empty()
            || told.is_some_and(|told| is_wait || told.node.cause.reason() == node.cause.reason())
    }
}

impl Incident {
    pub(super) fn all(nodes: Vec<Placed>, parents: &[Option<usize>]) -> Vec<Self> {
        // A parent comes before its children, unless it is a root or was one.
        let (mut roots, mut trees) = (Vec::from_iter(0..nodes.len()), BTreeMap::<_, Vec<_>>::new());
        for (index, parent) in parents.iter().enumerate() {
            if let Some(parent) = *parent {
                roots[index] = roots[parent];
                while let Some(above) = parents[roots[index]] {
                    roots[index] = above;
                }
            }
            trees
                .entry(roots[index])
                .or_default()
                .extend(parent.map(|_| &nodes[index]));
        }
        let trees = trees
            .into_iter()
            .map(|(root, effects)| Self::new(&nodes[root], effects));
        trees
            .filter(|own| !own.entries[0].node.is_background || own.severity != Severity::Note)
            .collect()
    }

    /// `effects` come the deepest first.
    fn new(root: &Placed, effects: Vec<&Placed>) -> Self {
        let all = || [root].into_iter().chain(effects.iter().copied());
        let (mut details, mut findings) = (Vec::new(), vec![root]);
        let (mut entries, mut told) = (
            vec![Entry::new(root)],
            HashMap::from_iter([(root.subject(), root)]),
        );
        for &effect in &effects {
            if effect.is_detail(told.get(&effect.subject()).copied()) {
                details.push(effect);
            } else {
                told.entry(effect.subject()).or_insert(effect);
                findings.push(effect);
            }
        }
        // A fault of a transport is told of the mount or the disk that suffered from it.
        let is_user = |own: &&Placed| {
            own.position.host == root.position.host && own.node.subject.kind.protocol().is_some()
        };
        if let Some(at) = findings
            .iter()
            .position(is_user)
            .filter(|_| root.node.subject.is_transport())
        {
            let user = findings.remove(at);
            entries[0] = Entry {
                node: user
                    .node
                    .because(root.node.cause.clone())
                    .at(root.node.place),
                ..Entry::new(user)
            };
            details.insert(0, std::mem::replace(&mut findings[0], user));
        }

        let mut by_likeness = HashMap::from_iter([(entries[0].likeness(), 0)]);
        let mut by_subject =
            HashMap::from_iter([((entries[0].host, entries[0].node.subject.id), 0)]);
        let mut by_host = HashMap::from_iter([(entries[0].host, 0)]);
        let findings_first = findings[1..]
            .iter()
            .map(|own| (own, false))
            .chain(details.iter().map(|own| (own, true)));
        for (&placed, is_detail) in findings_first {
            let (host, subject) = (placed.position.host, placed.subject());
            let is_note = placed.node.severity == Severity::Note;
            // A host that suffered has a finding, even if it has only by-products to show.
            let holder = by_subject
                .get(&subject)
                .or(by_host.get(&host))
                .or(is_note.then_some(&0));
            let likeness = Likeness::of(host, &placed.node);
            let is_twin = |&at: &usize| {
                entries[at].node.subject.id != subject.1
                    && placed.node.subject.kind != Kind::DEVICE
                    && !placed.node.subject.is_transport()
            };
            match (
                by_likeness
                    .get(&likeness)
                    .copied()
                    .filter(|at| !is_detail || is_twin(at)),
                holder,
            ) {
                (Some(at), _) => {
                    entries[at].add_alike(Entry::new(placed));
                    by_subject.entry(subject).or_insert(at);
                }
                (None, Some(&at)) if is_detail => entries[at].add_detail(placed),
                _ => {
                    by_likeness.insert(likeness, entries.len());
                    by_subject.entry(subject).or_insert(entries.len());
                    by_host.entry(host).or_insert(entries.len());
                    entries.push(Entry::new(placed));
                }
            }
        }

        let suffers = |own: &&Placed| own.node.active && own.node.severity != Severity::Note;
        let gravest = |nodes: &[&Placed]| nodes.iter().map(|own| own.node.severity).min();
        let has_recovered =
            !effects.iter().any(suffers) && all().all(|own| own.end - own.start <= MAX_RECOVERY);
        // The queue pairs of a connection fail whenever it ends, however harmlessly.
        let is_user = root.node.subject.kind.protocol().is_some();
        details.retain(|own| !(is_user && own.node.subject.is_transport()));
        let is_stall = |own: &&Placed| {
            own.subject() == root.subject() && own.node.kind.name == STALL.name && own.node.active
        };
        let severity = match gravest(&findings) {
            _ if root.node.cause.role().is_deliberate && has_recovered => Severity::Note,
            Some(Severity::Note) | None => gravest(&details).unwrap_or(Severity::Note),
            // A known cause is as grave as the wait that it explains.
            Some(_) if root.node.depth() >= Depth::Likely && details.iter().any(is_stall) => {
                Severity::Error
            }
            Some(severity) => severity,
        };
        let mut victims = Victims::default();
        all().for_each(|own| victims.add(&own.node.victims));
        Self {
            entries,
            severity,
            victims,
            count: 1,
            end: all().map(|own| own.node.end).fold(0, u64::max),
            active: all().any(|own| own.node.active),
            anomalies: all()
                .flat_map(|own| own.node.anomalies.iter().copied())
                .collect(),
        }
    }

    /// One host's incident, when that host has this index among several.
    pub fn on(mut self, host: usize) -> Self {
        for entry in &mut self.entries {
            (entry.host, entry.far_host) = (host, entry.far_host.map(|_| host));
            entry
                .details
                .iter_mut()
                .for_each(|detail| detail.host = host);
        }
        self
    }

    pub fn start(&self) -> u64 {
        self.entries[0].start
    }

    /// The hosts on which it has findings, in order.
    pub(super) fn hosts(&self) -> Vec<usize> {
        let mut hosts = Vec::from_iter(self.entries.iter().map(|entry| entry.host));
        hosts.sort_unstable();
        hosts.dedup();
        hosts
    }

    /// The least for the incident that did most harm: to most hosts, and then to most connections.
    pub(super) fn harm(&self) -> impl Ord {
        let is_job = matches!(
            self.entries[0].node.extent,
            Extent::Job(_) | Extent::Ranks(..)
        );
        let harmed: u64 = self.entries.iter().map(|entry| 1 + entry.alike).sum();
        (
            self.severity,
            Reverse((is_job, self.hosts().len(), harmed / self.count)),
        )
    }

    fn add_alike(&mut self, other: Self) {
        (self.count, self.end) = (self.count + other.count, self.end.max(other.end));
        self.victims.add(&other.victims);
        for entry in other.entries {
            let has_room = self.entries.len() < MAX_CODES;
            match self
                .entries
                .iter()
                .position(|own| own.likeness() == entry.likeness())
            {
                Some(at) => self.entries[at].add_alike(entry),
                None if has_room => self.entries.push(entry),
                None => self.entries[0].alike += 1 + entry.alike,
            }
        }
    }
}

/// Tells many incidents of one kind and cause as the first of them. What holds now is kept apart
/// from what has ended. The result may be folded again, together with later incidents.
pub(crate) fn fold(mut incidents: Vec<Incident>) -> Vec<Incident> {
    incidents.sort_by_key(Incident::start);
    let (mut folded, mut kinds) = (Vec::new(), BTreeMap::<_, BTreeMap<_, Vec<Incident>>>::new());
    for incident in incidents {
        if incident.hosts().len() > 1 {
            folded.push(incident);
            continue;
        }
        let mut likeness = incident.entries[0].likeness();
        let code = likeness.code.take();
        let codes = kinds
            .entry((likeness, incident.severity, incident.active))
            .or_default();
        let fits = codes.len() < MAX_CODES || codes.contains_key(&code);
        codes
            .entry(code.filter(|_| fits))
            .or_default()
            .push(incident);
    }
    for mut group in kinds.into_values().flat_map(BTreeMap::into_values) {
        let most = if group[0].severity == Severity::Note {
            1
        } else {
            MAX_ALIKE
        };
        if group.len() > most || group.iter().any(|incident| incident.count > 1) {
            group
                .split_off(1)
                .into_iter()
                .for_each(|other| group[0].add_alike(other));
        }
        folded.append(&mut group);
    }
    folded
}
