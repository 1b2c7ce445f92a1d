// SPDX-License-Identifier: GPL-2.0

//! What a source is made of, and one sensor's way from idle to attached and back.

use super::{
    group::{Group, Status},
    hook::{Change, Gate, Hook},
    stats::Stats,
};
use core::{iter::once, ptr::NonNull};
use kernel::{fmt, prelude::*};

/// One traced subsystem.
pub(crate) struct Source {
    pub(crate) name: &'static str,
    /// Lists its sensors, or says why it was left out of the build.
    pub(crate) sensors: Result<fn(&mut Sensors) -> Result, &'static str>,
}

/// A file in debugfs's `rdma_trace` that shows what the sensors hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Listing {
    Sums,
    Requests,
}

/// The state behind some events, and the hooks that feed it.
pub(crate) trait Sensor: Send + Sync + Sized + 'static {
    /// The file that [`Sensor::list`] writes to.
    const LISTING: Option<Listing> = None;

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

    fn list(&self, _out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

/// A sensor's hooks.
pub(crate) struct Hooks<S> {
    needed: Group<S>,
    optional: KVec<Group<S>>,
}

impl<S> Hooks<S> {
    /// Adds a hook that the sensor cannot do without.
    pub(crate) fn add(&mut self, hook: impl Hook<S> + 'static) -> Result {
        self.needed.add(hook)
    }

    /// Adds the hooks on one of several drivers that do the same job. They come and go together,
    /// with that driver, and the sensor keeps its state meanwhile.
    pub(crate) fn add_optional(&mut self, list: impl FnOnce(&mut Group<S>) -> Result) -> Result {
        let mut group = Group::new();
        list(&mut group)?;
        Ok(self.optional.push(group, GFP_KERNEL)?)
    }

    fn groups(&self) -> impl Iterator<Item = &Group<S>> {
        Iterator::chain(once(&self.needed), &self.optional)
    }

    fn groups_mut(&mut self) -> impl Iterator<Item = &mut Group<S>> {
        Iterator::chain(once(&mut self.needed), &mut self.optional)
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
}

impl<S: Sensor> Slot<S> {
    /// Attaches whatever can be, or says why the sensor cannot.
    fn attach(&mut self) -> Result<(), Status> {
        if !S::wanted() {
            return Err(Status::Idle);
        }
        self.hooks.needed.obstacle().map_or(Ok(()), Err)?;
        let gate = match &mut self.gate {
            Some(gate) => gate,
            none => {
                let gate = Gate::new(S::new());
                none.insert(KBox::pin_init(gate, GFP_KERNEL).map_err(Status::Failed)?)
            }
        };
        for (index, group) in self.hooks.groups_mut().enumerate() {
            // SAFETY: `detach` stops every group before it frees the gate. The registry calls
            // `reconcile`, which follows or stops each group, before it returns from a notice.
            unsafe { group.follow(NonNull::from(&**gate)) };
            if index == 0 && group.status() != Status::Attached {
                return Err(group.status());
            }
        }
        gate.set_open(true);
        Ok(())
    }

    fn detach(&mut self, reason: Status) {
        if let Some(gate) = &self.gate {
            gate.set_open(false);
        }
        self.hooks.groups_mut().for_each(|group| group.stop(reason));
        // INVARIANT: No hook is attached.
        self.gate = None;
    }
}

impl<S: Sensor> Drop for Slot<S> {
    fn drop(&mut self) {
        self.detach(Status::Idle);
    }
}

/// A [`Slot`] of any sensor.
pub(super) trait AnySlot: Send {
    fn notice(&mut self, change: &Change<'_>);

    /// Attaches or detaches the sensor, as its events and its drivers now require.
    fn reconcile(&mut self);

    /// Returns a failure to attach, once, so that it does not fail the enabling of other events.
    fn take_failure(&mut self) -> Result;

    /// Its hook number `index`, not counting the optional ones whose driver is not loaded.
    fn hook(&self, index: usize) -> Option<(&'static str, Status)>;

    /// The sum of [`Hook::missed`].
    fn missed(&self) -> Option<u64>;

    fn stats(&self, stats: &mut Stats<'_, '_>) -> fmt::Result;

    fn list(&self, file: Listing, out: &mut fmt::Formatter<'_>) -> fmt::Result;
}

impl<S: Sensor> AnySlot for Slot<S> {
    fn notice(&mut self, change: &Change<'_>) {
        self.hooks
            .groups_mut()
            .for_each(|group| group.notice(change));
    }

    fn reconcile(&mut self) {
        if let Err(reason) = self.attach() {
            self.detach(reason);
        }
    }

    fn take_failure(&mut self) -> Result {
        // A driver that can never be hooked must not keep the others from being traced.
        let optional = self.hooks.optional.iter_mut().map(Group::take_failure);
        let transient = optional.filter(|result| *result == Err(ENOMEM));
        transient.fold(self.hooks.needed.take_failure(), Result::and)
    }

    fn hook(&self, index: usize) -> Option<(&'static str, Status)> {
        let loaded = |group: &&Group<S>| !matches!(group.obstacle(), Some(Status::Waiting(_)));
        Iterator::chain(
            once(&self.hooks.needed),
            self.hooks.optional.iter().filter(loaded),
        )
        .flat_map(|group| group.hooks().map(|hook| (hook.name(), group.status())))
        .nth(index)
    }

    fn missed(&self) -> Option<u64> {
        let hooks = self.hooks.groups().flat_map(Group::hooks);
        hooks
            .filter_map(|hook| hook.missed())
            .reduce(u64::saturating_add)
    }

    fn stats(&self, stats: &mut Stats<'_, '_>) -> fmt::Result {
        S::stats(self.gate.as_ref().map(|gate| gate.state()), stats)
    }

    fn list(&self, file: Listing, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gate = self.gate.as_ref().filter(|_| S::LISTING == Some(file));
        gate.map_or(Ok(()), |gate| gate.state().list(out))
    }
}

/// A source's sensors.
pub(crate) struct Sensors(pub(super) KVec<KBox<dyn AnySlot>>);

impl Sensors {
    pub(crate) fn add<S: Sensor>(&mut self) -> Result {
        let mut hooks = Hooks {
            needed: Group::new(),
            optional: KVec::new(),
        };
        S::hooks(&mut hooks)?;
        // INVARIANT: No hook is attached.
        let slot = Slot { hooks, gate: None };
        let slot: KBox<dyn AnySlot> = KBox::new(slot, GFP_KERNEL)?;
        Ok(self.0.push(slot, GFP_KERNEL)?)
    }
}
