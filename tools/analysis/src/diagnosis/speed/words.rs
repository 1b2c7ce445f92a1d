// SPDX-License-Identifier: GPL-2.0

//! The causes of a slow job, and their nodes.

use super::job::{Job, Member, Shape};
use super::links::{Norm, Point, SlowLink};
use super::ports::FullPort;
use super::ranks::{Hold, Straggler};
use super::window::{quantile, Case};
use super::View;
use crate::catalogue::FindingKind;
use crate::cause::{causes, Cause, Depth};
use crate::diagnosis::node::{Extent, Node};
use crate::diagnosis::victims::{scheduled_job, Victim, Victims, MAX_VICTIMS};
use crate::model::{Connection, Doings};
use crate::topology::{At, Site, Topology};
use crate::units::{self, count, duration, number, percent};
use std::collections::BTreeSet;

causes! { here, peer;
    /// One rank takes longer over its part of each step than the ranks like it do, or than it did. Its
    /// host shows nothing that holds it up.
    SlowRank { share: f64 = 0.95, usual: String = "where the ranks like it do for 19%".into() }
        = "slow_rank" at ThisHost as SLOWNESS.reaching(Reach::Process).following(Behind::Service);
    says "It is busy for {} of the time, {usual}.", percent(share);
    cure "Profile that process on {here}. See whether it has more of the work than the others, and \
          check the clocks and the temperatures of its processor and its GPU.";

    /// A rank's cgroup used up its quota of processor time, while the job slowed or the other ranks ran freely.
    RankThrottled { share: f64 = 0.9, cgroup: String = "/system.slice/job_77".into() }
        = "rank_throttled" at ThisHost as SLOWNESS.reaching(Reach::Process).following(Behind::Service);
    says "Its cgroup {cgroup} is throttled for {} of the time.", percent(share);
    cure "Raise the CPU limit of that cgroup on {here} (cpu.max, or the pod's limits). A rank that polls \
          needs a whole processor.";

    /// A rank waits in the run queue for longer than the other ranks do, or than it did before the job slowed.
    RankStarved { share: f64 = 0.6 }
        = "rank_starved" at ThisHost as SLOWNESS.reaching(Reach::Process).following(Behind::Service);
    says "It waits for a processor for {} of the time.", percent(share);
    cure "See with top what else runs on its processors on {here}, and check how the ranks are bound \
          (taskset -p).";

    /// A rank has many major page faults: it swaps, or the files that it has mapped do not stay in memory.
    RankPaging { faults: u64 = 1800 }
        = "rank_paging" at ThisHost as SLOWNESS.reaching(Reach::Process).following(Behind::Service);
    says "It swaps, or reads mapped files again: it has {} in a second.", count(faults, "major page fault");
    cure "Check the free memory of {here}, and the memory limit of the rank's cgroup.";

    /// A rank is often in a sleep that no signal ends, as while it reads or writes. If it uses NFS or NVMe
    /// over RDMA and that is slow, this is an effect of that incident.
    RankBlocked { share: f64 = 0.7 }
        = "rank_blocked" at ThisHost as SLOWNESS.reaching(Reach::Process).following(Behind::Service);
    says "It is blocked in the kernel, as on storage, for {} of the time.", percent(share);
    cure "See in /proc/PID/stack on {here} what it waits for, and look at that disk or mount.";

    /// A job waits for transfers that take longer on one link, or through one port, than like transfers
    /// do elsewhere, or than they did. Where transfers are not timed, one port is full while the others are
    /// not, or all ranks wait for longer than they did.
    /// A port that runs below its rate or is paused is the root in its place.
    SlowTransfers { how: String = "Its transfers of 4.00 KiB take 100 ms, where like ones take 12.0 us".into() }
        = "slow_link" at Fabric as SLOWNESS.following(Behind::Wire);
    says "{how}.";
    cure "Check the rate, the pause frames and the errors of the ports on that way (rdma-trace doctor, \
          ethtool -S or perfquery), and look for other traffic that shares it.";

    /// A job's transfers are slow on one link, or through one port, and the devices there keep retransmitting.
    LossyLink { how: String = "Its transfers of 4.00 KiB take 100 ms, where like ones take 12.0 us".into(),
                why: &'static str = "packets are lost there and sent again" }
        = "lossy_link" at Fabric as LIKELY.reaching(Reach::Device).following(Behind::Wire);
    says "{how}, as {why}.";
    cure "Look for drops and errors on the ports of that way, at the hosts and at the switches: ethtool -S, \
          or perfquery.";

    /// Storage or a job is slow on the wire while others take most of a port that is full. A software
    /// device has no rate, so there it is enough that the slowness began when they came.
    NoisyNeighbour { neighbour: String = "allreduce[270]".into(), direction: &'static str = "sent",
        shares: String = "allreduce[270] has 91%, rpcrdma has 9.0%".into() }
        = "noisy_neighbour" at ThisHost as REFUSAL.following(Behind::Nothing);
    says "Of the packets that it {direction}, {shares}.";
    cure "Limit or move {neighbour} on {here}, or give the others a traffic class or a port of their own.";

    /// A job does much less than it did, and no host shows why. It may have entered a quiet phase.
    RateFell = "rate_fell" at Unknown as SLOWNESS.reaching(Reach::Signs).following(Behind::Wire);
    says "Nothing that was seen holds it up, so it may be in a quiet phase.";
    cure "If it should not be, start it with rdma-trace run, and record all of its hosts.";
}

pub static JOB_SLOW: FindingKind = FindingKind::new(
    "job_slow",
    "A job waits for one rank or one link, or its rate fell while something held a rank up. A note if its \
     rate fell by half and nothing shows why.",
);
pub static PORT_FULL: FindingKind = FindingKind::new(
    "port_full",
    "Others fill a port on which storage or a job is slow.",
);

pub(super) struct Teller<'a> {
    pub topology: &'a Topology<'a>,
    pub views: &'a [View<'a>],
}

