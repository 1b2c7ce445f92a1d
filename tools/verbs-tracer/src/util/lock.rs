// SPDX-License-Identifier: GPL-2.0

//! A lock that gives up rather than hang the program.

use super::os;
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const SPINS: u32 = 64;
const ATTEMPTS: u32 = 1 << 20;

/// A spin lock. It is never held across a call to the program or the provider.
#[derive(Default)]
pub struct Lock<T> {
    /// The thread that holds the lock, or zero.
    owner: AtomicUsize,
    value: UnsafeCell<T>,
}

// SAFETY: Only the owner reaches `value`.
unsafe impl<T: Send> Sync for Lock<T> {}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self {
            owner: AtomicUsize::new(0),
            value: UnsafeCell::new(value),
        }
    }

    /// Runs `work` on the value. Gives `None` if the holder is not going to let go: because this
    /// is a signal handler that interrupted it, or because `fork` left it behind.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let me = os::thread_id();
        if self.take(me).is_err() && !self.wait(me) {
            return None;
        }
        // SAFETY: This thread took the lock, and cannot take it a second time.
        let result = work(unsafe { &mut *self.value.get() });
        self.owner.store(0, Release);
        Some(result)
    }

    fn take(&self, me: usize) -> Result<usize, usize> {
        self.owner.compare_exchange(0, me, Acquire, Relaxed)
    }

    #[cold]
    fn wait(&self, me: usize) -> bool {
        for attempt in 0..ATTEMPTS {
            match self.take(me) {
                Ok(_) => return true,
                Err(owner) if owner == me => break,
                Err(_) if attempt < SPINS => std::hint::spin_loop(),
                Err(_) => std::thread::yield_now(),
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excludes_other_threads() {
        let lock = Lock::new(0);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..20_000).for_each(|_| lock.with(|n| *n += 1).unwrap()));
            }
        });
        assert_eq!(lock.with(|n| *n), Some(80_000));
    }

    #[test]
    fn refuses_its_holder() {
        let lock = Lock::new(());
        assert_eq!(lock.with(|()| lock.with(|()| ())), Some(None));
        assert_eq!(lock.with(|()| ()), Some(()));
    }
}
