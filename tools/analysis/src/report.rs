// SPDX-License-Identifier: GPL-2.0

//! One host's conclusions, and how far they can be trusted.

use crate::catalogue::{Metric, Schema};
use crate::diagnosis::hang::{self, View};
use crate::diagnosis::rpcs::{Calls, Rpcs};
use crate::diagnosis::{self, fold, speed, Finding, Hang, Incident, Joined, Node};
use crate::history::Earlier;
use crate::inventory::Inventory;
use crate::model::{Coverage, Exchanges, Kind, Life, Model, Rail, Rank, Row, Severity};
use crate::packets::Packets;
use crate::storage::{Profile, PROFILE};
use crate::topology::{Host, Recorded, Topology};
use crate::Histogram;
use foldhash::HashSet;
use serde::Serialize;
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// A user's traffic was seen, all of it and for the whole time, and no anomaly is left.
    Healthy,
    /// There is no finding, but there was no traffic, or a fault could have gone unseen.
    Unknown,
    Problems,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Healthy => "healthy",
            Self::Unknown => "unknown",
            Self::Problems => "problems",
        }
    }
}

/// A subsystem's own JSON lines of one type.
#[derive(Clone, Debug)]
pub struct Table {
    pub schema: &'static Schema,
    pub rows: Vec<serde_json::Value>,
}

impl Table {
    pub(crate) fn new<T: Serialize>(schema: &'static Schema, rows: &[T]) -> Self {
        let rows = rows.iter().filter_map(|row| serde_json::to_value(row).ok());
        let rows = rows.collect();
        Self { schema, rows }
    }
}

/// The value of a subsystem's own counter, for one target.
#[derive(Clone, Debug)]
pub struct Measure {
    pub metric: &'static Metric,
    pub kind: Kind,
    pub target: String,
    pub value: f64,
}

/// What the diagnosis needs of a host, which a report keeps for the sake of other hosts' reports.
#[derive(Clone)]
struct Observed {
    host: Host,
    view: View,
    called: Exchanges,
    served: Exchanges,
    nodes: Vec<Node>,
    /// What it shows by itself of slow jobs. With other hosts, they are sought anew.
    slowdowns: Vec<Node>,
    /// The incidents whose anomalies have been dropped.
    settled: Vec<Incident>,
    saw_traffic: bool,
}

#[derive(Clone)]
pub struct Report {
    pub host: String,
    /// What to add to a time to get nanoseconds since 1970.
    pub wall_offset: Option<u64>,
    pub start: u64,
    pub end: u64,
    /// Each incident's root and then its effects, the gravest incident first.
    pub findings: Vec<Finding>,
    /// What was noticed and did no harm.
    pub notes: Vec<Finding>,
    /// The busiest first, within each kind.
    pub connections: Vec<Row>,
    pub packets: Vec<Packets>,
    /// The processes that have used RDMA and the devices, each over time.
    pub ranks: Vec<Rank>,
    pub rails: Vec<Rail>,
    pub tables: Vec<Table>,
    pub profiles: Vec<Profile>,
    /// What the recordings of its servers add.
    pub joined: Vec<Joined>,
    pub measures: Vec<Measure>,
    pub coverage: Coverage,
    /// Empty if the recording is older than that.
    pub inventory: Inventory,
    observed: Observed,
}

impl Report {
    pub(crate) fn new(
        host: &str,
        model: &Model,
        nodes: Vec<Node>,
        settled: Vec<Incident>,
        coverage: Coverage,
    ) -> Self {
        let listed = model.lives.all().filter(|life| life.listed);
        let mut connections: Vec<_> = listed.map(Life::row).collect();
        connections.sort_by_cached_key(|row| {
            let connection = &row.connection;
            (
                connection.kind,
                Reverse(row.ops + row.receives),
                connection.id,
            )
        });
        let same_kind = |a: &Row, b: &Row| a.connection.kind == b.connection.kind;
        connections.chunk_by_mut(same_kind).for_each(share_tail);
        Self {
            host: host.into(),
            wall_offset: None,
            start: model.start,
            end: model.now,
            findings: Vec::new(),
            notes: Vec::new(),
            connections,
            packets: Packets::all(model),
            ranks: Vec::new(),
            rails: Vec::new(),
            tables: Vec::new(),
            profiles: Vec::new(),
            joined: Vec::new(),
            measures: Vec::new(),
            coverage,
            inventory: Inventory::of(&model.host),
            observed: Observed {
                host: Host::of(model),
                view: View::for_others(model),
                called: model.called.clone(),
                served: model.served.clone(),
                nodes,
                slowdowns: Vec::new(),
                settled,
                saw_traffic: model.saw_traffic(),
            },
        }
    }

