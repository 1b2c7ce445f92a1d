// SPDX-License-Identifier: GPL-2.0

//! One CPU's pages in a file.

use super::input::{Input, Source};
use crate::{Layout, Pages};
use anyhow::{anyhow, bail, ensure, Result};
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

/// What the unpacked chunks of all CPUs may take together. trace-cmd's are of ten pages.
const CHUNK_BUDGET: usize = 512 << 20;
/// What is read ahead for all CPUs together, and at most for one.
const READ_AHEAD: (usize, usize) = (16 << 20, 128 << 10);

#[derive(Clone, Copy)]
pub enum Codec {
    Zstd,
    Zlib,
}

impl Codec {
    pub fn named(name: &str) -> Result<Option<Self>> {
        Ok(match name {
            "none" => None,
            "zstd" => Some(Self::Zstd),
            "zlib" => Some(Self::Zlib),
            _ => bail!("it is compressed with {name:?}; only zstd and zlib can be read"),
        })
    }

    /// Reads two sizes and the packed bytes that follow them.
    pub fn unpack(self, input: &mut Input, limit: usize, out: &mut Vec<u8>) -> Result<()> {
        let at = input.at;
        let (packed, size) = (input.u32()?, input.u32()? as usize);
        ensure!(
            size <= limit,
            "it claims a block of {size} bytes at byte {at}; the limit is {limit}"
        );
        let packed = input.bytes(packed.into())?;
        out.resize(size, 0);
        let size = match self {
            Self::Zstd => zstd::bulk::decompress_to_buffer(&packed, &mut out[..]).ok(),
            Self::Zlib => {
                let parts = std::iter::once(&packed[..]);
                miniz_oxide::inflate::decompress_slice_iter_to_slice(out, parts, true, false).ok()
            }
        };
        out.truncate(size.ok_or_else(|| anyhow!("it is damaged at byte {at}"))?);
        Ok(())
    }
}

pub enum Place {
    /// Runs of plain pages.
    Plain(VecDeque<Range<u64>>),
    /// The offset of a count of chunks, which follow it.
    Packed(Codec, u64),
}

impl Place {
    pub fn run(start: u64, size: u64) -> Self {
        Self::Plain(std::iter::once(start..start.saturating_add(size)).collect())
    }
}

pub struct Plan {
    pub cpu: u32,
    pub layout: Layout,
    pub place: Place,
}

impl Plan {
    /// Starts reading, as one of `streams` that share the memory. Only our own writer tags pages.
    pub fn start(self, source: &Rc<Source>, streams: usize, is_tagged: bool) -> Stream {
        let ahead = (READ_AHEAD.0 / streams).clamp(1, READ_AHEAD.1);
        Stream {
            source: source.clone(),
            step: ahead.next_multiple_of(self.layout.size()) as u64,
            chunk_limit: CHUNK_BUDGET / streams.max(16),
            layout: self.layout,
            tag: is_tagged.then_some(self.cpu),
            previous: Vec::new(),
            place: self.place,
            chunks: None,
            defect: None,
            is_disordered: false,
        }
    }
}

pub struct Stream {
    source: Rc<Source>,
    layout: Layout,
    /// The CPU that each page should name, if pages do.
    tag: Option<u32>,
    /// The last page of the last buffer, as it was in the file.
    previous: Vec<u8>,
    place: Place,
    step: u64,
    chunk_limit: usize,
    /// The chunks still to come, once their count has been read.
    chunks: Option<u32>,
    pub defect: Option<String>,
    /// Whether time has gone back. The page before may then be the one that is out of place.
    pub is_disordered: bool,
}

impl Stream {
    /// Marks as damaged each page that is blank or another CPU's, goes back in time, or repeats the
    /// one before it.
    fn check(&mut self, buffer: &mut [u8]) {
        let layout = self.layout;
        let (mut previous, mut bad) = (&self.previous[..], Vec::new());
        for (index, page) in buffer.chunks_exact(layout.size()).enumerate() {
            if self.tag.is_some_and(|cpu| layout.is_foreign(page, cpu)) {
                bad.push(index);
                continue;
            }
            let goes_back = layout.time(page) < layout.time(previous);
            if layout.is_blank(page) || goes_back || page == previous {
                self.is_disordered |= goes_back && !layout.is_blank(page);
                bad.push(index);
            }
            previous = page;
        }
        self.previous = previous.to_vec();
        for index in bad {
            layout.condemn(&mut buffer[index * layout.size()..]);
        }
    }

    fn read(&mut self, buffer: &mut Vec<u8>) -> Result<u64> {
        let source = &*self.source;
        match &mut self.place {
            Place::Plain(runs) => {
                while runs.front().is_some_and(Range::is_empty) {
                    runs.pop_front();
                }
                let Some(run) = runs.front_mut() else {
                    buffer.clear();
                    return Ok(0);
                };
                ensure!(run.start < source.size, "it {}", source.truncated());
                let length = self.step.min(run.end.min(source.size) - run.start);
                buffer.resize(length as usize, 0);
                Input::file(source, run.start).fill(buffer)?;
                run.start += length;
                Ok(length)
            }
            Place::Packed(codec, at) => {
                let mut input = Input::file(source, *at);
                let mut chunks = self.chunks.map_or_else(|| input.u32(), Ok)?;
                buffer.clear();
                while buffer.is_empty() && chunks > 0 {
                    codec.unpack(&mut input, self.chunk_limit, buffer)?;
                    chunks -= 1;
                }
                self.chunks = Some(chunks);
                Ok(input.at - std::mem::replace(at, input.at))
            }
        }
    }
}

impl Pages for Stream {
    /// A defect ends this CPU's events, and leaves the others readable.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        match self.read(buffer) {
            Ok(bytes) => {
                self.source.consumed.set(self.source.consumed.get() + bytes);
                self.check(buffer);
            }
            Err(error) => {
                let text = error.to_string();
                self.defect = Some(match text.strip_prefix("it ") {
                    Some(phrase) => phrase.into(),
                    None => format!("cannot be read to its end: {text}"),
                });
                self.place = Place::Plain(VecDeque::new());
                buffer.clear();
            }
        }
        Ok(())
    }
}
