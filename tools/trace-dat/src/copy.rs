// SPDX-License-Identifier: GPL-2.0

//! Writes a changed copy of a recording, which tells of the same losses and the same damage.

use crate::{Ending, Formats, Header, Layout, PageWriter, Record, Recording, Writer};
use crate::{HEADER_EVENT, HEADER_PAGE, INHERITED};
use anyhow::Result;
use std::collections::VecDeque;
use std::fs::File;
use std::io;

/// The events of one CPU that do not fill a page yet.
#[derive(Default)]
struct Queue {
    /// Each one's time and bytes.
    events: VecDeque<(u64, Vec<u8>)>,
    bytes: usize,
    /// The events that were lost before the first.
    missed: u64,
    latest: u64,
}

pub struct Copier {
    writer: Writer,
    layout: Layout,
    formats: Formats,
    uname: String,
    wall_offset: Option<u64>,
    odd_clock: Option<String>,
    queues: Vec<Queue>,
}

fn header<'a>(formats: &'a Formats, uname: &'a str, cpus: usize, date: Option<u64>) -> Header<'a> {
    Header {
        header_page: HEADER_PAGE,
        header_event: HEADER_EVENT,
        formats,
        cpus: cpus as u32,
        uname,
        wall_offset: date,
    }
}

impl Copier {
    /// The most bytes of an event.
    pub const MAX_EVENT: usize = 4000;

    /// Starts a copy in `file`, which is empty and open for reading and writing.
    pub fn new(file: File, original: &Recording, formats: Formats, uname: String) -> Result<Self> {
        let (cpus, wall_offset) = (original.cpus, original.wall_offset);
        Ok(Self {
            writer: Writer::new(file, &header(&formats, &uname, cpus, wall_offset))?,
            layout: Layout::parse(HEADER_PAGE)?,
            formats,
            uname,
            wall_offset,
            odd_clock: original.odd_clock.clone(),
            queues: Vec::from_iter((0..cpus).map(|_| Queue::default())),
        })
    }

    /// Writes pages until no more than `kept` bytes of this CPU's events are left.
    fn flush(&mut self, cpu: usize, kept: usize) -> io::Result<()> {
        let (queue, mut page) = (&mut self.queues[cpu], Vec::new());
        while let Some(&(start, _)) = queue.events.front().filter(|_| queue.bytes > kept) {
            let missed = std::mem::take(&mut queue.missed);
            let mut writer = PageWriter::new(self.layout, &mut page, start, missed);
            while let Some((time, event)) = queue.events.front() {
                let Some(room) = writer.add(*time, event.len()) else {
                    break;
                };
                room.copy_from_slice(event);
                queue.bytes -= event.len();
                queue.events.pop_front();
            }
            drop(writer);
            self.writer.append(cpu as u32, &mut page)?;
        }
        Ok(())
    }

    /// Adds `event` in the place of the original's `record`.
    pub fn add(&mut self, record: &Record, event: Vec<u8>) -> io::Result<()> {
        if !(1..=Self::MAX_EVENT).contains(&event.len()) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let cpu = record.cpu as usize % self.queues.len();
        let time = record.time.max(self.queues[cpu].latest);
        if record.missed > 0 || record.follows_damage {
            self.flush(cpu, 0)?;
            self.queues[cpu].missed = record.missed;
        }
        if record.follows_damage {
            // A page that is repeated is damage to this reader, and trace-cmd passes over empty ones.
            let mut page = Vec::new();
            drop(PageWriter::new(self.layout, &mut page, time, 0));
            (0..2).try_for_each(|_| self.writer.append(cpu as u32, &mut page))?;
        }
        let queue = &mut self.queues[cpu];
        (queue.latest, queue.bytes) = (time, queue.bytes + event.len());
        queue.events.push_back((time, event));
        self.flush(cpu, self.layout.size())
    }

    /// Completes the copy with the original's `ending`. `cmdlines` is as for [`Writer::finish`].
    pub fn finish(mut self, ending: &Ending, cmdlines: &[u8]) -> io::Result<()> {
        (0..self.queues.len()).try_for_each(|cpu| self.flush(cpu, 0))?;
        let gap = ending
            .gap
            .map(|gap| format!("{} {}", gap.since, gap.is_cut));
        let lost = (ending.lost > 0).then(|| ending.lost.to_string());
        let facts = [
            ("defect", ending.defect.clone()),
            ("gap", gap),
            ("lost", lost),
            ("clock", self.odd_clock),
        ];
        let line =
            |(name, value): (_, Option<String>)| Some(format!("{INHERITED}{name}: {}", value?));
        self.writer.statistics = facts.into_iter().filter_map(line).collect();
        let header = header(
            &self.formats,
            &self.uname,
            self.queues.len(),
            self.wall_offset,
        );
        self.writer.replace_header(&header)?;
        self.writer.finish(cmdlines).map(drop)
    }
}
