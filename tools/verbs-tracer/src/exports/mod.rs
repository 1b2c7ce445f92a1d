// SPDX-License-Identifier: GPL-2.0

//! The symbols that the preloaded library interposes. All but `ibv_get_cq_event`, which
//! makes a system call anyway, are on the control path.

pub mod libc;
mod objectless;
mod qp;
pub(crate) mod trampoline;

use crate::control::codes::{Call, Teardown};
use crate::control::failure::{Cause, Outcome};
use crate::control::mr::{self, Region};
use crate::control::qp::{created, created_ex, destroy};
use crate::control::query::Context;
use crate::control::{devices, error_of, exit, path, queues, teardown};
use crate::events::{AsyncEvent, CqWait, Event};
use crate::hooks::{adopt_context, create_cq};
use crate::loader::glibc::Name;
use crate::loader::Next;
use crate::objects::Ah;
use crate::sinks::{self, emit};
use crate::sys::*;
use crate::trace::await_event;
use crate::util::os::{self, Errno};
use crate::verbs::{device, Object};
use std::ffi::{c_int, c_uint, c_void, CStr};
use std::ptr::null_mut;

/// One interposed function.
pub(crate) struct Export {
    pub real: &'static Next,
    pub wrapper: *const (),
    /// Whether the wrapper finds the right copy of its library from its first argument.
    pub any_copy: bool,
}

/// Exports each function. Its body finds the wrapped one in `$real`. If no library has that, the
/// export fails with `$failure`.
macro_rules! exports {
    ($(
        $library:literal: fn $name:ident($object:ident: $kind:ty $(, $arg:ident: $type:ty)*)
        -> $result:ty
        where $real:ident else $failure:expr => $body:expr;
    )*) => {
        $(
            mod $name {
                pub static REAL: super::Next =
                    super::Next::new($library, concat!(stringify!($name), "\0"));
            }

            /// # Safety
            ///
            /// The requirements are those of the function that this wraps.
            #[cfg_attr(preload, no_mangle)]
            pub unsafe extern "C" fn $name($object: $kind $(, $arg: $type)*) -> $result {
                type Function = unsafe extern "C" fn($kind $(, $type)*) -> $result;
                // SAFETY: The wrapped function has this signature, and gets the program's own
                // arguments. It requires live objects and valid attributes, which is all that the
                // bodies read.
                unsafe {
                    match $name::REAL.function::<Function>($object.provider()) {
                        Some($real) => $body,
                        None => unsupported($failure),
                    }
                }
            }
        )*

        pub(crate) fn find(name: &Name) -> Option<Export> {
            $(if name.is($name::REAL.name()) {
                return Some(Export {
                    real: &$name::REAL,
                    wrapper: $name as *const (),
                    any_copy: <$kind>::HAS_PROVIDER,
                });
            })*
            objectless::find(name)
        }
    };
}

