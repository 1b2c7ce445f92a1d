// SPDX-License-Identifier: GPL-2.0

//! Addresses as text. `core::fmt` would cost more than all the rest of the event.

use kernel::str::BStr;

/// An IPv6 address, or an IPv4 address mapped into one, in network byte order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Address(pub(super) [u32; 4]);

/// Each octet in decimal with a dot after it, and the length of that.
static OCTETS: [([u8; 4], u8); 256] = {
    let mut all = [([0; 4], 0); 256];
    let mut octet = 0;
    while octet < 256 {
        let digits = [octet / 100, octet / 10 % 10, octet % 10];
        let (a, b, c) = (
            b'0' + digits[0] as u8,
            b'0' + digits[1] as u8,
            b'0' + digits[2] as u8,
        );
        all[octet] = match octet {
            0..10 => ([c, b'.', 0, 0], 2),
            10..100 => ([b, c, b'.', 0], 3),
            _ => ([a, b, c, b'.'], 4),
        };
        octet += 1;
    }
    all
};

/// Room for an address. Its size is a power of two, so that an index needs no check that can fail.
pub(super) struct Text {
    bytes: [u8; 64],
    len: usize,
}

impl Text {
    pub(super) fn new() -> Self {
        Self {
            bytes: [0; 64],
            len: 0,
        }
    }

    fn push(&mut self, byte: u8) {
        self.bytes[self.len % 64] = byte;
        self.len = self.len.wrapping_add(1);
    }

    #[inline]
    fn ipv4(&mut self, address: u32) -> usize {
        let mut len = 0;
        for octet in address.to_be_bytes() {
            let (digits, count) = OCTETS[usize::from(octet)];
            self.bytes[len % 16..][..4].copy_from_slice(&digits);
            len += usize::from(count);
        }
        // Without the last dot.
        len.wrapping_sub(1)
    }

    fn hexadecimal(&mut self, value: u16) {
        for shift in [12, 8, 4, 0] {
            if value >> shift != 0 || shift == 0 {
                self.push(b"0123456789abcdef"[usize::from(value >> shift) % 16]);
            }
        }
    }

    /// As RFC 5952 has it: the first of the longest runs of two or more zeros is left out.
    #[inline(never)]
    fn ipv6(&mut self, words: [u32; 4]) -> usize {
        let groups: [u16; 8] = core::array::from_fn(|index| {
            (u32::from_be(words[index / 2]) >> if index % 2 == 0 { 16 } else { 0 }) as u16
        });
        self.len = 0;
        let (mut gap, mut start) = (0..0, 0);
        for (end, group) in (1..9).zip(groups) {
            if group != 0 {
                start = end;
            } else if (start..end).len() > gap.len().max(1) {
                gap = start..end;
            }
        }
        for (index, group) in groups.into_iter().enumerate() {
            if !gap.contains(&index) {
                if index != gap.end && index != 0 {
                    self.push(b':');
                }
                self.hexadecimal(group);
            } else if index == gap.start {
                self.push(b':');
                self.push(b':');
            }
        }
        self.len
    }

    #[inline(always)]
    pub(super) fn write(&mut self, address: Address) -> &BStr {
        let len = match address.0 {
            [0, 0, mapped, ipv4] if mapped == 0xffff_u32.to_be() => self.ipv4(u32::from_be(ipv4)),
            words => self.ipv6(words),
        };
        BStr::from_bytes(&self.bytes[..len % 64])
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_rds_address)]
mod tests {
    use super::*;
    use core::net::{Ipv4Addr, Ipv6Addr};
    use kernel::{prelude::*, str::CString};

    fn agrees_with_core(address: Ipv6Addr) -> Result<bool> {
        let bits = address.to_bits();
        let words = [96, 64, 32, 0].map(|shift| ((bits >> shift) as u32).to_be());
        let mut want = CString::try_from_fmt(format_args!("{address}"))?;
        if let Some(ipv4) = address.to_ipv4_mapped() {
            want = CString::try_from_fmt(format_args!("{ipv4}"))?;
        }
        Ok(**Text::new().write(Address(words)) == *want.to_bytes())
    }

    #[test]
    fn ipv4_is_dotted() -> Result {
        for octet in 0..=255 {
            assert!(agrees_with_core(
                Ipv4Addr::new(octet, 0, 255 - octet, octet).to_ipv6_mapped()
            )?);
        }
        Ok(())
    }

    #[test]
    fn ipv6_is_compressed_wherever_its_zeros_are() -> Result {
        let groups = [0x2001, 0xdb8, 0xf, 0x10, 0x100, 0xfffe, 0x1000, 0xa0b];
        for zeros in 0..=255_u8 {
            let groups: [u16; 8] =
                core::array::from_fn(|index| groups[index] * u16::from((zeros >> index) & 1));
            assert!(agrees_with_core(groups.into())?);
        }
        assert!(agrees_with_core([0xffff; 8].into())?);
        Ok(())
    }
}
