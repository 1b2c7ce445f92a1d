// SPDX-License-Identifier: GPL-2.0

//! What is behind a device: its driver, its firmware, and its way to the processor.

use super::meters::Tally;
use crate::counters::{AER, FIRMWARE_ERRORS};
use crate::inventory::{Adapter, Lanes, PcieLink};
use crate::kernel::Directory;
use std::iter::successors;

/// The health reporters of the firmware. Others are about Ethernet's queues.
const REPORTERS: [&str; 2] = ["fw", "fw_fatal"];

/// What does not change while a device exists.
pub fn identify(device: &Directory) -> Adapter {
    let text = |file: &str| device.text(file).filter(|text| !text.is_empty());
    let software = match text("parent") {
        Some(_) => Some("rxe"),
        None => text("node_desc")
            .filter(|own| own.contains("Software iWARP"))
            .map(|_| "siw"),
    };
    if let Some(driver) = software {
        return Adapter {
            driver: driver.into(),
            is_software: true,
            ..Adapter::default()
        };
    }
    let driver = device
        .follow("device/driver")
        .map(|own| own.name().to_owned());
    let driver = Vec::from_iter(
        driver
            .into_iter()
            .chain(text("device/driver/module/version")),
    );
    Adapter {
        driver: driver.join(" "),
        is_virtual: device.follow("device/physfn").is_some(),
        model: ["board_id", "hca_type", "device/device"]
            .into_iter()
            .find_map(text)
            .unwrap_or_default(),
        firmware: text("fw_ver").unwrap_or_default(),
        address: device
            .follow("device")
            .map_or(String::new(), |own| own.name().into()),
        ..Adapter::default()
    }
}

fn lanes(function: &Directory, which: &str) -> Option<Lanes> {
    let speed: f64 = function.number(format_args!("{which}_link_speed"))?;
    let width = function.number(format_args!("{which}_link_width"));
    // A function that does not answer reads as all ones.
    let width = width.filter(|width| (1..=32).contains(width))?;
    Some(Lanes {
        width,
        speed: (speed * 1000.0) as u32,
    })
}

/// Each link has two functions on the path: a device or a switch, and the port that it hangs on.
fn pcie(function: &Directory) -> Vec<PcieLink> {
    let link = |lower: Directory| {
        let (present, own) = (lanes(&lower, "current")?, lanes(&lower, "max")?);
        let upper = lower
            .parent()
            .and_then(|port| lanes(&port, "max"))
            .unwrap_or(own);
        let possible = Lanes {
            width: own.width.min(upper.width),
            speed: own.speed.min(upper.speed),
        };
        Some(PcieLink {
            address: lower.name().into(),
            present,
            possible,
        })
    };
    successors(Some(function.clone()), |lower| lower.parent()?.parent())
        .map_while(link)
        .collect()
}

/// Reads the state of a physical function's PCIe links and of its firmware, and their counts of errors.
pub fn examine(device: &Directory, adapter: &mut Adapter, tally: &mut Tally) {
    let Some(function) = device.follow("device") else {
        return;
    };
    adapter.pcie = pcie(&function);
    // Either end of its link may be the one to notice.
    for end in [Some(function.clone()), function.parent()]
        .into_iter()
        .flatten()
    {
        for file in AER {
            let total = |text: String| {
                text.split_once("TOTAL_ERR_")?
                    .1
                    .rsplit(' ')
                    .next()?
                    .parse()
                    .ok()
            };
            if let Some(total) = end.text(file).and_then(total) {
                tally.count(end.name(), file, total);
            }
        }
    }
    let bus = function.follow("subsystem");
    adapter.is_healthy = None;
    for (bus, name) in bus
        .iter()
        .flat_map(|bus| REPORTERS.map(|name| (bus.name(), name)))
    {
        if let Some(reporter) = device.kernel.health(bus, function.name(), name) {
            adapter.is_healthy = Some(reporter.is_healthy && adapter.is_healthy != Some(false));
            tally.count(name, FIRMWARE_ERRORS, reporter.errors);
        }
    }
}
