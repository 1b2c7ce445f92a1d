// SPDX-License-Identifier: GPL-2.0

//! The socket to which programs offer their rings as they start.

use crate::{shares, Found, JobId};
use rdma_trace_verbs::ring::{is_for_us, socket_name, wanted_by};
use rustix::fs::{AtFlags, Timespec, Timestamps, CWD, UTIME_NOW};
use rustix::io::Errno;
use rustix::net::{self, sockopt, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::geteuid;
use std::fs::{self, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most connections that can wait, which are also the most that are accepted in one call.
const BACKLOG: usize = 4096;
/// The most that are kept while they send nothing.
const MAX_SILENT: usize = 64;
/// The most threads that close what was no offer.
const MAX_CLOSING: usize = 32;

pub enum Offer {
    Ring(Found),
    /// The program kept its ring to itself, as this reader seemed to be stopped.
    Withheld {
        pid: u32,
        user: u32,
    },
}

struct Connection {
    socket: OwnedFd,
    /// Zero if it has no id in our namespace.
    pid: u32,
    user: u32,
}

pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    /// The inode and the mode that `path` was given.
    identity: Option<(u64, u32)>,
    silent: Vec<Connection>,
    /// Each thread that closes files has a clone.
    closing: Arc<()>,
}

fn identity(path: &Path) -> Option<(u64, u32)> {
    let about = path.symlink_metadata().ok()?;
    Some((about.ino(), about.mode()))
}

/// Connects to each socket in `directory` that is a reader's, and root's or this user's.
fn readers(directory: &Path) -> impl Iterator<Item = (PathBuf, rustix::io::Result<()>)> {
    let connect = |path: &Path| {
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
        net::connect(&socket, &SocketAddrUnix::new(path)?)
    };
    let is_ours = |about: fs::Metadata| [0, geteuid().as_raw()].contains(&about.uid());
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries
        .filter(move |e| wanted_by(&e.file_name()).is_some() && e.metadata().is_ok_and(is_ours))
        .map(move |entry| (entry.path(), connect(&entry.path())))
}

/// Whether a reader in `directory` would take the ring of a program that this user starts.
pub fn is_listening(directory: &Path) -> bool {
    let takes_ours = |path: &Path| path.file_name().is_some_and(is_for_us);
    readers(directory).any(|(path, connected)| connected.is_ok() && takes_ours(&path))
}

impl Connection {
    fn new(socket: OwnedFd) -> Self {
        let peer = sockopt::socket_peercred(&socket).ok();
        Self {
            pid: peer.map_or(0, |peer| peer.pid.as_raw_nonzero().get() as u32),
            user: peer.map_or(u32::MAX, |peer| peer.uid.as_raw()),
            socket,
        }
    }

    /// Returns how many bytes have come, and lets no more come. Their files are added to `files`,
    /// and also stay in the socket, so that none is closed for the last time here.
    fn peek(&self, files: &mut Vec<OwnedFd>) -> rustix::io::Result<u64> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::PEEK | RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        let mut byte = [0];
        let data = &mut [IoSliceMut::new(&mut byte)];
        let message = net::recvmsg(&self.socket, data, &mut control, flags)?;
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(more) = message {
                files.extend(more);
            }
        }
        if message.flags.contains(net::ReturnFlags::CTRUNC) {
            return Err(Errno::MFILE);
        }
        net::shutdown(&self.socket, net::Shutdown::Read)?;
        rustix::io::ioctl_fionread(&self.socket)
    }
}

impl Listener {
    /// Asks programs for the set of `events`, and removes the sockets of readers that were killed.
    pub fn new(directory: &Path, events: u32, job: Option<JobId>) -> io::Result<Self> {
        for (path, _) in readers(directory).filter(|(_, made)| *made == Err(Errno::CONNREFUSED)) {
            let _ = fs::remove_file(path);
        }
        // It gets its name last, so that it is never taken for a dead reader's.
        let unique = RandomState::new().hash_one(());
        let path = directory.join(format!("rdma-trace-{unique:x}"));
        let mut listener = Self {
            socket: UnixListener::bind(&path)?,
            path,
            identity: None,
            silent: Vec::new(),
            closing: Arc::default(),
        };
        net::listen(&listener.socket, BACKLOG as i32)?;
        listener.socket.set_nonblocking(true)?;
        let mode = if geteuid().is_root() { 0o666 } else { 0o600 };
        fs::set_permissions(&listener.path, Permissions::from_mode(mode))?;
        let path = directory.join(socket_name(events, unique, job.map(|job| job.0)));
        fs::rename(&listener.path, &path)?;
        (listener.identity, listener.path) = (identity(&path), path);
        Ok(listener)
    }

