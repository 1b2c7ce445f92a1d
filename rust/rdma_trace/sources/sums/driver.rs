// SPDX-License-Identifier: GPL-2.0

//! Views of sunrpc's requests, and the tracepoints at which they end.
//!
//! C headers: [`include/linux/sunrpc/xprt.h`](srctree/include/linux/sunrpc/xprt.h) and
//! [`include/linux/sunrpc/svc.h`](srctree/include/linux/sunrpc/svc.h)

use super::row::{Answered, Peer, RowKey};
use crate::hooks::{
    now,
    tracepoint::tracepoints,
    view::{c_str, read, read_once, views, View},
};
use core::ptr::null;
use kernel::prelude::*;

crate::hooks::view::bindings!("sums");

views! {
    /// A client's RPC that has a request.
    pub(super) struct Task(bindings::rpc_task);
    struct Request(bindings::rpc_rqst);
    struct Transport(bindings::rpc_xprt);
    /// A request whose reply a server's thread is about to send.
    pub(super) struct Served(bindings::svc_rqst);
    struct Connection(bindings::svc_xprt);
    struct Address(bindings::__kernel_sockaddr_storage);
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

impl Address {
    /// Returns the IP address and the port.
    fn get(&self) -> Option<([u32; 4], u16)> {
        let v4 = self.as_raw().cast::<bindings::sockaddr_in>();
        let v6 = self.as_raw().cast::<bindings::sockaddr_in6>();
        // SAFETY: A `sockaddr_storage` has the size and the alignment for either type, and both
        // have the family and the port in the same place.
        unsafe {
            let address = match read_once(&raw const (*v4).sin_family).into() {
                bindings::AF_INET => {
                    let address = read_once(&raw const (*v4).sin_addr.s_addr);
                    [0, 0, 0xffff, u32::from_be(address)]
                }
                bindings::AF_INET6 => {
                    read_once(&raw const (*v6).sin6_addr.in6_u.u6_addr32).map(u32::from_be)
                }
                _ => return None,
            };
            Some((address, u16::from_be(read_once(&raw const (*v4).sin_port))))
        }
    }
}

impl Task {
    /// Returns `None` unless it went over RDMA.
    pub(super) fn answered(&self, queued: i64, latency: i64) -> Option<Answered> {
        let request = read!(self.tk_rqstp);
        // SAFETY: The task holds its request while it is borrowed.
        let request = unsafe { Request::from_raw(request) }?;
        let transport = read!(request.rq_xprt);
        // SAFETY: The task has a reference to its request's transport.
        let transport = unsafe { Transport::from_raw(transport) }?;
        let class = read!(transport.xprt_class);
        // SAFETY: A class is in a module that its transports hold, and its `ident` is constant.
        if class.is_null() || unsafe { (*class).ident } != bindings::XPRT_TRANSPORT_RDMA {
            return None;
        }
        // SAFETY: It is a member of the transport, which is borrowed.
        let server = unsafe { Address::from_raw(&raw const (*transport.as_raw()).addr) }?;
        let (address, port) = server.get()?;
        let received = match read!(request.rq_rcv_buf.page_len) {
            0 => 0,
            _ => read!(request.rq_reply_bytes_recvd) as u32,
        };
        Some(Answered {
            key: RowKey {
                peer: Peer {
                    address,
                    port: Some(port),
                },
                operation: read!(self.tk_msg.rpc_proc).addr(),
            },
            bytes: received.max(read!(request.rq_snd_buf.page_len)),
            failed: read!(self.tk_status) < 0,
            latency: latency.max(0) as u64,
            queued: queued.max(0) as u64,
        })
    }

    pub(super) fn operation(&self) -> &CStr {
        let procedure = read!(self.tk_msg.rpc_proc);
        // SAFETY: The description and its name are null, or constants of the module that made the
        // call, which stays until its tasks have ended.
        unsafe {
            match procedure.as_ref().map_or(null(), |own| own.p_name) {
                // As in `rpc_proc_name()`: sunrpc's ping has no name.
                name if name.is_null() => c"NULL",
                name => c_str(name),
            }
        }
    }
}

impl Served {
    /// Returns `None` unless it came over RDMA.
    pub(super) fn answered(&self) -> Option<Answered> {
        let connection = read!(self.rq_xprt);
        // SAFETY: The thread holds the transport until it has sent the reply.
        let connection = unsafe { Connection::from_raw(connection) }?;
        let class = read!(connection.xpt_class);
        // SAFETY: A class is in a module that its transports hold, and `xcl_ident` is constant.
        if class.is_null() || unsafe { (*class).xcl_ident } != bindings::XPRT_TRANSPORT_RDMA {
            return None;
        }
        // SAFETY: It is a member of the request, which is borrowed.
        let client = unsafe { Address::from_raw(&raw const (*self.as_raw()).rq_addr) }?;
        Some(Answered {
            key: RowKey {
                peer: Peer {
                    address: client.get()?.0,
                    port: None,
                },
                operation: read!(self.rq_procinfo).addr(),
            },
            bytes: read!(self.rq_arg.page_len).max(read!(self.rq_res.page_len)),
            failed: false,
            latency: now().saturating_sub(read!(self.rq_stime) as u64),
            queued: 0,
        })
    }

    pub(super) fn operation(&self) -> &CStr {
        let procedure = read!(self.rq_procinfo);
        // SAFETY: The description and its name are null, or constants of the module whose service
        // this thread runs.
        unsafe { c_str(procedure.as_ref().map_or(null(), |own| own.pc_name)) }
    }
}
