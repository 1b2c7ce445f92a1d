// SPDX-License-Identifier: GPL-2.0

//! A hist trigger on one of sunrpc's events, whose field `execute` is a latency in microseconds.

use crate::storage::{Rises, Row, Sum};
use crate::units::MICROSECOND;
use rdma_trace_host::{read_text, sample::Sample};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The kernel frees no entry, so a map with more than half as many is made anew.
const MAX_ENTRIES: usize = 8192;

pub struct Trigger {
    folder: PathBuf,
    command: String,
    is_set: bool,
    rises: Rises,
}

/// `{ client_id: 3, execute: ~ 2^7 } hitcount: 2 execute: 210`, with or without the client.
fn parse(line: &str) -> Option<Row<Option<u32>>> {
    let (key, values) = line.strip_prefix('{')?.split_once('}')?;
    let numbers = values.split_whitespace().filter_map(|n| n.parse().ok());
    let totals = Some(Vec::from_iter(numbers)).filter(|totals| totals.len() == 2)?;
    let client = key
        .split_once(',')
        .and_then(|(first, _)| first.split_once(':'));
    let client = client.and_then(|(_, id)| id.trim().parse().ok());
    Some((key.into(), totals, client))
}

impl Trigger {
    /// `keys` is empty, or ends with a comma.
    pub fn new(instance: &Path, event: &str, keys: &str) -> Self {
        Self {
            folder: instance.join("events/sunrpc").join(event),
            command: format!("hist:keys={keys}execute.log2:vals=execute:size={MAX_ENTRIES}"),
            is_set: false,
            rises: Rises::default(),
        }
    }

    fn write(&self, prefix: &str) -> io::Result<()> {
        let mut file = File::options()
            .append(true)
            .open(self.folder.join("trigger"))?;
        file.write_all(format!("{prefix}{}", self.command).as_bytes())
    }

    pub fn remove(&mut self) {
        if std::mem::take(&mut self.is_set) {
            let _ = self.write("!");
        }
    }

    fn set(&mut self) -> io::Result<()> {
        self.write("").map_err(|error| {
            io::Error::other(match self.folder.join("hist").exists() {
                true => format!("the kernel refused a hist trigger: {error}"),
                false => "the kernel has no hist triggers (CONFIG_HIST_TRIGGERS)".into(),
            })
        })?;
        (self.is_set, self.rises) = (true, Rises::default());
        Ok(())
    }

    /// Returns the latencies since the last call. It sets the trigger if that is not there, as at
    /// first and after sunrpc was reloaded.
    pub fn read(&mut self, sample: &mut Sample) -> io::Result<Vec<Sum>> {
        let text = read_text(self.folder.join("hist")).unwrap_or_default();
        let Some((_, dropped)) = text.split_once("Dropped:") else {
            return self.set().map(|()| Vec::new());
        };
        if dropped.trim() != "0" {
            let caveat = "Some NFS requests were not counted: a hist trigger was full.";
            sample.blind.push(caveat.into());
        }
        let rows = Vec::from_iter(text.lines().filter_map(parse));
        let is_crowded = rows.len() > MAX_ENTRIES / 2;
        let mut risen = self.rises.update(rows);
        if is_crowded {
            self.remove();
            self.set()?;
        }
        risen.sort_by_key(|(_, client)| *client);
        let sum = |rows: &[(Vec<u64>, Option<u32>)]| Sum {
            client: rows[0].1,
            latencies: Vec::from_iter(rows.iter().map(|(by, _)| (by[0], by[1] * MICROSECOND))),
            ..Sum::default()
        };
        Ok(risen.chunk_by(|a, b| a.1 == b.1).map(sum).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_entries_with_and_without_a_client() {
        let entry = |line| parse(line).map(|(_, totals, client)| (totals, client));
        let client =
            "{ client_id:          3, execute: ~ 2^9  } hitcount:         59  execute:      15459";
        assert_eq!(entry(client), Some((vec![59, 15459], Some(3))));
        let server = "{ execute: ~ 2^6  } hitcount:         14  execute:        726";
        assert_eq!(entry(server), Some((vec![14, 726], None)));
        assert_eq!(entry("    Hits: 1202"), None);
    }
}
