// SPDX-License-Identifier: GPL-2.0

//! Feeds an analysis, from the running kernel or from a recording.

use crate::input::{self, Input};
use crate::live::{Sampling, Stream, Tracing};
use crate::options::{Limits, Live};
use crate::output::{self, warn, Progress};
use crate::sys;
use anyhow::{bail, Result};
use rdma_trace_analysis::{units, Analysis, Grain, Mode, Report, Source};
use rdma_trace_host::{devices::Budget, sample::Sample};
use std::path::{Path, PathBuf};
use std::time::Duration;
use trace_dat::{Formats, Merge, Record, Recording};

/// The longest that an event waits to be read.
const TICK: Duration = Duration::from_millis(100);

enum Origin {
    Kernel(Box<Running>),
    File(Box<Recording>, PathBuf),
}

struct Running {
    /// The pipes are closed before their session ends.
    tracing: Option<(Merge<Stream>, Tracing)>,
    sampling: Option<Sampling>,
    started: u64,
    deadline: u64,
    tick: Duration,
    /// What the session has to tell the user.
    messages: Vec<String>,
}

pub struct Watch {
    /// A step may add to them, for the events of the steps after it.
    pub formats: Formats,
    pub host: String,
    pub wall_offset: Option<u64>,
    pub analysis: Analysis,
    /// Clear this to go on when nobody reads standard output.
    pub watch_stdout: bool,
    /// Set this to keep messages off standard error until [`Watch::print_messages`].
    pub hold_messages: bool,
    /// Set this to be given a copy of each live sample, with its time.
    pub samples: Option<Vec<(u64, Sample)>>,
    origin: Origin,
}

impl Watch {
    fn new(formats: Formats, limits: Limits, origin: Origin) -> Self {
        Self {
            analysis: Analysis::new(&formats, limits.settings()),
            formats,
            host: sys::kernel("hostname"),
            wall_offset: Some(sys::wall_offset()),
            watch_stdout: true,
            hold_messages: false,
            samples: None,
            origin,
        }
    }

    pub fn file(path: &Path, limits: Limits) -> Result<Self> {
        Ok(Self::recorded(
            input::open(path)?,
            input::name(path),
            limits,
        ))
    }

    /// `path` is for messages.
    pub fn recorded(input: Input, path: &Path, limits: Limits) -> Self {
        let (mut recording, damage) = (input.recording, input.damage);
        let formats = std::mem::take(&mut recording.formats);
        let host = recording.host.clone();
        let wall_offset = recording.wall_offset;
        let mut watch = Self {
            host: host.unwrap_or_else(|| path.display().to_string()),
            wall_offset,
            ..Self::new(formats, limits, Origin::File(recording.into(), path.into()))
        };
        watch.analysis.takes_recorded_limit = limits.older_than.is_none();
        if let Some(why) = damage {
            watch
                .analysis
                .add_caveat(format!("{} is damaged ({why}).", path.display()));
        }
        watch
    }

    /// Starts the session, if there is one, and samples the host at the interval, if there is one.
    pub fn running(
        session: Option<Tracing>,
        interval: Option<Duration>,
        live: &Live,
        limits: Limits,
    ) -> Result<Self> {
        sys::catch_interrupts();
        let (mut formats, mut tracing) = (Formats::default(), None);
        if let Some(mut session) = session {
            formats = session.formats().clone();
            let pipes = Merge::new(session.open_streams()?);
            session.switch(true)?;
            tracing = Some((pipes, session));
        }
        let started = sys::now();
        let probes = || match &tracing {
            Some((_, session)) => session.probes(),
            None => rdma_trace_analysis::subsystems::probes(),
        };
        let budget = tracing
            .as_ref()
            .map_or(Budget::Full, |(_, session)| session.budget());
        let running = Running {
            sampling: interval.map(|interval| Sampling::with_probes(interval, probes(), budget)),
            tracing,
            tick: TICK,
            started,
            deadline: live.deadline(),
            messages: Vec::new(),
        };
        output::set_deadline(running.deadline);
        let mut watch = Self::new(formats, limits, Origin::Kernel(running.into()));
        watch.analysis.expect_samples();
        if limits.mode == Mode::Stuck {
            watch.recall_outstanding()?;
            watch.analysis.begin();
        }
        watch.analysis.advance(started);
        Ok(watch)
    }

