// SPDX-License-Identifier: GPL-2.0

//! Hooks on the handlers of a process's other set-up calls. None of them is on the data path.

use super::{ib, Owner};
use crate::hooks::{
    function::{driver, Around, Driver, Function, Site},
    view::{peek, read_nofault, Text},
    Hook,
};
use crate::sources::control::events::{CallErr, SetupCall};
use kernel::{prelude::*, task::Task};

const IB_UVERBS: Driver = driver!(c"ib_uverbs", CONFIG_INFINIBAND_USER_ACCESS);

/// The handlers that rdma-core has used since its version 29.
pub(crate) const HANDLERS: [(&str, SetupCall); 8] = [
    (
        "ib_uverbs_handler_UVERBS_METHOD_GET_CONTEXT",
        SetupCall::OpenDevice,
    ),
    ("ib_uverbs_alloc_pd", SetupCall::AllocPd),
    ("ib_uverbs_reg_mr", SetupCall::RegMr),
    ("ib_uverbs_handler_UVERBS_METHOD_REG_MR", SetupCall::RegMr),
    (
        "ib_uverbs_handler_UVERBS_METHOD_REG_DMABUF_MR",
        SetupCall::RegMr,
    ),
    (
        "ib_uverbs_handler_UVERBS_METHOD_CQ_CREATE",
        SetupCall::CreateCq,
    ),
    (
        "ib_uverbs_handler_UVERBS_METHOD_SRQ_CREATE",
        SetupCall::CreateSrq,
    ),
    ("ib_uverbs_create_ah", SetupCall::CreateAh),
];

/// The device is read so that no fault can come of it, as it may be removed at any time.
fn device_name(
    bundle: *const ib::uverbs_attr_bundle,
) -> Option<[u8; ib::IB_DEVICE_NAME_MAX as usize]> {
    let file: *const ib::ib_uverbs_file = read_nofault(
        bundle
            .wrapping_byte_add(ib::RDMA_TRACE_UFILE as usize)
            .cast(),
    )?;
    let node = peek!(file => ib::ib_uverbs_file, device)?;
    let device = peek!(node => ib::ib_uverbs_device, ib_dev)?;
    peek!(device => ib::ib_device, name)
}

/// Hooks the failures of one of [`HANDLERS`].
pub(crate) fn failures<S: Sync>(
    (name, call): (&'static str, SetupCall),
    report: fn(CallErr<'_>),
) -> impl Hook<S> {
    let handler = Around::new(
        // SAFETY: The thunk below passes this structure.
        |_: &S, args, _| Some(unsafe { (*args.cast::<ib::rdma_trace_args_uverbs_call>()).attrs }),
        move |_: &S, bundle: *mut ib::uverbs_attr_bundle, value, _| {
            let error = (value as c_int).wrapping_abs();
            if error != 0 {
                let owner = Owner::process(Task::current_raw());
                let device =
                    Text(device_name(bundle).unwrap_or([0; ib::IB_DEVICE_NAME_MAX as usize]));
                report(CallErr {
                    dev_name: device.get(),
                    pid: owner.pid,
                    call,
                    error,
                    owner: owner.name.get(),
                });
            }
        },
    );
    let thunk = ib::rdma_trace_thunk_uverbs_call as *const c_void;
    // SAFETY: ib_uverbs calls each of them through a pointer, whose type `hooks.c` checks the
    // thunk's arguments against.
    unsafe {
        Function::new(
            Site {
                driver: IB_UVERBS,
                name,
                thunk,
            },
            handler,
        )
    }
}
