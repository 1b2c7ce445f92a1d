// SPDX-License-Identifier: GPL-2.0

use super::*;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicBool;

const LENGTH: u64 = SLOTS.0 as u64;

fn small() -> RingFile {
    RingFile::create(0, &Owner::default()).unwrap()
}

/// Opens the ring as another process would.
fn reopen(file: &RingFile) -> RingFile {
    let link = format!("/proc/self/fd/{}", file.as_fd().as_raw_fd());
    RingFile::open(File::options().read(true).write(true).open(link).unwrap()).unwrap()
}

/// Writes an event of which every word is `value`.
fn put(ring: &Ring, thread: u32, value: u64) -> bool {
    let fields = [value.to_ne_bytes(); FIELD_WORDS];
    ring.write((0, thread), value, 0, 0, fields.as_flattened())
}

fn round(cursor: &mut Cursor, file: &RingFile) -> Vec<u64> {
    cursor.begin(file.ring()).unwrap();
    let entries = std::iter::from_fn(|| cursor.read(file));
    entries.map(|entry| entry.time).collect()
}

/// Takes a slot as a writer does that then stalls.
fn stall(ring: &Ring) -> u64 {
    let number = ring.head(0).unwrap().fetch_add(1, SeqCst);
    ring.slot(0, number).unwrap().stamp.fetch_or(BUSY, SeqCst);
    number
}

#[test]
fn each_event_of_racing_threads_is_read_whole_or_counted() {
    const EACH: u64 = 200_000;
    let (file, done) = (small(), AtomicBool::new(false));
    let ring = file.ring();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let (mut cursor, mut latest, mut seen) = (Cursor::new(0, 0), [0; 4], 0);
            let mut more = true;
            while std::mem::replace(&mut more, !done.load(SeqCst)) || more {
                cursor.begin(ring).unwrap();
                while let Some(entry) = cursor.read(&file) {
                    assert_eq!(entry.fields, [entry.time.to_ne_bytes(); FIELD_WORDS]);
                    let latest = &mut latest[entry.thread as usize];
                    assert!(std::mem::replace(latest, entry.time) < entry.time);
                    seen += 1;
                }
            }
            cursor.finish(false);
            (seen, cursor.lost)
        });
        let write = |thread| move || (1..=EACH).filter(|&n| put(ring, thread, n)).count();
        let writers = [0, 1, 2, 3].map(|thread| scope.spawn(write(thread)));
        writers.into_iter().for_each(|w| drop(w.join()));
        done.store(true, SeqCst);
        let (seen, lost) = reader.join().unwrap();
        assert!(seen > 0);
        assert_eq!(seen + lost, 4 * EACH);
    });
}

#[test]
fn a_slow_reader_gets_the_latest_lap_and_counts_the_rest() {
    let (file, mut cursor) = (small(), Cursor::new(0, 0));
    (0..1000).for_each(|n| _ = put(file.ring(), 1, n));
    let kept = Vec::from_iter(1000 - LENGTH..1000);
    assert_eq!(round(&mut cursor, &file), kept);
    assert_eq!(cursor.lost, 1000 - LENGTH);
}

#[test]
fn a_stalled_writer_holds_up_neither_writers_nor_readers() {
    let (file, mut cursor) = (small(), Cursor::new(0, 0));
    let ring = file.ring();
    let (resumes, _killed) = (stall(ring), stall(ring));
    put(ring, 2, 7);
    assert_eq!(round(&mut cursor, &file), [7]);
    let slot = ring.slot(0, resumes).unwrap();
    slot.time.store(5, SeqCst);
    slot.stamp.store(stamp(resumes), SeqCst);
    assert_eq!((round(&mut cursor, &file), cursor.lost), (vec![5], 0));

    // The event that comes to the other slot a lap later is lost as well.
    (0..LENGTH).for_each(|n| _ = put(ring, 2, n));
    assert_eq!(round(&mut cursor, &file).len() as u64, LENGTH - 1);
    cursor.finish(false);
    assert_eq!(cursor.lost, 2);
}

