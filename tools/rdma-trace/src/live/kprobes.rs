// SPDX-License-Identifier: GPL-2.0

//! Defines the subsystems' kprobe events in tracefs, and removes them.
//!
//! Copies of the command share the definitions. The kernel refuses to remove an event that is
//! enabled, so whichever copy ends last removes it. Hold [`super::tracefs::lock`] from defining an
//! event until it is enabled.

use super::btf;
use crate::sys;
use anyhow::{anyhow, bail, ensure, Context, Result};
use btf_rs::Btf;
use rdma_trace_analysis::kprobe::{Kprobe, PREFIX};
use rdma_trace_analysis::subsystems;
use rdma_trace_host::{is_loaded, module::is_changing, read_text};
use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

const BTF: &str = "/sys/kernel/btf";

/// Adds or removes one event. Truncating the file would remove everybody's.
fn command(root: &Path, line: &str) -> io::Result<()> {
    let mut file = File::options()
        .append(true)
        .open(root.join("kprobe_events"))?;
    file.write_all(line.as_bytes())
}

/// The types that have been read so far. They are large, so drop this soon.
#[derive(Default)]
pub struct Definer {
    kernel: Option<Btf>,
    modules: BTreeMap<&'static str, Btf>,
}

impl Definer {
    /// The types of a module.
    fn types(&mut self, module: &'static str, loadable: bool) -> Result<&Btf> {
        let (base, own) = (Path::new(BTF).join("vmlinux"), Path::new(BTF).join(module));
        ensure!(
            base.exists(),
            "the kernel has no BTF (CONFIG_DEBUG_INFO_BTF)"
        );
        ensure!(
            !loadable || own.exists(),
            "{module} has no BTF (CONFIG_DEBUG_INFO_BTF_MODULES, or a vendor's build)"
        );
        let unreadable = |path: &Path| format!("cannot read {}", path.display());
        let kernel = match &mut self.kernel {
            Some(kernel) => kernel,
            none => none.insert(Btf::from_file(&base).with_context(|| unreadable(&base))?),
        };
        let types = match self.modules.entry(module) {
            _ if !loadable => kernel,
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => {
                free.insert(Btf::from_split_file(&own, kernel).with_context(|| unreadable(&own))?)
            }
        };
        Ok(types)
    }

    /// Defines the event unless it exists. Returns false if its module is not loaded.
    pub fn define(&mut self, root: &Path, probe: &Kprobe) -> Result<bool> {
        let (module, folder) = (probe.module, probe.event.replace(':', "/"));
        let exists = root.join("events").join(folder).exists();
        if exists || !is_loaded(module) || is_changing(module) {
            return Ok(exists);
        }
        let loadable = Path::new(&format!("/sys/module/{module}/initstate")).exists();
        let prefix = if loadable {
            format!("{module}:")
        } else {
            String::new()
        };
        let line = if probe.reads_only_result() {
            let (event, function, field) = (
                probe.event.replace(':', "/"),
                probe.function[0],
                probe.fields[0].name,
            );
            format!("r:{event} {prefix}{function} {field}=$retval:s32")
        } else {
            let types = self.types(module, loadable)?;
            btf::definition(types, &prefix, probe).map_err(|e| anyhow!("in {module}, {e}"))?
        };
        match command(root, &line) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(true),
            Err(_) if !root.join("kprobe_events").exists() => {
                bail!("the kernel has no kprobe events (CONFIG_KPROBE_EVENTS)")
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                bail!("kprobes are not permitted, as under lockdown")
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!(
                    "in {module}, there is no function {}",
                    probe.function.join(" or ")
                )
            }
            Err(error) => bail!("the kernel refused the kprobe {}: {error}", probe.event),
        }
    }

    /// Defines every event that can be.
    pub fn define_all(&mut self, root: &Path) {
        for probe in subsystems::kprobes() {
            let _ = self.define(root, probe);
        }
    }
}

impl Drop for Definer {
    /// The heap would keep the megabytes that the types took.
    fn drop(&mut self) {
        self.modules.clear();
        if self.kernel.take().is_some() {
            sys::trim_heap();
        }
    }
}

/// Removes our events that no instance has enabled.
pub fn remove_unused(root: &Path) {
    let defined = read_text(root.join("kprobe_events")).unwrap_or_default();
    let events = defined
        .lines()
        .filter_map(|line| line.split([':', ' ']).nth(1));
    for event in events.filter(|event| event.starts_with(PREFIX)) {
        let _ = command(root, &format!("-:{event}"));
    }
}

/// How many calls each kprobe event has missed, by its name.
pub fn misses(root: &Path) -> BTreeMap<String, u64> {
    let profile = read_text(root.join("kprobe_profile")).unwrap_or_default();
    let missed = |line: &str| {
        let mut words = line.split_whitespace();
        Some((words.next()?.into(), words.nth(1)?.parse().ok()?))
    };
    profile.lines().filter_map(missed).collect()
}
