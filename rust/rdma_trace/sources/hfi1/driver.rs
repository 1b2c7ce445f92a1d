// SPDX-License-Identifier: GPL-2.0

//! Views of hfi1's structures, and its tracepoints.
//!
//! C header: [`drivers/infiniband/hw/hfi1/hfi.h`](srctree/drivers/infiniband/hw/hfi1/hfi.h)

use super::word::Params;
use crate::hooks::{
    tracepoint::tracepoints,
    view::{c_str, read, views, View},
};
use kernel::prelude::*;

crate::hooks::view::bindings!("hfi1");

pub(super) use bindings::{PT_EAGER, PT_EXPECTED, PT_INVALID, PT_INVALID_FLUSH};

/// Whether the driver takes part in a negotiation with this code.
pub(super) fn is_known(capcode: u8) -> bool {
    (bindings::STL_VERBS_EXTD_TID_RDMA..bindings::STL_VERBS_EXTD_MAX).contains(&capcode.into())
}

views! {
    /// An adapter.
    pub(super) struct Adapter(bindings::hfi1_devdata);
    /// A queue pair of an hfi1 adapter, between the making and the freeing of its private part.
    pub(super) struct Qp(bindings::rvt_qp);
    /// hfi1's part of a queue pair.
    struct Private(bindings::hfi1_qp_priv);
    /// One side's parameters for TID RDMA.
    pub(super) struct TidParams(bindings::tid_rdma_params);
}

tracepoints! {
    // SAFETY: Each fires in a function that was given the queue pair, and whose caller keeps it:
    // the receive and retry paths, a verb on it, or its own OPFN work, which is cancelled before
    // the private part is freed. Parameters are in that part or in the caller's hands, and messages
    // are literals.
    unsafe in "hfi1" {
        fn hfi1_opfn_state_conn_request(qp: &Qp);
        fn hfi1_opfn_state_sched_conn_request(qp: &Qp);
        fn hfi1_opfn_state_conn_response(qp: &Qp);
        fn hfi1_opfn_state_conn_reply(qp: &Qp);
        fn hfi1_opfn_state_conn_error(qp: &Qp);
        fn hfi1_opfn_data_conn_request(qp: &Qp, capcode: u8, data: u64);
        fn hfi1_opfn_data_conn_response(qp: &Qp, capcode: u8, data: u64);
        fn hfi1_opfn_data_conn_reply(qp: &Qp, capcode: u8, data: u64);
        fn hfi1_opfn_param(qp: &Qp, remote: u8, param: &TidParams);
        fn hfi1_msg_opfn_conn_request(qp: Option<&Qp>, msg: &CStr, more: u64);
        fn hfi1_msg_opfn_conn_error(qp: Option<&Qp>, msg: &CStr, more: u64);
        fn hfi1_sender_restart_rc(qp: &Qp);
    }

    // SAFETY: These pass only integers, apart from the adapter whose table the caller is writing.
    unsafe in "hfi1" {
        fn hfi1_exp_tid_reg(
            ctxt: u32, subctxt: u16, rarr: u32, npages: u32, va: usize, pa: usize, dma: u64
        );
        fn hfi1_exp_tid_unreg(
            ctxt: u32, subctxt: u16, rarr: u32, npages: u32, va: usize, pa: usize, dma: u64
        );
        fn hfi1_exp_tid_inval(ctxt: u32, subctxt: u16, va: usize, rarr: u32, npages: u32, dma: u64);
        fn hfi1_put_tid(dd: &Adapter, index: u32, kind: u32, pa: usize, order: u16);
    }
}

impl Adapter {
    /// The name of its PCI device.
    pub(super) fn name(&self) -> &CStr {
        let pci = read!(self.pcidev).cast::<kernel::bindings::pci_dev>();
        // SAFETY: An adapter is made for a PCI device, which outlives it and is never renamed.
        unsafe { c_str(kernel::bindings::dev_name(&raw const (*pci).dev)) }
    }
}

impl Qp {
    pub(super) fn adapter(&self) -> &Adapter {
        let offset = core::mem::offset_of!(bindings::hfi1_devdata, verbs_dev.rdi.ibdev);
        let device = read!(self.ibqp.device);
        // SAFETY: The device of an hfi1 queue pair is that member of an adapter, which outlives its
        // queue pairs. A view has the layout of its structure.
        unsafe { &*device.byte_sub(offset).cast() }
    }

    fn private(&self) -> &Private {
        let private = read!(self.priv_);
        // SAFETY: `qp_priv_alloc()` made it, and it is there for as long as the view is. A view has
        // the layout of its structure.
        unsafe { &*private.cast() }
    }

    pub(super) fn number(&self) -> u32 {
        read!(self.ibqp.qp_num)
    }

    /// An `enum ib_qp_state`.
    pub(super) fn state(&self) -> u32 {
        read!(self.state).into()
    }

    /// The features that it wants, a bit for each.
    pub(super) fn requested(&self) -> u16 {
        let private = self.private();
        read!(private.opfn.requested)
    }

    /// The features that it has negotiated, a bit for each.
    pub(super) fn completed(&self) -> u16 {
        let private = self.private();
        read!(private.opfn.completed)
    }

    /// The code of the request that it has in progress, or 0.
    pub(super) fn current(&self) -> u8 {
        let private = self.private();
        read!(private.opfn.curr) as u8
    }

    pub(super) fn local_params(&self) -> Params {
        let private = self.private().as_raw();
        // SAFETY: The parameters are inside the private part. A view has the layout of its
        // structure.
        let local: &TidParams = unsafe { &*(&raw const (*private).tid_rdma.local).cast() };
        local.get()
    }

    /// Whether it holds parameters of its peer, without which it does not use TID RDMA.
    pub(super) fn has_remote_params(&self) -> bool {
        let private = self.private();
        !read!(private.tid_rdma.remote).is_null()
    }

    /// Whether `hfi1_restart_rc()` will give up the oldest request instead of sending it again.
    pub(super) fn is_out_of_retries(&self) -> bool {
        read!(self.s_retry) == 0
            && u32::from(read!(self.s_mig_state)) != bindings::IB_MIG_ARMED
            && read!(self.s_last) == read!(self.s_acked)
    }
}

impl TidParams {
    pub(super) fn get(&self) -> Params {
        Params {
            qp: read!(self.qp),
            max_len: read!(self.max_len),
            jkey: read!(self.jkey),
            max_read: read!(self.max_read),
            max_write: read!(self.max_write),
            timeout: read!(self.timeout),
            urg: read!(self.urg),
        }
    }
}
