// SPDX-License-Identifier: GPL-2.0

//! Whether each adapter and its link are sound.

use super::checks::{Checks, Status};
use rdma_trace_analysis::adapters::{self, Defect};
use rdma_trace_host::inventory::{Adapter, Interface};
use rdma_trace_host::sample::{Device, Sample};
use std::collections::BTreeMap;

/// Such as `eth0 has PFC on priority 3, pause off, FEC RS`.
fn settings(interface: &Interface) -> Option<String> {
    let fec = Some(interface.fec.clone()).filter(|mode| !mode.is_empty());
    let all = [
        ("PFC", interface.pfc()),
        ("pause", interface.pause().map(Into::into)),
        ("FEC", fec),
    ];
    let known = Vec::from_iter(
        all.into_iter()
            .filter_map(|(name, value)| Some(format!("{name} {}", value?))),
    );
    known
        .first()
        .map(|_| format!("{} has {}", interface.name, known.join(", ")))
}

fn describe(device: &Device, adapter: &Adapter) -> String {
    let links = device.ports.iter().map(|port| &port.link);
    let rates = links
        .clone()
        .filter(|link| link.mbps > 0)
        .map(|link| link.rate());
    let pcie = adapter
        .pcie
        .first()
        .map(|link| format!("PCIe {}", link.present));
    let firmware = (!adapter.firmware.is_empty()).then(|| format!("firmware {}", adapter.firmware));
    let health = (adapter.is_healthy == Some(true)).then(|| "healthy by devlink".into());
    let facts = Vec::from_iter(rates.chain(pcie).chain(firmware).chain(health)).join(", ");
    let parts = [facts]
        .into_iter()
        .chain(links.flat_map(|link| &link.interfaces).filter_map(settings));
    format!("{}: {}", device.name, Vec::from_iter(parts).join("; "))
}

impl Checks {
    /// `sample` holds everything, and `uptime` is in nanoseconds.
    pub fn adapters(&mut self, sample: &Sample, uptime: u64) {
        let devices = sample.devices.as_deref().unwrap_or_default();
        let present = adapters::defects(devices, &mut Default::default());
        // The devices of each note, which like adapters often share.
        let mut notes = BTreeMap::<_, (Defect, Vec<&str>)>::new();
        for device in devices {
            let Some(adapter) = device.adapter.as_ref().filter(|own| !own.is_software) else {
                continue;
            };
            let past = sample
                .totals
                .get(&device.name)
                .map(|totals| adapters::history(device, totals, uptime));
            let own = present.iter().filter(|defect| defect.device == device.name);
            let defects = Vec::from_iter(own.chain(past.iter().flatten()));
            if !defects.iter().any(|defect| defect.is_fault) && !sample.down.contains(&device.name)
            {
                self.ok("adapter", describe(device, adapter));
            }
            for defect in defects {
                if defect.is_fault {
                    self.add(Status::Fail, defect.check, &defect.symptom, &defect.cure());
                } else {
                    let words = defect.symptom.replacen(&device.name, "", 1);
                    notes
                        .entry((defect.check, words))
                        .and_modify(|(_, others)| others.push(&device.name))
                        .or_insert((defect.clone(), Vec::new()));
                }
            }
            self.settings_of(device, adapter);
        }
        for (mut note, others) in notes.into_values() {
            if !others.is_empty() {
                note.symptom += &format!(" The same holds for {}.", others.join(", "));
            }
            self.add(Status::Note, note.check, &note.symptom, &note.cure());
        }
    }

    /// What may be so by design, and is worth knowing.
    fn settings_of(&mut self, device: &Device, adapter: &Adapter) {
        for port in device.ports.iter().filter(|port| port.mtu.is_some()) {
            for Interface {
                name,
                pause,
                pfc,
                fec,
                ..
            } in port.link.interfaces.iter().filter(|own| own.is_up)
            {
                if (*pause, *pfc) == (Some(0), Some(0)) {
                    let fix = "if the fabric is meant to be lossless, turn on PFC for RoCE's priority: dcb pfc set";
                    self.add(Status::Note, "flow control", format!("{name} has neither PFC nor pause frames, so congestion drops RoCE's packets"), fix);
                }
                if fec == "off" && port.link.mbps >= 100_000 {
                    let fix =
                        "unless its optics need none, turn it on at both ends: ethtool --set-fec";
                    self.add(
                        Status::Note,
                        "FEC",
                        format!(
                            "{name} runs at {} without error correction",
                            port.link.rate()
                        ),
                        fix,
                    );
                }
            }
        }
        if adapter.driver.starts_with("efa") {
            self.add(
                Status::Note,
                "link",
                format!(
                    "{} calls its port ACTIVE whatever happens, so only its counters show a fault",
                    device.name
                ),
                "",
            );
        }
    }
}
