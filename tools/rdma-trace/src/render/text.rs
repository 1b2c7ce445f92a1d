// SPDX-License-Identifier: GPL-2.0

//! A report, for a terminal.

use super::incident::{self, Incident};
use super::table::Table;
use crate::output::{warn, Out, Tone};
use crate::watch::Watch;
use rdma_trace_analysis::{inventory, units, Coverage, Mark, Report, Severity, Verdict};
use std::cmp::Reverse;
use std::io;

const MAX_VICTIMS: usize = 4;

fn tone(severity: Option<Severity>) -> Tone {
    match severity {
        Some(Severity::Error) => Tone::Bad,
        Some(Severity::Warning) => Tone::Caution,
        Some(Severity::Note) | None => Tone::Plain,
    }
}

/// The host and the verdict on one line, with the reason under it.
pub fn headline(out: &mut Out, report: &Report, (verdict, why): (String, &str)) -> io::Result<()> {
    let tone = match report.verdict() {
        Verdict::Healthy => Tone::Good,
        Verdict::Unknown => Tone::Caution,
        Verdict::Problems => tone(report.findings.iter().map(|f| f.severity).min()),
    };
    out.put(Tone::Strong, &format!("{}: ", report.host))?;
    out.put(tone, &verdict)?;
    out.line(Tone::Faint, &format!(" ({})", super::period(report)))?;
    if !why.is_empty() {
        out.paragraph("", Tone::Plain, why)?;
    }
    Ok(())
}

pub fn findings(out: &mut Out, reports: &[Report]) -> io::Result<()> {
    some_findings(out, reports, None)
}

/// Each of these sentences on lines of its own, with the label before the first.
fn labelled(
    out: &mut Out,
    label: &str,
    sentences: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    let labels = [label].into_iter().chain(std::iter::repeat(""));
    labels
        .zip(sentences)
        .try_for_each(|(label, text)| out.paragraph(&format!("   {label:12}"), Tone::Plain, &text))
}

/// At most `most` incidents and as many notes, or with None all of every host's.
pub fn some_findings(out: &mut Out, reports: &[Report], most: Option<usize>) -> io::Result<()> {
    let ([problems, notes], most) = (
        incident::all(reports, most.is_some()),
        most.unwrap_or(usize::MAX),
    );
    for (Incident { root, effects }, number) in problems.iter().take(most).zip(1..) {
        let finding = root.finding;
        out.put(
            tone(Some(finding.severity)),
            &format!("{number}. {}: ", finding.severity.label()),
        )?;
        out.put(Tone::Strong, &root.title())?;
        out.line(Tone::Faint, &format!(", {}", root.span()))?;
        let summary = Vec::from_iter(
            [finding.summary.clone()]
                .into_iter()
                .chain(root.elsewhere()),
        );
        out.paragraph("   ", Tone::Plain, &summary.join(" "))?;
        out.paragraph("   Points at:  ", Tone::Strong, &finding.place)?;
        labelled(
            out,
            "Waiting:",
            finding.victims.sentences(most.min(MAX_VICTIMS)),
        )?;
        labelled(out, "Check next:", finding.next.clone())?;
        let more = (effects.len() > most).then(|| "And more: see --all.".into());
        labelled(
            out,
            "Effects:",
            effects
                .iter()
                .take(most)
                .map(|effect| effect.brief())
                .chain(more),
        )?;
        labelled(out, "Evidence:", finding.evidence.clone())?;
        out.paragraph(
            "   Reason:     ",
            Tone::Faint,
            &format!("rdma-trace explain {}", finding.reason),
        )?;
        out.end_line()?;
    }
    if let more @ 1.. = problems.len().saturating_sub(most) {
        let more = units::count(more as u64, "more incident");
        out.line(Tone::Faint, &format!("And {more}: see --all."))?;
        out.end_line()?;
    }
    for Incident { root, effects } in notes.iter().take(most) {
        out.paragraph("Note: ", Tone::Plain, &root.brief())?;
        effects
            .iter()
            .take(most)
            .try_for_each(|effect| out.paragraph("      Then ", Tone::Plain, &effect.brief()))?;
    }
    if notes.is_empty() {
        Ok(())
    } else {
        out.end_line()
    }
}

