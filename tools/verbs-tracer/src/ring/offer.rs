// SPDX-License-Identifier: GPL-2.0

//! Hands a new ring to the readers that are running, so that they miss none of its events.
//!
//! Each reader listens on a socket whose name says which events it wants. The descriptor waits in
//! the socket, and keeps the ring, until the reader takes it. The program waits for nothing.
//!
//! A reader that is stopped or blocked would so keep the ring of every program that ends. A reader
//! therefore keeps renewing its socket's modification time. If that is old, a program sends no
//! descriptor, and the reader learns only that it has missed one.

use super::RingFile;
use crate::sys;
use std::ffi::{c_int, OsStr};
use std::fs::DirEntry;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::atomic::Ordering::Release;
use std::time::Duration;

/// Where readers listen. Every user can write there, also in a container.
pub const DIRECTORY: &str = "/dev/shm";
/// A reader whose socket is older than this is taken to be stopped.
pub const MAX_ABSENCE: Duration = Duration::from_secs(5);
/// The environment variable that lists the jobs which a process is part of, each after a colon.
pub const JOBS_VARIABLE: &str = "RDMA_TRACE_JOBS";
const PREFIX: &str = "rdma-trace-reader-";
const JOB_MARK: &str = "-job-";

/// The name for the socket of a reader that wants `events`, of all programs or of one job's.
pub fn socket_name(events: u32, unique: u64, job: Option<u64>) -> String {
    let job = job.map_or(String::new(), |job| format!("{JOB_MARK}{job:x}"));
    format!("{PREFIX}{events:x}-{unique:x}{job}")
}

/// False if the reader behind a socket of this name wants only a job that this process is not in.
pub fn is_for_us(name: &OsStr) -> bool {
    let job = name.to_str().and_then(|name| name.split_once(JOB_MARK));
    job.is_none_or(|(_, job)| {
        std::env::var(JOBS_VARIABLE).is_ok_and(|jobs| jobs.split(':').any(|own| own == job))
    })
}

/// The events that the reader behind a socket of this name wants, if it is a reader's.
pub fn wanted_by(name: &OsStr) -> Option<u32> {
    let (events, _) = name.to_str()?.strip_prefix(PREFIX)?.split_once('-')?;
    u32::from_str_radix(events, 16).ok()
}

/// Connects to the reader at `path`, if it is root or this user, and has room for a connection.
fn connect(path: &Path) -> Option<OwnedFd> {
    let mut address = sys::sockaddr_un {
        sun_family: sys::AF_UNIX as _,
        ..Default::default()
    };
    let path = path.as_os_str().as_bytes();
    (path.len() < address.sun_path.len()).then_some(())?;
    let places = address.sun_path.iter_mut();
    places.zip(path).for_each(|(to, from)| *to = *from as _);
    let kind = sys::SOCK_STREAM | sys::SOCK_NONBLOCK | sys::SOCK_CLOEXEC;
    let mut peer = sys::ucred::default();
    let mut size = size_of_val(&peer) as sys::socklen_t;
    // SAFETY: Nothing else knows the new descriptor. `address` and `peer` have the sizes given.
    unsafe {
        let fd = sys::socket(sys::AF_UNIX as c_int, kind as c_int, 0);
        let socket = (fd >= 0).then(|| OwnedFd::from_raw_fd(fd))?;
        let to = sys::__CONST_SOCKADDR_ARG {
            __sockaddr_un__: &address,
        };
        let (level, option) = (sys::SOL_SOCKET as c_int, sys::SO_PEERCRED as c_int);
        let known = sys::connect(fd, to, size_of_val(&address) as _) == 0
            && sys::getsockopt(fd, level, option, (&raw mut peer).cast(), &mut size) == 0;
        (known && [0, sys::geteuid()].contains(&peer.uid)).then_some(socket)
    }
}

/// Sends one byte, with `file` if there is one. Returns whether that worked.
fn send(socket: &OwnedFd, file: Option<BorrowedFd>) -> bool {
    /// The header's size is a multiple of its alignment, so the data follow it at once.
    #[repr(C)]
    struct Control(sys::cmsghdr, c_int);

    let header = sys::cmsghdr {
        cmsg_len: size_of::<sys::cmsghdr>() + size_of::<c_int>(),
        cmsg_level: sys::SOL_SOCKET as c_int,
        cmsg_type: sys::SCM_RIGHTS as c_int,
        ..Default::default()
    };
    let mut control = Control(header, file.map_or(-1, |file| file.as_raw_fd()));
    let mut byte = 0u8;
    let mut data = sys::iovec {
        iov_base: (&raw mut byte).cast(),
        iov_len: 1,
    };
    let message = sys::msghdr {
        msg_iov: &mut data,
        msg_iovlen: 1,
        msg_control: (&raw mut control).cast(),
        msg_controllen: file.map_or(0, |_| size_of::<Control>()),
        ..Default::default()
    };
    // SAFETY: The message points to live values of the sizes that it gives.
    unsafe { sys::sendmsg(socket.as_raw_fd(), &message, sys::MSG_NOSIGNAL as c_int) == 1 }
}

/// Offers the ring to the reader behind `entry`, if there is one.
fn offer_to(file: &RingFile, entry: &DirEntry) -> Option<()> {
    let name = entry.file_name();
    let events = wanted_by(&name).filter(|_| is_for_us(&name))?;
    // Any user can make links to root's socket, and name any events in them.
    let about = entry.metadata().ok();
    let about = about.filter(|about| about.file_type().is_socket())?;
    let socket = connect(&entry.path())?;
    let age = about.modified().ok()?.elapsed();
    if age.unwrap_or_else(|ahead| ahead.duration()) > MAX_ABSENCE {
        send(&socket, None);
        return None;
    }
    file.ring().open_offer(events);
    if !send(&socket, Some(file.as_fd())) {
        file.ring().close_offer();
    }
    Some(())
}

/// Offers the ring to each reader in `directory`, and enables what those want.
pub fn offer(file: &RingFile, directory: &Path) {
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        offer_to(file, &entry);
    }
    file.ring().header.announced.store(1, Release);
}
