// SPDX-License-Identifier: GPL-2.0

//! What the command concludes from real recordings, beyond each one's answer.

use crate::answers::recordings;
use crate::{json, path, report, run, text};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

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
#[ignore = "needs trace-cmd"]
fn every_recording_opens_whole() {
    for name in recordings().filter(|name| path(name).ends_with(".dat")) {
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
    for (page, command) in [
        ("findings", &["reference"][..]),
        ("causes", &["reference", "--causes"]),
    ] {
        let path = format!(
            "{}/../../Documentation/{page}.rst",
            env!("CARGO_MANIFEST_DIR")
        );
        let manual = std::fs::read(path).unwrap();
        assert!(run(command).stdout == manual, "run: make reference");
    }
}

#[test]
fn a_reason_is_explained_as_people_type_it() {
    let explain = |reason| String::from_utf8(run(&["explain", reason]).stdout).unwrap();
    let page = explain("stale_key");
    assert!(
        page.contains("Example:    The key 0x") && page.contains("Cure:  "),
        "{page}"
    );
    assert_eq!(explain("Stale-Key"), page);
    let refused = run(&["explain", "stale"]);
    assert!(!refused.status.success());
    assert!(String::from_utf8_lossy(&refused.stderr).contains("try stale_key"));
}

#[test]
fn only_verbose_says_what_watched_each_subsystem() {
    let says = |options: &[&str]| {
        let output = run(&[&["report", &path("nfs-healthy")], options].concat());
        String::from_utf8(output.stdout)
            .unwrap()
            .contains("nfs: watched by")
    };
    assert_eq!((says(&[]), says(&["--verbose"])), (false, true));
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
