// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace rds-lat`.

use crate::options::{Input, Limits, Live};
use crate::output::{warn, Out, Tone};
use crate::render::event::{put_number, put_text};
use crate::render::{json, latency, table::Table, text};
use crate::sys;
use crate::watch::Watch;
use anyhow::Result;
use rdma_trace_analysis::subsystems::rds::{self, Operation, Operations, Outcome};
use rdma_trace_analysis::units::{self, SECOND};
use rdma_trace_analysis::Report;
use std::borrow::Cow;
use std::io::{self, Write};
use trace_dat::{Field, Record};

/// Print the latency of each RDS RDMA operation
///
/// By default the header and the lines are those of Oracle's DTrace script rds_rdma_lat, so what
/// reads its output reads this.
#[derive(clap::Args)]
pub struct Args {
    /// Print percentiles for each connection at the end, instead of a line for each operation
    #[arg(long)]
    hist: bool,

    /// Add the status and the time before posting to each line, and show atomic and refused operations
    #[arg(short, long, conflicts_with = "hist")]
    long: bool,

    #[command(flatten)]
    live: Live,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    limits: Limits,
}

#[derive(serde::Serialize)]
struct Fields<'a> {
    laddr: Cow<'a, str>,
    faddr: Cow<'a, str>,
    tos: u8,
    op: &'a str,
    bytes: u64,
    lat_ns: u64,
    queue_ns: u64,
    status: &'a str,
    flags: Vec<&'a str>,
}

fn put_operation(line: &mut Vec<u8>, op: &Operation, long: bool) {
    line.extend_from_slice(b"[<");
    for address in [op.laddr, op.faddr] {
        put_text(line, address, false);
        line.push(b',');
    }
    put_number(line, op.tos);
    line.extend_from_slice(b"> ");
    put_text(line, op.op.as_bytes(), false);
    line.extend_from_slice(b"] bytes=");
    put_number(line, op.bytes);
    line.extend_from_slice(b" lat(usec)=");
    put_number(line, op.lat_ns / 1000);
    // The script ends its lines with a space.
    line.push(b' ');
    if long {
        line.extend_from_slice(b"queue(usec)=");
        put_number(line, op.queue_ns / 1000);
        line.extend_from_slice(b" status=");
        put_text(line, op.status.as_bytes(), false);
        line.extend_from_slice(if op.is_silent() { b" silent" } else { b"" });
    }
    line.push(b'\n');
}

/// The line that `trace --json` has for the module's event, whichever provider saw the operation.
fn put_json(line: &mut Vec<u8>, op: &Operation, record: &Record, pid: i64) -> io::Result<()> {
    let (time, cpu) = (record.time, record.cpu);
    write!(
        line,
        r#"{{"type":"event","time_ns":{time},"cpu":{cpu},"pid":{pid},"#
    )?;
    line.extend_from_slice(br#""system":"rs_rds","event":"rs_rds_rdma_lat","fields":"#);
    let fields = Fields {
        laddr: String::from_utf8_lossy(op.laddr),
        faddr: String::from_utf8_lossy(op.faddr),
        tos: op.tos,
        op: op.op,
        bytes: op.bytes,
        lat_ns: op.lat_ns,
        queue_ns: op.queue_ns,
        status: op.status,
        flags: op.flags.names().collect(),
    };
    serde_json::to_writer(&mut *line, &fields)?;
    line.write_all(b"}\n")
}

fn stream(watch: &mut Watch, long: bool, out: &mut Out) -> Result<()> {
    if !out.json {
        let start = watch
            .first_time()?
            .saturating_add(watch.wall_offset.unwrap_or(0));
        let date = sys::local_time(start / SECOND, "%Y %b %e %T");
        let header = format!(
            "{date} {:>16} {:<16} Latency(in usecs)",
            "[<connection> op]", "Bytes"
        );
        out.line(Tone::Plain, &header)?;
    }
    let (mut operations, mut known) = (Operations::default(), 0);
    let (mut line, mut failed, mut more) = (Vec::new(), 0, true);
    let mut pid = Field::default();
    while more {
        out.flush()?;
        if known < watch.formats.iter().len() {
            known = watch.formats.iter().len();
            operations.bind(&watch.formats);
            // All events begin with the same fields.
            pid = watch.formats.iter().next().map_or(pid, |f| f.pid.clone());
        }
        more = watch.step(|record, _| {
            let Some(op) = &operations.read(record) else {
                return Ok(());
            };
            failed += u64::from(op.outcome() == Outcome::Failed);
            line.clear();
            if out.json {
                put_json(&mut line, op, record, pid.signed(record.data))?;
            } else if long || matches!(op.op, "r" | "w") && op.status != "refused" {
                put_operation(&mut line, op, long);
            }
            Ok(out.writer.write_all(&line)?)
        })?;
    }
    let mut report = watch.report();
    report.coverage.evicted += operations.evicted();
    text::end_of_stream(out, &report)?;
    if failed > 0 && !long && !out.json {
        warn(format_args!(
            "{} failed: --long shows which",
            units::count(failed, "operation")
        ));
    }
    Ok(())
}

fn percentiles(mut report: Report, out: &mut Out) -> io::Result<()> {
    report.keep_only(rds::KIND);
    let reports = std::slice::from_ref(&report);
    if out.json {
        json::each(out, "connection", &report, &report.connections)?;
        json::findings(out, reports)?;
        return json::totals(out, &report);
    }
    let mut table = Table::new(
        "<>>>>>>>>",
        &[
            "CONNECTION",
            "OPS",
            "BYTES",
            "ERRORS",
            "P50",
            "P90",
            "P99",
            "P99.9",
            "MAX",
        ],
    );
    for row in &report.connections {
        let counts = [
            units::number(row.ops),
            units::bytes(row.bytes),
            units::number(row.errors),
        ];
        let times = [row.p50_ns, row.p90_ns, row.p99_ns, row.p999_ns, row.max_ns].map(latency);
        table.row(
            Tone::Plain,
            [row.connection.name.clone()]
                .into_iter()
                .chain(counts)
                .chain(times),
        );
    }
    if report.connections.is_empty() {
        out.line(Tone::Plain, "No RDS RDMA operation ended.")?;
    }
    table.write(out)?;
    text::findings(out, reports)?;
    text::coverage(out, &report.coverage)
}

pub fn run(args: Args, out: &mut Out) -> Result<()> {
    let mut watch = Watch::either(
        args.input.input.as_deref(),
        rds::SOURCE,
        &args.live,
        args.limits,
    )?;
    watch.analysis.enabled = args.hist;
    if !args.hist {
        return stream(&mut watch, args.long, out);
    }
    while watch.advance()? {}
    Ok(percentiles(watch.report(), out)?)
}
