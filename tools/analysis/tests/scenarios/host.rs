// SPDX-License-Identifier: GPL-2.0

//! A host whose events are written as text, such as `user post_send lqpn=2 seq=7`.

use rdma_trace_analysis::units::{MILLISECOND, SECOND};
use rdma_trace_analysis::{Analysis, Mode, Report, Settings};
use serde_json::Value;
use trace_dat::{Format, Formats, Record};

const TEXT: usize = 24;

/// Each event's fields with their usual values. `-` is all ones, and a word makes it a string.
const VERBS: &[(&str, &str)] = &[
    (
        "post_send",
        "lqpn=2 wr_id=7 opcode=0 msg_len=64 send_flags=2 seq=1 signaled=1 rkey=- remote_addr=-",
    ),
    (
        "complete",
        "lqpn=2 wr_id=7 opcode=0 msg_len=64 status=0 lat_ns=1000 seq=1",
    ),
    (
        "poll_cq",
        "lqpn=2 wr_id=7 status=0 vendor_err=0 opcode=128 byte_len=64",
    ),
    ("post_err", "lqpn=2 wr_id=7 opcode=0 error=12"),
    ("async_event", "lqpn=- event=0"),
    ("qp_create", "lqpn=2 pid=50 owner=job qp_type=2 error=0"),
    (
        "qp_modify",
        "lqpn=2 state=3 port=1 path_mtu=1024 rqpn=3 access=14 gid_index=1 sq_psn=- rq_psn=- mask=- error=0",
    ),
    ("qp_destroy", "lqpn=2"),
    (
        "mr_reg",
        "pid=50 rkey=9 addr=4096 length=4096 access=15 error=0",
    ),
    ("mr_dereg", "rkey=9 error=0"),
    ("lost", "count=1"),
    (
        "qp_path",
        "lqpn=2 gid_index=1 gid_type=2 hi_saddr=0 lo_saddr=1 hi_daddr=0 lo_daddr=2 dlid=0",
    ),
    (
        "call_err",
        "common_pid=50 pid=50 call=5 lqpn=- error=22 reason=40 asked=9000 allowed=4096 used=-",
    ),
    ("recv_length", "lqpn=3 length=16"),
    (
        "bad_buffer",
        "lqpn=3 wr_id=7 is_recv=1 lkey=5 addr=4096 length=64 mr_addr=- mr_length=- access=-",
    ),
    ("exit", "pid=50 status=0"),
    ("process_exit", "pid=50 comm=job status=1 signal=0"),
    ("summed_posts", "lqpn=2 count=1000 bytes=64000"),
    ("summed_messages", "lqpn=2 count=1000 seq=1000"),
    ("summed_done", "lqpn=2 count=1000 seq=1000 lat_ns=1000"),
    ("summed_latency", "lqpn=2 count=1000 sum_ns=1000000"),
    ("summed_receives", "lqpn=2 count=1000 bytes=64000"),
    ("summed_send", "lqpn=2 wr_id=7 opcode=0 msg_len=64 seq=9 age_ns=0 completes=1"),
    ("summed_wait", "lqpn=2 wr_id=7 opcode=0 msg_len=64 seq=9 age_ns=0 count=1 inherited=0"),
];
const OTHERS: &[(&str, &str)] = &[
    (
        "rs_rds:rs_rds_rdma_lat",
        "laddr=a faddr=b tos=0 op=0 bytes=4096 lat_ns=1000000 queue_ns=0 status=0 flags=0",
    ),
    (
        "rs_rpcrdma:rs_xprtrdma_recovery",
        "addr=srv port=p cause=0 status=10 mrs=2 duration_ns=1000000",
    ),
    (
        "mlx5:mlx5_cmd",
        "common_pid=50 command_str=CREATE_QP status_str=bad syndrome=4660",
    ),
    ("rs_rpcrdma:rs_xprtrdma_nomrs", "addr=srv port=p"),
    (
        "rs_rpcrdma:rs_xprtrdma_createmrs",
        "addr=srv port=p count=8",
    ),
    ("rpcrdma:xprtrdma_connect", "addr=srv port=p rc=0"),
    ("rpcrdma:xprtrdma_disconnect", "addr=srv port=p"),
    ("rpcrdma:xprtrdma_op_inject_dsc", "addr=srv port=p"),
    (
        "rpcrdma:xprtrdma_wc_send",
        "cq_id=1 completion_id=1 status=12",
    ),
    (
        "rpcrdma:xprtrdma_marshal",
        "client_id=1 task_id=1 xid=1 pagelen=0 rtype=0",
    ),
    (
        "rpcrdma:svcrdma_wc_read_err",
        "cq_id=1 completion_id=1 status=12",
    ),
    ("sunrpc:xprt_disconnect_force", "addr=srv port=p state=2"),
    ("nfs4:nfs4_xdr_status", "client_id=1 op=38 error=0"),
    (
        "sunrpc:rpc_call_rpcerror",
        "client_id=1 task_id=1 rpc_status=-110",
    ),
    ("sunrpc:rpc_request", "client_id=1 task_id=1 procname=WRITE"),
    ("sunrpc:xprt_lookup_rqst", "addr=srv port=p xid=1"),
    ("sunrpc:rpc_task_end", "client_id=1 task_id=1 status=0"),
    (
        "nvme:nvme_setup_cmd",
        "ctrl_id=0 qid=1 cid=1 opcode=1 fctype=0 common_pid=50 cdw10=none",
    ),
    ("nvme:nvme_complete_rq", "ctrl_id=0 qid=1 cid=1 status=0"),
    (
        "nvmet:nvmet_req_init",
        "ctrl_id=1 qid=1 cid=1 opcode=1 nsid=1 cdw10=none disk=sda cmd=4096",
    ),
    ("nvmet:nvmet_req_complete", "ctrl_id=1 qid=1 cid=1 status=0"),
];
const NAMES: &str = r#""%s %s %s %s %s", __print_symbolic(REC->op, { 0, "w" }),
    __print_symbolic(REC->status, { 0, "success" }, { 1, "remote_error" }),
    __print_flags(REC->flags, "|", { 64, "silent" }),
    __print_symbolic(REC->cause, { 0, "cm_event" }, { 1, "wc_send" }),
    __print_flags(REC->state, "|", { 2, "CONNECTED" })"#;

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace()
        .filter_map(|pair| pair.split_once('='))
}

