// SPDX-License-Identifier: GPL-2.0

use crate::host::{qp_sample, Host};
use rdma_trace_analysis::units::SECOND;

#[test]
fn whatever_could_hide_a_fault_rules_out_healthy() {
    assert_eq!(Host::with_qp().said(), "healthy");
    for sample in [
        r#"{"lost":1}"#,
        r#"{"losses":{"verbs.sends_evicted":1}}"#,
        r#"{"blind":["The module was away."]}"#,
        r#"{"gap":true}"#,
        r#"{"last":true,"ended":"max_size"}"#,
        r#"{"last":true,"ended":"disk_full"}"#,
        r#"{"last":true,"ended":"next_years_reason"}"#,
        r#"{"silent":{"user_events":"the kernel has none"}}"#,
        r#"{"silent":{"counters:dev0":"it has no counter of loss"}}"#,
    ] {
        assert_eq!(
            Host::with_qp().sample(sample).wait(1000).said(),
            "unknown",
            "{sample}"
        );
    }
    let mut cut_short = Host::with_qp();
    cut_short.analysis.finish(0, None, None);
    assert_eq!(cut_short.said(), "unknown");
}

#[test]
fn missing_events_matter_only_where_their_subsystem_is_used() {
    let absent = r#"{"silent":{"rs_rds":"absent"}}"#;
    assert_eq!(Host::with_qp().sample(absent).said(), "healthy");
    let mut host = Host::with_qp();
    assert_eq!(
        host.feed("kernel qp_create lqpn=9 pid=0 owner=rds_rdma")
            .sample(absent)
            .said(),
        "unknown"
    );
    assert_eq!(
        host.report().coverage.caveats,
        [
            "Not seen, for part or all of the time: RDS's operations (rs_rds: absent; \
          rdma_trace_rds:rds_rdma_submit was not traced)."
        ]
    );

    let mut host = Host::without("rpc_request");
    assert_eq!(host.rpc("WRITE", 0).said(), "unknown");
    assert!(host.report().coverage.caveats[0].contains("sunrpc:rpc_request"));
}

#[test]
fn management_datagrams_are_not_a_users_traffic() {
    let said = |qpn| {
        Host::new()
            .feed(&format!(
                "kernel post_send lqpn={qpn}; kernel complete lqpn={qpn}"
            ))
            .said()
    };
    assert_eq!([said(1), said(17)], ["unknown", "healthy"]);
}

#[test]
fn a_program_that_is_not_traced_is_named_unless_its_peer_is() {
    let host = |peer| {
        let mut host = Host::with_qp();
        host.sample(&qp_sample(3, peer, "other", Some(70), "RTS"))
            .sample(r#"{"packets":[["dev0",9000]]}"#);
        host
    };
    assert_eq!([host(2).said(), host(8).said()], ["healthy", "unknown"]);
    assert!(host(8).report().coverage.caveats[0].starts_with("other has a connected QP whose"));
    assert_eq!(
        host(8).sample(r#"{"gone":[["dev0",3]]}"#).wait(5000).said(),
        "unknown"
    );
}

#[test]
fn a_question_that_goes_unanswered_is_not_healthy() {
    let send = |seq| format!("user post_send seq={seq} opcode=2; user complete seq={seq} opcode=2");
    let mut client = Host::with_qp();
    assert_eq!(
        client.feed(&send(2)).feed("user poll_cq").wait(3000).said(),
        "healthy"
    );
    assert_eq!(client.feed(&send(3)).wait(3000).said(), "unknown");
    assert_eq!(client.feed("user poll_cq").said(), "unknown");

    let mut server = Host::with_qp();
    assert_eq!(
        server.feed("user poll_cq").feed(&send(2)).wait(3000).said(),
        "healthy"
    );
}

#[test]
fn the_limit_counts_only_the_connections_that_exist() {
    let mut host = Host::new();
    for qpn in 2..107 {
        host.feed(&format!("user complete lqpn={qpn}"));
    }
    assert_eq!(
        (
            host.feed("kernel complete lqpn=500").said(),
            host.report().coverage.untracked
        ),
        ("unknown".into(), 5)
    );
    assert_eq!(
        host.report().connections.len(),
        101,
        "a program crowds out no kernel QP"
    );
}

#[test]
fn a_long_run_of_short_lives_keeps_every_count_and_the_first_error() {
    let (mut host, mut rolled) = (Host::new(), 0);
    for round in 0..30_000 {
        let status = if round % 3 == 1 { 12 } else { 0 };
        host.feed(&format!(
            "kernel qp_create pid={round}1; user post_send; user complete status={status}; kernel qp_destroy"
        ));
        if round % 100 == 0 {
            host.sample("{}")
                .analysis
                .roll(|_, traffic| rolled += traffic.ops);
            host.analysis.expire(SECOND / 10, 60 * SECOND);
        }
    }
    host.analysis.roll(|_, traffic| rolled += traffic.ops);
    let report = host.report();
    let listed: u64 = report.connections.iter().map(|row| row.ops).sum();
    assert_eq!(
        (rolled, listed, report.coverage.untracked),
        (20_000, 20_000, 0)
    );
    assert!(report.connections.len() <= 101);
    let [finding] = &report.findings[..] else {
        panic!("{:?}", report.findings)
    };
    assert_eq!(
        (finding.alike, finding.connection.owner.as_deref()),
        (9999, Some("job[11]"))
    );
}
