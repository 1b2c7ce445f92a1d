// SPDX-License-Identifier: GPL-2.0

//! One test for each recording: its answer, and a snapshot of its whole report.
//!
//! The answer is what must hold. The snapshot shows what else a change does to the report: accept
//! that with `INSTA_UPDATE=always make check`, and read the difference.

use crate::{json, path, report, run, text, RECORDINGS};
use std::collections::BTreeSet;

/// Takes a recording's worst verdict, the kind and place of each finding and then the kind of each note,
/// and words that the first of those must have in its summary, evidence or advice.
fn assert_answer(name: &str, verdict: &str, expected: &[&str], words: &[&str]) {
    let report = report(name);
    let findings = report["finding"].iter();
    let findings = findings.map(|f| format!("{} {}", text(&f["kind"]), text(&f["points_at"])));
    let notes = report["note"].iter();
    let notes = notes.map(|note| format!("note {}", text(&note["kind"])));
    let shown = String::from_utf8(run(&["report", &path(name)]).stdout).unwrap();
    assert_eq!(Vec::from_iter(findings.chain(notes)), expected, "{shown}");
    let has = |verdict: &&str| report["summary"].iter().any(|s| s["verdict"] == *verdict);
    let worst = ["problems", "unknown", "healthy"].into_iter().find(has);
    assert_eq!(worst, Some(verdict), "{shown}");
    for word in words {
        let first = report["finding"].first().or(report["note"].first());
        let parts = ["/connection/owner", "/summary", "/evidence", "/next"];
        let said = parts.map(|part| first.unwrap().pointer(part).unwrap().to_string());
        assert!(said.concat().contains(word), "no {word:?} in {said:?}");
    }
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, shown.replace(RECORDINGS, ""));
    });
}

/// A recording has hyphens in its name where its test has underscores.
macro_rules! answers {
    ($($name:ident: $verdict:literal, $expected:expr, $words:expr;)*) => {
        const TESTS: &[&str] = &[$(stringify!($name)),*];

        $(#[test]
        fn $name() {
            assert_answer(&stringify!($name).replace('_', "-"), $verdict, &$expected, &$words);
        })*
    };
}

