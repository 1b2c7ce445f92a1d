// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace report`.

pub(super) mod hosts;

use crate::input;
use crate::options::{Check, Stalls};
use crate::output::{Destination, Out, Tone};
use crate::render::{self, html, jobs, json, packets, perfetto::Perfetto, text, MAX_HOSTS};
use crate::watch::Watch;
use anyhow::{ensure, Result};
use hosts::Hosts;
use rdma_trace_analysis::{inventory, link_hosts, units, Hang, Report, Verdict};
use serde_json::json;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The connections that are listed without --all.
const MAX_ROWS: usize = 20;

/// Say what went wrong in recordings, where, and what to check next
///
/// The recordings are those of rdma-trace record or of trace-cmd record. Give one from each host, or
/// a directory of them: each incident is then told once, with the hosts that suffer from it, and
/// if a job hangs, with the process or link that it waits for. This needs neither root nor the module.
#[derive(clap::Args)]
pub struct Args {
    /// The recordings, or directories of them
    #[arg(value_name = "FILE", default_value = "trace.dat")]
    files: Vec<PathBuf>,

    /// Also write one self-contained page, with a timeline and a latency heat map. With -, write
    /// only that, to standard output
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Also write every operation as a timeline for Perfetto, or only that with -
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,

    /// Overwrite those files if they exist
    #[arg(short, long)]
    force: bool,

    /// List all hosts and connections, not only the failing and the busiest
    #[arg(short, long)]
    all: bool,

    #[command(flatten)]
    stalls: Stalls,

    #[command(flatten)]
    check: Check,
}

/// A recording's name, its watch, and whether it is the only recording.
type Opened = (PathBuf, Result<Watch>, bool);

/// Opens the recordings in one of `files`, one after another.
fn open<'a>(
    args: &'a Args,
    files: &[PathBuf],
    file: &'a Path,
) -> impl Iterator<Item = Opened> + 'a {
    let is_only_file = files.len() == 1;
    let inputs = input::open_all(file).enumerate();
    inputs.map(move |(index, (name, input))| {
        let watch = input.map(|input| Watch::recorded(input, &name, args.stalls.limits()));
        (name, watch, is_only_file && index == 0)
    })
}

/// How many untraced QPs of each host are kept.
fn most_qps(args: &Args, files: &[PathBuf]) -> usize {
    if args.all || files.len() <= MAX_HOSTS {
        usize::MAX
    } else {
        MAX_ROWS
    }
}

/// Reads the recordings, and writes their operations to `export` on the way.
fn read_and_export(
    args: &Args,
    files: &[PathBuf],
    export: &Destination,
) -> Result<(Hosts, Perfetto)> {
    // The timeline begins with the earliest recording, so all are looked at first. Of many files,
    // only the pipes stay open meanwhile.
    let (mut hosts, mut kept, mut origin) = (Hosts::default(), Vec::new(), u64::MAX);
    for file in files {
        let mut opened = Vec::new();
        for (path, mut watch, is_alone) in open(args, files, file) {
            match watch {
                Ok(ref mut watch) => {
                    let offset = watch.wall_offset.unwrap_or(0);
                    origin = origin.min(watch.first_time()?.saturating_add(offset));
                }
                Err(error) if is_alone => return Err(error),
                Err(_) => {}
            }
            opened.push((path, watch, is_alone));
        }
        let stays_open = files.len() <= MAX_HOSTS || !input::can_reopen(file);
        kept.push(stays_open.then_some(opened));
    }
    let mut perfetto = Perfetto::new(export.create()?, origin).map_err(|e| export.failed(e))?;
    let reopen = |(file, kept): (_, Option<_>)| {
        kept.unwrap_or_else(|| Vec::from_iter(open(args, files, file)))
    };
    for (path, watch, is_alone) in files
        .iter()
        .map(PathBuf::as_path)
        .zip(kept)
        .flat_map(reopen)
    {
        let Some(mut watch) = hosts.unless_alone(watch, is_alone)? else {
            continue;
        };
        let (host, offset) = (hosts.reports.len(), watch.wall_offset.unwrap_or(0));
        watch.analysis.timeline().spans = Some(Vec::new());
        watch.step(|_, analysis| {
            let mut spans = analysis
                .timeline()
                .spans
                .iter_mut()
                .flat_map(|spans| spans.drain(..));
            let written = spans.try_for_each(|span| perfetto.operation(host, offset, &span));
            written.map_err(|error| export.failed(error))
        })?;
        hosts.add(&path, watch, most_qps(args, files), true);
    }
    Ok((hosts, perfetto))
}

fn read(args: &Args, files: &[PathBuf]) -> Result<Hosts> {
    let mut hosts = Hosts::default();
    for (path, watch, is_alone) in files.iter().flat_map(|file| open(args, files, file)) {
        let read = watch.and_then(|mut watch| watch.advance().map(|_| watch));
        if let Some(watch) = hosts.unless_alone(read, is_alone)? {
            hosts.add(&path, watch, most_qps(args, files), false);
        }
    }
    Ok(hosts)
}

