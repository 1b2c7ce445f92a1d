// SPDX-License-Identifier: GPL-2.0

//! Safe references to a driver's structures.
//!
//! The driver goes on changing a structure while a handler looks at it, so a view never makes a
//! Rust reference to the structure or to a field. It reads one field at a time, as `READ_ONCE`
//! does.

use core::mem::MaybeUninit;
use kernel::{prelude::*, str::BStr};

/// A driver's structure, which stays allocated for as long as it is borrowed.
///
/// # Safety
///
/// `Self` must have the layout of `Opaque<Self::Raw>`, through `#[repr(transparent)]`. [`views!`]
/// and [`refinements!`] make such types.
pub(crate) unsafe trait View: Sized {
    type Raw;

    /// # Safety
    ///
    /// `raw` must be null, or point to a structure that stays allocated for `'a` and upholds the
    /// invariants of `Self`.
    unsafe fn from_raw<'a>(raw: *const Self::Raw) -> Option<&'a Self> {
        // SAFETY: The layouts are the same, `Opaque` allows any content and any change to it, and
        // the caller vouches for the lifetime.
        unsafe { raw.cast::<Self>().as_ref() }
    }

    fn as_raw(&self) -> *const Self::Raw {
        core::ptr::from_ref(self).cast()
    }

    /// What tells this structure from the others that exist now. It is reused once it is freed.
    fn address(&self) -> usize {
        self.as_raw().addr()
    }
}

/// A C type that any bits are a value of.
///
/// # Safety
///
/// Every bit pattern must be valid for the type.
pub(crate) unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($ty:ty),*) => {$(
        // SAFETY: An integer has no invalid value and no padding.
        unsafe impl Plain for $ty {}
    )*};
}
plain!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

// SAFETY: A raw pointer may have any address.
unsafe impl<T> Plain for *const T {}

// SAFETY: A raw pointer may have any address.
unsafe impl<T> Plain for *mut T {}

// SAFETY: An array has no bits but its elements'.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// # Safety
///
/// `field` must be aligned and valid for reading.
#[inline(always)]
pub(crate) unsafe fn read_once<T: Plain>(field: *const T) -> T {
    // SAFETY: The caller promises an aligned, readable place. A concurrent write can leave any bits
    // there, and `T: Plain` makes any bits a `T`.
    unsafe { field.read_volatile() }
}

/// Reads what may have been freed. The value then means nothing, and must not be followed.
#[inline]
pub(crate) fn read_nofault<T: Plain>(place: *const T) -> Option<T> {
    let mut value = MaybeUninit::<T>::uninit();
    let (to, from) = (value.as_mut_ptr().cast(), place.cast());
    // SAFETY: It takes any source, in any context. If it succeeds it has filled `value`, and any
    // bits are a `T`.
    unsafe {
        (kernel::bindings::copy_from_kernel_nofault(to, from, size_of::<T>()) == 0)
            .then(|| value.assume_init())
    }
}

/// A copy of an array of characters, which may have been changing and need not hold a NUL.
#[derive(Clone)]
pub(crate) struct Text<const N: usize>(pub(crate) [u8; N]);

impl<const N: usize> Text<N> {
    /// As [`read_nofault`], but empty where that fails. Inlined, it is filled where it will stay.
    #[inline(always)]
    pub(crate) fn peek(place: *const [u8; N]) -> Self {
        let mut text = Self([0; N]);
        let (to, from) = (text.0.as_mut_ptr().cast(), place.cast());
        // SAFETY: It takes any source, in any context, and writes only the `N` bytes of `text`.
        if unsafe { kernel::bindings::copy_from_kernel_nofault(to, from, N) } != 0 {
            text.0.fill(0);
        }
        text
    }

    pub(crate) fn get(&self) -> &BStr {
        BStr::from_bytes(self.0.split(|&byte| byte == 0).next().unwrap_or_default())
    }
}

/// A driver's string, or the `(null)` that its own events print for none.
///
/// # Safety
///
/// `text` must be null, or point to a NUL-terminated string that stays unchanged for `'a`.
pub(crate) unsafe fn c_str<'a>(text: *const c_char) -> &'a CStr {
    if text.is_null() {
        return c"(null)";
    }
    // SAFETY: `text` is not null, so the caller promises a string that is unchanged for `'a`.
    unsafe { CStr::from_char_ptr(text) }
}

