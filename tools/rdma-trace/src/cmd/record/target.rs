// SPDX-License-Identifier: GPL-2.0

//! Where a recording goes: to a file, into a directory that many hosts share, or down a pipe.

use crate::output::{self, Destination};
use crate::sys;
use anyhow::{anyhow, ensure, Context, Result};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

/// Where launchers put the rank of a process. One that runs within another's job comes earlier.
const RANK_VARIABLES: [&str; 7] = [
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "PALS_RANKID",
    "FLUX_TASK_RANK",
    "SLURM_PROCID",
];

fn rank() -> Option<u32> {
    let number = |name| std::env::var(name).ok()?.trim().parse().ok();
    RANK_VARIABLES.into_iter().find_map(number)
}

/// `run.dat` with a label becomes `run.LABEL.dat`.
fn labelled(path: &Path, label: &str) -> PathBuf {
    let mut ending = OsString::from(label);
    ending.extend(path.extension().into_iter().flat_map(|e| [".".as_ref(), e]));
    path.with_extension(ending)
}

pub struct Target {
    pub file: Destination,
    /// For messages.
    pub name: String,
    /// A trace.dat is not written in order, so one for standard output is first made here.
    spool: Option<File>,
}

impl Target {
    /// A recorder that `wraps` a program may be one of a job's many, which were all given this path.
    pub fn choose(path: &Path, force: bool, json: bool, wraps: bool) -> Result<Self> {
        if path == Path::new("-") {
            return Self::standard_output(json);
        }
        let is_directory = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let (mut first, rank) = (path.to_owned(), rank().filter(|_| wraps));
        if is_directory {
            output::create_directory(path)?;
            first.push(format!("{}.dat", sys::kernel("hostname").replace('/', "_")));
        }
        // Only a name that the user gave is tried before the rank's own.
        let own = rank.map_or(first.clone(), |n| labelled(&first, &format!("rank{n}")));
        let mut names = vec![first; usize::from(!is_directory)];
        if is_directory || rank.is_some() {
            names.push(own.clone());
        }
        let numbered = (2..10_000).map(|number| labelled(&own, &number.to_string()));
        let names = names
            .into_iter()
            .chain(numbered.take_while(|_| wraps && is_directory));

        let mut refusal = anyhow!("no name is free");
        for name in names {
            let file = Destination::unchecked(name, force);
            let name = file.path.display().to_string();
            ensure!(
                file.path.metadata().ok().is_none_or(|file| file.is_file()),
                "{name} is not a regular file, which a recording must be: for a pipe, use -o -"
            );
            let Err(error) = file.claim() else {
                let spool = None;
                return Ok(Self { file, name, spool });
            };
            let kind = error.kind();
            refusal = file.failed(error);
            if !(kind == ErrorKind::ResourceBusy
                || is_directory && kind == ErrorKind::AlreadyExists)
            {
                break;
            }
        }
        Err(refusal)
    }

    fn standard_output(json: bool) -> Result<Self> {
        ensure!(
            !io::stdout().is_terminal(),
            "standard output is a terminal: redirect it, or name a file"
        );
        ensure!(
            !json,
            "the recording takes standard output: drop --json, or name a file"
        );
        let directory = std::env::temp_dir();
        let spool = tempfile::tempfile()
            .with_context(|| format!("cannot make a file in {} (TMPDIR)", directory.display()))?;
        Ok(Self {
            file: Destination::of(spool.try_clone()?, &directory),
            name: "standard output".into(),
            spool: Some(spool),
        })
    }

    /// Where a recorded program's own output goes.
    pub fn program_output(&self) -> Stdio {
        match self.spool {
            Some(_) => io::stderr().into(),
            None => Stdio::inherit(),
        }
    }

    /// Sends the finished recording on, if it is not where it belongs. If its reader has gone, as
    /// ssh does in an outage, it is kept in a file.
    pub fn deliver(&self) -> Result<()> {
        let Some(mut spool) = self.spool.as_ref() else {
            return Ok(());
        };
        let mut stdout = io::stdout().lock();
        let Err(error) = io::copy(&mut spool, &mut stdout).and_then(|_| stdout.flush()) else {
            return Ok(());
        };
        let complaint = format!("cannot write the recording to standard output: {error}");
        let name = format!("rdma-trace-{}-{}.dat", std::process::id(), sys::now());
        let kept = Destination::unchecked(std::env::temp_dir().join(name), false);
        let mut file = kept.create().map_err(|e| anyhow!("{complaint}; {e}"))?;
        let copied = spool
            .rewind()
            .and_then(|()| io::copy(&mut spool, &mut file));
        Err(match copied {
            Ok(_) => anyhow!("{complaint}. It is kept in {}", kept.path.display()),
            Err(error) => anyhow!("{complaint}; {}", kept.failed(error)),
        })
    }
}
