// SPDX-License-Identifier: GPL-2.0

//! Runs the command on a recording of real faults, which `recordings/faults.sh` made, and on
//! converted and damaged copies of it. trace-cmd is the oracle for what the file holds.

use serde_json::Value;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/faults.dat");

/// An empty directory to run commands in, with the fixture as `faults.dat`.
struct Scratch(PathBuf);

impl Scratch {
    fn new(name: &str) -> Self {
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        fs::copy(FIXTURE, path.join("faults.dat")).unwrap();
        Self(path)
    }

    /// `line` is split at its spaces.
    fn command(&self, line: &str) -> Command {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command =
            Command::new(program.replace("rdma-trace", env!("CARGO_BIN_EXE_rdma-trace")));
        command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env_remove("COLUMNS");
        command
    }

    fn run(&self, line: &str) -> Output {
        self.command(line)
            .output()
            .unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    fn text(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The JSON lines of one type.
    fn json(&self, line: &str, kind: &str) -> Vec<Value> {
        let text = self.text(&format!("{line} --json"));
        let all = text
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        all.filter(|value| value["type"] == kind).collect()
    }

    fn assert_refused(&self, line: &str, words: &str) {
        let output = self.run(line);
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && complaint.contains(words),
            "{line}: {output:?}"
        );
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.join(name), bytes).unwrap();
    }

    /// The fixture in each form that trace-cmd writes.
    fn forms(&self) -> [&'static str; 4] {
        for packing in ["none", "zstd", "zlib"] {
            let options = format!("--file-version 7 --compression {packing}");
            self.text(&format!(
                "trace-cmd convert -i faults.dat -o {packing}.dat {options}"
            ));
        }
        ["faults.dat", "none.dat", "zstd.dat", "zlib.dat"]
    }

    /// A copy of the fixture in which `from` has become `to`, of the same length.
    fn edited(&self, name: &str, from: &str, to: &str) {
        assert_eq!(from.len(), to.len());
        let mut bytes = self.read("faults.dat");
        for at in 0..bytes.len() {
            if bytes[at..].starts_with(from.as_bytes()) {
                bytes[at..][..to.len()].copy_from_slice(to.as_bytes());
            }
        }
        self.write(name, &bytes);
    }
}

fn members(values: &[Value], pointers: &[&str]) -> Vec<String> {
    let line = |value: &Value| {
        let members = pointers
            .iter()
            .map(|pointer| value.pointer(pointer).unwrap().to_string());
        members.collect::<Vec<_>>().join(" ").replace('"', "")
    };
    values.iter().map(line).collect()
}