    /// Diagnoses the host by itself. `slowdowns` are those that its earlier reports have had.
    pub(crate) fn conclude(&mut self, slowdowns: &mut Vec<Node>) {
        let reports = std::slice::from_mut(self);
        let found = find_slowdowns(reports).into_iter();
        speed::remember(slowdowns, found.map(|(_, node)| node));
        reports[0].observed.slowdowns.clone_from(slowdowns);
        link_hosts(reports);
    }

    pub fn verdict(&self) -> Verdict {
        match self.findings.is_empty() {
            false => Verdict::Problems,
            true if self.observed.saw_traffic && self.coverage.is_complete() => Verdict::Healthy,
            true => Verdict::Unknown,
        }
    }

    /// The root of each incident that began on this host.
    pub fn roots(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.findings
            .iter()
            .filter(|finding| finding.caused_by.is_none())
    }

    /// The root of a finding's incident, or the finding itself if the root is another host's.
    pub fn root_of<'a>(&'a self, finding: &'a Finding) -> &'a Finding {
        self.roots()
            .find(|root| Some(root.id) == finding.caused_by)
            .unwrap_or(finding)
    }

    /// The incidents that go on or have lately ended, each by itself however many are alike.
    pub fn recent_incidents(&self) -> Vec<Earlier> {
        if self.findings.is_empty() {
            return Vec::new();
        }
        let topology = Topology::new(vec![self.recorded()]);
        let nodes = self.observed.nodes.iter().chain(&self.observed.slowdowns);
        let nodes = nodes.map(|node| (0, node.clone()));
        let rendered = diagnosis::render(
            &topology,
            diagnosis::incidents(&topology, &Calls::default(), nodes),
        );
        let all = rendered.findings.iter().map(|(_, finding)| finding);
        let all = Vec::from_iter(all.filter(|finding| finding.severity != Severity::Note));
        let incidents = all.chunk_by(|_, next| next.caused_by.is_some());
        incidents
            .map(|own| Earlier::of(own[0], &own[1..], self.wall(0)))
            .collect()
    }

    #[cfg(test)]
    pub(crate) fn nodes_mut(&mut self) -> &mut [Node] {
        &mut self.observed.nodes
    }

    fn recorded(&self) -> Recorded<'_> {
        Recorded {
            name: &self.host,
            offset: self.wall(0),
            host: &self.observed.host,
        }
    }

    /// Whether the two recordings have a time in common, without which they are not compared.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.recorded().overlaps(&other.recorded())
    }

    pub(crate) fn add_profiles(&mut self, profiles: impl Iterator<Item = Profile>) {
        let profiles: Vec<_> = profiles.collect();
        self.tables.push(Table::new(&PROFILE, &profiles));
        self.profiles.extend(profiles);
    }

    /// Keeps what is about this kind of connection and the causes of that, for a view that gives no verdict.
    pub fn keep_only(&mut self, kind: Kind) {
        self.connections.retain(|row| row.connection.kind == kind);
        let is_of_kind = |finding: &Finding| finding.connection.kind == kind;
        let all = self.findings.iter().chain(&self.notes);
        let roots =
            HashSet::from_iter(all.filter_map(|own| own.caused_by.filter(|_| is_of_kind(own))));
        for findings in [&mut self.findings, &mut self.notes] {
            findings.retain(|own| is_of_kind(own) || roots.contains(&own.id));
        }
    }

    /// The connection with most of the slowest operations and its share of them, in the kind whose
    /// operations are the slowest. None if that kind has only one connection.
    pub fn tail_owner(&self) -> Option<(&Row, f64)> {
        let used = self
            .connections
            .iter()
            .filter(|row| !row.connection.is_management());
        let slowest = used.clone().max_by_key(|row| row.p99_ns)?.connection.kind;
        let rows = used.filter(|row| row.connection.kind == slowest);
        let shares = rows.filter_map(|row| Some((row, row.tail_share?)));
        // All of the tail may be a management QP's.
        let shares = shares.filter(|(_, share)| *share > 0.0);
        shares.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// A time on the clock that all hosts share, if this one's is known.
    pub fn wall(&self, time: u64) -> u64 {
        time.saturating_add(self.wall_offset.unwrap_or(0))
    }
}

