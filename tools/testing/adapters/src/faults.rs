// SPDX-License-Identifier: GPL-2.0

//! What each fault does to a host's files and counters.

use crate::drivers::{Driver, Wiring};
use crate::host::State;
use rdma_trace_analysis::units::SECOND;

/// NCCL's `timeout` of 20, and its retries.
const NCCL_TIMEOUT: u64 = 4096 << 20;
const RETRIES: u64 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// So many damaged symbols in a second. Each costs a packet.
    Cable(f64),
    /// The link is down for the first of these times in seconds, once in the second.
    Flaps(f64, f64),
    /// The link runs at a half or a quarter of its rate.
    Rate(u64),
    /// A PCIe link, which is so many links from the adapter, has so many lanes.
    PcieWidth(usize, u32),
    /// Flow control leaves the port this share of its traffic.
    PauseStorm(f64),
    /// The adapter drops this share of what it receives.
    Overrun(f64),
    /// The fabric loses this share of the packets.
    Loss(f64),
    Firmware,
    /// The way to the next host dies beyond the switch, so the port stays up.
    DeadLink,
    /// Another host's fault has brought the job to a halt.
    Halt,
    StoppedRank,
    /// A counter rises by so much in a second.
    Counter(&'static str, f64),
}

impl Fault {
    /// Whether a host with this driver can have it, and shows anything of it.
    pub fn fits(self, driver: &Driver) -> bool {
        let has_link = !matches!(driver.wiring, Wiring::Virtual | Wiring::Cloud);
        match self {
            Self::Cable(_)
            | Self::Flaps(..)
            | Self::Rate(_)
            | Self::PcieWidth(..)
            | Self::PauseStorm(_) => has_link,
            Self::Firmware => driver.has_devlink || driver.wiring == Wiring::Cloud,
            Self::Overrun(_) => !driver.names.overrun.is_empty() || driver.has_interfaces(),
            _ => true,
        }
    }

    /// `ages` are its own at the last step, if it had begun, and now.
    pub(crate) fn act(self, host: &mut State, device: usize, ages: (Option<u64>, u64)) {
        let (names, seconds) = (
            host.driver.names,
            (ages.1 - ages.0.unwrap_or(0)) as f64 / SECOND as f64,
        );
        let packets = host.driver.gigabits as f64 * 1e9 / 33e3 * seconds * host.load;
        // How often something with this period, which first came at the start, came in this step.
        let times = |period: u64| ages.1 / period + 1 - ages.0.map_or(0, |age| age / period + 1);
        match self {
            Self::Cable(rate) => {
                host.rise(device, names.signal, rate * seconds);
                host.rise(device, names.loss, rate * seconds * host.load);
            }
            Self::Flaps(down, period) => {
                let period = (period * SECOND as f64) as u64;
                let is_down = ((ages.1 % period) as f64) < down * SECOND as f64;
                host.rise(device, names.flap, times(period) as f64);
                host.rise(device, names.signal, 40.0 * times(period) as f64);
                host.set_link(device, !is_down);
            }
            Self::Rate(divisor) => {
                let rate = format!(
                    "{} Gb/sec ({}X NDR)",
                    host.driver.gigabits / divisor,
                    4 / divisor
                );
                host.set(device, "rate", rate);
                host.devices[device].throughput = 1.0 / divisor as f64;
            }
            Self::PcieWidth(links, lanes) => {
                host.set(
                    device,
                    &format!("device/{}current_link_width", "../../".repeat(links)),
                    lanes,
                );
                host.devices[device].throughput = f64::from(lanes) / 16.0;
            }
            Self::PauseStorm(share) => {
                host.devices[device].throughput = share;
                // A tick has 4 ns. One frame holds a port for at most 65,535 times 512 bits.
                host.rise(device, names.no_credit, 2.5e8 * seconds * (1.0 - share));
                let fewest = host.driver.gigabits as f64 * 1e9 / 33.5e6 * seconds;
                host.devices[device].pause_frames[1] +=
                    (2.0 * fewest + packets * share / 2.0) as u64;
            }
            Self::Overrun(share) if names.overrun.is_empty() => {
                host.devices[device].pause_frames[0] += (packets * (0.2 + share)) as u64
            }
            Self::Overrun(share) => host.rise(device, names.overrun, packets * share),
            Self::Loss(share) => host.rise(
                device,
                if names.loss.is_empty() {
                    names.resent
                } else {
                    names.loss
                },
                packets * share,
            ),
            Self::Firmware => {
                host.devices[device].firmware_errors = 1;
                host.rise(device, "no_completion_cmds", times(SECOND) as f64);
            }
            Self::DeadLink => {
                let own = &mut host.devices[device];
                for qp in own
                    .qps
                    .iter_mut()
                    .filter(|qp| qp.sends_data() && own.throughput > 0.0)
                {
                    qp.packets[0] += 128;
                }
                (own.throughput, host.load) = (0.0, 0.0);
                // EFA's own transport tries again within milliseconds, and for ever.
                let period = if host.driver.wiring == Wiring::Cloud {
                    SECOND / 10
                } else {
                    NCCL_TIMEOUT
                };
                let ticks = times(period) - u64::from(ages.0.is_none());
                host.rise(device, names.timeout, ticks as f64);
                let has_given_up =
                    ages.1 / period > RETRIES && ages.0.is_some_and(|age| age / period <= RETRIES);
                host.rise(device, names.gave_up, f64::from(u8::from(has_given_up)));
            }
            Self::Halt => host.load = 0.0,
            Self::StoppedRank => {
                (host.stopped, host.load) = (Vec::from_iter(host.devices[device].pid), 0.0)
            }
            Self::Counter(name, rate) => host.rise(device, name, rate * seconds),
        }
    }
}

impl State {
    /// Takes a device's link down or up. Of a bond, that is one member's.
    pub fn set_link(&mut self, device: usize, is_up: bool) {
        if let Some(name) = self.devices[device].places.interfaces.last().cloned() {
            self.sysfs
                .put(format!("/sys/class/net/{name}/carrier"), u8::from(is_up));
        }
        if self.driver.wiring != Wiring::Bond {
            self.set(device, "state", if is_up { "4: ACTIVE" } else { "1: DOWN" });
            self.devices[device].throughput = u8::from(is_up).into();
        }
    }
}
