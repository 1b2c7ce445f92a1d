// SPDX-License-Identifier: GPL-2.0

//! What rdma-trace said of a run, from its JSON or its metrics.

use anyhow::{bail, Context, Result};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Healthy,
    Unknown,
    Problems,
}

impl Verdict {
    fn parse(word: Option<&str>) -> Result<Self> {
        Ok(match word {
            Some("healthy") => Self::Healthy,
            Some("unknown") => Self::Unknown,
            Some("problems") => Self::Problems,
            _ => bail!("rdma-trace gave no verdict"),
        })
    }
}

/// The root of an incident.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    pub reason: String,
    pub place: String,
}

impl Root {
    pub fn new(reason: &str, place: &str) -> Self {
        let (reason, place) = (reason.into(), place.into());
        Self { reason, place }
    }
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub verdict: Verdict,
    pub roots: Vec<Root>,
    /// The operations on the workload's kind of connection, if the subcommand counts them.
    pub operations: Option<u64>,
    /// The operations there that it says failed.
    pub errors: u64,
    /// Whether it says that events were lost or requests evicted.
    pub lost_events: bool,
    /// What a recording with `--full` gave, if one was made beside this one.
    pub full: Option<Box<Answer>>,
}

impl Answer {
    /// Only `report` lists every connection, so pass `counted_as` for its output alone.
    pub fn from_json(text: &str, counted_as: Option<&str>) -> Result<Self> {
        let objects = text.lines().map(serde_json::from_str);
        let objects: Vec<Value> = objects.collect::<Result<_, _>>().context("damaged JSON")?;
        let of_type = |name| objects.iter().filter(move |object| object["type"] == name);
        let summary = of_type("summary")
            .next()
            .context("the JSON has no summary")?;
        let count = |kind, key: &str| {
            let rows = of_type("connection").filter(|row| row["kind"] == kind);
            rows.filter_map(|row| row[key].as_u64()).sum()
        };
        Ok(Self {
            verdict: Verdict::parse(summary["verdict"].as_str())?,
            roots: of_type("finding")
                .filter(|finding| finding["caused_by"].is_null())
                .map(|root| ["reason", "points_at"].map(|key| root[key].as_str().unwrap_or("?")))
                .map(|[reason, place]| Root::new(reason, place))
                .collect(),
            operations: counted_as.map(|kind| count(kind, "ops")),
            errors: counted_as.map_or(0, |kind| count(kind, "errors")),
            lost_events: summary["lost"] != 0 || summary["evicted"] != 0,
            full: None,
        })
    }

    pub fn from_metrics(page: &str, counted_as: &str) -> Result<Self> {
        // Returns the labels' values and the value of each sample above 0.
        let samples = |family: &'static str| {
            page.lines().filter_map(move |line| {
                let (series, value) = line.strip_prefix("rdma_trace_")?.rsplit_once(' ')?;
                let (name, labels) = series.split_once('{').unwrap_or((series, ""));
                let value = value.parse::<f64>().ok()? as u64;
                (name == family && value > 0)
                    .then(|| (Vec::from_iter(labels.split('"').skip(1).step_by(2)), value))
            })
        };
        let count = |family| {
            let own = samples(family).filter(|(labels, _)| labels[0] == counted_as);
            own.map(|(_, count)| count).sum()
        };
        let mut losses = samples("lost_events_total").chain(samples("evicted_requests_total"));
        Ok(Self {
            verdict: Verdict::parse(samples("verdict").next().map(|(labels, _)| labels[0]))?,
            roots: samples("incidents")
                .flat_map(|(labels, count)| vec![Root::new(labels[0], labels[1]); count as usize])
                .collect(),
            operations: Some(count("operations_total")),
            errors: count("errors_total"),
            lost_events: losses.next().is_some(),
            full: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_json() {
        let text = r#"{"type":"note","kind":"mr_growth"}
            {"type":"finding","reason":"link_down","points_at":"fabric","caused_by":null}
            {"type":"finding","reason":"link_down","points_at":"fabric","caused_by":1}
            {"type":"connection","kind":"user_qp","ops":3}
            {"type":"connection","kind":"kernel_qp","ops":50}
            {"type":"connection","kind":"user_qp","ops":4}
            {"type":"summary","verdict":"problems","lost":0,"evicted":0}"#;
        let answer = Answer::from_json(text, Some("user_qp")).unwrap();
        assert_eq!(
            (answer.verdict, answer.operations),
            (Verdict::Problems, Some(7))
        );
        assert_eq!(
            (answer.roots, answer.lost_events),
            (vec![Root::new("link_down", "fabric")], false)
        );
        assert!(Answer::from_json(r#"{"type":"summary"}"#, None).is_err());
    }

    #[test]
    fn reads_metrics() {
        let page = "rdma_trace_verdict{verdict=\"healthy\"} 0\n\
                    rdma_trace_verdict{verdict=\"problems\"} 1\n\
                    rdma_trace_incidents{reason=\"stale_key\",points_at=\"peer\"} 2\n\
                    rdma_trace_operations_total{kind=\"rds\",target=\"a b\"} 30\n\
                    rdma_trace_operations_total{kind=\"nfs\",target=\"c\"} 5\n\
                    rdma_trace_lost_events_total 9\n";
        let answer = Answer::from_metrics(page, "rds").unwrap();
        assert_eq!(
            (answer.verdict, answer.operations),
            (Verdict::Problems, Some(30))
        );
        assert_eq!(
            (answer.roots, answer.lost_events),
            (vec![Root::new("stale_key", "peer"); 2], true)
        );
        assert!(Answer::from_metrics("", "rds").is_err());
    }
}