#[test]
#[ignore = "needs trace-cmd"]
fn each_fault_is_one_finding_in_every_form_of_the_file() {
    let scratch = Scratch::new("findings");
    for file in scratch.forms() {
        let findings = scratch.json(&format!("rdma-trace report {file}"), "finding");
        assert_eq!(
            members(
                &findings,
                &["/severity", "/kind", "/points_at", "/connection/name"]
            ),
            [
                "error disconnect this_host 192.0.2.1:20049",
                "error remote_access peer wire0/19",
                "warning opfn_mismatch unknown standin0/17",
                "warning slow_connection fabric_or_peer <198.51.100.1,198.51.100.3,0>",
            ],
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs trace-cmd"]
fn events_and_their_times_are_those_that_trace_cmd_reads() {
    let scratch = Scratch::new("events");
    let theirs = scratch.text("trace-cmd report -N -t --nodate faults.dat");
    let event = |line: &str| {
        let (cpu, rest) = line.split_once(" [")?.1.split_once(']')?;
        let mut words = rest
            .split_whitespace()
            .skip_while(|word| !word.ends_with(':'));
        let time: u64 = words.next()?.replace(['.', ':'], "").parse().ok()?;
        Some(format!(
            "{time} {} {}",
            cpu.parse::<u32>().ok()?,
            words.next()?.trim_end_matches(':')
        ))
    };
    let theirs: Vec<_> = theirs.lines().filter_map(event).collect();
    assert!(theirs.len() > 500);
    for file in scratch.forms() {
        let ours = scratch.json(&format!("rdma-trace trace *:* -i {file}"), "event");
        assert!(
            members(&ours, &["/time_ns", "/cpu", "/event"]) == theirs,
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs trace-cmd"]
fn the_views_count_what_trace_cmd_prints() {
    let scratch = Scratch::new("views");
    let theirs = scratch.text("trace-cmd report faults.dat");
    let texts = |event: &str| {
        let lines = theirs
            .lines()
            .filter_map(|line| line.split_once(&format!(" {event}: ")));
        lines.map(|(_, text)| text.trim_start()).collect::<Vec<_>>()
    };
    let counts = ["starvation", "nomrs", "recover_mr"]
        .map(|e| texts(&format!("rs_xprtrdma_{e}")).len().to_string());
    let regions = scratch.json("rdma-trace mr -i faults.dat", "regions");
    assert_eq!(
        members(&regions, &["/starvations", "/misses", "/recovered_mrs"]),
        [counts.join(" ")]
    );

    let lines = scratch.text("rdma-trace rds-lat -i faults.dat");
    let scripts = texts("rs_rds_rdma_lat")
        .into_iter()
        .map(|t| t.split("status=").next().unwrap());
    assert_eq!(
        lines.lines().skip(1).collect::<Vec<_>>(),
        scripts.collect::<Vec<_>>()
    );
    let rows = scratch.json("rdma-trace rds-lat --hist -i faults.dat", "connection");
    assert_eq!(
        members(&rows, &["/peer", "/ops", "/bytes"]),
        ["198.51.100.2 30 122880", "198.51.100.3 12 49152"]
    );

    let negotiations = scratch.json("rdma-trace opfn -i faults.dat", "negotiation");
    let mut sides = members(
        &negotiations,
        &["/qpn", "/differs", "/local/timeout", "/remote/timeout"],
    );
    sides.sort();
    assert_eq!(sides, ["17 [timeout] 14 18", "34 [timeout] 18 14"]);
}

#[test]
fn filters_pick_events_and_refuse_what_cannot_match() {
    let scratch = Scratch::new("filters");
    let count = |filters| {
        scratch
            .json(
                &format!("rdma-trace trace -i faults.dat {filters}"),
                "event",
            )
            .len()
    };
    assert_eq!(count("rs_rds --peer 198.51.100.3"), 12);
    assert_eq!(count("rs_rds --peer 198.51.100.3 --min-latency 10s"), 0);
    assert_eq!(
        count("rdma_verbs_complete --status IBV_WC_REM_ACCESS_ERR --device wire0"),
        1
    );
    assert_eq!(count("rdma_verbs_complete --status error"), 2);
    assert_eq!(count("*opfn_result --qp 0x11"), 1);
    scratch.assert_refused("rdma-trace trace -i faults.dat rs_rds --qp 1", "list -v");
    scratch.assert_refused("rdma-trace trace -i faults.dat --status sucess", "list -v");
    scratch.assert_refused("rdma-trace trace -i faults.dat rs_rds rs_nfs", "\"rs_nfs\"");
    scratch.assert_refused("rdma-trace trace --min-latency 5", "5us");
}

#[test]
#[ignore = "needs trace-cmd"]
fn a_truncated_file_gives_what_is_readable_and_says_where_it_ends() {
    let scratch = Scratch::new("truncated");
    for file in scratch.forms() {
        let (whole, mut counts) = (scratch.read(file), Vec::new());
        for length in (1..20).map(|part| whole.len() * part / 20) {
            scratch.write("cut.dat", &whole[..length]);
            let output = scratch.run("rdma-trace report cut.dat --json");
            let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(
                said.contains(&format!("is truncated: it ends at byte {length}")),
                "{file}: {said}"
            );
            assert!(
                !said.contains("\"stall\"") && !said.contains("healthy"),
                "{file}: {said}"
            );
            if output.status.success() {
                let summary: Value = serde_json::from_str(said.lines().last().unwrap()).unwrap();
                counts.push(summary["events"].as_u64().unwrap());
            }
        }
        assert!(
            counts.is_sorted() && counts[0] < counts[counts.len() - 1],
            "{file}: {counts:?}"
        );
    }
}

#[test]
#[ignore = "needs trace-cmd"]
fn damage_anywhere_never_crashes() {
    let scratch = Scratch::new("damaged");
    let mut seed = 1u64;
    for file in scratch.forms() {
        for _ in 0..40 {
            let mut bytes = scratch.read(file);
            for _ in 0..30 {
                seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
                let at = (seed >> 33) as usize % bytes.len();
                bytes[at] = (seed >> 24) as u8;
            }
            scratch.write("bad.dat", &bytes);
            let output = scratch.run("rdma-trace report bad.dat --html page --perfetto trace -f");
            assert!(
                matches!(output.status.code(), Some(0 | 1)),
                "{file}, seed {seed}: {output:?}"
            );
        }
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let scratch = Scratch::new("others");
    let mut huge_pages = scratch.read("faults.dat");
    huge_pages[14..18].fill(0x40);
    for (bytes, words) in [
        (&b""[..], "file: it is empty"),
        (b"cpus=2\n", "it is not a recording"),
        (b"\x1f\x8b\x08", "cannot be decompressed"),
        (b"\x17\x08\x44tracing8\0\0\x08", "version \"8\""),
        (&huge_pages, "the limit is 256 to 1048576"),
    ] {
        scratch.write("file", bytes);
        scratch.assert_refused("rdma-trace report file", words);
    }
    scratch.edited("foreign.dat", "name: ", "name:x");
    scratch.assert_refused(
        "rdma-trace report foreign.dat",
        "none is one that rdma-trace analyses",
    );
    fs::create_dir(scratch.0.join("none")).unwrap();
    scratch.assert_refused("rdma-trace report none", "none holds no recording");

    scratch.edited("renamed.dat", " queue_ns;", " queue_us;");
    let report = scratch.text("rdma-trace report renamed.dat");
    assert!(
        report.contains("rs_rds_rdma_lat was ignored: it has no field queue_ns"),
        "{report}"
    );
}

#[test]
fn nothing_is_overwritten_without_force() {
    let scratch = Scratch::new("force");
    scratch.write("kept", b"mine");
    for line in [
        "report faults.dat --html",
        "report faults.dat --perfetto",
        "record -o",
    ] {
        scratch.assert_refused(&format!("rdma-trace {line} kept"), "--force");
    }
    scratch.assert_refused(
        "rdma-trace report missing.dat --force --html kept",
        "missing.dat",
    );
    scratch.assert_refused(
        "rdma-trace report faults.dat --force --html ./faults.dat",
        "being read",
    );
    assert_eq!(scratch.read("kept"), b"mine");
    scratch.text("rdma-trace report faults.dat --force --html kept");
    assert!(scratch.read("kept").starts_with(b"<!DOCTYPE html>"));
}

#[test]
fn a_hostile_device_name_stays_text() {
    let scratch = Scratch::new("hostile");
    scratch.edited("odd.dat", "standin0", "<i>\x1b[2\n\"");
    for view in [
        "report odd.dat --html page",
        "trace -i odd.dat",
        "opfn -i odd.dat",
    ] {
        let text = scratch.text(&format!("rdma-trace {view}"));
        assert!(
            text.contains(r#"<i>\x1b[2\x0a""#) && !text.contains('\x1b'),
            "{view}"
        );
    }
    let page = String::from_utf8(scratch.read("page")).unwrap();
    assert!(page.contains("&lt;i&gt;") && !page.contains("<i>"));
    let events = scratch.json("rdma-trace trace -i odd.dat *opfn_result --qp 17", "event");
    assert_eq!(events[0]["fields"]["dev"], "<i>\x1b[2\n\"");
}

#[test]
fn perfetto_gets_every_operation_of_every_host() {
    let scratch = Scratch::new("perfetto");
    scratch.write("other.dat", &scratch.read("faults.dat"));
    let report = scratch.text("rdma-trace report faults.dat other.dat --perfetto timeline");
    assert!(
        report.contains("The same on 1 more host: guest (other.dat)."),
        "{report}"
    );
    let timeline: Value = serde_json::from_slice(&scratch.read("timeline")).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap().iter();
    let slow = events.filter(|e| e["name"] == "RDS <198.51.100.1,198.51.100.3,0>" && e["pid"] == 2);
    let times: Vec<_> = slow.map(|event| event["ts"].as_f64().unwrap()).collect();
    assert_eq!(times.len(), 2 * 12);
    assert!(
        times.chunks(2).all(|ends| ends[1] - ends[0] > 40_000.0),
        "{times:?}"
    );
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let mut command = Scratch::new("pipe").command("rdma-trace trace *:* -i faults.dat");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn the_man_pages_and_completions_know_the_options() {
    let scratch = Scratch::new("man");
    scratch.text("rdma-trace man pages");
    let page = String::from_utf8(scratch.read("pages/rdma-trace-record.1")).unwrap();
    assert!(page.contains(r"\-\-flight"));
    assert!(scratch.text("rdma-trace man").contains(r"rds\-lat"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(scratch
            .text(&format!("rdma-trace completions {shell}"))
            .contains("min-latency"));
    }
}
