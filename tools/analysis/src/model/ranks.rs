// SPDX-License-Identifier: GPL-2.0

//! What each process that uses RDMA, and each device, has done over time.

use super::series::{Series, Stretch};
use super::{Address, Connection, Owner};
use crate::units::SECOND;
use serde::Serialize;
use std::collections::BTreeMap;

/// The most slices into which a stretch of time is cut.
const MAX_SLICES: u64 = 128;

/// Cuts a stretch of the wall clock at the columns of a series on the host with that offset.
fn slices((start, end): Stretch, resolution: u64, offset: u64) -> Vec<Stretch> {
    let width = resolution.max((end.saturating_sub(start) / MAX_SLICES).next_power_of_two());
    let lead = (i128::from(start) - i128::from(offset)).rem_euclid(width.into());
    let starts = (start.saturating_sub(lead as u64)..end).step_by(width as usize);
    Vec::from_iter(starts.map(|left| (left, left.saturating_add(width))))
}

/// The amounts of a [`Rank`]. The first nine are nanoseconds.
pub(crate) mod amount {
    pub const WATCHED: usize = 0;
    /// This and the next three are in the order of a sample's turns.
    pub const COMPUTING: usize = 1;
    pub const WIRE: usize = 4;
    pub const QUEUED: usize = 5;
    pub const THROTTLED: usize = 6;
    pub const BLOCKED: usize = 7;
    pub const RUNNING: usize = 8;
    pub const FAULTS: usize = 9;
    pub const PACKETS: usize = 10;
    /// Only a traced process has these.
    pub const REQUESTS: usize = 11;
    pub const BYTES: usize = 12;
    pub const COUNT: usize = 13;
}

/// A process's time, as shares from 0 to 1.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Split {
    pub computing: f64,
    /// It polled, and then went on with no completion.
    pub polling: f64,
    pub peer: f64,
    pub wire: f64,
}

impl Split {
    /// The time in which it waited for nothing that RDMA brings.
    pub fn own(&self) -> f64 {
        self.computing + self.polling
    }
}

/// What a process did in a stretch of time. Each pair of directions is summed.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Doings {
    /// None unless it is traced.
    pub split: Option<Split>,
    /// The shares of its time in which it ran, waited for a processor, was throttled, and was blocked.
    pub running: f64,
    pub queued: f64,
    pub throttled: f64,
    pub blocked: f64,
    pub faults_per_s: f64,
    pub packets_per_s: f64,
    pub requests_per_s: f64,
    pub bytes_per_s: f64,
}

/// One queue pair of a process's.
#[derive(Clone, Debug)]
pub(crate) struct Channel {
    pub id: u64,
    pub qpn: u32,
    pub device: String,
    /// The address and the number of its peer.
    pub peer: Option<(Address, u32)>,
    /// The bytes that it sent and received, its sends, and the count and the sum of their latencies.
    /// The bytes of one that is not traced are guessed from its packets.
    pub series: Series<5>,
    /// What shows that it works, though none of its sends completes: the messages that it received, and the
    /// packets by which its own sequence number advanced.
    pub progress: Series<1>,
}

/// A process that uses RDMA.
#[derive(Clone, Debug)]
pub struct Rank {
    pub process: Connection,
    /// Its job's number among those of all hosts that were diagnosed together, and the job's name.
    pub job: (usize, String),
    /// From the first sample that showed it to the last.
    pub watched: Stretch,
    pub(crate) owner: Owner,
    /// The cgroup that has throttled it.
    pub(crate) throttler: String,
    /// Whether its packets are only its part of what a device carried for users whose queue pairs
    /// show nothing.
    pub(crate) is_guessed: bool,
    pub(crate) series: Series<{ amount::COUNT }>,
    pub(crate) channels: Vec<Channel>,
}

impl Rank {
    pub const STATES: [&'static str; 7] = [
        "computing",
        "polling",
        "peer",
        "wire",
        "queued",
        "throttled",
        "blocked",
    ];

    /// Its rank in its job, if its environment tells.
    pub fn number(&self) -> Option<u32> {
        self.owner.rank
    }

    /// Such as `rank 2 (wrf[261])`.
    pub fn name(&self) -> String {
        match self.number() {
            Some(number) => format!("rank {number} ({})", self.process.name),
            None => self.process.name.clone(),
        }
    }

    pub fn is_traced(&self) -> bool {
        self.series.total[amount::REQUESTS] > 0.0
    }

