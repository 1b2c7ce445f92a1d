// SPDX-License-Identifier: GPL-2.0

//! A tree of files in memory, and the files that an adapter has in it.

use crate::drivers::{Driver, Wiring, PORT_COUNTERS};
use foldhash::HashMap;
use std::collections::BTreeSet;

/// What reading a file asks of which device's firmware.
#[derive(Clone, Copy, Default)]
pub enum Cost {
    #[default]
    Nothing,
    Commands(usize, u64),
    /// The same, once for all such files that are read at one time.
    Shared(usize, u64),
    /// One command, which the firmware refuses.
    Refused(usize),
}

#[derive(Default)]
pub struct File {
    /// With `{}` for the number, if it has one.
    pub text: String,
    pub number: u64,
    /// The value at which the number stays.
    pub most: u64,
    pub cost: Cost,
}

impl File {
    pub fn read(&self) -> String {
        self.text.replace("{}", &self.number.to_string()) + "\n"
    }
}

#[derive(Default)]
pub struct Sysfs {
    pub files: HashMap<String, File>,
    pub links: HashMap<String, String>,
    pub directories: HashMap<String, BTreeSet<String>>,
}

impl Sysfs {
    fn enter(&mut self, path: &str) {
        if let Some((parent, name)) = path.rsplit_once('/') {
            self.directories
                .entry(parent.into())
                .or_default()
                .insert(name.into());
            self.enter(parent);
        }
    }

    pub fn put(&mut self, path: String, text: impl ToString) -> &mut File {
        self.enter(&path);
        let file = self.files.entry(path).or_insert(File {
            most: u64::MAX,
            ..File::default()
        });
        file.text = text.to_string();
        file
    }

    pub fn link(&mut self, path: String, target: &str) {
        self.enter(&path);
        self.enter(target);
        self.directories.entry(target.into()).or_default();
        self.links.insert(path, target.into());
    }

    /// The path without links and `..`, whether or not it exists.
    pub fn resolve(&self, path: &str) -> String {
        path.split('/')
            .skip(1)
            .fold(String::new(), |mut done, part| {
                match part {
                    ".." => done.truncate(done.rfind('/').unwrap_or(0)),
                    _ => done.extend(["/", part]),
                }
                self.links.get(&done).cloned().unwrap_or(done)
            })
    }
}

/// Where one adapter's files are.
pub struct Places {
    pub name: String,
    pub port: String,
    /// Its PCI function.
    pub function: String,
    pub interfaces: Vec<String>,
    /// The file of each counter, by its name.
    pub counters: HashMap<String, String>,
}

impl Sysfs {
    /// Adds the adapter with this index, of the host with this number.
    pub fn add_adapter(&mut self, driver: &Driver, index: usize, host: u32) -> Places {
        let name = format!("{}{index}", driver.prefix);
        let device = format!("/sys/class/infiniband/{name}");
        let mut places = Places {
            port: format!("{device}/ports/1"),
            function: self.add_function(driver, index),
            interfaces: Vec::new(),
            counters: HashMap::default(),
            name,
        };
        self.link(format!("{device}/device"), &places.function);
        self.put(format!("{device}/node_type"), "1: CA");
        self.put(
            format!("{device}/board_id"),
            format!("{}-{}", driver.bound, driver.gigabits),
        );
        self.put(format!("{device}/fw_ver"), "28.40.1000");
        let (port, query) = (
            &places.port.clone(),
            Cost::Commands(index, driver.commands[0]),
        );
        self.put(format!("{port}/state"), "4: ACTIVE").cost = query;
        self.put(
            format!("{port}/rate"),
            format!("{} Gb/sec (4X NDR)", driver.gigabits),
        )
        .cost = query;
        let lid = (driver.wiring == Wiring::InfiniBand).then_some(16 * host as usize + index + 1);
        self.put(format!("{port}/lid"), format!("{:#x}", lid.unwrap_or(0)))
            .cost = query;
        let layer = match driver.wiring {
            Wiring::InfiniBand => "InfiniBand",
            Wiring::Cloud => "Unknown",
            _ => "Ethernet",
        };
        self.put(format!("{port}/link_layer"), layer);
        for entry in 0..16 {
            self.put(
                format!("{port}/gids/{entry}"),
                "0000:0000:0000:0000:0000:0000:0000:0000",
            );
        }
        self.put(
            format!("{port}/gids/0"),
            format!("fe80:0000:0000:0000:0000:0001:{host:04x}:{index:04x}"),
        );
        if layer == "Ethernet" {
            self.add_interfaces(driver, (index, host), &mut places);
        }
        self.add_counters(driver, index, &device, &mut places);
        places
    }

