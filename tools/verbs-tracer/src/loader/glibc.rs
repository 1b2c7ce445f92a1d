// SPDX-License-Identifier: GPL-2.0

//! Finds the C library's functions that this library hides, such as `dlsym`.
//!
//! Allocators and sanitizers call them before they can serve a call themselves, so nothing here
//! uses libc.

use crate::sys;
use std::ffi::{c_char, c_void};
use std::hint::black_box;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub const RTLD_NEXT: *mut c_void = usize::MAX as _;
pub const RTLD_DEFAULT: *mut c_void = null_mut();

#[cfg(target_pointer_width = "64")]
type Symbol = sys::Elf64_Sym;
#[cfg(target_pointer_width = "32")]
type Symbol = sys::Elf32_Sym;

/// `dlvsym`, or `dlsym`, which ignores the third argument.
pub type Lookup = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char) -> *mut c_void;

/// A C string, compared without a call to libc.
pub struct Name(*const c_char);

impl Name {
    /// # Safety
    ///
    /// `text` is a string that outlives the result.
    pub unsafe fn new(text: *const c_char) -> Self {
        Self(text)
    }

    /// `text` ends in its only NUL.
    pub fn is(&self, text: &[u8]) -> bool {
        // SAFETY: A `Name` is made only from a string, and the loop stops at the first difference
        // or the first NUL. The read is volatile so that it does not become a `memcmp`.
        let byte = |n| unsafe { self.0.cast::<u8>().add(n).read_volatile() };
        text.iter().enumerate().all(|(n, &b)| byte(n) == b)
    }
}

/// The address of the symbol `name`, which ends in a NUL, in one loaded object.
///
/// # Safety
///
/// `object` stays loaded.
unsafe fn defined_in(object: &sys::link_map, name: &[u8]) -> Option<usize> {
    let base = object.l_addr as usize;
    let letters = name.iter().take_while(|&&byte| byte != 0);
    let hash = letters.fold(5381u32, |h, &b| h.wrapping_mul(33).wrapping_add(b.into()));
    // SAFETY: This walks the object's dynamic section and hash table as the dynamic linker does.
    unsafe {
        let table = |tag: u32| {
            let mut entry = object.l_ld;
            while (*entry).d_tag as u32 != tag {
                ((*entry).d_tag as u32 != sys::DT_NULL).then_some(())?;
                entry = entry.add(1);
            }
            // The linker relocates these in place where the section is writable.
            let address = (*entry).d_un.d_ptr as usize;
            Some(if address < base {
                base + address
            } else {
                address
            })
        };
        let symbols = table(sys::DT_SYMTAB)? as *const Symbol;
        let strings = table(sys::DT_STRTAB)? as *const c_char;
        let address_at = |index: u32| {
            let symbol = &*symbols.add(index as usize);
            let is_it = symbol.st_shndx != 0 && Name(strings.add(symbol.st_name as usize)).is(name);
            is_it.then(|| base + symbol.st_value as usize)
        };
        let Some(header) = table(sys::DT_GNU_HASH).map(|table| table as *const u32) else {
            let [_, symbol_count] = *(table(sys::DT_HASH)? as *const [u32; 2]);
            return (0..symbol_count).find_map(address_at);
        };
        let [bucket_count, first_hashed, filter_words, _] = *header.cast::<[u32; 4]>();
        let filter = header.add(4).cast::<usize>();
        let buckets = filter.add(filter_words as usize).cast::<u32>();
        let chains = buckets.add(bucket_count as usize);
        let mut index = *buckets.add(hash.checked_rem(bucket_count)? as usize);
        while index != 0 {
            if let Some(address) = address_at(index) {
                return Some(address);
            }
            let last = *chains.add(index.checked_sub(first_hashed)? as usize) & 1 != 0;
            index = if last { 0 } else { index + 1 };
        }
    }
    None
}

/// Stands in for a function that cannot be found.
extern "C" fn nothing() -> usize {
    0
}

/// The loaded objects that come after this library.
///
/// # Safety
///
/// The walk ends at libc. The objects up to that were loaded with the program, and are never unloaded.
unsafe fn later_objects() -> impl Iterator<Item = &'static sys::link_map> {
    extern "C" {
        static _DYNAMIC: c_void;
        /// Where musl has what glibc has in `_r_debug`. The import that is missing is null.
        #[cfg(preload)]
        static _dl_debug_addr: *const sys::r_debug;
    }
    let debug = black_box(&raw const sys::_r_debug);
    // SAFETY: The loader's record and its list are valid for as far as the caller walks.
    unsafe {
        #[cfg(preload)]
        let debug = match black_box(&raw const _dl_debug_addr).as_ref() {
            Some(&musls) => musls,
            None => debug,
        };
        let first = debug.as_ref().and_then(|debug| debug.r_map.as_ref());
        std::iter::successors(first, |object| object.l_next.as_ref())
            .skip_while(|object| object.l_ld.cast_const().cast() != &raw const _DYNAMIC)
            .skip(1)
    }
}

/// The next definition of one of the C library's functions after this library's.
pub struct Definition {
    name: &'static str,
    found: AtomicUsize,
}

impl Definition {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str) -> Self {
        let found = AtomicUsize::new(0);
        Self { name, found }
    }

    /// The name, with its NUL.
    pub fn name(&self) -> &'static [u8] {
        self.name.as_bytes()
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        match self.found.load(Relaxed) {
            0 => self.find(),
            address => address,
        }
    }

    #[cold]
    fn find(&self) -> usize {
        // SAFETY: libc has the function, so the walk ends there.
        let found = unsafe { later_objects().find_map(|object| defined_in(object, self.name())) };
        let address = found.unwrap_or(nothing as *const () as usize);
        self.found.store(address, Relaxed);
        address
    }
}

/// The next definition of `dlvsym` or `dlsym`.
pub fn real(versioned: bool) -> Lookup {
    static DLSYM: Definition = Definition::new("dlsym\0");
    static DLVSYM: Definition = Definition::new("dlvsym\0");

    let address = if versioned { &DLVSYM } else { &DLSYM }.address();
    // SAFETY: It is a function of that name, or one that ignores its arguments and returns null.
    unsafe { std::mem::transmute::<usize, Lookup>(address) }
}

/// glibc's `dlsym`, called from this library.
///
/// # Safety
///
/// `handle` is open or is a pseudo-handle, and `name` is a string.
#[inline(never)]
pub unsafe fn real_dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: Those are the requirements of `dlsym`. `black_box` prevents a tail call.
    black_box(unsafe { real(false)(handle, name, null_mut()) })
}