    /// Cuts the time of these ranks into slices of the wall clock. Each comes with its host's offset
    /// from that. The slices follow the first one's columns, so that on one host none is split.
    pub fn slices<'a>(ranks: impl Iterator<Item = (&'a Self, u64)>) -> Vec<Stretch> {
        let (mut start, mut end, mut resolution, mut origin) = (u64::MAX, 0, 1, None);
        for (rank, offset) in ranks {
            start = start.min(rank.watched.0.saturating_add(offset));
            end = end.max(rank.watched.1.saturating_add(offset));
            resolution = resolution.max(rank.series.width());
            origin.get_or_insert(offset);
        }
        slices((start, end), resolution, origin.unwrap_or(0))
    }

    /// Its packets and its bytes, and the nanoseconds of each of [`Rank::STATES`], for the whole time.
    pub fn totals(&self) -> [f64; 9] {
        use amount::*;
        let parts = [PACKETS, BYTES].into_iter().chain(COMPUTING..=BLOCKED);
        let mut totals = parts.map(|at| self.series.total[at]);
        [(); 9].map(|()| totals.next().unwrap_or_default())
    }

    /// None unless it was watched for most of this time.
    pub fn during(&self, stretch: Stretch) -> Option<Doings> {
        let (sums, length) = (
            self.series.sum(stretch),
            stretch.1.saturating_sub(stretch.0),
        );
        (2.0 * sums[amount::WATCHED] > length as f64).then(|| Doings::new(sums))
    }

    /// For all the time that it remembers.
    pub fn overall(&self) -> Doings {
        Doings::new(self.series.sum((0, u64::MAX)))
    }
}

impl Doings {
    /// The share of its time in which it waited for nothing that RDMA brings. None unless it is traced.
    pub(crate) fn busy(&self) -> Option<f64> {
        Some(self.split?.own())
    }

    /// The rest of its time.
    pub(crate) fn waiting(&self) -> Option<f64> {
        Some(1.0 - self.busy()?)
    }

    fn new(sums: [f64; amount::COUNT]) -> Self {
        let watched = sums[amount::WATCHED].max(1.0);
        let turns: [f64; 4] = std::array::from_fn(|way| sums[amount::COMPUTING + way]);
        let timed: f64 = turns.iter().sum();
        let [computing, polling, peer, wire] = turns.map(|time| time / timed);
        let share = |at: usize| (sums[at] / watched).min(1.0);
        let rate = |at: usize| sums[at] / watched * SECOND as f64;
        Self {
            split: (2.0 * timed > watched).then_some(Split {
                computing,
                polling,
                peer,
                wire,
            }),
            running: share(amount::RUNNING),
            queued: share(amount::QUEUED),
            throttled: share(amount::THROTTLED).min(share(amount::QUEUED)),
            blocked: share(amount::BLOCKED),
            faults_per_s: rate(amount::FAULTS),
            packets_per_s: rate(amount::PACKETS),
            requests_per_s: rate(amount::REQUESTS),
            bytes_per_s: rate(amount::BYTES),
        }
    }
}

/// What a device carried in a stretch of time. Each pair is of what it sent, and of what it received.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub packets_per_s: [f64; 2],
    /// Zero if it counts none.
    pub bytes_per_s: [f64; 2],
    /// The share of the time for which its link was full.
    pub full: [f64; 2],
}

/// A device's traffic, and whose it is.
#[derive(Clone, Debug, Default)]
pub struct Rail {
    pub device: String,
    /// Its rate in bytes a second, if it has one.
    pub(crate) capacity: Option<f64>,
    /// The nanoseconds watched, and then the pairs of a [`Load`] as amounts.
    pub(crate) series: Series<7>,
    /// The packets of each owner of queue pairs. The empty name is for traffic that is not RDMA.
    pub(crate) users: BTreeMap<String, Series<2>>,
}

impl Rail {
    /// Cuts into slices what it remembers of a stretch of its host's clock.
    pub fn slices(&self, (start, end): Stretch) -> Vec<Stretch> {
        let width = self.series.width();
        let recent = end.saturating_sub(width.saturating_mul(MAX_SLICES / 2));
        slices((start.max(recent), end), width, 0)
    }

    /// None unless it was watched for most of this time.
    pub fn during(&self, stretch: Stretch) -> Option<Load> {
        let [watched, amounts @ ..] = self.series.sum(stretch);
        let pair =
            |at: usize, unit: u64| [0, 1].map(|way| amounts[at + way] / watched * unit as f64);
        (2.0 * watched > stretch.1.saturating_sub(stretch.0) as f64).then(|| Load {
            packets_per_s: pair(0, SECOND),
            bytes_per_s: pair(2, SECOND),
            full: pair(4, 1),
        })
    }
}
