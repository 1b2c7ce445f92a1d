// SPDX-License-Identifier: GPL-2.0

//! For how long a process was kept from running, and by what.

use procfs_core::process::{MountInfo, Stat};
use rdma_trace_host::{names_in, read_text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The key of the [`Delay`]s in a sample.
pub const DELAYS: &str = "delays";
/// A process that sleeps for all but one part in this many of its time is left out.
const NOTABLE: u64 = 100;
/// The busiest thread is sought again after this many nanoseconds, among at most so many threads.
const SEARCH: (u64, usize) = (10_000_000_000, 256);

/// How a process has run since the last sample. The kernel counts a wait when it ends, so one may
/// be longer than that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delay {
    pub pid: u32,
    pub ran_ns: u64,
    /// It could have run, and had no processor. That includes the time for which it was throttled.
    pub queued_ns: u64,
    /// The most that its cgroup or one above was throttled, summed over the processors, and which that was.
    pub throttled_ns: u64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cgroup: String,
    /// The whole time, if the sample found it in a sleep that no signal ends.
    pub blocked_ns: u64,
    /// Its major page faults.
    pub faults: u64,
}

/// Where the cgroups of version 2 are, and those of version 1 that have the CPU controller. A mount
/// namespace that hides them can still reach those of the first process.
static HIERARCHIES: LazyLock<[Option<PathBuf>; 2]> = LazyLock::new(|| {
    let find = |is_it: fn(&MountInfo) -> bool| {
        ["/proc/self", "/proc/1"].into_iter().find_map(|process| {
            let mounts = read_text(format!("{process}/mountinfo")).ok()?;
            let lines = mounts.lines().filter(|line| line.contains(" - cgroup"));
            let mounts = lines.filter_map(|line| MountInfo::from_line(line).ok());
            let mut paths = (mounts.filter(is_it))
                .map(|own| PathBuf::from(format!("{process}/root{}", own.mount_point.display())));
            paths.find(|path| path.join("cgroup.procs").exists())
        })
    };
    [
        find(|own| own.fs_type == "cgroup2"),
        find(|own| own.super_options.contains_key("cpu")),
    ]
});

/// The nanoseconds for which each cgroup above a process has been throttled.
fn throttling(pid: u32) -> Option<BTreeMap<String, u64>> {
    let cgroups = read_text(format!("/proc/{pid}/cgroup")).ok()?;
    let of = |controller| {
        let mut lines = cgroups.lines();
        lines.find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            (controllers.split(',').any(|own| own == controller)).then_some(path)
        })
    };
    let (root, path, key, unit) = match of("cpu") {
        Some(path) => (&HIERARCHIES[1], path, "throttled_time ", 1),
        None => (&HIERARCHIES[0], of("")?, "throttled_usec ", 1000),
    };
    let each = Path::new(path).ancestors().filter_map(|cgroup| {
        let folder = root.as_ref()?.join(cgroup.strip_prefix("/").ok()?);
        let stat = read_text(folder.join("cpu.stat")).ok()?;
        let time = stat.lines().find_map(|line| line.strip_prefix(key))?;
        let time = time.parse::<u64>().ok()?.saturating_mul(unit);
        Some((cgroup.to_string_lossy().into(), time))
    });
    Some(each.collect())
}

/// The nanoseconds for which a thread has run, and has waited for a processor.
fn schedule(pid: u32, thread: &str) -> Option<[u64; 2]> {
    let text = read_text(format!("/proc/{pid}/task/{thread}/schedstat")).ok()?;
    let mut numbers = text.split(' ').map(|word| word.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}

/// What one process's counters were at the last look.
#[derive(Default)]
pub struct Counters {
    /// Its main thread and its busiest, each with its [`schedule`], and when they were chosen.
    threads: BTreeMap<String, Option<[u64; 2]>>,
    chosen: Option<u64>,
    /// They are read only while something holds it up.
    cgroups: BTreeMap<String, u64>,
    faults: u64,
}

impl Counters {
    fn choose_threads(&mut self, pid: u32, has_several: bool) {
        let all = has_several.then(|| names_in(format!("/proc/{pid}/task")));
        let all = all.into_iter().flatten().take(SEARCH.1);
        let busiest = all.max_by_key(|id| schedule(pid, id).map(|[ran, queued]| ran + queued));
        let chosen = busiest.into_iter().chain([pid.to_string()]);
        let before = std::mem::take(&mut self.threads);
        self.threads =
            (chosen.map(|id| (id.clone(), before.get(&id).copied().flatten()))).collect();
    }

    /// `elapsed` is 0 at the first look. `is_starved` says that it wants a processor and has had none.
    pub fn update(
        &mut self,
        stat: &Stat,
        (now, elapsed): (u64, u64),
        is_starved: bool,
    ) -> Option<Delay> {
        let pid = stat.pid as u32;
        if self.chosen.is_none_or(|then| now - then >= SEARCH.0) {
            self.choose_threads(pid, stat.num_threads > 1);
            self.chosen = Some(now);
        }
        let rises = self.threads.iter_mut().filter_map(|(id, last)| {
            let new = schedule(pid, id)?;
            let old = last.replace(new).unwrap_or(new);
            Some([0, 1].map(|at| new[at].saturating_sub(old[at])))
        });
        let busiest = rises.max_by_key(|[ran, queued]| ran + queued);
        let (queued, is_notable) = (busiest.map(|own| own[1]), |time| time > elapsed / NOTABLE);
        let is_held = is_starved || queued.is_none_or(is_notable);
        let cgroups = is_held.then(|| throttling(pid)).flatten();
        let before = std::mem::replace(&mut self.cgroups, cgroups.unwrap_or_default());
        let rises = (self.cgroups.iter()).filter_map(|(path, time)| {
            Some((time.saturating_sub(*before.get(path)?), path.clone()))
        });
        let (throttled_ns, cgroup) = (rises.max().filter(|most| most.0 > 0)).unwrap_or_default();
        let delay = Delay {
            pid,
            ran_ns: busiest.map_or(0, |own| own[0]),
            queued_ns: queued.unwrap_or(throttled_ns.min(elapsed)),
            throttled_ns,
            cgroup,
            blocked_ns: if stat.state == 'D' { elapsed } else { 0 },
            faults: (stat.majflt).saturating_sub(std::mem::replace(&mut self.faults, stat.majflt)),
        };
        let longest = (delay.ran_ns + delay.queued_ns)
            .max(throttled_ns)
            .max(delay.blocked_ns);
        (elapsed > 0 && (is_notable(longest) || delay.faults > 0)).then_some(delay)
    }
}
