// SPDX-License-Identifier: GPL-2.0

//! What is known of one server, and the anomalies of its RPCs and connections.

use super::outage::{Outages, Recovery};
use super::rpcs::Rpc;
use super::sampler::RpcQueue;
use super::status::{self, Answer, ETIMEDOUT, INTERRUPTED};
use crate::decode::Provider;
use crate::model::{AnomalyKind, Details, Model, Severity, Slot, Split, Subject, Waiting};
use crate::storage::{self, Profiler, Request};
use crate::units::{self, duration, errno, SECOND};
use serde::Serialize;
use std::collections::{BTreeMap, VecDeque};

/// The recoveries that are kept whole, for each server: the first and the latest.
const MAX_RECOVERIES: usize = 32;
/// The client asks again within this time when it was told to wait: NFS4_POLL_RETRY_MAX, and more.
const MAX_BACKOFF: u64 = 20 * SECOND;
/// The client tries to connect again within this time: RPCRDMA_MAX_REEST_TO, and more.
const MAX_RECONNECT_DELAY: u64 = 35 * SECOND;

/// The outages of an episode that have been mended, or given up.
#[derive(Clone, Default)]
pub struct Breaks {
    pub first: Option<Recovery>,
    pub count: u64,
    pub down: u64,
    pub mrs: u64,
    pub flushes: u64,
    pub reasons: BTreeMap<String, u64>,
    /// Whether the last ended with the transport, and not with a new connection.
    pub abandoned: bool,
}

impl Breaks {
    pub fn add(&mut self, later: &Self) {
        self.first = self.first.take().or_else(|| later.first.clone());
        (self.count, self.down) = (
            self.count + later.count,
            self.down.saturating_add(later.down),
        );
        (self.mrs, self.flushes) = (
            self.mrs.saturating_add(later.mrs),
            self.flushes + later.flushes,
        );
        self.abandoned = later.abandoned;
        for (reason, times) in later
            .reasons
            .iter()
            .take(MAX_RECOVERIES.saturating_sub(self.reasons.len()))
        {
            *self.reasons.entry(reason.clone()).or_default() += times;
        }
    }
}

/// What is kept of an anomaly. Each kind of anomaly has a use for one member.
#[derive(Default)]
pub struct Episode {
    pub breaks: Breaks,
    pub shortages: Shortages,
    pub attempts: Option<Attempts>,
    pub failed: Option<Failed>,
    pub late: Late,
}

/// The shortages of MRs of an episode.
#[derive(Default)]
pub struct Shortages {
    pub count: u64,
    pub misses: u64,
    pub waited: u64,
    pub longest: u64,
    pub failed_allocations: u64,
}

/// The failed attempts to connect of an episode.
pub struct Attempts {
    pub error: i64,
    pub count: u64,
    /// Whether the server had been reached before.
    pub reached: bool,
}

/// The first RPC of an episode that failed.
pub struct Failed {
    pub status: i64,
    /// Whether the server said so, as opposed to the client giving up.
    pub answered: bool,
}

/// What was known of the oldest RPC of a long wait.
#[derive(Clone, Default)]
pub struct Late {
    /// The most that were late at one time.
    pub count: u64,
    pub sampled: Option<RpcQueue>,
    /// Its RPC client, and the thread that submitted it.
    pub waiter: Option<(u32, Option<u32>)>,
    /// The status with which the server kept putting it off.
    pub deferred: Option<i64>,
}

/// What happened to the memory regions of one server's connections.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Regions {
    pub peer: String,
    pub created: u64,
    pub failed_allocations: u64,
    pub starvations: u64,
    pub misses: u64,
    pub starved_ns: u64,
    pub longest_starvation_ns: u64,
    pub recoveries: u64,
    pub recovered_mrs: u64,
    pub down_ns: u64,
    /// The first recovery and the latest ones.
    pub history: VecDeque<Recovery>,
}

/// The server has been telling the client to try a request again later.
pub struct Deferral {
    pub request: String,
    pub status: i64,
    pub since: u64,
    pub latest: u64,
}

/// The latest event of a kind that both the module and the kernel have. A session enables only one
/// of the two, but another program's recording may hold both.
#[derive(Default)]
pub struct Twin(Option<(u64, Provider)>);

