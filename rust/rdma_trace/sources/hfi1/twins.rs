// SPDX-License-Identifier: GPL-2.0

//! The events that say what one of the driver's own says.

use super::{
    driver::{self, Adapter, Qp, TidParams},
    events::*,
};
use crate::hooks::{Hooks, Sensor, Sensors};
use kernel::prelude::*;

/// `NAME(ARGUMENTS) => record;` fires `rs_NAME` from the tracepoint `NAME`, with what `record`
/// makes of the arguments. Each twin is a sensor of its own, so that it attaches to nothing else.
macro_rules! twins {
    ($($name:ident($($arg:ident),*) => $record:ident;)*) => {::kernel::macros::paste! {
        pub(super) fn sensors(sensors: &mut Sensors) -> Result {
            $({
                struct Twin;

                impl Sensor for Twin {
                    fn wanted() -> bool {
                        [<rs_ $name>]::wanted()
                    }

                    fn new() -> impl PinInit<Self, Error> {
                        Ok(Self)
                    }

                    fn hooks(hooks: &mut Hooks<Self>) -> Result {
                        hooks.add(driver::$name(|_, $($arg),*| {
                            [<rs_ $name>](|| $record($($arg),*));
                        }))
                    }
                }

                sensors.add::<Twin>()?;
            })*
            Ok(())
        }
    }};
}

twins! {
    hfi1_opfn_state_conn_request(qp) => state;
    hfi1_opfn_state_sched_conn_request(qp) => state;
    hfi1_opfn_state_conn_response(qp) => state;
    hfi1_opfn_state_conn_reply(qp) => state;
    hfi1_opfn_state_conn_error(qp) => state;
    hfi1_opfn_data_conn_request(qp, capcode, word) => data;
    hfi1_opfn_data_conn_response(qp, capcode, word) => data;
    hfi1_opfn_data_conn_reply(qp, capcode, word) => data;
    hfi1_opfn_param(qp, remote, params) => param;
    hfi1_msg_opfn_conn_request(qp, msg, more) => message;
    hfi1_msg_opfn_conn_error(qp, msg, more) => message;
    hfi1_exp_tid_reg(ctxt, subctxt, rarr, npages, va, pa, dma) => expected;
    hfi1_exp_tid_unreg(ctxt, subctxt, rarr, npages, va, pa, dma) => expected;
    hfi1_exp_tid_inval(ctxt, subctxt, va, rarr, npages, dma) => invalid;
    hfi1_put_tid(adapter, index, kind, pa, order) => put;
}

fn state(qp: &Qp) -> OpfnState<'_> {
    OpfnState {
        dev: qp.adapter().name(),
        qpn: qp.number(),
        requested: qp.requested(),
        completed: qp.completed(),
        curr: qp.current(),
    }
}

fn data(qp: &Qp, capcode: u8, data: u64) -> OpfnData<'_> {
    OpfnData {
        dev: qp.adapter().name(),
        qpn: qp.number(),
        state: qp.state(),
        capcode,
        data,
    }
}

fn param<'a>(qp: &'a Qp, remote: u8, params: &TidParams) -> OpfnParam<'a> {
    let params = params.get();
    OpfnParam {
        dev: qp.adapter().name(),
        qpn: qp.number(),
        remote,
        param_qp: params.qp,
        max_len: params.max_len,
        jkey: params.jkey,
        max_read: params.max_read,
        max_write: params.max_write,
        timeout: params.timeout,
        urg: params.urg,
    }
}

fn message<'a>(qp: Option<&Qp>, msg: &'a CStr, more: u64) -> Message<'a> {
    Message {
        qpn: qp.map_or(0, Qp::number),
        msg,
        more,
    }
}

fn expected(
    ctxt: u32,
    subctxt: u16,
    rarr: u32,
    npages: u32,
    va: usize,
    pa: usize,
    dma: u64,
) -> ExpectedTid {
    ExpectedTid {
        ctxt,
        subctxt,
        rarr,
        npages,
        va,
        pa,
        dma,
    }
}

fn invalid(ctxt: u32, subctxt: u16, va: usize, rarr: u32, npages: u32, dma: u64) -> InvalidTid {
    InvalidTid {
        ctxt,
        subctxt,
        va,
        rarr,
        npages,
        dma,
    }
}

fn put(adapter: &Adapter, index: u32, r#type: u32, pa: usize, order: u16) -> PutTid<'_> {
    PutTid {
        dev: adapter.name(),
        pa,
        index,
        r#type,
        order,
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_hfi1_twins)]
mod tests {
    use super::*;
    use crate::hooks::view::{FromArg, View};

    /// The driver's events allow for this, though it never happens.
    #[test]
    fn a_message_without_a_qp_has_the_number_0() -> Result {
        let null = core::ptr::null_mut::<<Qp as View>::Raw>();
        // SAFETY: The pointer may be null.
        let qp = unsafe { <Option<&Qp>>::from_arg(null) }.ok_or(EINVAL)?;
        let Message { qpn, msg, more } = message(qp, c"error. qp state ", 6);
        assert_eq!((qpn, msg, more), (0, c"error. qp state ", 6));
        Ok(())
    }
}
