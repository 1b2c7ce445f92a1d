// SPDX-License-Identifier: GPL-2.0

//! Rust functions as probes of an event.

use kernel::{error::to_result, prelude::*};

/// The shim's function that adds a probe to one tracepoint, or removes it and waits for its calls.
type Control = unsafe fn(*mut c_void, bool) -> c_int;

/// `struct rust_trace_probe`, and the handler that it leads to.
#[repr(C)]
struct Registration<F> {
    call: unsafe extern "C" fn(*mut c_void, *const c_void),
    handler: F,
}

impl<F: Fn(*const c_void)> Registration<F> {
    /// # Safety
    ///
    /// `this` must point to a `Self` that stays alive during the call.
    unsafe extern "C" fn call(this: *mut c_void, args: *const c_void) {
        // SAFETY: The caller guarantees it.
        (unsafe { &*this.cast::<Self>() }.handler)(args);
    }

    /// # Safety
    ///
    /// `this` must come from `KBox::<Self>::into_raw`, and have no other user.
    unsafe fn free(this: *mut c_void) {
        // SAFETY: The caller guarantees it.
        drop(unsafe { KBox::from_raw(this.cast::<Self>()) });
    }
}

/// A handler attached to an event by `event::probe()`.
///
/// Dropping it detaches the handler and sleeps until no call of it is left.
///
/// # Invariants
///
/// `registration` was added by `control`, and is what `free` frees.
#[must_use = "the handler is detached when this is dropped"]
pub struct Probe {
    registration: *mut c_void,
    control: Control,
    free: unsafe fn(*mut c_void),
}

// SAFETY: The handler is `Send`, and any task may remove a probe.
unsafe impl Send for Probe {}

// SAFETY: A shared reference allows nothing.
unsafe impl Sync for Probe {}

impl Probe {
    /// # Safety
    ///
    /// `control` must call a function made by `RUST_TRACE_PROBE()`, and `handler` must accept the
    /// arguments of that tracepoint.
    #[doc(hidden)]
    pub unsafe fn register<F>(control: Control, handler: F) -> Result<Self>
    where
        F: Fn(*const c_void) + Send + Sync + 'static,
    {
        let (call, free) = (Registration::<F>::call, Registration::<F>::free);
        let registration =
            KBox::into_raw(KBox::new(Registration { call, handler }, GFP_KERNEL)?).cast();
        // SAFETY: It starts with a `struct rust_trace_probe`, and is freed only once removed.
        if let Err(error) = to_result(unsafe { control(registration, true) }) {
            // SAFETY: It is the box made above, which was not added.
            unsafe { free(registration) };
            return Err(error);
        }
        // INVARIANT: It was just added.
        Ok(Self {
            registration,
            control,
            free,
        })
    }
}

impl Drop for Probe {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: By the type invariant it was added, so it can be removed.
        if unsafe { (self.control)(self.registration, false) } == 0 {
            // SAFETY: `control` waited for the last call, so there is no other user.
            unsafe { (self.free)(self.registration) };
        }
    }
}
