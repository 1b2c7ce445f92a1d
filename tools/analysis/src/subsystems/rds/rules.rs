// SPDX-License-Identifier: GPL-2.0

//! What is wrong with an RDS connection.

use super::sampler::{Queue, BAD_CHECKSUM};
use super::state::{Connections, Failure, KIND};
use crate::catalogue::{
    FindingKind, COMPLETION_ERROR, DISCONNECT, POST_REFUSED, REMOTE_ACCESS, SLOW_CONNECTION, STALL,
};
use crate::cause::{causes, Cause};
use crate::diagnosis::statuses::{AccessRefused, NoReasonGiven};
use crate::diagnosis::waits::{NoAnswer, SlowWireOrServer, Stall};
use crate::diagnosis::Node;
use crate::model::{Anomaly, AnomalyKind, Connection, Life, Model};
use crate::storage::{self, Share};
use crate::units::{self, count, duration, MICROSECOND};
use crate::Histogram;

/// A connection is slow if its median is this many times that of the others, and this much more.
const SLOW: (f64, u64) = (4.0, 100 * MICROSECOND);
/// The fewest operations that a median is taken of.
const MIN_OPERATIONS: u64 = 10;

causes! { here, peer;
    /// A receiver's socket is full, so RDS holds back all who send to its port.
    ReceiverNotReading = "receiver_not_reading" at ThisHost as LIKELY;
    says "RDS holds its senders back until it does.";
    cure "Find the socket on {here} with rds-info -k, and see what its program waits for.";

    /// An RDS sender is held back by a congested port, whose receiver is in no recording.
    PortCongested = "port_congested" at Peer as SIGN.following(Behind::Service);
    says "Its receiver does not read.";
    cure "Run rdma-trace stuck on the hosts that it sends to, which names the port.";

    /// RDS messages came for a port that no socket was bound to. Their sender is not told.
    NoSocket = "no_socket" at ThisHost as LIKELY;
    says "No socket was bound to the port, and the sender is not told.";
    cure "See whether the receiving program has ended or was restarted: rds-info -k lists the \
          bound ports.";

    /// RDS messages came with a wrong checksum.
    DamagedMessages = "damaged_messages" at Fabric as LIKELY;
    says "A header was damaged on the way.";
    cure "Look for errors on the ports of the path: ethtool -S, or perfquery.";

    /// An RDS connection dropped while operations were in flight.
    ConnectionDropped = "connection_dropped" at FabricOrPeer as BREAK;
    says "The connection to {peer} dropped while it was in flight.";
    cure "Look for RDS/IB in the kernel log, and see whether {peer} is reachable over RDMA \
          (rds-ping).";

    /// ``sendmsg`` refused an RDMA operation of RDS.
    BadOperation = "bad_operation" at ThisHost as LIKELY.reaching(Reach::Signs);
    says "sendmsg refused it.";
    cure "Look at the errno that the program got: its addresses or lengths are likely wrong.";

    /// Most of an RDS operation's time passes before it is posted.
    SendRingFull = "send_ring_full" at ThisHost as SLOWNESS;
    says "Operations wait for room on the send ring.";
    cure "See whether the program submits more than rds_ib_sysctl_max_send_wr allows, and whether \
          the connection reconnects.";

    /// One RDS connection is much slower than another to the same host.
    SlowPath { fast: String = "<192.0.2.1,192.0.2.9,0>".into() }
        = "slow_path" at Fabric as SLOWNESS.following(Behind::Wire);
    says "{fast} goes to the same host, and is fast.";
    cure "Compare the two connections' paths and types of service: look for congestion, pause \
          frames and drops on the switch ports.";
}

/// The time before an operation is posted, and after that.
static SHARES: [Share; 2] = [
    Share::new("queue", "the send ring", |_| SendRingFull.into()),
    Share::new("wire_or_server", "the wire or the other end", |time| {
        SlowWireOrServer { time }.into()
    }),
];

pub static MESSAGE_DROPPED: FindingKind = FindingKind::new(
    "message_dropped",
    "RDS discarded messages that reached this host, for a port with no socket or a damaged header.",
);

pub fn explain(connections: &Connections, model: &Model) -> Vec<Node> {
    let node = |anomaly: &Anomaly| match anomaly.kind {
        AnomalyKind::CounterRose => Some(dropped(anomaly)),
        AnomalyKind::RequestFailed => Some(failure(anomaly, connections.failures.get(anomaly)?)),
        AnomalyKind::WaitedTooLong => Some(stall(model, anomaly, connections.queues.get(anomaly))),
        AnomalyKind::Shortage => Some(Node::noticed(&STALL, anomaly, PortCongested)),
        _ => storage::slow(anomaly, "The connection", &SHARES),
    };
    let mut nodes = Vec::from_iter(
        model
            .anomalies
            .by_connection(KIND)
            .into_values()
            .flatten()
            .filter_map(node),
    );
    let measure = connections
        .all
        .values()
        .filter_map(|state| Measured::of(&model.lives[state.slot], state.queued));
    let mut measured: Vec<_> = measure.collect();
    measured.sort_by_key(|measured| (measured.median, measured.connection.id));
    // The lower median, so that of two connections the faster is the norm.
    if let Some(norm) = measured.get(measured.len().saturating_sub(1) / 2) {
        nodes.extend(measured.iter().filter_map(|one| one.slow(norm, &measured)));
    }
    nodes
}

