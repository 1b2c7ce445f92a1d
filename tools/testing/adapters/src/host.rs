// SPDX-License-Identifier: GPL-2.0

//! A host's state, and how time moves it.

use crate::drivers::Driver;
use crate::faults::Fault;
use crate::jobs::{Job, Qp};
use crate::sysfs::{Places, Sysfs};
use fastrand::Rng;
use rdma_trace_analysis::units::SECOND;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// How long a host has been up at the start.
const UPTIME: u64 = 30 * 24 * 3600 * SECOND;

/// How a device answers a dump of its queue pairs.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Answers {
    #[default]
    AtOnce,
    /// With this time for each.
    Slowly(Duration),
    Failing(i32),
    Never,
}

pub struct Device {
    pub places: Places,
    pub qps: Vec<Qp>,
    /// The process that uses it.
    pub pid: Option<u32>,
    pub answers: Answers,
    /// The kernel's index, which is its place here unless it has been made anew.
    pub index: u32,
    /// How many more times the kernel will list it.
    pub listings: u64,
    /// The share of its job's traffic that gets through.
    pub throughput: f64,
    /// Those sent and those received.
    pub pause_frames: [u64; 2],
    pub pfc: u8,
    pub firmware_errors: u64,
    /// What has been asked of its firmware, and how much of that was refused.
    pub commands: u64,
    pub refusals: u64,
    /// When its `hw_counters` were last fetched.
    pub fetched: u64,
}

/// How much of each trouble a healthy host has. How much real ones have is not known, so each host
/// draws its own, over a wide range. These are shares of the packets, or else counts in an hour.
struct Noise {
    loss: f64,
    resent: f64,
    congestion: f64,
    pauses: f64,
    ticks: f64,
    hourly_symbols: f64,
    hourly_timeouts: f64,
    hourly_bursts: f64,
}

pub struct State {
    pub driver: Driver,
    /// Its place among the hosts of its job.
    pub number: u32,
    pub now: u64,
    pub sysfs: Sysfs,
    pub devices: Vec<Device>,
    pub job: Option<Job>,
    /// The share of the links' rate that the job uses at present.
    pub load: f64,
    /// The processes that are stopped.
    pub stopped: Vec<u32>,
    /// Each with its device, and the time at which it begins.
    pub faults: Vec<(Fault, usize, u64)>,
    pub rng: Rng,
    noise: Noise,
}

/// A number between two, with each order of magnitude as likely as the next.
pub fn spread(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf(rng.f64())
}

impl State {
    /// Makes a device's counter rise by `mean` on average, if the driver has it.
    pub fn rise(&mut self, device: usize, counter: &str, mean: f64) {
        let by = (mean + self.rng.f64()) as u64;
        if let Some(path) = self.devices[device]
            .places
            .counters
            .get(counter)
            .filter(|_| by > 0)
        {
            let file = self
                .sysfs
                .files
                .get_mut(path)
                .expect("it was added with its place");
            file.number = file.number.saturating_add(by).min(file.most);
        }
    }

    /// Rewrites a file of a device's port, or with `device/` one of its PCI function.
    pub fn set(&mut self, device: usize, file: &str, text: impl ToString) {
        let Places { port, function, .. } = &self.devices[device].places;
        let path = file
            .strip_prefix("device/")
            .map_or(format!("{port}/{file}"), |file| {
                format!("{function}/{file}")
            });
        self.sysfs.put(self.sysfs.resolve(&path), text);
    }

    pub fn rename(&mut self, device: usize, name: &str) {
        let old = std::mem::replace(&mut self.devices[device].places.name, name.into());
        self.sysfs.link(
            format!("/sys/class/infiniband/{name}"),
            &format!("/sys/class/infiniband/{old}"),
        );
    }

    pub fn advance(&mut self, elapsed: u64) {
        let seconds = elapsed as f64 / SECOND as f64;
        self.now += elapsed;
        for (fault, device, start) in self.faults.clone() {
            if let Some(age) = self.now.checked_sub(start) {
                fault.act(self, device, (age.checked_sub(elapsed), age));
            }
        }
        for device in 0..self.devices.len() {
            // A packet of 4 KiB has 33,000 bits.
            let full = self.driver.gigabits as f64 * 1e9 / 33e3 * seconds;
            let packets = full * self.load * self.devices[device].throughput;
            self.carry(device, packets);
            self.make_noise(device, packets, seconds / 3600.0);
        }
    }

