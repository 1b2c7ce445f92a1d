// SPDX-License-Identifier: GPL-2.0

//! One host's conclusions, and how far they can be trusted.

use crate::sample::Sample;
use crate::{finding, units, Finding, Histogram, Kind, Negotiation, Place, Regions, Row, Severity};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// There was traffic, all of it was seen, and nothing was wrong.
    Healthy,
    /// Nothing was found, but that shows nothing.
    Unknown,
    Problems,
}

/// What was seen and what was not.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    pub events: u64,
    /// The events that the analysis has a use for.
    #[serde(skip)]
    pub understood: u64,
    #[serde(skip)]
    pub samples: u64,
    /// Events that did not fit the kernel's ring buffer.
    pub lost: u64,
    /// The module's own counters of what it missed, evicted, truncated or dropped.
    pub module_losses: BTreeMap<String, u64>,
    /// Outstanding requests that the analysis had no room for.
    pub evicted: u64,
    /// Events of connections beyond the limit.
    pub untracked: u64,
    /// Other reasons for doubt, in sentences.
    pub caveats: Vec<String>,
    /// The recorder's own count of `lost`, which the pages' counts are a part of.
    #[serde(skip)]
    pub lost_in_all: u64,
}

impl Coverage {
    pub(crate) fn sample(&mut self, sample: &Sample) {
        self.samples += 1;
        self.lost_in_all = self.lost_in_all.max(sample.lost);
        self.module_losses.clone_from(&sample.losses);
        for caveat in &sample.blind {
            if self.caveats.len() < 64 && !self.caveats.contains(caveat) {
                self.caveats.push(caveat.clone());
            }
        }
    }

    pub fn is_complete(&self) -> bool {
        self.lost == 0
            && self.evicted == 0
            && self.untracked == 0
            && self.module_losses.is_empty()
            && self.caveats.is_empty()
    }

    /// The counts on one line.
    pub fn line(&self) -> String {
        let (evicted, other): (Vec<_>, Vec<_>) =
            (self.module_losses.iter()).partition(|(name, _)| name.ends_with("evicted"));
        let evicted = (evicted.iter()).fold(self.evicted, |sum, (_, n)| sum.saturating_add(**n));
        let mut line = format!(
            "{}, {} lost, {} evicted",
            units::count(self.events, "event"),
            units::number(self.lost),
            units::number(evicted)
        );
        for (name, count) in other {
            line += &format!(", {name} {}", units::number(*count));
        }
        if self.untracked > 0 {
            let count = units::number(self.untracked);
            line += &format!(", {count} beyond --max-connections");
        }
        line
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub host: String,
    /// What to add to a time to get nanoseconds since 1970.
    pub wall_offset: Option<u64>,
    pub start: u64,
    pub end: u64,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// The busiest first, within each kind.
    pub connections: Vec<Row>,
    pub regions: Vec<Regions>,
    pub negotiations: Vec<Negotiation>,
    pub coverage: Coverage,
}

impl Report {
    pub(crate) fn new(start: u64, end: u64, mut coverage: Coverage) -> Self {
        coverage.lost = coverage.lost.max(coverage.lost_in_all);
        Self {
            host: String::new(),
            wall_offset: None,
            start,
            end,
            verdict: Verdict::Unknown,
            findings: Vec::new(),
            connections: Vec::new(),
            regions: Vec::new(),
            negotiations: Vec::new(),
            coverage,
        }
    }

    pub fn saw_traffic(&self) -> bool {
        let busy = |row: &Row| row.ops + row.receives > 0;
        self.connections.iter().any(busy) || !self.negotiations.is_empty()
    }

