// SPDX-License-Identifier: GPL-2.0

//! Divides a limited number of places among users.

use std::collections::BTreeMap;

/// How many places each user has, given the user of each place.
pub fn count(users: impl Iterator<Item = u32>) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::new();
    users.for_each(|user| *counts.entry(user).or_default() += 1);
    counts
}

/// The user who gives up a place when all are taken and `newcomer` wants one: whoever has the most.
/// That is the newcomer, unless another would still have as many as they.
pub fn loser(users: impl Iterator<Item = u32>, newcomer: u32) -> u32 {
    let counts = count(users.chain([newcomer]));
    let most = (counts.into_iter()).max_by_key(|&(user, count)| (count, user == newcomer));
    most.map_or(newcomer, |(user, _)| user)
}
