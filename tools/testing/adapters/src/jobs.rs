// SPDX-License-Identifier: GPL-2.0

//! The queue pairs that NCCL and UCX make, by their sources. Each device has one rank.

use crate::drivers::Wiring;
use crate::host::State;
use rdma_trace_host::netlink::Reading;
use rdma_trace_host::sample::{Psns, QueuePair};

/// The first queue pair's number, and the first rank's process.
const FIRST_QPN: u32 = 300;
const FIRST_PID: u32 = 4_100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Job {
    /// A ring with so many channels. Each has a queue pair to the next host, one from the host
    /// before, and one that is connected to itself, to flush the GPU's memory. All sequence numbers
    /// begin at 0. Unless the hosts have had different pasts, their queue pairs have the same numbers.
    Nccl {
        channels: u32,
        has_like_numbers: bool,
    },
    /// On mlx5, UCX makes its connections with DEVX, which netlink does not list. A datagram queue
    /// pair for setting them up is all that shows. Elsewhere it has one for each of so many peers,
    /// of which most are idle.
    Ucx { peers: u32 },
}

#[derive(Clone, Copy)]
pub struct Qp {
    pub qpn: u32,
    pub peer_qpn: u32,
    /// Of `enum ib_qp_type`.
    pub kind: u8,
    /// The packets that it has sent and received, and how many it has of each for 64 of its job's.
    pub packets: [u64; 2],
    weights: [u64; 2],
}

impl Qp {
    fn new(qpn: u32, peer_qpn: u32, kind: u8, weights: [u64; 2]) -> Self {
        Self {
            qpn,
            peer_qpn,
            kind,
            packets: [0; 2],
            weights,
        }
    }

    pub fn carry(&mut self, packets: u64) {
        self.packets = [0, 1].map(|way| self.packets[way] + packets * self.weights[way] / 64);
    }

    pub fn fall_idle(&mut self) {
        self.weights = [0; 2];
    }

    pub fn sends_data(&self) -> bool {
        self.weights[0] >= 64
    }

    pub fn psns(&self) -> Psns {
        Psns(
            self.qpn,
            self.packets[0] as u32 & 0xff_ffff,
            self.packets[1] as u32 & 0xff_ffff,
        )
    }

    pub fn reading(&self, device: &str, pid: Option<u32>) -> Reading {
        let qp = QueuePair {
            device: device.into(),
            qpn: self.qpn,
            qp_type: rdma_trace_host::netlink::qp_type(self.kind).into(),
            peer_qpn: Some(self.peer_qpn).filter(|&qpn| qpn != 0),
            state: "RTS".into(),
            owner: "rank".into(),
            pid,
            ..QueuePair::default()
        };
        (qp, Some(self.psns()))
    }
}

impl State {
    /// Ends the job, and starts this one as a part of a ring of `hosts`.
    pub fn start(&mut self, job: Option<Job>, hosts: u32) {
        let (number, generation) = (self.number, (self.now / 1_000_000_000 % 997) as u32);
        let first = |host: u32, has_like_numbers| {
            FIRST_QPN
                + 1000 * generation
                + if has_like_numbers {
                    0
                } else {
                    7 * (host % hosts)
                }
        };
        let qps = match job {
            None => Vec::new(),
            Some(_) if self.driver.wiring == Wiring::Cloud => {
                vec![Qp::new(first(0, true), 0, 0xff, [0; 2])]
            }
            Some(Job::Nccl {
                channels,
                has_like_numbers,
            }) => {
                let [before, own, next] = [number + hosts - 1, number, number + 1]
                    .map(|host| first(host, has_like_numbers));
                let channel = |at| {
                    [
                        Qp::new(own + at, next + at + 1, 2, [128, 1]),
                        Qp::new(own + at + 1, before + at, 2, [1, 128]),
                        Qp::new(own + at + 2, own + at + 2, 2, [1, 1]),
                    ]
                };
                (0..channels).flat_map(|index| channel(3 * index)).collect()
            }
            Some(Job::Ucx { peers }) => {
                let (own, peers) = (
                    first(number, false),
                    if self.driver.bound == "mlx5_core" {
                        0
                    } else {
                        peers
                    },
                );
                let connection = |peer| {
                    Qp::new(
                        own + peer,
                        9000 + peer,
                        2,
                        [if peer % 4 == 1 { 200 } else { 0 }; 2],
                    )
                };
                [Qp::new(own, 0, 4, [0; 2])]
                    .into_iter()
                    .chain((1..=peers).map(connection))
                    .collect()
            }
        };
        for (device, rank) in self.devices.iter_mut().zip(0..) {
            (device.qps, device.pid) =
                (qps.clone(), job.map(|_| FIRST_PID + 16 * generation + rank));
        }
        (self.job, self.load) = (job, job.map_or(0.0, |_| 0.8));
    }
}
