// SPDX-License-Identifier: GPL-2.0

//! Seeded runs: of healthy hosts, which must have no finding, and of faults, whose causes must lead.

use crate::drivers::{self, Driver};
use crate::host::spread;
use crate::{Fault, Host, Job, Mode, Watch};
use fastrand::Rng;
use rdma_trace_analysis::{link_hosts, Finding, Report};

const DEVICES: usize = 8;
/// The hosts of a job whose link dies.
const RING: u32 = 4;

fn draw_job(rng: &mut Rng) -> Job {
    match rng.u8(0..3) {
        0 => Job::Ucx {
            peers: rng.u32(4..32),
        },
        _ => Job::Nccl {
            channels: rng.u32(1..8),
            has_like_numbers: rng.bool(),
        },
    }
}

/// What would fire an alert: a finding, or a blind spot other than the light mode's own.
fn alarm(report: &Report, mode: Mode) -> Option<String> {
    let finding = report
        .findings
        .first()
        .map(|own| format!("{}: {}", own.reason, own.summary));
    let caveats = &report.coverage.caveats;
    finding.or((mode == Mode::Light && caveats.len() > 1).then(|| caveats.join(" ")))
}

/// Watches one healthy host, whose jobs come and go, compute and communicate. Returns its first false alarm.
pub fn healthy(seed: u64, hours: f64) -> Option<String> {
    let mut rng = Rng::with_seed(seed);
    let driver = drivers::ALL[seed as usize % drivers::ALL.len()];
    let mode = if rng.u8(0..8) == 0 {
        Mode::Serve
    } else {
        Mode::Light
    };
    let host = Host::new(driver, DEVICES, 0, rng.u64(..));
    let (mut watch, mut left) = (Watch::new(&host, mode), 3600.0 * hours);
    while left > 0.0 {
        let job = (rng.u8(0..5) > 0).then(|| draw_job(&mut rng));
        host.state().start(job, RING);
        let end = (left - spread(&mut rng, 30.0, 7200.0)).max(0.0);
        while left > end {
            let (load, seconds) = (
                spread(&mut rng, 1e-4, 1.0),
                2.0 * spread(&mut rng, 1.0, 60.0).round(),
            );
            host.state().load = if job.is_some() && rng.u8(0..4) > 0 {
                load
            } else {
                0.0
            };
            left -= seconds;
            if let Some(alarm) = alarm(&watch.wait(seconds).report(), mode) {
                return Some(format!("{}, {mode:?}, {job:?}: {alarm}", driver.title));
            }
        }
    }
    None
}

pub struct Run {
    pub kind: &'static str,
    /// The driver, the job, the fault and the mode.
    pub plan: String,
    /// None if the right cause and device led, and else what did.
    pub miss: Option<String>,
}

/// Each kind of fault, with the reasons that are right for it.
fn draw_fault(rng: &mut Rng) -> (&'static str, Fault, &'static [&'static str]) {
    const DEAD: &[&str] = &["dead_peer", "packets_dropped", "not_acknowledged"];
    match rng.u8(0..8) {
        0 => (
            "cable",
            Fault::Cable(spread(rng, 1.0, 20_000.0)),
            &["bad_signal"],
        ),
        1 => (
            "flap",
            Fault::Flaps(spread(rng, 0.2, 4.0), spread(rng, 5.0, 40.0)),
            &["link_flapping", "link_down"],
        ),
        2 => ("rate", Fault::Rate(2 << rng.u8(0..2)), &["reduced_rate"]),
        3 => (
            "PCIe width",
            Fault::PcieWidth(rng.usize(0..2), 8 >> rng.u8(0..4)),
            &["reduced_pcie"],
        ),
        4 => (
            "pause storm",
            Fault::PauseStorm(spread(rng, 1e-5, 0.2)),
            &["port_paused"],
        ),
        5 => ("firmware error", Fault::Firmware, &["device_failed"]),
        6 => ("dead link", Fault::DeadLink, DEAD),
        _ => ("stopped rank", Fault::StoppedRank, &["process_stopped"]),
    }
}

/// The hosts of a job, of which the first has `fault`. Where that halts the job, it has several.
fn cluster(
    driver: Driver,
    job: Job,
    (fault, device, start): (Fault, usize, f64),
    is_ring: bool,
    rng: &mut Rng,
) -> Vec<Host> {
    let host = |number| {
        let host = Host::new(driver, DEVICES, number, rng.u64(..));
        host.state().start(Some(job), RING);
        host.schedule(
            if number == 0 { fault } else { Fault::Halt },
            device,
            60.0 + start,
        );
        (0..60).for_each(|_| host.state().advance(1_000_000_000));
        host
    };
    (0..if is_ring { RING } else { 1 }).map(host).collect()
}

/// Draws a fault, and watches it as the manual says: with `stuck`, with a recording of ten seconds,
/// or with `serve --light`, which gets two minutes.
pub fn faulty(seed: u64) -> Run {
    let mut rng = Rng::with_seed(seed);
    let (kind, fault, reasons) = draw_fault(&mut rng);
    let fitting = Vec::from_iter(drivers::ALL.into_iter().filter(|driver| fault.fits(driver)));
    let (driver, job, device) = (
        fitting[rng.usize(..fitting.len())],
        draw_job(&mut rng),
        rng.usize(..DEVICES),
    );
    // A retry comes too rarely for the three seconds of stuck.
    let modes = [
        (Mode::Light, 120.0),
        (Mode::Record, 10.0),
        (Mode::Stuck, 3.0),
    ];
    let (mode, seconds) = modes[rng.usize(..if fault == Fault::DeadLink { 2 } else { 3 })];
    let start = match fault {
        _ if mode == Mode::Light => 20.0 * rng.f64(),
        Fault::Flaps(..) => seconds * rng.f64() / 2.0,
        _ => -15.0 * rng.f64(),
    };
    let is_ring = mode == Mode::Record && matches!(fault, Fault::DeadLink | Fault::StoppedRank);
    let hosts = cluster(driver, job, (fault, device, start), is_ring, &mut rng);
    let mut reports = Vec::from_iter(
        hosts
            .iter()
            .map(|host| Watch::new(host, mode).wait(seconds).report()),
    );
    if is_ring {
        link_hosts(&mut reports);
    }
    let own = &hosts[0].state().devices[device];
    let is_right = |first: &Finding| {
        let is_on_it = match fault {
            Fault::StoppedRank => format!("{} {}", first.connection.title(), first.summary)
                .contains(&format!("[{}]", own.pid.unwrap())),
            _ => first.connection.device.as_ref() == Some(&own.places.name),
        };
        is_on_it
            && reasons.contains(&first.reason)
            && reports[0].findings.iter().any(|own| own.id == 1)
    };
    let miss = match reports
        .iter()
        .flat_map(|report| &report.findings)
        .find(|own| own.id == 1)
    {
        Some(first) if is_right(first) => None,
        Some(first) => Some(format!(
            "{} on {}: {}",
            first.reason, first.connection.name, first.summary
        )),
        None => Some(format!(
            "no finding; the verdict is {}",
            reports[0].verdict().name()
        )),
    };
    Run {
        kind,
        plan: format!(
            "{}, {job:?}, {fault:?} on device {device}, {mode:?}",
            driver.title
        ),
        miss,
    }
}
