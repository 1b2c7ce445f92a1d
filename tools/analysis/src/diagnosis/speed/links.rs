// SPDX-License-Identifier: GPL-2.0

//! Finds the port or the link whose transfers take longer than their like.

use super::job::{Edge, Shape};
use super::ranks::{Hold, EXCESS};
use super::window::{quantile, Case};
use crate::model::{amount, Doings, Stretch};
use crate::storage::SLOW;
use crate::topology::{At, Site};
use crate::units::{MICROSECOND, SECOND};
use std::collections::{BTreeMap, BTreeSet};

/// A transfer is slow if it takes this many times as long as its like, or as it did.
const RATIO: (f64, f64) = (2.0, 4.0);
/// Or this many times as long as its like, if it is of one pair among several, and that pair has slowed.
const PAIR_RATIO: f64 = 1.4;
/// So many completions through one port are not all polled late by chance. Half as many will do if they
/// cost twice as much as a slow link must.
const MANY: f64 = 12.0;

/// Completions are sparse if there are this many sends for each, and are then sought so many columns away.
pub(super) const SPARSE: f64 = 8.0;
const MAX_MARGIN: u64 = 6;

/// One queue pair's sends in a stretch of time.
#[derive(Clone, Copy)]
pub(super) struct Transfers<'a> {
    pub from: usize,
    pub edge: &'a Edge<'a>,
    /// Their means.
    pub bytes: f64,
    pub latency: f64,
    /// All of them in a nanosecond.
    rate: f64,
    /// How many had a completion.
    timed: f64,
    /// Whether their sender was seen to wait for those. Otherwise it may have polled them long after
    /// they were over.
    is_awaited: bool,
}

impl<'a> Transfers<'a> {
    fn new(case: &Case, from: usize, edge: &'a Edge<'a>, stretch: Stretch) -> Option<Self> {
        let (member, series) = (&case.job.members[from], &edge.channel.series);
        let (stretch, width) = (member.local(stretch), series.width());
        let [sent, _, sends, ..] = series.sum(stretch);
        let watched = member.rank.series.sum(stretch)[amount::WATCHED];
        (sends > 0.0 && watched > 0.0).then_some(())?;
        // UCX asks for one completion in 64 small sends, so the nearest ones stand in.
        let widened = |columns: u64| {
            let margin = width.saturating_mul(columns);
            (
                stretch.0.saturating_sub(margin),
                stretch.1.saturating_add(margin),
            )
        };
        let around = (0..=MAX_MARGIN)
            .map(widened)
            .find(|own| series.sum(*own)[3] >= 0.5)?;
        let [_, _, all, timed, total] = series.sum(around);
        let each = (around.0 / width..around.1.div_ceil(width)).map(|at| {
            let [.., timed, total] = series.sum((at * width, (at * width).saturating_add(width)));
            total / timed
        });
        let is_sparse = timed * SPARSE < all;
        let latency = match is_sparse {
            // Of few, one that was held up by chance would decide the mean.
            true => each.fold(total / timed, f64::min),
            false => total / timed,
        };
        let times = member.rank.series.sum(around);
        let has_waited = 4.0 * times[amount::WIRE] >= (latency * timed).min(times[amount::WATCHED]);
        // Each of a few may have been polled only after the next step's computing.
        let may_be_late = is_sparse && timed < SPARSE && latency * all < times[amount::COMPUTING];
        Some(Self {
            from,
            edge,
            bytes: sent / sends,
            latency,
            rate: sends / watched,
            timed,
            is_awaited: has_waited && !may_be_late,
        })
    }

    /// Messages of up to a packet take about the same time.
    fn has_size_of(&self, other: &Self) -> bool {
        let [a, b] = [self, other].map(|own| own.bytes.max(1024.0));
        a.max(b) <= 2.0 * a.min(b)
    }

    /// Whether it stays within one device, and so is faster than any link.
    fn is_looped(&self) -> bool {
        self.edge.near.is_some() && self.edge.near == self.edge.far
    }

    pub fn ends(&self) -> [Option<Point>; 2] {
        let far = (self.edge.far.map(Point::Device)).or(self.edge.site.map(Point::Site));
        match self.is_looped() {
            true => [Some(self.from), self.edge.to].map(|own| own.map(Point::Member)),
            false => [self.edge.near.map(Point::Device), far],
        }
    }
}

