// SPDX-License-Identifier: GPL-2.0

//! Views of rpcrdma's structures, and its tracepoints.
//!
//! C header: [`net/sunrpc/xprtrdma/xprt_rdma.h`](srctree/net/sunrpc/xprtrdma/xprt_rdma.h)

use crate::hooks::{
    tracepoint::tracepoints,
    view::{c_str, read, read_once, refinements, views, View},
};
use core::mem::offset_of;
use kernel::{prelude::*, sync::rcu};

crate::hooks::view::bindings!("rpcrdma");

/// The `status` for a device that was removed.
pub(super) const DEVICE_REMOVAL: i32 = bindings::RDMA_CM_EVENT_DEVICE_REMOVAL as i32;

views! {
    /// An RPC transport of any kind.
    pub(super) struct AnyTransport(bindings::rpc_xprt);
    /// An RPC transport over RDMA.
    pub(super) struct Transport(bindings::rpcrdma_xprt);
    /// A memory region of a transport that exists.
    pub(super) struct Mr(bindings::rpcrdma_mr);
    /// A request that has been given a transport.
    pub(super) struct Request(bindings::rpcrdma_req);
    /// A completion on one of a transport's queues.
    pub(super) struct Completion(bindings::ib_wc);
    /// The connection identifier of a transport's endpoint.
    pub(super) struct CmId(bindings::rdma_cm_id);
}

refinements! {
    /// A transport that is being closed. That is done under `XPRT_LOCKED`, so nobody else replaces
    /// or frees its endpoint.
    pub(super) struct Locked(Transport);
    /// An RPC transport of any kind, under `XPRT_LOCKED`.
    pub(super) struct AnyLocked(AnyTransport);
}

tracepoints! {
    // SAFETY: These fire in the transport's own connect, refresh and close paths, or for one of its
    // requests. `xprt_rdma_destroy()` ends those paths before it frees the transport, and a request
    // holds a reference to it.
    unsafe in "rpcrdma" {
        fn xprtrdma_createmrs(r_xprt: &Transport, count: u32);
        fn xprtrdma_nomrs_err(r_xprt: &Transport);
        fn xprtrdma_connect(r_xprt: &Transport, rc: i32);
        fn xprtrdma_disconnect(r_xprt: &Transport);
        fn xprtrdma_op_inject_dsc(r_xprt: &Transport);
        fn xprtrdma_post_send_err(r_xprt: &Transport, rc: i32);
    }

    // SAFETY: The caller is unmapping the MR or posting for the request, and frees neither before
    // the tracepoint returns. A transport outlives its MRs and its requests.
    unsafe in "rpcrdma" {
        fn xprtrdma_mr_unmap(mr: &Mr);
        fn xprtrdma_post_linv_err(req: &Request, status: i32);
    }

    // SAFETY: `rpcrdma_ep_removal_done()` passes its endpoint's identifier, which is destroyed only
    // after that endpoint, and goes on to use the endpoint and its transport.
    unsafe in "rpcrdma" {
        fn xprtrdma_device_removal(id: &CmId);
    }

    // SAFETY: Each fires in a `done` handler, for the completion that the poller gave it. A
    // transport drains its queues before it frees them.
    unsafe in "rpcrdma" {
        fn xprtrdma_wc_send(wc: &Completion);
        fn xprtrdma_wc_receive(wc: &Completion);
        fn xprtrdma_wc_fastreg(wc: &Completion);
        fn xprtrdma_wc_li(wc: &Completion);
        fn xprtrdma_wc_li_wake(wc: &Completion);
        fn xprtrdma_wc_li_done(wc: &Completion);
    }

    // SAFETY: `xprt_autoclose()` holds `XPRT_LOCKED`, and `xprt_destroy_cb()` has freed nothing
    // yet.
    unsafe in "sunrpc" {
        fn xprt_disconnect_auto(xprt: &AnyLocked);
        fn xprt_destroy(xprt: &AnyTransport);
    }
}

/// Finds the RDMA transport around `xprt`, if it is one.
///
/// # Safety
///
/// `xprt` must be null, or a transport that is as `V` requires for `'a`.
unsafe fn rdma<'a, V: View<Raw = bindings::rpcrdma_xprt>>(
    xprt: *const bindings::rpc_xprt,
) -> Option<&'a V> {
    // SAFETY: The caller promises null or a transport that stays allocated for `'a`, and
    // `AnyTransport` has no other invariant.
    let any = unsafe { AnyTransport::from_raw(xprt) }?;
    let class = read!(any.xprt_class);
    // SAFETY: A class is in a module that its transports hold, and its `ident` is constant.
    if class.is_null() || unsafe { (*class).ident } != bindings::XPRT_TRANSPORT_RDMA {
        return None;
    }
    // SAFETY: Only `xprt_setup_rdma()` makes transports of this class, each in an `rpcrdma_xprt`.
    unsafe {
        V::from_raw(kernel::container_of!(
            xprt.cast_mut(),
            bindings::rpcrdma_xprt,
            rx_xprt
        ))
    }
}

impl AnyTransport {
    pub(super) fn rdma(&self) -> Option<&Transport> {
        // SAFETY: The transport is borrowed.
        unsafe { rdma(self.as_raw()) }
    }
}

impl AnyLocked {
    pub(super) fn rdma(&self) -> Option<&Locked> {
        // SAFETY: The transport is borrowed, and locked.
        unsafe { rdma(self.as_raw()) }
    }
}