fn is_text(usual: &str) -> bool {
    usual.starts_with(char::is_alphabetic)
}

pub struct Host {
    pub analysis: Analysis,
    /// The words that name each event, and its fields. Its id is its index.
    events: Vec<(String, String)>,
    pub millis: u64,
}

impl Host {
    pub fn new() -> Self {
        Self::without("no event")
    }

    /// A host that lacks the events whose names contain `missing`.
    pub fn without(missing: &str) -> Self {
        let mut host = Self::unsampled(missing);
        host.sample(r#"{"format":2,"all_qps":true}"#);
        host
    }

    /// The same, before its first sample.
    pub fn unsampled(missing: &str) -> Self {
        let mut all = Vec::new();
        for (name, fields) in VERBS {
            let control = name.starts_with("qp_") || name.starts_with("process_");
            let system = if control { "rs_control" } else { "rs_verbs" };
            let fields = format!("dev_name=dev0 {fields}");
            all.push((
                format!("user {name}"),
                format!("user_events:rdma_verbs_{name}"),
                fields.clone(),
            ));
            all.push((
                format!("kernel {name}"),
                format!("{system}:{system}_{name}"),
                fields,
            ));
        }
        for (event, fields) in OTHERS {
            all.push((
                event.split_once(':').unwrap().1.into(),
                event.to_string(),
                fields.to_string(),
            ));
        }
        let mut formats = Formats::default();
        for (id, (_, event, fields)) in all
            .iter()
            .enumerate()
            .filter(|(_, e)| !e.1.contains(missing))
        {
            let (system, name) = event.split_once(':').unwrap();
            let mut source = format!("name: {name}\nID: {id}\nformat:\n");
            for (index, (field, usual)) in pairs(fields).enumerate() {
                let (declared, size) = match is_text(usual) {
                    true => (format!("char {field}[{TEXT}]"), TEXT),
                    false => (format!("s64 {field}"), 8),
                };
                let offset = (index + 1) * TEXT;
                source +=
                    &format!("\tfield:{declared};\toffset:{offset};\tsize:{size};\tsigned:1;\n");
            }
            formats.add(Format::parse(system, &format!("{source}\nprint fmt: {NAMES}\n")).unwrap());
        }
        let settings = Settings {
            max_connections: 100,
            stall_after: 2 * SECOND,
            mode: Mode::Health,
        };
        Self {
            analysis: Analysis::new(&formats, settings),
            events: all
                .into_iter()
                .map(|(words, _, fields)| (words, fields))
                .collect(),
            millis: 1000,
        }
    }

    /// Feeds events, with `;` between them, a millisecond apart.
    pub fn feed(&mut self, events: &str) -> &mut Self {
        for event in events.split(';').map(str::trim) {
            let named = |(words, _): &(String, String)| {
                format!("{event} ").starts_with(&format!("{words} "))
            };
            let id = self
                .events
                .iter()
                .position(named)
                .unwrap_or_else(|| panic!("no {event}"));
            let mut data = (id as u16).to_le_bytes().to_vec();
            for (field, usual) in pairs(&self.events[id].1) {
                let value = pairs(event)
                    .find(|given| given.0 == field)
                    .map_or(usual, |given| given.1);
                data.resize(data.len().next_multiple_of(TEXT), 0);
                match is_text(usual) {
                    true => data.extend(value.bytes()),
                    false => data.extend(value.parse::<i64>().unwrap_or(-1).to_le_bytes()),
                }
            }
            data.resize(data.len() + TEXT, 0);
            self.record(&data, 0);
        }
        self
    }

    fn record(&mut self, data: &[u8], missed: u64) {
        self.millis += 1;
        self.analysis.feed(&Record {
            time: self.millis * MILLISECOND,
            cpu: 0,
            data,
            missed,
            follows_damage: false,
        });
    }

    pub fn lose_events(&mut self) -> &mut Self {
        self.record(&[0xff; 2], 5);
        self
    }

    pub fn sample(&mut self, json: &str) -> &mut Self {
        self.millis += 1;
        self.analysis.sample(
            self.millis * MILLISECOND,
            serde_json::from_str(json).unwrap(),
        );
        self
    }

    /// Lets time pass, with this sample twice a second.
    pub fn repeat(&mut self, millis: u64, json: &str) -> &mut Self {
        for _ in 0..millis / 500 {
            self.millis += 499;
            self.sample(json);
        }
        self
    }

    pub fn wait(&mut self, millis: u64) -> &mut Self {
        self.repeat(millis, "{}")
    }

    /// A traced program's QP 2, connected to a QP 3 elsewhere, on which one write has succeeded.
    pub fn with_qp() -> Self {
        let mut host = Self::new();
        host.feed(
            "kernel qp_create; user qp_create; user qp_modify; user post_send; user complete",
        );
        host
    }

    /// An RPC that ends with `status`.
    pub fn rpc(&mut self, name: &str, status: i64) -> &mut Self {
        self.feed(&format!("rpc_request procname={name}; xprtrdma_marshal; xprt_lookup_rqst; rpc_task_end status={status}"))
    }

    pub fn report(&mut self) -> Report {
        self.analysis.report()
    }

    /// The verdict, then each finding as `KIND PLACE` with a `!` if it is active, then each note.
    pub fn said(&mut self) -> String {
        let report = self.report();
        let mut said = vec![report.verdict().name().to_owned()];
        for finding in &report.findings {
            let place = serde_json::to_value(finding.points_at).unwrap();
            let (Value::String(place), active) = (place, if finding.active { "!" } else { "" })
            else {
                unreachable!()
            };
            said.push(format!("{} {place}{active}", finding.kind));
        }
        said.extend(
            report
                .notes
                .iter()
                .map(|note| format!("note {}", note.kind)),
        );
        said.join(", ")
    }

    /// All the words of the first finding.
    pub fn first(&mut self) -> String {
        serde_json::to_string(&self.report().findings[0]).unwrap()
    }
}

/// A sample of one connected QP on dev0.
pub fn qp_sample(qpn: u32, peer: u32, owner: &str, pid: Option<u32>, state: &str) -> String {
    let qp = serde_json::json!({
        "device": "dev0", "qpn": qpn, "peer_qpn": peer, "owner": owner, "pid": pid, "state": state,
    });
    format!(r#"{{"qps":[{qp}]}}"#)
}

/// A sample in which a counter of dev0 rose by one, among so many packets.
pub fn rise(counter: &str, packets: u64) -> String {
    format!(r#"{{"counters":[["dev0","{counter}",1]],"packets":[["dev0",{packets}]]}}"#)
}
