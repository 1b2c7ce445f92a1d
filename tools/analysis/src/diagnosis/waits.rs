// SPDX-License-Identifier: GPL-2.0

//! The one rule for work that waited too long, in whichever subsystem.

use super::node::Node;
use crate::catalogue::STALL;
use crate::cause::{causes, Cause};
use crate::model::{Anomaly, AnomalyKind, Model, Side};
use crate::units::{count, duration, MILLISECOND, SECOND};
use rdma_trace_host::counters::{trouble, Trouble};

causes! { here, peer;
    /// Requests got no answer, and nothing shows whether they arrived. One host cannot tell a dead
    /// peer from a dead path.
    NoAnswer = "no_answer" at FabricOrPeer as WAIT;
    says "No answer came from {peer}, and nothing shows whether the fault is there or on the way.";
    cure "See whether {peer} is up and reachable over RDMA (rping), and whether its server runs.";

    /// Requests waited while their device kept retransmitting, so packets or their acknowledgements
    /// do not arrive, or the QP at the other end is gone.
    NotAcknowledged = "not_acknowledged" at FabricOrPeer as WAIT;
    says "The device kept retransmitting, so {peer} is down, or the path drops or delays packets.";
    cure "See whether {peer} is up and reachable over RDMA (rping), with small and with large \
          messages.";

    /// The server's device acknowledged a request, or answered others meanwhile, and the server did
    /// not answer it.
    ServerNotAnswering = "server_not_answering" at Peer as WAIT;
    says "The request reached {peer}, whose server did not answer.";
    cure "Run rdma-trace stuck on {peer}, to see what its server waits for, such as its storage.";

    /// The server's device acknowledged a request, and while its answer was awaited, packets that came
    /// from the other side were missing.
    AnswerMayBeLost = "answer_may_be_lost" at FabricOrPeer as WAIT;
    says "The request reached {peer}, but packets went missing meanwhile, so its answer may have \
          been lost on the way.";
    cure "See whether large packets pass from {peer} (ping -M do -s SIZE), and then run rdma-trace \
          stuck there.";

    /// A send got no completion, and the device's counters show no trouble. Its owner may not have
    /// polled, or the device may not count what it retransmits.
    NoCompletion = "no_completion" at Unknown as WAIT;
    says "No error was reported, and nothing shows why.";
    cure "Check that the owner still polls its completion queue, and that {peer} is up.";

    /// Requests are slow, and the time that a small message takes to be acknowledged accounts for it.
    SlowWire { time: u64 = 384 * MILLISECOND }
        = "slow_wire" at Fabric as LOCATED.following(Behind::Wire);
    says "{} of that went to the wire.", duration(time);
    cure "Look for a program that fills the link (rdma-trace top), and for congestion, pause \
          frames and lost packets on the path to {peer}.";

    /// Requests are slow, though the wire is fast.
    SlowServer { time: u64 = 189 * MILLISECOND } = "slow_server" at Peer as SLOWNESS;
    says "{} of that went to the server.", duration(time);
    cure "Run rdma-trace top on {peer}, to see whether it waits for its threads or its storage.";

    /// Requests are slow, and the client cannot see whether the wire or the server takes the time.
    SlowWireOrServer { time: u64 = 350 * MILLISECOND }
        = "slow_wire_or_server" at FabricOrPeer as SLOWNESS;
    says "{} of that went to the wire or to {peer}.", duration(time);
    cure "Measure the path with ib_send_lat, and look at the load on {peer}.";
}

/// A counter rises at some time between two samples, which are usually this far apart.
const SAMPLE_INTERVAL: u64 = SECOND / 2;

/// For how long such a counter of the connection's device rose during the anomaly, if it did.
fn rise_time(model: &Model, anomaly: &Anomaly, wanted: &[Trouble]) -> Option<u64> {
    let connection = anomaly.connection();
    let device = connection.device.as_deref();
    let device = device.map(|name| model.host.present_name(name));
    let rises = model.anomalies.of_kind(AnomalyKind::CounterRose);
    let during = rises.filter(|rise| {
        rise.end >= anomaly.start
            && rise.start <= anomaly.end.saturating_add(SAMPLE_INTERVAL)
            && trouble(&rise.code).is_some_and(|trouble| wanted.contains(&trouble))
            && device.is_none_or(|device| rise.connection().name == device)
    });
    during
        .map(|rise| rise.overlap(anomaly) + SAMPLE_INTERVAL)
        .max()
}

/// Whether it rose for a good part of that time. A stray rise on a busy device does not explain a
/// long wait.
pub(crate) fn counter_rose(model: &Model, anomaly: &Anomaly, wanted: &[Trouble]) -> bool {
    rise_time(model, anomaly, wanted).is_some_and(|time| time >= anomaly.length() / 4)
}

pub(crate) fn retransmitted(model: &Model, anomaly: &Anomaly) -> bool {
    counter_rose(
        model,
        anomaly,
        &[
            Trouble::Timeout,
            Trouble::Resent,
            Trouble::Duplicate,
            Trouble::Loss,
        ],
    )
}

/// What a subsystem knows of a wait, beyond its anomaly.
#[derive(Default)]
pub(crate) struct Stall {
    /// What its requests are called.
    pub noun: &'static str,
    /// How many were late, where that is fewer than were outstanding.
    pub late: Option<u64>,
    /// Who waits, in words that follow the request.
    pub waiter: Option<String>,
    pub cause: Option<Cause>,
}

impl Stall {
    pub fn of(noun: &'static str) -> Self {
        Self {
            noun,
            ..Self::default()
        }
    }

    pub fn because(self, cause: impl Into<Cause>) -> Self {
        Self {
            cause: Some(cause.into()),
            ..self
        }
    }

    pub fn explain(self, model: &Model, anomaly: &Anomaly) -> Node {
        let (wait, longest) = (&anomaly.wait, &anomaly.wait.longest);
        let side = anomaly
            .connection()
            .kind
            .protocol()
            .map(|protocol| protocol.side);
        let delivered = wait
            .delivered_after
            .filter(|&after| after < longest.age_ns / 2);
        let kept_answering = wait.pause < longest.age_ns / 2;
        let cause = self.cause.unwrap_or_else(|| match side {
            _ if retransmitted(model, anomaly) => NotAcknowledged.into(),
            Some(Side::Client) if kept_answering => ServerNotAnswering.into(),
            Some(Side::Client) if delivered.is_some() => {
                match rise_time(model, anomaly, &[Trouble::Loss]) {
                    Some(_) => AnswerMayBeLost.into(),
                    None => ServerNotAnswering.into(),
                }
            }
            Some(_) => NoAnswer.into(),
            None => NoCompletion.into(),
        });
        let (request, waiter, age) = (
            &longest.request,
            self.waiter.unwrap_or_default(),
            longest.age(),
        );
        let [has, have] = if anomaly.ongoing {
            ["has ", "have "]
        } else {
            [""; 2]
        };
        let symptom = match self.late.unwrap_or(longest.count) {
            ..=1 => format!("The {request}{waiter} {has}waited {age}."),
            late => format!(
                "{} {have}waited, the oldest for {age}: {request}{waiter}.",
                count(late, self.noun)
            ),
        };
        let evidence = [
            delivered.map(|after| {
                format!(
                    "The server's device acknowledged it within {}.",
                    duration(after)
                )
            }),
            (kept_answering && side.is_some())
                .then(|| "Other requests were answered meanwhile.".into()),
            (wait.completed && !anomaly.ongoing).then(|| "It completed in the end.".into()),
        ];
        Node::new(&STALL, anomaly, symptom, cause).evidence(evidence.into_iter().flatten())
    }
}