impl Transport {
    /// Runs `f` on the server's address and port.
    pub(super) fn with_peer(&self, f: impl FnOnce(&CStr, u16)) {
        let _rcu = rcu::read_lock();
        let strings = read!(self.rx_xprt.address_strings);
        // SAFETY: The strings are freed after the last disconnect. Until then only sysfs's
        // `dstaddr` replaces this one, and it frees the old one through `call_rcu()`.
        let addr = unsafe { c_str(strings[bindings::RPC_DISPLAY_ADDR as usize]) };
        f(addr, self.port());
    }

    /// Not from the port's string, which `xprt_rdma_set_port()` frees with no grace period.
    fn port(&self) -> u16 {
        use bindings::{sockaddr_in, sockaddr_in6};
        const { assert!(offset_of!(sockaddr_in, sin_port) == offset_of!(sockaddr_in6, sin6_port)) };
        // SAFETY: The transport is borrowed, and its `sockaddr_storage` has room for either type.
        u16::from_be(unsafe {
            let address = (&raw const (*self.as_raw()).rx_xprt.addr).cast::<sockaddr_in>();
            read_once(&raw const (*address).sin_port)
        })
    }

    /// Whether it has been connected before, and is not being destroyed.
    pub(super) fn is_in_service(&self) -> bool {
        read!(self.rx_xprt.stat.connect_count) > 0
            && read!(self.rx_xprt.kref.refcount.refs.counter) > 0
    }

    /// Whether a request waits for a reply, or to be sent.
    pub(super) fn is_busy(&self) -> bool {
        !read!(self.rx_xprt.recv_queue.rb_node).is_null()
    }

    /// Whether it was asked to close, which its idle timer does not do.
    pub(super) fn is_told_to_close(&self) -> bool {
        read!(self.rx_xprt.state) & (1 << bindings::XPRT_CLOSE_WAIT) != 0
    }
}

impl Locked {
    pub(super) fn has_endpoint(&self) -> bool {
        !read!(self.rx_ep).is_null()
    }

    /// The connection manager's event that ended the connection, if one did.
    pub(super) fn cm_event(&self) -> Option<i32> {
        views! { struct Endpoint(bindings::rpcrdma_ep); }
        let endpoint = read!(self.rx_ep);
        // SAFETY: The transport holds a reference to its endpoint, and is locked.
        let endpoint = unsafe { Endpoint::from_raw(endpoint) }?;
        let status = read!(endpoint.re_connect_status);
        (status < 0).then(|| cm_event(status))
    }
}

/// The connection manager's event behind a failure to connect, or to stay connected.
///
/// The driver keeps only the errno that `rpcrdma_cm_event_handler()` turns the event into.
pub(super) fn cm_event(errno: i32) -> i32 {
    let event = match errno.unsigned_abs() {
        bindings::ECONNABORTED => bindings::RDMA_CM_EVENT_DISCONNECTED,
        bindings::ENODEV => bindings::RDMA_CM_EVENT_ADDR_CHANGE,
        bindings::ECONNREFUSED => bindings::RDMA_CM_EVENT_REJECTED,
        bindings::ENETUNREACH => bindings::RDMA_CM_EVENT_UNREACHABLE,
        _ => bindings::RDMA_CM_EVENT_CONNECT_ERROR,
    };
    event as i32
}

impl Mr {
    pub(super) fn transport(&self) -> Option<&Transport> {
        let transport = read!(self.mr_xprt);
        // SAFETY: A transport outlives its MRs.
        unsafe { Transport::from_raw(transport) }
    }

    /// False for the write pad, which belongs to the connection.
    pub(super) fn is_held_by_request(&self) -> bool {
        !read!(self.mr_req).is_null()
    }

    pub(super) fn handle(&self) -> u32 {
        read!(self.mr_handle)
    }

    pub(super) fn length(&self) -> u32 {
        read!(self.mr_length)
    }

    pub(super) fn offset(&self) -> u64 {
        read!(self.mr_offset)
    }
}

impl Request {
    pub(super) fn transport(&self) -> Option<&Transport> {
        let xprt = read!(self.rl_slot.rq_xprt);
        // SAFETY: A transport outlives its requests.
        unsafe { rdma(xprt) }
    }
}

impl Completion {
    /// Its status, unless it succeeded.
    #[inline]
    pub(super) fn bad_status(&self) -> Option<u32> {
        Some(read!(self.status)).filter(|&status| status != bindings::IB_WC_SUCCESS)
    }

    /// The transport and the status, if that is an error and not the flush that follows one.
    pub(super) fn failure(&self) -> Option<(&Transport, i32)> {
        let (status, qp) = (read!(self.status), read!(self.qp));
        if matches!(
            status,
            bindings::IB_WC_SUCCESS | bindings::IB_WC_WR_FLUSH_ERR
        ) || qp.is_null()
        {
            return None;
        }
        // SAFETY: A failed completion names its QP. That is drained before it is destroyed, and
        // only a flush can follow the drain. `rpcrdma_ep_create()` gives the QP its own CQs, with
        // the transport as their context.
        let transport = unsafe { Transport::from_raw((*(*qp).send_cq).cq_context.cast()) }?;
        Some((transport, status as i32))
    }
}

impl CmId {
    pub(super) fn transport(&self) -> Option<&Transport> {
        let endpoint = read!(self.context).cast::<bindings::rpcrdma_ep>();
        // SAFETY: `rpcrdma_create_id()` makes the endpoint the context, after `re_xprt` was set for
        // good. The caller of the tracepoint found the identifier through that endpoint.
        unsafe { rdma((*endpoint).re_xprt) }
    }
}
