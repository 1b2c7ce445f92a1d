// SPDX-License-Identifier: GPL-2.0

//! Follows who waits for whom across hosts, to what stopped first.

use super::faults::{Fault, Trouble};
use super::pairing::{Cluster, Peer};
use super::view::View;
use super::words::{NothingInFlight, PortAtFault};
use crate::catalogue::{JOB_HUNG, JOB_IDLE};
use crate::cause::Place;
use crate::diagnosis::node::{Extent, Node};
use crate::model::{Activity, Connection, Kind};
use crate::topology::{At, Recorded};
use crate::units::{self, count};
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The most culprits that are told apart.
const MAX_CULPRITS: usize = 8;

/// A process that stands still, and the one towards the culprit that it is connected to.
#[derive(Clone, Debug, Serialize)]
pub struct Wait {
    pub host: String,
    pub process: String,
    /// None for a process at the fault itself.
    pub on_host: Option<String>,
    pub on_process: Option<String>,
    /// The connections between it and the fault.
    pub hops: u32,
    #[serde(skip)]
    at: At,
}

/// The first cause of a job's standstill, and those that wait for it.
#[derive(Clone, Debug, Default)]
pub struct Hang {
    /// What is at fault, in a few words.
    pub culprit: String,
    /// The nearest to the fault first.
    pub waits: Vec<Wait>,
}

/// What the hosts together show of the jobs that stand still.
#[derive(Default)]
pub(crate) struct Jobs {
    /// One for each culprit, with its host.
    pub nodes: Vec<(usize, Node)>,
    /// That of the first.
    pub hang: Option<Hang>,
    pub caveats: BTreeMap<usize, String>,
}

/// In the order in which they are believed: a process that is halted or gone also stops packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Culprit {
    Halted(At),
    /// The device that had the process.
    Gone(At),
    Process(At),
    /// A device that cannot talk to several others.
    Port(At),
    /// Two devices, the lower first.
    Link(At, At),
    /// The device that gets no answer.
    Unseen(At),
}

impl Culprit {
    fn rank(self) -> u8 {
        match self {
            Self::Halted(_) | Self::Gone(_) => 0,
            Self::Port(_) | Self::Link(..) => 1,
            Self::Unseen(_) => 2,
            Self::Process(_) => 3,
        }
    }
}

/// For each process, the others with which it has a connection that stands still.
type Neighbours = HashMap<At, Vec<At>>;

