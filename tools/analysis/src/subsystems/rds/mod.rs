// SPDX-License-Identifier: GPL-2.0

//! RDS: RDMA operations and queued messages, by connection.

mod kprobes;
mod operation;
mod reader;
mod rules;
mod sampler;
mod senders;
mod state;

pub use operation::{Operation, Outcome};
pub use reader::Operations;
pub use state::KIND;

use crate::diagnosis::Node;
use crate::model::Model;
use crate::subsystem::{on, Descriptor, Fact, Source, Subsystem};
use kprobes::{Complete, Free, Post, Submit};
use operation::EVENT;
use rdma_trace_host::sample::Sample;
use state::Connections;

pub const SOURCE: Source = Source {
    name: "rds",
    help: "RDS's RDMA operations",
};

/// The handler of the kprobe events that take an operation one `$step` on its way.
macro_rules! step {
    ($events:expr, $event:ident => $step:ident $(, $alarm:expr)?) => {
        on!(&[SOURCE], $events, $event => |rds: &mut Rds, model: &mut Model, event| {
            if let Some(operation) = rds.pairing.$step(model.now, event) {
                rds.connections.ended(model, operation);
            }
            model.coverage.evicted += std::mem::take(&mut rds.pairing.evicted);
        } $(, $alarm)?)
        .unless(EVENT)
    };
}

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| model.uses(KIND),
    sources: &[SOURCE],
    handlers: &[
        on!(&[SOURCE], EVENT, Operation => |rds: &mut Rds, model, op| rds.connections.ended(model, op),
            |op| op.outcome() == Outcome::Failed),
        step!(kprobes::SUBMIT, Submit => submit),
        step!(kprobes::POST, Post => post),
        step!(kprobes::COMPLETE, Complete => complete, |event| event.status != 0),
        step!(kprobes::FREE, Free => free, |event| event.conn == 0),
    ],
    kprobes: &kprobes::KPROBES,
    consumers: &["rds_rdma"],
    facts: &[Fact {
        what: "RDS's operations",
        shown_by: &[EVENT, kprobes::NEEDED],
        needed: |model| model.uses(KIND),
    }],
    sampled: true,
    probe: Some(|| Box::<sampler::Sampler>::default()),
    findings: &[&rules::MESSAGE_DROPPED],
    reasons: &[rules::REASONS],
    ..Descriptor::of::<Rds>("rds")
};

#[derive(Default)]
struct Rds {
    connections: Connections,
    pairing: kprobes::Pairing,
}

impl Subsystem for Rds {
    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        self.connections
            .take_sample(model, sample, self.pairing.outstanding(model.now));
    }

    fn lose(&mut self, _: &mut Model, _: u64) {
        self.pairing.forget();
    }

    fn expire(&mut self, model: &mut Model, before: u64) {
        self.connections.end_idle(model, before);
    }

    fn explain(&self, model: &Model) -> Vec<Node> {
        rules::explain(&self.connections, model)
    }
}