impl Twin {
    /// Whether the other provider has just told the same.
    pub fn repeats(&mut self, now: u64, provider: Provider) -> bool {
        let is_twin =
            |(time, other): (u64, Provider)| other != provider && now - time < SECOND / 10;
        let repeats = self.0.is_some_and(is_twin);
        self.0 = (!repeats).then_some((now, provider));
        repeats
    }
}

#[derive(Default)]
pub struct Twins {
    pub created: Twin,
    starved: Twin,
}

pub struct Server {
    pub slot: Slot,
    pub subject: Subject,
    pub profiler: Profiler,
    pub episodes: Details<Episode>,
    pub regions: Regions,
    pub outages: Outages,
    pub starving_since: Option<u64>,
    /// How often a request has found no MR since then, by the kernel's own events.
    pub misses: u64,
    pub twins: Twins,
    /// When the latest Send that the client's own events show was posted and acknowledged.
    pub last_send: (u64, u64),
    /// The same of the queue pairs below, as it was at the latest sample.
    sampled_send: Option<(u64, u64)>,
    /// Whether it has been seen to be connected.
    pub reached: bool,
    /// When an attempt to connect last failed.
    last_attempt: Option<u64>,
    pub deferral: Option<Deferral>,
    /// The answers that put a request off, and that the light mode's sums have yet to count.
    pub deferrals: u64,
    /// The same of the RPCs that the client gave up.
    pub given_up: u64,
    pub sampled: Option<RpcQueue>,
    /// The open RPCs that the latest sample had no room for.
    pub unlisted: u64,
}

impl Server {
    pub fn new(slot: Slot, subject: Subject, peer: String) -> Self {
        Self {
            slot,
            subject,
            profiler: Profiler::default(),
            episodes: Details::default(),
            regions: Regions {
                peer,
                ..Regions::default()
            },
            outages: Outages::default(),
            starving_since: None,
            misses: 0,
            twins: Twins::default(),
            last_send: (0, 0),
            sampled_send: None,
            reached: false,
            last_attempt: None,
            deferral: None,
            deferrals: 0,
            given_up: 0,
            sampled: None,
            unlisted: 0,
        }
    }

    pub fn shortage(&mut self, model: &mut Model, age: u64) -> &mut Shortages {
        let text = || "The client ran out of memory regions (MRs).".into();
        let anomaly = model.notice(self.slot, (AnomalyKind::Shortage, ""), age, text);
        &mut self.episodes.entry(anomaly, Episode::default).shortages
    }

    /// Counts a shortage that has ended after `wait`.
    pub fn starved(&mut self, model: &mut Model, wait: u64, misses: u64, provider: Provider) {
        if self.twins.starved.repeats(model.now, provider) {
            return;
        }
        let regions = &mut self.regions;
        regions.starvations += 1;
        regions.misses = regions.misses.saturating_add(misses);
        regions.starved_ns = regions.starved_ns.saturating_add(wait);
        regions.longest_starvation_ns = regions.longest_starvation_ns.max(wait);
        let sums = self.shortage(model, wait);
        (sums.count, sums.misses) = (sums.count + 1, sums.misses.saturating_add(misses));
        (sums.waited, sums.longest) = (sums.waited.saturating_add(wait), sums.longest.max(wait));
        self.stop_starving(model);
        model.mark(self.slot, wait, Some(Severity::Warning), || {
            format!("out of MRs for {}", duration(wait))
        });
    }

    pub fn stop_starving(&mut self, model: &mut Model) {
        self.misses = 0;
        if self.starving_since.take().is_some() {
            model.anomalies.close(
                &model.lives[self.slot].subject,
                AnomalyKind::Shortage,
                Some(model.now),
            );
        }
    }

