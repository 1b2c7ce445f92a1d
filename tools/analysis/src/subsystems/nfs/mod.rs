// SPDX-License-Identifier: GPL-2.0

//! NFS/RDMA clients: their RPCs, memory regions and disconnects, by server.

mod causes;
mod client;
mod events;
mod light;
mod mounting;
mod mounts;
mod outage;
mod records;
mod rpcs;
mod rules;
pub mod sampler;
mod sends;
mod server;
mod servers;
mod status;
mod sums;

pub use client::Nfs;
pub use outage::Recovery;
pub use server::Regions;

use crate::abi::{FLUSHED, SUCCESS};
use crate::catalogue::{Metric, Schema};
use crate::diagnosis::Node;
use crate::model::Model;
use crate::report::{Measure, Report, Table};
use crate::storage;
use crate::subsystem::Rare;
use crate::subsystem::{on, Descriptor, Fact, Grain, Source, Subsystem};
use events::*;
use rdma_trace_host::sample::Sample;
use servers::KIND;
use sums::SUMS;

pub const MR: Source = Source {
    name: "mr",
    help: "NFS/RDMA's memory regions and disconnects, which are rare events",
};
const NFS: Source = Source {
    name: "nfs",
    help: "Those, and every RPC",
};
const RARE: &[Source] = &[MR, NFS];
const EACH_RPC: &[Source] = &[NFS];

// The module's events that some of the kernel's stand in for.
const STARVATION: &str = "rs_rpcrdma:rs_xprtrdma_starvation";
const RECOVERY: &str = "rs_rpcrdma:rs_xprtrdma_recovery";
const FAILURE: &str = "rs_rpcrdma:rs_xprtrdma_failure";
const RECORD: &str = storage::records::NFS.event;

