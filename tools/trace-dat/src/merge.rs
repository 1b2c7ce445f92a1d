// SPDX-License-Identifier: GPL-2.0

//! Puts the events of several CPUs in order of time.

use crate::page::Walk;
use crate::{Layout, Record};
use anyhow::Result;
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::ops::Range;

/// The pages of one CPU.
pub trait Pages {
    /// Replaces `buffer` with the next pages, or empties it if there are none at present.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<()>;
}

struct Cursor<P> {
    pages: P,
    cpu: u32,
    layout: Layout,
    buffer: Vec<u8>,
    next_page: usize,
    walk: Walk,
    head: Option<Range<usize>>,
    damaged: u64,
    /// Whether a page was damaged after the latest event that was given, and that event's time.
    follows_damage: bool,
    latest: u64,
}

impl<P: Pages> Cursor<P> {
    #[inline]
    fn advance(&mut self) -> Result<()> {
        self.head = self.walk.next(&self.buffer);
        while self.head.is_none() {
            let last = std::mem::take(&mut self.walk);
            self.damaged += u64::from(last.damaged);
            self.follows_damage |= last.damaged;
            self.walk.missed = last.missed;
            if self.next_page >= self.buffer.len() {
                self.next_page = 0;
                self.pages.fill(&mut self.buffer)?;
                if self.buffer.is_empty() {
                    break;
                }
            }
            self.walk = self.layout.walk(&self.buffer, self.next_page);
            self.walk.missed += last.missed;
            self.next_page += self.layout.size();
            self.head = self.walk.next(&self.buffer);
        }
        Ok(())
    }
}

pub struct Merge<P>(Vec<Cursor<P>>);

impl<P: Pages> Merge<P> {
    pub fn new(cpus: impl IntoIterator<Item = (u32, Layout, P)>) -> Self {
        let cursor = |(cpu, layout, pages)| Cursor {
            pages,
            cpu,
            layout,
            buffer: Vec::new(),
            next_page: 0,
            walk: Walk::default(),
            head: None,
            damaged: 0,
            follows_damage: false,
            latest: 0,
        };
        Self(cpus.into_iter().map(cursor).collect())
    }

    /// The time of the next event, if there is one at present.
    pub fn peek(&mut self) -> Result<Option<u64>> {
        for cursor in self.0.iter_mut().filter(|cursor| cursor.head.is_none()) {
            cursor.advance()?;
        }
        Ok(self.heads().map(|(time, _)| time).min())
    }

    fn heads(&self) -> impl Iterator<Item = (u64, usize)> + '_ {
        let ready = self.0.iter().enumerate().filter(|(_, c)| c.head.is_some());
        ready.map(|(index, cursor)| (cursor.walk.time, index))
    }

    /// Gives `each` the events up to the time `until`. Later ones wait for the next call.
    pub fn drain(&mut self, until: u64, mut each: impl FnMut(Record) -> Result<()>) -> Result<()> {
        self.peek()?;
        let mut heap: BinaryHeap<_> = self.heads().map(Reverse).collect();
        while let Some(mut first) = heap.peek_mut() {
            let Reverse((time, index)) = *first;
            let cursor = &mut self.0[index];
            let Some(head) = cursor.head.clone().filter(|_| time <= until) else {
                break;
            };
            each(Record {
                time,
                cpu: cursor.cpu,
                data: &cursor.buffer[head],
                missed: std::mem::take(&mut cursor.walk.missed),
                follows_damage: std::mem::take(&mut cursor.follows_damage),
            })?;
            cursor.latest = time;
            cursor.advance()?;
            if cursor.head.is_some() {
                *first = Reverse((cursor.walk.time, index));
            } else {
                PeekMut::pop(first);
            }
        }
        Ok(())
    }

    /// The earliest time after which a CPU has had nothing but damage.
    pub(crate) fn damaged_since(&self) -> Option<u64> {
        let damaged = self.0.iter().filter(|cursor| cursor.follows_damage);
        damaged.map(|cursor| cursor.latest).min()
    }

    pub(crate) fn damaged_pages(&self) -> u64 {
        self.0.iter().map(|cursor| cursor.damaged).sum()
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &P> {
        self.0.iter().map(|cursor| &cursor.pages)
    }
}
