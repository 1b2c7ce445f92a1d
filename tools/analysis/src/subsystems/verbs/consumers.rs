// SPDX-License-Identifier: GPL-2.0

//! The kernel's queue pairs whose faults only their work requests would show.

use crate::model::{Kind, Life, Model};
use crate::subsystems::ALL;
use rdma_trace_host::sample::Sample;

/// Whether a sample has a connected kernel QP of a consumer that no subsystem watches.
pub fn shows_unwatched(sample: &Sample) -> bool {
    // The connection manager is the owner only for as long as its user is not known.
    let is_watched =
        |owner: &str| owner == "rdma_cm" || ALL.iter().any(|own| own.consumers.contains(&owner));
    let mut kernel = sample
        .qps
        .iter()
        .filter(|qp| qp.pid.is_none() && qp.qpn > 1);
    kernel.any(|qp| {
        (qp.peer.is_some() || qp.peer_qpn.is_some_and(|qpn| qpn != 0)) && !is_watched(&qp.owner)
    })
}

/// Whether there is a connected kernel QP that carries none of the connections that a protocol's
/// own events show. Datagram QPs, such as IPoIB's, wait for nothing.
pub fn has_unwatched(model: &Model) -> bool {
    // The user asked about a program, and it has queue pairs of its own.
    if model.host.program.is_some() && model.uses(Kind::USER_QP) {
        return false;
    }
    let is_protocol = |life: &&Life| life.subject.get().kind.protocol().is_some();
    let protocols: Vec<_> = model.lives.all().filter(is_protocol).collect();
    model.lives.all().any(|life| {
        let qp = life.subject.get();
        let carries = |upper: &&Life| qp.may_carry(&upper.subject.get());
        qp.kind == Kind::KERNEL_QP
            && !qp.is_management()
            && (qp.peer.is_some() || qp.peer_qpn.is_some())
            && !qp
                .owner
                .as_deref()
                .is_some_and(|owner| model.coverage.consumers.contains(&owner))
            && !protocols.iter().any(carries)
    })
}
