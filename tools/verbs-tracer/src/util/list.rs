// SPDX-License-Identifier: GPL-2.0

//! A list that never allocates: it starts on the stack, and goes on in chunks of a pool.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::{null_mut, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

const ON_STACK: usize = 16;
const CHUNK: usize = 256;
const CHUNKS: usize = 128;
/// The most that an item may take.
const ITEM_BYTES: usize = 72;
const CHUNK_BYTES: usize = CHUNK * ITEM_BYTES;

pub static POOL: Pool = Pool::new();

/// Room for long lists. It has none until it is filled.
///
/// # Invariants
///
/// `start` points to `count` chunks, each used only by the list that set its `taken` flag.
pub struct Pool {
    taken: [AtomicBool; CHUNKS],
    start: AtomicPtr<c_void>,
    count: AtomicUsize,
}

impl Pool {
    const fn new() -> Self {
        Self {
            taken: [const { AtomicBool::new(false) }; CHUNKS],
            start: AtomicPtr::new(null_mut()),
            count: AtomicUsize::new(0),
        }
    }

    /// Takes at most `bytes` from `map`, unless the pool has been filled.
    ///
    /// # Safety
    ///
    /// `map` gives that many bytes for good, aligned to a page. No other thread fills the pool.
    pub unsafe fn fill(&self, bytes: usize, map: impl FnOnce(usize) -> Option<NonNull<c_void>>) {
        let count = (bytes / CHUNK_BYTES).min(CHUNKS);
        if count > 0 && self.addresses().is_empty() {
            let Some(start) = map(count * CHUNK_BYTES) else {
                return;
            };
            self.start.store(start.as_ptr(), Relaxed);
            self.count.store(count, Release);
        }
    }

    pub fn addresses(&self) -> Range<usize> {
        let bytes = self.count.load(Acquire) * CHUNK_BYTES;
        let start = self.start.load(Relaxed) as usize;
        start..start + bytes
    }
}

/// # Invariants
///
/// The first `len` items are initialised. The first `held()` of `chunks` are initialised too, and
/// are the numbers of chunks that this list took from `pool`.
pub struct List<'pool, T: Copy> {
    pool: &'pool Pool,
    len: usize,
    /// Whether an item was left out for lack of room.
    pub truncated: bool,
    first: [MaybeUninit<T>; ON_STACK],
    chunks: [MaybeUninit<u8>; CHUNKS],
}

impl<'pool, T: Copy> List<'pool, T> {
    /// Runs `work` on an empty list.
    #[inline(always)]
    pub fn with<R>(pool: &'pool Pool, work: impl FnOnce(&mut Self) -> R) -> R {
        work(&mut Self {
            pool,
            len: 0,
            truncated: false,
            first: [MaybeUninit::uninit(); ON_STACK],
            chunks: [MaybeUninit::uninit(); CHUNKS],
        })
    }

    fn held(&self) -> usize {
        self.len.saturating_sub(ON_STACK).div_ceil(CHUNK)
    }

    /// The place in the pool of the item at `index`.
    ///
    /// # Safety
    ///
    /// `index` is at least `ON_STACK`, and the list has taken the chunk for it.
    unsafe fn pooled(&self, index: usize) -> *mut T {
        const { assert!(size_of::<T>() <= ITEM_BYTES && CHUNK_BYTES % align_of::<T>() == 0) };
        let index = index - ON_STACK;
        // SAFETY: That chunk's number is initialised, and lies within the pool.
        unsafe {
            let chunk = usize::from(self.chunks.get_unchecked(index / CHUNK).assume_init());
            let items = self.pool.start.load(Relaxed).byte_add(chunk * CHUNK_BYTES);
            items.cast::<T>().add(index % CHUNK)
        }
    }

