// SPDX-License-Identifier: GPL-2.0

//! A traced program's shared memory, which is changed while it is read, down to the findings.
//!
//! The input is a list of steps of 12 bytes: a kind, a small number, a word's index and a value.

#![no_main]

use rdma_trace_analysis::{Analysis, Mode, Settings};
use rdma_trace_programs::{formats, Found, Reader, Want};
use rdma_trace_verbs::now;
use rdma_trace_verbs::ring::{self, Owner, Ring, RingFile, LANES};
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use trace_dat::{Formats, Layout, Pages, HEADER_PAGE};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let writer = RingFile::create(0, &Owner::default()).unwrap();
    writer.ring().pin(ring::ALL);
    ring::offer(&writer, "/nonexistent".as_ref());
    let duplicate = || writer.as_fd().try_clone_to_owned().unwrap();
    let (file, layout) = (File::from(duplicate()), Layout::parse(HEADER_PAGE).unwrap());
    let mut all = Formats::default();
    formats().for_each(|format| all.add(format));
    let settings = Settings {
        max_connections: 64,
        stall_after: 1_000_000,
        mode: Mode::Health,
    };
    let mut analysis = Analysis::new(&all, settings);
    let mut reader = Reader::new(layout, |format| Some((format.id, Want::All)));
    let (mut page, mut time) = (Vec::new(), 0);

    for step in bytes.chunks_exact(12) {
        let index = u16::from_le_bytes([step[2], step[3]]);
        let (small, value) = (usize::from(step[1]), &step[4..]);
        match step[0] % 8 {
            // Most words that matter are at the start of the header, or of the slots.
            0 => file.write_all_at(value, 8 * small as u64).unwrap(),
            1 => {
                let at = 8 * usize::from(index) % Ring::size(ring::SLOTS.0);
                file.write_all_at(value, at as u64).unwrap();
            }
            2 | 3 => {
                let (thread, id) = ((small % LANES, 1), small / LANES);
                let fields = value.repeat(8);
                for _ in 0..1 + step[0] / 8 {
                    writer.ring().write(thread, now(), index, id, &fields);
                }
            }
            4 => reader.add(Found {
                file: duplicate(),
                pid: index.into(),
                offered: small % 2 == 0,
            }),
            5 => reader.recall_outstanding(),
            _ => {
                reader.begin(now());
                while reader.fill(&mut page).is_ok() && !page.is_empty() {
                    for record in layout.records(&page, 0) {
                        assert!(std::mem::replace(&mut time, record.time) <= record.time);
                        analysis.feed(&record);
                    }
                }
            }
        }
    }
    reader.finish();
    let plain = |caveat: &String| !caveat.contains(char::is_control);
    assert!(reader.take_caveats().iter().all(plain));
    analysis.report();
});
