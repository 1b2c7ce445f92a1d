// SPDX-License-Identifier: GPL-2.0

//! The symbols that the preloaded library interposes. All are on the control path.
//!
//! Each has the safety requirements of the function that it wraps.

#![allow(clippy::missing_safety_doc)]

pub(crate) mod dl;
mod dlsym;
pub(crate) mod qp;

use crate::events::AsyncEvent;
use crate::hooks::{adopt_context, adopt_cq_ex, device};
use crate::objects::Ah;
use crate::sinks::emit;
use crate::sys::*;
use crate::util::os::Errno;
use std::ffi::{c_int, c_void, CStr};
use std::ptr::null_mut;

pub use dlsym::{dlsym_target, dlvsym_target};

/// One interposed function.
struct Export {
    real: &'static dl::Next,
    wrapper: *const (),
}

/// Exports each function. Its body finds the wrapped one in `$real`. If no library has that, the
/// export fails with `$failure`.
macro_rules! exports {
    ($(
        $library:literal: fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty
        where $real:ident else $failure:expr => $body:expr;
    )*) => {
        $(
            mod $name {
                pub static REAL: super::dl::Next =
                    super::dl::Next::new($library, concat!(stringify!($name), "\0"));
            }

            #[cfg_attr(preload, no_mangle)]
            pub unsafe extern "C" fn $name($($arg: $type),*) -> $result {
                // SAFETY: The wrapped function has the signature and the requirements of this one.
                unsafe {
                    match $name::REAL.function::<unsafe extern "C" fn($($type),*) -> $result>() {
                        Some($real) => $body,
                        None => unsupported($failure),
                    }
                }
            }
        )*

        fn find(name: &dlsym::Name) -> Option<Export> {
            [$(Export { real: &$name::REAL, wrapper: $name as *const () }),*]
                .into_iter()
                .find(|export| name.is(export.real.name()))
        }
    };
}

exports! {
    "libibverbs": fn ibv_open_device(device: *mut ibv_device) -> *mut ibv_context
    where real else null_mut() => opened(real(device));

    "libibverbs": fn ibv_import_device(fd: c_int) -> *mut ibv_context
    where real else null_mut() => opened(real(fd));

    "libibverbs": fn ibv_create_qp(pd: *mut ibv_pd, attr: *mut ibv_qp_init_attr) -> *mut ibv_qp
    where real else null_mut() => qp::created(real(pd, attr), attr);

    "libibverbs": fn ibv_modify_qp(qp: *mut ibv_qp, attr: *mut ibv_qp_attr, mask: c_int) -> c_int
    where real else EOPNOTSUPP as c_int => qp::modified(qp, attr, mask, real(qp, attr, mask));

    "libibverbs": fn ibv_qp_to_qp_ex(qp: *mut ibv_qp) -> *mut ibv_qp_ex
    where real else null_mut() => qp::extended(real(qp));

    "libibverbs": fn ibv_destroy_qp(qp: *mut ibv_qp) -> c_int
    where real else EOPNOTSUPP as c_int => qp::destroy(qp, || real(qp));

    "libibverbs": fn ibv_create_ah(pd: *mut ibv_pd, attr: *mut ibv_ah_attr) -> *mut ibv_ah
    where real else null_mut() => created_ah(real(pd, attr), attr);

    "libibverbs": fn ibv_destroy_ah(ah: *mut ibv_ah) -> c_int
    where real else EOPNOTSUPP as c_int => Ah::remove(ah as usize, || real(ah));

    "libibverbs": fn ibv_get_async_event(
        context: *mut ibv_context, event: *mut ibv_async_event
    ) -> c_int
    where real else -1 => got_event(context, event, real(context, event));

    "libmlx5": fn mlx5dv_open_device(device: *mut ibv_device, attr: *mut c_void) -> *mut ibv_context
    where real else null_mut() => opened(real(device, attr));

    "libmlx5": fn mlx5dv_create_cq(
        context: *mut ibv_context, attr: *mut ibv_cq_init_attr_ex, vendor: *mut c_void
    ) -> *mut ibv_cq_ex
    where real else null_mut() => adopt_cq_ex(real(context, attr, vendor));

    "libefa": fn efadv_create_cq(
        context: *mut ibv_context, attr: *mut ibv_cq_init_attr_ex, vendor: *mut c_void, size: u32
    ) -> *mut ibv_cq_ex
    where real else null_mut() => adopt_cq_ex(real(context, attr, vendor, size));
}

/// AddressSanitizer would stop a program in which another library comes before its own.
#[cfg_attr(preload, no_mangle)]
pub extern "C" fn __asan_default_options() -> *const std::ffi::c_char {
    const OPTIONS: &CStr = c"verify_asan_link_order=0";
    OPTIONS.as_ptr()
}

fn unsupported<T>(failure: T) -> T {
    Errno::save().value = EOPNOTSUPP as c_int;
    failure
}

/// `context` is null or open.
unsafe fn opened(context: *mut ibv_context) -> *mut ibv_context {
    // SAFETY: By the requirement above.
    unsafe { adopt_context(context) };
    context
}

/// `ah` is null, or was just made from `attr`.
unsafe fn created_ah(ah: *mut ibv_ah, attr: *const ibv_ah_attr) -> *mut ibv_ah {
    if !ah.is_null() {
        let _errno = Errno::save();
        // SAFETY: By the requirement above. The route means something only if it is global.
        let (sl, t_class) = unsafe {
            let global = (*attr).is_global != 0;
            ((*attr).sl, global.then(|| (*attr).grh.traffic_class))
        };
        Ah::add(ah as usize, sl, t_class.unwrap_or(u8::MAX));
    }
    ah
}

/// `result` is what `ibv_get_async_event` just returned for these arguments.
unsafe fn got_event(
    context: *mut ibv_context,
    got: *const ibv_async_event,
    result: c_int,
) -> c_int {
    if result == 0 {
        let _errno = Errno::save();
        // SAFETY: The event is filled in, and its type says what its element is. A queue pair
        // cannot be destroyed until the program has acknowledged its event.
        unsafe {
            let event = (*got).event_type;
            let qp = match event {
                IBV_EVENT_QP_FATAL
                | IBV_EVENT_QP_REQ_ERR
                | IBV_EVENT_QP_ACCESS_ERR
                | IBV_EVENT_QP_LAST_WQE_REACHED
                | IBV_EVENT_COMM_EST
                | IBV_EVENT_SQ_DRAINED
                | IBV_EVENT_PATH_MIG
                | IBV_EVENT_PATH_MIG_ERR => (*got).element.qp,
                _ => null_mut(),
            };
            let lqpn = if qp.is_null() { u32::MAX } else { (*qp).qp_num };
            emit(device(context), &AsyncEvent { event, lqpn });
        }
    }
    result
}
