// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace opfn`.

use crate::options::{Input, Limits, Live};
use crate::output::{Out, Tone};
use crate::render::{self, json, table::Table, text};
use crate::watch::Watch;
use anyhow::Result;
use rdma_trace_analysis::subsystems::opfn::{self, Negotiation, Opfn};
use rdma_trace_analysis::{units, Report};
use std::io;

/// Show Omni-Path's TID RDMA negotiations, with both sides' parameters
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    live: Live,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    limits: Limits,
}

const NONE_SEEN: &str =
    "No negotiation ended. A QP negotiates once, as it begins to send, and only \
    if it is RC with an MTU of 4096 or 8192 and hfi1's cap_mask has OPFN and TID_RDMA.";

fn write(out: &mut Out, negotiation: &Negotiation, report: &Report) -> io::Result<()> {
    let Negotiation {
        device,
        qpn,
        role,
        outcome,
        ..
    } = negotiation;
    let tone = match (&**outcome, negotiation.differs.len()) {
        ("agreed", 0) => Tone::Good,
        ("agreed", _) => Tone::Caution,
        _ => Tone::Bad,
    };
    out.put(Tone::Strong, &format!("{device} QP {qpn} ({qpn:#x}): "))?;
    out.put(tone, outcome)?;
    let when = render::clock(negotiation.time_ns, report.wall_offset);
    let (took, attempt) = (
        units::duration(negotiation.duration_ns),
        negotiation.attempts,
    );
    out.line(
        Tone::Faint,
        &format!(", as {role} at {when}, in {took} (attempt {attempt})"),
    )?;
    let Some((local, remote)) = negotiation.local.zip(negotiation.remote) else {
        return out.end_line();
    };
    let mut table = Table::new("<>><", &["  PARAMETER", "THIS SIDE", "THE PEER", ""]);
    for ((name, local), (_, remote)) in local.list().into_iter().zip(remote.list()) {
        let (tone, note) = match negotiation.differs_in(name) {
            true => (Tone::Caution, "differs"),
            false => (Tone::Plain, ""),
        };
        table.row(tone, [format!("  {name}"), local, remote, note.into()]);
    }
    table.write(out)
}

pub fn run(args: Args, out: &mut Out) -> Result<()> {
    let mut watch = Watch::either(
        args.input.input.as_deref(),
        opfn::SOURCE,
        &args.live,
        args.limits,
    )?;
    let mut report = text::follow(&mut watch, out)?;
    let negotiations = watch.analysis.subsystem::<Opfn>().negotiations();
    report.keep_only(opfn::KIND);
    let reports = std::slice::from_ref(&report);
    if out.json {
        json::each(out, "negotiation", &report, &negotiations)?;
        json::findings(out, reports)?;
        return Ok(json::totals(out, &report)?);
    }
    if negotiations.is_empty() {
        out.paragraph("", Tone::Plain, NONE_SEEN)?;
    }
    for negotiation in &negotiations {
        write(out, negotiation, &report)?;
    }
    text::findings(out, reports)?;
    Ok(text::coverage(out, &report.coverage)?)
}
