// SPDX-License-Identifier: GPL-2.0

//! Finds the functions that this library wraps or borrows.

use super::dlsym::{self, RTLD_NEXT};
use crate::sys;
use crate::util::os::Errno;
use std::ffi::{c_int, c_void, CStr, CString};
use std::ptr::{null_mut, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Gives `None` for null, and leaves no error for the program's next `dlerror` to find.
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
    // SAFETY: By the requirement above.
    unsafe { std::mem::transmute_copy(&address) }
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

    /// The first loaded library whose file name starts with `stem`. That also finds the renamed
    /// copy in a Python wheel.
    fn loaded_like(stem: &str) -> Option<Self> {
        type Search<'a> = (&'a str, Option<CString>);

        /// # Safety
        ///
        /// `info` comes from `dl_iterate_phdr`, and `search` is a `Search`.
        unsafe extern "C" fn visit(
            info: *mut sys::dl_phdr_info,
            _: usize,
            search: *mut c_void,
        ) -> c_int {
            // SAFETY: By the requirement above.
            let (path, (stem, result)) = unsafe {
                (
                    CStr::from_ptr((*info).dlpi_name),
                    &mut *search.cast::<Search>(),
                )
            };
            let file = path.to_bytes().rsplit(|&byte| byte == b'/').next();
            let rest = file.and_then(|file| file.strip_prefix(stem.as_bytes()));
            *result = matches!(rest, Some([b'.' | b'-', ..])).then(|| path.into());
            result.is_some().into()
        }

        let mut search: Search = (stem, None);
        // SAFETY: `visit` gets what it asks for.
        unsafe { sys::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        Self::loaded(&search.1?)
    }

    fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: The handle is open, or is `RTLD_NEXT`.
        found(unsafe { dlsym::real_dlsym(self.0, name.as_ptr()) })
    }

    /// # Safety
    ///
    /// `F` is a pointer type for the function `name`.
    pub unsafe fn function<F>(&self, name: &CStr) -> Option<F> {
        // SAFETY: By the requirement above.
        self.symbol(name).map(|address| unsafe { cast(address) })
    }
}

/// The definition of a function that the program would have called without this library.
pub struct Next {
    library: &'static str,
    name: &'static str,
    address: AtomicPtr<c_void>,
}

impl Next {
    /// `name` ends in a NUL.
    pub const fn new(library: &'static str, name: &'static str) -> Self {
        let address = AtomicPtr::new(null_mut());
        Self {
            library,
            name,
            address,
        }
    }

    /// The name, with its NUL.
    pub fn name(&self) -> &'static [u8] {
        self.name.as_bytes()
    }

    /// The definition in the library itself, whatever else is preloaded.
    pub fn original(&self) -> Option<NonNull<c_void>> {
        let name = CStr::from_bytes_with_nul(self.name()).ok()?;
        Library::loaded_like(self.library)?.symbol(name)
    }

    /// # Safety
    ///
    /// `F` is a pointer type for the function.
    pub unsafe fn function<F>(&self) -> Option<F> {
        let address = NonNull::new(self.address.load(Acquire)).or_else(|| {
            let _errno = Errno::save();
            // `RTLD_NEXT` misses a library that was opened as local. Looking for the original
            // in any case keeps it loaded.
            let original = self.original();
            let name = CStr::from_bytes_with_nul(self.name()).ok()?;
            let address = Library(RTLD_NEXT).symbol(name).or(original)?;
            self.address.store(address.as_ptr(), Release);
            Some(address)
        });
        // SAFETY: By the requirement above.
        address.map(|address| unsafe { cast(address) })
    }
}
