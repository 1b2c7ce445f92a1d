// SPDX-License-Identifier: GPL-2.0

//! The kernel's structures, and its sockets.

use rustix::net::{AddressFamily, Protocol, SocketFlags, SocketType};
use std::fs::File;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsRawFd;

/// What bindgen made of the kernel's headers, which has their names and more than is used.
#[allow(dead_code, nonstandard_style, clippy::all)]
pub mod uapi {
    include!("sys/uapi.rs");
}

/// A structure that the kernel hands over as bytes.
///
/// # Safety
///
/// Every bit pattern must be a valid value.
pub unsafe trait Plain: Copy {
    fn read(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..size_of::<Self>())?;
        // SAFETY: `bytes` is long enough, and by the trait's contract any bytes are a `Self`.
        Some(unsafe { bytes.as_ptr().cast::<Self>().read_unaligned() })
    }

    fn zeroed() -> Self {
        // SAFETY: By the trait's contract, zeros are a `Self`.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($name:ty),*) => {
        // SAFETY: These hold only integers, and arrays and unions of them.
        $(unsafe impl Plain for $name {})*
    };
}

plain!(
    libc::nlmsghdr,
    libc::nlattr,
    libc::ifinfomsg,
    libc::sockaddr_in,
    libc::sockaddr_in6
);
plain!(uapi::ieee_pfc);
plain!(uapi::tcmsg, uapi::tc_stats);
plain!(uapi::tc_netem_qopt, uapi::tc_netem_rate);
plain!(uapi::rds_info_message, uapi::rds_info_connection);
plain!(uapi::rds6_info_message, uapi::rds6_info_connection);
plain!(uapi::rds6_info_socket, uapi::rds_info_counter);
plain!(
    uapi::sockaddr_in6,
    uapi::rdma_ucm_resolve_ip,
    uapi::rdma_ucm_resolve_route
);
plain!(
    uapi::rdma_ucm_create_id,
    uapi::rdma_ucm_create_id_resp,
    uapi::rdma_ucm_get_event
);
plain!(
    uapi::rdma_ucm_conn_param,
    uapi::rdma_ucm_connect,
    uapi::rdma_ucm_event_resp
);

pub fn ipv6(address: uapi::in6_addr) -> std::net::Ipv6Addr {
    // SAFETY: All members of the union are the same sixteen initialised bytes.
    unsafe { address.in6_u.u6_addr8 }.into()
}

/// The address in a `struct sockaddr`. None if it is neither IPv4 nor IPv6.
pub fn socket_address(bytes: &[u8]) -> Option<SocketAddr> {
    let v4 = libc::sockaddr_in::read(bytes)?;
    let address = match v4.sin_family.into() {
        libc::AF_INET => IpAddr::from(v4.sin_addr.s_addr.to_ne_bytes()),
        libc::AF_INET6 => IpAddr::from(libc::sockaddr_in6::read(bytes)?.sin6_addr.s6_addr),
        _ => return None,
    };
    // Both families have the port in the same place.
    Some(SocketAddr::new(address, u16::from_be(v4.sin_port)))
}

/// Either family's address, in the structure that has room for both.
pub fn wide_address(address: SocketAddr) -> uapi::sockaddr_in6 {
    let mut wide = uapi::sockaddr_in6 {
        sin6_port: address.port().to_be(),
        ..Plain::zeroed()
    };
    match address.ip() {
        // `sin_addr` is in the same place as `sin6_flowinfo`.
        IpAddr::V4(ip) => {
            (wide.sin6_family, wide.sin6_flowinfo) = (libc::AF_INET as u16, ip.to_bits().to_be())
        }
        IpAddr::V6(ip) => {
            (wide.sin6_family, wide.sin6_addr.in6_u.u6_addr8) = (libc::AF_INET6 as u16, ip.octets())
        }
    }
    wide
}

/// Gives the connection manager a command, which `make` builds around the address for its answer.
pub fn ask_cm<C: Plain, A: Plain>(
    cm: &File,
    command: u32,
    make: impl FnOnce(u64) -> C,
) -> io::Result<A> {
    #[repr(C)]
    struct Message<C>(uapi::rdma_ucm_cmd_hdr, C);

    let mut answer = A::zeroed();
    let header = uapi::rdma_ucm_cmd_hdr {
        cmd: command,
        in_: size_of::<C>() as u16,
        out: size_of::<A>() as u16,
    };
    let message = Message(header, make((&raw mut answer).expose_provenance() as u64));
    // SAFETY: The kernel reads the message, which is that long. It writes at most `out` bytes to the
    // address of `answer`, which is alive, not borrowed, and valid whatever the bytes are.
    match unsafe {
        libc::write(
            cm.as_raw_fd(),
            (&raw const message).cast(),
            size_of_val(&message),
        )
    } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(answer),
    }
}

/// The same for a command that has no answer.
pub fn tell_cm<C: Plain>(cm: &File, command: u32, body: C) -> io::Result<()> {
    ask_cm::<C, libc::nlattr>(cm, command, |_| body).map(drop)
}

pub fn socket(
    family: AddressFamily,
    kind: SocketType,
    protocol: Option<Protocol>,
) -> io::Result<File> {
    Ok(rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC, protocol)?.into())
}

/// Reads one of RDS's tables. No library wraps this getsockopt(2), which returns the size of a row.
pub fn rds_info<T: Plain>(socket: &File, table: u32) -> io::Result<Vec<T>> {
    let (fd, level) = (socket.as_raw_fd(), uapi::SOL_RDS as i32);
    let mut bytes = vec![0u8; 4096];
    for _ in 0..8 {
        let (buffer, mut length) = (bytes.as_mut_ptr().cast(), bytes.len() as libc::socklen_t);
        // SAFETY: The kernel writes at most `length` bytes to `buffer`. That is the length of
        // `bytes`, which nothing else borrows during the call.
        let each = unsafe { libc::getsockopt(fd, level, table as i32, buffer, &mut length) };
        let error = io::Error::last_os_error();
        match (each, error.raw_os_error()) {
            (1.., _) => {
                let rows = bytes[..length as usize].chunks_exact(each as usize);
                return Ok(rows.filter_map(T::read).collect());
            }
            (_, Some(libc::ENOSPC)) => bytes.resize(length as usize * 2, 0),
            (_, Some(libc::ENOPROTOOPT)) => {
                return Err(io::Error::other("the kernel was built without CONFIG_IPV6"));
            }
            _ => return Err(error),
        }
    }
    Err(io::Error::other(
        "the table outgrew the buffer on every retry",
    ))
}
