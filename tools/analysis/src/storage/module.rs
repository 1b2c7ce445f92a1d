// SPDX-License-Identifier: GPL-2.0

//! The module's sums, in debugfs.

use super::sums::Bucket;
use super::{Rises, Row, Sum};
use rdma_trace_host::{module, read_text, DEBUGFS};

/// The errors, the bytes and five times come before the buckets.
const COUNTERS: usize = 7;
const MAX_BUCKETS: usize = 64;

pub fn path(file: &str) -> String {
    format!("{DEBUGFS}/{}/{file}", module::NAME)
}

/// The sums of all NFS requests, for the light mode.
#[derive(Default)]
pub struct Table {
    /// The first line, which changes when the sums begin again.
    since: String,
    rises: Rises,
}

/// `ROLE PEER OPERATION ERRORS BYTES TIMES BUCKET:COUNT:NS...`, with up to five times between commas.
pub(super) fn parse(line: &str) -> Option<Row<[&str; 3]>> {
    let mut words = line.split(' ');
    let names = [words.next()?, words.next()?, words.next()?];
    let counters = words.by_ref().take(3).flat_map(|word| word.split(','));
    let mut totals: Vec<u64> = counters
        .map(|number| number.parse().ok())
        .collect::<Option<_>>()?;
    totals.resize(COUNTERS, 0);
    for bucket in words {
        let mut numbers = bucket.split(':').map(|number| number.parse::<u64>().ok());
        let index = numbers.next()??.min(MAX_BUCKETS as u64) as usize;
        totals.resize(COUNTERS + 2 * index, 0);
        totals.extend([numbers.next()??, numbers.next()??]);
    }
    (totals.len() > COUNTERS).then(|| (names.join(" "), totals, names))
}

/// Adds up the rows that have one key, as NFSv3 and NFSv4 each have one for an operation of one name.
pub(super) fn merge<T>(mut rows: Vec<Row<T>>) -> Vec<Row<T>> {
    rows.sort_by(|a, b| (&a.0, b.1.len()).cmp(&(&b.0, a.1.len())));
    rows.dedup_by(|shorter, kept| {
        let same = shorter.0 == kept.0;
        for (sum, more) in kept.1.iter_mut().zip(&shorter.1).filter(|_| same) {
            *sum = sum.wrapping_add(*more);
        }
        same
    });
    rows
}

/// The requests by which a row that [`parse`] gave has risen.
pub(super) fn sum(by: &[u64], peer: &str, operation: &str) -> Sum {
    let buckets = by[COUNTERS..].chunks(2).map(|pair| (pair[0], pair[1]));
    let latencies = Vec::from_iter(buckets.filter(|(count, _)| *count > 0));
    let add = |all: Bucket, own: &Bucket| (all.0 + own.0, all.1.saturating_add(own.1));
    Sum {
        peer: peer.into(),
        operation: operation.into(),
        requests: latencies.iter().fold((0, 0), add),
        latencies,
        errors: by[0],
        bytes: by[1],
        queued_ns: by[2],
        later_ns: std::array::from_fn(|index| by[3 + index]),
        client: None,
    }
}

impl Table {
    /// Leaves out what was summed for another copy of the command.
    pub fn from_now() -> Self {
        let mut table = Self::default();
        table.read();
        table
    }

    /// The clients' sums and the server's. None unless the module keeps them at present.
    pub fn read(&mut self) -> Option<[Vec<Sum>; 2]> {
        self.update(&read_text(path("sums")).ok()?)
    }

    fn update(&mut self, text: &str) -> Option<[Vec<Sum>; 2]> {
        let (since, lines) = text.split_once('\n')?;
        if self.since != since {
            (self.since, self.rises) = (since.into(), Rises::default());
        }
        let rows = merge(lines.lines().filter_map(parse).collect());
        let mut sums = [Vec::new(), Vec::new()];
        for (by, [role, peer, operation]) in self.rises.update(rows) {
            sums[usize::from(role == "server")].push(sum(&by, peer, operation));
        }
        Some(sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_what_rose_and_adds_rows_of_one_name() {
        let mut table = Table::default();
        assert_eq!(table.update(""), None);
        table.update("since 1\nclient 192.0.2.1:20049 WRITE 0 100 5 3:1:200000\n");
        let later = "since 1\nclient 192.0.2.1:20049 WRITE 1 300 9 3:2:450000\n\
                     server 192.0.2.2 COMPOUND 0 0 0 2:1:30000\n\
                     client 192.0.2.1:20049 WRITE 0 50 1 5:1:3000000\n";
        let [clients, server] = table.update(later).unwrap();
        assert_eq!(clients[0].latencies, [(1, 250_000), (1, 3_000_000)]);
        assert_eq!((clients.len(), clients[0].bytes), (1, 250));
        assert_eq!(
            (&*server[0].peer, server[0].requests),
            ("192.0.2.2", (1, 30_000))
        );
        let again = table.update(&later.replace("since 1", "since 2")).unwrap();
        assert_eq!(again[0][0].requests.0, 3);
    }
}
