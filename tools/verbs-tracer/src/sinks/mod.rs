// SPDX-License-Identifier: GPL-2.0

//! Where events go, and whether anyone listens.

pub mod lttng;
mod record;
pub mod shm;
pub mod user_events;

use crate::conditions::{self, limits, locking, seccomp};
use crate::events::{Complete, Event, Lost, COUNT, WORK};
use crate::loss::{self, Loss, UNREPORTED};
use crate::ring::{Ring, SUMS, UNSUMMED};
use crate::util::list::POOL;
use crate::util::lock::Lock;
use crate::util::os::{self, Errno};
use crate::{sys, EXPECTED_VARIABLE, SINKS_VARIABLE};
use record::{Record, FLAGS, MAX_FIELD_BYTES, NAME_MAX};
use std::ffi::c_char;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// The name of a device, as `struct ibv_device` holds it.
#[derive(Clone, Copy)]
pub struct Device<'a>(pub &'a [c_char; NAME_MAX]);

impl<'a> Device<'a> {
    #[inline(always)]
    pub fn name(self) -> &'a [u8; NAME_MAX] {
        // SAFETY: `c_char` is a byte.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// Whether a reader takes sums, and nothing wants an event for every request.
#[inline(always)]
pub fn allow_sums() -> bool {
    shm::subscribed() & (SUMS | UNSUMMED) == SUMS
        && FLAGS.load(Relaxed) & WORK == 0
        && !lttng::any(WORK)
}

/// Whether a sink wants one of the events in `set`, or one of the latches in it is held.
///
/// This is all that a verb pays while tracing is off.
#[inline(always)]
pub fn any(set: u32) -> bool {
    (FLAGS.load(Relaxed) | shm::enabled()) & set != 0 || lttng::any(set)
}

/// Follows whether any of `EVENTS` is wanted, for state that spans several calls.
///
/// Calls go unseen while tracing is off, so what was recorded before is stale. A held latch
/// keeps the hooks running until one of them has noticed, and has started a new epoch.
pub struct Latch<const EVENTS: u32, const NUMBER: usize> {
    epoch: AtomicU32,
}

impl<const EVENTS: u32, const NUMBER: usize> Latch<EVENTS, NUMBER> {
    const BIT: u32 = 1 << (COUNT + NUMBER);

    pub const fn new() -> Self {
        Self {
            epoch: AtomicU32::new(0),
        }
    }

    /// The latch as a set, for [`any`].
    #[inline(always)]
    pub const fn bit(&self) -> u32 {
        Self::BIT
    }

    #[inline]
    pub fn epoch(&self) -> u32 {
        self.epoch.load(SeqCst)
    }

    /// Brings the latch up to date, and returns the epoch if it is held.
    #[inline]
    pub fn update(&self) -> Option<u32> {
        let (epoch, wanted) = (self.epoch(), any(EVENTS));
        if wanted != (FLAGS.load(Relaxed) & Self::BIT != 0) {
            self.switch(wanted);
        }
        wanted.then_some(epoch)
    }

