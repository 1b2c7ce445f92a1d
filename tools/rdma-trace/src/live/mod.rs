// SPDX-License-Identifier: GPL-2.0

//! A live session: events enabled in a private instance, and read as binary pages.

mod btf;
mod events;
mod health;
mod heartbeat;
mod ids;
pub mod kprobes;
mod sampling;
pub mod tracefs;
mod tracing;
mod uevents;

pub use events::{Filters, Selection};
pub use sampling::Sampling;
pub use tracing::{enter_kernel, is_from_programs, Stream, Tracing};

use crate::options::Live;
use crate::output::warn;
use crate::sys;
use anyhow::{Context, Result};
use events::Events;
use health::{Losses, Total};
use heartbeat::{Awaited, Heartbeat};
use ids::Ids;
use rdma_trace_host::sample::Sample;
use rdma_trace_host::{is_loaded, module, names_in};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};
use trace_dat::{Format, Formats, Layout, Pages};
use tracefs::Instance;
use uevents::Uevents;

/// How often the events are checked without a uevent, which a container may not get.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// The default size of each CPU's buffer. They take 64 MiB together, and beyond 64 CPUs up to
/// twice that. The light mode's take 16 MiB at most.
fn buffer_size(cpus: usize, is_light: bool) -> u64 {
    let share = |all: u64| all / cpus.max(1) as u64;
    match is_light {
        true => share(16 << 20).min(256 << 10),
        false => share(64 << 20)
            .clamp(1 << 20, 8 << 20)
            .min(share(128 << 20)),
    }
}

fn is_online(cpu: u32) -> bool {
    Path::new(&format!("/sys/devices/system/cpu/cpu{cpu}/topology")).exists()
}

/// What tracing needs before events are chosen. The module is used if it is loaded.
pub struct Kernel {
    pub root: &'static Path,
    /// Whether the module's events may be used, if it is there.
    pub use_module: bool,
    /// Whether [`Kernel::formats`] includes the events of traced programs.
    with_programs: bool,
}

impl Kernel {
    pub fn prepare(with_programs: bool, use_module: bool) -> Result<Self> {
        Ok(Self {
            root: tracefs::root()?,
            use_module,
            with_programs,
        })
    }

    pub fn has_module(&self) -> bool {
        self.use_module && is_loaded(module::NAME)
    }

    /// The formats of the events that `wanted` picks by system and name. Without the module, those
    /// include the kprobe events that a session would define.
    pub fn formats(&self, wanted: impl Fn(&str, &str) -> bool) -> Result<Vec<Format>> {
        let _lock = tracefs::lock(self.root);
        if !self.has_module() {
            kprobes::Definer::default().define_all(self.root);
        }
        let in_kernel = |system: &str, name: &str| !is_from_programs(system, name);
        let formats = tracefs::formats(self.root, |s, name| wanted(s, name) && in_kernel(s, name));
        kprobes::remove_unused(self.root);
        let ours = rdma_trace_programs::formats().filter(|_| self.with_programs);
        let mut formats = formats?;
        formats.extend(ours.filter(|format| wanted(&format.system, &format.name)));
        formats.sort_by(|a, b| (&a.system, &a.name).cmp(&(&b.system, &b.name)));
        Ok(formats)
    }
}

/// One CPU's `trace_pipe_raw`.
pub struct Pipe {
    file: Rc<OwnedFd>,
    layout: Layout,
    ids: Ids,
    awaited: Awaited,
}

impl Pages for Pipe {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize(self.layout.size(), 0);
        loop {
            match rustix::io::read(&self.file, &mut buffer[..]) {
                Ok(1..) if !self.awaited.take_from(self.layout, buffer) => continue,
                Ok(1..) => self.ids.renumber(self.layout, buffer),
                // ENODEV: the CPU has never been online.
                Ok(0) | Err(Errno::AGAIN | Errno::NODEV) => buffer.clear(),
                Err(error) => return Err(error).context("cannot read the ring buffer"),
            }
            return Ok(());
        }
    }
}

/// Drop it after its [`Pipe`]s.
pub struct Session {
    pub layout: Layout,
    pub cpus: Vec<u32>,
    events: Events,
    pipes: Vec<Rc<OwnedFd>>,
    uevents: Option<Uevents>,
    checked: Instant,
    check_interval: Duration,
    /// The hooks that give nothing, as of the last check: see [`Sample::silent`].
    silent_hooks: Option<Vec<(String, String)>>,
    lost: Total,
    losses: Losses,
    /// Whether events have come or gone since the last sample.
    gap: bool,
    heartbeat: Heartbeat,
    /// Whether a beat has failed since the last sample.
    was_switched_off: bool,
    /// Whether a sample has asked for events that have yet to be enabled.
    is_behind: bool,
    has_sample: bool,
    module_was_unloaded: bool,
    pub instance: Instance,
    pub kernel: Kernel,
}

