// SPDX-License-Identifier: GPL-2.0

//! One page of the kernel's ring buffer, as `events/header_page` and `header_event` describe it.

use crate::Field;
use anyhow::{ensure, Context, Result};
use std::ops::Range;

const MAX_PAGE: usize = 1 << 20;

pub(crate) const MISSED_EVENTS: u32 = 1 << 31;
pub(crate) const MISSED_STORED: u32 = 1 << 30;
const LENGTH_MASK: u32 = (1 << 27) - 1;

pub(crate) const TYPE_BITS: u32 = 5;
pub(crate) const DELTA_BITS: u32 = 27;
const TYPE_PADDING: u32 = 29;
pub(crate) const TYPE_TIME_EXTEND: u32 = 30;
const TYPE_TIME_STAMP: u32 = 31;

/// The bits of an event's `common_flags` for a hard interrupt, a soft one and an NMI.
const IN_INTERRUPT: u8 = 0x08 | 0x10 | 0x40;

/// One event.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub time: u64,
    pub cpu: u32,
    pub data: &'a [u8],
    /// How many events this CPU lost just before this one. The kernel does not always have room
    /// to say, and then this is 1.
    pub missed: u64,
    /// Whether a page of this CPU that came just before it could not be read.
    pub follows_damage: bool,
}

impl Record<'_> {
    #[inline]
    pub fn id(&self) -> usize {
        let id = self.data.first_chunk();
        id.map_or(0, |id| u16::from_le_bytes(*id).into())
    }

    /// The thread that caused it. An interrupt is not caused by the thread that it interrupts.
    #[inline]
    pub(crate) fn thread(&self) -> Option<u32> {
        word(self.data, 4).filter(|_| self.data[2] & IN_INTERRUPT == 0)
    }
}

/// The size of a page and the places of its parts.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    size: usize,
    pub(crate) commit: usize,
    long: usize,
    pub(crate) data: usize,
}

#[inline]
fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

impl Layout {
    /// From the text of `events/header_page`.
    pub fn parse(header_page: &str) -> Result<Self> {
        let place = |name| {
            Field::parse_all(header_page)
                .find(|field| field.name == name)
                .map(|field| field.place())
                .with_context(|| format!("the description of a page has no \"{name}\""))
        };
        let ((commit, long), (data, capacity)) = (place("commit")?, place("data")?);
        ensure!(
            commit >= 8 && matches!(long, 4 | 8) && commit + long <= data,
            "the description of a page makes no sense"
        );
        Self {
            size: 0,
            commit,
            long,
            data,
        }
        .with_size(data + capacity)
    }

