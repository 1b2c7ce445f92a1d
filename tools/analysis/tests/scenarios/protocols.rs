// SPDX-License-Identifier: GPL-2.0

use crate::host::{rise, Host};

#[test]
fn a_slow_rds_connection_is_placed_by_where_its_time_goes() {
    let said = |slow: &str| {
        let mut host = Host::new();
        for _ in 0..20 {
            host.feed(&format!(
                "rs_rds_rdma_lat; rs_rds_rdma_lat tos=1 lat_ns=9000000 {slow}"
            ));
        }
        host.said()
    };
    assert_eq!(said("faddr=c"), "problems, slow_connection fabric_or_peer");
    assert_eq!(said(""), "problems, slow_connection fabric");
    assert_eq!(
        said("faddr=c queue_ns=8000000"),
        "problems, slow_connection this_host"
    );
    assert_eq!(said("faddr=c bytes=1048576"), "healthy");
    assert_eq!(said("faddr=c flags=64"), "healthy");
}

#[test]
fn timeouts_that_go_on_beside_slow_requests_are_packet_loss() {
    let said = |samples| {
        let mut host = Host::new();
        for step in 0..20 {
            host.feed("rs_rds_rdma_lat; rs_rds_rdma_lat tos=1 lat_ns=9000000 faddr=c");
            if step + samples >= 20 {
                host.repeat(500, &rise("completer_retry_err", 1));
            }
        }
        host.wait(5000).said()
    };
    assert_eq!(said(1), "problems, slow_connection fabric_or_peer");
    assert_eq!(
        said(6),
        "problems, packet_loss fabric_or_peer, slow_connection fabric_or_peer"
    );
}

#[test]
fn an_rds_operation_that_waited_is_a_stall_unless_it_was_silent() {
    let said = |flags| {
        Host::new()
            .wait(4000)
            .feed(&format!("rs_rds_rdma_lat lat_ns=3000000000 flags={flags}"))
            .said()
    };
    assert_eq!(
        [said(0), said(64)],
        ["problems, stall fabric_or_peer", "healthy"]
    );
}

#[test]
fn requests_are_slow_only_if_little_else_completes_meanwhile() {
    let said = |count, apart, operation: &str| {
        let mut host = Host::new();
        for _ in 0..count {
            host.millis += apart;
            host.feed(&format!("rs_rds_rdma_lat {operation}"));
        }
        host.said()
    };
    let slow = "lat_ns=500000000";
    assert_eq!(
        said(6, 500, slow),
        "problems, slow_connection fabric_or_peer!"
    );
    assert_eq!(said(3, 500, slow), "healthy", "too short a time");
    assert_eq!(said(1200, 4, slow), "healthy", "a deep queue");
    assert_eq!(said(6, 5000, slow), "healthy", "now and then");
    assert_eq!(said(6, 500, "lat_ns=500000000 bytes=1048576"), "healthy");
}

