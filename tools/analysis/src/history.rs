// SPDX-License-Identifier: GPL-2.0

//! What happened before anything watched, by the kernel log's backlog and by the counters.

use crate::diagnosis::{Finding, Victims};
use crate::subsystems::device::adapters;
use crate::subsystems::log::{self, KernelWarning, Line, Meaning, Speakers};
use crate::units::{self, count, duration, SECOND};
use procfs_core::process::{MountStat, MountStats};
use procfs_core::FromRead;
use rdma_trace_host::{devices::Budget, kmsg::Log, Sampler};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io;

/// Lines about one thing that are further apart than this tell of two troubles. It is longer than a
/// host waits between two attempts to connect, or an NFS client between two complaints.
const GAP: u64 = 200 * SECOND;
const MAX_RECORDS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Witness {
    KernelLog,
    Counters,
    #[default]
    Serve,
}

/// One trouble. `serve` stores these, so the names are a file format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Earlier {
    pub source: Witness,
    /// Nanoseconds since 1970. The counters tell only that it was at some time between the two.
    pub start_wall_ns: u64,
    pub end_wall_ns: u64,
    /// Whether it was seen to end.
    pub ended: bool,
    pub reason: Option<String>,
    pub about: String,
    pub summary: String,
    #[serde(flatten)]
    pub victims: Victims,
    pub recordings: Vec<String>,
}

impl Earlier {
    /// An incident, from its root and its effects.
    pub fn of(root: &Finding, effects: &[&Finding], wall_offset: u64) -> Self {
        let all = || effects.iter().copied().chain([root]);
        let wall = |time: Option<u64>| time.unwrap_or(0).saturating_add(wall_offset);
        Self {
            source: Witness::Serve,
            start_wall_ns: wall(all().map(|own| own.time).min()),
            end_wall_ns: wall(all().map(|own| own.end).max()),
            ended: all().all(|own| !own.active),
            reason: Some(root.reason.into()),
            about: root.connection.title(),
            summary: root.summary.clone(),
            victims: root.victims.clone(),
            recordings: Vec::new(),
        }
    }
}

/// The lines of one trouble.
struct Episode {
    start: u64,
    end: u64,
    /// The first that has the gravest meaning.
    line: Line,
    lines: u64,
    recovery: Option<String>,
}

impl Episode {
    fn tell(self, wall_offset: u64) -> Earlier {
        let cause = log::cause(self.line.meaning).unwrap_or(KernelWarning.into());
        let after = duration(self.end - self.start);
        let recovery = self
            .recovery
            .as_ref()
            .map(|text| format!(" It was over after {after}: \"{text}\"."));
        Earlier {
            source: Witness::KernelLog,
            start_wall_ns: self.start.saturating_add(wall_offset),
            end_wall_ns: self.end.saturating_add(wall_offset),
            ended: recovery.is_some(),
            reason: Some(cause.reason().name.into()),
            about: self.line.about().into(),
            summary: log::quote(&self.line, self.lines) + &recovery.unwrap_or_default(),
            ..Earlier::default()
        }
    }
}

/// Each of `lines` comes with its time, in order.
fn episodes(lines: Vec<(u64, Line)>) -> Vec<Episode> {
    let gravity = |line: &Line| Some(line.meaning).filter(|&meaning| meaning != Meaning::Warning);
    let mut by_subject = BTreeMap::<String, Vec<Episode>>::new();
    for (time, line) in lines {
        let own = by_subject.entry(line.about().into()).or_default();
        // A link may be down for any time, and nothing is logged meanwhile.
        let is_open = |last: &&mut Episode| {
            last.recovery.is_none()
                && (time.saturating_sub(last.end) <= GAP || line.meaning == Meaning::Recovered)
        };
        match (own.last_mut().filter(is_open), line.meaning) {
            (Some(last), Meaning::Recovered) => {
                (last.end, last.recovery) = (time.max(last.end), Some(line.text))
            }
            (Some(last), meaning) => {
                (last.end, last.lines) = (time.max(last.end), last.lines + 1);
                if meaning != Meaning::Echo && gravity(&line) > gravity(&last.line) {
                    last.line = line;
                }
            }
            (None, Meaning::Recovered | Meaning::Echo) => {}
            (None, _) => own.push(Episode {
                start: time,
                end: time,
                line,
                lines: 1,
                recovery: None,
            }),
        }
    }
    by_subject.into_values().flatten().collect()
}

