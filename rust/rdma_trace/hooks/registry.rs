// SPDX-License-Identifier: GPL-2.0

//! All sensors, kept in step with the events that are enabled and the drivers that are loaded.
//!
//! The kernel calls in with no pointer of ours, and may do so before the module's `init` and after
//! its `exit`. So the sensors are in a static, which holds none at those times.
//!
//! The order of locks is the module notifier chain's, then `event_mutex` or
//! `tracepoint_module_list_mutex`, then [`SOURCES`], then `fprobe_mutex`, then `tracepoints_mutex`.

use super::{
    group::Status,
    hook::Change,
    modules::{Chain, Listener, Notifier},
    sensor::{AnySlot, Listing, Sensors, Source},
    stats::Stats,
};
use kernel::{
    fmt,
    prelude::*,
    sync::atomic::{Acquire, Atomic, Full},
};

extern "C" {
    fn rdma_trace_queue_reconcile();
    fn rdma_trace_disable_reconcile();
}

kernel::sync::global_lock! {
    // SAFETY: `Registration::new` initialises it before it sets `READY` or registers a notifier,
    // and nothing locks it before one of those.
    unsafe(uninit) static SOURCES: Mutex<KVec<(&'static Source, Sensors)>> = KVec::new();
}

/// [`SOURCES`] is initialised.
static READY: Atomic<bool> = Atomic::new(false);

fn each_slot(mut f: impl FnMut(&mut dyn AnySlot)) {
    for (_, sensors) in SOURCES.lock().iter_mut() {
        sensors.0.iter_mut().for_each(|slot| f(&mut **slot));
    }
}

#[export_name = "rdma_trace_reconcile"]
extern "C" fn reconcile() {
    each_slot(|slot| slot.reconcile());
}

/// The listener for every source's drivers.
enum Drivers {}

impl Listener for Drivers {
    fn notice(change: &Change<'_>) {
        each_slot(|slot| slot.notice(change));
    }

    fn reconcile() {
        reconcile();
    }
}

/// The watcher of every source's events.
pub(crate) enum Demand {}

impl trace_events::Watcher for Demand {
    fn changing() {
        // A BPF raw tracepoint causes no `settled`, and no probe can be added from here.
        if READY.load(Acquire) {
            // SAFETY: `Teardown` disables the work before the module can go.
            unsafe { rdma_trace_queue_reconcile() };
        }
    }

    fn settled() -> Result {
        let mut result = Ok(());
        if READY.load(Acquire) {
            each_slot(|slot| {
                slot.reconcile();
                result = result.and(slot.take_failure());
            });
        }
        result
    }
}

/// Detaches and frees every sensor when it is dropped.
struct Teardown;

impl Drop for Teardown {
    fn drop(&mut self) {
        // SAFETY: The work is a static. This runs in the module's `init` or `exit`, which may
        // sleep, and without `SOURCES`, which the work takes.
        unsafe { rdma_trace_disable_reconcile() };
        *SOURCES.lock() = KVec::new();
    }
}

/// Attaches sources on demand for as long as it exists.
pub(crate) struct Registration {
    _notifier: Pin<KBox<Notifier>>,
    _teardown: Teardown,
    /// It is dropped last, so that no module goes unnoticed while a function of it is hooked.
    _modules: Pin<KBox<Notifier>>,
}

impl Registration {
    /// Starts to attach `sources` on demand. A second call fails with `EBUSY`.
    pub(crate) fn new(sources: &'static [Source]) -> Result<Self> {
        static CLAIMED: Atomic<bool> = Atomic::new(false);
        if CLAIMED.xchg(true, Full) {
            return Err(EBUSY);
        }

        let mut all = KVec::new();
        for source in sources {
            let mut sensors = Sensors(KVec::new());
            source.sensors.map_or(Ok(()), |list| list(&mut sensors))?;
            all.push((source, sensors), GFP_KERNEL)?;
        }
        // SAFETY: `CLAIMED` lets this be reached only once.
        unsafe { SOURCES.init() };
        let modules = Notifier::new::<Drivers>(Chain::Modules)?;
        *SOURCES.lock() = all;
        let teardown = Teardown;
        Drivers::notice(&Change::Start);
        READY.xchg(true, Full);

        let notifier = Notifier::new::<Drivers>(Chain::Tracepoints)?;
        // An event can be enabled from the moment the module is loaded.
        reconcile();
        Ok(Self {
            _notifier: notifier,
            _teardown: teardown,
            _modules: modules,
        })
    }

    /// Writes `SOURCE HOOK STATE [REASON]` for each hook.
    pub(crate) fn show_hooks(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (source, sensors) in SOURCES.lock().iter() {
            if let Err(reason) = source.sensors {
                writeln!(out, "{} * absent {reason}", source.name)?;
            }
            let hooks = || {
                sensors
                    .0
                    .iter()
                    .flat_map(|slot| (0..).map_while(|index| slot.hook(index)))
            };
            // Sensors can share a hook. Its line shows the worst of their states.
            let rank = |status: &Status| match status {
                Status::Idle => 0,
                Status::Attached => 1,
                Status::Waiting(_) => 2,
                Status::OutOfTree(_) | Status::Failed(_) => 3,
            };
            for (index, (name, status)) in hooks().enumerate() {
                if hooks().take(index).all(|(earlier, _)| earlier != name) {
                    let users =
                        hooks().filter_map(|(other, status)| (other == name).then_some(status));
                    writeln!(
                        out,
                        "{} {name} {}",
                        source.name,
                        users.max_by_key(rank).unwrap_or(status)
                    )?;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn show_sums(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::list(Listing::Sums, out)
    }

    pub(crate) fn show_requests(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::list(Listing::Requests, out)
    }

    /// Writes the lines of the sensors that are attached.
    fn list(file: Listing, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sources = SOURCES.lock();
        let mut slots = sources.iter().flat_map(|(_, sensors)| &sensors.0);
        slots.try_for_each(|slot| slot.list(file, out))
    }

    /// Writes `SOURCE.NAME VALUE` for each figure.
    pub(crate) fn show_stats(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (source, sensors) in SOURCES.lock().iter() {
            let mut stats = Stats {
                source: source.name,
                out,
            };
            sensors
                .0
                .iter()
                .try_for_each(|slot| slot.stats(&mut stats))?;
            let missed = sensors.0.iter().filter_map(|slot| slot.missed());
            if let Some(missed) = missed.reduce(u64::saturating_add) {
                stats.put("hits_missed", missed)?;
            }
        }
        Ok(())
    }
}
