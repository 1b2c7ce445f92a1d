// SPDX-License-Identifier: GPL-2.0

//! Finds the ranks that a job waits for, and what holds them up.

use super::job::Shape;
use super::window::{quantile, Case};
use crate::model::{amount, Doings};
use std::collections::{BTreeMap, BTreeSet};

/// A rank slows its job if it takes this much more of each step than it should. That makes a step a
/// seventh longer.
pub(super) const EXCESS: f64 = 0.125;
/// The fewest ranks that are compared with each other.
const MIN_LIKE: usize = 3;
/// From this many major faults in a second a process waits for its pages, and each takes so many seconds.
const PAGING: (f64, f64) = (10.0, 0.0005);
/// A rank that is busy for this much of the time sets the pace.
const SATURATED: f64 = 0.9;
/// A rank sleeps unless it wants a processor for this much of the time.
const AWAKE: f64 = 0.01;
/// A rank that is throttled for this much of the time is slow, whatever the others do.
const STIFLED: f64 = 0.5;

/// What keeps a rank from running.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Hold {
    Throttled,
    Paging,
    Blocked,
    Queued,
}

impl Hold {
    pub const ALL: [Self; 4] = [Self::Throttled, Self::Paging, Self::Blocked, Self::Queued];

    /// The share of its time for which it does.
    pub fn share(self, own: &Doings) -> f64 {
        let is_paging = own.faults_per_s >= PAGING.0;
        match self {
            Self::Throttled => own.throttled,
            Self::Paging if is_paging => own.blocked.max(own.faults_per_s * PAGING.1).min(1.0),
            Self::Blocked if !is_paging => own.blocked,
            Self::Queued => own.queued - own.throttled,
            _ => 0.0,
        }
    }

    /// What ranks are compared by. One that polls always wants a processor, so it is the share of its
    /// want that is not met which counts. A rank that only sleeps has none.
    fn pressure(self, own: &Doings) -> Option<f64> {
        let (share, running) = (self.share(own), own.running);
        match self {
            Self::Queued => (share + running >= AWAKE).then(|| share / (share + running)),
            _ => Some(share),
        }
    }

    /// By how much that must stand out. Only a few samples tell of a sleep, and processes that share
    /// processors wait for them unevenly.
    fn limit(self) -> f64 {
        match self {
            Self::Throttled => EXCESS,
            Self::Paging | Self::Blocked => 2.0 * EXCESS,
            Self::Queued => 3.0 * EXCESS,
        }
    }
}

/// The ranks at fault.
pub(super) struct Straggler {
    /// The worst first.
    pub members: Vec<usize>,
    /// The share of each step that it adds.
    pub excess: f64,
    pub hold: Option<Hold>,
    /// Those that it was compared with. Empty if that was its own past.
    pub like: Vec<usize>,
}

/// Splits the highest values from the rest at the widest gap, and returns them and that rest, both
/// from the highest down. They must be few, or at most half and all on one host.
fn split(case: &Case, mut values: Vec<(usize, f64)>) -> Option<[Vec<(usize, f64)>; 2]> {
    values.sort_by(|a, b| b.1.total_cmp(&a.1));
    let host = |own: &(usize, f64)| case.job.members[own.0].at.0;
    let together = values
        .iter()
        .take_while(|own| host(own) == host(&values[0]))
        .count();
    let is_whole_host = together < values.len()
        && !values[together..]
            .iter()
            .any(|own| host(own) == host(&values[0]));
    let most = (values.len() / 4).max(if is_whole_host { together } else { 1 });
    let gap = |count: &usize| values[count - 1].1 - values[*count].1;
    let count = (1..=most.min(values.len() / 2)).max_by(|a, b| gap(a).total_cmp(&gap(b)))?;
    let rest = values.split_off(count);
    Some([values, rest])
}

fn indexes(values: &[(usize, f64)]) -> Vec<usize> {
    values.iter().map(|own| own.0).collect()
}

/// The bytes that a member's busiest queue pair moves. In lock-step it is the same for like ranks.
fn pace(case: &Case, index: usize) -> f64 {
    let member = &case.job.members[index];
    let stretch = member.local(case.now.stretch);
    let watched = member.rank.series.sum(stretch)[amount::WATCHED];
    let each = member
        .edges
        .iter()
        .map(|edge| edge.channel.series.sum(stretch));
    each.map(|[sent, received, ..]| sent.max(received) / watched)
        .fold(0.0, f64::max)
}

