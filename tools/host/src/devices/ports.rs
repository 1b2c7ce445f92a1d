// SPDX-License-Identifier: GPL-2.0

//! Reads one port, as far as its budget goes.

use super::budget::{Account, Reading, Schedule};
use super::gids::Gids;
use super::meters::{Meters, Tally};
use crate::counters::{
    trouble, Trouble, CARRIER_DOWN, CRC_ERRORS, FEC_UNCORRECTABLE, PAUSE_RECEIVED, PAUSE_SENT,
};
use crate::inventory::{Adapter, Interface};
use crate::kernel::{Directory, Kernel};
use crate::sample::Port;
use std::io::ErrorKind;

/// The largest path MTU that fits an interface, where a packet's headers take `overhead` bytes.
pub fn path_mtu(interface: u32, overhead: u32) -> u32 {
    1 << interface.saturating_sub(overhead).clamp(256, 4096).ilog2()
}

/// The physical interfaces under a VLAN or a bond, or else the interface itself.
pub fn physical(kernel: &dyn Kernel, interface: &str) -> Vec<String> {
    let names = Directory::of(kernel, "net", interface).names();
    let lower = names.iter().filter_map(|name| name.strip_prefix("lower_"));
    let all = Vec::from_iter(lower.flat_map(|name| physical(kernel, name)));
    if all.is_empty() {
        vec![interface.into()]
    } else {
        all
    }
}

/// What one look at a device gives each of its ports.
pub struct Look<'a> {
    pub device: &'a Directory<'a>,
    pub adapter: &'a Adapter,
    /// The bytes of a packet that are not payload, unless the device is iWARP's.
    pub overhead: Option<u32>,
    pub account: &'a mut Account,
    pub tally: &'a mut Tally,
}

pub struct PortReader {
    pub port: Port,
    pub meters: Meters,
    gids: Gids,
    pub schedule: Schedule,
    /// A port that has not been active is left alone: a host may have hundreds of idle functions.
    was_active: bool,
    was_receiving: bool,
}

impl PortReader {
    pub fn find(device: &Directory, number: u32, is_first: bool, adapter: &Adapter) -> Self {
        let directory = device.join(format_args!("ports/{number}"));
        let mut port = Port {
            number,
            ..Port::default()
        };
        if !adapter.is_software {
            port.link.layer = directory.text("link_layer").unwrap_or_default();
        }
        Self {
            port,
            meters: Meters::find(&directory, is_first),
            gids: Gids::default(),
            schedule: Schedule::default(),
            was_active: false,
            was_receiving: false,
        }
    }

    /// None if that fails, as it does while the device is removed or renamed.
    pub fn read(&mut self, look: &mut Look) -> Option<()> {
        let directory = look.device.join(format_args!("ports/{}", self.port.number));
        let now = look.account.now;
        let is_counted = self.was_active || self.port.state.is_empty();
        if is_counted {
            self.read_counters(&directory, look);
        }
        if look.account.take(&mut self.schedule, Reading::State, 1) {
            let Some(text) = directory.text("state") else {
                self.schedule.hasten(Reading::State, now);
                return None;
            };
            let state = text.rsplit(' ').next()?;
            if self.port.state != state {
                self.port.state = state.into();
                self.schedule.hasten(Reading::Link, now);
            }
        }
        self.was_active |= self.port.state != "DOWN";
        if self.was_active {
            self.gids.update(&directory);
            self.port.gids.clone_from(&self.gids.used);
            self.port.gid_attrs.clone_from(&self.gids.attrs);
            self.read_link(&directory, look);
        }
        Some(())
    }

    fn read_counters(&mut self, directory: &Directory, look: &mut Look) {
        let (now, before) = (look.account.now, self.meters.received());
        for reading in [
            Reading::Traffic,
            Reading::DriverCounters,
            Reading::PortCounters,
        ] {
            // Those of a virtual function's link are for the physical one to read.
            let is_wanted = self.meters.has(reading)
                && !(look.adapter.is_virtual && reading == Reading::PortCounters);
            if look
                .account
                .take(&mut self.schedule, reading, is_wanted.into())
            {
                let outcome = self.meters.read(directory, reading, look.tally);
                let is_refused = outcome.is_err_and(|error| error.kind() != ErrorKind::NotFound);
                if is_refused && !look.adapter.is_software {
                    self.schedule.postpone(reading, now);
                }
            }
        }
        let (after, mut risen) = (self.meters.received(), look.tally.rises.trouble.keys());
        let is_receiving = before.is_some() && after > before;
        let has_fallen_silent =
            std::mem::replace(&mut self.was_receiving, is_receiving) && !is_receiving;
        if risen.any(|name| trouble(name) == Some(Trouble::Flap)) {
            self.schedule.hasten(Reading::Link, now);
            self.schedule.hasten(Reading::State, now);
        } else if has_fallen_silent {
            self.schedule.hasten(Reading::State, now);
        }
        if !look.adapter.is_software {
            self.port.link.has_received |= after > Some(0);
            self.port.link.saturated = self.meters.saturated();
        }
    }

