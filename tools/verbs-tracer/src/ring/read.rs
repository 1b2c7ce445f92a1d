// SPDX-License-Identifier: GPL-2.0

//! A reader's side of a ring. Whatever the ring holds, each call ends after a bounded time.
//!
//! A reader touches only the first page through its mapping, and reads the rest from the file. A
//! fault on a page that nobody has written would allocate it at the reader's expense, for as long
//! as the ring's owner cares to keep it. Reading the file gives zeros there, and allocates nothing.

use super::{stamp, Header, Ring, RingFile, Slot, FIELD_WORDS, NAME_WORDS, VERSION};
use std::collections::VecDeque;
use std::fs::File;
use std::mem::{offset_of, ManuallyDrop};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::fence;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// The most slots that are read with one system call.
const BATCH: usize = 128;
/// The most unfinished slots of a lane that are waited for.
const MAX_HOLES: usize = 256;

/// An event as its slot held it. Nothing in it has been checked.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Entry {
    pub time: u64,
    pub thread: u32,
    pub device: u16,
    pub id: u16,
    pub fields: [[u8; 8]; FIELD_WORDS],
}

/// A reader's place in one lane. It reads in rounds, each up to where the lane stood at its start.
///
/// Every slot that a writer takes is returned once, or counted in `lost`.
pub struct Cursor {
    lane: usize,
    next: u64,
    end: u64,
    /// The slots that were passed while they were being written. The first `due` of them were
    /// passed in earlier rounds, and have yet to be tried in this one.
    holes: VecDeque<u64>,
    due: usize,
    /// The holes that have been tried again in this round.
    stale: u64,
    /// What the slots from `next` on held. The earliest is last.
    batch: Vec<Option<Entry>>,
    /// The events that were missed, and the slots that were read, for the caller to take.
    pub lost: u64,
    pub examined: u64,
}

/// Whether a file says that it is a ring of this build. Ask this before it is mapped.
pub fn has_our_version(file: &File) -> bool {
    let mut version = [0; 8];
    file.read_exact_at(&mut version, 0).is_ok() && version == VERSION.to_ne_bytes()
}

impl Ring<'_> {
    /// Tells the writers that a reader is there.
    pub fn beat(&self) {
        self.header.heartbeat.store(1, Relaxed);
    }

    /// The slots of each lane.
    pub fn capacity(&self) -> u64 {
        self.length as u64
    }

    /// The number of the lane's next event.
    pub fn position(&self, lane: usize) -> u64 {
        self.head(lane).map_or(0, |head| head.load(Acquire))
    }

    /// Whether a writer has taken the slot of this event for a later one.
    fn is_overwritten(&self, lane: usize, number: u64) -> bool {
        self.position(lane).saturating_sub(number) > self.capacity()
    }
}

/// The event in the bytes of a slot, if it is the one of this number.
#[inline]
fn decode(slot: &[u8], number: u64) -> Option<Entry> {
    let word = |at: usize| Some(u64::from_ne_bytes(*slot.get(at..)?.first_chunk()?));
    if word(offset_of!(Slot, stamp))? != stamp(number) {
        return None;
    }
    let source = word(offset_of!(Slot, source))?;
    let mut fields = [[0; 8]; FIELD_WORDS];
    let bytes = slot.get(offset_of!(Slot, fields)..)?;
    (fields.as_flattened_mut()).copy_from_slice(bytes.get(..8 * FIELD_WORDS)?);
    Some(Entry {
        time: word(offset_of!(Slot, time))?,
        thread: source as u32,
        device: (source >> 32) as u16,
        id: (source >> 48) as u16,
        fields,
    })
}

impl RingFile {
    /// Fills `bytes`, which are zero, from this offset. They stay so if it cannot be read.
    pub(super) fn copy(&self, offset: usize, bytes: &mut [u8]) {
        // SAFETY: The descriptor is open while `self` is borrowed, and is not closed here.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(self.as_fd().as_raw_fd()) });
        let _ = file.read_exact_at(bytes, offset as u64);
        fence(Acquire);
    }

    /// The name of a device, without a NUL. It is empty if there is no such device.
    pub fn device_name(&self, number: u16) -> Vec<u8> {
        let (number, mut name) = (usize::from(number), [0; 8 * NAME_WORDS]);
        if number < self.ring().header.names.len() {
            self.copy(offset_of!(Header, names) + number * name.len(), &mut name);
        }
        name.into_iter().take_while(|&byte| byte != 0).collect()
    }

