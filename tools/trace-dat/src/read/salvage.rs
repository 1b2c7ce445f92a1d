// SPDX-License-Identifier: GPL-2.0

//! Finds a file's pages by the CPU that a [`Writer`](crate::Writer) noted in each, where the file's
//! own table cannot be used: its writer was killed, or pages were removed or added.

use super::input::{Input, Source};
use super::metadata::Metadata;
use super::stream::{Place, Plan};
use super::Gap;
use crate::write::SPARE_PAGES;
use crate::Layout;
use anyhow::Result;
use std::collections::BTreeMap;
use std::ops::Range;

/// What the table of a version 6 file says.
pub struct Table {
    pub cpus: u32,
    /// Where the pages of all CPUs lie. It is empty until the writer has finished.
    pub pages: Range<u64>,
}

#[derive(Default)]
struct Scan {
    /// The time and the offset of each CPU's pages.
    cpus: BTreeMap<u32, Vec<(u64, u64)>>,
    /// The pages that are blank or of no CPU, other than those at the end of the file.
    unusable: usize,
    repeated: usize,
}

fn scan(source: &Source, layout: Layout, table: &Table) -> Scan {
    let (mut scan, mut unusable) = (Scan::default(), 0);
    for at in (table.pages.start..source.size).step_by(layout.size()) {
        let head = Input::file(source, at).array::<32>().unwrap_or_default();
        let cpu = layout.tag_of(&head);
        if layout.is_blank(&head) || cpu >= table.cpus {
            unusable += 1;
        } else {
            let pages = scan.cpus.entry(cpu).or_default();
            pages.push((layout.time(&head), at));
            scan.unusable = unusable;
        }
    }
    let page = |at| Input::file(source, at).bytes(layout.size() as u64).ok();
    for pages in scan.cpus.values_mut() {
        let count = pages.len();
        pages.sort_unstable();
        pages.dedup_by(|a, b| a.0 == b.0 && page(a.1) == page(b.1));
        scan.repeated += count - pages.len();
    }
    scan
}

pub fn salvage(source: &Source, table: &Table, found: &mut Metadata) -> Result<()> {
    let layout = found.layout(found.page_size)?;
    let (page, end) = (layout.size() as u64, table.pages.end);
    let scan = scan(source, layout, table);
    if table.pages.is_empty() {
        found.defect = Some(format!(
            "was never finished by its recorder: it ends at byte {}",
            source.size
        ));
        // Without a count of its events, it may be from a writer that lost a page as it moved it.
        if scan.unusable > SPARE_PAGES || (scan.repeated > 0 && found.events.is_none()) {
            found.gap = Some(Gap::ANYWHERE);
        }
    } else if source.size < end {
        (found.defect, found.gap) = (Some(source.truncated()), Some(Gap::CUT));
    } else {
        // A copy may have been padded to a whole block.
        let next = Input::file(source, end).array::<32>().unwrap_or_default();
        if source.size - end < page || layout.is_blank(&next) {
            return Ok(());
        }
        if found.events.is_none() {
            let extra = source.size - end;
            found.defect = Some(format!("has {extra} bytes more than its header says"));
            found.gap = Some(Gap::ANYWHERE);
        }
    }
    if scan.unusable > 0 && !table.pages.is_empty() {
        found.gap = Some(Gap::ANYWHERE);
    }
    // The pages that trace-cmd wrote all seem to be of CPU 0.
    if table.pages.is_empty() || scan.cpus.keys().any(|&cpu| cpu > 0) {
        let plan = |(cpu, pages): (u32, Vec<(u64, u64)>)| Plan {
            cpu,
            layout,
            place: Place::Plain(pages.iter().map(|&(_, at)| at..at + page).collect()),
        };
        found.streams = scan.cpus.into_iter().map(plan).collect();
    }
    Ok(())
}
