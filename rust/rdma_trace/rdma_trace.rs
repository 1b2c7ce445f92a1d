// SPDX-License-Identifier: GPL-2.0

//! Trace events for the kernel's RDMA drivers, which need no change for it.
//!
//! [`sources`] turns what the drivers do into events. [`hooks`] attaches a source to its driver for
//! as long as somebody wants those events.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
// A source that is left out of the build leaves unused whatever only it needs.
#[cfg_attr(sources_left_out, allow(dead_code, unused_imports, unused_macros))]
mod hooks;
mod params;
#[cfg_attr(sources_left_out, allow(dead_code, unused_imports))]
mod requests;
mod sources;

use kernel::{debugfs::Scope, prelude::*};

module! {
    type: RdmaTrace,
    name: "rdma_trace",
    description: "Trace events for NFS/RDMA, NVMe, hfi1, rdmavt, RDS, kernel verbs and queue pairs",
    license: "GPL",
    params: {
        max_rds_operations: u32 {
            default: 16384,
            description: "RDS operations that can be between sendmsg and their end at one time",
        },
        max_transports: u32 {
            default: 1024,
            description: "NFS/RDMA transports that can be starved or broken at one time",
        },
        max_sums: u32 {
            default: 4096,
            description: "Pairs of a connection and an operation that have sums of their own",
        },
        max_requests_open: u32 {
            default: 16384,
            description: "Requests of an NFS client or server, or NVMe host or target, at one time",
        },
        max_requests_rate: u32 {
            default: 10000,
            description: "Ordinary requests of one flow in a second that are kept and not summed",
        },
        max_negotiations: u32 {
            default: 4096,
            description: "hfi1 queue pairs that can await the reply to a negotiation at one time",
        },
        max_verbs_posting: u32 {
            default: 4096,
            description: "Chained work requests that can be in the midst of a post at one time",
        },
        max_verbs_qps: u32 {
            default: 4096,
            description: "Kernel queue pairs whose sends can be timed",
        },
        max_verbs_sends: u32 {
            default: 16384,
            description: "Sends of kernel consumers that can await their completion at one time",
        },
    },
}

#[pin_data]
struct RdmaTrace {
    #[pin]
    _hooks: Scope<hooks::Registration>,
}

impl kernel::InPlaceModule for RdmaTrace {
    fn init(_module: &'static ThisModule) -> impl PinInit<Self, Error> {
        let hooks = params::check().and_then(|()| hooks::Registration::new(sources::ALL));
        try_pin_init!(Self {
            _hooks <- Scope::dir(hooks, c"rdma_trace", |hooks, dir| {
                dir.read_callback_file(c"hooks", hooks, &hooks::Registration::show_hooks);
                dir.read_callback_file(c"stats", hooks, &hooks::Registration::show_stats);
                dir.read_callback_file(c"sums", hooks, &hooks::Registration::show_sums);
                dir.read_callback_file(c"requests", hooks, &hooks::Registration::show_requests);
            }),
        })
    }
}
