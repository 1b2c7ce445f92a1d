// SPDX-License-Identifier: GPL-2.0

//! The signals of a process that stands between a program and whoever started it.

use libc::{c_int, sigset_t, SIG_DFL, SIG_IGN};
use rustix::process::{self, DumpableBehavior};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::{mem, ptr};

/// What this process was started with.
struct Inherited {
    ignored: Vec<c_int>,
    blocked: sigset_t,
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

/// Rust's runtime changes `SIGPIPE` before `main`, so this runs earlier.
#[used]
#[link_section = ".init_array"]
static NOTE_INHERITED: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: All zeros is a valid `sigaction`, and the call only fills it in.
        let is_ignored = |&signal: &c_int| unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action.sa_sigaction == SIG_IGN
        };
        INHERITED.get_or_init(|| Inherited {
            ignored: (1..=libc::SIGRTMAX()).filter(is_ignored).collect(),
            blocked: mask(libc::SIG_BLOCK, &set_of([])),
        });
    }
    note
};

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: All zeros is the empty set, and `sigaddset` refuses a number that is no signal's.
    unsafe {
        let mut set = mem::zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn all() -> sigset_t {
    set_of(1..=libc::SIGRTMAX())
}

/// Changes this thread's mask, and returns the old one.
fn mask(how: c_int, set: &sigset_t) -> sigset_t {
    let mut old = set_of([]);
    // SAFETY: Both pointers are to sets that outlive the call.
    unsafe { libc::pthread_sigmask(how, set, &mut old) };
    old
}

fn set_ignored(signal: c_int, is_ignored: bool) {
    // SAFETY: Neither disposition runs any code.
    unsafe { libc::signal(signal, if is_ignored { SIG_IGN } else { SIG_DFL }) };
}

/// Whether this process was started with the signal ignored, as nohup does with `SIGHUP`.
pub fn was_ignored(signal: c_int) -> bool {
    (INHERITED.get()).is_some_and(|inherited| inherited.ignored.contains(&signal))
}

/// Has the program start with the dispositions and the mask that this process started with.
pub fn pass_on(command: &mut Command) {
    let last = libc::SIGRTMAX();
    let restore = move || {
        (1..=last).for_each(|signal| set_ignored(signal, was_ignored(signal)));
        (INHERITED.get()).map(|inherited| mask(libc::SIG_SETMASK, &inherited.blocked));
        Ok(())
    };
    // SAFETY: It allocates nothing, takes no lock, and makes only async-signal-safe calls.
    unsafe { command.pre_exec(restore) };
}

/// From now on, signals only wait for [`next`]. Call this before any other thread is started.
pub fn block_all() {
    mask(libc::SIG_BLOCK, &all());
    // The kernel would not keep the status of a child if this were ignored.
    set_ignored(libc::SIGCHLD, false);
}

/// Waits for a signal, other than the kernel's complaint about this process's own CPU time.
pub fn next() -> c_int {
    loop {
        // SAFETY: All zeros is a valid `siginfo_t`, and both pointers outlive the call.
        let (signal, code) = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            (libc::sigwaitinfo(&all(), &mut info), info.si_code)
        };
        if signal > 0 && (signal, code) != (libc::SIGXCPU, libc::SI_KERNEL) {
            return signal;
        }
    }
}

/// Sends any signal, also a real-time one, to a process.
pub fn send(pid: u32, signal: c_int) {
    // SAFETY: It takes no pointer.
    unsafe { libc::kill(pid as libc::pid_t, signal) };
}

/// Is stopped by the signal, as a program was.
pub fn stop_by(signal: c_int) {
    set_ignored(signal, false);
    // SAFETY: The signal has no handler.
    unsafe { libc::raise(signal) };
    let blocked = mask(libc::SIG_UNBLOCK, &set_of([signal]));
    mask(libc::SIG_SETMASK, &blocked);
}

/// Dies of the signal, as a program did, and leaves that one's core dump the only one. The first
/// process of a container cannot, and returns.
pub fn die_of(signal: c_int) {
    let _ = process::set_dumpable_behavior(DumpableBehavior::NotDumpable);
    stop_by(signal);
}

/// Has the kernel kill the program when the thread that starts it ends.
pub fn tie_to_parent(command: &mut Command) {
    let tie = || {
        Ok(process::set_parent_process_death_signal(Some(
            process::Signal::KILL,
        ))?)
    };
    // SAFETY: It is one system call.
    unsafe { command.pre_exec(tie) };
}
