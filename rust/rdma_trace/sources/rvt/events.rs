// SPDX-License-Identifier: GPL-2.0

//! The `rs_rvt` event.

use kernel::{prelude::*, str::BStr};

trace_events::trace_events! {
    #[watcher(crate::hooks::Demand)]
    system rs_rvt;

    /// A driver whose callbacks passed rdmavt's check is registering a device, or a driver is
    /// unregistering one. It is the twin of `rvt_dbg`.
    pub(super) event rs_rvt_dbg: Registration {
        /// The RDMA device, such as `hfi1_0`.
        dev: &BStr,
        /// Which of the two, in rdmavt's words.
        msg: &CStr,
    } => "[{dev}]: {msg}";
}
