// SPDX-License-Identifier: GPL-2.0

//! What each job's processes on this host do, as counters that outlast a process but not the job.

use super::{Families, Value};
use prometheus_client::metrics::MetricType::{Counter, Gauge};
use rdma_trace_analysis::units::SECOND;
use rdma_trace_analysis::{Rank, Report};
use std::collections::{BTreeMap, BTreeSet};

/// As [`Rank::totals`].
type Totals = [f64; 9];

/// A rank that no sample has shown for this long has ended.
const ENDED: u64 = 15 * SECOND;

#[derive(Default)]
pub struct Jobs {
    /// By name, each with the number of its processes.
    totals: BTreeMap<String, (Totals, u64)>,
    /// What the last report had, by the id of the process's connection.
    last: BTreeMap<u64, Totals>,
}

impl Jobs {
    pub fn update(&mut self, report: &Report, limit: usize) {
        let names = BTreeSet::from_iter(report.ranks.iter().map(|rank| &*rank.job.1));
        self.totals
            .retain(|name, _| name == "other" || names.contains(&**name));
        self.totals.values_mut().for_each(|own| own.1 = 0);
        let last = std::mem::take(&mut self.last);
        for rank in &report.ranks {
            let fits = self.totals.len() < limit || self.totals.contains_key(&rank.job.1);
            let name = if fits { &rank.job.1 } else { "other" };
            let (now, (totals, count)) =
                (rank.totals(), self.totals.entry(name.into()).or_default());
            let before = last.get(&rank.process.id).copied().unwrap_or_default();
            *totals = std::array::from_fn(|at| totals[at] + (now[at] - before[at]).max(0.0));
            *count += u64::from(rank.watched.1.saturating_add(ENDED) >= report.end);
            self.last.insert(rank.process.id, now);
        }
    }

    pub fn add_to(&self, all: &mut Families) {
        let each = |value: fn(&(Totals, u64)) -> u64| {
            let jobs = self.totals.iter();
            jobs.map(move |(name, own)| (vec![name.clone()], Value::Count(value(own))))
        };
        all.add(
            ("job_ranks", Gauge, &["job_name"]),
            "A job's processes on this host that use RDMA. It is named by its Slurm job, pod, container or program.",
            each(|own| own.1),
        );
        all.add(
            ("job_packets", Counter, &["job_name"]),
            "The packets that they sent and received.",
            each(|own| own.0[0] as u64),
        );
        all.add(
            ("job_bytes", Counter, &["job_name"]),
            "The bytes of those that are traced.",
            each(|own| own.0[1] as u64),
        );
        let states = self.totals.iter().flat_map(|(name, (totals, _))| {
            let states = Rank::STATES.into_iter().zip(&totals[2..]);
            states.map(|(state, ns)| {
                (
                    vec![name.clone(), state.into()],
                    Value::Real(ns / SECOND as f64),
                )
            })
        });
        all.add(
            ("job_seconds", Counter, &["job_name", "state"]),
            "Their time. If they are traced it is split into computing, polling, peer and wire. Beside that it is queued, throttled or blocked.",
            states,
        );
    }
}
