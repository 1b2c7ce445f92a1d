// SPDX-License-Identifier: GPL-2.0

//! A process's events in shared memory: the layout, and both of its sides.
//!
//! A ring is a header and [`LANES`] circles of slots. Each thread writes to one lane, which it may
//! share. A writer never waits: it overwrites the oldest slot. Readers write no positions back, so
//! there can be any number of them, and each counts what it missed from the slots' numbers.
//!
//! After the lanes come the totals of each [`Flow`] that is too fast for events, and their logs.
//!
//! Neither side trusts the other. Everything here is an atomic integer, for which any value is
//! valid, and the size comes from the file, whose seals keep it from changing.

mod clock;
mod file;
mod flow;
mod log;
mod offer;
mod read;
#[cfg(test)]
mod tests;
mod totals;
mod write;

pub use clock::{Clock, Ending};
pub use file::{RingFile, LINK};
pub use flow::{bucket_bounds, Flow, Tally, BUCKETS, NO_FLOW, SLOW};
pub use log::{Found, Log, Request};
pub use offer::{is_for_us, offer, socket_name, wanted_by, DIRECTORY, JOBS_VARIABLE, MAX_ABSENCE};
pub use read::{has_our_version, Cursor, Entry};
pub use totals::Outstanding;

use crate::events::{ALL_FORMATS, COUNT};
use crate::sys;
use std::slice::from_raw_parts;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

pub const LANES: usize = 8;
/// A whole ring, with its flows, takes at most the room of this many lanes.
pub const SIZE_IN_LANES: usize = LANES + 4;
/// The least and the most slots of a lane. Their number is a power of two.
pub const SLOTS: (usize, usize) = (64, 1 << 20);
/// The set of all events but those of sums.
pub const ALL: u32 = (1 << COUNT) - 1;
/// The set of the events of sums. A reader that subscribes to them allows sums.
pub const SUMS: u32 = (UNSUMMED - 1) & !ALL;
/// A reader subscribes to this as to an event. It forbids sums.
pub const UNSUMMED: u32 = 1 << ALL_FORMATS.len();
/// How many things a reader can subscribe to, and the set of them.
const SUBSCRIPTIONS: usize = ALL_FORMATS.len() + 1;
const SUBSCRIBABLE: u32 = ALL | SUMS | UNSUMMED;

const MAX_DEVICES: usize = 256;
const NAME_WORDS: usize = sys::IBV_SYSFS_NAME_MAX as usize / 8;
/// Enough for the fields of the largest event.
const FIELD_WORDS: usize = {
    let (mut most, mut formats) = (0, ALL_FORMATS);
    while let [format, rest @ ..] = formats {
        let (mut bytes, mut fields) = (0, format.fields);
        while let [field, rest @ ..] = fields {
            (bytes, fields) = (bytes + field.size, rest);
        }
        (most, formats) = (if bytes > most { bytes } else { most }, rest);
    }
    most.div_ceil(8)
};
/// Raise this when a part of the layout changes its meaning.
const LAYOUT: u64 = 3;

/// A hash of the layout and of the events. A reader takes only rings that have its own.
const VERSION: u64 = {
    const fn mix(hash: u64, value: u64) -> u64 {
        (hash ^ value).wrapping_mul(0x100_0000_01b3)
    }
    const fn mix_text(mut hash: u64, mut text: &[u8]) -> u64 {
        while let [byte, rest @ ..] = text {
            (hash, text) = (mix(hash, *byte as u64), rest);
        }
        hash
    }
    let sizes = size_of::<Header>() * size_of::<Slot>() * size_of::<Flow>();
    let (mut hash, mut formats) = (mix(mix(!0, LAYOUT), sizes as u64), ALL_FORMATS);
    while let [format, rest @ ..] = formats {
        (hash, formats) = (mix_text(hash, format.name.to_bytes_with_nul()), rest);
        let mut fields = format.fields;
        while let [field, rest @ ..] = fields {
            hash = mix(mix_text(hash, field.name.to_bytes()), field.size as u64);
            fields = rest;
        }
    }
    hash
};

/// A word with two cache lines to itself.
#[repr(C)]
struct Padded(AtomicU64, [AtomicU64; 15]);