/// The handler of the completions that the module calls `$cause` when they fail.
macro_rules! completions {
    ($events:literal, $cause:literal) => {
        on!(RARE, $events, Completion => |nfs: &mut Nfs, model, event: Completion| nfs.completed(model, event.status, $cause),
            |event| ![SUCCESS, FLUSHED].contains(&event.status))
        .filtered("status != 0")
        .unless(FAILURE)
    };
}

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| model.uses(KIND),
    sources: RARE,
    handlers: &[
        on!(RARE, "rs_rpcrdma:rs_xprtrdma_createmrs", CreateMrs => Nfs::created, |event| event.count == 0),
        on!(RARE, "rs_rpcrdma:rs_xprtrdma_nomrs", NoMrs => Nfs::starving),
        on!(RARE, "rpcrdma:xprtrdma_createmrs", CreateMrs => Nfs::created, |event| event.count == 0).unless(STARVATION),
        on!(RARE, "rpcrdma:xprtrdma_nomrs_err", NoMrs => Nfs::starving).unless(STARVATION),
        on!(RARE, STARVATION, Starvation => Nfs::starved),
        on!(RARE, "rs_rpcrdma:rs_xprtrdma_recover_mr", RecoverMr => |_: &mut Nfs, _, _| {}, |_| true),
        on!(RARE, RECOVERY, Recovered => Nfs::recovered, |_| true),
        on!(RARE, "rpcrdma:xprtrdma_op_connect", Transport => Nfs::connecting),
        on!(RARE, "rpcrdma:xprtrdma_connect", Connect => Nfs::connected, |event| event.rc != 0),
        on!(RARE, "rpcrdma:xprtrdma_op_inject_dsc", Transport => Nfs::injected),
        on!(RARE, "rpcrdma:xprtrdma_disconnect", Transport => Nfs::closing),
        on!(RARE, "sunrpc:xprt_disconnect_force", Lifetime => Nfs::forced),
        on!(RARE, "rpcrdma:xprtrdma_post_send_err", PostError => |nfs: &mut Nfs, model, event| nfs.refused(model, event, "post_send"),
            |_| true).unless(RECOVERY),
        on!(RARE, "rpcrdma:xprtrdma_post_linv_err", PostError => |nfs: &mut Nfs, model, event| nfs.refused(model, event, "post_linv"),
            |_| true).unless(RECOVERY),
        on!(RARE, "sunrpc:xprt_disconnect_done", Transport => Nfs::closed),
        on!(RARE, "sunrpc:xprt_destroy", Transport => Nfs::destroyed),
        on!(RARE, "rdma_cma:cm_event_handler", CmEvent => Nfs::cm_event),
        completions!("rpcrdma:xprtrdma_wc_receive", "wc_receive"),
        completions!("rpcrdma:xprtrdma_wc_send", "wc_send"),
        completions!("rpcrdma:xprtrdma_wc_fastreg", "wc_fastreg"),
        completions!("rpcrdma:xprtrdma_wc_li rpcrdma:xprtrdma_wc_li_wake rpcrdma:xprtrdma_wc_li_done", "wc_localinv"),
        on!(RARE, FAILURE, Failure => Nfs::failed, |event| event.status != FLUSHED).only(Grain::Brief),
        on!(EACH_RPC, RECORD, Record => Nfs::recorded).records(),
        on!(EACH_RPC, "sunrpc:rpc_clnt_new", NewClient => Nfs::new_client),
        on!(EACH_RPC, "sunrpc:rpc_connect_status", TaskStatus => Nfs::connect_status),
        on!(EACH_RPC, "nfs:nfs_initiate_read nfs:nfs_initiate_write", FileIo => Nfs::initiated).detail().unless(RECORD),
        on!(EACH_RPC, "sunrpc:rpc_task_begin", TaskBegin => Nfs::submitted).unless(RECORD),
        on!(EACH_RPC, "sunrpc:rpc_request", Request => Nfs::begun).unless(RECORD),
        on!(EACH_RPC, "rpcrdma:xprtrdma_marshal", Marshal => Nfs::sent).unless(RECORD),
        on!(EACH_RPC, "rpcrdma:xprtrdma_post_send", PostSend => Nfs::posted).filtered("signaled != 0").unless(RECORD),
        on!(EACH_RPC, "rpcrdma:xprtrdma_wc_send", Completion => Nfs::acknowledged).unless(RECORD),
        on!(EACH_RPC, "sunrpc:xprt_lookup_rqst", Reply => Nfs::replied).unless(RECORD),
        on!(EACH_RPC, "sunrpc:rpc_xdr_recvfrom", Received => Nfs::received).filtered("page_len != 0").unless(RECORD),
        on!(EACH_RPC, "sunrpc:rpc_call_rpcerror", RpcError => Nfs::given_up).unless(RECORD),
        on!(EACH_RPC, "sunrpc:rpc_task_end", TaskStatus => Nfs::ended).unless(RECORD),
        on!(&[], "nfs:nfs_xdr_status", Nfs3Status => Nfs::nfs3_status),
        on!(&[], "nfs4:nfs4_xdr_status", Nfs4Status => Nfs::nfs4_status),
    ],
    // The completions of Sends and Receives are not rare, and a filter saves little of their cost.
    // The module looks at them for a fifth of it.
    rare: &[
        Rare::all(
            "rs_rpcrdma:rs_xprtrdma_createmrs rs_rpcrdma:rs_xprtrdma_nomrs rs_rpcrdma:rs_xprtrdma_starvation \
             rs_rpcrdma:rs_xprtrdma_recovery rs_sums:rs_sums_new_row \
             rpcrdma:xprtrdma_createmrs rpcrdma:xprtrdma_nomrs_err rpcrdma:xprtrdma_op_connect \
             rpcrdma:xprtrdma_connect rpcrdma:xprtrdma_op_inject_dsc rpcrdma:xprtrdma_disconnect \
             rpcrdma:xprtrdma_post_send_err rpcrdma:xprtrdma_post_linv_err rpcrdma:xprtrdma_wc_fastreg \
             sunrpc:xprt_disconnect_force sunrpc:xprt_disconnect_done sunrpc:xprt_destroy \
             sunrpc:rpc_clnt_new sunrpc:rpc_connect_status sunrpc:rpc_call_rpcerror",
        ),
        // Most are NFS4ERR_NOENT.
        Rare::only("nfs:nfs_xdr_status nfs4:nfs4_xdr_status", || Some("error != 2".into())),
    ],
    light_probes: Some(|session| vec![Box::new(sampler::Sampler::light()), Box::new(sums::Sampler::new(session))]),
    sums: Some(SUMS),
    tasks: Some(sampler::TASKS),
    facts: &[
        Fact {
            what: "RPCs",
            shown_by: &[RECORD, "rpcrdma:xprtrdma_marshal sunrpc:rpc_request sunrpc:xprt_lookup_rqst sunrpc:rpc_task_end"],
            needed: |model| model.uses(KIND),
        },
        Fact {
            what: "NFS disconnects",
            shown_by: &[RECOVERY, "rpcrdma:xprtrdma_connect sunrpc:xprt_disconnect_force"],
            needed: |model| model.uses(KIND),
        },
        Fact {
            what: "shortages of MRs",
            shown_by: &[STARVATION, "rpcrdma:xprtrdma_createmrs rpcrdma:xprtrdma_nomrs_err"],
            needed: |_| false,
        },
        Fact {
            what: "the MRs that a disconnect costs",
            shown_by: &[RECOVERY],
            needed: |_| false,
        },
    ],
    sampled: true,
    probe: Some(|| Box::<sampler::Sampler>::default()),
    findings: &[&rules::DISCONNECT_LOOP, &rules::MR_STARVATION, &rules::RPC_FAILED, &rules::SERVER_ERROR],
    reasons: &[causes::REASONS],
    tables: &[&REGIONS, &storage::PROFILE],
    metrics: &METRICS,
    ..Descriptor::of::<Nfs>("nfs")
};

