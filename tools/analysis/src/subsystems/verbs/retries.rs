// SPDX-License-Identifier: GPL-2.0

//! The sends that a full queue refused, whose programs keep trying. Their waits begin at the first try.

use crate::units::MILLISECOND;

const MAX_SENDS: usize = 16;

/// A `wr_id` that was not tried again within this time has been given up, and may be used anew.
const MAX_PAUSE: u64 = 200 * MILLISECOND;

struct Tries {
    wr_id: u64,
    first: u64,
    last: u64,
}

#[derive(Default)]
pub struct Retries(Vec<Tries>);

impl Retries {
    pub fn refuse(&mut self, wr_id: u64, now: u64) {
        let first = self.take(wr_id, now);
        if self.0.len() == MAX_SENDS {
            self.0.remove(0);
        }
        self.0.push(Tries {
            wr_id,
            first,
            last: now,
        });
    }

    /// When the send that was tried or posted at `time` was first tried.
    #[inline]
    pub fn take(&mut self, wr_id: u64, time: u64) -> u64 {
        let known = self.0.iter().position(|own| own.wr_id == wr_id);
        let tries = known.map(|at| self.0.remove(at));
        let recent = tries.filter(|own| own.last.saturating_add(MAX_PAUSE) >= time);
        recent.map_or(time, |own| own.first.min(time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unbroken_run_of_tries_counts() {
        let mut retries = Retries::default();
        for time in (1..=30).map(|tenth| tenth * 100 * MILLISECOND) {
            retries.refuse(7, time);
        }
        retries.refuse(8, 0);
        let posted = 3100 * MILLISECOND;
        assert_eq!(retries.take(7, posted), 100 * MILLISECOND);
        assert_eq!(retries.take(7, posted), posted);
        assert_eq!(retries.take(8, posted), posted);
    }
}
