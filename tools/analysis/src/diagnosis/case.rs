// SPDX-License-Identifier: GPL-2.0

//! The anomalies that await an explanation, and the findings so far.

use super::finding::Finding;
use crate::model::{Anomaly, Kind, Layer, Model, Scope, Severity};
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};

/// An anomaly within its [`Scope`] leaves the case only as part of a finding or a note. No rule can
/// drop one.
pub(crate) struct Case<'a> {
    pub model: &'a Model,
    pub findings: Vec<Finding>,
    scope: Scope,
}

impl<'a> Case<'a> {
    pub fn new(model: &'a Model) -> Self {
        learn_devices(model);
        Self {
            model,
            findings: Vec::new(),
            scope: Scope::of(model),
        }
    }

    /// The anomalies that nothing accounts for yet, in the order of their starts.
    pub fn open(&self, wanted: impl Fn(&Anomaly) -> bool) -> Vec<&'a Anomaly> {
        let findings = self.findings.iter();
        let told: HashSet<_> = findings.flat_map(|finding| &finding.anomalies).collect();
        let anomalies = self.model.anomalies.iter();
        let mut open: Vec<_> = anomalies
            .filter(|a| wanted(a) && self.scope.has(a) && !told.contains(&a.id))
            .collect();
        open.sort_by_key(|anomaly| anomaly.start);
        open
    }

    /// The open anomalies of each connection of this kind.
    pub fn by_connection(&self, kind: Kind) -> impl Iterator<Item = Vec<&'a Anomaly>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for anomaly in self.open(|anomaly| anomaly.connection().kind == kind) {
            groups
                .entry(anomaly.connection().id)
                .or_default()
                .push(anomaly);
        }
        groups.into_values()
    }

    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(findings);
    }

    /// The findings that are not notes.
    pub fn problems(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.findings
            .iter_mut()
            .filter(|f| f.severity != Severity::Note)
    }

    /// Makes `cause` the cause of the findings that `follows` picks, and returns the connection of
    /// the first. They point where it does, and come after it.
    pub fn blame(
        &mut self,
        cause: &mut Finding,
        follows: impl Fn(&Finding) -> bool,
    ) -> Option<String> {
        let mut first = None;
        for finding in self.problems().filter(|finding| follows(finding)) {
            first.get_or_insert_with(|| finding.connection.label());
            cause.lead_to(finding);
        }
        first
    }

    /// Reports what is still open as unexplained, and gives all findings and notes.
    pub fn close(mut self) -> Vec<Finding> {
        for anomaly in self.open(|_| true) {
            self.findings.push(Finding::unexplained(anomaly));
        }
        for anomaly in self.model.anomalies.iter() {
            if self.scope.may_be_of_others(anomaly) {
                let mut note = Finding::unexplained(anomaly).note();
                note.summary +=
                    " Other programs use this device, and the recorded one had no trouble.";
                self.findings.push(note);
            }
        }
        self.findings
    }
}

/// Adds to each connection that has an anomaly the devices of the queue pairs that it is tied to.
fn learn_devices(model: &Model) {
    if model.anomalies.len() == 0 {
        return;
    }
    let mut by_numbers = HashMap::<_, BTreeSet<String>>::default();
    let mut by_address = HashMap::<_, BTreeSet<String>>::default();
    for life in model.lives.all() {
        let qp = life.subject.get();
        let Some(device) = qp.device.as_ref().filter(|_| qp.kind.is_qp()) else {
            continue;
        };
        if let Some(numbers) = qp.qpn.zip(qp.peer_qpn) {
            by_numbers
                .entry(numbers)
                .or_default()
                .insert(device.clone());
        }
        for address in qp.local.iter().chain(&qp.peer) {
            by_address
                .entry(address.clone())
                .or_default()
                .insert(device.clone());
        }
    }
    for anomaly in model.anomalies.iter() {
        let mut connection = anomaly.subject.edit();
        let tied = match connection.kind.layer() {
            _ if connection.kind.is_qp() => {
                (connection.peer_qpn.zip(connection.qpn)).and_then(|pair| by_numbers.get(&pair))
            }
            Layer::Other => None,
            _ => connection
                .peer
                .as_ref()
                .and_then(|peer| by_address.get(peer)),
        };
        let own = connection.device.clone();
        connection
            .devices
            .extend(tied.into_iter().flatten().cloned().chain(own));
    }
}
