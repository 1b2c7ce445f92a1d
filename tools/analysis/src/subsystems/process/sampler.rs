// SPDX-License-Identifier: GPL-2.0

//! Whether the owners of queue pairs run, sleep or are kept from running.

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
}

impl Watched {
    fn read(pid: u32, now: u64, old: Option<&Self>) -> Option<Self> {
        let read = |file| read_text(format!("/proc/{pid}/{file}")).unwrap_or_default();
        let stat = Stat::from_read(read("stat").as_bytes()).ok()?;
        let (state, ticks) = (stat.state, stat.utime + stat.stime);
        let (used, elapsed) = old.map_or((0, 0), |old| {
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
        let owner = Owner {
            pid,
            name: stat.comm,
            activity,
            wchan: Some(wchan)
                .filter(|_| activity == Activity::Blocked)
                .unwrap_or_default(),
            cgroup: old.map_or_else(|| cgroup_of(pid), |old| old.owner.cgroup.clone()),
            since: 0,
        };
        Some(Self {
            owner,
            used: (ticks, now),
        })
    }
}

#[derive(Default)]
pub struct Sampler {
    /// The owner of each queue pair, by its device and number.
    pids: BTreeMap<(String, u32), u32>,
    watched: BTreeMap<u32, Watched>,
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
        for &pid in BTreeSet::from_iter(self.pids.values().chain(&sample.adapter_users)) {
            if let Some(new) = Watched::read(pid, now, before.get(&pid)) {
                let old = before.remove(&pid);
                if whole || old.is_none_or(|old| old.owner != new.owner) {
                    changed.push(new.owner.clone());
                }
                self.watched.insert(pid, new);
            }
        }
        changed.extend(before.into_keys().map(|pid| Owner {
            pid,
            activity: Activity::Gone,
            ..Owner::default()
        }));
        sample.put(OWNERS, changed);
        Ok(())
    }
}
