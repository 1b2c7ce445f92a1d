// SPDX-License-Identifier: GPL-2.0

//! Views of an NVMe target's commands, and the places where they begin and end.
//!
//! C header: [`drivers/nvme/target/nvmet.h`](srctree/drivers/nvme/target/nvmet.h)

use crate::{
    hooks::{
        function::{driver, functions, Driver},
        now,
        tracepoint::tracepoints,
        view::{read, views, View},
    },
    requests::{Flow, Operation, Peer, Request},
};

crate::hooks::view::bindings!("nvmet");

const NVMET: Driver = driver!(c"nvmet", CONFIG_NVME_TARGET);

views! {
    /// A command that `nvmet_req_init()` has given its queue and its transport.
    pub(super) struct Received(bindings::nvmet_req);
    pub(super) struct Command(bindings::nvme_command);
    struct Completion(bindings::nvme_completion);
    struct Queue(bindings::nvmet_sq);
    struct Controller(bindings::nvmet_ctrl);
}

tracepoints! {
    // SAFETY: The transport keeps the request and its command until it has been given the response,
    // which is after both of these.
    unsafe in "nvmet" {
        fn nvmet_req_init(req: &Received, cmd: &Command);
        fn nvmet_req_complete(req: &Received);
    }
}

functions! {
    // SAFETY: The transport gives a request up with this call, and frees it afterwards.
    unsafe in NVMET {
        fn nvmet_req_uninit(req: &Received);
    }
}

impl Received {
    #[inline]
    pub(super) fn uses_rdma(&self) -> bool {
        let operations = read!(self.ops);
        // SAFETY: They are constants of the transport's module, which stays while it has a queue.
        unsafe { operations.as_ref() }.is_some_and(|own| own.type_ == bindings::NVMF_TRTYPE_RDMA)
    }

    /// Returns it as it is when it arrives, if it is an I/O command that came over RDMA.
    #[inline]
    pub(super) fn request(&self, command: &Command) -> Option<Request> {
        let queue = read!(self.sq);
        // SAFETY: The transport frees a queue after the requests that came on it.
        let queue = unsafe { Queue::from_raw(queue) }.filter(|_| self.uses_rdma())?;
        let (controller, opcode) = (
            read!(queue.ctrl),
            read!(command.__bindgen_anon_1.common.opcode),
        );
        if read!(queue.qid) == 0 || u32::from(opcode) == bindings::nvme_fabrics_command {
            return None;
        }
        // SAFETY: The queue has a reference to it, and the tracepoint itself reads this member.
        let controller = unsafe { Controller::from_raw(controller) }?;
        let flow = Flow {
            peer: Peer::controller(read!(controller.cntlid).into(), true),
            operation: Operation::numbered(opcode.into()),
            queue: read!(queue.qid).into(),
            mount: 0,
        };
        Some(Request {
            id: read!(command.__bindgen_anon_1.common.command_id).into(),
            ..Request::new(flow, now())
        })
    }

    /// Returns the status of a command that has completed, and the data of a Read or a Write.
    pub(super) fn outcome(&self, operation: Operation) -> (i32, u32) {
        let completion = read!(self.cqe);
        // SAFETY: The transport keeps the completion with the request.
        let completion = unsafe { Completion::from_raw(completion) };
        let status = completion.map_or(0, |own| u16::from_le(read!(own.status)) >> 1);
        let bytes = match u32::from(operation.code()) {
            bindings::nvme_cmd_read | bindings::nvme_cmd_write => read!(self.transfer_len) as u32,
            _ => 0,
        };
        (status.into(), bytes)
    }
}