impl Cluster<'_> {
    fn culprit(&self, fault: &Fault) -> Culprit {
        let (device, far) = (self.device_of(fault.at), fault.peer.unwrap_or(fault.at));
        let process = |at: At| self.process_of(at).unwrap_or((at.0, usize::MAX));
        let view = self.views[far.0];
        let is_halted = view
            .process_of(self.qp(far))
            .is_some_and(|process| view.halt(process).is_some());
        match fault.trouble {
            Trouble::Halted => Culprit::Halted(process(fault.at)),
            Trouble::NoBuffer if is_halted => Culprit::Halted(process(far)),
            Trouble::Gone(there, _) => Culprit::Gone(there.unwrap_or(device)),
            Trouble::NoBuffer | Trouble::PeerFailed => Culprit::Process(process(far)),
            Trouble::Unpolled { .. } => Culprit::Process(process(fault.at)),
            Trouble::Resending(_) if fault.peer.is_none() => Culprit::Unseen(device),
            _ => Culprit::Link(
                device.min(self.device_of(far)),
                device.max(self.device_of(far)),
            ),
        }
    }

    /// The faults by culprit, the likeliest first cause first.
    fn culprits(&self) -> Vec<(Culprit, Vec<Fault>)> {
        let mut faults = self.faults();
        faults.retain(|fault| {
            !matches!(fault.trouble, Trouble::Unpolled { .. })
                || !self.describe(fault).may_be_harmless
        });
        let links: BTreeSet<_> = faults.iter().map(|fault| self.culprit(fault)).collect();
        let mut broken = HashMap::<At, usize>::default();
        for link in links {
            if let Culprit::Link(a, b) = link {
                [a, b]
                    .into_iter()
                    .for_each(|end| *broken.entry(end).or_default() += 1);
            }
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for fault in faults {
            let culprit = match self.culprit(&fault) {
                Culprit::Link(a, b) if broken[&a] != broken[&b] => {
                    Culprit::Port(if broken[&a] > broken[&b] { a } else { b })
                }
                other => other,
            };
            groups.entry(culprit).or_default().push(fault);
        }
        let mut groups = Vec::from_iter(groups);
        // Within each, the fault that says most comes first.
        for (_, faults) in &mut groups {
            faults.sort_by_key(|fault| {
                (
                    !matches!(fault.trouble, Trouble::Halted | Trouble::Undelivered(_)),
                    self.wall(fault.at.0, fault.since),
                )
            });
        }
        groups.sort_by_key(|(culprit, faults)| {
            (culprit.rank(), self.wall(faults[0].at.0, faults[0].since))
        });
        groups
    }

    fn neighbours(&self) -> Neighbours {
        let mut all = Neighbours::default();
        for (at, peer) in self.all() {
            if let Peer::Found(peer, _) = peer {
                if let Some((own, theirs)) = self.process_of(at).zip(self.process_of(peer)) {
                    all.entry(theirs).or_default().push(own);
                }
            }
        }
        all
    }

    fn process_name(&self, (host, index): At) -> &str {
        self.views[host]
            .processes
            .get(index)
            .map_or("the kernel", |process| &process.name)
    }

    /// The processes that stand still and are connected to `starts`, which are first in the list.
    fn waiters(
        &self,
        starts: &BTreeSet<At>,
        neighbours: &Neighbours,
        seen: &mut HashSet<At>,
    ) -> Vec<Wait> {
        let mut queue: VecDeque<_> = starts.iter().map(|&at| (at, None, 0)).collect();
        let mut waits = Vec::new();
        seen.extend(starts);
        while let Some((at, on, hops)) = queue.pop_front() {
            let host = |at: At| self.hosts[at.0].name.to_owned();
            waits.push(Wait {
                host: host(at),
                process: self.process_name(at).into(),
                on_host: on.map(host),
                on_process: on.map(|on| self.process_name(on).into()),
                hops,
                at,
            });
            for &next in neighbours.get(&at).into_iter().flatten() {
                if !self.views[next.0].processes[next.1].moves && seen.insert(next) {
                    queue.push_back((next, Some(at), hops + 1));
                }
            }
        }
        waits
    }

    /// The node for one culprit, the host that it is about, and the hang.
    fn culprit_node(
        &self,
        (culprit, faults): &(Culprit, Vec<Fault>),
        neighbours: &Neighbours,
        seen: &mut HashSet<At>,
    ) -> (usize, Node, Hang) {
        let (first, mut account) = (&faults[0], self.describe(&faults[0]));
        let ends = faults
            .iter()
            .flat_map(|fault| [Some(fault.at), fault.peer])
            .flatten();
        let starts = match *culprit {
            Culprit::Halted(process) | Culprit::Process(process) => BTreeSet::from([process]),
            _ => ends.filter_map(|at| self.process_of(at)).collect(),
        };
        let waits = self.waiters(&starts, neighbours, seen);
        let (host, name) = match *culprit {
            Culprit::Halted(at) | Culprit::Process(at) => {
                (at.0, format!("{}{}", self.process_name(at), self.on(at.0)))
            }
            Culprit::Gone(at) => (at.0, format!("a process that is gone{}", self.on(at.0))),
            Culprit::Port(at) => (at.0, format!("the link of {}", self.device_name(at))),
            Culprit::Link(a, b) => (
                first.at.0,
                format!(
                    "the path between {} and {}",
                    self.device_name(a),
                    self.device_name(b)
                ),
            ),
            Culprit::Unseen(at) => (at.0, format!("a peer of {}", self.device_name(at))),
        };
        if let Culprit::Port(_) = culprit {
            account.clause = format!("{name} is at fault: {}", account.clause);
            account.cause = PortAtFault.into();
        }
        // Those at a link or a missing peer are in the sentence already, or wait like the rest.
        let named = 1 + usize::from(
            first.peer.is_some() && !matches!(culprit, Culprit::Halted(_) | Culprit::Process(_)),
        );
        account.clause += &waiting(&waits, named);
        let sentence = account.sentence();
        let place = match culprit {
            Culprit::Halted(_) | Culprit::Process(_) | Culprit::Gone(_) => Place::ThisHost,
            _ => account.cause.reason().place,
        };
        let (view, mut ends) = (
            self.views[host],
            faults
                .iter()
                .flat_map(|fault| [Some(fault.at), fault.peer])
                .flatten(),
        );
        let connection = match (*culprit, ends.find(|at| at.0 == host)) {
            (Culprit::Gone(device), _) => Connection::qp(
                Kind::USER_QP,
                &self.device(device).name,
                self.qp(first.at).peer_qpn,
            ),
            (_, end) => view.connection(self.qp(end.unwrap_or(first.at))),
        };
        let since = self
            .wall(first.at.0, first.since)
            .saturating_sub(self.hosts[host].offset)
            .min(view.now);
        let others = faults[1..]
            .iter()
            .filter(|fault| !matches!(fault.trouble, Trouble::Halted));
        let others = others
            .take(4)
            .map(|fault| format!("Also: {}.", self.describe(fault).clause));
        let node = Node::about(
            &JOB_HUNG,
            &connection,
            (since, view.now),
            sentence,
            account.cause,
        )
        .at(place)
        .evidence(account.evidence.into_iter().chain(others));
        let extent = self.job(waits.iter().map(|wait| wait.at));
        (
            host,
            Node {
                active: true,
                extent,
                ..node
            },
            Hang {
                culprit: name,
                waits,
            },
        )
    }

    fn job(&self, processes: impl Iterator<Item = At>) -> Extent {
        let pid =
            |(host, index): At| Some((host, self.views[host].processes.get(index)?.state.pid));
        Extent::Job(processes.filter_map(pid).collect())
    }

    /// A note if processes on several hosts stand still, with nothing in flight.
    fn idle(&self, neighbours: &Neighbours) -> Option<(usize, Node)> {
        let is_still = |at: &At| !self.views[at.0].processes[at.1].moves;
        let still: BTreeSet<_> = neighbours.keys().copied().filter(is_still).collect();
        let hosts: BTreeSet<_> = still.iter().map(|at| at.0).collect();
        let first = self.all().find_map(|(at, peer)| match peer {
            Peer::Found(peer, _) if peer.0 != at.0 && is_still(&self.process_of(at)?) => Some(at),
            _ => None,
        })?;
        let mut pairs = self.all().filter_map(|(at, peer)| match peer {
            Peer::Found(peer, _) => Some(self.in_flight(at, peer)),
            _ => None,
        });
        pairs.all(|packets| packets == Some(0)).then_some(())?;
        let sentence = format!(
            "Nothing is in flight between {} on {}: every packet that was sent was received.",
            processes(still.len()),
            count(hosts.len() as u64, "host")
        );
        let activity = |at: &&At| self.views[at.0].processes[at.1].state.activity;
        let (running, asleep): (Vec<_>, Vec<_>) = still
            .iter()
            .partition(|at| activity(at) == Activity::Running);
        let (few, does, rest) = match running.len() < asleep.len() {
            true => (running, "Running", "sleep"),
            false => (asleep, "Asleep", "run"),
        };
        let names = few
            .iter()
            .map(|&&at| format!("{}{}", self.process_name(at), self.on(at.0)));
        let hint = (!few.is_empty() && 2 * few.len() < still.len())
            .then(|| format!(" {does}, while the others {rest}: {}.", units::list(names)));
        let sentence = sentence + &hint.unwrap_or_default();
        let (view, qp) = (self.views[first.0], self.qp(first));
        let node = Node::about(
            &JOB_IDLE,
            &view.connection(qp),
            qp.standstill,
            sentence,
            NothingInFlight,
        );
        Some((
            first.0,
            Node {
                extent: self.job(still.into_iter()),
                ..node.note()
            },
        ))
    }

    /// For each host, a caveat if its queue pairs that stand still lead to no recording.
    fn unrecorded(&self) -> BTreeMap<usize, String> {
        let mut peers = BTreeMap::<_, BTreeSet<_>>::new();
        for (at, _) in self.all().filter(|(_, peer)| *peer == Peer::Elsewhere) {
            let qp = self.qp(at);
            let name = qp
                .to
                .map_or_else(|| format!("QP {}", qp.peer_qpn), |to| to.plain());
            peers.entry(at.0).or_default().insert(name);
        }
        let caveat = |names| {
            format!(
                "QPs that stand still have peers that are in no recording: {}.",
                units::list(names)
            )
        };
        peers
            .into_iter()
            .map(|(host, names)| (host, caveat(names)))
            .collect()
    }
}

