// SPDX-License-Identifier: GPL-2.0

//! Reads a `trace.dat` of version 6 or 7. See trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5).

mod input;
mod metadata;
mod salvage;
mod stream;
mod v6;
mod v7;

use crate::{Formats, Merge, Record, MAGIC};
use anyhow::{bail, ensure, Context, Result};
use input::{Input, Source};
use metadata::{Metadata, MAX_STREAMS};
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;
use stream::Stream;

pub struct Recording {
    pub formats: Formats,
    pub host: Option<String>,
    /// The kernel's release, if it is given.
    pub release: String,
    /// The names of threads, in the form of tracefs's `saved_cmdlines`.
    pub cmdlines: String,
    /// More than the number of any CPU, unless that is absurd.
    pub(crate) cpus: usize,
    /// What to add to an event's time to get nanoseconds since 1970.
    pub wall_offset: Option<u64>,
    /// The name of the trace clock, if it does not count nanoseconds.
    pub odd_clock: Option<String>,
    pub header_page: String,
    pub header_event: String,
    lost: u64,
    defect: Option<String>,
    gap: Option<Gap>,
    events: Option<u64>,
    /// The rest of the file, if another recording begins there.
    rest: Option<Range<u64>>,
    scale: Option<(u32, u32)>,
    source: Rc<Source>,
    merge: Merge<Stream>,
}

/// What is known once the last event has been read.
#[derive(Debug)]
pub struct Ending {
    /// The events that the recorder says it lost.
    pub lost: u64,
    /// Why some events could not be read, as a phrase that follows the file's name.
    pub defect: Option<String>,
    /// The damage that no [`Record::follows_damage`] has told of.
    pub gap: Option<Gap>,
}

/// Events are missing somewhere between a time and the end of a recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub since: u64,
    /// Whether they are only the last events of some CPUs.
    pub is_cut: bool,
}

impl Gap {
    pub const ANYWHERE: Self = Self {
        since: 0,
        is_cut: false,
    };
    const CUT: Self = Self {
        since: 0,
        is_cut: true,
    };
}

/// Whether a file that begins with these bytes is a recording.
pub fn is_recording(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

fn not_a_recording(start: &[u8]) -> &'static str {
    if start.is_empty() {
        "it is empty, not a recording"
    } else if start.starts_with(b"PK\x03\x04") || start.get(257..262) == Some(b"ustar") {
        "it is an archive, not a recording: unpack it first"
    } else if start.starts_with(b"PERFILE") {
        "it is perf's data, not a recording: record with rdma-trace or trace-cmd"
    } else {
        "it is not a recording (a trace.dat, as rdma-trace and trace-cmd record)"
    }
}

fn parse(source: &Source) -> Result<Metadata> {
    let start = Input::file(source, 0).bytes(source.size.min(512))?;
    ensure!(is_recording(&start), not_a_recording(&start));

    let mut input = Input::file(source, MAGIC.len() as u64);
    let version = input.string()?;
    let [big_endian, _long] = input.array()?;
    let parse = match version.as_str() {
        "6" => v6::parse,
        "7" => v7::parse,
        _ => bail!("it is a trace.dat of version {version:?}; only 6 and 7 can be read"),
    };
    ensure!(
        big_endian == 0,
        "it was recorded on a big-endian machine, which is not supported"
    );
    let mut found = Metadata::new(input.u32()?);
    parse(source, input, &mut found).context("no event in it can be read")?;
    Ok(found)
}

