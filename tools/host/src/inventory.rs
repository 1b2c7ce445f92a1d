// SPDX-License-Identifier: GPL-2.0

//! What a host is made of and how it is set up. Samples hold these, so the names are a file format.

use crate::sample::{is_default, Sample};
use rustix::process::{getrlimit, Resource};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct System {
    pub kernel: String,
    /// The bytes that the recorder may lock in memory. Without a limit it is `u64::MAX`.
    pub memlock: u64,
    /// The lowest such limit of the processes that use the devices, if there are any.
    pub job_memlock: Option<u64>,
}

impl System {
    pub(crate) fn read(sample: &Sample) -> Self {
        let limit = |pid: u32| {
            let limits = crate::read_text(format!("/proc/{pid}/limits")).ok()?;
            let row = limits
                .lines()
                .find_map(|line| line.strip_prefix("Max locked memory"))?;
            Some(row.split_whitespace().next()?.parse().unwrap_or(u64::MAX))
        };
        let pids = BTreeSet::from_iter(sample.users.iter().flatten().map(|user| user.2));
        Self {
            kernel: rustix::system::uname().release().to_string_lossy().into(),
            memlock: getrlimit(Resource::Memlock).current.unwrap_or(u64::MAX),
            job_memlock: pids.into_iter().filter_map(limit).min(),
        }
    }
}

/// What is behind a device. A text that the driver does not give is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Adapter {
    /// With its version, if it has one of its own as a vendor's has.
    pub driver: String,
    #[serde(skip_serializing_if = "is_default")]
    pub is_software: bool,
    /// Whether it is a virtual function, whose link is another's.
    #[serde(skip_serializing_if = "is_default")]
    pub is_virtual: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub model: String,
    #[serde(skip_serializing_if = "is_default")]
    pub firmware: String,
    /// On its bus, such as `0000:1a:00.0`.
    #[serde(skip_serializing_if = "is_default")]
    pub address: String,
    /// The links from it to the processor, its own first.
    #[serde(skip_serializing_if = "is_default")]
    pub pcie: Vec<PcieLink>,
    /// Whether devlink calls its firmware healthy, if the driver tells.
    #[serde(skip_serializing_if = "is_default")]
    pub is_healthy: Option<bool>,
    /// Whether no counter shows the packets that it receives.
    #[serde(skip_serializing_if = "is_default")]
    pub hides_packets: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PcieLink {
    /// That of its end which is further from the processor.
    pub address: String,
    pub present: Lanes,
    /// The most that both ends can do.
    pub possible: Lanes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lanes {
    pub width: u32,
    /// Each lane's millions of transfers in a second.
    pub speed: u32,
}

impl Lanes {
    /// The megabits in a second that the line code leaves.
    pub fn mbps(self) -> u64 {
        let raw = u64::from(self.width) * u64::from(self.speed);
        match self.speed {
            ..8000 => raw / 10 * 8,
            _ => raw / 130 * 128,
        }
    }
}

impl std::fmt::Display for Lanes {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} GT/s x{}", f64::from(self.speed) / 1000.0, self.width)
    }
}

/// The link of an adapter's port. A software device has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// `InfiniBand`, `Ethernet` or `Unknown`.
    pub layer: String,
    /// While it is active, its megabits in a second, and its lanes.
    pub mbps: u64,
    pub lanes: u32,
    /// Whether it has received anything since its driver was loaded, and so has had a cable.
    pub has_received: bool,
    /// Its counters that have reached their largest values, at which they stay.
    #[serde(skip_serializing_if = "is_default")]
    pub saturated: BTreeSet<String>,
    /// Its Ethernet interface, or those of its bond.
    #[serde(skip_serializing_if = "is_default")]
    pub interfaces: Vec<Interface>,
}

impl Link {
    /// Such as `400 Gb/s (4X)`. Ethernet's lanes are made up by its drivers, and are left out.
    pub fn rate(&self) -> String {
        let lanes = (self.layer == "InfiniBand").then(|| format!(" ({}X)", self.lanes));
        format!(
            "{} Gb/s{}",
            self.mbps as f64 / 1000.0,
            lanes.unwrap_or_default()
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interface {
    pub name: String,
    pub is_up: bool,
    /// These two are as in [`crate::kernel::Pause::enabled`], and None if the driver does not tell.
    pub pause: Option<u8>,
    pub pfc: Option<u8>,
    pub fec: String,
}

impl Interface {
    /// Such as `on priority 3`.
    pub fn pfc(&self) -> Option<String> {
        let mask = self.pfc?;
        let priorities = (0..8)
            .filter(|bit| (mask >> bit) & 1 != 0)
            .map(|bit| bit.to_string());
        Some(match mask {
            0 => "off".into(),
            _ => format!("on priority {}", Vec::from_iter(priorities).join("+")),
        })
    }

    pub fn pause(&self) -> Option<&'static str> {
        Some(["off", "only sent", "only heeded", "on"][usize::from(self.pause? & 3)])
    }
}
