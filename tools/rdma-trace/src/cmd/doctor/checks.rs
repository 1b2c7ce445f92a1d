// SPDX-License-Identifier: GPL-2.0

//! The outcomes of the checks.

use crate::output::{Out, Tone};
use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Something is not there, or is not at its best, and may not be needed.
    Note,
    Fail,
}

#[derive(Serialize)]
struct Check {
    check: String,
    status: Status,
    detail: String,
    fix: Option<String>,
}

#[derive(Default)]
pub struct Checks(Vec<Check>);

impl Checks {
    pub fn add(&mut self, status: Status, check: &str, detail: impl ToString, fix: &str) {
        self.0.push(Check {
            check: check.into(),
            status,
            detail: detail.to_string(),
            fix: (!fix.is_empty()).then(|| fix.into()),
        });
    }

    pub fn ok(&mut self, check: &str, detail: impl ToString) {
        self.add(Status::Ok, check, detail, "");
    }

    /// The command's own errors read "what is wrong: the fix".
    pub fn require<T>(&mut self, check: &str, outcome: Result<T>) -> Option<T> {
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => format!("{error:#}"),
        };
        let (detail, fix) = error.rsplit_once(": ").unwrap_or((&error, ""));
        self.add(Status::Fail, check, detail, fix);
        None
    }

    pub fn passed(&self) -> bool {
        self.0.iter().all(|check| check.status != Status::Fail)
    }

    /// Adds `others`, whose failures are only notes here.
    pub fn mention(&mut self, others: Self) {
        self.0
            .extend(others.0.into_iter().map(|check| match check.status {
                Status::Fail => Check {
                    status: Status::Note,
                    ..check
                },
                _ => check,
            }));
    }

    pub fn print(&self, out: &mut Out) -> Result<()> {
        for check in &self.0 {
            if out.json {
                out.object("check", check)?;
                continue;
            }
            match check.status {
                Status::Ok => out.put(Tone::Good, "ok    "),
                Status::Note => out.put(Tone::Caution, "note  "),
                Status::Fail => out.put(Tone::Bad, "FAIL  "),
            }?;
            out.line(Tone::Plain, &format!("{:14} {}", check.check, check.detail))?;
            if let Some(fix) = &check.fix {
                out.paragraph(&format!("{:21}fix: ", ""), Tone::Plain, fix)?;
            }
        }
        Ok(())
    }
}
