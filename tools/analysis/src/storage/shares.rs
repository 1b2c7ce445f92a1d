// SPDX-License-Identifier: GPL-2.0

//! The parts of a request's time.

use crate::cause::Cause;
use crate::model::{Life, Model, Slot, Split};
use crate::units::MICROSECOND;

/// What a byte may add to a request's time, on the slowest connection that is healthy.
pub(super) const PER_BYTE: u64 = MICROSECOND;

/// One place where a request can spend its time.
pub(crate) struct Share {
    /// In JSON.
    pub name: &'static str,
    /// As it follows "the time goes to".
    pub label: &'static str,
    /// The cause, if this share takes so long of each request.
    pub cause: fn(u64) -> Cause,
}

impl Share {
    pub const fn new(name: &'static str, label: &'static str, cause: fn(u64) -> Cause) -> Self {
        Self { name, label, cause }
    }
}

/// A protocol's shares. The first is the queue in front of the others.
pub(crate) type Shares = [Share];

/// Up to this size a request's data adds little to its round trips.
const SMALL: u64 = 64 << 10;

/// The split of a client's request: its own queues, the wire, the server, and what is either of the
/// last two. `flight` is from sending the request to its reply, and `round_trips` what the wire
/// takes without the data, if that is known.
#[inline]
pub(crate) fn client_split(
    latency: u64,
    flight: u64,
    bytes: u64,
    round_trips: Option<u64>,
) -> Split {
    let (queued, flight) = (latency.saturating_sub(flight), flight.min(latency));
    let wire = round_trips.unwrap_or(0).min(flight);
    // The client cannot see how long the data takes, so it allows for the slowest healthy wire.
    let either = match round_trips {
        Some(_) if bytes <= SMALL => 0,
        Some(_) => bytes.saturating_mul(PER_BYTE).min(flight - wire),
        None => flight,
    };
    [queued, wire, flight - wire - either, either, 0]
}

/// When the latest send of each queue pair below a client's connection was posted and acknowledged.
pub(crate) fn round_trip_below(model: &Model, slot: Slot) -> Vec<(u64, u64)> {
    let own = model.lives[slot].subject.get();
    let below = |life: &&Life| {
        let qp = life.subject.get();
        qp.peer == own.peer && qp.may_carry(&own) && life.last_done.0 != 0
    };
    let lives = model.lives.maybe_to(&own.peer).filter(below);
    lives.map(|life| life.last_done).collect()
}
