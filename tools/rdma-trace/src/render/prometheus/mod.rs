// SPDX-License-Identifier: GPL-2.0

//! Metrics for Prometheus.
//!
//! Queue pairs come and go, so they are summed by device. Label sets beyond a limit are summed
//! into one for each kind, whose target is `other`.

mod adapters;
mod host;
mod jobs;
mod requests;

pub use host::{Recording, Recordings};

use crate::output::clean;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{prometheus_text, DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;
use rdma_trace_analysis::units::SECOND;
use rdma_trace_analysis::{subsystems, Connection, Histogram, Kind, Provider, Report};
use rdma_trace_analysis::{Severity, Traffic, Verdict};
use rdma_trace_host::sample::Sample;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub const PREFIX: &str = "rdma_trace";
/// The histograms' bounds are these powers of two, in nanoseconds: from 4 us to 17 s.
const BOUNDS: [u32; 12] = [12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34];
/// How long a finding or a blind spot that has ended is still shown, so that a scrape sees it.
const RECENT: u64 = 60 * SECOND;
const BY_TARGET: &[&str] = &["kind", "target"];

type Target = (Kind, String);

#[derive(Debug)]
enum Value {
    Count(u64),
    Real(f64),
    Latency(Histogram),
}

/// A metric and its series, each with the values of `labels`.
#[derive(Debug)]
pub struct Family {
    /// Without the prefix, and without a counter's `_total`.
    pub name: &'static str,
    pub kind: MetricType,
    pub labels: &'static [&'static str],
    pub help: &'static str,
    series: Vec<(Vec<String>, Value)>,
}

#[derive(Debug, Default)]
pub struct Families(pub Vec<Family>);

impl Families {
    fn add(
        &mut self,
        (name, kind, labels): (&'static str, MetricType, &'static [&'static str]),
        help: &'static str,
        series: impl IntoIterator<Item = (Vec<String>, Value)>,
    ) {
        let series = series.into_iter().collect();
        self.0.push(Family {
            name,
            kind,
            labels,
            help,
            series,
        });
    }

    pub fn text(self) -> String {
        let mut registry = Registry::with_prefix(PREFIX);
        registry.register_collector(Box::new(self));
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).expect("writing to a string cannot fail");
        // Prometheus 2 takes a bound's spelling for part of a series' name, and ours have no exponent.
        BOUNDS
            .map(|power| seconds(1 << power))
            .iter()
            .fold(text, |text, bound| {
                let exponent = format!("le=\"{bound:e}\"").replace("e-", "e-0");
                text.replace(&exponent, &format!("le=\"{bound}\""))
            })
    }
}

impl Collector for Families {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for family in &self.0 {
            let mut metric =
                encoder.encode_descriptor(family.name, family.help, None, family.kind)?;
            for (values, value) in &family.series {
                let values = values.iter().map(|value| clean(value));
                let labels: Vec<_> = family.labels.iter().copied().zip(values).collect();
                let mut series = metric.encode_family(&labels)?;
                match (value, family.kind) {
                    (Value::Count(count), Counter) => {
                        series.encode_counter::<NoLabelSet, _, u64>(count, None)
                    }
                    (Value::Real(real), Counter) => {
                        series.encode_counter::<NoLabelSet, _, u64>(real, None)
                    }
                    (Value::Count(count), _) => series.encode_gauge(count),
                    (Value::Real(real), _) => series.encode_gauge(real),
                    (Value::Latency(latency), _) => {
                        let mut below = 0;
                        let buckets = BOUNDS.map(|power| {
                            let earlier = std::mem::replace(&mut below, latency.below(1 << power));
                            (seconds(1 << power), below - earlier)
                        });
                        series.encode_histogram::<NoLabelSet>(
                            seconds(latency.sum),
                            latency.count,
                            &buckets,
                            None,
                        )
                    }
                }?;
            }
        }
        Ok(())
    }
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

fn labels((kind, target): &Target) -> Vec<String> {
    vec![kind.name().into(), target.clone()]
}

fn counts<K: ToString>(
    counts: impl IntoIterator<Item = (K, u64)>,
) -> impl Iterator<Item = (Vec<String>, Value)> {
    counts
        .into_iter()
        .map(|(label, count)| (vec![label.to_string()], Value::Count(count)))
}

pub struct Metrics {
    traffic: BTreeMap<Target, Traffic>,
    /// The most findings of each kind that a report has had.
    findings: BTreeMap<&'static str, u64>,
    /// The targets that active findings have had, which need have no traffic.
    troubled: BTreeSet<Target>,
    requests: requests::Requests,
    jobs: jobs::Jobs,
    pub host: host::Host,
    limit: usize,
}

impl Metrics {
    pub fn new(limit: usize) -> Self {
        Self {
            traffic: BTreeMap::new(),
            findings: subsystems::findings().map(|kind| (kind.name, 0)).collect(),
            troubled: BTreeSet::new(),
            requests: Default::default(),
            jobs: Default::default(),
            host: Default::default(),
            limit,
        }
    }

