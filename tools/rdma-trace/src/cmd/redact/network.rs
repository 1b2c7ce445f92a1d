// SPDX-License-Identifier: GPL-2.0

//! Replaces IP addresses and GIDs, and with those the GUIDs and MACs that are part of them.
//!
//! Each bit is flipped or not by a hash of the bits before it, as in Crypto-PAn. So two addresses
//! share as long a prefix afterwards as before, and subnets and routes mean what they did.

use super::key::Key;
use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The networks that mean the same everywhere, and their prefix lengths. No address enters or
/// leaves one. In IPv4: "this network", loopback, link-local, multicast and reserved.
const V4_NETWORKS: [(u128, u32); 5] = [
    (0, 8),
    (127 << 120, 8),
    (0xa9fe << 112, 16),
    (224 << 120, 4),
    (240 << 120, 4),
];
/// Unspecified and loopback, IPv4-mapped, link-local, InfiniBand's site-local, and multicast.
const V6_NETWORKS: [(u128, u32); 5] = [
    (0, 127),
    (0xffff << 32, 96),
    (LINK_LOCAL, 64),
    (0xfec0 << 112, 10),
    (0xff << 120, 8),
];
/// Also an empty entry of InfiniBand's table of GIDs.
const LINK_LOCAL: u128 = 0xfe80 << 112;

/// The most replacements that are remembered.
const MAX_KNOWN: usize = 1 << 16;

thread_local! {
    /// The replacements so far, by key, address and width. Each bit takes a hash, and addresses recur.
    static KNOWN: RefCell<HashMap<(Key, u128, u32), u128>> = RefCell::default();
}

/// The first `length` bits.
fn prefix(bits: u128, length: u32) -> u128 {
    bits & !u128::MAX.checked_shr(length).unwrap_or(0)
}

/// Replaces the first `width` bits.
fn scramble(key: &Key, bits: u128, width: u32, networks: &[(u128, u32)]) -> u128 {
    let deciding =
        |&(network, length): &(u128, u32)| length.min((bits ^ network).leading_zeros() + 1);
    let kept = networks.iter().map(deciding).max().unwrap_or(0);
    let flip = |at: u32| {
        let mut input = [width as u8; 18];
        input[..16].copy_from_slice(&prefix(bits, at).to_le_bytes());
        input[16] = at as u8;
        u128::from(key.hash("ip", &input) & 1) << (127 - at)
    };
    let new = || (kept..width).map(flip).fold(bits, |bits, flip| bits ^ flip);
    KNOWN.with_borrow_mut(|known| {
        if known.len() >= MAX_KNOWN {
            known.clear();
        }
        *known.entry((key.clone(), bits, width)).or_insert_with(new)
    })
}

fn v4(key: &Key, address: Ipv4Addr) -> Ipv4Addr {
    if address.is_unspecified() || address.is_loopback() || address.is_broadcast() {
        return address;
    }
    let bits = scramble(key, u128::from(address.to_bits()) << 96, 32, &V4_NETWORKS);
    Ipv4Addr::from_bits((bits >> 96) as u32)
}

/// A GID or an IPv6 address. All ones means that an event gives none.
pub fn gid(key: &Key, bits: u128) -> u128 {
    match Ipv6Addr::from_bits(bits).to_ipv4_mapped() {
        Some(address) => v4(key, address).to_ipv6_mapped().to_bits(),
        None if [0, 1, LINK_LOCAL, u128::MAX].contains(&bits) => bits,
        None => scramble(key, bits, 128, &V6_NETWORKS),
    }
}

pub fn ip(key: &Key, address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(address) => v4(key, address).into(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(gid(key, address.to_bits())).into(),
    }
}

/// Its host bits stay zero, as they would otherwise show how those of a host are flipped.
pub fn subnet(key: &Key, network: IpAddr, length: u32) -> IpAddr {
    match ip(key, network) {
        IpAddr::V4(new) => {
            let bits = prefix(u128::from(new.to_bits()) << 96, length);
            Ipv4Addr::from_bits((bits >> 96) as u32).into()
        }
        IpAddr::V6(new) => Ipv6Addr::from_bits(prefix(new.to_bits(), length)).into(),
    }
}

/// A `struct sockaddr`, of which only the family, the port and the address are kept.
pub fn socket(key: &Key, bytes: &[u8]) -> Vec<u8> {
    let family = &bytes[..bytes.len().min(2)];
    let address = rdma_trace_host::socket_address(bytes);
    let mut new = match address.map(|address| ip(key, address.ip())) {
        Some(IpAddr::V4(new)) if i32::from(family[0]) == libc::AF_INET => {
            [&bytes[..4], &new.octets()].concat()
        }
        Some(IpAddr::V4(new)) => [&bytes[..4], &[0; 4], &new.to_ipv6_mapped().octets()].concat(),
        Some(IpAddr::V6(new)) => [&bytes[..4], &[0; 4], &new.octets()].concat(),
        None => family.into(),
    };
    new.resize(bytes.len(), 0);
    new
}

#[cfg(test)]
mod tests {
    use super::super::key::tests::KEY;
    use super::*;

    fn new(address: &str) -> IpAddr {
        ip(&KEY, address.parse().unwrap())
    }

    #[test]
    fn addresses_share_as_many_bits_as_before() {
        let bits = |address| match address {
            IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
            IpAddr::V6(address) => address.to_bits(),
        };
        let all = "10.0.0.1 10.0.0.2 10.0.1.1 126.0.0.1 169.254.3.4 192.168.7.9 224.0.0.5 \
            ::ffff:10.0.0.3 ::10.0.0.1 2001:db8::1 2001:db8::2 2001:db8:1::1 fd00::9 \
            fe80::2:c903:a1:b2c1 fe80::2:c903:a1:b2c2 fec0::2:c903:a1:b2c1 ff12:401b:8001::1";
        for a in all.split_whitespace() {
            let (old_a, new_a) = (bits(a.parse().unwrap()), bits(new(a)));
            assert_ne!(old_a as u32, new_a as u32, "{a}");
            for b in all.split_whitespace() {
                let shared = (old_a ^ bits(b.parse().unwrap())).leading_zeros();
                assert_eq!((new_a ^ bits(new(b))).leading_zeros(), shared, "{a} {b}");
            }
        }
    }

    #[test]
    fn special_addresses_keep_their_meaning() {
        for same in "0.0.0.0 127.0.0.1 255.255.255.255 :: ::1 ::ffff:0.0.0.0 fe80::".split(' ') {
            assert_eq!(new(same).to_string(), same);
        }
        assert_eq!(new("::ffff:10.1.2.3").to_canonical(), new("10.1.2.3"));
        assert!(new("fe80::2:c903:a1:b2c1")
            .to_string()
            .starts_with("fe80::"));
        assert!(new("239.1.1.1").is_multicast() && new("ff02::1").is_multicast());
        for first in (1..224).filter(|&first| first != 127) {
            let new = v4(&KEY, Ipv4Addr::new(first, 253, 0, 1));
            assert!(
                !new.is_loopback() && !new.is_link_local() && (1..224).contains(&new.octets()[0])
            );
        }
    }
}
