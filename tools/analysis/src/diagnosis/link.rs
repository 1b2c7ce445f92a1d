// SPDX-License-Identifier: GPL-2.0

//! Puts each node under its cause, in one pass.
//!
//! A node rests on some elements of the topology, and reaches others. Its cause is the deepest node
//! that reaches an element under it, at a time that fits. Nearness in time alone links nothing.

use super::hang::PeerGone;
use super::node::{Extent, Node};
use crate::cause::{Depth, Place, Reach};
use crate::model::{Address, AnomalyKind, Kind, Severity, Side, ECHO_WINDOW};
use crate::subsystems::{cm, process::ProgramKilled, setup::UnacknowledgedEvent};
use crate::topology::{At, End, Position, Site, Topology, MAX_SKEW};
use crate::units::{MILLISECOND, SECOND};
use foldhash::HashMap;
use std::cmp::Reverse;

/// The kernel reports a change from a work queue, so a request may fail this long before the event.
const EVENT_DELAY: u64 = 200 * MILLISECOND;

/// How long after its trouble a program may give up.
const EXIT_DELAY: u64 = 60 * SECOND;

/// How long a client may wait before it tries to connect again. NFS waits up to 30 s.
const RETRY_DELAY: u64 = 35 * SECOND;

/// The light mode reads some counters only every ten seconds. One that twice has not risen has stopped.
const COUNTER_PAUSE: u64 = 20 * SECOND;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Element {
    /// A host, and the id of one of its connections.
    Connection(usize, u64),
    Process(usize, u32),
    /// The by-products in a process: its exit, and its other queue pairs' flushes.
    SignsOf(usize, u32),
    /// The exits in the program that was recorded, which is one job.
    Program(usize),
    /// A host's processes, of which any may wait for the connection manager.
    Connecting(usize),
    Device(At),
    /// A device's counters, where they rose for a moment, and where they keep rising.
    Counters(At),
    Packets(At),
    Address(Address),
    GidIndex(At, u32),
    /// What uses a device by an address that is not known.
    Unaddressed(At),
    /// A device's queue pairs whose peers are not known, of which any may be another's.
    Unpaired(At),
    /// The two sides of a storage service.
    Clients(&'static str, Site),
    Server(&'static str, usize),
    /// A host's senders of a protocol without servers, whose connections are not known.
    Senders(&'static str, usize),
    /// The peers of a host's queue pairs that went unseen, as when a program there was killed or began to close.
    Abandoned(usize),
    /// One cause on one host, in one process and towards one peer.
    Twins(usize, &'static str, Option<u32>, Option<Address>),
}

/// A node in its place.
pub(super) struct Placed<'a> {
    pub node: Node,
    pub position: Position<'a>,
    /// On the wall clock.
    pub start: u64,
    pub end: u64,
}

impl<'a> Placed<'a> {
    pub fn new(topology: &Topology, position: Position<'a>, node: Node) -> Self {
        let host = &topology.hosts[position.host];
        Self {
            start: host.wall(node.start),
            end: host.wall(node.end),
            node,
            position,
        }
    }

    /// Only a node that comes earlier in this order can be the cause of another.
    pub fn rank(&self) -> impl Ord + '_ {
        let Node {
            subject,
            cause,
            severity,
            code,
            ..
        } = &self.node;
        let strength = (
            Reverse((self.node.depth(), self.is_job())),
            subject.kind.layer().order(),
            *severity,
            Reverse(self.node.weight),
        );
        (
            strength,
            self.start,
            self.position.host,
            subject.id,
            cause.reason().name,
            code,
            &self.node.anomalies,
        )
    }

    fn is_job(&self) -> bool {
        matches!(self.node.extent, Extent::Job(_))
    }

    fn twins(&self) -> Element {
        let (Position { host, link, .. }, node) = (&self.position, &self.node);
        let to = link.to.filter(|_| node.place != Place::ThisHost);
        Element::Twins(*host, node.cause.reason().name, link.pid, to)
    }

    /// The storage services that it belongs to or carries, each with its server's site.
    pub fn services(&self, topology: &Topology) -> Vec<(Side, &'static str, Site)> {
        let Position {
            host,
            link,
            carried,
            ..
        } = &self.position;
        let service = |(host, link): End| {
            let protocol = link.kind.protocol()?;
            let site = match protocol.side {
                Side::Client => topology.site(host, link.to?),
                Side::Server => Site::Host(host),
                Side::Equal => return None,
            };
            Some((protocol.side, protocol.service, site))
        };
        // A server's queue pair may outlast its client, and is still that server's.
        let owner = self
            .node
            .subject
            .owner
            .as_deref()
            .filter(|_| carried.is_empty() && link.kind == Kind::KERNEL_QP);
        let server = owner.and_then(|owner| topology.hosts[*host].host.server(owner));
        carried
            .iter()
            .copied()
            .chain(server.map(|upper| (*host, upper)))
            .chain([(*host, link)])
            .filter_map(service)
            .collect()
    }

    /// Its protocol, if that has no servers.
    fn between_equals(&self) -> Option<&'static str> {
        let protocol = self.position.link.kind.protocol()?;
        (protocol.side == Side::Equal).then_some(protocol.service)
    }

    fn unpaired(&self) -> Option<Element> {
        let Position { host, link, .. } = &self.position;
        let is_unpaired = link.kind.is_qp() && link.peer_qpn.is_none() && link.to.is_none();
        is_unpaired.then_some(Element::Unpaired((*host, link.device?)))
    }

    fn rests_on(&self, topology: &Topology) -> Vec<Element> {
        let (
            Position {
                host,
                link,
                locals,
                carried,
                ..
            },
            depth,
        ) = (&self.position, self.node.depth());
        let (host, is_sign) = (*host, depth == Depth::Sign);
        let mut under = vec![self.twins(), Element::Connection(host, link.id)];
        under.extend(
            carried
                .iter()
                .map(|(host, upper)| Element::Connection(*host, upper.id)),
        );
        under.extend((self.position.processes()).map(|(host, pid)| Element::Process(host, pid)));
        under.extend(
            link.pid
                .filter(|_| is_sign)
                .map(|pid| Element::SignsOf(host, pid)),
        );
        under.extend(self.unpaired().filter(|_| is_sign));
        under.extend(
            self.position
                .far_host()
                .filter(|_| self.node.cause.is(PeerGone::REASON) && self.position.far_end.is_none())
                .map(Element::Abandoned),
        );
        under.extend(self.position.all_devices().map(Element::Device));
        under.extend(locals.iter().copied().chain(link.to).map(Element::Address));
        match (self.node.subject.path.gid_index, link.device) {
            (Some(index), Some(device)) => under.push(Element::GidIndex((host, device), index)),
            _ if locals.is_empty() => {
                under.extend(self.position.all_devices().map(Element::Unaddressed))
            }
            _ => {}
        }
        for (side, service, site) in self.services(topology) {
            under.push(match side {
                Side::Server => Element::Server(service, host),
                _ => Element::Clients(service, site),
            });
        }
        let unaddressed = self.between_equals().filter(|_| link.to.is_none());
        under.extend(unaddressed.map(|service| Element::Senders(service, host)));
        let is_any_link = self.node.place == Place::Fabric && link.kind == Kind::PROCESS;
        match &self.node.extent {
            // Where its own rank or link is known, a fault elsewhere in the job is another incident.
            Extent::Ranks(ranks, _) if self.node.place.is_vague() || is_any_link => {
                let devices = ranks.iter().flat_map(|&rank| topology.devices_of(rank));
                under.extend(devices.map(Element::Device));
            }
            Extent::Over(ids) | Extent::Ranks(_, ids) => {
                under.extend(ids.iter().map(|&id| Element::Connection(host, id)))
            }
            _ => {}
        }
        if (link.kind == Kind::DEVICE || matches!(self.node.extent, Extent::Echo))
            && depth < Depth::Change
        {
            let counters = if is_sign {
                Element::Counters
            } else {
                Element::Packets
            };
            under.extend(self.position.devices.iter().copied().map(counters));
        } else if link.kind == Kind::PROCESS {
            under.push(Element::Connecting(host));
            if is_sign && topology.hosts[host].host.is_of_program {
                under.push(Element::Program(host));
            }
        }
        under
    }

    fn reaches(&self, topology: &Topology) -> Vec<Element> {
        let (
            Position {
                host,
                link,
                far_end,
                carried,
                devices,
                ..
            },
            node,
        ) = (&self.position, &self.node);
        let (host, role) = (*host, node.cause.role());
        let mut reached = vec![self.twins()];
        if node.severity == Severity::Note && node.depth() == Depth::Sign {
            return reached;
        }
        reached.push(Element::Connection(host, link.id));
        if role.reach != Reach::OwnEnd {
            let others = far_end.iter().chain(carried);
            reached.extend(others.map(|(host, link)| Element::Connection(*host, link.id)));
        }
        reached.extend(self.unpaired().filter(|_| node.place == Place::Peer));
        reached.extend(
            (node.cause.is(UnacknowledgedEvent::REASON) || node.cause.is(ProgramKilled::REASON))
                .then_some(Element::Abandoned(host)),
        );
        for (side, service, site) in self.services(topology) {
            let is_wide = role.reach == Reach::Service;
            reached.extend(is_wide.then_some(Element::Clients(service, site)));
            if let (Site::Host(server), true) = (site, is_wide || side == Side::Client) {
                reached.push(Element::Server(service, server));
            }
        }
        if let Some((service, to)) = self.between_equals().zip(link.to) {
            if let (Site::Host(far), Place::ThisHost) = (topology.site(host, to), node.place) {
                reached.push(Element::Senders(service, far));
            }
        }
        match (&node.extent, role.reach) {
            (Extent::Job(job) | Extent::Ranks(job, _), _) => {
                reached.extend(job.iter().map(|&(host, pid)| Element::Process(host, pid)))
            }
            (Extent::Over(ids), _) => {
                reached.extend(ids.iter().map(|&id| Element::Connection(host, id)))
            }
            (Extent::Gids(gids, _), _) => {
                for &device in devices {
                    reached.push(Element::Unaddressed(device));
                    reached.extend(gids.iter().flat_map(|&(index, gid)| {
                        [Element::GidIndex(device, index), Element::Address(gid)]
                    }));
                }
            }
            (_, Reach::Process) => reached.extend(link.pid.map(|pid| Element::Process(host, pid))),
            (_, Reach::Device | Reach::Programs | Reach::Speed) => {
                reached.extend(devices.iter().copied().map(Element::Device))
            }
            _ => {}
        }
        if node.severity != Severity::Note || role.is_deliberate {
            reached
                .extend((self.position.processes()).map(|(host, pid)| Element::SignsOf(host, pid)));
            reached.extend(self.position.all_devices().map(Element::Counters));
            // An error in an answer, or a full queue, makes no device retransmit.
            if link.kind.is_qp()
                || link.kind == Kind::DEVICE
                || role.may_follow_wire()
                || role.reach == Reach::Process
            {
                reached.extend(self.position.all_devices().map(Element::Packets));
            }
            let ends_job = node.severity == Severity::Error || node.subject.kind == Kind::PROCESS;
            reached.extend(ends_job.then_some(Element::Program(host)));
            reached.extend(
                (node.subject.is_transport() && link.qpn.is_none())
                    .then_some(Element::Connecting(host)),
            );
        }
        reached
    }

    /// Whether it is the sort of thing that can cause `effect` by way of `element`.
    fn can_cause(&self, effect: &Self, element: Element) -> bool {
        let (own, theirs) = (self.node.cause.role(), effect.node.cause.role());
        let is_twin = self.node.cause.reason() == effect.node.cause.reason();
        let is_sign = theirs.depth == Depth::Sign;
        is_twin
            || match element {
                _ if theirs.reach == Reach::Speed => false,
                _ if own.reach == Reach::Speed => {
                    theirs.depth == Depth::Slowness && theirs.may_follow_wire()
                }
                _ if own.reach == Reach::Signs => is_sign,
                _ if own.reach == Reach::Programs => is_sign || effect.position.link.pid.is_some(),
                _ if own.is_deliberate => theirs.may_follow_service(),
                Element::Device(_)
                | Element::Address(_)
                | Element::GidIndex(..)
                | Element::Unaddressed(_) => theirs.may_follow_wire(),
                Element::Process(..)
                | Element::Clients(..)
                | Element::Server(..)
                | Element::Senders(..)
                | Element::Connecting(_) => theirs.may_follow_service(),
                _ => true,
            }
    }

    /// The longest time by which it may follow the end of its cause.
    fn delay(&self) -> u64 {
        match self.node.subject.kind {
            kind if kind == Kind::PROCESS => EXIT_DELAY,
            kind if kind == cm::KIND => RETRY_DELAY,
            _ => ECHO_WINDOW,
        }
    }

    /// How far its clock may differ from that of `other`.
    fn skew(&self, other: &Self) -> u64 {
        match self.position.host == other.position.host {
            true => 0,
            false => MAX_SKEW,
        }
    }

    /// When it ceased to act on `element`.
    fn end_on(&self, element: Element, topology: &Topology) -> u64 {
        let own = &topology.hosts[self.position.host];
        match (element, &self.node.extent) {
            (Element::Address(_) | Element::GidIndex(..), Extent::Gids(_, until)) => {
                own.wall(*until)
            }
            // A program destroys its queue pairs first.
            (Element::Abandoned(_), _) => self.start.max(own.wall(own.host.start)),
            _ => self.end,
        }
    }

    /// The earliest time at which it may cease to act on `element`, and still cause `effect`.
    fn must_last_until(&self, effect: &Self, element: Element) -> u64 {
        let linger = match element {
            // What goes wrong after a deliberate act is not excused.
            _ if self.node.cause.role().is_deliberate && effect.node.depth() != Depth::Sign => {
                EVENT_DELAY
            }
            Element::SignsOf(..) | Element::Program(_) => effect.delay(),
            Element::Twins(..) if effect.node.subject.kind == cm::KIND => effect.delay(),
            _ => ECHO_WINDOW,
        };
        let mut until = effect.start.saturating_sub(linger);
        // What a counter shows may break a connection for good, but slows it only while it goes on.
        if self.node.origin() == Some(AnomalyKind::CounterRose)
            && effect.node.origin() == Some(AnomalyKind::Slow)
        {
            until = until.max(effect.end.saturating_sub(COUNTER_PAUSE));
        }
        until.saturating_sub(self.skew(effect))
    }

    /// Whether it began early enough for `effect`.
    fn began_in_time(&self, effect: &Self, element: Element, topology: &Topology) -> bool {
        let by =
            |limit: u64, slack: u64| self.start <= limit.saturating_add(slack + self.skew(effect));
        let is_wide = match element {
            Element::Process(..) => !self.is_job(),
            Element::Device(_)
            | Element::Address(_)
            | Element::GidIndex(..)
            | Element::Unaddressed(_)
            | Element::Abandoned(_)
            | Element::Clients(..) => true,
            _ => false,
        };
        if self.node.cause.role().is_deliberate {
            // What was wrong before is not excused.
            by(effect.start, EVENT_DELAY)
        } else if is_wide {
            // What was there when its recording began may be of any age.
            let recorded = topology.hosts[self.position.host].host.start;
            let is_old = self.node.start <= recorded.saturating_add(ECHO_WINDOW);
            by(effect.end, EVENT_DELAY) && (is_old || by(effect.start, ECHO_WINDOW))
        } else {
            by(effect.end, ECHO_WINDOW)
        }
    }

    /// Whether only their times decide which of the two can be the cause of a node.
    fn is_like(&self, other: &Self) -> bool {
        self.position.host == other.position.host
            && self.node.cause.reason() == other.node.cause.reason()
            && self.is_job() == other.is_job()
    }
}

/// Like nodes that reach one element, each by its index and its end. They are in the order of their
/// ranks, their starts and their ends at once, so one search finds the first that fits a time.
type Series = Vec<(usize, u64)>;

/// The nodes that have been linked so far, by what they reach.
struct Causes<'a> {
    topology: &'a Topology<'a>,
    nodes: &'a [Placed<'a>],
    /// Each element's series are in the order of their first nodes.
    by_element: HashMap<Element, Vec<Series>>,
}

