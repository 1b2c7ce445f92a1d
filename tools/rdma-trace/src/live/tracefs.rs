// SPDX-License-Identifier: GPL-2.0

//! tracefs, and an instance of our own in it.

use super::kprobes;
use anyhow::{anyhow, bail, Context, Result};
use rdma_trace_analysis::Provider;
use rdma_trace_host::{names_in, read_text};
use rustix::fs::{flock, FlockOperation};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use trace_dat::Format;

const MOUNTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];
const PREFIX: &str = "rdma-trace-";
const NEEDS_ROOT: &str = "tracing needs root: run this with sudo";
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
/// How often a thing is made anew that another copy removes before it is in use.
pub const ATTEMPTS: usize = 8;

fn is_locked_down() -> bool {
    let levels = read_text("/sys/kernel/security/lockdown");
    levels.is_ok_and(|levels| levels.contains("[confidentiality]"))
}

/// Why tracefs refuses us, and the fix.
fn denied() -> anyhow::Error {
    anyhow!(match rustix::process::geteuid().is_root() {
        false => NEEDS_ROOT,
        true if is_locked_down() => {
            "the kernel's lockdown forbids tracing: boot with lockdown=integrity"
        }
        true => "tracefs refuses root, as in a container or under lockdown: run this on the host",
    })
}

pub fn root() -> Result<&'static Path> {
    for mount in MOUNTS.map(Path::new) {
        match mount.join("instances").read_dir() {
            Ok(_) => return Ok(mount),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(denied()),
            Err(_) => {}
        }
    }
    bail!(
        "tracefs is not mounted: mount -t tracefs tracefs {}",
        MOUNTS[0]
    )
}

/// Whether the module, the command or the verbs tracer defines this event.
pub fn is_ours(system: &str, name: &str) -> bool {
    match Provider::of(system) {
        Provider::Tracer => name.starts_with("rdma_verbs_"),
        other => other != Provider::Kernel,
    }
}

/// None if the kernel has no such event at present.
pub fn format(root: &Path, system: &str, name: &str) -> Option<Format> {
    let text = fs::read_to_string(root.join(format!("events/{system}/{name}/format")));
    Format::parse(system, &text.ok()?).ok()
}

/// The formats of the events that `wanted` picks by system and name.
pub fn formats(root: &Path, wanted: impl Fn(&str, &str) -> bool) -> Result<Vec<Format>> {
    let all = fs::read_to_string(root.join("available_events")).map_err(|_| denied())?;
    let mut names: Vec<_> = all
        .lines()
        .filter_map(|line| line.split_once(':'))
        .collect();
    names.retain(|(system, name)| wanted(system, name));
    names.sort_unstable();
    let formats = names
        .into_iter()
        .filter_map(|(s, name)| format(root, s, name));
    Ok(formats.collect())
}

