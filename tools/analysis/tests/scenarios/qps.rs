// SPDX-License-Identifier: GPL-2.0

use crate::host::{qp_sample, rise, Host};
use rdma_trace_analysis::{link_hosts, Place};

#[test]
fn a_stall_holds_until_its_completion_and_stays_a_finding() {
    let mut host = Host::with_qp();
    assert_eq!(
        host.feed("user post_send seq=2").wait(1500).said(),
        "healthy"
    );
    assert_eq!(host.wait(1500).said(), "problems, stall unknown!");
    host.feed("user complete seq=2 lat_ns=3000000000");
    assert_eq!(host.wait(200_000).said(), "problems, stall unknown");
}

#[test]
fn effective_signalling_decides_what_is_due() {
    let said = |post| Host::with_qp().feed(post).wait(3000).said();
    assert_eq!(
        said("user post_send seq=2 send_flags=0 signaled=1"),
        "problems, stall unknown!"
    );
    assert_eq!(
        said("user post_send seq=2 send_flags=0 signaled=0"),
        "healthy"
    );
}

#[test]
fn a_completion_that_overtakes_its_post_is_no_stall() {
    let mut host = Host::with_qp();
    assert_eq!(
        host.feed("user complete seq=2; user post_send seq=2")
            .wait(3000)
            .said(),
        "healthy"
    );
    assert_eq!(host.report().connections[0].ops, 2);
}

#[test]
fn what_the_owner_gives_up_at_once_is_no_fault() {
    let flushed = "user poll_cq status=5; user complete seq=2 status=5";
    for ending in [
        "user qp_modify state=0",
        "kernel qp_destroy",
        &format!("user qp_modify state=6; {flushed}"),
    ] {
        assert_eq!(
            Host::with_qp()
                .feed("user post_send seq=2")
                .feed(ending)
                .wait(5000)
                .said(),
            "healthy",
            "{ending}"
        );
    }
    let mut host = Host::with_qp();
    assert_eq!(
        host.feed("user post_send seq=2").feed(flushed).said(),
        "problems, qp_failed unknown"
    );
    let mut host = Host::with_qp();
    host.feed("user post_send seq=2")
        .wait(3000)
        .feed("user qp_modify state=6")
        .feed(flushed);
    assert_eq!(host.said(), "problems, stall unknown");
}

#[test]
fn an_earlier_life_does_not_hide_a_later_stall() {
    for between in [
        "user qp_modify state=0",
        "kernel qp_destroy; kernel qp_create pid=60 owner=next",
    ] {
        let mut host = Host::with_qp();
        host.feed("user qp_modify state=6; user poll_cq status=5")
            .feed(between);
        host.feed("user qp_modify; user post_send seq=9").wait(3000);
        assert_eq!(host.said(), "problems, stall unknown!", "{between}");
        assert_eq!(host.report().connections.len(), 2);
    }
}

#[test]
fn a_stall_outlasts_lost_events_and_a_young_send_does_not_become_one() {
    let mut host = Host::with_qp();
    host.feed("user post_send seq=2")
        .wait(3000)
        .lose_events()
        .wait(3000)
        .lose_events();
    assert_eq!(host.wait(1000).said(), "problems, stall unknown!");
    assert!(
        host.report().connections[0]
            .waiting
            .as_ref()
            .unwrap()
            .age_ns
            > 7_000_000_000
    );
    assert_eq!(
        host.feed("user complete seq=3").said(),
        "problems, stall unknown"
    );

    assert_eq!(
        Host::with_qp()
            .feed("user post_send seq=2")
            .lose_events()
            .wait(5000)
            .said(),
        "unknown"
    );
    assert_eq!(
        Host::with_qp()
            .feed("user post_send seq=2; user lost")
            .wait(5000)
            .said(),
        "unknown"
    );
}

#[test]
fn a_qp_that_no_sample_shows_still_stalls() {
    // As SRD and DCI on a kernel that hides them, and with no module to tell of their ends.
    let mut host = Host::without("rs_control");
    for seq in 1..=6 {
        host.feed(&format!(
            "user post_send seq={seq}; user complete seq={seq}"
        ))
        .wait(500);
    }
    assert_eq!(
        host.feed("user post_send seq=7").wait(4000).said(),
        "problems, stall unknown!"
    );

    let mut short_lived = Host::without("rs_control");
    short_lived.feed("user post_send; user complete; user post_send seq=2");
    assert_eq!(short_lived.wait(4000).said(), "healthy");
}

