// SPDX-License-Identifier: GPL-2.0

//! What a host is made of, and which hosts differ from their like.

use crate::model::Host;
use crate::units::{self, count};
use crate::Report;
use rdma_trace_host::inventory::Adapter;
use rdma_trace_host::sample::{Device, Port};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// The facts about a port, in the order in which they are told.
const OF_PORTS: [&str; 9] = [
    "driver", "firmware", "rate", "PCIe", "MTU", "GIDs", "PFC", "pause", "FEC",
];

/// Ports of one model and link layer.
#[derive(Clone, Debug, Serialize)]
pub struct Ports {
    pub model: String,
    pub devices: Vec<String>,
    /// The ports that have each value of each fact.
    pub facts: BTreeMap<&'static str, BTreeMap<String, u64>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Inventory {
    /// Those of the host as a whole.
    pub facts: BTreeMap<&'static str, String>,
    pub ports: Vec<Ports>,
    pub excluded: Vec<String>,
}

fn port_facts(adapter: &Adapter, port: &Port) -> [Option<String>; OF_PORTS.len()] {
    let (link, is_up) = (&port.link, port.state == "ACTIVE");
    let interface = link.interfaces.first();
    let versions =
        BTreeSet::from_iter(
            port.gid_attrs
                .values()
                .map(|attr| if attr.v2 { "v2" } else { "v1" }),
        );
    [
        Some(adapter.driver.clone()),
        Some(adapter.firmware.clone()),
        if is_up {
            (link.mbps > 0).then(|| link.rate())
        } else {
            Some(port.state.to_lowercase())
        },
        adapter
            .pcie
            .iter()
            .map(|own| own.present)
            .min_by_key(|lanes| lanes.mbps())
            .map(|lanes| lanes.to_string()),
        port.mtu.map(|mtu| mtu.to_string()),
        port.mtu
            .map(|_| format!("RoCE {}", Vec::from_iter(versions).join("+"))),
        interface.and_then(|own| own.pfc()),
        interface.and_then(|own| own.pause()).map(Into::into),
        interface.map(|own| own.fec.clone()),
    ]
}

/// A fact's values, each with its number of ports if they are not all alike.
fn values(counts: &BTreeMap<String, u64>) -> String {
    let each = |(value, ports): (&String, &u64)| match counts.len() {
        1 => value.clone(),
        _ => format!("{value} on {ports}"),
    };
    Vec::from_iter(counts.iter().map(each)).join(" and ")
}

impl Inventory {
    pub(crate) fn of(host: &Host) -> Self {
        let Some(system) = &host.system else {
            return Self::default();
        };
        let limit = |bytes| {
            if bytes == u64::MAX {
                "unlimited".into()
            } else {
                units::bytes(bytes)
            }
        };
        let mut facts = BTreeMap::from([
            ("kernel", system.kernel.clone()),
            ("memlock", limit(system.memlock)),
        ]);
        facts.extend(
            system
                .job_memlock
                .map(|bytes| ("memlock of jobs", limit(bytes))),
        );
        let mut by_model = BTreeMap::new();
        for Device {
            name,
            ports,
            adapter,
            ..
        } in &host.devices
        {
            for (adapter, port) in adapter
                .iter()
                .flat_map(|adapter| ports.iter().map(move |port| (adapter, port)))
            {
                let kind = if adapter.is_software {
                    &adapter.driver
                } else {
                    &adapter.model
                };
                let words = [
                    &**kind,
                    &*port.link.layer,
                    if adapter.is_virtual { "VF" } else { "" },
                ];
                let model =
                    Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(" ");
                let own = by_model.entry(model.clone()).or_insert(Ports {
                    model,
                    devices: Vec::new(),
                    facts: BTreeMap::new(),
                });
                own.devices.push(name.clone());
                for (fact, value) in OF_PORTS.into_iter().zip(port_facts(adapter, port)) {
                    if let Some(value) = value.filter(|value| !value.is_empty() && value != kind) {
                        *own.facts.entry(fact).or_default().entry(value).or_default() += 1;
                    }
                }
            }
        }
        Self {
            facts,
            ports: by_model.into_values().collect(),
            excluded: host.excluded.clone(),
        }
    }

