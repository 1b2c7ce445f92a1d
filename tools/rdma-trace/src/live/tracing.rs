// SPDX-License-Identifier: GPL-2.0

//! All live events: the kernel's, where tracefs can be used, and those in traced programs' rings.
//!
//! The programs' events are the pages of one more CPU. They are never taken from user_events as
//! well, so none comes twice.

use super::tracefs::{self, Instance};
use super::{ids, Kernel, Pipe, Selection, Session};
use crate::options::Live;
use crate::output::warn;
use crate::sys;
use anyhow::Result;
use rdma_trace_analysis::{light, subsystems, Grain, Source};
use rdma_trace_host::devices::Budget;
use rdma_trace_host::sample::Caller;
use rdma_trace_host::{sample::Sample, Probe};
use rdma_trace_programs::{JobId, Programs, Reader, Want};
use rdma_trace_verbs::ring;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::rc::Rc;
use std::time::Duration;
use trace_dat::{Format, Formats, Layout, Pages};

/// The lowest id that is given to a format of our own. The kernel's fixed ones are below it.
const FIRST_ID: u16 = 100;
/// How often the light mode looks for the changes that no uevent has told of.
const LIGHT_CHECKS: Duration = Duration::from_secs(10);

/// The pages of one CPU.
pub enum Stream {
    Kernel(Pipe),
    Programs(Rc<RefCell<Programs>>),
}

impl Pages for Stream {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Kernel(pipe) => pipe.fill(buffer),
            Self::Programs(programs) => programs.borrow_mut().reader.fill(buffer),
        }
    }
}

/// Whether this is one of the verbs tracer's events, which come from rings and not from tracefs.
pub fn is_from_programs(system: &str, name: &str) -> bool {
    system == rdma_trace_programs::SYSTEM && tracefs::is_ours(system, name)
}

/// Gets as far as an instance, which shows that tracefs can be used.
pub fn enter_kernel(live: &Live) -> Result<(Kernel, Instance)> {
    sys::catch_interrupts();
    let kernel = Kernel::prepare(true, !live.no_module)?;
    let instance = Instance::new(kernel.root)?;
    Ok((kernel, instance))
}

/// Drop it after its [`Stream`]s.
pub struct Tracing {
    pub kernel: Option<Session>,
    pub layout: Layout,
    /// The formats, if there is no session to hold them.
    formats: Formats,
    /// Why the kernel's events are wanted and not traced, and their systems.
    refusal: Option<(String, BTreeSet<String>)>,
    programs: Option<Rc<RefCell<Programs>>>,
    job: Option<JobId>,
    is_light: bool,
}

impl Tracing {
    fn new(kernel: Option<Session>) -> Result<Self> {
        sys::catch_interrupts();
        let layout = kernel.as_ref().map(|session| Ok(session.layout));
        Ok(Self {
            layout: layout.unwrap_or_else(|| Layout::parse(trace_dat::HEADER_PAGE))?,
            kernel,
            formats: Formats::default(),
            refusal: None,
            programs: None,
            job: None,
            is_light: false,
        })
    }

    /// Traces nothing of the kernel's, though its `systems` are wanted.
    pub fn refused(why: &anyhow::Error, systems: BTreeSet<String>) -> Result<Self> {
        let mut tracing = Self::new(None)?;
        tracing.refusal = Some((format!("{why:#}"), systems));
        Ok(tracing)
    }

    pub fn with_kernel(
        (kernel, instance): (Kernel, Instance),
        selection: Selection,
        live: &Live,
    ) -> Result<Self> {
        let session = Session::new(kernel, instance, selection, live)?;
        Self::new(Some(session))
    }

    /// Traces what an analysis reads. If that includes programs, it goes on without tracefs.
    pub fn of(sources: &[Source], grain: Grain, live: &Live) -> Result<Self> {
        Self::selected(Selection::of(sources, grain), live)
    }

    /// Traces the light mode's rare events.
    pub fn light(live: &Live) -> Result<Self> {
        let live = Live {
            is_light: true,
            ..*live
        };
        let mut tracing = Self::selected(Selection::fixed(light::events()), &live)?;
        tracing.is_light = true;
        if let Some(session) = tracing.kernel.as_mut().filter(|own| own.uevents.is_some()) {
            session.check_interval = LIGHT_CHECKS;
        }
        if let Some(programs) = &tracing.programs {
            programs.borrow_mut().be_light();
        }
        Ok(tracing)
    }

    pub fn budget(&self) -> Budget {
        if self.is_light {
            Budget::Light
        } else {
            Budget::Full
        }
    }

