// SPDX-License-Identifier: GPL-2.0

//! Keeps the tracer's mappings out of `mlockall`, which would fill them and count them against
//! `RLIMIT_MEMLOCK`.

use super::limits;
use crate::sys;
use crate::util::list::POOL;
use crate::util::os::Errno;
use crate::util::procfs::{self, Mapping};
use std::ffi::{c_int, c_long, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::ptr::{null_mut, NonNull};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const CURRENT: c_int = sys::MCL_CURRENT as c_int;
const FUTURE: c_int = sys::MCL_FUTURE as c_int;
const ON_FAULT: c_int = sys::MCL_ONFAULT as c_int;

/// The type of `mlockall`.
pub type LockAll = extern "C" fn(c_int) -> c_int;

static LOCKS_FUTURE: AtomicBool = AtomicBool::new(false);

/// Whether the program has asked for every new mapping to be locked.
pub fn locks_future() -> bool {
    LOCKS_FUTURE.load(Relaxed)
}

/// Maps `size` writable bytes of `file`, shared, or else of private memory. They are neither locked
/// nor part of a core dump.
pub fn map_unlocked(file: Option<BorrowedFd>, size: usize) -> io::Result<NonNull<c_void>> {
    let checked = |start: *mut c_void| {
        let mapped = NonNull::new(start).filter(|_| start as isize != -1);
        mapped.ok_or_else(io::Error::last_os_error)
    };
    let access = (sys::PROT_READ | sys::PROT_WRITE) as c_int;
    let (kind, fd) = match file {
        Some(file) => (sys::MAP_SHARED, file.as_raw_fd()),
        None => (sys::MAP_PRIVATE | sys::MAP_ANONYMOUS, -1),
    };
    // `MCL_FUTURE` locks a new mapping, but not what an unlocked one grows by.
    // SAFETY: The kernel chooses the addresses, so no other mapping is replaced, and the later calls
    // name only this one.
    unsafe {
        let page = checked(sys::mmap(null_mut(), 1, access, kind as c_int, fd, 0))?.as_ptr();
        sys::munlock(page, 1);
        sys::madvise(page, 1, sys::MADV_DONTDUMP as c_int);
        checked(sys::mremap(page, 1, size, sys::MREMAP_MAYMOVE as c_int)).inspect_err(|_| {
            sys::munmap(page, 1);
        })
    }
}

fn is_tracers(mapping: &Mapping) -> bool {
    extern "C" {
        static __ehdr_start: u8;
        static _end: u8;
    }
    // SAFETY: It has no preconditions.
    let page = unsafe { sys::getpagesize() } as usize;
    let library = &raw const __ehdr_start as usize..&raw const _end as usize;
    let (first, last) = (mapping.start as usize, mapping.end as usize - page);
    let mut ranges = [library, POOL.addresses()].into_iter();
    crate::ring::LINK.split(' ').next() == Some(mapping.path)
        || ranges.any(|range| range.contains(&first) && range.contains(&last))
}

/// Calls `each` with the start and the size of every mapping that the program would have untraced.
fn for_each_of_program(mut each: impl FnMut(u64, u64)) {
    procfs::find_line("/proc/self/maps", |line| {
        let mapping = Mapping::parse(line).filter(|m| m.path != "[vsyscall]" && !is_tracers(m))?;
        each(mapping.start, mapping.end - mapping.start);
        None::<()>
    });
}

/// Locks the program's own mappings one by one. Returns false, having done nothing, if they cannot
/// be listed or exceed the limit.
fn lock_own(flags: c_int, real: LockAll) -> bool {
    let mut total = 0;
    for_each_of_program(|_, size| total += size);
    if total == 0 || procfs::memlock_limit().is_some_and(|limit| total > limit) {
        return false;
    }
    // As the kernel does, this passes over a mapping that cannot be filled.
    // SAFETY: Locking and unlocking change no contents.
    unsafe {
        if flags & FUTURE != 0 && real(flags & !CURRENT) != 0 {
            return false;
        } else if flags & FUTURE == 0 && locks_future() {
            sys::munlockall();
        }
        for_each_of_program(|start, size| match flags & ON_FAULT {
            0 => drop(sys::mlock(start as _, size as usize)),
            _ => drop(sys::syscall(
                sys::SYS_mlock2 as c_long,
                start,
                size,
                sys::MLOCK_ONFAULT,
            )),
        });
    }
    true
}

/// Does what `real`, which is `mlockall`, would do if the tracer's mappings were not there.
pub fn lock_all(flags: c_int, real: LockAll) -> c_int {
    let is_free = || super::has_libc() && !super::seccomp::look_for_filter();
    let is_done = {
        let _errno = Errno::save();
        flags & !(FUTURE | ON_FAULT) == CURRENT && is_free() && lock_own(flags, real)
    };
    let result = if is_done { 0 } else { real(flags) };
    if result == 0 {
        let _errno = Errno::save();
        LOCKS_FUTURE.store(flags & FUTURE != 0, Relaxed);
        let is_limited = locks_future() && is_free();
        if let Some(limit) = is_limited.then(procfs::memlock_limit).flatten() {
            limits::restrict_tables(limit as usize);
        }
    }
    result
}