    fn carry(&mut self, device: usize, packets: f64) {
        let names = self.driver.names;
        for (counter, bytes) in names.packets.into_iter().zip(names.bytes) {
            self.rise(device, counter, packets);
            self.rise(
                device,
                bytes,
                packets
                    * if bytes.ends_with("_data") {
                        1024.0
                    } else {
                        4096.0
                    },
            );
        }
        let qps = &mut self.devices[device].qps;
        let each = packets as u64 / qps.len().max(1) as u64;
        qps.iter_mut().for_each(|qp| qp.carry(each));
    }

    fn make_noise(&mut self, device: usize, packets: f64, hours: f64) {
        let (
            Noise {
                loss,
                resent,
                congestion,
                pauses,
                ticks,
                hourly_symbols,
                hourly_timeouts,
                hourly_bursts,
            },
            names,
        ) = (&self.noise, self.driver.names);
        let at_work = if packets > 0.0 { hours } else { 0.0 };
        // Many senders meet at one port, or a receiver falls behind, for a moment.
        let mut burst = |size: f64| {
            if self.rng.f64() < hourly_bursts * at_work {
                size * self.rng.f64()
            } else {
                0.0
            }
        };
        let all = [
            (names.loss, packets * loss + burst(packets * 1e-3)),
            (names.resent, packets * resent + burst(packets * 5e-3)),
            (names.overrun, packets * loss + burst(packets * 1e-3)),
            (names.refused, burst(2000.0)),
            (names.congestion, packets * congestion),
            (names.no_credit, packets * ticks),
            (names.timeout, hourly_timeouts * at_work),
            (names.signal, hourly_symbols * hours),
            (names.stray, hours),
            ("aer_dev_correctable", 5.0 * hourly_symbols * hours),
            // A subnet manager's sweeps, and broadcasts.
            (
                names.packets[1],
                600.0 * hours * self.devices[device].throughput.ceil(),
            ),
        ];
        let frames = [
            packets * pauses / 4.0,
            packets * pauses + burst(packets * 0.2),
        ];
        let own = &mut self.devices[device].pause_frames;
        *own = [own[0] + frames[0] as u64, own[1] + frames[1] as u64];
        all.into_iter()
            .for_each(|(counter, mean)| self.rise(device, counter, mean));
    }
}

#[derive(Clone)]
pub struct Host(Arc<Mutex<State>>);

impl Host {
    /// An idle host that has had work before. `number` tells it from the others of its cluster.
    pub fn new(driver: Driver, devices: usize, number: u32, seed: u64) -> Self {
        let (mut sysfs, mut rng) = (Sysfs::default(), Rng::with_seed(seed));
        let device = |index| Device {
            places: sysfs.add_adapter(&driver, index, number),
            qps: Vec::new(),
            pid: None,
            answers: Answers::AtOnce,
            index: index as u32,
            listings: u64::MAX,
            throughput: 1.0,
            pause_frames: [0; 2],
            pfc: 1 << 3,
            firmware_errors: 0,
            commands: 0,
            refusals: 0,
            fetched: 0,
        };
        let devices = Vec::from_iter((0..devices).map(device));
        let mut draw = |low, high| spread(&mut rng, low, high);
        let noise = Noise {
            loss: draw(1e-9, 1e-5),
            resent: draw(1e-8, 1e-4),
            congestion: draw(1e-6, 1e-2),
            pauses: draw(1e-6, 2e-2),
            ticks: draw(1e-3, 10.0),
            hourly_symbols: draw(0.01, 20.0),
            hourly_timeouts: draw(0.1, 60.0),
            hourly_bursts: draw(0.1, 4.0),
        };
        let mut state = State {
            driver,
            number,
            now: UPTIME,
            sysfs,
            devices,
            job: None,
            load: 0.0,
            stopped: Vec::new(),
            faults: Vec::new(),
            rng,
            noise,
        };
        (0..state.devices.len()).for_each(|device| state.carry(device, 1e11));
        Self(Arc::new(state.into()))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Has a fault begin on a device in so many seconds, or so many ago.
    pub fn schedule(&self, fault: Fault, device: usize, seconds: f64) -> &Self {
        let mut state = self.state();
        let start = state
            .now
            .saturating_add_signed((seconds * SECOND as f64) as i64);
        state.faults.push((fault, device, start));
        self
    }
}
