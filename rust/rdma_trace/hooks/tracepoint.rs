// SPDX-License-Identifier: GPL-2.0

//! Hooks on a driver's own tracepoints.
//!
//! Their handlers run under SRCU. They can be preempted, and are in no RCU read-side section.
//!
//! C header: `include/rdma_trace/tracepoint.h`

use super::hook::{Change, Gate, Hook, Presence};
use core::ptr::NonNull;
use kernel::{bindings, error::to_result, prelude::*};

/// A tracepoint that `RDMA_TRACE_TRACEPOINT()` made a probe for.
pub(crate) struct Site {
    pub(crate) driver: &'static str,
    pub(crate) name: &'static str,
    pub(crate) thunk: *mut c_void,
}

/// What the tracepoint holds a pointer to. It starts as `struct rdma_trace_probe` does.
#[repr(C)]
struct Probe<S, F> {
    call: unsafe extern "C" fn(*mut c_void, *const c_void),
    gate: NonNull<Gate<S>>,
    handler: F,
}

impl<S, F: Fn(&S, *const c_void)> Probe<S, F> {
    /// # Safety
    ///
    /// `this` must be an attached `Self`, and `args` what its thunk passes.
    unsafe extern "C" fn call(this: *mut c_void, args: *const c_void) {
        // SAFETY: The probe and its gate are there, unchanged, until every call has returned: see
        // `Hook::attach`.
        let (this, gate) = unsafe {
            let this = &*this.cast::<Self>();
            (this, this.gate.as_ref())
        };
        if let Some(state) = gate.get() {
            (this.handler)(state, args);
        }
    }
}

/// A handler on a tracepoint. [`tracepoints!`] makes these.
///
/// # Invariants
///
/// `found` is the tracepoint that `site` names, if `presence` is [`Presence::Loaded`]. `attached`
/// is the tracepoint that `probe` is registered with.
pub(crate) struct Tracepoint<S, F> {
    site: Site,
    probe: kernel::types::Opaque<Probe<S, F>>,
    handler: F,
    presence: Presence,
    found: *mut bindings::tracepoint,
    attached: Option<NonNull<bindings::tracepoint>>,
}

// SAFETY: The pointers are to code, to a tracepoint and to a gate, which any task can use if the
// state is `Sync`.
unsafe impl<S: Sync, F: Send> Send for Tracepoint<S, F> {}

impl<S, F: Fn(&S, *const c_void) + Copy> Tracepoint<S, F> {
    /// # Safety
    ///
    /// `site.thunk` must be the probe that `RDMA_TRACE_TRACEPOINT()` made for `site.name`.
    pub(crate) unsafe fn new(site: Site, handler: F) -> Self {
        // INVARIANT: Nothing is found or attached.
        Self {
            site,
            probe: kernel::types::Opaque::uninit(),
            handler,
            presence: Presence::NotLoaded,
            found: core::ptr::null_mut(),
            attached: None,
        }
    }
}

// SAFETY: `tracepoint_synchronize_unregister()` waits for the calls of an unregistered probe.
unsafe impl<S: Sync, F: Fn(&S, *const c_void) + Copy + Send + Sync> Hook<S> for Tracepoint<S, F> {
    fn name(&self) -> &'static str {
        self.site.name
    }

    fn driver(&self) -> &'static str {
        self.site.driver
    }

    fn presence(&self) -> Presence {
        self.presence
    }

    fn notice(&mut self, change: &Change<'_>) {
        let Change::Tracepoint {
            module,
            name,
            tracepoint,
            presence,
        } = *change
        else {
            return;
        };
        if name.to_bytes() == self.site.name.as_bytes()
            && module.is_none_or(|module| module.to_bytes() == self.site.driver.as_bytes())
        {
            // INVARIANT: The name and the driver match.
            (self.found, self.presence) = (tracepoint.as_ptr(), presence);
        }
    }

    unsafe fn attach(&mut self, gate: NonNull<Gate<S>>) -> Result {
        let probe = self.probe.get();
        // SAFETY: The hook is detached, so nothing reads `probe`. The driver is loaded, so `found`
        // is valid, and the thunk has its prototype. The caller keeps `probe` and `gate` in place.
        to_result(unsafe {
            probe.write(Probe {
                call: Probe::<S, F>::call,
                gate,
                handler: self.handler,
            });
            bindings::tracepoint_probe_register(self.found, self.site.thunk, probe.cast())
        })?;
        // INVARIANT: It was just registered.
        self.attached = NonNull::new(self.found);
        Ok(())
    }

    fn detach(&mut self) {
        if let Some(tracepoint) = self.attached.take() {
            // SAFETY: The probe is registered with it, and its driver has not gone: see `attach`.
            // This cannot fail: short of memory, the kernel puts a stub in the probe's place.
            unsafe {
                bindings::tracepoint_probe_unregister(
                    tracepoint.as_ptr(),
                    self.site.thunk,
                    self.probe.get().cast(),
                )
            };
        }
    }
}

/// Declares, for each tracepoint, a function that makes a [`Hook`] of a handler.
///
/// The arguments are some of those in the source's `hooks.c`, by name, each with the type that the
/// handler is to get (see [`FromArg`](super::view::FromArg)). A hit with a null pointer for a plain
/// reference is skipped. `unsafe` vouches that the driver passes nothing but pointers that are
/// valid for their views until the tracepoint returns.
///
/// ```ignore
/// tracepoints! {
///     // SAFETY: The transport is in use by the caller.
///     unsafe in "rpcrdma" {
///         fn xprtrdma_createmrs(r_xprt: &Transport, count: u32);
///     }
/// }
/// ```
macro_rules! tracepoints {
    ($(unsafe in $driver:literal {
        $($(#[$attr:meta])* fn $name:ident($($arg:ident: $ty:ty),* $(,)?);)*
    })*) => {::kernel::macros::paste! {$($(
        $(#[$attr])*
        pub(super) fn $name<S: Sync>(
            handler: impl Fn(&S, $($ty),*) + Copy + Send + Sync,
        ) -> impl $crate::hooks::Hook<S> {
            use $crate::hooks::{tracepoint::{Site, Tracepoint}, view::unpacking};

            let call = unpacking!(bindings::[<rdma_trace_args_ $name>], handler($($arg: $ty),*));
            let thunk = bindings::[<rdma_trace_thunk_ $name>] as *mut ::kernel::ffi::c_void;
            // SAFETY: The thunk is the one made for this name.
            unsafe {
                Tracepoint::new(Site { driver: $driver, name: stringify!($name), thunk }, call)
            }
        }
    )*)*}};
}
pub(crate) use tracepoints;
