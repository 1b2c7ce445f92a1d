// SPDX-License-Identifier: GPL-2.0

//! What the analysis says of stand-ins.

use rdma_trace_analysis::{inventory, link_hosts, Report};
use stand_ins::drivers::{Driver, BNXT_RE, EFA, MLX5_BOND, MLX5_IB, MLX5_ROCE};
use stand_ins::{campaign, Fault, Host, Job, Mode, Watch};

const NCCL: Job = Job::Nccl {
    channels: 2,
    has_like_numbers: false,
};

fn host(driver: Driver, number: u32, job: Job) -> Host {
    let host = Host::new(driver, 4, number, number.into());
    host.state().start(Some(job), 4);
    host
}

/// What `stuck` says of a host whose device 1 has had these faults for a moment.
fn stuck(driver: Driver, faults: &[Fault]) -> Watch {
    let host = host(driver, 0, NCCL);
    for &fault in faults {
        host.schedule(fault, 1, 0.0);
    }
    host.state().advance(1);
    let mut watch = Watch::new(&host, Mode::Stuck);
    watch.wait(3.0);
    watch
}

#[test]
fn each_kind_of_trouble_has_its_own_cause() {
    for (driver, fault, expected) in [
        (
            MLX5_IB,
            Fault::Counter("packet_seq_err", 200_000.0),
            "packet_loss mlx5_1!",
        ),
        (MLX5_IB, Fault::Cable(5000.0), "bad_signal mlx5_1!"),
        (
            MLX5_IB,
            Fault::Counter("link_error_recovery", 2.0),
            "bad_signal mlx5_1!",
        ),
        (MLX5_IB, Fault::Flaps(0.1, 1.0), "link_flapping mlx5_1!"),
        (MLX5_IB, Fault::PauseStorm(0.01), "port_paused mlx5_1!"),
        (MLX5_ROCE, Fault::PauseStorm(0.01), "port_paused mlx5_1!"),
        (BNXT_RE, Fault::PauseStorm(0.01), "port_paused bnxt_re1!"),
        (MLX5_ROCE, Fault::Overrun(0.01), "receiver_overrun mlx5_1!"),
        (EFA, Fault::Overrun(0.01), "receiver_overrun efa_1!"),
        (EFA, Fault::DeadLink, "dead_peer efa_1!"),
        (
            MLX5_IB,
            Fault::Counter("req_transport_retries_exceeded", 5.0),
            "dead_peer mlx5_1!",
        ),
        (
            MLX5_IB,
            Fault::Counter("aer_dev_correctable", 50.0),
            "pcie_errors mlx5_1!",
        ),
        (MLX5_IB, Fault::Firmware, "device_failed mlx5_1!"),
        (MLX5_IB, Fault::Rate(2), "reduced_rate mlx5_1!"),
        (MLX5_IB, Fault::PcieWidth(1, 8), "reduced_pcie mlx5_1!"),
    ] {
        assert_eq!(
            stuck(driver, &[fault]).said(),
            expected,
            "{}, {fault:?}",
            driver.title
        );
    }
}

#[test]
fn noise_is_no_finding() {
    for (driver, counter, rate) in [
        (MLX5_IB, "packet_seq_err", 0.4),
        (MLX5_IB, "packet_seq_err", 100.0),
        (MLX5_ROCE, "roce_adp_retrans", 2.0),
        (MLX5_ROCE, "local_ack_timeout_err", 0.5),
        (MLX5_IB, "port_rcv_switch_relay_errors", 1.0),
        (EFA, "retrans_pkts", 500.0),
        (EFA, "rx_drops", 1.0),
        (EFA, "reg_mr_err", 5.0),
    ] {
        assert_eq!(
            stuck(driver, &[Fault::Counter(counter, rate)]).said(),
            "",
            "{counter}"
        );
    }
}

#[test]
fn stray_errors_are_no_finding_where_traffic_is_light_or_not_counted() {
    let said = |rate, load, is_counted: bool| {
        let host = host(MLX5_IB, 0, NCCL);
        host.state().load = load;
        for way in ["rcv", "xmit"].into_iter().filter(|_| !is_counted) {
            let path = host.state().devices[1].places.counters
                [format!("port_{way}_packets").as_str()]
            .clone();
            host.state().sysfs.files.get_mut(&path).unwrap().text = "N/A (no PMA)".into();
        }
        host.schedule(Fault::Counter("packet_seq_err", rate), 1, 0.0);
        Watch::new(&host, Mode::Serve).wait(4.0).said()
    };
    assert_eq!(said(1.0, 5e-4, true), "");
    assert_eq!(said(20.0, 5e-4, true), "packet_loss mlx5_1!");
    assert_eq!(said(3.0, 1.0, false), "");
    assert_eq!(said(300.0, 1.0, false), "packet_loss mlx5_1!");
}