#[repr(C)]
struct Header {
    /// First, in every version.
    version: AtomicU64,
    pid: AtomicU64,
    comm: [AtomicU64; 2],
    created: AtomicU64,
    clock_offset: AtomicU64,
    /// Whether every reader that listened has been offered the ring.
    announced: AtomicU64,
    /// The offers that no reader has taken up yet.
    offers: AtomicU64,
    /// The events that stay enabled without a reader.
    pinned: AtomicU64,
    /// Readers set this whenever they look, and writers clear it once in each lap.
    heartbeat: AtomicU64,
    threads: AtomicU64,
    devices: AtomicU64,
    /// The same, for only as long as events are few: see [`Ring::keep_while_unhurried`].
    unhurried: AtomicU64,
    /// When a writer last looked at the rate of events.
    rate_checked: AtomicU64,
    /// The events that have been enabled since the ring was made.
    unbroken: AtomicU64,
    /// The events that the readers want to whom it was offered.
    offered: AtomicU64,
    /// The set of events to write. The high half counts the times that any was enabled.
    enabled: AtomicU64,
    /// What the places of the current flows are counted from. No other ring of the process has it.
    era: AtomicU64,
    /// How many flows, and requests for their logs, have been given out.
    flows: AtomicU64,
    requests: AtomicU64,
    padding: [AtomicU64; 4],
    /// It is written often, so it has a cache line to itself.
    clock: Clock,
    rest_of_line: [AtomicU64; 2],
    /// The number of each lane's next slot.
    heads: [Padded; LANES],
    /// The devices' names. The first word of each is written last.
    names: [[AtomicU64; NAME_WORDS]; MAX_DEVICES],
}

#[repr(C)]
struct Slot {
    /// What [`stamp`] gives for the number of the event here, or [`BUSY`] while it is written.
    stamp: AtomicU64,
    time: AtomicU64,
    /// From the low bits up: 32 for the thread, 16 for the device and 16 for the event's id.
    source: AtomicU64,
    fields: [AtomicU64; FIELD_WORDS],
}

const BUSY: u64 = 1;

/// Even, and not zero for any number that can be reached.
#[inline(always)]
fn stamp(number: u64) -> u64 {
    number.wrapping_add(1) << 1
}

/// What a ring says of the process that made it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Owner {
    /// In its own namespace.
    pub pid: u32,
    /// Padded with NULs.
    pub comm: [u8; 16],
    /// When it made the ring, by its own monotonic clock.
    pub created: u64,
    /// How far its time namespace puts that clock ahead of the host's.
    pub clock_offset: i64,
}

#[derive(Clone, Copy)]
pub struct Ring<'a> {
    header: &'a Header,
    slots: &'a [Slot],
    /// The slots of each lane.
    length: usize,
    flows: &'a [Flow],
    requests: &'a [Request],
}

impl<'a> Ring<'a> {
    /// The bytes of a ring with `slots` in each lane.
    pub const fn size(slots: usize) -> usize {
        Self::offsets(slots).1 + Self::room_for_flows(slots).1 * size_of::<Request>()
    }

    /// Where the flows of such a ring start, and where their requests do.
    const fn offsets(slots: usize) -> (usize, usize) {
        let flows = size_of::<Header>() + LANES * slots * size_of::<Slot>();
        (
            flows,
            flows + Self::room_for_flows(slots).0 * size_of::<Flow>(),
        )
    }

    /// The slots in each lane of a ring of `size` bytes, if a ring can have that size.
    fn length(size: usize) -> Option<usize> {
        Self::lengths().find(|&length| Self::size(length) == size)
    }

    /// The numbers of slots that a lane can have.
    fn lengths() -> impl Iterator<Item = usize> {
        (SLOTS.0.ilog2()..=SLOTS.1.ilog2()).map(|power| 1 << power)
    }

    /// Returns `None` unless `words` has the size of a ring.
    pub fn new(words: &'a [AtomicU64]) -> Option<Self> {
        let length = Self::length(size_of_val(words))?;
        let header = words.as_ptr().cast::<Header>();
        let (offsets, counts) = (Self::offsets(length), Self::room_for_flows(length));
        // SAFETY: `words` has exactly the size of a header and these slots, flows and requests. All
        // consist of `AtomicU64` alone, so they are aligned, have no padding, and any contents are
        // valid.
        Some(unsafe {
            Self {
                header: &*header,
                slots: from_raw_parts(header.add(1).cast(), LANES * length),
                length,
                flows: from_raw_parts(header.byte_add(offsets.0).cast(), counts.0),
                requests: from_raw_parts(header.byte_add(offsets.1).cast(), counts.1),
            }
        })
    }

    /// Makes a ring of zeroed memory.
    pub fn initialise(&self, owner: &Owner) {
        let (header, comm) = (self.header, u128::from_le_bytes(owner.comm));
        header.pid.store(owner.pid.into(), Relaxed);
        let [low, high] = &header.comm;
        low.store(comm as u64, Relaxed);
        high.store((comm >> 64) as u64, Relaxed);
        header.created.store(owner.created, Relaxed);
        header
            .era
            .store(owner.created.wrapping_mul(flow::ERA), Relaxed);
        header
            .clock_offset
            .store(owner.clock_offset as u64, Relaxed);
        header.version.store(VERSION, Release);
    }

