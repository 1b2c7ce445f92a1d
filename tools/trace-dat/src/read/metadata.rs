// SPDX-License-Identifier: GPL-2.0

//! The parts of the header that both versions share.

use super::input::{check_size, Input};
use super::salvage::Table;
use super::stream::Plan;
use super::Gap;
use crate::{id, Format, Formats, Layout, EVENT_COUNT, INHERITED};
use anyhow::{ensure, Result};

/// The most CPUs, counted over all of a file's instances.
pub const MAX_STREAMS: usize = 8192;

#[derive(Default)]
pub struct Metadata {
    pub page_size: u32,
    pub header_page: String,
    pub header_event: String,
    pub formats: Formats,
    pub host: Option<String>,
    pub release: String,
    pub cmdlines: String,
    pub wall_offset: Option<u64>,
    pub clock: Option<String>,
    pub scale: Option<(u32, u32)>,
    pub lost: u64,
    pub defect: Option<String>,
    pub gap: Option<Gap>,
    /// How many events the writer says that there are.
    pub events: Option<u64>,
    /// Where the recording ends, by its own account.
    pub end: u64,
    pub table: Option<Table>,
    pub streams: Vec<Plan>,
    format_bytes: u64,
}

impl Metadata {
    pub fn new(page_size: u32) -> Self {
        Self {
            page_size,
            ..Self::default()
        }
    }

    pub fn layout(&self, page_size: u32) -> Result<Layout> {
        Layout::parse(&self.header_page)?.with_size(page_size as usize)
    }

    pub fn add_stream(&mut self, plan: Plan) -> Result<()> {
        ensure!(
            self.streams.len() < MAX_STREAMS,
            "it holds more than the limit of {MAX_STREAMS} CPU buffers"
        );
        self.streams.push(plan);
        Ok(())
    }

    pub fn header_info(&mut self, input: &mut Input) -> Result<()> {
        input.string()?;
        self.header_page = input.sized_text()?;
        input.string()?;
        self.header_event = input.sized_text()?;
        Ok(())
    }

    pub fn system(&mut self, system: &str, input: &mut Input) -> Result<()> {
        for _ in 0..input.u32()? {
            let source = input.sized_text()?;
            self.format_bytes += (source.len() + system.len()) as u64 + 256;
            check_size(self.format_bytes)?;
            if source.is_empty() || source.contains('\0') {
                self.defect = Some("is damaged in the descriptions of its events".into());
                self.gap = Some(Gap::ANYWHERE);
            }
            // One event that cannot be described is no reason to refuse the others.
            if let Ok(format) = Format::parse(system, &source) {
                self.formats.add(format);
            }
        }
        Ok(())
    }

    pub fn systems(&mut self, input: &mut Input) -> Result<()> {
        for _ in 0..input.u32()? {
            self.system(&input.string()?, input)?;
        }
        Ok(())
    }

    /// Takes a line of [`Copier::finish`](crate::Copier::finish).
    fn inherit(&mut self, line: &str) {
        match line.split_once(": ") {
            Some(("defect", defect)) => self.defect = Some(defect.into()),
            Some(("gap", gap)) => {
                let (since, is_cut) = gap.split_once(' ').unwrap_or_default();
                let (since, is_cut) = (since.parse().unwrap_or(0), is_cut == "true");
                self.gap = Some(Gap { since, is_cut });
            }
            Some(("lost", lost)) => self.lost = lost.parse().unwrap_or(1),
            Some(("clock", clock)) => self.clock = Some(clock.into()),
            _ => {}
        }
    }

    pub fn option(&mut self, option: u16, data: Vec<u8>) -> Result<()> {
        let text = String::from_utf8_lossy(&data);
        let text = text.trim_end_matches('\0');
        match option {
            id::DATE => {
                let micros = u64::from_str_radix(text.trim_start_matches("0x"), 16);
                self.wall_offset = micros.ok().and_then(|micros| micros.checked_mul(1000));
            }
            id::CPUSTAT if text.starts_with(INHERITED) => self.inherit(&text[INHERITED.len()..]),
            id::CPUSTAT => match text.strip_prefix(EVENT_COUNT) {
                Some(count) => self.events = count.trim().parse().ok(),
                None => self.lost = self.lost.saturating_add(crate::lost_in_stats(text)),
            },
            id::UNAME => {
                self.host = text.split(' ').nth(1).map(Into::into);
                self.release = text.split(' ').nth(2).unwrap_or_default().into();
            }
            id::TRACECLOCK => self.clock = text.split(['[', ']']).nth(1).map(Into::into),
            id::TSC2NSEC => {
                let mut input = Input::memory(data);
                self.scale = Some((input.u32()?, input.u32()?));
            }
            _ => {}
        }
        Ok(())
    }
}