/// Whether a driver's string is `expected`, without first measuring it.
///
/// # Safety
///
/// `text` must be null, or point to a NUL-terminated string that does not change.
#[inline]
pub(crate) unsafe fn c_str_is(text: *const c_char, expected: &CStr) -> bool {
    let mut bytes = expected.to_bytes_with_nul().iter().enumerate();
    // SAFETY: A byte is read only if those before it equal `expected`'s, and so are not the NUL.
    !text.is_null() && bytes.all(|(index, &byte)| unsafe { *text.add(index) } == byte)
}

/// Declares views: `struct Name(c_type);`.
macro_rules! views {
    ($($(#[$attr:meta])* $vis:vis struct $name:ident($raw:ty);)*) => {$(
        $(#[$attr])*
        #[repr(transparent)]
        $vis struct $name(::kernel::types::Opaque<$raw>);

        // SAFETY: The type above is a transparent wrapper of `Opaque<Self::Raw>`.
        unsafe impl $crate::hooks::view::View for $name {
            type Raw = $raw;
        }
    )*};
}
pub(crate) use views;

/// Declares views that promise more than another, which they dereference to: `struct Name(View);`.
macro_rules! refinements {
    ($($(#[$attr:meta])* $vis:vis struct $name:ident($view:ty);)*) => {$(
        $(#[$attr])*
        #[repr(transparent)]
        $vis struct $name($view);

        // SAFETY: It is a transparent wrapper of a view of the same structure.
        unsafe impl $crate::hooks::view::View for $name {
            type Raw = <$view as $crate::hooks::view::View>::Raw;
        }

        impl ::core::ops::Deref for $name {
            type Target = $view;

            fn deref(&self) -> &$view {
                &self.0
            }
        }
    )*};
}
pub(crate) use refinements;

/// Reads a member of a view's structure, or of a structure inside it: `read!(self.stat.sends)`.
macro_rules! read {
    ($view:ident $(.$field:ident)+) => {{
        let raw = $crate::hooks::view::View::as_raw($view);
        // SAFETY: The structure is allocated while the view is borrowed, and this place is inside
        // it: `.` does not follow a raw pointer.
        unsafe { $crate::hooks::view::read_once(&raw const (*raw)$(.$field)+) }
    }};
}
pub(crate) use read;

/// Reads a `sockaddr_storage` of a view's as an IPv6 address and a port, if it is an IP address:
/// `socket_address!(self.addr)`. The source's `bindings` need `sockaddr_in` and `sockaddr_in6`.
macro_rules! socket_address {
    ($view:ident $(.$field:ident)+) => {{
        use $crate::hooks::view::{read_once, View};

        // SAFETY: The structure is allocated while the view is borrowed. A `sockaddr_storage` has
        // the size and the alignment for either type, and both have the family and the port in
        // the same place.
        unsafe {
            let storage: *const bindings::__kernel_sockaddr_storage =
                &raw const (*$view.as_raw())$(.$field)+;
            let v4 = storage.cast::<bindings::sockaddr_in>();
            let v6 = storage.cast::<bindings::sockaddr_in6>();
            let address = match read_once(&raw const (*v4).sin_family).into() {
                bindings::AF_INET => {
                    Some([0, 0, 0xffff, u32::from_be(read_once(&raw const (*v4).sin_addr.s_addr))])
                }
                bindings::AF_INET6 => {
                    Some(read_once(&raw const (*v6).sin6_addr.in6_u.u6_addr32).map(u32::from_be))
                }
                _ => None,
            };
            address.zip(Some(u16::from_be(read_once(&raw const (*v4).sin_port))))
        }
    }};
}
pub(crate) use socket_address;

/// The address of a member of a structure that may have been freed, written as for [`peek!`].
macro_rules! place {
    ($pointer:expr => $type:ty, $($field:ident).+) => {{
        let structure: *const $type = $pointer;
        let place = structure.wrapping_byte_add(::core::mem::offset_of!($type, $($field).+));
        $crate::hooks::view::member_type(place, |structure| &structure.$($field).+)
    }};
}
pub(crate) use place;

/// Reads a member of a structure that may have been freed: `peek!(qp => bindings::ib_qp, qp_num)`.
macro_rules! peek {
    ($($member:tt)+) => {
        $crate::hooks::view::read_nofault($crate::hooks::view::place!($($member)+))
    };
}
pub(crate) use peek;

/// For [`place!`]: gives `place` the type of the member that the function, which is not called,
/// names.
pub(crate) fn member_type<S, T>(place: *const S, _: fn(&S) -> &T) -> *const T {
    place.cast()
}

/// Includes what bindgen made of a source's `hooks.c`, as the module `bindings`.
macro_rules! bindings {
    ($source:literal) => {
        // bindgen's output keeps C's names, and has items that no source uses.
        #[allow(dead_code, improper_ctypes, missing_docs, unreachable_pub, unsafe_code)]
        #[allow(
            non_camel_case_types,
            non_snake_case,
            non_upper_case_globals,
            unsafe_op_in_unsafe_fn
        )]
        #[allow(
            unknown_lints,
            unnecessary_transmutes,
            clippy::all,
            clippy::pedantic,
            clippy::restriction
        )]
        mod bindings {
            type __kernel_size_t = usize;
            type __kernel_ssize_t = isize;
            include!(concat!(
                env!("RDMA_TRACE_BINDINGS"),
                "/",
                $source,
                "/bindings_generated.rs"
            ));
        }
    };
}
pub(crate) use bindings;

