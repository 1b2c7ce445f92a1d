// SPDX-License-Identifier: GPL-2.0

//! The `rs_nvme` events.

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_nvme;

    /// A request that has ended.
    pub(super) class Command {
        /// The controller, as in `/dev/nvmeN`.
        ctrl_id: u32,
        /// The queue. 0 is the admin queue.
        qid: u32,
        /// The command's id.
        cid: u32,
        /// Its opcode.
        opcode: u8,
        /// The type of a Fabrics command, and otherwise 0.
        fctype: u8,
        /// The process that issued it.
        pid: u32,
        /// The data of a Read or a Write.
        bytes: u32,
        /// Its NVMe status.
        status: u16,
        /// From its issue until the target's device acknowledged it, or 0 if it never did.
        ack_ns: u64,
        /// From its issue until its completion.
        total_ns: u64,
        /// 0, unless it ended so long ago, is in the sums, and is given for one that followed.
        ago_ns: u64,
    };

    /// A command of an NVMe/RDMA host completed, or was cancelled.
    pub(super) event rs_nvme_command: Command;

    /// The same, but a flow that is too fast has only some. The other commands are summed in
    /// debugfs's `rdma_trace/requests`.
    pub(super) event rs_nvme_command_kept: Command;
}
