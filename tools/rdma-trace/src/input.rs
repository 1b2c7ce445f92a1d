// SPDX-License-Identifier: GPL-2.0

//! Opens a recording however it is given: as a file, as `-` or a pipe, plain or compressed.
//!
//! A trace.dat is read out of order, so all but a plain file is first copied to a temporary one.

use anyhow::{bail, ensure, Context, Result};
use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::Arc;
use trace_dat::Recording;

/// The first bytes of a compressed file, and the program that decompresses it, as tar and less do.
const COMPRESSORS: [(&[u8], &str); 6] = [
    (b"\x1f\x8b", "gzip"),
    (b"\xfd7zXZ\0", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    // pzstd begins with a frame that is skipped.
    (b"\x50\x2a\x4d\x18", "zstd"),
    (b"BZh", "bzip2"),
    (b"\x04\x22\x4d\x18", "lz4"),
];
/// A compressed file may be compressed again for a transfer.
const MAX_LAYERS: usize = 2;
/// A stream may unpack to this many bytes, and this many more for each of its own. The recording
/// of an idle host, which is mostly padding, shrinks to about a hundredth.
const MAX_UNPACKED: (u64, u64) = (64 << 20, 1000);
const CHUNK: u64 = 4 << 20;

pub struct Input {
    pub recording: Recording,
    /// What the decompressor said, if it failed after it had given a part of the recording.
    pub damage: Option<String>,
}

/// What to call the recording in messages.
pub fn name(path: &Path) -> &Path {
    match path.to_str() {
        Some("-") => Path::new("standard input"),
        _ => path,
    }
}

/// Whether it can be read a second time, as a pipe cannot.
pub fn can_reopen(path: &Path) -> bool {
    path != Path::new("-") && path.is_file()
}

fn compressor(start: &[u8]) -> Option<&'static str> {
    let known = COMPRESSORS
        .iter()
        .find(|(magic, _)| start.starts_with(magic));
    known.map(|&(_, program)| program)
}

fn start_of(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    reader.take(512).read_to_end(&mut start)?;
    Ok(start)
}

/// Counts the bytes that are read.
struct Counted(File, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

/// Copies a stream that was made from `given` bytes so far. It leaves a tenth of the room in
/// `TMPDIR` to others.
fn copy(mut stream: impl Read, given: &AtomicU64) -> Result<File> {
    let (mut file, mut size) = (tempfile::tempfile()?, 0);
    let disk = rustix::fs::fstatvfs(&file)?;
    // A tmpfs without a limit has no blocks.
    let room = (disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize) / 10 * 9);
    let room = room.unwrap_or(u64::MAX);
    while let copied @ 1.. = io::copy(&mut (&mut stream).take(CHUNK.min(room - size)), &mut file)? {
        size += copied;
        ensure!(
            size <= MAX_UNPACKED.0 + MAX_UNPACKED.1 * given.load(Relaxed),
            "it unpacks to over {} times its size, which no recording does. If you trust it, \
             unpack it yourself",
            MAX_UNPACKED.1
        );
    }
    ensure!(size < room, "there is no room: set TMPDIR to a larger disk");
    Ok(file)
}

/// Copies a stream, decompressed, to a file that has no name. Of a stream that cannot be a
/// recording, which may have no end, it copies only enough to say what it is.
fn spool(
    mut stream: Box<dyn Read + Send>,
    (layers, given): (usize, &AtomicU64),
    damage: &mut Option<String>,
) -> Result<File> {
    let start = start_of(&mut stream)?;
    let (program, is_recording) = (compressor(&start), trace_dat::is_recording(&start));
    let length = start.len() as u64;
    let mut stream = Cursor::new(start).chain(stream);
    let Some(program) = program.filter(|_| layers < MAX_LAYERS) else {
        let copied = copy(
            stream.take(if is_recording { u64::MAX } else { length }),
            given,
        );
        let directory = std::env::temp_dir();
        return copied
            .with_context(|| format!("cannot copy it to {} (TMPDIR)", directory.display()));
    };
    let mut command = Command::new(program);
    command.arg("-dc").stdin(Stdio::piped());
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = child.with_context(|| format!("install {program} to decompress it"))?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut compressed, plain) = pipes.context("the decompressor has no pipes")?;
    // If this fails, the decompressor has ended or will complain of a short input.
    std::thread::spawn(move || io::copy(&mut stream, &mut compressed));
    let file = spool(Box::new(plain), (layers + 1, given), damage);
    let ending = child.wait_with_output()?;
    // One that a signal ended was only cut off, as its output was not wanted.
    if ending.status.code().is_some_and(|code| code != 0) {
        *damage = Some(String::from_utf8_lossy(&ending.stderr).trim().into());
    }
    file
}

fn read(path: &Path) -> Result<Input> {
    let mut file = match path.to_str() {
        Some("-") => File::from(io::stdin().as_fd().try_clone_to_owned()?),
        _ => File::open(path)?,
    };
    let kind = file.metadata()?.file_type();
    ensure!(
        !kind.is_dir(),
        "it is a directory, not a regular file: name the recordings in it"
    );
    ensure!(
        !file.is_terminal(),
        "it is a terminal: name a recording, or pipe one in"
    );
    let (mut damage, given) = (None, Arc::default());
    if !kind.is_file() || compressor(&start_of(&file)?).is_some() {
        if kind.is_file() {
            file.rewind()?;
        }
        let stream = Box::new(Counted(file, Arc::clone(&given)));
        file = spool(stream, (0, &given), &mut damage)?;
    }
    match (Recording::from_file(file), damage) {
        (Err(_), Some(damage)) => bail!("it cannot be decompressed: {damage}"),
        (recording, damage) => recording.map(|recording| Input { recording, damage }),
    }
}

/// The recordings in a file, each with its name. There are several if they were joined with cat(1).
pub fn open_all(path: &Path) -> impl Iterator<Item = (PathBuf, Result<Input>)> + '_ {
    let following = |input: &Result<Input>| {
        let (input, recording) = input
            .as_ref()
            .ok()
            .and_then(|i| Some((i, i.recording.following()?)))?;
        let damage = input.damage.clone();
        Some(recording.map(|recording| Input { recording, damage }))
    };
    let all = std::iter::successors(Some(read(path)), following).zip(1..);
    all.map(|(input, number)| {
        let name = match (name(path).display(), number) {
            (name, 1) => name.to_string(),
            (name, _) => format!("recording {number} of {name}"),
        };
        (name.clone().into(), input.context(name))
    })
}

/// The one recording in a file.
pub fn open(path: &Path) -> Result<Input> {
    let input = read(path).and_then(|input| {
        ensure!(
            input.recording.following().is_none(),
            "it holds several recordings, which only report reads together: give one"
        );
        Ok(input)
    });
    input.with_context(|| name(path).display().to_string())
}
