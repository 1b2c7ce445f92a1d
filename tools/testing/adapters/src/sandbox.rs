// SPDX-License-Identifier: GPL-2.0

//! Runs real programs on a stand-in, as root and in real time.
//!
//! They get a mount namespace whose /sys has the stand-in's files. A seccomp filter hands their
//! requests for RDMA netlink sockets to this process, which gives them one end of a socket pair.

use crate::Host;
use libc::{seccomp_data, sock_filter};
use rustix::mount::{mount, mount_change, MountFlags, MountPropagationFlags};
use rustix::net::{socketpair, sockopt, AddressFamily, SocketFlags, SocketType};
use std::collections::HashMap;
use std::fs::{self, File};
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::mpsc::channel;
use std::thread;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(50);

/// Filters this thread and what it starts, and returns the descriptor that hears of their requests.
fn intercept_sockets() -> OwnedFd {
    let step = |code: u32, k: u32, jf: u8| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let load = |offset: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0);
    let unless = |value: i64, skip| {
        step(
            libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
            value as u32,
            skip,
        )
    };
    let arguments = offset_of!(seccomp_data, args);
    let mut filter = [
        load(offset_of!(seccomp_data, nr)),
        unless(libc::SYS_socket, 5),
        load(arguments),
        unless(libc::AF_NETLINK.into(), 3),
        load(arguments + 16),
        unless(libc::NETLINK_RDMA.into(), 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    // SAFETY: The kernel only reads the program, which outlives the call.
    let listener = unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            &program,
        )
    };
    assert!(
        listener >= 0,
        "seccomp: {}",
        std::io::Error::last_os_error()
    );
    // SAFETY: The descriptor is new, and nothing else owns it.
    unsafe { OwnedFd::from_raw_fd(listener as i32) }
}

/// Waits a tick for a request, and returns our end of the socket that it was given.
fn accept(listener: &OwnedFd) -> Option<File> {
    let mut entry = [rustix::event::PollFd::new(
        listener,
        rustix::event::PollFlags::IN,
    )];
    rustix::event::poll(&mut entry, TICK.try_into().ok().as_ref()).ok()?;
    entry[0]
        .revents()
        .contains(rustix::event::PollFlags::IN)
        .then_some(())?;
    // SAFETY: It holds only integers, and the kernel wants it zeroed.
    let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: This request writes one such structure.
    (unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_RECV,
            &mut request,
        )
    } == 0)
        .then_some(())?;
    let (ours, theirs) = socketpair(
        AddressFamily::UNIX,
        SocketType::SEQPACKET,
        SocketFlags::CLOEXEC,
        None,
    )
    .unwrap();
    sockopt::set_socket_send_buffer_size(&ours, 12 << 10).unwrap();
    let answer = libc::seccomp_notif_addfd {
        id: request.id,
        flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
        srcfd: theirs.as_raw_fd() as u32,
        newfd: 0,
        newfd_flags: libc::O_CLOEXEC as u32,
    };
    // SAFETY: This request reads one such structure.
    unsafe {
        libc::ioctl(
            listener.as_raw_fd(),
            libc::SECCOMP_IOCTL_NOTIF_ADDFD,
            &answer,
        )
    };
    Some(ours.into())
}

impl Host {
    /// Writes the files that differ from `written`. A reader sees each whole.
    fn write_files(&self, written: &mut HashMap<String, String>) {
        for (path, file) in &self.state().sysfs.files {
            let text = file.read();
            if written.get(path) != Some(&text) {
                fs::write("/sys/.new", &text)
                    .and_then(|()| fs::rename("/sys/.new", path))
                    .unwrap();
                written.insert(path.clone(), text);
            }
        }
    }

    fn mount(&self) {
        // SAFETY: It leaves the table of descriptors shared.
        unsafe { rustix::thread::unshare_unsafe(rustix::thread::UnshareFlags::NEWNS) }
            .expect("this needs root");
        mount_change(
            "/",
            MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
        )
        .unwrap();
        for path in ["/sys", "/dev/shm"] {
            mount("none", path, "tmpfs", MountFlags::empty(), None).unwrap();
        }
        let sysfs = &self.state().sysfs;
        sysfs
            .directories
            .keys()
            .try_for_each(fs::create_dir_all)
            .unwrap();
        for (path, target) in &sysfs.links {
            std::os::unix::fs::symlink(target, path).unwrap();
        }
    }

    /// Calls `work` on a thread whose programs take this host for theirs.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let outer = || {
            let mut written = HashMap::new();
            self.mount();
            self.write_files(&mut written);
            thread::scope(|scope| {
                let (listeners, listener) = channel();
                let inner = scope.spawn(move || {
                    listeners.send(intercept_sockets()).unwrap();
                    work()
                });
                let (listener, mut last) = (listener.recv().unwrap(), Instant::now());
                while !inner.is_finished() {
                    if let Some(socket) = accept(&listener) {
                        let host = self.clone();
                        thread::spawn(move || host.answer(&socket));
                    }
                    if last.elapsed() >= TICK {
                        let elapsed = std::mem::replace(&mut last, Instant::now()).elapsed();
                        self.state().advance(elapsed.as_nanos() as u64);
                        self.write_files(&mut written);
                    }
                }
                inner.join().unwrap()
            })
        };
        thread::scope(|scope| scope.spawn(outer).join().unwrap())
    }
}
