// SPDX-License-Identifier: GPL-2.0

use crate::host::{qp_sample, rise, Host};

fn device(name: &str, state: &str, mtu: u32, gid: &str) -> String {
    let port = format!(r#"{{"number":1,"state":"{state}","mtu":{mtu},"gids":{{"1":"{gid}"}}}}"#);
    format!(r#"{{"devices":[{{"name":"{name}","index":4,"ports":[{port}]}}]}}"#)
}

fn host() -> Host {
    let mut host = Host::with_qp();
    host.sample(&device("dev0", "ACTIVE", 1024, "192.0.2.1"))
        .wait(1000);
    host
}

#[test]
fn a_change_is_a_note_until_a_connection_suffers() {
    for (change, words) in [
        (
            device("dev0", "ACTIVE", 1024, "192.0.2.9"),
            "The GID 192.0.2.1 was removed.",
        ),
        (
            device("dev0", "ACTIVE", 512, "192.0.2.1"),
            "MTU changed from 1024 to 512.",
        ),
    ] {
        let mut host = host();
        assert_eq!(host.sample(&change).said(), "healthy, note device_changed");
        host.feed("user post_send seq=2; user complete seq=2 status=12");
        assert_eq!(
            host.said(),
            "problems, device_changed this_host, retry_exceeded this_host"
        );
        assert!(host.first().contains(words), "{}", host.first());
    }
}

#[test]
fn an_event_explains_a_failure_that_came_just_before_it_but_not_long_before() {
    let said = |millis| {
        let mut host = host();
        host.feed("user post_send seq=2; user complete seq=2 status=12");
        host.millis += millis;
        host.feed("kernel async_event event=18").said()
    };
    assert_eq!(
        said(20),
        "problems, device_changed this_host, retry_exceeded this_host"
    );
    assert_eq!(
        said(900),
        "problems, retry_exceeded fabric_or_peer, note device_changed"
    );
}

#[test]
fn a_gid_that_went_long_before_still_explains_the_qp_that_uses_it() {
    let mut host = host();
    host.sample(&device("dev0", "ACTIVE", 1024, "192.0.2.9"))
        .wait(60_000);
    host.feed("user complete seq=2 status=12");
    assert_eq!(
        host.said(),
        "problems, device_changed this_host, retry_exceeded this_host"
    );
}

#[test]
fn an_address_explains_its_connections_failures_for_as_long_as_it_is_gone() {
    let is_blamed = |local: &str, later: &str| {
        let mut host = host();
        let ends = format!(r#""local":"{local}","peer":"192.0.2.7""#);
        let qp = format!(r#"{{"device":"dev0","qpn":70,"state":"RTS",{ends}}}"#);
        host.sample(&format!(r#"{{"qps":[{qp}]}}"#));
        for gid in ["192.0.2.9", later] {
            host.sample(&device("dev0", "ACTIVE", 1024, gid))
                .wait(10_000);
        }
        host.feed("kernel complete lqpn=70 status=12");
        host.first().contains("192.0.2.1 was removed.")
    };
    assert!(is_blamed("192.0.2.1", "192.0.2.9"));
    assert!(!is_blamed("192.0.2.1", "192.0.2.1"));
    assert!(!is_blamed("192.0.2.2", "192.0.2.9"));
}

#[test]
fn a_link_that_fails_many_qps_is_one_cause_and_one_effect() {
    let mut host = host();
    host.feed("kernel async_event event=10; user async_event event=10");
    for qpn in 2..52 {
        host.feed(&format!("user complete lqpn={qpn} seq=2 status=12"));
    }
    assert_eq!(
        host.said(),
        "problems, link_down fabric!, retry_exceeded fabric"
    );
    assert_eq!(host.report().findings[1].alike, 49);
    assert_eq!(
        host.feed("kernel async_event event=9").said(),
        "problems, link_down fabric, retry_exceeded fabric"
    );
}

#[test]
fn samples_alone_show_a_link_or_a_device_go() {
    assert_eq!(
        host().sample(&device("dev0", "DOWN", 1024, "")).said(),
        "problems, link_down fabric!"
    );
    assert_eq!(
        host().sample(r#"{"devices":[]}"#).said(),
        "problems, device_changed this_host"
    );
}

#[test]
fn a_renamed_device_keeps_its_qps() {
    let mut host = host();
    host.sample(&qp_sample(2, 3, "job", Some(50), "RTS"))
        .feed("user post_send seq=2");
    let mut renamed: serde_json::Value =
        serde_json::from_str(&qp_sample(2, 3, "job", Some(50), "RTS").replace("dev0", "new0"))
            .unwrap();
    renamed["gone"] = serde_json::json!([["dev0", 2]]);
    renamed["devices"] =
        serde_json::from_str::<serde_json::Value>(&device("new0", "ACTIVE", 1024, "192.0.2.1"))
            .unwrap()["devices"]
            .take();
    assert_eq!(
        host.sample(&renamed.to_string()).wait(3000).said(),
        "problems, stall unknown!"
    );
    assert_eq!(host.report().connections.len(), 1);
}

#[test]
fn a_counter_is_judged_by_its_meaning_its_share_and_how_long_it_rises() {
    for (counter, packets, millis, expected) in [
        ("packet_seq_err", 1000, 3000, "problems, packet_loss fabric"),
        ("packet_seq_err", 1000, 500, "healthy, note packet_loss"),
        ("packet_seq_err", 1_000_000, 3000, "healthy"),
        ("symbol_error", 1_000_000, 500, "healthy"),
        (
            "symbol_error",
            1_000_000,
            3000,
            "problems, bad_signal fabric!",
        ),
        ("link_downed", 1000, 500, "problems, link_down fabric"),
        ("link_downed", 1000, 3000, "problems, link_flapping fabric!"),
        (
            "local_ack_timeout_err",
            1000,
            500,
            "healthy, note packet_loss",
        ),
        (
            "local_ack_timeout_err",
            1000,
            3000,
            "problems, packet_loss fabric_or_peer",
        ),
        (
            "req_transport_retries_exceeded",
            1_000_000,
            500,
            "problems, retry_exceeded fabric_or_peer",
        ),
        (
            "req_remote_access_errors",
            1_000_000,
            500,
            "problems, completion_error unknown",
        ),
        ("np_cnp_sent", 1000, 3000, "healthy, note congestion"),
        (
            "next_years_dma_errors",
            1000,
            500,
            "healthy, note unexplained",
        ),
        (
            "next_years_dma_errors",
            1000,
            3000,
            "problems, unexplained unknown",
        ),
    ] {
        let said = host()
            .repeat(millis, &rise(counter, packets))
            .wait(5000)
            .said();
        assert_eq!(said, expected, "{counter} among {packets} for {millis} ms");
    }
}

#[test]
fn refusals_on_a_busy_device_are_no_error() {
    let mut busy = host();
    for seq in 2..12 {
        busy.feed(&format!(
            "user post_send seq={seq}; user complete seq={seq}"
        ));
        busy.repeat(500, &rise("rnr_nak_retry_err", 100_000))
            .wait(500);
    }
    assert_eq!(busy.said(), "healthy, note receiver_not_ready");

    // A QP that shows no progress may be the one that is refused each time.
    let idle = |packets| {
        host()
            .repeat(5000, &rise("rnr_nak_retry_err", packets))
            .said()
    };
    assert_eq!(idle(100_000), "unknown, note receiver_not_ready");
    assert_eq!(idle(2), "problems, receiver_not_ready peer!");
}

#[test]
fn a_device_that_no_namespace_has_is_being_removed() {
    let said = |is_shared| {
        let mut host = Host::with_qp();
        let other = device("dev1", "ACTIVE", 1024, "192.0.2.1");
        host.sample(&other.replacen('{', &format!(r#"{{"shared_netns":{is_shared},"#), 1));
        host.feed("user post_send seq=2; user complete seq=2");
        host.wait(500).feed("user complete seq=3 status=12").said()
    };
    let [shared, exclusive] = [true, false].map(said);
    assert!(
        shared.starts_with("problems, device_changed this_host"),
        "{shared}"
    );
    assert_eq!(exclusive, "problems, retry_exceeded fabric_or_peer");
}

#[test]
fn work_on_a_device_that_the_kernel_does_not_list_is_never_healthy() {
    let said = |name| {
        let mut host = Host::with_qp();
        host.sample(&device(name, "ACTIVE", 1024, "192.0.2.1"));
        host.feed("user post_send seq=2; user complete seq=2");
        host.wait(500).said()
    };
    assert_eq!(["dev0", "dev1"].map(said), ["healthy", "unknown"]);
}
