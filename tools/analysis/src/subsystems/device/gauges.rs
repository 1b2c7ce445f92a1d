// SPDX-License-Identifier: GPL-2.0

//! Tells the rises of a counter that matter from those that every healthy port has.

use crate::model::{Model, LONGEST_RETRY};
use crate::units::SECOND;
use rdma_trace_host::counters::{trouble, Limit, Trouble};
use rdma_trace_host::inventory::Adapter;
use rdma_trace_host::sample::{Sample, Span};
use std::collections::BTreeMap;

const HOUR: f64 = 3600.0 * SECOND as f64;
const MAX_GAUGES: usize = 1 << 14;

/// A counter that has not risen for this long has stopped. The longest receiver-not-ready timer
/// is 655 ms.
const QUIET: u64 = 3 * SECOND / 2;
/// One whose limit is a rate has stopped when it is back under that, and after this long at the latest.
const LONGEST_HOLD: u64 = 600 * SECOND;
/// The packets in a second that a device gets from the fabric's management and from broadcasts.
const CHATTER: u64 = 2;

/// How far a counter has risen in one episode.
pub struct Rise {
    pub trouble: Trouble,
    /// The last reading before it began, and the first that showed it.
    pub since: u64,
    pub first: u64,
    pub amount: u64,
    /// The readings in which it rose, and the packets that it is a share of in those.
    pub samples: u64,
    pub packets: u64,
    /// The device's packets, or in format 1 its traced requests, in the same samples.
    pub work: u64,
    /// For how long after its last rise it still holds.
    pub hold: u64,
    /// Whether it has stayed within what a healthy port has.
    pub is_noise: bool,
    /// Whether its device has received nothing for as long as a stall takes.
    pub is_unanswered: bool,
}

impl Rise {
    /// An empty episode, to which `first` is yet to be added.
    pub fn none_before(first: &Self) -> Self {
        Self {
            amount: 0,
            samples: 0,
            packets: 0,
            is_noise: true,
            ..*first
        }
    }

    pub fn add(&mut self, later: Self, work: u64) {
        if later.samples > 1 && later.first <= self.first {
            // It has these rises in it.
            *self = Self::none_before(&later);
        }
        *self = Self {
            since: self.since.min(later.since),
            first: self.first.min(later.first),
            amount: self.amount.saturating_add(later.amount),
            samples: self.samples + later.samples,
            packets: self.packets.saturating_add(later.packets),
            work: self.work.saturating_add(work),
            is_noise: self.is_noise && later.is_noise,
            is_unanswered: self.is_unanswered || later.is_unanswered,
            ..later
        };
    }
}

/// A bucket that a counter's rises fill, and that drains at the rate of a healthy port's.
#[derive(Default)]
struct Gauge {
    level: f64,
    /// When it last rose.
    at: u64,
    /// What has come since it was last empty, and has not been told.
    untold: Option<Rise>,
    /// The first of the rises between which its device received nothing, and the packets that it had then.
    silence: (u64, u64),
}

#[derive(Default)]
pub struct Gauges {
    all: BTreeMap<(String, String), Gauge>,
    /// The packets that each device has received, or in older recordings all that it has carried.
    received: BTreeMap<String, u64>,
}

impl Gauge {
    /// Adds a rise, and returns by how much it is over the limit.
    fn fill(&mut self, model: &Model, by: u64, per_hour: f64, burst: f64) -> f64 {
        let drained = per_hour * (model.now - self.at) as f64 / HOUR;
        self.untold.take_if(|_| drained >= self.level);
        // A short watch gives chance few opportunities, so less is proof in it.
        let watched = (model.now - model.start) as f64 / SECOND as f64;
        let excess = (self.level - drained).max(0.0) + by as f64 - burst.min(2.0 + watched / 5.0);
        self.level = ((self.level - drained).max(0.0) + by as f64).min(2.0 * burst);
        excess.min(burst)
    }

    /// The time of the first retry in a row of them that nothing has answered, if this is a later one.
    fn unanswered_since(&mut self, now: u64, received: u64) -> Option<u64> {
        let (since, before) = self.silence;
        let is_silent = since > 0
            && now - self.at <= LONGEST_RETRY
            && received - before <= CHATTER * (now - since) / SECOND;
        if !is_silent {
            self.silence = (now, received);
        }
        is_silent.then_some(since)
    }
}

