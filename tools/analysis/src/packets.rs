// SPDX-License-Identifier: GPL-2.0

//! The traffic that no event shows: each device's, and that of the queue pairs of untraced programs.

use crate::model::{Connection, Life, Model};
use serde::Serialize;

/// Each pair is of what was sent, and of what was received.
#[derive(Clone, Debug, Serialize)]
pub struct Packets {
    #[serde(flatten)]
    pub connection: Connection,
    pub cgroup: Option<String>,
    pub packets: [u64; 2],
    pub packets_per_s: [u64; 2],
    /// Whether a queue pair's may be higher, as its sequence numbers may have gone round unseen.
    pub at_least: bool,
    pub bytes: Option<[u64; 2]>,
    pub bytes_per_s: Option<[u64; 2]>,
    pub errors: Option<u64>,
    /// For how long a queue pair has not moved.
    pub still_ns: Option<u64>,
}

impl Packets {
    fn of_qp(model: &Model, life: &Life) -> Option<Self> {
        let (flow, qp) = (life.flow?, life.subject.get());
        let owner = model
            .host
            .owners
            .get(&qp.pid.filter(|_| !life.is_traced())?);
        Some(Self {
            connection: qp.clone(),
            cgroup: owner
                .map(|owner| owner.cgroup.clone())
                .filter(|path| !path.is_empty()),
            packets: flow.packets,
            packets_per_s: flow.rates(),
            at_least: flow.may_have_lapped,
            bytes: None,
            bytes_per_s: None,
            errors: None,
            still_ns: Some(flow.still_for()),
        })
    }

    /// The devices that did anything, and then the queue pairs, the busiest first.
    pub(crate) fn all(model: &Model) -> Vec<Self> {
        let devices = model.host.meters.iter().map(|(name, meter)| {
            let counts_bytes = meter.total.bytes != [0; 2];
            Self {
                connection: Connection::device(name),
                cgroup: None,
                packets: meter.total.packets,
                packets_per_s: meter.rates.packets,
                at_least: false,
                bytes: counts_bytes.then_some(meter.total.bytes),
                bytes_per_s: counts_bytes.then_some(meter.rates.bytes),
                errors: Some(meter.errors),
                still_ns: None,
            }
        });
        let qps = model
            .lives
            .current()
            .filter_map(|life| Self::of_qp(model, life));
        let mut all: Vec<_> = devices.chain(qps).collect();
        all.sort_by_cached_key(|row| {
            let sum = |pair: [u64; 2]| std::cmp::Reverse(pair[0].saturating_add(pair[1]));
            (
                row.still_ns.is_some(),
                sum(row.packets_per_s),
                sum(row.packets),
                row.connection.id,
            )
        });
        all
    }
}
