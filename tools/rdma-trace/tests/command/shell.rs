// SPDX-License-Identifier: GPL-2.0

//! Runs the command from bash, as people do.

use crate::{path, RECORDINGS};
use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

/// An empty directory that is also the user's home.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Runs a line until a command of it fails. `rt` and `$RT` are the command, `$R` is the
    /// recordings' folder and `$F` one of them.
    pub fn run(&self, line: &str) -> Output {
        let mut bash = Command::new("bash");
        bash.args(["-ec", &format!(r#"rt() {{ "$RT" "$@"; }}; {line}"#)]);
        bash.env("RT", env!("CARGO_BIN_EXE_rdma-trace"));
        bash.env("R", RECORDINGS).env("F", path("faults"));
        bash.env("HOME", self.0.path()).env_remove("XDG_STATE_HOME");
        bash.current_dir(&self.0).output().unwrap()
    }

    pub fn text(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into()
    }

    pub fn assert_refused(&self, line: &str, words: &str) {
        let output = self.run(line);
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && complaint.contains(words),
            "{line}: {output:?}"
        );
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}
