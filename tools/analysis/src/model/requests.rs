// SPDX-License-Identifier: GPL-2.0

//! The requests that are outstanding, in bounded memory.

use super::Waiting;
use foldhash::HashMap;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};

const MAX_REQUESTS: usize = 1 << 16;

/// A map that starts again when it is full, as the ends of some requests are never seen.
pub(crate) struct Requests<K, V>(HashMap<K, V>);

impl<K, V> Default for Requests<K, V> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<K: Eq + Hash, V> Requests<K, V> {
    /// Returns how many were dropped to make room, which the caller counts if they were requests.
    #[inline]
    pub fn add(&mut self, key: K, request: V) -> u64 {
        let dropped = match self.0.len() {
            MAX_REQUESTS.. => self.0.drain().count(),
            _ => 0,
        };
        self.0.insert(key, request);
        dropped as u64
    }
}

impl<K, V> Deref for Requests<K, V> {
    type Target = HashMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K, V> DerefMut for Requests<K, V> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl Waiting {
    /// Sums up requests that each come with the time since which it waits, and gives the oldest.
    pub(crate) fn of<R>(
        now: u64,
        requests: impl Iterator<Item = (u64, R)>,
        describe: impl FnOnce(&R) -> String,
    ) -> Option<(Self, R)> {
        let mut count = 0;
        let (since, oldest) = requests
            .inspect(|_| count += 1)
            .min_by_key(|(since, _)| *since)?;
        let waiting = Self {
            count,
            age_ns: now.saturating_sub(since),
            at_least: false,
            request: describe(&oldest),
        };
        Some((waiting, oldest))
    }
}
