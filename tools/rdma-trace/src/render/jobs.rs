// SPDX-License-Identifier: GPL-2.0

//! Jobs and their ranks, and throughput over time.

use super::table::Table;
use crate::output::{Out, Tone};
use rdma_trace_analysis::units::{self, number};
use rdma_trace_analysis::{Doings, Rail, Rank, Report, Stretch};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io;

/// A job with fewer ranks has no table, unless it is slow.
const MIN_RANKS: usize = 3;

pub struct Job<'a> {
    pub name: &'a str,
    /// In the order of their numbers, each with its host.
    pub ranks: Vec<(&'a Report, &'a Rank)>,
}

/// A rate over time.
pub struct Curve {
    pub name: String,
    /// Whether it is of bytes, and not of packets.
    in_bytes: bool,
    /// Each on the wall clock.
    pub points: Vec<(Stretch, f64)>,
}

impl Curve {
    pub fn of_device(report: &Report, rail: &Rail) -> Self {
        let slices = rail.slices((report.start, report.end)).into_iter();
        let loads = slices.filter_map(|own| Some((own, rail.during(own)?)));
        let loads = Vec::from_iter(
            loads.map(|(own, load)| ((report.wall(own.0), report.wall(own.1)), load)),
        );
        let in_bytes = loads.iter().any(|(_, load)| load.bytes_per_s != [0.0; 2]);
        let points = loads.into_iter().map(|(stretch, load)| {
            let [sent, received] = if in_bytes {
                load.bytes_per_s
            } else {
                load.packets_per_s
            };
            (stretch, sent + received)
        });
        Self {
            name: format!("device {}", rail.device),
            in_bytes,
            points: points.collect(),
        }
    }

    pub fn rate(&self, value: f64) -> String {
        match self.in_bytes {
            true => format!("{}/s", units::bytes(value as u64)),
            false => format!("{} packets/s", number(value.round() as u64)),
        }
    }
}

/// What a rank did in a stretch of the wall clock.
pub fn during((report, rank): (&Report, &Rank), (start, end): Stretch) -> Option<Doings> {
    let offset = report.wall(0);
    rank.during((start.saturating_sub(offset), end.saturating_sub(offset)))
}

impl<'a> Job<'a> {
    /// The largest first.
    pub fn all(reports: &'a [Report]) -> Vec<Self> {
        let mut jobs = BTreeMap::<_, Vec<_>>::new();
        for report in reports {
            for rank in &report.ranks {
                jobs.entry(&rank.job).or_default().push((report, rank));
            }
        }
        let mut jobs = Vec::from_iter(jobs.into_iter().map(|((_, name), mut ranks)| {
            ranks.sort_by_key(|(_, rank)| rank.number());
            Self { name, ranks }
        }));
        jobs.sort_by_key(|job| !job.ranks.len());
        jobs
    }

    /// Its time on the wall clock.
    pub fn slices(&self) -> Vec<Stretch> {
        Rank::slices(
            self.ranks
                .iter()
                .map(|(report, rank)| (*rank, report.wall(0))),
        )
    }

    /// What its ranks send and receive together.
    pub fn curve(&self) -> Curve {
        let in_bytes = self.ranks.iter().all(|(_, rank)| rank.is_traced());
        let point = |stretch| {
            let each = self.ranks.iter().filter_map(|&own| during(own, stretch));
            let rates = each.map(|own| {
                if in_bytes {
                    own.bytes_per_s
                } else {
                    own.packets_per_s
                }
            });
            Some((stretch, rates.reduce(|sum, rate| sum + rate)?))
        };
        Curve {
            name: match self.ranks[..] {
                [(_, only)] if only.process.name.starts_with(self.name) => {
                    only.process.name.clone()
                }
                _ => format!(
                    "{}, {}",
                    self.name,
                    units::count(self.ranks.len() as u64, "rank")
                ),
            },
            in_bytes,
            points: self.slices().into_iter().filter_map(point).collect(),
        }
    }
}

pub const SHARES: [&str; 6] = [
    "COMPUTING",
    "PEER",
    "WIRE",
    "NO CPU",
    "THROTTLED",
    "BLOCKED",
];

/// The percentages under [`SHARES`].
pub fn shares(own: &Doings) -> [Option<String>; 6] {
    let split = own.split.map(|split| [split.own(), split.peer, split.wire]);
    let [computing, peer, wire] = [0, 1, 2].map(|at| split.map(|split| split[at]));
    // An older recording has nothing from the scheduler, which is not to say that nothing held the rank up.
    let is_known = own.running + own.queued + own.blocked > 0.0;
    let held = [own.queued - own.throttled, own.throttled, own.blocked];
    let held = held.map(|share| is_known.then_some(share));
    [computing, peer, wire, held[0], held[1], held[2]]
        .map(|share| Some(format!("{:.0}%", 100.0 * share?)))
}

/// At most `most` of a host's ranks. `jobs` are those of all hosts.
pub fn write(out: &mut Out, report: &Report, jobs: &[Job], most: usize) -> io::Result<()> {
    let is_slow = report.findings.iter().any(|own| own.kind == "job_slow");
    let shown = jobs
        .iter()
        .filter(|job| is_slow || job.ranks.len() >= MIN_RANKS);
    let ranks = shown
        .flat_map(|job| &job.ranks)
        .filter(|own| std::ptr::eq(own.0, report));
    let mut table = Table::new("<<>>>>>>", &[&["JOB", "RANK"][..], &SHARES].concat());
    for (_, rank) in ranks.clone().take(most) {
        let shares = shares(&rank.overall()).map(|share| share.unwrap_or("-".into()));
        table.row(
            Tone::Plain,
            [rank.job.1.clone(), rank.name()].into_iter().chain(shares),
        );
    }
    if ranks.count() > most {
        table.row(Tone::Faint, ["and more: see --all".into()]);
    }
    table.write(out)
}

/// A rank, as a JSON line.
#[derive(Serialize)]
pub struct Line<'a> {
    job: &'a str,
    job_id: usize,
    rank: Option<u32>,
    process: &'a str,
    start_ns: u64,
    end_ns: u64,
    #[serde(flatten)]
    doings: Doings,
}

pub fn lines(report: &Report) -> Vec<Line<'_>> {
    let lines = report.ranks.iter().map(|rank| Line {
        job: &rank.job.1,
        job_id: rank.job.0,
        rank: rank.number(),
        process: &rank.process.name,
        start_ns: rank.watched.0,
        end_ns: rank.watched.1,
        doings: rank.overall(),
    });
    lines.collect()
}