    /// Gives the analysis the posts that came before the start and still wait. It takes them at
    /// their own times only while its clock has not been set.
    fn recall_outstanding(&mut self) -> Result<()> {
        let Origin::Kernel(running) = &mut self.origin else {
            return Ok(());
        };
        let Some((pipes, session)) = &mut running.tracing else {
            return Ok(());
        };
        session.recall_outstanding();
        session.collect(running.started);
        pipes.drain(running.started, |record| {
            self.analysis.feed(&record);
            Ok(())
        })
    }

    /// The recording if one is named, or else the running kernel.
    pub fn either(
        input: Option<&Path>,
        source: Source,
        live: &Live,
        limits: Limits,
    ) -> Result<Self> {
        match input {
            Some(path) => Self::file(path, limits),
            None => {
                let watch = Self::running(
                    Some(Tracing::of(&[source], Grain::Brief, live)?),
                    None,
                    live,
                    limits,
                )?;
                watch.announce(live);
                Ok(watch)
            }
        }
    }

    pub fn live_session(&self) -> Option<&Tracing> {
        match &self.origin {
            Origin::Kernel(running) => running.tracing.as_ref().map(|(_, session)| session),
            Origin::File(..) => None,
        }
    }

    /// Says on standard error that tracing has begun.
    pub fn announce(&self, live: &Live) {
        if let Some(session) = self.live_session() {
            session.warn_if_idle();
            let events = units::count(self.formats.iter().len() as u64, "event");
            warn(format_args!("tracing {events} {}", live.until()));
        }
    }

    /// The time of the first event of a recording, or else the present.
    pub fn first_time(&mut self) -> Result<u64> {
        Ok(match &mut self.origin {
            Origin::Kernel(_) => sys::now(),
            Origin::File(recording, _) => recording.first_time()?.unwrap_or(0),
        })
    }

    /// Sets the longest that an event waits to be read.
    pub fn set_tick(&mut self, tick: Duration) {
        if let Origin::Kernel(running) = &mut self.origin {
            running.tick = tick;
        }
    }

    /// Has the next sample hold everything.
    pub fn ask_for_whole_sample(&self) {
        if let Origin::Kernel(running) = &self.origin {
            running.sampling.iter().for_each(Sampling::ask_for_whole);
        }
    }

    /// Ends a live watch at its next step.
    pub fn stop(&mut self) {
        if let Origin::Kernel(running) = &mut self.origin {
            running.deadline = 0;
        }
    }

    /// Analyses what has come, and shows each event to `each` afterwards. False at the end.
    pub fn step(
        &mut self,
        mut each: impl FnMut(&Record, &mut Analysis) -> Result<()>,
    ) -> Result<bool> {
        let mut feed = |record: Record, analysis: &mut Analysis| {
            analysis.feed(&record);
            each(&record, analysis)
        };
        let analysis = &mut self.analysis;
        match &mut self.origin {
            Origin::Kernel(running) => {
                let more = running.step(self.watch_stdout, analysis, &mut self.samples, feed)?;
                // The clock may have been set.
                self.wall_offset = Some(sys::wall_offset());
                if !self.hold_messages {
                    self.print_messages();
                }
                self.follow_formats();
                Ok(more)
            }
            Origin::File(recording, path) => {
                let mut progress = Progress::new(path, recording.progress());
                let ending = recording.read(|record| {
                    progress.tick();
                    feed(record, analysis)
                })?;
                let name = path.display();
                let coverage = analysis.coverage();
                let read = units::count(coverage.events, "event");
                if ending.defect.is_none()
                    && analysis.enabled
                    && coverage.understood + coverage.samples == 0
                {
                    bail!(
                        "{name} is a recording of {read}, but none is one that rdma-trace analyses: \
                         make one with rdma-trace record"
                    );
                }
                if let Some(clock) = &recording.odd_clock {
                    analysis.add_caveat(format!(
                        "Times are wrong: the clock {clock} does not count nanoseconds."
                    ));
                }
                let damage = ending
                    .defect
                    .map(|defect| format!("{name} {defect}; {read} could be read."));
                analysis.finish(ending.lost, damage, ending.gap);
                Ok(false)
            }
        }
    }

