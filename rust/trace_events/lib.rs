// SPDX-License-Identifier: GPL-2.0

//! Static trace events, declared in safe Rust.
//!
//! [`trace_events!`] gives what C's `TRACE_EVENT()` gives: a tracepoint behind a static branch, and
//! an event that tracefs, perf and BPF all know. `Documentation/trace-events.rst` has the syntax.
//!
//! C header: [`include/linux/tracepoint.h`](srctree/include/linux/tracepoint.h)
//!
//! # Examples
//!
//! ```ignore
//! use kernel::prelude::*;
//! use trace_events::trace_events;
//!
//! trace_events! {
//!     system kettle;
//!
//!     enum Phase: u8 { Heating, Boiling }
//!
//!     /// The water was measured.
//!     event kettle_reading { name: &CStr, phase: Phase, celsius: u32 }
//!         => "[{name}] {phase} at {celsius} C";
//! }
//!
//! fn measured(name: &CStr, celsius: u32) {
//!     // The closure runs only while the event is enabled.
//!     kettle_reading(|| KettleReading { name, phase: Phase::Heating, celsius });
//! }
//! ```

// Every function here is generic, `const` or `#[inline]`, and there is no static. The crate thus
// has no object code to link, and any number of modules, built in or not, can use it.

mod probe;
#[doc(hidden)]
#[expect(missing_docs)]
pub mod raw;

pub use probe::Probe;
pub use trace_events_macros::trace_events;

use kernel::{fmt, prelude::*};

/// Follows the enabling and disabling of the events of a `#[watcher(Type)] system`.
///
/// It is for a module that must attach to something else to have anything to report. Each event of
/// the block gains `event::wanted()`. Both functions can be called before the module's `init` and
/// after it has been dropped.
pub trait Watcher {
    /// An event is getting its first probe or losing its last, whoever asked.
    ///
    /// This may sleep, but runs under `tracepoints_mutex`, so it cannot add or remove a probe.
    fn changing();

    /// tracefs or perf has enabled or disabled an event, and is waiting for this to return.
    ///
    /// This may sleep and add probes. It runs under `event_mutex`. An error undoes the enabling and
    /// reaches the user. BPF raw tracepoints and [`Probe`]s cause [`Watcher::changing`] alone.
    fn settled() -> Result;
}

/// A closure that formats: what [`text!`] makes.
#[derive(Clone, Copy)]
pub struct Text<F>(F);

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> Text<F> {
    /// Displays as whatever `write` writes.
    pub fn new(write: F) -> Self {
        Self(write)
    }
}

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> fmt::Display for Text<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0)(f)
    }
}

/// Formats a value for an `impl Display` field.
///
/// It takes the arguments of `fmt!`, but moves them in, so that a closure can return it.
///
/// ```ignore
/// kettle_note(|| KettleNote { note: text!("refilled {count} times") });
/// ```
#[macro_export]
macro_rules! text {
    ($($format:tt)*) => {
        $crate::Text::new(move |f| f.write_fmt(::kernel::prelude::fmt!($($format)*)))
    };
}
