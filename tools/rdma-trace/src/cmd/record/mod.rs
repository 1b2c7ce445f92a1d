// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace record`.

pub(super) mod file;
mod flight;
pub(super) mod recorder;
mod target;

use crate::live::Sampling;
use crate::options::{parse_size, parse_time, Live, Only};
use crate::output::{self, warn, Destination, Out};
use crate::watch::Watch;
use crate::{render, sys};
use anyhow::{bail, Context, Result};
use file::Full;
use flight::Flight;
use rdma_trace_analysis::{units, Coverage};
use rdma_trace_host::sample::{Ending, Program, Sample};
use rdma_trace_verbs::BUFFER_VARIABLE;
use recorder::Recorder;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode};
use std::time::Duration;
use target::Target;

const TICK: Duration = Duration::from_millis(250);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(500);
/// How long a program is waited for after SIGTERM.
const GRACE: u64 = 5 * units::SECOND;
/// The most that the flight recorder holds.
const FLIGHT_MEMORY: u64 = 256 << 20;

/// Record events and the host's state, for report
///
/// The file is a trace.dat, which trace-cmd and KernelShark open too. With a program, the
/// recording holds its libibverbs calls as well, and ends when it does; the exit status is the
/// program's. --duration and Ctrl-C send the program SIGTERM, and leave it if it has not ended
/// five seconds later. Without root, it holds your own programs' calls and the host's state, and
/// none of the kernel's events.
#[derive(clap::Args)]
pub struct Args {
    /// The file to write, a directory in which to write HOSTNAME.dat, or - for standard output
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

/// How a recording went.
#[derive(Default)]
struct Outcome {
    last: Sample,
    /// The time of the first error, if the flight recorder saw one.
    error: Option<u64>,
}

/// Moves events to the file until something ends that, and returns what did.
fn record(
    args: &Args,
    recorder: &mut Recorder,
    sampling: &mut Sampling,
    child: &mut Option<Child>,
    error: &mut Option<u64>,
) -> Result<Ending> {
    let (mut deadline, mut ending) = (args.live.deadline(), Ending::Duration);
    loop {
        let status = child.as_mut().map(Child::try_wait).transpose()?.flatten();
        // Ctrl-C reaches the program too, and how it takes that is no fault.
        if sys::interrupted() {
            return Ok(Ending::Interrupted);
        } else if let Some((status, program)) = status.zip(recorder.program.as_mut()) {
            (program.status, program.signal) = (status.code(), status.signal());
            return Ok(Ending::ProgramEnded);
        } else if sys::now() >= deadline || recorder.file.is_full() {
            return Ok(ending);
        }
        recorder.add_samples(sampling.take())?;
        let left = Duration::from_nanos(deadline.saturating_sub(sys::now()));
        recorder.session.wait(false, left.min(TICK))?;
        if recorder.refresh(false) {
            // An unloading clears the buffer, with the samples that were in it.
            sampling.ask_for_whole();
        }
        recorder.drain()?;
        if let Some(time) = recorder.flight.as_ref().and_then(|flight| flight.error) {
            *error = Some(time);
            if time.saturating_add(args.after) < deadline {
                (deadline, ending) = (time + args.after, Ending::Flight);
            }
            recorder.flush_flight();
            // The samples that named the queue pairs may be older than what was kept.
            sampling.ask_for_whole();
        }
    }
}

/// Takes the last samples and events, and ends tracing.
fn stop(recorder: &mut Recorder, sampling: Sampling, outcome: &mut Outcome) -> Result<()> {
    let mut samples = sampling.finish();
    outcome.last = Sample {
        ended: outcome.last.ended,
        ..samples.pop().unwrap_or_default()
    };
    recorder.refresh(true);
    recorder.add_samples(samples)?;
    recorder.session.switch(false)?;
    recorder.drain()?;
    let error = recorder.flight.as_ref().and_then(|flight| flight.error);
    outcome.error = outcome.error.or(error);
    Ok(())
}

/// A program that waits for a dead mount or disk may take no signal for as long as that lasts.
fn terminate(mut child: Child) -> Result<()> {
    sys::terminate(&child)?;
    let end = sys::now() + GRACE;
    while child.try_wait()?.is_none() {
        if sys::now() >= end {
            warn(format_args!(
                "left the program running as process {}: it ignores SIGTERM, or waits for I/O",
                child.id()
            ));
            break;
        }
        sys::wait(&[], false, TICK / 10)?;
    }
    Ok(())
}

/// Waits for the program, and ends it if the time is up. Returns its status unless we ended it.
fn reap(mut child: Child, deadline: u64) -> Result<ExitCode> {
    loop {
        if let Some(status) = child.try_wait()? {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(ExitCode::from(code.unwrap_or(1) as u8));
        }
        if sys::interrupted() || sys::now() >= deadline {
            terminate(child)?;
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
    let mut session = Watch::session(&args.only.sources(), &args.live)?;
    session.is_for_program = program.is_some();
    let mut recorder = Recorder::new(session, output, args.max_size)?;
    if args.flight {
        let (session, memory) = (&recorder.session, FLIGHT_MEMORY.min(args.max_size / 2));
        recorder.flight = Some(Flight::new(
            session.formats(),
            session.layout,
            args.before,
            memory,
        ));
    }
    recorder.session.switch(true)?;
    Ok(recorder)
}

/// Starts the program. A reader must know it and the host before its first event, so it is held
/// until the first sample has been written.
fn launch(
    args: &Args,
    file: &OsString,
    target: &Target,
    recorder: &mut Recorder,
    sampling: &mut Sampling,
) -> Result<Child> {
    let size = args.live.buffer_size;
    let mut command = super::run::command(&args.program)?;
    command.envs(size.map(|size| (BUFFER_VARIABLE, size.to_string())));
    command.stdout(target.program_output());
    let mut written = Ok(());
    let child = sys::spawn_after(command, |pid| {
        let name = Path::new(file).file_name().unwrap_or(file);
        recorder.program = Some(Program {
            name: name.to_string_lossy().into(),
            pid,
            ..Program::default()
        });
        written = recorder.add_samples(sampling.take());
        written.is_ok()
    });
    written.and(child.with_context(|| format!("cannot run {file:?}")))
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
fn conclude(
    args: &Args,
    target: &Target,
    mut recorder: Recorder,
    outcome: Outcome,
    out: &mut Out,
) -> Result<()> {
    let (name, error) = (&target.name, outcome.error);
    recorder.flush_flight();
    let summary = recorder.finish(outcome.last);
    let summary =
        summary.with_context(|| format!("cannot complete {name}, though report can read it"))?;
    target.deliver()?;
    let (size, full) = (summary.size, summary.full);
    let coverage = Coverage::of_recorder(summary.events, summary.last);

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
    let target = Target::choose(&args.output, args.force, out.json)?;
    let mut recorder = start(&args, &target.file)?;
    let mut sampling = Sampling::start(SAMPLE_INTERVAL);
    if args.program.is_empty() {
        recorder.add_samples(sampling.take())?;
    }
    let deadline = args.live.deadline();
    output::set_deadline(deadline);
    recorder.session.warn_if_idle();
    let until = match (args.flight, args.program.is_empty()) {
        (true, _) => "until the first error".into(),
        (false, true) => args.live.until(),
        (false, false) => "until the program ends".into(),
    };
    warn(format_args!("recording to {} {until}", target.name));
    let launch = |name| launch(&args, name, &target, &mut recorder, &mut sampling);
    let mut child = args.program.first().map(launch).transpose()?;

    let mut outcome = Outcome::default();
    let ending = record(
        &args,
        &mut recorder,
        &mut sampling,
        &mut child,
        &mut outcome.error,
    );
    outcome.last.ended = Some(*ending.as_ref().unwrap_or(&Ending::Other));
    let recorded = ending.and(stop(&mut recorder, sampling, &mut outcome));
    let concluded = conclude(&args, &target, recorder, outcome, out);
    let status = child.map_or(Ok(ExitCode::SUCCESS), |child| reap(child, deadline));
    recorded.and(concluded).and(status)
}
