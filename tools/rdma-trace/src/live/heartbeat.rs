// SPDX-License-Identifier: GPL-2.0

//! Proves that events can reach the reader, as silence alone does not show that all is well.
//!
//! `trace-cmd stop -a` switches off every instance, and others may clear ours, read from it or
//! change its clock. So after each drain a marker is written, which the next drain must find. The
//! instance's controls are watched too, for a pause between two markers and for a narrowed scope.

use super::tracefs::Instance;
use crate::sys;
use anyhow::Result;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use std::cell::Cell;
use std::fs::File;
use std::io::{Read, Write};
use std::rc::Rc;
use trace_dat::Layout;

const TEXT: &[u8] = b"rdma-trace heartbeat\n";
/// The controls that keep some events out, while a marker still arrives.
const SCOPE: [&str; 3] = ["tracing_cpumask", "set_event_pid", "set_event_notrace_pid"];

/// When the marker that has not yet arrived was written.
#[derive(Clone, Default)]
pub struct Awaited(Rc<Cell<Option<u64>>>);

impl Awaited {
    /// Takes the marker out of a page. Returns whether anything else is in it.
    pub fn take_from(&self, layout: Layout, page: &mut [u8]) -> bool {
        let Some(written) = self.0.get() else {
            return true;
        };
        // An overflow may have taken it, and is reported as that.
        if (layout.records(page, 0).next()).is_some_and(|first| first.missed > 0) {
            self.0.set(None);
        }
        layout.discard(page, |time, event| {
            // The text follows the common fields and an address.
            let text = event.get(8 + size_of::<usize>()..);
            let is_marker = text.is_some_and(|text| text.starts_with(TEXT));
            if is_marker && (written..=sys::now()).contains(&time) {
                self.0.set(None);
            }
            is_marker
        })
    }
}

pub struct Heartbeat {
    pub awaited: Awaited,
    marker: File,
    /// What is readable after a write to a control.
    writes: Option<File>,
    scope: [String; 3],
    is_narrowed: bool,
    is_on: bool,
}

fn scope(instance: &Instance) -> [String; 3] {
    SCOPE.map(|control| instance.read(control).unwrap_or_default())
}

impl Heartbeat {
    pub fn new(instance: &Instance) -> Result<Self> {
        let writes = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok();
        for control in SCOPE.iter().chain(&["tracing_on"]) {
            let path = instance.path.join(control);
            if let Some(writes) = &writes {
                let _ = inotify::add_watch(writes, &path, WatchFlags::MODIFY);
            }
        }
        Ok(Self {
            awaited: Awaited::default(),
            marker: instance.open("trace_marker")?,
            writes: writes.map(File::from),
            scope: scope(instance),
            is_narrowed: false,
            is_on: false,
        })
    }

    /// Whether a control has been written to since the last call.
    fn was_touched(&self) -> bool {
        (self.writes.as_ref()).is_some_and(|mut writes| writes.read(&mut [0; 4096]).is_ok())
    }

    /// Switches tracing on or off. Returns false if somebody else has done so since the last beat.
    pub fn switch(&mut self, instance: &Instance, on: bool) -> Result<bool> {
        let was_left_alone = !self.was_touched() || !self.is_on;
        instance.write("tracing_on", if on { "1" } else { "0" })?;
        self.was_touched();
        self.is_on = on;
        Ok(was_left_alone)
    }

    /// Call this after each drain. Returns whether all events since the last call could arrive.
    pub fn beat(&mut self, instance: &Instance) -> bool {
        let mut is_sound = self.awaited.0.take().is_none();
        if self.was_touched() {
            (is_sound, self.is_narrowed) = (false, scope(instance) != self.scope);
        }
        if self.is_on {
            self.awaited.0.set(Some(sys::now()));
            // The kernel refuses a marker while tracing is off.
            is_sound &= self.marker.write_all(TEXT).is_ok();
        }
        is_sound && !self.is_narrowed
    }
}