    /// The subsystems' samplers that go with its events.
    pub fn probes(&self) -> Vec<Box<dyn Probe>> {
        let kernel = self.kernel.as_ref();
        match self.is_light {
            true => light::probes(&light::Session {
                instance: kernel.map(|own| own.instance.path.clone()),
                use_module: kernel.is_some_and(|own| own.kernel.use_module),
            }),
            false => subsystems::probes(),
        }
    }

    fn selected(mut selection: Selection, live: &Live) -> Result<Self> {
        let (mut ours, mut systems) = (BTreeSet::new(), BTreeSet::new());
        if let Selection::Fixed(events) = &mut selection {
            events.retain(|(system, name), _| {
                let from_programs = is_from_programs(system, name);
                match from_programs {
                    true => ours.insert(name.clone()),
                    false => systems.insert(system.clone()),
                };
                !from_programs
            });
        }
        let mut tracing = match enter_kernel(live) {
            Ok(kernel) => Self::with_kernel(kernel, selection, live)?,
            Err(error) if ours.is_empty() => return Err(error),
            Err(error) => Self::refused(&error, systems)?,
        };
        tracing.job = live.job;
        tracing.watch_programs(|format| ours.contains(&format.name).then_some(Want::All));
        Ok(tracing)
    }

    /// Has the traced programs write those of their events that are `wanted`, if any is.
    pub fn watch_programs(&mut self, wanted: impl Fn(&Format) -> Option<Want>) {
        let reader = Reader::new(self.layout, |format| {
            let want = wanted(format)?;
            Some((self.add_format(format).id, want))
        });
        if reader.wanted() != 0 {
            let programs = Programs::start(reader, ring::DIRECTORY.as_ref(), self.job);
            self.programs = Some(Rc::new(programs.into()));
        }
    }

    /// Adds a format that is not the kernel's, and returns it with the id that it got.
    fn add_format(&mut self, format: &Format) -> Format {
        let formats = match &mut self.kernel {
            Some(session) => &mut session.events.formats,
            None => &mut self.formats,
        };
        let highest = formats
            .iter()
            .map(|known| known.id)
            .fold(FIRST_ID, u16::max);
        let is_free = |id: &u16| formats.iter().all(|known| known.id != *id);
        let id = (highest..u16::MAX).chain(FIRST_ID..highest).find(is_free);
        let format = format.with_id(id.unwrap_or(u16::MAX));
        formats.add(format.clone());
        format
    }

    /// Returns the id that another session's format has in this one. It is added if it is not here.
    pub fn adopt(&mut self, format: &Format) -> u16 {
        let known = ids::find(self.formats(), format);
        known.unwrap_or_else(|| self.add_format(format).id)
    }

    /// The formats of the events so far. [`Self::refresh`] adds to them, and changes none.
    pub fn formats(&self) -> &Formats {
        self.kernel.as_ref().map_or(&self.formats, Session::formats)
    }

    /// Adds the format of trace markers, and returns it.
    pub fn describe_markers(&mut self) -> Result<Format> {
        match &mut self.kernel {
            Some(session) => session.describe_markers(),
            None => Ok(self.add_format(&Format::of_markers(0)?)),
        }
    }

    /// The texts of `events/header_page` and `events/header_event`.
    pub fn headers(&self) -> Result<(String, String)> {
        let Some(Session { instance, .. }) = &self.kernel else {
            return Ok((
                trace_dat::HEADER_PAGE.into(),
                trace_dat::HEADER_EVENT.into(),
            ));
        };
        let page = instance.read("events/header_page")?;
        Ok((page, instance.read("events/header_event")?))
    }

    /// The highest CPU that has events, which is the programs' if they are watched.
    pub fn last_cpu(&self) -> u32 {
        let real = self.kernel.iter().flat_map(|session| &session.cpus);
        real.max()
            .map_or(0, |last| last + u32::from(self.programs.is_some()))
    }

    pub fn open_streams(&mut self) -> Result<Vec<(u32, Layout, Stream)>> {
        let pipes = self.kernel.as_mut().map(Session::open_pipes).transpose()?;
        let kernel = |(cpu, layout, pipe)| (cpu, layout, Stream::Kernel(pipe));
        let programs = self.programs.clone().map(Stream::Programs);
        let programs = programs.map(|stream| (self.last_cpu(), self.layout, stream));
        let streams = pipes.into_iter().flatten().map(kernel);
        Ok(streams.chain(programs).collect())
    }

