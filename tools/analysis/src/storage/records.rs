// SPDX-License-Identifier: GPL-2.0

//! What goes with the module's one record for each request: the requests that are open, the sums of
//! the flows that are too fast for records, and the processes that have asked for anything.

use super::{module, tasks::Task, Rises, Sum};
use crate::model::Split;
use rdma_trace_host::{read_text, sample::Sample, Probe};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind::*};
use trace_dat::Formats;

const FILE: &str = "requests";
pub const TASKS: &str = "request_tasks";
/// The most open requests of one connection that a sample holds. They are its oldest.
const MAX_OPEN: usize = 256;

/// One of the module's sources of records.
pub struct Source {
    /// Its event, as `SYSTEM:NAME`.
    pub event: &'static str,
    /// What this host is, in its lines.
    role: &'static str,
    /// The keys in a sample of its [`Open`] requests and of its [`Sum`]s.
    open: &'static str,
    summed: &'static str,
}

macro_rules! sources {
    ($($name:ident: $event:literal, $role:literal, $key:literal;)*) => {
        $(pub const $name: Source = Source {
            event: $event,
            role: $role,
            open: concat!($key, "_open"),
            summed: concat!($key, "_summed"),
        };)*
        const ALL: &[Source] = &[$($name),*];
    };
}

sources! {
    NFS: "rs_nfs:rs_nfs_rpc_kept", "client", "nfs";
    NFSD: "rs_nfsd:rs_nfsd_rpc_kept", "server", "nfsd";
    NVME: "rs_nvme:rs_nvme_command_kept", "host", "nvme";
    NVMET: "rs_nvmet:rs_nvmet_command_kept", "target", "nvmet";
}

impl Source {
    /// Whether its records are traced. If not, what a sample holds of it is another session's.
    pub fn is_among(&self, formats: &Formats) -> bool {
        let mut names = formats.iter().map(|own| (&*own.system, &*own.name));
        names.any(|name| Some(name) == self.event.split_once(':'))
    }

    pub fn open(&self, sample: &Sample) -> Vec<Open> {
        sample.get(self.open)
    }

    pub fn summed(&self, sample: &Sample) -> Vec<Sum> {
        sample.get(self.summed)
    }
}

/// The filter for a source's records. They are of no use without the file.
pub fn if_listed() -> Option<String> {
    std::fs::File::open(module::path(FILE))
        .ok()
        .map(|_| String::new())
}

/// A request that had not ended when a sample was taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Open {
    /// As in a [`Sum`].
    pub peer: String,
    pub client: u32,
    /// Its name, or an NVMe command's opcode and 256 times its Fabrics type. Empty if not known.
    pub operation: String,
    pub queue: u32,
    /// Its XID or command id, and an RPC's task.
    pub id: u32,
    pub task: u32,
    pub pid: u32,
    pub bytes: u64,
    pub age_ns: u64,
    /// What it waits for and for how long it has, and its times so far, as in its record.
    pub stage: u8,
    pub stage_ns: u64,
    pub times: Split,
    /// How many younger requests of its connection the sample leaves out, if it is the oldest.
    pub behind: u64,
}

/// An NVMe controller is a number, and any other peer an address.
fn peer_and_client(peer: &str, mount: u32) -> (&str, u32) {
    peer.parse()
        .map_or((peer, mount), |controller| ("", controller))
}

/// `QUEUE MOUNT ROLE PEER OPERATION ID TAG PID BYTES AGE_NS STAGE STAGE_NS TIMES`
fn parse_open(line: &str) -> Option<(&str, Open)> {
    let words = Vec::from_iter(line.split([' ', ',']));
    let [queue, mount, role, peer, operation, numbers @ ..] = &words[..] else {
        return None;
    };
    let numbers: Option<Vec<u64>> = numbers.iter().map(|word| word.parse().ok()).collect();
    let [id, task, pid, bytes, age_ns, stage, stage_ns, ref times @ ..] = numbers?[..] else {
        return None;
    };
    let (peer, client) = peer_and_client(peer, mount.parse().ok()?);
    let open = Open {
        peer: peer.into(),
        client,
        operation: operation.trim_start_matches('-').into(),
        queue: queue.parse().ok()?,
        id: id as u32,
        task: task as u32,
        pid: pid as u32,
        bytes,
        age_ns,
        stage: stage as u8,
        stage_ns,
        times: times.try_into().ok()?,
        behind: 0,
    };
    Some((role, open))
}

/// Keeps the oldest requests of each connection.
fn thin(mut all: Vec<Open>) -> Vec<Open> {
    all.sort_by(|a, b| {
        (&a.peer, a.client, Reverse(a.age_ns)).cmp(&(&b.peer, b.client, Reverse(b.age_ns)))
    });
    let connections = all.chunk_by_mut(|a, b| (&a.peer, a.client) == (&b.peer, b.client));
    let oldest = connections.flat_map(|own| {
        own[0].behind = own.len().saturating_sub(MAX_OPEN) as u64;
        own.iter_mut().take(MAX_OPEN).map(std::mem::take)
    });
    oldest.collect()
}

