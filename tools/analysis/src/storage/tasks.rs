// SPDX-License-Identifier: GPL-2.0

//! The processes behind the thread ids in events.

use foldhash::HashMap;
use rdma_trace_host::{cgroup_of, netlink::process_of, read_text, sample::Sample};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The threads that have lately written an event, in any instance.
const COMMS: &str = "/sys/kernel/tracing/saved_cmdlines";
const MAX_TASKS: usize = 1 << 14;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub tid: u32,
    /// The thread's own id, if it had ended before it was looked at.
    pub pid: u32,
    pub comm: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cgroup: String,
}

impl Task {
    pub(super) fn read(tid: u32, comm: &str) -> Self {
        let (pid, leader) = process_of(tid);
        Self {
            tid,
            pid,
            comm: if pid == tid { comm.into() } else { leader },
            cgroup: cgroup_of(tid),
        }
    }

    /// Kernel threads do I/O for others, as in writeback, so they count as one.
    pub fn process(&self) -> String {
        match self.comm.starts_with("kworker/") {
            true => "kworker".into(),
            false => format!("{}[{}]", self.comm, self.pid),
        }
    }
}

#[derive(Default)]
pub struct Sampler(BTreeSet<String>);

impl Sampler {
    /// The threads that are new, or with `whole` all of them.
    pub fn look(&mut self, whole: bool) -> Vec<Task> {
        let lines = read_text(COMMS).unwrap_or_default();
        let known = std::mem::replace(&mut self.0, lines.lines().map(Into::into).collect());
        let new = self.0.iter().filter(|line| whole || !known.contains(*line));
        let task = |line: &String| {
            let (tid, comm) = line.split_once(' ')?;
            Some(Task::read(tid.parse().ok()?, comm))
        };
        new.filter_map(task).collect()
    }
}

#[derive(Default)]
pub struct Tasks(HashMap<u32, Task>);

impl Tasks {
    pub fn take_sample(&mut self, key: &str, sample: &Sample) {
        for task in [key, super::records::TASKS]
            .into_iter()
            .flat_map(|key| sample.get::<Task>(key))
        {
            if self.0.len() >= MAX_TASKS {
                self.0.clear();
            }
            // What was learnt while it lived says more than a look after its end.
            if !task.cgroup.is_empty() || self.get(task.tid).is_none_or(|old| old.cgroup.is_empty())
            {
                self.0.insert(task.tid, task);
            }
        }
    }

    pub fn get(&self, tid: u32) -> Option<&Task> {
        self.0.get(&tid)
    }

    pub fn process(&self, tid: u32) -> String {
        self.get(tid)
            .map_or_else(|| format!("thread {tid}"), Task::process)
    }
}