    pub fn attempt_failed(&mut self, model: &mut Model, error: i64, age: u64) {
        let text = || format!("The client cannot connect: {}.", errno(error));
        // The episode may have been closed, if the RPC that waits for these attempts was not seen.
        let is_recent = |last| model.now - last <= MAX_RECONNECT_DELAY;
        if self.reached && self.last_attempt.is_some_and(is_recent) {
            let subject = &model.lives[self.slot].subject;
            model.anomalies.amend(subject, |anomaly| {
                anomaly.ongoing |= anomaly.kind == AnomalyKind::NeverConnected && !anomaly.survived;
            });
        }
        let anomaly = model.notice(self.slot, (AnomalyKind::NeverConnected, ""), age, text);
        let (reached, now) = (self.reached, anomaly.end);
        anomaly.ongoing = true;
        let attempts = self
            .episodes
            .entry(anomaly, Episode::default)
            .attempts
            .get_or_insert(Attempts {
                error,
                count: 0,
                reached,
            });
        // Each RPC that waited for an attempt tells of it too.
        if self
            .last_attempt
            .replace(now)
            .is_none_or(|last| now - last > SECOND / 10)
        {
            attempts.count += 1;
            // An RPC that gives up says less than an attempt that failed.
            if error != ETIMEDOUT {
                attempts.error = error;
            }
            model.lives[self.slot].recent.errors += 1;
            model.mark(self.slot, 0, Some(Severity::Error), || {
                format!("cannot connect: {}", errno(error))
            });
        }
    }

    /// Counts an outage that has ended: with a new connection if `mended`, or else with the mount.
    pub fn count_outage(&mut self, model: &mut Model, mut recovery: Recovery, mended: bool) {
        recovery.reason = recovery.explain().0;
        let (down, subject) = (recovery.duration_ns, model.lives[self.slot].subject.clone());
        let end = recovery.time_ns.saturating_add(down);
        model
            .timeline
            .mark(end, down, &subject, Some(Severity::Error), || {
                let mrs = match recovery.mrs {
                    0 => String::new(),
                    mrs => format!(", {} replaced", units::count(mrs, "MR")),
                };
                format!(
                    "disconnected for {}{mrs}: {}",
                    duration(down),
                    recovery.reason
                )
            });
        let traffic = &mut model.lives[self.slot].recent;
        (traffic.errors, traffic.flushes) =
            (traffic.errors + 1, traffic.flushes + recovery.flushes);

        let text = || "The connection broke.".into();
        let anomaly = model.anomalies.notice(
            &subject,
            (AnomalyKind::ConnectionEnded, ""),
            (recovery.time_ns, end),
            text,
        );
        anomaly.ongoing = false;
        self.episodes
            .entry(anomaly, Episode::default)
            .breaks
            .add(&Breaks {
                first: Some(recovery.clone()),
                count: 1,
                down,
                mrs: recovery.mrs,
                flushes: recovery.flushes,
                reasons: [(recovery.reason.clone(), 1)].into(),
                abandoned: !mended,
            });
        if mended {
            let regions = &mut self.regions;
            regions.recoveries += 1;
            regions.recovered_mrs = regions.recovered_mrs.saturating_add(recovery.mrs);
            regions.down_ns = regions.down_ns.saturating_add(down);
            if regions.history.len() == MAX_RECOVERIES {
                regions.history.remove(1);
            }
            regions.history.push_back(recovery);
        }
    }

    /// Names an RPC as in flight at the breaks that came since it was first sent, and at which no
    /// sample had yet shown one.
    #[cold]
    pub fn was_in_flight(&mut self, model: &mut Model, rpc: &Rpc) {
        let name = |outage: &mut Recovery| {
            if outage.requests.is_none()
                && rpc.first_sent.is_some_and(|sent| sent <= outage.time_ns)
            {
                outage.requests = Some((format!("the {}", rpc.describe()), rpc.bytes));
            }
        };
        self.outages.open.iter_mut().for_each(name);
        model.anomalies.amend(&self.subject, |anomaly| {
            let episode = self.episodes.get_mut(anomaly);
            episode.and_then(|own| own.breaks.first.as_mut()).map(name);
        });
    }

