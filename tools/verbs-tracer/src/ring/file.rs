// SPDX-License-Identifier: GPL-2.0

//! The file that holds a ring.
//!
//! It is a memfd, so it has no name by which another user could open it, and nothing is left behind
//! by a process that is killed. Its size is sealed, so neither side can make the other fault.
//!
//! Locks on its first bytes tell who is there, as the kernel drops them when their holder dies. The
//! writer locks byte 0, and a reader the byte after that for each event that it wants. They belong to
//! the open file, which a mapping keeps open too. Nobody ever waits for one.

use super::{Owner, Ring, SUBSCRIPTIONS};
use crate::conditions::{descriptor, limits, locking};
use crate::sys;
use std::ffi::{c_int, CStr};
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::fs::PermissionsExt;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

const NAME: &CStr = c"rdma-trace";
/// Where the link of a ring's descriptor in `/proc` points.
pub const LINK: &str = "/memfd:rdma-trace (deleted)";

const SEALS: c_int = (sys::F_SEAL_SHRINK | sys::F_SEAL_GROW | sys::F_SEAL_SEAL) as c_int;
const WRITER: usize = 0;
const FIRST_READER: usize = 1;

/// # Invariants
///
/// `words` is a shared, writable mapping of all of a file that cannot shrink, until this is dropped.
/// `ring` lies in it.
pub struct RingFile {
    file: File,
    words: NonNull<[AtomicU64]>,
    ring: Ring<'static>,
}

// SAFETY: The mapping is only reached as atomic integers, and any thread may unmap it.
unsafe impl Send for RingFile {}
// SAFETY: The mapping is only reached as atomic integers.
unsafe impl Sync for RingFile {}

fn checked(result: c_int) -> io::Result<c_int> {
    match result {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(result),
    }
}

impl RingFile {
    /// Makes a ring with lanes of at most `bytes`, or as much less as the process's limits demand.
    pub fn create(bytes: usize, owner: &Owner) -> io::Result<Self> {
        // A larger file would earn the process `SIGXFSZ`.
        let limit = limits::soft(sys::RLIMIT_FSIZE);
        let limit = limit.min(limits::for_mapping(limits::soft(sys::RLIMIT_AS)));
        let lane = |slots| slots * size_of::<super::Slot>();
        let fits = |&slots: &usize| Ring::size(slots) <= limit;
        let wanted = |&slots: &usize| slots == super::SLOTS.0 || lane(slots) <= bytes;
        let slots = Ring::lengths().filter(fits).filter(wanted).max();
        let size = Ring::size(slots.ok_or(ErrorKind::FileTooLarge)?);

        let flags = sys::MFD_CLOEXEC | sys::MFD_ALLOW_SEALING;
        // SAFETY: `NAME` is a string, and nothing else knows the new descriptor.
        let file = unsafe { File::from_raw_fd(checked(sys::memfd_create(NAME.as_ptr(), flags))?) };
        let file = descriptor::set_aside(file);
        file.set_permissions(Permissions::from_mode(0o600))?;
        file.set_len(size as u64)?;
        // SAFETY: The command takes an integer.
        checked(unsafe { sys::fcntl(file.as_raw_fd(), sys::F_ADD_SEALS as c_int, SEALS) })?;
        let made = Self::map(file)?;
        made.lock(sys::F_OFD_SETLK, sys::F_RDLCK, WRITER)?;
        made.ring.initialise(owner);
        Ok(made)
    }

    /// Maps a ring that another process made. `file` is on tmpfs, where a page can always be had,
    /// and was opened by this process, so that its locks are not the writer's.
    pub fn open(file: File) -> io::Result<Self> {
        let opened = Self::map(file)?;
        match opened.ring.is_compatible() {
            true => Ok(opened),
            false => Err(ErrorKind::InvalidData.into()),
        }
    }

