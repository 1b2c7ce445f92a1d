// SPDX-License-Identifier: GPL-2.0

//! Views of an NVMe host's commands, and the places where they begin and end.
//!
//! A command is known by the address of the driver's data, which follows its block request.
//!
//! C header: [`drivers/nvme/host/nvme.h`](srctree/drivers/nvme/host/nvme.h)

use crate::{
    hooks::{
        function::{driver, functions, Driver},
        now,
        tracepoint::tracepoints,
        view::{c_str_is, read, views, View},
    },
    requests::{Flow, Operation, Peer, Request},
};

crate::hooks::view::bindings!("nvme");

const NVME_RDMA: Driver = driver!(c"nvme_rdma", CONFIG_NVME_RDMA);

views! {
    /// A block request of an NVMe controller's, which has been given its hardware queue.
    pub(super) struct Block(bindings::request);
    struct Data(bindings::nvme_request);
    struct Controller(bindings::nvme_ctrl);
    pub(super) struct Command(bindings::nvme_command);
    pub(super) struct Completion(bindings::ib_wc);
}

tracepoints! {
    // SAFETY: The driver owns the request and its command from before the first of these until
    // after the second.
    unsafe in "nvme_core" {
        fn nvme_setup_cmd(req: &Block, cmd: &Command);
        fn nvme_complete_rq(req: &Block);
    }
}

functions! {
    // SAFETY: The poller keeps the completion until its handler has returned.
    unsafe in NVME_RDMA {
        fn nvme_rdma_send_done(wc: &Completion);
    }
}

pub(super) fn is_io(flow: &Flow) -> bool {
    flow.queue != 0 && u32::from(flow.operation.code() as u8) != bindings::nvme_fabrics_command
}

impl Block {
    pub(super) fn key(&self) -> usize {
        self.as_raw().wrapping_add(1).addr()
    }

    fn data(&self) -> Option<&Data> {
        // SAFETY: As in `nvme_req()`: every transport's data follows the request in the same
        // allocation, and starts with this structure.
        unsafe { Data::from_raw(self.as_raw().add(1).cast()) }
    }

    /// Returns its controller, if that uses RDMA.
    #[inline]
    fn controller(&self) -> Option<&Controller> {
        let data = self.data()?;
        let controller = read!(data.ctrl);
        // SAFETY: A controller outlives its requests.
        let controller = unsafe { Controller::from_raw(controller) }?;
        let operations = read!(controller.ops);
        // SAFETY: They and their name are constants of the transport's module, which stays while
        // it has a controller.
        unsafe { c_str_is(operations.as_ref()?.name, c"rdma") }.then_some(controller)
    }

    pub(super) fn uses_rdma(&self) -> bool {
        self.controller().is_some()
    }

    /// As `nvme_req_qid()`.
    fn queue(&self) -> u32 {
        let (queue, hardware) = (read!(self.q), read!(self.mq_hctx));
        // SAFETY: A request keeps both queues, and these members of theirs do not change while it
        // is in flight.
        unsafe {
            match (*queue).queuedata.is_null() {
                true => 0,
                false => (*hardware).queue_num.wrapping_add(1),
            }
        }
    }

    /// Returns it as it is when issued now, if it uses RDMA.
    #[inline]
    pub(super) fn request(&self, command: &Command) -> Option<Request> {
        let (controller, queue) = (self.controller()?, self.queue());
        let opcode = read!(command.__bindgen_anon_1.common.opcode);
        let (kind, bytes) = match u32::from(opcode) {
            bindings::nvme_fabrics_command => (read!(command.__bindgen_anon_1.fabrics.fctype), 0),
            bindings::nvme_cmd_read | bindings::nvme_cmd_write if queue != 0 => {
                (0, read!(self.__data_len))
            }
            _ => (0, 0),
        };
        let flow = Flow {
            peer: Peer::controller(read!(controller.instance) as u32, false),
            operation: Operation::numbered(u16::from_le_bytes([opcode, kind])),
            queue,
            mount: 0,
        };
        Some(Request {
            id: read!(command.__bindgen_anon_1.common.command_id).into(),
            bytes,
            ..Request::new(flow, now())
        })
    }

    /// Returns the command of a request that has completed.
    pub(super) fn command(&self) -> Option<&Command> {
        let data = self.data()?;
        let command = read!(data.cmd);
        // SAFETY: It is in the transport's data, or in a buffer that lives as long.
        unsafe { Command::from_raw(command) }
    }

    pub(super) fn status(&self) -> i32 {
        self.data().map_or(0, |data| read!(data.status).into())
    }
}

impl Completion {
    /// If it succeeded, returns an address within the data of the command that was sent.
    pub(super) fn place(&self) -> Option<usize> {
        (read!(self.status) == bindings::IB_WC_SUCCESS)
            .then(|| read!(self.__bindgen_anon_1.wr_cqe).addr())
    }
}
