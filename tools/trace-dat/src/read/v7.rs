// SPDX-License-Identifier: GPL-2.0

//! Version 7: sections, perhaps compressed, that a chain of options points to.
//!
//! trace-cmd writes the options that locate the pages last, so a truncated file has lost them.
//! Then the sections are walked from the front, and the CPUs are told apart by their contents.

use super::input::{Input, Source, MAX_METADATA};
use super::metadata::Metadata;
use super::stream::{Codec, Place, Plan};
use super::Gap;
use crate::id;
use anyhow::{ensure, Context, Result};
use std::collections::BTreeMap;
use std::ops::Range;

/// Far more than any file has; it ends a chain that loops.
const MAX_SECTIONS: usize = 1024;

struct Section {
    id: u16,
    codec: Option<Codec>,
    body: Range<u64>,
}

struct Parser<'a> {
    source: &'a Source,
    codec: Option<Codec>,
    /// The offsets of the metadata sections, by identifier.
    sections: BTreeMap<u16, u64>,
    /// The BUFFER options, by the offset of their section.
    buffers: BTreeMap<u64, Input<'a>>,
}

pub fn parse(source: &Source, mut input: Input, found: &mut Metadata) -> Result<()> {
    let mut parser = Parser {
        source,
        codec: Codec::named(&input.string()?)?,
        sections: BTreeMap::new(),
        buffers: BTreeMap::new(),
    };
    let _codec_version = input.string()?;
    let chain = parser.follow_options(input.u64()?, found);
    let unlisted = parser.walk_sections(input.at, &mut found.end);
    let mut is_cut = chain.is_err() || !unlisted.is_empty();

    let body = |id| {
        let at = parser.sections.get(&id);
        parser.body(*at.with_context(|| format!("it {}", source.truncated()))?)
    };
    found.header_info(&mut body(id::HEADER_INFO)?)?;
    found.system("ftrace", &mut body(id::FTRACE_EVENTS)?)?;
    found.systems(&mut body(id::EVENT_FORMATS)?)?;
    let cmdlines = body(id::CMDLINES).and_then(|mut input| input.sized_text());
    found.cmdlines = cmdlines.unwrap_or_default();
    for (at, option) in std::mem::take(&mut parser.buffers) {
        match parser.section(at) {
            Ok(section) => listed_cpus(&section, option, found)?,
            Err(_) => is_cut = true,
        }
    }
    if is_cut {
        (found.defect, found.gap) = (Some(source.truncated()), Some(Gap::CUT));
    }
    for section in unlisted {
        parser.guess_cpus(&section, found)?;
    }
    Ok(())
}

fn listed_cpus(section: &Section, mut option: Input, found: &mut Metadata) -> Result<()> {
    let _instance = option.string()?;
    found.clock = Some(option.string()?);
    let layout = found.layout(option.u32()?)?;
    for _ in 0..option.u32()? {
        let (cpu, start, size) = (option.u32()?, option.u64()?, option.u64()?);
        let place = match section.codec {
            _ if size == 0 => continue,
            Some(codec) => Place::Packed(codec, start),
            None => Place::run(start, size),
        };
        found.add_stream(Plan { cpu, layout, place })?;
    }
    Ok(())
}

impl<'a> Parser<'a> {
    fn section(&self, at: u64) -> Result<Section> {
        let mut input = Input::file(self.source, at);
        let (id, flags, _name, size) = (input.u16()?, input.u16()?, input.u32()?, input.u64()?);
        Ok(Section {
            id,
            codec: self.codec.filter(|_| flags & 1 != 0),
            body: input.at..input.at.saturating_add(size),
        })
    }

    fn body(&self, at: u64) -> Result<Input<'a>> {
        let section = self.section(at)?;
        let mut input = Input::file(self.source, section.body.start);
        let Some(codec) = section.codec else {
            return Ok(input);
        };
        let mut bytes = Vec::new();
        codec.unpack(&mut input, MAX_METADATA as usize, &mut bytes)?;
        Ok(Input::memory(bytes))
    }

    fn follow_options(&mut self, mut next: u64, found: &mut Metadata) -> Result<()> {
        let mut seen = Vec::new();
        while next != 0 {
            ensure!(!seen.contains(&next) && seen.len() < MAX_SECTIONS);
            seen.push(next);
            let mut input = self.body(next)?;
            next = loop {
                let (option, length) = (input.u16()?, input.u32()?);
                let data = input.bytes(length.into())?;
                match option {
                    id::DONE => break Input::memory(data).u64()?,
                    id::BUFFER => {
                        ensure!(self.buffers.len() < MAX_SECTIONS);
                        let mut data = Input::memory(data);
                        self.buffers.insert(data.u64()?, data);
                    }
                    id::HEADER_INFO..=id::EVENT_FORMATS => {
                        self.sections.insert(option, Input::memory(data).u64()?);
                    }
                    _ => found.option(option, data)?,
                }
            };
        }
        Ok(())
    }

    /// Notes the metadata that no option led to, and gives the sections of pages that none did.
    /// Sets `end` to that of the last section that has a size.
    fn walk_sections(&mut self, mut at: u64, end: &mut u64) -> Vec<Section> {
        let mut unlisted = Vec::new();
        for _ in 0..MAX_SECTIONS {
            let Ok(mut section) = self.section(at) else {
                break;
            };
            *end = section.body.end;
            self.sections.entry(section.id).or_insert(at);
            let orphan = section.id == id::BUFFER && !self.buffers.contains_key(&at);
            if orphan && section.body.is_empty() {
                // The size is filled in once all the pages are written.
                section.body.end = self.source.size;
            }
            at = section.body.end;
            unlisted.extend(orphan.then_some(section));
        }
        unlisted
    }

    fn guess_cpus(&self, section: &Section, found: &mut Metadata) -> Result<()> {
        let layout = found.layout(found.page_size)?;
        let page = layout.size() as u64;
        let end = section.body.end.min(self.source.size);
        let mut at = section.body.start.next_multiple_of(page);
        let mut cpu = 0;
        while at < end {
            let start = at;
            let place = if let Some(codec) = section.codec {
                at = self.end_of_chunks(at).unwrap_or(end).next_multiple_of(page);
                Place::Packed(codec, start)
            } else {
                // Time goes back where the next CPU begins.
                let mut last = 0;
                while at < end {
                    match Input::file(self.source, at).u64() {
                        Ok(time) if time < last => break,
                        time => last = time.unwrap_or(last),
                    }
                    at += page;
                }
                Place::run(start, at - start)
            };
            found.add_stream(Plan { cpu, layout, place })?;
            cpu += 1;
        }
        Ok(())
    }

    fn end_of_chunks(&self, at: u64) -> Result<u64> {
        let mut input = Input::file(self.source, at);
        for _ in 0..input.u32()? {
            let packed = input.u32()?;
            input.skip(u64::from(packed) + 4)?;
        }
        Ok(input.at)
    }
}
