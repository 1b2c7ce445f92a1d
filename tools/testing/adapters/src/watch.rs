// SPDX-License-Identifier: GPL-2.0

//! The real sampler and analysis on a stand-in, in simulated time.

use crate::Host;
use rdma_trace_analysis::units::{MILLISECOND, SECOND};
use rdma_trace_analysis::{light, Analysis, Report, Settings};
use rdma_trace_host::devices::{Budget, Watcher};
use rdma_trace_host::inventory::System;
use rdma_trace_host::sample::{Sample, FORMAT};
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Stuck,
    Record,
    Serve,
    Light,
}

impl Mode {
    /// The time between two of its samples.
    pub fn interval(self) -> u64 {
        match self {
            Self::Stuck => 400 * MILLISECOND,
            Self::Record => 500 * MILLISECOND,
            Self::Serve => SECOND,
            Self::Light => 2 * SECOND,
        }
    }
}

pub struct Watch {
    pub host: Host,
    mode: Mode,
    watcher: Watcher,
    analysis: Analysis,
    owners: BTreeSet<u32>,
}

impl Watch {
    /// Takes the first sample.
    pub fn new(host: &Host, mode: Mode) -> Self {
        let settings = Settings {
            max_connections: 10_000,
            stall_after: Settings::DEFAULT_STALL_AFTER,
            mode: rdma_trace_analysis::Mode::Health,
        };
        let budget = if mode == Mode::Light {
            Budget::Light
        } else {
            Budget::Full
        };
        let mut watch = Self {
            host: host.clone(),
            mode,
            watcher: Watcher::new(Arc::new(host.clone()), budget),
            analysis: Analysis::new(&Default::default(), settings),
            owners: BTreeSet::new(),
        };
        watch.analysis.host = format!("node{}", host.state().number);
        watch.sample(true);
        watch
    }

    pub fn sample(&mut self, whole: bool) -> Sample {
        let mut sample = Sample::default();
        self.watcher.look(whole, &[], &mut sample).unwrap();
        let host = self.host.state();
        if whole {
            sample.format = FORMAT;
            sample.system = Some(System {
                kernel: "6.8.0".into(),
                memlock: u64::MAX,
                job_memlock: None,
            });
        }
        // The processes are not real, so this stands in for their sampler.
        let gone = std::mem::replace(&mut self.owners, sample.adapter_users.clone());
        let activity = |pid: &u32| match self.owners.contains(pid) {
            true if host.stopped.contains(pid) => "stopped",
            true => "running",
            false => "gone",
        };
        let changed = gone
            .union(&self.owners)
            .filter(|pid| whole || !gone.contains(pid) || activity(pid) != "running");
        sample.put(
            "owners",
            changed
                .map(|pid| json!({"pid": pid, "name": "rank", "activity": activity(pid)}))
                .collect(),
        );
        if self.mode == Mode::Light {
            light::mark(&mut sample);
        }
        self.analysis.sample(host.now, sample.clone());
        sample
    }

    pub fn wait(&mut self, seconds: f64) -> &mut Self {
        let interval = self.mode.interval();
        for _ in 0..(seconds * SECOND as f64 / interval as f64).ceil() as u64 {
            self.host.state().advance(interval);
            self.sample(false);
        }
        self
    }

    pub fn report(&mut self) -> Report {
        if matches!(self.mode, Mode::Serve | Mode::Light) {
            self.analysis.expire(5 * SECOND, 300 * SECOND);
        }
        let mut report = self.analysis.report();
        report.wall_offset = Some(0);
        report
    }

    /// The reason and the subject of each incident, with a `!` if it goes on.
    pub fn said(&mut self) -> String {
        let report = self.report();
        let roots = report.roots().map(|own| {
            format!(
                "{} {}{}",
                own.reason,
                own.connection.name,
                if own.active { "!" } else { "" }
            )
        });
        Vec::from_iter(roots).join(", ")
    }
}
