// SPDX-License-Identifier: GPL-2.0

//! Holds what rdma-trace said against the workload's account.

use crate::account::Account;
use crate::answer::{Answer, Root, Verdict};
use crate::catalogue::NOWHERE;
use crate::cause::{grade, Grade};
use crate::plan::{Plan, LIGHT, NONE};
use std::collections::BTreeSet;
use std::fmt;

/// The workload and rdma-trace time a wait at different places. Within this share of the threshold,
/// either way, a wait is neither a stall nor none.
const MARGIN: f64 = 0.25;

/// How a run went, by its plan and its account.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Suffered,
    /// A wait was within the margin, the harm came before the subcommand watched, or the workload
    /// does not time its waits.
    Undecided,
    Unharmed,
    NoFault,
    Deliberate,
    /// There was no fault, and yet the workload waited or its packets came out of sequence.
    BusyHost,
}

pub struct Run {
    pub plan: Plan,
    pub account: Account,
    pub answer: Answer,
}

impl Run {
    pub fn outcome(&self) -> Outcome {
        let (account, threshold) = (&self.account, self.plan.threshold_ms as f64 / 1e3);
        let waited = account.longest_wait >= threshold * (1.0 - MARGIN);
        let stalled = account.longest_watched_wait > threshold * (1.0 + MARGIN);
        match self.plan.fault == NONE {
            _ if self.plan.at == NOWHERE => Outcome::Deliberate,
            true if waited || account.disorder => Outcome::BusyHost,
            true => Outcome::NoFault,
            false if stalled || account.failed_while_watched => Outcome::Suffered,
            false if waited || account.error.is_some() || !account.timed => Outcome::Undecided,
            false => Outcome::Unharmed,
        }
    }

    /// The roots other than that of the bystander's fault.
    fn roots(&self) -> Vec<&Root> {
        let roots = self.answer.roots.iter();
        roots
            .filter(|root| root.reason != self.plan.second_cause)
            .collect()
    }

    pub fn grade(&self) -> Grade {
        grade(&self.plan, &self.roots())
    }

    fn saw_everything(&self) -> bool {
        self.account.watched_from_start && !self.answer.lost_events && self.plan.subcommand != LIGHT
    }

    /// Returns whether the counts of operations agree, if both sides have one.
    pub fn counts_agree(&self) -> Option<bool> {
        let (range, count) = (self.account.operations.as_ref()?, self.answer.operations?);
        // RDS reports success for a dropped operation if the peer acknowledges the message after it.
        let maybe_dropped = self.answer.errors * u64::from(self.plan.counted_as == "rds");
        let agree = count <= *range.end() && count + maybe_dropped >= *range.start();
        (self.saw_everything() && self.plan.bystander == NONE).then_some(agree)
    }

    /// Returns whether `--full` gave other roots or another count. The two recordings end some
    /// milliseconds apart, which may decide a wait that is close to the threshold.
    fn differs_from_full(&self) -> bool {
        let (brief, full) = (&self.answer, self.answer.full.as_deref());
        let roots = |answer: &Answer| BTreeSet::from_iter(answer.roots.clone());
        let decided = !matches!(self.outcome(), Outcome::Undecided | Outcome::BusyHost);
        let whole = full.filter(|full| !full.lost_events && !brief.lost_events);
        whole.is_some_and(|full| {
            let counted = self.account.error.is_none() && !self.account.abandoned;
            decided && roots(full) != roots(brief) || counted && full.operations != brief.operations
        })
    }

