// SPDX-License-Identifier: GPL-2.0

//! The process that has a ring, as the kernel describes it, and the others that it may speak for.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

const MAX_REMEMBERED: usize = 256;
const MAX_ANCESTORS: usize = 64;
/// Fields of `stat`, by their numbers in proc_pid_stat(5).
const PARENT: usize = 4;
const STACK_START: usize = 28;

/// None if there is no such thread, or the field is zero, as one is that we may not read.
fn stat_field(thread: u32, number: usize) -> Option<u64> {
    let stat = std::fs::read(format!("/proc/{thread}/task/{thread}/stat")).ok()?;
    // The second field is the name, which can hold anything.
    let rest = std::str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let field = rest.split_whitespace().nth(number - 3)?;
    field.parse().ok().filter(|&value| value != 0)
}

fn user_of(thread: u32) -> Option<u32> {
    Some(std::fs::metadata(format!("/proc/{thread}")).ok()?.uid())
}

pub fn descends_from_us(pid: u32) -> bool {
    let parent = |&pid: &u32| Some(stat_field(pid, PARENT)? as u32);
    let mut ancestors = std::iter::successors(Some(pid), parent).take(MAX_ANCESTORS);
    ancestors.any(|pid| pid == std::process::id())
}

pub struct Process {
    /// In our namespace. Zero if it has no id there.
    pub pid: u32,
    /// The owner of the ring's file.
    pub user: u32,
    /// Where its stack began. A fork keeps that, and each `exec` chooses it at random.
    stack: Option<u64>,
    relatives: BTreeMap<u32, bool>,
}

impl Process {
    pub fn new(pid: u32, user: u32) -> Self {
        Self {
            pid,
            user,
            stack: stat_field(pid, STACK_START),
            relatives: BTreeMap::new(),
        }
    }

    /// False if the thread or process with this id is another program's. Threads and forks share
    /// a ring and its QPs, and may have ended before their events are read.
    #[inline]
    pub fn speaks_for(&mut self, id: u32) -> bool {
        id == self.pid || (self.relatives.get(&id).copied()).unwrap_or_else(|| self.examine(id))
    }

    #[cold]
    fn examine(&mut self, id: u32) -> bool {
        let stacks = self.stack.zip(stat_field(id, STACK_START));
        let is_relative = user_of(id).is_none_or(|user| match stacks {
            // Root's programs may change user.
            Some((ours, theirs)) => ours == theirs && [user, 0].contains(&self.user),
            None => user == self.user,
        });
        if self.relatives.len() >= MAX_REMEMBERED {
            self.forget();
        }
        // In an event, 0 stands for the kernel.
        *self.relatives.entry(id).or_insert(is_relative && id != 0)
    }

    /// Call this now and then, as ids are given to new processes.
    pub fn forget(&mut self) {
        self.relatives.clear();
    }

    /// Whether it is in our own namespace of process ids.
    pub fn shares_our_pids(&self) -> bool {
        let namespace = |process: &str| std::fs::read_link(format!("/proc/{process}/ns/pid")).ok();
        namespace(&self.pid.to_string()).is_some_and(|theirs| Some(theirs) == namespace("self"))
    }
}
