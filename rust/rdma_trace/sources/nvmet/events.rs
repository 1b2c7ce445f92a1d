// SPDX-License-Identifier: GPL-2.0

//! The `rs_nvmet` events.

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_nvmet;

    /// A request that has ended.
    pub(super) class Served {
        /// The controller, by the id that its host knows.
        ctrl_id: u32,
        /// The queue.
        qid: u32,
        /// The command's id.
        cid: u32,
        /// Its opcode.
        opcode: u8,
        /// The data of a Read or a Write.
        bytes: u32,
        /// Its NVMe status.
        status: u16,
        /// From its arrival until its completion, with the time to fetch its data.
        total_ns: u64,
        /// 0, unless it ended so long ago, is in the sums, and is given for one that followed.
        ago_ns: u64,
    };

    /// An NVMe target completed an I/O command that came over RDMA.
    pub(super) event rs_nvmet_command: Served;

    /// The same, but a flow that is too fast has only some. The other commands are summed in
    /// debugfs's `rdma_trace/requests`.
    pub(super) event rs_nvmet_command_kept: Served;
}
