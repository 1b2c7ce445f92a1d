// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace record`.

mod flight;
mod recorder;

use crate::live::Sampling;
use crate::options::{parse_size, parse_time, Live, Only};
use crate::output::{warn, Destination, Out};
use crate::watch::Watch;
use crate::{render, sys};
use anyhow::{bail, Context, Result};
use flight::Flight;
use rdma_trace_analysis::{units, Coverage};
use recorder::{Full, Recorder};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, ExitCode};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(250);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(500);
/// The most that the flight recorder holds.
const FLIGHT_MEMORY: u64 = 256 << 20;

/// Record events and the host's state, for report
///
/// The file is a trace.dat, which trace-cmd and KernelShark open too. With a program, the
/// recording holds its libibverbs calls as well, and ends when it does; the exit status is the
/// program's. --duration and Ctrl-C send the program SIGTERM.
#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "trace.dat")]
    output: PathBuf,

    /// Overwrite it if it exists
    #[arg(short, long)]
    force: bool,

    /// Wait for the first error, and keep only the time around it
    #[arg(long)]
    flight: bool,

    /// How much to keep before that error, as far as it fits 256M
    #[arg(long, value_name = "TIME", default_value = "5s", requires = "flight", value_parser = parse_time)]
    before: u64,

    /// How long to go on after it
    #[arg(long, value_name = "TIME", default_value = "2s", requires = "flight", value_parser = parse_time)]
    after: u64,

    /// Stop when the file reaches this size
    #[arg(long, value_name = "SIZE", default_value = "4G", value_parser = parse_size)]
    max_size: u64,

    #[command(flatten)]
    only: Only,

    #[command(flatten)]
    live: Live,

    /// A program to run, and its arguments
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

/// Records until something ends it, and gives the time of the error that did, if one did.
fn record(
    args: &Args,
    recorder: &mut Recorder,
    mut sampling: Sampling,
    child: &mut Option<Child>,
) -> Result<Option<u64>> {
    let (mut deadline, mut error) = (args.live.deadline(), None);
    let mut ended = || {
        child
            .as_mut()
            .is_some_and(|child| !matches!(child.try_wait(), Ok(None)))
    };
    while sys::now() < deadline && !sys::interrupted() && recorder.tape.full.is_none() && !ended() {
        sampling
            .take()
            .into_iter()
            .try_for_each(|sample| recorder.note(sample))?;
        let left = Duration::from_nanos(deadline.saturating_sub(sys::now()));
        recorder.session.wait(false, left.min(TICK))?;
        recorder.drain()?;
        if let Some(time) = recorder.flight.as_ref().and_then(|flight| flight.error) {
            (deadline, error) = (deadline.min(time.saturating_add(args.after)), Some(time));
            recorder.land();
            // The samples that named the queue pairs may be older than what was kept.
            sampling.ask_for_whole();
        }
    }
    sampling
        .finish()
        .into_iter()
        .try_for_each(|sample| recorder.note(sample))?;
    recorder.session.switch(false)?;
    recorder.drain()?;
    let error = error.or(recorder.flight.as_ref().and_then(|flight| flight.error));
    recorder.land();
    Ok(error)
}

/// Waits for the program, and ends it if the time is up. Gives its status unless we ended it.
fn reap(mut child: Child, deadline: u64) -> Result<ExitCode> {
    loop {
        if let Some(status) = child.try_wait()? {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(ExitCode::from(code.unwrap_or(1) as u8));
        }
        if sys::interrupted() || sys::now() >= deadline {
            sys::terminate(&child);
            child.wait()?;
            return Ok(ExitCode::SUCCESS);
        }
        sys::wait(&[], false, TICK)?;
    }
}

