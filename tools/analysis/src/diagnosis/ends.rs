// SPDX-License-Identifier: GPL-2.0

//! Which attributes of the two ends of a program's connection disagree, on one host or on two.

use super::memory::{self, BadRemoteReceive};
use super::node::{FailedRequest, Node};
use crate::abi;
use crate::cause::{causes, Cause, Depth, Place};
use crate::model::{Address, Connection, PSN_MASK};
use crate::subsystems::device::PacketsUnsent;
use crate::topology::{At, End, Naming, Position, Topology};
use crate::units::{duration, MILLISECOND};

causes! { here, peer;
    /// A request was sent before the QP at the other end could receive.
    PeerNotInRtr { qp: String = "mlx5_0/9".into(), late: Option<u64> = None }
        = "peer_not_in_rtr" at Peer as PROVEN;
    says "The remote QP {qp} was {}.",
        late.map_or("never moved to RTR".into(), |late| format!("moved to RTR only {} after that", duration(late)));
    cure "Have the programs tell each other that their QPs are in RTR before either sends.";

    /// One of the two QPs was connected to another number than the other has.
    WrongQpNumber {
        qp: String = "mlx5_0/9".into(),
        given: u32 = 81,
        other: String = "mlx5_1/17".into()
    } = "wrong_qp_number" at Peer as PROVEN;
    says "The dest_qp_num of the QP {qp} is {given}, but the QP that is connected to it is \
          {other}.";
    cure "Check what the two programs tell each other before they connect, and pass on to \
          ibv_modify_qp.";

    /// One of the two QPs sends to an address that the other does not have.
    WrongAddress {
        qp: String = "mlx5_0/9".into(),
        to: Address = Address::Lid(4),
        other: String = "mlx5_1/17".into(),
        at: String = "LID 5".into()
    } = "wrong_address" at Unknown as PROVEN;
    says "The QP {qp} sends to {to}, but the QP {other} is at {at}.";
    cure "Check what the two programs tell each other before they connect, and pass on to \
          ibv_modify_qp.";

    /// The two QPs were set up with values that must agree and do not: their sequence numbers, their
    /// types, their versions of RoCE or their path MTUs.
    EndsDisagree {
        own: String = "path_mtu is 1024".into(),
        qp: String = "mlx5_0/9".into(),
        theirs: String = "path_mtu is 512".into()
    } = "ends_disagree" at Unknown as PROVEN;
    says "Its {own}, but on the remote QP {qp} {theirs}.";
    cure "Give both QPs the same value. A path_mtu may be at most the lower of the two ports' \
          active_mtu.";

    /// A QP's packets are larger than the port at the other end takes.
    MtuAboveRemotePort { own: u32 = 4096, port: u32 = 1024 }
        = "mtu_above_remote_port" at Peer as PROVEN;
    says "Its path_mtu is {own}, but the MTU of the remote port is {port}.";
    cure "Lower path_mtu to that, or raise the MTU of the interface on {peer}.";

    /// The kernel's connections take their own port's MTU, and the port at the other end has a lower one.
    /// They are made, and fail at the first large packet.
    PortMtusDiffer { own: u32 = 4096, port: String = "mlx5_1".into(), theirs: u32 = 1024 }
        = "port_mtus_differ" at Peer as REFUSAL;
    says "The MTU of its port is {own}, but that of {port} at the other end is {theirs}, so only small packets pass.";
    cure "Give the interfaces at both ends the same MTU.";

    /// A QP may have more RDMA Reads outstanding than the other end accepts.
    TooManyReads { own: u8 = 16, qp: String = "mlx5_0/9".into(), theirs: u8 = 0 }
        = "too_many_reads" at Peer as PROVEN;
    says "Its max_rd_atomic is {own}, but the max_dest_rd_atomic of the remote QP {qp} is \
          {theirs}.";
    cure "Make each QP's max_dest_rd_atomic at least the other's max_rd_atomic.";

    /// A message is longer than the receives that wait for it.
    ReceiveTooShort {
        bytes: u32 = 100,
        qp: String = "mlx5_0/9".into(),
        lengths: String = "16 bytes".into()
    } = "receive_too_short" at Peer as PROVEN;
    says "The message has {bytes} bytes, but the receives of the remote QP {qp} hold {lengths}.";
    cure "Post receives that are as large as the largest message.";

    /// The program at the other end closed its QP, or ended, while this one still sent to it.
    PeerClosedFirst {
        qp: String = "mlx5_0/9".into(),
        how: &'static str = "was destroyed",
        when: String = "18 ms before the post".into()
    } = "peer_closed_first" at Peer as WAIT;
    says "The other end went first: its QP {qp} {how} {when}.";
    cure "Look at why the program on {peer} closed: its own errors come before this one.";
}

