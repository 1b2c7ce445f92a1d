// SPDX-License-Identifier: GPL-2.0

//! The kernel's structures, and the socket calls that the standard library lacks.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};

#[allow(dead_code, non_camel_case_types, non_upper_case_globals, clippy::all)]
pub mod uapi {
    include!(concat!(env!("OUT_DIR"), "/uapi.rs"));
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
}

macro_rules! plain {
    ($($name:ty),*) => {
        // SAFETY: These hold only integers and arrays of them.
        $(unsafe impl Plain for $name {})*
    };
}

plain!(
    libc::nlmsghdr,
    libc::nlattr,
    libc::sockaddr_in,
    libc::sockaddr_in6
);
plain!(uapi::rds_info_message, uapi::rds_info_connection);
plain!(uapi::rds6_info_message, uapi::rds6_info_connection);

pub fn ipv6(address: uapi::in6_addr) -> std::net::Ipv6Addr {
    // SAFETY: All members of the union are the same sixteen initialised bytes.
    unsafe { address.in6_u.u6_addr8 }.into()
}

pub fn socket(family: i32, kind: i32, protocol: i32) -> io::Result<File> {
    // SAFETY: The call takes no pointers.
    match unsafe { libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: The descriptor is new, so nothing else owns it.
        fd => Ok(unsafe { File::from_raw_fd(fd) }),
    }
}

/// Reads one of RDS's tables.
pub fn rds_info<T: Plain>(socket: &File, table: u32) -> io::Result<Vec<T>> {
    let (fd, level) = (socket.as_raw_fd(), uapi::SOL_RDS as i32);
    let mut bytes = vec![0u8; 4096];
    for _ in 0..8 {
        let (buffer, mut length) = (bytes.as_mut_ptr().cast(), bytes.len() as libc::socklen_t);
        // SAFETY: `buffer` has room for `length` bytes.
        let each = unsafe { libc::getsockopt(fd, level, table as i32, buffer, &mut length) };
        let error = io::Error::last_os_error();
        match (each, error.raw_os_error()) {
            (1.., _) => {
                let rows = bytes[..length as usize].chunks_exact(each as usize);
                return Ok(rows.filter_map(T::read).collect());
            }
            (_, Some(libc::ENOSPC)) => bytes.resize(length as usize * 2, 0),
            (_, Some(libc::ENOPROTOOPT)) => return Err(io::Error::other("it takes CONFIG_IPV6")),
            _ => return Err(error),
        }
    }
    Err(io::Error::other("they keep growing"))
}
