// SPDX-License-Identifier: GPL-2.0

//! Static trace events, declared in safe Rust.
//!
//! [`trace_events!`] is Rust's `TRACE_EVENT()`: it gives a tracepoint behind a static branch, and
//! an event that tracefs, perf and BPF all know. The syntax is in
//! `Documentation/trace-events.rst`.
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

mod address;
// patch: probe
mod probe;
#[doc(hidden)]
#[expect(missing_docs)]
pub mod raw;
// patch: watcher
mod watcher;

pub use address::Address;
// patch: probe
pub use probe::Probe;
pub use trace_events_macros::trace_events;
// patch: watcher
pub use watcher::Watcher;

use kernel::fmt;

/// A recorded slice of integers that take `N` bytes each, as a `text!` in a format sees it.
///
/// It is no `&[T]` because data in a record need not be aligned.
#[derive(Clone, Copy)]
pub struct Elements<'a, T, const N: usize> {
    bytes: &'a [u8],
    decode: fn([u8; N]) -> T,
}

impl<'a, T: 'a, const N: usize> Elements<'a, T, N> {
    #[doc(hidden)]
    pub fn new(bytes: &'a [u8], decode: fn([u8; N]) -> T) -> Self {
        Self { bytes, decode }
    }

    /// Returns the elements in order.
    pub fn iter(self) -> impl Iterator<Item = T> + 'a {
        let arrays = self.bytes.chunks_exact(N).flat_map(<[u8; N]>::try_from);
        arrays.map(self.decode)
    }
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

/// Formats a value for an `impl Display` field, or in a format as the kernel prints the record.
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
