// SPDX-License-Identifier: GPL-2.0

//! A look at the host's state, for what no event shows: work that began before tracing did, the
//! owners of queue pairs, and the devices' counters.
//!
//! A recording carries each sample as JSON in trace markers, so these names are a file format.

use crate::Waiting;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const PREFIX: &str = "rdma-trace sample ";
/// Older kernels cut a marker at 1 KiB.
const NOTE_BYTES: usize = 900;
const MAX_BYTES: usize = 16 << 20;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    /// Whether `qps` holds them all, and not only those that are new or changed.
    #[serde(skip_serializing_if = "is_default")]
    pub all_qps: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub qps: Vec<QueuePair>,
    /// The device and number of the queue pairs destroyed since the last sample.
    #[serde(skip_serializing_if = "is_default")]
    pub gone: Vec<(String, u32)>,
    /// New RPC clients that use RDMA.
    #[serde(skip_serializing_if = "is_default")]
    pub clients: Vec<RpcClient>,
    #[serde(skip_serializing_if = "is_default")]
    pub rpcs: Vec<RpcQueue>,
    #[serde(skip_serializing_if = "is_default")]
    pub rds: Vec<RdsQueue>,
    /// The devices that have no active port.
    #[serde(skip_serializing_if = "is_default")]
    pub down: Vec<String>,
    /// The device, name and increase of the [`COUNTERS`] that rose since the last sample.
    #[serde(skip_serializing_if = "is_default")]
    pub counters: Vec<(String, String, u64)>,
    /// The events that the ring buffer has lost since tracing began.
    #[serde(skip_serializing_if = "is_default")]
    pub lost: u64,
    /// What the module has missed, evicted, truncated or dropped since tracing began.
    #[serde(skip_serializing_if = "is_default")]
    pub losses: BTreeMap<String, u64>,
    /// What could not be watched, in sentences.
    #[serde(skip_serializing_if = "is_default")]
    pub blind: Vec<String>,
    /// Whether tracing has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub last: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueuePair {
    pub device: String,
    pub qpn: u32,
    pub peer_qpn: Option<u32>,
    /// RESET, INIT, RTR, RTS, SQD, SQE or ERR.
    pub state: String,
    /// A module's name, or a process's.
    pub owner: String,
    pub pid: Option<u32>,
    pub local: Option<String>,
    pub peer: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RpcClient {
    pub id: u32,
    pub addr: String,
    pub port: String,
}

/// The RPCs to one server that were outstanding in the previous sample too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RpcQueue {
    pub addr: String,
    pub port: String,
    pub connected: bool,
    pub waiting: Waiting,
    /// How many of them sleep on each of sunrpc's wait queues.
    pub queues: BTreeMap<String, u64>,
}

/// The messages of one RDS connection that were held up in the previous sample too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RdsQueue {
    pub laddr: String,
    pub faddr: String,
    pub tos: u8,
    pub connected: bool,
    pub waiting: Waiting,
}

/// What the rise of a device's counter means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// A peer had no receive buffer for what this host sent.
    PeerNotReady,
    /// This host had no receive buffer for what a peer sent.
    NotReady,
    /// Packets were lost or never acknowledged.
    Loss,
}

/// The files of `hw_counters` that are watched, as rxe, mlx5 and bnxt_re name them.
pub const COUNTERS: &[(&str, Trouble)] = &[
    ("rcvd_rnr_err", Trouble::PeerNotReady),
    ("rnr_nak_retry_err", Trouble::PeerNotReady),
    ("rnr_naks_rcvd", Trouble::PeerNotReady),
    ("send_rnr_err", Trouble::NotReady),
    ("out_of_buffer", Trouble::NotReady),
    ("completer_retry_err", Trouble::Loss),
    ("rcvd_seq_err", Trouble::Loss),
    ("out_of_seq_request", Trouble::Loss),
    ("local_ack_timeout_err", Trouble::Loss),
    ("packet_seq_err", Trouble::Loss),
    ("out_of_sequence", Trouble::Loss),
    ("to_retransmits", Trouble::Loss),
];

impl Sample {
    /// The trace markers that carry this sample: `rdma-trace sample PART/PARTS JSON`.
    pub fn to_notes(&self) -> Vec<Vec<u8>> {
        let json = serde_json::to_vec(self).expect("a sample has only strings for keys");
        let parts = json.chunks(NOTE_BYTES);
        let count = parts.len();
        let note = |(part, index)| [format!("{PREFIX}{index}/{count} ").as_bytes(), part].concat();
        parts.zip(1..).map(note).collect()
    }
}

/// Puts samples together again.
#[derive(Default)]
pub(crate) struct Notes {
    json: Vec<u8>,
    parts: usize,
}

impl Notes {
    pub fn add(&mut self, note: &[u8]) -> Option<Sample> {
        let note = note.strip_prefix(PREFIX.as_bytes())?;
        let (label, part) = note.split_at(note.iter().position(|&byte| byte == b' ')?);
        let (index, count) = std::str::from_utf8(label).ok()?.split_once('/')?;
        if index == "1" {
            self.json.clear();
            self.parts = 0;
        }
        if index.parse() != Ok(self.parts + 1) || self.json.len() > MAX_BYTES {
            return None;
        }
        self.parts += 1;
        let part = &part[1..];
        self.json.extend(part.strip_suffix(b"\n").unwrap_or(part));
        (index == count).then(|| serde_json::from_slice(&self.json).ok())?
    }
}
