// SPDX-License-Identifier: GPL-2.0

//! What the expansion of `trace_events!` is made of. Not for direct use.
//!
//! Each `#[repr(C)]` type here is a structure of `shim.h`.

use crate::Watcher;
use core::{
    fmt::Write,
    marker::PhantomData,
    mem::MaybeUninit,
    net::{Ipv4Addr, SocketAddr, SocketAddrV6},
};
use kernel::{
    bitmap::Bitmap,
    fmt,
    prelude::*,
    sync::atomic::{Acquire, Atomic, Full},
};

/// A `&[T]` as `struct rust_trace_slice`, or as `struct rust_trace_str` for bytes of text.
///
/// # Invariants
///
/// `ptr` and `len` are those of a `&'a [T]`.
#[repr(C)]
pub struct Slice<'a, T> {
    ptr: *const T,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T> Slice<'a, T> {
    #[inline(always)]
    pub fn new(slice: &'a [T]) -> Self {
        // INVARIANT: Both are taken from `slice`.
        Self {
            ptr: slice.as_ptr(),
            len: slice.len(),
            borrow: PhantomData,
        }
    }

    #[inline]
    pub fn get(&self) -> &'a [T] {
        // SAFETY: By the type invariant.
        unsafe { core::slice::from_raw_parts(self.ptr, self.len) }
    }
}

impl<'a> Slice<'a, u8> {
    #[inline(always)]
    pub fn from_text(text: &'a str) -> Self {
        Self::new(text.as_bytes())
    }

    #[inline(always)]
    pub fn from_c_str(text: &'a CStr) -> Self {
        // INVARIANT: These are `text.to_bytes()`, with a pointer that may also reach the NUL.
        Self {
            ptr: text.to_bytes_with_nul().as_ptr(),
            len: text.count_bytes(),
            borrow: PhantomData,
        }
    }

    /// # Safety
    ///
    /// `self` must come from [`Self::from_text`].
    #[inline]
    pub unsafe fn to_text(&self) -> &'a str {
        // SAFETY: The bytes are those of a `str`.
        unsafe { core::str::from_utf8_unchecked(self.get()) }
    }

    /// # Safety
    ///
    /// `self` must come from [`Self::from_c_str`].
    #[inline]
    pub unsafe fn to_c_str(&self) -> &'a CStr {
        // SAFETY: With the one that follows them, the bytes are those of a `&'a CStr`.
        unsafe {
            CStr::from_bytes_with_nul_unchecked(core::slice::from_raw_parts(self.ptr, self.len + 1))
        }
    }
}

/// A [`Bitmap`] as `struct rust_trace_slice`, with its length in bits.
///
/// # Invariants
///
/// `ptr` and `len` are those of a `&'a Bitmap`.
#[repr(C)]
pub struct Bits<'a> {
    ptr: *const usize,
    len: usize,
    borrow: PhantomData<&'a Bitmap>,
}

impl<'a> Bits<'a> {
    #[inline(always)]
    pub fn new(bitmap: &'a Bitmap) -> Self {
        // INVARIANT: Both are taken from `bitmap`.
        Self {
            ptr: bitmap.as_ptr(),
            len: bitmap.len(),
            borrow: PhantomData,
        }
    }

    #[inline]
    pub fn get(&self) -> &'a Bitmap {
        // SAFETY: By the type invariant.
        unsafe { Bitmap::from_raw(self.ptr, self.len) }
    }
}

/// A [`SocketAddr`] as `struct rust_trace_addr`, from which C makes a `struct sockaddr`.
#[repr(C)]
pub struct Addr {
    octets: [u8; 16],
    flowinfo: u32,
    scope_id: u32,
    port: u16,
    version: u16,
}

impl Addr {
    #[inline]
    pub fn new(addr: SocketAddr) -> Self {
        let (octets, flowinfo, scope_id, version) = match addr {
            SocketAddr::V4(addr) => (addr.ip().to_ipv6_compatible().octets(), 0, 0, 4),
            SocketAddr::V6(addr) => (addr.ip().octets(), addr.flowinfo(), addr.scope_id(), 6),
        };
        Self {
            octets,
            flowinfo,
            scope_id,
            port: addr.port(),
            version,
        }
    }

    #[inline]
    pub fn get(&self) -> SocketAddr {
        match (self.version, self.octets) {
            (4, [.., a, b, c, d]) => (Ipv4Addr::new(a, b, c, d), self.port).into(),
            (_, octets) => {
                SocketAddrV6::new(octets.into(), self.port, self.flowinfo, self.scope_id).into()
            }
        }
    }
}

#[inline(always)]
pub fn address<T>(pointer: *const T) -> *const c_void {
    pointer.cast()
}

/// Room on the stack for the first `N` bytes of an `impl Display`.
///
/// # Invariants
///
/// `len` is at most `N`, and the first `len` bytes are initialised.
pub struct Buffer<const N: usize> {
    bytes: [MaybeUninit<u8>; N],
    len: usize,
}

impl<const N: usize> Buffer<N> {
    #[inline(always)]
    #[expect(clippy::new_without_default)]
    pub fn new() -> Self {
        // INVARIANT: `len` is 0.
        Self {
            bytes: [const { MaybeUninit::uninit() }; N],
            len: 0,
        }
    }

    #[inline]
    pub fn format(&mut self, value: &impl fmt::Display) -> Slice<'_, u8> {
        // Whether the buffer filled up or the value failed, what was written is recorded.
        let _ = self.write_fmt(format_args!("{}", fmt::Adapter(value)));
        // SAFETY: By the type invariant.
        Slice::new(unsafe { core::slice::from_raw_parts(self.bytes.as_ptr().cast(), self.len) })
    }
}

impl<const N: usize> Write for Buffer<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = self.bytes.get_mut(self.len..).unwrap_or_default();
        let count = room.len().min(text.len());
        for (slot, byte) in room.iter_mut().zip(text.bytes()) {
            slot.write(byte);
        }
        // INVARIANT: `count` more bytes were written.
        self.len += count;
        if count < text.len() {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}

/// Whether a watched event has a probe.
pub struct Demand(Atomic<bool>);

impl Demand {
    #[inline]
    #[expect(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(Atomic::new(false))
    }

    #[inline]
    pub fn get(&self) -> bool {
        self.0.load(Acquire)
    }

    pub fn set<W: Watcher>(&self, wanted: bool) {
        // Fully ordered: a watcher that is just starting sees this, or `changing` sees it started.
        self.0.xchg(wanted, Full);
        W::changing();
    }
}

/// Writes each number into the spaces left for it at its offset in the shim's `text`.
///
/// Flags read best in hexadecimal, and a large decimal number would need a suffix in C.
pub const fn splice<const N: usize>(mut text: [u8; N], mut numbers: &[(usize, u64)]) -> [u8; N] {
    while let [(start, number), rest @ ..] = numbers {
        let (mut at, mut number) = (*start, *number);
        let radix = if number < 256 { 10 } else { 16 };
        if radix == 16 {
            (text[at], text[at + 1]) = (b'0', b'x');
            at += 2;
        }
        let mut digits = if number == 0 {
            1
        } else {
            number.ilog(radix) as usize + 1
        };
        while digits > 0 {
            digits -= 1;
            text[at + digits] = b"0123456789abcdef"[(number % radix) as usize];
            number /= radix;
        }
        numbers = rest;
    }
    text
}
