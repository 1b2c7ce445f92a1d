// SPDX-License-Identifier: GPL-2.0

//! A live session: events enabled in a private instance, and read as binary pages.

mod sampling;
pub mod tracefs;

pub use sampling::Sampling;

use crate::output::warn;
use crate::sys;
use anyhow::{anyhow, bail, Context, Result};
use rdma_trace_analysis::sample::Sample;
use rdma_trace_analysis::Source;
use rdma_trace_host::{module, names_in};
use rdma_trace_verbs::Registration;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;
use trace_dat::{Format, Formats, Layout, Pages};
use tracefs::Instance;

/// The buffers of all CPUs together by default, and the bounds for each.
const BUFFERS: u64 = 64 << 20;
const BUFFER_BOUNDS: (u64, u64) = (1 << 20, 8 << 20);

/// What tracing needs before events are chosen: tracefs, the module and the user events.
pub struct Kernel {
    pub root: &'static Path,
    /// Why the verbs of user programs cannot be traced, if they were wanted and cannot.
    pub user_events: Option<io::Result<Registration>>,
}

impl Kernel {
    pub fn prepare(user_events: bool) -> Result<Self> {
        let root = tracefs::root()?;
        tracefs::load_module()?;
        let user_events = user_events.then(Registration::hold);
        Ok(Self { root, user_events })
    }
}

/// The events to enable.
#[derive(Default)]
pub struct Selection {
    /// Each with its filter, which may be empty.
    pub events: Vec<(Format, String)>,
    /// The systems that were wanted but do not exist, because their driver is not loaded.
    missing: BTreeSet<&'static str>,
}

impl Selection {
    pub fn of(kernel: &Kernel, sources: &[Source]) -> Result<Self> {
        let mut selection = Self::default();
        for (system, name, filter) in sources.iter().flat_map(|source| source.events()) {
            match tracefs::format(kernel.root, system, name) {
                Some(format) => selection.events.push((format, filter.into())),
                None if tracefs::is_ours(system, name) => {}
                None if kernel.root.join("events").join(system).exists() => {}
                None => drop(selection.missing.insert(system)),
            }
        }
        if selection.events.is_empty() {
            bail!("the module was built without these events: rdma-trace doctor says why");
        }
        Ok(selection)
    }
}

/// One CPU's `trace_pipe_raw`.
pub struct Pipe {
    file: File,
    page_size: usize,
}

impl Pages for Pipe {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize(self.page_size, 0);
        match self.file.read(buffer) {
            Ok(1..) => {}
            Ok(0) => buffer.clear(),
            Err(error) if error.kind() == ErrorKind::WouldBlock => buffer.clear(),
            // The CPU has never been online.
            Err(error) if error.raw_os_error() == Some(libc::ENODEV) => buffer.clear(),
            Err(error) => return Err(error).context("cannot read the ring buffer"),
        }
        Ok(())
    }
}

/// Drop it after its [`Pipe`]s.
pub struct Session {
    pub formats: Formats,
    pub layout: Layout,
    pub cpus: Vec<u32>,
    pipes: Vec<RawFd>,
    /// The module's names for the systems that are traced.
    sources: BTreeSet<String>,
    missing: BTreeSet<&'static str>,
    earlier_losses: BTreeMap<String, u64>,
    pub instance: Instance,
    /// After `instance`, because user events can only be deleted once they are disabled.
    pub kernel: Kernel,
}

impl Session {
    /// Enables the events. Nothing is traced before [`Session::switch`].
    pub fn new(kernel: Kernel, selection: Selection, buffer: Option<u64>) -> Result<Self> {
        sys::catch_interrupts();
        let instance = Instance::new(kernel.root)?;
        let cpus = names_in(instance.path.join("per_cpu"));
        let cpus = cpus
            .iter()
            .filter_map(|cpu| cpu.strip_prefix("cpu")?.parse().ok());
        let cpus: Vec<u32> = cpus.collect();
        let share = (BUFFERS / cpus.len().max(1) as u64).clamp(BUFFER_BOUNDS.0, BUFFER_BOUNDS.1);
        instance.write("tracing_on", "0")?;
        instance.write("trace_clock", "mono")?;
        instance.write("buffer_percent", "10")?;
        instance
            .write(
                "buffer_size_kb",
                &(buffer.unwrap_or(share) >> 10).to_string(),
            )
            .context("there is no memory for the ring buffer: lower --buffer-size")?;

        let earlier_losses = module::losses().unwrap_or_default();
        let mut formats = Formats::default();
        for (format, filter) in selection.events {
            let directory = format!("events/{}/{}", format.system, format.name);
            if !filter.is_empty() {
                instance
                    .write(&format!("{directory}/filter"), &filter)
                    .map_err(|_| {
                        let complaint = instance.read(&format!("{directory}/filter"));
                        let complaint = complaint.unwrap_or_default();
                        let reason = complaint.split("parse_error: ").nth(1).unwrap_or_default();
                        anyhow!(
                            "{} takes no filter {filter:?}: {}",
                            format.name,
                            reason.trim()
                        )
                    })?;
            }
            instance.write(&format!("{directory}/enable"), "1")?;
            formats.add(format);
        }
        Ok(Self {
            sources: formats
                .iter()
                .filter_map(|f| f.system.strip_prefix(module::PREFIX))
                .map(Into::into)
                .collect(),
            formats,
            layout: Layout::parse(&instance.read("events/header_page")?)?,
            cpus,
            pipes: Vec::new(),
            missing: selection.missing,
            earlier_losses,
            instance,
            kernel,
        })
    }

