// SPDX-License-Identifier: GPL-2.0

//! `dlsym` and `dlvsym`, which look past a preloaded library when they are given a handle.
//!
//! glibc takes the meaning of `RTLD_NEXT` and `RTLD_DEFAULT` from the caller's return address. So
//! each export is a few instructions that ask Rust where to go and then jump there, leaving no
//! frame. Allocators and sanitizers call them before they can serve a call themselves, so the way
//! to glibc's function uses nothing from libc.

use super::find;
use crate::sys;
use crate::util::os::Errno;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub const RTLD_NEXT: *mut c_void = usize::MAX as _;
const RTLD_DEFAULT: *mut c_void = null_mut();

#[cfg(target_pointer_width = "64")]
type Symbol = sys::Elf64_Sym;
#[cfg(target_pointer_width = "32")]
type Symbol = sys::Elf32_Sym;

/// `dlvsym`, or `dlsym`, which ignores the third argument.
type Lookup = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char) -> *mut c_void;

#[cfg(all(preload, target_arch = "x86_64"))]
macro_rules! jump {
    () => {
        "endbr64
         push rdi; .cfi_adjust_cfa_offset 8
         push rsi; .cfi_adjust_cfa_offset 8
         push rdx; .cfi_adjust_cfa_offset 8
         call {target}
         pop rdx; .cfi_adjust_cfa_offset -8
         pop rsi; .cfi_adjust_cfa_offset -8
         pop rdi; .cfi_adjust_cfa_offset -8
         jmp rax"
    };
}

#[cfg(all(preload, target_arch = "aarch64"))]
macro_rules! jump {
    () => {
        "hint #34
         stp x0, x1, [sp, #-32]!; .cfi_adjust_cfa_offset 32
         stp x2, x30, [sp, #16]; .cfi_rel_offset x30, 24
         bl {target}
         mov x16, x0
         ldp x2, x30, [sp, #16]; .cfi_restore x30
         ldp x0, x1, [sp], #32; .cfi_adjust_cfa_offset -32
         br x16"
    };
}

macro_rules! trampoline {
    ($name:literal, $target:ident) => {
        #[cfg(all(preload, any(target_arch = "x86_64", target_arch = "aarch64")))]
        std::arch::global_asm!(
            ".pushsection .text; .balign 16",
            concat!(".globl ", $name, "; .type ", $name, ", %function"),
            concat!($name, ": .cfi_startproc"),
            jump!(),
            concat!(".cfi_endproc; .size ", $name, ", . - ", $name),
            ".popsection",
            target = sym $target,
        );
    };
}

trampoline!("dlsym", dlsym_target);
trampoline!("dlvsym", dlvsym_target);

/// A C string, compared without a call to libc.
pub struct Name(*const c_char);

impl Name {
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
    // SAFETY: This walks the object's dynamic section and GNU hash table as the dynamic linker does.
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
        let header = table(sys::DT_GNU_HASH)? as *const u32;
        let symbols = table(sys::DT_SYMTAB)? as *const Symbol;
        let strings = table(sys::DT_STRTAB)? as *const c_char;
        let [bucket_count, first_hashed, filter_words, _] = *header.cast::<[u32; 4]>();
        let filter = header.add(4).cast::<usize>();
        let buckets = filter.add(filter_words as usize).cast::<u32>();
        let chains = buckets.add(bucket_count as usize);
        let mut index = *buckets.add(hash.checked_rem(bucket_count)? as usize);
        while index != 0 {
            let symbol = &*symbols.add(index as usize);
            if symbol.st_shndx != 0 && Name(strings.add(symbol.st_name as usize)).is(name) {
                return Some(base + symbol.st_value as usize);
            }
            let last = *chains.add(index.checked_sub(first_hashed)? as usize) & 1 != 0;
            index = if last { 0 } else { index + 1 };
        }
    }
    None
}

/// Stands in if glibc's function cannot be found.
extern "C" fn nothing(_: *mut c_void, _: *const c_char, _: *const c_char) -> *mut c_void {
    null_mut()
}

/// The next definition of `dlvsym` or `dlsym` after this library's.
fn real(versioned: bool) -> Lookup {
    static FOUND: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    extern "C" {
        static _DYNAMIC: c_void;
    }

    let (found, name): (_, &[u8]) = match (versioned, &FOUND) {
        (false, [found, _]) => (found, b"dlsym\0"),
        (true, [_, found]) => (found, b"dlvsym\0"),
    };
    // SAFETY: The walk ends at libc, and the objects up to that were loaded with the program and
    // are never unloaded. What it finds is a function of that name.
    unsafe {
        if found.load(Relaxed) == 0 {
            let first = sys::_r_debug.r_map.as_ref();
            let address = std::iter::successors(first, |object| object.l_next.as_ref())
                .skip_while(|object| object.l_ld.cast_const().cast() != &raw const _DYNAMIC)
                .skip(1)
                .find_map(|object| defined_in(object, name));
            found.store(address.unwrap_or(nothing as usize), Relaxed);
        }
        std::mem::transmute::<usize, Lookup>(found.load(Relaxed))
    }
}

/// glibc's `dlsym`, called from this library.
#[inline(never)]
pub unsafe fn real_dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: The caller meets the requirements of `dlsym`. `black_box` prevents a tail call.
    std::hint::black_box(unsafe { real(false)(handle, name, null_mut()) })
}

/// Looks up a name that this library exports too.
unsafe extern "C" fn lookup<const VERSIONED: bool>(
    handle: *mut c_void,
    name: *const c_char,
    version: *const c_char,
) -> *mut c_void {
    let export = find(&Name(name));
    let original = {
        let _errno = Errno::save();
        export.as_ref().and_then(|export| export.real.original())
    };
    // SAFETY: The caller meets the requirements of that function.
    let search = |handle| std::hint::black_box(unsafe { real(VERSIONED)(handle, name, version) });
    // The program's own search comes last, so that `dlerror` speaks of it.
    let symbol = search(handle);
    let wrapper = export.map_or(symbol, |export| export.wrapper as _);
    match original {
        Some(original) if original.as_ptr() == symbol => wrapper,
        // A program that asks whether it has libibverbs must not find a wrapper around nothing.
        None if symbol == wrapper => search(RTLD_NEXT),
        _ => symbol,
    }
}

/// `name` is null or a string.
unsafe fn target<const VERSIONED: bool>(handle: *mut c_void, name: *const c_char) -> Lookup {
    let export = (!name.is_null()).then(|| find(&Name(name))).flatten();
    match export {
        None => real(VERSIONED),
        // These reach the wrapper by themselves, or are another interposer's way onward.
        Some(_) if handle == RTLD_NEXT => real(VERSIONED),
        Some(export) if handle == RTLD_DEFAULT && export.real.original().is_some() => {
            real(VERSIONED)
        }
        Some(_) => lookup::<VERSIONED>,
    }
}

/// Where `dlsym` jumps to, given its arguments.
pub unsafe extern "C" fn dlsym_target(handle: *mut c_void, name: *const c_char) -> Lookup {
    // SAFETY: The caller meets the requirements of `dlsym`.
    unsafe { target::<false>(handle, name) }
}

/// Where `dlvsym` jumps to, given its arguments.
pub unsafe extern "C" fn dlvsym_target(handle: *mut c_void, name: *const c_char) -> Lookup {
    // SAFETY: The caller meets the requirements of `dlvsym`.
    unsafe { target::<true>(handle, name) }
}
