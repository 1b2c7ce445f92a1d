// SPDX-License-Identifier: GPL-2.0

//! The kernel's notices that a module was loaded or unloaded.

use rustix::io::{Errno, Result};
use rustix::net::netlink::{SocketAddrNetlink, KOBJECT_UEVENT};
use rustix::net::{bind, socket_with, AddressFamily, SocketFlags, SocketType};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

/// The multicast group of the kernel's own uevents. udev sends to the next.
const KERNEL_GROUP: u32 = 1;

pub struct Uevents(OwnedFd);

impl Uevents {
    pub fn listen() -> Result<Self> {
        let (family, kind) = (AddressFamily::NETLINK, SocketType::DGRAM);
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = socket_with(family, kind, flags, Some(KOBJECT_UEVENT))?;
        bind(&socket, &SocketAddrNetlink::new(0, KERNEL_GROUP))?;
        Ok(Self(socket))
    }

    /// Takes the notices that have come, and returns whether any may have been of a module.
    pub fn modules_changed(&self) -> bool {
        let (mut changed, mut start) = (false, [0; 16]);
        loop {
            changed |= match rustix::io::read(&self.0, &mut start) {
                Ok(_) => {
                    start.starts_with(b"add@/module/") || start.starts_with(b"remove@/module/")
                }
                Err(Errno::NOBUFS) => true,
                Err(_) => return changed,
            };
        }
    }
}

impl AsFd for Uevents {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
