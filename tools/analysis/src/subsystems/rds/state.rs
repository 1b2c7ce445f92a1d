// SPDX-License-Identifier: GPL-2.0

//! RDS's connections, and the anomalies of their operations and queues.

use super::operation::{Operation, Outcome};
use super::sampler::{Queue, DROPS, QUEUES};
use super::senders::{Sender, SENDERS};
use crate::model::{
    kind, AnomalyKind, Connection, Details, Kind, Layer, Model, Side, Slot, Subject, Sums,
};
use crate::storage::Pace;
use crate::units::{self, duration};
use foldhash::HashMap;
use rdma_trace_host::sample::Sample;

pub const KIND: Kind = kind!(
    "rds",
    "RDS",
    Layer::protocol("rds", Side::Equal, "rds_rdma")
);

/// The first operation of an episode that failed.
pub struct Failure {
    pub request: String,
    pub succeeded: u64,
}

pub struct State {
    pub slot: Slot,
    last: u64,
    /// The time that its operations spent before they were posted.
    pub queued: u64,
    sampled: Option<Queue>,
    pace: Pace,
}

#[derive(Default)]
pub struct Connections {
    /// By both addresses and the type of service.
    pub all: HashMap<Box<[u8]>, State>,
    key: Vec<u8>,
    /// What RDS's counters are about, as they belong to no one connection.
    sockets: Option<Subject>,
    pub failures: Details<Failure>,
    pub queues: Details<Queue>,
}

impl Connections {
    #[inline]
    fn find(&mut self, model: &mut Model, ends: [&[u8]; 2], tos: u8) -> Option<&mut State> {
        self.key.clear();
        self.key.push(tos);
        self.key.extend_from_slice(ends[0]);
        self.key.push(0);
        self.key.extend_from_slice(ends[1]);
        if !self.all.contains_key(&self.key[..]) {
            let [local, peer] = ends.map(units::text);
            let name = format!("<{local},{peer},{tos}>");
            let slot = model.open(Connection {
                local: Some(local),
                peer: Some(peer),
                ..Connection::named(KIND, name)
            })?;
            let state = State {
                slot,
                last: 0,
                queued: 0,
                sampled: None,
                pace: Pace::default(),
            };
            self.all.insert(self.key[..].into(), state);
        }
        let state = self.all.get_mut(&self.key[..])?;
        state.last = model.now;
        Some(state)
    }

    #[inline]
    pub fn ended(&mut self, model: &mut Model, op: Operation) {
        let Some(state) = self.find(model, [op.laddr, op.faddr], op.tos) else {
            return;
        };
        let (slot, outcome, silent) = (state.slot, op.outcome(), op.is_silent());
        let request = || format!("{} of {}", op.name(), units::bytes(op.bytes));
        if !silent {
            model.took(slot, op.lat_ns, outcome == Outcome::Done, request);
        }
        let life = &mut model.lives[slot];
        match outcome {
            Outcome::Done => {
                life.recent.count(op.bytes);
                if !silent {
                    state.queued = state.queued.saturating_add(op.queue_ns);
                    let split = [op.queue_ns, op.lat_ns.saturating_sub(op.queue_ns), 0, 0, 0];
                    let sums = Sums {
                        count: 1,
                        bytes: op.bytes,
                        latency: op.lat_ns,
                        split,
                    };
                    if state.pace.add(model.now, &sums, model.settings.stall_after)
                        && state.pace.is_due()
                    {
                        state.pace.close(model, slot, None);
                    }
                    model.succeeded(slot, op.lat_ns, op.bytes, || op.name().into());
                }
            }
            Outcome::Cancelled => life.recent.flushes += 1,
            Outcome::Failed => {
                let succeeded = life.count(|traffic| traffic.ops);
                let text = format!("An RDMA {} failed: {}.", request(), op.status);
                let anomaly = model.failed(slot, (AnomalyKind::RequestFailed, op.status), 0, text);
                self.failures.entry(anomaly, || Failure {
                    request: format!("{} failed after {}", request(), duration(op.lat_ns)),
                    succeeded,
                });
            }
        }
    }

    fn sockets(&mut self, model: &mut Model) -> &Subject {
        let named = || {
            model
                .lives
                .subject(Connection::named(KIND, "sockets".into()))
        };
        self.sockets.get_or_insert_with(named)
    }

    fn held_back(&mut self, model: &mut Model, senders: Vec<Sender>) {
        let oldest = senders.into_iter().max_by_key(|sender| sender.age_ns);
        if let Some(sender) = oldest.filter(|sender| sender.age_ns >= model.settings.stall_after) {
            let (sockets, span) = (
                self.sockets(model),
                (model.now.saturating_sub(sender.age_ns), model.now),
            );
            let anomaly =
                model
                    .anomalies
                    .notice(sockets, (AnomalyKind::Shortage, ""), span, String::new);
            let (name, age) = (
                sender.process.as_deref().unwrap_or("A sender"),
                duration(sender.age_ns),
            );
            anomaly.text =
                format!("{name} has been held back by a congested port for at least {age}.");
            anomaly.ongoing = true;
        } else if let Some(sockets) = &self.sockets {
            model.anomalies.close(sockets, AnomalyKind::Shortage, None);
        }
    }

    fn dropped(&mut self, model: &mut Model, counter: &str, by: u64) {
        let sockets = self.sockets(model);
        let (what, span) = (
            (AnomalyKind::CounterRose, counter),
            (model.host.previous_sample, model.now),
        );
        let text = || format!("RDS's counter {counter} rose.");
        let anomaly = model.anomalies.notice(sockets, what, span, text);
        anomaly.amount = anomaly.amount.saturating_add(by);
    }

    /// `posted` are the operations in flight, which RDS's own tables do not tell from those that have ended.
    pub fn take_sample(&mut self, model: &mut Model, sample: &Sample, posted: Vec<Queue>) {
        for (counter, by) in sample.get::<(String, u64)>(DROPS) {
            self.dropped(model, &counter, by);
        }
        self.held_back(model, sample.get(SENDERS));
        self.all.values_mut().for_each(|state| state.sampled = None);
        for queue in posted.into_iter().chain(sample.get(QUEUES)) {
            let ends = [&queue.laddr, &queue.faddr].map(String::as_bytes);
            if let Some(state) = self.find(model, ends, queue.tos) {
                state.sampled = Some(queue);
            }
        }
        for State {
            slot,
            sampled,
            pace,
            ..
        } in self.all.values()
        {
            pace.observe(model, *slot);
            let waiting = sampled.as_ref().map(|queue| queue.waiting.clone());
            if let Some((anomaly, queue)) = model.outstanding(*slot, waiting).zip(sampled.as_ref())
            {
                self.queues.set(anomaly, queue.clone());
            }
        }
    }

    /// RDS never destroys a connection, so one ends here when it has been idle.
    pub fn end_idle(&mut self, model: &mut Model, before: u64) {
        self.all.retain(|_, state| {
            if state.last < before {
                model.end(state.slot);
            }
            state.last >= before
        });
    }
}
