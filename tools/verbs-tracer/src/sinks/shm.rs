// SPDX-License-Identifier: GPL-2.0

//! This process's ring in shared memory, which `rdma-trace`'s own commands read.
//!
//! A forked child goes on writing to its parent's ring, until it opens a device itself.

use super::record::NAME_MAX;
use crate::conditions::untraced::Untraced;
use crate::conditions::{self, descriptor, seccomp};
use crate::loss::Loss;
use crate::ring::{self, Owner, Ring, RingFile};
use crate::util::memory::boxed;
use crate::util::os::{self, FileId};
use crate::util::procfs;
use crate::{sys, BUFFER_VARIABLE, HISTORY_VARIABLE};
use std::cell::Cell;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

/// The most bytes in each lane, unless the environment says otherwise.
const LANE_BYTES: usize = 8 << 20;

/// A reader that has not taken the ring in this many nanoseconds is taken to have been killed.
const OFFER_LIFETIME: u64 = 60_000_000_000;

/// When events are written that nobody reads yet.
#[derive(Clone, Copy, PartialEq)]
enum History {
    Never,
    WhileUnhurried,
    Always,
}

impl History {
    fn wanted() -> Self {
        match std::env::var(HISTORY_VARIABLE).as_deref() {
            Ok("0") => Self::Never,
            Ok("1") => Self::Always,
            _ => Self::WhileUnhurried,
        }
    }
}

struct Sink {
    file: RingFile,
    /// What the descriptor was open on, if it was kept. The program may have closed it since.
    id: Option<FileId>,
    /// What [`ring::Ring::times_enabled`] gives until a reader comes.
    times_enabled: u64,
    owner: Owner,
}

static NOTHING: AtomicU64 = AtomicU64::new(0);
/// The word that says which events are wanted. It points to `NOTHING` or into the ring of `SINK`.
static ENABLED: AtomicPtr<AtomicU64> = AtomicPtr::new(ptr::from_ref(&NOTHING).cast_mut());
/// Null, or leaked.
static SINK: AtomicPtr<Sink> = AtomicPtr::new(ptr::null_mut());

thread_local! {
    /// This thread's lane and id, or zeros before its first event.
    static THREAD: Cell<(usize, u32)> = const { Cell::new((0, 0)) };
}

impl Sink {
    #[inline(always)]
    fn current() -> Option<&'static Self> {
        // SAFETY: `SINK` is null or leaked.
        unsafe { SINK.load(Acquire).as_ref() }
    }

    fn is_open(&self) -> bool {
        self.id.is_some() && self.id == FileId::of(self.file.as_fd().as_raw_fd())
    }

    /// Closes the descriptor.
    ///
    /// # Safety
    ///
    /// It is still the ring's. As the ring is leaked, nothing else closes it.
    unsafe fn close(&'static self) {
        // SAFETY: Nothing else closes the descriptor, and `is_open` comes before each use.
        drop(unsafe { OwnedFd::from_raw_fd(self.file.as_fd().as_raw_fd()) });
    }

    #[cold]
    fn join(&self) -> (usize, u32) {
        THREAD.set((self.file.ring().next_lane(), os::kernel_thread_id()));
        THREAD.get()
    }

    /// Stops writing for the readers that were killed.
    #[cold]
    fn sweep(&self) {
        if os::now().saturating_sub(self.owner.created) > OFFER_LIFETIME {
            self.file.ring().close_offer();
        }
        if !seccomp::is_filtered() && self.is_open() {
            self.file.sweep();
        } else {
            // The locks cannot be tested, so any reader that has come is taken to be there.
            let ring = self.file.ring();
            ring.sweep(|_| ring.times_enabled() != self.times_enabled);
        }
    }
}

/// The set of events that are wanted.
#[inline(always)]
pub(super) fn enabled() -> u32 {
    subscribed() & ring::ALL
}

/// The same, with what the readers say of sums.
#[inline(always)]
pub(super) fn subscribed() -> u32 {
    // SAFETY: `ENABLED` points to a static, or into a mapping that stays while a thread may be here.
    unsafe { &*ENABLED.load(Acquire) }.load(Relaxed) as u32
}

#[inline(always)]
pub fn ring() -> Option<&'static Ring<'static>> {
    Some(Sink::current()?.file.ring())
}

#[inline(always)]
pub(super) fn write(id: usize, device: &[u8; NAME_MAX], fields: &[u8]) {
    let Some(sink) = Sink::current() else { return };
    let ring = sink.file.ring();
    let Some(device) = ring.device(device) else {
        return Loss::Devices.count();
    };
    let thread = match THREAD.get() {
        (_, 0) => sink.join(),
        known => known,
    };
    if ring.write(thread, os::now(), device, id, fields) {
        sink.sweep();
    }
}

