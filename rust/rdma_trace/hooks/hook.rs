// SPDX-License-Identifier: GPL-2.0

//! What every kind of hook is, and what it is told of its driver.

use core::ptr::NonNull;
use kernel::{
    bindings,
    prelude::*,
    sync::atomic::{Acquire, Atomic, Release},
};

/// Whether there is anything for a hook to attach to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    Loaded,
    NotLoaded,
    /// The driver was not built with the kernel, so its structures may not be the ones we know.
    OutOfTree,
}

/// Something that a hook may have been waiting for, or be attached to.
pub(crate) enum Change<'a> {
    /// `tracepoint` is valid from when it is [`Presence::Loaded`] until the notice that it is not
    /// has been dealt with. `module` is `None` for a driver that is built in.
    Tracepoint {
        module: Option<&'a CStr>,
        name: &'a CStr,
        tracepoint: NonNull<bindings::tracepoint>,
        presence: Presence,
    },
    /// A module's functions can be hooked from when it is [`Presence::Loaded`] until the notice
    /// that it is not has been dealt with.
    Module { name: &'a CStr, presence: Presence },
    /// [`Change::Module`] is given from now on. `modules::look_up` tells of earlier modules.
    Start,
}

/// One place in a driver, and a handler to call from there.
///
/// # Safety
///
/// Once `detach` and then `tracepoint_synchronize_unregister()` have returned, the hook must not
/// use the gate that it was given.
pub(crate) unsafe trait Hook<S>: Send {
    fn name(&self) -> &'static str;

    /// The module that it is in.
    fn driver(&self) -> &'static str;

    fn presence(&self) -> Presence;

    /// Follows modules as they come and go.
    fn notice(&mut self, change: &Change<'_>);

    /// # Safety
    ///
    /// The hook must be detached and its driver [`Presence::Loaded`]. The hook must not move, and
    /// `gate` must stay valid, until the hook no longer uses the gate. It must be detached before
    /// the notice that its driver is going has been dealt with.
    unsafe fn attach(&mut self, gate: NonNull<Gate<S>>) -> Result;

    /// Does nothing unless the hook is attached.
    fn detach(&mut self);

    /// How many hits the kernel has kept from the handler, if it is a kind of hook that can miss.
    fn missed(&self) -> Option<u64> {
        None
    }
}

/// A sensor's state, which handlers see only while all of its hooks are attached. They would
/// otherwise see the start of something whose end no hook is there for.
#[pin_data]
pub(crate) struct Gate<S> {
    open: Atomic<bool>,
    #[pin]
    state: S,
}

impl<S> Gate<S> {
    /// Makes a gate that is closed.
    pub(super) fn new(state: impl PinInit<S, Error>) -> impl PinInit<Self, Error> {
        try_pin_init!(Self { open: Atomic::new(false), state <- state })
    }

    pub(super) fn set_open(&self, open: bool) {
        self.open.store(open, Release);
    }

    /// Returns the state, whether or not the gate is open.
    pub(super) fn state(&self) -> &S {
        &self.state
    }

    #[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
    pub(super) const fn opened(state: S) -> Self {
        Self {
            open: Atomic::new(true),
            state,
        }
    }

    /// Returns the state while the gate is open.
    #[inline]
    pub(crate) fn get(&self) -> Option<&S> {
        self.open.load(Acquire).then_some(&self.state)
    }
}