    /// Whether its layout and its events are those of this build.
    pub fn is_compatible(&self) -> bool {
        self.header.version.load(Acquire) == VERSION
    }

    pub fn owner(&self) -> Owner {
        let header = self.header;
        let [low, high] = header.comm.each_ref().map(|word| word.load(Relaxed));
        Owner {
            pid: header.pid.load(Relaxed) as u32,
            comm: (u128::from(low) | (u128::from(high) << 64)).to_le_bytes(),
            created: header.created.load(Relaxed),
            clock_offset: header.clock_offset.load(Relaxed) as i64,
        }
    }

    /// Whether every reader that listened when the ring was made has been offered it.
    pub fn is_announced(&self) -> bool {
        self.header.announced.load(Acquire) != 0
    }

    /// The word whose low half is the set of events to write.
    pub fn enabled(&self) -> &'a AtomicU64 {
        &self.header.enabled
    }

    /// Has `events` written from now on.
    pub fn enable(&self, events: u32) {
        self.enabled().fetch_add(1 << 32, SeqCst);
        self.enabled()
            .fetch_or((events & SUBSCRIBABLE).into(), SeqCst);
    }

    /// How often [`Self::enable`] has been called, by the writer or for a reader.
    pub fn times_enabled(&self) -> u64 {
        self.enabled().load(SeqCst) >> 32
    }

    /// Has `events` written from now on, whether or not anyone reads them. The ring must be new.
    pub fn pin(&self, events: u32) {
        self.header.pinned.fetch_or(events.into(), SeqCst);
        self.enable_from_the_start(events);
    }

    /// Has all events written whether or not anyone reads them, until they first come so fast that
    /// this has a cost. A reader that comes after a hang then finds what led to it.
    pub fn keep_while_unhurried(&self) {
        self.header.unhurried.store(ALL.into(), SeqCst);
        self.enable_from_the_start(ALL);
    }

    fn enable_from_the_start(&self, events: u32) {
        self.header.unbroken.fetch_or(events.into(), SeqCst);
        self.enable(events);
    }

    /// The events that are written whether or not anyone reads them.
    fn pinned(&self) -> u32 {
        (self.header.pinned.load(SeqCst) | self.header.unhurried.load(SeqCst)) as u32 & ALL
    }

    /// The events that have been written ever since the ring was made.
    pub fn unbroken(&self) -> u32 {
        self.header.unbroken.load(SeqCst) as u32 & ALL
    }

    /// Disables each event for whose id `has_reader` is false, unless an open offer promises it.
    ///
    /// A reader makes itself known before it calls [`Self::enable`]. So if `has_reader` misses it,
    /// its call either makes this one fail, or comes afterwards.
    pub(crate) fn sweep(&self, has_reader: impl Fn(usize) -> bool) {
        let before = self.enabled().load(SeqCst);
        let promised = match self.header.offers.load(SeqCst) {
            0 => 0,
            _ => self.header.offered.load(SeqCst),
        };
        let unpinned = before & u64::from(SUBSCRIBABLE & !self.pinned()) & !promised;
        let unread = (0..SUBSCRIPTIONS).filter(|&id| unpinned & (1 << id) != 0 && !has_reader(id));
        let after = unread.fold(before, |word, id| word & !(1 << id));
        self.header.unbroken.fetch_and(after, SeqCst);
        let _ = (self.enabled()).compare_exchange(before, after, SeqCst, SeqCst);
    }

    /// Has `events` written for a reader that has yet to take the ring.
    fn open_offer(&self, events: u32) {
        self.header.offered.fetch_or(events.into(), SeqCst);
        self.header.offers.fetch_add(1, SeqCst);
        self.enable(events);
    }

    /// Ends an offer, which a reader has taken up or the writer could not make.
    pub fn close_offer(&self) {
        let _ = (self.header.offers).fetch_update(SeqCst, SeqCst, |open| open.checked_sub(1));
    }

    #[inline(always)]
    fn head(&self, lane: usize) -> Option<&'a AtomicU64> {
        Some(&self.header.heads.get(lane)?.0)
    }

    #[inline(always)]
    fn slot(&self, lane: usize, number: u64) -> Option<&'a Slot> {
        let index = number as usize & (self.length - 1);
        self.slots.get(lane * self.length + index)
    }
}
