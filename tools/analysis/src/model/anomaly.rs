// SPDX-License-Identifier: GPL-2.0

//! What was noticed, before anything explains it.

use super::connection::{Connection, Kind, Subject};
use super::lives::Waiting;
use super::times::SlowRun;
use crate::units::SECOND;
use foldhash::{HashMap, HashSet};
use std::cell::Ref;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

/// Sightings that are no further apart than this are one episode.
const EPISODE_GAP: u64 = 3 * SECOND;

/// How far apart in time an error and its echo in another layer, or in a sample, may be.
pub(crate) const ECHO_WINDOW: u64 = 3 * SECOND;

/// What can be noticed, in any subsystem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum AnomalyKind {
    RequestFailed,
    /// A request was flushed while its owner still wanted it.
    Flushed,
    WaitedTooLong,
    /// Nothing moves on a connection, and something shows that it should.
    Standstill,
    /// Requests took long one after another, though none waited past the limit.
    Slow,
    /// Requests had to wait for a resource, for however short a time.
    Shortage,
    ConnectionEnded,
    /// Its owner closed a connection in good order.
    ShutDown,
    NeverConnected,
    CallFailed,
    /// The two ends of a connection that is in use disagree.
    Mismatch,
    CounterRose,
    DeviceEvent,
    /// An adapter or its link is in a worse state than it should be.
    Degraded,
    ProgramEnded,
    ProgramHalted,
    /// A thread sleeps in the kernel, on something that rests on RDMA.
    Blocked,
    /// The kernel log has a line about RDMA.
    Logged,
}

impl AnomalyKind {
    /// Whether any user of a device may have caused it.
    pub fn is_of_device(self) -> bool {
        matches!(self, Self::CounterRose | Self::Degraded | Self::Logged)
    }
}

pub(crate) type AnomalyId = (AnomalyKind, u64);

/// The longest wait of an episode.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wait {
    pub longest: Waiting,
    /// The longest time in which work was outstanding and none completed.
    pub pause: u64,
    /// Whether any of the late requests completed.
    pub completed: bool,
    /// How long it took until the server's device had acknowledged the oldest, if that was seen.
    pub delivered_after: Option<u64>,
}

/// One episode of one kind of trouble on one connection.
pub(crate) struct Anomaly {
    pub id: AnomalyId,
    pub kind: AnomalyKind,
    pub subject: Subject,
    /// The status, event or counter, as the kernel names it. It may be empty.
    pub code: String,
    pub start: u64,
    /// When it was last seen.
    pub end: u64,
    /// Whether it still holds.
    pub ongoing: bool,
    /// Whether the connection did its work again afterwards.
    pub survived: bool,
    /// How often it was seen.
    pub count: u64,
    /// By how much a counter rose, or how many requests were dropped.
    pub amount: u64,
    /// What was noticed, in a sentence.
    pub text: String,
    pub wait: Wait,
    pub slow: Option<Box<SlowRun>>,
    /// It tells [`Details`] when the anomaly is gone.
    alive: Rc<()>,
}

impl Anomaly {
    pub fn connection(&self) -> Ref<'_, Connection> {
        self.subject.get()
    }

    pub fn length(&self) -> u64 {
        self.end - self.start
    }

    pub fn overlap(&self, other: &Self) -> u64 {
        self.end
            .min(other.end)
            .saturating_sub(self.start.max(other.start))
    }

    pub fn is_near(&self, other: &Self) -> bool {
        self.start.max(other.start) <= self.end.min(other.end).saturating_add(ECHO_WINDOW)
    }
}

/// What a subsystem keeps of its anomalies, for its own rules.
pub(crate) struct Details<T> {
    all: BTreeMap<AnomalyId, (Weak<()>, T)>,
    prune_at: usize,
}

impl<T> Default for Details<T> {
    fn default() -> Self {
        Self {
            all: BTreeMap::new(),
            prune_at: 0,
        }
    }
}

impl<T> Details<T> {
    /// Those of `anomaly`, which `make` gives if there are none yet.
    pub fn entry(&mut self, anomaly: &Anomaly, make: impl FnOnce() -> T) -> &mut T {
        if self.all.len() > self.prune_at {
            self.all.retain(|_, (alive, _)| alive.strong_count() > 0);
            self.prune_at = 2 * self.all.len();
        }
        let new = || (Rc::downgrade(&anomaly.alive), make());
        &mut self.all.entry(anomaly.id).or_insert_with(new).1
    }

    pub fn set(&mut self, anomaly: &Anomaly, details: T) {
        self.all.remove(&anomaly.id);
        self.entry(anomaly, || details);
    }

