// SPDX-License-Identifier: GPL-2.0

//! The files that the command writes. They hold memory keys and addresses, so only the user may
//! read them, and under sudo they belong to the user who ran that.

use anyhow::{anyhow, bail, Result};
use rustix::fs::{flock, FlockOperation, OFlags};
use rustix::io::Errno;
use rustix::process::geteuid;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::{fchown, lchown, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const PRIVATE: u32 = 0o600;

/// The user and the group that ran sudo.
fn sudo_user() -> Option<(u32, u32)> {
    let id = |name| std::env::var(name).ok()?.parse().ok();
    id("SUDO_UID")
        .zip(id("SUDO_GID"))
        .filter(|_| geteuid().is_root())
}

/// Makes a directory and its parents. Those that are new belong to the user who ran sudo.
pub fn create_directory(path: &Path) -> Result<()> {
    let is_new = |parent: &&Path| parent.symlink_metadata().is_err();
    let new = Vec::from_iter(path.ancestors().take_while(is_new));
    fs::create_dir_all(path).map_err(|e| anyhow!("cannot create {}: {e}", path.display()))?;
    if let Some((user, group)) = sudo_user() {
        // An NFS server that squashes root refuses this, and the directory is usable all the same.
        new.iter()
            .for_each(|made| drop(lchown(made, Some(user), Some(group))));
    }
    Ok(())
}

fn identity(file: io::Result<Metadata>) -> Option<(u64, u64)> {
    file.ok().map(|file| (file.dev(), file.ino()))
}

/// Whether a file may be written without `--force`: it holds nothing, and is nobody else's.
fn is_unused(file: &Metadata) -> bool {
    let is_ours = |user| user == geteuid().as_raw() || sudo_user().is_some_and(|own| own.0 == user);
    file.is_file() && file.len() == 0 && is_ours(file.uid())
}

/// A file that may be written. It is checked early and emptied late, so that a failure in between
/// leaves what was there. If nothing has been written to it in the end, it is removed.
pub struct Destination {
    pub path: PathBuf,
    force: bool,
    /// The file, once it is open and locked against other copies of the command.
    held: OnceLock<File>,
}

impl Destination {
    /// `-` is standard output. `inputs` are never overwritten.
    pub fn check(path: &Path, force: bool, inputs: &[PathBuf]) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::of(
                io::stdout().as_fd().try_clone_to_owned()?.into(),
                path,
            ));
        }
        let (name, own) = (path.display(), identity(path.metadata()));
        let is_own = |input: &PathBuf| match input.to_str() {
            Some("-") => identity(fs::metadata("/dev/stdin")) == own,
            _ => identity(input.metadata()) == own,
        };
        if own.is_some() && inputs.iter().any(is_own) {
            bail!("{name} is a recording that is being read: choose another name");
        } else if path.is_dir() {
            bail!("{name} is a directory: give the name of a file");
        }
        let parent = path.parent().filter(|parent| *parent != Path::new(""));
        if let Some(parent) = parent.filter(|parent| !parent.is_dir()) {
            bail!(
                "cannot create {name}: there is no directory {}",
                parent.display()
            );
        }
        let destination = Self::unchecked(path.into(), force);
        if !force && path.symlink_metadata().is_ok_and(|file| !is_unused(&file)) {
            return Err(destination.failed(ErrorKind::AlreadyExists.into()));
        }
        Ok(destination)
    }

    /// One whose problems show only at [`Destination::claim`].
    pub fn unchecked(path: PathBuf, force: bool) -> Self {
        let held = OnceLock::new();
        Self { path, force, held }
    }

    /// A file that is open already. `name` is for messages.
    pub fn of(file: File, name: &Path) -> Self {
        Self {
            path: name.into(),
            force: true,
            held: file.into(),
        }
    }

    pub fn is_standard_output(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Opens the file, and changes nothing in it. Fails with `ResourceBusy` if another copy of the
    /// command is writing it, and with `AlreadyExists` if that needs `--force`.
    pub fn claim(&self) -> io::Result<&File> {
        if let Some(file) = self.held.get() {
            return Ok(file);
        }
        let mut options = File::options();
        options.read(true).write(true).mode(PRIVATE);
        let (file, is_new) = match options.clone().create_new(true).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                if !self.force {
                    options.custom_flags(OFlags::NOFOLLOW.bits() as i32);
                }
                let opened = options.create(true).open(&self.path);
                (
                    opened.map_err(|other| if self.force { other } else { error })?,
                    false,
                )
            }
            created => (created?, true),
        };
        let about = file.metadata()?;
        let lock = || flock(&file, FlockOperation::NonBlockingLockExclusive);
        if about.is_file() && lock() == Err(Errno::WOULDBLOCK) {
            return Err(ErrorKind::ResourceBusy.into());
        } else if !is_new && !self.force && !is_unused(&file.metadata()?) {
            return Err(ErrorKind::AlreadyExists.into());
        } else if about.is_file() && about.mode() & 0o777 != PRIVATE {
            // A file system without modes, such as FAT, refuses this for a new file too.
            let changed = file.set_permissions(Permissions::from_mode(PRIVATE));
            changed.or_else(|error| if is_new { Ok(()) } else { Err(error) })?;
        }
        Ok(self.held.get_or_init(|| file))
    }

    /// The file, empty.
    pub fn create(&self) -> Result<File> {
        let emptied = self.claim().and_then(|file| {
            if self.is_regular(file) {
                file.set_len(0)?;
                let (user, group) = sudo_user().unzip();
                // As for a directory.
                let _ = fchown(file, user.or(Some(geteuid().as_raw())), group);
            }
            file.try_clone()
        });
        emptied.map_err(|error| self.failed(error))
    }

    fn is_regular(&self, file: &File) -> bool {
        !self.is_standard_output() && file.metadata().is_ok_and(|file| file.is_file())
    }

    /// Gives up what has been written, so that it does not stand in the way of the next try.
    pub fn discard(&self) {
        if let Some(file) = self.held.get().filter(|file| self.is_regular(file)) {
            let _ = file.set_len(0);
        }
    }

    /// Discards the file, and says what went wrong with it.
    pub fn failed(&self, error: io::Error) -> anyhow::Error {
        self.discard();
        let name = self.path.display();
        match error.kind() {
            ErrorKind::AlreadyExists => {
                anyhow!("{name} exists: choose another name, or add --force to overwrite it")
            }
            ErrorKind::ResourceBusy => {
                anyhow!("{name} is being written by another process: choose another name")
            }
            _ => anyhow!("cannot write {name}: {error}"),
        }
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        let Some(file) = self.held.get().filter(|file| self.is_regular(file)) else {
            return;
        };
        let is_named = identity(file.metadata()) == identity(self.path.symlink_metadata());
        if is_named && file.metadata().is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
