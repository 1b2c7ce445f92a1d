// SPDX-License-Identifier: GPL-2.0

//! Who waits because of an incident.

use crate::model::Owner;
use crate::units::{count, duration};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

pub(super) const MAX_VICTIMS: usize = 8;
/// How many digits of its id name a container, as `docker ps` shows it.
const SHORT_ID: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Victim {
    /// `NAME[PID]`.
    pub process: String,
    /// The mount, disk or connection.
    pub on: String,
    /// It has waited this long, or longer.
    pub wait_ns: u64,
    /// Its job, container or service, in words.
    pub job: Option<String>,
}

/// What a cgroup's path says of the job. None for the root.
pub(crate) fn job_of(cgroup: &str) -> Option<String> {
    let parts = || cgroup.rsplit('/').filter(|part| !part.is_empty());
    let slurm = parts().find_map(|part| part.strip_prefix("job_"));
    let is_id = |word: &&str| word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let container = parts()
        .flat_map(|part| part.split(['-', '.', ':']))
        .find(is_id);
    let pod = parts().find_map(|part| {
        part.strip_prefix("pod")
            .or_else(|| Some(part.rsplit_once("-pod")?.1))
    });
    let pod = pod
        .filter(|_| cgroup.contains("kubepods"))
        .map(|id| id.trim_end_matches(".slice").replace('_', "-"));
    Some(match (slurm, container, pod) {
        (Some(id), ..) => format!("Slurm job {id}"),
        (_, Some(id), Some(pod)) => format!("container {} of pod {pod}", &id[..SHORT_ID]),
        (_, Some(id), None) => format!("container {}", &id[..SHORT_ID]),
        _ => format!("cgroup {}", parts().next()?),
    })
}

/// The name of a process's batch job, pod or container.
pub(crate) fn scheduled_job(owner: &Owner) -> Option<String> {
    let named = |kind: &str, name: &str| (!name.is_empty()).then(|| format!("{kind} {name}"));
    (named("Slurm job", &owner.slurm_job).or_else(|| named("pod", &owner.pod)))
        .or_else(|| job_of(&owner.cgroup).filter(|job| !job.starts_with("cgroup ")))
}

impl Victim {
    pub(crate) fn new(process: &str, cgroup: &str, on: &str, wait_ns: u64) -> Self {
        Self {
            process: process.into(),
            on: on.into(),
            wait_ns,
            job: job_of(cgroup),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Victims {
    /// Those that have waited longest, in that order.
    #[serde(rename = "victims")]
    pub first: Vec<Victim>,
    /// The threads of all of them.
    #[serde(rename = "waiting_threads")]
    pub threads: u64,
}

impl Victims {
    pub(crate) fn new(first: Vec<Victim>, threads: u64) -> Self {
        Self { first, threads }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        let mut repeated = 0;
        for victim in &other.first {
            match self
                .first
                .iter_mut()
                .find(|own| own.process == victim.process)
            {
                Some(known) => {
                    (known.wait_ns, repeated) = (known.wait_ns.max(victim.wait_ns), repeated + 1)
                }
                None => self.first.push(victim.clone()),
            }
        }
        self.threads = self
            .threads
            .saturating_add(other.threads.saturating_sub(repeated));
        self.first.sort_by_key(|victim| Reverse(victim.wait_ns));
        self.first.truncate(MAX_VICTIMS);
    }

    /// A sentence for each of the first `most`, and one for the rest.
    pub fn sentences(&self, most: usize) -> Vec<String> {
        let each = self.first.iter().take(most).map(
            |Victim {
                 process,
                 on,
                 wait_ns,
                 job,
             }| {
                let job = job
                    .as_ref()
                    .map_or(String::new(), |job| format!(", in {job},"));
                format!(
                    "{process}{job} waited at least {} on {on}.",
                    duration(*wait_ns)
                )
            },
        );
        let more = self.threads.saturating_sub(each.len() as u64);
        each.chain((more > 0).then(|| format!("{} waited too.", count(more, "more thread"))))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_named_as_its_scheduler_names_it() {
        let id = "0123456789abcdef".repeat(4);
        for (cgroup, job) in [
            (
                "/system.slice/slurmstepd.scope/job_77/step_0/user/task_3".into(),
                "Slurm job 77",
            ),
            (
                format!("/system.slice/docker-{id}.scope"),
                "container 0123456789ab",
            ),
            (
                format!("/kubepods/burstable/pod1-2/{id}"),
                "container 0123456789ab of pod 1-2",
            ),
            (
                format!("/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-{id}.scope"),
                "container 0123456789ab of pod 1-2",
            ),
            (
                "/system.slice/postgresql.service".into(),
                "cgroup postgresql.service",
            ),
        ] {
            assert_eq!(job_of(&cgroup).as_deref(), Some(job));
        }
        assert_eq!(job_of(""), None);
    }
}