/// The ranks among `values` that take longer than the others, which agree with each other.
fn among(case: &Case, values: Vec<(usize, f64)>) -> Option<Straggler> {
    let [slow, rest] = split(case, values).filter(|[a, b]| a.len() + b.len() >= MIN_LIKE)?;
    let [low, usual, high] =
        [0.1, 0.5, 0.9].map(|share| quantile(rest.iter().map(|own| own.1), share));
    let (least, excess) = (slow[slow.len() - 1].1, slow[0].1 - usual);
    let stands_out =
        least - usual >= EXCESS * case.scale && least - high >= case.scale * (high - low);
    // One that works by itself at its own pace holds nobody up.
    let keeps_pace = || {
        let usual = quantile(rest.iter().map(|own| pace(case, own.0)), 0.5);
        case.scale < 1.0 || pace(case, slow[0].0) >= usual * (1.0 - 0.6 * excess)
    };
    (stands_out && keeps_pace()).then(|| Straggler {
        members: indexes(&slow),
        excess,
        hold: None,
        like: indexes(&rest),
    })
}

/// A rank that waits for one on its own host polls meanwhile, so computing alone is compared first.
fn against_like(case: &Case) -> Option<Straggler> {
    let measures: [fn(&Doings) -> Option<f64>; 2] =
        [|own| Some(own.split?.computing), Doings::busy];
    measures.into_iter().find_map(|measure| {
        let (values, mut classes) = (case.now.each(measure), BTreeMap::<_, Vec<_>>::new());
        for &own in &values {
            classes
                .entry(case.job.members[own.0].class)
                .or_default()
                .push(own);
        }
        let is_few = |class: &Vec<_>| class.len() < MIN_LIKE && case.job.shape == Shape::Tree;
        let all = classes.values().any(is_few).then(|| values.clone());
        let found = classes
            .into_values()
            .chain(all)
            .filter_map(|class| among(case, class));
        // It holds nobody up while one of another kind never waits.
        let is_awaited = |found: &Straggler| {
            let own = case.now.doings[found.members[0]].as_ref().and_then(measure);
            values
                .iter()
                .all(|other| other.1 < SATURATED || Some(other.1) <= own)
        };
        found
            .filter(is_awaited)
            .max_by(|a, b| a.excess.total_cmp(&b.excess))
    })
}

/// The ranks whose own part of a step has grown by as much as the step has.
fn against_past(case: &Case) -> Option<Straggler> {
    let (before, factor) = case.before.zip(case.slowdown())?;
    let now = case.now.each(Doings::busy);
    let growth =
        |(index, own): (usize, f64)| Some((index, own - before.doings[index]?.busy()? / factor));
    let [slow, rest] = split(case, now.into_iter().filter_map(growth).collect())?;
    let (added, least) = (1.0 - 1.0 / factor, slow[slow.len() - 1].1);
    let is_alone = least >= (EXCESS * case.scale).max(0.6 * added) && rest[0].1 <= least / 3.0;
    (is_alone && slow.len() + rest.len() >= MIN_LIKE).then(|| Straggler {
        members: indexes(&slow),
        excess: added,
        hold: None,
        like: Vec::new(),
    })
}

/// Of the time that it would have under the pressure `usual`, the share that a rank loses.
fn loss(pressure: f64, usual: f64) -> f64 {
    (pressure - usual) / (1.0 - usual).max(0.001)
}