/// If the peer closes this soon after its last reply, blame the close.
const CLOSING: u64 = 250 * MILLISECOND;

/// The cause if the sequence numbers of what `own` sends are not those that `peer` expects.
pub(crate) fn psn_mismatch(own: &Connection, peer: &Connection) -> Option<Cause> {
    let sent = own
        .attributes
        .sq_psn
        .filter(|_| own.attributes.is_reliable())?
        & PSN_MASK;
    let expected = peer.attributes.rq_psn? & PSN_MASK;
    (sent != expected).then(|| {
        disagree(
            format!("sq_psn is {sent}"),
            peer,
            format!("rq_psn is {expected}"),
        )
    })
}

fn disagree(own: String, peer: &Connection, theirs: String) -> Cause {
    EndsDisagree {
        own,
        qp: peer.name.clone(),
        theirs,
    }
    .into()
}

/// A failed request, and the two ends of its connection.
struct Pair<'a> {
    topology: &'a Topology<'a>,
    node: &'a Node,
    request: FailedRequest,
    ends: [End<'a>; 2],
    own: &'a Connection,
    peer: &'a Connection,
}

/// A better node for a request that failed or waited, if the other end shows why.
pub(super) fn compare(topology: &Topology, position: &Position, node: &Node) -> Option<Node> {
    let request = node.request.filter(|_| node.depth() < Depth::Proven)?;
    let ends = [(position.host, &position.link), position.far_end?];
    let pair = Pair {
        topology,
        node,
        request,
        ends,
        own: ends[0].1.set_up()?,
        peer: ends[1].1.set_up()?,
    };
    let of_cause = |cause: Option<Cause>| Some(node.because(cause?));
    of_cause(pair.unready())
        .or_else(|| pair.misaddressed())
        .or_else(|| of_cause(pair.unlike()))
        .or_else(|| pair.went_first())
        .or_else(|| {
            of_cause(
                pair.sizes()
                    .or_else(|| pair.receive())
                    .or_else(|| pair.refused()),
            )
        })
}

/// A better node for a connection that keeps breaking, or a device whose packets are refused, if the
/// other end's port takes less.
pub(super) fn compare_ports(topology: &Topology, position: &Position, node: &Node) -> Option<Node> {
    let is_open = node.depth() < Depth::Likely && node.place != Place::ThisHost;
    if !(is_open && node.kind.name == "disconnect_loop" || node.cause.is(PacketsUnsent::REASON)) {
        return None;
    }
    let device = |&at: &At| topology.device(at);
    let ([own], [far]) = (&position.devices[..], &position.far_devices[..]) else {
        return None;
    };
    let (own, theirs, port) = (device(own).mtu?, device(far).mtu?, device(far).name.clone());
    (own > theirs).then(|| node.because(PortMtusDiffer { own, port, theirs }))
}