/// Such as "5.0 times longer" or "25% longer".
fn longer(slowdown: Option<f64>, excess: f64) -> String {
    match slowdown.unwrap_or(1.0 / (1.0 - excess.min(0.99))) {
        factor @ ..1.95 => format!("{:.0}% longer", 100.0 * (factor - 1.0)),
        factor @ ..9.95 => format!("{factor:.1} times longer"),
        factor => format!("{factor:.0} times longer"),
    }
}

fn fall(case: &Case) -> Option<String> {
    let [before, now] = [case.before?, case.now].map(|own| {
        let each = own.each(|own| Some(own.packets_per_s));
        number((each.iter().map(|own| own.1).sum::<f64>()).round() as u64)
    });
    Some(format!(
        "Its ranks' packets fell from {before} to {now} a second."
    ))
}

fn describe(own: &Doings) -> Option<String> {
    let split = own.split?;
    let [own, peer, wire] = [split.own(), split.peer, split.wire].map(|own| (100.0 * own).round());
    Some(format!(
        "computing {own}%, waiting for a peer {peer}%, on the wire {wire}%"
    ))
}

fn capital(mut text: String) -> String {
    if text.starts_with("rank ") || text.starts_with("the ") {
        text[..1].make_ascii_uppercase();
    }
    text
}