/// The troubles in the kernel log that began before the time `until`.
pub fn from_log(until: u64, wall_offset: u64) -> io::Result<Vec<Earlier>> {
    let (mut speakers, mut lines) = (Speakers::default(), Vec::new());
    Log::with_backlog()?.read(MAX_RECORDS, |record| {
        lines.extend(speakers.line(&record, 0).map(|line| (record.time, line)));
    });
    let earlier = episodes(lines).into_iter().filter(|own| own.start < until);
    Ok(earlier.map(|own| own.tell(wall_offset)).collect())
}

fn counted(about: String, summary: String, (start_wall_ns, end_wall_ns): (u64, u64)) -> Earlier {
    Earlier {
        source: Witness::Counters,
        start_wall_ns,
        end_wall_ns,
        about,
        summary,
        ..Earlier::default()
    }
}

/// RPC over RDMA sends a request again only on a new connection.
fn of_mount(mount: MountStat, now: u64) -> Option<Earlier> {
    let stats = mount.statistics.filter(|own| {
        own.opts
            .iter()
            .any(|option| option.starts_with("proto=rdma"))
    })?;
    let resent = stats
        .per_op_stats
        .values()
        .filter(|own| own.transmissions > own.operations);
    let requests: u64 = resent
        .clone()
        .map(|own| own.transmissions - own.operations)
        .sum();
    let waited = resent
        .map(|own| own.cum_queue_time.as_nanos() as u64)
        .max()?;
    let summary = format!(
        "Its connection broke under its requests, and {} sent again. Requests of that kind have waited {} in all \
         to be sent.",
        count(requests, "request") + if requests == 1 { " was" } else { " were" },
        duration(waited)
    );
    let about = format!("NFS mount {}", mount.mount_point.display());
    Some(counted(
        about,
        summary,
        (now.saturating_sub(stats.age.as_nanos() as u64), now),
    ))
}

/// What the counters of the NFS mounts and of the devices have counted, up to the time `now`.
pub fn from_counters(now: u64, wall_offset: u64) -> Vec<Earlier> {
    let now = now.saturating_add(wall_offset);
    let mounts = MountStats::from_file("/proc/self/mountstats").map_or(Vec::new(), |all| all.0);
    let sample = Sampler::new(Vec::new(), Budget::Counters).sample(now, true);
    let of_device = |(name, totals): (&String, _)| {
        let excess = adapters::excesses(totals, now - wall_offset).map(|own| own.words);
        let summary = format!(
            "Its counters of trouble stand at: {}.",
            Some(units::list(excess)).filter(|all| !all.is_empty())?
        );
        Some(counted(
            format!("device {name}"),
            summary,
            (wall_offset, now),
        ))
    };
    let mounts = mounts.into_iter().filter_map(|mount| of_mount(mount, now));
    mounts
        .chain(sample.totals.iter().filter_map(of_device))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_is_one_trouble_from_its_first_line_to_its_recovery() {
        let lines = [
            (1, "nvme0", Meaning::Echo),
            (10, "nvme0", Meaning::Warning),
            (11, "nvme0", Meaning::Lost),
            (12, "mlx5_0", Meaning::LinkDown),
            (20, "nvme0", Meaning::Echo),
            (43, "nvme0", Meaning::Recovered),
            (50, "nvme0", Meaning::Warning),
            (900, "nvme0", Meaning::Warning),
            (912, "mlx5_0", Meaning::Recovered),
        ];
        let line = |(second, subject, meaning): (u64, &str, _)| {
            (
                second * SECOND,
                Line {
                    subject: subject.into(),
                    meaning,
                    ..Line::default()
                },
            )
        };
        let told = episodes(lines.map(line).into())
            .into_iter()
            .map(|own| own.tell(0));
        let brief = |own: Earlier| {
            let [start, end] = [own.start_wall_ns, own.end_wall_ns].map(|time| time / SECOND);
            format!(
                "{} {} {start}-{end} {}",
                own.about,
                own.reason.unwrap(),
                own.ended
            )
        };
        let expected = [
            "mlx5_0 link_down 12-912 true",
            "nvme0 connection_lost 10-43 true",
            "nvme0 kernel_warning 50-50 false",
            "nvme0 kernel_warning 900-900 false",
        ];
        assert_eq!(Vec::from_iter(told.map(brief)), expected);
    }
}
