// SPDX-License-Identifier: GPL-2.0

use crate::host::Host;
use rdma_trace_analysis::link_hosts;

const MEMLOCK: &str = "user mr_reg rkey=- error=12; user call_err call=3 error=12 reason=10 used=0";

#[test]
fn a_probe_is_a_note_once_the_program_gets_further() {
    let said = |then| Host::with_qp().feed("user call_err").feed(then).said();
    assert_eq!(
        said("user mr_reg pid=51"),
        "problems, setup_failed this_host"
    );
    assert_eq!(
        said("user exit status=1"),
        "problems, setup_failed this_host"
    );
    for then in [
        "user mr_reg",
        "user exit",
        "user post_send seq=2; user complete seq=2",
    ] {
        assert_eq!(said(then), "healthy, note call_failed", "{then}");
    }
}

#[test]
fn running_out_is_no_probe() {
    let said = |then| Host::with_qp().feed(MEMLOCK).feed(then).said();
    for then in [
        "user qp_create lqpn=9",
        "user exit",
        "user post_send seq=2; user complete seq=2",
    ] {
        assert_eq!(said(then), "problems, setup_failed this_host", "{then}");
    }
    assert_eq!(said("user mr_reg"), "healthy, note call_failed");
}

#[test]
fn the_last_failure_is_told_and_not_the_probes_before_it() {
    let mut host = Host::with_qp();
    host.feed("user call_err; user call_err call=6 reason=42; user exit status=1");
    assert_eq!(host.said(), "problems, setup_failed this_host");
    assert!(host.report().findings[0]
        .summary
        .contains("max_wr is 9,000"));

    // The same call with the same errno, for a reason that the tracer did not find.
    let mut host = Host::with_qp();
    host.feed("user call_err; user call_err reason=255");
    assert_eq!(host.said(), "problems, unexplained unknown");
}

#[test]
fn sequence_numbers_that_disagree_are_a_finding_though_every_request_succeeds() {
    let said = |expected: u32| {
        let mut host = Host::new();
        host.feed("user qp_create; user qp_path; user qp_modify sq_psn=7")
            .feed("user qp_create lqpn=3; user qp_path lqpn=3 lo_saddr=2 lo_daddr=1")
            .feed(&format!("user qp_modify lqpn=3 rqpn=2 rq_psn={expected}"));
        host.feed("user post_send; user complete").said()
    };
    assert_eq!(said(90), "problems, qp_failed unknown");
    assert_eq!(said(7 + (1 << 24)), "healthy");
}

/// The first summary of a host whose QP 2 sent to QP 3 of a second host, and failed with `status`.
fn with_peer(peer: &str, request: &str, status: u32) -> String {
    let mut ends = [Host::new(), Host::new()];
    ends[0].feed(
        "kernel qp_create; user qp_create; user qp_path; user qp_modify sq_psn=7; user post_send; user complete",
    );
    ends[0]
        .wait(1000)
        .feed(&format!("user post_send seq=2 {request}"));
    ends[0].wait(500).feed(&format!(
        "user complete seq=2 status={status} lat_ns=500000000"
    ));
    ends[1].feed(
        "kernel qp_create lqpn=3; user qp_create lqpn=3; user qp_path lqpn=3 lo_saddr=2 lo_daddr=1",
    );
    ends[1].feed("user qp_modify lqpn=3 rqpn=2 rq_psn=7; user mr_reg");
    match peer.strip_prefix("later ") {
        Some(events) => ends[1].wait(1500).feed(events),
        None => ends[1].feed(peer),
    };
    let mut reports = ends.map(|mut end| end.report());
    link_hosts(&mut reports);
    reports[0].findings[0].summary.clone()
}

#[test]
fn another_hosts_recording_names_what_disagrees() {
    let agreed = "user qp_modify lqpn=3 rqpn=2";
    for (peer, request, status, words) in [
        (
            "user qp_modify lqpn=3 rqpn=8",
            "",
            12,
            "dev0/3 is 8, but the QP that is connected to it is dev0/2",
        ),
        (
            "user qp_modify lqpn=3 rqpn=2 rq_psn=8",
            "",
            12,
            "sq_psn is 7, but",
        ),
        (
            "user qp_path lqpn=3 lo_saddr=2 lo_daddr=5",
            "",
            12,
            "dev0/3 sends to GID ::5",
        ),
        (
            "user qp_path lqpn=3 lo_saddr=2 lo_daddr=1 gid_type=1",
            "",
            12,
            "(::2, RoCE v1)",
        ),
        (
            "user exit",
            "",
            12,
            "went first: its QP dev0/3 ended with its program",
        ),
        (agreed, "rkey=9 remote_addr=8160", 10, "outside the"),
        (
            "user mr_dereg",
            "rkey=9 remote_addr=4096",
            10,
            "was deregistered",
        ),
    ] {
        let summary = with_peer(peer, request, status);
        assert!(summary.contains(words), "{summary}");
    }
}

#[test]
fn a_peer_that_agrees_or_closes_later_is_not_blamed() {
    for peer in [
        "user qp_modify lqpn=3 rqpn=2",
        "later user qp_destroy lqpn=3",
        // It has the number, but at another address, and is connected to a third host.
        "user qp_path lqpn=3 lo_saddr=6 lo_daddr=5; user qp_modify lqpn=3 rqpn=2 rq_psn=8",
    ] {
        let summary = with_peer(peer, "", 12);
        assert!(summary.ends_with("none of the retries."), "{summary}");
    }
}

#[test]
fn a_receive_that_cannot_take_a_send_is_named() {
    for (peer, words) in [
        (
            "user recv_length",
            "has 64 bytes, but the receives of the remote QP dev0/3 hold 16",
        ),
        (
            "user recv_length length=64; user bad_buffer",
            "receive whose lkey 0x5 is not",
        ),
    ] {
        let summary = with_peer(peer, "opcode=2", 11);
        assert!(summary.contains(words), "{summary}");
    }
}

#[test]
fn the_firmware_s_syndrome_is_evidence_of_a_failed_call_and_no_fault_by_itself() {
    assert_eq!(Host::with_qp().feed("mlx5_cmd").said(), "healthy");
    let has_syndrome = |(thread, pause)| {
        let mut host = Host::with_qp();
        host.feed(&format!("mlx5_cmd common_pid={thread}"))
            .wait(pause)
            .feed("user call_err");
        host.first()
            .contains("refused CREATE_QP: bad, syndrome 0x1234")
    };
    assert_eq!(
        [(50, 0), (50, 500), (51, 0)].map(has_syndrome),
        [true, false, false]
    );
}
