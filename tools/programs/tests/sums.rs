// SPDX-License-Identifier: GPL-2.0

//! Reads the flows of a ring that this process writes, at times of the test's choosing.

use rdma_trace_host::sample::{Device, Sample};
use rdma_trace_programs::{formats, is_sum, Found, Reader, Want};
use rdma_trace_verbs::events::PostSend;
use rdma_trace_verbs::now;
use rdma_trace_verbs::ring::{self, Log, Owner, Request, RingFile, SLOW, SUMS, UNSUMMED};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::Relaxed;
use trace_dat::{Format, Layout, Pages, HEADER_PAGE};

const LANE_BYTES: usize = 128 << 10;

fn layout() -> Layout {
    Layout::parse(HEADER_PAGE).unwrap()
}

/// A ring that keeps its history.
fn writer() -> RingFile {
    let writer = RingFile::create(LANE_BYTES, &Owner::default()).unwrap();
    writer.ring().pin(ring::ALL);
    ring::offer(&writer, "/nonexistent".as_ref());
    writer
}

fn flow(writer: &RingFile, lqpn: u32, time: u64) -> Log<'_> {
    let name = std::array::from_fn(|n| *b"soft0".get(n).unwrap_or(&0));
    let source = (0, writer.ring().device(&name).unwrap(), lqpn);
    let place = writer.ring().open_flow(source, 16, time).unwrap();
    writer.ring().log(place).unwrap()
}

fn post(log: Log, seq: u64, time: u64) {
    let send = PostSend {
        seq,
        wr_id: seq,
        ..PostSend::default()
    };
    log.add(log.reserve(1).unwrap(), &Request::new(&send, time, None));
    log.flow.posts.add(1, 64, time);
}

/// A reader that comes after the ring was made.
fn attach(writer: &RingFile, wants: fn(&Format) -> bool) -> Reader {
    let mut reader = Reader::new(layout(), |own| wants(own).then_some((own.id, Want::All)));
    let devices = Some(vec![Device {
        name: "soft0".into(),
        ..Device::default()
    }]);
    reader.sample(&Sample {
        devices,
        ..Sample::default()
    });
    reader.add(Found {
        file: writer.as_fd().try_clone_to_owned().unwrap(),
        pid: std::process::id(),
        offered: false,
    });
    reader
}

/// The events of a round, each as its name, its count, and its time less any age.
fn round(reader: &mut Reader, until: u64) -> Vec<(String, u64, u64)> {
    let (formats, mut page, mut events) = (Vec::from_iter(formats()), Vec::new(), Vec::new());
    reader.begin(until);
    while reader.fill(&mut page).is_ok() && !page.is_empty() {
        for record in layout().records(&page, 0) {
            let format = &formats[record.id()];
            let field = |name| {
                format
                    .field(name)
                    .map_or(0, |own| own.unsigned(record.data))
            };
            let name = format.name.replace("rdma_verbs_summed_", "");
            events.push((
                name,
                field("count"),
                record.time.saturating_sub(field("age_ns")),
            ));
        }
    }
    events
}

#[test]
fn only_readers_of_sums_allow_them() {
    let writer = writer();
    let said = || writer.ring().enabled().load(Relaxed) as u32 & (SUMS | UNSUMMED);
    let _light = attach(&writer, |format| format.name.ends_with("qp_create"));
    assert_eq!(said(), 0);
    let _brief = attach(&writer, |_| true);
    assert_eq!(said(), SUMS);
    let full = attach(&writer, |format| !is_sum(format));
    assert_eq!(said(), SUMS | UNSUMMED);
    drop(full);
    assert_eq!(said(), SUMS);
}

