// SPDX-License-Identifier: GPL-2.0

//! A host as the sampler's kernel, which counts what is asked of each firmware.

use crate::host::{Answers, Device, Host, State};
use crate::sysfs::Cost;
use rdma_trace_host::kernel::{Batch, Dump, Fec, Kernel, Listed, Pause, Reporter};
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

/// The queue pairs in one reply of the kernel's.
pub const REPLY: usize = 320;

struct Pass {
    host: Host,
    device: usize,
    next: usize,
}

impl Dump for Pass {
    fn read(&mut self, enough: &mut dyn FnMut(usize) -> bool) -> io::Result<Batch> {
        let mut batch = Batch::default();
        loop {
            let mut host = self.host.state();
            let Device {
                qps,
                places,
                pid,
                answers,
                commands,
                ..
            } = &mut host.devices[self.device];
            if let Answers::Failing(errno) = *answers {
                return Err(io::Error::from_raw_os_error(errno));
            }
            let reply = qps.iter().skip(self.next).take(REPLY);
            let count = reply.len();
            batch
                .qps
                .extend(reply.map(|qp| qp.reading(&places.name, *pid)));
            (self.next, *commands, batch.is_last) =
                (self.next + count, *commands + count as u64, count == 0);
            drop(host);
            if batch.is_last || enough(batch.qps.len()) {
                return Ok(batch);
            }
        }
    }
}

impl State {
    /// The device of an interface, which is charged with so many commands if it is mlx5's.
    fn ask(&mut self, interface: &str, commands: u64) -> Option<&Device> {
        let is_mlx5 = self.driver.bound == "mlx5_core";
        let device = self
            .devices
            .iter_mut()
            .find(|own| own.places.interfaces.iter().any(|name| name == interface))?;
        device.commands += if is_mlx5 { commands } else { 1 };
        Some(device)
    }
}

impl Host {
    fn place(&self, device: &Listed) -> usize {
        self.state()
            .devices
            .iter()
            .position(|own| own.index == device.index)
            .expect("it was listed")
    }
}

impl Kernel for Host {
    fn now(&self) -> u64 {
        self.state().now
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }

    fn read(&self, path: &str) -> io::Result<String> {
        let State {
            sysfs,
            devices,
            now,
            ..
        } = &mut *self.state();
        let file = sysfs
            .files
            .get(path)
            .or_else(|| sysfs.files.get(&sysfs.resolve(path)))
            .ok_or(ErrorKind::NotFound)?;
        match file.cost {
            Cost::Nothing => {}
            Cost::Commands(device, commands) => devices[device].commands += commands,
            Cost::Shared(device, commands) => {
                let own = &mut devices[device];
                own.commands +=
                    commands * u64::from(std::mem::replace(&mut own.fetched, *now) != *now);
            }
            Cost::Refused(device) => {
                devices[device].commands += 1;
                devices[device].refusals += 1;
                return Err(ErrorKind::InvalidInput.into());
            }
        }
        Ok(file.read())
    }

    fn list(&self, path: &str) -> Vec<String> {
        let sysfs = &self.state().sysfs;
        sysfs
            .directories
            .get(&sysfs.resolve(path))
            .into_iter()
            .flatten()
            .cloned()
            .collect()
    }

    fn resolve(&self, path: &str) -> Option<String> {
        let sysfs = &self.state().sysfs;
        Some(sysfs.resolve(path)).filter(|own| sysfs.directories.contains_key(own))
    }

    fn devices(&self, _: bool) -> io::Result<Vec<Listed>> {
        let listed = |device: &mut Device| {
            device.listings = device.listings.checked_sub(1)?;
            Some(Listed {
                index: device.index,
                name: device.places.name.clone(),
                namespace: None,
            })
        };
        Ok(self.state().devices.iter_mut().filter_map(listed).collect())
    }

    fn count_qps(&self, device: &Listed) -> io::Result<u64> {
        let place = self.place(device);
        Ok(self.state().devices[place].qps.len() as u64)
    }

    fn dump_qps(&self, device: &Listed) -> io::Result<Box<dyn Dump>> {
        Ok(Box::new(Pass {
            host: self.clone(),
            device: self.place(device),
            next: 0,
        }))
    }

    fn users(&self, device: &Listed) -> io::Result<BTreeMap<u32, String>> {
        let place = self.place(device);
        let pid = self.state().devices[place].pid;
        Ok(pid.map(|pid| (pid, "rank".into())).into_iter().collect())
    }

    fn pause(&self, interface: &str) -> Option<Pause> {
        let mut host = self.state();
        let counts_pfc = host.driver.bound == "mlx5_core";
        let device = host.ask(interface, 10)?;
        let is_counted = counts_pfc && device.places.interfaces[0] == interface;
        Some(Pause {
            enabled: 0,
            frames: if is_counted {
                device.pause_frames
            } else {
                [0; 2]
            },
        })
    }

    fn pfc(&self, interface: &str) -> Option<Pause> {
        let mut host = self.state();
        // mlx5 gives the counts that ethtool -S fetched last.
        let is_stale = host.driver.bound == "mlx5_core";
        let device = host.ask(interface, 35)?;
        Some(Pause {
            enabled: device.pfc,
            frames: if is_stale {
                [0; 2]
            } else {
                device.pause_frames
            },
        })
    }

    fn fec(&self, interface: &str) -> Option<Fec> {
        self.state().ask(interface, 10).map(|_| Fec {
            mode: "RS",
            uncorrectable_blocks: 0,
        })
    }

    fn health(&self, bus: &str, address: &str, reporter: &str) -> Option<Reporter> {
        let host = self.state();
        let device = host
            .devices
            .iter()
            .find(|own| own.places.function.ends_with(address))?;
        let errors = device.firmware_errors;
        (host.driver.has_devlink && (bus, reporter) == ("pci", "fw")).then_some(Reporter {
            is_healthy: errors == 0,
            errors,
        })
    }
}
