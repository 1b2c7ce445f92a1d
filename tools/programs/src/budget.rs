// SPDX-License-Identifier: GPL-2.0

//! Limits the time that goes to one user's events.
//!
//! The time is measured, so it includes whatever the reader's caller does with the events. It is
//! divided among the users by the slots that were read for each.

use rustix::time::{clock_gettime, ClockId};
use std::collections::BTreeMap;
use std::time::Duration;

/// How far one user may get ahead of their share. This also limits their part of one round.
const MAX_DEBT: Duration = Duration::from_millis(500);
/// More time than this for one slot went to other work, such as the kernel's events.
const MAX_SLOT_TIME: Duration = Duration::from_micros(100);

pub fn cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.try_into().unwrap_or_default()
}

pub struct Budget {
    /// The part of a processor that each user may have in the long run.
    pub share: f64,
    debts: BTreeMap<u32, Duration>,
    /// When the last round began, and the CPU time up to which users have been charged.
    began: u64,
    charged: Duration,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            share: 1.0,
            debts: BTreeMap::new(),
            began: 0,
            charged: Duration::ZERO,
        }
    }
}

impl Budget {
    /// Gives each user their share of the time since the last round.
    pub fn begin(&mut self, now: u64, cpu_time: Duration) {
        let passed = now.saturating_sub(std::mem::replace(&mut self.began, now));
        let repaid = Duration::from_nanos(passed).mul_f64(self.share);
        self.debts.retain(|_, debt| {
            *debt = debt.saturating_sub(repaid);
            !debt.is_zero()
        });
        self.charged = cpu_time;
    }

    /// Charges the CPU time since the last call, and the time that was `waited`, to the users whose
    /// `slots` were read meanwhile.
    pub fn charge(&mut self, cpu_time: Duration, waited: Duration, slots: &[(u32, u64)]) {
        let used = cpu_time.saturating_sub(std::mem::replace(&mut self.charged, cpu_time));
        let total = slots.iter().map(|(_, count)| count).sum::<u64>().max(1) as f64;
        let time = used.min(MAX_SLOT_TIME.mul_f64(total)) + waited;
        for &(user, count) in slots {
            *self.debts.entry(user).or_default() += time.mul_f64(count as f64 / total);
        }
    }

    pub fn is_spent(&self, user: u32) -> bool {
        self.debts.get(&user).is_some_and(|debt| *debt > MAX_DEBT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_user_who_takes_the_time_runs_out_and_only_until_it_is_repaid() {
        let (mut budget, second) = (Budget::default(), Duration::from_secs(1));
        budget.share = 0.1;
        budget.charge(second, Duration::ZERO, &[(1, 99_000), (2, 1000)]);
        // Most of this second was not spent on three slots.
        budget.charge(2 * second, Duration::ZERO, &[(2, 3)]);
        for (seconds, spent) in [(0, true), (4, true), (6, false)] {
            budget.begin(seconds * 1_000_000_000, 2 * second);
            assert_eq!([1, 2].map(|user| budget.is_spent(user)), [spent, false]);
        }
    }
}