extern "C" fn forget_thread() {
    THREAD.set((0, 0));
}

fn create(history: History, lane_limit: usize) -> Option<&'static Sink> {
    let mut owner = Owner {
        pid: os::pid(),
        created: os::now(),
        clock_offset: os::clock_offset(),
        ..Owner::default()
    };
    let comm = std::fs::read("/proc/self/comm").unwrap_or_default();
    let places = owner.comm.iter_mut();
    (places.zip(comm.trim_ascii_end())).for_each(|(to, from)| *to = *from);
    let bytes = std::env::var(BUFFER_VARIABLE).ok();
    let bytes = bytes.and_then(|bytes| bytes.parse().ok());
    let file = RingFile::create(bytes.unwrap_or(LANE_BYTES).min(lane_limit), &owner).ok()?;
    let fd = file.as_fd().as_raw_fd();
    let sink = boxed(Sink {
        id: FileId::of(fd).filter(|_| descriptor::is_aside(fd)),
        times_enabled: (history != History::Never).into(),
        file,
        owner,
    })?;
    ring::offer(&sink.file, ring::DIRECTORY.as_ref());
    let is_offered = sink.file.ring().times_enabled() != 0;
    // With no descriptor, no reader could find it later.
    (is_offered || sink.id.is_some()).then_some(())?;
    let sink: &Sink = Box::leak(sink);
    let ring = sink.file.ring();
    if sink.id.is_none() {
        // SAFETY: The descriptor has just been opened.
        unsafe { sink.close() };
    }
    if is_offered {
        sink.file.populate();
    } else {
        Untraced::NoReader.tell();
    }
    if history == History::Always {
        ring.pin(ring::ALL);
        sink.file.populate();
    }
    if history == History::WhileUnhurried {
        ring.keep_while_unhurried();
    }
    Some(sink)
}

pub(super) fn sweep() {
    Sink::current().into_iter().for_each(Sink::sweep);
}

pub fn sweep_if_unread() {
    if ring().is_some_and(Ring::has_missed_beat) {
        sweep();
    }
}

pub(super) fn has_ring() -> bool {
    Sink::current().is_some()
}

/// Makes a ring, unless this process has one that readers can find. The caller holds a lock.
pub(super) fn start() {
    let is_usable = |old: &Sink| old.owner.pid == os::pid() && (old.id.is_none() || old.is_open());
    if !Sink::current().is_some_and(is_usable) {
        replace(usize::MAX);
    }
}

/// Gives back the address space of a ring of more than `bytes`, and makes a smaller one. That is
/// only possible while no other thread could be writing to it.
pub(super) fn shrink(bytes: usize) {
    let is_alone = || procfs::number("/proc/self/status", "Threads:", 10) == Some(1);
    // A child that is about to call `exec` may share this memory with its parent.
    let is_ours = |old: &Sink| old.owner.pid == std::process::id();
    let Some(old) = Sink::current().filter(|old| old.file.size() > bytes) else {
        return;
    };
    if conditions::check().is_ok()
        && is_ours(old)
        && is_alone()
        && replace(bytes / ring::SIZE_IN_LANES)
    {
        // SAFETY: The only thread is here, and `replace` has left no pointer to the old ring.
        unsafe { old.file.unmap() };
    }
}

/// Writes to a new ring from now on, and returns whether there is one.
fn replace(lane_limit: usize) -> bool {
    let old = Sink::current();
    let inherited = old.filter(|old| old.is_open());
    let Some(sink) = create(History::wanted(), lane_limit) else {
        if old.is_none() {
            Untraced::NoRing.tell();
        }
        Loss::NoRing.count();
        return false;
    };
    // The old ring stays mapped, since another thread may be writing to it.
    SINK.store(ptr::from_ref(sink).cast_mut(), Release);
    ENABLED.store(
        ptr::from_ref(sink.file.ring().enabled()).cast_mut(),
        Release,
    );
    forget_thread();
    // The sends that were summed in this process's old ring are not going to be found there.
    if let Some(old) =
        old.filter(|old| old.owner.pid == sink.owner.pid && old.file.ring().has_flows())
    {
        old.file.ring().end_flows();
        Loss::Unfollowed.count();
    }
    if let Some(old) = inherited {
        // SAFETY: `is_open` has just shown that the descriptor is still the ring's.
        unsafe { old.close() };
    }
    if old.is_none() {
        // SAFETY: The library is never unloaded, so the handler stays.
        unsafe { sys::pthread_atfork(None, None, Some(forget_thread)) };
    }
    true
}
