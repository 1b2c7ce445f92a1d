// SPDX-License-Identifier: GPL-2.0

//! Tells from a program's file whether a preloaded library reaches it.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{elf::FileHeader64, NativeEndian, ReadCache, ReadRef};
use std::ffi::{CString, OsStr};
use std::fmt;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

/// How many scripts deep the kernel follows `#!`.
const MAX_SCRIPTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    Static,
    Privileged,
    OtherArchitecture,
    OtherLibc,
}

impl Obstacle {
    /// Whether the program is undisturbed by `LD_PRELOAD`, which can then stay for those that it starts.
    pub fn tolerates_preload(self) -> bool {
        self != Self::OtherArchitecture
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Static => "it is statically linked; use a dynamically linked build",
            Self::Privileged => {
                "it is setuid or setgid, or has file capabilities, so the loader ignores \
                 LD_PRELOAD; run it as its owner, or run a plain copy"
            }
            Self::OtherArchitecture => "it is built for another architecture than rdma-trace",
            Self::OtherLibc => "it uses musl, and the tracer needs glibc",
        })
    }
}

/// The file that `execvp` would run.
pub fn resolve(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Some(name.into());
    }
    which::which(name).ok()
}

fn interpreter(file: &File) -> Option<PathBuf> {
    let mut start = [0; 256];
    file.read_at(&mut start, 0).ok()?;
    let mut words = start
        .strip_prefix(b"#!")?
        .split(|byte| b" \t\n\0".contains(byte));
    Some(OsStr::from_bytes(words.find(|word| !word.is_empty())?).into())
}

fn privileged(path: &Path) -> Option<bool> {
    let about = path.metadata().ok()?;
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    let name = c"security.capability";
    // SAFETY: Both are strings, and with a size of zero nothing is written.
    let (uid, gid, capable) = unsafe {
        let size = libc::getxattr(path.as_ptr(), name.as_ptr(), std::ptr::null_mut(), 0);
        (libc::getuid(), libc::getgid(), size > 0)
    };
    let setuid = about.mode() & libc::S_ISUID != 0 && about.uid() != uid;
    let setgid = about.mode() & libc::S_ISGID != 0 && about.gid() != gid;
    Some(setuid || setgid || (capable && uid != 0))
}

fn linkage(file: File) -> Option<Obstacle> {
    type Header = FileHeader64<NativeEndian>;
    let kind = |header: &Header| (header.e_ident.class, header.e_machine.get(NativeEndian));
    let file = &ReadCache::new(file);
    let header: &Header = file.read_at(0).ok()?;
    (header.e_ident.magic == object::elf::ELFMAG).then_some(())?;
    if kind(header) != kind(rdma_trace_verbs::IMAGE.read_at(0).ok()?) {
        return Some(Obstacle::OtherArchitecture);
    }
    header.is_supported().then_some(())?;
    for segment in header.program_headers(NativeEndian, file).ok()? {
        if let Some(loader) = segment.interpreter(NativeEndian, file).ok()? {
            let is_musl = loader.windows(8).any(|part| part == b"/ld-musl");
            return is_musl.then_some(Obstacle::OtherLibc);
        }
    }
    Some(Obstacle::Static)
}

/// What keeps the tracer out of the program `name`. A file that cannot be read or makes no sense
/// is left for `exec` to judge.
pub fn obstacle(name: &OsStr) -> Option<Obstacle> {
    // Opening a FIFO would wait.
    let open = |path: &Path| path.is_file().then(|| File::open(path).ok()).flatten();
    let mut path = resolve(name)?;
    for _ in 0..MAX_SCRIPTS {
        match open(&path).and_then(|file| interpreter(&file)) {
            Some(interpreter) => path = interpreter,
            None => break,
        }
    }
    if path.is_file() && privileged(&path)? {
        return Some(Obstacle::Privileged);
    }
    // The dynamic loader names no loader either, yet it does preload.
    let loader = path
        .canonicalize()
        .ok()?
        .file_name()?
        .as_bytes()
        .starts_with(b"ld-linux");
    linkage(open(&path)?).filter(|_| !loader)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(name: &str, contents: &[u8]) -> Option<Obstacle> {
        let path = std::env::temp_dir().join(format!("run-{}-{name}", std::process::id()));
        std::fs::write(&path, contents).unwrap();
        let obstacle = obstacle(path.as_os_str());
        std::fs::remove_file(path).unwrap();
        obstacle
    }

    #[test]
    fn foreign_programs_are_told_from_ours() {
        let mut program = std::fs::read("/bin/sh").unwrap();
        assert_eq!(judge("plain", &program), None);
        let loader = program.windows(9).position(|w| w == b"/ld-linux").unwrap();
        program[loader..][..9].copy_from_slice(b"/ld-musl-");
        assert_eq!(judge("musl", &program), Some(Obstacle::OtherLibc));
        program[libc::EI_CLASS] = libc::ELFCLASS32;
        assert_eq!(judge("narrow", &program), Some(Obstacle::OtherArchitecture));
    }

    #[test]
    fn nonsense_is_left_to_exec() {
        let mut header = std::fs::read("/bin/sh").unwrap()[..64].to_vec();
        assert_eq!(judge("cut", &header), None);
        header[std::mem::offset_of!(libc::Elf64_Ehdr, e_phoff)..].fill(0xff);
        assert_eq!(judge("wild", &header), None);
        assert_eq!(judge("empty", b""), None);
        assert_eq!(judge("script", b"#!"), None);
    }
}
