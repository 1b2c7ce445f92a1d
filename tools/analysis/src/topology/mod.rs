// SPDX-License-Identifier: GPL-2.0

//! What rests on what, over one host or many. This is the only code of the diagnosis that relates
//! things: the two ends of a connection, what carries a mount, and who uses a device.

mod host;

pub(crate) use host::{Device, Host, Link};

use crate::model::{Address, Channel, Connection, Kind, Rank};
use crate::units::SECOND;
use foldhash::HashMap;
use std::cmp::Reverse;

/// How far two hosts' clocks may differ.
pub(crate) const MAX_SKEW: u64 = 3 * SECOND;

/// The most hosts that are tried for one address, or for one pair of queue pairs' numbers.
const MAX_CANDIDATES: usize = 16;

/// How many of a device's queue pairs are asked where they lead.
const MAX_NEIGHBOURS: usize = 64;

/// A host, and the index of one of its devices, queue pairs or processes.
pub(crate) type At = (usize, usize);

/// One host's recording.
#[derive(Clone, Copy)]
pub(crate) struct Recorded<'a> {
    pub name: &'a str,
    /// What turns its times into those of the wall clock.
    pub offset: u64,
    pub host: &'a Host,
}

impl Recorded<'_> {
    pub fn wall(&self, time: u64) -> u64 {
        time.saturating_add(self.offset)
    }

    /// Recordings that do not overlap say nothing about each other.
    pub fn overlaps(&self, other: &Self) -> bool {
        let start = self.wall(self.host.start).max(other.wall(other.host.start));
        start
            <= self
                .wall(self.host.end)
                .min(other.wall(other.host.end))
                .saturating_add(MAX_SKEW)
    }
}

/// Where a connection leads: to a host that was recorded, or else to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Site {
    Host(usize),
    Address(Address),
}

/// A connection, and the host that has it.
pub(crate) type End<'a> = (usize, &'a Link);

/// All that the topology knows of one connection.
pub(crate) struct Position<'a> {
    pub host: usize,
    pub link: Link,
    /// The devices that it uses. Where that is not known, all of its host's.
    pub devices: Vec<At>,
    /// Its source addresses, as far as they are known.
    pub locals: Vec<Address>,
    /// The queue pair at its other end.
    pub far_end: Option<End<'a>>,
    /// The devices that it leads to. For a device, some that its queue pairs lead to.
    pub far_devices: Vec<At>,
    pub far_site: Option<Site>,
    /// The mounts, controllers and RDS connections that it or its other end carries.
    pub carried: Vec<End<'a>>,
}

/// Where a queue pair leads.
#[derive(Default)]
pub(crate) struct Way<'a> {
    pub far_end: Option<End<'a>>,
    /// The devices at both ends.
    pub near: Option<At>,
    pub far: Option<At>,
}

impl Position<'_> {
    /// Its own, and that at its other end.
    pub fn processes(&self) -> impl Iterator<Item = (usize, u32)> + '_ {
        let ends = [Some((self.host, &self.link)), self.far_end]
            .into_iter()
            .flatten();
        ends.filter_map(|(host, link)| Some((host, link.pid?)))
    }

    /// The devices at both of its ends.
    pub fn all_devices(&self) -> impl Iterator<Item = At> + '_ {
        self.devices.iter().chain(&self.far_devices).copied()
    }

    pub fn far_host(&self) -> Option<usize> {
        match self.far_site? {
            Site::Host(host) => Some(host),
            Site::Address(_) => None,
        }
    }
}

/// What one queue pair's attributes say of another.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Naming {
    /// Whether it sends to the other's address. None if either address is not known.
    pub address: Option<bool>,
    pub number: bool,
}

impl Naming {
    pub const EXACT: Self = Self {
        address: Some(true),
        number: true,
    };

    fn may_be_exact(self) -> bool {
        self.number && self.address != Some(false)
    }

    fn score(self) -> u8 {
        u8::from(self.number) + u8::from(self.address == Some(true))
    }
}

pub(crate) struct Topology<'a> {
    pub hosts: Vec<Recorded<'a>>,
    by_address: HashMap<Address, Vec<At>>,
    /// The queue pairs that were set up with each peer's number, and those whose peer's address is
    /// not known, by that address and number.
    naming: HashMap<(Option<Address>, u32), Vec<End<'a>>>,
}

impl<'a> Topology<'a> {
    pub fn new(hosts: Vec<Recorded<'a>>) -> Self {
        let (mut by_address, mut naming) = (
            HashMap::<_, Vec<_>>::default(),
            HashMap::<_, Vec<_>>::default(),
        );
        for (index, Recorded { host, .. }) in hosts.iter().enumerate() {
            for (device, own) in host.devices.iter().enumerate() {
                for &address in &own.addresses {
                    let devices = by_address.entry(address).or_default();
                    if devices.len() < MAX_CANDIDATES && devices.last() != Some(&(index, device)) {
                        devices.push((index, device));
                    }
                }
            }
            for link in host
                .links
                .iter()
                .filter(|link| link.to.is_none() || link.set_up().is_some())
            {
                let ends = link
                    .peer_qpn
                    .map(|qpn| naming.entry((link.to, qpn)).or_default());
                ends.filter(|ends| ends.len() < MAX_CANDIDATES)
                    .into_iter()
                    .for_each(|ends| ends.push((index, link)));
            }
        }
        Self {
            hosts,
            by_address,
            naming,
        }
    }

