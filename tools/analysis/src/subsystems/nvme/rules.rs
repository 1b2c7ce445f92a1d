// SPDX-License-Identifier: GPL-2.0

//! What is wrong with an NVMe controller.

use super::{host, target};
use crate::catalogue::{COMPLETION_ERROR, CONNECT_FAILED, DEVICE_CHANGED, DISCONNECT};
use crate::cause::causes;
use crate::diagnosis::waits::{retransmitted, SlowServer, SlowWire, SlowWireOrServer, Stall};
use crate::diagnosis::{Node, MAX_RECOVERY};
use crate::model::{Anomaly, AnomalyKind, Life, Model};
use crate::storage::{self, Share};
use crate::units::{count, duration, list, MILLISECOND};

/// Invalid Namespace or Format, Internal Path Error, and the three of Asymmetric Access.
const NO_NAMESPACE: [&str; 5] = ["0xb", "0x300", "0x301", "0x302", "0x303"];

causes! { here, peer;
    /// An NVMe controller lost its connection, after a timeout, a failed keep-alive or a close by the
    /// target. It is a warning if I/O went on by another path to the same subsystem.
    ControllerLost = "controller_lost" at FabricOrPeer as BREAK;
    says "Nothing shows whether {peer} or the path failed.";
    cure "See whether the target on {peer} is up and still offers the subsystem. The kernel log \
          of {here} names a timeout or a failed keep-alive.";

    /// The host disabled an NVMe controller in good order, while the target still answered. Recovery
    /// from an error does not do that.
    ControllerShutDown = "controller_shut_down" at ThisHost as DELIBERATE;
    says "{here} shut it down in good order, as nvme reset and nvme disconnect do.";
    cure "See in the kernel log of {here} why it has not come back as quickly as it should.";

    /// An NVMe controller was briefly down or lost a namespace, at a time from which events are
    /// missing. It is a note unless I/O suffered.
    ControllerUnseen = "controller_unseen" at Unknown as BREAK;
    says "Events are missing from that time, so it may have been reset or disconnected on purpose.";
    cure "Read the kernel log of {here} from that time.";

    /// The target refused the Connect command.
    NqnRefused = "nqn_refused" at Peer as LIKELY;
    says "The target answered, so RDMA is not at fault.";
    cure "Compare the NQNs with those that the port of {peer} offers and allows: nvme discover.";

    /// The target answered a command with an error.
    CommandFailed = "command_failed" at Peer as LIKELY.reaching(Reach::Signs);
    says "The target answered, so RDMA is not at fault.";
    cure "On {peer}, look at the device or file behind the namespace: iostat -x, and the kernel \
          log.";

    /// The target answered that the namespace does not exist, or cannot be reached by this path. Linux's
    /// target says that of a namespace that is disabled.
    NamespaceUnavailable = "namespace_unavailable" at Peer
        as LOCATED.reaching(Reach::Signs).following(Behind::Nothing);
    says "The target answered, so RDMA is not at fault.";
    cure "See whether {peer} has the namespace enabled, and the state of this path: nvme list-subsys.";

    /// An NVMe target on this host answered a command with an error.
    BackendFailed = "backend_failed" at ThisHost as SIGN.following(Behind::Service);
    says "The error is that of the namespace or its storage.";
    cure "On {here}, look at the device or file behind the namespace, and the kernel log.";

    /// A namespace went away while its controller stayed connected.
    NamespaceRemoved = "namespace_removed" at Peer as LIKELY.following(Behind::Service);
    says "The controller stayed connected, so {peer} withdrew it.";
    cure "See whether {peer} still has the namespace enabled: nvme list-ns.";

    /// A Read waits in an NVMe target on this host. It needs no RDMA until the storage has answered.
    TargetStorageBlocked = "target_storage_blocked" at ThisHost as LIKELY.reaching(Reach::Service);
    says "The storage behind the namespace holds it, so RDMA is not at fault.";
    cure "On {here}, look at the device or file behind the namespace: iostat -x, and the kernel \
          log.";

    /// An NVMe target's commands are slow or held. Its events do not tell its storage from its RDMA Reads.
    TargetSlow { time: u64 = 300 * MILLISECOND }
        = "target_slow" at Unknown as BREAK.reaching(Reach::Service);
    says "{} of that went to the target's storage and RDMA Reads.", duration(time);
    cure "On {here}, look at the device or file behind the namespace: iostat -x, and the kernel \
          log.";
}

/// In the order of [`storage::client_split`]. No event shows a command before it is issued.
pub static HOST_SHARES: [Share; 4] = [
    Share::new("queue", "the host's queues", |time| {
        SlowWireOrServer { time }.into()
    }),
    Share::new("wire", "the wire", |time| SlowWire { time }.into()),
    Share::new("server", "the target", |time| SlowServer { time }.into()),
    Share::new("wire_or_server", "the wire or the target", |time| {
        SlowWireOrServer { time }.into()
    }),
];

pub static TARGET_SHARES: [Share; 2] = [
    Share::new("queue", "the host's queues", |time| {
        TargetSlow { time }.into()
    }),
    Share::new("service", "the storage and RDMA Reads", |time| {
        TargetSlow { time }.into()
    }),
];

