// SPDX-License-Identifier: GPL-2.0

//! What the command concludes from real recordings. `recordings/README` says what happened in each.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::{Command, Output};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// A recording, its verdict, the kind and place of each finding and then of each note, and words
/// that the first of those must have in its summary, evidence or advice.
type Case = (
    &'static str,
    &'static str,
    &'static [&'static str],
    &'static [&'static str],
);

#[rustfmt::skip]
const CASES: &[Case] = &[
    // Format 1.
    ("nfs-healthy", "healthy", &[], &[]),
    ("nfs-fresh-mount", "healthy", &["note mr_starvation"], &["grew 3 times"]),
    ("nfs-stall-that-ended", "problems", &["stall peer"], &["6.04 s", "acknowledged the call"]),
    ("nfs-slow-disk", "problems", &["slow_connection peer"], &["641 ms of that went to the server"]),
    ("nfs-slow-wire", "problems", &["slow_connection fabric"], &["384 ms of that went to the wire"]),
    ("nfs-lossy-wire", "problems", &["packet_loss fabric", "disconnect fabric", "slow_connection fabric"], &["out_of_seq_request"]),
    ("nfs-disconnects-kernel-events-only", "problems", &["disconnect_loop this_host"], &["3 times", "562 other"]),
    ("nfs-no-device-on-route", "problems", &["connect_failed unknown"], &["never connected, and nothing was sent"]),
    ("nfs-export-full", "problems", &["server_error peer"], &["No space left", "RDMA is not at fault"]),
    ("qp-stall-that-ended", "problems", &["stall fabric_or_peer"], &["4.34 s", "completed in the end"]),
    ("qp-reset-with-send-open", "healthy", &[], &[]),
    ("qp-number-reused", "problems", &["remote_access peer"], &["guilty[133]"]),
    ("qp-only-flushes", "problems", &["qp_failed unknown"], &["RDMA_WRITE of 8.00 KiB (wr_id 0x6)"]),
    ("qp-gid-removed", "problems", &["device_changed this_host", "qp_failed this_host"], &["GID", "and then user QP near0/29"]),
    ("qp-lossy-wire", "problems", &["packet_loss fabric"], &["rcvd_seq_err of near0 kept rising"]),
    ("cm-rejected", "unknown", &[], &[]),
    // Format 2.
    ("cm-no-listener", "problems", &["connect_failed peer"], &["nothing listens", "exited with status 255"]),
    ("link-flaps", "problems", &["link_down fabric"], &["down for about 1."]),
    ("nfs-soft-mount-gives-up", "problems", &["disconnect peer", "connect_failed peer", "rpc_failed unknown"], &["the server closed it"]),
    ("opfn-declined", "problems", &["opfn_failed peer", "opfn_failed this_host"], &["declined"]),
    ("opfn-wrong-mtu", "problems", &["opfn_unconfigured peer", "opfn_unconfigured this_host"], &["zeroed"]),
    ("program-fails", "problems", &["unexplained unknown"], &["exited with status 7"]),
    ("program-probes", "healthy", &["note call_failed"], &["errno 14", "went on"]),
    ("program-stopped", "problems", &["process_stopped this_host"], &["while it owned QPs"]),
    ("qp-128-threads", "problems", &["post_refused this_host", "post_refused this_host"], &["refused 512 posts"]),
    ("qp-cq-overrun", "problems", &["async_error this_host"], &["overran"]),
    ("qp-dead-before", "problems", &["qp_error_state unknown", "qp_error_state unknown"], &["uverbs_fault[", "neither reset nor destroyed"]),
    ("qp-no-receive", "problems", &["receiver_not_ready peer"], &["posted no buffer", "rcvd_rnr_err"]),
    ("qp-peer-gone", "problems", &["retry_exceeded fabric_or_peer"], &["none of the retries"]),
    ("qp-queue-full", "healthy", &["note post_refused"], &["took later ones"]),
    ("qp-reset", "healthy", &[], &[]),
    ("qp-short-receive", "problems", &["completion_error peer", "completion_error this_host"], &["REM_OP_ERR"]),
    ("qp-signals-all-and-hangs", "problems", &["stall unknown"], &["no completion for 3.0"]),
    ("qp-stale-key", "problems", &["remote_access peer"], &["was deregistered"]),
    ("rds-no-socket", "problems", &["message_dropped this_host"], &["1 message for a port that no socket"]),
    ("rds-receiver-does-not-read", "problems", &["stall this_host"], &["port 18001 does not read"]),
    ("nfs-two-processes", "healthy", &[], &[]),
    ("nfs-one-slot", "problems", &["slow_connection this_host"], &["went to this client's queues"]),
    ("nfs-one-thread-server", "problems", &["slow_connection this_host"], &["went to waiting for a thread"]),
    ("nfs-frozen-server", "problems", &["stall this_host"], &["2 threads in nfsd4_write, asleep in percpu_rwsem_wait"]),
    ("nfs-mountd-stopped", "problems", &["disconnect peer"], &["in a wait for rpc.mountd", "whether the server's rpc.mountd runs"]),
    ("nfs-host-refuses-packets", "problems", &["packets_unsent this_host", "disconnect this_host", "qp_failed this_host"], &["refused to send 2 packets", "Then NFS"]),
    ("program-dies-of-unsent-packet", "problems", &["packets_unsent this_host", "peer_gone peer"], &["exited with status 1"]),
    ("nvme-far-mtu-falls", "problems", &["device_changed this_host", "stall this_host", "qp_failed this_host", "qp_failed this_host"], &["from 4096 to 1024", "send_err of wire0", "rcvd_rnr_err of wire1"]),
    ("nvme-read-stalls-on-mtu", "problems", &["device_changed this_host", "stall fabric_or_peer", "stall this_host", "qp_failed this_host"], &["from 4096 to 1024", "RDMA_READ of 8.00 KiB"]),
    ("nvme-slow-target", "problems", &["slow_connection peer"], &["153 ms of that went to the target"]),
    ("nvme-reconnects", "problems", &["disconnect peer"], &["down for 3.04 s", "nothing listens"]),
    ("nvme-wrong-nqn", "problems", &["connect_failed peer"], &["subsystem NQN"]),
    ("stopped-at-max-size", "unknown", &[], &[]),
    ("qp-armed-late", "problems", &["unpolled_completion this_host"], &["armed the CQ too late"]),
    ("qp-waits-for-one-that-exited", "problems", &["peer_gone peer"], &["has ended or closed it", "waits for a completion"]),
    // With their samples on a CPU of their own.
    ("nfs-unmount", "healthy", &[], &[]),
    ("nvme-two-transports", "healthy", &[], &[]),
    ("rank-beside-its-peer", "healthy", &[], &[]),
    ("rping-healthy", "healthy", &[], &[]),
    // Setting up.
    ("cm-bind-without-device", "problems", &["setup_failed this_host"], &["192.0.2.1:7174", "No RDMA device is on the interface", "rping[278] exited"]),
    ("cm-mount-no-device", "problems", &["connect_failed this_host"], &["no RDMA device is on the route to the address (plain)"]),
    ("qp-gid-unrouted", "problems", &["stall this_host"], &["GID index 2 (192.0.2.200, RoCE v2) to 203.0.113.130", "subnet of GID index 1"]),
    ("qp-mtus-differ", "problems", &["retry_exceeded unknown"], &["path_mtu is 1024", "wire1/26 is 512"]),
    ("qp-peer-exits", "problems", &["retry_exceeded peer"], &["went first", "ended with its program 17.8 ms before"]),
    ("qp-peer-not-ready", "problems", &["retry_exceeded peer"], &["never moved to RTR"]),
    ("qp-psn-behind", "problems", &["qp_failed unknown"], &["acknowledges it all the same", "sq_psn is 12093360", "is 261327"]),
    ("qp-wrong-number", "problems", &["retry_exceeded peer"], &["dest_qp_num of the peer's QP wire1/25 is 81"]),
    ("setup-empty-gid", "problems", &["setup_failed this_host"], &["no GID at index 148", "1 (198.51.100.2)"]),
    ("setup-link-local", "problems", &["setup_failed this_host"], &["ibv_modify_qp", "is link-local, and cannot reach a routed peer", "index 1 (203.0.113.2)"]),
    ("setup-mask", "problems", &["setup_failed this_host"], &["lacks IBV_QP_MAX_DEST_RD_ATOMIC"]),
    ("setup-memlock", "problems", &["setup_failed this_host"], &["would pin 128 KiB, 0 B is pinned", "is 36.0 KiB"]),
    ("setup-no-device", "problems", &["setup_failed this_host"], &["no RDMA device"]),
    ("setup-no-nodes", "problems", &["setup_failed this_host"], &["cannot see /dev/infiniband"]),
    ("setup-no-provider", "problems", &["setup_failed this_host"], &["no provider library"]),
    ("setup-node-mode", "problems", &["setup_failed this_host"], &["uverbs0, whose mode is 0600"]),
    ("setup-queue-too-deep", "problems", &["setup_failed this_host"], &["max_send_wr is 2,692,777", "max_qp_wr is 1,048,576"]),
    ("setup-read-only", "problems", &["setup_failed this_host"], &["0x7fe994cd0000 is read-only"]),
    ("setup-untraced", "problems", &["setup_failed this_host"], &["state is INIT"]),
];