struct Measured<'a> {
    connection: Connection,
    life: &'a Life,
    latency: Histogram,
    queued: u64,
    median: u64,
    size: u64,
}

impl<'a> Measured<'a> {
    fn of(life: &'a Life, queued: u64) -> Option<Self> {
        let total = Some(life.total()).filter(|total| total.latency.count >= MIN_OPERATIONS)?;
        Some(Self {
            connection: life.subject.get().clone(),
            life,
            queued,
            median: total.latency.percentile(50.0)?.max(1),
            size: (total.bytes / total.ops).max(1),
            latency: total.latency,
        })
    }

    fn slow(&self, norm: &Self, all: &[Self]) -> Option<Node> {
        let times = self.median as f64 / norm.median as f64;
        let larger = (self.size as f64 / norm.size as f64).max(1.0);
        if times / larger < SLOW.0 || self.median < norm.median.saturating_add(SLOW.1) {
            return None;
        }
        let (connection, latency) = (&self.connection, &self.latency);
        let queued = (self.queued as f64 / latency.sum as f64).min(1.0);
        let mut fast = all.iter().take_while(|other| other.median <= norm.median);
        let sibling = fast.find(|other| other.connection.peer == connection.peer);
        let cause: Cause = match sibling {
            _ if queued > 0.5 => SendRingFull.into(),
            Some(fast) => SlowPath {
                fast: fast.connection.name.clone(),
            }
            .into(),
            None => SlowWireOrServer {
                time: (self.median as f64 * (1.0 - queued)) as u64,
            }
            .into(),
        };
        let summary = format!(
            "This connection is {times:.0} times slower than the others: a median of {} against {}.",
            duration(self.median),
            duration(norm.median)
        );
        let span = (self.life.start, self.life.last_done.1);
        Some(
            Node::about(&SLOW_CONNECTION, connection, span, summary, cause)
                .warning()
                .evidence([
                    format!(
                        "{} of {} on average, against {} on the typical one of {}.",
                        count(latency.count, "operation"),
                        units::bytes(self.size),
                        units::bytes(norm.size),
                        count(all.len() as u64, "connection"),
                    ),
                    format!("{:.0}% of the time passed before posting.", queued * 100.0),
                ]),
        )
    }
}

fn dropped(anomaly: &Anomaly) -> Node {
    let cause: Cause = if anomaly.code == BAD_CHECKSUM {
        DamagedMessages.into()
    } else {
        NoSocket.into()
    };
    let symptom = format!("RDS dropped {}.", count(anomaly.amount, "message"));
    Node::new(&MESSAGE_DROPPED, anomaly, symptom, cause)
        .warning()
        .evidence([anomaly.text.clone()])
}

fn failure(anomaly: &Anomaly, Failure { request, succeeded }: &Failure) -> Node {
    let (kind, cause): (_, Cause) = match &*anomaly.code {
        "remote_error" => (&REMOTE_ACCESS, AccessRefused.into()),
        "dropped" => (&DISCONNECT, ConnectionDropped.into()),
        "refused" => (&POST_REFUSED, BadOperation.into()),
        _ => (&COMPLETION_ERROR, NoReasonGiven.into()),
    };
    let later = (anomaly.count > 1).then(|| {
        format!(
            "{} failed too.",
            count(anomaly.count - 1, "later operation")
        )
    });
    Node::new(kind, anomaly, format!("An RDMA {request}."), cause)
        .evidence([format!("{} succeeded.", count(*succeeded, "operation"))])
        .evidence(later)
}

fn stall(model: &Model, anomaly: &Anomaly, queue: Option<&Queue>) -> Node {
    if let Some(receiver) = queue.and_then(|queue| queue.receiver.as_ref()) {
        let longest = &anomaly.wait.longest;
        let (port, messages, age) = (
            receiver.port,
            count(longest.count, "message"),
            longest.age(),
        );
        let symptom = format!(
            "The receiver on port {port} does not read: {messages} unread, the oldest for {age}."
        );
        let (unread, buffer) = (units::bytes(receiver.unread), units::bytes(receiver.buffer));
        return Node::new(&STALL, anomaly, symptom, ReceiverNotReading).evidence([format!(
            "Its socket holds {unread}, and its buffer is {buffer}."
        )]);
    }
    match queue.is_some_and(|queue| !queue.connected) {
        true => Stall::of("message")
            .because(NoAnswer)
            .explain(model, anomaly)
            .evidence(["The connection is down.".into()]),
        false => Stall::of("message").explain(model, anomaly),
    }
}
