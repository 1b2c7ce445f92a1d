// SPDX-License-Identifier: GPL-2.0

//! When the server's device acknowledged a call, from the client's own events.

use super::events::{Completion, PostSend};
use super::rpcs::Task;
use crate::model::Requests;

/// The signalled Sends that have not completed, by queue and id, each with its time and its RPC.
#[derive(Default)]
pub struct Sends(Requests<(u32, u32), (u64, Task)>);

impl Sends {
    #[inline]
    pub fn post(&mut self, now: u64, event: PostSend) {
        // On Linux 5.10 a post has no ID, so its completion cannot be found.
        let id = event.cq_id.zip(event.completion_id);
        if let Some(id) = id.filter(|_| event.signaled != 0) {
            self.0.add(id, (now, (event.client_id, event.task_id)));
        }
    }

    #[inline]
    pub fn complete(&mut self, event: Completion) -> Option<(u64, Task)> {
        self.0.remove(&event.cq_id.zip(event.completion_id)?)
    }

    pub fn forget(&mut self) {
        self.0.clear();
    }
}
