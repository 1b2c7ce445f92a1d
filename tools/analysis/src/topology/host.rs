// SPDX-License-Identifier: GPL-2.0

//! What one host adds to the topology. It is small, as there is one for each of a thousand hosts.

use crate::model::{Address, Busy, Connection, Kind, Life, Model, Regions, Side};
use foldhash::HashMap;
use std::sync::Arc;

/// The most devices and source addresses that are kept for one peer or one process.
const MAX_WAYS: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Device {
    pub name: String,
    pub addresses: Vec<Address>,
    /// The lowest of its ports', on RoCE.
    pub mtu: Option<u32>,
    /// Whether the samples have it, and not only its queue pairs.
    pub is_listed: bool,
}

/// One life of a connection.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub id: u64,
    pub kind: Kind,
    pub device: Option<usize>,
    pub qpn: Option<u32>,
    pub peer_qpn: Option<u32>,
    pub pid: Option<u32>,
    pub local: Option<Address>,
    pub to: Option<Address>,
    pub start: u64,
    pub end: Option<u64>,
    pub busy: Busy,
    /// The MTU of its port.
    pub port_mtu: Option<u32>,
    /// None for a program's queue pair of which only samples tell.
    pub whole: Option<Box<Connection>>,
}

impl Link {
    /// Its connection, if that is a program's queue pair that events showed being set up.
    pub fn set_up(&self) -> Option<&Connection> {
        let whole = self
            .whole
            .as_deref()
            .filter(|_| self.kind == Kind::USER_QP)?;
        whole.attributes.state.map(|_| whole)
    }