    pub fn sample(&mut self, sample: &Sample) {
        self.host.sample(sample, self.limit);
    }

    fn target(&self, kind: Kind, name: &str) -> Target {
        let own = (kind, name.into());
        match self.traffic.len() < self.limit || self.traffic.contains_key(&own) {
            true => own,
            false => (kind, "other".into()),
        }
    }

    fn target_of(&self, connection: &Connection) -> Target {
        self.target(
            connection.kind,
            connection.device.as_ref().unwrap_or(&connection.name),
        )
    }

    pub fn add(&mut self, connection: &Connection, traffic: &Traffic) {
        let target = self.target_of(connection);
        self.traffic.entry(target).or_default().add(traffic);
    }

    /// Every metric, whether or not it has a series.
    pub fn families(&mut self, report: &Report) -> Families {
        let mut all = Families::default();
        self.traffic(&mut all);
        self.outstanding(&mut all, report);
        for metric in subsystems::metrics() {
            let mut sums = BTreeMap::<_, f64>::new();
            for measure in report
                .measures
                .iter()
                .filter(|m| m.metric.name == metric.name)
            {
                *sums
                    .entry(self.target(measure.kind, &measure.target))
                    .or_default() += measure.value;
            }
            let series = sums
                .iter()
                .map(|(target, sum)| (labels(target), Value::Real(*sum)));
            all.add((metric.name, Counter, BY_TARGET), metric.help, series);
        }
        let mut requests = std::mem::take(&mut self.requests);
        requests.update(report, self.limit, |own| self.target_of(own));
        requests.add_to(&mut all);
        self.requests = requests;
        self.jobs.update(report, self.limit);
        self.jobs.add_to(&mut all);
        self.active(&mut all, report);
        self.conclusions(&mut all, report);
        coverage(&mut all, report);
        let mut providers = report
            .coverage
            .subsystems
            .iter()
            .flat_map(|own| &own.providers);
        self.host
            .add_to(&mut all, providers.any(|own| *own == Provider::Module));
        all
    }

    fn traffic(&self, all: &mut Families) {
        let mut counter = |name, help, count: fn(&Traffic) -> u64| {
            let series = self
                .traffic
                .iter()
                .map(|(target, t)| (labels(target), Value::Count(count(t))));
            all.add((name, Counter, BY_TARGET), help, series);
        };
        counter("operations", "Requests that completed well.", |t| t.ops);
        counter("receives", "Messages received.", |t| t.receives);
        counter("bytes", "Bytes sent and received.", |t| t.bytes);
        counter(
            "errors",
            "Errors, without the flushes that follow them.",
            |t| t.errors,
        );
        counter("flushes", "Requests flushed or cancelled.", |t| t.flushes);
        let series = self
            .traffic
            .iter()
            .map(|(target, t)| (labels(target), Value::Latency(t.latency.clone())));
        all.add(
            ("latency_seconds", MetricType::Histogram, BY_TARGET),
            "From submission to completion.",
            series,
        );
    }

