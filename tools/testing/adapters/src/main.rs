// SPDX-License-Identifier: GPL-2.0

//! `stand-ins healthy SEED HOURS`, `stand-ins faults SEED RUNS` and `stand-ins bench`.
//!
//! `stand-ins run QPS PROGRAM...` runs a program on a host with eight adapters and so many busy QPs.
//!
//! `stand-ins ask INTERFACE BUS ADDRESS REPORTER` prints what the running kernel says of a device such as netdevsim's.

use rdma_trace_host::kernel::{Kernel, Linux};
use stand_ins::{campaign, drivers, Answers, Host, Job, Mode, Watch};
use std::collections::BTreeMap;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

/// How long each healthy host is watched.
const HOURS: u64 = 5;

fn healthy(seed: u64, hours: u64) -> bool {
    let alarm = |host| {
        Some(format!(
            "host {host}, {}",
            campaign::healthy(host, HOURS as f64)?
        ))
    };
    let alarms = (1000 * seed..)
        .take(hours.div_ceil(HOURS) as usize)
        .filter_map(alarm);
    let count = alarms.inspect(|alarm| println!("{alarm}")).count();
    println!("{count} false alarms in {hours} host-hours");
    count == 0
}

fn faults(seed: u64, runs: u64) -> bool {
    let mut kinds = BTreeMap::<_, [u64; 2]>::new();
    for seed in (1000 * seed..).take(runs as usize) {
        let run = campaign::faulty(seed);
        kinds.entry(run.kind).or_default()[usize::from(run.miss.is_some())] += 1;
        run.miss
            .inspect(|miss| println!("run {seed}, {}: {miss}", run.plan));
    }
    kinds
        .iter()
        .for_each(|(kind, [right, wrong])| println!("{kind:16} {right:3} of {}", right + wrong));
    let right: u64 = kinds.values().map(|own| own[0]).sum();
    println!("{right} of {runs} led with the right cause and device");
    100 * right >= 95 * runs
}

/// A host with eight adapters, and about so many queue pairs.
fn busy(driver: drivers::Driver, qps: u32) -> Host {
    let host = Host::new(driver, 8, 0, 1);
    host.state().start(
        Some(Job::Nccl {
            channels: qps / 24,
            has_like_numbers: true,
        }),
        4,
    );
    host
}

fn bench() -> bool {
    println!(
        "{:44} {:>8} {:>8}",
        "firmware commands a second for each port", "--light", "serve"
    );
    for (driver, qps) in [drivers::MLX5_IB, drivers::MLX5_ROCE, drivers::MLX5_BOND]
        .into_iter()
        .flat_map(|own| [(own, 0), (own, 200), (own, 50_000)])
    {
        let [light, full] = [Mode::Light, Mode::Serve].map(|mode| {
            let host = busy(driver, qps);
            let mut watch = Watch::new(&host, mode);
            // The full budget begins with an allowance.
            let before = watch
                .wait(if mode == Mode::Serve { 60.0 } else { 0.0 })
                .host
                .state()
                .devices[0]
                .commands;
            let seconds = if mode == Mode::Serve { 60.0 } else { 600.0 };
            let after = watch.wait(seconds).host.state().devices[0].commands;
            (after - before) as f64 / seconds
        });
        println!(
            "{:44} {light:8.1} {full:8.1}",
            format!("{}, {qps} QPs", driver.title)
        );
    }
    let (host, mut rank) = (
        busy(drivers::MLX5_IB, 50_000),
        Command::new("sleep").arg("600").spawn().unwrap(),
    );
    host.state().load = 0.0;
    host.state()
        .devices
        .iter_mut()
        .for_each(|own| own.answers = Answers::Slowly(Duration::from_micros(150)));
    host.state().devices[7].pid = Some(rank.id());
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&rank),
        rustix::process::Signal::STOP,
    )
    .unwrap();
    let started = Instant::now();
    let output = host.run(|| {
        Command::new("rdma-trace")
            .args(["stuck", "--json"])
            .output()
            .unwrap()
    });
    let is_named = String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .is_some_and(|first| first.contains(&format!("sleep[{}]", rank.id())));
    println!("stuck with 50,000 QPs at 150 us each: {:.2} s, and the stopped process is named: {is_named}", started.elapsed().as_secs_f64());
    rank.kill().and_then(|()| rank.wait()).unwrap();
    is_named
}

fn main() -> ExitCode {
    let words = Vec::from_iter(std::env::args().skip(1));
    let numbers = Vec::from_iter(words.iter().skip(1).filter_map(|word| word.parse().ok()));
    let has_passed = match (words.first().map(String::as_str), &numbers[..]) {
        (Some("healthy"), &[seed, hours]) => healthy(seed, hours),
        (Some("faults"), &[seed, runs]) => faults(seed, runs),
        (Some("bench"), []) => bench(),
        (Some("run"), &[qps, ..]) if words.len() > 2 => busy(drivers::MLX5_IB, qps as u32)
            .run(|| Command::new(&words[2]).args(&words[3..]).status())
            .is_ok_and(|status| status.success()),
        (Some("ask"), _) if words.len() == 5 => {
            let kernel = Linux::default();
            println!("{:?}\n{:?}", kernel.pause(&words[1]), kernel.fec(&words[1]));
            println!(
                "{:?}\n{:?}",
                kernel.pfc(&words[1]),
                kernel.health(&words[2], &words[3], &words[4])
            );
            true
        }
        _ => {
            eprintln!("usage: stand-ins healthy SEED HOURS | faults SEED RUNS | bench | run ... | ask ...");
            return ExitCode::from(2);
        }
    };
    ExitCode::from(u8::from(!has_passed))
}
