// SPDX-License-Identifier: GPL-2.0

//! What the rise of a device's error counters means. A counter belongs to no one connection.

use super::adapters::{ADAPTER_DEGRADED, ADAPTER_FAILED};
use super::changes::{LinkDown, LINK_DOWN};
use super::gauges::{counts_packets, Rise};
use crate::catalogue::{
    FindingKind, COMPLETION_ERROR, RECEIVER_NOT_READY, RETRY_EXCEEDED, STALL, UNEXPLAINED,
};
use crate::cause::{causes, Cause};
use crate::diagnosis::{statuses::DeviceFailed, Node};
use crate::model::{Anomaly, AnomalyKind, Life, Meter, Model, ECHO_WINDOW, LONGEST_RETRY};
use crate::units::{self, duration, number};
use rdma_trace_host::counters::{Limit, Trouble};

/// A counter that rose in this many samples kept rising.
const SUSTAINED: u64 = 3;
/// A device is busy if it did this many times more work than it had refusals.
const BUSY: u64 = 50;
/// A loss slows the traffic that shows it, so it is not over until none was seen for this long.
const LOSS_GAP: u64 = 5 * units::SECOND;
/// This many errors are no stray ones, though they all came at one time.
const BURST: u64 = 1000;

causes! { here, peer;
    /// A device kept losing more than one packet in 10,000.
    PacketLoss = "packet_loss" at Fabric as LOSS;
    says "Packets are being lost on the way, and retransmitted.";
    cure "Look for drops, pause frames and errors on the device's port on {here} and on each \
          switch port of the path: ethtool -S, or perfquery.";

    /// A device lost more than one packet in 10,000, but only for a moment.
    BriefLoss = "brief_loss" at Fabric as SIGN.following(Behind::Wire);
    says "Packets were lost on the way, and retransmitted.";
    cure "If it happens again, look for drops and errors on the ports of the path: ethtool -S, or \
          perfquery.";

    /// A device kept retransmitting, with no sign of a gap in the packets that it got.
    Retransmitting = "retransmitting" at FabricOrPeer as RETRANSMISSION;
    says "Acknowledgements do not come in time, so packets are retransmitted.";
    cure "See with rdma-trace stuck which QP stands still, and look for drops and pause frames on \
          its path.";

    /// A device retransmitted for a moment, and no packet was seen to be lost.
    LateAcknowledgement = "late_acknowledgement" at FabricOrPeer as SIGN;
    says "An acknowledgement was late. No packet was seen to be lost.";
    cure "";

    /// A device's QPs used up their retries, or it kept timing out while it received nothing at all.
    DeadPeer = "dead_peer" at FabricOrPeer as RETRANSMISSION;
    says "A peer does not answer: it has failed, or a link on the way to it is dead.";
    cure "Record all of the job's hosts and give the files to report, or run rdma-trace doctor on \
          each, to find the host or the link.";

    /// A port received damaged symbols or packets more often than a sound link does, or its link had
    /// to be trained anew several times.
    BadSignal = "bad_signal" at Fabric as REMOVAL;
    says "The link's signal is bad, so packets are damaged on the way in.";
    cure "Clean and reseat, or replace, the cable and the transceivers of that port of {here}. \
          mlxlink or ethtool -m shows their levels.";

    /// A port's link went down three times or more, with less than an hour from each to the next.
    LinkFlapping = "link_flapping" at Fabric as REMOVAL;
    says "The link keeps going down and coming back.";
    cure "Reseat or replace the cable and the transceivers of that port of {here}, and read its \
          switch port's log.";

    /// A port got a pause frame for every ten packets that it sent, or on InfiniBand waited for
    /// credits a thousand ticks for each.
    PortPaused = "port_paused" at Fabric as CHANGE;
    says "The switch keeps the port from sending: the fabric behind it is congested, or a host \
          there sends a storm of pause frames.";
    cure "Follow the pause frames or the waits for credit from that switch port to where they \
          begin. On Ethernet, turn on the switches' PFC watchdog, and check ECN.";

    /// An adapter dropped more than one in 10,000 of the packets that it received, or kept asking its
    /// switch to pause.
    ReceiverOverrun = "receiver_overrun" at ThisHost as CHANGE;
    says "The adapter cannot take packets as fast as they come.";
    cure "Check the adapter's PCIe link and flow control on {here} with rdma-trace doctor, and \
          then whether its memory is on another NUMA node or behind an IOMMU.";

    /// An adapter's PCIe link corrected more errors than its standard allows.
    PcieErrors = "pcie_errors" at ThisHost as BOTTLENECK;
    says "Its PCIe link keeps correcting errors, and each costs a replay.";
    cure "Reseat the adapter and its riser in {here}. lspci -vv shows which errors they are.";

    /// A device counted a request that failed, of a program that was not traced.
    RequestFailed = "request_failed" at Unknown as SIGN;
    says "A request of some program failed, which breaks its QP.";
    cure "Read the programs' messages on {here} from that time, or run them under rdma-trace record.";

    /// The host's own network stack or interface refused packets of a Soft-RoCE device.
    PacketsUnsent
        = "packets_unsent" at ThisHost as REFUSAL;
    says "{here} refused to send packets of the device, and Soft-RoCE fails a QP at the first \
          that it cannot send.";
    cure "Look for a firewall rule on outgoing UDP to port 4791, for drops in the interface's \
          queue (tc -s qdisc), and on a virtual link for a lower MTU at its other end.";

    /// A device's counters show that receivers keep refusing its sends, and no event shows which QP's.
    SendsRefused = "sends_refused" at Peer as LOCATED.following(Behind::Nothing);
    says "Sends are being refused, as their receiver has posted no buffer.";
    cure "Find out why the receiving program posts no receives: it may be hung, or not polling.";

    /// A device's counters show that it keeps refusing sends, for want of a posted receive.
    RefusingSends = "refusing_sends" at ThisHost as BREAK.following(Behind::Nothing);
    says "A receiver on {here} has no buffer posted.";
    cure "Find out why the receiving program posts no receives: it may be hung, or not polling.";

    /// A receiver had no buffer for a moment, and no send was seen to wait long.
    BriefRefusal = "brief_refusal" at Unknown as SIGN;
    says "A receiver had no buffer for a moment, and sends were retried. None was seen to wait \
          long.";
    cure "";

    /// The fabric asked a sender to slow down.
    Congested = "congestion" at Fabric as HARMLESS;
    says "The fabric asks senders to slow down under load.";
    cure "";

    /// A counter whose name says that it counts failures rose, and nothing that was seen explains it.
    UnknownCounter = "unknown_counter" at Unknown as SIGN;
    says "Nothing else that was seen explains it.";
    cure "Look the counter up in the driver's manual, and read the kernel log of {here} from that \
          time.";
}

