// SPDX-License-Identifier: GPL-2.0

//! What one user's programs can take from another's. The rings are this process's, under other ids.

use super::*;
use rdma_trace_verbs::events::PostSend;
use rdma_trace_verbs::ring::{Owner, RingFile};
use std::os::fd::AsFd;
use trace_dat::HEADER_PAGE;

fn reader() -> Reader {
    let layout = Layout::parse(HEADER_PAGE).unwrap();
    Reader::new(layout, |format| Some((format.id, Want::All)))
}

fn add(reader: &mut Reader, user: u32, writer: &RingFile, offered: bool) {
    let found = Found {
        file: writer.as_fd().try_clone_to_owned().unwrap(),
        pid: std::process::id(),
        offered: true,
    };
    let mut program = reader.open(found).unwrap();
    program.process.user = user;
    reader.insert(program, offered);
}

fn program(reader: &mut Reader, user: u32) -> RingFile {
    let writer = RingFile::create(1 << 20, &Owner::default()).unwrap();
    add(reader, user, &writer, true);
    writer
}

fn put(writer: &RingFile, count: u64) {
    let fields = count.to_ne_bytes();
    (writer.ring()).write((0, 0), now(), u16::MAX, Lost::ID, &fields);
}

/// The count in each event of a round, with the events that were missed before it.
fn round(reader: &mut Reader) -> Vec<(u64, u64)> {
    let format = formats().nth(Lost::ID).unwrap();
    let (mut page, mut events) = (Vec::new(), Vec::new());
    reader.begin(now());
    while reader.fill(&mut page).is_ok() && !page.is_empty() {
        let count = |data| format.field("count").unwrap().unsigned(data);
        let records = reader.layout.records(&page, 0);
        events.extend(records.map(|record| (count(record.data), record.missed)));
    }
    events
}

#[test]
fn the_user_with_the_most_programs_makes_room_for_another() {
    let mut reader = reader();
    reader.max_programs = 4;
    let writers = [1, 1, 1, 1, 1, 2, 2, 2].map(|user| program(&mut reader, user));
    (0..).zip(&writers).for_each(|(n, writer)| put(writer, n));
    assert_eq!(round(&mut reader), [(0, 2), (1, 0), (5, 0), (6, 0)]);
    let caveats = Vec::from_iter(reader.take_caveats());
    assert!(caveats[0].contains("1 program of user 2"), "{caveats:?}");
    assert!(caveats[1].contains("3 programs of user 1"), "{caveats:?}");
    assert_eq!(writers[3].ring().enabled().load(Relaxed) as u32, 0);
}

#[test]
fn a_user_who_has_no_time_left_loses_only_their_own_events_and_that_is_told() {
    let mut reader = reader();
    reader.budget.share = 0.0;
    let (greedy, modest) = (program(&mut reader, 1), program(&mut reader, 2));
    // The first of its slots are charged with a long wait for the kernel.
    reader.inventory.waited = Duration::from_secs(1);
    (0..2000).for_each(|_| put(&greedy, 1));
    let events = round(&mut reader);
    let read = events.iter().filter(|event| event.0 == 1).count() as u64;
    let missed = events.iter().map(|event| event.1).sum::<u64>();
    assert!(read <= CHARGE_INTERVAL);
    assert_eq!((read + missed, reader.lost()), (2000, missed));

    put(&greedy, 1);
    put(&modest, 2);
    assert_eq!(round(&mut reader), [(2, 1)]);
    put(&greedy, 1);
    assert_eq!(round(&mut reader), [(0, 1)]);
    let caveats = Vec::from_iter(reader.take_caveats());
    assert!(matches!(&caveats[..], [one] if one.contains("programs of user 1 wrote")));
}

#[test]
fn a_user_s_programs_share_the_history_that_is_searched() {
    let mut reader = reader();
    let writers = Vec::from_iter([1; 128].into_iter().chain([2]).map(|user| {
        let writer = RingFile::create(2 << 20, &Owner::default()).unwrap();
        writer.ring().pin(ring::ALL);
        add(&mut reader, user, &writer, false);
        writer
    }));
    // Each of these has one send, further back than a 128th of the limit.
    let mut send = [0; size_of::<PostSend>()];
    send[std::mem::offset_of!(PostSend, signaled)] = 1;
    for writer in &writers[127..] {
        writer.ring().write((0, 0), 1, 0, PostSend::ID, &send);
        for _ in 0..MAX_RECALLED / 128 {
            (writer.ring()).write((0, 0), 2, 0, rdma_trace_verbs::events::PostRecv::ID, &[]);
        }
    }
    reader.recall_outstanding();
    reader.begin(now());
    let recalled = reader.heap.iter().map(|next| next.0 .1);
    assert_eq!(Vec::from_iter(recalled), [128]);
}
