// SPDX-License-Identifier: GPL-2.0

//! Programs that are too fast for single events, on the stand-in library of `testing/fast_verbs`.

use crate::shell::Home;
use crate::{json, text};
use serde_json::Value;
use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

static JOB: LazyLock<String> = LazyLock::new(|| {
    let directory = concat!(env!("CARGO_TARGET_TMPDIR"), "/fast_verbs");
    let build = concat!(env!("CARGO_MANIFEST_DIR"), "/../testing/fast_verbs/build");
    assert!(Command::new(build)
        .arg(directory)
        .status()
        .unwrap()
        .success());
    format!("{directory}/job")
});

const RECORD: &str = r#""$RT" record --only verbs"#;

struct Run {
    home: Home,
    /// What the job counted itself.
    counts: Value,
}

impl Run {
    /// Records the job to `run.dat`.
    fn new(steps: &str) -> Self {
        Self::under("", steps)
    }

    fn under(wrapper: &str, steps: &str) -> Self {
        let (home, job) = (Home::new(), &*JOB);
        let output = home.run(&format!("{RECORD} -o run.dat -- {wrapper} {job} {steps}"));
        let counts =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        Self { home, counts }
    }

    fn read(&self, file: &str, arguments: &[&str]) -> BTreeMap<String, Vec<Value>> {
        json(&[arguments, &[self.home.path(file).to_str().unwrap()]].concat())
    }

    /// The fields of the events of one kind.
    fn events(&self, file: &str, name: &str) -> Vec<Value> {
        let mut lines = self.read(file, &["trace", &format!("rdma_verbs_{name}"), "-i"]);
        let events = lines.remove("event").unwrap_or_default();
        Vec::from_iter(events.iter().map(|event| event["fields"].clone()))
    }

    fn total(&self, name: &str) -> u64 {
        let events = self.events("run.dat", name);
        events.iter().map(|event| number(&event["count"])).sum()
    }

    /// Nothing is lost or left outstanding, and the counts are the job's.
    fn assert_exact(&self, file: &str) {
        let report = self.read(file, &["report"]);
        assert_eq!(report["summary"][0]["lost"], 0);
        let connections = &report["connection"];
        for (key, count) in self.counts.as_object().unwrap() {
            let total: u64 = connections.iter().map(|own| number(&own[key])).sum();
            assert_eq!(total, number(count), "{key}");
        }
        assert!(
            connections.iter().all(|own| own["waiting"].is_null()),
            "{connections:?}"
        );
    }
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

#[test]
fn every_way_of_posting_is_summed_and_counted_exactly() {
    for step in [
        "writes",
        "unsignalled",
        "lists",
        "messages",
        "builder",
        "refused",
        "threads",
    ] {
        let run = Run::new(&format!("{step}=400000 destroy"));
        run.assert_exact("run.dat");
        assert!(run.total("summed_done") > 200_000, "{step}");
    }
}

#[test]
fn each_summed_completion_is_in_the_histogram() {
    let run = Run::new("writes=200000");
    let singles = run.events("run.dat", "complete").len() as u64;
    assert_eq!(run.total("summed_latency") + singles, 200_000);
}

#[test]
fn a_killed_program_leaves_all_of_its_counts() {
    Run::new("messages=200000 kill").assert_exact("run.dat");
}

#[test]
fn each_life_of_a_queue_pair_has_its_own_counts() {
    let run = Run::new("writes=100000 reset writes=200000 destroy");
    let report = run.read("run.dat", &["report"]);
    let mut ops = Vec::from_iter(report["connection"].iter().map(|own| number(&own["ops"])));
    ops.sort();
    assert_eq!(ops, [100_000, 200_000]);
}

#[test]
fn bursts_are_summed_and_what_is_slow_is_not() {
    let slow = Run::new("lone=1500");
    assert_eq!(slow.events("run.dat", "complete").len(), 1500);
    assert!(slow.events("run.dat", "summed_*").is_empty());

    let run = Run::new("writes=100000 pause=300 unsignalled=100000 pause=300 builder=10");
    run.assert_exact("run.dat");
    assert!(run.total("summed_posts") > 150_000);
    let posts = run.events("run.dat", "post_send");
    let last = posts.iter().filter(|post| number(&post["seq"]) >= 200_000);
    assert_eq!(last.count(), 10);
}

#[test]
fn a_failure_keeps_its_request_and_those_before_it() {
    let run = Run::new("writes=200000 fail");
    let report = run.read("run.dat", &["report"]);
    let [finding] = &report["finding"][..] else {
        panic!("{report:?}");
    };
    let said = finding.to_string();
    for words in [
        "RDMA_WRITE of 64 B (wr_id 0xf00)",
        "REM_ACCESS_ERR",
        "200,000 requests succeeded",
    ] {
        assert!(said.contains(words), "{said}");
    }
    let sends = run.events("run.dat", "summed_send");
    let send = |seq: u64| sends.iter().find(|send| send["seq"] == seq).unwrap();
    assert_eq!(send(200_000)["rkey"], 0xbad);
    assert!((199_984..200_000).all(|seq| send(seq)["rkey"] == 0x11));
}

#[test]
fn a_buffer_outside_its_region_is_found_once_its_send_has_failed() {
    let run = Run::new("writes=200000 overrun");
    let buffers = run.events("run.dat", "bad_buffer");
    assert!(
        matches!(&buffers[..], [one] if one["length"] == 8192),
        "{buffers:?}"
    );
}

#[test]
fn a_send_that_hangs_or_is_slow_after_a_fast_phase_is_a_stall_of_its_true_age() {
    for (steps, request) in [
        ("hang pause=300 destroy", "0xf00"),
        ("unpolled pause=300 poll", "0x0"),
    ] {
        let run = Run::new(&format!("writes=200000 {steps}"));
        let report = run.read("run.dat", &["report", "--older-than", "300ms"]);
        let is_stall = |finding: &Value| {
            text(&finding["kind"]) == "stall"
                && finding.to_string().contains(&format!("wr_id {request})"))
        };
        assert!(
            report["finding"].iter().any(is_stall),
            "{steps}: {report:?}"
        );
    }
}

#[test]
fn beside_a_full_recording_nothing_is_summed() {
    let run = Run::under(&format!("{RECORD} --full -o full.dat --"), "messages=10000");
    assert_eq!(run.events("full.dat", "complete").len(), 10_000);
    run.assert_exact("full.dat");
    run.assert_exact("run.dat");
}

#[test]
fn two_readers_of_sums_each_count_everything() {
    let run = Run::under(&format!("{RECORD} -o other.dat --"), "messages=200000");
    run.assert_exact("other.dat");
    run.assert_exact("run.dat");
}
