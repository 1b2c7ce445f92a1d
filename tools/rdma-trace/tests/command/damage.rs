// SPDX-License-Identifier: GPL-2.0

//! Damage is never a verdict: no page of a sound recording can be zeroed, dropped or repeated so
//! that a fault appears, or so that missing events pass for health.

use crate::RECORDINGS;
use rdma_trace_analysis::{Analysis, Mode, Report, Settings, Verdict};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use trace_dat::{Header, Layout, Recording, Writer};

const PAGE: usize = 4096;
/// A build with no optimisation damages only one page in this many.
const STRIDE: usize = if cfg!(debug_assertions) { 7 } else { 1 };

fn open(bytes: &[u8]) -> Option<Recording> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Recording::from_file(file).ok()
}

/// None if the file is refused.
fn report(bytes: &[u8]) -> Option<Report> {
    let settings = Settings {
        max_connections: 10_000,
        stall_after: Settings::DEFAULT_STALL_AFTER,
        mode: Mode::Health,
    };
    let mut recording = open(bytes)?;
    let mut analysis = Analysis::new(&recording.formats, settings);
    let ending = recording.read(|record| {
        analysis.feed(&record);
        Ok(())
    });
    let ending = ending.ok()?;
    analysis.finish(ending.lost, ending.defect, ending.gap);
    Some(analysis.report())
}

/// Where the table of CPUs is, and its entries: an offset and a size.
fn table(bytes: &[u8]) -> (usize, Vec<[usize; 2]>) {
    let find = |label: &[u8]| bytes.windows(label.len()).position(|w| w == label).unwrap();
    let (at, cpus) = (find(b"flyrecord\0") + 10, bytes[find(b"options  \0") - 4]);
    let number = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize;
    let entry = |cpu: usize| [0, 8].map(|part| number(at + 16 * cpu + part));
    (at, (0..cpus.into()).map(entry).collect())
}

/// The recording as this release writes it.
fn rewritten(bytes: &[u8]) -> Vec<u8> {
    let (old, cpus) = (open(bytes).unwrap(), table(bytes).1);
    assert_eq!(Layout::parse(&old.header_page).unwrap().size(), PAGE);
    let header = Header {
        header_page: &old.header_page,
        header_event: &old.header_event,
        formats: &old.formats,
        cpus: cpus.len() as u32,
        uname: "",
        wall_offset: old.wall_offset,
    };
    let (mut file, mut new) = (tempfile::tempfile().unwrap(), Vec::new());
    let mut writer = Writer::new(file.try_clone().unwrap(), &header).unwrap();
    for (cpu, [start, size]) in (0..).zip(cpus) {
        for page in bytes[start..][..size].chunks(PAGE) {
            writer.append(cpu, &mut page.to_vec()).unwrap();
        }
    }
    writer.finish(b"").unwrap();
    file.rewind().unwrap();
    file.read_to_end(&mut new).unwrap();
    new
}

#[derive(Clone, Copy, Debug)]
enum Damage {
    Zeroed,
    Dropped,
    Repeated,
    CopiedOverNext,
    /// With a table that agrees, so that only the count of events can show it.
    DroppedAndUnlisted,
}

fn damaged(bytes: &[u8], at: usize, damage: Damage) -> Vec<u8> {
    let (before, (page, after)) = (&bytes[..at], bytes[at..].split_at(PAGE));
    match damage {
        Damage::Zeroed => [before, &[0; PAGE], after].concat(),
        Damage::Dropped => [before, after].concat(),
        Damage::Repeated => [before, page, page, after].concat(),
        Damage::CopiedOverNext => [before, page, page, after.get(PAGE..).unwrap_or(&[])].concat(),
        Damage::DroppedAndUnlisted => {
            let (mut new, (table, cpus)) = ([before, after].concat(), table(bytes));
            for (cpu, [start, size]) in cpus.into_iter().enumerate() {
                let less = |is_so| if is_so { PAGE } else { 0 };
                let entry = [
                    start - less(start > at),
                    size - less((start..start + size).contains(&at)),
                ];
                let entry = entry.map(|number| (number as u64).to_le_bytes());
                new[table + 16 * cpu..][..16].copy_from_slice(entry.as_flattened());
            }
            new
        }
    }
}

