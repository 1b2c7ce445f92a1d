// SPDX-License-Identifier: GPL-2.0

//! A view of rdmavt's device, and its tracepoint.
//!
//! C header: [`include/rdma/rdma_vt.h`](srctree/include/rdma/rdma_vt.h)

use crate::hooks::{
    tracepoint::tracepoints,
    view::{c_str, views, View},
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
    pub(super) fn name(&self) -> &CStr {
        // SAFETY: The device is borrowed, and `rvt_alloc_device()` initialised it. Only a rename
        // frees the name. rdmavt takes no lock against one, here or wherever else it uses the name.
        unsafe {
            let device = &raw const (*self.as_raw()).ibdev.__bindgen_anon_1.dev;
            c_str(kernel::bindings::dev_name(device.cast()))
        }
    }
}