    fn outstanding(&self, all: &mut Families, report: &Report) {
        let mut sums: BTreeMap<_, _> = self.traffic.keys().map(|t| (t.clone(), (0, 0))).collect();
        for row in &report.connections {
            if let Some(waiting) = &row.waiting {
                let (count, age) = sums.entry(self.target_of(&row.connection)).or_default();
                (*count, *age) = (*count + waiting.count, waiting.age_ns.max(*age));
            }
        }
        let series = sums
            .iter()
            .map(|(target, sum)| (labels(target), Value::Count(sum.0)));
        all.add(
            ("in_flight", Gauge, BY_TARGET),
            "Requests outstanding.",
            series,
        );
        let series = sums
            .iter()
            .map(|(target, sum)| (labels(target), Value::Real(seconds(sum.1))));
        all.add(
            ("oldest_request_seconds", Gauge, BY_TARGET),
            "The age of the oldest outstanding request.",
            series,
        );
    }

    /// The target of a finding's connection, or of another of its kind that has this name.
    fn troubled_target(&mut self, connection: &Connection, name: &str) -> Target {
        let device = name.rsplit_once('/').filter(|_| connection.kind.is_qp());
        let own = (
            connection.kind,
            device.map_or(name, |(device, _)| device).into(),
        );
        if self.troubled.len() < self.limit {
            self.troubled.insert(own.clone());
        }
        let has_traffic = self.traffic.contains_key(&own);
        match has_traffic || self.troubled.contains(&own) {
            true => own,
            false => (own.0, "other".into()),
        }
    }

    fn active(&mut self, all: &mut Families, report: &Report) {
        let mut active = BTreeMap::<_, u64>::new();
        for finding in report.findings.iter().filter(|finding| finding.active) {
            let connection = &finding.connection;
            let severity = match finding.severity {
                Severity::Error => "error",
                _ => "warning",
            };
            for name in std::iter::once(&connection.name).chain(&finding.alike_on) {
                let mut values = vec![finding.kind.into(), severity.into()];
                values.extend(labels(&self.troubled_target(connection, name)));
                values.push(finding.reason.into());
                *active.entry(values).or_default() += 1;
            }
        }
        all.add(
            (
                "active_findings",
                Gauge,
                &["finding", "severity", "kind", "target", "reason"],
            ),
            "Findings that hold now. The severity is error or warning, and the reason is that of the incident's root.",
            active
                .into_iter()
                .map(|(own, count)| (own, Value::Count(count))),
        );
    }

