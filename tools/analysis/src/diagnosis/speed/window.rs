// SPDX-License-Identifier: GPL-2.0

//! Finds the stretches of a job's time in which one suspect keeps standing out.

use super::job::Job;
use crate::model::{Doings, Stretch};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A suspect must stand out in this many slices, of which the job worked in so many.
const LASTING: (usize, usize) = (4, 3);
/// The most slices in a row in which it may not.
const MAX_HOLE: usize = 3;
/// One slice is noisy, so it need only show this much of what the whole stretch must.
const LENIENCY: f64 = 0.6;
/// A job has slowed if it does at most this share of what it did.
const FALL: f64 = 0.85;

/// What a job did in one stretch.
pub(super) struct Window {
    pub stretch: Stretch,
    /// For each member.
    pub doings: Vec<Option<Doings>>,
    /// The mean work in a second of those that were watched.
    pub rate: f64,
}

impl Window {
    fn new(job: &Job, stretch: Stretch) -> Self {
        let doings = Vec::from_iter(job.members.iter().map(|member| member.during(stretch)));
        let each = job.members.iter().zip(&doings);
        let work = each.filter_map(|(member, own)| Some(member.work(own.as_ref()?)));
        Self {
            stretch,
            rate: work.clone().sum::<f64>() / work.count().max(1) as f64,
            doings,
        }
    }

    /// The members for which `value` gives something, each with that.
    pub fn each(&self, value: impl Fn(&Doings) -> Option<f64>) -> Vec<(usize, f64)> {
        let all = self.doings.iter().enumerate();
        all.filter_map(|(index, own)| Some((index, value(own.as_ref()?)?)))
            .collect()
    }
}

/// What a test is given.
pub(super) struct Case<'a, 'b> {
    pub job: &'a Job<'a>,
    pub now: &'b Window,
    /// The job's best earlier time, if it has slowed since.
    pub before: Option<&'b Window>,
    /// The same, even if it has not.
    pub earlier: Option<&'b Window>,
    /// What the test's limits are multiplied by.
    pub scale: f64,
}

impl Case<'_, '_> {
    /// How many times longer a step takes than it did.
    pub fn slowdown(&self) -> Option<f64> {
        Some(self.before?.rate / self.now.rate).filter(|factor| factor.is_finite())
    }

    /// The same for one member, which need not keep pace with the others.
    pub fn slowdown_of(&self, index: usize) -> Option<f64> {
        let work = |own: &Window| Some(self.job.members[index].work(&own.doings[index]?));
        let factor = work(self.earlier?)? / work(self.now)?;
        (factor.is_finite() && factor * FALL >= 1.0).then_some(factor)
    }
}

/// The value that has this share of the others below it, or 0 if there is none.
pub(super) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut all = Vec::from_iter(values);
    let Some(last) = all.len().checked_sub(1) else {
        return 0.0;
    };
    *all.select_nth_unstable_by((share * last as f64).round() as usize, f64::total_cmp)
        .1
}

/// A job's slices, each with the best two in a row before it.
pub(super) struct Course<'a> {
    job: &'a Job<'a>,
    slices: Vec<(Window, Option<usize>)>,
    best: Vec<Window>,
}

impl<'a> Course<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let (mut slices, mut best, mut rate) = (Vec::<(Window, _)>::new(), Vec::new(), 0.0);
        for &stretch in &job.slices {
            if let [.., (first, _), (second, _)] = &slices[..] {
                if first.rate.min(second.rate) > rate {
                    rate = first.rate.min(second.rate);
                    best.push(Window::new(job, (first.stretch.0, second.stretch.1)));
                }
            }
            slices.push((Window::new(job, stretch), best.len().checked_sub(1)));
        }
        Self { job, slices, best }
    }

    fn case<'b>(&'b self, now: &'b Window, before: Option<usize>, scale: f64) -> Case<'a, 'b> {
        let before = before.map(|index| &self.best[index]);
        Case {
            job: self.job,
            now,
            earlier: before,
            before: before.filter(|own| now.rate <= own.rate * (1.0 - (1.0 - FALL) * scale)),
            scale,
        }
    }

    /// Gives `tell` each lasting stretch in which `test` keeps naming a suspect, with what it finds in the whole
    /// stretch. The longest come first.
    pub fn find<K: Ord, T>(
        &self,
        test: impl Fn(&Case<'a, '_>) -> Option<(Vec<K>, T)>,
        mut tell: impl FnMut(&Case<'a, '_>, T),
    ) {
        let mut suspects = BTreeMap::<K, Vec<usize>>::new();
        for (index, (window, before)) in self.slices.iter().enumerate() {
            let found = test(&self.case(window, *before, LENIENCY));
            for suspect in found.into_iter().flat_map(|own| own.0) {
                suspects.entry(suspect).or_default().push(index);
            }
        }
        let runs = (suspects.values()).flat_map(|own| own.chunk_by(|a, b| b - a <= MAX_HOLE + 1));
        let mut runs = Vec::from_iter(runs.filter(|run| run.len() >= LASTING.0));
        runs.sort_by_key(|run| Reverse(run.len()));
        for run in runs {
            let all = &self.slices[run[0]..=run[run.len() - 1]];
            let rates = || all.iter().map(|(own, _)| own.rate);
            if rates().filter(|&rate| rate > 0.0).count() < LASTING.1 {
                continue;
            }
            let window = Window::new(
                self.job,
                (all[0].0.stretch.0, all[all.len() - 1].0.stretch.1),
            );
            let mut case = self.case(&window, all[0].1, 1.0);
            // A job that works in bursts has not slowed between them.
            let peak = rates().skip(1).fold(0.0, f64::max);
            case.before
                .take_if(|before| peak >= (0.7 * before.rate).max(2.0 * window.rate));
            if let Some((_, found)) = test(&case) {
                tell(&case, found);
            }
        }
    }
}
