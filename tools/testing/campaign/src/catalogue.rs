// SPDX-License-Identifier: GPL-2.0

//! The workloads, faults, subcommands and bystanders: one bash file each, with a header.

use anyhow::{ensure, Context, Result};
use std::fs;
use std::path::Path;

pub const NOWHERE: &str = "nowhere";

#[derive(Clone, Default)]
pub struct Entry {
    pub name: String,
    /// A variant that is listed twice is drawn twice as often.
    pub variants: Vec<String>,
    /// What a workload can do beyond the usual, such as `restart`.
    pub offers: Vec<String>,
    /// Which of those a fault cannot do without.
    pub needs: Vec<String>,
    /// The kind of connection that rdma-trace counts a workload's operations under.
    pub counted_as: String,
    /// The reasons that name a fault. Here and in `at`, `VARIANT=WORD` holds for one variant only.
    pub causes: Vec<String>,
    /// Where a fault is: `near`, `far`, `wire`, or at the end that its `variant` names. A deliberate
    /// act is `nowhere`.
    pub at: Vec<String>,
}

impl Entry {
    pub fn parse(name: &str, text: &str) -> Self {
        let header = |key: &str| -> Vec<String> {
            let prefix = format!("# {key}:");
            let line = text.lines().find_map(|line| line.strip_prefix(&prefix));
            line.map_or(Vec::new(), |words| {
                words.split_whitespace().map(Into::into).collect()
            })
        };
        Self {
            name: name.into(),
            variants: header("variants"),
            offers: header("offers"),
            needs: header("needs"),
            counted_as: header("counted-as").concat(),
            causes: header("causes"),
            at: header("at"),
        }
    }

    pub fn is_deliberate(&self) -> bool {
        self.at == [NOWHERE]
    }
}

pub struct Catalogue {
    pub workloads: Vec<Entry>,
    pub faults: Vec<Entry>,
    pub subcommands: Vec<Entry>,
    pub bystanders: Vec<Entry>,
}

impl Catalogue {
    pub fn read(directory: &Path) -> Result<Self> {
        Ok(Self {
            workloads: entries(&directory.join("workloads"))?,
            faults: entries(&directory.join("faults"))?,
            subcommands: entries(&directory.join("subcommands"))?,
            bystanders: entries(&directory.join("bystanders"))?,
        })
    }
}

/// Returns the entries of a directory in the order of their names.
fn entries(directory: &Path) -> Result<Vec<Entry>> {
    let files = fs::read_dir(directory).with_context(|| format!("cannot read {directory:?}"))?;
    let mut entries = Vec::new();
    for file in files {
        let file = file?;
        if let Some(name) = file.file_name().to_string_lossy().strip_suffix(".sh") {
            entries.push(Entry::parse(name, &fs::read_to_string(file.path())?));
        }
    }
    ensure!(!entries.is_empty(), "{directory:?} has no .sh file");
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}
