// SPDX-License-Identifier: GPL-2.0

//! One recording of the black box: the light mode's history, and then a full session.
//!
//! The history, and all samples, are the pages of one more CPU. The light mode's sampler goes on
//! giving those, as only it knows how long a request has waited.

use super::history::Entry;
use crate::cmd::record::{file::Summary, recorder::Recorder};
use crate::live::Tracing;
use crate::options::Live;
use crate::output::Destination;
use crate::sys;
use anyhow::Result;
use rdma_trace_analysis::light::Handover;
use rdma_trace_analysis::{subsystems, units::SECOND, Grain};
use rdma_trace_host::sample::{Ending, Sample};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::Arc;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(100);
/// How long the last sample is waited for.
const LAST_SAMPLE_TIMEOUT: u64 = 15 * SECOND;

struct Capture {
    recorder: Recorder,
    /// When the full session began.
    start: u64,
    /// The id that each of the light mode's formats has in the file.
    ids: BTreeMap<u16, u16>,
    handover: Handover,
    /// What is yet to be written: each event's time, its bytes and the events lost before it.
    pending: Vec<(u64, Vec<u8>, u64)>,
    /// The light mode's counts of losses when the history begins.
    lost_before: Option<(u64, BTreeMap<String, u64>)>,
}

impl Capture {
    /// Takes an entry of the light mode's. Returns a sample that was taken at `end` or later.
    fn take(&mut self, entry: Entry, end: u64) -> Option<Sample> {
        match entry {
            Entry::Formats(formats) => {
                let session = &mut self.recorder.session;
                self.ids = formats.iter().map(|f| (f.id, session.adopt(f))).collect();
                self.recorder.file.describe(session.formats());
            }
            Entry::Event(time, data, missed) if time < self.start => {
                let id = self.ids.get(&u16::from_le_bytes(*data.first_chunk()?))?;
                let data = [&id.to_le_bytes(), &data[2..]].concat();
                self.pending.push((time, data, missed));
            }
            Entry::Event(..) => {}
            Entry::Sample(time, sample) => {
                let mut sample = Arc::unwrap_or_clone(sample);
                self.count_losses_from_history(&mut sample);
                if time >= self.start {
                    self.handover.convert(&mut sample);
                    if time >= end || sample.last {
                        return Some(sample);
                    }
                    self.recorder.complete(&mut sample);
                }
                let markers = self.recorder.file.markers(&sample);
                self.pending.extend(markers.map(|data| (time, data, 0)));
            }
        }
        None
    }

    /// The light mode counts from its start, which may be months ago.
    fn count_losses_from_history(&mut self, sample: &mut Sample) {
        let first = || (sample.lost, sample.losses.clone());
        let (lost, losses) = self.lost_before.get_or_insert_with(first);
        sample.lost = sample.lost.saturating_sub(*lost);
        sample.losses.retain(|name, count| {
            *count = count.saturating_sub(losses.get(name).copied().unwrap_or(0));
            *count > 0
        });
    }

    /// Writes what has come, and returns the last sample once it is time to end.
    fn follow(&mut self, entries: &Receiver<Entry>, end: u64) -> Option<Sample> {
        let last = loop {
            match entries.try_recv().map(|entry| self.take(entry, end)) {
                Ok(None) => {}
                Ok(last) => break last,
                Err(TryRecvError::Empty)
                    if sys::now() < end.saturating_add(LAST_SAMPLE_TIMEOUT) =>
                {
                    break None
                }
                Err(_) => {
                    break Some(Sample {
                        blind: vec!["The last sample never came: a device may be hung.".into()],
                        ..Sample::default()
                    })
                }
            }
        };
        self.recorder.file.add_history(self.pending.drain(..));
        last
    }
}

/// Traces everything for `length` nanoseconds, or until the file has `max_size` bytes.
pub fn record(
    path: &Path,
    (length, max_size): (u64, u64),
    live: &Live,
    history: Vec<Entry>,
    entries: &Receiver<Entry>,
) -> Result<Summary> {
    let session = Tracing::of(&Vec::from_iter(subsystems::sources()), Grain::Full, live)?;
    let output = Destination::check(path, false, &[])?;
    let mut capture = Capture {
        recorder: Recorder::new(session, &output, max_size)?,
        start: sys::now(),
        ids: BTreeMap::new(),
        handover: Handover::default(),
        pending: Vec::new(),
        lost_before: None,
    };
    capture.recorder.session.switch(true)?;
    let mut end = capture.start.saturating_add(length);
    let mut last = history
        .into_iter()
        .find_map(|entry| capture.take(entry, end));
    while last.is_none() {
        last = capture.follow(entries, end);
        let recorder = &mut capture.recorder;
        if last.is_some() || recorder.file.is_full() {
            end = end.min(sys::now());
            recorder.session.switch(false)?;
        }
        recorder.session.wait(false, TICK)?;
        recorder.refresh(last.is_some());
        recorder.drain()?;
    }
    capture.recorder.finish(Sample {
        last: true,
        ended: Some(Ending::Flight),
        ..last.unwrap_or_default()
    })
}
