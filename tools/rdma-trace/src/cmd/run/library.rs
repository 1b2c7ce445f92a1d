// SPDX-License-Identifier: GPL-2.0

//! Finds a file that holds the verbs tracer.
//!
//! A package installs one. A command that was installed alone writes out the copy inside it. That
//! has to be a lasting file, since the program's descendants load it whenever they `exec`.

use anyhow::{bail, ensure, Context, Result};
use rdma_trace_verbs::{IMAGE, LIBRARY_NAME};
use std::env;
use std::ffi::CString;
use std::fs::{self, DirBuilder, OpenOptions};
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

fn user() -> u32 {
    // SAFETY: It has no preconditions.
    unsafe { libc::geteuid() }
}

/// Whether `LD_PRELOAD`, which has no quoting, can name `path`.
fn nameable(path: &Path) -> bool {
    !path
        .as_os_str()
        .as_bytes()
        .iter()
        .any(|byte| b" :$".contains(byte))
}

/// `PREFIX/lib/rdma-trace/`'s, if this command is in `PREFIX/bin`.
fn packaged() -> Option<PathBuf> {
    let command = env::current_exe().ok()?;
    let path = command
        .parent()?
        .parent()?
        .join("lib/rdma-trace")
        .join(LIBRARY_NAME);
    (path.is_file() && nameable(&path)).then_some(path)
}

/// Refuses a directory in which another user could swap the library for their own code.
fn check_private(directory: &Path) -> Result<()> {
    for part in directory.ancestors() {
        let Ok(about) = part.metadata() else { continue };
        let open = about.mode() & 0o022 != 0 && about.mode() & libc::S_ISVTX == 0;
        let foreign = ![0, user()].contains(&about.uid());
        ensure!(!open && !foreign, "another user can write to {part:?}");
    }
    Ok(())
}

fn check_executable(directory: &Path) -> Result<()> {
    let path = CString::new(directory.as_os_str().as_bytes())?;
    // SAFETY: `path` is a string, and all zeros is a valid `statvfs`.
    let flags = unsafe {
        let mut about = std::mem::zeroed();
        libc::statvfs(path.as_ptr(), &mut about);
        about.f_flag
    };
    ensure!(flags & libc::ST_NOEXEC == 0, "it is mounted noexec");
    Ok(())
}

fn unpack(directory: &Path) -> Result<PathBuf> {
    ensure!(directory.is_absolute(), "it is not an absolute path");
    // Checked first as well, so that root leaves nothing in the home that sudo kept.
    check_private(directory)?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o755)
        .create(directory)?;
    let directory = directory.canonicalize()?;
    check_private(&directory)?;
    check_executable(&directory)?;
    ensure!(nameable(&directory), "LD_PRELOAD cannot name it");

    let mut hasher = DefaultHasher::new();
    hasher.write(IMAGE);
    let path = directory.join(format!("{:016x}-{LIBRARY_NAME}", hasher.finish()));
    if !fs::read(&path).is_ok_and(|contents| contents == IMAGE) {
        // Renamed into place, since another run may be loading it.
        let draft = path.with_extension(std::process::id().to_string());
        let mut options = OpenOptions::new();
        let mut file = options
            .write(true)
            .create_new(true)
            .mode(0o644)
            .open(&draft)?;
        let written = file
            .write_all(IMAGE)
            .and_then(|()| fs::rename(&draft, &path));
        written.inspect_err(|_| drop(fs::remove_file(&draft)))?;
    }
    Ok(path)
}

pub fn find() -> Result<PathBuf> {
    if let Some(path) = packaged() {
        return Ok(path);
    }
    let under = |variable, rest| Some(Path::new(&env::var_os(variable)?).join(rest));
    let directories = [
        under("XDG_CACHE_HOME", "rdma-trace").or_else(|| under("HOME", ".cache/rdma-trace")),
        under("XDG_RUNTIME_DIR", "rdma-trace"),
        Some(env::temp_dir().join(format!("rdma-trace-{}", user()))),
    ];
    let mut problems = Vec::new();
    for directory in directories.iter().flatten() {
        match unpack(directory).with_context(|| format!("{directory:?}")) {
            Ok(path) => return Ok(path),
            Err(error) => problems.push(format!("{error:#}")),
        }
    }
    bail!(
        "there is no place for {LIBRARY_NAME} ({}): set XDG_CACHE_HOME to a directory of your own",
        problems.join("; ")
    )
}