    #[inline]
    pub fn end_rpc(&mut self, model: &mut Model, client: u32, rpc: &Rpc, status: i64) {
        let slot = self.slot;
        let latency = model.now - rpc.origin.map_or(rpc.start, |origin| origin.time);
        let waited = model.now - rpc.waits_since(model.lives[slot].last_done.1);
        let error = rpc
            .error
            .or(Some(status).filter(|status| INTERRUPTED.contains(status)));
        if let Some(anomaly) = model.took(slot, waited, error.is_none(), || rpc.describe()) {
            let delivered = rpc.delivered.map(|time| time.saturating_sub(rpc.start));
            anomaly.wait.delivered_after = anomaly.wait.delivered_after.or(delivered);
            let late = &mut self.episodes.entry(anomaly, Episode::default).late;
            late.waiter
                .get_or_insert((client, rpc.origin.map(|origin| origin.thread)));
        }
        match error {
            Some(error) if INTERRUPTED.contains(&error) => model.lives[slot].recent.flushes += 1,
            Some(error) if rpc.sent.is_none() && !self.reached => {
                self.attempt_failed(model, error, latency);
                model.anomalies.close(
                    &model.lives[slot].subject,
                    AnomalyKind::NeverConnected,
                    None,
                );
            }
            Some(error) => {
                let failed = (rpc.describe(), model.now - rpc.start);
                self.rpc_failed(model, failed, error, rpc.is_denied())
            }
            None => {
                model.lives[slot].recent.count(rpc.bytes);
                if let Some(operation) = rpc.name {
                    let request = Request {
                        operation,
                        bytes: rpc.bytes,
                        latency,
                        split: self.split(model, rpc, latency),
                        error: status < 0,
                        thread: rpc.origin.map(|origin| origin.thread),
                        mount: Some(client),
                        inode: rpc.origin.and_then(|origin| origin.inode),
                    };
                    self.profiler.add(model, slot, &request);
                    model.succeeded(slot, latency, rpc.bytes, || rpc.name());
                }
                if status < 0 || self.deferral.is_some() {
                    self.answered(model, rpc, status);
                }
            }
        }
    }

    pub fn rpc_failed(
        &mut self,
        model: &mut Model,
        (request, latency): (String, u64),
        status: i64,
        answered: bool,
    ) {
        let cause = format!("errno {}", status.unsigned_abs());
        let text = match answered {
            true => format!(
                "The server failed the {request}: {}.",
                status::failure(status)
            ),
            false => format!(
                "The client gave up on the {request}: {}.",
                status::failure(status)
            ),
        };
        let anomaly = model.failed(
            self.slot,
            (AnomalyKind::RequestFailed, &cause),
            latency,
            text,
        );
        self.episodes
            .entry(anomaly, Episode::default)
            .failed
            .get_or_insert(Failed { status, answered });
    }

    #[cold]
    fn answered(&mut self, model: &mut Model, rpc: &Rpc, status: i64) {
        let name = rpc.name();
        let answer = status::answer(status, || status::moves_data(&name));
        if answer == Answer::TryLater {
            let deferral = self.deferral.get_or_insert(Deferral {
                request: name,
                status,
                since: rpc.start,
                latest: 0,
            });
            deferral.latest = model.now;
        } else if let Some(deferral) = self.deferral.take_if(|deferral| deferral.request == name) {
            let request = || deferral.request.clone();
            if let Some(anomaly) = model.took(self.slot, model.now - deferral.since, true, request)
            {
                self.episodes.entry(anomaly, Episode::default).late.deferred =
                    Some(deferral.status);
            }
        }
        if answer == Answer::Failure {
            self.rpc_failed(model, (rpc.describe(), model.now - rpc.start), status, true);
        }
    }

    #[inline]
    fn split(&self, model: &Model, rpc: &Rpc, latency: u64) -> Split {
        let sent = rpc.sent.map_or(model.now, |(_, time)| time);
        let flight = rpc.replied.unwrap_or(model.now).saturating_sub(sent);
        // Recordings of the first release have only the queue pairs' sends, which are dear to find.
        let send = match self.last_send {
            (0, _) if flight >= SECOND / 100 => self.latest_sends(model).into_iter().max(),
            (0, _) => self.sampled_send,
            own => Some(own),
        };
        let wire = send.map(|(posted, done)| (done - posted) << u32::from(rpc.is_fetched));
        storage::client_split(latency, flight, rpc.bytes, wire)
    }

    /// When the latest send of the client, and of each queue pair below, was posted and acknowledged.
    fn latest_sends(&self, model: &Model) -> Vec<(u64, u64)> {
        let mut sends = storage::round_trip_below(model, self.slot);
        sends.push(self.last_send);
        sends.retain(|&(posted, _)| posted != 0);
        sends
    }

