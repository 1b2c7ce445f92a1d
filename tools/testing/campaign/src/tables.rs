// SPDX-License-Identifier: GPL-2.0

//! The results of a campaign, as reStructuredText tables for the manual.

use crate::answer::Verdict;
use crate::cause::{Grade, TARGETS};
use crate::judge::{Outcome, Run};
use crate::plan::without_variant;
use std::collections::BTreeMap;

const OUTCOMES: [(Outcome, &str); 6] = [
    (Outcome::Suffered, "a fault, and the workload suffered"),
    (Outcome::Undecided, "a fault, and the account is undecided"),
    (Outcome::Unharmed, "a fault that did the workload no harm"),
    (Outcome::Deliberate, "a deliberate act"),
    (Outcome::NoFault, "no fault"),
    (Outcome::BusyHost, "no fault, but a busy host"),
];

/// Returns a table whose first row is its heading.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let line = |cells: &[String]| {
        let padded = cells
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{cell:width$}"));
        padded.collect::<Vec<_>>().join(" ").trim_end().to_string() + "\n"
    };
    let rule = line(
        &widths
            .iter()
            .map(|&width| "=".repeat(width))
            .collect::<Vec<_>>(),
    );
    let body: String = rows[1..].iter().map(|row| line(row)).collect();
    format!("{rule}{}{rule}{body}{rule}", line(&rows[0]))
}

fn heading(titles: &[&str]) -> Vec<String> {
    titles.iter().map(|title| title.to_string()).collect()
}

fn verdicts(title: &str, runs: &[&Run]) -> Vec<String> {
    let count = |verdict| {
        runs.iter()
            .filter(|run| run.answer.verdict == verdict)
            .count()
    };
    let counts = [Verdict::Healthy, Verdict::Unknown, Verdict::Problems].map(count);
    let numbers = [runs.len()]
        .into_iter()
        .chain(counts)
        .map(|n| n.to_string());
    [title.to_string()].into_iter().chain(numbers).collect()
}

fn suffered(runs: &[Run]) -> impl Iterator<Item = &Run> {
    runs.iter().filter(|run| run.outcome() == Outcome::Suffered)
}

fn suffered_by(runs: &[Run], title: &str, choice: fn(&Run) -> &str) -> String {
    let (mut groups, mut all) = (BTreeMap::<_, [usize; 5]>::new(), [0; 5]);
    for run in suffered(runs) {
        groups.entry(without_variant(choice(run))).or_default()[run.grade() as usize] += 1;
        all[run.grade() as usize] += 1;
    }
    let mut rows = vec![heading(&[
        title, "named", "open", "missed", "split", "wrong",
    ])];
    for (name, counts) in groups.into_iter().chain([("all", all)]) {
        let counts = counts.map(|count| count.to_string());
        rows.push([&[name.into()], &counts[..]].concat());
    }
    table(&rows)
}

/// Whether enough causes were right and few enough wrong, and a sentence on that. None if so few
/// runs suffered that a single wrong one would decide.
pub fn meets_targets(runs: &[Run]) -> Option<(bool, String)> {
    let count = |test: fn(Grade) -> bool| suffered(runs).filter(|run| test(run.grade())).count();
    let (all, right) = (count(|_| true), count(|grade| grade <= Grade::Open));
    let (wrong, (least, most)) = (count(|grade| grade == Grade::Wrong), TARGETS);
    let is_met = 100 * right >= least * all && 100 * wrong <= most * all;
    let sentence = format!(
        "of {all} runs that suffered, {right} have one true root (at least {least}% must), and \
         {wrong} a wrong one (at most {most}% may)"
    );
    (most * all >= 100).then_some((is_met, sentence))
}

fn counts(runs: &[Run]) -> String {
    let tally = |bounded: bool| {
        let has_bound = |run: &&Run| {
            let range = run.account.operations.as_ref();
            range.is_some_and(|range| (*range.end() < u64::MAX) == bounded)
        };
        let results: Vec<_> = runs
            .iter()
            .filter(has_bound)
            .filter_map(Run::counts_agree)
            .collect();
        let agreeing = results.iter().filter(|&&agrees| agrees).count();
        format!("{agreeing} of {}", results.len())
    };
    format!(
        "Operations: as the workload counted in {} runs; no fewer than its lower bound in {}.\n",
        tally(true),
        tally(false)
    )
}

pub fn render(runs: &[Run]) -> String {
    let mut rows = vec![heading(&[
        "what happened",
        "runs",
        "healthy",
        "unknown",
        "problems",
    ])];
    for (outcome, title) in OUTCOMES {
        let runs: Vec<_> = runs.iter().filter(|run| run.outcome() == outcome).collect();
        rows.push(verdicts(title, &runs));
    }
    [
        table(&rows),
        counts(runs),
        "The runs that suffered:\n".into(),
        suffered_by(runs, "fault", |run| &run.plan.fault),
        suffered_by(runs, "workload", |run| &run.plan.workload),
        suffered_by(runs, "subcommand", |run| &run.plan.subcommand),
    ]
    .join("\n")
}