    pub fn open_pipes(&mut self) -> Result<Vec<(u32, Layout, Pipe)>> {
        let mut pipes = Vec::new();
        for &cpu in &self.cpus {
            let path = self
                .instance
                .path
                .join(format!("per_cpu/cpu{cpu}/trace_pipe_raw"));
            let mut options = File::options();
            let file = options
                .read(true)
                .custom_flags(libc::O_NONBLOCK)
                .open(&path);
            let file = file.with_context(|| format!("cannot open {}", path.display()))?;
            // The pipe of an offline CPU would end every wait at once.
            if Path::new(&format!("/sys/devices/system/cpu/cpu{cpu}/topology")).exists() {
                self.pipes.push(file.as_raw_fd());
            }
            let page_size = self.layout.size();
            pipes.push((cpu, self.layout, Pipe { file, page_size }));
        }
        Ok(pipes)
    }

    pub fn switch(&self, on: bool) -> Result<()> {
        self.instance
            .write("tracing_on", if on { "1" } else { "0" })
    }

    /// Waits until a buffer begins to fill, or for at most `timeout`.
    pub fn wait(&self, watch_stdout: bool, timeout: Duration) -> io::Result<()> {
        sys::wait(&self.pipes, watch_stdout, timeout)
    }

    fn hooks(&self) -> io::Result<Vec<module::Hook>> {
        let mut hooks = module::hooks()?;
        hooks.retain(|hook| self.sources.contains(&hook.source));
        Ok(hooks)
    }

    /// Warns if no event can come until a driver is loaded.
    pub fn warn_if_idle(&self) {
        if self
            .formats
            .iter()
            .any(|format| format.system == "user_events")
        {
            return;
        }
        let hooks = self.hooks().unwrap_or_default();
        let waiting = hooks.iter().find(|hook| hook.state == "waiting");
        if let Some(hook) = waiting.filter(|_| hooks.iter().all(|h| h.state != "attached")) {
            let reason = &hook.reason;
            warn(format_args!(
                "nothing will be seen until the driver is loaded ({reason})"
            ));
        }
    }

    /// A wanted system of the kernel's own events that has appeared since the session began.
    pub fn latecomer(&self) -> Option<&'static str> {
        let events = self.kernel.root.join("events");
        self.missing
            .iter()
            .copied()
            .find(|system| events.join(system).exists())
    }

    /// Adds to a sample what the session has lost and what it cannot see.
    pub fn add_health(&self, sample: &mut Sample) {
        let stats = |cpu| self.instance.read(&format!("per_cpu/cpu{cpu}/stats")).ok();
        let stats = self.cpus.iter().filter_map(stats);
        sample.lost = stats.map(|stats| trace_dat::lost_in_stats(&stats)).sum();
        match module::losses().and_then(|losses| Ok((losses, self.hooks()?))) {
            Ok((losses, hooks)) => {
                for (name, count) in losses {
                    let earlier = self.earlier_losses.get(&name).copied().unwrap_or(0);
                    let source = name.split('.').next().unwrap_or_default();
                    if count > earlier && self.sources.contains(source) {
                        sample.losses.insert(name, count - earlier);
                    }
                }
                let failed = hooks.iter().filter(|hook| hook.state == "failed");
                sample.blind.extend(failed.map(|hook| {
                    format!(
                        "{} could not hook {}: {}.",
                        hook.source, hook.name, hook.reason
                    )
                }));
            }
            Err(_) => sample.blind.push(
                "The module's own losses are unknown: it was unloaded, or debugfs is not mounted."
                    .into(),
            ),
        }
        sample.blind.extend(self.latecomer().map(|system| {
            format!("{system} was loaded after tracing began, so the kernel's own events of it are missing.")
        }));
    }
}
