// SPDX-License-Identifier: GPL-2.0

//! Some of a sensor's hooks, and their way from idle to attached and back.

use super::hook::{Change, Gate, Hook, Presence};
use core::ptr::NonNull;
use kernel::{fmt, prelude::*};

extern "C" {
    fn rdma_trace_synchronize_probes();
}

/// Hooks that are attached together or not at all.
///
/// # Invariants
///
/// A hook is attached only while `status` is [`Status::Attached`].
pub(crate) struct Group<S> {
    hooks: KVec<KBox<dyn Hook<S>>>,
    status: Status,
    /// A user has been told of the failure in `status`.
    reported: bool,
}

impl<S> Group<S> {
    pub(super) fn new() -> Self {
        // INVARIANT: There is no hook.
        Self {
            hooks: KVec::new(),
            status: Status::Idle,
            reported: false,
        }
    }

    pub(super) fn status(&self) -> Status {
        self.status
    }

    pub(super) fn hooks(&self) -> impl Iterator<Item = &dyn Hook<S>> {
        self.hooks.iter().map(|hook| &**hook)
    }

    pub(super) fn notice(&mut self, change: &Change<'_>) {
        self.hooks.iter_mut().for_each(|hook| hook.notice(change));
    }

    pub(crate) fn add(&mut self, hook: impl Hook<S> + 'static) -> Result {
        let hook: KBox<dyn Hook<S>> = KBox::new(hook, GFP_KERNEL)?;
        Ok(self.hooks.push(hook, GFP_KERNEL)?)
    }

    /// Returns why it cannot be attached, if one of its drivers is missing or out of tree.
    pub(super) fn obstacle(&self) -> Option<Status> {
        self.hooks.iter().find_map(|hook| match hook.presence() {
            Presence::Loaded => None,
            Presence::NotLoaded => Some(Status::Waiting(hook.driver())),
            Presence::OutOfTree => Some(Status::OutOfTree(hook.driver())),
        })
    }

    /// Attaches the hooks if their drivers are there, and detaches them if not.
    ///
    /// # Safety
    ///
    /// `gate` must stay valid until `stop` has been called. This or `stop` must be called before
    /// the notice that one of the drivers is going has been dealt with.
    pub(super) unsafe fn follow(&mut self, gate: NonNull<Gate<S>>) {
        if let Some(obstacle) = self.obstacle() {
            return self.stop(obstacle);
        }
        if core::mem::replace(&mut self.status, Status::Attached) == Status::Attached {
            return;
        }
        let attached = self.hooks.iter_mut().try_for_each(|hook| {
            // SAFETY: No hook was attached, by the type invariant, and every driver is loaded. The
            // hook is boxed, so it does not move. The caller keeps `gate` valid until `stop`, and
            // calls this or `stop` before a driver goes.
            unsafe { hook.attach(gate) }
        });
        match attached {
            Ok(()) => self.reported = false,
            Err(error) => self.stop(Status::Failed(error)),
        }
    }

    /// Detaches the hooks for `reason`, and waits until none uses the gate.
    pub(super) fn stop(&mut self, reason: Status) {
        if core::mem::replace(&mut self.status, reason) == Status::Attached {
            // INVARIANT: No hook stays attached.
            self.hooks.iter_mut().for_each(|hook| hook.detach());
            // SAFETY: It takes no argument and only waits for a grace period.
            unsafe { rdma_trace_synchronize_probes() };
        }
        self.reported &= matches!(reason, Status::Failed(_));
    }

    /// Returns the error of a failed attachment the first time, and `Ok` after that.
    pub(super) fn take_failure(&mut self) -> Result {
        match self.status {
            Status::Failed(error) if !core::mem::replace(&mut self.reported, true) => Err(error),
            _ => Ok(()),
        }
    }
}

/// What `rdma_trace/hooks` says of a hook.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    Idle,
    Waiting(&'static str),
    OutOfTree(&'static str),
    Failed(Error),
    Attached,
}

impl core::fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Idle => write!(f, "idle no enabled event needs it"),
            Self::Waiting(driver) => write!(f, "waiting {driver} is not loaded"),
            Self::OutOfTree(driver) => write!(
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
