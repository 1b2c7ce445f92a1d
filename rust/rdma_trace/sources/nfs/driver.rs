// SPDX-License-Identifier: GPL-2.0

//! Views of an NFS/RDMA client's requests, and the tracepoints of their stages.
//!
//! C header: [`net/sunrpc/xprtrdma/xprt_rdma.h`](srctree/net/sunrpc/xprtrdma/xprt_rdma.h)

use crate::{
    hooks::{
        tracepoint::tracepoints,
        view::{peek, read, refinements, socket_address, views, View},
    },
    requests::{Flow, Operation, Peer, Request},
};
use core::mem::offset_of;

crate::hooks::view::bindings!("nfs");

views! {
    /// An RPC that is being submitted, or is running in this thread.
    pub(super) struct Task(bindings::rpc_task);
    struct Client(bindings::rpc_clnt);
    struct Transport(bindings::rpc_xprt);
    struct Call(bindings::rpc_rqst);
    /// A request of a transport that exists.
    pub(super) struct Slot(bindings::rpcrdma_req);
    struct SendContext(bindings::rpcrdma_sendctx);
    /// The `sc_cid` of a Send that has completed.
    pub(super) struct SendId(bindings::rpc_rdma_cid);
    pub(super) struct Completion(bindings::ib_wc);
}

refinements! {
    /// A request that is about to be posted, and has the context for its Send.
    pub(super) struct Marshalled(Slot);
}

tracepoints! {
    // SAFETY: The first fires as the task's owner starts it, and the others as a part of the task.
    // It is freed only after that.
    unsafe in "sunrpc" {
        fn rpc_task_begin(task: &Task);
        fn rpc_request(task: &Task);
        fn rpc_task_end(task: &Task);
    }

    // SAFETY: `frwr_send()` is about to post the request. `rpcrdma_wc_send()` passes the completion
    // that the poller gave it and the id in its Send's context, which it has yet to put back.
    unsafe in "rpcrdma" {
        fn xprtrdma_post_send(req: &Marshalled);
        fn xprtrdma_wc_send(wc: &Completion, cid: &SendId);
    }
}

impl Task {
    /// Returns its transport, if that uses RDMA.
    #[inline]
    fn transport(&self) -> Option<&Transport> {
        let transport = read!(self.tk_xprt);
        // SAFETY: The task has a reference to it, which only the task itself gives up.
        let transport = unsafe { Transport::from_raw(transport) }?;
        let class = read!(transport.xprt_class);
        // SAFETY: A class is in a module that its transports hold, and its `ident` is constant.
        (unsafe { class.as_ref() }?.ident == bindings::XPRT_TRANSPORT_RDMA).then_some(transport)
    }

    #[inline]
    pub(super) fn uses_rdma(&self) -> bool {
        self.transport().is_some()
    }

    /// Returns it as it is when submitted, if it uses RDMA.
    #[inline]
    pub(super) fn request(&self) -> Option<Request> {
        let (transport, client) = (self.transport()?, read!(self.tk_client));
        // SAFETY: The task has a reference to its client.
        let client = unsafe { Client::from_raw(client) }?;
        let procedure = read!(self.tk_msg.rpc_proc);
        // SAFETY: The description is null, or a constant of the module that made the call, which
        // stays until its tasks have ended.
        let name = unsafe { procedure.as_ref() }.map(|own| own.p_name);
        let flow = Flow {
            peer: Peer::nfs_server(socket_address!(transport.addr)?),
            operation: Operation::procedure(name),
            queue: read!(transport.id),
            mount: read!(client.cl_clid),
        };
        Some(Request {
            tag: read!(self.tk_pid).into(),
            pid: read!(self.tk_owner) as u32,
            ..Request::new(flow, read!(self.tk_start) as u64)
        })
    }

    /// The server's error, and the client's own.
    pub(super) fn errors(&self) -> (i32, i32) {
        (read!(self.tk_status).min(0), read!(self.tk_rpc_status))
    }

    /// If it has a request: the XID, the bytes of data, and when it was last sent or else 0.
    pub(super) fn call(&self) -> Option<(u32, u32, u64)> {
        let call = self.slot()?;
        let (xid, bytes) = (read!(call.rq_xid), read!(call.rq_snd_buf.page_len));
        Some((u32::from_be(xid), bytes, read!(call.rq_xtime) as u64))
    }

    fn slot(&self) -> Option<&Call> {
        let call = read!(self.tk_rqstp);
        // SAFETY: The task holds its request while it is borrowed.
        unsafe { Call::from_raw(call) }
    }

    /// If it has been answered: the time from its last Send until then, and the data that came.
    #[inline]
    pub(super) fn reply(&self) -> Option<(u64, u32)> {
        let call = self.slot()?;
        let (received, has_pages) = (
            read!(call.rq_reply_bytes_recvd),
            read!(call.rq_rcv_buf.page_len) != 0,
        );
        let bytes = if has_pages { received as u32 } else { 0 };
        (read!(call.rq_rtt) > 0).then_some((read!(call.rq_rtt) as u64, bytes))
    }

    /// Returns the inode of a READ or a WRITE, whose task lies within its own `tk_calldata`.
    pub(super) fn inode(&self) -> Option<u64> {
        let header = read!(self.tk_calldata).cast::<bindings::nfs_pgio_header>();
        let task = header
            .addr()
            .wrapping_add(offset_of!(bindings::nfs_pgio_header, task));
        (task == self.address()).then_some(())?;
        let inode = peek!(header => bindings::nfs_pgio_header, inode)?;
        peek!(inode.cast() => kernel::bindings::inode, i_ino)
    }
}

impl Slot {
    /// Returns the address of its task, which may have ended.
    pub(super) fn task(&self) -> usize {
        read!(self.rl_slot.rq_task).addr()
    }

    pub(super) fn xid(&self) -> u32 {
        u32::from_be(read!(self.rl_slot.rq_xid))
    }
}

impl Marshalled {
    pub(super) fn bytes(&self) -> u32 {
        read!(self.rl_slot.rq_snd_buf.page_len)
    }

    /// Whether its data is left out of the Send, for the server to fetch.
    pub(super) fn is_fetched(&self) -> bool {
        let context = read!(self.rl_sendctx);
        // SAFETY: A request that is being posted has its context.
        let context = unsafe { SendContext::from_raw(context) };
        let has_regions = read!(self.rl_registered.next).addr()
            != self.address() + offset_of!(bindings::rpcrdma_req, rl_registered);
        let is_mapped = context.is_some_and(|context| read!(context.sc_unmap_count) != 0);
        self.bytes() != 0 && has_regions && !is_mapped
    }
}

impl SendId {
    /// Returns the request that was sent. It may have ended, and be in use for another.
    pub(super) fn request(&self) -> Option<&Slot> {
        let offset = offset_of!(bindings::rpcrdma_sendctx, sc_cid);
        // SAFETY: This id is the member of a context, which stays while its completion is handled.
        // The context's request is null or one of the transport's, which are freed only after
        // its queues have been drained.
        unsafe {
            let context = SendContext::from_raw(self.as_raw().byte_sub(offset).cast())?;
            Slot::from_raw((&raw const (*context.as_raw()).sc_req).read_volatile())
        }
    }
}

impl Completion {
    pub(super) fn succeeded(&self) -> bool {
        read!(self.status) == bindings::IB_WC_SUCCESS
    }
}
