// SPDX-License-Identifier: GPL-2.0

//! The servers, by address. All transports to one address and port count as one connection,
//! as the kernel's events do not tell them apart.

use super::server::Server;
use crate::model::{kind, Connection, Kind, Layer, Model, Side};
use crate::units;
use foldhash::HashMap;

pub const KIND: Kind = kind!(
    "nfs",
    "NFS",
    Layer::protocol("nfs", Side::Client, "rpcrdma")
);

/// An address and a port.
pub type Address<'a> = [&'a [u8]; 2];

#[derive(Default)]
pub struct Servers {
    /// These never end, so their indexes last.
    pub all: Vec<Server>,
    index: HashMap<Box<[u8]>, usize>,
    key: Vec<u8>,
}

impl Servers {
    /// The server at `address`, if it is known to be reached over RDMA.
    #[inline]
    pub fn known(&mut self, [addr, port]: Address) -> Option<usize> {
        self.key.clear();
        self.key.extend_from_slice(addr);
        self.key.push(0);
        self.key.extend_from_slice(port);
        self.index.get(&self.key[..]).copied()
    }

    /// As [`Servers::find`], for `ADDRESS:PORT`.
    pub fn at(&mut self, model: &mut Model, peer: &str) -> Option<usize> {
        let (addr, port) = peer.rsplit_once(':')?;
        self.find(
            model,
            [addr.trim_matches(['[', ']']), port].map(str::as_bytes),
        )
    }

    /// The server at `address`, which is added if there is room.
    #[inline]
    pub fn find(&mut self, model: &mut Model, address: Address) -> Option<usize> {
        if let Some(index) = self.known(address) {
            return Some(index);
        }
        let [addr, port] = address.map(units::text);
        let name = match addr.contains(':') {
            true => format!("[{addr}]:{port}"),
            false => format!("{addr}:{port}"),
        };
        let slot = model.open(Connection {
            peer: Some(addr),
            port: port.parse().ok(),
            ..Connection::named(KIND, name.clone())
        })?;
        self.index.insert(self.key[..].into(), self.all.len());
        self.all
            .push(Server::new(slot, model.lives[slot].subject.clone(), name));
        Some(self.all.len() - 1)
    }
}