    /// Says on standard error which events have come and gone since the last call.
    pub fn print_messages(&mut self) {
        if let Origin::Kernel(running) = &mut self.origin {
            let messages = running.messages.drain(..);
            messages.for_each(|message| warn(format_args!("{message}")));
        }
    }

    /// Takes up the formats that the session has gained.
    fn follow_formats(&mut self) {
        let formats = self.live_session().map(Tracing::formats);
        if let Some(formats) = formats.filter(|new| new.iter().len() > self.formats.iter().len()) {
            self.formats = formats.clone();
            self.analysis.bind(&self.formats);
        }
    }

    /// As [`Watch::step`], for those who want no single events.
    pub fn advance(&mut self) -> Result<bool> {
        self.step(|_, _| Ok(()))
    }

    pub fn report(&mut self) -> Report {
        self.analysis.host.clone_from(&self.host);
        let mut report = self.analysis.report();
        report.wall_offset = self.wall_offset;
        if let Origin::Kernel(running) = &self.origin {
            report.start = report.start.max(running.started);
        }
        report
    }
}

impl Running {
    fn step(
        &mut self,
        watch_stdout: bool,
        analysis: &mut Analysis,
        copies: &mut Option<Vec<(u64, Sample)>>,
        mut feed: impl FnMut(Record, &mut Analysis) -> Result<()>,
    ) -> Result<bool> {
        let timeout = self.tick.min(Duration::from_nanos(
            self.deadline.saturating_sub(sys::now()),
        ));
        match &self.tracing {
            Some((_, session)) => session.wait(watch_stdout, timeout)?,
            None => sys::wait(&[], watch_stdout, timeout)?,
        }
        let last = sys::interrupted() || sys::now() >= self.deadline;
        let mut samples = match self.sampling.take_if(|_| last) {
            Some(sampling) => sampling.finish(),
            None if last => vec![Sample::default()],
            None => self.sampling.as_mut().map_or(Vec::new(), Sampling::take),
        };
        let now = sys::now();
        if let Some((pipes, session)) = &mut self.tracing {
            if last {
                session.switch(false)?;
            }
            let until = if last { u64::MAX } else { now };
            session.collect(until);
            pipes.drain(until, |record| feed(record, analysis))?;
            session.beat();
            if last {
                session.release_programs();
            }
            samples.iter_mut().for_each(|sample| session.heed(sample));
            // After the drain, so that the first of the new events meets a decoder that knows it.
            let messages = session.refresh(last);
            match &self.sampling {
                _ if messages.is_empty() || last => {}
                Some(sampling) => sampling.ask_for_whole(),
                None => samples.push(Sample::default()),
            }
            // The samples are judged by the events that are traced from now on.
            if !messages.is_empty() {
                analysis.bind(session.formats());
            }
            self.messages.extend(messages);
            samples.iter_mut().for_each(|s| session.add_health(s));
        }
        analysis.advance(now);
        if let Some(copies) = copies {
            copies.extend(samples.iter().map(|sample| (now, sample.clone())));
        }
        samples.into_iter().for_each(|s| analysis.sample(now, s));
        Ok(!last)
    }
}
