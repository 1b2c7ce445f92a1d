// SPDX-License-Identifier: GPL-2.0

//! A fault, in words.

use super::faults::{Fault, Trouble};
use super::pairing::{Cluster, Peer};
use crate::catalogue::{FindingKind, PEER_GONE, RECEIVER_NOT_READY, STALL, UNPOLLED};
use crate::cause::{causes, Cause};
use crate::diagnosis::statuses::NoReceive;
use crate::diagnosis::waits::NotAcknowledged;
use crate::model::{Activity, Waits};
use crate::topology::At;
use crate::units::{self, count, duration};

causes! { here, peer;
    /// A process that owns QPs was stopped by a signal.
    ProcessStopped = "process_stopped" at ThisHost as PROVEN.reaching(Reach::Process);
    says "It posts and polls nothing meanwhile, so its peers wait for it.";
    cure "Find what sent it SIGSTOP or SIGTSTP, such as a scheduler or a shell. kill -CONT \
          resumes it.";

    /// A debugger or a freezer has kept a process that owns QPs from running for longer than
    /// ``--older-than``.
    ProcessHeld = "process_held" at ThisHost as PROVEN.reaching(Reach::Process);
    says "It posts and polls nothing meanwhile, so its peers wait for it.";
    cure "Find the debugger (TracerPid in /proc/PID/status), or what wrote to cgroup.freeze, such \
          as a scheduler or docker pause.";

    /// A process that owns QPs has slept in the kernel, where no signal reaches it, for longer than
    /// ``--older-than``.
    ProcessBlocked = "process_blocked" at ThisHost as LIKELY.reaching(Reach::Process);
    says "It posts and polls nothing meanwhile, so its peers wait for it.";
    cure "See what it waits for, such as a hung mount: /proc/PID/stack.";

    /// A QP is connected to one that no longer exists, and its program waits.
    PeerGone = "peer_gone" at Peer as WAIT;
    says "No answer will come. Why that QP went was not seen.";
    cure "Find why that process ended: its own messages, the scheduler's log, and the kernel log \
          for the OOM killer or a change of its device.";

    /// The QP at the other end is in the error state, in which it drops all that comes.
    PeerInError = "peer_in_error" at Peer as WAIT;
    says "No answer will come.";
    cure "Find that QP's first error, in its program's messages or with rdma-trace record \
          --flight.";

    /// The sequence numbers at both ends show packets, or their acknowledgements, that do not arrive.
    PacketsDropped = "packets_dropped" at Fabric as LIKELY.following(Behind::Wire);
    says "The path drops them in that direction.";
    cure "Look along the path in that direction: the ports' drop counters, filters and flow \
          control.";

    /// The sequence numbers at both ends show that large packets do not arrive, while small ones do.
    LargePacketsDropped = "large_packets_dropped" at Fabric as LIKELY.following(Behind::Wire);
    says "Small packets do arrive, as when an MTU on the way is too low.";
    cure "Compare the MTU along the path in that direction: ping -M do -s SIZE.";

    /// Packets are missing between one device and several others, or the device has no active port.
    PortAtFault = "port_at_fault" at Fabric as LIKELY.following(Behind::Wire);
    says "The fault is at that one port.";
    cure "Check its cable and its switch port: rdma link, and ethtool or ibstat.";

    /// A completion waits, and the traced program has not polled for it.
    Unpolled = "unpolled" at ThisHost as LIKELY.reaching(Reach::OwnEnd);
    says "The completion is there, so RDMA is not at fault.";
    cure "See what the program does instead of polling: gdb -p PID, or /proc/PID/stack.";

    /// A program asked for an event after its completion had come, and waits for that event.
    ArmedLate = "armed_late" at ThisHost as LIKELY.reaching(Reach::OwnEnd);
    says "It armed the CQ too late, and did not poll again.";
    cure "Poll the CQ until it is empty after each ibv_req_notify_cq: a completion that is there \
          already raises no event.";

    /// QPs stand still with no sign of a fault.
    NothingInFlight = "nothing_in_flight" at Unknown as SIGN;
    says "Nothing shows a fault: the program computes, or waits for a message that was never sent.";
    cure "";
}

/// The cause of a process that is kept from running.
pub(crate) fn halt_cause(activity: Activity) -> Cause {
    match activity {
        Activity::Debugged | Activity::Frozen => ProcessHeld.into(),
        Activity::Blocked => ProcessBlocked.into(),
        _ => ProcessStopped.into(),
    }
}

/// Packets of at least this many bytes carry data, and are no acknowledgements.
const LARGE: u64 = 512;