impl Recording {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a FIFO would block, so ask first.
        ensure!(
            path.metadata()?.is_file(),
            "it is not a regular file, which a recording must be"
        );
        Self::from_file(File::open(path)?)
    }

    /// Reads a regular file from its start, whatever its position.
    pub fn from_file(file: File) -> Result<Self> {
        let size = file.metadata()?.len();
        Self::from_part(file.into(), 0..size)
    }

    /// The next recording in a file that holds several, one after another.
    pub fn following(&self) -> Option<Result<Self>> {
        let rest = self.rest.clone()?;
        Some(Self::from_part(self.source.file.clone(), rest))
    }

    fn from_part(file: Rc<File>, part: Range<u64>) -> Result<Self> {
        let (mut source, mut rest) = (Source::new(file, part.clone()), None);
        let mut found = parse(&source)?;
        if found.end != source.size || found.defect.is_some() {
            if let Some(at) = source.find_another()? {
                (source.size, rest) = (at, Some(part.start + at..part.end));
                found = parse(&source)?;
            }
        }
        if let Some(table) = found.table.take().filter(|t| t.pages.end != source.size) {
            salvage::salvage(&source, &table, &mut found)?;
        }

        let source = Rc::new(source);
        let count = found.streams.len();
        let last_cpu = found.streams.iter().map(|stream| stream.cpu).max();
        let streams = found.streams.into_iter();
        let odd = |clock: &String| match clock.as_str() {
            "x86-tsc" => found.scale.is_none(),
            other => matches!(other, "counter" | "uptime" | "ppc-tb"),
        };
        Ok(Self {
            formats: found.formats,
            host: found.host,
            release: found.release,
            cmdlines: found.cmdlines,
            cpus: (last_cpu.unwrap_or(0) as usize).min(MAX_STREAMS - 1) + 1,
            wall_offset: found.wall_offset,
            odd_clock: found.clock.filter(odd),
            header_page: found.header_page,
            header_event: found.header_event,
            lost: found.lost,
            defect: found.defect,
            gap: found.gap,
            events: found.events,
            rest,
            scale: found.scale,
            merge: Merge::new(streams.map(|s| {
                (
                    s.cpu,
                    s.layout,
                    s.start(&source, count, found.events.is_some()),
                )
            })),
            source,
        })
    }

    /// Gives a function that tells how much of the file has been read, from 0 to 1.
    pub fn progress(&self) -> impl Fn() -> f64 {
        let source = self.source.clone();
        move || (source.consumed.get() as f64 / source.size as f64).min(1.0)
    }

    /// The time of the first event.
    pub fn first_time(&mut self) -> Result<Option<u64>> {
        Ok(self.merge.peek()?.map(|time| scaled(time, self.scale)))
    }

    /// Gives `each` every readable event, in order of time.
    pub fn read(&mut self, mut each: impl FnMut(Record) -> Result<()>) -> Result<Ending> {
        let (scale, mut read) = (self.scale, 0);
        self.merge.drain(u64::MAX, |record| {
            read += 1;
            let time = scaled(record.time, scale);
            each(Record { time, ..record })
        })?;
        let in_stream = self.merge.sources().find_map(|s| s.defect.clone());
        let pages = self.merge.damaged_pages();
        let in_pages = (pages > 0).then(|| format!("is damaged in {pages} of its pages"));
        let written = self.events.filter(|&written| written != read);
        let in_count =
            written.map(|count| format!("is damaged: it was written with {count} events"));

        let at_end = self.merge.damaged_since().map(|since| Gap {
            since: scaled(since, scale),
            is_cut: false,
        });
        let cut = in_stream.as_ref().map(|_| Gap::CUT);
        let is_disordered = self.merge.sources().any(|stream| stream.is_disordered);
        let known = [
            self.gap,
            cut,
            at_end,
            is_disordered.then_some(Gap::ANYWHERE),
        ]
        .into_iter()
        .flatten();
        let gap = known.reduce(|a, b| Gap {
            since: a.since.min(b.since),
            is_cut: a.is_cut && b.is_cut,
        });
        let unplaced = (in_count.is_some() && pages == 0).then_some(Gap::ANYWHERE);
        Ok(Ending {
            lost: self.lost,
            gap: gap.or(unplaced),
            defect: self.defect.clone().or(in_stream).or(in_pages).or(in_count),
        })
    }
}

#[inline]
fn scaled(time: u64, scale: Option<(u32, u32)>) -> u64 {
    scale.map_or(time, |(times, shift)| {
        ((u128::from(time) * u128::from(times)) >> (shift % 128)) as u64
    })
}
