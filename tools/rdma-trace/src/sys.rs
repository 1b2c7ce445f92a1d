// SPDX-License-Identifier: GPL-2.0

//! Signals, children, clocks, waiting and the heap.

use crate::signals;
use jiff::{tz::TimeZone, Timestamp};
use rustix::event::{eventfd, poll, EventfdFlags, PollFd, PollFlags};
use rustix::process::{getrlimit, setrlimit, Resource, Rlimit};
use rustix::time::{clock_gettime, ClockId};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;
use std::io::{self, Read, Write};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::{net::UnixStream, process::CommandExt};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

static INTERRUPTED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// Ends a [`wait`] from another thread.
static ALARM: OnceLock<OwnedFd> = OnceLock::new();

fn register_handlers() -> io::Result<Arc<AtomicBool>> {
    let [interrupted, had_ctrl_c] = [(); 2].map(|()| Arc::<AtomicBool>::default());
    flag::register_conditional_default(SIGINT, had_ctrl_c.clone())?;
    flag::register(SIGINT, had_ctrl_c)?;
    flag::register(SIGINT, interrupted.clone())?;
    flag::register(SIGTERM, interrupted.clone())?;
    if !signals::was_ignored(SIGHUP) {
        flag::register(SIGHUP, interrupted.clone())?;
    }
    // A file size limit is then an error like a full disk. SIG_IGN would pass to child processes.
    flag::register(SIGXFSZ, Arc::default())?;
    Ok(interrupted)
}

/// From now on Ctrl-C and SIGTERM only set [`interrupted`]. A second Ctrl-C ends the process.
pub fn catch_interrupts() {
    INTERRUPTED.get_or_init(|| register_handlers().expect("these signals can be caught"));
}

pub fn catches_interrupts() -> bool {
    INTERRUPTED.get().is_some()
}

pub fn interrupted() -> bool {
    INTERRUPTED.get().is_some_and(|flag| flag.load(Relaxed))
}

/// Does what Ctrl-C does, for a process whose signals are blocked.
pub fn interrupt() {
    INTERRUPTED.get_or_init(Arc::default).store(true, Relaxed);
    wake();
}

/// Makes [`wake`] work.
pub fn expect_waking() -> io::Result<()> {
    let _ = ALARM.set(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
    Ok(())
}

/// Ends the [`wait`] that is under way, or else the next.
pub fn wake() {
    let _ = ALARM
        .get()
        .map(|fd| rustix::io::write(fd, &1u64.to_ne_bytes()));
}

/// The limit on open files that this process was started with, once it has raised that.
static FILES: OnceLock<Rlimit> = OnceLock::new();

/// Raises the limit on open files as far as is allowed. Each CPU's buffer takes one in each session.
pub fn allow_many_files() {
    let first = FILES.get_or_init(|| getrlimit(Resource::Nofile));
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: first.maximum,
            ..*first
        },
    );
}

/// Keeps a new process from running its program.
pub struct Hold(UnixStream);

impl Hold {
    /// The command must be spawned by another thread, and then dropped.
    pub fn before_exec(command: &mut Command) -> io::Result<Self> {
        let (ours, mut theirs) = UnixStream::pair()?;
        // The child inherits both ends, so it would not notice if this process were killed.
        theirs.set_read_timeout(Some(Duration::from_secs(60)))?;
        let files = FILES.get().copied();
        let hold = move || {
            // A program that uses select(2) relies on the limit that it was given.
            files
                .map(|limit| setrlimit(Resource::Nofile, limit))
                .transpose()?;
            theirs.write_all(&std::process::id().to_ne_bytes())?;
            theirs.read_exact(&mut [0])
        };
        // SAFETY: It allocates nothing, takes no lock, and makes only async-signal-safe calls.
        unsafe { command.pre_exec(hold) };
        Ok(Self(ours))
    }

    /// Gives `prepare` the id of the process. If that returns false, the program does not run.
    pub fn release_if(mut self, prepare: impl FnOnce(u32) -> bool) {
        let mut pid = [0; 4];
        // These fail only if there is no child, or it has been killed, which spawning will show.
        if self.0.read_exact(&mut pid).is_ok() && prepare(u32::from_ne_bytes(pid)) {
            let _ = self.0.write_all(&[0]);
        }
        let _ = self.0.shutdown(std::net::Shutdown::Write);
    }
}

