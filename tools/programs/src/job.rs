// SPDX-License-Identifier: GPL-2.0

//! The processes of a program that this process has started, on a host that runs others too.
//!
//! They carry the job's id in their environment, and only they offer their rings to its reader. A
//! process that cannot, as it is untraced or has another `/dev/shm`, is known by its ancestors.

use crate::process::descends_from_us;
use rdma_trace_verbs::ring::JOBS_VARIABLE;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};

const MAX_PROCESSES: usize = 4096;

#[derive(Clone, Copy)]
pub struct JobId(pub(crate) u64);

impl JobId {
    pub fn random() -> Self {
        Self(RandomState::new().hash_one(()))
    }

    /// The variable for the program's environment. It stays part of the jobs that this process is in.
    pub fn variable(self) -> (&'static str, OsString) {
        let mut jobs = std::env::var_os(JOBS_VARIABLE).unwrap_or_default();
        jobs.push(format!(":{:x}", self.0));
        (JOBS_VARIABLE, jobs)
    }
}

pub(crate) struct Job {
    pub id: JobId,
    /// The ids of its processes and threads that have used RDMA. None once they are too many.
    pub processes: Option<BTreeSet<u32>>,
}

impl Job {
    pub fn new(id: JobId) -> Self {
        let processes = Some(BTreeSet::new());
        Self { id, processes }
    }

    pub fn add(&mut self, pid: u32) {
        self.processes.take_if(|known| {
            known.insert(pid);
            known.len() > MAX_PROCESSES
        });
    }

    /// Whether this process is the job's. If so, that is remembered.
    pub fn has(&mut self, pid: u32) -> bool {
        let is_known = (self.processes.as_ref()).is_some_and(|known| known.contains(&pid));
        let is_new = !is_known && descends_from_us(pid);
        if is_new {
            self.add(pid);
        }
        is_known || is_new
    }
}