pub static PACKETS_UNSENT: FindingKind = FindingKind::new(
    "packets_unsent",
    "A host's network stack or interface refused packets of a Soft-RoCE device.",
);

pub static PACKET_LOSS: FindingKind = FindingKind::new(
    "packet_loss",
    "A device's counters show more lost or retransmitted packets than `a healthy fabric has \
     <adapters.rst>`_. A note if that passed in a moment.",
);
pub static CONGESTION: FindingKind = FindingKind::new(
    "congestion",
    "Always a note: the fabric asked a sender to slow down, as it does under load.",
)
.needing_hardware();

pub static PORT_PAUSED: FindingKind = FindingKind::new(
    "port_paused",
    "Flow control keeps a port from sending for most of the time.",
)
.needing_hardware();
pub static OVERRUN: FindingKind = FindingKind::new(
    "receiver_overrun",
    "An adapter cannot take the packets that it receives.",
)
.needing_hardware();
pub static BAD_SIGNAL: FindingKind =
    FindingKind::new("bad_signal", "A port's link damages symbols or packets.").needing_hardware();
pub static LINK_FLAPPING: FindingKind = FindingKind::new(
    "link_flapping",
    "A port's link keeps going down and coming back.",
);

pub type Risen<'a> = (&'a Anomaly, &'a Rise);