pub(crate) struct Account {
    pub kind: &'static FindingKind,
    pub cause: Cause,
    /// A sentence without its capital and its full stop.
    pub clause: String,
    pub evidence: Vec<String>,
    /// Whether healthy work could look the same.
    pub may_be_harmless: bool,
}

impl Account {
    fn new(kind: &'static FindingKind, cause: impl Into<Cause>, clause: String) -> Self {
        Self {
            kind,
            cause: cause.into(),
            clause,
            evidence: Vec::new(),
            may_be_harmless: false,
        }
    }

    fn evidence(mut self, sentences: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(sentences);
        self
    }

    pub fn sentence(&self) -> String {
        let (first, rest) = self.clause.split_at(self.clause.find(' ').unwrap_or(0));
        let first = match first {
            "the" => "The",
            "packets" => "Packets",
            "acknowledgements" => "Acknowledgements",
            name => name,
        };
        format!("{first}{rest}.")
    }
}

impl Cluster<'_> {
    /// " on HOST", unless there is only one.
    pub(super) fn on(&self, host: usize) -> String {
        self.hosts
            .get(host)
            .map_or(String::new(), |host| format!(" on {}", host.name))
    }

    pub(super) fn device_name(&self, device: At) -> String {
        format!("{}{}", self.device(device).name, self.on(device.0))
    }

    fn qp_name(&self, at: At) -> String {
        format!(
            "{}/{}",
            self.device(self.device_of(at)).name,
            self.qp(at).qpn
        )
    }

    pub(super) fn owner(&self, at: At) -> String {
        let process = self.views[at.0].process_of(self.qp(at));
        format!(
            "{}{}",
            process.map_or("the kernel", |process| &process.name),
            self.on(at.0)
        )
    }

    fn end(&self, at: At) -> String {
        format!("{} (QP {})", self.owner(at), self.qp_name(at))
    }

    pub fn describe(&self, fault: &Fault) -> Account {
        let (at, view) = (fault.at, self.views[fault.at.0]);
        let (qp, own) = (self.qp(at), self.end(at));
        let peer = fault
            .peer
            .map_or(format!("QP {}", qp.peer_qpn), |peer| self.end(peer));
        let age = duration(view.now.saturating_sub(fault.since));
        let still = format!("Nothing has moved on the QP for at least {age}.");
        let resends = self.rises(at, |meter| meter.timeouts).then(|| {
            format!(
                "{} keeps retransmitting.",
                self.device_name(self.device_of(at))
            )
        });
        match &fault.trouble {
            Trouble::Halted => {
                let process = view.process_of(qp).expect("only a process is halted");
                let clause = format!(
                    "{} is {}",
                    self.owner(at),
                    view.halt(process).unwrap_or_default()
                );
                Account::new(&STALL, halt_cause(process.state.activity), clause)
            }
            Trouble::Gone(device, departure) => {
                let on = device.map_or(String::new(), |device| self.on(device.0));
                let name = device.map_or(qp.peer_qpn.to_string(), |device| {
                    format!("{}/{}", self.device(device).name, qp.peer_qpn)
                });
                let clause = match departure.as_ref().and_then(|gone| gone.owner.as_ref()) {
                    Some(owner) => format!("{owner}{on} has ended or closed its QP {name}, to which {own} is still connected"),
                    None => format!("the process{on} that owned QP {name} has ended or closed it, and {own} is still connected to it"),
                };
                let waits = self
                    .waits(at, true)
                    .map(|_| "The program waits for a completion.".into());
                Account::new(&PEER_GONE, PeerGone, clause)
                    .evidence([still].into_iter().chain(resends).chain(waits))
            }
            Trouble::PeerFailed => {
                let clause =
                    format!("the QP of {peer} is in the error state, and drops what {own} sends");
                Account::new(&STALL, PeerInError, clause)
                    .evidence([still].into_iter().chain(resends))
            }
            Trouble::NoBuffer => {
                let clause = format!("{peer} keeps refusing what {own} sends");
                Account::new(&RECEIVER_NOT_READY, NoReceive, clause).evidence([still])
            }
            &Trouble::Unpolled { is_receive } => self.describe_unpolled(fault, is_receive, &age),
            &Trouble::Undelivered(packets) => {
                let far = fault.peer.expect("both ends were compared");
                let clause = format!("packets from {own} do not reach {peer}");
                let [sent, expected] = [(at, 0), (far, 1)]
                    .map(|(at, way)| self.qp(at).flow.map_or(0, |flow| flow.psns[way]));
                let gap = format!(
                    "{} sent and not received: the sender is at PSN {sent}, and the receiver expects {expected}.",
                    count(packets.into(), "packet")
                );
                let down = [at, far]
                    .map(|at| self.device_of(at))
                    .into_iter()
                    .find(|&device| self.device(device).is_down);
                let (arrivals, cause) = self.arrivals(at, far);
                let cause = down.map_or(cause, |_| PortAtFault.into());
                let down =
                    down.map(|device| format!("{} has no active port.", self.device_name(device)));
                let failed = qp
                    .has_failed
                    .then(|| "The sender has given up, and its QP is in the error state.".into());
                Account::new(&STALL, cause, clause)
                    .evidence([gap].into_iter().chain(down).chain(resends).chain(failed))
                    .evidence([arrivals, still])
            }
            Trouble::Unacknowledged => {
                let clause = format!("acknowledgements from {peer} do not reach {own}");
                let agreed = "The receiver has every packet that was sent, and keeps getting them again, so only that direction is cut.";
                Account::new(&STALL, PacketsDropped, clause)
                    .evidence([agreed.into()].into_iter().chain(resends).chain([still]))
            }
            Trouble::Resending(others) => {
                let address = qp
                    .to
                    .map(|to| format!(" at {}", to.plain()))
                    .filter(|_| fault.peer.is_none());
                let unrecorded = self.views.len() > 1 && self.peers[at.0][at.1] == Peer::Elsewhere;
                let (address, missing) = (
                    address.unwrap_or_default(),
                    if unrecorded {
                        ", which is in no recording"
                    } else {
                        ""
                    },
                );
                let is_behind = matches!(self.peers[at.0][at.1], Peer::Behind(_));
                let clause = match others.len() {
                    _ if is_behind => format!("packets from {own} do not reach its peer, {peer}"),
                    0 => format!("{own} gets no answer from {peer}{address}{missing}"),
                    _ => {
                        format!("{own} or another QP of its device gets no answer")
                    }
                };
                let suspect = |&at: &At| self.views[at.0].connection(self.qp(at)).title();
                let others = (!others.is_empty()).then(|| {
                    format!(
                        "The counters do not tell which QP. The others that stand still: {}.",
                        units::list(others.iter().map(suspect))
                    )
                });
                let (cause, missing): (Cause, _) = match self.peers[at.0][at.1] {
                    Peer::Behind(packets) => {
                        let packets = count(packets.into(), "packet");
                        (PacketsDropped.into(), Some(format!("None of the QPs that may be its peer has received its last {packets}.")))
                    }
                    _ => (NotAcknowledged.into(), None),
                };
                Account::new(&STALL, cause, clause).evidence(
                    missing
                        .into_iter()
                        .chain([still])
                        .chain(resends)
                        .chain(others),
                )
            }
        }
    }

    /// What the two devices' counters say of the packets that do get through.
    fn arrivals(&self, at: At, far: At) -> (String, Cause) {
        let (sender, receiver) = (
            self.device(self.device_of(at)),
            self.device(self.device_of(far)),
        );
        let name = self.device_name(self.device_of(far));
        let [sent, received] = [(sender, 0), (receiver, 1)].map(|(device, way)| {
            device.meter.total.bytes[way].checked_div(device.meter.total.packets[way])
        });
        match sent.zip(received) {
            _ if receiver.meter.last_received <= self.qp(far).standstill.0 => (format!("{name} receives nothing at all."), PacketsDropped.into()),
            Some((sent, received)) if sent >= LARGE && 2 * received < sent => {
                (format!("The packets that arrive have {received} bytes on average, where {sent} are sent."), LargePacketsDropped.into())
            }
            _ => (format!("{name} does receive other packets, so only some are dropped."), PacketsDropped.into()),
        }
    }

    fn describe_unpolled(&self, fault: &Fault, is_receive: bool, age: &str) -> Account {
        let (at, view) = (fault.at, self.views[fault.at.0]);
        let (what, proof) = match is_receive {
            true => (
                "a receive",
                "The message arrived, and the program has not polled for it.",
            ),
            false => (
                "a send",
                "The send was acknowledged, as the device does not send it again.",
            ),
        };
        let armed = self
            .waits(at, is_receive)
            .filter(|&(how, time)| how == Waits::Armed && time > fault.since);
        let clause = format!(
            "{} has not polled the completion of {what} for {age}",
            self.end(at)
        );
        let cause: Cause = armed.map_or(Unpolled.into(), |_| ArmedLate.into());
        let armed = armed.map(|(_, time)| {
            format!(
                "It armed the CQ {} after the post.",
                duration(time - fault.since)
            )
        });
        let computes = view
            .process_of(self.qp(at))
            .is_some_and(|process| process.state.activity == Activity::Running);
        Account {
            may_be_harmless: armed.is_none() && computes,
            ..Account::new(&UNPOLLED, cause, clause)
                .evidence([proof.into()].into_iter().chain(armed))
        }
    }
}
