// SPDX-License-Identifier: GPL-2.0

//! Views of sunrpc's requests, and the tracepoints at which they end.
//!
//! C headers: [`include/linux/sunrpc/xprt.h`](srctree/include/linux/sunrpc/xprt.h) and
//! [`include/linux/sunrpc/svc.h`](srctree/include/linux/sunrpc/svc.h)

use crate::{
    hooks::{
        now,
        tracepoint::tracepoints,
        view::{read, socket_address, views, View},
    },
    requests::{Flow, Operation, Peer, Request},
};

crate::hooks::view::bindings!("sums");

views! {
    /// A client's RPC that has a request.
    pub(super) struct Task(bindings::rpc_task);
    struct Call(bindings::rpc_rqst);
    struct Transport(bindings::rpc_xprt);
    /// A request whose reply a server's thread is about to send.
    pub(super) struct Served(bindings::svc_rqst);
    struct Connection(bindings::svc_xprt);
}

tracepoints! {
    // SAFETY: `rpc_count_iostats_metrics()` runs as part of the task, before that releases its
    // request. `svc_send()` runs in the thread that owns the `svc_rqst`, and that holds its
    // transport.
    unsafe in "sunrpc" {
        fn rpc_stats_latency(task: &Task, backlog: i64, execute: i64);
        fn svc_stats_latency(rqst: &Served);
    }
}

impl Task {
    /// Returns `None` unless it went over RDMA.
    pub(super) fn answered(&self, queued: i64, latency: i64) -> Option<Request> {
        let request = read!(self.tk_rqstp);
        // SAFETY: The task holds its request while it is borrowed.
        let request = unsafe { Call::from_raw(request) }?;
        let transport = read!(request.rq_xprt);
        // SAFETY: The task has a reference to its request's transport.
        let transport = unsafe { Transport::from_raw(transport) }?;
        let class = read!(transport.xprt_class);
        // SAFETY: A class is in a module that its transports hold, and its `ident` is constant.
        if class.is_null() || unsafe { (*class).ident } != bindings::XPRT_TRANSPORT_RDMA {
            return None;
        }
        let received = match read!(request.rq_rcv_buf.page_len) {
            0 => 0,
            _ => read!(request.rq_reply_bytes_recvd) as u32,
        };
        let procedure = read!(self.tk_msg.rpc_proc);
        // SAFETY: The description is null, or a constant of the module that made the call, which
        // stays until its tasks have ended.
        let name = unsafe { procedure.as_ref() }.map(|own| own.p_name);
        Some(Request {
            flow: Flow {
                peer: Peer::nfs_server(socket_address!(transport.addr)?),
                operation: Operation::procedure(name),
                ..Flow::default()
            },
            bytes: received.max(read!(request.rq_snd_buf.page_len)),
            status: read!(self.tk_status).min(0),
            since: latency.max(0) as u64,
            times: [queued.max(0) as u64, 0, 0, 0, 0],
            ..Request::default()
        })
    }
}

impl Served {
    /// Returns `None` unless it came over RDMA.
    pub(super) fn answered(&self) -> Option<Request> {
        let connection = read!(self.rq_xprt);
        // SAFETY: The thread holds the transport until it has sent the reply.
        let connection = unsafe { Connection::from_raw(connection) }?;
        let class = read!(connection.xpt_class);
        // SAFETY: A class is in a module that its transports hold, and `xcl_ident` is constant.
        if class.is_null() || unsafe { (*class).xcl_ident } != bindings::XPRT_TRANSPORT_RDMA {
            return None;
        }
        let procedure = read!(self.rq_procinfo);
        // SAFETY: The description is null, or a constant of the module whose service this thread
        // runs.
        let name = unsafe { procedure.as_ref() }.map(|own| own.pc_name);
        Some(Request {
            flow: Flow {
                peer: Peer::nfs_client(socket_address!(self.rq_addr)?),
                operation: Operation::procedure(name),
                ..Flow::default()
            },
            bytes: read!(self.rq_arg.page_len).max(read!(self.rq_res.page_len)),
            start: read!(self.rq_stime) as u64,
            since: now(),
            ..Request::default()
        })
    }
}
