// SPDX-License-Identifier: GPL-2.0

//! Reads the kernel's sums of the requests of NFS clients and of the server.
//!
//! The module keeps all that is wanted. Without it the latencies come from hist triggers, whose
//! keys are dear, and the operations and bytes from the counters that NFS keeps in any case.

mod module;
mod procfs;
mod trigger;

use crate::storage::{Bucket, Sum};
use crate::subsystem::Session;
use crate::subsystems::nfsd;
use rdma_trace_host::{is_loaded, sample::Sample, Probe};
use std::collections::BTreeMap;
use std::io;
use trigger::Trigger;

/// The key of the clients' [`Sum`]s in a sample.
pub const SUMS: &str = "nfs_sums";

/// A key, running totals, and whatever else is known of them.
type Row<T> = (String, Vec<u64>, T);

/// Turns running totals into what they rose by.
#[derive(Default)]
struct Rises(BTreeMap<String, Vec<u64>>);

impl Rises {
    /// Takes all rows, each with a key. Returns those that rose. A row that is new, or that has
    /// fallen, has started from zero.
    fn update<T>(&mut self, rows: Vec<Row<T>>) -> Vec<(Vec<u64>, T)> {
        let (mut before, mut risen) = (std::mem::take(&mut self.0), Vec::new());
        for (key, totals, rest) in rows {
            // A file that is read while it changes may show a row twice.
            if self.0.contains_key(&key) {
                continue;
            }
            let earlier = before.remove(&key).unwrap_or_default();
            let earlier = earlier.into_iter().chain(std::iter::repeat(0));
            let rises = totals
                .iter()
                .zip(earlier)
                .map(|(now, then)| now.checked_sub(then));
            let rises: Vec<_> = rises
                .collect::<Option<_>>()
                .unwrap_or_else(|| totals.clone());
            if rises.iter().any(|&rise| rise > 0) {
                risen.push((rises, rest));
            }
            self.0.insert(key, totals);
        }
        risen
    }
}

fn total(buckets: &[Bucket]) -> Bucket {
    let add = |all: Bucket, own: &Bucket| (all.0 + own.0, all.1.saturating_add(own.1));
    buckets.iter().fold((0, 0), add)
}

pub struct Sampler {
    module: Option<module::Table>,
    triggers: Option<[Trigger; 2]>,
    counters: Option<procfs::Counters>,
}

impl Sampler {
    pub fn new(session: &Session) -> Self {
        let triggers = session.instance.as_ref().map(|instance| {
            [
                Trigger::new(instance, "rpc_stats_latency", "client_id,"),
                Trigger::new(instance, "svc_stats_latency", ""),
            ]
        });
        Self {
            module: (session.use_module && triggers.is_some()).then(module::Table::from_now),
            triggers,
            counters: None,
        }
    }

    /// The clients' sums and the server's.
    fn read(&mut self, sample: &mut Sample) -> io::Result<[Vec<Sum>; 2]> {
        let from_module = self.module.as_mut().and_then(module::Table::read);
        if from_module.is_some() || !is_loaded("rpcrdma") {
            self.triggers.iter_mut().flatten().for_each(Trigger::remove);
            self.counters = None;
            return Ok(from_module.unwrap_or_default());
        }
        let counters = self.counters.get_or_insert_with(procfs::Counters::from_now);
        let mut sums = counters.read();
        for (sums, trigger) in sums.iter_mut().zip(self.triggers.iter_mut().flatten()) {
            sums.extend(trigger.read(sample)?);
        }
        Ok(sums)
    }
}

impl Probe for Sampler {
    fn subject(&self) -> &'static str {
        "The sums of NFS requests"
    }

    fn look(&mut self, _: u64, _: bool, sample: &mut Sample) -> io::Result<()> {
        let [clients, server] = self.read(sample)?;
        sample.put(SUMS, clients);
        sample.put(nfsd::SUMS, server);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_is_new_or_fell_starts_from_zero() {
        let mut rises = Rises::default();
        let mut update = |rows: &[(&'static str, u64)]| {
            let rows = rows.iter().map(|&(key, n)| (key.into(), vec![n], key));
            let risen = rises.update(rows.collect()).into_iter();
            Vec::from_iter(risen.map(|(by, key)| (key, by[0])))
        };
        assert_eq!(update(&[("a", 5), ("a", 6)]), [("a", 5)]);
        assert_eq!(update(&[("a", 5), ("b", 2)]), [("b", 2)]);
        assert_eq!(update(&[("a", 3), ("b", 9)]), [("a", 3), ("b", 7)]);
    }
}