fn print_json(out: &mut Out, reports: &[Report], hang: Option<&Hang>) -> io::Result<()> {
    json::findings(out, reports)?;
    for wait in hang.into_iter().flat_map(|hang| &hang.waits) {
        out.object("wait", wait)?;
    }
    for difference in inventory::differences(reports) {
        out.object("difference", difference)?;
    }
    for report in reports {
        let inventory = Some(&report.inventory).filter(|own| !own.facts.is_empty());
        json::each(out, "inventory", report, inventory.as_slice())?;
        json::each(out, "connection", report, &report.connections)?;
        json::each(out, "packets", report, &report.packets)?;
        json::each(out, "rank", report, &jobs::lines(report))?;
        json::each(out, "joined", report, &report.joined)?;
        json::tables(out, report)?;
    }
    (reports.iter()).try_for_each(|report| json::summary(out, report))
}

fn print(out: &mut Out, hosts: &Hosts, all: bool) -> io::Result<()> {
    let (reports, most) = (&hosts.reports, if all { usize::MAX } else { MAX_ROWS });
    let (is_fleet, limit) = (reports.len() > 1, (!all).then_some(MAX_ROWS));
    if is_fleet {
        text::some_findings(out, reports, limit)?;
        text::differences(out, reports, if all { usize::MAX } else { MAX_HOSTS })?;
    }
    let shown = render::shown(reports, if all { usize::MAX } else { MAX_HOSTS });
    for &index in &shown {
        text::headline(out, &reports[index], render::verdict(&reports[index]))?;
    }
    if let Some(others) = render::others(reports, &shown) {
        out.paragraph("", Tone::Plain, &format!("{others} See --all."))?;
    }
    for reason in hosts.unreadable.iter().take(most) {
        out.paragraph("", Tone::Caution, reason)?;
    }
    if let more @ 1.. = hosts.unreadable.len().saturating_sub(most) {
        out.line(
            Tone::Caution,
            &format!("Left out too: {}.", units::count(more as u64, "more file")),
        )?;
    }
    out.end_line()?;
    if !is_fleet {
        text::some_findings(out, reports, limit)?;
    }
    let all_jobs = jobs::Job::all(reports);
    for (order, report) in shown.iter().map(|&index| &reports[index]).enumerate() {
        if order > 0 {
            out.end_line()?;
        }
        if reports.len() > 1 {
            out.line(Tone::Strong, &report.host)?;
        }
        jobs::write(out, report, &all_jobs, most)?;
        text::connections(out, report, most)?;
        if packets::is_wanted(report) {
            packets::write(out, report, most, false)?;
        }
        render::profile::write(out, report, most)?;
        report
            .inventory
            .line()
            .map(|line| out.paragraph("", Tone::Faint, &line))
            .transpose()?;
        text::coverage(out, &report.coverage)?;
    }
    Ok(())
}

pub fn run(args: Args, out: &mut Out) -> Result<ExitCode> {
    ensure!(
        args.html.is_none() || args.html != args.perfetto,
        "--html and --perfetto name the same file"
    );
    let files = hosts::expand(&args.files)?;
    let check = |path: &PathBuf| Destination::check(path, args.force, &files);
    let page = args.html.as_ref().map(check).transpose()?;
    let export = args.perfetto.as_ref().map(check).transpose()?;
    let takes_output = page
        .iter()
        .chain(&export)
        .any(Destination::is_standard_output);
    ensure!(
        !takes_output || !(out.json || io::stdout().is_terminal()),
        "- is standard output, which is a terminal or has --json: redirect it, or name a file"
    );
    let (mut hosts, perfetto) = match &export {
        Some(export) => {
            read_and_export(&args, &files, export).map(|(hosts, file)| (hosts, Some(file)))?
        }
        None => (read(&args, &files)?, None),
    };
    hosts.finish()?;
    // The operations were exported by each host's own clock.
    let clocks: Vec<_> = hosts.reports.iter().map(|report| report.wall(0)).collect();
    let hang = match &mut hosts.reports[..] {
        // A report comes with its own host's diagnosis.
        [_] => None,
        reports => link_hosts(reports),
    };
    hosts.warn_of_loners();

    if let Some((mut perfetto, export)) = perfetto.zip(export) {
        let mut all = hosts.reports.iter().zip(&hosts.timelines).enumerate();
        let written = all
            .try_for_each(|(host, (r, timeline))| perfetto.host(host, clocks[host], r, timeline));
        written
            .and_then(|()| perfetto.finish())
            .map_err(|error| export.failed(error))?;
    }
    if let Some(page) = page {
        let html = html::page(
            &hosts.reports,
            &hosts.timelines,
            hang.as_ref(),
            &hosts.unreadable,
        );
        let written = page.create()?.write_all(html.as_bytes());
        written.map_err(|error| page.failed(error))?;
    }
    let printed = match out.json {
        _ if takes_output => Ok(()),
        true => {
            let mut reasons = hosts.unreadable.iter();
            let said = reasons
                .try_for_each(|reason| out.object("unreadable", json!({ "reason": reason })));
            print_json(out, &hosts.reports, hang.as_ref()).and(said)
        }
        false => print(out, &hosts, args.all),
    };
    let verdicts = hosts.reports.iter().map(Report::verdict);
    let worst = verdicts
        .chain(hosts.unreadable.first().map(|_| Verdict::Unknown))
        .max();
    args.check.status(
        worst.unwrap_or(Verdict::Unknown),
        printed.map_err(Into::into),
    )
}
