// SPDX-License-Identifier: GPL-2.0

//! Whether queue pairs and devices move, by their sequence numbers and counters. This needs no
//! event, and so holds for programs that nobody traces.

use crate::units::SECOND;
use rdma_trace_host::counters::{trouble, Trouble};
use rdma_trace_host::sample::{Carried, Psns, Span};

/// Packet sequence numbers have 24 bits.
pub(crate) const PSN_MASK: u32 = 0xff_ffff;
/// A number that is behind another by more than this is taken to have wrapped around.
const MAX_UNACKNOWLEDGED: u32 = 1 << 18;
/// A counter that has not risen for this long has stopped, unless its pauses were longer.
const QUIET: u64 = 3 * SECOND / 2;
/// The longest time between two retries of one request that is allowed for. NCCL's is 4.3 s, and
/// an adapter may take four times as long.
pub(crate) const LONGEST_RETRY: u64 = 20 * SECOND;
/// A device that receives this many packets in a second is at work, whatever else it retransmits.
const BUSY: u64 = 1000;

/// By how many packets `ahead` is, if that could be those that are on their way.
pub(crate) fn lead(ahead: u32, behind: u32) -> Option<u32> {
    Some(ahead.wrapping_sub(behind) & PSN_MASK).filter(|&lead| lead <= MAX_UNACKNOWLEDGED)
}

fn per_second(count: u64, elapsed: u64) -> u64 {
    (count as f64 * SECOND as f64 / elapsed.max(1) as f64).round() as u64
}

/// One queue pair's sequence numbers. Each pair is of what it sends, and of what it receives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    pub psns: [u32; 2],
    pub packets: [u64; 2],
    /// The packets between the last two readings that differed, as a rate.
    rates: [u32; 2],
    /// The first reading that showed the present number.
    pub since: [u64; 2],
    /// The latest reading, and the packets that its device had carried by then.
    read: (u64, u64),
    /// Whether its sending has gone back to an earlier packet since it last advanced.
    pub went_back: bool,
    /// Whether its device has been so fast that a number may have gone all the way round between two
    /// readings. `packets` and `rates` may then be too low.
    pub may_have_lapped: bool,
}

impl Flow {
    /// `read` is the time, and [`Meter::most_packets`] of its device.
    pub fn new(read: (u64, u64), Psns(_, sends, expects): Psns) -> Self {
        Self {
            psns: [sends, expects],
            packets: [0; 2],
            rates: [0; 2],
            since: [read.0; 2],
            read,
            went_back: false,
            may_have_lapped: false,
        }
    }

    pub fn update(&mut self, read @ (now, carried): (u64, u64), Psns(_, sends, expects): Psns) {
        let before = std::mem::replace(&mut self.read, read);
        let may_lap = carried.saturating_sub(before.1) > (PSN_MASK - MAX_UNACKNOWLEDGED).into();
        self.rates = [0; 2];
        for (way, new) in [sends, expects].into_iter().enumerate() {
            match lead(self.psns[way], new).filter(|&back| back == 0 || !may_lap) {
                Some(back) => self.went_back |= way == 0 && back > 0,
                None => {
                    let packets = u64::from(new.wrapping_sub(self.psns[way]) & PSN_MASK);
                    (self.psns[way], self.since[way]) = (new, now);
                    self.packets[way] += packets;
                    self.rates[way] = per_second(packets, now - before.0)
                        .try_into()
                        .unwrap_or(u32::MAX);
                    self.went_back &= way != 0;
                    self.may_have_lapped |= may_lap;
                }
            }
        }
    }

    /// Takes a reading that a sample leaves out, as nothing had changed.
    pub fn confirm(&mut self, read: (u64, u64)) {
        if read.0 > self.read.0 {
            (self.read, self.rates) = (read, [0; 2]);
        }
    }

    pub fn has_moved(&self) -> bool {
        self.packets != [0; 2]
    }

    /// The time from which, and up to which, nothing is known to have moved.
    pub fn standstill(&self) -> (u64, u64) {
        (self.since[0].max(self.since[1]), self.read.0)
    }

    pub fn still_for(&self) -> u64 {
        let (start, end) = self.standstill();
        end - start
    }

    /// Packets in each second, between its last two readings.
    pub fn rates(&self) -> [u64; 2] {
        self.rates.map(u64::from)
    }
}

/// The latest stretches of time in which a connection did some work between each two samples.
#[derive(Clone, Debug, Default)]
pub(crate) struct Busy {
    stretches: Vec<(u64, u64)>,
    work: u64,
}

impl Busy {
    const MAX_STRETCHES: usize = 8;