    /// Tells programs that this reader runs. Returns false if they can no longer reach it.
    pub fn renew(&self) -> bool {
        let now = Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_NOW,
        };
        let times = Timestamps {
            last_access: now,
            last_modification: now,
        };
        let touch = || rustix::fs::utimensat(CWD, &self.path, &times, AtFlags::SYMLINK_NOFOLLOW);
        self.socket().is_none() || identity(&self.path) == self.identity && touch().is_ok()
    }

    /// What is readable when a program has connected. None while no connection can be taken.
    pub fn socket(&self) -> Option<BorrowedFd<'_>> {
        (Arc::strong_count(&self.closing) <= MAX_CLOSING).then(|| self.socket.as_fd())
    }

    /// Closing a file that another user has chosen, or a socket that holds one, can take for ever.
    fn close_in_thread(&self, connection: Connection, files: Vec<OwnedFd>) {
        let all = (files, connection, self.closing.clone());
        let _ = std::thread::Builder::new().spawn(move || drop(all));
    }

    /// Keeps a connection that has sent nothing yet. An error means that another had to go.
    fn keep_silent(&mut self, connection: Connection) -> io::Result<()> {
        let users = self.silent.iter().map(|own| own.user);
        let loser = shares::loser(users, connection.user);
        self.silent.push(connection);
        let oldest = self.silent.iter().position(|own| own.user == loser);
        let Some(oldest) = oldest.filter(|_| self.silent.len() > MAX_SILENT) else {
            return Ok(());
        };
        let oldest = self.silent.remove(oldest);
        self.close_in_thread(oldest, Vec::new());
        Err(io::Error::other("too many connected and sent nothing"))
    }

    fn receive(&mut self, connection: Connection) -> io::Result<Option<Offer>> {
        let (Connection { pid, user, .. }, mut files) = (&connection, Vec::new());
        let (pid, user, bytes) = (*pid, *user, connection.peek(&mut files));
        match (bytes, &files[..]) {
            (Err(Errno::AGAIN), _) => self.keep_silent(connection).map(|()| None),
            // Another command has asked whether this one is there.
            (Ok(0), []) => Ok(None),
            (Ok(1), []) => Ok(Some(Offer::Withheld { pid, user })),
            // Only shared memory has seals.
            (Ok(1), [file]) if rustix::fs::fcntl_get_seals(file).is_ok() => {
                let offered = true;
                let found = |file| Offer::Ring(Found { file, pid, offered });
                Ok(files.pop().map(found))
            }
            _ => {
                self.close_in_thread(connection, files);
                Ok(bytes.map(|_| None)?)
            }
        }
    }

    /// Gives `each` the offers that have come. An error means that one may have been missed.
    pub fn take(&mut self, mut each: impl FnMut(Offer)) -> io::Result<()> {
        let (mut earlier, mut outcome) = (std::mem::take(&mut self.silent), Ok(()));
        earlier.reverse();
        for _ in 0..earlier.len() + BACKLOG {
            let connection = match earlier.pop() {
                Some(connection) => connection,
                None if self.socket().is_none() => break,
                None => match self.socket.accept() {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => return outcome,
                    accepted => Connection::new(accepted?.0.into()),
                },
            };
            match self.receive(connection) {
                Ok(offer) => offer.into_iter().for_each(&mut each),
                Err(error) => outcome = Err(error),
            }
        }
        Err(io::Error::other("too many connected at once"))
    }

    /// Lets no more programs connect.
    pub fn withdraw(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.withdraw();
    }
}
