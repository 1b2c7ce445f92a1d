// SPDX-License-Identifier: GPL-2.0

//! Reads rings that this process writes, as it would another's.

use rdma_trace_host::sample::{Device, QueuePair, Sample};
use rdma_trace_programs::{formats, is_listening, Found, JobId, Programs, Reader, Want};
use rdma_trace_verbs::events::{Event, Lost, PostRecv, QpCreate, QpDestroy};
use rdma_trace_verbs::now;
use rdma_trace_verbs::ring::{offer, Owner, RingFile};
use rustix::fs::{memfd_create, MemfdFlags};
use rustix::fs::{utimensat, AtFlags, Timestamps, CWD};
use rustix::net::{self, SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use std::fs::File;
use std::io::{IoSlice, Write};
use std::mem::{offset_of, MaybeUninit};
use std::net::{TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use trace_dat::{Layout, Pages, HEADER_PAGE};

/// A scan finds the rings of all tests, so they run one at a time.
static SERIAL: Mutex<()> = Mutex::new(());

fn layout() -> Layout {
    Layout::parse(HEADER_PAGE).unwrap()
}

/// A reader of `lost` events, which have one field.
fn reader() -> Reader {
    let mut reader = Reader::new(layout(), |format| {
        (format.name == "rdma_verbs_lost").then_some((77, Want::All))
    });
    reader.sample(&Sample {
        devices: named("soft0"),
        ..Sample::default()
    });
    reader
}

fn ring(clock_offset: i64) -> RingFile {
    let owner = Owner {
        pid: std::process::id(),
        comm: *b"rank\x1b[2J\0\0\0\0\0\0\0\0",
        created: now().saturating_add_signed(clock_offset),
        clock_offset,
    };
    RingFile::create(0, &owner).unwrap()
}

fn device(file: &RingFile, name: &str) -> u16 {
    let name = std::array::from_fn(|n| *name.as_bytes().get(n).unwrap_or(&0));
    file.ring().device(&name).unwrap()
}

fn put(file: &RingFile, lane: usize, time: u64, count: u64) {
    let (thread, fields) = ((lane, std::process::id()), count.to_ne_bytes());
    (file.ring()).write(thread, time, device(file, "soft0"), Lost::ID, &fields);
}

fn found(file: impl AsFd) -> Found {
    Found {
        file: file.as_fd().try_clone_to_owned().unwrap(),
        pid: std::process::id(),
        offered: true,
    }
}

/// The count of each event in the round that has begun, with the events missed before it.
fn read(reader: &mut Reader) -> Vec<(u64, u64)> {
    let format = formats().nth(Lost::ID).unwrap();
    let field = |name| format.field(name).unwrap();
    let (mut page, mut events) = (Vec::new(), Vec::new());
    loop {
        reader.fill(&mut page).unwrap();
        if page.is_empty() {
            return events;
        }
        for record in layout().records(&page, 0) {
            assert_eq!(field("dev_name").text(record.data), b"soft0");
            let thread = format.pid.signed(record.data) as u32;
            assert_eq!((record.id(), thread), (77, std::process::id()));
            events.push((field("count").unsigned(record.data), record.missed));
        }
    }
}

/// Runs rounds until there are caveats.
fn next_caveats(programs: &mut Programs) -> Vec<String> {
    let started = Instant::now();
    loop {
        programs.begin(now());
        let caveats = programs.reader.take_caveats();
        if !caveats.is_empty() {
            return Vec::from_iter(caveats);
        }
        assert!(started.elapsed() < Duration::from_secs(60), "no caveat");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn socket_in(directory: &Path) -> PathBuf {
    let mut entries = directory.read_dir().unwrap();
    entries.next().unwrap().unwrap().path()
}

#[test]
fn lanes_and_programs_are_merged_by_the_hosts_clock() {
    let _serial = SERIAL.lock();
    let (mut reader, ahead) = (reader(), 1 << 50);
    let (first, second) = (ring(0), ring(ahead));
    for ring in [&first, &second, &first] {
        reader.add(found(ring));
    }
    put(&first, 0, 100, 1);
    put(&first, 0, 400, 4);
    put(&first, 0, 600, 6);
    put(&first, 3, 300, 3);
    put(&second, 0, ahead as u64 + 200, 2);
    first.ring().write((0, 42), 250, 0, PostRecv::ID, &[]);
    reader.begin(500);
    assert_eq!(read(&mut reader), [(1, 0), (2, 0), (3, 0), (4, 0)]);
    reader.begin(now());
    assert_eq!(read(&mut reader), [(6, 0)]);
    assert!(reader.take_caveats().is_empty());
}

#[test]
fn a_program_that_is_gone_before_it_is_read_leaves_its_events_and_its_losses() {
    let _serial = SERIAL.lock();
    let directory = tempfile::tempdir().unwrap();
    let mut programs = Programs::start(reader(), directory.path(), None);
    assert!(is_listening(directory.path()));
    let writer = ring(0);
    offer(&writer, directory.path());
    let capacity = writer.ring().capacity();
    (0..capacity + 5).for_each(|n| put(&writer, 0, now(), n));
    drop(writer);

    programs.begin(now());
    let events = read(&mut programs.reader);
    assert_eq!((events.len() as u64, events[0]), (capacity, (5, 5)));
    programs.begin(now());
    assert_eq!(programs.reader.lost(), 5);
    assert_eq!(programs.reader.comms()[&std::process::id()], "rank?[2J");
    assert!(programs.reader.take_caveats().is_empty());
    drop(programs);
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_reader_of_a_job_is_offered_only_that_job_s_rings() {
    let _serial = SERIAL.lock();
    let (directory, job) = (tempfile::tempdir().unwrap(), JobId::random());
    let mut programs = Programs::start(reader(), directory.path(), Some(job));
    let mut events_of_a_new_program = || {
        let writer = ring(0);
        offer(&writer, directory.path());
        put(&writer, 0, now(), 7);
        drop(writer);
        programs.begin(now());
        let events = read(&mut programs.reader).len();
        (is_listening(directory.path()), events)
    };
    assert_eq!(events_of_a_new_program(), (false, 0));
    for job in [job, JobId::random()] {
        let (name, value) = job.variable();
        std::env::set_var(name, value);
        assert_eq!(events_of_a_new_program(), (true, 1));
    }
    assert_eq!(programs.processes(), Some(&[std::process::id()].into()));
}

#[test]
fn programs_that_made_no_offer_are_found() {
    let _serial = SERIAL.lock();
    let unheard = || {
        let writer = ring(0);
        offer(&writer, "/nonexistent".as_ref());
        put(&writer, 0, now(), 1);
        writer
    };
    let (directory, early) = (tempfile::tempdir().unwrap(), unheard());
    let mut programs = Programs::start(reader(), directory.path(), None);
    put(&early, 0, now(), 2);
    programs.begin(now());
    assert_eq!(read(&mut programs.reader), [(2, 0)]);
    assert!(programs.reader.take_caveats().is_empty());

    // The first round notices that it has ended, and the second lets go of it.
    drop(early);
    (0..2).for_each(|_| programs.begin(u64::MAX));
    let _late = unheard();
    let caveats = next_caveats(&mut programs);
    assert!(matches!(&caveats[..], [one] if one.contains("first verbs of rank?[2J[")));
}

#[test]
fn a_file_that_is_not_a_sealed_ring_of_this_version_is_refused() {
    let _serial = SERIAL.lock();
    let real = ring(0);
    let file = File::from(found(&real).file);
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    let unsealed = File::from(memfd_create("rdma-trace", MemfdFlags::ALLOW_SEALING).unwrap());
    unsealed.write_all_at(&bytes, 0).unwrap();
    file.write_all_at(b"other", 0).unwrap();
    for file in [unsealed, file].map(OwnedFd::from) {
        let mut reader = reader();
        reader.add(found(file));
        let caveat = reader.take_caveats().pop_first().unwrap();
        assert!(caveat.contains("damaged, or is from another version"));
    }
}

#[test]
fn any_word_can_be_damaged() {
    let _serial = SERIAL.lock();
    let (mut page, mut noticed) = (Vec::new(), 0);
    // The header's numbers, the first device's name, and the first slots.
    let first_slot = rdma_trace_verbs::ring::Ring::size(0) as u64 / 8;
    for word in (0..170).chain(first_slot..first_slot + 30) {
        for value in [0, 1, 1 << 63, u64::MAX - 1, u64::MAX] {
            let (writer, mut reader) = (ring(0), reader());
            let file = File::from(found(&writer).file);
            reader.add(found(&writer));
            for _ in 0..2 {
                (0..3).for_each(|n| put(&writer, 0, now(), n));
                file.write_all_at(&value.to_ne_bytes(), 8 * word).unwrap();
                reader.begin(now());
                while reader.fill(&mut page).is_ok() && !page.is_empty() {
                    assert!(layout().records(&page, 0).all(|r| r.time <= now()));
                }
                file.write_all_at(&[0; 8], 8 * word).unwrap();
            }
            reader.finish();
            noticed += usize::from(reader.lost() > 0 || !reader.take_caveats().is_empty());
        }
    }
    assert!(noticed > 50, "{noticed}");
}

#[test]
fn a_reader_whose_socket_is_removed_says_so_and_listens_again() {
    let _serial = SERIAL.lock();
    let directory = tempfile::tempdir().unwrap();
    let mut programs = Programs::start(reader(), directory.path(), None);
    std::fs::remove_file(socket_in(directory.path())).unwrap();
    assert!(next_caveats(&mut programs)[0].contains("was removed"));
    let writer = ring(0);
    offer(&writer, directory.path());
    put(&writer, 0, now(), 1);
    drop(writer);
    programs.begin(now());
    assert_eq!(read(&mut programs.reader), [(1, 0)]);
}

#[test]
fn a_stopped_reader_is_given_no_rings_and_counts_the_programs() {
    let _serial = SERIAL.lock();
    let directory = tempfile::tempdir().unwrap();
    let mut programs = Programs::start(reader(), directory.path(), None);
    let is_offered = || {
        let writer = ring(0);
        offer(&writer, directory.path());
        writer
            .ring()
            .enabled()
            .load(std::sync::atomic::Ordering::Relaxed)
            != 0
    };
    let long_ago = Timestamps {
        last_access: Default::default(),
        last_modification: Default::default(),
    };
    utimensat(
        CWD,
        socket_in(directory.path()),
        &long_ago,
        AtFlags::empty(),
    )
    .unwrap();
    assert_eq!([is_offered(), is_offered(), is_offered()], [false; 3]);
    let caveats = next_caveats(&mut programs);
    assert!(caveats[0].contains("3 programs") && caveats[0].contains("stopped"));

    std::thread::sleep(rdma_trace_verbs::ring::MAX_ABSENCE / 10);
    programs.begin(now());
    assert!(is_offered());
}

#[test]
fn a_file_that_is_slow_to_close_does_not_hold_up_the_reader() {
    let _serial = SERIAL.lock();
    let directory = tempfile::tempdir().unwrap();
    let mut programs = Programs::start(reader(), directory.path(), None);
    // Closing this waits until `server` is dropped, as nothing reads what it has to send.
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut slow = TcpStream::connect(server.local_addr().unwrap()).unwrap();
    net::sockopt::set_socket_linger(&slow, Some(Duration::from_secs(120))).unwrap();
    slow.set_nonblocking(true).unwrap();
    while slow.write(&[0; 1 << 16]).is_ok() {}

    let connection = UnixStream::connect(socket_in(directory.path())).unwrap();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (files, mut control) = ([slow.as_fd()], SendAncillaryBuffer::new(&mut space));
    control.push(SendAncillaryMessage::ScmRights(&files));
    let byte = [IoSlice::new(&[0])];
    net::sendmsg(&connection, &byte, &mut control, SendFlags::empty()).unwrap();
    drop(slow);

    let (writer, started) = (ring(0), Instant::now());
    offer(&writer, directory.path());
    put(&writer, 0, now(), 1);
    programs.begin(now());
    assert_eq!(read(&mut programs.reader), [(1, 0)]);
    assert!(started.elapsed() < Duration::from_secs(120));
}

/// Another program, which ends when it is waited for.
fn other_program() -> Child {
    Command::new("cat").stdin(Stdio::piped()).spawn().unwrap()
}

/// A reader of all events on a host whose one device has these queue pairs.
fn reader_with(qps: &[(u32, &str, &str, Option<u32>)]) -> Reader {
    let mut reader = Reader::new(layout(), |format| Some((format.id, Want::All)));
    let described = |&(qpn, qp_type, owner, pid): &(u32, &str, &str, _)| QueuePair {
        device: "real0".into(),
        qpn,
        qp_type: qp_type.into(),
        owner: owner.into(),
        pid,
        ..QueuePair::default()
    };
    reader.sample(&Sample {
        format: 2,
        devices: named("real0"),
        qps: qps.iter().map(described).collect(),
        ..Sample::default()
    });
    reader
}

fn named(name: &str) -> Option<Vec<Device>> {
    let name = name.into();
    Some(vec![Device {
        name,
        ..Device::default()
    }])
}

/// Writes the event `id`, whose first field is this queue pair, with `pid` as its thread and process.
fn name_qp(writer: &RingFile, id: usize, (name, qpn): (&str, u32), pid: u32) {
    let mut fields = [0; size_of::<QpCreate>()];
    fields[..4].copy_from_slice(&qpn.to_ne_bytes());
    fields[offset_of!(QpCreate, pid)..][..4].copy_from_slice(&pid.to_ne_bytes());
    (writer.ring()).write((0, pid), now(), device(writer, name), id, &fields);
}

/// This field of each `qp_create` of a round.
fn created(reader: &mut Reader, field: &str) -> Vec<u32> {
    let format = formats().nth(QpCreate::ID).unwrap();
    let field = format.field(field).unwrap_or(&format.pid);
    let (mut page, mut values) = (Vec::new(), Vec::new());
    reader.begin(now());
    while reader.fill(&mut page).is_ok() && !page.is_empty() {
        let records = layout().records(&page, 0);
        let records = records.filter(|record| record.id() == QpCreate::ID);
        values.extend(records.map(|record| field.unsigned(record.data) as u32));
    }
    values
}

#[test]
fn a_ring_counts_only_for_its_own_process_s_queue_pairs() {
    let _serial = SERIAL.lock();
    let (mut other, own) = (other_program(), std::process::id());
    let mut reader = reader_with(&[
        (1, "GSI", "ib_core", None),
        (10, "RC", "rpcrdma", None),
        (11, "RC", "cat", Some(other.id())),
        (12, "RC", "rings", Some(own)),
        (13, "XRC_TGT", "cat", Some(other.id())),
    ]);
    let writer = ring(0);
    reader.add(found(&writer));
    for qpn in [1, 10, 11, 12, 13, 14] {
        name_qp(&writer, QpDestroy::ID, ("real0", qpn), own);
        name_qp(&writer, QpCreate::ID, ("real0", qpn), own);
    }
    assert_eq!(created(&mut reader, "lqpn"), [12, 13, 14]);
    assert_eq!(reader.lost(), 6);
    let caveats = Vec::from_iter(reader.take_caveats());
    assert!(matches!(&caveats[..], [one] if one.contains("QP real0/1, which is not its own")));

    // Neither name of a renamed device leads to the other's queue pair.
    reader.sample(&Sample {
        devices: named("real1"),
        ..Sample::default()
    });
    for place in [("real0", 11), ("real1", 11), ("real0", 15)] {
        name_qp(&writer, QpCreate::ID, place, own);
    }
    assert_eq!(created(&mut reader, "lqpn"), [15]);

    // The number is free once that program has ended, though no sample says so yet.
    other.wait().unwrap();
    reader.begin(u64::MAX);
    name_qp(&writer, QpCreate::ID, ("real0", 11), own);
    assert_eq!(created(&mut reader, "lqpn"), [11]);
}

#[test]
fn a_ring_cannot_name_another_process_or_invent_a_device() {
    let _serial = SERIAL.lock();
    let (mut other, parent) = (other_program(), std::os::unix::process::parent_id());
    let (mut reader, writer) = (reader_with(&[]), ring(0));
    // The ring is taken for that of a process which the reader did not start.
    reader.add(Found {
        pid: parent,
        ..found(&writer)
    });
    for field in ["pid", "common_pid"] {
        for pid in [other.id(), 0] {
            name_qp(&writer, QpCreate::ID, ("real0", 20), pid);
        }
        assert_eq!(created(&mut reader, field), [parent; 2]);
    }
    for name in ["made-up\x1b", "", "real0/..", "real0"] {
        name_qp(&writer, QpCreate::ID, (name, name.len() as u32), parent);
    }
    assert_eq!((created(&mut reader, "lqpn"), reader.lost()), (vec![5], 3));
    let caveat = reader.take_caveats().pop_first().unwrap();
    let expected = format!("[{parent}] wrote events about the device \"made-up\\x1b\"");
    assert!(caveat.contains(&expected), "{caveat}");
    other.wait().unwrap();
}
