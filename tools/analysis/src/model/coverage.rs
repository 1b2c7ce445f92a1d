// SPDX-License-Identifier: GPL-2.0

//! What was seen and what was not.

use crate::decode::Provider;
use crate::units;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const MAX_CAVEATS: usize = 64;

/// How one subsystem was watched.
#[derive(Clone, Debug, Serialize)]
pub struct Watched {
    pub subsystem: &'static str,
    pub providers: Vec<Provider>,
    /// What none of them showed.
    pub unseen: Vec<&'static str>,
    /// The part of that which the module would show.
    pub module_adds: Vec<&'static str>,
    /// Why the events that would show it gave nothing.
    #[serde(skip)]
    pub reasons: BTreeSet<String>,
    /// Whether this host had use for it.
    pub in_use: bool,
}

impl Watched {
    /// What watched it, and what that could not see.
    pub fn describe(&self) -> String {
        let clause = |lead: &str, all: &[&str]| match all {
            [] => String::new(),
            _ => format!("{lead} {}", all.join(", ")),
        };
        let providers: Vec<_> = self.providers.iter().map(|p| p.label()).collect();
        let by = match &providers[..] {
            [] => "not watched".into(),
            _ => clause("watched by", &providers),
        };
        let mut unseen = self.unseen.clone();
        unseen.retain(|what| !self.module_adds.contains(what));
        by + &clause("; not seen:", &unseen) + &clause("; the module would add", &self.module_adds)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    pub events: u64,
    /// The events that the analysis has a use for.
    #[serde(skip)]
    pub understood: u64,
    #[serde(skip)]
    pub samples: u64,
    /// Events that did not fit the kernel's ring buffer, or that the verbs tracer dropped.
    pub lost: u64,
    /// The module's own counters of what it missed, evicted, truncated or dropped.
    pub module_losses: BTreeMap<String, u64>,
    /// Outstanding requests that the analysis had no room for, or whose ends it missed.
    pub evicted: u64,
    /// Events of connections beyond the limit.
    pub untracked: u64,
    /// Other reasons why a fault could have gone unseen, in sentences.
    pub caveats: Vec<String>,
    /// Whether the light mode watched for part of the time. One of the caveats then says so.
    #[serde(skip)]
    pub is_light: bool,
    /// When each of them last held.
    #[serde(skip)]
    pub(crate) caveat_times: Vec<u64>,
    /// The kernel modules that a subsystem answers for.
    #[serde(skip)]
    pub(crate) consumers: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subsystems: Vec<Watched>,
}

impl Coverage {
    /// Adds a caveat that holds at the time `now`. If there are too many, the stalest makes room.
    pub(crate) fn add_caveat(&mut self, now: u64, caveat: String) {
        let times = &mut self.caveat_times;
        let known = self.caveats.iter().position(|known| *known == caveat);
        let stalest = || (0..times.len()).min_by_key(|&index| times[index]);
        match known.or_else(|| stalest().filter(|_| times.len() >= MAX_CAVEATS)) {
            Some(index) => (self.caveats[index], times[index]) = (caveat, now),
            None => {
                self.caveats.push(caveat);
                times.push(now);
            }
        }
    }

    /// The coverage of a recorder, which counts events and does not read them.
    pub fn of_recorder(events: u64, last: rdma_trace_host::sample::Sample) -> Self {
        Self {
            events,
            lost: last.lost,
            module_losses: last.losses,
            caveats: last.blind,
            ..Self::default()
        }
    }

    /// How many caveats held at the time `since` or later.
    pub fn caveats_since(&self, since: u64) -> usize {
        let times = self.caveat_times.iter();
        times.filter(|&&time| time >= since).count()
    }

    pub fn is_complete(&self) -> bool {
        self.lost == 0
            && self.evicted == 0
            && self.untracked == 0
            && self.module_losses.is_empty()
            && self.caveats.is_empty()
    }

    /// The counts on one line.
    pub fn line(&self) -> String {
        let (evicted, other): (Vec<_>, Vec<_>) =
            (self.module_losses.iter()).partition(|(name, _)| name.ends_with("evicted"));
        let evicted = (evicted.iter()).fold(self.evicted, |sum, (_, n)| sum.saturating_add(**n));
        let mut line = format!(
            "{}, {} lost, {} evicted",
            units::count(self.events, "event"),
            units::number(self.lost),
            units::number(evicted)
        );
        for (name, count) in other {
            line += &format!(", {name} {}", units::number(*count));
        }
        if self.untracked > 0 {
            let count = units::number(self.untracked);
            line += &format!(", {count} beyond --max-connections");
        }
        line
    }

    /// For each subsystem in use, a sentence on what watched it and what that could not see.
    pub fn watchers(&self) -> impl Iterator<Item = String> + '_ {
        let in_use = self.subsystems.iter().filter(|watched| watched.in_use);
        in_use.map(|watched| format!("{}: {}.", watched.subsystem, watched.describe()))
    }
}
