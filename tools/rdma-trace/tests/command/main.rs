// SPDX-License-Identifier: GPL-2.0

//! The command, run on real recordings. `recordings/README` says what happened in each.
//!
//! A test that needs a program such as trace-cmd is ignored by `make check`, and run by `make test`.

mod adapters;
mod answers;
mod damage;
mod formats;
mod inputs;
mod redact;
mod shell;
mod sums;
mod verdicts;
mod wrapper;

use serde_json::Value;
use std::collections::BTreeMap;
use std::process::{Command, Output};

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings");

/// A recording, or a directory of several hosts' recordings.
fn path(name: &str) -> String {
    let directory = format!("{RECORDINGS}/{name}");
    match std::path::Path::new(&directory).is_dir() {
        true => directory,
        false => directory + ".dat",
    }
}

fn run(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rdma-trace"));
    command
        .args(arguments)
        .env("TZ", "UTC")
        .env_remove("COLUMNS");
    command.output().unwrap()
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
