// SPDX-License-Identifier: GPL-2.0

//! A lock that a handler can take in any context.

use core::cell::UnsafeCell;
use kernel::{bindings::raw_spinlock_t, prelude::*, types::Opaque};

#[allow(
    improper_ctypes,
    reason = "`raw_spinlock_t` has empty members in some configurations"
)]
extern "C" {
    fn rdma_trace_lock_init(lock: *mut raw_spinlock_t, outer: bool);
    fn rdma_trace_lock(lock: *mut raw_spinlock_t) -> c_ulong;
    fn rdma_trace_unlock(lock: *mut raw_spinlock_t, flags: c_ulong);
}

/// A raw spinlock, held with interrupts off. The kernel crate's spinlocks sleep on `PREEMPT_RT`,
/// where a driver may still fire a tracepoint with preemption off.
///
/// Take no other lock while holding it, except an inner one inside an outer one. Fire events after
/// releasing it. No two share a cache line.
#[pin_data]
#[repr(align(64))]
pub(crate) struct IrqLock<T> {
    #[pin]
    lock: Opaque<raw_spinlock_t>,
    data: UnsafeCell<T>,
}

// SAFETY: A spinlock can move between tasks, so this can if `T` can.
unsafe impl<T: Send> Send for IrqLock<T> {}

// SAFETY: The lock gives `data` to one task at a time.
unsafe impl<T: Send> Sync for IrqLock<T> {}

impl<T> IrqLock<T> {
    /// Makes an inner lock, or an `outer` one.
    pub(super) fn new(data: T, outer: bool) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            // SAFETY: `slot` is valid for writing, and pinned.
            lock <- Opaque::ffi_init(|slot| unsafe { rdma_trace_lock_init(slot, outer) }),
            data: UnsafeCell::new(data),
        })
    }

    /// Runs `f` on the data, with the lock held.
    #[inline]
    pub(crate) fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: `new` initialised the lock.
        let flags = unsafe { rdma_trace_lock(self.lock.get()) };
        // SAFETY: The lock is held, and the reference cannot escape `f`.
        let result = f(unsafe { &mut *self.data.get() });
        // SAFETY: The lock was taken above, which gave `flags`.
        unsafe { rdma_trace_unlock(self.lock.get(), flags) };
        result
    }
}
