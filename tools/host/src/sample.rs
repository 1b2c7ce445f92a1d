// SPDX-License-Identifier: GPL-2.0

//! A look at the host's state, for what no event shows: work that began before tracing did, the
//! owners of queue pairs, the devices' ports and counters, and how tracing itself went.
//!
//! A recording carries each sample as JSON in trace markers, so these names are a file format.

use crate::inventory::{Adapter, Link, System};
use crate::network::Network;
use crate::routes::Route;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::num::NonZeroU64;

/// The recording format that is written. The samples of format 1 state no number.
pub const FORMAT: u32 = 3;

const PREFIX: &str = "rdma-trace sample ";
/// Older kernels cut a marker at 1 KiB.
const MARKER_BYTES: usize = 900;
const MAX_BYTES: usize = 16 << 20;

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    /// [`FORMAT`], in the samples that hold everything.
    #[serde(skip_serializing_if = "is_default")]
    pub format: u32,
    /// Whether `qps` holds them all, and not only those that are new or changed.
    #[serde(skip_serializing_if = "is_default")]
    pub all_qps: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub qps: Vec<QueuePair>,
    /// The device and number of the queue pairs destroyed since the last sample.
    #[serde(skip_serializing_if = "is_default")]
    pub gone: Vec<(String, u32)>,
    /// The devices of whose queue pairs this sample has read only some, or none.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: Vec<String>,
    /// Whether that holds for every device. Only older recordings say so.
    #[serde(skip_serializing_if = "is_default")]
    pub in_turns: bool,
    /// The sequence numbers of each device's queue pairs, if they were read. Those that have not
    /// changed are left out, unless the sample holds everything or the device is `partial`.
    #[serde(skip_serializing_if = "is_default")]
    pub psns: Option<BTreeMap<String, Vec<Psns>>>,
    /// Each device with the name and the id of a process that uses it, if the sample holds
    /// everything or that has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub users: Option<Vec<(String, String, u32)>>,
    /// The processes that use adapters, though their queue pairs may be out of view. It is not recorded.
    #[serde(skip)]
    pub adapter_users: BTreeSet<u32>,
    /// The host as a whole, in the samples that hold everything.
    #[serde(skip_serializing_if = "is_default")]
    pub system: Option<System>,
    /// With `devices`, those that the user wants to be left alone.
    #[serde(skip_serializing_if = "is_default")]
    pub excluded: Vec<String>,
    /// All devices, if the sample holds everything or any of them has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub devices: Option<Vec<Device>>,
    /// With `devices`, the worst state that they were in since the last sample, if that has passed.
    #[serde(skip_serializing_if = "is_default")]
    pub interim: Option<Vec<Device>>,
    /// With `devices`, whether every network namespace has them all, so that none is out of sight.
    #[serde(skip_serializing_if = "is_default")]
    pub shared_netns: bool,
    /// The main routing table, if the sample holds everything or that has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub routes: Option<Vec<Route>>,
    /// The settings that go with `routes`.
    #[serde(skip_serializing_if = "is_default")]
    pub network: Option<Network>,
    /// The addresses behind the devices' interfaces with which TCP works, if a queue pair timed out.
    #[serde(skip_serializing_if = "is_default")]
    pub tcp_peers: Vec<IpAddr>,
    /// The devices that have no active port.
    #[serde(skip_serializing_if = "is_default")]
    pub down: Vec<String>,
    /// The device, name and increase of the counters of trouble that rose since the last sample.
    #[serde(skip_serializing_if = "is_default")]
    pub counters: Vec<(String, String, u64)>,
    /// By device, those of them that the last sample did not read, and what their rise covers.
    #[serde(skip_serializing_if = "is_default")]
    pub spans: BTreeMap<String, BTreeMap<String, Span>>,
    /// What each device has counted since its driver was loaded, in the samples that hold
    /// everything. It is not recorded.
    #[serde(skip)]
    pub totals: BTreeMap<String, Totals>,
    /// The packets that each device sent and received since the last sample, if any.
    #[serde(skip_serializing_if = "is_default")]
    pub packets: Vec<(String, u64)>,
    /// The same by direction, and with the bytes.
    #[serde(skip_serializing_if = "is_default")]
    pub carried: BTreeMap<String, Carried>,
    /// The queues of the interfaces under the software devices among those.
    #[serde(skip_serializing_if = "is_default")]
    pub backlogs: BTreeMap<String, Backlog>,
    /// Where the time of the traced processes has gone since the last sample.
    #[serde(skip_serializing_if = "is_default")]
    pub turns: Vec<Turns>,
    /// The events that the ring buffer has lost since tracing began.
    #[serde(skip_serializing_if = "is_default")]
    pub lost: u64,
    /// What the module has missed, evicted, truncated or dropped since tracing began.
    #[serde(skip_serializing_if = "is_default")]
    pub losses: BTreeMap<String, u64>,
    /// What could not be watched at this time, in sentences. Each rules out "healthy".
    #[serde(skip_serializing_if = "is_default")]
    pub blind: Vec<String>,
    /// The systems of events, such as `rs_verbs`, that are wanted and give nothing at this time,
    /// each with the reason. That rules out "healthy" only if the host has use for them.
    #[serde(skip_serializing_if = "is_default")]
    pub silent: BTreeMap<String, String>,
    /// Whether events went by unseen since the last sample, though no buffer overflowed.
    #[serde(skip_serializing_if = "is_default")]
    pub gap: bool,
    /// Whether something else has kept events out of the buffer since the last sample.
    #[serde(skip_serializing_if = "is_default")]
    pub switched_off: bool,
    /// The program that was started, in the samples that hold everything, the last, and those
    /// in which it has more processes.
    #[serde(skip_serializing_if = "is_default")]
    pub program: Option<Program>,
    /// The traced processes that live, and have a thread in a call that may wait.
    #[serde(skip_serializing_if = "is_default")]
    pub in_calls: Vec<Caller>,
    /// Whether tracing has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub last: bool,
    /// Why, in the last sample of a recording.
    #[serde(skip_serializing_if = "is_default")]
    pub ended: Option<Ending>,
    /// In a recording of the black box, the `--older-than` of the `serve` that made it.
    #[serde(skip_serializing_if = "is_default")]
    pub older_than_ns: Option<NonZeroU64>,
    /// Tells the later samplers that an earlier one saw work wait. It is not recorded.
    #[serde(skip)]
    pub shows_waits: bool,
    /// What the subsystems' own samplers saw: see [`Sample::put`].
    #[serde(flatten)]
    pub parts: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueuePair {
    pub device: String,
    pub qpn: u32,
    /// The kernel's name for its type, such as RC, UD, GSI or DRIVER. Format 1 has none.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub qp_type: String,
    pub peer_qpn: Option<u32>,
    /// RESET, INIT, RTR, RTS, SQD, SQE or ERR.
    pub state: String,
    /// A module's name, or a process's.
    pub owner: String,
    pub pid: Option<u32>,
    pub local: Option<String>,
    pub peer: Option<String>,
}