    pub fn overlap(&self, a: usize, b: usize) -> bool {
        self.hosts[a].overlaps(&self.hosts[b])
    }

    /// The time of the host `from`, on the clock of the host `to`.
    pub fn convert(&self, time: u64, from: usize, to: usize) -> u64 {
        self.hosts[from]
            .wall(time)
            .saturating_sub(self.hosts[to].offset)
    }

    /// The devices that have this address for the host `from`. Its own come first.
    pub fn devices_at(&self, from: usize, address: Address) -> impl Iterator<Item = At> + '_ {
        let own = self.hosts[from].host.devices.iter().enumerate();
        let own = own.filter(move |(_, device)| device.addresses.contains(&address));
        let others = self.by_address.get(&address).into_iter().flatten().copied();
        let others = others.filter(move |&(host, _)| host != from && self.overlap(from, host));
        own.map(move |(index, _)| (from, index)).chain(others)
    }

    pub fn naming(&self, from: &Link, (host, to): End) -> Naming {
        let mut addresses = self.hosts[host].host.addresses(to).peekable();
        let known = from.to.filter(|_| addresses.peek().is_some());
        Naming {
            address: known
                .map(|wanted| to.local == Some(wanted) || addresses.any(|own| own == wanted)),
            number: from.peer_qpn.is_some() && from.peer_qpn == to.qpn,
        }
    }

    /// The queue pair that `own` is meant for. One of the two must have both the address and the
    /// number of the other, or each the other's number with no address against it.
    fn far_end(&self, (host, own): End) -> Option<End<'a>> {
        let qpn = own.qpn.filter(|_| own.kind.is_qp())?;
        let addressed = own.to.into_iter().flat_map(|to| self.devices_at(host, to));
        let hosts = addressed
            .map(|(host, _)| host)
            .chain([host])
            .filter(|_| own.peer_qpn.is_some());
        let numbered = hosts.flat_map(|at| {
            self.hosts[at]
                .host
                .numbered(own.peer_qpn)
                .iter()
                .map(move |link| (at, link))
        });
        let addresses = self.hosts[host].host.addresses(own).map(Some).chain([None]);
        let naming = addresses
            .filter_map(|address| self.naming.get(&(address, qpn)))
            .flatten();
        let rank = |far @ (at, link): End<'a>| {
            let (to, from) = (self.naming(own, far), self.naming(link, (host, own)));
            let (time, slack) = (
                |time| self.convert(time, at, host),
                if at == host { 0 } else { MAX_SKEW },
            );
            let outlasts = |time: u64| time.saturating_add(slack) >= own.start;
            let began_by = |moment: u64| time(link.start) <= moment.saturating_add(slack);
            let is_there = link.end.is_none_or(|end| outlasts(time(end)));
            let answers = from == Naming::EXACT && outlasts(time(link.connected()));
            let is_meant = to == Naming::EXACT && is_there && began_by(own.connected());
            let is_mutual = to.may_be_exact()
                && from.may_be_exact()
                && is_there
                && own.end.is_none_or(began_by);
            let is_other =
                link.kind.is_qp() && (at, link.id) != (host, own.id) && self.overlap(host, at);
            let nearness = Reverse(time(link.connected()).abs_diff(own.connected()));
            (is_other && (answers || is_meant || is_mutual)).then_some((
                (to.score() + from.score(), answers, at == host, nearness),
                far,
            ))
        };
        let ranked = Vec::from_iter(numbered.chain(naming.copied()).filter_map(rank));
        let &((score, _, is_here, _), best) = ranked.iter().max_by_key(|(rank, _)| *rank)?;
        // QP numbers repeat across hosts, so numbers alone are a match only if no other host has them.
        let is_rival = |(rank, other): &((u8, bool, bool, Reverse<u64>), End)| {
            rank.0 == score && other.0 != best.0
        };
        (score > 2 || is_here || !ranked.iter().any(is_rival)).then_some(best)
    }

    /// The connections of protocols that a queue pair, or an attempt to connect, may serve.
    fn carried(&self, (host, link): End) -> Vec<End<'a>> {
        let Some(below) = link.whole.as_deref().filter(|below| below.is_transport()) else {
            return Vec::new();
        };
        let connection = |upper: &'a Link| {
            upper
                .whole
                .as_deref()
                .filter(|upper| below.may_carry(upper))
        };
        let all = self.hosts[host].host.protocols_near(below);
        let mut uppers = Vec::from_iter(all.filter_map(|upper| Some((upper, connection(upper)?))));
        if below.port.is_some() && uppers.iter().any(|(_, upper)| upper.port == below.port) {
            uppers.retain(|(_, upper)| upper.port == below.port);
        }
        uppers
            .into_iter()
            .take(MAX_CANDIDATES)
            .map(|(upper, _)| (host, upper))
            .collect()
    }

    fn far_devices(&self, (host, link): End, far_end: Option<End>) -> Vec<At> {
        let named = far_end.and_then(|(at, far)| Some((at, far.device?)));
        // A device of another network namespace has its ports and counters in that one's recording.
        let listed = named.filter(|&at| self.device(at).is_listed);
        let addressed = || {
            self.devices_at(host, link.to?)
                .find(|&at| named.is_none() || self.device(at).is_listed)
        };
        Vec::from_iter(listed.or_else(addressed).or(named))
    }

    /// The devices and the source addresses of a connection, if they are known.
    pub fn ways(&self, (host, link): End) -> (Vec<At>, Vec<Address>) {
        let own = self.hosts[host].host;
        let below = link
            .to
            .and_then(|to| own.ways.get(&to))
            .filter(|_| link.device.is_none());
        let below = below
            .into_iter()
            .flatten()
            .filter(|(_, local)| link.local.is_none() || *local == link.local);
        let by_address = link
            .local
            .into_iter()
            .flat_map(|local| self.devices_at(host, local));
        let by_process = link
            .pid
            .and_then(|pid| own.devices_of.get(&pid))
            .into_iter()
            .flatten();
        let mut devices = match link.device {
            Some(device) => vec![(host, device)],
            None => Vec::from_iter(
                (below
                    .clone()
                    .map(|way| way.0)
                    .chain(by_process.copied())
                    .map(|device| (host, device)))
                .chain(by_address.filter(|at| at.0 == host)),
            ),
        };
        devices.sort_unstable();
        devices.dedup();
        (
            devices,
            link.local
                .into_iter()
                .chain(below.filter_map(|way| way.1))
                .collect(),
        )
    }

    pub fn device(&self, (host, index): At) -> &'a Device {
        &self.hosts[host].host.devices[index]
    }

    /// The devices of a process's queue pairs.
    pub fn devices_of(&self, (host, pid): (usize, u32)) -> impl Iterator<Item = At> + 'a {
        let devices = self.hosts[host].host.devices_of.get(&pid);
        devices
            .into_iter()
            .flatten()
            .map(move |&device| (host, device))
    }

    fn link_of(&self, host: usize, channel: &Channel) -> Option<&'a Link> {
        let mut lives = self.hosts[host].host.numbered(Some(channel.qpn)).iter();
        lives.find(|link| link.id == channel.id)
    }

    pub fn way_of(&self, host: usize, channel: &Channel) -> Way<'a> {
        self.link_of(host, channel)
            .map_or_else(Way::default, |link| {
                let far_end = self.far_end((host, link));
                Way {
                    far_end,
                    near: link.device.map(|device| (host, device)),
                    far: self.far_devices((host, link), far_end).pop(),
                }
            })
    }

    pub fn connection(&self, host: usize, channel: &Channel, rank: &Rank) -> Connection {
        let whole = self
            .link_of(host, channel)
            .and_then(|link| link.whole.as_deref());
        whole.cloned().unwrap_or_else(|| Connection {
            id: channel.id,
            peer: channel.peer.map(|(to, _)| to.plain()),
            owner: Some(rank.process.name.clone()),
            pid: rank.process.pid,
            ..Connection::qp(Kind::USER_QP, &channel.device, channel.qpn)
        })
    }

    pub fn site(&self, host: usize, to: Address) -> Site {
        self.devices_at(host, to)
            .next()
            .map_or(Site::Address(to), |(host, _)| Site::Host(host))
    }

    pub fn position(&self, host: usize, connection: &Connection) -> Position<'a> {
        let own = self.hosts[host].host;
        let link = own.link_of(connection);
        let end = (host, &link);
        let far_end = self.far_end(end);
        let (mut devices, locals) = self.ways(end);
        if devices.is_empty() {
            devices.extend((0..own.devices.len()).map(|device| (host, device)));
        }
        let mut far_devices = self.far_devices(end, far_end);
        if link.kind == Kind::DEVICE {
            let qps = own
                .links
                .iter()
                .filter(|qp| qp.device == link.device && qp.peer_qpn.is_some());
            let qps = qps.take(MAX_NEIGHBOURS).map(|qp| (host, qp));
            far_devices.extend(qps.flat_map(|qp| self.far_devices(qp, self.far_end(qp))));
            far_devices.sort_unstable();
            far_devices.dedup();
        }
        Position {
            host,
            devices,
            locals,
            far_end,
            far_devices,
            far_site: (far_end.map(|(host, _)| Site::Host(host)))
                .or_else(|| Some(self.site(host, link.to?))),
            carried: [Some(end), far_end]
                .into_iter()
                .flatten()
                .flat_map(|end| self.carried(end))
                .collect(),
            link,
        }
    }
}
