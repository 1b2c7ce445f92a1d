// SPDX-License-Identifier: GPL-2.0

//! `redact` on every real recording: the report stays, and the secrets go.

use crate::shell::Home;
use crate::RECORDINGS;
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use trace_dat::Recording;

/// The members of samples, and the fields of events, that say who and where.
const NAMING: &str = "addr address cgroup comm dev dev_name device faddr gateway gids interface \
    laddr local mount name nqn owner peer process server";

impl Home {
    fn outline(&self, recording: &str) -> Vec<String> {
        let report = self.text(&format!("rt report --json {recording}"));
        let line = |line| outline("", serde_json::from_str(line).unwrap()).to_string();
        let mut lines = Vec::from_iter(report.lines().map(line));
        lines.sort();
        lines
    }
}

fn outline(key: &str, value: Value) -> Value {
    match (key, value) {
        // A sample with other names takes another number of markers.
        ("events", _) => Value::Null,
        ("type" | "kind" | "severity" | "points_at" | "verdict", word) => word,
        (_, Value::String(text)) => text.split(' ').count().into(),
        (_, Value::Array(items)) => items.into_iter().map(|item| outline(key, item)).collect(),
        (_, Value::Object(members)) => {
            let member = |(key, value): (String, Value)| (key.clone(), outline(&key, value));
            members.into_iter().map(member).collect()
        }
        (_, other) => other,
    }
}

/// The files and the directories of hosts in a folder.
fn recordings_in(folder: &Path) -> Vec<PathBuf> {
    let all = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    all.filter(|path| path.is_dir() || path.extension() == Some("dat".as_ref()))
        .collect()
}

/// Only an address is this large, but for a negative number and the IPv4-mapped wildcard.
fn is_address(number: u64) -> bool {
    number >> 46 != 0 && number != 0xffff << 32 && !(-1 << 32..0).contains(&(number as i64))
}

/// What a recording must not give away.
#[derive(Default)]
struct Secrets {
    names: BTreeSet<String>,
    /// Keys and addresses in memory.
    numbers: BTreeSet<u64>,
    /// Those and IP addresses, in each form that is too long to turn up by chance.
    patterns: BTreeSet<Vec<u8>>,
}

impl Secrets {
    fn add_address(&mut self, address: IpAddr) {
        match address.to_canonical() {
            address if address.is_loopback() || address.is_unspecified() => {}
            IpAddr::V4(address) => {
                self.patterns.insert(address.to_string().into());
                self.patterns
                    .insert([&[0xff, 0xff][..], &address.octets()].concat());
                self.patterns
                    .insert([&address.octets()[..], &[0; 8]].concat());
                self.add_number((0xffff << 32) | u64::from(address.to_bits()));
            }
            IpAddr::V6(address) if address.to_bits() != u128::MAX => {
                self.patterns.insert(address.to_string().into());
                self.add_number(address.to_bits() as u64);
            }
            IpAddr::V6(_) => {}
        }
    }

    fn add_number(&mut self, number: u64) {
        if (1 << 40..u64::MAX).contains(&number) {
            let binary = [number.to_le_bytes(), number.to_be_bytes()].map(Vec::from);
            let texts = [format!("{number}"), format!("{number:x}")].map(Vec::from);
            self.patterns.extend(binary.into_iter().chain(texts));
        }
    }

    fn add_name(&mut self, name: &str) {
        let kernel_s = "hfi1 ib_ kworker ksoftirqd nfsd nvme rdma rds_ rpcrdma rxe eth local";
        if let Ok(address) = name.parse() {
            self.add_address(address);
        } else if name.len() > 1 && !kernel_s.split(' ').any(|own| name.starts_with(own)) {
            self.names
                .extend((!name.starts_with("127.")).then(|| name.into()));
        }
    }

    fn add_json(&mut self, is_naming: bool, value: &Value) {
        match value {
            Value::String(name) if is_naming => self.add_name(name),
            Value::Array(items) => items.iter().for_each(|item| self.add_json(is_naming, item)),
            Value::Object(members) => members.iter().for_each(|(key, value)| {
                self.add_json(is_naming || NAMING.split(' ').any(|own| own == key), value)
            }),
            _ => {}
        }
    }

