// SPDX-License-Identifier: GPL-2.0

//! The command on stand-ins for hosts with adapters.

use crate::{json, run, text};
use rustix::process::{kill_process, Pid, Signal};
use serde_json::Value;
use stand_ins::drivers::{Driver, MLX5_IB, MLX5_ROCE};
use stand_ins::{Answers, Fault, Host, Job};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

fn host(driver: Driver, channels: u32) -> Host {
    let host = Host::new(driver, 4, 0, 1);
    host.state().start(
        Some(Job::Nccl {
            channels,
            has_like_numbers: true,
        }),
        4,
    );
    host
}

/// Whether `doctor` calls the adapters sound, and each check of an adapter that failed or is a note.
fn doctor(host: &Host, options: &[&str]) -> (Value, Vec<String>) {
    let output =
        host.run(|| run(&[&["doctor", "--job", "--json", "--since", "0"], options].concat()));
    let lines = Vec::from_iter(
        output
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()),
    );
    let checks = lines.iter().filter(|own| {
        own["type"] == "check" && own["status"] != "ok" && text(&own["detail"]).contains("mlx5_")
    });
    (
        lines.last().unwrap()["sound"].clone(),
        checks
            .map(|own| {
                format!(
                    "{} {}: {}",
                    text(&own["status"]),
                    text(&own["check"]),
                    text(&own["detail"])
                )
            })
            .collect(),
    )
}

#[test]
#[ignore = "needs root"]
fn doctor_judges_each_adapter() {
    let host = host(MLX5_IB, 1);
    host.state().rise(0, "port_rcv_errors", 14.0);
    host.state().rise(0, "link_downed", 2.0);
    assert_eq!(doctor(&host, &[]), (true.into(), Vec::new()));

    host.schedule(Fault::Rate(2), 0, 0.0)
        .schedule(Fault::PcieWidth(1, 8), 2, 0.0)
        .state()
        .advance(1);
    host.state().rise(1, "link_downed", 999.0);
    host.state().rise(3, "aer_dev_fatal", 1.0);
    for device in [0, 3] {
        host.state()
            .rise(device, "excessive_buffer_overrun_errors", 99.0);
    }
    let (is_sound, checks) = doctor(&host, &[]);
    let expected = [
        "fail rate: mlx5_0 port 1 runs at 200 Gb/s (2X), beside 3 like ports at up to 400 Gb/s (4X).",
        "fail flaps: mlx5_1 has counted link_downed 255, where it is saturated",
        "fail PCIe: The PCIe link at 0000:21:00.0 of mlx5_2 runs at 32 GT/s x8, though both ends can do 32 GT/s x16.",
        "fail errors: mlx5_3 has counted aer_dev_fatal 1",
        "note counters: mlx5_0 has saturated counters: excessive_buffer_overrun_errors. The same holds for mlx5_3.",
        "note counters: mlx5_1 has saturated counters: link_downed.",
    ];
    assert!(
        is_sound == false && checks.len() == expected.len(),
        "{checks:#?}"
    );
    assert!(
        checks
            .iter()
            .zip(expected)
            .all(|(own, start)| own.starts_with(start)),
        "{checks:#?}"
    );
}

#[test]
#[ignore = "needs root"]
fn a_device_that_is_excluded_is_asked_nothing() {
    let host = host(MLX5_IB, 1);
    host.schedule(Fault::Cable(1000.0), 1, 0.0)
        .state()
        .rise(1, "link_downed", 999.0);
    assert_eq!(
        doctor(&host, &["--exclude-device", "mlx5_1, efa*"]),
        (true.into(), Vec::new())
    );
    assert!(host.run(|| json(&["stuck", "--exclude-device=mlx5_1"]))["finding"].is_empty());
    let queried = Vec::from_iter(host.state().devices.iter().map(|own| own.commands > 0));
    assert_eq!(queried, [true, false, true, true]);
    let typo = host.run(|| run(&["stuck", "--exclude-device", "mlx_1"]));
    assert!(
        !typo.status.success()
            && String::from_utf8_lossy(&typo.stderr)
                .contains("no device mlx_1, only mlx5_0, mlx5_1")
    );
}

