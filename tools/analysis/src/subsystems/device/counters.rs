// SPDX-License-Identifier: GPL-2.0

//! What the rise of a device's error counters means. A counter belongs to no one connection.

use crate::abi::CHECK_RECEIVER;
use crate::catalogue::{FindingKind, RECEIVER_NOT_READY, SLOW_CONNECTION, STALL};
use crate::diagnosis::{Case, Finding, Place, CHECK_PATH, ECHO_WINDOW, RECORD_PEER};
use crate::model::{Anomaly, Life, Model, Test};
use crate::units::{self, duration, number};
use rdma_trace_host::counters::Trouble;

/// A counter that rose in this many samples kept rising.
const SUSTAINED: u64 = 3;
/// A device is busy if it did this many times more work than it had refusals.
const BUSY: u64 = 50;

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
    pub by: u64,
    /// The last sample before it began.
    pub since: u64,
    /// The device's packets, or in format 1 its traced requests, in the same samples.
    pub work: u64,
}

pub type Risen<'a> = (&'a Anomaly, &'a Rise);

pub fn describe(anomaly: &Anomaly, by: u64) -> String {
    let (name, device, by) = (&anomaly.cause, &anomaly.connection().name, number(by));
    match anomaly.count {
        1 => format!("The counter {name} of {device} rose by {by}."),
        _ => {
            let span = duration(anomaly.end - anomaly.start);
            format!("The counter {name} of {device} kept rising, by {by} in about {span}.")
        }
    }
}

pub fn risen<'a>(case: &Case<'a>, troubles: &[Trouble]) -> Vec<Risen<'a>> {
    let open = case
        .open(|anomaly| anomaly.test == Test::CounterRose)
        .into_iter();
    let all = open.filter_map(|anomaly| Some((anomaly, anomaly.detail::<Rise>()?)));
    all.filter(|(_, rise)| troubles.contains(&rise.trouble))
        .collect()
}

