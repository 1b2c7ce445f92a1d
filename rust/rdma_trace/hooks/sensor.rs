// SPDX-License-Identifier: GPL-2.0

//! What a source is made of, and one sensor's way from idle to attached and back.

use super::{modules::Change, Stats};
use core::ptr::NonNull;
use kernel::{
    fmt,
    prelude::*,
    sync::atomic::{Acquire, Atomic, Release},
};

extern "C" {
    fn rdma_trace_synchronize_probes();
}

/// One traced subsystem.
pub(crate) struct Source {
    pub(crate) name: &'static str,
    /// Lists its sensors, or says why it was left out of the build.
    pub(crate) sensors: Result<fn(&mut Sensors) -> Result, &'static str>,
}

/// The state behind some events, and the hooks that feed it.
pub(crate) trait Sensor: Send + Sync + Sized + 'static {
    /// Whether one of its events is enabled.
    fn wanted() -> bool;

    /// Makes the state, when the sensor is about to be attached. This may sleep.
    fn new() -> impl PinInit<Self, Error>;

    /// Lists its hooks. It is called once, when the module is loaded.
    fn hooks(hooks: &mut Hooks<Self>) -> Result;

    /// Reports its counters, and what the state holds if there is one.
    fn stats(_state: Option<&Self>, _stats: &mut Stats<'_, '_>) -> fmt::Result {
        Ok(())
    }
}

/// Whether there is anything for a hook to attach to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    Loaded,
    NotLoaded,
    /// The driver was not built with the kernel, so its structures may not be the ones we know.
    OutOfTree,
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
    #[inline]
    pub(crate) fn get(&self) -> Option<&S> {
        self.open.load(Acquire).then_some(&self.state)
    }
}

/// A sensor's hooks.
pub(crate) struct Hooks<S>(KVec<KBox<dyn Hook<S>>>);

impl<S> Hooks<S> {
    pub(crate) fn add(&mut self, hook: impl Hook<S> + 'static) -> Result {
        let hook: KBox<dyn Hook<S>> = KBox::new(hook, GFP_KERNEL)?;
        Ok(self.0.push(hook, GFP_KERNEL)?)
    }
}

/// What `rdma_trace/hooks` says of a hook.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    Idle,
    Waiting(&'static str),
    Foreign(&'static str),
    Failed(Error),
    Attached,
}

impl core::fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Idle => write!(f, "idle no enabled event needs it"),
            Self::Waiting(driver) => write!(f, "waiting {driver} is not loaded"),
            Self::Foreign(driver) => write!(
                f,
                "failed {driver} is an out-of-tree module, whose structures may differ"
            ),
            Self::Failed(error) => write!(
                f,
                "failed {error:?}: disable and enable the event to try again"
            ),
            Self::Attached => write!(f, "attached"),
        }
    }
}

/// A sensor and its hooks.
///
/// # Invariants
///
/// A hook is attached only while `gate` is `Some`, and then to that gate.
struct Slot<S: Sensor> {
    hooks: Hooks<S>,
    gate: Option<Pin<KBox<Gate<S>>>>,
    status: Status,
    /// A user has been told of the failure in `status`.
    reported: bool,
}

impl<S: Sensor> Slot<S> {
    fn attach(&mut self) -> Result {
        let gate = KBox::pin_init(
            try_pin_init!(Gate { open: Atomic::new(false), state <- S::new() }),
            GFP_KERNEL,
        )?;
        let gate = self.gate.insert(gate);
        for hook in &mut self.hooks.0 {
            // SAFETY: There was no gate, so no hook is attached, and the caller has seen every
            // driver loaded. The hook is boxed, and `detach` frees the gate last. The registry
            // calls `reconcile`, which detaches, before it returns from a notice.
            unsafe { hook.attach(NonNull::from(&**gate)) }?;
        }
        gate.open.store(true, Release);
        Ok(())
    }

    fn detach(&mut self) {
        let Some(gate) = &self.gate else { return };
        gate.open.store(false, Release);
        self.hooks.0.iter_mut().for_each(|hook| hook.detach());
        // SAFETY: It only waits, and this may sleep.
        unsafe { rdma_trace_synchronize_probes() };
        // INVARIANT: No hook is attached.
        self.gate = None;
    }

    /// Why the sensor should not be attached, if it should not.
    fn obstacle(&self) -> Option<Status> {
        if !S::wanted() {
            return Some(Status::Idle);
        }
        self.hooks.0.iter().find_map(|hook| match hook.presence() {
            Presence::Loaded => None,
            Presence::NotLoaded => Some(Status::Waiting(hook.driver())),
            Presence::OutOfTree => Some(Status::Foreign(hook.driver())),
        })
    }
}

impl<S: Sensor> Drop for Slot<S> {
    fn drop(&mut self) {
        self.detach();
    }
}

/// A [`Slot`] of any sensor.
pub(super) trait AnySlot: Send {
    fn notice(&mut self, change: &Change<'_>);

    /// Attaches or detaches the sensor, as its events and its drivers now require.
    fn reconcile(&mut self);

    /// Gives a failure to attach, once, so that it does not fail the enabling of other events.
    fn take_failure(&mut self) -> Result;

    fn status(&self) -> Status;

    /// The name of its hook number `index`.
    fn hook(&self, index: usize) -> Option<&'static str>;

    fn stats(&self, stats: &mut Stats<'_, '_>) -> fmt::Result;
}

impl<S: Sensor> AnySlot for Slot<S> {
    fn notice(&mut self, change: &Change<'_>) {
        self.hooks.0.iter_mut().for_each(|hook| hook.notice(change));
    }

    fn reconcile(&mut self) {
        self.status = match self.obstacle() {
            Some(obstacle) => obstacle,
            None if self.gate.is_some() => Status::Attached,
            None => self
                .attach()
                .map_or_else(Status::Failed, |()| Status::Attached),
        };
        self.reported &= matches!(self.status, Status::Failed(_));
        if self.status != Status::Attached {
            self.detach();
        }
    }

    fn take_failure(&mut self) -> Result {
        match self.status {
            Status::Failed(error) if !core::mem::replace(&mut self.reported, true) => Err(error),
            _ => Ok(()),
        }
    }

    fn status(&self) -> Status {
        self.status
    }

    fn hook(&self, index: usize) -> Option<&'static str> {
        self.hooks.0.get(index).map(|hook| hook.name())
    }

    fn stats(&self, stats: &mut Stats<'_, '_>) -> fmt::Result {
        S::stats(self.gate.as_ref().map(|gate| &gate.state), stats)
    }
}

/// A source's sensors.
pub(crate) struct Sensors(pub(super) KVec<KBox<dyn AnySlot>>);

impl Sensors {
    pub(crate) fn add<S: Sensor>(&mut self) -> Result {
        let mut hooks = Hooks(KVec::new());
        S::hooks(&mut hooks)?;
        // INVARIANT: No hook is attached.
        let slot = Slot {
            hooks,
            gate: None,
            status: Status::Idle,
            reported: false,
        };
        let slot: KBox<dyn AnySlot> = KBox::new(slot, GFP_KERNEL)?;
        Ok(self.0.push(slot, GFP_KERNEL)?)
    }
}