/// A queue pair's number, and the packet sequence numbers that it will send and expects next.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Psns(pub u32, pub u32, pub u32);

/// What a device has sent and received. One that counts no bytes has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Carried {
    pub packets: [u64; 2],
    #[serde(skip_serializing_if = "is_default")]
    pub bytes: [u64; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Backlog {
    /// Whether packets were waiting for their turn on the link.
    pub is_full: bool,
    /// Those of any protocol that the interface has sent since the last sample.
    pub packets: u64,
}

/// A stretch of a traced process's time, which ended `age_ns` before the sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turns {
    pub pid: u32,
    pub age_ns: u64,
    /// How long it computed, polled until it went on by itself, waited for a message, and waited for
    /// the completion of its own sends.
    pub ns: [u64; 4],
}

/// A stretch of time, and the packets that a device sent and received in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Span {
    pub ns: u64,
    pub packets: [u64; 2],
}

impl Span {
    /// What a device is taken to carry if no counter shows it: a few hundredths of an adapter's rate.
    pub fn assumed(ns: u64) -> Self {
        const PACKET_NS: u64 = 10_000;
        Self {
            ns,
            packets: [ns / PACKET_NS; 2],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// The counters of trouble that are not zero.
    pub counters: BTreeMap<String, u64>,
    pub packets: [u64; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Device {
    pub name: String,
    /// The kernel's index, which a rename keeps and a new device of the same name does not.
    pub index: u32,
    pub ports: Vec<Port>,
    /// Older recordings have none.
    #[serde(skip_serializing_if = "is_default")]
    pub adapter: Option<Adapter>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Port {
    pub number: u32,
    /// Such as ACTIVE or DOWN.
    pub state: String,
    /// The largest path MTU that it carries, in bytes, if that is known.
    pub mtu: Option<u32>,
    /// Its GIDs by index, each written as an IP address.
    pub gids: BTreeMap<u32, String>,
    /// More about those of RoCE and iWARP, by the same index.
    #[serde(skip_serializing_if = "is_default")]
    pub gid_attrs: BTreeMap<u32, GidAttr>,
    /// Its LID, on InfiniBand.
    #[serde(skip_serializing_if = "is_default")]
    pub lid: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub link: Link,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GidAttr {
    pub interface: String,
    /// Whether it is of RoCE v2, whose packets a router forwards.
    pub v2: bool,
}

/// The program of `record -- PROGRAM`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    /// The file's name, without its arguments.
    pub name: String,
    pub pid: u32,
    /// It and its descendants, of those that have used RDMA. Without this, all processes are judged.
    #[serde(skip_serializing_if = "is_default")]
    pub processes: Option<BTreeSet<u32>>,
    /// Its exit status, if it exited by itself while it was recorded.
    pub status: Option<i32>,
    /// The signal that killed it while it was recorded, unless that was the user's Ctrl-C.
    pub signal: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub pid: u32,
    pub name: String,
    pub cgroup: String,
}

/// Why a recording ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Duration,
    Interrupted,
    ProgramEnded,
    /// The flight recorder had kept the time around an error.
    Flight,
    MaxSize,
    DiskFull,
    /// A reason of a later release.
    #[serde(other)]
    Other,
}

impl Sample {
    /// Whether it has read all of a device's queue pairs.
    pub fn has_all_of(&self, device: &str) -> bool {
        !self.in_turns && self.partial.iter().all(|name| name != device)
    }

    /// What the rise of a counter covers, if the last sample came `elapsed` nanoseconds before.
    pub fn span(&self, device: &str, counter: &str, elapsed: u64) -> Span {
        let own = self.spans.get(device).and_then(|spans| spans.get(counter));
        own.copied().unwrap_or_else(|| {
            // Older recordings have only the sum of both directions.
            let sum = || {
                self.packets
                    .iter()
                    .find(|own| own.0 == device)
                    .map_or(0, |own| own.1)
            };
            let carried = self.carried.get(device);
            Span {
                ns: elapsed,
                packets: carried.map_or_else(|| [sum(); 2], |own| own.packets),
            }
        })
    }

    /// Adds a subsystem's list under `key`, unless it is empty.
    pub fn put<T: Serialize>(&mut self, key: &str, items: Vec<T>) {
        if let (false, Ok(value)) = (items.is_empty(), serde_json::to_value(&items)) {
            self.parts.insert(key.into(), value);
        }
    }

    /// The list under `key`. It is empty if there is none, or if it is damaged.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Vec<T> {
        let list = self.parts.get(key).map(Vec::deserialize);
        list.and_then(Result::ok).unwrap_or_default()
    }

    /// The trace markers that carry this sample: `rdma-trace sample PART/PARTS JSON`.
    pub fn to_markers(&self) -> Vec<Vec<u8>> {
        let json = serde_json::to_vec(self).expect("a sample's keys are strings and numbers");
        let parts = json.chunks(MARKER_BYTES);
        let count = parts.len();
        let marker =
            |(part, index)| [format!("{PREFIX}{index}/{count} ").as_bytes(), part].concat();
        parts.zip(1..).map(marker).collect()
    }
}

/// Puts samples together again from their trace markers.
#[derive(Default)]
pub struct Assembler {
    json: Vec<u8>,
    parts: usize,
}

impl Assembler {
    /// Takes the text of any marker, and returns the sample whose last part it is.
    pub fn add(&mut self, marker: &[u8]) -> Option<Sample> {
        let marker = marker.strip_prefix(PREFIX.as_bytes())?;
        let (label, part) = marker.split_at(marker.iter().position(|&byte| byte == b' ')?);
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
