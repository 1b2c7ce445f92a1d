// SPDX-License-Identifier: GPL-2.0

//! The metrics that come from no report: the build, the devices' counters and the black box.

use super::{counts, seconds, Families, Value};
use crate::sys;
use prometheus_client::metrics::MetricType::{Counter, Gauge};
use rdma_trace_host::sample::{Device, Sample};
use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

/// How many of a device's counters may have series, on average.
const PER_DEVICE: usize = 10;

#[derive(Clone)]
pub struct Recording {
    pub file: String,
    pub finding: String,
    pub time: SystemTime,
    pub bytes: u64,
}

#[derive(Clone, Default)]
pub struct Recordings {
    pub saved: u64,
    pub skipped: u64,
    pub failed: u64,
    pub is_running: bool,
    pub files: Vec<Recording>,
}

#[derive(Default)]
pub struct Host {
    pub is_light: bool,
    /// None if there is no black box.
    pub recordings: Option<Recordings>,
    packets: BTreeMap<Vec<String>, u64>,
    troubles: BTreeMap<Vec<String>, u64>,
    /// The packets and the bytes, by device and direction.
    directed: [BTreeMap<Vec<String>, u64>; 2],
    devices: Vec<Device>,
    /// When the latest sample came, in nanoseconds since 1970.
    sampled: u64,
}

/// Adds to a series, or to the one that is all `other` if there are `limit` already.
fn add(series: &mut BTreeMap<Vec<String>, u64>, limit: usize, labels: &[&String], by: u64) {
    let mut labels = Vec::from_iter(labels.iter().map(|&label| label.clone()));
    if series.len() >= limit && !series.contains_key(&labels) {
        labels.fill("other".into());
    }
    let sum = series.entry(labels).or_default();
    *sum = sum.saturating_add(by);
}

impl Host {
    pub fn sample(&mut self, sample: &Sample, limit: usize) {
        self.sampled = sys::now() + sys::wall_offset();
        for device in sample.devices.iter().flatten() {
            add(&mut self.packets, limit, &[&device.name], 0);
        }
        if let Some(devices) = &sample.devices {
            self.devices = devices.iter().take(limit).cloned().collect();
        }
        let idle = self
            .devices
            .iter()
            .map(|device| (&device.name, Default::default()));
        for (device, carried) in idle.chain(sample.carried.iter().map(|(name, own)| (name, *own))) {
            for (series, counts) in self
                .directed
                .iter_mut()
                .zip([carried.packets, carried.bytes])
            {
                for (direction, by) in ["sent", "received"].into_iter().zip(counts) {
                    add(series, 2 * limit, &[device, &direction.into()], by);
                }
            }
        }
        for (device, by) in &sample.packets {
            add(&mut self.packets, limit, &[device], *by);
        }
        for (device, counter, by) in &sample.counters {
            add(
                &mut self.troubles,
                limit * PER_DEVICE,
                &[device, counter],
                *by,
            );
        }
    }

    pub fn add_to(&self, all: &mut Families, has_module: bool) {
        let each = |series: &BTreeMap<Vec<String>, u64>| {
            Vec::from_iter(
                series
                    .iter()
                    .map(|(own, n)| (own.clone(), Value::Count(*n))),
            )
        };
        all.add(
            ("device_packets", Counter, &["device"]),
            "Packets that a device sent and received, whoever they were for.",
            each(&self.packets),
        );
        all.add(
            ("device_traffic_packets", Counter, &["device", "direction"]),
            "The same by direction, which is sent or received.",
            each(&self.directed[0]),
        );
        all.add(
            ("device_traffic_bytes", Counter, &["device", "direction"]),
            "Their bytes. It stays at zero for a device that counts none.",
            each(&self.directed[1]),
        );
        super::adapters::add_to(all, &self.devices);
        all.add(
            ("device_trouble", Counter, &["device", "counter"]),
            "The rise of each of a device's counters of errors, loss and congestion that has risen.",
            each(&self.troubles),
        );
        all.add(
            ("last_sample_timestamp_seconds", Gauge, &[]),
            "When the host's state was last read. It stands still while a device hangs.",
            [(Vec::new(), Value::Real(seconds(self.sampled)))],
        );
        let mode = if self.is_light { "light" } else { "full" };
        let build = [
            env!("CARGO_PKG_VERSION"),
            mode,
            &has_module.to_string(),
            &sys::kernel("osrelease"),
        ];
        all.add(
            (
                "build_info",
                Gauge,
                &["version", "mode", "module", "kernel"],
            ),
            "1, with the mode, light or full, and whether the module is in use.",
            [(build.map(Into::into).into(), Value::Count(1))],
        );
        self.black_box(all);
    }

    fn black_box(&self, all: &mut Families) {
        let own = || self.recordings.iter();
        let outcomes = |own: &Recordings| {
            [
                ("saved", own.saved),
                ("skipped", own.skipped),
                ("failed", own.failed),
            ]
        };
        all.add(
            ("recordings", Counter, &["outcome"]),
            "The black box's recordings: saved, skipped because of --min-interval, or failed.",
            counts(own().flat_map(outcomes)),
        );
        all.add(
            ("recording_in_progress", Gauge, &[]),
            "1 while the black box traces in full.",
            own().map(|own| (Vec::new(), Value::Count(own.is_running.into()))),
        );
        let file = |file: &Recording| {
            let time = file.time.duration_since(UNIX_EPOCH).unwrap_or_default();
            (
                vec![file.file.clone(), file.finding.clone()],
                Value::Count(time.as_secs()),
            )
        };
        all.add(
            ("recording_timestamp_seconds", Gauge, &["file", "finding"]),
            "When each recording in the folder ended.",
            own().flat_map(|own| &own.files).map(file),
        );
        let bytes = |own: &Recordings| own.files.iter().map(|file| file.bytes).sum();
        all.add(
            ("recordings_bytes", Gauge, &[]),
            "The size of them all.",
            own().map(|own| (Vec::new(), Value::Count(bytes(own)))),
        );
    }
}
