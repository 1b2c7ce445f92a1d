// SPDX-License-Identifier: GPL-2.0

//! Completions, with only those of their fields that mean something.

use super::{
    driver::{self, hash_wr_id, Device},
    events::{rs_verbs_failure, PollCq},
    ib,
    work::Completion,
};
use crate::hooks::{Hooks, Sensor};
use kernel::prelude::*;

/// Gives `emit` the fields of a completion.
#[inline]
pub(super) fn report(device: Device, wc: &Completion, emit: impl FnOnce(PollCq<'_>)) {
    let name = device.name();
    let datagram = wc.received() && wc.is_datagram();
    let fetched = matches!(
        wc.opcode,
        ib::IB_WC_RDMA_READ
            | ib::IB_WC_COMP_SWAP
            | ib::IB_WC_FETCH_ADD
            | ib::IB_WC_MASKED_COMP_SWAP
            | ib::IB_WC_MASKED_FETCH_ADD
    );
    let sized = wc.received() || (fetched && !wc.failed());
    let unless_failed = |value| if wc.failed() { u8::MAX } else { value };
    emit(PollCq {
        dev_name: name.get(),
        wr_id: hash_wr_id(wc.wr_id),
        status: wc.status as u8,
        opcode: unless_failed(wc.opcode as u8),
        wc_flags: unless_failed(wc.wc_flags as u8),
        vendor_err: if wc.failed() { wc.vendor_err } else { 0 },
        pktype: if datagram { wc.sl } else { u8::MAX },
        lqpn: wc.lqpn(),
        rqpn: if datagram { wc.src_qp } else { u32::MAX },
        byte_len: if sized { wc.byte_len } else { u32::MAX },
    });
}

/// The completions that failed, for a tenth of what it costs to hook the providers' polls.
pub(super) struct Failures;

impl Sensor for Failures {
    fn wanted() -> bool {
        rs_verbs_failure::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Ok(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::cq_poll(|_, cq, requested, count| {
            for wc in cq.failures(requested, count) {
                report(cq.device(), &wc, rs_verbs_failure::emit);
            }
        }))
    }
}