/// What a handler is given for a driver's argument of the type `Raw`.
pub(crate) trait FromArg<Raw>: Sized {
    /// Returns `None` for a null pointer, unless `Self` is an `Option`.
    ///
    /// # Safety
    ///
    /// A pointer must be as [`View::from_raw`] or [`c_str`] requires, for the lifetime of `Self`.
    unsafe fn from_arg(raw: Raw) -> Option<Self>;
}

macro_rules! by_value {
    ($($ty:ty),*) => {$(
        impl FromArg<$ty> for $ty {
            unsafe fn from_arg(raw: $ty) -> Option<Self> {
                Some(raw)
            }
        }
    )*};
}
by_value!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

macro_rules! by_pointer {
    ($($mutability:tt),*) => {$(
        impl<V: View> FromArg<*$mutability V::Raw> for &V {
            unsafe fn from_arg(raw: *$mutability V::Raw) -> Option<Self> {
                // SAFETY: `from_arg` has `from_raw`'s requirement, for the lifetime of the
                // reference.
                unsafe { V::from_raw(raw) }
            }
        }

        impl<V: View> FromArg<*$mutability V::Raw> for Option<&V> {
            unsafe fn from_arg(raw: *$mutability V::Raw) -> Option<Self> {
                // SAFETY: `from_arg` has `from_raw`'s requirement, for the lifetime of the
                // reference.
                Some(unsafe { V::from_raw(raw) })
            }
        }

        impl FromArg<*$mutability c_char> for &CStr {
            unsafe fn from_arg(raw: *$mutability c_char) -> Option<Self> {
                // SAFETY: `from_arg` has `c_str`'s requirement, for the lifetime of the reference.
                Some(unsafe { c_str(raw) })
            }
        }
    )*};
}
by_pointer!(const, mut);

/// Makes the closure that a thunk calls with a `$raw`, which gives `$handler` the named arguments.
///
/// It is for `tracepoints!` and `functions!` alone, whose `unsafe` vouches for the pointers.
macro_rules! unpacking {
    ($raw:ty, $handler:ident($($arg:ident: $ty:ty),*)) => {
        move |state: &_, args: *const ::kernel::ffi::c_void| {
            use $crate::hooks::view::FromArg;

            // SAFETY: The thunk passes this structure, and the declaration vouches for the
            // pointers in it. The handler cannot keep them, as it must take any lifetime.
            let args = unsafe {
                let args = &*args.cast::<$raw>();
                ($(<$ty>::from_arg(args.$arg),)*)
            };
            if let ($(Some($arg),)*) = args {
                $handler(state, $($arg),*);
            }
        }
    };
}
pub(crate) use unpacking;
