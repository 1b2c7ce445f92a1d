// SPDX-License-Identifier: GPL-2.0

//! Runs a program so that its parent, such as a shell or mpirun, cannot tell that this process is
//! in between: the program gets the signals, and this process stops and ends as the program does.

use crate::{signals, sys};
use libc::{c_int, SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU};
use rdma_trace_host::read_text;
use rustix::process::{getpgid, getpgrp, waitpid, Pid, WaitOptions};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// How long whoever signals a whole job, one process after another, is given to reach the witness.
const SIGNALLING_TIME: Duration = Duration::from_millis(20);

/// Tells a signal for this process alone from one for the whole job, which the program has had
/// already. A terminal, mpirun and Slurm send the second kind.
///
/// It is an idle process in the same group, which inherits a mask that blocks every signal, and
/// has another name so that `pkill rdma-trace` passes it by.
struct Witness(Child);

impl Witness {
    fn start() -> Option<Self> {
        let mut cat = Command::new("/bin/cat");
        cat.stdin(Stdio::piped()).stdout(Stdio::null());
        cat.stderr(Stdio::null()).spawn().ok().map(Self)
    }

    /// The signals that it has been sent, as bits.
    fn pending(&self) -> Option<u128> {
        let status = read_text(format!("/proc/{}/status", self.0.id())).ok()?;
        let bits = status
            .lines()
            .find_map(|line| line.strip_prefix("ShdPnd:"))?;
        u128::from_str_radix(bits.trim(), 16).ok()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Passes signals on until the program has ended.
fn supervise(program: &Child) -> io::Result<ExitStatus> {
    let pid = Pid::from_child(program);
    let (mut witness, mut sent_to_job) = (Witness::start(), 0);
    loop {
        let signal = signals::next();
        if signal == SIGCHLD {
            let changed = waitpid(Some(pid), WaitOptions::NOHANG | WaitOptions::UNTRACED)?;
            let status = changed.map(|(_, status)| ExitStatus::from_raw(status.as_raw()));
            match status.map(|status| (status, status.stopped_signal())) {
                Some((status, None)) => return Ok(status),
                Some((_, Some(stop @ (SIGTSTP | SIGTTIN | SIGTTOU)))) => signals::stop_by(stop),
                // SIGSTOP is not the shell's job control. The recording is to show its effects.
                _ => {}
            }
            continue;
        }
        if [SIGINT, SIGTERM, SIGHUP].contains(&signal) && !signals::was_ignored(signal) {
            sys::interrupt();
        }
        std::thread::sleep(SIGNALLING_TIME);
        if let Some(pending @ 1..) = witness.as_ref().and_then(Witness::pending) {
            (witness, sent_to_job) = (Witness::start(), sent_to_job | pending);
        }
        let bit = 1 << (signal - 1);
        if sent_to_job & bit == 0 || getpgid(Some(pid)) != Ok(getpgrp()) {
            signals::send(program.id(), signal);
        }
        sent_to_job &= !bit;
    }
}

/// A program that has been started. [`signals::block_all`] must have been called.
pub struct Wrapped {
    pub pid: u32,
    status: Arc<OnceLock<ExitStatus>>,
}

impl Wrapped {
    /// First gives `prepare` the process id that the program will have. If that returns false, the
    /// program does not run.
    pub fn start(mut command: Command, prepare: impl FnOnce(u32) -> bool) -> io::Result<Self> {
        let hold = sys::Hold::before_exec(&mut command)?;
        let (status, (started, outcome)) = (Arc::new(OnceLock::new()), channel());
        let ended = Arc::clone(&status);
        std::thread::Builder::new().spawn(move || {
            let spawned = command.spawn();
            drop(command);
            let program = match spawned {
                Ok(program) => program,
                Err(error) => return drop(started.send(Err(error))),
            };
            let _ = started.send(Ok(program.id()));
            let failure = ExitStatus::from_raw(1 << 8);
            ended.get_or_init(|| supervise(&program).unwrap_or(failure));
            sys::wake();
        })?;
        hold.release_if(prepare);
        let pid = outcome.recv().map_err(io::Error::other)??;
        Ok(Self { pid, status })
    }

    /// How it ended, if it has.
    pub fn status(&self) -> Option<ExitStatus> {
        self.status.get().copied()
    }

    /// Waits until it has ended, or until the time `deadline`.
    pub fn wait(&self, deadline: u64) -> io::Result<Option<ExitStatus>> {
        while self.status().is_none() && sys::now() < deadline {
            let left = Duration::from_nanos(deadline.saturating_sub(sys::now()));
            sys::wait(&[], false, left.min(Duration::from_secs(60)))?;
        }
        Ok(self.status())
    }

    pub fn signal(&self, signal: c_int) {
        if self.status().is_none() {
            signals::send(self.pid, signal);
        }
    }
}

/// Dies of the signal that the program died of, or else returns its status.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let signal = status.signal().inspect(|&signal| signals::die_of(signal));
    ExitCode::from(status.code().or(signal.map(|n| 128 + n)).unwrap_or(1) as u8)
}