#[test]
fn an_unknown_counter_of_an_idle_port_has_to_rise_often() {
    let said = |rate| {
        let host = Host::new(MLX5_IB, 1, 0, 0);
        host.schedule(Fault::Counter("port_rcv_switch_relay_errors", rate), 0, 0.0);
        Watch::new(&host, Mode::Light).wait(60.0).said()
    };
    assert_eq!(said(0.2), "");
    assert_eq!(said(20.0), "unknown_counter mlx5_0!");
}

#[test]
fn loss_is_given_as_a_share() {
    let summary = stuck(MLX5_IB, &[Fault::Loss(0.012)])
        .report()
        .findings
        .remove(0)
        .summary;
    assert!(summary.contains("1.2% of its packets"), "{summary}");
}

#[test]
fn a_narrow_link_and_a_stopped_rank_stay_two_faults() {
    let said = stuck(MLX5_IB, &[Fault::Rate(4), Fault::StoppedRank]).said();
    assert!(
        said.starts_with("process_stopped rank[") && said.ends_with(", reduced_rate mlx5_1!"),
        "{said}"
    );
}

#[test]
fn a_saturated_counter_is_a_note() {
    let host = host(MLX5_IB, 0, NCCL);
    host.state()
        .rise(2, "excessive_buffer_overrun_errors", 99.0);
    let report = Watch::new(&host, Mode::Stuck).wait(3.0).report();
    let note = report
        .notes
        .iter()
        .find(|note| note.kind == "counter_saturated")
        .unwrap();
    assert!(
        report.findings.is_empty()
            && note
                .summary
                .starts_with("mlx5_2 has saturated counters: excessive_buffer")
    );
}

#[test]
fn a_port_that_is_down_is_a_fault_only_if_it_should_be_up() {
    let said = |driver, down: &[usize], was_cabled: bool| {
        let host = Host::new(driver, 4, 0, 1);
        for &device in down {
            host.state().set_link(device, false);
            if !was_cabled {
                host.state().set(device, "counters/port_rcv_packets", 0);
            }
        }
        Watch::new(&host, Mode::Stuck).wait(1.0).said()
    };
    assert_eq!(said(MLX5_IB, &[2], true), "rail_down mlx5_2!");
    assert_eq!(said(MLX5_IB, &[2], false), "rail_down mlx5_2!");
    assert_eq!(said(MLX5_IB, &[1, 3], false), "");
    assert_eq!(said(MLX5_BOND, &[0], true), "rail_down mlx5_bond_0!");
}

#[test]
fn ports_that_are_slower_by_design_are_no_fault_but_one_that_slows_down_is() {
    let host = host(MLX5_IB, 0, NCCL);
    [2, 3]
        .into_iter()
        .for_each(|device| host.state().set(device, "rate", "200 Gb/sec (4X HDR)"));
    let mut watch = Watch::new(&host, Mode::Light);
    assert_eq!(watch.wait(60.0).said(), "");
    host.state().set(1, "rate", "200 Gb/sec (4X HDR)");
    assert_eq!(watch.wait(60.0).said(), "reduced_rate mlx5_1!");
    host.state().set(1, "rate", "400 Gb/sec (4X NDR)");
    assert_eq!(watch.wait(60.0).said(), "reduced_rate mlx5_1");
}

#[test]
fn an_idle_qp_is_not_blamed_for_the_retries_of_others() {
    for job in [NCCL, Job::Ucx { peers: 1 }] {
        let host = host(BNXT_RE, 0, job);
        host.schedule(Fault::Counter("local_ack_timeout_err", 50.0), 1, 0.0);
        // The traffic is of queue pairs that netlink does not list.
        host.state().devices[1]
            .qps
            .iter_mut()
            .for_each(|qp| qp.fall_idle());
        assert_eq!(
            Watch::new(&host, Mode::Record).wait(10.0).said(),
            "retransmitting bnxt_re1!",
            "{job:?}"
        );
    }
}