    fn of(path: &Path) -> Self {
        use trace_dat::Value::*;
        let (mut secrets, mut recording) = (Self::default(), Recording::open(path).unwrap());
        let formats = recording.formats.index(|format| Some(format.clone()));
        let mut assembler = rdma_trace_host::sample::Assembler::default();
        secrets.names.extend(recording.host.clone());
        let comms = recording
            .cmdlines
            .lines()
            .filter_map(|line| line.split_once(' '));
        comms.for_each(|(_, comm)| secrets.add_name(comm));
        let read = recording.read(|record| {
            let format = formats.get(record.id()).and_then(Option::as_ref);
            for field in format.iter().flat_map(|format| &format.fields) {
                match (&*field.name, field.value(record.data)) {
                    ("buf", Text(text)) => {
                        secrets.add_json(false, &serde_json::json!(assembler.add(text)))
                    }
                    (name, Text(text)) if NAMING.split(' ').any(|own| own == name) => {
                        secrets.add_name(&String::from_utf8_lossy(text))
                    }
                    ("sgid" | "dgid" | "laddr" | "faddr", Bytes(gid)) => {
                        secrets.add_address(<[u8; 16]>::try_from(gid).unwrap().into())
                    }
                    (
                        "rkey" | "lkey" | "handle" | "fhandle" | "addr" | "remote_addr",
                        Unsigned(n),
                    ) => {
                        let lowest = if field.name.ends_with("addr") {
                            1 << 16
                        } else {
                            1
                        };
                        secrets
                            .numbers
                            .extend((lowest..field.all_ones()).contains(&n).then_some(n));
                        secrets.add_number(n);
                    }
                    (name, Unsigned(number)) if !name.starts_with("hi_") && is_address(number) => {
                        secrets.add_number(number)
                    }
                    ("ip" | "action" | "__probe_ip" | "__probe_func", Unsigned(n)) => {
                        secrets.add_number(n)
                    }
                    _ => {}
                }
            }
            Ok(())
        });
        read.unwrap();
        secrets
    }

    fn assert_gone_from(&self, copy: &Path, original: &Path) {
        let (new, bytes) = (Self::of(copy), fs::read(copy).unwrap());
        assert_eq!(
            self.names.intersection(&new.names).next(),
            None,
            "{original:?}"
        );
        assert_eq!(
            self.numbers.intersection(&new.numbers).next(),
            None,
            "{original:?}"
        );
        // A short name or a plain word may also be a field's.
        let names = self
            .names
            .iter()
            .filter(|name| name.len() > 4 && !name.bytes().all(|b| b.is_ascii_lowercase()));
        let patterns = self
            .patterns
            .iter()
            .map(Vec::as_slice)
            .chain(names.map(String::as_bytes));
        let found = aho_corasick::AhoCorasick::new(patterns)
            .unwrap()
            .find(&bytes);
        let found = found.map(|found| bytes[found.range()].escape_ascii().to_string());
        assert_eq!(found, None, "{original:?}");
    }
}

#[test]
fn every_recording_keeps_its_report_and_loses_its_secrets() {
    let home = Home::new();
    home.text("echo 0123456789abcdef0f1e2d3c4b5a6978 >key");
    for path in recordings_in(RECORDINGS.as_ref()) {
        let original = format!("'{}'", path.display());
        let said = home.text(&format!(
            "rm -rf copy; rt redact --key key {original} copy 2>&1"
        ));
        // Only trace-cmd has recorded events that nothing here reads.
        assert_eq!(
            said.contains("left out"),
            original.contains("kernel-events-only"),
            "{said}"
        );
        assert_eq!(home.outline("copy"), home.outline(&original), "{original}");

        let pairs = match path.is_dir() {
            true => [recordings_in(&path), recordings_in(&home.path("copy"))],
            false => [vec![path], vec![home.path("copy")]],
        };
        let [originals, copies] = pairs.map(BTreeSet::from_iter);
        assert_eq!(originals.len(), copies.len());
        for (original, copy) in originals.iter().zip(&copies) {
            Secrets::of(original).assert_gone_from(copy, original);
        }
    }
}