/// The first `most` hosts that differ from their like.
pub fn differences(out: &mut Out, reports: &[Report], most: usize) -> io::Result<()> {
    let all = Vec::from_iter(inventory::sentences(&inventory::differences(reports)));
    all.iter()
        .take(most)
        .try_for_each(|sentence| out.paragraph("", Tone::Caution, sentence))?;
    if let more @ 1.. = all.len().saturating_sub(most) {
        out.line(
            Tone::Faint,
            &format!("And {}: see --all.", units::count(more as u64, "more host")),
        )?;
    }
    all.first().map_or(Ok(()), |_| out.end_line())
}

/// At most `most` connections: those in trouble, then the busiest.
pub fn connections(out: &mut Out, report: &Report, most: usize) -> io::Result<()> {
    let mut rows: Vec<_> = report.connections.iter().enumerate().collect();
    rows.sort_by_key(|(_, row)| (row.errors == 0, Reverse(row.ops + row.receives)));
    let hidden = rows.len().saturating_sub(most);
    rows.truncate(most);
    rows.sort_by_key(|(index, _)| *index);
    let mut table = Table::new("<>>>>>>>>", &super::CONNECTION_HEADINGS);
    for (_, row) in rows {
        table.row(Tone::Plain, super::connection_cells(row).map(|cell| cell.0));
    }
    if hidden > 0 {
        let more = units::number(hidden as u64);
        table.row(Tone::Faint, [format!("and {more} more: see --all")]);
    }
    table.write(out)?;
    super::tails(report).try_for_each(|tail| out.paragraph("", Tone::Plain, &tail))
}

pub fn coverage(out: &mut Out, coverage: &Coverage) -> io::Result<()> {
    let tone = if coverage.is_complete() {
        Tone::Faint
    } else {
        Tone::Caution
    };
    if out.verbose {
        for watched in coverage.watchers() {
            out.paragraph("", Tone::Faint, &watched)?;
        }
    }
    out.line(tone, &coverage.line())?;
    let mut caveats = coverage.caveats.iter();
    caveats.try_for_each(|caveat| out.paragraph("", tone, caveat))
}

/// The end of a stream. The text goes to standard error, so that a pipe carries only the stream.
pub fn end_of_stream(out: &mut Out, report: &Report) -> io::Result<()> {
    if out.json {
        super::json::totals(out, report)?;
        return out.flush();
    }
    out.flush()?;
    warn(format_args!("{}", report.coverage.line()));
    for caveat in &report.coverage.caveats {
        warn(format_args!("{caveat}"));
    }
    Ok(())
}

/// Runs a watch to its end. A live one prints a line for each incident as it happens.
pub fn follow(watch: &mut Watch, out: &mut Out) -> anyhow::Result<Report> {
    let (mut more, mut any) = (true, false);
    while more {
        more = watch.advance()?;
        if watch.live_session().is_some() {
            for mark in watch.analysis.timeline().marks.drain(..) {
                incident(out, &mark, watch.wall_offset)?;
                any = true;
            }
            out.flush()?;
        }
    }
    if any && !out.json {
        out.end_line()?;
    }
    Ok(watch.report())
}

fn incident(out: &mut Out, mark: &Mark, wall_offset: Option<u64>) -> io::Result<()> {
    if out.json {
        return out.object("incident", mark);
    }
    out.put(Tone::Faint, &super::clock(mark.time, wall_offset))?;
    out.put(Tone::Plain, &format!("  {}: ", mark.connection))?;
    out.line(tone(mark.severity), &mark.text)
}