#[test]
fn srd_may_complete_out_of_order_and_go_on_after_a_refusal() {
    let srd = || {
        let mut host = Host::new();
        host.feed("kernel qp_create; user qp_modify rqpn=- path_mtu=-; user post_send opcode=2");
        host
    };
    let later = "user post_send seq=2 opcode=2; user complete seq=2 opcode=2";
    assert_eq!(
        srd().wait(1500).feed(later).wait(1000).said(),
        "problems, stall unknown!"
    );
    let mut host = srd();
    assert_eq!(
        host.feed("user complete opcode=2 status=13").said(),
        "problems, receiver_not_ready peer"
    );
    assert_eq!(host.feed(later).said(), "healthy, note receiver_not_ready");
}

#[test]
fn srp_is_not_stalled_by_the_sends_that_it_leaves_unpolled() {
    let said = |owner: &str, then| {
        let mut host = Host::new();
        host.feed(&format!(
            "kernel qp_create pid=0 owner={owner}; kernel post_send opcode=2"
        ));
        host.feed(then).wait(5000).said()
    };
    assert_eq!(said("ib_srp", "kernel poll_cq"), "healthy, note stall");
    assert_eq!(
        said("ib_srp", "kernel post_send seq=2"),
        "problems, stall unknown!"
    );
    assert_eq!(
        said("nvme_rdma", "kernel poll_cq"),
        "problems, stall unknown!"
    );
}

#[test]
fn a_refused_access_is_told_by_the_one_thing_that_is_wrong() {
    for (before, request, words) in [
        (
            "user mr_reg",
            "rkey=8 remote_addr=4096",
            "any region with the key 0x8",
        ),
        (
            "user mr_reg; user mr_dereg",
            "rkey=9 remote_addr=4096",
            "0x9 was deregistered",
        ),
        (
            "user mr_reg access=5",
            "rkey=9 remote_addr=4096",
            "region with the key 0x9 lacks IBV_ACCESS_REMOTE_WRITE",
        ),
        (
            "user mr_reg; user qp_modify lqpn=3 rqpn=2 access=4",
            "rkey=9 remote_addr=4096",
            "QP lacks IBV_ACCESS_REMOTE_WRITE",
        ),
        (
            "user mr_reg",
            "rkey=9 remote_addr=8160",
            "64 bytes at 0x1fe0 are outside",
        ),
        (
            "user mr_reg",
            "rkey=9 remote_addr=4100 opcode=6",
            "0x1004 is not aligned",
        ),
    ] {
        let mut host = Host::with_qp();
        host.feed("user qp_create lqpn=3; user qp_modify lqpn=3 rqpn=2")
            .feed(before);
        host.feed(&format!("user post_send seq=2 {request}; kernel async_event lqpn=3 event=3; user complete seq=2 status=10"));
        assert!(host.first().contains(words), "{}", host.first());
        assert_eq!(host.report().findings.len(), 1);
    }
}

#[test]
fn a_read_is_not_put_down_to_a_missing_receive_buffer() {
    let said = |opcode| {
        Host::with_qp()
            .feed(&format!("user complete seq=2 opcode={opcode} status=13"))
            .said()
    };
    assert_eq!(said(2), "problems, receiver_not_ready peer");
    assert_eq!(said(4), "problems, completion_error fabric_or_peer");
}

#[test]
fn a_wait_for_room_in_the_queue_counts() {
    // Each event takes a millisecond.
    let said = |tries, pause| {
        let mut host = Host::with_qp();
        for _ in 0..tries {
            host.feed("user post_err").wait(pause);
        }
        let last = "user post_send seq=2; user complete seq=2";
        host.feed(last).said()
    };
    assert!(said(2500, 0).starts_with("problems"), "{}", said(2500, 0));
    assert_eq!(said(250, 0), "healthy, note post_refused");
    assert_eq!(said(6, 500), "healthy, note post_refused");
}

#[test]
fn a_full_queue_is_a_fault_only_if_the_program_gets_no_further() {
    let mut host = Host::with_qp();
    assert_eq!(
        host.feed("user post_err").said(),
        "problems, post_refused this_host"
    );
    assert_eq!(
        host.feed("user post_send seq=2").said(),
        "healthy, note post_refused"
    );
}

