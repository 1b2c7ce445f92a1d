// SPDX-License-Identifier: GPL-2.0

//! The oracle: what the workload itself says happened to it. Nothing here comes from rdma-trace.
//!
//! Each line of a run's `output` and `journal` starts with its time in seconds. In `output`, the
//! workload tells of an operation with `status=WORD lat_ns=N [count=N]`. The runner's `journal` has:
//!
//! | event | meaning |
//! |---|---|
//! | `watching`, `unwatched` | the subcommand watched at least from the one to the other |
//! | `started` | the workload was started |
//! | `exited status=N` | it ended by itself |
//! | `abandoned progress=TIME` | it did not, and had not moved since that time |
//! | `waited ns=N` | it says that it waited so long, but not when |
//! | `completed count=N` | it says that so many operations succeeded |
//! | `counters good=N all=N` | the kernel's count of its operations, before and after |
//! | `disorder` | with no fault, a device counted packets out of sequence, or twice |
//! | `counts_some` | it does other operations too, which it does not count |

use anyhow::{Context, Result};
use std::ops::RangeInclusive;
use std::str::FromStr;

/// Times are in seconds.
#[derive(Debug, Default)]
pub struct Account {
    /// The first failure.
    pub error: Option<String>,
    /// Whether a failure came while the subcommand was watching.
    pub failed_while_watched: bool,
    /// Whether it says how long it waited at all.
    pub timed: bool,
    pub longest_wait: f64,
    /// The most that one wait is known to have overlapped with the watching.
    pub longest_watched_wait: f64,
    /// Whether it was still waiting when the run ended.
    pub abandoned: bool,
    /// Whether packets came out of sequence or twice, with no fault.
    pub disorder: bool,
    /// Whether the subcommand was watching before the workload started.
    pub watched_from_start: bool,
    /// How many operations succeeded. This is one number if all went well.
    pub operations: Option<RangeInclusive<u64>>,
}

struct Line<'a> {
    time: f64,
    text: &'a str,
}

impl Line<'_> {
    fn value<T: FromStr>(&self, key: &str) -> Option<T> {
        let mut pairs = self.text.split(' ').filter_map(|word| word.split_once('='));
        pairs.find(|(name, _)| *name == key)?.1.parse().ok()
    }
}

fn lines(file: &str) -> Vec<Line<'_>> {
    let split = file.lines().filter_map(|line| line.split_once(' '));
    split
        .filter_map(|(time, text)| time.parse().ok().map(|time| Line { time, text }))
        .collect()
}

impl Account {
    pub fn parse(journal: &str, output: &str) -> Result<Self> {
        let (journal, mut output) = (lines(journal), lines(output));
        let events = |name: &'static str| {
            (journal.iter()).filter(move |line| line.text.split(' ').next() == Some(name))
        };
        let event = |name| events(name).next();
        let time = |name| {
            let line = event(name).with_context(|| format!("the journal has no \"{name}\""))?;
            anyhow::Ok(line.time)
        };
        let (watching, unwatched) = (time("watching")?, time("unwatched")?);
        let status = event("exited").and_then(|line| line.value::<i32>("status"));
        if status.is_none() {
            output.retain(|line| line.time <= unwatched);
        }
        let mut account = Self {
            watched_from_start: watching <= time("started")?,
            abandoned: status.is_none(),
            disorder: event("disorder").is_some(),
            ..Self::default()
        };

        let mut waits = Vec::new();
        let mut errors = Vec::new();
        let mut successes = 0;
        for line in &output {
            let Some(status) = line.value::<String>("status") else {
                continue;
            };
            waits.extend(
                line.value("lat_ns")
                    .map(|ns: f64| (line.time - ns / 1e9, line.time)),
            );
            match status.as_str() {
                "success" => successes += line.value("count").unwrap_or(1),
                _ => errors.push((line.time, line.text.to_string())),
            }
        }
        if let Some(status) = status.filter(|&status| status != 0) {
            let own = |line: &&Line| {
                line.value::<f64>("lat_ns").is_none() && !line.text.starts_with("rdma-trace:")
            };
            errors.push(match output.iter().rfind(own) {
                Some(line) => (line.time, format!("exit {status}: {}", line.text.trim())),
                None => (time("exited")?, format!("exit {status}")),
            });
        }
        waits
            .extend(event("abandoned").and_then(|line| Some((line.value("progress")?, line.time))));

