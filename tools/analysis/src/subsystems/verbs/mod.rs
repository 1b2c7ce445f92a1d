// SPDX-License-Identifier: GPL-2.0

//! Queue pairs of kernel consumers and of user programs: their lives, requests and completions.

mod attributes;
mod causes;
mod consumers;
mod events;
mod objects;
mod qps;
mod queries;
mod retries;
mod rules;
mod sends;
mod standstill;
mod sums;
mod troubles;
mod visibility;
mod work;

pub(crate) use causes::WorksThatWay;

use crate::abi::{self, FLUSHED, SUCCESS};
use crate::diagnosis::Node;
use crate::model::{Kind, Model};
use crate::subsystem::{on, Descriptor, Fact, Grain, Source, Subsystem};
use events::*;
use queries::Query;
use rdma_trace_host::sample::Sample;
use trace_dat::Formats;
use work::Verbs;

pub const SOURCE: Source = Source {
    name: "verbs",
    help: "Every work request and completion",
};
const OWN: &[Source] = &[SOURCE];
/// The module's events of work requests wait for this. A program's come from its ring in any case.
const UNWATCHED: fn(&Sample) -> bool = consumers::shows_unwatched;

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| model.uses(Kind::KERNEL_QP) || model.uses(Kind::USER_QP),
    sources: OWN,
    handlers: &[
        on!(OWN, "rs_verbs:rs_verbs_post_send user_events:rdma_verbs_post_send", PostSend => Verbs::posted).awaiting(UNWATCHED),
        on!(OWN, "rs_verbs:rs_verbs_complete user_events:rdma_verbs_complete", Complete => Verbs::completed,
            |event| ![SUCCESS, FLUSHED].contains(&event.status)).awaiting(UNWATCHED),
        on!(OWN, "rs_verbs:rs_verbs_poll_cq user_events:rdma_verbs_poll_cq", PollCq => Verbs::polled,
            |event| ![SUCCESS, FLUSHED].contains(&event.status)).awaiting(UNWATCHED),
        on!(OWN, "rs_verbs:rs_verbs_failure", PollCq => Verbs::polled, |event| event.status != FLUSHED)
            .only(Grain::Brief).unless("rs_verbs:rs_verbs_poll_cq"),
        on!(OWN, "rs_verbs:rs_verbs_post_err user_events:rdma_verbs_post_err", PostErr => Verbs::refused).awaiting(UNWATCHED),
        on!(OWN, "user_events:rdma_verbs_refused_send", RefusedSend => Verbs::examined),
        on!(OWN, "rs_verbs:rs_verbs_async_event user_events:rdma_verbs_async_event", AsyncEvent => Verbs::reported,
            |event| abi::is_error(abi::event(event.event).0)),
        on!(OWN, "rs_control:rs_control_qp_create user_events:rdma_verbs_qp_create", QpCreate => Verbs::created),
        on!(OWN, "rs_control:rs_control_qp_modify user_events:rdma_verbs_qp_modify", QpModify => Verbs::modified),
        on!(OWN, "rs_control:rs_control_qp_destroy user_events:rdma_verbs_qp_destroy", QpDestroy => Verbs::destroyed),
        on!(OWN, "user_events:rdma_verbs_qp_path", PathGiven => Verbs::addressed),
        on!(OWN, "user_events:rdma_verbs_bad_buffer", BufferFault => Verbs::misplaced),
        on!(OWN, "user_events:rdma_verbs_recv_length", RecvLength => Verbs::sized),
        on!(OWN, "user_events:rdma_verbs_exit", Exit => Verbs::exited),
        on!(OWN, "user_events:rdma_verbs_mr_reg", MrReg => Verbs::registered),
        on!(OWN, "user_events:rdma_verbs_mr_dereg", MrDereg => Verbs::deregistered),
        on!(OWN, "user_events:rdma_verbs_lost", Lost => Verbs::lost),
        on!(OWN, "user_events:rdma_verbs_cq_wait", CqWait => Verbs::waited),
        on!(OWN, "user_events:rdma_verbs_summed_send", SummedSend => Verbs::summed_send).only(Grain::Brief),
        on!(OWN, "user_events:rdma_verbs_summed_posts", SummedBytes => Verbs::summed_posts).only(Grain::Brief),
        on!(OWN, "user_events:rdma_verbs_summed_messages", SummedMessages => Verbs::summed_messages).only(Grain::Brief),
        on!(OWN, "user_events:rdma_verbs_summed_done", SummedDone => Verbs::summed_done).only(Grain::Brief),
        on!(OWN, "user_events:rdma_verbs_summed_latency", SummedLatency => Verbs::summed_latency).only(Grain::Brief),
        on!(OWN, "user_events:rdma_verbs_summed_receives", SummedBytes => Verbs::summed_receives).only(Grain::Brief),
        on!(OWN, "user_events:rdma_verbs_summed_refusals", SummedRefusals => Verbs::summed_refusals).only(Grain::Brief),
        on!(OWN, "user_events:rdma_verbs_summed_wait", SummedSend => Verbs::summed_wait).only(Grain::Brief),
        on!(OWN, queries::EVENT, Query => Verbs::queried).narrowed(queries::filter).detail(),
    ],
    kprobes: std::slice::from_ref(&queries::KPROBE),
    facts: &[
        Fact {
            what: "the kernel's work requests",
            shown_by: &["rs_verbs:rs_verbs_post_send rs_verbs:rs_verbs_complete rs_verbs:rs_verbs_poll_cq"],
            needed: consumers::has_unwatched,
        },
        Fact {
            what: "programs' work requests",
            shown_by: &["user_events:rdma_verbs_post_send user_events:rdma_verbs_complete user_events:rdma_verbs_poll_cq"],
            needed: |model| model.uses(Kind::USER_QP),
        },
        Fact {
            what: "the making and closing of QPs",
            shown_by: &["rs_control:rs_control_qp_create rs_control:rs_control_qp_modify rs_control:rs_control_qp_destroy"],
            needed: |_| false,
        },
    ],
    sampled: true,
    findings: &[&rules::QP_FAILED, &rules::QP_ERROR_STATE],
    reasons: &[causes::REASONS],
    ..Descriptor::of::<Verbs>("verbs")
};

