// SPDX-License-Identifier: GPL-2.0

//! Jobs at an adapter's speed, of shapes and sizes that no guest holds. Each rank has a host.

use crate::host::Host;
use rdma_trace_analysis::{link_hosts, Report, Verdict};
use serde_json::{json, Value};

const HALF_SECOND: f64 = 5e8;

/// What a job does for some time.
#[derive(Clone)]
struct Phase {
    seconds: u32,
    steps_per_s: f64,
    /// The share of its time for which each rank computes.
    computing: Vec<f64>,
    /// Each sender, its receiver, the bytes of a message, and its nanoseconds.
    links: Vec<(usize, usize, u64, f64)>,
    /// A rank, the key of a delay, and its amount in each sample.
    delays: Vec<(usize, &'static str, f64)>,
    /// What a rank's samples have besides.
    extras: Vec<(usize, Value)>,
    is_traced: bool,
    /// Otherwise a rank waits only for messages, and finds its sends' completions meanwhile.
    awaits_sends: bool,
}

impl Phase {
    /// `links` go both ways if `back` gives the bytes that return.
    fn new(ranks: usize, links: impl Iterator<Item = (usize, usize)>, back: Option<u64>) -> Self {
        let both = |(a, b)| {
            [
                Some((a, b, 65536, 2e4)),
                back.map(|bytes| (b, a, bytes, 2e4)),
            ]
        };
        Self {
            seconds: 10,
            steps_per_s: 1000.0,
            computing: vec![0.5; ranks],
            links: links.flat_map(both).flatten().collect(),
            delays: Vec::new(),
            extras: Vec::new(),
            is_traced: true,
            awaits_sends: true,
        }
    }

    fn ring(ranks: usize) -> Self {
        Self::new(ranks, (0..ranks).map(|own| (own, (own + 1) % ranks)), None)
    }

    fn tree(ranks: usize) -> Self {
        Self::new(
            ranks,
            (1..ranks).map(|own| (own, (own - 1) / 2)),
            Some(65536),
        )
    }

    fn star(ranks: usize) -> Self {
        Self::new(ranks, (1..ranks).map(|own| (0, own)), Some(65536))
    }

    fn pipeline(ranks: usize) -> Self {
        Self::new(ranks, (1..ranks).map(|own| (own - 1, own)), Some(8))
    }

    /// These ranks take so many times longer, and the step waits for the busiest.
    fn slow(mut self, ranks: &[usize], factor: f64) -> Self {
        let busiest = |all: &[f64]| all.iter().copied().fold(0.0, f64::max);
        let idle = 1.0 - busiest(&self.computing);
        ranks
            .iter()
            .for_each(|&rank| self.computing[rank] *= factor);
        let step = idle + busiest(&self.computing);
        self.paced(1.0 / step)
    }

    fn paced(mut self, factor: f64) -> Self {
        self.computing.iter_mut().for_each(|own| *own *= factor);
        self.steps_per_s *= factor;
        self
    }

    /// The links that `is_slow` take a millisecond.
    fn delayed(mut self, is_slow: impl Fn(usize, usize) -> bool) -> Self {
        let slow = self.links.iter_mut().filter(|link| is_slow(link.0, link.1));
        slow.for_each(|link| link.3 = 1e6);
        self.paced(0.5)
    }

