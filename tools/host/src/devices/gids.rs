// SPDX-License-Identifier: GPL-2.0

//! A port's GID table. sysfs has a file for each entry, and nearly all are empty.

use crate::kernel::Directory;
use crate::sample::GidAttr;
use std::collections::BTreeMap;
use std::net::Ipv6Addr;

/// The entries that are read at first: the whole table of most adapters.
const FIRST: u32 = 256;
/// The further entries that each update reads in turn.
const IN_TURN: u32 = 4;

#[derive(Default)]
pub struct Gids {
    /// The entries in use, each written as an IP address.
    pub used: BTreeMap<u32, String>,
    /// They are read when an entry changes.
    pub attrs: BTreeMap<u32, GidAttr>,
    /// The next entry to read in turn. None before the first update.
    turn: Option<u32>,
}

impl Gids {
    /// Reads one entry, and returns whether it is in use. None if there is no such entry.
    fn read(&mut self, port: &Directory, index: u32) -> Option<bool> {
        let text = port.text(format_args!("gids/{index}"))?;
        // InfiniBand's unused entries have the subnet's prefix, and no GUID after it.
        let in_use = |gid: &Ipv6Addr| gid.to_bits() as u64 != 0;
        let Some(gid) = text.parse().ok().filter(in_use) else {
            self.used.remove(&index);
            self.attrs.remove(&index);
            return Some(false);
        };
        let gid = gid.to_canonical().to_string();
        if self.used.insert(index, gid.clone()) != Some(gid) {
            let attr = |name| port.text(format_args!("gid_attrs/{name}/{index}"));
            self.attrs.remove(&index);
            self.attrs.extend(attr("ndevs").map(|interface| {
                let v2 = attr("types").is_some_and(|kind| kind.contains("v2"));
                (index, GidAttr { interface, v2 })
            }));
        }
        Some(true)
    }

    /// Reads the entries in use, the lowest free ones, which the kernel gives to new addresses, and
    /// a few of the others.
    pub fn update(&mut self, port: &Directory) {
        let Some(mut turn) = self.turn else {
            let read = (0..FIRST).map_while(|index| self.read(port, index));
            self.turn = Some(read.count() as u32);
            return;
        };
        let before: Vec<u32> = self.used.keys().copied().collect();
        for &index in &before {
            self.read(port, index);
        }
        // RoCE keeps up to two entries for default GIDs, so two free ones may come before a new one.
        let free = (0..).filter(|index| !before.contains(index));
        let unused = free.map_while(|index| self.read(port, index));
        unused.filter(|used| !used).take(3).count();
        for _ in 0..IN_TURN {
            turn = self.read(port, turn).map_or(0, |_| turn + 1);
        }
        self.turn = Some(turn);
    }
}
