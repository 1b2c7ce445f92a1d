// SPDX-License-Identifier: GPL-2.0

//! Reads the kernel's sums of the requests of NFS clients and of the server.
//!
//! The module keeps all that is wanted. Without it the latencies come from hist triggers, whose
//! keys are dear, and the operations and bytes from the counters that NFS keeps in any case.

mod procfs;
mod trigger;

use crate::storage::{module, Sum};
use crate::subsystem::Session;
use crate::subsystems::nfsd;
use rdma_trace_host::{is_loaded, sample::Sample, Probe};
use std::io;
use trigger::Trigger;

/// The key of the clients' [`Sum`]s in a sample.
pub const SUMS: &str = "nfs_sums";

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
