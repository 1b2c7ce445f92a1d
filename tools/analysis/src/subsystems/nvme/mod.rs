// SPDX-License-Identifier: GPL-2.0

//! NVMe over RDMA: a host's controllers, and the commands that a target serves.

mod backlog;
mod events;
mod exports;
mod host;
mod rules;
mod sampler;
mod target;

use crate::diagnosis::Node;
use crate::kprobe::{Fetch, Kprobe, Origin};
use crate::model::Model;
use crate::report::Report;
use crate::storage::records::{NVME, NVMET};
use crate::subsystem::Rare;
use crate::subsystem::{on, Descriptor, Fact, Source, Subsystem};
use backlog::Event;
use events::*;
pub(crate) use exports::has_other_transport as target_has_other_transport;
use rdma_trace_host::{is_loaded, sample::Sample};

const OWN: &[Source] = &[Source {
    name: "nvme",
    help: "Every NVMe/RDMA command, as a host or as a target",
}];
const SEND_DONE: &str = "rdma_trace_nvme:nvme_send_done";
const OTHER_TRANSPORT: &str = "rdma_trace_nvmet:nvmet_other_transport";
const REQUEST: Origin = Origin::Within("nvme_rdma_request", "sqe.cqe");

fn for_target() -> Option<String> {
    is_loaded("nvmet_rdma").then(String::new)
}

/// A target that has only RDMA needs no probe. `NVMF_TRTYPE_RDMA` is 1.
fn for_mixed_target() -> Option<String> {
    (for_target().is_some() && exports::has_other_transport()).then(|| "transport != 1".into())
}

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| model.uses(host::KIND) || model.uses(target::KIND),
    sources: OWN,
    handlers: &[
        on!(OWN, NVME.event, Record => |nvme: &mut Nvme, model, event| nvme.host.recorded(model, event),
            |event| event.qid != 0 && event.status != 0)
        .records(),
        on!(OWN, NVMET.event, Record => |nvme: &mut Nvme, model, event| nvme.target.recorded(model, event),
            |event| event.status != 0)
        .records(),
        on!(OWN, "nvme:nvme_setup_cmd", Setup => |nvme: &mut Nvme, model, event| nvme.take(model, Event::Issued(event)))
            .narrowed(sampler::filter).unless(NVME.event),
        on!(OWN, "nvme:nvme_complete_rq", Done => |nvme: &mut Nvme, model, event| nvme.take(model, Event::Completed(event)),
            |event| event.qid != 0 && event.status != 0)
        .narrowed(sampler::filter).unless(NVME.event),
        on!(OWN, SEND_DONE, Sent => |nvme: &mut Nvme, model, event| nvme.take(model, Event::Acknowledged(event))).unless(NVME.event),
        on!(OWN, "nvmet:nvmet_req_init", Init => |nvme: &mut Nvme, model, event| nvme.take(model, Event::Arrived(event)))
            .narrowed(for_target).unless(NVMET.event),
        on!(OWN, "nvmet:nvmet_req_complete", Done => |nvme: &mut Nvme, model, event| nvme.take(model, Event::Served(event)),
            |event| event.qid != 0 && event.status != 0)
        .narrowed(for_target).unless(NVMET.event),
        on!(OWN, OTHER_TRANSPORT, OtherTransport => |nvme: &mut Nvme, model, event| nvme.take(model, Event::ComesByOther(event)))
            .narrowed(for_mixed_target).unless(NVMET.event)
            .detail(),
    ],
    rare: &[
        Rare::only("nvme:nvme_complete_rq", || is_loaded("nvme_rdma").then(|| "status != 0".into())),
    ],
    light_probes: Some(|_| vec![Box::<sampler::Sampler>::default()]),
    tasks: Some(sampler::TASKS),
    kprobes: &[Kprobe {
        event: SEND_DONE,
        module: "nvme_rdma",
        function: &["nvme_rdma_send_done"],
        fields: &[
            Fetch::new("ctrl_id", "wc->wr_cqe->req.ctrl->instance").from(REQUEST),
            Fetch::new("cid", "wc->wr_cqe->req.cmd->common.command_id").from(REQUEST),
            Fetch::new("status", "wc->status"),
        ],
    }, Kprobe {
        event: OTHER_TRANSPORT,
        module: "nvmet",
        function: &["nvmet_req_init"],
        fields: &[Fetch::new("cmd", "req->cmd"), Fetch::new("transport", "ops->type")],
    }],
    consumers: &["nvme_rdma", "nvmet_rdma"],
    facts: &[
        Fact {
            what: "an NVMe host's commands",
            shown_by: &[NVME.event, "nvme:nvme_setup_cmd nvme:nvme_complete_rq"],
            needed: |model| model.uses(host::KIND),
        },
        Fact {
            what: "an NVMe target's commands",
            shown_by: &[NVMET.event, "nvmet:nvmet_req_init nvmet:nvmet_req_complete"],
            needed: |model| model.uses(target::KIND),
        },
    ],
    sampled: true,
    probe: Some(|| Box::new(sampler::Sampler::with_tasks())),
    reasons: &[rules::REASONS],
    ..Descriptor::of::<Nvme>("nvme")
};

#[derive(Default)]
struct Nvme {
    host: host::Host,
    target: target::Target,
    /// The events that wait for a sample, with their times.
    backlog: Vec<(u64, Event)>,
    /// Whether the module's records of the host and of the target are traced.
    has_records: [bool; 2],
}

impl Subsystem for Nvme {
    fn bind(&mut self, formats: &trace_dat::Formats) {
        self.has_records = [NVME, NVMET].map(|source| source.is_among(formats));
    }

    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        self.host.describe(model, sample);
        self.target.describe(sample);
        self.release(model);
        self.host.take_sample(model, sample);
        self.target.take_sample(sample);
        if self.has_records[0] {
            self.host.take_listing(model, sample);
        }
        if self.has_records[1] {
            self.target.take_listing(model, sample);
        }
    }

    fn lose(&mut self, model: &mut Model, _: u64) {
        self.release(model);
        self.host.forget();
        self.target.forget();
    }

    fn observe(&mut self, model: &mut Model) {
        self.release(model);
        self.host.look(model);
        self.target.look(model);
    }

    fn explain(&self, model: &Model) -> Vec<Node> {
        rules::explain(model)
    }

    fn caveats(&self, _: &Model) -> Vec<String> {
        Vec::from_iter(self.target.caveat())
    }

    fn publish(&self, report: &mut Report) {
        let hosts = self.host.profiles(&rules::HOST_SHARES);
        report.add_profiles(hosts.chain(self.target.profiles(&rules::TARGET_SHARES)));
    }
}