/// The reports on a ring of four, after `change` has had each host with its number.
fn ring(driver: Driver, job: Job, seconds: f64, change: impl Fn(u32, &Host)) -> Vec<Report> {
    let report = |number| {
        let host = host(driver, number, job);
        host.state().advance(1_000_000_000);
        change(number, &host);
        host.state().advance(2_000_000_000);
        Watch::new(&host, Mode::Record).wait(seconds).report()
    };
    let mut reports = Vec::from_iter((0..4).map(report));
    link_hosts(&mut reports);
    reports
}

#[test]
fn one_of_nccl_s_timeouts_finds_a_dead_link_though_no_address_is_known() {
    for has_like_numbers in [false, true] {
        let job = Job::Nccl {
            channels: 1,
            has_like_numbers,
        };
        let halted = |dead| {
            ring(MLX5_IB, job, 5.0, |number, host| {
                host.schedule(
                    if number == dead {
                        Fault::DeadLink
                    } else {
                        Fault::Halt
                    },
                    2,
                    0.0,
                );
            })
        };
        let roots = |reports: &[Report]| {
            Vec::from_iter(
                reports
                    .iter()
                    .flat_map(Report::roots)
                    .map(|own| format!("{} {}", own.reason, own.summary)),
            )
        };
        let dead = roots(&halted(1));
        assert!(
            dead.len() == 1
                && dead[0].starts_with("packets_dropped")
                && dead[0].contains("on node1 (QP mlx5_2/"),
            "{dead:?}"
        );
        let idle = halted(9);
        assert_eq!(roots(&idle), [""; 0]);
        assert!(
            !idle[0]
                .coverage
                .caveats
                .concat()
                .contains("in no recording"),
            "{:?}",
            idle[0].coverage.caveats
        );
    }
}

#[test]
fn a_qp_that_only_has_the_numbers_of_another_host_s_is_not_taken_for_it() {
    let job = Job::Nccl {
        channels: 1,
        has_like_numbers: true,
    };
    let host = Host::new(MLX5_IB, 1, 0, 0);
    host.state().start(Some(job), 4);
    host.state().advance(1_000_000_000);
    host.schedule(Fault::DeadLink, 0, 0.0).state().advance(1);
    let report = Watch::new(&host, Mode::Record).wait(10.0).report();
    let first = &report.findings[0];
    assert!(
        first.summary.contains("do not reach its peer, QP"),
        "{}",
        first.summary
    );
    assert!(
        first.evidence.windows(2).all(|two| two[0] != two[1]),
        "{:?}",
        first.evidence
    );
}

#[test]
fn the_hosts_that_differ_are_named_and_first_those_in_an_incident() {
    let reports = ring(MLX5_ROCE, NCCL, 3.0, |number, host| match number {
        0 => (0..4).for_each(|device| host.state().set(device, "../../fw_ver", "28.39.1000")),
        2 => host.schedule(Fault::Loss(0.01), 1, 0.0).state().devices[1].pfc = 0,
        _ => {}
    });
    let expected = [
        "node2, which is in an incident, differs: its PFC is off on 1 and on priority 3 on 3, where 3 like hosts have on priority 3.",
        "node0 differs: its firmware is 28.39.1000, where 3 like hosts have 28.40.1000.",
    ];
    assert_eq!(
        Vec::from_iter(inventory::sentences(&inventory::differences(&reports))),
        expected
    );
    let line = "Host: kernel 6.8.0, memlock unlimited; 4 mlx5_core-400 Ethernet ports, driver mlx5_core, firmware 28.40.1000, \
                rate 400 Gb/s, PCIe 32 GT/s x16, MTU 4096, GIDs RoCE v1+v2, PFC on priority 3, pause off, FEC RS.";
    assert_eq!(reports[1].inventory.line().unwrap(), line);
}

#[test]
fn the_campaign_s_first_healthy_hosts_have_no_alarm() {
    assert_eq!(
        Vec::from_iter((0..8).filter_map(|seed| campaign::healthy(seed, 0.05))),
        [""; 0]
    );
}

#[test]
fn its_first_faults_lead_with_their_causes() {
    let misses = (0..12)
        .map(campaign::faulty)
        .filter_map(|run| Some(format!("{}: {}", run.plan, run.miss?)));
    assert_eq!(Vec::from_iter(misses), [""; 0]);
}