#[derive(Default)]
pub struct Sampler {
    /// None before the first look, which leaves out what was summed for another session.
    rises: Option<Rises>,
    /// The lines of the processes that have been told of.
    processes: BTreeSet<String>,
}

impl Sampler {
    fn put_sums<'a>(&mut self, lines: impl Iterator<Item = &'a str>, sample: &mut Sample) {
        // `SINCE QUEUE MOUNT`, and then a row.
        let row = |line: &'a str| {
            let [since, queue, mount, row] = Vec::from_iter(line.splitn(4, ' '))[..] else {
                return None;
            };
            let (key, totals, names) = module::parse(row)?;
            Some((
                format!("{since} {queue} {mount} {key}"),
                totals,
                (names, mount.parse().ok()?),
            ))
        };
        let is_first = self.rises.is_none();
        let risen = self
            .rises
            .get_or_insert_default()
            .update(module::merge(lines.filter_map(row).collect()));
        for source in ALL.iter().filter(|_| !is_first) {
            let own = risen
                .iter()
                .filter(|(_, ([role, ..], _))| *role == source.role);
            let sums = own.map(|(by, ([_, peer, operation], mount))| {
                let (peer, client) = peer_and_client(peer, *mount);
                Sum {
                    client: Some(client),
                    ..module::sum(by, peer, operation)
                }
            });
            sample.put(source.summed, sums.collect());
        }
    }

    /// Names the processes that are new, or with `whole` all. A later name of one comes later.
    fn put_processes<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a str>,
        whole: bool,
        sample: &mut Sample,
    ) {
        let known = std::mem::replace(&mut self.processes, lines.map(Into::into).collect());
        let new = self
            .processes
            .iter()
            .filter(|line| whole || !known.contains(*line));
        let by_time = new.filter_map(|line| {
            let [time, pid, comm] = Vec::from_iter(line.splitn(3, ' '))[..] else {
                return None;
            };
            Some((
                (time.parse::<u64>().ok()?, pid),
                Task::read(pid.parse().ok()?, comm),
            ))
        });
        sample.put(TASKS, BTreeMap::from_iter(by_time).into_values().collect());
    }

    fn take(&mut self, text: &str, whole: bool, sample: &mut Sample) {
        let lines = |kind| text.lines().filter_map(move |line| line.strip_prefix(kind));
        let mut open = BTreeMap::<_, Vec<_>>::new();
        for (role, request) in lines("open ").filter_map(parse_open) {
            open.entry(role).or_default().push(request);
        }
        for source in ALL {
            sample.put(
                source.open,
                thin(open.remove(source.role).unwrap_or_default()),
            );
        }
        self.put_sums(lines("summed "), sample);
        self.put_processes(lines("process "), whole, sample);
    }
}

impl Probe for Sampler {
    fn subject(&self) -> &'static str {
        "The module's open requests"
    }

    fn look(&mut self, _: u64, whole: bool, sample: &mut Sample) -> io::Result<()> {
        match read_text(module::path(FILE)) {
            Ok(text) => self.take(&text, whole, sample),
            // No session has asked for records then.
            Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => {
                self.take("", whole, sample)
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look(sampler: &mut Sampler, text: &str) -> Sample {
        let mut sample = Sample::default();
        sampler.take(text, false, &mut sample);
        sample
    }

    #[test]
    fn keeps_the_oldest_of_each_connection_and_counts_the_rest() {
        let line =
            |peer, age| format!("open 1 0 host {peer} 1 7 0 99 4096 {age} 0 {age} 0,0,5,0,0\n");
        let text = String::from_iter((1..=300).map(|age| line(3, age))) + &line(4, 1);
        let open = NVME.open(&look(&mut Sampler::default(), &text));
        let brief = |own: &Open| (own.client, own.age_ns, own.behind, own.times[2]);
        assert_eq!(
            (open.len(), brief(&open[0]), brief(&open[256])),
            (257, (3, 300, 44, 5), (4, 1, 0, 5))
        );
    }

    #[test]
    fn gives_what_was_summed_since_its_first_look() {
        let text = |since, count: u64| {
            let row = |queue| {
                format!("summed {since} {queue} 5 client 192.0.2.1:20049 WRITE 0 {count}00 1,0,2,{count},0 3:{count}:{count}000\n")
            };
            row(1) + &row(2)
        };
        let mut sampler = Sampler::default();
        let mut counts = |text: String| {
            let sums = NFS.summed(&look(&mut sampler, &text));
            Vec::from_iter(
                sums.iter()
                    .map(|own| (own.requests.0, own.bytes, own.later_ns[2], own.client)),
            )
        };
        assert_eq!(counts(text(1, 10)), []);
        assert_eq!(counts(text(1, 14)), [(4, 400, 4, Some(5)); 2]);
        assert_eq!(counts(text(2, 20)), [(20, 2000, 20, Some(5)); 2]);
    }
}
