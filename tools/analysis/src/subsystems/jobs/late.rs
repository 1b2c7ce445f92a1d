// SPDX-License-Identifier: GPL-2.0

//! Tells a send that stalled from one whose completion was only polled late.

use crate::diagnosis::waits::NoCompletion;
use crate::diagnosis::Node;
use crate::model::{Anomaly, AnomalyKind, Details, Model, Rank};
use crate::subsystems::verbs::WorksThatWay;
use std::collections::BTreeMap;

/// A program has waited for a completion if it did so for this much of the time.
const AWAITED: f64 = 0.125;

type Ranks = BTreeMap<u32, Rank>;

/// Whether the program did not wait for the completion, and the queue pair kept working. UCX polls its
/// sends only when it has nothing to receive, so a job's slowest rank may never do so.
fn was_polled_late(ranks: &Ranks, stall: &Anomaly) -> Option<bool> {
    let qp = stall.connection();
    let rank = ranks.get(&qp.pid?)?;
    let channel = rank.channels.iter().find(|own| own.id == qp.id)?;
    let start = stall.start.max(rank.watched.0);
    let part = stall.end.checked_sub(start)? / 4;
    let has_moved = |at: u64| channel.progress.sum((at, at + part))[0] > 0.0;
    let kept_working = (0..4).all(|index| has_moved(start + index * part));
    let doings = rank.during((start, stall.end))?;
    // Until the completion comes, any wait may be for it.
    let waited = match stall.ongoing {
        true => doings.waiting()?,
        false => doings.split?.wire,
    };
    Some(kept_working && waited < AWAITED)
}

/// The stalls that were none. A live view keeps a stall for longer than what its program did meanwhile.
#[derive(Default)]
pub(super) struct LatePolls(Details<()>);

impl LatePolls {
    pub fn remember(&mut self, model: &Model, ranks: &Ranks) {
        for stall in model.anomalies.of_kind(AnomalyKind::WaitedTooLong) {
            if !stall.ongoing && was_polled_late(ranks, stall) == Some(true) {
                self.0.entry(stall, || ());
            }
        }
    }

    /// A note in place of such a stall.
    pub fn excuse(&self, model: &Model, ranks: &Ranks, node: &Node) -> Option<Node> {
        node.cause.is(NoCompletion::REASON).then_some(())?;
        let stall = model.anomalies.get(*node.anomalies.first()?)?;
        let how = "Its program was busy, and did not wait for the completion. The QP kept working meanwhile.";
        (self.0.get(stall).is_some() || was_polled_late(ranks, stall)?)
            .then(|| node.because(WorksThatWay { how }).note())
    }
}