    /// When it became ready to receive.
    pub fn connected(&self) -> u64 {
        let ready = self.whole.as_ref().and_then(|whole| whole.attributes.ready);
        ready.unwrap_or(self.start)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Host {
    pub start: u64,
    pub end: u64,
    pub devices: Vec<Device>,
    /// In the order of their numbers, so those that are no queue pairs come first.
    pub links: Vec<Link>,
    /// The devices and the source addresses of the queue pairs to each address.
    pub ways: HashMap<Address, Vec<(usize, Option<Address>)>>,
    /// The devices of each process's queue pairs.
    pub devices_of: HashMap<u32, Vec<usize>>,
    /// Whether the user asked about one program.
    pub is_of_program: bool,
    pub regions: Arc<Regions>,
    /// The index of each device, by all the names that it has had.
    names: HashMap<String, usize>,
    /// The indexes of the links of protocols, by their peers.
    protocols: HashMap<Option<String>, Vec<usize>>,
    /// The index of the first link of each module that is a server.
    servers: HashMap<&'static str, usize>,
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_WAYS && !list.contains(&item) {
        list.push(item);
    }
}

impl Host {
    pub fn of(model: &Model) -> Self {
        let mut host = Self {
            start: model.start,
            end: model.now,
            is_of_program: model.host.program.is_some(),
            regions: model.regions.clone(),
            ..Self::default()
        };
        for device in &model.host.devices {
            let index = host.add_device(model, &device.name);
            let of_ports = device.ports.iter().flat_map(Address::of_port);
            host.devices[index].addresses.extend(of_ports);
            host.devices[index].mtu = device.ports.iter().filter_map(|port| port.mtu).min();
        }
        model.lives.all().for_each(|life| host.add(model, life));
        host.links.sort_by_cached_key(|link| (link.qpn, link.id));
        host.links.shrink_to_fit();
        let unnumbered = host.links.iter().take_while(|link| link.qpn.is_none());
        for (index, link) in unnumbered.enumerate() {
            if let Some((protocol, whole)) = link.kind.protocol().zip(link.whole.as_ref()) {
                host.protocols
                    .entry(whole.peer.clone())
                    .or_default()
                    .push(index);
                if protocol.side == Side::Server {
                    host.servers.entry(protocol.module).or_insert(index);
                }
            }
        }
        host
    }

    fn add_device(&mut self, model: &Model, name: &str) -> usize {
        if let Some(&index) = self.names.get(name) {
            return index;
        }
        let present = model.host.present_name(name);
        let index = *self.names.entry(present.into()).or_insert_with(|| {
            self.devices.push(Device {
                name: present.into(),
                addresses: Vec::new(),
                mtu: None,
                is_listed: model.host.devices.iter().any(|own| own.name == present),
            });
            self.devices.len() - 1
        });
        self.names.insert(name.into(), index);
        index
    }

    fn add(&mut self, model: &Model, life: &Life) {
        let connection = life.subject.get();
        let device = connection
            .device
            .as_ref()
            .map(|name| self.add_device(model, name));
        let is_sampled = connection.kind == Kind::USER_QP && connection.attributes.state.is_none();
        let link = Link {
            start: life.start,
            end: life.end,
            busy: life.busy.clone(),
            port_mtu: model.host.port_of(&connection).and_then(|port| port.mtu),
            whole: (!is_sampled).then(|| connection.clone().into()),
            ..self.outline(&connection)
        };
        if let Some(device) = device {
            // On InfiniBand, the connection manager's addresses are no GIDs.
            let addresses = &mut self.devices[device].addresses;
            addresses.extend(link.local.filter(|own| !addresses.contains(own)));
            if let Some(to) = link.to.filter(|_| link.kind == Kind::KERNEL_QP) {
                add_once(self.ways.entry(to).or_default(), (device, link.local));
            }
            if let Some(pid) = link.pid {
                add_once(self.devices_of.entry(pid).or_default(), device);
            }
        }
        self.links.push(link);
    }

    /// What a connection says of itself, as if it had lived for the whole time.
    fn outline(&self, connection: &Connection) -> Link {
        Link {
            id: connection.id,
            kind: connection.kind,
            device: (connection.device.as_ref()).and_then(|name| self.names.get(name).copied()),
            qpn: connection.qpn,
            peer_qpn: connection.peer_qpn,
            pid: connection.pid,
            local: connection.source(),
            to: connection.destination(),
            start: self.start,
            end: None,
            busy: Busy::default(),
            port_mtu: None,
            whole: None,
        }
    }

    /// The link of a finding's connection, which need not have a life, or have it any more.
    pub fn link_of(&self, connection: &Connection) -> Link {
        let known = (self.links)
            .binary_search_by_key(&(connection.qpn, connection.id), |link| (link.qpn, link.id));
        let link = known.map_or_else(|_| self.outline(connection), |at| self.links[at].clone());
        Link {
            whole: link.whole.or_else(|| Some(connection.clone().into())),
            ..link
        }
    }

    /// The lives of the queue pairs with this number, or with None those of all that are none.
    pub fn numbered(&self, qpn: Option<u32>) -> &[Link] {
        let from = &self.links[self.links.partition_point(|link| link.qpn < qpn)..];
        &from[..from.partition_point(|link| link.qpn == qpn)]
    }

    /// The first connection of the server that this module is.
    pub fn server(&self, module: &str) -> Option<&Link> {
        self.servers.get(module).map(|&index| &self.links[index])
    }

    /// The connections of protocols that a transport's addresses do not rule out, in their order.
    pub fn protocols_near(&self, below: &Connection) -> impl Iterator<Item = &Link> {
        let mut indexes = match below.peer {
            Some(_) => [&below.peer, &below.local]
                .into_iter()
                .filter_map(|address| self.protocols.get(address))
                .flatten()
                .copied()
                .collect(),
            None => Vec::from_iter(0..self.numbered(None).len()),
        };
        indexes.sort_unstable();
        indexes.dedup();
        indexes.into_iter().map(|index| &self.links[index])
    }

    /// Those at which a queue pair can be reached: its own, or before it is connected its device's.
    pub fn addresses<'a>(&'a self, link: &'a Link) -> impl Iterator<Item = Address> + 'a {
        let of_device = link
            .device
            .into_iter()
            .flat_map(|device| &self.devices[device].addresses);
        let own = link.set_up().and_then(|qp| qp.path.sgid).map(Address::Gid);
        let others =
            of_device.filter(move |address| own.is_none() || matches!(address, Address::Lid(_)));
        own.into_iter().chain(others.copied())
    }
}
