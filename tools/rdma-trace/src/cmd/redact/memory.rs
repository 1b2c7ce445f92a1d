// SPDX-License-Identifier: GPL-2.0

//! Replaces memory keys and addresses. All ones means that an event gives none, and stays.

use super::key::Key;

/// An address keeps its place in a page, and so its alignment.
const PAGE_BITS: u32 = 12;
/// Nothing is mapped in the pages below 64 KiB: such a number is null, an offset or a counter.
const LOW_PAGES: u64 = 16;

/// An rkey, an lkey or a file handle's hash.
pub fn handle(key: &Key, value: u64) -> u64 {
    let is_special = |value: u64| value == 0 || value == u64::from(u32::MAX);
    key.permute(32, u64::from(value as u32), is_special)
}

/// An address that is only compared with others for equality.
pub fn pointer(key: &Key, value: u64) -> u64 {
    let is_special = |page| page < LOW_PAGES || page == u64::MAX >> PAGE_BITS;
    let page = key.permute(64 - PAGE_BITS, value >> PAGE_BITS, is_special);
    (page << PAGE_BITS) | (value % (1 << PAGE_BITS))
}

/// An address that goes with a region's key. All of one region's move by the same amount, which
/// keeps their distances. Each region has its own, so one address that is guessed betrays no other.
pub fn in_region(key: &Key, region: u64, value: u64) -> u64 {
    // A program's addresses stay far from the end of the address space.
    let pages = key.hash("region", &region.to_le_bytes()) >> (PAGE_BITS + 9);
    match value {
        u64::MAX => value,
        _ => value.wrapping_add(pages << PAGE_BITS),
    }
}