impl Session {
    /// Enables the events. Nothing is traced before [`Session::switch`].
    fn new(kernel: Kernel, instance: Instance, selection: Selection, live: &Live) -> Result<Self> {
        let cpus = names_in(instance.path.join("per_cpu"));
        let cpus = cpus
            .iter()
            .filter_map(|cpu| cpu.strip_prefix("cpu")?.parse().ok());
        let cpus: Vec<u32> = cpus.collect();
        let share = buffer_size(
            cpus.iter().filter(|&&cpu| is_online(cpu)).count(),
            live.is_light,
        );
        instance.write("tracing_on", "0")?;
        instance.write("trace_clock", "mono")?;
        instance.write("buffer_percent", "10")?;
        if live.is_light {
            instance.note_no_names();
        }
        instance
            .write(
                "buffer_size_kb",
                &(live.buffer_size.unwrap_or(share) >> 10).to_string(),
            )
            .context("there is no memory for the ring buffer: lower --buffer-size")?;

        let (uevents, losses) = (Uevents::listen().ok(), Losses::from_now());
        Ok(Self {
            layout: Layout::parse(&instance.read("events/header_page")?)?,
            cpus,
            events: Events::enable(selection, kernel.use_module, kernel.root, &instance)?,
            pipes: Vec::new(),
            uevents,
            checked: Instant::now(),
            check_interval: CHECK_INTERVAL,
            silent_hooks: None,
            lost: Total::default(),
            losses,
            gap: false,
            heartbeat: Heartbeat::new(&instance)?,
            was_switched_off: false,
            is_behind: false,
            has_sample: false,
            module_was_unloaded: false,
            instance,
            kernel,
        })
    }

    /// The formats of the events so far. [`Session::refresh`] adds to them, and changes none.
    pub fn formats(&self) -> &Formats {
        &self.events.formats
    }

    /// Adds the format of trace markers, and returns it.
    pub fn describe_markers(&mut self) -> Result<Format> {
        let format = tracefs::format(self.kernel.root, "ftrace", "print");
        let format = format.context("the kernel does not describe trace markers")?;
        self.events.ids.adopt(&mut self.events.formats, &format);
        Ok(format)
    }

    pub fn open_pipes(&mut self) -> Result<Vec<(u32, Layout, Pipe)>> {
        sys::allow_many_files();
        let mut pipes = Vec::new();
        for &cpu in &self.cpus {
            let path = format!("per_cpu/cpu{cpu}/trace_pipe_raw");
            let path = self.instance.path.join(path);
            let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let file = rustix::fs::open(&path, flags, Mode::empty());
            let file = Rc::new(file.with_context(|| format!("cannot open {}", path.display()))?);
            // The pipe of an offline CPU would end every wait at once.
            if is_online(cpu) {
                self.pipes.push(file.clone());
            }
            let pipe = Pipe {
                file,
                layout: self.layout,
                ids: self.events.ids.clone(),
                awaited: self.heartbeat.awaited.clone(),
            };
            pipes.push((cpu, self.layout, pipe));
        }
        Ok(pipes)
    }

    pub fn switch(&mut self, on: bool) -> Result<()> {
        self.was_switched_off |= !self.heartbeat.switch(&self.instance, on)?;
        Ok(())
    }

    /// Call this after each drain.
    fn beat(&mut self) {
        self.was_switched_off |= !self.heartbeat.beat(&self.instance);
    }

    /// What is readable when a buffer begins to fill, or a module comes or goes.
    fn files(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let pipes = self.pipes.iter().map(AsFd::as_fd);
        pipes.chain(self.uevents.as_ref().map(AsFd::as_fd))
    }

    /// Follows the modules that were loaded and unloaded, and returns a message for each change.
    /// Call it after each wait, and once more with `last` before the last sample.
    pub fn refresh(&mut self, last: bool) -> Vec<String> {
        let notified = self.uevents.as_ref().is_some_and(Uevents::modules_changed);
        if !notified
            && !last
            && !std::mem::take(&mut self.is_behind)
            && self.checked.elapsed() < self.check_interval
        {
            return Vec::new();
        }
        let changes = self
            .events
            .update(self.kernel.root, &self.instance, notified);
        (self.checked, self.silent_hooks) = (Instant::now(), None);
        if changes.lost.iter().any(|s| s.starts_with(module::PREFIX)) {
            self.module_was_unloaded = true;
            self.losses.restart();
        }
        self.losses.update();
        let mut messages = Vec::new();
        for (systems, what) in [
            (changes.lost, "went away, as their module was unloaded"),
            (changes.gained, "appeared, and are traced from now on"),
        ] {
            if !systems.is_empty() {
                let systems = Vec::from_iter(systems).join(", ");
                messages.push(format!("the events of {systems} {what}"));
                self.gap |= changes.gap;
            }
        }
        messages
    }

