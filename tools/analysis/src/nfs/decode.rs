// SPDX-License-Identifier: GPL-2.0

//! The module's `rs_rpcrdma` events, and those of the kernel's own that say what they do not.

use super::{Change, Event, Step};
use crate::decode::{Fields, Reader};

/// For events whose first fields are `addr port`.
fn peer<'a>(f: Fields<'a>, change: Change<'a>) -> crate::Event<'a> {
    crate::Event::Nfs(Event::Peer([f.text(0), f.text(1)], change))
}

/// For events whose first fields are `client_id task_id`.
fn rpc<'a>(f: Fields<'a>, step: Step<'a>) -> crate::Event<'a> {
    crate::Event::Nfs(Event::Rpc((f.int(0) as u32, f.int(1) as u32), step))
}

pub const REGIONS: &[Reader] = &[
    Reader::new("rs_rpcrdma:rs_xprtrdma_createmrs", "addr port count", |f| {
        peer(f, Change::Created(f.int(2)))
    }),
    Reader::new("rs_rpcrdma:rs_xprtrdma_nomrs", "addr port", |f| {
        peer(f, Change::NoRegions)
    }),
    Reader::new("rs_rpcrdma:rs_xprtrdma_recover_mr", "", |_| {
        crate::Event::Nfs(Event::RegionLost)
    }),
    Reader::new(
        "rs_rpcrdma:rs_xprtrdma_starvation",
        "addr port wait_ns misses",
        |f| {
            let (wait, misses) = (f.int(2), f.int(3));
            peer(f, Change::Starved { wait, misses })
        },
    ),
    Reader::new(
        "rs_rpcrdma:rs_xprtrdma_recovery",
        "addr port cause status mrs duration_ns",
        |f| {
            let change = Change::Recovered {
                cause: f.symbol(2),
                status: f.signed(3),
                mrs: f.int(4),
                duration: f.int(5),
            };
            peer(f, change)
        },
    ),
    Reader::new("rpcrdma:xprtrdma_connect", "addr port rc", |f| {
        peer(f, Change::Connected(f.signed(2)))
    }),
    Reader::new("rpcrdma:xprtrdma_op_inject_dsc", "addr port", |f| {
        peer(f, Change::Injected)
    }),
    Reader::new(
        "rpcrdma:xprtrdma_wc_receive rpcrdma:xprtrdma_wc_send rpcrdma:xprtrdma_wc_fastreg \
         rpcrdma:xprtrdma_wc_li rpcrdma:xprtrdma_wc_li_wake rpcrdma:xprtrdma_wc_li_done",
        "status",
        |f| crate::Event::Nfs(Event::Completion(f.int(0))),
    )
    .filtered("status != 0"),
];

pub const RPCS: &[Reader] = &[
    Reader::new("sunrpc:rpc_request", "client_id task_id procname", |f| {
        rpc(f, Step::Begun(f.text(2)))
    }),
    Reader::new(
        "rpcrdma:xprtrdma_marshal",
        "client_id task_id xid pagelen",
        |f| {
            let (xid, bytes) = (f.int(2) as u32, f.int(3));
            rpc(f, Step::Sent { xid, bytes })
        },
    ),
    Reader::new("sunrpc:xprt_lookup_rqst", "addr port xid", |f| {
        crate::Event::Nfs(Event::Reply([f.text(0), f.text(1)], f.int(2) as u32))
    }),
    Reader::new(
        "sunrpc:rpc_xdr_recvfrom",
        "client_id task_id msg_len",
        |f| rpc(f, Step::Received(f.int(2))),
    )
    .filtered("page_len != 0"),
    Reader::new(
        "sunrpc:rpc_call_rpcerror",
        "client_id task_id rpc_status",
        |f| rpc(f, Step::Failed(f.signed(2))),
    ),
    Reader::new("sunrpc:rpc_task_end", "client_id task_id", |f| {
        rpc(f, Step::Ended)
    }),
];