fn files_in(directory: &Path) -> Vec<PathBuf> {
    let paths = directory
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| {
        if path.is_dir() {
            files_in(&path)
        } else {
            vec![path]
        }
    });
    files
        .filter(|path| path.extension().is_some_and(|e| e == "dat"))
        .collect()
}

fn read(path: impl AsRef<Path>) -> Vec<u8> {
    let mut bytes = Vec::new();
    File::open(Path::new(RECORDINGS).join(path))
        .unwrap()
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

#[test]
fn no_damage_to_a_page_of_a_sound_recording_gives_a_finding() {
    use Damage::*;
    let (mut tried, mut wrong) = (0, Vec::new());
    for path in files_in(RECORDINGS.as_ref()) {
        let stored = read(&path);
        let whole = report(&stored).unwrap();
        if !whole.findings.is_empty() {
            continue;
        }
        let (new, kinds) = (
            rewritten(&stored),
            [
                Zeroed,
                Dropped,
                Repeated,
                CopiedOverNext,
                DroppedAndUnlisted,
            ],
        );
        let data = table(&new).1[0][0];
        for (bytes, first, kinds) in [(&stored, 0, &kinds[..4]), (&new, data, &kinds[..])] {
            for at in (first..bytes.len()).step_by(PAGE * STRIDE) {
                for &kind in kinds {
                    let Some(report) = report(&damaged(bytes, at, kind)) else {
                        continue;
                    };
                    let case = format!("{path:?}, {kind:?} at {at} of {}", bytes.len());
                    let findings = Vec::from_iter(report.findings.iter().map(|f| &f.summary));
                    let lacks_events = report.coverage.events < whole.coverage.events;
                    let is_healthy = report.verdict() == Verdict::Healthy;
                    if !findings.is_empty() || first > 0 && lacks_events && is_healthy {
                        wrong.push(format!("{case}: {findings:?}"));
                    }
                    tried += 1;
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(tried * STRIDE > 2000, "{tried}");
}

#[test]
fn a_stall_is_still_found_beside_damage_and_a_failure_within_it() {
    for (name, kind) in [
        ("nfs-stall-that-ended", "stall"),
        ("qp-stale-key", "remote_access"),
    ] {
        let bytes = read(format!("{name}.dat"));
        let pages = Vec::from_iter((table(&bytes).1[0][0]..bytes.len()).step_by(PAGE));
        let has_it = |&&at: &&usize| {
            let findings = report(&damaged(&bytes, at, Damage::Zeroed))
                .unwrap()
                .findings;
            findings.iter().any(|finding| finding.kind == kind)
        };
        let kept = pages.iter().filter(has_it).count();
        assert!(kept + 2 >= pages.len(), "{name}: {kept} of {}", pages.len());
    }
}

#[test]
fn samples_refute_an_rpc_whose_end_is_missing_without_a_trace() {
    let bytes = read("nfs-healthy.dat");
    for at in (table(&bytes).1[0][0]..bytes.len()).step_by(PAGE) {
        let report = report(&damaged(&bytes, at, Damage::DroppedAndUnlisted)).unwrap();
        assert!(report.findings.is_empty(), "at {at}: {:?}", report.findings);
    }
}

#[test]
fn files_that_recorders_damaged_give_no_finding() {
    for name in ["killed-while-finishing", "three-writers"] {
        let report = report(&read(format!("../damaged/{name}.dat"))).unwrap();
        assert_eq!(report.verdict(), Verdict::Unknown, "{name}");
    }
}
