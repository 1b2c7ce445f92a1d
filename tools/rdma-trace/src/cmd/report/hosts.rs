// SPDX-License-Identifier: GPL-2.0

//! Reads the recordings of any number of hosts, one at a time.

use crate::output::warn;
use crate::render::MAX_HOSTS;
use crate::watch::Watch;
use anyhow::{ensure, Context, Result};
use rdma_trace_analysis::{units, Report, Timeline};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The files that are named, and those in the directories that are.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let name = path.display();
        let entries = path
            .read_dir()
            .with_context(|| format!("cannot read {name}"))?;
        let mut found: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        let is_hidden = |file: &Path| file_name(file).starts_with('.');
        // A FIFO would be waited for. A link that leads nowhere is kept, to be named as left out.
        found.retain(|file| (file.is_file() || !file.exists()) && !is_hidden(file));
        // The page, and the messages of the commands that recorded, may lie beside the recordings.
        let is_recording = |file: &PathBuf| file_name(file).contains(".dat");
        if found.iter().any(is_recording) {
            found.retain(is_recording);
        }
        ensure!(
            !found.is_empty(),
            "{name} holds no recording: make some with rdma-trace record -o {name}"
        );
        found.sort();
        files.append(&mut found);
    }
    Ok(files)
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

#[derive(Default)]
pub struct Hosts {
    pub reports: Vec<Report>,
    /// One for each report. It is empty unless the page can have a use for it.
    pub timelines: Vec<Timeline>,
    /// Why each of the other files was left out.
    pub unreadable: Vec<String>,
    files: Vec<PathBuf>,
}

impl Hosts {
    /// Goes on without a recording that cannot be read, unless it is the only one.
    pub fn unless_alone<T>(&mut self, result: Result<T>, is_alone: bool) -> Result<Option<T>> {
        match result {
            Err(error) if !is_alone => {
                self.unreadable.push(format!("Left out: {error:#}."));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Keeps the conclusions of a recording that has been read, with at most `most` untraced QPs.
    pub fn add(&mut self, path: &Path, mut watch: Watch, most: usize, wants_timeline: bool) {
        let mut report = watch.report();
        report.packets.truncate(most);
        report.packets.shrink_to_fit();
        let troubled = self
            .reports
            .iter()
            .filter(|report| !report.findings.is_empty());
        let is_drawn = self.reports.len() < MAX_HOSTS
            || (!report.findings.is_empty() && troubled.take(MAX_HOSTS).count() < MAX_HOSTS);
        let timeline = std::mem::take(watch.analysis.timeline());
        self.timelines.push(
            Some(timeline)
                .filter(|_| wants_timeline || is_drawn)
                .unwrap_or_default(),
        );
        self.reports.push(report);
        self.files.push(path.into());
    }

    /// Names the recordings that are judged alone, as they have no time in common with another.
    pub fn warn_of_loners(&self) {
        let reports = || self.reports.iter().enumerate();
        let is_alone = |(at, own): &(usize, &Report)| {
            reports().all(|(other, theirs)| other == *at || !own.overlaps(theirs))
        };
        let names = units::list(reports().filter(is_alone).map(|(_, own)| own.host.clone()));
        if self.reports.len() > 1 && !names.is_empty() {
            warn(format_args!(
                "these recordings overlap no other in time, and are judged alone: {names}"
            ));
        }
    }

    /// Tells apart the recordings of one host, and fails if there is none at all.
    pub fn finish(&mut self) -> Result<()> {
        let reasons = self.unreadable.iter().take(5).cloned().collect::<Vec<_>>();
        ensure!(
            !self.reports.is_empty(),
            "no recording can be read. {}",
            reasons.join(" ")
        );
        let mut counts = HashMap::<_, usize>::new();
        for report in &self.reports {
            *counts.entry(report.host.clone()).or_default() += 1;
        }
        for (report, file) in self.reports.iter_mut().zip(&self.files) {
            if counts[&report.host] > 1 {
                report.host += &format!(" ({})", file.display());
            }
        }
        if self.reports.len() > 1
            && self
                .reports
                .iter()
                .any(|report| report.wall_offset.is_none())
        {
            warn(format_args!(
                "a recording has no date (trace-cmd record --date), so the hosts' times do not compare"
            ));
        }
        Ok(())
    }
}