/// One end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Point {
    Device(At),
    Site(Site),
    Member(usize),
}

/// What the slow transfers were compared with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Norm {
    Like,
    Past,
    /// What no healthy link takes.
    Limit,
}

pub(super) struct SlowLink<'a> {
    /// Those that cost most.
    pub worst: Transfers<'a>,
    /// The port that all slow transfers pass, if they lead to several others.
    pub port: Option<Point>,
    pub usual: (Norm, f64),
    /// The share of each step that it adds.
    pub excess: f64,
}

/// The share of its time for which a rank is throttled, pages or is blocked.
fn halted(own: &Doings) -> f64 {
    let holds = [Hold::Throttled, Hold::Paging, Hold::Blocked];
    holds.iter().map(|hold| hold.share(own)).sum()
}

/// The share of the job's time that these transfers add by taking longer than `usual`. A completion is
/// also late if a rank at either end is late to poll, or to post a receive.
fn cost(case: &Case, own: &Transfers, usual: f64, (usual_own, least_wait): (f64, f64)) -> f64 {
    let lateness = |index: usize| {
        let doings = case.now.doings[index]?;
        let own = doings.split.filter(|_| case.job.shape != Shape::Pairs);
        Some(own.map_or(0.0, |split| (split.own() - usual_own).max(0.0)) + halted(&doings))
    };
    let late = [Some(own.from), own.edge.to]
        .into_iter()
        .flatten()
        .filter_map(lateness);
    let wait = case.now.doings[own.from]
        .and_then(|own| own.waiting())
        .unwrap_or(0.0);
    let added = ((own.latency - usual) * own.rate).min(1.0 - usual / own.latency);
    (added - late.fold(0.0, f64::max)).min(wait).min(least_wait)
}

fn against_like<'a>(case: &Case, all: &[Transfers<'a>], times: (f64, f64)) -> Option<SlowLink<'a>> {
    // Of each size, the one that takes longest is the only candidate.
    let mut candidates = Vec::<Transfers>::new();
    for own in all.iter().filter(|own| own.is_awaited) {
        match candidates.iter_mut().find(|other| own.has_size_of(other)) {
            Some(other) if own.latency > other.latency => *other = *own,
            Some(_) => {}
            None => candidates.push(*own),
        }
    }
    let examine = |worst: Transfers<'a>| {
        let has_slowed = case.job.shape == Shape::Pairs && case.slowdown_of(worst.from).is_some();
        let ratio = 1.0 + (if has_slowed { PAIR_RATIO } else { RATIO.0 } - 1.0) * case.scale;
        let like = Vec::from_iter(all.iter().filter(|own| own.has_size_of(&worst)));
        let fastest = quantile(like.iter().map(|own| own.latency), 0.2);
        let limit = (fastest * ratio).max((fastest * worst.latency).sqrt());
        let slow = Vec::from_iter(
            like.iter()
                .filter(|own| own.is_awaited && own.latency >= limit),
        );
        let ends = worst.ends();
        let peers = |end: &Option<Point>| {
            let through = slow
                .iter()
                .map(|own| own.ends())
                .filter(|own| own.contains(end));
            BTreeSet::from_iter(through.flatten()).len()
        };
        let port = ends
            .into_iter()
            .filter(|end| peers(end) > 2)
            .max_by_key(peers)
            .flatten();
        let is_suspect = |own: &Transfers| match port {
            Some(_) => own.ends().contains(&port),
            None => own.ends().iter().all(|end| ends.contains(end)),
        };
        let others = Vec::from_iter(like.iter().filter(|own| !is_suspect(own)));
        let usual = quantile(others.iter().map(|own| own.latency), 0.2);
        let awaited = others.iter().filter(|own| own.is_awaited);
        let high = quantile(awaited.map(|own| own.latency), 0.9).max(usual);
        let timed: f64 = slow
            .iter()
            .filter(|own| is_suspect(own))
            .map(|own| own.timed)
            .sum();
        let is_chance = case.scale >= 1.0 && timed < 1.5 && worst.latency < SLOW.0 as f64;
        // Among pairs, a deeper queue takes longer too, but carries no less.
        let is_deeper = case.job.shape == Shape::Pairs
            && worst.rate > 0.85 * quantile(others.iter().map(|own| own.rate), 0.5);
        let stands_out = !others.is_empty() && worst.latency >= high * ratio;
        (stands_out && !is_chance && !is_deeper).then(|| SlowLink {
            worst,
            port,
            usual: (Norm::Like, usual),
            excess: (slow.iter().filter(|own| is_suspect(own)))
                .map(|own| cost(case, own, usual, times))
                .fold(0.0, f64::max),
        })
    };
    candidates
        .into_iter()
        .filter_map(examine)
        .max_by(|a, b| a.excess.total_cmp(&b.excess))
}