    /// What up to `count` slots hold from the event `first` on, the latest first. It is at least one.
    ///
    /// The kernel copies a slot's words in no given order, so each is copied twice. The first stamp
    /// shows that the second copy is not too early, and the second that the first is not too late.
    fn entries(&self, lane: usize, first: u64, count: u64, entries: &mut Vec<Option<Entry>>) {
        const SLOT: usize = size_of::<Slot>();
        let ring = self.ring();
        let index = (first % ring.capacity()) as usize;
        let count = (count.min(BATCH as u64) as usize).min(ring.length - index);
        let offset = size_of::<Header>() + (lane * ring.length + index) * SLOT;
        let mut copies = vec![0; 2 * count * SLOT];
        let (earlier, later) = copies.split_at_mut(count * SLOT);
        self.copy(offset, earlier);
        self.copy(offset, later);
        let oldest = ring.position(lane).saturating_sub(ring.capacity());
        let slots = earlier.chunks_exact(SLOT).zip(later.chunks_exact(SLOT));
        entries.extend(slots.enumerate().rev().map(|(place, (earlier, later))| {
            let number = first + place as u64;
            decode(later, number).filter(|_| earlier == later && number >= oldest)
        }));
    }
}

impl Cursor {
    /// Starts at the event of this number.
    pub fn new(lane: usize, number: u64) -> Self {
        Self {
            lane,
            next: number,
            end: number,
            holes: VecDeque::new(),
            due: 0,
            stale: 0,
            batch: Vec::new(),
            lost: 0,
            examined: 0,
        }
    }

    /// Begins a round, and returns how many slots have been taken since the last began. Returns
    /// `None` if the lane has gone backwards, which only damage makes it do.
    pub fn begin(&mut self, ring: &Ring) -> Option<u64> {
        let end = ring.position(self.lane);
        let taken = end.checked_sub(self.end)?;
        (self.end, self.due, self.stale) = (end, self.holes.len(), 0);
        self.skip_to(end.saturating_sub(ring.capacity()));
        Some(taken)
    }

    fn skip_to(&mut self, number: u64) {
        let skipped = number.min(self.end).saturating_sub(self.next);
        self.next += skipped;
        let kept = (self.batch.len() as u64).saturating_sub(skipped);
        self.batch.truncate(kept as usize);
        self.lose(skipped);
    }

    /// Counts the rest of this round as lost.
    pub fn skip_round(&mut self) {
        self.skip_to(self.end);
        self.due = 0;
        self.finish(false);
    }

    fn lose(&mut self, count: u64) {
        self.lost = self.lost.saturating_add(count);
    }

    /// The next event of this round.
    #[inline]
    pub fn read(&mut self, file: &RingFile) -> Option<Entry> {
        if self.due > 0 {
            if let Some(entry) = self.retry_holes(file) {
                return Some(entry);
            }
        }
        while self.next < self.end {
            if self.batch.is_empty() {
                file.entries(self.lane, self.next, self.end - self.next, &mut self.batch);
            }
            (self.next, self.examined) = (self.next + 1, self.examined + 1);
            match self.batch.pop().flatten() {
                Some(entry) => return Some(entry),
                None => self.pass(file.ring(), self.next - 1),
            }
        }
        None
    }

    #[cold]
    fn retry_holes(&mut self, file: &RingFile) -> Option<Entry> {
        let (ring, mut slot) = (file.ring(), Vec::new());
        while self.due > 0 {
            (self.due, self.examined) = (self.due - 1, self.examined + 1);
            let number = self.holes.pop_front()?;
            file.entries(self.lane, number, 1, &mut slot);
            if let Some(entry) = slot.pop().flatten() {
                return Some(entry);
            } else if ring.is_overwritten(self.lane, number) {
                self.lose(1);
            } else {
                self.stale += 1;
                self.holes.push_back(number);
            }
        }
        None
    }

    /// Goes past a slot that does not hold its event.
    #[cold]
    fn pass(&mut self, ring: &Ring, number: u64) {
        if ring.is_overwritten(self.lane, number) {
            // Right behind the writer, the next slots would be lost one by one.
            self.lose(1);
            self.skip_to(ring.position(self.lane).saturating_sub(ring.capacity() / 2));
        } else if self.holes.len() < MAX_HOLES {
            self.holes.push_back(number);
        } else {
            self.lose(1);
        }
    }

    /// After the last round, counts as lost the events that were never finished. If the writers
    /// still run, those that they were just then writing came after the end.
    pub fn finish(&mut self, writers_run: bool) {
        let holes = std::mem::take(&mut self.holes).len() as u64;
        let stale = std::mem::take(&mut self.stale);
        self.lose(if writers_run { stale } else { holes });
    }
}