    /// Each is behind a switch of its own.
    fn add_function(&mut self, driver: &Driver, index: usize) -> String {
        let mut path = format!("/sys/devices/pci0000:{:02x}", 16 * index);
        for bus in 0..4 {
            path += &format!("/0000:{:02x}:00.0", 16 * index + bus);
            for which in ["current", "max"]
                .into_iter()
                .filter(|_| driver.wiring != Wiring::Virtual)
            {
                let speed = if driver.gigabits > 200 {
                    32
                } else {
                    driver.gigabits / 25 * 2
                };
                self.put(
                    format!("{path}/{which}_link_speed"),
                    format!("{speed}.0 GT/s PCIe"),
                );
                self.put(format!("{path}/{which}_link_width"), 16);
            }
            for (file, total) in [
                ("correctable", "COR"),
                ("nonfatal", "NONFATAL"),
                ("fatal", "FATAL"),
            ] {
                self.put(
                    format!("{path}/aer_dev_{file}"),
                    format!("BadTLP 0\nTOTAL_ERR_{total} {{}}"),
                );
            }
        }
        self.link(format!("{path}/subsystem"), "/sys/bus/pci");
        self.link(
            format!("{path}/driver"),
            &format!("/sys/bus/pci/drivers/{}", driver.bound),
        );
        if driver.wiring == Wiring::Virtual {
            self.link(
                format!("{path}/physfn"),
                "/sys/devices/pci0000:f0/0000:f0:00.0",
            );
        }
        path
    }

    fn add_interfaces(
        &mut self,
        driver: &Driver,
        (index, host): (usize, u32),
        places: &mut Places,
    ) {
        let (port, is_bond) = (&places.port, driver.wiring == Wiring::Bond);
        let upper = format!("{}{index}", if is_bond { "bond" } else { "eth" });
        self.put(format!("/sys/class/net/{upper}/mtu"), 9000);
        for entry in 0..4 {
            if entry >= 2 {
                self.put(
                    format!("{port}/gids/{entry}"),
                    format!("2001:0db8:0000:{index:04x}:0000:0000:0000:{:04x}", host + 1),
                );
            } else if entry == 1 {
                self.put(
                    format!("{port}/gids/1"),
                    format!("fe80:0000:0000:0000:0000:0001:{host:04x}:{index:04x}"),
                );
            }
            self.put(format!("{port}/gid_attrs/ndevs/{entry}"), &upper);
            self.put(
                format!("{port}/gid_attrs/types/{entry}"),
                ["IB/RoCE v1", "RoCE v2"][entry % 2],
            );
        }
        places.interfaces = match is_bond {
            true => vec![format!("eth{index}a"), format!("eth{index}b")],
            false => vec![upper.clone()],
        };
        for name in &places.interfaces {
            let directory = format!("/sys/class/net/{name}");
            self.put(format!("{directory}/carrier"), 1);
            for file in ["carrier_down_count", "statistics/rx_crc_errors"] {
                self.put(format!("{directory}/{file}"), "{}");
                places.counters.insert(
                    file.rsplit('/').next().unwrap().into(),
                    format!("{directory}/{file}"),
                );
            }
            if is_bond {
                self.link(format!("/sys/class/net/{upper}/lower_{name}"), &directory);
            }
        }
    }

    fn add_counters(&mut self, driver: &Driver, index: usize, device: &str, places: &mut Places) {
        let port = places.port.clone();
        let mut add = |directory: &str, file: &str, bits: u32, cost| {
            let (path, name) = (format!("{directory}/{file}"), file.trim_end_matches(",32"));
            let own = self.put(path.clone(), "{}");
            (own.most, own.cost) = (u64::MAX >> (64 - bits), cost);
            places.counters.insert(name.into(), path);
        };
        for (directory, of_device) in [(&*port, false), (device, true)] {
            let cost = if of_device {
                Cost::Nothing
            } else {
                Cost::Shared(index, driver.commands[1])
            };
            driver
                .files(of_device)
                .for_each(|file| add(&format!("{directory}/hw_counters"), &file, 64, cost));
        }
        for (file, bits) in PORT_COUNTERS
            .into_iter()
            .filter(|_| driver.has_port_counters)
        {
            let cost = match driver.wiring {
                Wiring::Virtual if bits < 64 => Cost::Refused(index),
                _ => Cost::Commands(index, driver.commands[0].min(1)),
            };
            add(&format!("{port}/counters"), file, bits, cost);
        }
        for file in ["aer_dev_correctable", "aer_dev_fatal"] {
            places
                .counters
                .insert(file.into(), format!("{}/{file}", places.function));
        }
    }
}
