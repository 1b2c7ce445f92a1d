// SPDX-License-Identifier: GPL-2.0

//! Which NVMe commands are counted.

use crate::host::Host;

const COMMAND: &str = "nvme_setup_cmd; nvme_complete_rq";
const SERVED: &str = "nvmet_req_init; nvmet_req_complete";
const CONTROLLER: &str = r#"{"nvme":[{"id":0,"state":"live"}]}"#;

fn counted(host: &mut Host) -> u64 {
    let rows = host.report().connections;
    rows.iter().map(|row| row.ops).sum()
}

#[test]
fn a_command_before_its_controller_s_first_sample_counts_unless_that_has_another_transport() {
    for start in [Host::unsampled, Host::without] {
        let count = |sample| counted(start("no event").feed(COMMAND).sample(sample));
        assert_eq!((count(CONTROLLER), count(r#"{"nvme_others":[0]}"#)), (1, 0));
    }
}

#[test]
fn a_command_that_was_held_back_keeps_its_own_time() {
    let mut host = Host::unsampled("no event");
    host.feed(COMMAND).millis += 5000;
    assert_eq!(counted(host.sample(CONTROLLER)), 1);
    assert_eq!(host.report().findings.len(), 0);
    host.feed("nvme_setup_cmd ctrl_id=1").millis += 5000;
    host.feed("nvme_complete_rq ctrl_id=1");
    assert_eq!(host.said(), "problems, stall fabric_or_peer");
}

#[test]
fn commands_that_had_to_be_passed_over_before_the_first_sample_are_shown_as_evicted() {
    let mut host = Host::unsampled("no event");
    host.feed(COMMAND).lose_events().sample(CONTROLLER);
    assert_eq!(host.report().coverage.evicted, 1);
}

#[test]
fn without_kprobes_a_target_goes_by_the_ports_that_offer_a_namespace() {
    let outcome = |by_rdma: bool, by_other: bool| {
        let sample = serde_json::json!({
            "nvmet": [{"disk": "sda", "nsid": 1, "by_rdma": by_rdma, "by_other": by_other}],
            "silent": {"rdma_trace_nvmet": "no BTF"},
        });
        let mut host = Host::new();
        host.feed(SERVED).sample(&sample.to_string());
        let caveats = host.report().coverage.caveats;
        let is_doubted = caveats.iter().any(|own| own.contains("another transport"));
        (counted(&mut host), is_doubted)
    };
    assert_eq!(outcome(true, false), (1, false));
    assert_eq!(outcome(false, true), (0, false));
    assert_eq!(outcome(true, true), (1, true));
}

#[test]
fn a_target_s_command_still_counts_when_another_queue_goes_but_is_not_waited_for() {
    let mut host = Host::new();
    host.feed("nvmet_req_init; nvmet_req_init cid=2");
    host.sample(r#"{"gone":[["dev0",9]]}"#);
    host.feed("nvmet_req_complete").wait(5000);
    assert_eq!((counted(&mut host), host.report().findings.len()), (1, 0));
}
