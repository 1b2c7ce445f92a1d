// SPDX-License-Identifier: GPL-2.0

//! Set-up calls that fail: finding and opening a device, registering memory, making queues, and
//! changing a queue pair's state. And those that destroy something, and do not return.

mod calls;
mod causes;
#[path = "../../../../verbs-tracer/src/control/codes.rs"]
pub mod codes;
mod events;
mod firmware;
mod holdings;
mod kprobes;
mod reasons;
mod rules;
mod teardown;
mod transitions;

pub(crate) use causes::UnacknowledgedEvent;

use super::verbs;
use crate::diagnosis::Node;
use crate::model::{Kind, Model};
use crate::subsystem::Rare;
use crate::subsystem::{on, Descriptor, Fact, Source, Subsystem};
use calls::Calls;
use codes::Call;
use events::{CallErr, Deregistered, Exit, InCall, Made, Modified, Refused, Replaced, Returned};
use firmware::Command;
use rdma_trace_host::sample::Sample;

const SOURCES: &[Source] = &[verbs::SOURCE];
const CALL_ERR: &str = "user_events:rdma_verbs_call_err";
const REFUSED: &str = "rs_control:rs_control_call_err";

/// The handler of one of [`kprobes::KPROBES`], which stand in for the module.
macro_rules! returned {
    ($event:literal, $call:ident) => {
        on!(SOURCES, $event, Returned => |calls, model, event| Calls::returned(calls, model, Call::$call, event))
            .unless("rs_control:rs_control_qp_create")
            .detail()
    };
}

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| model.host.program.is_some() || model.uses(Kind::USER_QP),
    handlers: &[
        on!(SOURCES, "rs_control:rs_control_qp_create user_events:rdma_verbs_qp_create", Made => Calls::create_qp),
        on!(SOURCES, "user_events:rdma_verbs_mr_reg", Made => Calls::register),
        on!(SOURCES, "rs_control:rs_control_mr_reg", Made => Calls::register).filtered("pid != 0"),
        on!(SOURCES, "mlx5:mlx5_cmd", Command => |calls: &mut Calls, model, event| calls.firmware.add(model, event)).detail(),
        on!(SOURCES, "user_events:rdma_verbs_mr_dereg", Deregistered => |calls: &mut Calls, _, event: Deregistered| calls.holdings.deregistered(event.common_pid)),
        on!(SOURCES, "user_events:rdma_verbs_call", InCall => |calls: &mut Calls, model, event| calls.teardowns.called(model, event)),
        on!(SOURCES, "user_events:rdma_verbs_mr_replaced", Replaced => Calls::replaced),
        on!(SOURCES, REFUSED, Refused => Calls::refused),
        returned!("rdma_trace_setup:open_device", OpenDevice),
        returned!("rdma_trace_setup:reg_mr", RegMr),
        returned!("rdma_trace_setup:reg_mr_ex rdma_trace_setup:reg_dmabuf_mr", RegMr),
        returned!("rdma_trace_setup:create_cq", CreateCq),
        returned!("rdma_trace_setup:create_qp", CreateQp),
        returned!("rdma_trace_setup:modify_qp", ModifyQp),
        on!(SOURCES, "rs_control:rs_control_qp_modify user_events:rdma_verbs_qp_modify", Modified => Calls::modify_qp),
        on!(SOURCES, CALL_ERR, CallErr => Calls::examined),
        on!(SOURCES, "rs_control:rs_control_process_exit user_events:rdma_verbs_exit", Exit => Calls::exited),
    ],
    kprobes: &kprobes::KPROBES,
    // With the lives of queue pairs and the devices' events, which other subsystems read.
    rare: &[Rare::all(
        "rs_control:rs_control_qp_create rs_control:rs_control_qp_modify rs_control:rs_control_qp_destroy \
         rs_control:rs_control_mr_reg rs_control:rs_control_call_err rs_control:rs_control_process_exit \
         rs_verbs:rs_verbs_async_event mlx5:mlx5_cmd \
         rdma_trace_setup:open_device rdma_trace_setup:reg_mr rdma_trace_setup:create_cq \
         rdma_trace_setup:reg_mr_ex rdma_trace_setup:reg_dmabuf_mr rdma_trace_setup:create_qp rdma_trace_setup:modify_qp \
         user_events:rdma_verbs_qp_create user_events:rdma_verbs_qp_modify user_events:rdma_verbs_qp_path \
         user_events:rdma_verbs_qp_destroy user_events:rdma_verbs_async_event user_events:rdma_verbs_call_err \
         user_events:rdma_verbs_mr_reg user_events:rdma_verbs_mr_dereg user_events:rdma_verbs_call \
         user_events:rdma_verbs_mr_replaced user_events:rdma_verbs_exit user_events:rdma_verbs_lost",
    )],
    facts: &[Fact {
        what: "the limits behind a failed set-up call",
        shown_by: &[CALL_ERR],
        needed: |_| false,
    }],
    findings: &[&rules::SETUP_FAILED, &rules::CALL_FAILED, &rules::STALE_REGION],
    reasons: &[causes::REASONS],
    ..Descriptor::of::<Calls>("setup")
};

impl Subsystem for Calls {
    fn lose(&mut self, model: &mut Model, _: u64) {
        self.teardowns.forget(model);
        self.holdings = Default::default();
    }

    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        self.teardowns.take_sample(model, sample);
        if let Some(program) = &sample.program {
            self.name_program(program);
        }
    }

    fn observe(&mut self, model: &mut Model) {
        self.notice_traffic(model);
    }

    fn explain(&self, model: &Model) -> Vec<Node> {
        let mut nodes = rules::explain(self, model);
        let replaced = self.replacements.iter(&model.anomalies);
        nodes.extend(replaced.map(|(anomaly, ())| {
            Node::noticed(&rules::STALE_REGION, anomaly, causes::MemoryUnmapped)
        }));
        nodes.extend(self.teardowns.explain(model));
        nodes
    }
}
