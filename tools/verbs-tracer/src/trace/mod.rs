// SPDX-License-Identifier: GPL-2.0

//! Turns posts and completions, as plain values, into events.

mod join;
mod pace;
mod poll;
mod post;
mod sums;
mod wait;

pub use join::JOINING;
pub use pace::Pace;
pub use poll::{Completion, Kind, Poll};
pub use post::{receives, sends, Posted, Request, SEND_EVENTS};
pub use sums::{sum_plain_sends, sum_sends, Counter};
pub use wait::{await_event, opener, remember_process, Cq};
