// SPDX-License-Identifier: GPL-2.0

//! The kernel's notices of links, addresses and routes, which tell of a change that two samples miss.

use crate::netlink::{messages, Attributes};
use crate::sys::Plain;
use libc::{ifaddrmsg, ifinfomsg};
use rustix::io::Errno;
use rustix::net::netlink::SocketAddrNetlink;
use rustix::net::{bind, socket_with, AddressFamily, SocketFlags, SocketType};
use std::io;
use std::net::IpAddr;
use std::os::fd::OwnedFd;

/// The most messages that one look reads.
const MAX_MESSAGES: usize = 4096;

#[derive(Debug, PartialEq)]
pub enum Notice {
    Link {
        name: String,
        is_up: bool,
        mtu: u32,
    },
    AddressRemoved(IpAddr),
    /// A route has changed, or notices were lost.
    Other,
}

fn parse(kind: u16, body: &[u8]) -> Option<Notice> {
    match kind {
        libc::RTM_NEWLINK => {
            let attributes = Attributes(body.get(size_of::<ifinfomsg>()..)?);
            Some(Notice::Link {
                name: attributes.text(libc::IFLA_IFNAME.into())?,
                is_up: ifinfomsg::read(body)?.ifi_flags & libc::IFF_LOWER_UP as u32 != 0,
                mtu: attributes.number(libc::IFLA_MTU.into())?,
            })
        }
        libc::RTM_DELADDR => {
            let attributes = Attributes(body.get(size_of::<ifaddrmsg>()..)?);
            let [local, any] =
                [libc::IFA_LOCAL, libc::IFA_ADDRESS].map(|kind| attributes.get(kind.into()));
            let bytes = local.or(any)?;
            let address = (<[u8; 4]>::try_from(bytes).map(IpAddr::from))
                .or(<[u8; 16]>::try_from(bytes).map(IpAddr::from));
            address.ok().map(Notice::AddressRemoved)
        }
        _ => None,
    }
}

pub(crate) struct Notices(OwnedFd, Box<[u8]>);

impl Notices {
    pub fn listen() -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = socket_with(AddressFamily::NETLINK, SocketType::RAW, flags, None)?;
        let groups = libc::RTMGRP_LINK
            | libc::RTMGRP_IPV4_IFADDR
            | libc::RTMGRP_IPV6_IFADDR
            | libc::RTMGRP_IPV4_ROUTE
            | libc::RTMGRP_IPV6_ROUTE;
        bind(&socket, &SocketAddrNetlink::new(0, groups as u32))?;
        Ok(Self(socket, [0; 16 << 10].into()))
    }

    /// Those that have come since the last call.
    pub fn take(&mut self) -> Vec<Notice> {
        let mut all = Vec::new();
        while all.len() < MAX_MESSAGES {
            let length = match rustix::io::read(&self.0, &mut self.1[..]) {
                Err(Errno::NOBUFS) => 0,
                Ok(length) => length,
                Err(_) => break,
            };
            let known = messages(&self.1[..length]).filter_map(|(kind, body)| parse(kind, body));
            all.extend(known.chain([Notice::Other]));
        }
        all
    }
}
