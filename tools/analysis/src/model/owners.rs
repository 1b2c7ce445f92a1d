// SPDX-License-Identifier: GPL-2.0

//! What the processes that own queue pairs are doing.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Activity {
    /// It computes or polls.
    Running,
    Asleep,
    Stopped,
    Debugged,
    Frozen,
    /// In a sleep that no signal ends.
    Blocked,
    /// It owns no queue pair any more.
    Gone,
    #[default]
    #[serde(other)]
    Unknown,
}

/// As a sample holds it, so these names are a file format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Owner {
    pub pid: u32,
    pub name: String,
    pub activity: Activity,
    /// The kernel's function in which it is blocked.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub wchan: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cgroup: String,
    /// What its environment says of it: its number in its job, and the job's names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub slurm_job: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pod: String,
    /// The first sample that showed this activity.
    #[serde(skip)]
    pub since: u64,
}

impl Owner {
    /// What keeps it from running, in words that follow "is". All but a signal must have done so
    /// since the time `before`, as they also come and go in healthy work.
    pub fn halt(&self, before: u64) -> Option<String> {
        Some(match self.activity {
            Activity::Stopped => "stopped".into(),
            _ if self.since > before => return None,
            Activity::Debugged => "stopped by a debugger".into(),
            Activity::Frozen => "frozen with its cgroup".into(),
            Activity::Blocked if self.wchan.is_empty() => "blocked in the kernel".into(),
            Activity::Blocked => format!("blocked in the kernel ({})", self.wchan),
            _ => return None,
        })
    }
}

/// How the far end of a queue pair ended.
#[derive(Clone, Debug)]
pub(crate) struct Departure {
    pub time: u64,
    pub owner: Option<String>,
    /// Whether events showed it being closed, and no failure of its program.
    pub orderly: bool,
}