/// Such as `1.2% of its packets`, if `count` of this trouble can be taken for a share of them.
pub fn share(trouble: Trouble, count: u64, packets: u64) -> Option<String> {
    let is_share = matches!(trouble.limit(), Limit::Share { .. }) && trouble != Trouble::NoCredit;
    (is_share && count <= packets).then(|| {
        format!(
            "{} of its packets",
            units::percent(count as f64 / packets as f64)
        )
    })
}

pub fn describe(anomaly: &Anomaly, rise: &Rise) -> String {
    let (name, device, by) = (
        &anomaly.code,
        &anomaly.connection().name,
        number(rise.amount),
    );
    let share = share(rise.trouble, rise.amount, rise.packets)
        .map_or(String::new(), |share| format!(", which is {share}"));
    match rise.samples {
        1 => format!("The counter {name} of {device} rose by {by}{share}."),
        _ => {
            let span = duration(anomaly.end - rise.first);
            format!("The counter {name} of {device} kept rising, by {by} in about {span}{share}.")
        }
    }
}

fn persists(anomaly: &Anomaly, model: &Model) -> bool {
    anomaly.count >= SUSTAINED && anomaly.end - anomaly.start >= model.settings.stall_after / 2
}

/// The connected queue pairs on the counter's device that showed no progress while it rose.
fn suspects<'a>(anomaly: &'a Anomaly, model: &'a Model) -> impl Iterator<Item = &'a Life> {
    let middle = anomaly.start.midpoint(anomaly.end);
    model.lives.all().filter(move |life| {
        let qp = life.subject.get();
        let there = life.start <= middle && life.end.is_none_or(|end| end >= middle);
        let idle = life.last_done.1.max(life.last_received) < middle;
        there && idle && qp.peer_qpn.is_some() && qp.device == anomaly.connection().device
    })
}

fn is_refusal(rise: &Rise) -> bool {
    matches!(rise.trouble, Trouble::PeerNotReady | Trouble::NotReady)
}

fn is_loss(rise: &Rise) -> bool {
    matches!(
        rise.trouble,
        Trouble::Loss | Trouble::Resent | Trouble::Duplicate | Trouble::Timeout
    ) && !rise.is_noise
}

/// Whether the link of the counter's device went down at about that time, which also damages symbols.
fn went_down<'a>(
    model: &Model,
    anomaly: &Anomaly,
    mut all: impl Iterator<Item = Risen<'a>>,
) -> bool {
    let is_near = |other: &Anomaly| {
        other.connection().id == anomaly.connection().id && other.is_near(anomaly)
    };
    model
        .anomalies
        .of_kind(AnomalyKind::DeviceEvent)
        .any(is_near)
        || all.any(|(other, rise)| rise.trouble == Trouble::Flap && is_near(other))
}

/// Whether the refusals are few for the work that the device did.
fn is_busy((anomaly, rise): Risen) -> bool {
    rise.work / BUSY > anomaly.amount
}

/// Loss comes in bursts, which show in several counters. This is a rise, and the time after it for
/// which its device goes on losing or retransmitting.
struct Spell {
    /// Whether the first rise's counter rose often and far enough.
    is_lasting: bool,
    end: u64,
    active: bool,
    /// What all those counters rose by. A lost packet is counted at both of its ends, so a bad port has
    /// more than any of its peers. Duplicates are left out, as one timeout makes a whole window of them.
    total: u64,
}