    #[cold]
    fn switch(&self, wanted: bool) {
        if wanted {
            FLAGS.fetch_or(Self::BIT, SeqCst);
        } else {
            FLAGS.fetch_and(!Self::BIT, SeqCst);
            self.epoch.fetch_add(1, SeqCst);
            if EVENTS & Complete::BIT != 0 {
                shm::ring().into_iter().for_each(Ring::end_flows);
            }
        }
    }
}

/// Writes `event` to the sinks that want it, and then any losses. This may change `errno`.
#[inline(always)]
pub fn emit<E: Event>(device: Device, event: &E) {
    write(device, event);
    if UNREPORTED.load(Relaxed) != 0 && any(E::BIT) {
        report_losses(device);
    }
}

/// Writes an event of sums, if a reader wants it. This may change `errno`.
pub fn emit_to_ring<E: Event>(device: Device, event: &E) {
    if shm::subscribed() & E::BIT != 0 {
        shm::write(E::ID, device.name(), event.bytes());
    }
}

/// Writes a `lost` event if anything was dropped since the last. This may change `errno`.
#[cold]
pub fn report_losses(device: Device) {
    let count = UNREPORTED.swap(0, Relaxed);
    if count != 0 && !write(device, &Lost { count }) {
        UNREPORTED.fetch_add(count, Relaxed);
    }
}

extern "C" fn report_last_losses() {
    report_losses(Device(&[0; NAME_MAX]));
}

/// Returns false if user_events wanted the event and refused it.
#[inline(always)]
fn write<E: Event>(device: Device, event: &E) -> bool {
    const { assert!(size_of::<E>() <= MAX_FIELD_BYTES && E::ID < COUNT) };
    let (name, fields) = (device.name(), event.bytes());
    if shm::enabled() & E::BIT != 0 {
        shm::write(E::ID, name, fields);
    }
    if FLAGS.load(Relaxed) & E::BIT == 0 && !lttng::any(E::BIT) {
        return true;
    }
    // SAFETY: `strnlen` stays in the array.
    let len = unsafe { sys::strnlen(device.0.as_ptr(), (NAME_MAX - 1) as _) } as usize;
    let record = Record {
        name: (name, len.min(NAME_MAX - 1)),
        fields,
    };
    let written = FLAGS.load(Relaxed) & E::BIT == 0 || user_events::write(E::ID, &record);
    if lttng::any(E::BIT) {
        lttng::write(E::ID, &record);
    }
    written
}

/// Connects to the sinks that can be had harmlessly, or connects again. It leaves `errno` as it is.
///
/// This runs when a device is opened, so a program that uses no RDMA gets no descriptor and no
/// thread from the tracer.
pub fn start() {
    start_with(start_others);
}

/// As [`start`], for the one sink that then needs no system call.
pub fn start_ring() {
    start_with(|_| ());
}

/// Call this before the program sets `RLIMIT_AS` to `limit`.
pub fn fit_ring(limit: usize) {
    limits::restrict_tables(limit);
    let _errno = Errno::save();
    os::uncancelled(|| shm::shrink(limits::for_mapping(limit)));
}

/// The sinks that the environment lists, if it has a list.
struct Choice(Option<String>);

impl Choice {
    fn names(&self, sink: &str) -> bool {
        let mut names = self.0.iter().flat_map(|list| list.split(','));
        names.any(|name| name == sink)
    }

    fn allows(&self, sink: &str) -> bool {
        self.0.is_none() || self.names(sink)
    }
}

fn start_others(choice: &Choice) {
    let denied = choice.allows("user_events") && !user_events::start();
    if denied && std::env::var_os(EXPECTED_VARIABLE).is_some() {
        Loss::Denied.count();
    }
    if choice.allows("lttng") {
        lttng::start(choice.names("lttng"));
    }
}

fn start_with(others: fn(&Choice)) {
    static STARTED: Lock<bool> = Lock::new(false);

    let _errno = Errno::save();
    let start = |started: &mut bool| {
        if let Err(reason) = conditions::check() {
            if !shm::has_ring() {
                reason.tell();
            }
            return;
        }
        os::learn_pid();
        limits::restrict_tables(limits::private());
        let map = |size| locking::map_unlocked(None, size).ok();
        // SAFETY: The mapping is never removed, and this thread holds the lock.
        unsafe { POOL.fill(limits::for_mapping(limits::private()), map) };

        let choice = Choice(std::env::var(SINKS_VARIABLE).ok());
        // `rdma-trace` itself sees a program that offers user_events, but reads only rings.
        if choice.allows("shm") || choice.allows("user_events") {
            shm::start();
        }
        others(&choice);
        if !std::mem::replace(started, true) {
            loss::report_at_exit();
            // SAFETY: The library is never unloaded, so the handler stays.
            unsafe { sys::atexit(Some(report_last_losses)) };
        }
    };
    os::uncancelled(|| STARTED.with(start).unwrap_or_default());
}

/// Makes the system calls that a traced program may come to make. This is for a process that a
/// seccomp filter may kill, and that ends afterwards.
pub fn rehearse() {
    seccomp::trust_filters();
    start();
    shm::sweep();
    os::block_signals();
    // These are for a reader that has yet to start.
    // SAFETY: With no such descriptor, the kernel looks at no other argument.
    unsafe {
        sys::geteuid();
        sys::getsockopt(-1, 0, 0, null_mut(), null_mut());
        sys::sendmsg(-1, &sys::msghdr::default(), 0);
    }
    // SAFETY: For no pages, the kernel writes nothing.
    unsafe { sys::mincore(null_mut(), 0, null_mut()) };
}
