// SPDX-License-Identifier: GPL-2.0

//! The counters that NFS keeps in any case: each mount's, and the server's.

use crate::storage::{Rises, Row, Sum};
use crate::subsystems::nfs::mounts;
use crate::units::MILLISECOND;
use procfs_core::process::MountInfo;
use rdma_trace_host::read_text;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Default)]
pub struct Counters {
    mounts: Rises,
    server: Rises,
}

/// The rows of an RDMA mount's part of `mountstats`, each with the server and the operation.
/// The mounts of one file system have one device, and share their counters.
fn parse_mount<'a>(
    text: &'a str,
    mounts: &BTreeMap<&Path, &MountInfo>,
) -> Option<Vec<Row<(String, &'a str)>>> {
    let point = text.split_once(" mounted on ")?.1.split(' ').next()?;
    let mount = mounts.get(Path::new(point))?;
    let (device, option) = (&mount.majmin, |name| option(mount, name));
    let (address, port) = (option("addr")?, option("port").unwrap_or("2049"));
    let peer = match address.contains(':') {
        true => format!("[{address}]:{port}"),
        false => format!("{address}:{port}"),
    };
    let row = |line: &'a str| {
        let (name, numbers) = line.trim_start().split_once(": ")?;
        // Most operations are never used.
        (!numbers.starts_with("0 ")).then_some(())?;
        let numbers = numbers.split(' ').filter_map(|number| number.parse().ok());
        let totals = Some(Vec::from_iter(numbers)).filter(|totals| totals.len() >= 9)?;
        Some((format!("{device} {name}"), totals, (peer.clone(), name)))
    };
    let operations = text.split_once("per-op statistics\n")?.1;
    Some(operations.lines().filter_map(row).collect())
}

fn option<'a>(mount: &'a MountInfo, name: &str) -> Option<&'a str> {
    mount.super_options.get(name)?.as_deref()
}

fn is_rdma(mount: &MountInfo) -> bool {
    option(mount, "proto").is_some_and(|proto| proto.starts_with("rdma"))
}

impl Counters {
    pub fn from_now() -> Self {
        let mut counters = Self::default();
        counters.read();
        counters
    }

    /// The clients' operations and bytes, and the server's bytes.
    pub fn read(&mut self) -> [Vec<Sum>; 2] {
        let read = |path| read_text(path).unwrap_or_default();
        let mounts = mounts::all();
        let mountstats = match mounts.iter().any(is_rdma) {
            true => read("/proc/self/mountstats"),
            false => String::new(),
        };
        let clients = self.clients(&mounts, &mountstats);
        [clients, self.server(&read("/proc/net/rpc/nfsd"))]
    }

    fn clients(&mut self, mounts: &[MountInfo], mountstats: &str) -> Vec<Sum> {
        let mounts = mounts.iter().filter(|mount| is_rdma(mount));
        let mounts = mounts.map(|mount| (&*mount.mount_point, mount)).collect();
        let parts = mountstats.split("\ndevice ");
        let rows = parts.filter_map(|part| parse_mount(part, &mounts));
        // Requests, transmissions, timeouts, bytes sent and received, milliseconds queued, on the
        // way and in all, and errors.
        let sum = |(by, (peer, operation)): (Vec<u64>, (_, &str))| Sum {
            peer,
            operation: operation.into(),
            requests: (by[0], by[7].saturating_mul(MILLISECOND)),
            errors: by[8],
            bytes: match operation {
                "WRITE" => by[3],
                "READ" | "READ_PLUS" | "READDIR" | "READDIRPLUS" => by[4],
                _ => 0,
            },
            queued_ns: by[5].saturating_mul(MILLISECOND),
            ..Sum::default()
        };
        let risen = self.mounts.update(rows.flatten().collect());
        risen.into_iter().map(sum).collect()
    }

    fn server(&mut self, counters: &str) -> Vec<Sum> {
        let io = counters.lines().filter_map(|line| line.strip_prefix("io "));
        let numbers = |line: &str| line.split(' ').filter_map(|n| n.parse().ok()).collect();
        let rows = io.map(|line| (String::new(), numbers(line), ()));
        let sum = |(by, ()): (Vec<u64>, ())| Sum {
            bytes: by.iter().sum(),
            ..Sum::default()
        };
        let risen = self.server.update(rows.collect());
        risen.into_iter().map(sum).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_a_file_system_once_and_only_over_rdma() {
        let mounts = [
            ("a", 50, "rdma6"),
            ("b\\040c", 50, "rdma6"),
            ("d", 51, "tcp6"),
        ];
        let info = mounts.map(|(point, minor, proto)| {
            let line = format!(
                "30 20 0:{minor} / /{point} rw - nfs4 s:/ rw,proto={proto},port=20049,\
                 clientaddr=2001:db8::2,addr=2001:db8::1"
            );
            MountInfo::from_line(&line).unwrap()
        });
        let stats = |writes: u64| {
            String::from_iter(mounts.map(|(point, ..)| {
                format!(
                    "device s:/ mounted on /{point} with fstype nfs4 statvers=1.1\n\tper-op statistics\n\
                     \t        READ: 0 0 0 0 0 0 0 0 0\n\t       WRITE: {writes} 1 0 {writes}00 9 1 2 {writes} 0\n\n"
                )
            }))
        };
        let mut counters = Counters::default();
        counters.clients(&info, &stats(2));
        let expected = Sum {
            peer: "[2001:db8::1]:20049".into(),
            operation: "WRITE".into(),
            requests: (3, 3 * MILLISECOND),
            bytes: 300,
            ..Sum::default()
        };
        assert_eq!(counters.clients(&info, &stats(5)), [expected]);
    }
}
