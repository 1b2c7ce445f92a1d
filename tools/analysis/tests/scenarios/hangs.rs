// SPDX-License-Identifier: GPL-2.0

//! Untraced jobs on adapters that give up, on hosts that are alike, and in recordings that disagree.

use crate::host::Host;
use rdma_trace_analysis::{link_hosts, Report};
use serde_json::{json, Value};

/// A queue pair: its number, its peer's host and number, its state, and its two sequence numbers.
type Qp = (u32, (u32, u32), &'static str, [u32; 2]);

struct Node {
    number: u32,
    qps: Vec<Qp>,
    activity: &'static str,
    /// A counter that rises in every sample.
    rising: Option<&'static str>,
    /// Whether its queue pairs' addresses are known.
    has_addresses: bool,
    /// Otherwise its device is in another network namespace.
    is_listed: bool,
    /// The seconds by which it is recorded later than the others.
    late: u64,
}

impl Node {
    fn report(&self) -> Report {
        let address = |number| format!("192.0.2.{number}");
        let qp = |&(qpn, (host, peer), state, _): &Qp| {
            json!({
                "device": "dev0", "qpn": qpn, "type": "RC", "peer_qpn": peer, "state": state,
                "owner": "job", "pid": 50, "peer": self.has_addresses.then(|| address(host)),
            })
        };
        let psns: Vec<_> = self.qps.iter().map(|qp| [qp.0, qp.3[0], qp.3[1]]).collect();
        let device = json!({ "name": "dev0", "ports": [{ "number": 1, "gids": { "1": address(self.number) } }] });
        let first = json!({
            "qps": Value::from_iter(self.qps.iter().map(qp)), "psns": { "dev0": psns },
            "devices": Vec::from_iter(self.is_listed.then_some(device)),
            "owners": [{ "pid": 50, "name": "job", "activity": self.activity, "wchan": "nfs_wait" }],
        });
        let counters = Vec::from_iter(self.rising.map(|name| json!(["dev0", name, 1])));
        let mut host = Host::new();
        host.sample(&first.to_string()).repeat(
            3000,
            &json!({ "psns": {}, "counters": counters }).to_string(),
        );
        let mut report = host.report();
        report.host = format!("n{}", self.number);
        report.wall_offset = Some(self.late * 1_000_000_000);
        report
    }
}

/// Hosts that are all alike. QP 2 sends to QP 3 of the next, and all has arrived.
fn ring(hosts: u32) -> Vec<Node> {
    let node = |number| Node {
        number,
        qps: vec![
            (2, ((number + 1) % hosts, 3), "RTS", [500, 0]),
            (3, ((number + hosts - 1) % hosts, 2), "RTS", [0, 500]),
        ],
        activity: "running",
        rising: None,
        has_addresses: true,
        is_listed: true,
        late: 0,
    };
    (0..hosts).map(node).collect()
}

/// The leading sentence on a ring of five that `change` has changed, and whether it is a finding.
fn said(change: impl FnOnce(&mut Vec<Node>)) -> (String, bool) {
    let mut nodes = ring(5);
    change(&mut nodes);
    let mut reports: Vec<_> = nodes.iter().map(Node::report).collect();
    link_hosts(&mut reports);
    let mut all = reports
        .iter()
        .flat_map(|own| own.findings.iter().chain(&own.notes));
    let first = all.find(|own| own.id == 1 && own.kind.starts_with("job_"));
    first.map_or_else(Default::default, |own| {
        (own.summary.clone(), own.kind == "job_hung")
    })
}

#[track_caller]
fn assert_blames(words: &str, change: impl FnOnce(&mut Vec<Node>)) {
    let (sentence, is_finding) = said(change);
    assert!(is_finding && sentence.contains(words), "{sentence}");
}

#[test]
fn a_sender_that_gave_up_still_shows_the_path() {
    assert_blames(
        "on n1 (QP dev0/2) do not reach job[50] on n2 (QP dev0/3); 3 other processes on 3 hosts",
        |nodes| {
            (nodes[1].qps[0].2, nodes[1].qps[0].3[0]) = ("ERR", 508);
        },
    );
}

#[test]
fn a_device_that_is_common_to_broken_paths_is_named() {
    assert_blames("The link of dev0 on n2 is at fault", |nodes| {
        (nodes[1].qps[0].3[0], nodes[2].qps[0].3[0]) = (508, 501);
    });
}

#[test]
fn a_receiver_is_blamed_if_it_refuses_or_has_failed() {
    assert_blames("job[50] on n2 (QP dev0/3) keeps refusing", |nodes| {
        (nodes[1].qps[0].3[0], nodes[2].rising) = (501, Some("out_of_buffer"));
    });
    assert_blames("job[50] on n2 (QP dev0/3) is in the error state", |nodes| {
        (nodes[1].qps[0].3[0], nodes[2].qps[1].2) = (501, "ERR");
    });
}

#[test]
fn a_process_that_cannot_run_comes_before_the_packets_that_it_stops() {
    for (activity, words) in [
        ("blocked", "blocked in the kernel (nfs_wait)"),
        ("frozen", "frozen with its cgroup"),
        ("debugged", "stopped by a debugger"),
    ] {
        assert_blames(&format!("job[50] on n2 is {words}; 4 other"), |nodes| {
            (nodes[1].qps[0].3[0], nodes[1].rising) = (501, Some("rnr_nak_retry_err"));
            nodes[2].activity = activity;
        });
    }
}

#[test]
fn a_host_with_no_recording_is_named_only_if_it_does_not_answer() {
    assert_blames(
        "no answer from QP 3 at 192.0.2.4, which is in no recording",
        |nodes| {
            nodes[3].rising = Some("local_ack_timeout_err");
            nodes.truncate(4);
        },
    );
    assert!(!said(|nodes| nodes.truncate(4)).1);
}

#[test]
fn a_peer_is_not_gone_because_the_addresses_at_this_end_are_not_known() {
    let (sentence, is_finding) = said(|nodes| nodes[2].is_listed = false);
    assert!(!is_finding, "{sentence}");
}

#[test]
fn recordings_of_different_times_show_no_lost_packet() {
    let later = |nodes: &mut Vec<Node>| (nodes[1].qps[0].3[0], nodes[1].late) = (508, 60);
    assert!(!said(later).1);
    assert_blames("gets no answer", |nodes| {
        later(nodes);
        nodes[1].rising = Some("local_ack_timeout_err");
    });
}

#[test]
fn without_addresses_only_a_pairing_that_is_certain_is_used() {
    let broken = |nodes: &mut Vec<Node>| {
        nodes.iter_mut().for_each(|node| node.has_addresses = false);
        nodes[1].qps[0].3[0] += 8;
        nodes[1].rising = Some("local_ack_timeout_err");
    };
    assert_blames(
        "from job[50] on n1 (QP dev0/2) do not reach its peer, QP 3",
        broken,
    );
    assert_blames("on n1 (QP dev0/2) do not reach job[50] on n2", |nodes| {
        for (number, node) in (0..).zip(nodes.iter_mut()) {
            (node.qps[0].3[0], node.qps[1].3[1]) = (number << 20, ((number + 4) % 5) << 20);
        }
        broken(nodes);
    });
}

#[test]
fn with_nothing_in_flight_the_one_that_sleeps_is_a_hint_and_no_finding() {
    let (sentence, is_finding) = said(|nodes| nodes[3].activity = "asleep");
    assert!(sentence.starts_with("Nothing is in flight between 5 processes on 5 hosts"));
    assert!(!is_finding && sentence.contains("Asleep, while the others run: job[50] on n3."));
}

#[test]
fn one_host_tells_a_qp_that_resends_from_one_that_is_idle() {
    let alone = |rising| {
        let node = Node {
            rising,
            ..ring(5).remove(0)
        };
        let report = node.report();
        (
            report.verdict().name(),
            report.findings.first().map(|finding| finding.kind),
        )
    };
    assert_eq!(alone(None), ("unknown", None));
    assert_eq!(
        alone(Some("local_ack_timeout_err")),
        ("problems", Some("stall"))
    );
}

#[test]
fn a_host_that_was_recorded_twice_counts_once() {
    assert_blames("on n2 is stopped; 4 other processes on 4 hosts", |nodes| {
        nodes.extend(ring(5).into_iter().map(|node| Node { late: 1, ..node }));
        nodes[7].activity = "stopped";
    });
}
