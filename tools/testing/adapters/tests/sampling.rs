// SPDX-License-Identifier: GPL-2.0

//! What the sampler reads of a stand-in, and what that costs its firmware.

use rdma_trace_host::devices::{Budget, Watcher};
use rdma_trace_host::sample::{Port, Sample};
use rdma_trace_host::Notice;
use stand_ins::drivers::{self, Driver, BNXT_RE, HFI1, MLX5_BOND, MLX5_IB, MLX5_ROCE, MLX5_VF};
use stand_ins::{Answers, Host, Job, Mode, Watch};
use std::collections::BTreeSet;
use std::sync::Arc;

const NO_GID: &str = "0000:0000:0000:0000:0000:0000:0000:0000";
const GID: &str = "2001:0db8:0000:0000:0000:0000:0000:0099";

/// A host with one device, on which no time passes.
struct Still(Host, Watcher);

impl Still {
    fn new(driver: Driver) -> Self {
        let host = Host::new(driver, 1, 0, 1);
        Self(host.clone(), Watcher::new(Arc::new(host), Budget::Full))
    }

    fn after(&mut self, notices: &[Notice]) -> Sample {
        let mut sample = Sample::default();
        self.1.look(false, notices, &mut sample).unwrap();
        sample
    }

    fn look(&mut self) -> Sample {
        self.after(&[])
    }

    fn port(&mut self) -> Port {
        self.look().devices.unwrap().remove(0).ports.remove(0)
    }
}

fn nccl(driver: Driver, devices: usize, channels: u32) -> Host {
    let host = Host::new(driver, devices, 0, 1);
    host.state().start(
        Some(Job::Nccl {
            channels,
            has_like_numbers: true,
        }),
        4,
    );
    host
}

#[test]
fn a_port_is_described_when_it_changes() {
    let mut host = Still::new(MLX5_ROCE);
    host.0
        .state()
        .sysfs
        .put("/sys/class/net/eth0/mtu".into(), 4180);
    let port = host.port();
    assert_eq!(
        (&*port.state, port.mtu, port.link.mbps, port.gids.len()),
        ("ACTIVE", Some(2048), 400_000, 4)
    );
    assert_eq!(host.look().devices, None);

    host.0
        .state()
        .sysfs
        .put("/sys/class/net/eth0/mtu".into(), 4192);
    host.0.state().set(0, "gids/3", NO_GID);
    (4..10).for_each(|index| host.0.state().set(0, &format!("gids/{index}"), GID));
    let port = host.port();
    assert_eq!(
        (port.mtu, port.gids.len(), port.gids.get(&3)),
        (Some(4096), 9, None)
    );
}

#[test]
fn a_bond_has_its_members_and_an_adapter_its_way_to_the_processor() {
    let device = Still::new(MLX5_BOND).look().devices.unwrap().remove(0);
    let members = device.ports[0]
        .link
        .interfaces
        .iter()
        .map(|own| format!("{} {} {}", own.name, own.pfc().unwrap(), own.fec));
    assert_eq!(
        Vec::from_iter(members),
        ["eth0a on priority 3 RS", "eth0b on priority 3 RS"]
    );
    let links = device
        .adapter
        .unwrap()
        .pcie
        .into_iter()
        .map(|own| format!("{} {}", own.address, own.present));
    assert_eq!(
        Vec::from_iter(links),
        ["0000:03:00.0 16 GT/s x16", "0000:01:00.0 16 GT/s x16"]
    );
}

#[test]
fn a_change_that_was_undone_between_two_samples_is_still_told() {
    let mut host = Still::new(MLX5_ROCE);
    host.look();
    let link = |name: &str, is_up, mtu| Notice::Link {
        name: name.into(),
        is_up,
        mtu,
    };
    let mut interim = |notice| {
        let port = host.after(&[notice]).interim?.remove(0).ports.remove(0);
        Some(format!(
            "{} {} {}",
            port.state,
            port.mtu.unwrap(),
            port.gids.len()
        ))
    };
    assert_eq!(interim(link("eth0", false, 9000)).unwrap(), "DOWN 4096 4");
    assert_eq!(interim(link("eth0", true, 1500)).unwrap(), "ACTIVE 1024 4");
    assert_eq!(
        interim(Notice::AddressRemoved("2001:db8::1".parse().unwrap())).unwrap(),
        "ACTIVE 4096 2"
    );
    assert_eq!(
        [
            interim(link("eth0", true, 9000)),
            interim(link("eth1", false, 1500))
        ],
        [None, None]
    );
}

#[test]
fn a_far_entry_of_the_gid_table_is_read_only_in_its_turn() {
    let mut host = Still::new(MLX5_IB);
    (16..256).for_each(|index| host.0.state().set(0, &format!("gids/{index}"), NO_GID));
    host.look();
    host.0.state().set(0, "gids/100", GID);
    let looks = (1..100).find(|_| host.look().devices.is_some());
    assert!(looks.is_some_and(|looks| looks > 10), "{looks:?}");
}

