// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace redact`.

mod events;
mod key;
mod memory;
mod network;
mod recording;
mod samples;
mod text;

use super::report::hosts::expand;
use crate::input::{self, Input};
use crate::output::{create_directory, warn, Destination};
use anyhow::{bail, ensure, Context, Result};
use key::Key;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, IsTerminal, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The most fields that are named as left out.
const MAX_NAMED: usize = 8;

/// Copy recordings with their addresses, keys and names replaced, for sending to others
///
/// The report on the copies has the same findings. The replacements depend on a secret key that is
/// made on first use, so several hosts' copies match if they are made with one key, in one run or
/// in many. Whatever this release does not know to be harmless is left out.
#[derive(clap::Args)]
pub struct Args {
    /// The recordings, or directories of them
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,

    /// The file to write, a directory for several, or - for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,

    /// The key's file, which is made if it does not exist
    /// [default: ~/.local/state/rdma-trace/redact.key]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,

    /// Overwrite copies that exist
    #[arg(short, long)]
    force: bool,
}

struct Redactor<'a> {
    args: &'a Args,
    files: &'a [PathBuf],
    key: Key,
    into_directory: bool,
    /// What was left out, as it is not known.
    unknown: BTreeSet<String>,
}

impl Redactor<'_> {
    /// A file's own name is often its host's. The copies are numbered to keep their order.
    fn path_of(&self, index: usize, input: &mut Input) -> Result<PathBuf> {
        if !self.into_directory {
            return Ok(self.args.output.clone());
        }
        create_directory(&self.args.output)?;
        let host = text::host(&self.key, input.recording.host.as_deref().unwrap_or("-"));
        let start = input.recording.first_time()?.unwrap_or(0);
        let tag = self.key.hash("file", &start.to_le_bytes()) >> 40;
        let (number, width) = (index + 1, self.files.len().to_string().len());
        Ok(self
            .args
            .output
            .join(format!("{number:0width$}-{host}-{tag:06x}.dat")))
    }

    fn create(&self, index: usize, input: &mut Input) -> Result<(Destination, File)> {
        let output = Destination::check(&self.path_of(index, input)?, self.args.force, self.files)?;
        let file = output.create()?;
        ensure!(
            !file.is_terminal(),
            "the output is a terminal: redirect it, or name a file"
        );
        Ok((output, file))
    }

    /// Adds the copy of one recording to `file`.
    fn write(&mut self, mut input: Input, name: &Path, mut file: &File) -> Result<()> {
        let source = (&mut input.recording, name, input.damage.is_some());
        let about = file.metadata()?;
        if about.is_file() && about.len() == 0 && self.args.output != Path::new("-") {
            recording::copy(&self.key, source, file.try_clone()?, &mut self.unknown)?;
            file.seek(SeekFrom::End(0))?;
        } else {
            // A trace.dat is not written in order.
            let mut spool = tempfile::tempfile().context("cannot make a file in TMPDIR")?;
            recording::copy(&self.key, source, spool.try_clone()?, &mut self.unknown)?;
            io::copy(&mut spool, &mut file)?;
        }
        Ok(())
    }

    /// Copies the one or more recordings in a file to one file.
    fn redact(&mut self, index: usize) -> Result<()> {
        let mut opened = None;
        for (name, input) in input::open_all(&self.files[index]) {
            let mut input = input?;
            let (output, file) = match &opened {
                Some(opened) => opened,
                None => opened.insert(self.create(index, &mut input)?),
            };
            let renamed = |host| format!(", in which {host} is {}", text::host(&self.key, host));
            let renamed = input.recording.host.as_deref().map(renamed);
            let (from, to) = (name.display(), output.path.display());
            let written = self
                .write(input, &name, file)
                .inspect_err(|_| output.discard());
            written.with_context(|| format!("cannot copy {from} to {to}"))?;
            warn(format_args!(
                "copied {from} to {to}{}",
                renamed.unwrap_or_default()
            ));
        }
        Ok(())
    }
}

/// Whether the output is a directory. It must not be one that holds an original.
fn wants_directory(args: &Args, files: &[PathBuf]) -> Result<bool> {
    let (output, name) = (&args.output, args.output.display());
    let is_many = args.inputs.len() > 1 || args.inputs[0].is_dir();
    let is_named_so = output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/");
    if is_many && !is_named_so && (output.exists() || output == Path::new("-")) {
        bail!("{name} is not a directory, which the copies of several recordings need");
    }
    let own = output.canonicalize().ok().filter(|_| is_named_so);
    let holds = |file: &PathBuf| {
        let whole = std::path::absolute(file)
            .ok()
            .filter(|_| file != Path::new("-"));
        whole.and_then(|whole| whole.parent()?.canonicalize().ok()) == own
    };
    ensure!(
        own.is_none() || !files.iter().any(holds),
        "{name} holds the originals, which would be sent along: choose another directory"
    );
    Ok(is_many || is_named_so)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let files = expand(&args.inputs)?;
    let mut redactor = Redactor {
        into_directory: wants_directory(&args, &files)?,
        key: Key::load(args.key.as_deref())?,
        args: &args,
        files: &files,
        unknown: BTreeSet::new(),
    };
    let mut status = ExitCode::SUCCESS;
    for index in 0..files.len() {
        if let Err(error) = redactor.redact(index) {
            warn(format_args!("{error:#}"));
            status = ExitCode::FAILURE;
        }
    }
    let mut names = Vec::from_iter(redactor.unknown);
    if let more @ 1.. = names.len().saturating_sub(MAX_NAMED) {
        names.splice(MAX_NAMED.., [format!("and {more} more")]);
    }
    if !names.is_empty() {
        warn(format_args!("left out as unknown: {}", names.join(", ")));
    }
    Ok(status)
}
