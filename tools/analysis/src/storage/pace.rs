// SPDX-License-Identifier: GPL-2.0

//! Tells a slow connection from a busy one, half a second at a time.
//!
//! In a deep queue each request takes long, though they complete in quick succession. So a test
//! needs both a long latency and a long *gap*: the time for each completion, while any request was
//! outstanding.

use super::shares::PER_BYTE;
use crate::model::{AnomalyKind, Model, Slot, SlowRun, Sums};
use crate::units::{self, MILLISECOND, SECOND};

const WINDOW: u64 = SECOND / 2;
/// The mean latency and the mean gap from which a window is slow. Each byte adds to both.
pub(crate) const SLOW: (u64, u64) = (100 * MILLISECOND, 10 * MILLISECOND);
/// A window is slow too if both are this many times what they were, and the latency is this much.
const CHANGE: (u64, u64) = (10, 50 * MILLISECOND);
/// The fewest requests that a norm is taken from, and how long it holds.
const NORM: (u64, u64) = (10, 300 * SECOND);
/// The fewest slow requests that are an anomaly, and the longest pause between them.
const RUN: (u64, u64) = (3, SECOND);

/// The best recent window in which one operation was most of the work.
#[derive(Clone, Copy)]
pub(crate) struct Norm {
    time: u64,
    latency: u64,
    gap: u64,
    bytes: u64,
}

impl SlowRun {
    #[inline]
    fn add(&mut self, now: u64, request: &Sums, alone: u64) {
        if self.sums.count == 0 {
            self.start = now - alone;
        }
        self.sums.add(request);
        (self.end, self.busy) = (now, self.busy + alone);
    }

    fn is_slow(&self) -> bool {
        let allowance = self.sums.mean(self.sums.bytes).saturating_mul(PER_BYTE);
        let past = |sum, limit: u64| self.sums.mean(sum) >= limit.saturating_add(allowance);
        past(self.sums.latency, SLOW.0) && past(self.busy, SLOW.1)
    }
}

#[derive(Default)]
pub(crate) struct Pace {
    window: SlowRun,
    /// The requests of the window during which nothing else completed for as long as is slow.
    pauses: SlowRun,
    run: SlowRun,
}

impl Pace {
    /// Takes a request that has just been answered, unless it waited so long as to be a stall.
    #[inline]
    pub fn add(&mut self, now: u64, request: &Sums, stall_after: u64) -> bool {
        let alone = request.latency.min(now - self.window.end);
        self.window.end = now;
        if alone.max(request.latency.saturating_sub(request.split[0])) >= stall_after {
            return false;
        }
        self.window.add(now, request, alone);
        if alone
            >= SLOW
                .0
                .saturating_add(request.bytes.saturating_mul(PER_BYTE))
        {
            self.pauses.add(now, request, alone);
        }
        true
    }

    /// Makes a window of requests that were summed. None is known to have been outstanding for
    /// longer than all of them together.
    pub fn fill(&mut self, start: u64, end: u64, sums: Sums) {
        self.window = SlowRun {
            sums,
            before: None,
            start,
            end,
            busy: sums.latency.min(end - start),
        };
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.window.end - self.window.start >= WINDOW
    }

    pub fn count(&self) -> u64 {
        self.window.sums.count
    }

    /// Compares the window with `norm`, or makes it the norm. Returns the latency before a change.
    fn compare(&self, norm: &mut Option<Norm>) -> Option<u64> {
        let SlowRun {
            sums, end, busy, ..
        } = &self.window;
        let own = Norm {
            time: *end,
            latency: sums.mean(sums.latency),
            gap: sums.mean(*busy),
            bytes: sums.mean(sums.bytes),
        };
        let is_alike = |norm: &Norm| own.bytes / 2 <= norm.bytes && norm.bytes / 2 <= own.bytes;
        let known = norm.filter(|norm| own.time - norm.time < NORM.1 && is_alike(norm));
        if sums.count >= NORM.0 && known.is_none_or(|norm| own.latency < norm.latency) {
            *norm = Some(own);
        }
        let is_worse =
            |norm: &Norm| own.latency / CHANGE.0 >= norm.latency && own.gap / CHANGE.0 >= norm.gap;
        let changed = known.filter(|norm| own.latency >= CHANGE.1 && is_worse(norm));
        changed.map(|norm| norm.latency)
    }