fn spell<'a>(first: &Anomaly, all: impl Iterator<Item = Risen<'a>>) -> Spell {
    let (mut samples, mut lost, mut packets, mut total) = (0, 0u64, 0u64, 0u64);
    let (mut end, mut active) = (first.end, false);
    for (anomaly, rise) in all.filter(|(anomaly, _)| {
        anomaly.connection().id == first.connection().id && anomaly.end >= first.start
    }) {
        if anomaly.start > end.saturating_add(LOSS_GAP) {
            break;
        } else if is_loss(rise) {
            (end, active) = (end.max(anomaly.end), active || anomaly.ongoing);
            if rise.trouble != Trouble::Duplicate {
                total = total.saturating_add(rise.amount);
            }
            if anomaly.code == first.code {
                samples += anomaly.count;
                lost = lost.saturating_add(rise.amount);
                packets = packets.saturating_add(rise.packets);
            }
        }
    }
    let is_lasting =
        samples >= SUSTAINED && Trouble::Loss.is_beyond_chance(lost, packets, end - first.start);
    Spell {
        is_lasting,
        end,
        active,
        total,
    }
}

/// `all` are the rises of every counter.
pub fn explain<'a>(
    model: &Model,
    (anomaly, rise): Risen,
    mut all: impl Iterator<Item = Risen<'a>> + Clone,
) -> Node {
    let kept_rising = rise.samples >= SUSTAINED
        && rise.trouble.is_beyond_chance(
            rise.amount,
            rise.packets,
            anomaly.end.saturating_sub(rise.since),
        );
    // What was sent behind a refused packet is out of sequence, and is sent again.
    let follows_refusal = |(refusal, other): Risen| {
        is_refusal(other)
            && refusal.connection().id == anomaly.connection().id
            && anomaly.start >= refusal.start.saturating_sub(ECHO_WINDOW)
            && anomaly.end <= refusal.end.saturating_add(ECHO_WINDOW)
            && (rise.trouble != Trouble::Loss || anomaly.amount / 4 <= refusal.amount)
    };
    let node = |kind, cause: Cause| Node::noticed(kind, anomaly, cause);
    // It is told only as evidence of something else.
    let stray = || Node {
        is_background: true,
        ..node(&UNEXPLAINED, UnknownCounter.into()).note()
    };
    let if_lasting = |kind, cause| {
        if kept_rising {
            node(kind, cause).warning()
        } else {
            stray()
        }
    };
    let node = match rise.trouble {
        _ if rise.is_noise => stray(),
        _ if is_loss(rise) && all.clone().any(follows_refusal) => {
            node(&PACKET_LOSS, BriefRefusal.into()).note()
        }
        Trouble::Loss => match spell(anomaly, all) {
            spell if spell.is_lasting => Node {
                end: spell.end,
                active: spell.active,
                weight: spell.total,
                ..node(&PACKET_LOSS, PacketLoss.into()).warning()
            },
            _ if rise.amount >= BURST.max(rise.packets / 100) => {
                node(&PACKET_LOSS, BriefLoss.into()).warning()
            }
            _ => node(&PACKET_LOSS, BriefLoss.into()).note(),
        },
        Trouble::Timeout | Trouble::Resent if rise.is_unanswered => {
            node(&STALL, DeadPeer.into()).evidence(["It received nothing meanwhile.".into()])
        }
        Trouble::Timeout | Trouble::Resent | Trouble::Duplicate => match kept_rising {
            true => Node {
                weight: spell(anomaly, all).total,
                ..node(&PACKET_LOSS, Retransmitting.into()).warning()
            },
            false => node(&PACKET_LOSS, LateAcknowledgement.into()).note(),
        },
        Trouble::GaveUp => node(&RETRY_EXCEEDED, DeadPeer.into()),
        Trouble::PeerNotReady | Trouble::NotReady => not_ready(model, (anomaly, rise)),
        Trouble::Unsent => node(&PACKETS_UNSENT, PacketsUnsent.into()),
        Trouble::Congestion => node(&CONGESTION, Congested.into()),
        // InfiniBand's counter saturates within 20 s of this, and so within two readings of the light mode.
        Trouble::NoCredit if anomaly.end.saturating_sub(rise.since) >= LOSS_GAP => {
            node(&PORT_PAUSED, PortPaused.into()).warning()
        }
        Trouble::Paused | Trouble::NoCredit => if_lasting(&PORT_PAUSED, PortPaused.into()),
        Trouble::Pausing | Trouble::Overrun => if_lasting(&OVERRUN, ReceiverOverrun.into()),
        Trouble::Overflow => node(&OVERRUN, ReceiverOverrun.into()).warning(),
        Trouble::Signal
            if !kept_rising && (rise.amount < BURST || went_down(model, anomaly, all.by_ref())) =>
        {
            stray()
        }
        Trouble::Signal | Trouble::Retraining => node(&BAD_SIGNAL, BadSignal.into()).warning(),
        Trouble::Flap if rise.amount >= SUSTAINED => node(&LINK_FLAPPING, LinkFlapping.into()),
        // The port's state tells more.
        Trouble::Flap if went_down(model, anomaly, std::iter::empty()) => stray(),
        Trouble::Flap => Node {
            active: false,
            ..node(&LINK_DOWN, LinkDown.into())
        },
        Trouble::Bus if rise.samples > 1 => node(&ADAPTER_DEGRADED, PcieErrors.into()).warning(),
        Trouble::Bus => stray(),
        Trouble::Fatal => node(&ADAPTER_FAILED, DeviceFailed.into()),
        Trouble::Failed => node(&COMPLETION_ERROR, RequestFailed.into()),
        Trouble::Other if kept_rising => node(&UNEXPLAINED, UnknownCounter.into()).warning(),
        Trouble::Other => node(&UNEXPLAINED, UnknownCounter.into()).note(),
    };
    Node {
        start: rise
            .since
            .clamp(model.start.min(anomaly.start), anomaly.start),
        ..node
    }
}