#[test]
#[ignore = "needs root"]
fn a_stopped_rank_is_found_behind_devices_that_are_slow_fail_and_hang() {
    let (host, mut rank) = (
        host(MLX5_IB, 2000),
        Command::new("sleep").arg("60").spawn().unwrap(),
    );
    let answers = [
        Answers::Failing(libc::ENOSYS),
        Answers::Never,
        Answers::Slowly(Duration::from_millis(2)),
        Answers::Slowly(Duration::from_micros(150)),
    ];
    host.state()
        .devices
        .iter_mut()
        .zip(answers)
        .for_each(|(device, answers)| device.answers = answers);
    host.state().devices[3].pid = Some(rank.id());
    kill_process(Pid::from_child(&rank), Signal::STOP).unwrap();
    let said = host.run(|| json(&["stuck", "--since", "0", "--duration", "8"]));
    rank.kill().and_then(|()| rank.wait()).unwrap();
    let findings = Vec::from_iter(said["finding"].iter().map(|own| {
        format!(
            "{} {}",
            text(&own["reason"]),
            text(&own["connection"]["name"])
        )
    }));
    assert_eq!(findings, [format!("process_stopped sleep[{}]", rank.id())]);
    let caveats = said["summary"][0]["caveats"].to_string();
    assert!(
        caveats.contains("QPs of mlx5_0 could not be read")
            && caveats.contains("mlx5_1 does not answer"),
        "{caveats}"
    );
}

#[test]
#[ignore = "needs root"]
fn a_recording_holds_the_inventory_and_redaction_keeps_it() {
    let (host, folder) = (host(MLX5_ROCE, 1), tempfile::tempdir().unwrap());
    let [file, redacted] =
        ["a.dat", "b.dat"].map(|name| folder.path().join(name).display().to_string());
    host.schedule(Fault::Rate(4), 3, 0.0).state().advance(1);
    assert!(host
        .run(|| run(&["record", "--duration", "1", "-o", &file]))
        .status
        .success());
    let redaction = run(&["redact", &file, &redacted]);
    assert!(
        redaction.status.success()
            && !String::from_utf8_lossy(&redaction.stderr).contains("sample."),
        "{redaction:?}"
    );
    for report in [&file, &redacted].map(|file| json(&["report", file])) {
        assert_eq!(report["finding"][0]["reason"], "reduced_rate");
        assert_eq!(
            report["inventory"][0]["ports"][0]["facts"]["rate"],
            serde_json::json!({"100 Gb/s": 1, "400 Gb/s": 3})
        );
    }
    let page = String::from_utf8(run(&["report", &file, "--html", "-"]).stdout).unwrap();
    assert!(page.contains("firmware 28.40.1000, rate 100 Gb/s on 1 and 400 Gb/s on 3"));
}

#[test]
#[ignore = "needs root"]
fn the_metrics_have_each_adapter_s_state_and_traffic() {
    let (host, folder) = (host(MLX5_IB, 1), tempfile::tempdir().unwrap());
    host.schedule(Fault::PcieWidth(0, 4), 2, 0.0)
        .state()
        .advance(1);
    host.state().rise(1, "link_downed", 999.0);
    let page = host.run(|| {
        let mut serve = Command::new(env!("CARGO_BIN_EXE_rdma-trace"));
        serve.args([
            "serve",
            "--light",
            "--no-recordings",
            "--json",
            "--listen",
            "0",
            "--duration",
            "60",
            "--incidents",
        ]);
        let mut serve = serve
            .arg(folder.path().join("incidents"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(serve.stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let scrape = || {
            let (mut socket, mut page) = (
                std::net::TcpStream::connect(line.split('/').nth(2).unwrap()).unwrap(),
                String::new(),
            );
            std::thread::sleep(Duration::from_millis(200));
            socket
                .write_all(b"GET /metrics HTTP/1.0\r\n\r\n")
                .and_then(|()| socket.read_to_string(&mut page))
                .unwrap();
            page
        };
        let page =
            std::iter::repeat_with(scrape).find(|page| !page.contains("direction=\"sent\"} 0\n"));
        serve.kill().and_then(|()| serve.wait()).unwrap();
        page.unwrap()
    });
    for series in [
        r#"device_traffic_bytes_total{device="mlx5_0",direction="received"} "#,
        r#"port_bits_per_second{device="mlx5_0",port="1"} 400000000000"#,
        r#"pcie_bits_per_second{device="mlx5_2",link="0000:23:00.0",which="present"} 125952000000"#,
        r#"port_counter_saturated{device="mlx5_1",port="1",counter="link_downed"} 1"#,
        r#"active_findings{finding="adapter_degraded",severity="warning",kind="device",target="mlx5_2",reason="reduced_pcie"} 1"#,
    ] {
        assert!(page.contains(series), "no {series} in {page}");
    }
}