#[test]
fn counters_of_trouble_and_of_packets_are_told_apart() {
    let mut host = Still::new(HFI1);
    host.0.state().set(0, "hw_counters/novel_drops", 0);
    let first = host.look();
    assert!(first.counters.is_empty() && first.packets.is_empty() && first.silent.is_empty());
    host.0.state().set(0, "hw_counters/novel_drops", 7);
    for counter in [
        "RxICrcErr",
        "SwLinkDown",
        "VL15_dropped",
        "port_xmit_packets",
    ] {
        host.0.state().rise(0, counter, 7.0);
    }
    let sample = host.look();
    assert_eq!(
        sample.counters,
        ["RxICrcErr", "SwLinkDown", "novel_drops"].map(|name| ("hfi1_0".into(), name.into(), 7))
    );
    assert_eq!(sample.carried["hfi1_0"].packets, [7, 0]);
    host.0.state().set(0, "hw_counters/novel_drops", 0);
    assert_eq!(host.look().counters, []);
}

#[test]
fn a_device_that_hides_loss_is_silent_unless_tcp_carries_it() {
    let bare = Driver {
        counters: ["", ""],
        ..MLX5_IB
    };
    assert!(Still::new(bare)
        .look()
        .silent
        .contains_key("counters:mlx5_0"));
    let mut host = Still::new(bare);
    host.0
        .state()
        .set(0, "../../node_desc", "Software iWARP stack");
    assert!(host.look().silent.is_empty());
}

#[test]
fn a_rename_keeps_the_counters_and_a_new_device_does_not() {
    let mut host = Still::new(BNXT_RE);
    host.look();
    host.0.state().rise(0, "packet_seq_err", 1.0);
    host.0.state().rename(0, "b0");
    assert_eq!(
        host.look().counters,
        [("b0".into(), "packet_seq_err".into(), 1)]
    );
    host.0.state().rise(0, "packet_seq_err", 500.0);
    host.0.state().devices[0].index = 4;
    let sample = host.look();
    assert_eq!(
        (sample.counters, sample.devices.unwrap()[0].index),
        (Vec::new(), 4)
    );
}

#[test]
fn a_device_that_goes_while_it_is_read_is_only_gone() {
    let mut host = Still::new(MLX5_ROCE);
    host.look();
    host.0.state().set(0, "state", "1: DOWN");
    host.0.state().devices[0].listings = 1;
    let sample = host.look();
    assert_eq!(
        (sample.devices, sample.down, sample.blind),
        (Some(Vec::new()), Vec::new(), Vec::new())
    );
}

#[test]
fn the_light_mode_keeps_to_ten_commands_a_second_however_many_qps_there_are() {
    for (driver, channels) in drivers::ALL
        .into_iter()
        .flat_map(|own| [(own, 4), (own, 2000)])
        .filter(|own| own.0.commands != [0; 2])
    {
        let host = nccl(driver, 1, channels);
        Watch::new(&host, Mode::Light).wait(600.0);
        let commands = host.state().devices[0].commands;
        assert!(
            (1000..=6000).contains(&commands),
            "{}: {commands} in 600 s",
            driver.title
        );
    }
}

#[test]
fn after_its_allowance_the_full_mode_keeps_to_two_hundred() {
    let host = nccl(MLX5_ROCE, 1, 2000);
    let mut watch = Watch::new(&host, Mode::Serve);
    let before = watch.wait(20.0).host.state().devices[0].commands;
    let later = watch.wait(20.0).host.state().devices[0].commands - before;
    assert!(
        before > 25_000 && (3500..4500).contains(&later),
        "{before}, then {later}"
    );
}

#[test]
fn a_function_that_refuses_its_counters_is_not_asked_again() {
    let [known, passed_through] = [true, false].map(|has_physfn| {
        let host = nccl(MLX5_VF, 1, 1);
        host.state()
            .sysfs
            .links
            .retain(|path, _| has_physfn || !path.ends_with("physfn"));
        Watch::new(&host, Mode::Serve).wait(60.0);
        let refusals = host.state().devices[0].refusals;
        refusals
    });
    assert_eq!((known, passed_through), (0, 1));
}

#[test]
fn each_device_has_its_turn_in_each_sample_and_a_failure_costs_only_its_own() {
    let host = nccl(MLX5_IB, 4, 1500);
    host.state().devices[1].answers = Answers::Failing(libc::ENOSYS);
    let sample = Watch::new(&host, Mode::Stuck).sample(true);
    assert_eq!(
        Vec::from_iter(sample.psns.unwrap().into_keys()),
        ["mlx5_0", "mlx5_2", "mlx5_3"]
    );
    assert!(
        sample.blind[0].starts_with("The QPs of mlx5_1 could not be read"),
        "{:?}",
        sample.blind
    );
    assert_eq!((sample.adapter_users.len(), sample.gone), (4, Vec::new()));
}

/// The lab has the kernel's source.
#[test]
#[ignore = "needs the kernel's source"]
fn the_stand_ins_counters_are_in_their_drivers_sources() {
    let of_driver = |driver: Driver| {
        driver
            .files(false)
            .chain(driver.files(true))
            .map(move |name| (driver.source, name))
    };
    let of_core = drivers::PORT_COUNTERS.map(|(name, _)| ("core/sysfs.c", name.into()));
    for (place, name) in
        BTreeSet::from_iter(drivers::ALL.into_iter().flat_map(of_driver).chain(of_core))
    {
        let mut grep = std::process::Command::new("grep");
        grep.args([
            "-rqwF",
            name.trim_end_matches(",32"),
            &format!("/lab/linux/drivers/infiniband/{place}"),
        ]);
        assert!(grep.status().unwrap().success(), "{place} has no {name}");
    }
}