    pub fn get(&self, anomaly: &Anomaly) -> Option<&T> {
        self.all.get(&anomaly.id).map(|(_, details)| details)
    }

    pub fn get_mut(&mut self, anomaly: &Anomaly) -> Option<&mut T> {
        self.all.get_mut(&anomaly.id).map(|(_, details)| details)
    }

    /// Each of the anomalies that has some.
    pub fn iter<'a>(
        &'a self,
        anomalies: &'a Anomalies,
    ) -> impl Iterator<Item = (&'a Anomaly, &'a T)> + Clone {
        (self.all.iter()).filter_map(|(id, (_, details))| Some((anomalies.all.get(id)?, details)))
    }
}

#[derive(Default)]
pub(crate) struct Anomalies {
    all: BTreeMap<AnomalyId, Anomaly>,
    /// The number of the latest episode for each connection's id, kind of anomaly and code.
    latest: HashMap<u64, BTreeMap<(AnomalyKind, String), u64>>,
    last_number: u64,
}

impl Anomalies {
    /// Counts a sighting that lasted from `start` to `end`, in a new episode or in the latest.
    pub fn notice(
        &mut self,
        subject: &Subject,
        (kind, code): (AnomalyKind, &str),
        (start, end): (u64, u64),
        text: impl FnOnce() -> String,
    ) -> &mut Anomaly {
        let own = self.latest.entry(subject.get().id).or_default();
        let number = own.entry((kind, code.to_owned())).or_default();
        let goes_on = |old: &Anomaly| old.ongoing || old.end.saturating_add(EPISODE_GAP) >= start;
        if !self.all.get(&(kind, *number)).is_some_and(goes_on) {
            self.last_number += 1;
            *number = self.last_number;
        }
        let id = (kind, *number);
        let anomaly = self.all.entry(id).or_insert_with(|| Anomaly {
            id,
            kind,
            subject: subject.clone(),
            code: code.into(),
            start,
            end,
            ongoing: false,
            survived: false,
            count: 0,
            amount: 0,
            text: text(),
            wait: Wait::default(),
            slow: None,
            alive: Rc::default(),
        });
        (anomaly.start, anomaly.end) = (anomaly.start.min(start), anomaly.end.max(end));
        (anomaly.count, anomaly.survived) = (anomaly.count + 1, false);
        anomaly
    }

    /// Changes the latest episode of each kind and code that `subject` has had.
    pub fn amend(&mut self, subject: &Subject, mut change: impl FnMut(&mut Anomaly)) {
        for (&(kind, _), &number) in self.latest.get(&subject.get().id).into_iter().flatten() {
            self.all.get_mut(&(kind, number)).map(&mut change);
        }
    }

    /// Ends the episodes of this kind that are going on, at the time `end` if one is given.
    pub fn close(&mut self, subject: &Subject, kind: AnomalyKind, end: Option<u64>) {
        self.amend(subject, |anomaly| {
            if anomaly.kind == kind && std::mem::take(&mut anomaly.ongoing) {
                anomaly.end = end.unwrap_or(anomaly.end);
            }
        });
    }

    pub fn get(&self, id: AnomalyId) -> Option<&Anomaly> {
        self.all.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Anomaly> {
        self.all.values()
    }

    /// In the order in which they were first noticed.
    pub fn of_kind(&self, kind: AnomalyKind) -> impl Iterator<Item = &Anomaly> + Clone {
        self.all
            .range((kind, 0)..=(kind, u64::MAX))
            .map(|(_, anomaly)| anomaly)
    }

    /// Those of each connection of this kind, by its id, in the order of their starts.
    pub fn by_connection(&self, kind: Kind) -> BTreeMap<u64, Vec<&Anomaly>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for anomaly in self
            .iter()
            .filter(|anomaly| anomaly.connection().kind == kind)
        {
            groups
                .entry(anomaly.connection().id)
                .or_default()
                .push(anomaly);
        }
        groups
            .values_mut()
            .for_each(|own| own.sort_by_key(|anomaly| anomaly.start));
        groups
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn remove(&mut self, ids: impl IntoIterator<Item = AnomalyId>) {
        let ids = HashSet::from_iter(ids);
        self.retain(|anomaly| !ids.contains(&anomaly.id));
    }

    pub fn retain(&mut self, keep: impl Fn(&Anomaly) -> bool) {
        self.all.retain(|_, anomaly| keep(anomaly));
        self.latest.retain(|_, own| {
            own.retain(|&(kind, _), number| self.all.contains_key(&(kind, *number)));
            !own.is_empty()
        });
    }
}
