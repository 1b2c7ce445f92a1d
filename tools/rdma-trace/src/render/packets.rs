// SPDX-License-Identifier: GPL-2.0

//! The table of devices and untraced queue pairs.

use super::table::Table;
use crate::output::{Out, Tone};
use rdma_trace_analysis::units::{self, number};
use rdma_trace_analysis::{Packets, Report};
use std::io;

pub const RATES: [&str; 6] = [
    "DEVICE OR UNTRACED QP",
    "PKT/S OUT",
    "PKT/S IN",
    "BYTES/S",
    "ERRORS",
    "STILL",
];
pub const TOTALS: [&str; 6] = [
    "DEVICE OR UNTRACED QP",
    "PKTS OUT",
    "PKTS IN",
    "BYTES",
    "ERRORS",
    "STILL",
];

/// The part of a cgroup's path that people know a container or a batch job by.
fn container(cgroup: &str) -> Option<String> {
    cgroup.split('/').find_map(|part| {
        let mut words = part.split(['-', '.', ':']);
        let id = words
            .find(|word| word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let job = part
            .strip_prefix("job_")
            .map(|number| format!("job {number}"));
        id.map(|id| format!("container {id:.12}")).or(job)
    })
}

pub fn cells(row: &Packets, as_rates: bool) -> [String; 6] {
    let (packets, bytes) = match as_rates {
        true => (row.packets_per_s, row.bytes_per_s),
        false => (row.packets, row.bytes),
    };
    let known = |cell: Option<String>| cell.unwrap_or("-".into());
    let count = |count| format!("{}{}", if row.at_least { ">=" } else { "" }, number(count));
    let title = row.connection.title();
    let container = row.cgroup.as_deref().and_then(container);
    [
        container.map_or(title.clone(), |container| format!("{title} in {container}")),
        count(packets[0]),
        count(packets[1]),
        known(bytes.map(|[sent, received]| units::bytes(sent.saturating_add(received)))),
        known(row.errors.map(number)),
        known(row.still_ns.filter(|&ns| ns > 0).map(units::duration)),
    ]
}

/// Whether the table says anything that events do not.
pub fn is_wanted(report: &Report) -> bool {
    report.connections.is_empty() || report.packets.iter().any(|row| row.still_ns.is_some())
}

/// At most `most` rows.
pub fn write(out: &mut Out, report: &Report, most: usize, as_rates: bool) -> io::Result<()> {
    let mut table = Table::new("<>>>>>", if as_rates { &RATES } else { &TOTALS });
    for row in report.packets.iter().take(most) {
        table.row(Tone::Plain, cells(row, as_rates));
    }
    if report.packets.len() > most {
        table.row(Tone::Faint, ["and more: see --json".into()]);
    }
    table.write(out)
}

#[cfg(test)]
mod tests {
    #[test]
    fn containers_and_jobs_are_known_by_their_cgroups() {
        let id = "0123456789abcdef".repeat(4);
        for path in [
            format!("/system.slice/docker-{id}.scope"),
            format!("/kubepods/burstable/pod7/{id}"),
            format!("/kubepods.slice/cri-containerd-{id}.scope/init"),
        ] {
            assert_eq!(super::container(&path).unwrap(), "container 0123456789ab");
        }
        let job = super::container("/system.slice/slurmstepd.scope/job_42/step_0");
        assert_eq!(
            (job.as_deref(), super::container("/user.slice")),
            (Some("job 42"), None)
        );
    }
}