/// Where no like is faster, the transfers are held against their past, and against any healthy link's.
fn by_themselves<'a>(
    case: &Case,
    all: &[Transfers<'a>],
    times: (f64, f64),
) -> Option<SlowLink<'a>> {
    let examine = |own: &Transfers<'a>| {
        let past = case
            .before
            .and_then(|before| Transfers::new(case, own.from, own.edge, before.stretch));
        let past = past.filter(|past| {
            // A busy processor delays a software device's completions by about a millisecond.
            own.has_size_of(past) && own.latency >= RATIO.1 * past.latency.max(SLOW.1 as f64 / 4.0)
        });
        let allowance = own.bytes * MICROSECOND as f64;
        let is_slow =
            own.latency >= SLOW.0 as f64 + allowance && 1.0 / own.rate >= SLOW.1 as f64 + allowance;
        let usual = (past.map(|past| (Norm::Past, past.latency)))
            .or(is_slow.then_some((Norm::Limit, allowance)))?;
        (own.is_awaited && own.latency < SECOND as f64 * 2.0).then(|| SlowLink {
            worst: *own,
            port: None,
            usual,
            excess: cost(case, own, usual.1, times),
        })
    };
    let found = Vec::from_iter(all.iter().filter_map(examine));
    // The first stands for all, so that each slice has the same suspect.
    let most = found.iter().map(|own| own.excess).fold(0.0, f64::max);
    found.into_iter().find(|own| own.excess >= most / 2.0)
}

/// The one port through which no transfer was ever fast, with no cost. A completion that is polled late only
/// makes a transfer seem longer, so even those that nobody waited for bound a link's speed.
fn never_fast<'a>(all: &[Transfers<'a>]) -> Option<SlowLink<'a>> {
    let busiest = all.iter().max_by(|a, b| a.rate.total_cmp(&b.rate))?;
    let like = Vec::from_iter(all.iter().filter(|own| own.has_size_of(busiest)));
    let usual = quantile(like.iter().map(|own| own.latency), 0.2);
    let mut fastest = BTreeMap::<Point, &Transfers>::new();
    for own in like {
        for end in own.ends().into_iter().flatten() {
            let best = fastest.entry(end).or_insert(own);
            if own.latency < best.latency {
                *best = own;
            }
        }
    }
    fastest.retain(|_, own| own.latency >= RATIO.1 * usual);
    let (port, &worst) = fastest.pop_first().filter(|_| fastest.is_empty())?;
    Some(SlowLink {
        worst,
        port: Some(port),
        usual: (Norm::Like, usual),
        excess: 0.0,
    })
}

/// A rank's place in its job may make it poll late every time. That is no excuse where all are alike.
fn never_fast_among_like<'a>(
    case: &Case,
    all: &[Transfers<'a>],
    times: (f64, f64),
) -> Option<SlowLink<'a>> {
    let (found, members) = (never_fast(all)?, &case.job.members);
    let through = all.iter().filter(|own| own.ends().contains(&found.port));
    let excess = cost(case, &found.worst, found.usual.1, times);
    let least = if excess >= 2.0 * EXCESS {
        MANY / 2.0
    } else {
        MANY
    };
    let is_chance = case.scale >= 1.0 && through.map(|own| own.timed).sum::<f64>() < least;
    let is_even = members.iter().all(|own| own.class == members[0].class);
    (is_even && case.job.is_whole() && case.job.shape != Shape::Pairs && !is_chance)
        .then_some(SlowLink { excess, ..found })
}