/// The ranks that are held up more than the others, or more than they were before the job slowed.
fn held(case: &Case, hold: Hold) -> Option<Straggler> {
    let (limit, members) = (hold.limit() * case.scale, &case.job.members);
    let mut now = case.now.each(|own| Some(hold.share(own)));
    let is_known = |index: usize| case.before.is_some() || !members[index].rank.is_guessed;
    now.retain(|own| is_known(own.0));
    now.sort_by(|a, b| b.1.total_cmp(&a.1));
    let &(worst, _) = now.first().filter(|own| own.1 >= limit)?;
    // What began while the job was watched, and has not slowed it, does no harm.
    let earlier = case.earlier.and_then(|window| window.doings[worst]);
    if case.before.is_none() && earlier.is_some_and(|own| hold.share(&own) < now[0].1 / 4.0) {
        return None;
    }
    let waits = case.now.each(Doings::waiting);
    let straggler = |slow: &[(usize, f64)], excess: f64, like: &[(usize, f64)]| {
        // If the others are all at work, they do not wait for it.
        let known = BTreeSet::from_iter(indexes(slow));
        let others = waits.iter().filter(|own| !known.contains(&own.0));
        let wait = others.map(|own| own.1).reduce(f64::max);
        (!slow.is_empty() && wait.is_none_or(|wait| wait >= excess / 3.0)).then(|| Straggler {
            members: indexes(slow),
            excess,
            hold: Some(hold),
            like: indexes(like),
        })
    };
    let mut pressures = case.now.each(|own| hold.pressure(own));
    pressures.retain(|own| is_known(own.0));
    let by_like = split(case, pressures).and_then(|[slow, rest]| {
        let (last, least) = slow[slow.len() - 1];
        let excess = loss(least, quantile(rest.iter().map(|own| own.1), 0.9));
        let share = hold.share(&case.now.doings[last]?);
        (excess.min(share) >= limit).then(|| straggler(&slow, excess.min(share), &rest))?
    });
    let by_past = || {
        // Ranks that all begin to compute or to read wait for the same processors and disks.
        let before = case
            .before
            .filter(|_| hold == Hold::Throttled || !case.job.is_whole())?;
        let rise =
            |&(index, own): &(usize, f64)| Some((index, own - hold.share(&before.doings[index]?)));
        let slow = Vec::from_iter(now.iter().filter_map(rise).filter(|own| own.1 >= limit));
        straggler(&slow, slow.first()?.1, &[])
    };
    let by_itself = || {
        let is_stifled =
            |own: &&(usize, f64)| hold == Hold::Throttled && own.1 >= STIFLED * case.scale;
        straggler(
            &Vec::from_iter(now.iter().filter(is_stifled).copied()),
            now[0].1,
            &[],
        )
    };
    by_like.or_else(by_past).or_else(by_itself)
}

/// What accounts for most of the time that a rank adds, if anything does.
fn explain(case: &Case, found: &Straggler) -> Option<Hold> {
    let (index, own) = (found.members[0], case.now.doings[found.members[0]]?);
    let like = found
        .like
        .iter()
        .filter_map(|&other| case.now.doings[other]);
    let past = case
        .before
        .and_then(|before| before.doings[index])
        .filter(|_| found.like.is_empty());
    let others = Vec::from_iter(like.chain(past));
    let more = |hold: Hold| {
        let usual = quantile(others.iter().filter_map(|other| hold.pressure(other)), 0.5);
        let loss = loss(hold.pressure(&own).unwrap_or(0.0), usual);
        // Any rank that computes more waits more for a processor that it shares.
        match hold {
            Hold::Queued if loss < hold.limit() => 0.0,
            // A few samples tell what it sleeps on, and the scheduler tells for how long.
            Hold::Paging | Hold::Blocked if loss > 0.0 && own.blocked > 0.0 => {
                let asleep = |own: &Doings| 1.0 - own.running - own.queued;
                loss.max(asleep(&own) - quantile(others.iter().map(asleep), 0.5))
            }
            _ => loss.min(hold.share(&own)),
        }
    };
    let each = Hold::ALL.into_iter().map(|hold| (hold, more(hold)));
    let (hold, most) = each.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (most >= found.excess / 2.0).then_some(hold)
}

/// The host of several ranks, or that and the index of one.
type Suspect = (usize, Option<usize>);

pub(super) fn test(case: &Case) -> Option<(Vec<Suspect>, Straggler)> {
    let explained = |found: Straggler| Straggler {
        hold: explain(case, &found),
        ..found
    };
    // A rank that is throttled may seem to wait, and its peers to compute.
    let found = held(case, Hold::Throttled)
        .or_else(|| {
            against_like(case)
                .or_else(|| against_past(case))
                .map(explained)
        })
        .or_else(|| held(case, Hold::Paging))
        .or_else(|| held(case, Hold::Blocked))
        .or_else(|| held(case, Hold::Queued).filter(|own| is_traced(case, own)))?;
    with_suspect(case, found)
}

/// Ranks that poll wait for processors unevenly whatever slows their job. So with no split of their time
/// this is the weakest evidence, and counts only where no port explains it.
pub(super) fn starved(case: &Case) -> Option<(Vec<Suspect>, Straggler)> {
    with_suspect(case, held(case, Hold::Queued)?)
}

fn is_traced(case: &Case, found: &Straggler) -> bool {
    case.job.members[found.members[0]].rank.is_traced()
}

fn with_suspect(case: &Case, found: Straggler) -> Option<(Vec<Suspect>, Straggler)> {
    let first = *found.members.iter().min()?;
    let alone = (found.members.len() == 1).then_some(first);
    Some((vec![(case.job.members[first].at.0, alone)], found))
}
