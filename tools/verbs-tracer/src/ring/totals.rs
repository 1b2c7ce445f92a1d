// SPDX-License-Identifier: GPL-2.0

//! A reader's copies of the flows. As with slots, it reads the file, and checks none of the values.

use super::flow::{Flow, LOG_LENGTHS};
use super::log::Request;
use super::{Ring, RingFile};
use crate::is_message;
use crate::util::memory::{zeroed, Zeroable};
use std::sync::atomic::Ordering::Acquire;

/// # Safety
///
/// The type consists of `u64` alone, so it has no padding and any bytes are a valid value.
unsafe trait Words: Zeroable + Copy {}

// SAFETY: With this parameter, each field is a `u64` or consists of those.
unsafe impl Zeroable for Flow<u64> {}
// SAFETY: With this parameter, each field is a `u64` or consists of those.
unsafe impl Words for Flow<u64> {}
// SAFETY: With this parameter, each field is a `u64`.
unsafe impl Zeroable for Request<u64> {}
// SAFETY: With this parameter, each field is a `u64`.
unsafe impl Words for Request<u64> {}

/// What a flow waits for.
#[derive(Clone, Copy, PartialEq)]
pub struct Outstanding {
    /// The oldest send that is due a completion.
    pub oldest: Request<u64>,
    pub count: u32,
    /// Whether that send, or an unsignalled one ahead of it, uses a receive of the peer's.
    pub needs_receive: bool,
}

impl Ring<'_> {
    /// Whether any queue pair has been summed.
    pub fn has_flows(&self) -> bool {
        self.header.flows.load(Acquire) != 0
    }

    /// How many requests all logs together can hold.
    pub fn log_capacity(&self) -> u64 {
        self.requests.len() as u64
    }
}

impl RingFile {
    /// Two copies of `count` values, one made after the other.
    fn copy_twice<T: Words>(&self, offset: usize, count: usize) -> impl Iterator<Item = (T, T)> {
        let [earlier, later] = [(); 2].map(|()| {
            let mut values = zeroed::<T>(count).unwrap_or_default();
            let size = size_of_val(&*values);
            // SAFETY: These are the bytes of `values`, which `Words` allows to be anything.
            let bytes = unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size) };
            self.copy(offset, bytes);
            values.into_vec()
        });
        earlier.into_iter().zip(later)
    }

    /// The flows that have been used, in their order. One that is changing hands is `None`.
    pub fn flows(&self) -> impl Iterator<Item = Option<Flow<u64>>> {
        let ring = self.ring();
        let count = (ring.header.flows.load(Acquire)).min(ring.flows.len() as u64);
        let copies = self.copy_twice::<Flow<u64>>(Ring::offsets(ring.length).0, count as usize);
        copies.map(|(earlier, later)| {
            let is_settled = earlier.tenant == later.tenant && later.tenant % 2 == 0;
            (is_settled && later.tenant != 0).then_some(later)
        })
    }

    /// Searches the log of `flow`. The requests that it reads are taken from `budget`.
    pub fn outstanding(&self, flow: &Flow<u64>, budget: &mut u64) -> Option<Outstanding> {
        let (ring, mask) = (self.ring(), flow.mask.min(LOG_LENGTHS.1 as u64 - 1));
        let fits = flow.first.saturating_add(mask) < ring.log_capacity();
        (fits && flow.era == ring.header.era.load(Acquire)).then_some(())?;
        let start = (flow.tail.max(flow.abandoned)).max(flow.head.saturating_sub(mask + 1));
        let count = flow.head.saturating_sub(start).min(*budget);
        *budget -= count;

        let index = start & mask;
        let until_end = count.min(mask + 1 - index);
        let parts = [(index, until_end), (0, count - until_end)].map(|(index, count)| {
            let offset = (flow.first + index) as usize * size_of::<Request>();
            self.copy_twice::<Request<u64>>(Ring::offsets(ring.length).1 + offset, count as usize)
        });
        let copies = parts.into_iter().flatten();
        let sends = copies.filter_map(|(earlier, later)| (earlier == later).then_some(later));
        let sends = Vec::from_iter(sends.filter(Request::is_outstanding));
        let signalled = sends.iter().filter(|send| send.is_signalled());
        let oldest = *signalled.min_by_key(|send| send.seq())?;
        let mut ahead = sends.iter().filter(|send| send.seq() <= oldest.seq());
        Some(Outstanding {
            oldest,
            count: sends.len() as u32,
            needs_receive: ahead.any(|send| is_message(send.opcode().into())),
        })
    }
}