#[test]
fn a_bad_key_in_rds_is_one_finding_with_its_qps_error_as_evidence() {
    let mut host = Host::new();
    assert_eq!(
        host.feed("kernel complete status=10; rs_rds_rdma_lat status=1")
            .said(),
        "problems, remote_access peer"
    );
    assert!(
        host.first().contains(r#""kind":"rds""#) && host.first().contains("kernel QP dev0/2: ")
    );
}

#[test]
fn disconnects_are_a_loop_only_if_they_are_close_together() {
    let said = |apart| {
        let mut host = Host::new();
        for _ in 0..3 {
            host.wait(apart).feed("rs_xprtrdma_recovery");
        }
        host.said()
    };
    assert_eq!(said(10_000), "problems, disconnect_loop peer");
    assert_eq!(
        said(400_000),
        "problems, disconnect peer, disconnect peer, disconnect peer"
    );
}

#[test]
fn an_outage_that_both_providers_tell_of_is_counted_once() {
    for end in [
        "xprtrdma_connect",
        "xprtrdma_connect; rs_xprtrdma_recovery",
        "rs_xprtrdma_recovery; xprtrdma_connect",
    ] {
        let mut host = Host::new();
        host.rpc("WRITE", 0)
            .feed("xprt_disconnect_force; xprtrdma_disconnect")
            .feed(end)
            .wait(1000);
        let report = host.report();
        assert_eq!(
            (
                report.findings.len(),
                report.findings[0].kind,
                report.connections[0].errors
            ),
            (1, "disconnect", 1),
            "{end}"
        );
    }
    let mut unmount = Host::new();
    assert_eq!(
        unmount
            .rpc("WRITE", 0)
            .feed("xprtrdma_disconnect; xprt_disconnect_force")
            .said(),
        "healthy"
    );
}

#[test]
fn an_injected_disconnect_is_the_cause_of_the_signs_that_follow_it() {
    let mut host = Host::without("rs_xprtrdma_recovery");
    host.rpc("WRITE", 0)
        .feed("xprtrdma_op_inject_dsc; xprtrdma_wc_send; xprt_disconnect_force")
        .feed("xprtrdma_disconnect; xprtrdma_connect")
        .wait(1000);
    let tables = host.report().tables;
    let regions = tables.iter().find(|table| table.schema.name == "regions");
    assert_eq!(
        regions.unwrap().rows[0]["history"][0]["cause"],
        "forced_disconnect"
    );
}

#[test]
fn the_qps_of_a_reconnect_loop_are_one_line_of_its_evidence() {
    let mut host = Host::new();
    for qpn in 2..32 {
        host.feed(&format!(
            "kernel complete lqpn={qpn} status=12; rs_xprtrdma_recovery cause=1 status=12"
        ))
        .wait(500);
    }
    assert_eq!(host.said(), "problems, disconnect_loop fabric_or_peer");
    assert_eq!(host.first().matches("kernel QP").count(), 1);
    assert!(host.first().contains("29 more times"));
    host.wait(60_000).feed("kernel complete lqpn=40 status=12");
    assert_eq!(host.report().findings.len(), 2);
}

#[test]
fn a_shortage_and_a_refused_connect_hold_until_they_end() {
    let mut host = Host::new();
    host.feed("rs_xprtrdma_nomrs; rpc_request; xprtrdma_marshal; xprtrdma_connect rc=-111")
        .wait(5000);
    assert_eq!(
        host.said(),
        "problems, connect_failed peer!, mr_starvation peer!"
    );
    host.feed("xprtrdma_connect; rs_xprtrdma_createmrs; rpc_task_end");
    assert_eq!(
        host.said(),
        "problems, connect_failed peer, mr_starvation peer"
    );
}

#[test]
fn a_servers_error_is_a_fault_unless_it_answers_an_ordinary_question() {
    let said = |name, status| Host::new().rpc(name, status).said();
    assert_eq!(said("LOOKUP", -2), "healthy");
    assert_eq!(said("OPEN", -13), "healthy");
    for (name, status) in [
        ("WRITE", -13),
        ("MKDIR", -122),
        ("SEQUENCE", -10052),
        ("GETATTR", -10099),
    ] {
        assert_eq!(said(name, status), "problems, server_error peer", "{name}");
    }
}

#[test]
fn many_quick_answers_to_try_later_are_one_long_wait() {
    let said = |rounds| {
        let mut host = Host::new();
        for _ in 0..rounds {
            host.rpc("OPEN", -10013).wait(500).rpc("SEQUENCE", 0);
        }
        host.rpc("OPEN", 0).said()
    };
    assert_eq!([said(2), said(8)], ["healthy", "problems, stall peer"]);
}

#[test]
fn nvme_commands_before_the_first_sample_count_unless_they_may_be_a_local_drives() {
    let errors = |is_ours| {
        let mut host = Host::unsampled("no event");
        if is_ours {
            host.analysis.expect_samples();
        }
        host.feed("nvme_setup_cmd; nvme_complete_rq status=6");
        host.report().findings.len()
    };
    assert_eq!((errors(true), errors(false)), (1, 0));
}