fn processes(number: usize) -> String {
    format!(
        "{} process{}",
        units::number(number as u64),
        if number == 1 { "" } else { "es" }
    )
}

/// A clause on those of `waits` that come after the `named` ones.
fn waiting(waits: &[Wait], named: usize) -> String {
    let others = waits.get(named..).unwrap_or_default();
    let hosts: HashSet<_> = others.iter().map(|wait| &wait.host).collect();
    let (others, hosts) = (others.len(), count(hosts.len() as u64, "host"));
    match others {
        0 => "; no other process was seen to wait for it".into(),
        1 => "; 1 other process only waits for it".into(),
        _ => format!(
            "; {} other processes on {hosts} only wait for it",
            units::number(others as u64)
        ),
    }
}

/// Follows the waits in the hosts' `latest` views.
pub(crate) fn follow(hosts: &[Recorded], latest: Vec<&View>) -> Jobs {
    // Of several recordings of one host, only the last says how things stand.
    let mut by_end = Vec::from_iter(0..hosts.len());
    by_end.sort_by_key(|&at| std::cmp::Reverse(hosts[at].wall(hosts[at].host.end)));
    let (nothing, mut known) = (View::default(), HashSet::default());
    let mut views = vec![&nothing; hosts.len()];
    for (host, view) in by_end.into_iter().map(|host| (host, latest[host])) {
        if view
            .identity()
            .is_none_or(|identity| known.insert(identity))
        {
            views[host] = view;
        }
    }
    let cluster = Cluster::new(views, hosts);
    let (neighbours, culprits) = (cluster.neighbours(), cluster.culprits());
    // Skip an idle process that is itself waiting for an earlier culprit.
    let mut seen: HashSet<_> = culprits
        .iter()
        .filter_map(|(culprit, _)| match culprit {
            Culprit::Halted(process) => Some(*process),
            _ => None,
        })
        .collect();
    let mut jobs = Jobs {
        caveats: cluster.unrecorded(),
        ..Jobs::default()
    };
    for group in &culprits {
        let only_waits = matches!(group.0, Culprit::Process(process) if seen.contains(&process));
        if !only_waits && jobs.nodes.len() < MAX_CULPRITS {
            let (host, node, hang) = cluster.culprit_node(group, &neighbours, &mut seen);
            jobs.nodes.push((host, node));
            jobs.hang.get_or_insert(hang);
        }
    }
    if jobs.nodes.is_empty() {
        jobs.nodes.extend(cluster.idle(&neighbours));
    }
    jobs
}
