// SPDX-License-Identifier: GPL-2.0

//! Metrics in Prometheus's text format.
//!
//! Queue pairs come and go, so they are summed by device. Label sets beyond a limit are summed
//! into one for each kind, whose target is `other`.

use crate::output::clean;
use rdma_trace_analysis::{Connection, Kind, Regions, Report, Traffic};
use std::collections::BTreeMap;
use std::fmt::{Display, Write};

/// The histograms' bounds are these powers of two, in nanoseconds: from 4 us to 17 s.
const BOUNDS: [u32; 12] = [12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34];

type Labels = (Kind, String);

pub struct Metrics {
    series: BTreeMap<Labels, Traffic>,
    limit: usize,
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn family<V: Display>(
        &mut self,
        (name, kind, help): (&str, &str, &str),
        samples: impl IntoIterator<Item = (String, V)>,
    ) {
        let _ = writeln!(self.0, "# HELP rdma_trace_{name} {help}");
        let _ = writeln!(self.0, "# TYPE rdma_trace_{name} {kind}");
        for (rest, value) in samples {
            let _ = writeln!(self.0, "rdma_trace_{name}{rest} {value}");
        }
    }
}

fn escape(value: &str) -> String {
    clean(value).replace('\\', "\\\\").replace('"', "\\\"")
}

