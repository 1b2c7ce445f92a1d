// SPDX-License-Identifier: GPL-2.0

//! Notices programs' queue pairs that stand still for a reason, whether or not they are traced.

use crate::catalogue::JOB_IDLE;
use crate::diagnosis::hang::{Account, Cluster, NothingInFlight, Trouble, Unpolled, View};
use crate::diagnosis::Node;
use crate::model::{Anomaly, AnomalyKind, Details, Kind, Life, Model, Subject};
use crate::units::duration;
use foldhash::HashMap;

#[derive(Default)]
pub struct Standstills {
    /// The connections that had one at the last look, by id.
    open: HashMap<u64, Subject>,
    accounts: Details<Account>,
}

impl Standstills {
    pub fn observe(&mut self, model: &mut Model) {
        let mut before = std::mem::take(&mut self.open);
        if View::is_wanted(model) {
            self.notice(model);
        }
        before.retain(|id, _| !self.open.contains_key(id));
        for subject in before.into_values() {
            model.anomalies.amend(&subject, |anomaly| {
                if anomaly.kind == AnomalyKind::Standstill && std::mem::take(&mut anomaly.ongoing) {
                    anomaly.survived = true;
                }
            });
        }
    }

    fn notice(&mut self, model: &mut Model) {
        let view = View::of(model);
        let cluster = Cluster::of_one(&view);
        let mut faults = cluster.faults();
        // The process has an anomaly of its own.
        faults.retain(|fault| !matches!(fault.trouble, Trouble::Halted));
        if faults.is_empty() {
            return;
        }
        let lives = model
            .lives
            .current()
            .filter(|life| !model.is_bystander(life));
        let subjects: HashMap<_, _> = lives
            .map(|life| (life.subject.get().id, life.subject.clone()))
            .collect();
        for fault in faults {
            let id = cluster.qp(fault.at).id;
            let Some(subject) = subjects.get(&id) else {
                continue;
            };
            let (account, span) = (cluster.describe(&fault), (fault.since, model.now));
            if account.may_be_harmless {
                model.add_caveat(format!(
                    "{} may be computing, or may never poll its completions.",
                    subject.get().title()
                ));
            }
            let anomaly =
                model
                    .anomalies
                    .notice(subject, (AnomalyKind::Standstill, ""), span, String::new);
            (anomaly.text, anomaly.ongoing) = (account.sentence(), true);
            self.accounts.set(anomaly, account);
            self.open.insert(id, subject.clone());
        }
    }

    pub fn explain<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = Node> + 'a {
        let pauses = model.lives.current().filter_map(|life| pause(model, life));
        self.accounts.iter(&model.anomalies).map(node).chain(pauses)
    }
}

fn node((anomaly, account): (&Anomaly, &Account)) -> Node {
    let node = |outcome: &str| {
        Node::new(
            account.kind,
            anomaly,
            anomaly.text.clone() + outcome,
            account.cause.clone(),
        )
        .evidence(account.evidence.clone())
    };
    match account.cause.is(Unpolled::REASON) {
        true if anomaly.survived => node(" It polled in the end.").note(),
        true if account.may_be_harmless => node(" It was computing.").note(),
        true => node("").warning(),
        false => node(""),
    }
}

/// A note for an untraced queue pair that moved, and then stopped with no sign of a fault.
fn pause(model: &Model, life: &Life) -> Option<Node> {
    let (flow, qp) = (life.flow?, life.subject.get());
    let is_untraced = qp.kind == Kind::USER_QP && !life.is_traced() && !model.is_bystander(life);
    (is_untraced && flow.has_moved() && flow.still_for() >= model.settings.stall_after).then(|| {
        let summary = format!(
            "The QP was moving, and has stood still for {}.",
            duration(flow.still_for())
        );
        Node::about(&JOB_IDLE, &qp, flow.standstill(), summary, NothingInFlight).note()
    })
}
