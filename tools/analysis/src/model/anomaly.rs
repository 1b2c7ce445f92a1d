// SPDX-License-Identifier: GPL-2.0

//! What was noticed, before anything explains it.

use super::connection::{Connection, Subject};
use super::lives::Waiting;
use crate::units::SECOND;
use foldhash::{HashMap, HashSet};
use std::any::Any;
use std::cell::Ref;
use std::collections::BTreeMap;

/// Sightings that are no further apart than this are one episode.
const EPISODE_GAP: u64 = 3 * SECOND;

/// The general tests, which hold for every subsystem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Test {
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
    NeverConnected,
    CallFailed,
    /// The two ends of a connection that is in use disagree.
    Mismatch,
    CounterRose,
    DeviceEvent,
    /// A program failed, or was stopped.
    Program,
}

/// The longest wait of an episode.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wait {
    pub longest: Waiting,
    /// The longest time in which work was outstanding and none completed.
    pub pause: u64,
    /// Whether any of the late requests completed.
    pub completed: bool,
}

/// One episode in which one test held for one connection.
pub(crate) struct Anomaly {
    pub id: u64,
    pub test: Test,
    pub subject: Subject,
    /// The status, event or counter, as the kernel names it. It may be empty.
    pub cause: String,
    pub start: u64,
    /// When it was last seen.
    pub end: u64,
    /// Whether it still holds.
    pub ongoing: bool,
    /// Whether the connection did its work again afterwards.
    pub survived: bool,
    pub count: u64,
    /// What was noticed, in a sentence.
    pub text: String,
    pub wait: Wait,
    detail: Option<Box<dyn Any>>,
}

impl Anomaly {
    pub fn connection(&self) -> Ref<'_, Connection> {
        self.subject.get()
    }

    /// What the subsystem has attached for its own rules.
    pub fn detail<T: 'static>(&self) -> Option<&T> {
        self.detail.as_ref()?.downcast_ref()
    }

    pub fn detail_mut<T: 'static>(&mut self) -> Option<&mut T> {
        self.detail.as_mut()?.downcast_mut()
    }

    pub fn attach<T: 'static>(&mut self, detail: T) {
        self.detail = Some(Box::new(detail));
    }

    /// The detail, which `make` gives if there is none yet.
    pub fn detail_or<T: 'static>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        if self.detail::<T>().is_none() {
            self.attach(make());
        }
        self.detail_mut().expect("it was attached above")
    }
}

#[derive(Default)]
pub(crate) struct Anomalies {
    all: BTreeMap<u64, Anomaly>,
    /// The latest episode for each connection's id, test and cause.
    latest: HashMap<u64, BTreeMap<(Test, String), u64>>,
    last_id: u64,
}

impl Anomalies {
    /// Counts a sighting that lasted from `start` to `end`, in a new episode or in the latest.
    pub fn notice(
        &mut self,
        subject: &Subject,
        (test, cause): (Test, &str),
        (start, end): (u64, u64),
        text: impl FnOnce() -> String,
    ) -> &mut Anomaly {
        let own = self.latest.entry(subject.get().id).or_default();
        let id = own.entry((test, cause.to_owned())).or_default();
        let goes_on = |old: &Anomaly| old.ongoing || old.end.saturating_add(EPISODE_GAP) >= start;
        if !self.all.get(id).is_some_and(goes_on) {
            self.last_id += 1;
            *id = self.last_id;
        }
        let anomaly = self.all.entry(*id).or_insert_with(|| Anomaly {
            id: *id,
            test,
            subject: subject.clone(),
            cause: cause.into(),
            start,
            end,
            ongoing: false,
            survived: false,
            count: 0,
            text: text(),
            wait: Wait::default(),
            detail: None,
        });
        (anomaly.start, anomaly.end) = (anomaly.start.min(start), anomaly.end.max(end));
        (anomaly.count, anomaly.survived) = (anomaly.count + 1, false);
        anomaly
    }

    /// Changes the latest episode of each test and cause that `subject` has had.
    pub fn amend(&mut self, subject: &Subject, mut change: impl FnMut(&mut Anomaly)) {
        let own = self.latest.get(&subject.get().id);
        for anomaly in own.into_iter().flat_map(BTreeMap::values) {
            self.all.get_mut(anomaly).map(&mut change);
        }
    }

    /// Ends the episodes of this test that are going on, at the time `end` if one is given.
    pub fn close(&mut self, subject: &Subject, test: Test, end: Option<u64>) {
        self.amend(subject, |anomaly| {
            if anomaly.test == test && std::mem::take(&mut anomaly.ongoing) {
                anomaly.end = end.unwrap_or(anomaly.end);
            }
        });
    }

    /// In the order in which they were first noticed.
    pub fn iter(&self) -> impl Iterator<Item = &Anomaly> {
        self.all.values()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn remove(&mut self, ids: impl IntoIterator<Item = u64>) {
        let ids = HashSet::from_iter(ids);
        self.retain(|anomaly| !ids.contains(&anomaly.id));
    }

    pub fn retain(&mut self, keep: impl Fn(&Anomaly) -> bool) {
        self.all.retain(|_, anomaly| keep(anomaly));
        self.latest.retain(|_, own| {
            own.retain(|_, id| self.all.contains_key(id));
            !own.is_empty()
        });
    }
}