impl Gauges {
    pub fn take_traffic(&mut self, sample: &Sample) {
        for (device, all) in sample
            .packets
            .iter()
            .take(MAX_GAUGES.saturating_sub(self.received.len()))
        {
            let sum = self.received.entry(device.clone()).or_default();
            *sum = sum.saturating_add(
                sample
                    .carried
                    .get(device)
                    .map_or(*all, |own| own.packets[1]),
            );
        }
    }

    /// Takes a counter's rise, and returns it with any earlier ones that only now turn out to matter.
    /// None if it is of no interest even as evidence.
    pub fn take(
        &mut self,
        model: &Model,
        sample: &Sample,
        (device, counter): (&String, &String),
        by: u64,
    ) -> Option<Rise> {
        let (now, trouble) = (model.now, trouble(counter)?);
        let span = sample.span(device, counter, now - model.host.previous_sample);
        let is_hidden =
            adapter(model, device).is_some_and(|own| own.hides_packets && !own.is_software);
        let traffic = if is_hidden {
            Span::assumed(span.ns)
        } else {
            span
        };
        if trouble.is_small_share(by, traffic) {
            return None;
        }
        let is_read_rarely = sample
            .spans
            .get(device)
            .is_some_and(|own| own.contains_key(counter));
        let mut rise = Rise {
            trouble,
            since: now.saturating_sub(span.ns),
            first: now,
            amount: by,
            samples: 1,
            packets: if is_hidden {
                0
            } else {
                trouble.among(span.packets)
            },
            work: 0,
            hold: if is_read_rarely {
                QUIET.max(span.ns.saturating_mul(2))
            } else {
                QUIET
            },
            is_noise: false,
            is_unanswered: false,
        };
        if self.all.len() >= MAX_GAUGES {
            self.all.clear();
        }
        let gauge = self
            .all
            .entry((device.clone(), counter.clone()))
            .or_default();
        let excess = match trouble.limit() {
            Limit::Rate { per_hour, burst } => {
                Some((gauge.fill(model, by, per_hour, burst), per_hour))
            }
            _ => None,
        };
        if matches!(trouble, Trouble::Timeout | Trouble::Resent) {
            let silence =
                gauge.unanswered_since(now, self.received.get(device).copied().unwrap_or(0));
            let pause = now - std::mem::replace(&mut gauge.at, now);
            // A timeout stalls its queue pair, however much the others carry.
            rise.is_noise = excess.is_some_and(|(excess, _)| excess <= 0.0) && is_busy(by, traffic);
            if let Some(since) = silence.filter(|since| {
                now - since >= model.settings.stall_after && counts_packets(model, device)
            }) {
                (rise.since, rise.hold, rise.is_unanswered) =
                    (since.min(rise.since), rise.hold.max(2 * pause), true);
            }
            return Some(rise);
        }
        gauge.at = now;
        let Some((excess, per_hour)) = excess else {
            return Some(rise);
        };
        let mut all = gauge.untold.take().unwrap_or(Rise::none_before(&rise));
        all.add(rise, 0);
        if excess > 0.0 {
            all.hold = all
                .hold
                .max(LONGEST_HOLD.min((excess / per_hour * HOUR) as u64));
            return Some(all);
        }
        // A link that goes down matters even once. Its flaps are counted again if it goes on.
        let once = (trouble == Trouble::Flap).then_some(Rise {
            amount: by,
            samples: 1,
            since: now.saturating_sub(span.ns),
            first: now,
            ..all
        });
        gauge.untold = Some(all);
        once
    }
}

/// Whether a device carried so much that these timeouts would be a small share even as losses.
fn is_busy(timeouts: u64, span: Span) -> bool {
    Trouble::Loss.is_small_share(timeouts, span)
}

fn adapter<'a>(model: &'a Model, name: &str) -> Option<&'a Adapter> {
    let device = model.host.devices.iter().find(|device| device.name == name);
    device?.adapter.as_ref()
}

pub fn counts_packets(model: &Model, name: &str) -> bool {
    adapter(model, name).is_some_and(|adapter| !adapter.hides_packets)
}