answers! {
    // Format 1.
    nfs_healthy: "healthy", [], [];
    nfs_fresh_mount: "healthy", ["note mr_starvation"], ["grew 3 times"];
    nfs_stall_that_ended: "problems", ["stall peer"], ["6.04 s", "acknowledged the call"];
    nfs_slow_disk: "problems", ["slow_connection peer"], ["641 ms of that went to the server"];
    nfs_slow_wire: "problems", ["slow_connection fabric"], ["384 ms of that went to the wire"];
    nfs_lossy_wire: "problems", ["packet_loss fabric", "disconnect fabric", "slow_connection fabric"], ["out_of_seq_request"];
    nfs_disconnects_kernel_events_only: "problems", ["disconnect_loop this_host"], ["3 times", "562 other"];
    nfs_no_device_on_route: "problems", ["connect_failed unknown"], ["never connected, and nothing was sent"];
    nfs_export_full: "problems", ["server_error peer"], ["No space left", "RDMA is not at fault"];
    qp_stall_that_ended: "problems", ["stall fabric_or_peer"], ["4.34 s", "completed in the end"];
    qp_reset_with_send_open: "healthy", [], [];
    qp_number_reused: "problems", ["remote_access peer"], ["guilty[133]"];
    qp_only_flushes: "problems", ["qp_failed unknown"], ["RDMA_WRITE of 8.00 KiB (wr_id 0x6)"];
    qp_gid_removed: "problems", ["device_changed this_host", "qp_failed this_host"], ["GID", "and then user QP near0/29"];
    qp_lossy_wire: "problems", ["packet_loss fabric"], ["rcvd_seq_err of near0 kept rising"];
    cm_rejected: "unknown", [], [];
    // Format 2.
    cm_no_listener: "problems", ["connect_failed peer"], ["nothing listens", "exited with status 255"];
    link_flaps: "problems", ["link_down fabric"], ["down for about 1."];
    nfs_soft_mount_gives_up: "problems", ["disconnect peer", "connect_failed peer", "rpc_failed unknown"], ["the server closed it"];
    opfn_declined: "problems", ["opfn_failed peer", "opfn_failed this_host"], ["declined"];
    opfn_wrong_mtu: "problems", ["opfn_unconfigured peer", "opfn_unconfigured this_host"], ["zeroed"];
    program_fails: "problems", ["unexplained unknown"], ["exited with status 7"];
    program_probes: "healthy", ["note call_failed"], ["errno 14", "went on"];
    program_stopped: "problems", ["process_stopped this_host"], ["while it owned QPs"];
    qp_128_threads: "problems", ["post_refused this_host", "post_refused this_host"], ["refused 512 posts"];
    qp_cq_overrun: "problems", ["async_error this_host"], ["overran"];
    qp_dead_before: "problems", ["qp_error_state unknown", "qp_error_state unknown"], ["uverbs_fault[", "neither reset nor destroyed"];
    qp_no_receive: "problems", ["receiver_not_ready peer"], ["posted no buffer", "rcvd_rnr_err"];
    qp_peer_gone: "problems", ["retry_exceeded fabric_or_peer"], ["none of the retries"];
    qp_queue_full: "healthy", ["note post_refused"], ["took later ones"];
    qp_reset: "healthy", [], [];
    qp_short_receive: "problems", ["completion_error peer", "completion_error this_host"], ["REM_OP_ERR"];
    qp_signals_all_and_hangs: "problems", ["stall unknown"], ["no completion for 3.0"];
    qp_stale_key: "problems", ["remote_access peer"], ["was deregistered"];
    rds_no_socket: "problems", ["message_dropped this_host"], ["1 message for a port that no socket"];
    rds_receiver_does_not_read: "problems", ["stall this_host"], ["port 18001 does not read"];
    nfs_two_processes: "healthy", [], [];
    nfs_one_slot: "problems", ["slow_connection this_host"], ["went to this client's queues"];
    nfs_one_thread_server: "problems", ["slow_connection this_host"], ["went to waiting for a thread"];
    nfs_frozen_server: "problems", ["stall this_host"], ["2 threads in nfsd4_write, asleep in percpu_rwsem_wait"];
    nfs_mountd_stopped: "problems", ["disconnect peer"], ["in a wait for rpc.mountd", "whether the server's rpc.mountd runs"];
    nfs_host_refuses_packets: "problems", ["packets_unsent this_host", "disconnect this_host", "qp_failed this_host"], ["refused to send 2 packets", "Then NFS"];
    program_dies_of_unsent_packet: "problems", ["packets_unsent this_host", "peer_gone peer"], ["exited with status 1"];
    nvme_far_mtu_falls: "problems", ["device_changed this_host", "stall this_host", "qp_failed this_host", "qp_failed this_host"], ["from 4096 to 1024", "send_err of wire0", "rcvd_rnr_err of wire1"];
    nvme_read_stalls_on_mtu: "problems", ["device_changed this_host", "stall fabric_or_peer", "stall this_host", "qp_failed this_host"], ["from 4096 to 1024", "RDMA_READ of 8.00 KiB"];
    nvme_slow_target: "problems", ["slow_connection peer"], ["153 ms of that went to the target"];
    nvme_reconnects: "problems", ["disconnect peer"], ["down for 3.04 s", "nothing listens"];
    nvme_wrong_nqn: "problems", ["connect_failed peer"], ["subsystem NQN"];
    stopped_at_max_size: "unknown", [], [];
    qp_armed_late: "problems", ["unpolled_completion this_host"], ["armed the CQ too late"];
    qp_waits_for_one_that_exited: "problems", ["peer_gone peer"], ["has ended or closed it", "waits for a completion"];
    // With their samples on a CPU of their own.
    nfs_unmount: "healthy", [], [];
    nvme_two_transports: "healthy", [], [];
    rank_beside_its_peer: "healthy", [], [];
    rping_healthy: "healthy", [], [];
    // Setting up.
    cm_bind_without_device: "problems", ["setup_failed this_host"], ["192.0.2.1:7174", "No RDMA device is on the interface", "rping[278] exited"];
    cm_mount_no_device: "problems", ["connect_failed this_host"], ["no RDMA device is on the route to the address (plain)"];
    qp_gid_unrouted: "problems", ["stall this_host"], ["GID index 2 (192.0.2.200, RoCE v2) to 203.0.113.130", "subnet of GID index 1"];
    qp_mtus_differ: "problems", ["retry_exceeded unknown"], ["path_mtu is 1024", "wire1/26 is 512"];
    qp_peer_exits: "problems", ["retry_exceeded peer"], ["went first", "ended with its program 17.8 ms before"];
    qp_peer_not_ready: "problems", ["retry_exceeded peer"], ["never moved to RTR"];
    qp_psn_behind: "problems", ["qp_failed unknown"], ["acknowledges it all the same", "sq_psn is 12093360", "is 261327"];
    qp_wrong_number: "problems", ["retry_exceeded peer"], ["dest_qp_num of the peer's QP wire1/25 is 81"];
    setup_empty_gid: "problems", ["setup_failed this_host"], ["no GID at index 148", "1 (198.51.100.2)"];
    setup_link_local: "problems", ["setup_failed this_host"], ["ibv_modify_qp", "is link-local, and cannot reach a routed peer", "index 1 (203.0.113.2)"];
    setup_mask: "problems", ["setup_failed this_host"], ["lacks IBV_QP_MAX_DEST_RD_ATOMIC"];
    setup_memlock: "problems", ["setup_failed this_host"], ["would pin 128 KiB, 0 B is pinned", "is 36.0 KiB"];
    setup_no_device: "problems", ["setup_failed this_host"], ["no RDMA device"];
    setup_no_nodes: "problems", ["setup_failed this_host"], ["cannot see /dev/infiniband"];
    setup_no_provider: "problems", ["setup_failed this_host"], ["no provider library"];
    setup_node_mode: "problems", ["setup_failed this_host"], ["uverbs0, whose mode is 0600"];
    setup_queue_too_deep: "problems", ["setup_failed this_host"], ["max_send_wr is 2,692,777", "max_qp_wr is 1,048,576"];
    setup_read_only: "problems", ["setup_failed this_host"], ["0x7fe994cd0000 is read-only"];
    setup_untraced: "problems", ["setup_failed this_host"], ["state is INIT"];
    // Several faults, and several hosts.
    faults: "problems", ["disconnect this_host", "remote_access peer", "slow_connection fabric_or_peer", "opfn_mismatch unknown", "opfn_mismatch unknown", "note mr_starvation"], [];
    nfs_large_on_both: "problems", ["slow_connection fabric", "slow_connection fabric_or_peer", "note mr_starvation"], ["most of the time went to the wire"];
    ring_computing: "unknown", ["note job_idle", "note job_idle"], [];
    ring_large: "problems", ["job_hung fabric"], ["do not reach ring[356] on node3"];
    ring_stopped: "problems", ["job_hung this_host", "process_stopped this_host"], ["ring[192] on node3 is stopped"];
}

pub fn recordings() -> impl Iterator<Item = String> {
    TESTS.iter().map(|test| test.replace('_', "-"))
}

#[test]
fn every_recording_has_an_answer() {
    let entries = std::fs::read_dir(RECORDINGS).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let stored = paths.filter(|path| path.is_dir() || path.extension() == Some("dat".as_ref()));
    let answered = recordings().map(|name| path(&name).into());
    assert_eq!(BTreeSet::from_iter(stored), answered.collect());
}

#[test]
fn every_kind_of_finding_is_in_a_recording_or_needs_hardware() {
    let mut seen = BTreeSet::new();
    for report in recordings().map(|name| report(&name)) {
        let said = report["finding"].iter().chain(&report["note"]);
        seen.extend(said.map(|finding| text(&finding["kind"]).to_owned()));
    }
    let kinds = json(&["reference"]).remove("kind").unwrap();
    let testable = kinds.iter().filter(|kind| kind["needs_hardware"] == false);
    let testable = testable.map(|kind| text(&kind["name"]).into());
    assert_eq!(seen, testable.collect());
}
