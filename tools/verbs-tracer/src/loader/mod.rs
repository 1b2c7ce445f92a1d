// SPDX-License-Identifier: GPL-2.0

//! Finds the functions that this library wraps or borrows.

pub mod glibc;

use crate::sys;
use crate::util::os::Errno;
use crate::util::table::{Key, Table};
use glibc::RTLD_NEXT;
use std::ffi::{c_int, c_void, CStr};
use std::ptr::{self, null_mut, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Returns `None` for null, and leaves no error for the program's next `dlerror` to find.
fn found(pointer: *mut c_void) -> Option<NonNull<c_void>> {
    if pointer.is_null() {
        // SAFETY: It has no preconditions.
        unsafe { sys::dlerror() };
    }
    NonNull::new(pointer)
}

/// # Safety
///
/// `F` is a pointer type for the function at `address`.
unsafe fn cast<F>(address: NonNull<c_void>) -> F {
    const { assert!(size_of::<F>() == size_of::<usize>()) };
    // SAFETY: `F` is a function pointer of this size, and `address` is such a function.
    unsafe { std::mem::transmute_copy(&address) }
}

/// Whether `path` names the library `stem`, or a renamed copy such as a Python wheel has.
fn is_named(path: &CStr, stem: &str) -> bool {
    let file = path.to_bytes().rsplit(|&byte| byte == b'/').next();
    let rest = file.and_then(|file| file.strip_prefix(stem.as_bytes()));
    matches!(rest, Some([b'.' | b'-', ..]))
}

/// Returns the path of the loaded library that holds `address`.
///
/// The path is valid while that library stays loaded.
fn path_of<'a>(address: *const c_void) -> Option<&'a CStr> {
    let mut info = sys::Dl_info::default();
    // SAFETY: `dladdr` only compares `address`, and `info` is writable.
    let found = unsafe { sys::dladdr(address, &mut info) } != 0 && !info.dli_fname.is_null();
    // SAFETY: It is the loader's own string. Each caller is using an object or a symbol of the
    // library, which the program therefore may not unload.
    found.then(|| unsafe { CStr::from_ptr(info.dli_fname) })
}

/// A shared library. It is never closed, so what is found in it stays valid.
pub struct Library(*mut c_void);

impl Library {
    fn open(name: &CStr, flags: u32) -> Option<Self> {
        // SAFETY: `name` is a string.
        let handle = found(unsafe { sys::dlopen(name.as_ptr(), flags as c_int) })?;
        Some(Self(handle.as_ptr()))
    }

    pub fn load(name: &CStr) -> Option<Self> {
        Self::open(name, sys::RTLD_NOW)
    }

    pub fn loaded(name: &CStr) -> Option<Self> {
        Self::open(name, sys::RTLD_LAZY | sys::RTLD_NOLOAD)
    }

    /// The first loaded copy of the library `stem`.
    pub fn loaded_like(stem: &str) -> Option<Self> {
        type Search<'a> = (&'a str, Vec<u8>);

        /// # Safety
        ///
        /// `info` comes from `dl_iterate_phdr`, and `search` is a `Search`.
        unsafe extern "C" fn visit(
            info: *mut sys::dl_phdr_info,
            _: usize,
            search: *mut c_void,
        ) -> c_int {
            // SAFETY: The loader's entry has a name, and `search` is borrowed for the iteration.
            let (path, (stem, result)) = unsafe {
                (
                    CStr::from_ptr((*info).dlpi_name),
                    &mut *search.cast::<Search>(),
                )
            };
            let (is_it, path) = (is_named(path, stem), path.to_bytes_with_nul());
            if is_it && result.try_reserve(path.len()).is_ok() {
                result.extend(path);
            }
            is_it.into()
        }

        let mut search: Search = (stem, Vec::new());
        // SAFETY: `visit` gets what it asks for.
        unsafe { sys::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        Self::loaded(CStr::from_bytes_with_nul(&search.1).ok()?)
    }

    fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: The handle is open, or is `RTLD_NEXT`.
        found(unsafe { glibc::real_dlsym(self.0, name.as_ptr()) })
    }

    /// # Safety
    ///
    /// `F` is a pointer type for the function `name`.
    pub unsafe fn function<F>(&self, name: &CStr) -> Option<F> {
        // SAFETY: `address` is the function `name`, whose type is `F`.
        self.symbol(name).map(|address| unsafe { cast(address) })
    }
}

/// The definition of a function that the program would have called without this library.
///
/// A process can have several copies of libibverbs, of different versions and each with its own
/// providers. An object must go to the copy that its provider is linked to.
pub struct Next {
    library: &'static str,
    name: &'static str,
}

impl Next {
    /// `name` ends in a NUL.
    pub const fn new(library: &'static str, name: &'static str) -> Self {
        Self { library, name }
    }

    /// The name, with its NUL.
    pub fn name(&self) -> &'static [u8] {
        self.name.as_bytes()
    }

    fn symbol_in(&self, library: Option<Library>) -> Option<NonNull<c_void>> {
        library?.symbol(CStr::from_bytes_with_nul(self.name()).ok()?)
    }

    /// The definition in the first copy of the library, whatever else is preloaded.
    pub fn original(&self) -> Option<NonNull<c_void>> {
        self.symbol_in(Library::loaded_like(self.library))
    }

    /// Whether `symbol` is the current version of the function in any copy of the library.
    pub fn is_original(&self, symbol: *mut c_void) -> bool {
        let path = path_of(symbol).filter(|path| is_named(path, self.library));
        self.symbol_in(path.and_then(Library::loaded))
            .is_some_and(|s| s.as_ptr() == symbol)
    }

    #[cold]
    fn resolve(&self, provider: usize) -> Option<NonNull<c_void>> {
        // `RTLD_NEXT` misses a library that was opened as local. Looking for the others in any
        // case keeps them loaded.
        let linked = self.symbol_in(path_of(provider as _).and_then(Library::loaded));
        let linked = linked.filter(|symbol| self.is_original(symbol.as_ptr()));
        let (first, next) = (self.original(), self.symbol_in(Some(Library(RTLD_NEXT))));
        let interposer = next.filter(|symbol| !self.is_original(symbol.as_ptr()));
        interposer.or(linked).or(next).or(first)
    }

    /// Returns the function for an object whose provider's library holds the address `provider`.
    /// If no library does, the first definition is returned.
    ///
    /// # Safety
    ///
    /// `F` is a pointer type for the function.
    pub unsafe fn function<F>(&'static self, provider: usize) -> Option<F> {
        static RESOLVED: Table<AtomicPtr<c_void>> = Table::new();

        // The statics of one library differ in the low half of their addresses.
        let this = ptr::from_ref(self) as usize;
        let key = Key(if provider == 0 { this } else { provider }, this as u32);
        let known = RESOLVED.get(key).map_or(null_mut(), |a| a.load(Acquire));
        let address = NonNull::new(known).or_else(|| {
            let _errno = Errno::save();
            let address = self.resolve(provider)?;
            if let Some(entry) = RESOLVED.claim(key) {
                entry.value().store(address.as_ptr(), Release);
                entry.publish();
            }
            Some(address)
        });
        // SAFETY: `address` is a definition of the function, whose type is `F`.
        address.map(|address| unsafe { cast(address) })
    }
}