        for (start, end) in waits {
            account.note_wait(end - start, end.min(unwatched) - start.max(watching));
        }
        for ns in events("waited").filter_map(|line| line.value::<f64>("ns")) {
            let watched = if account.watched_from_start { ns } else { 0.0 };
            account.note_wait(ns / 1e9, watched / 1e9);
        }
        account.failed_while_watched = errors.iter().any(|(time, _)| *time >= watching);
        account.error = errors.into_iter().next().map(|(_, text)| text);

        successes += events("completed")
            .filter_map(|line| line.value::<u64>("count"))
            .sum::<u64>();
        let rise = |key| {
            let mut readings = events("counters").filter_map(|line| line.value::<u64>(key));
            let before = readings.next()?;
            readings.next()?.checked_sub(before)
        };
        // A program that fails or is given up leaves completions that it never told of.
        let range = match (status, rise("good").zip(rise("all"))) {
            (Some(0), _) if event("counts_some").is_some() => successes..=u64::MAX,
            (Some(0), Some((good, all))) => good..=all,
            (Some(0), None) => successes..=successes,
            _ => successes..=u64::MAX,
        };
        account.operations = Some(range).filter(|range| *range != (0..=u64::MAX));
        Ok(account)
    }

    fn note_wait(&mut self, length: f64, watched: f64) {
        self.timed = true;
        self.longest_wait = self.longest_wait.max(length);
        self.longest_watched_wait = self.longest_watched_wait.max(watched);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EARLY: &str = "1 watching\n2 started\n9 unwatched\n";
    const LATE: &str = "2 started\n5 watching\n9 unwatched\n";
    const OUTPUT: &str = "3 ready\n3.5 status=success lat_ns=500000000 count=4\n\
                          5.5 op=w status=success lat_ns=2000000000\n";

    fn account(watch: &str, more: &str, output: &str) -> Account {
        Account::parse(&format!("{watch}{more}"), output).unwrap()
    }

    #[test]
    fn only_the_watched_part_of_a_wait_is_held_against_the_subcommand() {
        let early = account(EARLY, "8 exited status=0", OUTPUT);
        assert_eq!((early.longest_wait, early.longest_watched_wait), (2.0, 2.0));
        assert_eq!((early.error, early.operations), (None, Some(5..=5)));
        let late = account(LATE, "8 exited status=0", OUTPUT);
        assert_eq!((late.longest_wait, late.longest_watched_wait), (2.0, 0.5));
        let unplaced = account(LATE, "8 exited status=0\n9 waited ns=3000000000", "");
        assert_eq!(
            (unplaced.longest_wait, unplaced.longest_watched_wait),
            (3.0, 0.0)
        );
    }

    #[test]
    fn a_wait_that_never_ended_counts() {
        let hung = account(EARLY, "9 abandoned progress=5.5", OUTPUT);
        assert_eq!(hung.longest_watched_wait, 3.5);
        assert_eq!(hung.operations, Some(5..=u64::MAX));
    }

    #[test]
    fn a_failure_is_a_status_or_an_exit_status() {
        let output = "4 status=remote_error lat_ns=5\n";
        assert!(account(EARLY, "8 exited status=0", output).failed_while_watched);
        assert!(!account(LATE, "8 exited status=0", output).failed_while_watched);
        let exited = account(
            EARLY,
            "8 exited status=1",
            "4 no route\n5 rdma-trace: wrote\n",
        );
        assert_eq!(exited.error.as_deref(), Some("exit 1: no route"));
    }

    #[test]
    fn the_kernels_counters_replace_the_programs_count() {
        let more = "0 counters good=10 all=11\n8 exited status=0\n9 counters good=17 all=19";
        assert_eq!(account(EARLY, more, OUTPUT).operations, Some(7..=8));
    }
}
