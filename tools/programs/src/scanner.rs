// SPDX-License-Identifier: GPL-2.0

//! Looks through `/proc` for the rings that were not offered: those of programs that were running
//! already, and of those in a container with a `/dev/shm` of its own.

use crate::budget::cpu_time;
use crate::open::{is_ring, Found};
use crate::reader::MAX_PROGRAMS;
use rdma_trace_verbs::LOWEST_FD;
use rustix::fs::{Mode, OFlags};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{sync_channel, Receiver, RecvTimeoutError, SyncSender};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The pause between scans, as a multiple of the CPU time of one, and its bounds.
const PAUSE_FACTOR: u32 = 200;
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// The most descriptors of one process that are looked at, and the most rings among them.
const MAX_DESCRIPTORS: usize = 1 << 16;
const MAX_RINGS: usize = 4;
/// The most rings of one user in a scan. It is more than can be read, so that the reader says so.
const MAX_OF_USER: usize = 2 * MAX_PROGRAMS;

/// Processes' ids, each with the link of a descriptor.
type Links = Vec<(u32, PathBuf)>;

pub struct Scanner {
    found: Links,
    scans: Receiver<Links>,
    /// The processes to look at before the next scan.
    requests: SyncSender<Vec<u32>>,
    /// Set this for the longest pauses.
    pub rarely: Arc<AtomicBool>,
}

/// The numbers that name entries of `directory`.
fn numbers_in(directory: &Path) -> impl Iterator<Item = u32> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn links_of(pid: u32) -> Links {
    let directory = PathBuf::from(format!("/proc/{pid}/fd"));
    let high = numbers_in(&directory).filter(|&fd| fd >= LOWEST_FD as u32);
    let links = (high.take(MAX_DESCRIPTORS)).map(|fd| directory.join(fd.to_string()));
    let rings = links.filter(|link| is_ring(link)).take(MAX_RINGS);
    rings.map(|link| (pid, link)).collect()
}

fn links_of_all(pids: impl Iterator<Item = u32>) -> Links {
    // Other readers have rings open too, and must not be taken for their writers.
    let comm = |pid: u32| std::fs::read(format!("/proc/{pid}/comm")).ok();
    let (own_pid, mut counts) = (std::process::id(), BTreeMap::<_, usize>::new());
    let is_writer = |&(pid, _): &(u32, _)| pid == own_pid || comm(pid) != comm(own_pid);
    let is_within_limit = |(pid, _): &(u32, _)| {
        let user = std::fs::metadata(format!("/proc/{pid}")).map(|about| about.uid());
        let count = counts.entry(user.ok()).or_default();
        *count += 1;
        *count <= MAX_OF_USER
    };
    let links = pids.flat_map(links_of).filter(is_writer);
    links.filter(is_within_limit).collect()
}

/// Returns the links, and how long to wait before the next scan.
fn scan() -> (Links, Duration) {
    let started = cpu_time();
    let links = links_of_all(numbers_in("/proc".as_ref()));
    let pause = cpu_time().saturating_sub(started) * PAUSE_FACTOR;
    (links, pause.clamp(PAUSES.0, PAUSES.1))
}

impl Scanner {
    /// Scans once, and goes on in a thread, so that a host with many processes costs no events.
    pub fn start() -> Self {
        let ((found, mut pause), (sender, scans)) = (scan(), sync_channel(1));
        let (requests, asked) = sync_channel::<Vec<u32>>(16);
        let (rarely, mut scanned) = (Arc::<AtomicBool>::default(), Instant::now());
        let is_rare = rarely.clone();
        std::thread::spawn(move || loop {
            let links = match asked.recv_timeout(pause.saturating_sub(scanned.elapsed())) {
                Ok(pids) => links_of_all(pids.into_iter()),
                Err(RecvTimeoutError::Disconnected) => return,
                Err(_) if is_rare.load(Relaxed) && pause < PAUSES.1 => {
                    pause = PAUSES.1;
                    continue;
                }
                Err(_) => {
                    let links;
                    ((links, pause), scanned) = (scan(), Instant::now());
                    links
                }
            };
            if sender.send(links).is_err() {
                return;
            }
        });
        Self {
            found,
            scans,
            requests,
            rarely,
        }
    }

    /// Has these processes examined at once, unless it is behind. A scan finds them in any case.
    pub fn look_at(&self, pids: Vec<u32>) {
        if !pids.is_empty() {
            let _ = self.requests.try_send(pids);
        }
    }

    /// The rings that were seen since the last call, and are still there. Some are known already.
    pub fn take(&mut self) -> impl Iterator<Item = Found> {
        self.found.extend(self.scans.try_iter().flatten());
        let open = |(pid, link): (u32, PathBuf)| {
            let file = rustix::fs::open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
            Some(Found {
                file: file.ok()?,
                pid,
                offered: false,
            })
        };
        std::mem::take(&mut self.found).into_iter().filter_map(open)
    }
}
