// SPDX-License-Identifier: GPL-2.0

//! What must not be concluded where events are missing.
//!
//! A failure that was seen is a fact, whatever else was lost. But a wait is concluded from the
//! absence of its end, and so a gap takes it back. One that goes on is found again, by the samples.
//! Likewise a flush is a failure only for the absence of a close.

use super::{Anomaly, Model, Test};
use crate::units::SECOND;
use trace_dat::Gap;

impl Model {
    /// Whether an event that led to the present one may be missing.
    pub fn follows_gap(&self) -> bool {
        (self.last_gap).is_some_and(|time| self.now.saturating_sub(time) <= SECOND)
    }

    /// Takes back the anomalies that the events missing in `gap`, which ends now, could refute.
    pub fn retract(&mut self, gap: Gap) {
        self.last_gap = Some(self.now);
        let limit = self.settings.stall_after;
        let spans_gap = |anomaly: &Anomaly| {
            let was_late = anomaly.start.saturating_add(limit) <= gap.since;
            anomaly.end > gap.since && !was_late
        };
        self.anomalies.retain(|anomaly| match anomaly.test {
            // Both of its ends were seen, and nothing is missing between them.
            Test::WaitedTooLong if gap.is_cut && anomaly.wait.completed => true,
            Test::Slow if gap.is_cut => true,
            Test::WaitedTooLong | Test::Standstill | Test::Slow => !spans_gap(anomaly),
            Test::Flushed => anomaly.start < gap.since,
            _ => true,
        });
    }
}