    /// When the server's device had acknowledged all that was posted by the time `sent`.
    fn delivered(&self, model: &Model, sent: u64) -> Option<u64> {
        let sends = self.latest_sends(model).into_iter();
        sends
            .filter(|&(posted, _)| posted >= sent)
            .map(|(_, done)| done)
            .min()
    }

    /// Tells the model of the traced RPCs, or of the sampled ones.
    pub fn look(
        &mut self,
        model: &mut Model,
        mut oldest: Option<(u32, &mut Rpc)>,
        (count, late): (u64, u64),
    ) {
        let waiter = oldest
            .as_ref()
            .map(|(client, rpc)| (*client, rpc.origin.map(|origin| origin.thread)));
        let mut rpc = oldest.take().map(|(_, rpc)| rpc);
        let now = model.now;
        self.profiler.observe(model, self.slot);
        if self.last_send.0 == 0 {
            self.sampled_send = self.latest_sends(model).into_iter().max();
        }
        if let Some(mended) = self.outages.settle() {
            self.count_outage(model, mended, true);
        }
        if let Some(rpc) = rpc.as_mut().filter(|rpc| rpc.delivered.is_none()) {
            rpc.delivered = rpc.sent.and_then(|(_, sent)| self.delivered(model, sent));
        }
        self.deferral
            .take_if(|deferral| now - deferral.latest > MAX_BACKOFF);
        let deferred = self.deferral.as_ref().map(|deferral| Waiting {
            count: 1,
            age_ns: deferral.latest - deferral.since,
            at_least: true,
            request: deferral.request.clone(),
        });
        let moved = model.lives[self.slot].last_done.1;
        let traced = rpc.as_ref().map(|rpc| rpc.waiting(now, moved, count));
        let sampled = self
            .sampled
            .as_ref()
            .map(|queue| queue.waiting(now - moved));
        let all = traced.into_iter().chain(sampled).chain(deferred);
        let count = all.clone().map(|waiting| waiting.count).fold(0, u64::max);
        let waiting = all
            .max_by_key(|waiting| waiting.age_ns)
            .map(|oldest| Waiting { count, ..oldest });

        let in_use = waiting.is_some();
        let deferred = self
            .deferral
            .as_ref()
            .filter(|d| waiting.as_ref().is_some_and(|w| w.request == d.request));
        if let Some(anomaly) = model.outstanding(self.slot, waiting) {
            anomaly.wait.delivered_after =
                rpc.and_then(|rpc| Some(rpc.delivered?.saturating_sub(rpc.start)));
            let known = &mut self.episodes.entry(anomaly, Episode::default).late;
            let sampled = self.sampled.as_ref().map_or(0, |queue| queue.waiting.count);
            (known.count, known.waiter) =
                (known.count.max(late).max(sampled), known.waiter.or(waiter));
            known.sampled = self.sampled.clone().or(known.sampled.take());
            known.deferred = deferred.map(|deferral| deferral.status).or(known.deferred);
        }
        if let Some(age) = self
            .starving_since
            .map(|since| now - since)
            .filter(|&age| age >= model.settings.stall_after)
        {
            self.shortage(model, age);
            model
                .notice(self.slot, (AnomalyKind::Shortage, ""), age, String::new)
                .ongoing = true;
        }
        // A transport connects only for an RPC, so an outage holds only while one waits.
        let subject = model.lives[self.slot].subject.clone();
        match self.outages.open.front().filter(|_| in_use) {
            Some(outage) => {
                let text = || "The connection broke.".into();
                model
                    .anomalies
                    .notice(
                        &subject,
                        (AnomalyKind::ConnectionEnded, ""),
                        (outage.time_ns, now),
                        text,
                    )
                    .ongoing = true;
            }
            None => model
                .anomalies
                .close(&subject, AnomalyKind::ConnectionEnded, None),
        }
        if !in_use && self.last_attempt.is_some_and(|last| now - last > SECOND) {
            model
                .anomalies
                .close(&subject, AnomalyKind::NeverConnected, None);
        }
    }
}