impl Teller<'_> {
    fn on(&self, name: &str, host: usize) -> String {
        match self.topology.hosts[host].name {
            "" => name.into(),
            host => format!("{name} on {host}"),
        }
    }

    fn member(&self, member: &Member) -> String {
        self.on(&member.rank.name(), member.at.0)
    }

    /// A warning about `subject`, on the host of `first`.
    fn node(
        &self,
        case: &Case,
        first: &Member,
        subject: &Connection,
        symptom: String,
        cause: Cause,
    ) -> (usize, Node) {
        let ((start, end), watched) = (first.local(case.now.stretch), first.rank.watched);
        let recorded = self.topology.hosts[first.at.0].host.end;
        let slice = case.job.slices[0].1 - case.job.slices[0].0;
        let stretch = (
            start.clamp(watched.0, watched.1),
            end.clamp(watched.0, watched.1),
        );
        let ranks = case
            .job
            .members
            .iter()
            .map(|own| (own.at.0, own.rank.owner.pid));
        let node = Node {
            active: stretch.1.saturating_add(3 * slice) >= recorded,
            extent: Extent::Ranks(ranks.collect(), Vec::new()),
            ..Node::about(&JOB_SLOW, subject, stretch, capital(symptom), cause).warning()
        };
        (first.at.0, node)
    }

    fn victims(&self, case: &Case, waiting: &[usize], on: &str, excess: f64) -> Victims {
        let length = (case.now.stretch.1 - case.now.stretch.0) as f64;
        let victim = |&index: &usize| {
            let member = &case.job.members[index];
            let waited = case.now.doings[index]?.waiting()?.min(excess);
            let watched = (member.rank.watched.1 - member.rank.watched.0) as f64;
            Some(Victim {
                process: member.rank.process.name.clone(),
                on: on.into(),
                wait_ns: (waited * length.min(watched)) as u64,
                job: scheduled_job(&member.rank.owner),
            })
        };
        let all = waiting.iter().filter_map(victim);
        Victims::new(all.clone().take(MAX_VICTIMS).collect(), all.count() as u64)
    }

    /// The connections to storage on which a rank has had requests.
    fn storage(&self, member: &Member) -> Vec<u64> {
        let profiles = self.views[member.at.0].profiles.iter();
        let name = &member.rank.process.name;
        let used = profiles.filter(|own| own.groups.iter().any(|group| group.name == *name));
        used.map(|own| own.connection.id).collect()
    }

    pub fn straggler(&self, case: &Case, found: &Straggler) -> Option<(usize, Node)> {
        let (members, index) = (&case.job.members, found.members[0]);
        let (first, own) = (&members[index], case.now.doings[index]?);
        let like = || {
            found
                .like
                .iter()
                .filter_map(|&other| case.now.doings[other])
        };
        let past = case.before.and_then(|before| before.doings[index]);
        let share = found
            .hold
            .map_or(own.busy(), |hold| Some(hold.share(&own)))?;
        let cause: Cause = match found.hold {
            Some(Hold::Throttled) => RankThrottled {
                share,
                cgroup: first.rank.throttler.clone(),
            }
            .into(),
            Some(Hold::Queued) => RankStarved { share }.into(),
            Some(Hold::Paging) => RankPaging {
                faults: own.faults_per_s as u64,
            }
            .into(),
            Some(Hold::Blocked) => RankBlocked { share }.into(),
            None if found.like.is_empty() => {
                let times = share * case.slowdown()? / past?.busy()?.max(0.001);
                SlowRank {
                    share,
                    usual: format!("and its part of a step takes {times:.1} times what it did"),
                }
                .into()
            }
            None => {
                let usual = percent(quantile(like().filter_map(|own| own.busy()), 0.5).max(0.001));
                SlowRank {
                    share,
                    usual: format!("where the ranks like it are for {usual}"),
                }
                .into()
            }
        };
        let slow = BTreeSet::from_iter(&found.members);
        let waiting = Vec::from_iter((0..members.len()).filter(|other| !slow.contains(other)));
        let (name, job) = (self.member(first), case.job.name());
        let (who, makes, it) = match found.members.len() as u64 - 1 {
            0 => (name.clone(), "makes", "it"),
            more => (
                format!("{name} and {}", count(more, "more rank")),
                "make",
                "them",
            ),
        };
        let others = match waiting.len() {
            0 => String::new(),
            1 => format!("; 1 other waits for {it}"),
            all => format!("; {} others wait for {it}", number(all as u64)),
        };
        // Without its past or the others' waits, only the time that it loses is known.
        let is_bound = case.before.is_none() && own.split.is_none();
        let longer = format!(
            "{}{}",
            if is_bound { "up to " } else { "" },
            longer(case.slowdown(), found.excess)
        );
        let symptom = format!("{who} {makes} each step of {job} {longer}{others}.");
        let (host, mut node) = self.node(case, first, &first.rank.process, symptom, cause);
        if let (Some(Hold::Blocked), Extent::Ranks(_, storage)) = (found.hold, &mut node.extent) {
            *storage = self.storage(first);
        }
        node.victims = self.victims(case, &waiting, &name, found.excess);
        let more = found.members[1..]
            .iter()
            .map(|&other| self.member(&members[other]));
        let evidence = [
            describe(&own).map(|split| format!("Its time: {split}.")),
            like()
                .nth(found.like.len() / 2)
                .as_ref()
                .and_then(describe)
                .map(|split| format!("A like rank's: {split}.")),
            (found.members.len() > 1).then(|| format!("As slow: {}.", units::list(more))),
            fall(case),
        ];
        Some((host, node.evidence(evidence.into_iter().flatten())))
    }

    fn point(&self, job: &Job, point: Option<Point>) -> String {
        match point {
            Some(Point::Device(at)) => self.on(&self.topology.device(at).name, at.0),
            Some(Point::Site(Site::Host(host))) => self.topology.hosts[host].name.into(),
            Some(Point::Site(Site::Address(address))) => address.plain(),
            Some(Point::Member(index)) => self.member(&job.members[index]),
            None => "its peer".into(),
        }
    }

    /// Whether a device kept having trouble of this depth in this time.
    fn has(&self, case: &Case, device: Option<At>, depth: Depth) -> bool {
        device.is_some_and(|at @ (host, _)| {
            let recorded = &self.topology.hosts[host];
            self.views[host].nodes.iter().any(|node| {
                node.depth() == depth
                    && node.subject.name == self.topology.device(at).name
                    && super::overlap(
                        (recorded.wall(node.start), recorded.wall(node.end)),
                        case.now.stretch,
                    )
            })
        })
    }

    pub fn port(&self, case: &Case, found: &FullPort) -> (usize, Node) {
        let job = case.job;
        let name = format!(
            "the port of {}",
            self.point(job, Some(Point::Device(found.port)))
        );
        let symptom = match case.before {
            Some(_) => format!(
                "{name} makes each step of {} {}.",
                job.name(),
                longer(case.slowdown(), 0.0)
            ),
            None => format!(
                "{name} holds {} back, whose other ports are not full.",
                job.name()
            ),
        };
        let how = format!("Its link is full for {} of the time", percent(found.share));
        let subject = Connection::device(&self.topology.device(found.port).name);
        let (host, node) = self.node(
            case,
            &job.members[found.member],
            &subject,
            symptom,
            SlowTransfers { how }.into(),
        );
        (host, node.evidence(fall(case)))
    }

    pub fn link(&self, case: &Case, found: &SlowLink) -> (usize, Node) {
        let (job, worst) = (case.job, &found.worst);
        let [from, to] = worst.ends().map(|end| self.point(job, end));
        let name = match found.port {
            Some(Point::Member(_)) => {
                format!("the path to and from {}", self.point(job, found.port))
            }
            Some(_) => format!("the port of {}", self.point(job, found.port)),
            None => format!("the link from {from} to {to}"),
        };
        let usual = match found.usual {
            (Norm::Like, time) => format!("where like ones take {}", duration(time as u64)),
            (Norm::Past, time) => format!("where they took {}", duration(time as u64)),
            (Norm::Limit, _) => "which no healthy link does".into(),
        };
        let (size, latency) = (
            units::bytes(worst.bytes as u64),
            duration(worst.latency as u64),
        );
        let how = format!("Its transfers of {size} take {latency}, {usual}");
        let has = |depth| {
            let mut ends = [worst.edge.near, worst.edge.far].into_iter();
            found.usual.0 == Norm::Like && ends.any(|end| self.has(case, end, depth))
        };
        // A delay beyond a queue pair's timeout makes it retransmit too, though nothing is lost.
        let why = match (has(Depth::Loss), has(Depth::Retransmission)) {
            (true, _) => Some("packets are lost there and sent again"),
            (_, true) => {
                Some("acknowledgements are lost or late there, and packets are sent again")
            }
            _ => None,
        };
        let cause: Cause = match why {
            Some(why) => LossyLink { how, why }.into(),
            None => SlowTransfers { how }.into(),
        };
        let waiting = match job.shape {
            Shape::Pairs => vec![worst.from],
            _ => Vec::from_iter(0..job.members.len()),
        };
        let is_on_port = |own: &&Member| {
            own.edges
                .iter()
                .any(|edge| edge.near.map(Point::Device) == found.port)
        };
        let sender = &job.members[worst.from];
        let first = job
            .members
            .iter()
            .find(is_on_port)
            .filter(|_| found.port.is_some());
        let subject = match (found.port, first) {
            (Some(Point::Device(at)), Some(_)) => {
                Connection::device(&self.topology.device(at).name)
            }
            _ => self
                .topology
                .connection(sender.at.0, worst.edge.channel, sender.rank),
        };
        let wait = match waiting.len() {
            1 => "1 rank waits".into(),
            all => format!("{} ranks wait", number(all as u64)),
        };
        // Other work may overlap the transfers, so only the job's past shows what they cost.
        let slowdown = match job.shape {
            Shape::Pairs => case.slowdown_of(worst.from),
            _ => case.slowdown(),
        };
        let bound = if slowdown.is_none() { "up to " } else { "" };
        let longer = longer(slowdown, found.excess);
        let symptom = format!(
            "{name} makes each step of {} {bound}{longer}; {wait} for it.",
            job.name()
        );
        let (host, mut node) = self.node(case, first.unwrap_or(sender), &subject, symptom, cause);
        node.victims = self.victims(case, &waiting, &name, found.excess);
        let split = case.now.doings[worst.from].as_ref().and_then(describe);
        let evidence = [
            found.port.map(|_| format!("Those go from {from} to {to}.")),
            split.map(|split| {
                format!(
                    "The time of their sender, {}: {split}.",
                    self.member(sender)
                )
            }),
            fall(case).filter(|_| job.shape != Shape::Pairs),
        ];
        (host, node.evidence(evidence.into_iter().flatten()))
    }

    pub fn network(&self, case: &Case) -> (usize, Node) {
        let (first, longer) = (&case.job.members[0], longer(case.slowdown(), 0.0));
        let symptom = format!(
            "the network makes each step of {} {longer}.",
            case.job.name()
        );
        let how =
            "All ranks wait for longer, and none computes for longer. Their completions do not \
                   tell which link it is";
        let cause = SlowTransfers { how: how.into() }.into();
        let (host, node) = self.node(case, first, &first.rank.process, symptom, cause);
        (host, node.evidence(fall(case)))
    }

    pub fn rate_fell(&self, case: &Case) -> (usize, Node) {
        let (first, share) = (&case.job.members[0], 1.0 / case.slowdown().unwrap_or(1.0));
        let symptom = format!(
            "the rate of {} fell to {} of what it was.",
            case.job.name(),
            percent(share)
        );
        let (host, node) = self.node(case, first, &first.rank.process, symptom, RateFell.into());
        (host, node.note().evidence(fall(case)))
    }
}
