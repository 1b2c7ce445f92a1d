// SPDX-License-Identifier: GPL-2.0

//! The commands that an mlx5 adapter's firmware refused. Its syndrome is what the vendor asks for.

use crate::decode::events;
use crate::model::Model;
use crate::units::{self, MILLISECOND};
use std::collections::VecDeque;

const MAX_COMMANDS: usize = 256;
/// The longest time from a command's failure to that of the call which gave it.
const UNWINDING: u64 = 100 * MILLISECOND;

events! {
    pub struct Command<'a> {
        common_pid: u32,
        command_str: &'a [u8],
        status_str: &'a [u8],
        syndrome: u32,
    }
}

/// The latest, each with its time and its thread.
#[derive(Default)]
pub struct Refusals(VecDeque<(u64, u32, String)>);

impl Refusals {
    pub fn add(&mut self, model: &Model, event: Command) {
        let [command, status] = [event.command_str, event.status_str].map(units::text);
        let sentence = format!(
            "Just before, mlx5's firmware refused {command}: {status}, syndrome {:#x}.",
            event.syndrome
        );
        self.0.truncate(MAX_COMMANDS - 1);
        self.0.push_front((model.now, event.common_pid, sentence));
    }

    /// A sentence on the last one of a thread whose call has just failed. A failed command alone is
    /// no fault, as the driver probes with them.
    pub fn of(&self, model: &Model, thread: Option<u32>) -> Option<String> {
        let (time, _, sentence) = self.0.iter().find(|own| Some(own.1) == thread)?;
        (model.now - time <= UNWINDING).then(|| sentence.clone())
    }
}
