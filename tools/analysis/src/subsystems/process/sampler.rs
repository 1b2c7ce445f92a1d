// SPDX-License-Identifier: GPL-2.0

//! Whether the owners of queue pairs run, sleep or are kept from running.

use super::delays::{Counters, Delay, DELAYS};
use super::environment::Environments;
use crate::model::{Activity, Owner};
use procfs_core::{process::Stat, FromRead};
use rdma_trace_host::{cgroup_of, read_text, sample::Sample, Probe};
use std::collections::{BTreeMap, BTreeSet};
use std::io;

/// The key of the [`Owner`]s in a sample: those that have changed, or in a whole one all.
pub const OWNERS: &str = "owners";
/// A process runs if it uses a tick of the processor, which is 10 ms, within this many nanoseconds.
const RUNNING: u64 = 50_000_000;
/// Where a frozen task sleeps, with cgroups of version 2 and of version 1.
const FREEZERS: [&str; 2] = ["do_freezer_trap", "__refrigerator"];

struct Watched {
    owner: Owner,
    /// Its ticks, and when they were read.
    used: (u64, u64),
    counters: Counters,
}

impl Watched {
    fn read(pid: u32, now: u64, mut old: Option<&mut Self>) -> Option<(Self, Option<Delay>)> {
        let read = |file| read_text(format!("/proc/{pid}/{file}")).unwrap_or_default();
        let stat = Stat::from_read(read("stat").as_bytes()).ok()?;
        let (state, ticks) = (stat.state, stat.utime + stat.stime);
        let (used, elapsed) = old.as_ref().map_or((0, 0), |old| {
            (ticks.saturating_sub(old.used.0), now - old.used.1)
        });
        let wchan = matches!(state, 'S' | 'D').then(|| read("wchan"));
        let wchan = wchan.filter(|name| name != "0").unwrap_or_default();
        let activity = match state {
            'T' => Activity::Stopped,
            _ if FREEZERS.contains(&&*wchan) => Activity::Frozen,
            't' if used == 0 => Activity::Debugged,
            'D' if used == 0 => Activity::Blocked,
            _ if used > elapsed / RUNNING || (state == 'R' && old.is_none()) => Activity::Running,
            _ => Activity::Asleep,
        };
        let counters = old.as_mut().map(|old| std::mem::take(&mut old.counters));
        let mut counters = counters.unwrap_or_default();
        let delay = counters.update(&stat, (now, elapsed), state == 'R' && used == 0);
        let mut owner = Owner {
            pid,
            name: stat.comm,
            activity,
            wchan: Some(wchan)
                .filter(|_| activity == Activity::Blocked)
                .unwrap_or_default(),
            ..old
                .as_ref()
                .map(|old| old.owner.clone())
                .unwrap_or_default()
        };
        // A process may be moved into the cgroup that throttles it.
        if old.is_none() || delay.as_ref().is_some_and(|own| own.throttled_ns > 0) {
            owner.cgroup = cgroup_of(pid);
        }
        let watched = Self {
            owner,
            used: (ticks, now),
            counters,
        };
        Some((watched, delay))
    }
}

#[derive(Default)]
pub struct Sampler {
    /// The owner of each queue pair, by its device and number.
    pids: BTreeMap<(String, u32), u32>,
    watched: BTreeMap<u32, Watched>,
    environments: Environments,
}

impl Probe for Sampler {
    fn subject(&self) -> &'static str {
        "The owners of QPs"
    }

    fn look(&mut self, now: u64, whole: bool, sample: &mut Sample) -> io::Result<()> {
        let owned = sample
            .qps
            .iter()
            .filter_map(|qp| Some(((qp.device.clone(), qp.qpn), qp.pid?)));
        self.pids.extend(owned);
        for key in &sample.gone {
            self.pids.remove(key);
        }
        let (mut before, mut changed) = (std::mem::take(&mut self.watched), Vec::new());
        let mut delays = Vec::new();
        let told = self.environments.take().into_iter();
        let mut told = BTreeMap::from_iter(told.map(|own| (own.pid, own)));
        for &pid in BTreeSet::from_iter(self.pids.values().chain(&sample.adapter_users)) {
            if let Some((mut new, delay)) = Watched::read(pid, now, before.get_mut(&pid)) {
                let (old, owner) = (before.remove(&pid), &mut new.owner);
                self.environments
                    .wanted
                    .extend(old.is_none().then_some(pid));
                if let Some(told) = told.remove(&pid) {
                    (owner.rank, owner.slurm_job, owner.pod) =
                        (told.rank, told.slurm_job, told.pod);
                }
                if whole || old.is_none_or(|old| old.owner != *owner) {
                    changed.push(owner.clone());
                }
                delays.extend(delay);
                self.watched.insert(pid, new);
            }
        }
        self.environments
            .wanted
            .retain(|pid| self.watched.contains_key(pid));
        sample.put(DELAYS, delays);
        changed.extend(before.into_keys().map(|pid| Owner {
            pid,
            activity: Activity::Gone,
            ..Owner::default()
        }));
        sample.put(OWNERS, changed);
        Ok(())
    }
}
