// SPDX-License-Identifier: GPL-2.0

//! Moves pages from a session to a file.

use super::file::{RecordingFile, Summary};
use super::flight::Flight;
use crate::cmd::run::UntracedProcesses;
use crate::live::{Stream, Tracing};
use crate::output::{warn, Destination};
use crate::sys;
use anyhow::Result;
use rdma_trace_host::sample::{Program, Sample};
use std::collections::BTreeSet;
use trace_dat::{Layout, Pages};

const MAX_CAVEATS: usize = 16;

pub struct Recorder {
    pub file: RecordingFile,
    /// While this is set, pages go here.
    pub flight: Option<Flight>,
    /// The program that was started.
    pub program: Option<Program>,
    pub untraced: Option<UntracedProcesses>,
    page: Vec<u8>,
    pipes: Vec<(u32, Layout, Stream)>,
    /// The caveats of the samples in the file, which the last repeats for the summary.
    caveats: BTreeSet<String>,
    /// After the files that are open in it.
    pub session: Tracing,
}

fn keep(flight: &mut Option<Flight>, file: &mut RecordingFile, cpu: u32, page: &mut [u8]) {
    match flight {
        Some(flight) => flight.add(cpu, page),
        None => file.add(cpu, page),
    }
}

impl Recorder {
    pub fn new(mut session: Tracing, output: &Destination, max_size: u64) -> Result<Self> {
        Ok(Self {
            file: RecordingFile::create(&mut session, output, max_size)?,
            flight: None,
            program: None,
            untraced: None,
            page: Vec::new(),
            pipes: session.open_streams()?,
            caveats: BTreeSet::new(),
            session,
        })
    }

    /// Takes what the buffers held when this was called.
    pub fn drain(&mut self) -> Result<()> {
        let now = sys::now();
        self.session.collect(now);
        for (cpu, layout, pipe) in &mut self.pipes {
            loop {
                pipe.fill(&mut self.page)?;
                if self.page.is_empty() {
                    break;
                }
                keep(&mut self.flight, &mut self.file, *cpu, &mut self.page);
                if layout.time(&self.page) > now {
                    break;
                }
            }
        }
        self.session.beat();
        Ok(())
    }

    /// Follows the modules that were loaded and unloaded.
    pub fn refresh(&mut self, last: bool) {
        let messages = self.session.refresh(last);
        for message in &messages {
            warn(format_args!("{message}"));
        }
        if !messages.is_empty() {
            self.file.describe(self.session.formats());
            if let Some(flight) = &mut self.flight {
                flight.describe(self.session.formats());
            }
        }
    }

    /// Adds to a sample how the session is doing.
    pub fn complete(&mut self, sample: &mut Sample) {
        self.session.add_health(sample);
        let untraced = self.untraced.iter_mut();
        sample.blind.extend(untraced.flat_map(|u| u.caveats()));
        if self.flight.is_none() {
            let room = MAX_CAVEATS.saturating_sub(self.caveats.len());
            self.caveats.extend(sample.blind.iter().take(room).cloned());
        }
        let has_grown = self.program.as_mut().is_some_and(|program| {
            let mut processes = self.session.job_processes();
            processes
                .iter_mut()
                .for_each(|all| all.extend([program.pid]));
            std::mem::replace(&mut program.processes, processes) != program.processes
        });
        // A reader may begin at any sample that holds everything.
        if sample.format != 0 || sample.last || has_grown {
            sample.program.clone_from(&self.program);
        }
    }

    /// Puts samples among the events.
    pub fn add_samples(&mut self, samples: Vec<Sample>) {
        for mut sample in samples {
            self.complete(&mut sample);
            let cpu = self.file.own_cpu();
            for mut page in self.file.pages_of(&sample) {
                keep(&mut self.flight, &mut self.file, cpu, &mut page);
            }
        }
    }

    /// Writes what the flight recorder holds, and goes on without it.
    pub fn flush_flight(&mut self) {
        for (cpu, mut page) in self.flight.take().into_iter().flat_map(Flight::into_pages) {
            self.file.add(cpu, &mut page);
        }
    }

    /// Ends the session, and completes the file with its last sample.
    pub fn finish(mut self, mut last: Sample) -> Result<Summary> {
        self.session.release_programs();
        self.complete(&mut last);
        self.caveats.extend(std::mem::take(&mut last.blind));
        last.blind.extend(self.caveats);
        let session = &self.session;
        self.file
            .finish(last, session.formats(), &session.cmdlines())
    }
}
