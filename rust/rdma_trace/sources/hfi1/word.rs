// SPDX-License-Identifier: GPL-2.0

//! The 64 bits in which OPFN carries one side's parameters for TID RDMA.
//!
//! This is a wire format. The driver defines it in `tid_rdma.c` and in no header.

use super::events::Differences;
use kernel::page::PAGE_SHIFT;

/// The members of `struct tid_rdma_params` that the driver sends.
#[derive(Clone, Copy, Default)]
pub(super) struct Params {
    pub(super) qp: u32,
    pub(super) max_len: u32,
    pub(super) jkey: u16,
    pub(super) max_read: u8,
    pub(super) max_write: u8,
    pub(super) timeout: u8,
    pub(super) urg: u8,
}

/// The mask of the bits from `first` to `last`.
const fn bits(first: u32, last: u32) -> u64 {
    (u64::MAX << first) & (u64::MAX >> (63 - last))
}

const CAPCODE: u64 = bits(0, 3);
const MAX_WRITE: u64 = bits(4, 9);
const MAX_READ: u64 = bits(10, 15);
const JKEY: u64 = bits(16, 21);
const VERSION: u64 = bits(22, 24);
const URG: u64 = bits(25, 25);
const TIMEOUT: u64 = bits(32, 36);
/// In pages, minus one.
const MAX_LEN: u64 = bits(37, 47);
const KDETH_QP: u64 = bits(48, 55);
const CONTEXT: u64 = bits(56, 63);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Word(pub(super) u64);

impl From<Params> for Word {
    fn from(params: Params) -> Self {
        let put = |mask: u64, value: u32| (u64::from(value) << mask.trailing_zeros()) & mask;
        Self(
            put(MAX_WRITE, params.max_write.into())
                | put(MAX_READ, params.max_read.into())
                | put(JKEY, params.jkey.into())
                | put(URG, params.urg.into())
                | put(TIMEOUT, params.timeout.into())
                | put(MAX_LEN, (params.max_len >> PAGE_SHIFT).wrapping_sub(1))
                | put(KDETH_QP, params.qp >> 16)
                | put(CONTEXT, params.qp),
        )
    }
}

impl Word {
    /// Whether it has no parameters at all, which is how a side declines.
    pub(super) fn is_empty(self) -> bool {
        self.0 & !CAPCODE == 0
    }

    /// Whether it was made of zeroed parameters, in which a length of no pages wraps around.
    pub(super) fn is_unconfigured(self) -> bool {
        self.0 & (MAX_LEN | MAX_READ | MAX_WRITE) == MAX_LEN
    }

    /// The context is left out, as it follows from the queue pair's number.
    pub(super) fn differences(self, other: Self) -> Differences {
        [
            (MAX_WRITE, Differences::MAX_WRITE),
            (MAX_READ, Differences::MAX_READ),
            (JKEY, Differences::JKEY),
            (VERSION, Differences::VERSION),
            (URG, Differences::URG),
            (TIMEOUT, Differences::TIMEOUT),
            (MAX_LEN, Differences::MAX_LEN),
            (KDETH_QP, Differences::KDETH_QP),
        ]
        .into_iter()
        .filter(|(mask, _)| (self.0 ^ other.0) & mask != 0)
        .fold(Differences::NONE, |all, (_, flag)| all | flag)
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_hfi1_word)]
mod tests {
    use super::*;

    const USUAL: Params = Params {
        qp: 0x80_0003,
        max_len: 256 << 10,
        jkey: 32,
        max_read: 6,
        max_write: 4,
        timeout: 14,
        urg: 1,
    };

    #[test]
    fn parameters_are_packed_as_the_driver_packs_them() {
        assert_eq!(Word::from(USUAL), Word(0x0380_07ee_0220_1840));
    }

    #[test]
    fn what_does_not_fit_on_the_wire_is_no_difference() {
        let wide = Params {
            jkey: 0x100 + USUAL.jkey,
            ..USUAL
        };
        assert_eq!(Word::from(wide), Word::from(USUAL));
    }

    #[test]
    fn zeroed_parameters_are_unconfigured_and_not_empty() {
        let zeroed = Word::from(Params::default());
        assert!(zeroed.is_unconfigured() && !zeroed.is_empty());
        assert!(Word(1).is_empty() && !Word(1).is_unconfigured());
        let longest = Params {
            max_len: 8 << 20,
            ..USUAL
        };
        assert!(!Word::from(longest).is_unconfigured());
    }

    #[test]
    fn each_bit_belongs_to_its_parameter() {
        let usual = Word::from(USUAL);
        for bit in 0..64 {
            let expected = match bit {
                4..=9 => Differences::MAX_WRITE,
                10..=15 => Differences::MAX_READ,
                16..=21 => Differences::JKEY,
                22..=24 => Differences::VERSION,
                25 => Differences::URG,
                32..=36 => Differences::TIMEOUT,
                37..=47 => Differences::MAX_LEN,
                48..=55 => Differences::KDETH_QP,
                _ => Differences::NONE,
            };
            assert_eq!(usual.differences(Word(usual.0 ^ (1 << bit))), expected);
        }
    }
}
