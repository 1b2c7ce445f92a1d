// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace record`.

pub(super) mod file;
mod flight;
pub(super) mod recorder;
mod target;
mod wrapper;

use crate::live::Sampling;
use crate::options::{parse_size, parse_time, Excluded, Live, Only};
use crate::output::{self, warn, Destination, Out};
use crate::{render, signals, sys};
use anyhow::{anyhow, bail, Context, Result};
use file::Full;
use flight::Flight;
use rdma_trace_analysis::{units, Coverage};
use rdma_trace_host::sample::{Ending, Program, Sample};
use rdma_trace_programs::JobId;
use rdma_trace_verbs::BUFFER_VARIABLE;
use recorder::Recorder;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::panic::{catch_unwind, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;
use target::Target;
use wrapper::Wrapped;

const TICK: Duration = Duration::from_millis(250);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(500);
/// How long a program is waited for after SIGTERM.
const GRACE: u64 = 5 * units::SECOND;
/// The most that the flight recorder holds.
const FLIGHT_MEMORY: u64 = 256 << 20;

/// Record events and the host's state, for report
///
/// The file is a trace.dat, which trace-cmd and KernelShark open too. Only you can read it. With a
/// program, the recording holds its libibverbs calls and those of its children, and ends when it
/// does. Signals go to the program, and the exit status is the program's, so this can stand in
/// front of each rank under srun or mpirun. --duration sends the program SIGTERM, and leaves it if
/// it has not ended five seconds later. Without root, the recording holds your own programs' calls
/// and the host's state, and none of the kernel's events.
#[derive(clap::Args)]
pub struct Args {
    /// The file to write, a directory in which to write HOSTNAME.dat (for a rank of a job,
    /// HOSTNAME.rankN.dat), or - for standard output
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

    #[command(flatten)]
    excluded: Excluded,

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
    program: Option<&Wrapped>,
    error: &mut Option<u64>,
) -> Result<Ending> {
    let (mut deadline, mut ending) = (args.live.deadline(), Ending::Duration);
    loop {
        let status = program.and_then(Wrapped::status);
        // Ctrl-C reaches the program too, and how it takes that is no fault.
        if sys::interrupted() {
            return Ok(Ending::Interrupted);
        } else if let Some((status, program)) = status.zip(recorder.program.as_mut()) {
            (program.status, program.signal) = (status.code(), status.signal());
            return Ok(Ending::ProgramEnded);
        } else if sys::now() >= deadline || recorder.file.is_full() {
            return Ok(ending);
        }
        recorder.add_samples(sampling.take());
        let left = Duration::from_nanos(deadline.saturating_sub(sys::now()));
        recorder.session.wait(false, left.min(TICK))?;
        recorder.refresh(false);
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
    recorder.add_samples(samples);
    recorder.session.switch(false)?;
    recorder.drain()?;
    let error = recorder.flight.as_ref().and_then(|flight| flight.error);
    outcome.error = outcome.error.or(error);
    Ok(())
}

/// Waits for the program, and ends it at the `deadline`. Returns its status unless we ended it.
fn reap(program: &Wrapped, deadline: u64) -> Result<Option<ExitStatus>> {
    if let Some(status) = program.wait(deadline)? {
        return Ok(Some(status));
    }
    program.signal(libc::SIGTERM);
    // A program that waits for a dead mount or disk may take no signal for as long as that lasts.
    if program.wait(sys::now() + GRACE)?.is_none() {
        warn(format_args!(
            "left the program running as process {}: it ignores SIGTERM, or waits for I/O",
            program.pid
        ));
    }
    Ok(None)
}

fn start(args: &Args, output: &Destination) -> Result<Recorder> {
    let session = args.only.session(&args.live)?;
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
    target: &Target,
    recorder: &mut Recorder,
    sampling: &mut Sampling,
) -> Result<std::io::Result<Wrapped>> {
    let (size, file) = (args.live.buffer_size, &args.program[0]);
    let mut command = super::run::command(&args.program)?;
    command.envs(size.map(|size| (BUFFER_VARIABLE, size.to_string())));
    command.envs(args.live.job.map(JobId::variable));
    recorder.untraced = Some(super::run::UntracedProcesses::watch(&mut command));
    command.stdout(target.program_output());
    // SIGKILL cannot be passed on. With --duration, the program may have to be left running.
    if args.live.duration.is_none() {
        signals::tie_to_parent(&mut command);
    }
    Ok(Wrapped::start(command, |pid| {
        let name = Path::new(file).file_name().unwrap_or(file);
        recorder.program = Some(Program {
            name: name.to_string_lossy().into(),
            pid,
            ..Program::default()
        });
        recorder.add_samples(sampling.take());
        true
    }))
}

/// A shell's status for a program that cannot be run.
fn cannot_run(args: &Args, error: std::io::Error) -> ExitCode {
    warn(format_args!("cannot run {:?}: {error}", args.program[0]));
    ExitCode::from(if error.kind() == ErrorKind::NotFound {
        127
    } else {
        126
    })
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

pub fn run(mut args: Args, out: &mut Out) -> Result<ExitCode> {
    args.excluded.apply()?;
    let wraps = !args.program.is_empty();
    if wraps {
        // Asked before the file is made, so that a typing error overwrites nothing.
        if let Err(error) = super::run::find(&args.program[0]) {
            return Ok(cannot_run(&args, error));
        }
        args.live.job = Some(JobId::random());
        signals::block_all();
        sys::expect_waking()?;
    }
    let target = Target::choose(&args.output, args.force, out.json, wraps)?;
    let mut recorder = start(&args, &target.file)?;
    let mut sampling = Sampling::start(SAMPLE_INTERVAL);
    if !wraps {
        recorder.add_samples(sampling.take());
    }
    let deadline = args.live.deadline();
    output::set_deadline(deadline);
    recorder.session.warn_if_idle();
    let until = match (args.flight, wraps) {
        (true, _) => "until the first error".into(),
        (false, false) => args.live.until(),
        (false, true) => "until the program ends".into(),
    };
    warn(format_args!("recording to {} {until}", target.name));
    let launched = wraps.then(|| launch(&args, &target, &mut recorder, &mut sampling));
    let program = match launched.transpose()?.transpose() {
        Ok(program) => program,
        Err(error) => {
            target.file.discard();
            return Ok(cannot_run(&args, error));
        }
    };

    // Whatever goes wrong with the recording, the program runs to its end.
    let recorded = catch_unwind(AssertUnwindSafe(|| {
        let mut outcome = Outcome::default();
        let error = &mut outcome.error;
        let ending = record(&args, &mut recorder, &mut sampling, program.as_ref(), error);
        outcome.last.ended = Some(*ending.as_ref().unwrap_or(&Ending::Other));
        let recorded = ending.and(stop(&mut recorder, sampling, &mut outcome));
        recorded.and(conclude(&args, &target, recorder, outcome, out))
    }));
    let recorded = recorded.unwrap_or_else(|_| Err(anyhow!("the recording failed")));
    if let Err(error) = &recorded {
        warn(format_args!("{error:#}"));
    }
    let status = program
        .map(|program| reap(&program, deadline))
        .transpose()?;
    Ok(match status.flatten().filter(|status| !status.success()) {
        Some(failure) => {
            let _ = out.flush();
            wrapper::end_like(failure)
        }
        None if recorded.is_ok() => ExitCode::SUCCESS,
        None => ExitCode::FAILURE,
    })
}