#[test]
#[ignore = "needs trace-cmd"]
fn trace_cmd_reads_the_same_events_at_the_same_times() {
    let home = Home::new();
    let events = |file| {
        let fields = r"s/.*-\([0-9]*\) *\(\[[0-9]*\]\).* \([0-9.]*: [a-z_0-9]*:\).*/\1 \2 \3/p";
        home.text(&format!(
            "trace-cmd report -t -i {file} | grep -v ' print:' | sed -n '{fields}'"
        ))
    };
    home.text(r#"trace-cmd convert -i "$F" -o v7 --file-version 7; rt redact v7 copy"#);
    let original = events("$F");
    assert!(original.lines().count() > 1000 && events("copy") == original);
    assert_ne!(
        home.text("trace-cmd report -i copy | grep -c '^ *proc-'"),
        "0\n"
    );
}

#[test]
#[ignore = "needs trace-cmd"]
fn what_nothing_here_knows_is_left_out() {
    let home = Home::new();
    let mut bytes = fs::read(format!("{RECORDINGS}/faults.dat")).unwrap();
    let end = bytes.len();
    bytes[end - 7..].copy_from_slice(b"payroll");
    fs::write(home.path("odd"), bytes).unwrap();
    // A field, an event's system, a sample's member and a marker each get a name that is unknown.
    for edit in [
        "s/ dev_name/ dev_nome/g; s/wire0/acme0/g",
        "s/rs_verbs/payrolls/g",
        r#"s/"owner":"rpcrdma"/"ownor":"payroll"/g"#,
        "s/rdma-trace sample/payroll is sample/g",
    ] {
        home.text(&format!(
            "LC_ALL=C sed '{edit}' odd >edited; rt redact -f edited copy"
        ));
        home.text("grep -qa payroll edited; trace-cmd report -i copy >/dev/null");
        assert_eq!(
            home.text("grep -ca 'payroll\\|acme0' copy || true"),
            "0\n",
            "{edit}"
        );
    }
}

#[test]
fn hosts_match_in_one_run_or_in_many_and_only_with_one_key() {
    let home = Home::new();
    home.text(r#"rt redact "$R/ring-stopped" together"#);
    home.text(r#"for f in "$R"/ring-stopped/*; do gzip -1 <"$f" | rt redact - apart/; done"#);
    let sums = |folder| home.text(&format!("for f in {folder}/*; do cksum <$f; done | sort"));
    assert_eq!(sums("apart"), sums("together"));
    assert!(!home.text("ls apart together").contains("node"));
    assert_eq!(
        home.text("stat -c %a .local/state/rdma-trace/redact.key"),
        "600\n"
    );

    let host = |line| {
        home.text(&format!(
            "rt redact {line} - | rt report - | sed -n '1s/:.*//p'"
        ))
    };
    assert_eq!(host(r#""$F""#), host(r#"- <"$F""#));
    assert_ne!(host(r#""$F""#), host(r#"--key other "$F""#));
}

#[test]
#[ignore = "needs trace-cmd"]
fn a_damaged_recording_s_copy_is_no_healthier() {
    let home = Home::new();
    for damage in [
        "head -c -9000 whole >damaged",
        "cp whole damaged; dd if=/dev/zero of=damaged bs=4k seek=40 count=1 conv=notrunc",
        "gzip -1 <whole | head -c -4 >damaged",
    ] {
        home.text(&format!(
            r#"cp "$R/nfs-healthy.dat" whole; {damage}; rt redact -f damaged copy"#
        ));
        let verdict = |file| home.text(&format!("rt report {file} | sed -n '1s/^[^:]*//p'"));
        assert!(verdict("copy").starts_with(": unknown"), "{damage}");
        assert_eq!(verdict("copy"), verdict("damaged"));
        home.text("trace-cmd report -i copy >/dev/null");
    }
    home.text(r#"cat whole "$F" >both; rt redact -f both copy"#);
    assert_eq!(home.outline("copy"), home.outline("both"));
}

#[test]
fn no_original_is_overwritten_or_left_among_the_copies() {
    let home = Home::new();
    home.text(r#"mkdir d; cp "$F" d/a.dat; ln d/a.dat link; echo old >old; : >d/b.dat"#);
    home.assert_refused("rt redact -f d/a.dat link", "being read");
    home.assert_refused("rt redact -f - link <d/a.dat", "being read");
    home.assert_refused("rt redact d/a.dat old", "old exists");
    home.assert_refused("rt redact -f d/b.dat old", "it is empty");
    home.assert_refused(r#"rt redact -f "$F" link old"#, "not a directory");
    home.assert_refused("rt redact d d/../d", "holds the originals");
    home.assert_refused("rt redact --key old d/a.dat new", "not a key");
    home.assert_refused("rt redact d copies", "d/b.dat: it is empty");
    let left = home.text(r#"cmp link "$F"; cat old; ls copies | wc -l; stat -c %a copies/*"#);
    assert_eq!(left, "old\n1\n600\n");
}
