// SPDX-License-Identifier: GPL-2.0

//! Finds a file that holds the verbs tracer.
//!
//! A package installs one. A command that was installed alone writes out the copy inside it. That
//! has to be a lasting file, since the program's descendants load it whenever they `exec`.
//! Root's programs often change user first, so root's file is one that every user can read.

use anyhow::{bail, ensure, Context, Result};
use rdma_trace_verbs::{IMAGE, LIBRARY_NAME};
use std::env;
use std::ffi::CString;
use std::fs::{self, OpenOptions, Permissions};
use std::hash::{DefaultHasher, Hasher};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// Where root unpacks the library. Only root can write to their parents.
const SYSTEM_DIRECTORIES: [&str; 2] = ["/var/cache/rdma-trace", "/run/rdma-trace"];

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

/// Whether every user can reach `path` and read it.
fn world_readable(path: &Path) -> bool {
    let allows = |path: &Path, bit| path.metadata().is_ok_and(|about| about.mode() & bit != 0);
    let mut directories = path.ancestors().skip(1);
    allows(path, libc::S_IROTH) && directories.all(|part| allows(part, libc::S_IXOTH))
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

/// Creates `directory` so that all can search it, whatever the umask, unless it exists.
fn create(directory: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    let parent = directory.parent().unwrap_or(directory);
    builder.mode(0o755).recursive(true).create(parent)?;
    match builder.recursive(false).create(directory) {
        Ok(()) => Ok(fs::set_permissions(
            directory,
            Permissions::from_mode(0o755),
        )?),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn unpack(directory: &Path) -> Result<PathBuf> {
    ensure!(directory.is_absolute(), "it is not an absolute path");
    // Checked first as well, so that root leaves nothing in the home that sudo kept.
    check_private(directory)?;
    create(directory)?;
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
        let written = super::without_sigxfsz(|| file.write_all(IMAGE))
            .and_then(|()| file.set_permissions(Permissions::from_mode(0o644)))
            .and_then(|()| fs::rename(&draft, &path));
        written.inspect_err(|_| drop(fs::remove_file(&draft)))?;
    }
    Ok(path)
}

/// Returns the path of the library, which is unpacked first if need be.
pub fn find() -> Result<PathBuf> {
    let (packaged, root) = (packaged(), user() == 0);
    if root && !packaged.as_deref().is_some_and(world_readable) {
        let unpacked = SYSTEM_DIRECTORIES.iter().map(|d| unpack(Path::new(d)));
        if let Some(path) = unpacked.flatten().find(|path| world_readable(path)) {
            return Ok(path);
        }
    }
    if let Some(path) = packaged {
        return Ok(path);
    }
    let under = |variable, rest| Some(Path::new(&env::var_os(variable)?).join(rest));
    let directories = [
        under("XDG_CACHE_HOME", "rdma-trace").or_else(|| under("HOME", ".cache/rdma-trace")),
        under("XDG_RUNTIME_DIR", "rdma-trace"),
        // Once a cleaner has removed this, any user can make it again: too great a risk for root.
        (!root).then(|| env::temp_dir().join(format!("rdma-trace-{}", user()))),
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
