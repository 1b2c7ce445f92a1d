// SPDX-License-Identifier: GPL-2.0

//! Keeps a reader supplied with the rings of this host.

use crate::job::{Job, JobId};
use crate::listener::{Listener, Offer};
use crate::scanner::Scanner;
use crate::Reader;
use rdma_trace_host::sample::Sample;
use rdma_trace_verbs::ring::MAX_ABSENCE;
use std::collections::BTreeSet;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// The socket is renewed this many times within [`MAX_ABSENCE`].
const RENEWALS: u32 = 10;
/// The part of a processor that a reader which is always on gives to one user's events.
const LIGHT_SHARE: f64 = 0.1;

pub struct Programs {
    pub reader: Reader,
    directory: PathBuf,
    job: Option<Job>,
    listener: io::Result<Listener>,
    renewed: Instant,
    scanner: Scanner,
}

impl Programs {
    /// Attaches to the programs that run, and listens in `directory` for those that start. With a
    /// `job`, it leaves all others alone.
    pub fn start(mut reader: Reader, directory: &Path, job: Option<JobId>) -> Self {
        reader.is_for_job = job.is_some();
        let mut programs = Self {
            directory: directory.into(),
            job: job.map(Job::new),
            listener: Listener::new(directory, reader.wanted(), job),
            renewed: Instant::now(),
            scanner: Scanner::start(),
            reader,
        };
        programs.attach();
        programs.reader.start();
        programs
    }

    fn report_lost_offers(&mut self, why: &str) {
        let caveat = format!("Programs that started meanwhile may have been missed: {why}.");
        self.reader.caveats.add(caveat);
    }

    fn take_offers(&mut self) {
        let mut missed = Vec::new();
        let each = |offer| match offer {
            Offer::Ring(ring) => {
                self.job.iter_mut().for_each(|job| job.add(ring.pid));
                self.reader.add(ring);
            }
            Offer::Withheld { pid, user } => {
                let reason = "rdma-trace had been stopped or blocked for several seconds";
                self.reader.caveats.count_unread(user, reason);
                missed.push(pid);
            }
        };
        let outcome = match &mut self.listener {
            Ok(listener) => listener.take(each).map_err(|error| error.to_string()),
            Err(error) => Err(format!("no socket in /dev/shm: {error}")),
        };
        self.scanner.look_at(missed);
        outcome.unwrap_or_else(|why| self.report_lost_offers(&why));
    }

    /// Shows programs that this reader runs, and listens again if it has no socket any more.
    fn renew(&mut self) {
        self.renewed = Instant::now();
        match self.listener.as_ref().map(Listener::renew) {
            Ok(true) => return,
            Ok(false) => self.report_lost_offers("the socket in /dev/shm was removed or changed"),
            Err(_) => {}
        }
        self.take_offers();
        let job = self.job.as_ref().map(|job| job.id);
        self.listener = Listener::new(&self.directory, self.reader.wanted(), job);
    }

    fn is_wanted(&mut self, pid: u32) -> bool {
        self.job.as_mut().is_none_or(|job| job.has(pid))
    }

    fn attach(&mut self) {
        if self.renewed.elapsed() >= MAX_ABSENCE / RENEWALS {
            self.renew();
        }
        self.take_offers();
        for ring in self.scanner.take() {
            if !self.is_wanted(ring.pid) {
                continue;
            }
            if let Some(program) = self.reader.open(ring) {
                // A ring that was offered to us is in the listener by the time that it is opened.
                self.take_offers();
                self.reader.insert(program, false);
            }
        }
    }

    /// From now on, looks through all processes as seldom as it ever does, and gives each user's
    /// events little time.
    pub fn be_light(&mut self) {
        self.scanner.rarely.store(true, Relaxed);
        self.reader.budget.share = LIGHT_SHARE;
    }

    /// Takes a sample of the host. The owners of its queue pairs are examined for rings.
    pub fn sample(&mut self, sample: &Sample) {
        self.reader.sample(sample);
        let mut owners = BTreeSet::from_iter(sample.qps.iter().filter_map(|qp| qp.pid));
        owners.retain(|&pid| self.is_wanted(pid) && !self.reader.reads(pid));
        self.scanner.look_at(Vec::from_iter(owners));
        if let Some(job) = &mut self.job {
            self.reader.threads().for_each(|thread| job.add(thread));
        }
    }

    /// The job's processes and threads that have used RDMA, as of the last sample, if they are known.
    pub fn processes(&self) -> Option<&BTreeSet<u32>> {
        self.job.as_ref()?.processes.as_ref()
    }

    /// Takes up new programs, and begins a round of the events up to `until`, which has passed.
    pub fn begin(&mut self, until: u64) {
        self.attach();
        self.reader.begin(until);
    }

    /// What is readable when a program has started.
    pub fn socket(&self) -> Option<BorrowedFd<'_>> {
        self.listener.as_ref().ok()?.socket()
    }
}

impl Drop for Programs {
    /// A program writes its events for as long as an offer is open, so those are closed.
    fn drop(&mut self) {
        self.listener.iter().for_each(Listener::withdraw);
        self.take_offers();
    }
}
