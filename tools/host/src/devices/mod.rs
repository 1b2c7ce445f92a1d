// SPDX-License-Identifier: GPL-2.0

//! RDMA devices: their adapters, ports, GIDs, counters and queue pairs.

mod adapter;
mod budget;
mod gids;
mod meters;
mod ports;
mod qps;
mod reader;
mod watcher;

pub use budget::Budget;
pub use watcher::Watcher;

use crate::files::names_in;
use crate::kernel::Linux;
use std::sync::OnceLock;

static EXCLUDED: OnceLock<Vec<String>> = OnceLock::new();

/// Has this process ask nothing of these devices. Only the first call counts.
pub fn exclude(patterns: Vec<String>) {
    EXCLUDED.get_or_init(|| patterns);
}

/// A pattern is a name, or the start of one and a `*`.
pub(crate) fn is_excluded(name: &str) -> bool {
    let fits = |pattern: &String| {
        pattern
            .strip_suffix('*')
            .map_or(pattern == name, |start| name.starts_with(start))
    };
    EXCLUDED
        .get()
        .is_some_and(|patterns| patterns.iter().any(fits))
}

/// Those of this network namespace.
pub fn all_names() -> Vec<String> {
    names_in("/sys/class/infiniband")
}

/// The same, without those that are to be left alone.
pub fn names() -> Vec<String> {
    all_names()
        .into_iter()
        .filter(|name| !is_excluded(name))
        .collect()
}

/// The devices under a network interface, as IPoIB has them, or a bond of its interfaces.
pub fn under(interface: &str) -> Vec<String> {
    let physical = ports::physical(&Linux::default(), interface).into_iter();
    physical
        .flat_map(|name| names_in(format!("/sys/class/net/{name}/device/infiniband")))
        .collect()
}