    /// Has the next refresh enable the events that awaited such a sample.
    fn heed(&mut self, sample: &mut Sample) {
        let is_asked = self.events.heed(sample);
        self.is_behind |= is_asked;
        if is_asked && self.has_sample {
            let sentence = "A kernel consumer connected that only its work requests show, and its \
                first ones were not traced. To trace them from the start, give --full.";
            sample.blind.push(sentence.into());
        }
    }

    /// Whether the module's source of this name has events that are wanted.
    fn wants(&self, source: &str) -> bool {
        self.kernel.use_module && self.events.wants(&format!("{}{source}", module::PREFIX))
    }

    fn hooks(&self) -> Vec<module::Hook> {
        let mut hooks = module::hooks().unwrap_or_default();
        hooks.retain(|hook| self.wants(&hook.source));
        hooks
    }

    /// Warns if no event can come until a driver is loaded.
    pub fn warn_if_idle(&self) {
        if self.formats().iter().any(|f| f.system == "user_events") {
            return;
        }
        if let Some(reason) = self.events.why_idle() {
            return warn(format_args!("nothing will be seen for now: {reason}"));
        }
        let hooks = self.hooks();
        let waiting = hooks.iter().find(|hook| hook.state == "waiting");
        if let Some(hook) = waiting.filter(|_| hooks.iter().all(|h| h.state != "attached")) {
            let reason = &hook.reason;
            warn(format_args!(
                "nothing will be seen until the driver is loaded ({reason})"
            ));
        }
    }

    fn add_silent(&mut self, sample: &mut Sample) {
        self.events.add_health(self.kernel.root, sample);
        let silent = |hook: module::Hook| {
            let (system, reason) = (format!("{}{}", module::PREFIX, hook.source), hook.reason);
            let reason = match &*hook.state {
                "absent" => format!("{} was built without {system}: {reason}", module::NAME),
                "failed" => format!("{system} could not hook {}: {reason}", hook.name),
                _ => return None,
            };
            Some((system, reason))
        };
        let known = self.silent_hooks.take();
        let hooks = known.unwrap_or_else(|| self.hooks().into_iter().filter_map(silent).collect());
        sample
            .silent
            .extend(self.silent_hooks.insert(hooks).clone());
    }

    /// Adds to a sample what the session has lost and what it cannot see.
    pub fn add_health(&mut self, sample: &mut Sample) {
        self.heed(sample);
        self.has_sample = true;
        let stats = |cpu| self.instance.read(&format!("per_cpu/cpu{cpu}/stats")).ok();
        let stats = self.cpus.iter().filter_map(stats);
        let lost = stats.map(|stats| trace_dat::lost_in_stats(&stats)).sum();
        sample.lost = self.lost.update(lost);
        sample.gap |= std::mem::take(&mut self.gap);
        // The kernel clears the buffer when it unloads a module.
        if std::mem::take(&mut self.was_switched_off) && !sample.gap {
            sample.switched_off = true;
            sample.blind.push(
                "Events are missing, as something else, such as trace-cmd stop -a, switched off, \
                 cleared or narrowed this command's tracefs instance. Start the command again."
                    .into(),
            );
        }
        self.add_silent(sample);

        if !self.events.has_used_module() {
            return;
        }
        let is_readable = self.losses.update();
        for (name, count) in self.losses.risen() {
            if self.wants(name.split('.').next().unwrap_or_default()) {
                sample.losses.insert(name.clone(), count);
            }
        }
        let is_away = || !is_loaded(module::NAME) || module::is_in_transition();
        if self.module_was_unloaded || !is_readable && is_away() {
            let sentence = "was unloaded while tracing, so some of its events are missing.";
            sample.blind.push(format!("{} {sentence}", module::NAME));
        } else if !is_readable {
            let sentence = "The module's own losses are unknown: debugfs is not mounted.";
            sample.blind.push(sentence.into());
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_buffers_are_bounded_at_any_number_of_cpus() {
        let megabytes = |is_light| {
            [2, 64, 384, 1024]
                .map(|cpus| (cpus as u64 * super::buffer_size(cpus, is_light)).div_ceil(1 << 20))
        };
        assert_eq!(
            [false, true].map(megabytes),
            [[16, 64, 128, 128], [1, 16, 16, 16]]
        );
    }
}
