// SPDX-License-Identifier: GPL-2.0

//! What tells one flow of requests from another.

use crate::hooks::{view::Text, Key};
use core::net::{IpAddr, Ipv6Addr, SocketAddr};
use kernel::{fmt, prelude::*};

const MAX_NAME: usize = 24;

/// The name of an operation.
pub(crate) type Name = Text<MAX_NAME>;

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Client,
    Server,
    Host,
    Target,
}

/// The other end, and what this host is to it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Peer {
    /// An IPv4 address is mapped to IPv6. Bytes would be copied one by one.
    address: [u32; 4],
    /// A server's port, or the number of an NVMe controller.
    number: u32,
    role: Role,
}

impl Peer {
    pub(crate) fn nfs_server((address, port): ([u32; 4], u16)) -> Self {
        Self {
            address,
            number: port.into(),
            role: Role::Client,
        }
    }

    /// Its port changes with each connection, so that is left out.
    pub(crate) fn nfs_client((address, _): ([u32; 4], u16)) -> Self {
        Self {
            address,
            number: 0,
            role: Role::Server,
        }
    }

    pub(crate) fn controller(number: u32, is_served: bool) -> Self {
        Self {
            address: [0; 4],
            number,
            role: if is_served { Role::Target } else { Role::Host },
        }
    }

    pub(crate) fn role(&self) -> &'static CStr {
        match self.role {
            Role::Client => c"client",
            Role::Server => c"server",
            Role::Host => c"host",
            Role::Target => c"target",
        }
    }

    pub(crate) fn number(&self) -> u32 {
        self.number
    }

    #[inline]
    pub(crate) fn address(&self) -> Address {
        let append = |bits: u128, word| (bits << 32) | u128::from(word);
        Address(Ipv6Addr::from_bits(self.address.into_iter().fold(0, append)).to_canonical())
    }
}

/// An IP address that is printed for each request. `core` takes five times as long for IPv4.
pub(crate) struct Address(IpAddr);

impl fmt::Display for Address {
    #[inline]
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let IpAddr::V4(address) = self.0 else {
            return write!(out, "{}", self.0);
        };
        let (mut text, mut length) = ([0; 16], 0);
        for octet in address.octets() {
            let digits = [
                b'0' + octet / 100,
                b'0' + octet / 10 % 10,
                b'0' + octet % 10,
                b'.',
            ];
            let zeros = usize::from(octet < 100) + usize::from(octet < 10);
            if let Some(place) = text.get_mut(length..).and_then(<[u8]>::first_chunk_mut) {
                *place = (u32::from_le_bytes(digits) >> (8 * zeros)).to_le_bytes();
            }
            length += digits.len() - zeros;
        }
        let text = text
            .get(..length - 1)
            .and_then(|text| core::str::from_utf8(text).ok());
        out.write_str(text.unwrap_or_default())
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.role {
            Role::Client => write!(
                out,
                "{}",
                SocketAddr::new(self.address().0, self.number as u16)
            ),
            Role::Server => write!(out, "{}", self.address().0),
            Role::Host | Role::Target => write!(out, "{}", self.number),
        }
    }
}

/// A number below [`Operation::CODES`], or the address of a name in a module that may have gone.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Operation(usize);

impl Default for Operation {
    fn default() -> Self {
        Self::named(c"-".as_char_ptr())
    }
}

impl Operation {
    const CODES: usize = 1 << u16::BITS;

    pub(crate) fn named(name: *const c_char) -> Self {
        Self(name.expose_provenance())
    }

    /// An RPC's procedure. As in `rpc_proc_name()`, sunrpc's ping has no name.
    #[inline]
    pub(crate) fn procedure(name: Option<*const c_char>) -> Self {
        let name = name.filter(|name| !name.is_null());
        Self::named(name.unwrap_or(c"NULL".as_char_ptr()))
    }

    pub(crate) fn numbered(code: u16) -> Self {
        Self(code.into())
    }

    pub(crate) fn code(self) -> u16 {
        self.0 as u16
    }

    #[inline(always)]
    pub(crate) fn name(self) -> Name {
        match self.0 {
            ..Self::CODES => Text([0; MAX_NAME]),
            address => Text::peek(core::ptr::with_exposed_provenance(address)),
        }
    }
}

/// The requests of one operation on one connection.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Flow {
    pub(crate) peer: Peer,
    pub(crate) operation: Operation,
    /// The number of its transport or queue, so that two queue pairs share no flow.
    pub(crate) queue: u32,
    /// The number of an NFS client's mount.
    pub(crate) mount: u32,
}

impl Flow {
    /// Writes `ROLE PEER OPERATION`. An operation that has no name is given by its number.
    pub(crate) fn show(&self, name: &Name, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_fmt(fmt!("{} {} ", self.peer.role(), self.peer))?;
        match name.get() {
            name if name.is_empty() => write!(out, "{}", self.operation.code()),
            name => out.write_fmt(fmt!("{}", name)),
        }
    }
}

impl Key for Flow {
    #[inline]
    fn fold(self) -> u64 {
        let [.., high, low] = self.peer.address;
        let peer = (u64::from(high ^ self.peer.number) << 32) | u64::from(low);
        let lane = (u64::from(self.queue) << 48) ^ (u64::from(self.mount) << 32);
        ((self.operation.0 as u64 ^ lane) as usize, peer).fold()
    }
}