fn clock(id: ClockId) -> u64 {
    Duration::try_from(clock_gettime(id)).map_or(0, |time| time.as_nanos() as u64)
}

/// The time on the trace clock `mono`.
pub fn now() -> u64 {
    clock(ClockId::Monotonic)
}

/// What to add to [`now`] to get nanoseconds since 1970.
pub fn wall_offset() -> u64 {
    clock(ClockId::Realtime).saturating_sub(now())
}

/// Seconds since 1970 in the local time zone, in a format of strftime(3).
pub fn local_time(seconds: u64, format: &str) -> String {
    static ZONE: LazyLock<TimeZone> =
        LazyLock::new(|| TimeZone::try_system().unwrap_or(TimeZone::UTC));
    let time = Timestamp::from_second(seconds as i64).unwrap_or_default();
    let time = time.to_zoned_datetime(ZONE.clone());
    time.strftime(format).to_string()
}

/// Waits until a file is readable, a signal comes or the time is up. Fails if whoever reads
/// standard output has gone and `watch_stdout` is set.
pub fn wait(files: &[BorrowedFd], watch_stdout: bool, timeout: Duration) -> io::Result<()> {
    let stdout = io::stdout();
    let readable = |file| PollFd::new(file, PollFlags::IN);
    let mut entries: Vec<_> = files.iter().map(readable).collect();
    entries.extend(watch_stdout.then(|| PollFd::new(&stdout, PollFlags::empty())));
    entries.extend(ALARM.get().map(|fd| PollFd::new(fd, PollFlags::IN)));
    match poll(&mut entries, timeout.try_into().ok().as_ref()) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let _ = ALARM.get().map(|fd| rustix::io::read(fd, &mut [0; 8]));
    let is_closed = |entry: &PollFd| entry.revents().intersects(PollFlags::ERR | PollFlags::HUP);
    match entries.get(files.len()).is_some_and(is_closed) {
        true => Err(io::ErrorKind::BrokenPipe.into()),
        false => Ok(()),
    }
}

/// The width of the terminal on standard output.
pub fn columns() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
    (size.ws_col > 0).then_some(size.ws_col.into())
}

/// One of the files of `/proc/sys/kernel`, such as `hostname`.
pub fn kernel(name: &str) -> String {
    let text = std::fs::read_to_string(format!("/proc/sys/kernel/{name}"));
    text.unwrap_or_default().trim_end().into()
}

/// Has threads that start from now on share the first one's heap. With one for each, short-lived
/// threads leave more of them pinned by small blocks each time.
pub fn share_heap() {
    // SAFETY: It takes no pointer, and sets a limit that only later choices of an arena read.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

/// Gives the heap's free pages back to the kernel.
pub fn trim_heap() {
    // SAFETY: It takes no pointer, and releases only free pages, under the allocator's own locks.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spawn_after(
        mut command: Command,
        prepare: impl FnOnce(u32) -> bool,
    ) -> io::Result<std::process::Child> {
        let hold = Hold::before_exec(&mut command)?;
        let spawning = std::thread::spawn(move || command.spawn());
        hold.release_if(prepare);
        spawning.join().unwrap()
    }

    #[test]
    fn a_program_starts_only_after_its_id_was_given() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "test -e $$"]).current_dir(&folder);
        let child = spawn_after(command, |pid| {
            std::thread::sleep(Duration::from_millis(100));
            std::fs::write(folder.path().join(pid.to_string()), "").unwrap();
            true
        });
        assert!(child.unwrap().wait().unwrap().success());

        let missing = spawn_after(Command::new("/no/such/program"), |_| true);
        assert_eq!(missing.unwrap_err().kind(), io::ErrorKind::NotFound);
    }

    #[test]
    fn a_program_that_is_refused_does_not_run() {
        assert!(spawn_after(Command::new("true"), |_| false).is_err());
    }
}