    fn conclusions(&mut self, all: &mut Families, report: &Report) {
        let (mut recent, mut ever) = (BTreeMap::<_, u64>::new(), BTreeMap::<_, u64>::new());
        let mut roots = BTreeMap::new();
        for finding in &report.findings {
            *ever.entry(finding.kind).or_default() += 1 + finding.alike;
            if finding.active || finding.end.saturating_add(RECENT) >= report.end {
                *recent.entry(finding.kind).or_default() += 1;
                let cause = vec![finding.reason.into(), finding.points_at.name().into()];
                roots.insert(finding.caused_by.unwrap_or(finding.id), cause);
            }
        }
        // Later evidence can join two findings, and a counter must not fall.
        for (kind, most) in &mut self.findings {
            *most = ever.get(kind).map_or(*most, |count| *count.max(most));
        }
        all.add(
            ("findings", Gauge, &["finding"]),
            "Findings that hold now, or ended within a minute.",
            counts(recent),
        );
        let mut incidents = BTreeMap::<_, u64>::new();
        for cause in roots.into_values() {
            *incidents.entry(cause).or_default() += 1;
        }
        all.add(
            ("incidents", Gauge, &["reason", "points_at"]),
            "Incidents that go on, or ended within a minute, by the reason and the place of their root.",
            incidents.into_iter().map(|(own, count)| (own, Value::Count(count))),
        );
        all.add(
            ("findings", Counter, &["finding"]),
            "Findings since the start.",
            counts(self.findings.clone()),
        );
        let verdicts = [Verdict::Healthy, Verdict::Unknown, Verdict::Problems];
        let verdicts =
            verdicts.map(|verdict| (verdict.name(), u64::from(verdict == report.verdict())));
        all.add(
            ("verdict", Gauge, &["verdict"]),
            "1 for the verdict on the whole time since the start.",
            counts(verdicts),
        );
    }
}

fn coverage(all: &mut Families, report: &Report) {
    let coverage = &report.coverage;
    let losses = counts(coverage.module_losses.clone());
    all.add(
        ("module_losses", Counter, &["counter"]),
        "What the module missed, evicted or truncated.",
        losses,
    );
    let in_use = coverage.subsystems.iter().filter(|own| own.in_use);
    let unseen = in_use.flat_map(|own| own.unseen.iter().map(|what| [own.subsystem, what]));
    all.add(
        ("unseen", Gauge, &["subsystem", "what"]),
        "1 for each thing that no event shows, of a subsystem that this host uses.",
        unseen.map(|values| (values.map(Into::into).into(), Value::Count(1))),
    );
    // The light mode's caveat always holds, and would hide the others.
    let blind = coverage.caveats_since(report.end.saturating_sub(RECENT)) as u64;
    let blind = blind.saturating_sub(coverage.is_light.into());
    for (name, kind, help, count) in [
        ("events", Counter, "Events read.", coverage.events),
        (
            "lost_events",
            Counter,
            "Events that the ring buffer or the verbs tracer lost.",
            coverage.lost,
        ),
        (
            "evicted_requests",
            Counter,
            "Outstanding requests that were forgotten.",
            coverage.evicted,
        ),
        (
            "untracked_events",
            Counter,
            "Events beyond --max-connections.",
            coverage.untracked,
        ),
        (
            "blind_spots",
            Gauge,
            "Caveats that hold now, or held within a minute, other than that of --light.",
            blind,
        ),
    ] {
        all.add((name, kind, &[]), help, [(Vec::new(), Value::Count(count))]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(names: &[&str], latency: u64) -> String {
        let (mut metrics, mut one) = (Metrics::new(2), Traffic::default());
        one.ops = 1;
        one.latency.record(latency);
        for name in names {
            let mut connection = Connection::default();
            connection.name = name.to_string();
            metrics.add(&connection, &one);
        }
        let mut all = Families::default();
        metrics.traffic(&mut all);
        all.text()
    }

    #[test]
    fn label_sets_are_bounded_and_escaped() {
        let page = page(&["a\"\\\n", "b", "c", "d", "b"], 1);
        let lines = page
            .lines()
            .filter_map(|l| l.strip_prefix("rdma_trace_operations_total"));
        assert_eq!(
            lines.collect::<Vec<_>>(),
            [
                r#"{kind="kernel_qp",target="a\"\\\\x0a"} 1"#,
                r#"{kind="kernel_qp",target="b"} 2"#,
                r#"{kind="kernel_qp",target="other"} 2"#
            ]
        );
    }

    #[test]
    fn findings_of_ever_new_targets_have_bounded_labels() {
        let (mut metrics, qp) = (Metrics::new(2), Connection::default());
        let targets = ["a/1", "b/1", "c/1", "a/2"].map(|name| metrics.troubled_target(&qp, name).1);
        assert_eq!(targets, ["a", "b", "other", "a"]);
    }

    #[test]
    fn buckets_keep_their_released_bounds() {
        let page = page(&["a"], 20_000);
        let buckets: Vec<_> = page
            .lines()
            .filter_map(|line| Some(line.split_once(",le=")?.1))
            .collect();
        assert_eq!(
            buckets[..3],
            [
                r#""0.000004096"} 0"#,
                r#""0.000016384"} 0"#,
                r#""0.000065536"} 1"#
            ]
        );
        assert_eq!(buckets[11..], [r#""17.179869184"} 1"#, r#""+Inf"} 1"#]);
    }
}
