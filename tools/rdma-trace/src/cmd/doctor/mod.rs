// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace doctor`.

mod adapters;
mod checks;
mod job;
mod library;
mod path;
mod reach;
mod tracing;

use crate::earlier::Since;
use crate::options::Excluded;
use crate::output::{Out, Tone};
use crate::peer::{self, Peer};
use crate::sys;
use anyhow::Result;
use checks::Checks;
use rdma_trace_host::{devices::Budget, Sampler};
use std::process::ExitCode;

/// Check this host's adapters and links, that it can be traced and that it can run an RDMA job, and say how to fix what cannot
///
/// Each source is switched on for a moment, in a private instance, to see that it attaches. The
/// exit status is 1 if a check fails. What would stop a job is only a note, unless --job or --peer
/// is given. A fault of an adapter or its link always fails.
#[derive(clap::Args)]
pub struct Args {
    /// Check only what a job needs. Run it as the job is run: by its user, in its container
    #[arg(long)]
    job: bool,

    /// The same, and say which device and GID index reach this address. Nothing is sent to it without --probe
    #[arg(long, value_name = "ADDRESS", value_parser = peer::parse)]
    peer: Option<Peer>,

    /// Also try the path to that peer, with one RDMA request and with pings up to the path MTU's size
    #[arg(long, requires = "peer")]
    probe: bool,

    #[command(flatten)]
    since: Since,

    #[command(flatten)]
    excluded: Excluded,
}

pub fn run(args: Args, out: &mut Out) -> Result<ExitCode> {
    args.excluded.apply()?;
    sys::catch_interrupts();
    let earlier = args.since.inquire();
    let sample = Sampler::new(Vec::new(), Budget::Full).sample(sys::now(), true);
    let (mut adapters, unread) = (Checks::default(), sample.blind.clone());
    adapters.adapters(&sample, sys::now());
    let host = reach::Host {
        devices: sample.devices.unwrap_or_default(),
        routes: sample.routes.unwrap_or_default(),
        network: sample.network.unwrap_or_default(),
    };
    let mut checks = Checks::default();
    checks.job(&host);
    for &address in args.peer.iter().flat_map(|peer| &peer.addresses) {
        checks.peer(&host, address, args.probe);
    }
    if args.peer.is_none() {
        checks.subnets(&host);
    }
    let (key, good, bad) = if args.job || args.peer.is_some() {
        let good = "Nothing was found that would stop an RDMA job here.";
        (
            "ready",
            good,
            "Fix what failed: an RDMA job would not start.",
        )
    } else {
        let job = std::mem::take(&mut checks);
        checks.tracing();
        checks.sampling(unread);
        checks.mention(job);
        let bad = "Fix what failed: until then, an empty trace shows nothing.";
        ("traceable", "This host can be traced.", bad)
    };
    checks.print(out)?;
    adapters.print(out)?;
    match checks.passed() {
        _ if out.json => Ok(()),
        true => out.line(Tone::Good, good),
        false => out.line(Tone::Bad, bad),
    }?;
    if !adapters.passed() && !out.json {
        out.line(Tone::Bad, "An adapter or its link has a fault.")?;
    }
    earlier.map(|own| own.print(out)).transpose()?;
    if out.json {
        out.object(
            "summary",
            serde_json::json!({ key: checks.passed(), "sound": adapters.passed() }),
        )?;
    }
    Ok(ExitCode::from(u8::from(
        !checks.passed() || !adapters.passed(),
    )))
}
