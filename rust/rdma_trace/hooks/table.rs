// SPDX-License-Identifier: GPL-2.0

//! A hash table of fixed size, for handlers to keep state in.
//!
//! Each entry has its own lock, and is found without one. So two queue pairs, or two requests,
//! never wait for each other.

#![deny(unsafe_code)]

use super::{lock::IrqLock, stats::Counter};
use core::iter::successors;
use kernel::{
    alloc::KVBox,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

/// The slots in a row that a key's hash leads to.
const WINDOW: usize = 8;

/// How many of them a large table uses until it first finds those taken. Each look is a call.
const NARROW: usize = 2;
const LARGE: usize = 1024;

/// The most pairs of windows that a key can be in. One pair does until the table is half full.
const MAX_REACH: u32 = 4;

/// How often an entry is sought while others keep taking the slot that was chosen for it.
const ATTEMPTS: u32 = MAX_REACH + 8;

pub(crate) trait Key: Copy + PartialEq + Send {
    /// A number that differs between keys, in any of its bits.
    fn fold(self) -> u64;
}

impl Key for usize {
    fn fold(self) -> u64 {
        self as u64
    }
}

impl<T: Into<u64> + Copy + PartialEq + Send> Key for (usize, T) {
    fn fold(self) -> u64 {
        mix(self.0.fold()) ^ self.1.into()
    }
}

/// Slab addresses differ in few bits and by even strides, so one multiplication is not enough.
fn mix(value: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x61c8_8646_80b5_83eb;
    let value = value.wrapping_mul(GOLDEN_RATIO);
    (value ^ (value >> 32)).wrapping_mul(GOLDEN_RATIO)
}

/// Scales 20 bits of a hash to below `count`.
fn pick(bits: u64, count: usize) -> usize {
    (((bits & 0xf_ffff) * count as u64) >> 20) as usize
}

/// The part of a hash that a slot's mark holds. It is never 0.
fn fingerprint(hash: u64) -> u32 {
    hash as u32 | 1
}

struct Slot<K, V> {
    key: Option<K>,
    value: Option<V>,
}

type Slots<K, V> = Pin<KVBox<[IrqLock<Slot<K, V>>]>>;

/// The slot for a key: the one that has its fingerprint, or else a free one, or else the oldest.
struct Place {
    index: usize,
    mark: u64,
    /// The highest mark among those that the key could have had.
    newest: u64,
}

impl Place {
    /// The mark of a new entry here.
    fn next(&self, hash: u64) -> u64 {
        ((self.newest >> 32).wrapping_add(1) << 32) | u64::from(fingerprint(hash))
    }
}

/// A map that allocates only when it is made, and evicts old entries when full.
///
/// An operation looks at no more than 64 marks, and locks one slot. Two tasks that add the same
/// key at once choose the same slot, unless a third frees one of its places just then. The key is
/// then there twice, until one of them is removed.
pub(crate) struct Table<K, V> {
    /// For each slot, 0 if it is free. Otherwise the low half is its key's fingerprint, and the
    /// high half is above those of the entries that it met when it was added. A mark is changed
    /// only under its slot's lock.
    marks: KVVec<Atomic<u64>>,
    slots: Slots<K, V>,
    /// How many pairs of windows have been needed so far, or 0 for the beginnings of one pair.
    reach: Atomic<u32>,
    evicted: &'static Counter,
    is_loss: fn(&V) -> bool,
}

impl<K: Key, V: Send> Table<K, V> {
    /// Makes a table of at most `capacity` entries, which counts in `evicted` those it evicts.
    pub(crate) fn new(capacity: u32, evicted: &'static Counter) -> Result<Self> {
        Self::with_class(capacity, evicted, false)
    }

    /// Makes a table whose [`Table::update`] may use the tables that [`Table::new`] made.
    pub(crate) fn outer(capacity: u32, evicted: &'static Counter) -> Result<Self> {
        Self::with_class(capacity, evicted, true)
    }

    /// Has it count only the entries for which `is_loss` holds.
    pub(crate) fn counting(self, is_loss: fn(&V) -> bool) -> Self {
        Self { is_loss, ..self }
    }

    fn with_class(capacity: u32, evicted: &'static Counter, outer: bool) -> Result<Self> {
        let capacity = capacity.max(1) as usize;
        let mut marks = KVVec::with_capacity(capacity, GFP_KERNEL)?;
        for _ in 0..capacity {
            marks.push(Atomic::new(0), GFP_KERNEL)?;
        }
        let free = |_| {
            let (key, value) = (None, None);
            IrqLock::new(Slot { key, value }, outer)
        };
        Ok(Self {
            marks,
            slots: KVBox::pin_slice(free, capacity, GFP_KERNEL)?,
            reach: Atomic::new((capacity < LARGE).into()),
            evicted,
            is_loss: |_| true,
        })
    }

    /// Gives `visit` the index and the mark of each slot that a key can be in, until that returns
    /// something. The two windows of a pair take turns, so that they fill evenly.
    #[inline(always)]
    fn search<R>(&self, hash: u64, mut visit: impl FnMut(usize, u64) -> Option<R>) -> Option<R> {
        let width = WINDOW.min(self.marks.len());
        let starts = self.marks.len() - width + 1;
        let (pairs, width) = match self.reach.load(Relaxed) {
            0 => (1, NARROW),
            reach => (reach as usize, width),
        };
        for hash in successors(Some(hash), |&hash| Some(mix(hash))).take(pairs) {
            let (left, right) = (pick(hash >> 44, starts), pick(hash >> 24, starts));
            let window = |start| self.marks.get(start..start + width);
            for (offset, marks) in window(left)?.iter().zip(window(right)?).enumerate() {
                let found = visit(left + offset, marks.0.load(Relaxed))
                    .or_else(|| visit(right + offset, marks.1.load(Relaxed)));
                if found.is_some() {
                    return found;
                }
            }
        }
        None
    }

    #[inline(always)]
    fn find(&self, hash: u64) -> Option<usize> {
        self.search(hash, |index, mark| {
            (mark as u32 == fingerprint(hash)).then_some(index)
        })
    }

    /// Returns `None` if it has just widened the search, and is to be called again.
    fn place(&self, hash: u64) -> Option<Place> {
        let (reach, mut oldest, mut newest) = (self.reach.load(Relaxed), (0, u64::MAX), 0);
        let found = self.search(hash, |index, mark| {
            if mark < oldest.1 {
                oldest = (index, mark);
            }
            newest = newest.max(mark);
            (mark as u32 == fingerprint(hash)).then_some((index, mark))
        });
        if found.is_none() && oldest.1 != 0 && reach < MAX_REACH {
            let _ = self.reach.cmpxchg(reach, reach + 1, Relaxed);
            return None;
        }
        let (index, mark) = found.unwrap_or(oldest);
        Some(Place {
            index,
            mark,
            newest,
        })
    }

    /// Runs `f` on the entry in a slot, which it can change or empty, if that has this key.
    #[inline(always)]
    fn visit<R>(&self, index: usize, key: K, f: impl FnOnce(&mut Option<V>) -> R) -> Option<R> {
        let mark = self.marks.get(index)?;
        self.slots.get(index)?.with(|slot| {
            let result = (slot.key == Some(key)).then(|| f(&mut slot.value))?;
            if slot.value.is_none() {
                slot.key = None;
                mark.store(0, Relaxed);
            }
            Some(result)
        })
    }

    /// Whether there seems to be an entry for `key`. It takes no lock.
    #[inline]
    pub(crate) fn contains(&self, key: K) -> bool {
        self.find(mix(key.fold())).is_some()
    }

    /// Runs `f` on the value for `key`, under an [`IrqLock`], if there is one.
    #[inline]
    pub(crate) fn change<R>(&self, key: K, f: impl FnOnce(&mut V) -> R) -> Option<R> {
        self.visit(self.find(mix(key.fold()))?, key, |entry| {
            entry.as_mut().map(f)
        })?
    }

    #[inline]
    pub(crate) fn remove(&self, key: K) -> Option<V> {
        self.visit(self.find(mix(key.fold()))?, key, Option::take)?
    }

    #[inline]
    pub(crate) fn insert(&self, key: K, value: V) {
        self.update(key, |entry| *entry = Some(value));
    }

    /// Runs `f` on the entry for `key`, which it can read, fill, change or empty.
    ///
    /// `f` runs under an [`IrqLock`].
    #[inline]
    pub(crate) fn update<R>(&self, key: K, f: impl FnOnce(&mut Option<V>) -> R) -> R {
        let (hash, mut f) = (mix(key.fold()), f);
        for place in (0..ATTEMPTS).filter_map(|_| self.place(hash)) {
            let Some((mark, slot)) = self.marks.get(place.index).zip(self.slots.get(place.index))
            else {
                break;
            };
            let outcome = slot.with(|slot| {
                let is_new = slot.key != Some(key);
                if is_new && mark.load(Relaxed) != place.mark {
                    return Err(f);
                } else if is_new && slot.value.is_some() {
                    return Ok(self.evict(slot, key, f, || mark.store(place.next(hash), Relaxed)));
                }
                let result = f(&mut slot.value);
                slot.key = slot.value.is_some().then_some(key);
                match slot.key {
                    None => mark.store(0, Relaxed),
                    Some(_) if is_new => mark.store(place.next(hash), Relaxed),
                    Some(_) => {}
                }
                Ok(result)
            });
            match outcome {
                Ok(result) => return result,
                Err(unused) => f = unused,
            }
        }
        self.evicted.add(1);
        f(&mut None)
    }

    /// Replaces another key's entry with the one that `f` makes, if it makes one.
    #[cold]
    fn evict<R>(
        &self,
        slot: &mut Slot<K, V>,
        key: K,
        f: impl FnOnce(&mut Option<V>) -> R,
        mark: impl FnOnce(),
    ) -> R {
        let mut value = None;
        let result = f(&mut value);
        if value.is_some() {
            self.evicted
                .add(slot.value.as_ref().is_some_and(self.is_loss).into());
            *slot = Slot {
                key: Some(key),
                value,
            };
            mark();
        }
        result
    }

    /// Returns what `f` makes of each entry, under its lock. One that comes or goes meanwhile may
    /// be left out. It looks at every mark, so it is not for a handler.
    pub(crate) fn scan<'a, R>(
        &'a self,
        mut f: impl FnMut(K, &mut V) -> Option<R> + 'a,
    ) -> impl Iterator<Item = R> + 'a {
        let all = self.marks.iter().zip(self.slots.iter());
        all.filter(|(mark, _)| mark.load(Relaxed) != 0)
            .filter_map(move |(_, slot)| slot.with(|slot| f(slot.key?, slot.value.as_mut()?)))
    }

    pub(crate) fn len(&self) -> u64 {
        let taken = self.marks.iter().filter(|mark| mark.load(Relaxed) != 0);
        taken.count() as u64
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_table)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_evicts_its_oldest() -> Result {
        static EVICTED: Counter = Counter::new();
        let before = EVICTED.get();
        let table = Table::new(3, &EVICTED)?;
        for key in 0..5_usize {
            table.insert(key, key * 10);
        }
        assert_eq!((table.len(), EVICTED.get() - before), (3, 2));
        assert_eq!(
            [0, 1, 2, 3, 4].map(|key| table.remove(key)),
            [None, None, Some(20), Some(30), Some(40)]
        );
        assert_eq!(table.len(), 0);
        Ok(())
    }

    #[test]
    fn addresses_spread_over_the_table() -> Result {
        static EVICTED: Counter = Counter::new();
        let table = Table::new(4096, &EVICTED)?;
        for index in 0..3000_usize {
            table.insert(usize::MAX - index * 2048, index);
        }
        assert_eq!((table.len(), EVICTED.get()), (3000, 0));
        assert!((0..3000).all(|index| table.remove(usize::MAX - index * 2048) == Some(index)));
        Ok(())
    }

    #[test]
    fn it_behaves_as_a_list_in_order_of_arrival() -> Result {
        static EVICTED: Counter = Counter::new();
        let table = Table::new(8, &EVICTED)?;
        let mut list: KVec<(usize, u64)> = KVec::new();
        for step in 0..5000 {
            let random = mix(step) >> 32;
            let (key, value) = ((random % 20) as usize, (random % 3 != 0).then_some(step));
            let at = list.iter().position(|(other, _)| *other == key);
            let old = table.update(key, |entry| core::mem::replace(entry, value));
            assert_eq!(old, at.map(|at| list[at].1));
            match (at, value) {
                (Some(at), Some(value)) => list[at].1 = value,
                (Some(at), None) => drop(list.remove(at)?),
                (None, Some(value)) => list.push((key, value), GFP_KERNEL)?,
                (None, None) => {}
            }
            if list.len() > 8 {
                list.remove(0)?;
            }
        }
        Ok(())
    }
}