fn start(args: &Args, output: &Destination) -> Result<Recorder> {
    let program = args.program.first();
    if let Some(name) = program.filter(|name| !is_runnable(name)) {
        bail!("cannot run {name:?}: there is no such executable file");
    }
    let session = Watch::session(&args.only.sources(), &args.live)?;
    if let (Some(_), Some(Err(error))) = (program, &session.kernel.user_events) {
        warn(format_args!(
            "the program's verbs will be missing: user_events: {error}"
        ));
    }
    let mut recorder = Recorder::new(session, output, args.max_size)?;
    if args.flight {
        let (session, memory) = (&recorder.session, FLIGHT_MEMORY.min(args.max_size / 2));
        recorder.flight = Some(Flight::new(
            &session.formats,
            session.layout,
            args.before,
            memory,
        ));
    }
    recorder.session.switch(true)?;
    Ok(recorder)
}

/// Asked before the file is made, so that a typing error overwrites nothing.
fn is_runnable(name: &OsString) -> bool {
    let path = std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    let runs = |file: PathBuf| {
        file.metadata()
            .is_ok_and(|m| m.is_file() && m.mode() & 0o111 != 0)
    };
    match name.as_encoded_bytes().contains(&b'/') {
        true => runs(name.into()),
        false => std::env::split_paths(&path).any(|directory| runs(directory.join(name))),
    }
}

/// Completes the file, and says what is in it.
fn conclude(args: &Args, mut recorder: Recorder, error: Option<u64>, out: &mut Out) -> Result<()> {
    let (name, size, full) = (
        args.output.display(),
        recorder.tape.size(),
        recorder.tape.full.take(),
    );
    let health = std::mem::take(&mut recorder.health);
    let coverage = Coverage {
        events: recorder.tape.events,
        lost: health.lost,
        module_losses: health.losses,
        caveats: health.blind,
        ..Coverage::default()
    };
    recorder
        .finish()
        .with_context(|| format!("cannot complete {name}, though report can read it"))?;

    if out.json {
        let mut summary = serde_json::to_value(&coverage)?;
        summary["file"] = name.to_string().into();
        summary["bytes"] = size.into();
        summary["first_error_ns"] = error.into();
        out.object("summary", summary)?;
    } else {
        match error.map(|time| render::clock(time, Some(sys::wall_offset()))) {
            Some(when) => warn(format_args!(
                "kept the time around the first error, at {when}"
            )),
            None if args.flight => warn(format_args!("no error came; kept the last moments")),
            None => {}
        }
        warn(format_args!(
            "wrote {name}, {}: {}",
            units::bytes(size),
            coverage.line()
        ));
        coverage
            .caveats
            .iter()
            .for_each(|caveat| warn(format_args!("{caveat}")));
    }
    match full {
        Some(Full::Disk(error)) => {
            bail!("stopped early: {error}. What was written to {name} is kept and readable")
        }
        Some(Full::Limit) => warn(format_args!("stopped at --max-size")),
        None => {}
    }
    Ok(())
}

pub fn run(args: Args, out: &mut Out) -> Result<ExitCode> {
    let output = Destination::check(&args.output, args.force, &[])?;
    if args.output.metadata().is_ok_and(|file| !file.is_file()) {
        bail!(
            "{} is not a regular file, which a recording must be",
            args.output.display()
        );
    }
    let mut recorder = start(&args, &output)?;
    let sampling = Sampling::start(SAMPLE_INTERVAL);
    let deadline = args.live.deadline();
    recorder.session.warn_if_idle();
    let until = match (args.flight, args.program.is_empty()) {
        (true, _) => "until the first error".into(),
        (false, true) => args.live.until(),
        (false, false) => "until the program ends".into(),
    };
    warn(format_args!(
        "recording to {} {until}",
        args.output.display()
    ));
    let spawn = |name| {
        super::run::command(&args.program)?
            .spawn()
            .with_context(|| format!("cannot run {name:?}"))
    };
    let mut child = args.program.first().map(spawn).transpose()?;

    let recorded = record(&args, &mut recorder, sampling, &mut child);
    let concluded = conclude(&args, recorder, *recorded.as_ref().unwrap_or(&None), out);
    let status = child.map_or(Ok(ExitCode::SUCCESS), |child| reap(child, deadline));
    recorded.and(concluded).and(status)
}