fn path(name: &str) -> String {
    format!("{HERE}/tests/recordings/{name}.dat")
}

fn recordings() -> Vec<String> {
    let files = std::fs::read_dir(PathBuf::from(HERE).join("tests/recordings")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    names
        .filter_map(|name| Some(name.strip_suffix(".dat")?.into()))
        .collect()
}

fn run(arguments: &[&str]) -> Output {
    let output = Command::new(env!("CARGO_BIN_EXE_rdma-trace"))
        .args(arguments)
        .output();
    output.unwrap()
}

/// The JSON lines of a command, by type.
fn json(arguments: &[&str]) -> BTreeMap<String, Vec<Value>> {
    let output = run(&[arguments, &["--json"]].concat());
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    let mut lines =
        BTreeMap::from(["finding", "note", "connection"].map(|kind| (kind.into(), Vec::new())));
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let value: Value = serde_json::from_str(line).unwrap();
        lines
            .entry(text(&value["type"]).into())
            .or_default()
            .push(value);
    }
    lines
}

fn report(name: &str) -> BTreeMap<String, Vec<Value>> {
    json(&["report", &path(name)])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn each_recording_gets_its_answer() {
    for &(name, verdict, expected, words) in CASES {
        let report = report(name);
        let findings = report["finding"]
            .iter()
            .map(|f| format!("{} {}", text(&f["kind"]), text(&f["points_at"])));
        let notes = report["note"]
            .iter()
            .map(|note| format!("note {}", text(&note["kind"])));
        let context = format!("{name}: {:#?} {:#?}", report["finding"], report["summary"]);
        assert_eq!(
            findings.chain(notes).collect::<Vec<_>>(),
            expected,
            "{context}"
        );
        assert_eq!(report["summary"][0]["verdict"], verdict, "{context}");
        for word in words {
            let first = report["finding"]
                .first()
                .or(report["note"].first())
                .unwrap();
            let said = format!(
                "{} {} {} {}",
                first["connection"]["owner"], first["summary"], first["evidence"], first["next"]
            );
            assert!(said.contains(word), "{name}: no {word:?} in {said}");
        }
    }
}

#[test]
fn a_management_qp_that_is_seen_to_fail_is_told_with_its_remedy() {
    let finding = &report("nfs-host-refuses-packets")["finding"][2];
    let evidence = finding["evidence"].to_string();
    assert!(evidence.contains("neither make nor accept"), "{evidence}");
    assert!(evidence.contains("rdma link delete"), "{evidence}");
}

#[test]
fn every_kind_of_finding_is_in_a_recording_or_needs_hardware() {
    let mut seen = BTreeSet::new();
    let together = ["ring-stopped", "ring-computing"]
        .map(|name| json(&["report", &format!("{HERE}/tests/recordings/{name}")]));
    for report in recordings().iter().map(|name| report(name)).chain(together) {
        let said = report["finding"].iter().chain(&report["note"]);
        seen.extend(said.map(|finding| text(&finding["kind"]).to_owned()));
    }
    let kinds = json(&["reference"]).remove("kind").unwrap();
    let testable = kinds.iter().filter(|kind| kind["needs_hardware"] == false);
    assert_eq!(
        seen,
        testable.map(|kind| text(&kind["name"]).into()).collect()
    );

    // recordings.rs has the answers for that one.
    let answered = CASES.iter().map(|case| case.0).chain(["faults"]);
    assert_eq!(
        BTreeSet::from_iter(recordings()),
        answered.map(String::from).collect()
    );
}

#[test]
fn sends_from_128_threads_with_one_wr_id_are_each_counted_once() {
    let rows = &report("qp-128-threads")["connection"];
    let counts = Vec::from_iter(rows.iter().map(|row| (&row["ops"], &row["waiting"])));
    assert_eq!(counts, [(&512.into(), &Value::Null); 2]);
}

#[test]
fn an_nvme_target_counts_what_its_host_does_and_nothing_of_tcp() {
    let rows = &report("nvme-two-transports")["connection"];
    let counts = Vec::from_iter(rows.iter().map(|row| (&row["ops"], &row["bytes"])));
    let bytes = 312 * 8192 + 20 * 16384 + 3 * 4096;
    assert_eq!(counts, [(&335.into(), &bytes.into()); 2]);
}

#[test]
fn two_processes_on_one_mount_are_told_apart() {
    let profile = &report("nfs-two-processes")["profile"][0];
    let groups = profile["groups"].as_array().unwrap().iter();
    let writes = |group: &Value| {
        (
            text(&group["name"])[..2].to_owned(),
            group["bytes"].as_u64().unwrap() / 4096,
        )
    };
    let processes = groups.filter(|group| group["by"] == "process" && group["bytes"] != 0);
    assert_eq!(
        BTreeMap::from_iter(processes.map(writes)),
        [("dd".into(), 150), ("on".into(), 90)].into()
    );
}

#[test]
fn a_recording_that_was_cut_short_says_why() {
    let caveats = &report("stopped-at-max-size")["summary"][0]["caveats"];
    assert_eq!(
        caveats.as_array().unwrap()[..],
        ["The recording stopped early, at --max-size: what came later was not seen."]
    );
}

#[test]
fn every_recording_opens_whole() {
    for name in recordings() {
        let theirs = Command::new("trace-cmd")
            .args(["report", "-N", &path(&name)])
            .output()
            .unwrap();
        let theirs = String::from_utf8_lossy(&theirs.stdout);
        let events = theirs.lines().filter(|line| line.contains(" [00")).count();
        assert_eq!(report(&name)["summary"][0]["events"], events, "{name}");
    }
}

#[test]
fn check_makes_the_worst_verdict_the_exit_status() {
    let status = |command: &[&str], names: &[&str]| {
        let paths: Vec<_> = names.iter().map(|name| path(name)).collect();
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        run(&[command, &paths].concat()).status.code().unwrap()
    };
    let check = ["report", "--check"];
    assert_eq!(status(&check, &["nfs-fresh-mount"]), 0);
    assert_eq!(status(&check, &["nfs-healthy", "cm-rejected"]), 4);
    assert_eq!(
        status(&check, &["cm-rejected", "qp-lossy-wire", "nfs-healthy"]),
        3
    );
    assert_eq!(status(&check, &["no-such-file"]), 1);
    assert_eq!(status(&["report"], &["qp-lossy-wire"]), 0);
    assert_eq!(
        status(&["stuck", "--check", "-i"], &["qp-stall-that-ended"]),
        3
    );
    assert_eq!(
        status(&["stuck", "--check", "-i"], &["nfs-fresh-mount"]),
        4,
        "too short a time"
    );
}

#[test]
fn a_stall_has_its_start_and_its_end_and_depends_on_the_threshold() {
    let stall = &report("nfs-stall-that-ended")["finding"][0];
    let length = stall["end_ns"].as_u64().unwrap() - stall["time_ns"].as_u64().unwrap();
    assert_eq!(
        (length / 100_000_000, &stall["active"]),
        (60, &Value::Bool(false))
    );
    let verdict = |name, limit| {
        json(&["report", "--older-than", limit, &path(name)])["summary"][0]["verdict"].clone()
    };
    assert_eq!(verdict("nfs-stall-that-ended", "6.2s"), "healthy");
    assert_eq!(verdict("nfs-slow-disk", "6s"), "healthy");
}

#[test]
fn each_life_of_a_number_is_a_connection_of_its_own() {
    let rows = &report("qp-number-reused")["connection"];
    let row = |row: &Value| {
        format!(
            "{} {} {} {}",
            text(&row["kind"]),
            row["qpn"],
            text(&row["owner"]),
            row["errors"]
        )
    };
    assert_eq!(
        rows.iter().map(row).collect::<Vec<_>>(),
        [
            "user_qp 17 innocent[138] 0",
            "user_qp 17 guilty[133] 1",
            "user_qp 18 guilty[133] 1"
        ]
    );
}

#[test]
fn no_qp_is_named_for_the_tail_when_nfs_is_far_slower() {
    let says = |name| {
        String::from_utf8(run(&["report", &path(name)]).stdout)
            .unwrap()
            .contains("of the slowest 1%")
    };
    assert_eq!(
        (says("nfs-slow-disk"), says("qp-number-reused")),
        (false, true)
    );
    assert!(!says("rds-no-socket"), "its tail is that of QP 1");
}

#[test]
fn the_manual_is_that_of_the_catalogue() {
    let manual = std::fs::read(format!("{HERE}/../../Documentation/findings.rst")).unwrap();
    assert!(run(&["reference"]).stdout == manual, "run: make reference");
}

#[test]
fn the_manual_lists_exactly_the_keys_that_are_printed() {
    let keys = |value: &Value| {
        value
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<BTreeSet<_>>()
    };
    let schemas = json(&["reference"]).remove("schema").unwrap();
    let listed = |name: &str| {
        let schema = schemas
            .iter()
            .find(|schema| schema["name"] == name)
            .unwrap();
        schema["keys"]
            .as_array()
            .unwrap()
            .iter()
            .map(|key| text(key).into())
            .collect::<BTreeSet<String>>()
    };
    let report = report("faults");
    assert_eq!(
        keys(&report["finding"][0]["connection"]),
        listed("A connection")
    );
    for (kind, lines) in &report {
        let mut expected = listed(if kind == "note" { "finding" } else { kind });
        expected.extend(["type".into(), "host".into()]);
        if kind == "connection" {
            expected.extend(listed("A connection"));
        }
        assert_eq!(keys(&lines[0]), expected, "{kind}");
    }
}