impl Causes<'_> {
    fn add(&mut self, index: usize, element: Element) {
        let own = &self.nodes[index];
        let end = own.end_on(element, self.topology);
        let all = self.by_element.entry(element).or_default();
        let like = all
            .iter_mut()
            .rfind(|series| self.nodes[series[0].0].is_like(own));
        match like.and_then(|series| Some((*series.last()?, series))) {
            Some(((last, last_end), series)) if self.nodes[last].start <= own.start => {
                // One that lies within the time of an earlier node is never the first that fits.
                series.extend((end > last_end).then_some((index, end)));
            }
            _ => all.push(vec![(index, end)]),
        }
    }

    /// The first of a series that can be the cause of `effect`.
    fn first_in(&self, series: &Series, effect: &Placed, element: Element) -> Option<usize> {
        let like = Some(&self.nodes[series[0].0]).filter(|own| own.can_cause(effect, element))?;
        let until = like.must_last_until(effect, element);
        let &(index, _) = series.get(series.partition_point(|&(_, end)| end < until))?;
        let fits = self.nodes[index].began_in_time(effect, element, self.topology)
            && self
                .topology
                .overlap(like.position.host, effect.position.host);
        fits.then_some(index)
    }

    fn deepest(&self, effect: &Placed) -> Option<usize> {
        let mut best = None;
        for element in effect.rests_on(self.topology) {
            for series in self.by_element.get(&element).into_iter().flatten() {
                if best.is_some_and(|best| best <= series[0].0) {
                    break;
                }
                best = self
                    .first_in(series, effect, element)
                    .into_iter()
                    .chain(best)
                    .min();
            }
        }
        best
    }
}

/// The index of each node's cause. `nodes` are in the order of their ranks.
pub(super) fn parents(topology: &Topology, nodes: &[Placed]) -> Vec<Option<usize>> {
    let mut causes = Causes {
        topology,
        nodes,
        by_element: HashMap::default(),
    };
    let link = |(index, effect): (usize, &Placed)| {
        if effect.node.depth() == Depth::Harmless {
            return None;
        }
        let parent = causes.deepest(effect);
        for element in effect.reaches(topology) {
            causes.add(index, element);
        }
        parent
    };
    nodes.iter().enumerate().map(link).collect()
}
