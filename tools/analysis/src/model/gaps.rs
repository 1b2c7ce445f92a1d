// SPDX-License-Identifier: GPL-2.0

//! What must not be concluded where events are missing.
//!
//! A failure that was seen is a fact, whatever else was lost. But a wait is concluded from the
//! absence of its end, and so a gap takes it back. One that goes on is found again, by the samples.
//! Likewise a flush is a failure only for the absence of a close.

use super::{Anomaly, AnomalyKind, Model, ECHO_WINDOW};
use crate::units::SECOND;
use trace_dat::Gap;

/// Older gaps than these count as one long one.
const MAX_GAPS: usize = 64;

impl Model {
    /// Whether an event that led to the present one may be missing.
    pub fn follows_gap(&self) -> bool {
        (self.gaps.last()).is_some_and(|gap| self.now.saturating_sub(gap.1) <= SECOND)
    }

    /// Whether events are missing from about this time.
    pub fn is_near_gap(&self, time: u64) -> bool {
        let near = |&(since, until): &(u64, u64)| {
            since.saturating_sub(ECHO_WINDOW)..=until.saturating_add(ECHO_WINDOW)
        };
        self.gaps.iter().any(|gap| near(gap).contains(&time))
    }

    /// Takes back the anomalies that the events missing in `gap`, which ends now, could refute.
    pub fn retract(&mut self, gap: Gap) {
        if self.gaps.len() == MAX_GAPS {
            self.gaps[0].0 = self.gaps.remove(0).0;
        }
        self.gaps.push((gap.since, self.now));
        let limit = self.settings.stall_after;
        let spans_gap = |anomaly: &Anomaly| {
            let was_late = anomaly.start.saturating_add(limit) <= gap.since;
            anomaly.end > gap.since && !was_late
        };
        self.anomalies.retain(|anomaly| match anomaly.kind {
            // Both of its ends were seen, and nothing is missing between them.
            AnomalyKind::WaitedTooLong if gap.is_cut && anomaly.wait.completed => true,
            AnomalyKind::Slow if gap.is_cut => true,
            AnomalyKind::WaitedTooLong | AnomalyKind::Standstill | AnomalyKind::Slow => {
                !spans_gap(anomaly)
            }
            AnomalyKind::Flushed => anomaly.start < gap.since,
            _ => true,
        });
    }
}
