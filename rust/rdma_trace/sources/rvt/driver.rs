// SPDX-License-Identifier: GPL-2.0

//! A view of rdmavt's device, and its tracepoint.
//!
//! C header: [`include/rdma/rdma_vt.h`](srctree/include/rdma/rdma_vt.h)

use crate::hooks::{
    tracepoint::tracepoints,
    view::{read, views, Text},
};
use kernel::prelude::*;

crate::hooks::view::bindings!("rvt");

views! {
    /// The device of a driver that is built on rdmavt.
    pub(super) struct Device(bindings::rvt_dev_info);
}

tracepoints! {
    // SAFETY: The driver is about to register or unregister the device, and the text is a literal.
    unsafe in "rdmavt" {
        fn rvt_dbg(rdi: &Device, msg: &CStr);
    }
}

impl Device {
    /// The device's own copy of its name. A rename frees the one that `dev_name()` gives.
    pub(super) fn name(&self) -> Text<{ bindings::IB_DEVICE_NAME_MAX as usize }> {
        Text(read!(self.ibdev.name))
    }
}
