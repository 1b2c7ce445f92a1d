// SPDX-License-Identifier: GPL-2.0

//! Version 6: all metadata in a fixed order, then the pages.

use super::input::{Input, Source};
use super::metadata::{Metadata, MAX_STREAMS};
use super::salvage::Table;
use super::stream::{Place, Plan};
use super::Gap;
use crate::id;
use anyhow::{ensure, Result};
use std::ops::Range;

pub fn parse(source: &Source, mut input: Input, found: &mut Metadata) -> Result<()> {
    found.header_info(&mut input)?;
    found.system("ftrace", &mut input)?;
    found.systems(&mut input)?;
    for _symbols_then_printk_formats in 0..2 {
        let length = input.u32()?;
        input.skip(length.into())?;
    }
    found.cmdlines = input.sized_text()?;
    let cpus = input.u32()?;
    ensure!(
        cpus as usize <= MAX_STREAMS,
        "it claims {cpus} CPUs; the limit is {MAX_STREAMS}"
    );

    let mut instances = Vec::new();
    let mut label = input.string()?;
    if label.trim_end() == "options" {
        while let option @ 1.. = input.u16()? {
            let length = input.u32()?;
            let data = input.bytes(length.into())?;
            match option {
                id::BUFFER => instances.push(Input::memory(data).u64()?),
                _ => found.option(option, data)?,
            }
        }
        label = input.string()?;
    }
    ensure!(
        label == "flyrecord",
        "it holds no binary events (a latency trace is text)"
    );

    let pages = cpu_table(&mut input, cpus, found)?;
    if let Ok(clocks) = input.sized_text() {
        found.option(id::TRACECLOCK, clocks.into())?;
    }
    if instances.is_empty() && pages.start > 0 {
        found.table = Some(Table { cpus, pages });
    }
    for at in instances {
        let mut input = Input::file(source, at);
        let table = input
            .string()
            .and_then(|_| cpu_table(&mut input, cpus, found));
        if table.is_err() {
            (found.defect, found.gap) = (Some(source.truncated()), Some(Gap::CUT));
        }
    }
    Ok(())
}

/// Reads where each CPU's pages are, and gives where they all are.
fn cpu_table(input: &mut Input, cpus: u32, found: &mut Metadata) -> Result<Range<u64>> {
    let layout = found.layout(found.page_size)?;
    let (mut start, mut all) = (0, None::<Range<u64>>);
    for cpu in 0..cpus {
        start = input.u64()?;
        if let size @ 1.. = input.u64()? {
            let place = Place::run(start, size);
            found.add_stream(Plan { cpu, layout, place })?;
            found.end = found.end.max(start.saturating_add(size));
            all = Some(all.map_or(start, |all| all.start.min(start))..found.end);
        }
    }
    Ok(all.unwrap_or(start..start))
}
