// SPDX-License-Identifier: GPL-2.0

//! The metrics of the adapters' present state.

use super::{Families, Value};
use prometheus_client::metrics::MetricType::Gauge;
use rdma_trace_host::sample::Device;

const MEGA: u64 = 1_000_000;

fn series(labels: &[&dyn ToString], value: impl Into<u64>) -> (Vec<String>, Value) {
    (
        labels.iter().map(|label| label.to_string()).collect(),
        Value::Count(value.into()),
    )
}

pub fn add_to(all: &mut Families, devices: &[Device]) {
    let adapters = || {
        devices
            .iter()
            .filter_map(|device| Some((&device.name, device.adapter.as_ref()?)))
    };
    let ports = || {
        devices
            .iter()
            .flat_map(|device| device.ports.iter().map(move |port| (&device.name, port)))
    };
    let running = || ports().filter(|(_, port)| port.link.mbps > 0);
    all.add(
        (
            "device_info",
            Gauge,
            &["device", "driver", "model", "firmware"],
        ),
        "1, with what a device is.",
        adapters().map(|(name, own)| series(&[name, &own.driver, &own.model, &own.firmware], true)),
    );
    all.add(
        ("device_firmware_healthy", Gauge, &["device"]),
        "Whether devlink calls an adapter's firmware healthy.",
        adapters().filter_map(|(name, own)| Some(series(&[name], own.is_healthy?))),
    );
    let links = adapters().flat_map(|(name, own)| own.pcie.iter().map(move |link| (name, link)));
    all.add(
        ("pcie_bits_per_second", Gauge, &["device", "link", "which"]),
        "What each PCIe link on an adapter's way to the processor carries: which is present, or possible for its two ends.",
        links.flat_map(|(name, link)| {
            [("present", link.present), ("possible", link.possible)].map(|(which, lanes)| series(&[name, &link.address, &which], lanes.mbps() * MEGA))
        }),
    );
    all.add(
        ("port_up", Gauge, &["device", "port"]),
        "Whether a port is active.",
        ports().map(|(name, port)| series(&[name, &port.number], port.state == "ACTIVE")),
    );
    all.add(
        ("port_bits_per_second", Gauge, &["device", "port"]),
        "The rate of an adapter's active port.",
        running()
            .map(|(name, port)| series(&[name, &port.number], port.link.mbps.saturating_mul(MEGA))),
    );
    all.add(
        ("port_lanes", Gauge, &["device", "port"]),
        "Its width.",
        running().map(|(name, port)| series(&[name, &port.number], port.link.lanes)),
    );
    all.add(
        (
            "port_counter_saturated",
            Gauge,
            &["device", "port", "counter"],
        ),
        "1 for each counter that stands at its largest value, and shows nothing more.",
        ports().flat_map(|(name, port)| {
            port.link
                .saturated
                .iter()
                .map(move |counter| series(&[name, &port.number, counter], true))
        }),
    );
    let interfaces =
        ports().flat_map(|(name, port)| port.link.interfaces.iter().map(move |own| (name, own)));
    all.add(
        (
            "interface_up",
            Gauge,
            &["device", "interface", "pfc", "pause", "fec"],
        ),
        "Whether each Ethernet interface under an adapter's port is up, with its settings.",
        interfaces.map(|(name, own)| {
            series(
                &[
                    name,
                    &own.name,
                    &own.pfc().unwrap_or_default(),
                    &own.pause().unwrap_or_default(),
                    &own.fec,
                ],
                own.is_up,
            )
        }),
    );
}