/// Keeps other copies from removing instances and kprobe events, until it is dropped.
///
/// Its holder may be stopped, so it is waited for briefly, and after a timeout not at all until it
/// has been had again. Callers go on without it, and make again what is removed under them.
pub fn lock(root: &Path) -> Option<File> {
    static TIMED_OUT: AtomicBool = AtomicBool::new(false);
    let (lock, start) = (File::open(root.join("instances")).ok()?, Instant::now());
    while flock(&lock, FlockOperation::NonBlockingLockExclusive).is_err() {
        if TIMED_OUT.fetch_or(start.elapsed() >= LOCK_TIMEOUT, Relaxed) {
            return None;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    TIMED_OUT.store(false, Relaxed);
    Some(lock)
}

/// Removes the instances and kprobe events of copies that were killed, and returns the number of
/// instances and the [`lock`]. The kernel refuses while a copy has a file open in its own.
pub fn sweep(root: &Path) -> (usize, Option<File>) {
    let (instances, Some(lock)) = (root.join("instances"), lock(root)) else {
        return (0, None);
    };
    let ours = |name: &String| {
        let id = name.strip_prefix(PREFIX);
        id.is_some_and(|id| id.split('.').all(|part| part.parse::<u32>().is_ok()))
    };
    let removed = |name: &String| fs::remove_dir(instances.join(name)).is_ok();
    let count = names_in(&instances)
        .into_iter()
        .filter(ours)
        .filter(removed)
        .count();
    kprobes::remove_unused(root);
    (count, Some(lock))
}

/// Drop it after every file that was opened in it.
pub struct Instance {
    pub path: PathBuf,
    root: PathBuf,
    /// When this is closed, even by SIGKILL, the kernel stops tracing and frees the buffer.
    free_buffer: Option<File>,
}

impl Instance {
    pub fn new(root: &Path) -> Result<Self> {
        let (_, lock) = sweep(root);
        let mut made = (0..ATTEMPTS).filter_map(|_| Self::create(root).transpose());
        let (path, free_buffer) = made.next().ok_or_else(denied)??;
        // Dropping the instance takes the lock.
        drop(lock);
        let instance = Self {
            path,
            root: root.into(),
            free_buffer: Some(free_buffer),
        };
        instance.write("options/disable_on_free", "1")?;
        Ok(instance)
    }

    /// Spares each context switch the noting of names for this instance's events. The kernel would
    /// do the same to every event that is enabled anywhere, so this does nothing if there is one.
    pub fn note_no_names(&self) {
        let (_lock, instances) = (lock(&self.root), self.root.join("instances"));
        let all = names_in(&instances)
            .into_iter()
            .map(|name| instances.join(name));
        let is_idle =
            |path: PathBuf| fs::read(path.join("set_event")).is_ok_and(|list| list.is_empty());
        if all.chain([self.root.clone()]).all(is_idle) {
            let _ = self.write("trace_options", "norecord-cmd");
        }
    }

    /// Makes the directory and opens its `free_buffer`. None if that cannot be opened.
    fn create(root: &Path) -> Result<Option<(PathBuf, File)>> {
        let instances = root.join("instances");
        // Copies in different namespaces can have the same process id.
        let mut name = format!("{PREFIX}{}", std::process::id());
        while instances.join(&name).exists() {
            name += ".1";
        }
        let path = instances.join(name);
        fs::create_dir(&path).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => denied(),
            ErrorKind::ReadOnlyFilesystem => {
                anyhow!("tracefs is read-only, as in a container: run this on the host")
            }
            _ if is_locked_down() => denied(),
            _ => anyhow!("cannot create {}: {error}", path.display()),
        })?;
        let opened = File::options().write(true).open(path.join("free_buffer"));
        let opened = opened.inspect_err(|_| drop(fs::remove_dir(&path)));
        Ok(opened.ok().map(|file| (path, file)))
    }

    pub fn open(&self, file: &str) -> Result<File> {
        let path = self.path.join(file);
        let opened = File::options().write(true).open(&path);
        opened.with_context(|| format!("cannot open {}", path.display()))
    }

    pub fn write(&self, file: &str, value: &str) -> Result<()> {
        let written = self.open(file)?.write_all(value.as_bytes());
        written.with_context(|| format!("cannot write {value:?} to {file}"))
    }

    /// Reads a small file. Several give nothing after their first read, so that takes it all.
    pub fn read(&self, file: &str) -> Result<String> {
        let mut bytes = [0; 8192];
        let length = File::open(self.path.join(file)).and_then(|mut file| file.read(&mut bytes));
        let length = length.with_context(|| format!("cannot read {file}"))?;
        Ok(String::from_utf8_lossy(&bytes[..length]).into())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.free_buffer = None;
        match fs::remove_dir(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                let path = self.path.display();
                crate::output::warn(format_args!("the next run will remove {path}: {error}"));
            }
            _ => {}
        }
        let _lock = lock(&self.root);
        kprobes::remove_unused(&self.root);
    }
}
