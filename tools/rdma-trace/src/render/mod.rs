// SPDX-License-Identifier: GPL-2.0

//! Output formats. Nothing here draws a conclusion.

pub mod event;
pub mod html;
pub mod incident;
pub mod jobs;
pub mod json;
pub mod packets;
pub mod perfetto;
pub mod profile;
pub mod prometheus;
pub mod schema;
pub mod table;
pub mod text;
pub mod top;

use crate::sys;
use rdma_trace_analysis::units::{self, SECOND};
use rdma_trace_analysis::{Finding, Report, Row, Verdict};
use std::collections::BTreeSet;

/// With more hosts than this, only those with the first findings are shown.
pub const MAX_HOSTS: usize = 8;

/// The time of day if the clock is known, or else the trace clock's seconds.
pub fn clock(time: u64, wall_offset: Option<u64>) -> String {
    let time = time.saturating_add(wall_offset.unwrap_or(0));
    let (seconds, micros) = (time / SECOND, time % SECOND / 1000);
    match wall_offset {
        Some(_) => format!("{}.{micros:06}", sys::local_time(seconds, "%T")),
        None => format!("{seconds}.{micros:06}"),
    }
}

/// How long a report covers, and from when.
pub fn period(report: &Report) -> String {
    let length = units::duration(report.end - report.start);
    let date = |_| sys::local_time(report.wall(report.start) / SECOND, " from %F %T %Z");
    length + &report.wall_offset.map(date).unwrap_or_default()
}

/// The verdict in a word or two, and why.
pub fn verdict(report: &Report) -> (String, &'static str) {
    match report.verdict() {
        Verdict::Problems => {
            let roots = report.findings.iter().map(|own| own.caused_by.unwrap_or(own.id));
            (units::count(BTreeSet::from_iter(roots).len() as u64, "incident"), "")
        }
        Verdict::Healthy => (
            "healthy".into(),
            "No event was lost, and nothing failed or stalled.",
        ),
        Verdict::Unknown if report.coverage.is_complete() => (
            "unknown".into(),
            "No program or kernel consumer was seen to move data over RDMA, so there is nothing to judge.",
        ),
        Verdict::Unknown => (
            "unknown".into(),
            "Nothing wrong was seen, but not everything was seen.",
        ),
    }
}

/// The findings of all hosts in order, and then their notes.
pub fn ordered(reports: &[Report]) -> Vec<(&Finding, &Report)> {
    let each = reports.iter().flat_map(|report| {
        (report.findings.iter().chain(&report.notes)).map(move |own| (own, report))
    });
    let mut all = Vec::from_iter(each);
    all.sort_by_key(|(finding, _)| finding.id);
    all
}

/// The indexes of the hosts to show: all of them, or `most` of those with findings.
pub fn shown(reports: &[Report], most: usize) -> Vec<usize> {
    let mut all: Vec<_> = (0..reports.len()).collect();
    if all.len() > most {
        all.retain(|&index| !reports[index].findings.is_empty());
        all.sort_by_key(|&index| reports[index].findings[0].id);
        all.truncate(most);
    }
    all
}

/// A sentence on the verdicts of the hosts that are not `shown`, if there are any.
pub fn others(reports: &[Report], shown: &[usize]) -> Option<String> {
    let others = || (0..reports.len()).filter(|index| !shown.contains(index));
    let counts = [Verdict::Problems, Verdict::Unknown, Verdict::Healthy].map(|verdict| {
        let count = others()
            .filter(|&index| reports[index].verdict() == verdict)
            .count();
        (count > 0).then(|| {
            format!(
                "{} {}",
                units::number(count as u64),
                verdict.name().replace("problems", "with findings")
            )
        })
    });
    let counts: Vec<_> = counts.into_iter().flatten().collect();
    (!counts.is_empty()).then(|| format!("Hosts that are not shown: {}.", counts.join(", ")))
}

pub fn latency(ns: Option<u64>) -> String {
    ns.map_or("-".into(), units::duration)
}

pub const CONNECTION_HEADINGS: [&str; 9] = [
    "CONNECTION",
    "OPS",
    "BYTES",
    "ERRORS",
    "FLUSHED",
    "IN FLIGHT",
    "P50",
    "P99",
    "MAX",
];

/// The cells under [`CONNECTION_HEADINGS`], each with the number that it shows.
pub fn connection_cells(row: &Row) -> [(String, u64); 9] {
    let number = |count| (units::number(count), count);
    let time = |ns: Option<u64>| (latency(ns), ns.unwrap_or(0));
    [
        (row.connection.title(), 0),
        number(row.ops + row.receives),
        (units::bytes(row.bytes), row.bytes),
        number(row.errors),
        number(row.flushes),
        number(row.waiting.as_ref().map_or(0, |waiting| waiting.count)),
        time(row.p50_ns),
        time(row.p99_ns),
        time(row.max_ns),
    ]
}

/// A sentence on which connection owns the tail latency, if one does.
pub fn tails(report: &Report) -> impl Iterator<Item = String> + '_ {
    report.tail_owner().into_iter().map(|(row, share)| {
        format!(
            "{} has {:.0}% of the slowest 1% of {} operations.",
            row.connection.title(),
            share * 100.0,
            row.connection.kind.label()
        )
    })
}

/// When a finding began, and how long it lasted or that it goes on.
pub fn span(finding: &Finding, report: &Report) -> String {
    let (start, length) = (
        clock(finding.time, report.wall_offset),
        finding.end.saturating_sub(finding.time),
    );
    match finding.active {
        true => format!("since {start}, ongoing"),
        false if length >= SECOND / 10 => format!("from {start} for {}", units::duration(length)),
        false => format!("at {start}"),
    }
}
