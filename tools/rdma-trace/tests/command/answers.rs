// SPDX-License-Identifier: GPL-2.0

//! One test for each recording: its answer, and a snapshot of its whole report.
//!
//! The answer is what must hold. The snapshot shows what else a change does to the report: accept
//! that with `INSTA_UPDATE=always make check`, and read the difference.

use crate::{json, path, report, run, text, RECORDINGS};
use serde_json::Value;
use std::collections::BTreeSet;

/// A root's kind, place and reason, or an effect's kind.
fn answer(finding: &Value) -> String {
    let [kind, place, reason] = ["kind", "points_at", "reason"].map(|key| text(&finding[key]));
    match (finding["caused_by"].is_null(), text(&finding["type"])) {
        (false, _) => format!("> {kind}"),
        (true, "note") => format!("note {kind} {reason}"),
        (true, _) => format!("{kind} {place} {reason}"),
    }
}

/// Takes a recording's worst verdict, the answer of each finding and note, and words that the first
/// incident must have in its summaries, evidence or advice.
fn assert_answer(name: &str, verdict: &str, expected: &[&str], words: &[&str]) {
    let report = report(name);
    let mut all = Vec::from_iter(report["finding"].iter().chain(&report["note"]));
    all.sort_by_key(|finding| finding["id"].as_u64());
    let shown = String::from_utf8(run(&["report", &path(name)]).stdout).unwrap();
    assert_eq!(
        Vec::from_iter(all.iter().copied().map(answer)),
        expected,
        "{shown}"
    );
    let has = |verdict: &&str| report["summary"].iter().any(|s| s["verdict"] == *verdict);
    let worst = ["problems", "unknown", "healthy"].into_iter().find(has);
    assert_eq!(worst, Some(verdict), "{shown}");
    let first = all
        .iter()
        .filter(|own| own["id"] == 1 || own["caused_by"] == 1);
    let parts = ["/connection/owner", "/summary", "/evidence", "/next"];
    let said = first.flat_map(|own| parts.map(|part| own.pointer(part).unwrap().to_string()));
    let said = String::from_iter(said);
    for word in words {
        assert!(said.contains(word), "no {word:?} in {said}");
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
    nfs_fresh_mount: "healthy", ["note mr_starvation pool_grew"], ["grew 3 times"];
    nfs_stall_that_ended: "problems", ["stall peer server_not_answering"], ["6.04 s", "acknowledged it within 3.70 ms"];
    nfs_slow_disk: "problems", ["slow_connection peer slow_server"], ["641 ms of that went to the server"];
    nfs_slow_wire: "problems", ["slow_connection fabric slow_wire"], ["384 ms of that went to the wire"];
    nfs_lossy_wire: "problems", ["packet_loss fabric packet_loss", "> disconnect"], ["out_of_seq_request"];
    nfs_disconnects_kernel_events_only: "problems", ["disconnect_loop this_host injected"], ["3 times", "562 other"];
    nfs_no_device_on_route: "problems", ["connect_failed unknown unresolved_address"], ["never connected, and nothing was sent"];
    nfs_export_full: "problems", ["server_error peer export_full"], ["No space left", "RDMA is not at fault"];
    qp_stall_that_ended: "problems", ["stall fabric_or_peer not_acknowledged"], ["4.34 s", "completed in the end"];
    qp_reset_with_send_open: "healthy", [], [];
    qp_number_reused: "problems", ["remote_access peer access_refused"], ["guilty[133]"];
    qp_only_flushes: "problems", ["qp_failed unknown failed_silently"], ["RDMA_WRITE of 8.00 KiB (wr_id 0x6)"];
    qp_gid_removed: "problems", ["device_changed this_host address_removed", "> qp_failed"], ["GID table changed", "flushed the RDMA_WRITE"];
    qp_lossy_wire: "problems", ["packet_loss fabric packet_loss"], ["rcvd_seq_err of near0 kept rising"];
    stall_after_rename: "problems", ["stall unknown no_completion"], ["RDMA_WRITE of 100 B"];
    cm_rejected: "unknown", [], [];
    // Format 2.
    nfs_retries_after_removal: "problems", ["device_changed this_host device_removed", "> disconnect", "> connect_failed", "note mr_starvation pool_grew"], ["was removed"];
    nvme_no_usable_path: "problems", ["disk_unusable peer no_usable_path"], ["nvme0 is inaccessible"];
    file_system_frozen: "problems", ["task_blocked this_host held_on_this_host"], ["2 threads", "is frozen"];
    iser_cut: "problems", ["disk_unusable fabric_or_peer session_down"], ["sda is blocked"];
    iser_login_refused: "problems", ["kernel_log this_host login_refused"], ["is not authorized"];
    srp_login_refused: "problems", ["kernel_log this_host login_refused", "> connect_failed"], ["8260 bytes"];
    nvme_target_storage_held: "problems", ["stall this_host target_storage_blocked", "> disconnect"], ["The Read waited"];
    memory_replaced: "problems", ["stale_region this_host memory_unmapped"], ["64.0 KiB"];
    qps_leak: "problems", ["setup_failed this_host leak"], ["holds 230 QPs and has destroyed none"];
    event_unacknowledged: "problems", ["stall this_host unacknowledged_event"], ["ibv_destroy_cq", "ibv_ack_cq_events"];
    send_after_fork: "problems", ["post_refused this_host used_after_fork"], ["had opened the device"];
    send_too_many_pieces: "problems", ["post_refused this_host send_too_large"], ["num_sge is 9"];
    roce_filtered: "problems", ["stall fabric roce_filtered"], ["TCP to that address works"];
    ports_share_a_subnet: "problems", ["stall this_host arp_flux"], ["n0 answers ARP for the address of n1"];
    stopped_in_a_pod: "problems", ["process_stopped this_host process_stopped"], ["was stopped"];
    cm_no_listener: "problems", ["connect_failed peer nothing_listens"], ["nothing listens", "exited with status 255"];
    link_flaps: "problems", ["link_down fabric link_down"], ["down for about 1."];
    nfs_soft_mount_gives_up: "problems", ["connect_failed peer nothing_listens", "> disconnect", "> rpc_failed"], ["the server closed it"];
    opfn_declined: "problems", ["opfn_failed peer tid_rdma_declined", "> opfn_failed"], ["declined"];
    opfn_wrong_mtu: "problems", ["opfn_unconfigured peer tid_rdma_off", "> opfn_unconfigured"], ["zeroed"];
    program_fails: "problems", ["unexplained unknown program_failed"], ["exited with status 7"];
    program_probes: "healthy", ["note call_failed probed"], ["errno 14", "went on"];
    program_stopped: "problems", ["process_stopped this_host process_stopped"], ["while it owned QPs"];
    qp_128_threads: "problems", ["post_refused this_host bad_post", "note post_refused works_that_way"], ["refused 512 posts"];
    qp_cq_overrun: "problems", ["async_error this_host cq_overrun"], ["overran"];
    qp_dead_before: "problems", ["qp_error_state unknown error_unseen"], ["uverbs_fault[", "neither reset nor destroyed"];
    qp_no_receive: "problems", ["receiver_not_ready peer no_receive"], ["posted no buffer", "rcvd_rnr_err"];
    qp_peer_gone: "problems", ["retry_exceeded peer peer_closed_first"], ["soft0/18 was destroyed 12.8 ms before"];
    qp_queue_full: "healthy", ["note post_refused works_that_way"], ["took later ones"];
    qp_reset: "healthy", [], [];
    qp_short_receive: "problems", ["completion_error peer remote_failure", "> completion_error"], ["REM_OP_ERR"];
    qp_signals_all_and_hangs: "problems", ["stall peer peer_closed_first"], ["waited 3.01 s"];
    qp_stale_key: "problems", ["remote_access peer stale_key"], ["was deregistered"];
    rds_no_socket: "problems", ["message_dropped this_host no_socket"], ["dropped 1 message", "No socket was bound"];
    rds_receiver_does_not_read: "problems", ["stall this_host receiver_not_reading"], ["port 18001 does not read"];
    nfs_two_processes: "healthy", [], [];
    nfs_one_slot: "problems", ["slow_connection this_host client_queues"], ["went to this client's queues"];
    nfs_one_thread_server: "problems", ["slow_connection this_host too_few_threads"], ["went to waiting for a thread"];
    nfs_frozen_server: "problems", ["stall this_host file_system_blocked"], ["2 threads in nfsd4_write, asleep in percpu_rwsem_wait"];
    nfs_mountd_stopped: "problems", ["stall this_host daemon_silent", "> disconnect"], ["in a wait for rpc.mountd", "whether the server's rpc.mountd runs"];
    nfs_host_refuses_packets: "problems", ["packets_unsent this_host packets_unsent", "> qp_error_state", "> disconnect"], ["send_err of wire0 rose by 2", "neither make nor accept", "rdma link delete"];
    program_dies_of_unsent_packet: "problems", ["packets_unsent this_host packets_unsent", "> peer_gone"], ["exited with status 1"];
    nvme_far_mtu_falls: "problems", ["device_changed this_host mtu_changed", "> stall"], ["from 4096 to 1024", "send_err of wire0", "rcvd_rnr_err of wire1"];
    nvme_read_stalls_on_mtu: "problems", ["device_changed this_host mtu_changed", "> stall", "> stall"], ["from 4096 to 1024", "RDMA_READ of 8.00 KiB"];
    nvme_slow_target: "problems", ["slow_connection peer slow_server"], ["153 ms of that went to the server"];
    nvme_reconnects: "problems", ["disconnect peer nothing_listens"], ["down for 3.04 s", "nothing listens"];
    nvme_wrong_nqn: "problems", ["connect_failed peer nqn_refused"], ["subsystem NQN"];
    stopped_at_max_size: "unknown", [], [];
    qp_armed_late: "problems", ["unpolled_completion this_host armed_late"], ["armed the CQ too late"];
    qp_waits_for_one_that_exited: "problems", ["peer_gone peer peer_gone"], ["has ended or closed it", "waits for a completion"];
    // With their samples on a CPU of their own.
    nfs_unmount: "healthy", [], [];
    nvme_on_old_kernel: "healthy", [], [];
    nvme_two_transports: "healthy", [], [];
    rank_beside_its_peer: "healthy", [], [];
    rping_healthy: "healthy", [], [];
    rds_write_unanswered: "problems", ["stall fabric_or_peer no_answer"], ["RDMA operation has waited"];
    link_flapping: "problems", ["link_flapping fabric link_flapping", "> link_down", "> qp_error_state"], ["by 4 in about", "keeps going down"];
    // Setting up.
    cm_bind_without_device: "problems", ["setup_failed this_host not_an_rdma_address"], ["192.0.2.1:7174", "No RDMA device is on the interface", "rping[278] exited"];
    cm_mount_no_device: "problems", ["connect_failed this_host no_device_on_route"], ["No RDMA device is on the route to 192.0.2.2 (plain)"];
    qp_gid_unrouted: "problems", ["stall this_host unlikely_gid"], ["GID index 2 (192.0.2.200, RoCE v2) to 203.0.113.130", "subnet of GID index 1"];
    qp_mtus_differ: "problems", ["retry_exceeded unknown ends_disagree"], ["path_mtu is 1024", "wire1/26 it is 512"];
    qp_peer_exits: "problems", ["retry_exceeded peer peer_closed_first"], ["went first", "ended with its program 17.8 ms before"];
    qp_peer_not_ready: "problems", ["retry_exceeded peer peer_not_in_rtr"], ["never moved to RTR"];
    qp_psn_behind: "problems", ["qp_failed unknown ends_disagree"], ["may acknowledge it all the same", "sq_psn is 12093360", "is 261327"];
    qp_wrong_number: "problems", ["retry_exceeded peer wrong_qp_number"], ["dest_qp_num of the QP wire1/25 is 81"];
    setup_empty_gid: "problems", ["setup_failed this_host wrong_gid"], ["no GID at index 148", "1 (198.51.100.2)"];
    setup_link_local: "problems", ["setup_failed this_host wrong_gid"], ["ibv_modify_qp", "is link-local, and cannot reach a routed peer", "index 1 (203.0.113.2)"];
    setup_mask: "problems", ["setup_failed this_host bad_mask"], ["lacks IBV_QP_MAX_DEST_RD_ATOMIC"];
    setup_memlock: "problems", ["setup_failed this_host memlock"], ["would pin 128 KiB, 0 B is pinned", "is 36.0 KiB"];
    setup_no_device: "problems", ["setup_failed this_host no_device"], ["no RDMA device"];
    setup_no_nodes: "problems", ["setup_failed this_host node_hidden"], ["cannot see /dev/infiniband"];
    setup_no_provider: "problems", ["setup_failed this_host no_provider"], ["no provider library"];
    setup_node_mode: "problems", ["setup_failed this_host node_mode"], ["uverbs0, whose mode is 0600"];
    setup_queue_too_deep: "problems", ["setup_failed this_host over_limit"], ["max_send_wr is 2,692,777", "max_qp_wr is 1,048,576"];
    setup_read_only: "problems", ["setup_failed this_host bad_memory"], ["0x7fe994cd0000 is read-only"];
    setup_untraced: "problems", ["setup_failed this_host bad_transition"], ["state is INIT"];
    // Several faults, and several hosts.
    faults: "problems", ["disconnect this_host injected", "remote_access peer access_refused", "opfn_mismatch unknown opfn_parameters_differ", "slow_connection fabric_or_peer slow_wire_or_server", "note mr_starvation pool_grew"], [];
    nfs_large_on_both: "problems", ["slow_connection fabric slow_wire", "> slow_connection", "note mr_starvation pool_grew"], ["1.20 s of that went to the wire"];
    ring_computing: "unknown", ["note job_idle nothing_in_flight"], [];
    ring_large: "problems", ["job_hung fabric large_packets_dropped"], ["do not reach ring[356] on node3"];
    ring_stopped: "problems", ["job_hung this_host process_stopped", "> process_stopped"], ["ring[192] on node3 is stopped"];
    // One fault with many symptoms.
    nfs_server_restart: "problems", ["disconnect peer server_restarted"], ["The NFS server on peer restarted, and I/O waited 3.38 s"];
    nfs_export_frozen: "problems", ["stall this_host file_system_blocked", "> stall"], ["file system on peer", "etl[339] on /home/proj/vol"];
    nfs_few_threads: "problems", ["slow_connection this_host too_few_threads", "> slow_connection"], ["173 ms of that went to waiting for a thread", "rpc.nfsd"];
    port_4791_blocked: "problems", ["disconnect fabric_or_peer shared_peer", "> disconnect", "> stall"], ["All RDMA to peer stopped together", "UDP port 4791"];
    port_4791_blocked_black_box: "problems", ["disconnect fabric_or_peer shared_peer", "> disconnect", "> disconnect", "> stall"], ["All RDMA to 203.0.113.2 stopped together"];
    stale_key_on_700_qps: "problems", ["remote_access peer stale_key"], ["The key 0x31f was deregistered", "699 more times"];
    nvme_one_path_lost: "problems", ["disconnect peer rejected"], ["One of 2 paths", "I/O went on by nvme1"];
    noisy_neighbour: "problems", ["port_full this_host noisy_neighbour", "> slow_connection", "> slow_connection"], ["allreduce[270] has 95%"];
    wildcard_port_in_use: "problems", ["setup_failed this_host port_in_use"], ["port 7800 is in use"];
    qp_receiver_stopped: "problems", ["process_stopped this_host process_stopped", "note packet_loss brief_refusal"], ["SIGSTOP"];
    qp_responder_cannot_send: "problems", ["packets_unsent this_host packets_unsent", "> stall"], ["send_err of wire1"];
    nvme_management_qp_dead: "problems", ["qp_error_state this_host management_qp_dead", "> stall"], ["rdma link delete"];
    nvme_large_replies_lost: "problems", ["stall fabric_or_peer answer_may_be_lost"], ["ping -M do"];
    two_faults_at_once: "problems", ["device_changed this_host mtu_changed", "> stall", "> stall", "remote_access peer stale_key"], ["from 4096 to 1024"];
    address_missing_at_first: "problems", ["device_changed this_host address_removed", "> retry_exceeded"], ["before the watch began"];
    nvme_namespace_disabled: "problems", ["completion_error peer namespace_unavailable"], ["namespace enabled"];
    overrun_beside_nvme_outage: "problems", ["async_error this_host cq_overrun", "disconnect fabric_or_peer controller_lost"], [];
    nvme_target_reads_lost: "problems", ["stall fabric_or_peer not_acknowledged", "> stall"], ["large messages"];
    device_being_removed: "unknown", [], [];
    // What somebody meant to do.
    program_timed_out: "healthy", ["note program_ended ended_from_outside"], ["running well"];
    nvme_reset_by_hand: "healthy", ["note disconnect controller_shut_down"], ["in good order"];
    nvme_reconnected_by_hand: "healthy", ["note disconnect controller_shut_down", "> device_changed"], ["in good order"];
    all_to_all_slow_rank: "problems", ["job_slow this_host slow_rank"], ["Rank 1 (steps[907])", "3 others wait"];
    untraced_rank_throttled: "problems", ["job_slow this_host rank_throttled"], ["Rank 1 (steps[1565])", "/rank"];
    mpi_rank_pages: "problems", ["job_slow this_host rank_paging", "note stall works_that_way"], ["Rank 1 (mpi_steps[262])"];
    mpi_port_is_full: "problems", ["job_slow fabric slow_link"], ["The port of rxe3"];
    mpi_rank_never_polls: "problems", ["job_slow this_host rank_blocked", "note stall works_that_way"], ["Rank 1 (mpi_steps[6833])"];
    mpi_polls_late_on_slow_port: "problems", ["job_slow fabric slow_link"], ["The port of rxe4", "27% longer"];
    mpi_few_sends_on_slow_port: "problems", ["job_slow fabric slow_link"], ["The port of rxe1"];
    untraced_neighbour: "problems", ["port_full this_host noisy_neighbour", "> job_slow"], ["ib_write_bw[4922] has 89%"];
    mpi_even_polls_late: "healthy", [], [];
    mpi_ring_never_polls: "problems", ["job_slow this_host rank_blocked", "note stall works_that_way"], ["Rank 3 (mpi_steps[9572])"];
    mpi_port_was_delayed: "problems", ["job_slow fabric slow_link"], ["The port of rxe2"];
    mpi_port_seldom_timed: "problems", ["job_slow fabric slow_link"], ["The port of rxe4"];
    mpi_quiet_phase: "healthy", [], [];
    mpi_healthy: "healthy", ["note call_failed probed"], [];
    // Format 3.
    storage_in_sums: "healthy", [], [];
    nfs_fails_among_sums: "problems", ["server_error peer export_full"], ["WRITE of 16.0 KiB (xid 0x8f8b9750)"];
    nfs_open_in_the_module: "problems", ["stall this_host file_system_blocked", "> stall"], ["7.04 s", "dd[303]"];
    program_in_sums: "problems", ["stall peer peer_closed_first"], ["RDMA_WRITE of 8 B (wr_id 0x1)", "2.79 s"];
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
