// SPDX-License-Identifier: GPL-2.0

//! What becomes of each member of a sample. One that is not listed here is left out.

use super::key::Key;
use super::network;
use super::text::Text::{self, *};
use anyhow::Result;
use rdma_trace_host::sample::Sample;
use serde_json::Value;
use std::collections::BTreeSet;
use Shape::*;

/// A list has the shape of its items.
enum Shape {
    /// A number or a truth value, which is kept.
    Plain,
    Str(Text),
    /// The names of members, with spaces between them, and the shape of those.
    Struct(&'static [(&'static str, Shape)]),
    Map(Text, &'static Shape),
    /// A list of lists, each of these strings and then of numbers.
    Rows(&'static [Text]),
    /// A [`Sample::silent`].
    Silent,
}

const WAITING: Shape = Struct(&[("count age_ns at_least", Plain), ("request", Str(Term))]);
const PROCESS: Shape = Struct(&[
    ("pid tid processes since age_ns status signal rank", Plain),
    ("slurm_job pod", Str(Name)),
    ("name comm", Str(Process)),
    ("activity wchan", Str(Term)),
    ("cgroup", Str(Path)),
]);
const VOLUME: Shape = Struct(&[
    ("is_suspended", Plain),
    ("mount", Str(Path)),
    ("disk", Str(Name)),
    (
        "ways",
        Struct(&[
            ("module state", Str(Term)),
            ("name", Str(Name)),
            ("address", Str(Endpoint)),
        ]),
    ),
]);
const PORT: Shape = Struct(&[
    ("number mtu lid", Plain),
    ("state", Str(Term)),
    (
        "link",
        Struct(&[
            ("mbps lanes has_received", Plain),
            ("layer saturated", Str(Term)),
            (
                "interfaces",
                Struct(&[
                    ("is_up pause pfc", Plain),
                    ("name", Str(Name)),
                    ("fec", Str(Term)),
                ]),
            ),
        ]),
    ),
    ("gids", Map(Term, &Str(Endpoint))),
    (
        "gid_attrs",
        Map(Term, &Struct(&[("v2", Plain), ("interface", Str(Name))])),
    ),
]);

const ADAPTER: Shape = Struct(&[
    ("is_software is_virtual is_healthy hides_packets", Plain),
    ("driver model firmware address", Str(Term)),
    (
        "pcie",
        Struct(&[
            ("address", Str(Term)),
            ("present possible", Struct(&[("width speed", Plain)])),
        ]),
    ),
]);

#[rustfmt::skip]
const SAMPLE: Shape = Struct(&[
    ("format all_qps shared_netns in_turns lost gap switched_off last older_than_ns nvme_others", Plain),
    ("ended", Str(Term)),
    ("blind", Str(Sentence)),
    ("silent", Silent),
    ("losses", Map(Term, &Plain)),
    ("program in_calls owners stopped nfs_tasks nvme_tasks request_tasks", PROCESS),

    ("down partial excluded", Str(Name)),
    ("system", Struct(&[("memlock job_memlock", Plain), ("kernel", Str(Release))])),
    ("spans", Map(Name, &Map(Term, &Struct(&[("ns packets", Plain)])))),
    ("gone packets", Rows(&[Name])),
    ("counters", Rows(&[Name, Term])),
    ("psns", Map(Name, &Plain)),
    ("carried", Map(Name, &Struct(&[("packets bytes", Plain)]))),
    ("backlogs", Map(Name, &Struct(&[("is_full packets", Plain)]))),
    ("turns", Struct(&[("pid age_ns ns", Plain)])),
    ("delays", Struct(&[("pid ran_ns queued_ns throttled_ns blocked_ns faults", Plain), ("cgroup", Str(Path))])),
    ("tcp_peers", Str(Endpoint)),
    ("users", Rows(&[Name, Process])),
    ("network", Struct(&[
        ("has_rules ttl", Plain), ("interfaces", Map(Name, &Struct(&[("arp_ignore arp_filter rp_filter", Plain)]))),
    ])),
    ("log", Struct(&[
        ("age_ns repeats", Plain), ("speaker meaning", Str(Term)), ("subject", Str(Name)), ("text", Str(Sentence)),
    ])),
    ("blocked", Struct(&[
        ("is_partial", Plain), ("unusable", VOLUME),
        ("waiters", Struct(&[("threads", Plain), ("how", Str(Term)), ("volume", VOLUME), ("tasks", PROCESS)])),
    ])),
    ("devices interim", Struct(&[("index", Plain), ("name", Str(Name)), ("ports", PORT), ("adapter", ADAPTER)])),
    ("routes", Struct(&[
        ("prefix metric", Plain), ("network gateway", Str(Endpoint)), ("interface", Str(Name)),
    ])),
    ("qps", Struct(&[
        ("qpn peer_qpn pid", Plain), ("type state", Str(Term)), ("device", Str(Name)),
        ("owner", Str(Process)), ("local peer", Str(Endpoint)),
    ])),

    ("clients", Struct(&[
        ("id", Plain), ("addr", Str(Endpoint)), ("port", Str(Term)), ("mount", Str(Path)),
    ])),
    ("rpcs", Struct(&[
        ("connected sent_age_ns", Plain), ("addr", Str(Endpoint)), ("port", Str(Term)),
        ("waiting", WAITING), ("queues", Map(Term, &Plain)),
    ])),
    ("nfs_open nfsd_open nvme_open nvmet_open", Struct(&[
        ("client queue id task pid bytes age_ns stage stage_ns times behind", Plain),
        ("peer", Str(Endpoint)), ("operation", Str(Term)),
    ])),
    ("nfs_sums nfsd_sums nfs_summed nfsd_summed nvme_summed nvmet_summed", Struct(&[
        ("client latencies requests errors bytes queued_ns later_ns", Plain), ("peer", Str(Endpoint)),
        ("operation", Str(Term)),
    ])),
    ("nfsd_threads", Struct(&[("pid age_ns", Plain), ("operation stack", Str(Term))])),

    ("nvme", Struct(&[
        ("id block_size in_flight completed bytes", Plain), ("state", Str(Term)),
        ("address", Str(Endpoint)), ("nqn", Str(Name)), ("disks", Map(Name, &Plain)),
        ("block_sizes", Map(Term, &Plain)),
    ])),
    ("nvmet", Struct(&[("nsid block_size by_rdma by_other", Plain), ("disk", Str(Name))])),

    ("rds", Struct(&[
        ("tos connected", Plain), ("laddr faddr", Str(Endpoint)), ("waiting", WAITING),
        ("receiver", Struct(&[("port unread buffer", Plain)])),
    ])),
    ("rds_drops", Rows(&[Term])),
    ("rds_senders", Struct(&[("age_ns", Plain), ("process", Str(Process))])),
]);

struct Walk<'a> {
    key: &'a Key,
    unknown: &'a mut BTreeSet<String>,
}

