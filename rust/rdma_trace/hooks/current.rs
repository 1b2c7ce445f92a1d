// SPDX-License-Identifier: GPL-2.0

//! The task that a handler runs in, or has interrupted.

use super::view::{read_once, Text};
use kernel::{bindings, sync::rcu};

/// Returns what tells the task from the others that exist now.
#[inline]
pub(crate) fn address() -> usize {
    // SAFETY: It takes no argument, and there is always a current task.
    unsafe { bindings::get_current() }.addr()
}

/// Returns the id and the name of its process.
#[inline]
pub(crate) fn process() -> (u32, Text<16>) {
    let _rcu = rcu::read_lock();
    // SAFETY: The current task is allocated. Its group's leader is released after it, or by an
    // `exec` in another thread, and is then freed only after a grace period.
    unsafe {
        let task = bindings::get_current();
        let leader = read_once(&raw const (*task).group_leader);
        let name = read_once((&raw const (*leader).comm).cast::<[u8; 16]>());
        (read_once(&raw const (*task).tgid) as u32, Text(name))
    }
}
