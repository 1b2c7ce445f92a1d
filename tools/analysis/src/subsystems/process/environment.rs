// SPDX-License-Identifier: GPL-2.0

//! What a launcher has told a process of its rank and its job. Nothing else of its environment is kept.

use crate::model::Owner;
use std::collections::BTreeSet;
use std::io::Read;
use std::thread::JoinHandle;

/// An inner launcher comes before an outer one, whose variable it leaves in place.
const RANKS: [&str; 6] = [
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMIX_RANK",
    "SLURM_PROCID",
];
const MAX_BYTES: u64 = 1 << 20;
const MAX_NAME: usize = 63;

fn parse(pid: u32, environment: &str) -> Owner {
    let get = |name: &str| {
        let mut variables = environment.split('\0');
        variables.find_map(|own| own.strip_prefix(name)?.strip_prefix('='))
    };
    let name = |text: Option<&str>| text.unwrap_or("").chars().take(MAX_NAME).collect();
    Owner {
        pid,
        rank: RANKS.iter().find_map(|name| get(name)?.parse().ok()),
        slurm_job: name(get("SLURM_JOB_ID")),
        pod: name(get("KUBERNETES_SERVICE_HOST").and(get("HOSTNAME"))),
        ..Owner::default()
    }
}

fn read(pid: u32) -> Option<Owner> {
    let (file, mut bytes) = (std::fs::File::open(format!("/proc/{pid}/environ")), vec![]);
    file.ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(parse(pid, &String::from_utf8_lossy(&bytes)))
}

/// Reads in a thread, as the kernel makes it wait for a process whose memory is locked or swapped out.
#[derive(Default)]
pub struct Environments {
    pub wanted: BTreeSet<u32>,
    reading: Option<JoinHandle<Vec<Owner>>>,
}

impl Environments {
    /// Returns those that have been read, and begins on those that are wanted.
    pub fn take(&mut self) -> Vec<Owner> {
        let done = self.reading.take_if(|thread| thread.is_finished());
        if self.reading.is_none() && !self.wanted.is_empty() {
            let pids = std::mem::take(&mut self.wanted);
            let work = || pids.into_iter().filter_map(read).collect();
            self.reading = std::thread::Builder::new().spawn(work).ok();
        }
        (done.and_then(|thread| thread.join().ok())).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn torchrun_s_rank_comes_before_that_of_the_srun_around_it() {
        let owner = parse(
            1,
            "SLURM_PROCID=1\0LOCAL_RANK=3\0RANK=11\0SLURM_JOB_ID=77\0HOSTNAME=a",
        );
        assert_eq!(
            (owner.rank, &*owner.slurm_job, &*owner.pod),
            (Some(11), "77", "")
        );
        let owner = parse(
            1,
            "RANK=first\0HOSTNAME=worker-0\0KUBERNETES_SERVICE_HOST=192.0.2.1",
        );
        assert_eq!((owner.rank, &*owner.pod), (None, "worker-0"));
    }
}