/// Joins the NFS clients' RPCs to their servers', which puts those hosts on one clock.
fn join_rpcs(reports: &mut [Report]) -> Calls {
    let mut offsets = Vec::from_iter(reports.iter().map(|report| report.wall_offset));
    let rpcs = reports.iter().map(|report| Rpcs {
        host: &report.host,
        called: &report.observed.called,
        served: &report.observed.served,
    });
    let (calls, joined) = Calls::join(&Vec::from_iter(rpcs), &mut offsets);
    reports
        .iter_mut()
        .zip(offsets)
        .for_each(|(report, offset)| report.wall_offset = offset);
    joined
        .into_iter()
        .for_each(|(client, joined)| reports[client].joined.push(joined));
    calls
}

/// Tells each rank its job, and returns the nodes of those that are slow, each with its host.
fn find_slowdowns(reports: &mut [Report]) -> Vec<(usize, Node)> {
    if reports
        .iter()
        .all(|own| own.ranks.is_empty() && own.observed.nodes.is_empty())
    {
        return Vec::new();
    }
    let topology = Topology::new(reports.iter().map(Report::recorded).collect());
    let views = reports.iter().map(|own| speed::View {
        ranks: &own.ranks,
        rails: &own.rails,
        profiles: &own.profiles,
        nodes: &own.observed.nodes,
    });
    let found = speed::examine(&topology, &Vec::from_iter(views));
    let ranks = reports.iter_mut().flat_map(|report| &mut report.ranks);
    ranks.for_each(|rank| rank.job.0 = 0);
    for (number, (name, members)) in (1..).zip(found.jobs) {
        for (host, index) in members {
            reports[host].ranks[index].job = (number, name.clone());
        }
    }
    // The others are in another recording too.
    for report in reports {
        report.ranks.retain(|rank| rank.job.0 != 0);
    }
    found.nodes
}

/// Diagnoses the hosts together, and gives each its part of the findings. If a job stands still
/// across them, this returns who waits for whom.
pub fn link_hosts(reports: &mut [Report]) -> Option<Hang> {
    let is_fleet = reports.len() > 1;
    let calls = if is_fleet {
        join_rpcs(reports)
    } else {
        Calls::default()
    };
    let slowdowns = match &mut *reports {
        [alone] => Vec::from_iter(
            alone
                .observed
                .slowdowns
                .iter()
                .map(|node| (0, node.clone())),
        ),
        reports => find_slowdowns(reports),
    };
    let hosts = || reports.iter().map(|report| &report.observed).enumerate();
    let is_quiet = |own: &Observed| own.nodes.is_empty() && own.settled.is_empty();
    if !is_fleet && slowdowns.is_empty() && hosts().all(|(_, own)| is_quiet(own)) {
        return None;
    }
    let topology = Topology::new(reports.iter().map(Report::recorded).collect());
    // One host's standstills were noticed while it was watched.
    let views = Vec::from_iter(hosts().map(|(_, own)| &own.view));
    let job = match is_fleet {
        true => hang::follow(&topology.hosts, views),
        false => Default::default(),
    };
    let nodes =
        hosts().flat_map(|(host, own)| own.nodes.iter().map(move |node| (host, node.clone())));
    let waiting = Vec::from_iter(
        slowdowns
            .iter()
            .flat_map(|(_, node)| speed::waiting_hosts(node)),
    );
    let nodes = nodes.chain(job.nodes).chain(slowdowns);
    let mut incidents = diagnosis::incidents(&topology, &calls, nodes);
    incidents.extend(hosts().flat_map(|(host, own)| {
        own.settled
            .iter()
            .map(move |incident| incident.clone().on(host))
    }));
    let rendered = diagnosis::render(&topology, fold(incidents));

    for report in reports.iter_mut() {
        (report.findings, report.notes) = Default::default();
    }
    for (host, finding) in rendered.findings {
        match finding.severity {
            Severity::Note => reports[host].notes.push(finding),
            _ => reports[host].findings.push(finding),
        }
    }
    let mut caveats = job.caveats;
    for host in rendered
        .suspects
        .into_iter()
        .filter(|&host| reports[host].findings.is_empty())
    {
        let name = &reports[host].host;
        caveats.entry(host).or_insert_with(|| {
            format!("An incident points at {name}, though its own recording shows no fault.")
        });
    }
    for host in waiting
        .into_iter()
        .filter(|&host| reports[host].findings.is_empty())
    {
        let caveat = || "Its part of a job waits for a slow rank or link elsewhere.".into();
        caveats.entry(host).or_insert_with(caveat);
    }
    for (host, caveat) in caveats {
        let Report { coverage, end, .. } = &mut reports[host];
        coverage.add_caveat(*end, caveat);
    }
    job.hang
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