impl Subsystem for Verbs {
    fn bind(&mut self, formats: &Formats) {
        self.traces_work = formats
            .iter()
            .any(|format| format.name.ends_with("_verbs_post_send"));
        let post = formats
            .iter()
            .find(|format| format.name == "rs_verbs_post_send");
        let opcode = post.and_then(|format| format.field("opcode"));
        self.opcodes.kernel = opcode
            .map(|field| field.names().to_vec())
            .unwrap_or_default();
    }

    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        self.take_sample(model, sample);
    }

    fn lose(&mut self, model: &mut Model, since: u64) {
        self.forget(model, since);
    }

    fn lose_sample(&mut self, model: &mut Model) {
        self.qps.forget_samples(model);
    }

    fn observe(&mut self, model: &mut Model) {
        self.look_at_all(model);
        self.standstills.observe(model);
    }

    fn explain(&self, model: &Model) -> Vec<Node> {
        let mut nodes = rules::explain(&self.troubles, model);
        nodes.extend(self.standstills.explain(model));
        nodes
    }

    fn caveats(&self, model: &Model) -> Vec<String> {
        // The light mode's own caveat says that no work request is seen.
        let wanted = (self.traces_work || !model.saw_traffic()) && !model.host.is_light;
        let both = |key: &qps::Key| {
            let untraced = visibility::untraced(&self.qps, model, *key).filter(|_| wanted);
            untraced
                .into_iter()
                .chain(visibility::awaited_answer(&self.qps, model, *key, false))
        };
        let caveats: std::collections::BTreeSet<_> = self.qps.all.keys().flat_map(both).collect();
        caveats
            .into_iter()
            .chain(self.unanswered.iter().map(|own| own.caveat.clone()))
            .take(8)
            .collect()
    }
}