    fn map(file: File) -> io::Result<Self> {
        // SAFETY: The command takes no argument.
        let seals = checked(unsafe { sys::fcntl(file.as_raw_fd(), sys::F_GET_SEALS as c_int) })?;
        let size = usize::try_from(file.metadata()?.len()).unwrap_or(0);
        if seals & SEALS != SEALS || Ring::length(size).is_none() {
            return Err(ErrorKind::InvalidData.into());
        }
        let mapped = locking::map_unlocked(Some(file.as_fd()), size)?;
        let words = NonNull::slice_from_raw_parts(mapped.cast(), size / size_of::<AtomicU64>());
        // SAFETY: The seals were seen before the size was, so every page of the mapping stays in the
        // file. `ring` is only lent for as long as `self` lives.
        let ring = unsafe { Ring::new(words.as_ref()) };
        let ring = ring.ok_or(ErrorKind::InvalidData)?;
        Ok(Self { file, words, ring })
    }

    #[inline(always)]
    pub fn ring(&self) -> &Ring<'_> {
        &self.ring
    }

    /// The bytes of the file, and of its mapping.
    pub(crate) fn size(&self) -> usize {
        self.words.len() * size_of::<AtomicU64>()
    }

    /// # Safety
    ///
    /// The ring is never used again, and this is not called again, not even by dropping `self`.
    pub(crate) unsafe fn unmap(&self) {
        // SAFETY: This is the mapping of the invariants, which nothing uses any more.
        unsafe { sys::munmap(self.words.as_ptr().cast(), self.size()) };
    }

    /// Takes the page faults of the first lane now, and not on the data path. Linux 5.14 can.
    pub fn populate(&self) {
        let size = size_of::<super::Header>() + self.ring.length * size_of::<super::Slot>();
        let advice = sys::MADV_POPULATE_WRITE as c_int;
        // SAFETY: The range lies in the mapping, and the advice changes no contents.
        unsafe { sys::madvise(self.words.as_ptr().cast(), size, advice) };
    }

    /// Takes, drops or tests a lock on one byte, and returns the type that the kernel leaves.
    fn lock(&self, command: u32, kind: u32, byte: usize) -> io::Result<u32> {
        let mut lock = sys::flock {
            l_type: kind as _,
            l_start: byte as _,
            l_len: 1,
            ..Default::default()
        };
        // SAFETY: These commands take a `flock`, which is writable.
        checked(unsafe { sys::fcntl(self.file.as_raw_fd(), command as c_int, &mut lock) })?;
        Ok(lock.l_type as u32)
    }

    /// Whether another open file has a lock on `byte`. It is taken to if that cannot be told.
    fn is_locked(&self, byte: usize) -> bool {
        self.lock(sys::F_OFD_GETLK, sys::F_WRLCK, byte).ok() != Some(sys::F_UNLCK)
    }

    /// For a reader: whether any process that could write to the ring is left.
    pub fn has_writer(&self) -> bool {
        self.is_locked(WRITER)
    }

    /// Has `events` written until [`Self::unsubscribe`], or soon after this process dies.
    pub fn subscribe(&self, events: u32) -> io::Result<()> {
        for id in (0..SUBSCRIPTIONS).filter(|id| events & (1 << id) != 0) {
            self.lock(sys::F_OFD_SETLK, sys::F_RDLCK, FIRST_READER + id)?;
        }
        self.ring.enable(events);
        Ok(())
    }

    pub fn unsubscribe(&self) {
        for id in 0..SUBSCRIPTIONS {
            let _ = self.lock(sys::F_OFD_SETLK, sys::F_UNLCK, FIRST_READER + id);
        }
        self.sweep();
    }

    /// Disables the events that no other open file has subscribed to.
    pub fn sweep(&self) {
        self.ring.sweep(|id| self.is_locked(FIRST_READER + id));
    }
}

impl AsFd for RingFile {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl Drop for RingFile {
    fn drop(&mut self) {
        // SAFETY: No loan of `ring` outlives `self`.
        unsafe { self.unmap() };
    }
}