/// A stall that only counters show, because it began before tracing did or is not traced.
fn not_ready(model: &Model, risen @ (anomaly, rise): Risen) -> Node {
    let suspects = units::list(suspects(anomaly, model).map(|life| life.subject.get().title()));
    let node = match rise.trouble {
        _ if !persists(anomaly, model) || is_busy(risen) || suspects.is_empty() => {
            return Node::noticed(&RECEIVER_NOT_READY, anomaly, BriefRefusal).note();
        }
        Trouble::PeerNotReady => Node::noticed(&RECEIVER_NOT_READY, anomaly, SendsRefused),
        _ => Node::noticed(&RECEIVER_NOT_READY, anomaly, RefusingSends),
    };
    node.evidence([format!(
        "Connected on this device, and standing still: {suspects}."
    )])
}

/// A caveat for a device that has timed out once, and has heard nothing since.
pub fn unanswered(model: &Model, device: &str, meter: &Meter) -> Option<String> {
    let time = meter.timeouts.last();
    let is_silent = meter.last_received < time
        && (time + units::SECOND / 2..time + LONGEST_RETRY).contains(&model.now);
    let is_connected = |life: &Life| {
        life.end.is_none() && life.start < time && !life.has_failed && !model.is_bystander(life)
    };
    (is_silent && counts_packets(model, device) && super::on_device(model, device).any(is_connected)).then(|| {
        format!("A QP of {device} timed out, and the device has received nothing since. If a link is dead, a longer watch will show it.")
    })
}

/// A caveat for refusals that a busy device's counters cannot tell from one stuck sender's.
pub fn caveat(model: &Model, risen @ (anomaly, rise): Risen) -> Option<String> {
    let is_hidden =
        rise.trouble == Trouble::PeerNotReady && persists(anomaly, model) && is_busy(risen);
    let suspect = is_hidden.then(|| suspects(anomaly, model).next())??;
    Some(format!(
            "Receivers keep refusing sends of the busy device {}. {} shows no progress, and may be stuck on that.",
            anomaly.connection().name,
            suspect.subject.get().title()
        ))
}