    pub(crate) fn conclude(&mut self) {
        self.findings = finding::condense(std::mem::take(&mut self.findings));
        self.verdict = if !self.findings.is_empty() {
            Verdict::Problems
        } else if self.saw_traffic() && self.coverage.is_complete() {
            Verdict::Healthy
        } else {
            Verdict::Unknown
        };
        self.connections
            .sort_by_key(|row| (row.connection.kind, !(row.ops + row.receives)));
        let same_kind = |a: &Row, b: &Row| a.connection.kind == b.connection.kind;
        self.connections
            .chunk_by_mut(same_kind)
            .for_each(share_tail);
    }

    /// For each kind with several connections, the one with most of the slowest operations.
    pub fn tail_owners(&self) -> impl Iterator<Item = (&Row, f64)> {
        Kind::BUSY.into_iter().filter_map(|kind| {
            let rows = self.connections.iter();
            let rows = rows.filter(|row| row.connection.kind == kind);
            let shares = rows.filter_map(|row| Some((row, row.tail_share?)));
            shares.max_by(|a, b| a.1.total_cmp(&b.1))
        })
    }

    /// A time on the clock that all hosts share, if this one's is known.
    pub fn wall(&self, time: u64) -> u64 {
        time.saturating_add(self.wall_offset.unwrap_or(0))
    }
}

fn share_tail(rows: &mut [Row]) {
    let mut all = Histogram::default();
    rows.iter().for_each(|row| all.add(&row.latency));
    let several = rows.iter().filter(|row| row.latency.count > 0).count() > 1;
    let Some(p99) = all.percentile(99.0).filter(|_| several) else {
        return;
    };
    let slow = |latency: &Histogram| (latency.count - latency.below(p99)) as f64;
    for row in rows {
        row.tail_share = Some(slow(&row.latency) / slow(&all));
    }
}

/// Adds to each finding what its peer saw, where the peer was recorded too.
pub fn link_hosts(reports: &mut [Report]) {
    if reports.len() < 2 {
        return;
    }
    let alone = reports.to_vec();
    for (index, report) in reports.iter_mut().enumerate() {
        for (_, other) in alone.iter().enumerate().filter(|(at, _)| *at != index) {
            let connections = other.connections.iter().map(|row| &row.connection);
            let addresses: BTreeSet<_> = connections.filter_map(|c| c.local.as_ref()).collect();
            for finding in &mut report.findings {
                let own = &finding.connection;
                let is_peer = match &own.peer {
                    Some(peer) => addresses.contains(peer),
                    None => other.connections.iter().any(|row| {
                        let theirs = &row.connection;
                        own.peer_qpn.is_some()
                            && (theirs.qpn, theirs.peer_qpn) == (own.peer_qpn, own.qpn)
                    }),
                };
                if is_peer {
                    add_peers_view(finding, other);
                }
            }
        }
    }
}

fn add_peers_view(finding: &mut Finding, peer: &Report) {
    let own = &finding.connection;
    let related = |theirs: &&Finding| {
        let theirs = &theirs.connection;
        let agree = |a: Option<u32>, b: Option<u32>| a.is_none() || b.is_none() || a == b;
        agree(theirs.qpn, own.peer_qpn)
            && (theirs.peer.is_none() || own.local.is_none() || theirs.peer == own.local)
    };
    let errors = peer.findings.iter();
    let mut errors = errors.filter(|theirs| theirs.severity == Severity::Error);
    let host = &peer.host;
    finding.next.retain(|advice| advice != finding::RECORD_PEER);
    let Some(theirs) = errors.find(related) else {
        let sentence = format!("The peer, {host}, recorded no error of its own.");
        return finding.evidence.push(sentence);
    };
    let sentence = format!("The peer, {host}, recorded: {}", theirs.summary);
    finding.evidence.push(sentence);
    if matches!(finding.points_at, Place::FabricOrPeer | Place::Unknown) {
        finding.points_at = match theirs.points_at {
            Place::ThisHost => Place::Peer,
            // Each end is running and cannot reach the other.
            Place::Fabric | Place::FabricOrPeer => Place::Fabric,
            Place::Peer | Place::Unknown => finding.points_at,
        };
    }
}