    fn read_link(&mut self, directory: &Directory, look: &mut Look) {
        let (kernel, first) = (directory.kernel, self.gids.used.keys().next());
        let interface =
            first.and_then(|index| directory.text(format_args!("gid_attrs/ndevs/{index}")));
        // Only a program that opens the device can ask for the port's own MTU.
        let mtu = interface
            .as_ref()
            .and_then(|name| Directory::of(kernel, "net", name).number("mtu"));
        self.port.mtu = mtu
            .zip(look.overhead)
            .map(|(mtu, overhead)| path_mtu(mtu, overhead));
        if look.adapter.is_software {
            return;
        }
        if look.account.take(&mut self.schedule, Reading::Link, 1) {
            let lid = |text: String| u32::from_str_radix(text.strip_prefix("0x")?, 16).ok();
            let text = self.gids.attrs.is_empty().then(|| directory.text("lid"));
            self.port.lid = text.flatten().and_then(lid).filter(|&lid| lid != 0);
            let rate = (self.port.state == "ACTIVE").then(|| directory.text("rate"));
            (self.port.link.mbps, self.port.link.lanes) =
                rate.flatten().and_then(parse_rate).unwrap_or_default();
            if let Some(interface) = interface.filter(|_| !look.adapter.is_virtual) {
                let (names, known) = (physical(kernel, &interface), &mut self.port.link.interfaces);
                if !known.iter().map(|own| &own.name).eq(&names) {
                    *known = Vec::from_iter(names.into_iter().map(|name| Interface {
                        name,
                        ..Interface::default()
                    }));
                    self.schedule.hasten(Reading::Settings, look.account.now);
                }
            }
        }
        self.read_interfaces(look);
    }

    fn read_interfaces(&mut self, look: &mut Look) {
        let (kernel, interfaces) = (look.device.kernel, &mut self.port.link.interfaces);
        let [reads_pause, reads_settings] = [Reading::Pause, Reading::Settings].map(|reading| {
            look.account
                .take(&mut self.schedule, reading, interfaces.len())
        });
        for interface in interfaces {
            let (name, directory) = (
                &interface.name,
                Directory::of(kernel, "net", &interface.name),
            );
            let mut count = |counter, value: Option<u64>| {
                value.map(|value| look.tally.count(name, counter, value))
            };
            interface.is_up = directory.number("carrier") == Some(1);
            count(CARRIER_DOWN, directory.number(CARRIER_DOWN));
            // mlx5 counts PFC's frames among the plain ones. Others count them apart, and cheaply.
            let counts_pfc = reads_pause && !look.adapter.driver.starts_with("mlx");
            let pfc = (reads_settings || counts_pfc).then(|| kernel.pfc(name));
            interface.pfc = pfc.map_or(interface.pfc, |pfc| Some(pfc?.enabled));
            if reads_pause {
                let pause = kernel.pause(name);
                interface.pause = pause.map(|own| own.enabled);
                let both = [pause, pfc.flatten().filter(|_| counts_pfc)];
                let frames = |way: usize| both.iter().flatten().map(|own| own.frames[way]).max();
                count(PAUSE_SENT, frames(0));
                count(PAUSE_RECEIVED, frames(1));
                count(
                    CRC_ERRORS,
                    directory.number(format_args!("statistics/{CRC_ERRORS}")),
                );
            }
            if reads_settings {
                let fec = kernel.fec(name);
                count(
                    FEC_UNCORRECTABLE,
                    fec.as_ref().map(|own| own.uncorrectable_blocks),
                );
                interface.fec = fec.unwrap_or_default().mode.into();
            }
        }
    }
}

/// The megabits in a second and the lanes, of a text such as `400 Gb/sec (4X NDR)`.
fn parse_rate(text: String) -> Option<(u64, u32)> {
    let (gigabits, rest) = text.split_once(" Gb/sec (")?;
    Some((
        (gigabits.parse::<f64>().ok()? * 1000.0) as u64,
        rest.split_once('X')?.0.parse().ok()?,
    ))
}
