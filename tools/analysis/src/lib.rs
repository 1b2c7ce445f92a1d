// SPDX-License-Identifier: GPL-2.0

//! From events to findings.
//!
//! An [`Analysis`] takes one host's events in order of time, live or from a recording, and gives a
//! [`Report`]. Its memory does not grow with the number of events.
//!
//! Data flows one way. The [`subsystems`] decode events and keep the `model` up to date: its
//! connections, its coverage, and the anomalies that a few general tests notice. Each subsystem's
//! rules then make nodes of its anomalies, each with a `cause`. The `diagnosis` links the nodes along
//! the `topology` into incidents, and writes their sentences last.

#![forbid(unsafe_code)]

pub mod abi;
mod analysis;
pub mod catalogue;
mod cause;
mod decode;
mod diagnosis;
mod dispatch;
mod histogram;
pub mod history;
pub mod inventory;
pub mod kprobe;
pub mod light;
mod model;
mod packets;
#[cfg(test)]
mod properties;
mod report;
mod storage;
mod subsystem;
pub mod subsystems;
mod topology;
pub mod units;

pub use analysis::Analysis;
pub use cause::{Place, Reason};
pub use decode::Provider;
pub use diagnosis::{describe_obstacle, Finding, Hang, Joined, Victim, Victims, Wait};
pub use dispatch::Alarms;
pub use histogram::Histogram;
pub use model::{
    Column, Connection, Coverage, Doings, Kind, Load, Mark, Mode, Part, Rail, Rank, Row, Settings,
    Severity, Span, Stretch, Timeline, Traffic, Waiting, Watched,
};
pub use packets::Packets;
pub use report::{link_hosts, Measure, Report, Table, Verdict};
pub use storage::{Group, Profile, Slowest};
pub use subsystem::{Grain, Source};
pub use subsystems::device::adapters;