#[test]
fn a_deep_queue_that_moves_is_not_called_a_stall() {
    let mut host = Host::with_qp();
    for seq in 2..12u64 {
        host.wait(500).feed(&format!(
            "user complete seq={seq} lat_ns={}",
            seq * 400_000_000
        ));
    }
    assert_eq!(host.said(), "problems, slow_connection unknown");
}

#[test]
fn a_dead_management_qp_is_an_error_of_this_host() {
    let mut host = Host::without("no event");
    let dead = qp_sample(1, 0, "ib_core", None, "ERR");
    host.sample(&dead).wait(3000).sample(&dead);
    assert_eq!(host.said(), "problems, qp_error_state this_host!");
    assert!(host.report().findings[0].summary.contains("nor accept"));
}

#[test]
fn a_qp_that_dies_with_nothing_outstanding_is_found() {
    let dead = qp_sample(2, 3, "job", Some(50), "ERR");
    assert_eq!(
        Host::with_qp().sample(&dead).said(),
        "problems, qp_error_state unknown!"
    );
    assert_eq!(
        Host::with_qp()
            .feed("user qp_modify state=6")
            .sample(&dead)
            .wait(5000)
            .said(),
        "healthy"
    );
}

#[test]
fn a_program_that_fails_is_never_healthy() {
    let said = |event| Host::with_qp().feed(event).said();
    assert_eq!(said("kernel process_exit"), "problems, unexplained unknown");
    assert_eq!(
        said("kernel process_exit status=0 signal=9"),
        "problems, unexplained this_host"
    );
    assert_eq!(said("kernel process_exit status=0 signal=15"), "healthy");
    assert_eq!(said("kernel process_exit pid=51"), "healthy");
    assert_eq!(
        said("user complete seq=2 status=12; kernel process_exit"),
        "problems, retry_exceeded fabric_or_peer"
    );
    assert_eq!(
        said("user mr_reg rkey=- error=95; user mr_reg"),
        "healthy, note call_failed"
    );
    let mut host = Host::with_qp();
    host.feed("user mr_reg rkey=- error=12; kernel process_exit");
    assert_eq!(host.said(), "problems, unexplained unknown");
    assert!(host.first().contains("Registering 4.00 KiB") && host.first().contains("status 1"));
}

#[test]
fn an_exit_is_told_once_and_a_reused_pid_is_another_process() {
    let mut host = Host::with_qp();
    host.feed("kernel process_exit").wait(500);
    host.sample(r#"{"program":{"pid":50,"name":"prlimit","status":1}}"#)
        .wait(60_000);
    host.feed("kernel qp_create lqpn=- owner=next error=12; kernel process_exit comm=next");
    let findings = host.report().findings;
    let names = Vec::from_iter(findings.iter().map(|finding| &finding.connection.name));
    assert_eq!(names, ["job[50]", "next[50]"]);
    assert_eq!(findings[0].end, findings[0].time);
}

#[test]
fn the_peers_recording_settles_where_the_fault_is() {
    let host = |name: &str, (qpn, peer), status| {
        let mut host = Host::new();
        host.feed(&format!(
            "user qp_modify lqpn={qpn} rqpn={peer}; \
             user qp_path lqpn={qpn} lo_saddr={qpn} lo_daddr={peer}; \
             user complete lqpn={qpn} status={status}"
        ));
        let mut report = host.report();
        report.host = name.into();
        report
    };
    let linked = |status| {
        let mut reports = [host("a", (2, 3), 12), host("b", (3, 2), status)];
        link_hosts(&mut reports);
        assert_eq!(reports.iter().flat_map(|own| own.roots()).count(), 1);
        reports[0].findings[0].points_at
    };
    assert_eq!(
        [4, 12, 0].map(linked),
        [Place::Peer, Place::Fabric, Place::FabricOrPeer]
    );
}

#[test]
fn a_wait_is_put_down_to_the_receiver_only_if_refusals_last() {
    let mut host = Host::with_qp();
    host.feed("user post_send seq=2 opcode=2")
        .repeat(3000, &rise("rnr_nak_retry_err", 2));
    assert_eq!(host.said(), "problems, receiver_not_ready peer!");
    let mut host = Host::with_qp();
    host.feed("user post_send seq=2 opcode=2")
        .sample(&rise("rnr_nak_retry_err", 2))
        .wait(3000);
    assert_eq!(host.said(), "problems, stall unknown!");
}