static REGIONS: Schema = Schema {
    name: "regions",
    meaning: "The memory regions (MRs) and recoveries of one NFS server's connections.",
    keys: &[
        ("peer", "The server's address and port."),
        ("created failed_allocations", "The MRs made, and the attempts that made none."),
        ("starvations misses", "The shortages, and how often a request found no MR."),
        ("starved_ns longest_starvation_ns", "The time without MRs, in all and at the longest."),
        ("recoveries recovered_mrs down_ns", "The reconnects, the MRs that they replaced, and their time."),
        ("history", "The first recovery and the latest 31, each with ``time_ns``, ``duration_ns``, ``cause``, ``status``, ``reason`` and ``mrs``."),
    ],
};

static METRICS: [&Metric; 5] = [
    &Metric {
        name: "mrs_created",
        help: "NFS/RDMA memory regions created.",
    },
    &Metric {
        name: "mr_starvations",
        help: "Shortages of memory regions.",
    },
    &Metric {
        name: "mr_starved_seconds",
        help: "Time without memory regions.",
    },
    &Metric {
        name: "recoveries",
        help: "Reconnects after a failure.",
    },
    &Metric {
        name: "recovery_seconds",
        help: "Time spent reconnecting.",
    },
];

impl Subsystem for Nfs {
    fn bind(&mut self, formats: &trace_dat::Formats) {
        self.has_records = storage::records::NFS.is_among(formats);
    }

    fn sample(&mut self, model: &mut Model, sample: &Sample) {
        self.take_sample(model, sample);
        self.take_sums(model, sample);
        if self.has_records {
            self.take_listing(model, sample);
        }
    }

    fn lose(&mut self, model: &mut Model, _: u64) {
        self.forget(model);
    }

    fn observe(&mut self, model: &mut Model) {
        self.look_at_all(model);
    }

    fn explain(&self, model: &Model) -> Vec<Node> {
        rules::explain(self, model)
    }

    fn publish(&self, report: &mut Report) {
        let all = self.regions();
        for regions in &all {
            let seconds = |ns: u64| ns as f64 / 1e9;
            let values = [
                regions.created as f64,
                regions.starvations as f64,
                seconds(regions.starved_ns),
                regions.recoveries as f64,
                seconds(regions.down_ns),
            ];
            report
                .measures
                .extend(
                    METRICS
                        .into_iter()
                        .zip(values)
                        .map(|(metric, value)| Measure {
                            metric,
                            kind: KIND,
                            target: regions.peer.clone(),
                            value,
                        }),
                );
        }
        report.tables.push(Table::new(&REGIONS, &all));
        report.add_profiles(self.profiles());
    }
}