    /// `work` is all that it has done until `now`.
    pub fn update(&mut self, (previous, now): (u64, u64), work: u64) {
        if std::mem::replace(&mut self.work, work) >= work || previous == 0 {
            return;
        }
        match self.stretches.last_mut() {
            Some((_, end)) if *end == previous => *end = now,
            _ => {
                self.stretches
                    .drain(..self.stretches.len() / Self::MAX_STRETCHES);
                self.stretches.push((previous, now));
            }
        }
    }

    pub fn ever(&self) -> bool {
        !self.stretches.is_empty()
    }

    /// Whether it worked throughout the middle half of this time.
    pub fn during(&self, start: u64, end: u64) -> bool {
        let margin = end.saturating_sub(start) / 4;
        (self.stretches.iter()).any(|own| own.0 <= start + margin && own.1 >= end - margin)
    }
}

/// The last two samples in which a counter rose.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rises([u64; 2]);

impl Rises {
    fn add(&mut self, now: u64) {
        if now != self.0[1] {
            self.0 = [self.0[1], now];
        }
    }

    pub fn last(self) -> u64 {
        self.0[1]
    }

    /// Whether it has kept rising from after the time `since` until `now`.
    pub fn go_on(self, since: u64, now: u64) -> bool {
        let [previous, last] = self.0;
        previous > since
            && last - previous <= LONGEST_RETRY
            && now.saturating_sub(last) <= QUIET.max(2 * (last - previous))
    }
}

/// One device's counters.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Meter {
    pub total: Carried,
    pub rates: Carried,
    pub errors: u64,
    /// The latest sample in which it had received a packet.
    pub last_received: u64,
    /// It sent packets again, as no acknowledgement came.
    pub timeouts: Rises,
    /// It received packets that it had acknowledged.
    pub duplicates: Rises,
    /// A peer had no receive buffer for it.
    pub refused: Rises,
    /// It had no receive buffer for a peer.
    pub refusing: Rises,
}

impl Meter {
    pub fn carry(&mut self, (previous, now): (u64, u64), carried: Carried) {
        let total = self.total.packets.iter_mut().chain(&mut self.total.bytes);
        for (sum, count) in total.zip(carried.packets.into_iter().chain(carried.bytes)) {
            *sum = sum.saturating_add(count);
        }
        let rate = |count| per_second(count, now - previous);
        self.rates = Carried {
            packets: carried.packets.map(rate),
            bytes: carried.bytes.map(rate),
        };
        if carried.packets[1] > 0 {
            self.last_received = now;
        }
    }

    pub fn count(&mut self, now: u64, counter: &str, by: u64, span: Span) {
        let Some(trouble) = trouble(counter).filter(|own| !own.is_flow_control()) else {
            return;
        };
        self.errors = self.errors.saturating_add(by);
        match trouble {
            _ if trouble.is_small_share(by, span) => {}
            Trouble::Duplicate => self.duplicates.add(now),
            Trouble::Timeout | Trouble::Resent => self.timeouts.add(now),
            Trouble::PeerNotReady => self.refused.add(now),
            Trouble::NotReady => self.refusing.add(now),
            _ => {}
        }
    }

    /// The packets in the direction that has had more.
    pub fn most_packets(&self) -> u64 {
        self.total.packets[0].max(self.total.packets[1])
    }

    pub fn is_busy(&self) -> bool {
        self.rates.packets[1] >= BUSY
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_wrap_around_and_a_retry_is_no_progress() {
        let mut flow = Flow::new((0, 0), Psns(2, PSN_MASK - 1, 7));
        flow.update((SECOND / 2, 10), Psns(2, 8, 7));
        assert_eq!((flow.packets, flow.rates()), ([10, 0], [20, 0]));
        for (second, psn) in [(1, PSN_MASK), (2, 8)] {
            flow.update((second * SECOND, 20), Psns(2, psn, 7));
        }
        assert_eq!((flow.packets, flow.went_back), ([10, 0], true));
        flow.confirm((3 * SECOND, 20));
        assert_eq!(
            (flow.still_for(), flow.may_have_lapped),
            (5 * SECOND / 2, false)
        );
    }

    #[test]
    fn on_a_fast_device_a_number_that_seems_to_go_back_has_gone_round() {
        let mut flow = Flow::new((0, 0), Psns(2, 1000, 7));
        flow.update((2 * SECOND, 24_000_000), Psns(2, 900, 7));
        assert_eq!(
            (flow.still_for(), flow.went_back, flow.may_have_lapped),
            (0, false, true)
        );
    }
}
