// SPDX-License-Identifier: GPL-2.0

//! A program's queue pair whose requests are partly summed.

use crate::host::Host;

#[test]
fn a_summed_wait_is_a_stall_until_its_send_completes_or_it_is_taken_back() {
    for end in [
        "user summed_wait count=0",
        "user summed_send; user complete seq=9",
    ] {
        let mut host = Host::with_qp();
        assert_eq!(
            host.feed("user summed_wait").feed(end).wait(3000).said(),
            "healthy"
        );
        let mut host = Host::with_qp();
        host.wait(2000);
        host.feed("user summed_wait age_ns=1500000000").wait(1000);
        assert_eq!(host.said(), "problems, stall unknown!");
        assert_eq!(host.feed(end).wait(1000).said(), "problems, stall unknown");
    }
}

#[test]
fn a_wait_that_comes_after_its_queue_pair_has_ended_begins_no_life() {
    let mut host = Host::with_qp();
    host.feed("user qp_destroy; user summed_wait").wait(500);
    assert_eq!(host.report().connections.len(), 1);
    host.feed("user summed_wait lqpn=8 inherited=1").wait(500);
    assert_eq!(host.report().connections.len(), 2);
}

#[test]
fn a_sum_ends_the_unsignalled_sends_that_had_events() {
    let mut host = Host::with_qp();
    host.feed("user post_send seq=2 signaled=0; user summed_done count=7 seq=9");
    assert_eq!(host.report().connections[0].ops, 1 + 1 + 7);
}

#[test]
fn summed_messages_and_receives_show_one_that_is_never_polled() {
    let said = |receives: &str| {
        let mut host = Host::new();
        host.feed(
            "user qp_create; user qp_modify; user qp_create lqpn=3; user qp_modify lqpn=3 rqpn=2",
        );
        let qp = |qpn, peer| {
            format!(
                r#"{{"device":"dev0","qpn":{qpn},"type":"RC","peer_qpn":{peer},"state":"RTS","owner":"job","pid":50}}"#
            )
        };
        let owners = r#""owners":[{"pid":50,"name":"job","activity":"sleeping"}]"#;
        let psns = r#""psns":{"dev0":[[2,5,5],[3,5,5]]}"#;
        host.sample(&format!(
            r#"{{"qps":[{},{}],{owners},{psns}}}"#,
            qp(2, 3),
            qp(3, 2)
        ));
        host.feed("user summed_posts; user summed_messages; user summed_done");
        host.feed(&format!("user summed_receives lqpn=3 count={receives}"));
        host.repeat(5000, r#"{"psns":{}}"#).said()
    };
    assert!(said("999").contains("unpolled"), "{}", said("999"));
    // A history does not tell how many there were.
    for receives in ["1000", "-"] {
        assert!(!said(receives).contains("problems"), "{}", said(receives));
    }
}
