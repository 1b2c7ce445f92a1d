// SPDX-License-Identifier: GPL-2.0

//! The values of one queue, by slot. A few are kept in the queue itself, so a shallow queue needs
//! no lock but its own. The others are in a table that all queues share.

use crate::hooks::Table;

const NEAR: usize = 4;

/// The table, by a queue's key and a slot.
pub(super) type Far<V> = Table<(usize, u64), V>;

#[derive(Clone, Copy)]
pub(super) struct Slots<V> {
    key: usize,
    /// A slot can be only at its own index here, modulo `NEAR`.
    near: [Option<(u64, V)>; NEAR],
    /// How many were put in the table and not taken out. It may have evicted some.
    far: u32,
}

impl<V: Copy + Send> Slots<V> {
    pub(super) fn new(key: usize) -> Self {
        Self {
            key,
            near: [None; NEAR],
            far: 0,
        }
    }

    /// Returns how many values are not in the table.
    pub(super) fn near_len(&self) -> u64 {
        self.near.iter().flatten().count() as u64
    }

    /// Runs `f` on the value in `slot`, if there is one.
    #[inline]
    pub(super) fn change<R>(
        &mut self,
        table: &Far<V>,
        slot: u64,
        f: impl FnOnce(&mut V) -> R,
    ) -> Option<R> {
        match self.near.get_mut(slot as usize % NEAR)? {
            Some((own, value)) if *own == slot => Some(f(value)),
            _ if self.far == 0 => None,
            _ => table.change((self.key, slot), f),
        }
    }

    #[inline]
    pub(super) fn take(&mut self, table: &Far<V>, slot: u64) -> Option<V> {
        let cell = self.near.get_mut(slot as usize % NEAR)?;
        match cell.take_if(|(own, _)| *own == slot) {
            Some((_, value)) => Some(value),
            None if self.far == 0 => None,
            None => table
                .remove((self.key, slot))
                .inspect(|_| self.far = self.far.saturating_sub(1)),
        }
    }

    /// Fills a slot that is empty.
    #[inline]
    pub(super) fn put(&mut self, table: &Far<V>, slot: u64, value: V) {
        match self.near.get_mut(slot as usize % NEAR) {
            Some(cell @ None) => *cell = Some((slot, value)),
            _ => {
                table.insert((self.key, slot), value);
                self.far = self.far.saturating_add(1);
            }
        }
    }
}
