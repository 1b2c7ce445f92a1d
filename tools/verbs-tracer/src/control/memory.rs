// SPDX-License-Identifier: GPL-2.0

//! Why memory could not be registered.

use super::codes::Reason;
use super::failure::{kind, memlock, Cause, NONE};
use super::mr::{Region, Source};
use super::query::Context;
use crate::sys::*;
use crate::util::procfs::{find_line, Mapping};
use std::ffi::c_int;
use std::io::ErrorKind;

const REMOTE_WRITES: u32 = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
/// `ib_access_writable()`.
const WRITES: u32 = REMOTE_WRITES | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;

/// Why the kernel cannot pin a mapping's pages, if it cannot.
fn unpinnable(mapping: &Mapping, writes: bool) -> Option<Reason> {
    let has = |right| mapping.rights.contains(right);
    let is_memory = ["/dev/zero", "/dev/shm/", "/dev/hugepages"];
    let is_memory = is_memory.iter().any(|name| mapping.path.starts_with(name));
    if mapping.path.starts_with("/dev/") && !is_memory {
        Some(Reason::DeviceMemory)
    } else if !has('r') && !has('w') {
        Some(Reason::Unreadable)
    } else if writes && !has('w') {
        Some(Reason::ReadOnly)
    } else {
        (writes && has('s') && mapping.on_disk).then_some(Reason::SharedFile)
    }
}

/// The first address from `start` to `end` that cannot be pinned.
fn examine_mappings(start: u64, end: u64, writes: bool) -> Option<Cause> {
    let (mut next, mut read) = (start, false);
    let found = find_line("/proc/self/maps", |line| {
        read = true;
        let mapping = Mapping::parse(line).filter(|mapping| mapping.end > next)?;
        let reason = match mapping.start > next {
            true => Some(Reason::Unmapped),
            false => unpinnable(&mapping, writes),
        };
        let cause = reason.map(|reason| reason.of(next));
        next = mapping.end;
        (cause.is_some() || next >= end).then_some(cause)
    });
    found.unwrap_or(read.then_some(Reason::Unmapped.of(next)))
}

pub fn examine(context: Context, error: c_int, region: &Region) -> Option<Cause> {
    let (access, length) = (region.access, region.length as u64);
    let unsupported = error == EOPNOTSUPP as c_int;
    let start = match region.source {
        Source::Memory(start) => start,
        Source::DmaBuf => {
            let refused = unsupported || error == EPROTONOSUPPORT as c_int;
            return refused.then_some(Reason::DmaBuf.of(NONE));
        }
        Source::Other => return None,
    };
    let end = start.saturating_add(length);
    // SAFETY: It has no preconditions.
    let page = unsafe { getpagesize() } as u64;
    let pinned = (end.div_ceil(page) - start / page).saturating_mul(page);
    let too_large = || Reason::RegionSize.above(length, context.limits()?.max_mr_size);
    match kind(error) {
        _ if access & IBV_ACCESS_ON_DEMAND != 0 => {
            unsupported.then_some(Reason::OnDemand.of(access))
        }
        ErrorKind::OutOfMemory | ErrorKind::PermissionDenied => memlock(pinned)
            .or_else(too_large)
            .or_else(|| examine_mappings(start, end, access & WRITES != 0)),
        _ if access & REMOTE_WRITES != 0 && access & IBV_ACCESS_LOCAL_WRITE == 0 => {
            Some(Reason::NoLocalWrite.of(access))
        }
        _ if length == 0 => Some(Reason::EmptyRegion.of(length)),
        _ => too_large().or_else(|| examine_mappings(start, end, access & WRITES != 0)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mappings_of_devices_and_of_files_are_told_from_memory() {
        let reason = |rest: &str, writes| {
            unpinnable(
                &Mapping::parse(&format!("1000-2000 {rest}")).unwrap(),
                writes,
            )
        };
        let file = "rw-s 00000000 08:01 12 /data/my file";
        assert_eq!(reason(file, true), Some(Reason::SharedFile));
        assert_eq!(reason(file, false), None);
        assert_eq!(reason("rw-s 00000000 00:1a 12 /dev/shm/ring", true), None);
        assert_eq!(reason("rw-p 00000000 00:00 0", true), None);
        let gpu = "rw-s 00000000 00:05 9 /dev/nvidia-uvm";
        assert_eq!(reason(gpu, false), Some(Reason::DeviceMemory));
    }
}