    pub(crate) fn with_size(self, size: usize) -> Result<Self> {
        ensure!(
            size >= 256 && size > self.data && size <= MAX_PAGE,
            "its pages are of {size} bytes; the limit is 256 to {MAX_PAGE}"
        );
        Ok(Self { size, ..self })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn long(&self) -> usize {
        self.long
    }

    /// When the page begins.
    pub fn time(&self, page: &[u8]) -> u64 {
        page.first_chunk().map_or(0, |t| u64::from_le_bytes(*t))
    }

    /// Whether the page has neither a time nor events, as a part of a file that was never written.
    pub(crate) fn is_blank(&self, page: &[u8]) -> bool {
        page.iter().take(self.data).all(|&byte| byte == 0)
    }

    /// Has the page read as damaged.
    pub(crate) fn condemn(&self, page: &mut [u8]) {
        page[self.commit..][..4].copy_from_slice(&LENGTH_MASK.to_le_bytes());
    }

    /// Notes the CPU in the upper half of the commit word, which no reader looks at.
    pub(crate) fn tag(&self, page: &mut [u8], cpu: u32) {
        if self.long == 8 {
            page[self.commit + 4..][..4].copy_from_slice(&cpu.to_le_bytes());
        }
    }

    pub(crate) fn tag_of(&self, page: &[u8]) -> u32 {
        let tag = word(page, self.commit + 4).filter(|_| self.long == 8);
        tag.unwrap_or(0)
    }

    /// Whether a page that has been tagged is of another CPU than this.
    pub(crate) fn is_foreign(&self, page: &[u8], cpu: u32) -> bool {
        self.long == 8 && self.tag_of(page) != cpu
    }

    /// The events of one page.
    pub fn records<'a>(&self, page: &'a [u8], cpu: u32) -> impl Iterator<Item = Record<'a>> {
        let mut walk = self.walk(page, 0);
        std::iter::from_fn(move || {
            let data = &page[walk.next(page)?];
            Some(Record {
                time: walk.time,
                cpu,
                data,
                missed: std::mem::take(&mut walk.missed),
                follows_damage: false,
            })
        })
    }

    /// Turns the events that `unwanted` picks by their time and bytes into padding, as the kernel
    /// discards one. Returns whether the page has anything left to tell.
    pub fn discard(&self, page: &mut [u8], mut unwanted: impl FnMut(u64, &[u8]) -> bool) -> bool {
        let mut walk = self.walk(page, 0);
        let mut is_needed = walk.missed > 0;
        while let Some(event) = walk.next(page) {
            if !unwanted(walk.time, &page[event.clone()]) {
                is_needed = true;
                continue;
            }
            // Padding with no delta would end the page.
            let delta = word(page, walk.entry).unwrap_or(0) >> TYPE_BITS;
            let header = (delta.max(1) << TYPE_BITS) | TYPE_PADDING;
            let words = [header, (event.end - walk.entry - 4) as u32].map(u32::to_le_bytes);
            page[event].fill(0);
            page[walk.entry..][..8].copy_from_slice(words.as_flattened());
        }
        is_needed
    }

    /// Gives each event of a page the id that `ids` has at the index of its own, if it has one.
    pub fn renumber(&self, page: &mut [u8], ids: &[u16]) {
        let mut walk = self.walk(page, 0);
        while let Some(event) = walk.next(page) {
            if let Some(id) = page[event].first_chunk_mut() {
                let new = ids.get(usize::from(u16::from_le_bytes(*id)));
                *id = new.map_or(*id, |new| new.to_le_bytes());
            }
        }
    }

    /// Makes pages of events, each of which must fit one. The pages are a nanosecond apart, which
    /// keeps them in order.
    pub fn pack(&self, time: u64, events: impl IntoIterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
        let mut pages: Vec<Vec<u8>> = Vec::new();
        for mut event in events {
            event.resize(event.len().next_multiple_of(4), 0);
            let header = [0, event.len() as u32 + 4].map(u32::to_le_bytes);
            let entry = [header.as_flattened(), &event].concat();
            match pages.last_mut() {
                Some(page) if page.len() + entry.len() <= self.size => page.extend(entry),
                _ => pages.push([vec![0; self.data], entry].concat()),
            }
        }
        for (page, time) in pages.iter_mut().zip(time..) {
            let length = (page.len() - self.data) as u32;
            page[..8].copy_from_slice(&time.to_le_bytes());
            page[self.commit..][..4].copy_from_slice(&length.to_le_bytes());
            page.resize(self.size, 0);
        }
        pages
    }

    /// Starts on the page at `start` of `bytes`, which may end in the middle of it.
    pub(crate) fn walk(&self, bytes: &[u8], start: usize) -> Walk {
        let commit = word(bytes, start + self.commit).unwrap_or(0);
        let length = (commit & LENGTH_MASK) as usize;
        if length > self.size - self.data {
            return Walk {
                damaged: true,
                ..Walk::default()
            };
        }
        let end = start + self.data + length;
        let stored = word(bytes, end).filter(|_| commit & MISSED_STORED != 0);
        Walk {
            entry: 0,
            at: start + self.data,
            end: end.min(bytes.len()),
            time: self.time(&bytes[start..]),
            missed: match commit & MISSED_EVENTS {
                0 => 0,
                _ => stored.unwrap_or(1).max(1).into(),
            },
            cut: end > bytes.len(),
            damaged: false,
        }
    }
}

/// A position in a page.
#[derive(Default)]
pub(crate) struct Walk {
    /// Where the latest event's header is.
    entry: usize,
    at: usize,
    end: usize,
    cut: bool,
    pub time: u64,
    pub missed: u64,
    pub damaged: bool,
}