    pub fn switch(&mut self, on: bool) -> Result<()> {
        self.kernel.iter_mut().try_for_each(|s| s.switch(on))
    }

    /// Checks that the kernel's events can arrive. Call it after each drain.
    pub fn beat(&mut self) {
        self.kernel.iter_mut().for_each(Session::beat);
    }

    /// Waits until there is something to read or to follow, or for at most `timeout`.
    pub fn wait(&self, watch_stdout: bool, timeout: Duration) -> io::Result<()> {
        let programs = self.programs.as_ref().map(|programs| programs.borrow());
        let kernel = self.kernel.iter().flat_map(Session::files);
        let files = kernel.chain(programs.iter().flat_map(|programs| programs.socket()));
        let pause = programs.as_ref().and_then(|p| p.reader.pause());
        let timeout = pause.map_or(timeout, |pause| pause.min(timeout));
        sys::wait(&Vec::from_iter(files), watch_stdout, timeout)
    }

    /// Has the first drain give the sends that were outstanding, of programs that kept their history.
    pub fn recall_outstanding(&self) {
        if let Some(programs) = &self.programs {
            programs.borrow_mut().reader.recall_outstanding();
        }
    }

    /// Lets the programs' stream give its events up to `until`. Call it before each drain.
    pub fn collect(&self, until: u64) {
        if let Some(programs) = &self.programs {
            programs.borrow_mut().begin(until);
        }
    }

    /// Lets go of the programs. Call it after the last drain, and before the last sample.
    pub fn release_programs(&self) {
        if let Some(programs) = &self.programs {
            programs.borrow_mut().reader.finish();
        }
    }

    /// As [`Session::heed`].
    pub fn heed(&mut self, sample: &mut Sample) {
        self.kernel.iter_mut().for_each(|s| s.heed(sample));
    }

    /// As [`Session::refresh`].
    pub fn refresh(&mut self, last: bool) -> Vec<String> {
        let sessions = self.kernel.iter_mut();
        sessions.flat_map(|session| session.refresh(last)).collect()
    }

    /// Warns if no event can come, or none of the kernel's.
    pub fn warn_if_idle(&self) {
        self.kernel.iter().for_each(Session::warn_if_idle);
        if let Some((reason, _)) = &self.refusal {
            let programs = self.whose_programs();
            warn(format_args!(
                "watching {programs} traced programs, but not the kernel's events ({reason})"
            ));
        }
    }

    fn whose_programs(&self) -> &'static str {
        match rustix::process::geteuid().is_root() {
            true => "the",
            false => "your own",
        }
    }

    /// Adds to a sample what has been lost and what cannot be seen. The owners of its queue pairs
    /// are looked at for rings.
    pub fn add_health(&mut self, sample: &mut Sample) {
        self.kernel.iter_mut().for_each(|s| s.add_health(sample));
        if self.is_light {
            light::mark(sample);
        }
        if let Some((reason, systems)) = &self.refusal {
            let silent = |system: &String| (system.clone(), reason.clone());
            sample.silent.extend(systems.iter().map(silent));
            if self.job.is_none() {
                let programs = self.whose_programs();
                sample.blind.push(format!(
                    "The kernel's events were not seen, only those of {programs} traced programs \
                     ({reason})."
                ));
            }
        }
        if let Some(programs) = &self.programs {
            let programs = &mut *programs.borrow_mut();
            sample.lost = sample.lost.saturating_add(programs.reader.lost());
            sample.blind.extend(programs.reader.take_caveats());
            let caller = |(pid, name)| Caller {
                pid,
                name,
                cgroup: rdma_trace_host::cgroup_of(pid),
            };
            sample
                .in_calls
                .extend(programs.reader.in_calls().map(caller));
            sample.turns.extend(programs.reader.turns());
            programs.sample(sample);
        }
    }

    /// As [`Programs::processes`].
    pub fn job_processes(&self) -> Option<BTreeSet<u32>> {
        self.programs.as_ref()?.borrow().processes().cloned()
    }

    /// The ids and names of threads, as the lines of tracefs's `saved_cmdlines`.
    pub fn cmdlines(&self) -> Vec<u8> {
        let mut lines = Vec::new();
        if let Some(programs) = &self.programs {
            let programs = programs.borrow();
            let comms = programs.reader.comms().iter();
            lines.extend(comms.flat_map(|(id, comm)| format!("{id} {comm}\n").into_bytes()));
        }
        if let Some(session) = &self.kernel {
            let saved = std::fs::read(session.kernel.root.join("saved_cmdlines"));
            lines.extend(saved.unwrap_or_default());
        }
        lines
    }
}