pub fn concerns(finding: &Finding, anomaly: &Anomaly) -> bool {
    finding.is_near(anomaly.start, anomaly.end) && finding.may_use(&anomaly.connection().name)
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

/// A stall that only counters show, because it began before tracing did or is not traced.
fn not_ready((anomaly, rise): Risen, model: &Model) -> Finding {
    let finding = |place, summary| {
        Finding::new(&RECEIVER_NOT_READY, anomaly, place, summary).evidence([anomaly.text.clone()])
    };
    let suspects: Vec<_> = suspects(anomaly, model)
        .map(|life| life.subject.get())
        .collect();
    if !persists(anomaly, model) || rise.work / BUSY > rise.by || suspects.is_empty() {
        let summary = "A receiver had no buffer for a moment, and sends were retried. None was seen to wait long.";
        return finding(Place::Unknown, summary.into()).note();
    }
    let span = duration(anomaly.end - anomaly.start);
    let mut finding = match rise.trouble {
        Trouble::PeerNotReady => finding(
            Place::Peer,
            format!(
                "Sends have been refused for at least {span}: their receiver has posted no buffer."
            ),
        ),
        _ => finding(
            Place::ThisHost,
            format!("A receiver on this host has had no buffer posted for at least {span}."),
        ),
    };
    match &suspects[..] {
        [only] => finding.connection = (*only).clone(),
        _ => {
            let names = units::list(suspects.iter().map(|qp| qp.title()));
            finding
                .evidence
                .push(format!("Connected on this device: {names}."));
        }
    }
    finding.next(CHECK_RECEIVER)
}

fn explain_refusals(case: &mut Case) {
    let mut refusals = risen(case, &[Trouble::PeerNotReady, Trouble::NotReady]);
    // Senders before receivers: where both are on this host, that is one finding.
    refusals.sort_by_key(|(_, rise)| rise.trouble);
    let mut losses = risen(case, &[Trouble::Loss, Trouble::Timeout]);
    for (anomaly, rise) in refusals {
        let tells = |finding: &Finding| {
            let near = finding.is_near(anomaly.start, anomaly.end);
            finding.kind == RECEIVER_NOT_READY.name
                && near
                && (rise.trouble == Trouble::NotReady || concerns(finding, anomaly))
        };
        let index = case
            .findings
            .iter()
            .position(tells)
            .unwrap_or(case.findings.len());
        match case.findings.get_mut(index) {
            Some(finding) => finding.cite(anomaly),
            None => case.add([not_ready((anomaly, rise), case.model)]),
        }
        // What was sent behind a refused packet is out of sequence, and is sent again.
        losses.retain(|(loss, lost)| {
            let beside = loss.connection().id == anomaly.connection().id
                && loss.start >= anomaly.start.saturating_sub(ECHO_WINDOW)
                && loss.end <= anomaly.end.saturating_add(ECHO_WINDOW)
                && (lost.trouble == Trouble::Timeout || lost.by / 4 <= rise.by);
            if beside {
                case.findings[index].cite(loss);
            }
            !beside
        });
    }
}

/// Explains counters of loss that rose together, on whichever devices.
fn explain_loss(case: &mut Case, group: &[Risen]) {
    let lost = |(_, rise): &&Risen| rise.trouble != Trouble::Timeout;
    let kept_rising = |(anomaly, _): &Risen| anomaly.count >= SUSTAINED;
    let related = |finding: &Finding| group.iter().any(|(anomaly, _)| concerns(finding, anomaly));
    let sustained = group.iter().filter(lost).any(kept_rising);
    // A peer that seemed to take its time may never have had the packets.
    for wait in case.problems().filter(|finding| related(finding)) {
        let explained = wait.kind == STALL.name || (sustained && wait.kind == SLOW_CONNECTION.name);
        if explained && !wait.explained && matches!(wait.points_at, Place::Unknown | Place::Peer) {
            wait.points_at = Place::FabricOrPeer;
            wait.next = vec![CHECK_PATH.into(), RECORD_PEER.into()];
        }
    }
    // Any outage makes a sender try again, and leaves a gap when it ends. A QP that cannot reach
    // its peer goes on doing so.
    // Requests that are merely slow get through, so only loss explains timeouts that go on. A lost
    // packet with none behind it leaves no gap in the sequence.
    let is_outage = |finding: &Finding| related(finding) && finding.kind != SLOW_CONNECTION.name;
    let gets_through = group.iter().any(kept_rising) && !case.problems().any(|f| is_outage(f));
    if !(sustained || gets_through)
        || case
            .problems()
            .any(|finding| finding.explained && finding.symptom.is_some() && related(finding))
    {
        let outages = case.problems().filter(|finding| related(finding));
        if let Some(first) = outages.min_by_key(|finding| (finding.severity, finding.time)) {
            return group.iter().for_each(|(anomaly, _)| first.cite(anomaly));
        }
    }
    let traced = |anomaly: &Anomaly| {
        super::on_device(case.model, &anomaly.connection().name)
            .any(|life| life.count(|traffic| traffic.ops + traffic.receives) > 0)
    };
    let rank = |risen: &&Risen| (traced(risen.0), lost(risen), risen.1.by);
    let Some(&(worst, _)) = group.iter().max_by_key(rank) else {
        return;
    };
    let any_lost = group.iter().any(|risen| lost(&risen));
    let (place, summary) = match any_lost {
        true => (
            Place::Fabric,
            "Packets are being lost on the way, and sent again.",
        ),
        false => (
            Place::FabricOrPeer,
            "Packets went unacknowledged, and were sent again.",
        ),
    };
    let mut finding = Finding::new(&PACKET_LOSS, worst, place, summary.into()).warning();
    finding.anomalies.clear();
    for (anomaly, _) in group {
        finding.cover(anomaly);
    }
    finding.evidence.extend(
        group
            .iter()
            .take(8)
            .map(|(anomaly, _)| anomaly.text.clone()),
    );
    if !any_lost && !group.iter().any(kept_rising) {
        finding.summary =
            "An acknowledgement was late, and packets were sent again. None was seen to be lost."
                .into();
        return case.add([finding.note()]);
    }
    finding = finding.next(
        "Look for drops, pause frames and errors on this port and on each switch port of the path \
         (ethtool -S, perfquery), and compare the MTU and flow control along it.",
    );
    case.blame(&mut finding, |other| other.is_vague() && related(other));
    case.add([finding]);
}

pub fn explain(case: &mut Case) {
    explain_refusals(case);

    let losses = risen(case, &[Trouble::Loss, Trouble::Timeout, Trouble::Link]);
    let (mut first, mut end) = (0, 0u64);
    for (index, (anomaly, _)) in losses.iter().enumerate() {
        if index > first && anomaly.start > end.saturating_add(ECHO_WINDOW) {
            explain_loss(case, &losses[first..index]);
            first = index;
        }
        end = end.max(anomaly.end);
    }
    explain_loss(case, &losses[first..]);

    for (anomaly, _) in risen(case, &[Trouble::Congestion]) {
        case.add([Finding::new(&CONGESTION, anomaly, Place::Fabric, anomaly.text.clone()).note()]);
    }
    // Devices count the failures that they report, too.
    for (anomaly, _) in risen(case, &[Trouble::Other]) {
        let related = case.problems().filter(|finding| concerns(finding, anomaly));
        if let Some(first) = related.min_by_key(|finding| (finding.severity, finding.time)) {
            first.cite(anomaly);
        }
    }
}

/// Caveats for refusals that a busy device's counters cannot tell from one stuck sender's.
pub fn caveats(model: &Model) -> impl Iterator<Item = String> + '_ {
    model.anomalies.iter().filter_map(move |anomaly| {
        let rise = anomaly.detail::<Rise>()?;
        let hidden = rise.trouble == Trouble::PeerNotReady && persists(anomaly, model) && rise.work / BUSY > rise.by;
        let suspect = suspects(anomaly, model).take(usize::from(hidden)).next()?;
        Some(format!(
            "Receivers keep refusing sends of the busy device {}. {} shows no progress, and may be stuck on that.",
            anomaly.connection().name,
            suspect.subject.get().title()
        ))
    })
}