#[test]
fn a_late_reader_counts_nothing_earlier_but_learns_what_waits_and_since_when() {
    let (writer, posted) = (writer(), now() - 3 * SLOW);
    let log = flow(&writer, 5, posted);
    log.flow.receives.add(1000, 64, posted - 1000);
    (0..3).for_each(|seq| post(log, seq, posted + seq));

    let mut reader = attach(&writer, |_| true);
    assert_eq!(round(&mut reader, now()), [("wait".into(), 3, posted)]);
    assert_eq!(round(&mut reader, now()), []);

    let mut recalling = attach(&writer, |_| true);
    recalling.recall_outstanding();
    let expected = [
        ("receives", u32::MAX.into(), posted - 1000),
        ("posts", 0, posted + 2),
        ("wait", 3, posted),
    ];
    assert_eq!(
        round(&mut recalling, now()),
        expected.map(|(a, b, c)| (a.into(), b, c))
    );

    // Completions go unseen while no reader is left.
    writer.ring().end_flows();
    assert_eq!(round(&mut reader, now()), [("wait".into(), 0, 0)]);
}

#[test]
fn a_time_beyond_the_round_is_given_again_in_the_next() {
    let writer = writer();
    let (mut reader, log, time) = (attach(&writer, |_| true), flow(&writer, 5, 0), now());
    log.flow.receives.add(7, 64, time);
    assert_eq!(
        round(&mut reader, time - 10),
        [("receives".into(), 7, time - 10)]
    );
    assert_eq!(round(&mut reader, now()), [("receives".into(), 0, time)]);
}

#[test]
fn totals_that_were_replaced_unread_are_counted_as_lost() {
    let writer = writer();
    let (mut reader, old) = (attach(&writer, |_| true), flow(&writer, 5, 0));
    old.flow.receives.add(10, 0, 1);
    round(&mut reader, now());
    old.flow.receives.add(32, 0, 2);
    old.flow.closed.store(3, Relaxed);
    assert!(!std::ptr::eq(flow(&writer, 6, 4).flow, old.flow));
    let new = flow(&writer, 7, u64::MAX);
    assert!(std::ptr::eq(new.flow, old.flow));
    new.flow.receives.add(1, 0, now());
    let counts = Vec::from_iter(round(&mut reader, now()).iter().map(|event| event.1));
    assert_eq!((counts, reader.lost()), (vec![1], 32));
}

#[test]
fn any_contents_of_the_flows_give_a_bounded_round() {
    let writer = writer();
    let mut reader = attach(&writer, |_| true);
    let flows = Vec::from_iter((0..16).map(|lqpn| flow(&writer, lqpn, 0))).len();
    let file = std::fs::File::from(writer.as_fd().try_clone_to_owned().unwrap());
    let (size, mut seed, mut events) = (file.metadata().unwrap().len(), 1u64, 0);
    let start = size - 320_000;
    for _ in 0..50 {
        let mut word = || {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            [0, 2, 63, seed >> 52, seed, !1, !0][(seed >> 33) as usize % 7].to_ne_bytes()
        };
        let bytes = Vec::from_iter((start..size).step_by(8).flat_map(|_| word()));
        file.write_all_at(&bytes, start).unwrap();
        let count = round(&mut reader, now()).len();
        assert!(count <= flows * (ring::BUCKETS + 8));
        events += count;
    }
    assert!(events > 0);
}

#[test]
fn a_send_that_is_held_for_many_laps_blocks_no_other_and_is_still_found() {
    let writer = writer();
    let log = flow(&writer, 5, 0);
    post(log, 0, 1);
    let reserved = log.reserve(1).unwrap();
    for seq in 2..1000 {
        post(log, seq, 1);
        let found = log.find(seq, false).unwrap();
        assert!(found.take(0));
        log.retire_before(&found);
    }
    let late = PostSend {
        seq: 1,
        wr_id: 1,
        ..PostSend::default()
    };
    log.add(reserved, &Request::new(&late, 1, None));
    assert_eq!(
        [0, 1, 2].map(|id| log.find(id, false).map(|own| own.seq())),
        [Some(0), Some(1), None]
    );
}
