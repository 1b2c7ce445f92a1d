// SPDX-License-Identifier: GPL-2.0

//! The mount that each RPC client serves, which sysfs tells from Linux 6.5.

use procfs_core::process::MountInfo;
use rdma_trace_host::read_text;
use std::collections::BTreeMap;

/// The NFS mounts of this namespace. The kernel writes a space in a mount point as `\040`.
pub fn all() -> Vec<MountInfo> {
    let mounts = read_text("/proc/self/mountinfo").unwrap_or_default();
    let nfs = mounts.lines().filter(|line| line.contains(" - nfs"));
    nfs.filter_map(|line| MountInfo::from_line(line).ok())
        .collect()
}

/// The mount points, by the ids of their clients.
pub fn by_client() -> BTreeMap<u32, String> {
    let mount = |mount: MountInfo| {
        let client = std::fs::read_link(format!("/sys/fs/nfs/{}/nfs_client", mount.majmin)).ok()?;
        let id = client.file_name()?.to_str()?.strip_prefix("clnt-")?;
        Some((
            id.parse().ok()?,
            mount.mount_point.to_str()?.replace("\\040", " "),
        ))
    };
    all().into_iter().filter_map(mount).collect()
}
