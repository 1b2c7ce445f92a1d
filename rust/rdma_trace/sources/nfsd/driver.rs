// SPDX-License-Identifier: GPL-2.0

//! Views of an NFS/RDMA server's requests, and the tracepoints of their stages.
//!
//! A request is known by the address of the context of its Receive, and later of its Send.
//!
//! C header: [`include/linux/sunrpc/svc_rdma.h`](srctree/include/linux/sunrpc/svc_rdma.h)

use crate::{
    hooks::{
        tracepoint::tracepoints,
        view::{read, read_once, refinements, socket_address, views, View},
    },
    requests::{Flow, Operation, Peer},
};
use core::mem::offset_of;

crate::hooks::view::bindings!("nfsd");

views! {
    pub(super) struct Completion(bindings::ib_wc);
    /// The id in the context of a work request.
    pub(super) struct WorkId(bindings::rpc_rdma_cid);
    /// A message whose header a thread has just decoded.
    pub(super) struct Decoded(bindings::svc_rdma_recv_ctxt);
    /// A message that is about to be posted.
    pub(super) struct Reply(bindings::svc_rdma_send_ctxt);
    /// The request of the thread that this runs in.
    pub(super) struct Serving(bindings::svc_rqst);
    struct Connection(bindings::svc_xprt);
}

refinements! {
    /// The completion of a Receive that succeeded.
    pub(super) struct Arrival(Completion);
}

tracepoints! {
    // SAFETY: Each fires in a `done` handler, with the completion that the poller gave it and the
    // id in a context that it has yet to pass on.
    unsafe in "rpcrdma" {
        fn svcrdma_wc_recv(wc: &Arrival, cid: &WorkId);
        fn svcrdma_wc_recv_flush(cid: &WorkId);
        fn svcrdma_wc_recv_err(cid: &WorkId);
        fn svcrdma_wc_read(cid: &WorkId, totalbytes: u32);
        fn svcrdma_wc_read_flush(wc: &Completion, cid: &WorkId);
        fn svcrdma_wc_read_err(wc: &Completion, cid: &WorkId);
        fn svcrdma_wc_send(cid: &WorkId);
        fn svcrdma_wc_send_flush(wc: &Completion, cid: &WorkId);
        fn svcrdma_wc_send_err(wc: &Completion, cid: &WorkId);
    }

    // SAFETY: The thread that fires these owns the context, or the id, that it passes.
    unsafe in "rpcrdma" {
        fn svcrdma_decode_rqst(ctxt: &Decoded);
        fn svcrdma_sq_full(cid: &WorkId);
        fn svcrdma_post_send(ctxt: &Reply);
    }

    // SAFETY: These fire in the thread that owns the `svc_rqst`.
    unsafe in "sunrpc" {
        fn svc_process(rqst: &Serving);
        fn svc_drop(rqst: &Serving);
        fn svc_send(status: i32);
    }

    // SAFETY: They take no pointer.
    unsafe in "nfsd" {
        fn nfsd_read_start(len: u32);
        fn nfsd_write_start(len: u32);
    }
}

impl Completion {
    pub(super) fn status(&self) -> i32 {
        read!(self.status) as i32
    }
}

impl Connection {
    fn flow(&self, id: &WorkId) -> Option<Flow> {
        Some(Flow {
            peer: Peer::nfs_client(socket_address!(self.xpt_remote)?),
            queue: id.queue(),
            ..Flow::default()
        })
    }
}

impl Arrival {
    #[inline]
    pub(super) fn flow(&self, id: &WorkId) -> Option<Flow> {
        let qp = read!(self.qp);
        // SAFETY: A completion that succeeded names its QP, which is drained before it is
        // destroyed. `svc_rdma_accept()` gives that its own CQs, with the transport as their
        // context, and frees the transport after them.
        let connection = unsafe {
            let cq = (!qp.is_null()).then(|| (*qp).recv_cq)?;
            let transport = (*cq).cq_context.cast::<bindings::svcxprt_rdma>();
            Connection::from_raw(&raw const (*transport).sc_xprt)
        };
        connection?.flow(id)
    }
}

impl WorkId {
    pub(super) fn queue(&self) -> u32 {
        read!(self.ci_queue_id)
    }

    /// Returns the context of the Receive, if this is its id.
    pub(super) fn of_receive(&self) -> usize {
        self.within(offset_of!(bindings::svc_rdma_recv_ctxt, rc_cid))
    }

    /// Returns the context of the Receive, if this is the id of its RDMA Read.
    pub(super) fn of_read(&self) -> usize {
        self.within(offset_of!(bindings::svc_rdma_recv_ctxt, rc_cc.cc_cid))
    }

    /// Returns the context of the Send, if this is its id.
    pub(super) fn of_send(&self) -> usize {
        self.within(offset_of!(bindings::svc_rdma_send_ctxt, sc_cid))
    }

    fn within(&self, offset: usize) -> usize {
        self.address().wrapping_sub(offset)
    }
}

impl Decoded {
    pub(super) fn xid(&self) -> u32 {
        let header = read!(self.rc_recv_buf).cast::<u32>();
        // SAFETY: The context has a buffer from `kmalloc()`, whose header starts with the XID.
        u32::from_be(unsafe { read_once(header) })
    }

    /// Whether the server has to fetch a part of it.
    pub(super) fn is_fetched(&self) -> bool {
        read!(self.rc_read_pcl.cl_count) != 0 || read!(self.rc_call_pcl.cl_count) != 0
    }
}

impl Reply {
    pub(super) fn queue(&self) -> u32 {
        read!(self.sc_cid.ci_queue_id)
    }
}

impl Serving {
    /// Returns the context of its Receive and its operation, if it came over RDMA.
    #[inline]
    pub(super) fn call(&self) -> Option<(usize, Operation)> {
        let connection = read!(self.rq_xprt);
        // SAFETY: The thread holds the transport until it has sent the reply.
        let connection = unsafe { Connection::from_raw(connection) }?;
        let (class, procedure) = (read!(connection.xpt_class), read!(self.rq_procinfo));
        // SAFETY: A class is in a module that its transports hold. A description is in the module
        // whose service this thread runs. Both are constant, and either pointer may be null.
        let (class, procedure) = unsafe { (class.as_ref()?, procedure.as_ref()) };
        let operation = Operation::procedure(procedure.map(|own| own.pc_name));
        (class.xcl_ident == bindings::XPRT_TRANSPORT_RDMA)
            .then_some((read!(self.rq_xprt_ctxt).addr(), operation))
    }
}
