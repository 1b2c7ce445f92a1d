// SPDX-License-Identifier: GPL-2.0

//! The state of this host, from sysfs, debugfs, netlink and RDS's info sockets.
//!
//! None of them tells how old a request is. A [`Sampler`] learns that by looking again and again.

pub mod devices;
pub mod module;
pub mod netlink;
mod rds;
pub mod sunrpc;
mod sys;

use rdma_trace_analysis::sample::{QueuePair, Sample};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

pub const DEBUGFS: &str = "/sys/kernel/debug";

pub fn is_loaded(module: &str) -> bool {
    Path::new("/sys/module").join(module).exists()
}

fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&std::fs::read(path)?).into())
}

/// The names in a directory, sorted. None if it cannot be read.
pub fn names_in(directory: impl AsRef<Path>) -> Vec<String> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|e| e.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

/// Remembers when each thing that is still there was first seen.
struct Ages<K> {
    before: BTreeMap<K, u64>,
    now: BTreeMap<K, u64>,
}

impl<K> Default for Ages<K> {
    fn default() -> Self {
        Self {
            before: BTreeMap::new(),
            now: BTreeMap::new(),
        }
    }
}

impl<K: Ord> Ages<K> {
    fn next_sample(&mut self) {
        self.before = std::mem::take(&mut self.now);
    }

    /// None if it was not in the previous sample.
    fn age(&mut self, key: K, now: u64) -> Option<u64> {
        let since = self.before.get(&key).copied();
        self.now.insert(key, since.unwrap_or(now));
        since.map(|since| now - since)
    }
}

#[derive(Default)]
pub struct Sampler {
    rpcs: sunrpc::Watcher,
    rds: rds::Watcher,
    counters: devices::Watcher,
    qps: BTreeMap<(String, u32), QueuePair>,
}

impl Sampler {
    /// Looks at the host. The sample holds what changed, or with `whole` all that is known.
    pub fn sample(&mut self, now: u64, whole: bool) -> Sample {
        let mut sample = Sample::default();
        let looks = [
            ("Outstanding RPCs", self.rpcs.look(now, whole, &mut sample)),
            ("RDS's queues", self.rds.look(now, &mut sample)),
            ("Queue pairs", self.look_at_qps(whole, &mut sample)),
        ];
        for (what, outcome) in looks {
            if let Err(error) = outcome {
                sample
                    .blind
                    .push(format!("{what} could not be read: {error}."));
            }
        }
        self.counters.look(&mut sample);
        sample
    }

    fn look_at_qps(&mut self, whole: bool, sample: &mut Sample) -> io::Result<()> {
        let mut present = BTreeSet::new();
        for qp in netlink::queue_pairs()? {
            let key = (qp.device.clone(), qp.qpn);
            if self.qps.get(&key) != Some(&qp) {
                sample.qps.push(qp.clone());
                self.qps.insert(key.clone(), qp);
            }
            present.insert(key);
        }
        if whole {
            sample.all_qps = true;
            sample.qps = self.qps.values().cloned().collect();
        }
        let gone = self.qps.keys().filter(|key| !present.contains(key));
        sample.gone = gone.cloned().collect();
        self.qps.retain(|key, _| present.contains(key));
        Ok(())
    }
}