    fn held(mut self, rank: usize, keys: &[&'static str], share: f64) -> Self {
        self.delays
            .extend(keys.iter().map(|&key| (rank, key, share * HALF_SECOND)));
        self
    }

    /// A rank's adapter sends at this share of its rate. A neighbour has that share of its packets.
    fn loaded(mut self, rank: usize, load: f64, neighbour: f64) -> Self {
        let packets = self.steps_per_s * 8.0 / (1.0 - neighbour);
        let carried = json!({"packets": [packets as u64, 0], "bytes": [(load * 6.25e9) as u64, 0]});
        self.extras.push((
            rank,
            json!({"carried": {"dev0": carried}, "neighbour": (packets * neighbour) as u64}),
        ));
        self
    }

    fn with(mut self, rank: usize, extra: Value) -> Self {
        self.extras.push((rank, extra));
        self
    }

    fn lasting(self, seconds: u32) -> Self {
        Self { seconds, ..self }
    }

    fn untraced(self) -> Self {
        Self {
            is_traced: false,
            ..self
        }
    }
}

fn address(rank: usize) -> String {
    format!("2001:db8::{:x}", rank + 1)
}

fn devices(rank: usize, mbps: u64) -> Value {
    let port = json!({"number": 1, "state": "ACTIVE", "link": {"mbps": mbps}, "gids": {"1": address(rank)}});
    json!([{"name": "dev0", "adapter": {}, "ports": [port]}])
}

/// The QP to a peer has that peer's number and 10.
fn record(rank: usize, phases: &[Phase]) -> Report {
    let ends = phases[0]
        .links
        .iter()
        .flat_map(|link| [(link.0, link.1), (link.1, link.0)]);
    let peers =
        std::collections::BTreeSet::from_iter(ends.filter(|own| own.0 == rank).map(|own| own.1));
    let qp = |&peer: &usize| {
        json!({"device": "dev0", "qpn": peer + 10, "type": "RC", "peer_qpn": rank + 10, "state": "RTS",
            "owner": "train", "pid": 50, "peer": address(peer)})
    };
    let mut psns =
        std::collections::BTreeMap::from_iter(peers.iter().map(|&peer| (peer, [0u64; 2])));
    let backup = json!({"device": "dev0", "qpn": 5, "type": "RC", "state": "RTS", "owner": "backup", "pid": 60});
    let (mut host, mut theirs) = (Host::new(), 0);
    let first = json!({
        "qps": Value::from_iter(peers.iter().map(qp).chain([backup])),
        "devices": devices(rank, 100_000),
        "owners": [{"pid": 50, "name": "train", "activity": "running", "rank": rank, "slurm_job": "77"}],
    });
    host.sample(&first.to_string());
    for phase in phases
        .iter()
        .flat_map(|own| (0..2 * own.seconds).map(move |_| own))
    {
        let (end, count, mut wire) = (host.millis + 499, (phase.steps_per_s / 2.0) as u64, 0.0);
        for &(from, to, bytes, latency) in phase
            .links
            .iter()
            .filter(|own| own.0 == rank || own.1 == rank)
        {
            let peer = from + to - rank;
            psns.get_mut(&peer).unwrap()[usize::from(to == rank)] += count * bytes.div_ceil(4096);
            let own = format!("lqpn={} count={count} bytes={}", peer + 10, count * bytes);
            let sum = latency * count as f64;
            if phase.is_traced && from == rank {
                host.feed(&format!("user summed_posts {own}; user summed_done {own}; user summed_latency {own} sum_ns={sum}"));
                wire = sum.max(wire);
            } else if phase.is_traced {
                host.feed(&format!("user summed_receives {own}"));
            }
        }
        let computing = phase.computing[rank] * HALF_SECOND;
        let wire = wire.min(HALF_SECOND - computing) * f64::from(phase.awaits_sends);
        let times = [computing, 0.0, HALF_SECOND - computing - wire, wire].map(|time| time as u64);
        let mut delay = json!({"pid": 50, "cgroup": "/job_77", "ran_ns": 100_000_000});
        for &(_, key, amount) in phase.delays.iter().filter(|own| own.0 == rank) {
            delay[key] = json!(amount as u64);
        }
        let psns = Vec::from_iter(
            psns.iter()
                .map(|(peer, own)| [*peer as u64 + 10, own[0], own[1]]),
        );
        let turns = Vec::from_iter(phase.is_traced.then(|| json!({"pid": 50, "ns": times})));
        let extra = phase.extras.iter().find(|own| own.0 == rank);
        let has_disk = extra.is_some_and(|own| own.1["nvme"].is_array());
        if has_disk {
            host.feed("nvme_setup_cmd").millis = end - 1;
            host.feed("nvme_complete_rq");
        }
        host.millis = end;
        let mut sample = extra.map_or(json!({"carried": {"dev0": {"packets": [1, 1]}}}), |own| {
            own.1.clone()
        });
        theirs += sample["neighbour"].as_u64().unwrap_or(0);
        sample["psns"] = json!({"dev0": ([psns, vec![[5, theirs, 0]]].concat())});
        (sample["turns"], sample["delays"]) = (json!(turns), json!([delay]));
        host.sample(&sample.to_string());
    }
    let mut report = host.report();
    report.host = format!("node{rank}");
    report
}

fn reports(phases: &[Phase]) -> Vec<Report> {
    let mut all = Vec::from_iter((0..phases[0].computing.len()).map(|rank| record(rank, phases)));
    link_hosts(&mut all);
    all
}

/// The reason and the summary of each incident.
fn said(phases: &[Phase]) -> String {
    let all = reports(phases);
    let roots = all.iter().flat_map(Report::roots);
    Vec::from_iter(roots.map(|root| format!("{}: {}", root.reason, root.summary))).join("\n")
}

#[track_caller]
fn assert_says(phases: &[Phase], start: &str) {
    let said = said(phases);
    assert!(
        said.starts_with(start) && !said.contains('\n') && said.is_empty() == start.is_empty(),
        "{said}"
    );
}

#[test]
fn the_slow_rank_of_a_ring_is_named_with_what_it_costs() {
    let slow = [Phase::ring(64).slow(&[2], 9.0)];
    assert_says(
        &slow,
        "slow_rank: Rank 2 (train[50]) on node2 makes each step of Slurm job 77 5.0 times longer; 63 others wait for it.",
    );
    assert!(reports(&slow)
        .iter()
        .all(|own| own.verdict() != Verdict::Healthy));
    assert_says(
        &[Phase::ring(4).slow(&[3], 1.4)],
        "slow_rank: Rank 3 (train[50]) on node3 makes each step of Slurm job 77 20% longer",
    );
    assert_says(
        &[Phase::ring(16).slow(&[3, 9], 3.0)],
        "slow_rank: Rank 3 (train[50]) on node3 and 1 more rank make",
    );
}

#[test]
fn any_rank_of_a_tree_and_any_worker_can_be_slow() {
    for (job, ranks) in [
        (Phase::tree(4), 0..4),
        (Phase::tree(7), 0..7),
        (Phase::star(5), 1..5),
    ] {
        for rank in ranks {
            assert_says(
                &[job.clone().slow(&[rank], 2.0)],
                &format!("slow_rank: Rank {rank} "),
            );
        }
    }
}

#[test]
fn what_is_even_or_uneven_by_design_has_no_finding() {
    let graded = Phase {
        computing: vec![0.2, 0.9, 0.4, 0.6],
        ..Phase::ring(4)
    };
    let designs = [
        Phase::star(5).slow(&[0], 4.0),
        Phase::pipeline(4).slow(&[1], 4.0),
        Phase::pipeline(9).slow(&[4], 4.0),
    ];
    for job in designs
        .into_iter()
        .chain([Phase::ring(8), Phase::tree(7), graded])
    {
        assert_says(&[job], "");
    }
}

#[test]
fn a_stage_or_a_master_is_held_against_its_own_past() {
    for (job, rank) in [
        (Phase::pipeline(4).slow(&[1], 2.0), 2),
        (Phase::star(5).slow(&[0], 2.0), 0),
    ] {
        assert_says(
            &[job.clone().lasting(4), job.slow(&[rank], 4.0).lasting(6)],
            &format!("slow_rank: Rank {rank} "),
        );
    }
}

#[test]
fn a_hiccup_and_a_quiet_phase_are_no_slowdown() {
    let job = Phase::ring(4);
    assert_says(
        &[
            job.clone(),
            job.clone().slow(&[1], 20.0).lasting(2),
            job.clone(),
        ],
        "",
    );
    let quiet = job.clone().slow(&[0, 1, 2, 3], 20.0);
    assert_says(&[job.clone(), quiet.clone()], "");
    let crowded = (0..4).fold(quiet, |all, rank| all.held(rank, &["queued_ns"], 0.5));
    assert_says(&[job.untraced(), crowded.untraced()], "");
}

#[test]
fn a_slowdown_in_a_long_recording_has_its_time() {
    let job = Phase::ring(3).lasting(100);
    let all = reports(&[job.clone(), job.clone().slow(&[1], 3.0).lasting(40), job]);
    let finding = &all[1].findings[0];
    let seconds = [finding.time, finding.end].map(|time| time / 1_000_000_000);
    assert!(
        !finding.active && seconds[0].abs_diff(101) < 5 && seconds[1].abs_diff(141) < 5,
        "{seconds:?}"
    );
}

#[test]
fn a_slow_port_is_told_from_a_slow_link() {
    let job = Phase::ring(8);
    assert_says(
        &[job.clone().delayed(|from, to| from == 3 || to == 3)],
        "slow_link: The port of dev0 on node3 makes each step",
    );
    assert_says(
        &[job.delayed(|from, _| from == 3)],
        "slow_link: The link from dev0 on node3 to dev0 on node4 makes",
    );
    assert_says(
        &[Phase::tree(4).delayed(|from, to| from == 0 || to == 0)],
        "slow_link: The port of dev0 on node0 ",
    );
}

#[test]
fn a_port_that_is_never_fast_is_named_though_no_send_is_awaited() {
    let job = Phase {
        awaits_sends: false,
        ..Phase::ring(4)
    };
    assert_says(
        &[job.clone().delayed(|from, to| from == 3 || to == 3)],
        "slow_link: The port of dev0 on node3 makes each step",
    );
    // Its sender may just poll late.
    assert_says(&[job.delayed(|from, _| from == 3)], "");
}

#[test]
fn what_is_wrong_with_a_slow_port_is_the_one_root() {
    let job = Phase::ring(4);
    let slow = job.clone().delayed(|from, to| from == 1 || to == 1);
    let carried = json!({"dev0": {"packets": [4000, 4000]}});
    let rising = |counter: &str| json!({"counters": [["dev0", counter, 1000]], "packets": [["dev0", 8000]], "carried": carried});
    for (extra, reason) in [
        (json!({"devices": devices(1, 25_000)}), "reduced_rate"),
        (rising("pause_frames_received"), "port_paused"),
        (
            rising("packet_seq_err"),
            "lossy_link: The port of dev0 on node1 ",
        ),
    ] {
        let phases = [job.clone().lasting(4), slow.clone().with(1, extra)];
        assert_says(&phases, reason);
        assert!(reports(&phases)[1]
            .findings
            .iter()
            .any(|own| own.kind == "job_slow"));
    }
}

#[test]
fn the_loss_at_a_port_explains_what_its_peers_count_of_it() {
    let lost = |count: u64| {
        let carried = json!({"dev0": {"packets": [4000, 4000]}});
        json!({"counters": [["dev0", "packet_seq_err", count]], "packets": [["dev0", 8000]], "carried": carried})
    };
    let lossy = |job: Phase| {
        let slow = job.clone().paced(0.4);
        [
            job.lasting(4),
            slow.with(1, lost(50)).with(2, lost(100)).with(3, lost(50)),
        ]
    };
    for job in [Phase::ring(6), Phase::ring(6).untraced()] {
        let all = reports(&lossy(job.clone()));
        let roots = Vec::from_iter(all.iter().map(|own| own.roots().count()));
        assert_eq!(roots, [0, 0, 1, 0, 0, 0], "{}", said(&lossy(job)));
    }
}

#[test]
fn a_rank_that_is_blocked_on_a_slow_disk_is_an_effect_of_that() {
    let job = Phase::ring(4).slow(&[2], 9.0).held(2, &["blocked_ns"], 0.8);
    assert_says(&[job.clone()], "rank_blocked: Rank 2 ");
    let task = json!({"tid": 50, "pid": 50, "comm": "train"});
    let disk = json!({"nvme": [{"id": 0, "state": "live"}], "request_tasks": [task]});
    let all = reports(&[job.with(2, disk)]);
    let said = all[2].findings.iter().map(|own| (own.kind, own.caused_by));
    assert_eq!(
        Vec::from_iter(said),
        [("slow_connection", None), ("job_slow", Some(1))]
    );
}

#[test]
fn the_only_link_of_two_ranks_is_held_against_its_past() {
    let job = Phase::ring(2);
    assert_says(
        &[job.clone().lasting(4), job.delayed(|_, _| true)],
        "slow_link: The link from dev0 on node",
    );
}

#[test]
fn a_neighbour_is_named_only_if_it_fills_the_port() {
    let job = Phase::ring(4).delayed(|from, to| from == 1 || to == 1);
    assert_says(
        &[job.clone().loaded(1, 0.95, 0.9)],
        "noisy_neighbour: The port of dev0 is full: it sent 95% of what its link can carry. Of the packets that it sent, \
         backup[60] has 88%, train in Slurm job 77 has 12%.",
    );
    assert_says(
        &[job.clone().loaded(1, 0.3, 0.9)],
        "slow_link: The port of dev0 on node1 ",
    );
    assert_says(
        &[job.loaded(1, 0.95, 0.1)],
        "slow_link: The port of dev0 on node1 ",
    );
    assert_says(&[Phase::ring(4).loaded(1, 0.95, 0.9)], "");
}

#[test]
fn an_untraced_job_waits_for_its_only_full_port() {
    let job = Phase::ring(4).untraced();
    assert_says(
        &[job.clone().loaded(2, 0.95, 0.0)],
        "slow_link: The port of dev0 on node2 holds Slurm job 77 back",
    );
    assert_says(
        &[(0..4).fold(job.clone(), |all, rank| all.loaded(rank, 0.95, 0.0))],
        "",
    );
    let [before, crowded] = [job.clone().lasting(5), job.clone().loaded(2, 0.95, 0.9)];
    assert_says(&[before.clone(), crowded], "");
    assert_says(
        &[before, job.paced(0.5).loaded(2, 0.95, 0.9)],
        "noisy_neighbour",
    );
}

#[test]
fn packets_need_queue_for_only_a_part_of_each_step() {
    let sometimes = |seconds_between: u32| {
        let job = Phase::ring(4).untraced();
        let port = |is_full: bool| {
            let mut own =
                json!({"carried": {"dev0": {"packets": [1, 1]}}, "devices": devices(2, 0)});
            own["backlogs"] = json!({"dev0": {"is_full": is_full}});
            job.clone().with(2, own)
        };
        let turn = [port(true).lasting(1), port(false).lasting(seconds_between)];
        Vec::from_iter(turn.iter().cycle().take(12).cloned())
    };
    assert_says(&sometimes(2), "slow_link: The port of dev0 on node2 ");
    assert_says(&sometimes(8), "");
}

#[test]
fn a_job_that_works_in_bursts_has_not_slowed() {
    let job = Phase::ring(3).untraced();
    let turn = [job.clone().lasting(3), job.paced(0.02).lasting(3)];
    let all = reports(&Vec::from_iter(turn.iter().cycle().take(9).cloned()));
    assert!(all
        .iter()
        .all(|own| own.notes.is_empty() && own.findings.is_empty()));
}

#[test]
fn a_long_link_that_no_step_waits_for_is_no_fault() {
    let mut job = Phase::ring(8);
    job.links[3].3 = 1e5;
    assert_says(&[job.slow(&[0, 1, 2, 3, 4, 5, 6, 7], 20.0)], "");
}

#[test]
fn what_holds_a_rank_up_is_named_though_nothing_traces_it() {
    let job = Phase::ring(4).untraced();
    for (keys, reason) in [
        (&["queued_ns", "throttled_ns"][..], "rank_throttled"),
        (&["queued_ns"], "rank_starved"),
        (&["blocked_ns"], "rank_blocked"),
    ] {
        let held = job.clone().paced(0.3).held(2, keys, 0.7);
        assert_says(&[held.clone()], &format!("{reason}: Rank 2 "));
        let alone = record(2, &[job.clone().lasting(4), held.lasting(6)]);
        assert_eq!(
            Vec::from_iter(alone.roots().map(|root| root.reason)),
            [reason]
        );
    }
    assert_says(
        &[job.clone().held(1, &["faults"], 2e-6)],
        "rank_paging: Rank 1 ",
    );
    assert_says(&[job.held(1, &["queued_ns", "throttled_ns"], 0.05)], "");
}

#[test]
fn a_job_whose_ranks_all_wait_longer_is_not_healthy() {
    let job = Phase::ring(4);
    assert_says(
        &[job.clone().lasting(4), job.paced(0.5).lasting(6)],
        "slow_link: The network makes each step of Slurm job 77 ",
    );
    let in_turns = Phase {
        computing: vec![0.24; 4],
        ..Phase::ring(4)
    };
    let quiet = Phase {
        steps_per_s: 500.0,
        ..in_turns.clone()
    };
    assert_says(&[in_turns.lasting(4), quiet.lasting(6)], "");
}

#[test]
fn ranks_that_share_processors_wait_for_those_and_not_for_the_network() {
    let crowded = |job: Phase| (0..4).fold(job, |all, rank| all.held(rank, &["queued_ns"], 0.6));
    let job = crowded(Phase {
        computing: vec![0.05; 4],
        ..Phase::ring(4)
    });
    assert_says(&[job.clone().lasting(4), job.clone().paced(0.7)], "");
    assert_says(
        &[job.clone().lasting(4), job.paced(0.2)],
        "slow_link: The network ",
    );
}

/// A program receives for two minutes, and waits for this share of that time. It polls one send's completion
/// after 4 s, or never.
fn polls_late(is_receiving: bool, completes: bool, waiting: f64) -> Report {
    let mut host = Host::new();
    let qp = json!({"device": "dev0", "qpn": 2, "type": "RC", "state": "RTS", "owner": "train", "pid": 50});
    let owner = json!({"pid": 50, "name": "train", "activity": "running"});
    host.sample(&json!({"qps": [qp], "owners": [owner]}).to_string());
    let times = [1.0 - waiting, 0.0, waiting, 0.0].map(|share| (share * HALF_SECOND) as u64);
    for sample in 0..240 {
        match sample {
            4 => host.feed("user post_send"),
            12 if completes => host.feed("user complete lat_ns=4000000000"),
            _ => &mut host,
        };
        if is_receiving || sample < 4 {
            host.feed("user poll_cq");
        }
        host.millis += 498;
        host.sample(&json!({"turns": [{"pid": 50, "ns": times}]}).to_string());
        host.analysis.expire(u64::MAX, u64::MAX);
    }
    host.report()
}

#[test]
fn a_completion_that_no_one_waits_for_is_a_note_however_long_the_watch() {
    for report in [polls_late(true, true, 0.5), polls_late(true, false, 0.0)] {
        assert!(report.findings.is_empty(), "{}", report.findings[0].summary);
        assert!(report.notes[0].summary.contains("did not wait"));
    }
    for report in [polls_late(false, true, 0.0), polls_late(true, false, 0.5)] {
        assert_eq!(report.findings[0].reason, "no_completion");
    }
}