pub fn explain(model: &Model) -> Vec<Node> {
    let mut nodes = Vec::new();
    for anomalies in model.anomalies.by_connection(host::KIND).into_values() {
        nodes.extend(
            anomalies
                .iter()
                .filter_map(|anomaly| of_host(model, anomaly, &anomalies)),
        );
    }
    for anomaly in model
        .anomalies
        .by_connection(target::KIND)
        .into_values()
        .flatten()
    {
        let time = anomaly.wait.longest.age_ns;
        nodes.extend(match anomaly.kind {
            // Its RDMA Reads wait for the wire.
            AnomalyKind::WaitedTooLong if retransmitted(model, anomaly) => {
                Some(Stall::of("command").explain(model, anomaly))
            }
            AnomalyKind::WaitedTooLong if anomaly.wait.longest.request.starts_with("Read") => Some(
                Stall::of("command")
                    .because(TargetStorageBlocked)
                    .explain(model, anomaly),
            ),
            AnomalyKind::WaitedTooLong => Some(
                Stall::of("command")
                    .because(TargetSlow { time })
                    .explain(model, anomaly),
            ),
            AnomalyKind::Slow => storage::slow(anomaly, "The target", &TARGET_SHARES),
            _ => Some(Node::noticed(&COMPLETION_ERROR, anomaly, BackendFailed)),
        });
    }
    nodes
}

fn of_host(model: &Model, anomaly: &Anomaly, all: &[&Anomaly]) -> Option<Node> {
    let times = (anomaly.count > 1).then(|| {
        format!(
            "{} failed with this error.",
            count(anomaly.count, "command")
        )
    });
    let may_be_meant = model.is_near_gap(anomaly.start) && anomaly.length() <= MAX_RECOVERY;
    let node = match anomaly.kind {
        AnomalyKind::ConnectionEnded => outage(model, anomaly, all),
        AnomalyKind::ShutDown if may_be_meant => {
            Node::noticed(&DISCONNECT, anomaly, ControllerShutDown)
        }
        AnomalyKind::WaitedTooLong => Stall::of("command").explain(model, anomaly),
        AnomalyKind::Slow => storage::slow(anomaly, "The controller", &HOST_SHARES)?,
        AnomalyKind::DeviceEvent => Node::noticed(&DEVICE_CHANGED, anomaly, NamespaceRemoved),
        AnomalyKind::NeverConnected => {
            Node::noticed(&CONNECT_FAILED, anomaly, NqnRefused).evidence(times)
        }
        AnomalyKind::RequestFailed if NO_NAMESPACE.contains(&&*anomaly.code) => {
            Node::noticed(&COMPLETION_ERROR, anomaly, NamespaceUnavailable).evidence(times)
        }
        AnomalyKind::RequestFailed => {
            Node::noticed(&COMPLETION_ERROR, anomaly, CommandFailed).evidence(times)
        }
        _ => return None,
    };
    let lacks_shutdown = [ControllerLost::REASON, NamespaceRemoved::REASON];
    match may_be_meant && lacks_shutdown.contains(&node.cause.reason()) {
        true => Some(node.because(ControllerUnseen).note()),
        false => Some(node),
    }
}

/// The other controllers of the same subsystem.
fn other_paths<'a>(model: &'a Model, outage: &Anomaly) -> Vec<&'a Life> {
    let own = outage.connection();
    let paths = model.lives.all().filter(|life| {
        let other = life.subject.get();
        let is_path = other.kind == own.kind
            && other.id != own.id
            && other.owner.is_some()
            && other.owner == own.owner;
        let was_there = life.start <= outage.start && life.end.is_none_or(|end| end >= outage.end);
        is_path && was_there
    });
    paths.collect()
}

fn outage(model: &Model, anomaly: &Anomaly, all: &[&Anomaly]) -> Node {
    let down = duration(anomaly.length());
    let how_long = match (anomaly.survived, anomaly.ongoing) {
        (true, _) => format!("was down for {down}"),
        (_, true) => format!("has been down for {down}"),
        _ => "was removed before it had a new one".into(),
    };
    let cancelled = (anomaly.amount > 0)
        .then(|| format!("That cancelled {}.", count(anomaly.amount, "command")));
    let node =
        |symptom| Node::new(&DISCONNECT, anomaly, symptom, ControllerLost).evidence(cancelled);
    let shutdowns = all
        .iter()
        .filter(|other| other.kind == AnomalyKind::ShutDown && other.is_near(anomaly));
    if shutdowns
        .clone()
        .any(|shutdown| shutdown.start == anomaly.start)
    {
        let symptom = match anomaly.survived || anomaly.ongoing {
            true => format!("The controller {how_long}."),
            false => "The controller was removed.".into(),
        };
        let mut node = node(symptom).because(ControllerShutDown);
        node.anomalies.extend(shutdowns.map(|shutdown| shutdown.id));
        return node;
    }
    let paths = other_paths(model, anomaly);
    let working = list(
        paths
            .iter()
            .filter(|path| path.busy.during(anomaly.start, anomaly.end))
            .map(|path| path.subject.get().name.clone()),
    );
    match &*working {
        "" => node(format!(
            "The controller lost its connection, and {how_long}."
        )),
        _ => node(format!(
            "One of {} paths lost its connection, and {how_long}. I/O went on by {working}.",
            paths.len() + 1
        ))
        .warning(),
    }
}
