// SPDX-License-Identifier: GPL-2.0

//! The light mode, which has sums in place of requests.

use crate::host::Host;
use rdma_trace_analysis::light;
use rdma_trace_analysis::units::MILLISECOND;
use rdma_trace_host::sample::Sample;
use serde_json::json;

/// A sample in which `count` writes took so many milliseconds each.
fn sample(count: u64, millis: u64) -> Sample {
    let bucket = (count, count * millis * MILLISECOND);
    let mut sample: Sample = serde_json::from_value(json!({
        "clients": [{"id": 1, "addr": "srv", "port": "p"}],
        "nfs_sums": [{"peer": "srv:p", "operation": "WRITE", "requests": bucket, "latencies": [bucket]}],
    }))
    .unwrap();
    light::mark(&mut sample);
    sample
}

fn run(host: &mut Host, seconds: u64, sample: &Sample) -> String {
    for _ in 0..seconds {
        host.millis += 999;
        host.sample(&serde_json::to_string(sample).unwrap());
    }
    host.said()
}

fn busy() -> Host {
    let mut host = Host::new();
    run(&mut host, 5, &sample(500, 1));
    host
}

#[test]
fn sums_are_traffic_but_never_healthy() {
    let report = busy().report();
    assert_eq!(report.verdict().name(), "unknown");
    assert!(report.coverage.is_light && report.coverage.caveats.len() == 1);
    assert_eq!(report.connections[0].ops, 2500);
    assert_eq!(report.profiles[0].groups[0].counts.count, 2500);
}

#[test]
fn a_deep_queue_that_moves_is_neither_slow_nor_stalled() {
    let mut deep = sample(500, 3000);
    deep.parts["nfs_sums"][0]["queued_ns"] = (500 * 2990 * MILLISECOND).into();
    assert_eq!(run(&mut busy(), 9, &deep), "unknown");
}

#[test]
fn slow_requests_are_found_and_so_is_a_stall_that_the_samples_missed() {
    let said = run(&mut busy(), 4, &sample(5, 200));
    assert_eq!(said, "problems, slow_connection fabric_or_peer!");
    let mut host = busy();
    assert_eq!(
        run(&mut host, 1, &sample(1, 2500)),
        "problems, stall peer",
        "the server answered others meanwhile"
    );
}

#[test]
fn retransmissions_explain_slow_requests_only_for_as_long_as_they_go_on() {
    let mut host = busy();
    let mut lossy = sample(5, 200);
    lossy.counters = vec![("d".into(), "completer_retry_err".into(), 2)];
    run(&mut host, 10, &lossy);
    let mut after = |seconds| {
        run(&mut host, seconds, &sample(5, 200));
        let findings = host.report().findings.into_iter();
        Vec::from_iter(findings.map(|own| (own.reason, own.active)))
    };
    assert_eq!(after(5), [("retransmitting", true); 2]);
    assert_eq!(
        after(30),
        [("slow_wire_or_server", true), ("retransmitting", false)]
    );
}

#[test]
fn a_servers_errors_are_findings_and_its_ordinary_answers_are_not() {
    let said = |answer: &str| busy().feed(&format!("nfs4_xdr_status {answer}")).said();
    assert_eq!(said("op=38 error=69"), "problems, server_error peer");
    assert_eq!(said("op=28 error=66"), "unknown");
}

#[test]
fn an_rpc_that_was_given_up_is_a_finding_and_no_operation() {
    let mut host = busy();
    let said = run(host.feed("rpc_call_rpcerror"), 1, &sample(1, 50));
    assert_eq!(said, "problems, rpc_failed unknown");
    assert_eq!(host.report().connections[0].ops, 2500);
}

#[test]
fn a_request_is_put_off_only_while_nothing_else_is_answered() {
    let said = |answered| {
        let mut host = busy();
        for _ in 0..4 {
            run(
                host.feed("nfs4_xdr_status error=10008"),
                1,
                &sample(answered, 1),
            );
        }
        host.said()
    };
    assert_eq!((&*said(1), &*said(2)), ("problems, stall peer!", "unknown"));
}

#[test]
fn a_full_session_does_not_count_the_sums_again() {
    let (mut host, mut converted) = (busy(), sample(500, 1));
    light::Handover::default().convert(&mut converted);
    host.rpc("WRITE", 0);
    assert_eq!(run(&mut host, 1, &converted), "unknown");
    assert_eq!(host.report().connections[0].ops, 2501);
}

#[test]
fn attempts_to_reconnect_are_one_finding_until_one_succeeds() {
    let counts = |between: &str, seconds| {
        let mut host = busy();
        run(
            host.feed("xprtrdma_connect rc=-111"),
            seconds,
            &sample(0, 0),
        );
        host.feed(between).feed("xprtrdma_connect rc=-111");
        let report = host.report();
        let all = report.findings.iter().chain(&report.notes);
        all.filter(|own| own.kind == "connect_failed").count()
    };
    assert_eq!(counts("nfs4_xdr_status", 30), 1);
    assert_eq!(counts("nfs4_xdr_status", 40), 2);
    assert_eq!(counts("xprtrdma_connect", 30), 2);
}

#[test]
fn a_recording_is_held_to_the_limit_that_made_it_unless_that_is_longer() {
    let said = |limit_ms: u64, millis, takes_it| {
        let (mut host, mut late) = (busy(), sample(1, millis));
        host.analysis.takes_recorded_limit = takes_it;
        late.older_than_ns = (limit_ms * MILLISECOND).try_into().ok();
        run(&mut host, 1, &late)
    };
    assert_eq!(said(1000, 1400, true), "problems, stall fabric_or_peer");
    assert_eq!(said(1000, 1400, false), "unknown");
    assert_eq!(said(9000, 2500, true), "problems, stall peer");
}

#[test]
fn a_servers_read_is_not_said_to_lack_a_receive_buffer() {
    let first = busy().feed("svcrdma_wc_read_err status=13").first();
    assert!(first.contains("uses no receive buffer"), "{first}");
}
