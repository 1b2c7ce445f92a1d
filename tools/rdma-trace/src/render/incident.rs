// SPDX-License-Identifier: GPL-2.0

//! The findings as people read them: each incident once, and what many hosts share in one line.

use rdma_trace_analysis::{units, Finding, Report, Severity};
use std::collections::HashMap;

/// A finding, and the other hosts that have one like it.
pub struct Line<'a> {
    pub finding: &'a Finding,
    report: &'a Report,
    is_fleet: bool,
    others: Vec<&'a str>,
}

impl Line<'_> {
    /// Its connection, and among several hosts its host.
    pub fn title(&self) -> String {
        let title = self.finding.connection.title();
        match self.is_fleet {
            true => format!("{title} on {}", self.report.host),
            false => title,
        }
    }

    pub fn span(&self) -> String {
        super::span(self.finding, self.report)
    }

    /// A sentence on the other hosts, if there are any.
    pub fn elsewhere(&self) -> Option<String> {
        let (count, names) = (
            self.others.len() as u64,
            self.others.iter().map(|&name| name.into()),
        );
        (count > 0).then(|| {
            format!(
                "The same on {}: {}.",
                units::count(count, "more host"),
                units::list(names)
            )
        })
    }

    /// All of it in one paragraph, for an effect or a note.
    pub fn brief(&self) -> String {
        let Finding { summary, alike, .. } = self.finding;
        let more = (*alike > 0)
            .then(|| format!("The same happened {}.", units::count(*alike, "more time")));
        let sentences = [format!("{}: {summary}", self.title())]
            .into_iter()
            .chain(more)
            .chain(self.elsewhere());
        Vec::from_iter(sentences).join(" ")
    }
}

pub struct Incident<'a> {
    pub root: Line<'a>,
    pub effects: Vec<Line<'a>>,
}

/// The incidents that are problems, and those that are notes, in order. With `folds`, those that
/// differ only in their host are told as the first.
pub fn all(reports: &[Report], folds: bool) -> [Vec<Incident<'_>>; 2] {
    let (mut incidents, mut roots, mut effects) =
        (Vec::<Incident>::new(), HashMap::new(), HashMap::new());
    let mut current = 0;
    for (finding, report) in super::ordered(reports) {
        let line = Line {
            finding,
            report,
            is_fleet: reports.len() > 1,
            others: Vec::new(),
        };
        let likeness = (
            finding.kind,
            finding.reason,
            finding.connection.kind.name(),
            finding.severity.label(),
        );
        let is_elsewhere = |first: &Line| folds && first.report.host != report.host;
        let first = match finding.caused_by {
            None => {
                // Hosts that each point at themselves have the same trouble, and so do those with one suspect.
                let suspect = finding
                    .suspect
                    .as_ref()
                    .filter(|&suspect| *suspect != report.host);
                current = *roots.entry((likeness, suspect)).or_insert(incidents.len());
                match incidents
                    .get_mut(current)
                    .filter(|known| is_elsewhere(&known.root) && known.root.report.overlaps(report))
                {
                    Some(known) => &mut known.root,
                    None => {
                        current = incidents.len();
                        incidents.push(Incident {
                            root: line,
                            effects: Vec::new(),
                        });
                        continue;
                    }
                }
            }
            Some(_) => {
                let known = &mut incidents[current].effects;
                let at = *effects.entry((current, likeness)).or_insert(known.len());
                if !known.get(at).is_some_and(is_elsewhere) {
                    known.push(line);
                    continue;
                }
                &mut known[at]
            }
        };
        if first.others.last() != Some(&&*report.host) {
            first.others.push(&report.host);
        }
    }
    let notes = incidents
        .split_off(incidents.partition_point(|own| own.root.finding.severity != Severity::Note));
    [incidents, notes]
}