impl Walk<'_> {
    /// The name and the shape of an object's member.
    fn member(&self, shape: &'static Shape, name: &str) -> Option<(String, &'static Shape)> {
        Some(match shape {
            Struct(members) => {
                let mut all = members.iter();
                let found = all.find(|(names, _)| names.split(' ').any(|own| own == name));
                (name.into(), &found?.1)
            }
            Map(names, shape) => (names.replace(self.key, name), shape),
            Silent => match name.strip_prefix("counters:") {
                Some(device) => (
                    format!("counters:{}", Name.replace(self.key, device)),
                    &Str(Sentence),
                ),
                None => (Sentence.replace(self.key, name), &Str(Sentence)),
            },
            _ => return None,
        })
    }

    fn row(&mut self, texts: &[Text], row: Value, path: &str) -> Option<Value> {
        let Value::Array(cells) = row else {
            return None;
        };
        let replace = |(index, cell): (usize, Value)| match texts.get(index) {
            Some(text) => Some(text.replace(self.key, cell.as_str()?).into()),
            None => self.replace(&Plain, cell, path),
        };
        cells.into_iter().enumerate().map(replace).collect()
    }

    /// None if the value does not have this shape.
    fn replace(&mut self, shape: &'static Shape, value: Value, path: &str) -> Option<Value> {
        match (shape, value) {
            (_, Value::Null) => Some(Value::Null),
            (Plain, plain @ (Value::Bool(_) | Value::Number(_))) => Some(plain),
            (Str(kind), Value::String(text)) => Some(kind.replace(self.key, &text).into()),
            (Rows(texts), Value::Array(rows)) => rows
                .into_iter()
                .map(|row| self.row(texts, row, path))
                .collect(),
            (_, Value::Array(items)) => items
                .into_iter()
                .map(|item| self.replace(shape, item, path))
                .collect(),
            (_, Value::Object(members)) => {
                let replace = |(name, value): (String, Value)| {
                    let path = format!("{path}.{name}");
                    let member = self.member(shape, &name);
                    let new = member
                        .and_then(|(name, shape)| Some((name, self.replace(shape, value, &path)?)));
                    self.unknown.extend(new.is_none().then_some(path));
                    new
                };
                Some(Value::Object(
                    members.into_iter().filter_map(replace).collect(),
                ))
            }
            _ => None,
        }
    }
}

/// Adds what it leaves out to `unknown`.
pub fn replace(key: &Key, sample: &Sample, unknown: &mut BTreeSet<String>) -> Result<Sample> {
    let new = Walk { key, unknown }.replace(&SAMPLE, serde_json::to_value(sample)?, "sample");
    let mut new: Sample = serde_json::from_value(new.unwrap_or_default())?;
    for (new, old) in new
        .routes
        .iter_mut()
        .flatten()
        .zip(sample.routes.iter().flatten())
    {
        new.network = network::subnet(key, old.network, old.prefix);
    }
    Ok(new)
}

#[cfg(test)]
mod tests {
    use super::super::key::tests::KEY;
    use super::*;
    use serde_json::json;

    #[test]
    fn what_is_unknown_or_of_another_shape_is_left_out_and_named() {
        let sample = json!({
            "jobs": ["payroll"],
            "nvme": [{"id": 1, "serial": 123456, "bytes": "payroll", "disks": ["payroll"]}],
            "rds_drops": [["no_sock", 1, "payroll"]],
        });
        let (sample, mut unknown) = (serde_json::from_value(sample).unwrap(), BTreeSet::new());
        let new = replace(&KEY, &sample, &mut unknown).unwrap();
        assert_eq!(json!(new), json!({"nvme": [{"id": 1}]}));
        assert_eq!(unknown.len(), 5, "{unknown:?}");
    }
}