    /// Appends `item`, and returns false if there is no room.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> bool {
        if let Some(place) = self.first.get_mut(self.len) {
            place.write(item);
        } else if !self.push_pooled(item) {
            return false;
        }
        self.len += 1;
        true
    }

    #[cold]
    fn push_pooled(&mut self, item: T) -> bool {
        if (self.len - ON_STACK) % CHUNK == 0 {
            let held = self.held();
            let take = |taken: &AtomicBool| !self.truncated && !taken.swap(true, Acquire);
            let count = self.pool.count.load(Acquire);
            let number = self.pool.taken.iter().take(count).position(take);
            let Some((place, number)) = self.chunks.get_mut(held).zip(number) else {
                self.truncated = true;
                return false;
            };
            place.write(number as u8);
        }
        // SAFETY: The stack's part is full, and the chunk was taken now or for an earlier item.
        unsafe { self.pooled(self.len).write(item) };
        true
    }
}

/// What a [`List`] offers, for code that is also compiled for exactly one item, with no loops.
pub trait Items<T> {
    fn len(&self) -> usize;
    /// Whether an item was left out for lack of room.
    fn is_truncated(&self) -> bool;
    fn iter<'a>(&'a self) -> impl Iterator<Item = &'a T>
    where
        T: 'a;
    fn for_each_mut(&mut self, change: impl FnMut(usize, &mut T));
}

impl<T: Copy> Items<T> for List<'_, T> {
    fn len(&self) -> usize {
        self.len
    }

    fn is_truncated(&self) -> bool {
        self.truncated
    }

    #[inline(always)]
    fn iter<'a>(&'a self) -> impl Iterator<Item = &'a T>
    where
        T: 'a,
    {
        // SAFETY: The items below `len` are initialised, in chunks that the list holds.
        (0..self.len).map(|index| unsafe {
            match self.first.get(index) {
                Some(item) => item.assume_init_ref(),
                None => &*self.pooled(index),
            }
        })
    }

    #[inline(always)]
    fn for_each_mut(&mut self, mut change: impl FnMut(usize, &mut T)) {
        for index in 0..self.len {
            // SAFETY: The items below `len` are initialised, in chunks that only this list holds.
            let item = unsafe {
                match self.first.get_mut(index) {
                    Some(item) => item.assume_init_mut(),
                    None => &mut *self.pooled(index),
                }
            };
            change(index, item);
        }
    }
}

pub struct Single<T>(pub T);

impl<T> Items<T> for Single<T> {
    fn len(&self) -> usize {
        1
    }

    fn is_truncated(&self) -> bool {
        false
    }

    #[inline(always)]
    fn iter<'a>(&'a self) -> impl Iterator<Item = &'a T>
    where
        T: 'a,
    {
        std::iter::once(&self.0)
    }

    #[inline(always)]
    fn for_each_mut(&mut self, mut change: impl FnMut(usize, &mut T)) {
        change(0, &mut self.0);
    }
}

impl<T: Copy> Drop for List<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.len <= ON_STACK {
            return;
        }
        for number in self.chunks.iter().take(self.held()) {
            // SAFETY: The first `held()` numbers are initialised.
            let number = usize::from(unsafe { number.assume_init() });
            if let Some(taken) = self.pool.taken.get(number) {
                taken.store(false, Release);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_share_the_pool_and_give_it_back() {
        static POOL: Pool = Pool::new();
        let map = |size| crate::conditions::locking::map_unlocked(None, size).ok();
        // SAFETY: The mapping is never removed, and no other test has this pool.
        unsafe { POOL.fill(usize::MAX, map) };
        let fill = |list: &mut List<usize>, count| (0..count).filter(|&n| list.push(n)).count();
        for _ in 0..2 {
            List::with(&POOL, |outer| {
                assert_eq!(fill(outer, ON_STACK + 1), ON_STACK + 1);
                List::with(&POOL, |inner| {
                    let room = ON_STACK + (CHUNKS - 1) * CHUNK;
                    assert_eq!(fill(inner, 100_000), room);
                    assert!(inner.truncated && inner.iter().copied().eq(0..room));
                });
                assert!(!outer.truncated && outer.iter().copied().eq(0..=ON_STACK));
            });
        }
    }
}
