// SPDX-License-Identifier: GPL-2.0

//! What holds for every diagnosis, tried on each of the command's recordings.

use crate::units::SECOND;
use crate::{link_hosts, subsystems::reasons, Analysis, Finding, Mode, Place, Report, Settings};
use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use trace_dat::Recording;

const RECORDINGS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../rdma-trace/tests/recordings"
);

fn entries(directory: &Path) -> BTreeSet<PathBuf> {
    let paths = directory.read_dir().unwrap().map(|own| own.unwrap().path());
    let is_recording = |path: &PathBuf| path.extension().is_none_or(|own| own == "dat");
    paths
        .filter(|path| is_recording(path) && !path.ends_with("README"))
        .collect()
}

/// A host is named for its file.
fn report(path: &Path) -> Report {
    let settings = Settings {
        max_connections: 10_000,
        stall_after: Settings::DEFAULT_STALL_AFTER,
        mode: Mode::Health,
    };
    let mut recording = Recording::from_file(std::fs::File::open(path).unwrap()).unwrap();
    let mut analysis = Analysis::new(&recording.formats, settings);
    let ending = recording.read(|record| {
        analysis.feed(&record);
        Ok(())
    });
    let ending = ending.unwrap();
    analysis.finish(ending.lost, ending.defect, ending.gap);
    let mut report = analysis.report();
    report.host = path.file_stem().unwrap().to_string_lossy().into();
    report.wall_offset = recording.wall_offset;
    report
}

fn hosts(path: impl AsRef<Path>) -> Vec<Report> {
    let path = Path::new(RECORDINGS).join(path);
    match path.is_dir() {
        true => entries(&path).iter().map(|own| report(own)).collect(),
        false => vec![report(&path)],
    }
}

fn cases() -> impl Iterator<Item = (PathBuf, Vec<Report>)> {
    let paths = entries(RECORDINGS.as_ref());
    assert!(paths.len() > 80);
    paths.into_iter().map(|path| (path.clone(), hosts(path)))
}

/// The findings and notes of these hosts together, in order, each with its host.
fn diagnose(mut reports: Vec<Report>) -> Vec<(String, Finding)> {
    link_hosts(&mut reports);
    let of_host = |own: Report| {
        let all = own.findings.into_iter().chain(own.notes);
        all.map(move |finding| (own.host.clone(), finding))
    };
    let mut all = Vec::from_iter(reports.into_iter().flat_map(of_host));
    all.sort_by_key(|(_, finding)| finding.id);
    all
}

/// Each root's reason and suspect.
fn roots(findings: &[(String, Finding)]) -> Vec<(&'static str, Option<&str>)> {
    let roots = findings.iter().filter(|(_, own)| own.caused_by.is_none());
    roots
        .map(|(_, root)| (root.reason, root.suspect.as_deref()))
        .collect()
}

#[test]
fn any_order_of_the_rules_gives_the_same_report() {
    for (path, reports) in cases() {
        let expected = format!("{:#?}", diagnose(reports.clone()));
        for seed in 0..8 {
            let (mut shuffled, mut turn) = (reports.clone(), 0);
            for report in &mut shuffled {
                report.nodes_mut().sort_by_cached_key(|_| {
                    turn += 1;
                    BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, turn))
                });
            }
            assert_eq!(format!("{:#?}", diagnose(shuffled)), expected, "{path:?}");
        }
    }
}

#[test]
fn no_effect_points_elsewhere_than_its_root() {
    let mut effects = 0;
    for (path, reports) in cases() {
        let findings = diagnose(reports);
        for (host, effect) in &findings {
            let Some(id) = effect.caused_by else { continue };
            let (root_host, root) = &findings[id - 1];
            let says = |own: &Finding| (own.reason, own.suspect.clone(), own.next.clone());
            assert_eq!((root.id, root.caused_by), (id, None), "{path:?}");
            assert_eq!(says(effect), says(root), "{path:?}");
            let expected = match root.points_at {
                place if host == root_host => place,
                Place::ThisHost | Place::Peer if root.suspect.as_ref() == Some(host) => {
                    Place::ThisHost
                }
                Place::ThisHost => Place::Peer,
                place => place,
            };
            assert_eq!(effect.points_at, expected, "{path:?}");
            effects += 1;
        }
    }
    assert!(effects > 20, "{effects}");
}

#[test]
fn a_view_of_one_kind_keeps_the_roots_of_its_effects() {
    let mut others = 0;
    for (path, reports) in cases() {
        for effect in &reports[0].findings {
            let Some(id) = effect.caused_by else { continue };
            let mut view = reports[0].clone();
            view.keep_only(effect.connection.kind);
            let root = view.roots().find(|root| root.id == id);
            let root = root.unwrap_or_else(|| panic!("{path:?}"));
            others += u32::from(root.connection.kind != effect.connection.kind);
        }
    }
    assert!(others > 0);
}

#[test]
fn any_number_of_victims_has_the_same_roots() {
    for (case, reason) in [
        ("nfs-export-frozen", "file_system_blocked"),
        ("nfs-few-threads", "too_few_threads"),
        ("nfs-server-restart", "server_restarted"),
        ("port-4791-blocked", "shared_peer"),
    ] {
        let [client, server] = &hosts(case)[..] else {
            panic!("{case}")
        };
        let largest = if case.ends_with("frozen") {
            10_000
        } else {
            400
        };
        for copies in [1, 100, largest] {
            let copy = |number| {
                let mut copy = client.clone();
                copy.host = format!("client{number}");
                copy
            };
            let findings = diagnose((0..copies).map(copy).chain([server.clone()]).collect());
            assert_eq!(roots(&findings), [(reason, Some("server"))], "{copies}");
            let hosts = BTreeSet::from_iter(findings.iter().map(|(host, _)| host));
            assert!(hosts.len() >= copies, "{case}: {}", hosts.len());
        }
    }
}

#[test]
fn a_fleet_s_findings_name_hosts() {
    for (path, mut reports) in cases() {
        reports.extend(hosts("nfs-healthy.dat"));
        for (_, finding) in diagnose(reports) {
            let words = [
                vec![finding.summary, finding.place],
                finding.next,
                finding.evidence,
            ];
            let words = words.concat().join(" ").to_lowercase();
            let is_vague = ["this host", "the peer"].map(|name| words.contains(name));
            assert_eq!(is_vague, [false; 2], "{path:?}: {words}");
        }
    }
}

#[test]
fn recordings_that_do_not_overlap_are_not_compared() {
    // Recordings that share RPCs are left out: those prove that only their clocks differ.
    for case in ["ring-stopped", "ring-large"] {
        let mut reports = hosts(case);
        let together = diagnose(reports.clone());
        for (report, hours) in reports.iter_mut().zip(0..) {
            report.wall_offset = Some(report.wall(hours * 3600 * SECOND));
        }
        let names_another = |(host, finding): &(String, Finding)| {
            let said = format!("{finding:?}");
            let mut others = reports.iter().filter(|other| other.host != *host);
            others.any(|other| said.contains(&other.host))
        };
        assert!(together
            .iter()
            .any(|own| names_another(own) || own.1.caused_by.is_some()));
        for own in diagnose(reports.clone()) {
            assert!(!names_another(&own), "{own:?}");
        }
    }
}

#[test]
fn each_cause_has_its_own_name_and_a_whole_page() {
    let mut names = BTreeSet::new();
    for reason in reasons() {
        assert!(names.insert(reason.name), "{} is taken", reason.name);
        let [says, cure] = reason.example();
        for text in [reason.page, &says, &cure] {
            assert!(text.is_empty() || text.ends_with('.'), "{text}");
        }
    }
}