fn braces((kind, target): &Labels, more: &str) -> String {
    let kind = serde_json::json!(kind);
    format!("{{kind={kind},target=\"{}\"{more}}}", escape(target))
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

impl Metrics {
    pub fn new(limit: usize) -> Self {
        let series = BTreeMap::new();
        Self { series, limit }
    }

    fn labels(&self, kind: Kind, target: &str) -> Labels {
        let own = (kind, target.into());
        let fits = self.series.len() < self.limit || self.series.contains_key(&own);
        if fits {
            own
        } else {
            (kind, "other".into())
        }
    }

    fn labels_of(&self, connection: &Connection) -> Labels {
        self.labels(
            connection.kind,
            connection.device.as_ref().unwrap_or(&connection.name),
        )
    }

    pub fn add(&mut self, connection: &Connection, traffic: &Traffic) {
        let labels = self.labels_of(connection);
        self.series.entry(labels).or_default().add(traffic);
    }

    pub fn render(&self, report: &Report) -> String {
        let mut page = Page::default();
        self.traffic(&mut page);
        self.outstanding(&mut page, report);
        self.regions(&mut page, report);

        let mut findings = BTreeMap::<_, u64>::new();
        for finding in &report.findings {
            *findings
                .entry(format!("{{finding=\"{}\"}}", finding.kind))
                .or_default() += 1;
        }
        page.family(
            (
                "findings",
                "gauge",
                "Findings on the connections now followed.",
            ),
            findings,
        );

        let coverage = &report.coverage;
        for (name, help, value) in [
            ("events_total", "Events read.", coverage.events),
            (
                "lost_events_total",
                "Events that the ring buffer lost.",
                coverage.lost,
            ),
            (
                "evicted_requests_total",
                "Outstanding requests that were forgotten.",
                coverage.evicted,
            ),
            (
                "untracked_events_total",
                "Events beyond --max-connections.",
                coverage.untracked,
            ),
        ] {
            page.family((name, "counter", help), [(String::new(), value)]);
        }
        let losses = coverage.module_losses.iter();
        page.family(
            (
                "module_losses_total",
                "counter",
                "What the module missed, evicted or truncated.",
            ),
            losses.map(|(name, count)| (format!("{{counter=\"{}\"}}", escape(name)), count)),
        );
        page.family(
            (
                "blind_spots",
                "gauge",
                "Things that could not be watched; see rdma-trace doctor.",
            ),
            [(String::new(), coverage.caveats.len())],
        );
        page.0
    }

    fn traffic(&self, page: &mut Page) {
        let mut counter = |name, help, value: fn(&Traffic) -> u64| {
            let samples = self.series.iter().map(|(l, t)| (braces(l, ""), value(t)));
            page.family((name, "counter", help), samples);
        };
        counter("operations_total", "Requests that completed well.", |t| {
            t.ops
        });
        counter("receives_total", "Messages received.", |t| t.receives);
        counter("bytes_total", "Bytes sent and received.", |t| t.bytes);
        counter(
            "errors_total",
            "Errors, without the flushes that follow them.",
            |t| t.errors,
        );
        counter("flushes_total", "Requests flushed or cancelled.", |t| {
            t.flushes
        });

        let mut samples = Vec::new();
        for (labels, Traffic { latency, .. }) in &self.series {
            let bounds =
                BOUNDS.map(|power| (seconds(1 << power).to_string(), latency.below(1 << power)));
            for (bound, count) in bounds.into_iter().chain([("+Inf".into(), latency.count)]) {
                let labels = braces(labels, &format!(",le=\"{bound}\""));
                samples.push((format!("_bucket{labels}"), count as f64));
            }
            samples.push((format!("_sum{}", braces(labels, "")), seconds(latency.sum)));
            samples.push((
                format!("_count{}", braces(labels, "")),
                latency.count as f64,
            ));
        }
        page.family(
            (
                "latency_seconds",
                "histogram",
                "From submission to completion.",
            ),
            samples,
        );
    }

    fn outstanding(&self, page: &mut Page, report: &Report) {
        let mut sums: BTreeMap<_, _> = self.series.keys().map(|l| (l.clone(), (0, 0))).collect();
        for row in &report.connections {
            if let Some(waiting) = &row.waiting {
                let (count, age) = sums.entry(self.labels_of(&row.connection)).or_default();
                (*count, *age) = (*count + waiting.count, waiting.age_ns.max(*age));
            }
        }
        page.family(
            ("in_flight", "gauge", "Requests outstanding."),
            sums.iter().map(|(labels, sum)| (braces(labels, ""), sum.0)),
        );
        page.family(
            (
                "oldest_request_seconds",
                "gauge",
                "The age of the oldest outstanding request.",
            ),
            sums.iter()
                .map(|(labels, sum)| (braces(labels, ""), seconds(sum.1))),
        );
    }

    fn regions(&self, page: &mut Page, report: &Report) {
        let mut counter = |name, help, value: fn(&Regions) -> f64| {
            let mut sums = BTreeMap::<_, f64>::new();
            for regions in &report.regions {
                let labels = braces(&self.labels(Kind::Nfs, &regions.peer), "");
                *sums.entry(labels).or_default() += value(regions);
            }
            page.family((name, "counter", help), sums);
        };
        counter(
            "mrs_created_total",
            "NFS/RDMA memory regions created.",
            |r| r.created as f64,
        );
        counter(
            "mr_starvations_total",
            "Shortages of memory regions.",
            |r| r.starvations as f64,
        );
        counter("mr_starved_seconds_total", "Time without them.", |r| {
            seconds(r.starved_ns)
        });
        counter("recoveries_total", "Reconnects after a failure.", |r| {
            r.recoveries as f64
        });
        counter("recovery_seconds_total", "Time spent reconnecting.", |r| {
            seconds(r.down_ns)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_sets_are_bounded_and_escaped() {
        let mut metrics = Metrics::new(2);
        let one = Traffic {
            ops: 1,
            ..Traffic::default()
        };
        for name in ["a\"\\\n", "b", "c", "d", "b"] {
            let connection = Connection {
                name: name.into(),
                ..Connection::default()
            };
            metrics.add(&connection, &one);
        }
        let mut page = Page::default();
        metrics.traffic(&mut page);
        let lines = page
            .0
            .lines()
            .filter_map(|l| l.strip_prefix("rdma_trace_operations_total"));
        assert_eq!(
            lines.collect::<Vec<_>>(),
            [
                r#"{kind="nfs",target="a\"\\\\x0a"} 1"#,
                r#"{kind="nfs",target="b"} 2"#,
                r#"{kind="nfs",target="other"} 2"#
            ]
        );
    }
}
