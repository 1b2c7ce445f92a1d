// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace stuck`.

use crate::earlier::{Inquiry, Since};
use crate::options::{Check, Excluded, Input, Limits, Live, Only, Stalls};
use crate::output::{self, warn, Out, Tone};
use crate::render::{self, json, packets, table::Table, text};
use crate::watch::Watch;
use anyhow::{ensure, Result};
use rdma_trace_analysis::units::{self, SECOND};
use rdma_trace_analysis::{Mode, Report, Verdict};
use std::process::ExitCode;
use std::time::Duration;

const MAX_ROWS: usize = 20;
const INTERVAL: Duration = Duration::from_millis(400);

/// Show who waits, for what and for how long, and what went wrong earlier
///
/// This watches for a second longer than --older-than, unless --duration says otherwise. The
/// kernel does not tell the age of work that was already under way, so that is given as "at
/// least". It needs neither the module nor a restart of anything. A program that nobody traces is
/// judged by its QPs' sequence numbers, and one that was started with run has true ages.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stalls: Stalls,

    #[command(flatten)]
    only: Only,

    #[command(flatten)]
    live: Live,

    #[command(flatten)]
    excluded: Excluded,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    since: Since,

    #[command(flatten)]
    check: Check,
}

fn start(args: &Args, limits: Limits) -> Result<Watch> {
    let duration = args.live.duration.unwrap_or(limits.stall_after() + SECOND);
    ensure!(
        duration > limits.stall_after(),
        "nothing can be seen to be stuck for {} in {}: raise --duration or lower --older-than",
        units::duration(limits.stall_after()),
        units::duration(duration)
    );
    let live = Live {
        duration: Some(duration),
        ..args.live
    };
    let (session, caveat) = match args.only.session(&live) {
        Ok(session) => (Some(session), None),
        Err(error) => (None, Some(format!("No events were traced: {error:#}."))),
    };
    let mut watch = Watch::running(session, Some(INTERVAL), &live, limits)?;
    // Only a --duration that the user gave cuts a pager short.
    output::set_deadline(args.live.deadline());
    caveat
        .into_iter()
        .for_each(|caveat| watch.analysis.add_caveat(caveat));
    warn(format_args!("watching {}", live.until()));
    Ok(watch)
}

pub fn run(args: Args, out: &mut Out) -> Result<ExitCode> {
    args.excluded.apply()?;
    let limits = Limits {
        mode: Mode::Stuck,
        ..args.stalls.limits()
    };
    let (mut watch, earlier) = match &args.input.input {
        Some(path) => (Watch::file(path, limits)?, None),
        None => (start(&args, limits)?, args.since.inquire()),
    };
    while watch.advance()? {}
    let report = watch.report();
    args.check.status(
        report.verdict(),
        print(out, report, limits.stall_after(), earlier),
    )
}

fn print(
    out: &mut Out,
    mut report: Report,
    stall_after: u64,
    earlier: Option<Inquiry>,
) -> Result<()> {
    report.connections.retain(|row| row.waiting.is_some());
    report.connections.sort_by_key(|row| {
        row.waiting
            .as_ref()
            .map(|waiting| std::cmp::Reverse(waiting.age_ns))
    });
    let reports = std::slice::from_ref(&report);
    if out.json {
        json::findings(out, reports)?;
        json::each(out, "connection", &report, &report.connections)?;
        json::each(out, "packets", &report, &report.packets)?;
        earlier.map(|own| own.print(out)).transpose()?;
        return Ok(json::summary(out, &report)?);
    }

    let verdict = match report.verdict() {
        Verdict::Healthy => (
            "nothing is stuck".into(),
            "Traffic flows, and none of it failed.",
        ),
        Verdict::Unknown if report.coverage.is_complete() => (
            "nothing seen to be stuck".into(),
            "There was no traffic. A program that waits to receive looks the same as an idle one.",
        ),
        _ => render::verdict(&report),
    };
    text::headline(out, &report, verdict)?;
    out.end_line()?;
    text::findings(out, reports)?;
    let mut table = Table::new("<>><", &["CONNECTION", "OUTSTANDING", "OLDEST", "REQUEST"]);
    for row in &report.connections {
        if let Some(waiting) = &row.waiting {
            let tone = if waiting.age_ns >= stall_after {
                Tone::Strong
            } else {
                Tone::Plain
            };
            let count = units::number(waiting.count);
            table.row(
                tone,
                [
                    row.connection.title(),
                    count,
                    waiting.age(),
                    waiting.request.clone(),
                ],
            );
        }
    }
    table.write(out)?;
    if report.packets.iter().any(|row| row.still_ns.is_some()) {
        packets::write(out, &report, MAX_ROWS, false)?;
    }
    text::coverage(out, &report.coverage)?;
    Ok(earlier.map_or(Ok(()), |own| own.print(out))?)
}