exports! {
    "libibverbs": fn ibv_open_device(device: *mut ibv_device) -> *mut ibv_context
    where real else null_mut() => opened(device, || real(device));

    "libibverbs": fn ibv_import_device(fd: c_int) -> *mut ibv_context
    where real else null_mut() => opened(null_mut(), || real(fd));

    "libibverbs": fn ibv_alloc_pd(context: *mut ibv_context) -> *mut ibv_pd
    where real else null_mut() => made(context, Call::AllocPd, real(context), |_, _| None);

    "libibverbs": fn ibv_create_comp_channel(context: *mut ibv_context) -> *mut ibv_comp_channel
    where real else null_mut() =>
        made(context, Call::CreateCompChannel, real(context), |_, _| None);

    "libibverbs": fn ibv_create_cq(
        context: *mut ibv_context, entries: c_int, tag: *mut c_void,
        channel: *mut ibv_comp_channel, vector: c_int
    ) -> *mut ibv_cq
    where real else null_mut() => {
        let cq = real(context, entries, tag, channel, vector);
        made(context, Call::CreateCq, cq, |context, error| {
            queues::examine_cq(context, error, entries as u32, vector as u32)
        })
    };

    "libibverbs": fn ibv_destroy_cq(cq: *mut ibv_cq) -> c_int
    where real else EOPNOTSUPP as c_int =>
        teardown::traced(device((*cq).context), Teardown::Cq, !(*cq).channel.is_null(), || real(cq));

    "libibverbs": fn ibv_destroy_srq(srq: *mut ibv_srq) -> c_int
    where real else EOPNOTSUPP as c_int =>
        teardown::traced(device((*srq).context), Teardown::Srq, false, || real(srq));

    "libibverbs": fn ibv_create_srq(pd: *mut ibv_pd, attr: *mut ibv_srq_init_attr) -> *mut ibv_srq
    where real else null_mut() => {
        let (entries, parts) = ((*attr).attr.max_wr, (*attr).attr.max_sge);
        made((*pd).context, Call::CreateSrq, real(pd, attr), |context, error| {
            queues::examine_srq(context, error, entries, parts)
        })
    };

    "libibverbs": fn ibv_create_qp(pd: *mut ibv_pd, attr: *mut ibv_qp_init_attr) -> *mut ibv_qp
    where real else null_mut() => created((*pd).context, real(pd, attr), attr, 0);

    "libibverbs": fn ibv_modify_qp(qp: *mut ibv_qp, attr: *mut ibv_qp_attr, mask: c_int) -> c_int
    where real else EOPNOTSUPP as c_int =>
        qp::modify(qp, attr, mask as u32, || real(qp, attr, mask));

    "libibverbs": fn ibv_qp_to_qp_ex(qp: *mut ibv_qp) -> *mut ibv_qp_ex
    where real else null_mut() => qp::extended(real(qp));

    "libibverbs": fn ibv_destroy_qp(qp: *mut ibv_qp) -> c_int
    where real else EOPNOTSUPP as c_int => destroy(qp, || real(qp));

    "libibverbs": fn ibv_reg_mr(pd: *mut ibv_pd, addr: *mut c_void, len: usize, access: c_uint)
    -> *mut ibv_mr
    where real else null_mut() => {
        let region = Region::new(addr as u64, len, access).at(addr);
        mr::register(pd, region, || real(pd, addr, len, access))
    };

    "libibverbs": fn ibv_reg_mr_iova(
        pd: *mut ibv_pd, addr: *mut c_void, len: usize, iova: u64, access: c_uint
    ) -> *mut ibv_mr
    where real else null_mut() => mr::register(pd, Region::new(iova, len, access).at(addr), || {
        real(pd, addr, len, iova, access)
    });

    "libibverbs": fn ibv_reg_mr_iova2(
        pd: *mut ibv_pd, addr: *mut c_void, len: usize, iova: u64, access: c_uint
    ) -> *mut ibv_mr
    where real else null_mut() => mr::register(pd, Region::new(iova, len, access).at(addr), || {
        real(pd, addr, len, iova, access)
    });

    "libibverbs": fn ibv_reg_dmabuf_mr(
        pd: *mut ibv_pd, offset: u64, len: usize, iova: u64, fd: c_int, access: c_uint
    ) -> *mut ibv_mr
    where real else null_mut() => mr::register_dma_buf(pd, Region::new(iova, len, access), fd, || {
        real(pd, offset, len, iova, fd, access)
    });

    "libibverbs": fn ibv_reg_buf_mr(
        pd: *mut ibv_pd, buf: *mut c_void, addr: *mut c_void, len: usize, access: c_uint
    ) -> *mut ibv_mr
    where real else null_mut() => mr::register(pd, Region::new(addr as u64, len, access), || {
        real(pd, buf, addr, len, access)
    });

    // Its attributes are newer than the oldest headers that this builds with.
    "libibverbs": fn ibv_reg_mr_ex(pd: *mut ibv_pd, attr: *mut c_void) -> *mut ibv_mr
    where real else null_mut() => mr::register(pd, Region::UNKNOWN, || real(pd, attr));

    "libibverbs": fn ibv_rereg_mr(
        mr: *mut ibv_mr, flags: c_uint, pd: *mut ibv_pd, addr: *mut c_void, len: usize,
        access: c_uint
    ) -> c_int
    where real else IBV_REREG_MR_ERR_INPUT => {
        let region = Region::new(addr as u64, len, access).at(addr);
        mr::reregister(mr, flags, region, || real(mr, flags, pd, addr, len, access))
    };

    "libibverbs": fn ibv_dereg_mr(mr: *mut ibv_mr) -> c_int
    where real else EOPNOTSUPP as c_int => mr::deregister(mr, || real(mr));

    "libibverbs": fn ibv_create_ah(pd: *mut ibv_pd, attr: *mut ibv_ah_attr) -> *mut ibv_ah
    where real else null_mut() => created_ah((*pd).context, real(pd, attr), attr);

    "libibverbs": fn ibv_destroy_ah(ah: *mut ibv_ah) -> c_int
    where real else EOPNOTSUPP as c_int => Ah::remove(ah as usize, || real(ah));

    "libibverbs": fn ibv_get_async_event(
        context: *mut ibv_context, event: *mut ibv_async_event
    ) -> c_int
    where real else -1 => got_event(context, event, real(context, event));

    "libibverbs": fn ibv_get_cq_event(
        channel: *mut ibv_comp_channel, cq: *mut *mut ibv_cq, tag: *mut *mut c_void
    ) -> c_int
    where real else -1 => {
        if sinks::any(CqWait::BIT) && !channel.is_null() {
            await_event(|| os::blocks((*channel).fd));
        }
        real(channel, cq, tag)
    };

    "libmlx5": fn mlx5dv_open_device(device: *mut ibv_device, attr: *mut c_void) -> *mut ibv_context
    where real else null_mut() => opened(device, || real(device, attr));

    "libmlx5": fn mlx5dv_create_cq(
        context: *mut ibv_context, attr: *mut ibv_cq_init_attr_ex, vendor: *mut c_void
    ) -> *mut ibv_cq_ex
    where real else null_mut() => created_cq_ex(context, attr, |attr| real(context, attr, vendor));

    "libmlx5": fn mlx5dv_create_qp(
        context: *mut ibv_context, attr: *mut ibv_qp_init_attr_ex, vendor: *mut c_void
    ) -> *mut ibv_qp
    where real else null_mut() => created_ex(context, real(context, attr, vendor), attr);

    "libmlx5": fn mlx5dv_reg_dmabuf_mr(
        pd: *mut ibv_pd, offset: u64, len: usize, iova: u64, fd: c_int, access: c_uint,
        vendor: c_int
    ) -> *mut ibv_mr
    where real else null_mut() => mr::register_dma_buf(pd, Region::new(iova, len, access), fd, || {
        real(pd, offset, len, iova, fd, access, vendor)
    });

    "libmlx4": fn mlx4dv_create_qp(
        context: *mut ibv_context, attr: *mut ibv_qp_init_attr_ex, vendor: *mut c_void
    ) -> *mut ibv_qp
    where real else null_mut() => created_ex(context, real(context, attr, vendor), attr);

    "libhns": fn hnsdv_create_qp(
        context: *mut ibv_context, attr: *mut ibv_qp_init_attr_ex, vendor: *mut c_void
    ) -> *mut ibv_qp
    where real else null_mut() => created_ex(context, real(context, attr, vendor), attr);

    "libefa": fn efadv_create_driver_qp(pd: *mut ibv_pd, attr: *mut ibv_qp_init_attr, kind: u32)
    -> *mut ibv_qp
    where real else null_mut() => created((*pd).context, real(pd, attr, kind), attr, 0);

    "libefa": fn efadv_create_qp_ex(
        context: *mut ibv_context, attr: *mut ibv_qp_init_attr_ex, vendor: *mut c_void, size: u32
    ) -> *mut ibv_qp
    where real else null_mut() => created_ex(context, real(context, attr, vendor, size), attr);

    "libefa": fn efadv_create_cq(
        context: *mut ibv_context, attr: *mut ibv_cq_init_attr_ex, vendor: *mut c_void, size: u32
    ) -> *mut ibv_cq_ex
    where real else null_mut() =>
        created_cq_ex(context, attr, |attr| real(context, attr, vendor, size));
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

/// # Safety
///
/// `device` is null or live, and `open` returns null or a context of it.
unsafe fn opened(
    device: *mut ibv_device,
    open: impl FnOnce() -> *mut ibv_context,
) -> *mut ibv_context {
    // The device may take the last descriptors that the program can have.
    sinks::start();
    let context = open();
    let (error, _errno) = (error_of(context), Errno::save());
    // SAFETY: The context is null or open, which is all that `adopt_context` asks.
    unsafe { adopt_context(context) };
    // SAFETY: The device is null or live.
    match unsafe { device.as_ref() } {
        Some(device) if error != 0 => devices::explain_open(device, error),
        _ => exit::watch(),
    }
    context
}

/// Returns `object`, and reports the call's failure if that is null.
///
/// # Safety
///
/// `context` is open.
unsafe fn made<T>(
    context: *mut ibv_context,
    call: Call,
    object: *mut T,
    examine: impl FnOnce(Context, c_int) -> Option<Cause>,
) -> *mut T {
    // SAFETY: The program keeps the context open until its call has returned.
    let (error, context) = (error_of(object), unsafe { Context::new(context) });
    Outcome::new(context.device(), call, error).explain(|| examine(context, error));
    object
}

/// # Safety
///
/// `context` is open, and the other arguments are as [`create_cq`] asks.
unsafe fn created_cq_ex(
    context: *mut ibv_context,
    attr: *mut ibv_cq_init_attr_ex,
    create: impl Fn(*mut ibv_cq_init_attr_ex) -> *mut ibv_cq_ex,
) -> *mut ibv_cq_ex {
    // SAFETY: The context is open, and every version of the attributes has these two fields.
    unsafe {
        made(
            context,
            Call::CreateCq,
            create_cq(attr, create),
            |context, error| queues::examine_cq(context, error, (*attr).cqe, (*attr).comp_vector),
        )
    }
}

/// # Safety
///
/// `context` is open, and `ah` is what making an address handle from `attr` has just returned.
unsafe fn created_ah(
    context: *mut ibv_context,
    ah: *mut ibv_ah,
    attr: *const ibv_ah_attr,
) -> *mut ibv_ah {
    // SAFETY: The provider has just read `attr`.
    let address = unsafe { path::copy_address(attr) };
    if !ah.is_null() {
        let _errno = Errno::save();
        let t_class = (address.is_global != 0).then_some(address.grh.traffic_class);
        Ah::add(ah as usize, address.sl, t_class.unwrap_or(u8::MAX));
        // SAFETY: The context is open.
        path::report_destination(unsafe { Context::new(context) }, &address);
    }
    let examine = |context: Context, _| {
        path::report_path(context, u32::MAX, &address);
        path::examine_address(context, &address)
    };
    // SAFETY: The context is open.
    unsafe { made(context, Call::CreateAh, ah, examine) }
}

/// # Safety
///
/// `result` is what `ibv_get_async_event` just returned for these arguments.
unsafe fn got_event(
    context: *mut ibv_context,
    got: *const ibv_async_event,
    result: c_int,
) -> c_int {
    if result == 0 {
        teardown::expect_waits();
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