impl Walk {
    /// Moves to the next event, and gives its place in `bytes`.
    #[inline]
    pub fn next(&mut self, bytes: &[u8]) -> Option<Range<usize>> {
        let bytes = &bytes[..self.end];
        loop {
            let header = word(bytes, self.at)?;
            let (kind, delta) = (header % (1 << TYPE_BITS), u64::from(header >> TYPE_BITS));
            let argument = || word(bytes, self.at + 4);
            let wide = || Some((u64::from(argument()?) << DELTA_BITS) | delta);
            let data = match kind {
                TYPE_PADDING if delta == 0 => return None,
                TYPE_TIME_EXTEND | TYPE_TIME_STAMP => {
                    self.time = match kind {
                        TYPE_TIME_EXTEND => self.time.wrapping_add(wide()?),
                        _ => (self.time & (u64::MAX << (32 + DELTA_BITS))) | wide()?,
                    };
                    self.at += 8;
                    continue;
                }
                0 | TYPE_PADDING => self.at + 8..self.at + 4 + argument()? as usize,
                words => self.at + 4..self.at + 4 + 4 * words as usize,
            };
            if data.start > data.end || data.end > self.end {
                self.damaged = !self.cut;
                self.at = self.end;
                return None;
            }
            (self.entry, self.at) = (self.at, data.end);
            self.time = self.time.wrapping_add(delta);
            if kind != TYPE_PADDING {
                return Some(data);
            }
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub const HEADER_PAGE: &str = "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n\
        \tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";

    pub fn page(time: u64, flags: u32, words: &[u32]) -> Vec<u8> {
        let mut page = time.to_le_bytes().to_vec();
        page.extend(u64::from(flags | (words.len() as u32 * 4)).to_le_bytes());
        page.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        page.resize(4096, 0);
        page
    }

    fn read(page: &[u8]) -> Vec<(u64, usize, u64)> {
        let records = Layout::parse(HEADER_PAGE).unwrap().records(page, 0);
        records.map(|r| (r.time, r.id(), r.missed)).collect()
    }

    #[test]
    fn follows_time_through_every_kind_of_entry() {
        let entries: [&[u32]; 7] = [
            &[(5 << 5) | 1, 11],
            &[(1 << 5) | TYPE_TIME_EXTEND, 1],
            &[0, 12, 12, 0],
            &[(2 << 5) | TYPE_PADDING, 8, 99],
            &[1, 13],
            &[(7 << 5) | TYPE_TIME_STAMP, 2],
            &[1, 14],
        ];
        let late = 106 + (1 << 27);
        assert_eq!(
            read(&page(100, 0, &entries.concat())),
            [
                (105, 11, 0),
                (late, 12, 0),
                (late + 2, 13, 0),
                (7 + (2 << 27), 14, 0)
            ]
        );
    }

    #[test]
    fn packs_events_and_renumbers_them() {
        let layout = Layout::parse(HEADER_PAGE).unwrap();
        let event = |id| [vec![id, 0], vec![9; 1999]].concat();
        let mut pages = layout.pack(5, [1, 2, 3].map(event));
        layout.renumber(&mut pages[0], &[0, 700]);
        assert_eq!(read(&pages[0]), [(5, 700, 0), (5, 2, 0)]);
        assert_eq!(read(&pages[1]), [(6, 3, 0)]);
    }

    #[test]
    fn a_discarded_event_leaves_the_others_their_times() {
        let layout = Layout::parse(HEADER_PAGE).unwrap();
        let mut page = page(100, 0, &[(5 << 5) | 1, 11, 2 << 5, 12, 12, 0, 1, 13]);
        assert!(layout.discard(&mut page, |_, event| event[0] < 13));
        assert_eq!(read(&page), [(107, 13, 0)]);
        assert!(!layout.discard(&mut page, |time, _| time == 107));
    }

    #[test]
    fn reports_missed_events_once() {
        let mut page = page(0, MISSED_EVENTS | MISSED_STORED, &[1, 11, 1, 12]);
        page[32] = 200;
        assert_eq!(read(&page), [(0, 11, 200), (0, 12, 0)]);
    }

    #[test]
    fn stops_at_a_length_that_leaves_the_page() {
        assert_eq!(read(&page(0, 0, &[1, 11, 0, 9999, 1])), [(0, 11, 0)]);
        assert_eq!(read(&page(0, 0, &[0, 0, 1, 11])), []);
    }
}
