// SPDX-License-Identifier: GPL-2.0

//! A whole trace.dat, from its header to its findings.

#![no_main]

use rdma_trace_analysis::{link_hosts, Analysis, Mode, Settings};
use trace_dat::Recording;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = std::env::temp_dir().join(format!("rdma-trace-fuzz-{}", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    let recording = Recording::open(&path);
    std::fs::remove_file(path).unwrap();
    let Ok(mut recording) = recording else {
        return;
    };
    let settings = Settings {
        max_connections: 64,
        stall_after: 1_000_000,
        mode: Mode::Health,
    };
    let mut analysis = Analysis::new(&recording.formats, settings);
    let _ = recording.read(|record| {
        analysis.feed(&record);
        Ok(())
    });
    link_hosts(&mut [analysis.report(), analysis.report()]);
});
