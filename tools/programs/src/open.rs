// SPDX-License-Identifier: GPL-2.0

//! Opens a ring that another process has named, and nothing else that it may name.

use rdma_trace_verbs::ring::{has_our_version, RingFile, LINK};
use rustix::fs::{Mode, OFlags};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// `TMPFS_MAGIC`. A memfd of huge pages has another, and can fault for lack of them.
const TMPFS: rustix::fs::FsWord = 0x0102_1994;

/// A file that a process says is its ring.
pub struct Found {
    pub file: OwnedFd,
    /// That process, in our namespace. Zero if it has no id there.
    pub pid: u32,
    /// Whether the process offered it, and so has written our events from the start.
    pub offered: bool,
}

pub(crate) fn is_ring(link: &Path) -> bool {
    link.read_link().is_ok_and(|to| to == Path::new(LINK))
}

/// A file that has the name of a ring, and has not been opened yet.
pub(crate) struct Candidate {
    file: File,
    pub inode: u64,
    pub user: u32,
}

fn link_to(file: &impl AsRawFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

impl Found {
    /// Returns `None` if the file is no ring, or is another user's while we are not root.
    pub(crate) fn identify(self) -> io::Result<Option<Candidate>> {
        if std::fs::read_link(link_to(&self.file))? != Path::new(LINK) {
            return Ok(None);
        }
        let file = File::from(self.file);
        let (about, reader) = (file.metadata()?, rustix::process::geteuid());
        let (inode, user) = (about.ino(), about.uid());
        let may_read = reader.is_root() || reader.as_raw() == user;
        Ok((may_read && about.is_file()).then_some(Candidate { file, inode, user }))
    }
}

impl Candidate {
    /// The checks come first, since merely opening a file of a dead server can do harm.
    pub fn open(&self) -> io::Result<RingFile> {
        if rustix::fs::fstatfs(&self.file)?.f_type != TMPFS {
            return Err(ErrorKind::InvalidData.into());
        }
        // Without NONBLOCK, its owner could hold this up with a lease.
        let flags = OFlags::RDWR | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let file = File::from(rustix::fs::open(link_to(&self.file), flags, Mode::empty())?);
        match has_our_version(&file) {
            true => RingFile::open(file),
            false => Err(ErrorKind::InvalidData.into()),
        }
    }
}