impl Pair<'_> {
    /// A time of the peer's, on this host's clock.
    fn time(&self, theirs: u64) -> u64 {
        self.topology
            .convert(theirs, self.ends[1].0, self.ends[0].0)
    }

    fn unready(&self) -> Option<Cause> {
        // Of one that was made before the recording, that move may have been made unseen.
        self.peer.attributes.qp_type?;
        let late = match self.peer.attributes.ready {
            Some(ready) => Some(self.time(ready).checked_sub(self.node.end)?),
            None => None,
        };
        Some(
            PeerNotInRtr {
                qp: self.peer.name.clone(),
                late,
            }
            .into(),
        )
    }

    fn misaddressed(&self) -> Option<Node> {
        let ([own, peer], qps) = (self.ends, [self.own, self.peer]);
        let ways = [(own, peer, Place::ThisHost), (peer, own, Place::Peer)]
            .into_iter()
            .enumerate();
        let mut ways = ways.map(|(at, (from, to, place))| {
            (
                self.topology.naming(from.1, to),
                qps[at],
                qps[1 - at],
                to,
                place,
            )
        });
        let wrong_number = ways.clone().find(|(naming, ..)| !naming.number);
        if let Some((_, from, to, _, place)) = wrong_number {
            let cause = WrongQpNumber {
                qp: from.name.clone(),
                given: from.peer_qpn?,
                other: to.name.clone(),
            };
            return Some(self.node.because(cause).at(place));
        }
        let (_, from, to, (host, link), _) =
            ways.find(|(naming, ..)| *naming != Naming::EXACT && naming.address.is_some())?;
        let first = || {
            Some(
                self.topology.hosts[host]
                    .host
                    .addresses(link)
                    .next()?
                    .to_string(),
            )
        };
        let (qp, other) = (from.name.clone(), to.name.clone());
        Some(self.node.because(WrongAddress {
            qp,
            to: from.path.destination()?,
            other,
            at: to.path.source().or_else(first)?,
        }))
    }

    fn unlike(&self) -> Option<Cause> {
        let (own, peer) = (self.own, self.peer);
        if own
            .path
            .gid_type
            .zip(peer.path.gid_type)
            .is_some_and(|(own, theirs)| own != theirs)
        {
            return Some(disagree(
                format!("source is {}", own.path.source()?),
                peer,
                format!("it is {}", peer.path.source()?),
            ));
        }
        // The two ends of XRC are of different types.
        let types = own.attributes.qp_type.zip(peer.attributes.qp_type);
        match types.filter(|&(own, theirs)| own != theirs && own.min(theirs) < 5) {
            Some((own, theirs)) => Some(disagree(
                format!("qp_type is {}", abi::qp_type(own)),
                peer,
                format!("it is {}", abi::qp_type(theirs)),
            )),
            None => psn_mismatch(own, peer),
        }
    }

    fn went_first(&self) -> Option<Node> {
        let ([own, peer], request) = (self.ends, &self.request);
        let (closed, how) = self
            .peer
            .attributes
            .closed
            .or(peer.1.end.map(|end| (end, "was gone")))?;
        let closed = self.time(closed);
        let in_time =
            closed <= request.silent_since.saturating_add(CLOSING) && closed < self.node.end;
        let mut when = match request.posted.checked_sub(closed) {
            Some(before) => format!("{} before the post", duration(before)),
            None => format!("{} after the post", duration(closed - request.posted)),
        };
        when.extend((own.0 != peer.0).then_some(", by the two hosts' clocks"));
        let cause = PeerClosedFirst {
            qp: self.peer.name.clone(),
            how,
            when,
        };
        (in_time && request.got_no_answer()).then(|| self.node.because(cause))
    }

    fn sizes(&self) -> Option<Cause> {
        let (own, peer, request) = (self.own, self.peer, &self.request);
        let is_too_large = |mtu| request.bytes > mtu && request.status != Some(abi::REM_ACCESS_ERR);
        let (mtus, port) = (
            own.path.mtu.zip(peer.path.mtu),
            own.path.mtu.zip(self.ends[1].1.port_mtu),
        );
        if let Some((own, theirs)) = mtus.filter(|&(a, b)| a != b && is_too_large(a.min(b))) {
            Some(disagree(
                format!("path_mtu is {own}"),
                peer,
                format!("it is {theirs}"),
            ))
        } else if let Some((own, port)) =
            port.filter(|&(own, port)| own > port && is_too_large(port))
        {
            Some(MtuAboveRemotePort { own, port }.into())
        } else {
            let reads =
                abi::awaits_data(request.opcode) && request.status == Some(abi::REM_INV_REQ_ERR);
            let depths = own
                .attributes
                .max_rd_atomic
                .zip(peer.attributes.max_dest_rd_atomic);
            let (own, theirs) = depths.filter(|&(own, theirs)| reads && own > theirs)?;
            Some(
                TooManyReads {
                    own,
                    qp: peer.name.clone(),
                    theirs,
                }
                .into(),
            )
        }
    }

    /// Why the peer's receive could not take a send.
    fn receive(&self) -> Option<Cause> {
        let (peer, qp, bytes) = (
            &self.peer.attributes,
            self.peer.name.clone(),
            self.request.bytes,
        );
        let is_refused = matches!(
            self.request.status,
            Some(abi::REM_OP_ERR | abi::REM_INV_REQ_ERR)
        );
        let (least, most) = peer
            .receives
            .filter(|_| is_refused && abi::is_send(self.request.opcode))?;
        match peer.bad_receive.filter(|_| most >= bytes) {
            Some(buffer) => Some(BadRemoteReceive { qp, buffer }.into()),
            None => Some(
                ReceiveTooShort {
                    bytes,
                    qp,
                    lengths: peer.receive_lengths().filter(|_| least < bytes)?,
                }
                .into(),
            ),
        }
    }

    /// On one host, the regions were examined when the request failed.
    fn refused(&self) -> Option<Cause> {
        let [(here, _), (there, _)] = self.ends;
        let [posted, failed] = [self.request.posted, self.node.end]
            .map(|time| self.topology.convert(time, here, there));
        let regions = &self.topology.hosts[there].host.regions;
        memory::refusal(
            &self.request,
            &self.peer.attributes,
            regions,
            (posted, failed),
        )
        .filter(|_| here != there)
    }
}