    /// Returns the rules that the run breaks.
    pub fn mistakes(&self) -> Vec<&'static str> {
        let (outcome, verdict) = (self.outcome(), self.answer.verdict);
        let (has_second, roots) = (!self.plan.second_cause.is_empty(), self.roots().len());
        let found = roots > 0 || verdict == Verdict::Problems && !has_second;
        let no_fault = outcome == Outcome::NoFault;
        let rules = [
            (
                outcome == Outcome::Suffered && verdict == Verdict::Healthy,
                "healthy, though the workload suffered",
            ),
            (no_fault && found, "a finding without a fault"),
            (
                outcome == Outcome::Deliberate && found,
                "a finding for a deliberate act",
            ),
            (
                has_second && self.answer.roots.len() != roots + 1,
                "the second fault is not one incident of its own",
            ),
            (
                no_fault && verdict == Verdict::Unknown && self.saw_everything(),
                "unknown, though there was no fault and nothing was lost",
            ),
            (
                self.counts_agree() == Some(false),
                "the count of operations is not the workload's",
            ),
            (
                self.plan.fault == NONE && self.account.error.is_some(),
                "the workload failed without a fault",
            ),
            (self.differs_from_full(), "--full gives another answer"),
        ];
        let broken = rules.into_iter().filter(|(broken, _)| *broken);
        broken.map(|(_, rule)| rule).collect()
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (account, answer) = (&self.account, &self.answer);
        write!(
            f,
            "{}: {:?}; waited {:.2} s",
            self.plan,
            self.outcome(),
            account.longest_wait
        )?;
        if !account.watched_from_start {
            write!(f, " ({:.2} s watched)", account.longest_watched_wait)?;
        }
        if account.abandoned {
            write!(f, ", given up")?;
        }
        if let Some(error) = &account.error {
            write!(f, ", {error:?}")?;
        }
        match account.operations.clone().map(|range| range.into_inner()) {
            Some((least, u64::MAX)) => write!(f, ", {least} operations or more")?,
            Some((least, most)) if least < most => write!(f, ", {least} to {most} operations")?,
            Some((count, _)) => write!(f, ", {count} operations")?,
            None => {}
        }
        let roots = answer.roots.iter();
        let roots = Vec::from_iter(roots.map(|root| format!("{}@{}", root.reason, root.place)));
        write!(f, "; said {:?} [{}]", answer.verdict, roots.join(" "))?;
        if self.outcome() == Outcome::Suffered {
            write!(f, ", {:?}", self.grade())?;
        }
        if let Some(count) = answer.operations {
            write!(f, ", {count} operations")?;
        }
        if answer.lost_events {
            write!(f, ", lost events")?;
        }
        if let Some(full) = answer.full.as_ref().filter(|_| self.differs_from_full()) {
            write!(f, "; with --full, {full:?}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::{Healthy, Problems, Unknown};

    fn run(fault: &str, wait: f64, verdict: Verdict) -> Run {
        Run {
            plan: Plan {
                fault: fault.into(),
                threshold_ms: 1000,
                bystander: NONE.into(),
                ..Plan::default()
            },
            account: Account {
                timed: true,
                longest_wait: wait,
                longest_watched_wait: wait,
                watched_from_start: true,
                operations: Some(10..=10),
                ..Account::default()
            },
            answer: Answer {
                verdict,
                roots: Vec::new(),
                operations: Some(10),
                errors: 0,
                lost_events: false,
                full: None,
            },
        }
    }

    #[test]
    fn judges_verdicts() {
        for (fault, wait, outcome, wrong) in [
            ("cut", 1.3, Outcome::Suffered, &[Healthy][..]),
            ("cut", 1.2, Outcome::Undecided, &[]),
            ("cut", 0.8, Outcome::Undecided, &[]),
            ("cut", 0.7, Outcome::Unharmed, &[]),
            (NONE, 0.7, Outcome::NoFault, &[Unknown, Problems]),
            (NONE, 0.8, Outcome::BusyHost, &[]),
        ] {
            for verdict in [Healthy, Unknown, Problems] {
                let run = run(fault, wait, verdict);
                assert_eq!(run.outcome(), outcome, "{run}");
                assert_eq!(
                    run.mistakes().len(),
                    usize::from(wrong.contains(&verdict)),
                    "{run}"
                );
            }
        }
    }

    #[test]
    fn an_error_is_never_healthy_and_needs_a_fault() {
        for fault in ["kill", NONE] {
            let mut run = run(fault, 0.0, Healthy);
            run.account.error = Some("exit 1".into());
            run.account.failed_while_watched = true;
            assert_eq!(run.mistakes().len(), 1, "{run}");
        }
    }

    #[test]
    fn a_second_fault_stays_one_of_its_own_and_an_act_is_none() {
        let mut run = run("cut", 1.3, Problems);
        run.plan.second_cause = "stale_key".into();
        run.answer.roots = vec![Root::new("no_answer", "unknown")];
        assert_eq!(run.mistakes().len(), 1);
        run.answer.roots.push(Root::new("stale_key", "peer"));
        assert_eq!((run.mistakes().len(), run.grade()), (0, Grade::Open));
        run.plan.at = NOWHERE.into();
        assert_eq!(run.mistakes(), ["a finding for a deliberate act"]);
    }

    #[test]
    fn full_must_give_the_same_roots_and_count() {
        let mut run = run("cut", 1.3, Problems);
        run.answer.full = Some(Box::new(run.answer.clone()));
        assert!(run.mistakes().is_empty());
        run.answer.roots = vec![Root::new("no_answer", "unknown")];
        assert_eq!(run.mistakes(), ["--full gives another answer"]);
        run.answer.roots.clear();
        run.answer.full.as_mut().unwrap().operations = Some(9);
        assert_eq!(run.mistakes(), ["--full gives another answer"]);
    }

    #[test]
    fn counts_must_agree_if_all_was_seen() {
        let mut run = run(NONE, 0.0, Healthy);
        run.answer.operations = Some(11);
        assert_eq!((run.counts_agree(), run.mistakes().len()), (Some(false), 1));
        (run.answer.operations, run.answer.errors) = (Some(9), 1);
        assert_eq!(run.counts_agree(), Some(false));
        run.plan.counted_as = "rds".into();
        assert_eq!(run.counts_agree(), Some(true));
        run.answer.lost_events = true;
        assert_eq!((run.counts_agree(), run.mistakes().len()), (None, 0));
    }
}
