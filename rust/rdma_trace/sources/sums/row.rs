// SPDX-License-Identifier: GPL-2.0

//! The sums of one peer and operation.

use crate::hooks::{view::Text, Key};
use core::net::{Ipv6Addr, SocketAddr};
use kernel::{fmt, prelude::*};

/// Bucket `n` is for latencies below 2^(12 + 2n) nanoseconds, and the last for all others.
const BUCKETS: usize = 13;
const MAX_NAME: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Peer {
    /// An IPv4 address is mapped to IPv6. Bytes would be copied one by one.
    pub(super) address: [u32; 4],
    /// The port of a server. A client's changes with each connection, so it has none.
    pub(super) port: Option<u16>,
}

impl Peer {
    /// Returns what this host is to it.
    pub(super) fn role(&self) -> &'static CStr {
        match self.port {
            Some(_) => c"client",
            None => c"server",
        }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let append = |bits: u128, word| (bits << 32) | u128::from(word);
        let address = Ipv6Addr::from_bits(self.address.into_iter().fold(0, append)).to_canonical();
        match self.port {
            Some(port) => write!(out, "{}", SocketAddr::new(address, port)),
            None => write!(out, "{address}"),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct RowKey {
    pub(super) peer: Peer,
    /// The address of the operation's description, which is never followed.
    pub(super) operation: usize,
}

impl Key for RowKey {
    fn fold(self) -> u64 {
        let [.., high, low] = self.peer.address;
        (self.operation, high ^ low).fold()
    }
}

/// A request that has just been answered.
pub(super) struct Answered {
    pub(super) key: RowKey,
    pub(super) bytes: u32,
    pub(super) failed: bool,
    /// Nanoseconds in all, and until it was sent.
    pub(super) latency: u64,
    pub(super) queued: u64,
}

#[derive(Clone)]
pub(super) struct Row {
    pub(super) name: Text<MAX_NAME>,
    errors: u64,
    bytes: u64,
    queued: u64,
    /// The number of requests, and the sum of their latencies.
    buckets: [(u64, u64); BUCKETS],
}

fn bucket(latency: u64) -> usize {
    let bits = u64::BITS - (latency >> 12).leading_zeros();
    (bits.div_ceil(2) as usize).min(BUCKETS - 1)
}

impl Row {
    pub(super) fn new(operation: &CStr) -> Self {
        let mut name = [0; MAX_NAME];
        for (to, from) in name.iter_mut().zip(operation.to_bytes()) {
            *to = *from;
        }
        Self {
            name: Text(name),
            errors: 0,
            bytes: 0,
            queued: 0,
            buckets: [(0, 0); BUCKETS],
        }
    }

    pub(super) fn add(&mut self, request: &Answered) {
        self.errors = self.errors.wrapping_add(request.failed.into());
        self.bytes = self.bytes.wrapping_add(request.bytes.into());
        self.queued = self.queued.wrapping_add(request.queued);
        if let Some((count, sum)) = self.buckets.get_mut(bucket(request.latency)) {
            (*count, *sum) = (count.wrapping_add(1), sum.wrapping_add(request.latency));
        }
    }

    /// Writes `ROLE PEER OPERATION ERRORS BYTES QUEUED_NS`, and `BUCKET:COUNT:NS` for each in use.
    pub(super) fn show(&self, peer: &Peer, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_fmt(fmt!("{} {} {} ", peer.role(), peer, self.name.get()))?;
        write!(out, "{} {} {}", self.errors, self.bytes, self.queued)?;
        for (index, (count, sum)) in self.buckets.iter().enumerate() {
            if *count != 0 {
                write!(out, " {index}:{count}:{sum}")?;
            }
        }
        writeln!(out)
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_sums)]
mod tests {
    use super::*;

    #[test]
    fn buckets_end_at_powers_of_four() {
        let latencies = [0, 4095, 4096, 16383, 16384, (1 << 34) - 1, 1 << 34, !0];
        assert_eq!(latencies.map(bucket), [0, 0, 1, 1, 2, 11, 12, 12]);
    }
}
