// SPDX-License-Identifier: GPL-2.0

//! Without the module: the results of the set-up calls of programs that nobody traces.

use crate::kprobe::{Fetch, Kprobe};

const RESULT: &[Fetch] = &[Fetch::returned("error")];

const fn handler(event: &'static str, function: &'static [&'static str]) -> Kprobe {
    Kprobe {
        event,
        module: "ib_uverbs",
        function,
        fields: RESULT,
    }
}

pub static KPROBES: [Kprobe; 7] = [
    handler(
        "rdma_trace_setup:open_device",
        &["ib_uverbs_handler_UVERBS_METHOD_GET_CONTEXT"],
    ),
    handler("rdma_trace_setup:reg_mr", &["ib_uverbs_reg_mr"]),
    handler(
        "rdma_trace_setup:reg_mr_ex",
        &["ib_uverbs_handler_UVERBS_METHOD_REG_MR"],
    ),
    handler(
        "rdma_trace_setup:reg_dmabuf_mr",
        &["ib_uverbs_handler_UVERBS_METHOD_REG_DMABUF_MR"],
    ),
    handler(
        "rdma_trace_setup:create_cq",
        &["ib_uverbs_handler_UVERBS_METHOD_CQ_CREATE"],
    ),
    handler(
        "rdma_trace_setup:create_qp",
        &["ib_uverbs_handler_UVERBS_METHOD_QP_CREATE"],
    ),
    handler("rdma_trace_setup:modify_qp", &["ib_uverbs_modify_qp"]),
];