    /// All of it in one sentence.
    pub fn line(&self) -> Option<String> {
        let system = self
            .facts
            .iter()
            .map(|(fact, value)| format!("{fact} {value}"));
        let system = Some(Vec::from_iter(system).join(", ")).filter(|all| !all.is_empty())?;
        let ports = self.ports.iter().map(|own| {
            let facts = OF_PORTS
                .iter()
                .filter_map(|fact| Some(format!("{fact} {}", values(own.facts.get(fact)?))));
            let ports = count(
                own.devices.len() as u64,
                format!("{} port", own.model).trim(),
            );
            Vec::from_iter([ports].into_iter().chain(facts)).join(", ")
        });
        let excluded = (!self.excluded.is_empty())
            .then(|| format!("left alone: {}", units::list(self.excluded.clone())));
        Some(format!(
            "Host: {}.",
            Vec::from_iter([system].into_iter().chain(ports).chain(excluded)).join("; ")
        ))
    }

    /// The models of its physical ports, which make two hosts alike.
    fn kind(&self) -> Vec<&str> {
        self.ports
            .iter()
            .map(|own| &*own.model)
            .filter(|model| !model.ends_with("VF"))
            .collect()
    }

    /// Each fact that can be compared with a like host's, by its name.
    fn comparable(&self) -> BTreeMap<String, String> {
        let mut all = BTreeMap::from_iter(
            self.facts
                .iter()
                .map(|(fact, value)| (fact.to_string(), value.clone())),
        );
        for own in &self.ports {
            let of = if self.ports.len() > 1 {
                format!(" of {}", own.model)
            } else {
                String::new()
            };
            // Virtual functions come and go with containers.
            if !own.model.ends_with("VF") {
                all.insert(
                    format!("number of ports{of}"),
                    own.devices.len().to_string(),
                );
            }
            all.extend(
                own.facts
                    .iter()
                    .map(|(fact, counts)| (format!("{fact}{of}"), values(counts))),
            );
        }
        all
    }
}

/// A fact in which a host differs from most of its like.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub host: String,
    pub in_incident: bool,
    pub fact: String,
    pub value: String,
    /// What the others have, and how many they are.
    pub usual: String,
    pub hosts: u64,
}

impl Difference {
    pub fn clause(&self) -> String {
        let have = if self.hosts == 1 { "has" } else { "have" };
        format!(
            "{} is {}, where {} {have} {}",
            self.fact,
            self.value,
            count(self.hosts, "like host"),
            self.usual
        )
    }
}

/// Those of the hosts that are in an incident come first, and each host's stand together.
pub fn differences(reports: &[Report]) -> Vec<Difference> {
    let mut by_kind = BTreeMap::<_, BTreeMap<String, BTreeMap<String, Vec<usize>>>>::new();
    for (host, report) in reports.iter().enumerate() {
        let facts = by_kind.entry(report.inventory.kind()).or_default();
        for (fact, value) in report.inventory.comparable() {
            facts
                .entry(fact)
                .or_default()
                .entry(value)
                .or_default()
                .push(host);
        }
    }
    // The host of an incident's root comes before those of its effects.
    let standing = |host: usize| {
        (
            reports[host].roots().next().is_none(),
            reports[host].findings.is_empty(),
        )
    };
    let mut all = Vec::new();
    for (fact, values) in by_kind.into_values().flatten() {
        // Of two groups of one size, the one without trouble is the measure.
        let weight =
            |hosts: &Vec<usize>| (hosts.len(), hosts.iter().map(|&host| standing(host)).min());
        let Some((usual, most)) = values.iter().max_by_key(|(_, hosts)| weight(hosts)) else {
            continue;
        };
        for (value, hosts) in values.iter().filter(|(value, _)| *value != usual) {
            all.extend(hosts.iter().map(|&host| {
                let difference = Difference {
                    host: reports[host].host.clone(),
                    in_incident: !reports[host].findings.is_empty(),
                    fact: fact.clone(),
                    value: value.clone(),
                    usual: usual.clone(),
                    hosts: most.len() as u64,
                };
                (standing(host), host, difference)
            }));
        }
    }
    all.sort_by_key(|own| (own.0, own.1));
    all.into_iter().map(|own| own.2).collect()
}

/// A sentence for each host of these differences.
pub fn sentences(differences: &[Difference]) -> impl Iterator<Item = String> + '_ {
    differences.chunk_by(|a, b| a.host == b.host).map(|own| {
        let incident = if own[0].in_incident {
            ", which is in an incident,"
        } else {
            ""
        };
        format!(
            "{}{incident} differs: its {}.",
            own[0].host,
            Vec::from_iter(own.iter().map(Difference::clause)).join("; its ")
        )
    })
}
