// SPDX-License-Identifier: GPL-2.0

//! The little of libc that the tracer uses. What the data path calls is no cancellation point.

use crate::loader::glibc::Definition;
use crate::sys;
use std::ffi::{c_int, c_long, CStr, OsStr};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static PID: AtomicU32 = AtomicU32::new(0);

/// Puts `errno` back when dropped.
pub struct Errno {
    place: *mut c_int,
    pub value: c_int,
}

impl Errno {
    pub fn save() -> Self {
        // SAFETY: Every thread has an `errno`.
        let (place, value) = unsafe {
            let place = sys::__errno_location();
            (place, *place)
        };
        Self { place, value }
    }
}

impl Drop for Errno {
    fn drop(&mut self) {
        // SAFETY: `Errno` is not `Send`, so this is still the running thread's `errno`.
        unsafe { *self.place = self.value };
    }
}

/// Returns 0 or a positive errno for a call's `result`. Providers return an errno, or its negative,
/// or -1 with `errno` set.
pub fn error_of(result: c_int) -> c_int {
    match (result, Errno::save().value) {
        (-1, errno @ 1..) => errno,
        _ => result.wrapping_abs(),
    }
}

/// Runs `work` with the thread's cancellation disabled.
pub fn uncancelled(work: impl FnOnce()) {
    let mut state = 0;
    // SAFETY: `state` is writable.
    unsafe { sys::pthread_setcancelstate(sys::PTHREAD_CANCEL_DISABLE as c_int, &mut state) };
    work();
    // SAFETY: `state` is writable, and holds a value that the first call returned.
    unsafe { sys::pthread_setcancelstate(state, &mut state) };
}

/// Whether a read of this descriptor waits for data.
pub fn blocks(fd: RawFd) -> bool {
    let _errno = Errno::save();
    // SAFETY: This command takes no argument, and only reads the descriptor's flags.
    unsafe { sys::fcntl(fd, sys::F_GETFL as c_int) as u32 & sys::O_NONBLOCK == 0 }
}

/// Blocks all signals in this thread.
pub fn block_signals() {
    let mut all = sys::sigset_t::default();
    // SAFETY: `all` is a valid set, and the old one is not asked for.
    unsafe {
        sys::sigfillset(&mut all);
        sys::pthread_sigmask(sys::SIG_BLOCK as c_int, &all, std::ptr::null_mut());
    }
}

/// A number other than zero that no other running thread of the process has.
pub fn thread_id() -> usize {
    // SAFETY: It has no preconditions.
    unsafe { sys::pthread_self() as usize }
}

/// The id by which the kernel knows this thread. It takes no system call.
pub fn kernel_thread_id() -> u32 {
    let mut clock = 0;
    // SAFETY: The thread is running, and `clock` is writable.
    unsafe { sys::pthread_getcpuclockid(sys::pthread_self(), &mut clock) };
    // In the kernel's ABI, a thread's clock is the complement of its id, above three bits of type.
    !(clock >> 3) as u32
}

/// Makes [`pid`] right for this process, and for those that it forks.
pub fn learn_pid() {
    extern "C" fn in_child() {
        PID.store(kernel_thread_id(), Relaxed);
    }
    if PID.swap(std::process::id(), Relaxed) == 0 {
        // SAFETY: The library is never unloaded, so the handler stays.
        unsafe { sys::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// The id of this process. It takes no system call.
pub fn pid() -> u32 {
    PID.load(Relaxed)
}

/// Calls `work` with the value of an environment variable, if it is set. It allocates nothing.
pub fn with_variable<T>(name: &CStr, work: impl FnOnce(&OsStr) -> Option<T>) -> Option<T> {
    // SAFETY: `name` is a string, and so is a value. A program may not change its environment while
    // it calls a library such as libibverbs, which reads it too.
    let value = unsafe {
        let value = sys::getenv(name.as_ptr());
        (!value.is_null()).then(|| CStr::from_ptr(value))?
    };
    work(OsStr::from_bytes(value.to_bytes()))
}

/// How far this process's time namespace puts [`now`] ahead of the host's clock.
pub fn clock_offset() -> i64 {
    let text = std::fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
    let numbers = text.split_whitespace().skip(1).map(str::parse::<i64>);
    let nanoseconds = |(number, unit): (i64, i64)| number.saturating_mul(unit);
    let parts = numbers.flatten().zip([1_000_000_000, 1]).map(nanoseconds);
    parts.fold(0, i64::saturating_add)
}

/// The monotonic clock, in nanoseconds.
pub fn now() -> u64 {
    let mut time = sys::timespec::default();
    // SAFETY: `time` is writable.
    unsafe { sys::clock_gettime(sys::CLOCK_MONOTONIC as _, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn write(fd: RawFd, bytes: &[u8]) -> io::Result<()> {
    type Syscall = unsafe extern "C" fn(c_long, ...) -> c_long;
    /// By its name, this would be the tracer's own export.
    static SYSCALL: Definition = Definition::new("syscall\0");

    let (number, fd) = (sys::SYS_write as c_long, c_long::from(fd));
    // SAFETY: That is the type of `syscall`, and the kernel only reads `bytes`.
    let result = unsafe {
        let syscall = std::mem::transmute::<usize, Syscall>(SYSCALL.address());
        syscall(number, fd, bytes.as_ptr(), bytes.len())
    };
    match result {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Tells one open file from another.
#[derive(Clone, Copy, PartialEq)]
pub struct FileId(sys::__dev_t, sys::__ino_t);

impl FileId {
    /// The file that `fd` is open on, if any.
    pub fn of(fd: RawFd) -> Option<Self> {
        let mut stat = MaybeUninit::uninit();
        // SAFETY: `stat` is writable, and `fstat` fills it when it succeeds.
        let stat = unsafe { (sys::fstat(fd, stat.as_mut_ptr()) == 0).then(|| stat.assume_init()) }?;
        Some(Self(stat.st_dev, stat.st_ino))
    }
}
