// SPDX-License-Identifier: GPL-2.0

//! A report, as JSON lines.

use crate::output::Out;
use rdma_trace_analysis::{Coverage, Report, Severity, Verdict};
use serde::Serialize;
use std::io;

#[derive(Serialize)]
struct OnHost<'a, T> {
    host: &'a str,
    #[serde(flatten)]
    value: T,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    start_ns: u64,
    end_ns: u64,
    wall_offset_ns: Option<u64>,
    #[serde(flatten)]
    coverage: &'a Coverage,
}

/// One line for each item, with its host.
pub fn each<T: Serialize>(
    out: &mut Out,
    kind: &str,
    report: &Report,
    items: &[T],
) -> io::Result<()> {
    let host = &report.host;
    (items.iter()).try_for_each(|value| out.object(kind, OnHost { host, value }))
}

/// The findings of all hosts in order, and then their notes.
pub fn findings(out: &mut Out, reports: &[Report]) -> io::Result<()> {
    super::ordered(reports)
        .into_iter()
        .try_for_each(|(finding, report)| {
            let kind = if finding.severity == Severity::Note {
                "note"
            } else {
                "finding"
            };
            each(out, kind, report, &[finding])
        })
}

/// The subsystems' own lines.
pub fn tables(out: &mut Out, report: &Report) -> io::Result<()> {
    (report.tables.iter()).try_for_each(|table| each(out, table.schema.name, report, &table.rows))
}

fn last_line(out: &mut Out, report: &Report, verdict: Option<Verdict>) -> io::Result<()> {
    let summary = Summary {
        verdict,
        start_ns: report.start,
        end_ns: report.end,
        wall_offset_ns: report.wall_offset,
        coverage: &report.coverage,
    };
    each(out, "summary", report, &[summary])
}

pub fn summary(out: &mut Out, report: &Report) -> io::Result<()> {
    last_line(out, report, Some(report.verdict()))
}

/// The summary of a subcommand that sees too little to give a verdict.
pub fn totals(out: &mut Out, report: &Report) -> io::Result<()> {
    last_line(out, report, None)
}
