// SPDX-License-Identifier: GPL-2.0

//! What the rise of a device's error counters means. A counter belongs to no one connection.

use crate::catalogue::{FindingKind, RECEIVER_NOT_READY, UNEXPLAINED};
use crate::cause::causes;
use crate::diagnosis::Node;
use crate::model::{Anomaly, Life, Model, ECHO_WINDOW};
use crate::units::{self, duration, number};
use rdma_trace_host::counters::Trouble;

/// A counter that rose in this many samples kept rising.
const SUSTAINED: u64 = 3;
/// A device is busy if it did this many times more work than it had refusals.
const BUSY: u64 = 50;
/// A loss slows the traffic that shows it, so it is not over until none was seen for this long.
const LOSS_GAP: u64 = 5 * units::SECOND;

causes! { here, peer;
    /// A device's counters of missing or damaged packets kept rising.
    PacketLoss = "packet_loss" at Fabric as LOSS;
    says "Packets are being lost on the way, and retransmitted.";
    cure "Look for drops, pause frames and errors on the device's port on {here} and on each \
          switch port of the path: ethtool -S, or perfquery.";

    /// A device's counters of missing or damaged packets rose only for a moment.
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
    "A device's counters show lost, damaged or resent packets. A note for a passing timeout with \
     no sign of loss.",
);
pub static CONGESTION: FindingKind = FindingKind::new(
    "congestion",
    "Always a note: the fabric asked a sender to slow down, as it does under load.",
)
.needing_hardware();

/// How far a counter has risen in one episode.
pub struct Rise {
    pub trouble: Trouble,
    /// The last sample before it began.
    pub since: u64,
    /// The device's packets, or in format 1 its traced requests, in the same samples.
    pub work: u64,
}

pub type Risen<'a> = (&'a Anomaly, &'a Rise);

pub fn describe(anomaly: &Anomaly) -> String {
    let (name, device, by) = (
        &anomaly.code,
        &anomaly.connection().name,
        number(anomaly.amount),
    );
    match anomaly.count {
        1 => format!("The counter {name} of {device} rose by {by}."),
        _ => {
            let span = duration(anomaly.end - anomaly.start);
            format!("The counter {name} of {device} kept rising, by {by} in about {span}.")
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

/// Whether the refusals are few for the work that the device did.
fn is_busy((anomaly, rise): Risen) -> bool {
    rise.work / BUSY > anomaly.amount
}

/// Loss comes in bursts, which show in several counters. From this rise on, and for as long as its
/// device goes on losing or retransmitting: the samples in which this counter rose, and the end.
fn spell<'a>(first: &Anomaly, all: impl Iterator<Item = Risen<'a>>) -> (u64, u64) {
    let (mut samples, mut end) = (0, first.end);
    for (anomaly, rise) in all.filter(|(anomaly, _)| {
        anomaly.connection().id == first.connection().id && anomaly.end >= first.start
    }) {
        if anomaly.start > end.saturating_add(LOSS_GAP) {
            break;
        } else if matches!(
            rise.trouble,
            Trouble::Loss | Trouble::Link | Trouble::Timeout
        ) {
            end = end.max(anomaly.end);
            samples += anomaly.count * u64::from(anomaly.code == first.code);
        }
    }
    (samples, end)
}

/// `all` are the rises of every counter.
pub fn explain<'a>(
    model: &Model,
    (anomaly, rise): Risen,
    mut all: impl Iterator<Item = Risen<'a>> + Clone,
) -> Node {
    let kept_rising = anomaly.count >= SUSTAINED;
    let (losses, end) = spell(anomaly, all.clone());
    // What was sent behind a refused packet is out of sequence, and is sent again.
    let follows_refusal = |(refusal, other): Risen| {
        is_refusal(other)
            && refusal.connection().id == anomaly.connection().id
            && anomaly.start >= refusal.start.saturating_sub(ECHO_WINDOW)
            && anomaly.end <= refusal.end.saturating_add(ECHO_WINDOW)
            && (rise.trouble == Trouble::Timeout || anomaly.amount / 4 <= refusal.amount)
    };
    let node = match rise.trouble {
        Trouble::Loss | Trouble::Timeout if all.any(follows_refusal) => {
            Node::noticed(&PACKET_LOSS, anomaly, BriefRefusal).note()
        }
        Trouble::Loss | Trouble::Link if losses >= SUSTAINED => Node {
            end,
            ..Node::noticed(&PACKET_LOSS, anomaly, PacketLoss).warning()
        },
        Trouble::Loss | Trouble::Link => Node::noticed(&PACKET_LOSS, anomaly, BriefLoss).warning(),
        Trouble::Timeout if kept_rising => {
            Node::noticed(&PACKET_LOSS, anomaly, Retransmitting).warning()
        }
        Trouble::Timeout => Node::noticed(&PACKET_LOSS, anomaly, LateAcknowledgement).note(),
        Trouble::PeerNotReady | Trouble::NotReady => not_ready(model, (anomaly, rise)),
        Trouble::Unsent => Node::noticed(&PACKETS_UNSENT, anomaly, PacketsUnsent),
        Trouble::Congestion => Node::noticed(&CONGESTION, anomaly, Congested),
        Trouble::Other => Node::noticed(&UNEXPLAINED, anomaly, UnknownCounter),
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
