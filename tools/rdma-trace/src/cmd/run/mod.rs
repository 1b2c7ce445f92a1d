// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace run`.

mod closed;
mod library;
mod preload;
mod program;
mod seccomp;
mod untraced;

pub use untraced::UntracedProcesses;

use anyhow::{anyhow, bail, Result};
use clap::ValueEnum;
use rdma_trace_verbs::{ring, session_daemon_listens, Registration};
use rdma_trace_verbs::{EXPECTED_VARIABLE, HISTORY_VARIABLE, SINKS_VARIABLE};
use std::ffi::{CStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Run a program so that its libibverbs calls can be traced
///
/// The program takes this command's place, with its process id, signals and exit status. Its
/// events go to shared memory (for record, top, stuck, serve and trace), to user_events
/// (rdma_verbs_*, for ftrace and perf) and to LTTng-UST (rdma_verbs:*). They cost almost nothing
/// until one of those enables them, which can be done at any time.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").required(true))]
pub struct Args {
    /// Offer the events to this sink only. user_events includes shm
    #[arg(long, requires = "program")]
    sink: Option<Sink>,

    /// Always keep the latest events, so that a later stuck can tell what waits and since when
    #[arg(long, requires = "program")]
    history: bool,

    /// Define the user events until reboot, so that they can be enabled before a program starts
    #[arg(long, group = "action")]
    register: bool,

    /// Undo --register
    #[arg(long, group = "action")]
    unregister: bool,

    /// Print the path of the library, for use in LD_PRELOAD
    #[arg(long, group = "action")]
    print_library: bool,

    /// The program and its arguments
    #[arg(group = "action", trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Sink {
    Shm,
    UserEvents,
    Lttng,
}

impl Sink {
    fn name(self) -> &'static str {
        match self {
            Self::Shm => "shm",
            Self::UserEvents => "user_events",
            Self::Lttng => "lttng",
        }
    }

    /// Returns why this sink cannot receive events now, or `None` if it can.
    fn problem(self) -> Option<String> {
        match self {
            Self::Shm => (!rdma_trace_programs::is_listening(ring::DIRECTORY.as_ref()))
                .then(|| "no rdma-trace record, top, serve or trace is running yet".into()),
            Self::UserEvents => Registration::available().err().map(explain),
            Self::Lttng if !can_load(c"liblttng-ust-tracepoint.so.1") => {
                Some("LTTng-UST 2.13 or later is not installed (liblttng-ust1)".into())
            }
            Self::Lttng => (!session_daemon_listens())
                .then(|| "no LTTng session daemon is running: \"lttng create\" starts one".into()),
        }
    }
}

fn can_load(library: &CStr) -> bool {
    // SAFETY: `library` is a string, and names one whose constructors start nothing.
    !unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_LAZY) }.is_null()
}

fn explain(error: io::Error) -> String {
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => "it needs root, or write access to user_events_data",
        ErrorKind::NotFound => "it needs tracefs on /sys/kernel/tracing, and CONFIG_USER_EVENTS",
        ErrorKind::ResourceBusy => "disable the events, and end the traced programs",
        ErrorKind::AddrInUse => {
            "another version registered the events: run \"rdma-trace run --unregister\""
        }
        _ => "see dmesg and /sys/kernel/tracing/error_log",
    };
    format!("user_events: {error}: {advice}")
}

/// Runs `work` so that a write beyond `ulimit -f` fails, and does not kill what is to become the program.
fn without_sigxfsz<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: Ignoring a signal runs no code, and all zeros is a valid `sigaction`.
    let before = unsafe {
        let mut before = std::mem::zeroed();
        libc::sigaction(libc::SIGXFSZ, std::ptr::null(), &mut before);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        before
    };
    let result = work();
    // SAFETY: This is the action that the kernel gave.
    unsafe { libc::sigaction(libc::SIGXFSZ, &before, std::ptr::null_mut()) };
    result
}

fn warn(message: std::fmt::Arguments) {
    // One write, as all ranks of a job share their standard error.
    let line = format!("rdma-trace: {message}\n");
    let _ = without_sigxfsz(|| io::stderr().write_all(line.as_bytes()));
}

/// A command that runs `argv` with the verbs tracer preloaded. If the tracer cannot reach the
/// program, this says so on standard error, and the command runs it all the same.
pub fn command(argv: &[OsString]) -> Result<Command> {
    let [name, arguments @ ..] = argv else {
        bail!("no program to run");
    };
    let mut command = Command::new(name);
    command.args(arguments);

    let preload = preload::Preload::for_program(name);
    if let Some(problem) = preload.problem {
        warn(format_args!("{name:?} runs untraced: {problem}"));
    }
    command.envs(preload.variables);
    // A recording has no use for LTTng's threads.
    let sinks = std::env::var_os(SINKS_VARIABLE);
    command.env(
        SINKS_VARIABLE,
        sinks.unwrap_or(Sink::UserEvents.name().into()),
    );
    closed::close_again(&mut command);
    crate::signals::pass_on(&mut command);
    Ok(command)
}

/// Fails as `execvp` would if there is no such program.
pub fn find(name: &OsString) -> io::Result<()> {
    let path = program::resolve(name).ok_or(rustix::io::Errno::NOENT)?;
    Ok(rustix::fs::access(path, rustix::fs::Access::EXEC_OK)?)
}

/// Becomes the program, or returns a shell's status for one that cannot be run.
fn exec(argv: &[OsString], sink: Option<Sink>, history: bool) -> Result<ExitCode> {
    let mut command = command(argv)?;
    let inherited = std::env::var_os(SINKS_VARIABLE);
    match sink.map(|sink| sink.name().into()).or(inherited) {
        Some(sinks) => command.env(SINKS_VARIABLE, sinks),
        None => command.env_remove(SINKS_VARIABLE),
    };
    command.envs(history.then_some((HISTORY_VARIABLE, "1")));
    if Registration::available().is_ok() {
        command.env(EXPECTED_VARIABLE, "1");
    }
    let sinks: &[_] = match sink {
        None => &[Sink::UserEvents, Sink::Lttng, Sink::Shm],
        Some(Sink::UserEvents) => &[Sink::UserEvents, Sink::Shm],
        Some(Sink::Shm) => &[Sink::Shm],
        Some(Sink::Lttng) if history => bail!("--history needs shared memory: drop --sink lttng"),
        Some(Sink::Lttng) => &[Sink::Lttng],
    };
    let problems: Option<Vec<_>> = sinks.iter().map(|sink| sink.problem()).collect();
    if let Some(problems) = problems.filter(|_| !history) {
        warn(format_args!(
            "the events have nowhere to go: {}",
            problems.join("; ")
        ));
    }
    let error = command.exec();
    warn(format_args!(
        "cannot run {:?}: {error}",
        command.get_program()
    ));
    let missing = error.kind() == ErrorKind::NotFound;
    Ok(ExitCode::from(if missing { 127 } else { 126 }))
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.register {
        Registration::persist().map_err(|error| anyhow!(explain(error)))?;
    } else if args.unregister {
        Registration::remove().map_err(|error| anyhow!(explain(error)))?;
    } else if args.print_library {
        io::stdout().write_all(&[library::find()?.as_os_str().as_bytes(), b"\n"].concat())?;
    } else {
        return exec(&args.program, args.sink, args.history);
    }
    Ok(ExitCode::SUCCESS)
}
