// SPDX-License-Identifier: GPL-2.0

//! The namespaces that this host offers as a target, from configfs.

use super::events::Disk;
use rdma_trace_host::{is_loaded, names_in, read_text, sample::Sample};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

const CONFIG: &str = "/sys/kernel/config/nvmet";
/// The key of the [`Export`]s in a sample.
pub const EXPORTS: &str = "nvmet";
/// A target gives a file the blocks of its file system, which are taken to have this largest size.
const FILE_BLOCK_SIZE: u64 = 4096;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Export {
    /// See [`Disk`].
    pub disk: String,
    pub nsid: u32,
    pub block_size: u64,
    /// Whether an RDMA port offers it, and whether a port of another transport does.
    pub by_rdma: bool,
    pub by_other: bool,
}

fn read(path: String) -> String {
    read_text(path).unwrap_or_default().trim().into()
}

/// The subsystems that RDMA's ports offer, and those that the other ports do.
fn offered() -> [BTreeSet<String>; 2] {
    let mut offered = [BTreeSet::new(), BTreeSet::new()];
    for port in names_in(format!("{CONFIG}/ports")) {
        let is_other = read(format!("{CONFIG}/ports/{port}/addr_trtype")) != "rdma";
        offered[usize::from(is_other)]
            .extend(names_in(format!("{CONFIG}/ports/{port}/subsystems")));
    }
    offered
}

/// Whether the target has the means to take commands by another transport than RDMA.
pub fn has_other_transport() -> bool {
    let modules = names_in("/sys/module/nvmet/holders");
    modules.iter().any(|module| module != "nvmet_rdma") || !offered()[1].is_empty()
}

fn block_size(namespace: &str, path: &str) -> u64 {
    // A look at a file elsewhere would wait for its file system, which may be what hangs.
    let is_device = path.starts_with("/dev/") && read(format!("{namespace}/buffered_io")) != "1";
    let node = is_device.then(|| Path::new(path).metadata());
    let number = match node {
        Some(Ok(node)) if node.file_type().is_block_device() => node.rdev(),
        Some(Err(_)) => return 0,
        _ => return FILE_BLOCK_SIZE,
    };
    let (major, minor) = (rustix::fs::major(number), rustix::fs::minor(number));
    // A partition has its disk's queue.
    let size = |up| {
        read(format!(
            "/sys/dev/block/{major}:{minor}/{up}queue/logical_block_size"
        ))
    };
    size("").parse().or(size("../").parse()).unwrap_or(0)
}

/// The block sizes of the latest sample, by the namespace's folder and its device's path.
#[derive(Default)]
pub struct Sampler(BTreeMap<(String, String), u64>);

impl Sampler {
    pub fn look(&mut self, whole: bool, sample: &mut Sample) {
        let (known, mut exports) = (std::mem::take(&mut self.0), Vec::new());
        if !is_loaded("nvmet_rdma") {
            return;
        }
        let [by_rdma, by_other] = offered();
        for subsystem in by_rdma.union(&by_other) {
            let namespaces = format!("{CONFIG}/subsystems/{subsystem}/namespaces");
            for nsid in names_in(&namespaces) {
                let folder = format!("{namespaces}/{nsid}");
                if read(format!("{folder}/enable")) != "1" {
                    continue;
                }
                let key = (folder.clone(), read(format!("{folder}/device_path")));
                let size = known.get(&key).copied().filter(|_| !whole);
                let size = size.unwrap_or_else(|| block_size(&folder, &key.1));
                exports.push(Export {
                    disk: Disk::new(key.1.as_bytes()).text(),
                    nsid: nsid.parse().unwrap_or(0),
                    block_size: size,
                    by_rdma: by_rdma.contains(subsystem),
                    by_other: by_other.contains(subsystem),
                });
                self.0.insert(key, size);
            }
        }
        sample.put(EXPORTS, exports);
    }
}
