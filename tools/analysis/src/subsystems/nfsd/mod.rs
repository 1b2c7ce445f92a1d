// SPDX-License-Identifier: GPL-2.0

//! The NFS/RDMA server: each client's requests, from their arrival until their replies have left.

mod events;
mod records;
mod rules;
mod sampler;
mod state;

use crate::diagnosis::Node;
use crate::model::Model;
use crate::report::Report;
use crate::storage::{records::NFSD, tasks::Tasks};
use crate::subsystem::Rare;
use crate::subsystem::{on, Descriptor, Fact, Source, Subsystem};
use events::*;
use rdma_trace_host::sample::Sample;
use state::{Nfsd, KIND};

/// The key of the server's sums in a sample.
pub(crate) const SUMS: &str = "nfsd_sums";

const OWN: &[Source] = &[Source {
    name: "nfsd",
    help: "Every request that the NFS/RDMA server takes",
}];

/// The handler of the completions of one kind of work request that may have failed.
macro_rules! failures {
    ($events:expr, $request:ident) => {
        on!(OWN, $events, Completion => |nfsd: &mut Nfsd, model, event| nfsd.failed(model, event, state::$request),
            Completion::is_error)
        .filtered("status != 0")
    };
}

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| model.lives.all().any(|life| life.subject.get().kind == KIND),
    sources: OWN,
    // Before Linux 5.16 one event told of a completion, however it ended.
    handlers: &[
        on!(OWN, NFSD.event, Record => Nfsd::recorded).records(),
        on!(OWN, "rpcrdma:svcrdma_wc_recv rpcrdma:svcrdma_wc_receive", Completion => Nfsd::arrived).unless(NFSD.event),
        on!(OWN, "rpcrdma:svcrdma_decode_rqst", Taken => Nfsd::taken).unless(NFSD.event),
        on!(OWN, "rpcrdma:svcrdma_post_read_chunk", Post => Nfsd::reading).unless(NFSD.event),
        on!(OWN, "rpcrdma:svcrdma_wc_read", Completion => Nfsd::read).unless(NFSD.event),
        on!(OWN, "sunrpc:svc_process", Process => Nfsd::serving).unless(NFSD.event),
        on!(OWN, "nfsd:nfsd_read_start", FileIo => |nfsd: &mut Nfsd, _, event| nfsd.moving(event, b"READ")).detail().unless(NFSD.event),
        on!(OWN, "nfsd:nfsd_write_start", FileIo => |nfsd: &mut Nfsd, _, event| nfsd.moving(event, b"WRITE")).detail().unless(NFSD.event),
        on!(OWN, "rpcrdma:svcrdma_sq_full", Thread => Nfsd::blocked).unless(NFSD.event),
        on!(OWN, "rpcrdma:svcrdma_post_send", Post => Nfsd::replying).unless(NFSD.event),
        on!(OWN, "rpcrdma:svcrdma_wc_send", Completion => Nfsd::replied).unless(NFSD.event),
        on!(OWN, "sunrpc:svc_drop", Thread => Nfsd::dropped).unless(NFSD.event),
        on!(OWN, "sunrpc:svc_send", Thread => Nfsd::dropped).filtered("status < 0").unless(NFSD.event),
        failures!("rpcrdma:svcrdma_wc_recv_flush rpcrdma:svcrdma_wc_recv_err", RECEIVE),
        failures!("rpcrdma:svcrdma_wc_read_flush rpcrdma:svcrdma_wc_read_err", READ),
        failures!("rpcrdma:svcrdma_wc_send_flush rpcrdma:svcrdma_wc_send_err", SEND),
        failures!("rpcrdma:svcrdma_wc_write_err", WRITE),
    ],
    rare: &[Rare::all(
        "rpcrdma:svcrdma_wc_recv_err rpcrdma:svcrdma_wc_read_err rpcrdma:svcrdma_wc_send_err rpcrdma:svcrdma_wc_write_err",
    ),
    Rare::only("rpcrdma:svcrdma_wc_receive rpcrdma:svcrdma_wc_recv rpcrdma:svcrdma_wc_read rpcrdma:svcrdma_wc_send", || Some("status != 0 && status != 5".into()))
        .unless("rpcrdma:svcrdma_wc_send_err")],
    sums: Some(SUMS),
    consumers: &["rpcrdma"],
    facts: &[Fact {
        what: "the NFS server's requests",
        shown_by: &[NFSD.event, "rpcrdma:svcrdma_decode_rqst sunrpc:svc_process rpcrdma:svcrdma_post_send rpcrdma:svcrdma_wc_send"],
        needed: |model| model.uses(KIND),
    }],
    sampled: true,
    probe: Some(|| Box::<sampler::Sampler>::default()),
    reasons: &[rules::REASONS],
    ..Descriptor::of::<Nfsd>("nfsd")
};

impl Subsystem for Nfsd {
    fn bind(&mut self, formats: &trace_dat::Formats) {
        self.has_records = NFSD.is_among(formats);
    }

    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        self.held = sample.get(sampler::HELD);
        self.take_sums(model, sample.get(SUMS));
        if self.has_records {
            self.take_listing(model, sample);
        }
    }

    fn lose(&mut self, _: &mut Model, _: u64) {
        self.forget();
    }

    fn observe(&mut self, model: &mut Model) {
        self.look(model);
    }

    fn explain(&self, model: &Model) -> Vec<Node> {
        rules::explain(self, model)
    }

    fn publish(&self, report: &mut Report) {
        let profiles = self.clients.iter().filter_map(|client| {
            (client.profiler).profile(
                &client.connection,
                &rules::SHARES,
                &Tasks::default(),
                |_| None,
            )
        });
        report.add_profiles(profiles);
    }
}