#[test]
fn reading_allocates_no_page_that_the_writer_did_not() {
    let writer = RingFile::create(1 << 20, &Owner::default()).unwrap();
    let file = File::from(writer.as_fd().try_clone_to_owned().unwrap());
    let blocks = || file.metadata().unwrap().blocks();
    let (reader, before) = (reopen(&writer), blocks());
    let capacity = reader.ring().capacity();
    for lane in 0..LANES {
        writer.ring().head(lane).unwrap().store(capacity, SeqCst);
        let mut cursor = Cursor::new(lane, 0);
        assert_eq!(round(&mut cursor, &reader), [0; 0]);
        cursor.finish(false);
        assert_eq!(cursor.lost, capacity);
    }
    assert_eq!(reader.device_name(MAX_DEVICES as u16 - 1), b"");
    assert_eq!(blocks(), before);
}

#[test]
fn devices_keep_their_numbers_until_there_is_no_room() {
    let file = small();
    let name = |text: &str| std::array::from_fn(|n| *text.as_bytes().get(n).unwrap_or(&0));
    let long = "x".repeat(63);
    for _ in 0..2 {
        for (number, text) in (0..).zip(["mlx5_10", "mlx5_100", "mlx5_1000", &long]) {
            assert_eq!(file.ring().device(&name(text)), Some(number));
            assert_eq!(file.device_name(number), text.as_bytes());
        }
    }
    let added = (0..1000).filter_map(|n| file.ring().device(&name(&format!("d{n}"))));
    assert_eq!(added.count(), MAX_DEVICES - 4);
}

#[test]
fn events_are_enabled_while_a_reader_wants_them() {
    let writer = small();
    let enabled = || writer.ring().enabled().load(SeqCst) as u32;
    let (first, second) = (reopen(&writer), reopen(&writer));
    writer.ring().pin(0b1000);
    first.subscribe(0b011).unwrap();
    second.subscribe(0b110).unwrap();
    first.unsubscribe();
    assert_eq!(enabled(), 0b1110);

    // This one is killed. The writer notices after a lap during which nobody looked.
    second.ring().beat();
    drop(second);
    let idle = (1..=2 * LENGTH).filter(|&n| put(writer.ring(), 1, n));
    assert_eq!(Vec::from_iter(idle), [2 * LENGTH]);
    writer.sweep();
    assert_eq!(enabled(), 0b1000);

    assert!(first.has_writer());
    drop(writer);
    assert!(!first.has_writer());
}

#[test]
fn history_is_kept_until_events_come_fast() {
    let writer = small();
    let ring = writer.ring();
    ring.keep_while_unhurried();
    let mut time = 0;
    for (pause, kept) in [(1_000_000, ALL), (1000, 0), (1_000_000, 0)] {
        for _ in 0..1000 {
            time += pause;
            if ring.write((0, 1), time, 0, 0, &[]) {
                writer.sweep();
            }
        }
        let enabled = ring.enabled().load(SeqCst) as u32;
        assert_eq!((enabled, ring.unbroken()), (kept, kept));
    }
}

#[test]
fn a_hurry_ends_the_history_before_the_reader_has_come() {
    let writer = small();
    let ring = writer.ring();
    ring.open_offer(0b10);
    ring.keep_while_unhurried();
    for time in 1_000_000_000..1_000_001_000 {
        if ring.write((0, 1), time, 0, 0, &[]) {
            writer.sweep();
        }
    }
    assert_eq!(ring.enabled().load(SeqCst) as u32, 0b10);
}

#[test]
fn nobody_can_change_the_size() {
    let ring = small();
    let file = File::from(ring.as_fd().try_clone_to_owned().unwrap());
    assert!(file.set_len(0).is_err() && file.set_len(1 << 30).is_err());
}
