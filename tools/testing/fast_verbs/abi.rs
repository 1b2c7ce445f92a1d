// SPDX-License-Identifier: GPL-2.0

//! What the stand-in library and its job share. The types are the tracer's, so no header is needed.

#![allow(warnings)]

include!("../../verbs-tracer/src/sys/bindings.rs");

/// The depth of a send queue, and of a CQ.
pub const DEPTH: u32 = 128;
pub const QP_NUMBER: u32 = 17;

/// The key of every region.
pub const GOOD_KEY: u32 = 0x11;
/// A request with this key fails, and those after it are flushed.
pub const BAD_KEY: u32 = 0xbad;
/// A request with this key never completes, nor does any after it.
pub const HANGING_KEY: u32 = 0x22;
/// A request with this key is refused, as if the queue were full.
pub const REFUSED_KEY: u32 = 0x33;
