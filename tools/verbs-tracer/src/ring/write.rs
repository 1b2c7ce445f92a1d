// SPDX-License-Identifier: GPL-2.0

//! The traced program's side of a ring.

use super::{stamp, Ring, BUSY, LANES, MAX_DEVICES, NAME_WORDS, SLOTS};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{fence, AtomicU64};

type Name = [u8; 8 * NAME_WORDS];

/// The number of no device, which has an empty name.
const NO_DEVICE: u16 = u16::MAX;
/// A program is in a hurry if it writes this many events within this many nanoseconds. Writing
/// fewer takes about a thousandth of a processor.
const HURRY: (u64, u64) = (256, 25_000_000);

#[inline(always)]
fn words(name: &Name) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + '_ {
    let word = |bytes: &[u8]| bytes.try_into().map_or(0, u64::from_le_bytes);
    name.chunks_exact(8).map(word)
}

#[inline(never)]
fn is_named(known: &[AtomicU64; NAME_WORDS], name: &Name) -> bool {
    for (known, word) in known.iter().zip(words(name)) {
        if known.load(Acquire) != word {
            return false;
        } else if word >> 56 == 0 {
            break;
        }
    }
    true
}

impl Ring<'_> {
    /// The lane for a new thread. They are given out in turn.
    pub fn next_lane(&self) -> usize {
        self.header.threads.fetch_add(1, Relaxed) as usize % LANES
    }

    /// The number of the device with this name, which ends at a NUL. Returns `None` if the device
    /// is new and there is no room for it.
    #[inline(always)]
    pub fn device(&self, name: &Name) -> Option<u16> {
        let first = words(name).next().unwrap_or(0);
        for (number, known) in (0..).zip(&self.header.names) {
            let [start, ..] = known;
            match start.load(Acquire) {
                0 => break,
                word if word == first && (first >> 56 == 0 || is_named(known, name)) => {
                    return Some(number)
                }
                _ => {}
            }
        }
        self.add_device(name)
    }

    #[cold]
    fn add_device(&self, name: &Name) -> Option<u16> {
        if name.first() == Some(&0) {
            return Some(NO_DEVICE);
        }
        // It may lie behind a name that another thread has yet to write.
        let mut names = self.header.names.iter();
        if let Some(number) = names.position(|known| is_named(known, name)) {
            return Some(number as u16);
        }
        let number = self.header.devices.fetch_add(1, Relaxed) as usize;
        const { assert!(MAX_DEVICES < NO_DEVICE as usize) };
        for (place, word) in self.header.names.get(number)?.iter().zip(words(name)).rev() {
            place.store(word, Release);
        }
        Some(number as u16)
    }

    /// Writes the event `id` with these `fields`. Take `time` just before the call: readers rely on
    /// no slot's time being later than the taking of the next.
    ///
    /// Returns true if there may be events to disable, as nobody reads them.
    #[inline(always)]
    pub fn write(
        &self,
        (lane, thread): (usize, u32),
        time: u64,
        device: u16,
        id: usize,
        fields: &[u8],
    ) -> bool {
        let Some(number) = self.head(lane).map(|head| head.fetch_add(1, Relaxed)) else {
            return false;
        };
        // A thread that stalled here a lap ago still has the slot. Readers count this event as lost.
        let slot = self.slot(lane, number);
        let Some(slot) = slot.filter(|slot| slot.stamp.fetch_or(BUSY, Acquire) & BUSY == 0) else {
            return false;
        };
        fence(Release);
        slot.time.store(time, Relaxed);
        let source = u64::from(thread) | (u64::from(device) << 32) | ((id as u64) << 48);
        slot.source.store(source, Relaxed);
        for (place, bytes) in slot.fields.iter().zip(fields.chunks(8)) {
            let mut word = [0; 8];
            word.iter_mut()
                .zip(bytes)
                .for_each(|(to, from)| *to = *from);
            place.store(u64::from_ne_bytes(word), Relaxed);
        }
        slot.stamp.store(stamp(number), Release);
        !number as usize & (SLOTS.0 - 1) == 0 && self.is_unread(number, time)
    }

    /// Whether the program has just begun to hurry, or a lap has ended during which no reader looked.
    #[cold]
    fn is_unread(&self, number: u64, time: u64) -> bool {
        let header = self.header;
        let hurries = !number & (HURRY.0 - 1) == 0
            && header.unhurried.load(Relaxed) != 0
            && time.saturating_sub(header.rate_checked.swap(time, Relaxed)) < HURRY.1;
        if hurries {
            header.unhurried.store(0, Relaxed);
        }
        let has_lapped = !number as usize & (self.length - 1) == 0;
        hurries || (has_lapped && self.has_missed_beat())
    }

    /// Whether no reader has looked since this was last asked.
    pub fn has_missed_beat(&self) -> bool {
        self.header.heartbeat.swap(0, Relaxed) == 0
    }
}