    /// Tests the window. `norm` is that of the operation that was most of it, if one was.
    pub fn close(&mut self, model: &mut Model, slot: Slot, norm: Option<&mut Option<Norm>>) {
        let before = norm.and_then(|norm| self.compare(norm));
        let next = SlowRun {
            end: self.window.end,
            ..SlowRun::default()
        };
        let window = std::mem::replace(&mut self.window, next);
        let pauses = std::mem::take(&mut self.pauses);
        let SlowRun {
            sums,
            start,
            end,
            busy,
            ..
        } = match before.is_some() || window.is_slow() {
            true => window,
            false if pauses.sums.count > 0 => pauses,
            false => return,
        };
        let run = &mut self.run;
        if run.sums.count == 0 || start.saturating_sub(run.end) > RUN.1 {
            *run = SlowRun {
                start,
                ..SlowRun::default()
            };
        }
        run.sums.add(&sums);
        (run.end, run.busy, run.before) = (end, run.busy + busy, run.before.or(before));
        if run.sums.count >= RUN.0 && run.busy >= model.settings.stall_after {
            let anomaly = model.notice(
                slot,
                (AnomalyKind::Slow, ""),
                run.end - run.start,
                String::new,
            );
            anomaly.text = format!(
                "{} took {} on average.",
                units::count(run.sums.count, "request"),
                units::duration(run.sums.mean(run.sums.latency))
            );
            anomaly.ongoing = true;
            anomaly.slow = Some(run.clone().into());
        }
    }

    /// Ends the anomaly if its run has.
    pub fn observe(&self, model: &mut Model, slot: Slot) {
        let SlowRun { sums, end, .. } = &self.run;
        // Sums come only with samples.
        let known = if model.host.is_light {
            model.host.latest_sample
        } else {
            model.now
        };
        if sums.count > 0
            && known.saturating_sub(*end) > (RUN.1 + WINDOW).saturating_add(sums.mean(sums.latency))
        {
            model
                .anomalies
                .close(&model.lives[slot].subject, AnomalyKind::Slow, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Connection, Mode, Settings};

    /// Whether it is an anomaly if requests come for 3 s at each latency and gap, in milliseconds.
    fn is_anomaly(phases: &[(u64, u64)]) -> bool {
        let mut model = Model::new(Settings {
            max_connections: 1,
            stall_after: 2 * SECOND,
            mode: Mode::Health,
        });
        let slot = model.open(Connection::default()).unwrap();
        let (mut pace, mut norm) = (Pace::default(), None);
        model.now = SECOND;
        for &(latency, gap) in phases {
            let request = Sums {
                count: 1,
                latency: latency * MILLISECOND,
                ..Sums::default()
            };
            for _ in 0..3000 / gap {
                model.now += gap * MILLISECOND;
                if pace.add(model.now, &request, 2 * SECOND) && pace.is_due() {
                    pace.close(&mut model, slot, Some(&mut norm));
                }
            }
        }
        model.anomalies.len() > 0
    }

    #[test]
    fn a_deep_queue_is_slow_only_if_it_hardly_moves() {
        assert!(!is_anomaly(&[(400, 3)]));
        assert!(is_anomaly(&[(400, 20)]));
        assert!(!is_anomaly(&[(60, 60)]));
    }

    #[test]
    fn a_change_is_slow_unless_the_queue_only_grew() {
        assert!(is_anomaly(&[(2, 2), (60, 60)]));
        assert!(!is_anomaly(&[(2, 2), (256, 2)]));
    }
}
