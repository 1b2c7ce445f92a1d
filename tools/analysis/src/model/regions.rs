// SPDX-License-Identifier: GPL-2.0

//! The memory regions of traced programs.

use foldhash::HashMap;
use std::collections::VecDeque;

const MAX_REGIONS: usize = 1 << 16;
/// The deregistered regions that are remembered.
const MAX_STALE: usize = 4096;

/// One of `enum ibv_access_flags`.
#[derive(Clone, Copy, Debug)]
pub struct Right(pub u32, pub &'static str);

impl Right {
    /// The right that a request needs of its peer, by its `enum ibv_wr_opcode`.
    pub fn needed_by(opcode: u8) -> Option<Self> {
        match opcode {
            0 | 1 => Some(Self(1 << 1, "IBV_ACCESS_REMOTE_WRITE")),
            4 => Some(Self(1 << 2, "IBV_ACCESS_REMOTE_READ")),
            5 | 6 => Some(Self(1 << 3, "IBV_ACCESS_REMOTE_ATOMIC")),
            _ => None,
        }
    }

    pub fn is_atomic(self) -> bool {
        self.0 == 1 << 3
    }
}

/// A number for the device, and a remote key.
type Key = (u32, u32);

/// Both are None for a memory window, of which only the key is known.
#[derive(Clone, Copy, Default)]
pub struct Region {
    pub range: Option<(u64, u64)>,
    pub access: Option<u32>,
}

/// What a request asked of the peer's memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub right: Right,
    pub rkey: u32,
    pub address: u64,
    pub bytes: u32,
}

#[derive(Clone, Default)]
pub struct Regions {
    /// Each with the time at which it was deregistered, if it was.
    known: HashMap<Key, (Region, Option<u64>)>,
    stale: VecDeque<Key>,
    /// Whether a registration may be missing.
    pub incomplete: bool,
}

impl Regions {
    pub fn register(&mut self, key: Key, region: Region) {
        if self.known.len() >= MAX_REGIONS {
            // No event tells of the regions of a program that has exited.
            (self.known, self.incomplete) = (HashMap::default(), true);
        }
        self.known.insert(key, (region, None));
    }

    /// Sets when the region was deregistered, or with None that this failed.
    pub fn deregister(&mut self, key: Key, time: Option<u64>) {
        self.known.entry(key).or_default().1 = time;
        self.stale.push_back(key);
        if self.stale.len() > MAX_STALE {
            let oldest = self.stale.pop_front().unwrap_or_default();
            if self
                .known
                .get(&oldest)
                .is_some_and(|(_, gone)| gone.is_some())
            {
                self.known.remove(&oldest);
            }
        }
    }

    /// The region with this key, and when it was deregistered if it was.
    pub fn get(&self, key: Key) -> Option<(Region, Option<u64>)> {
        self.known.get(&key).copied()
    }
}
