// SPDX-License-Identifier: GPL-2.0

//! A socket address in a record.

use core::ops::Deref;
use kernel::{bindings, fmt, str::CStrExt as _};

/// More than the size of a `struct sockaddr_in6`, in words that align it.
const WORDS: usize = 8;
/// More than the longest address and port.
const TEXT_BYTES: usize = 64;

/// A recorded `SocketAddr`, as a `text!` in a format sees it.
///
/// It displays as `192.0.2.1:80`, and dereferences to the bytes of its `struct sockaddr`.
#[repr(transparent)]
pub struct Address([u8]);

impl Address {
    #[doc(hidden)]
    #[inline]
    pub fn new(bytes: &[u8]) -> &Self {
        // SAFETY: `Address` is a transparent wrapper of `[u8]`, and allows any bytes.
        unsafe { &*(core::ptr::from_ref(bytes) as *const Self) }
    }
}

impl Deref for Address {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Address {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for Address {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut words, mut text) = ([0; WORDS], [0; TEXT_BYTES]);
        for (word, bytes) in words.iter_mut().zip(self.0.chunks_exact(4)) {
            *word = bytes.try_into().map_or(0, u32::from_ne_bytes);
        }
        // SAFETY: `text` has that length. The conversion reads at most a `struct sockaddr_in6`,
        // for which `words` is large enough and aligned, and it takes any contents.
        let len = unsafe {
            let format = c"%pISpc".as_char_ptr();
            bindings::scnprintf(text.as_mut_ptr(), text.len(), format, words.as_ptr())
        };
        let written = text.get(..len as usize).unwrap_or_default();
        f.pad(core::str::from_utf8(written).unwrap_or_default())
    }
}