/// All that the job's queue pairs sent over its links.
fn transfers<'a>(case: &Case<'a, '_>) -> Vec<Transfers<'a>> {
    let members = case.job.members.iter().enumerate();
    let edges =
        members.flat_map(|(index, member)| member.edges.iter().map(move |edge| (index, edge)));
    let all = edges.filter_map(|(from, edge)| Transfers::new(case, from, edge, case.now.stretch));
    let mut all = Vec::from_iter(all);
    if !all.iter().all(Transfers::is_looped) {
        all.retain(|own| !own.is_looped());
    }
    all
}

pub(super) fn test<'a>(case: &Case<'a, '_>) -> Option<(Vec<Point>, SlowLink<'a>)> {
    let all = transfers(case);
    let own = Vec::from_iter(case.now.each(Doings::busy).iter().map(|own| own.1));
    let is_pairs = case.job.shape == Shape::Pairs;
    // No link slows a job whose busiest rank never waits.
    let busiest = own
        .iter()
        .copied()
        .filter(|_| !is_pairs)
        .fold(0.0, f64::max);
    let times = (quantile(own, 0.5), 1.0 - busiest);
    let costs = |found: &SlowLink| found.excess >= EXCESS * case.scale;
    let by_port = never_fast_among_like(case, &all, times);
    let port = by_port.as_ref().and_then(|own| own.port);
    let mut found = (against_like(case, &all, times).filter(costs))
        .or_else(|| by_themselves(case, &all, times).filter(|own| !is_pairs && costs(own)))
        .or(by_port.filter(costs))?;
    // The port's other links may be just as slow, though nobody waited for them.
    let is_end = found.worst.ends().contains(&port);
    found.port = found.port.or(port.filter(|_| is_end));
    let ends = found
        .port
        .map_or(found.worst.ends(), |port| [Some(port), None]);
    Some((ends.into_iter().flatten().collect(), found))
}

/// A whole job has slowed and carries less, though no rank takes longer over its own part of a step.
/// The time then goes to transfers, even where too few of them are timed to tell which.
pub(super) fn all_wait(case: &Case) -> Option<(Vec<()>, ())> {
    let (before, factor) = case.before.zip(case.slowdown())?;
    let added = 1.0 - 1.0 / factor;
    let waits_longer = |(now, past): (&Option<Doings>, &Option<Doings>)| {
        let (now, past) = (now.as_ref()?, past.as_ref()?);
        let growth = now.busy()? - past.busy()? / factor;
        let has_less = now.bytes_per_s <= past.bytes_per_s * (1.0 - added / 2.0);
        // One that polls seems to wait for its peer while it waits for a processor. A lack of those
        // would show in its computing, if it has enough of that.
        let has_processor = now.queued < added || past.busy()? >= 2.0 * EXCESS;
        Some(has_less && growth.max(halted(now)) <= added / 3.0 && has_processor)
    };
    // Ranks that work in turns each add little to a step when they all compute for longer.
    let [now, past] = [case.now, before].map(|window| {
        let each = window.each(Doings::busy);
        each.iter().map(|own| own.1).sum::<f64>()
    });
    let is_same = now * factor <= past * (1.0 + (factor - 1.0) / 3.0);
    let mut each = case.now.doings.iter().zip(&before.doings);
    (case.job.is_whole() && is_same && each.all(|own| waits_longer(own) == Some(true)))
        .then(|| (vec![()], ()))
}

/// Where all ranks wait, the port that shows it, or else the job's only link.
pub(super) fn locate<'a>(case: &Case<'a, '_>) -> Option<SlowLink<'a>> {
    let all = transfers(case);
    let only_link = || {
        let ends = BTreeSet::from_iter(all.iter().flat_map(Transfers::ends));
        let worst = *(all.iter()).max_by(|a, b| a.latency.total_cmp(&b.latency))?;
        let past = Transfers::new(case, worst.from, worst.edge, case.before?.stretch)?;
        (ends.len() == 2 && past.latency < worst.latency).then_some(SlowLink {
            worst,
            port: None,
            usual: (Norm::Past, past.latency),
            excess: 0.0,
        })
    };
    Some(SlowLink {
        excess: 1.0 - 1.0 / case.slowdown()?,
        ..never_fast(&all).or_else(only_link)?
    })
}
