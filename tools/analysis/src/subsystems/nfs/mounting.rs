// SPDX-License-Identifier: GPL-2.0

//! A mount that the server's exports refuse. Its answers would be ordinary ones at any other time.

use super::rpcs::Rpc;
use crate::abi::errnos::{EACCES, ENOENT, EPERM};
use crate::model::{AnomalyKind, Model, Slot};
use crate::units::{errno, SECOND};

/// How long after it asks for the server's root a thread is taken to be mounting still.
const MOUNTING: u64 = 5 * SECOND;

const FIRST_CALLS: [&str; 4] = ["EXCHANGE_ID", "SETCLIENTID", "LOOKUP_ROOT", "FSINFO"];

/// The thread that last began a mount of NFS version 4, and when.
#[derive(Default)]
pub struct Mounting(Option<(u32, u64)>);

impl Mounting {
    #[inline]
    pub fn ended(&mut self, model: &mut Model, slot: Slot, rpc: &Rpc, status: i64) {
        if rpc.error.is_some() {
            // A server denies even the first call of a client that is in none of its exports.
            if rpc.is_denied() && FIRST_CALLS.contains(&&*rpc.name()) {
                refuse(model, slot, true, EACCES);
            }
            return;
        }
        let Some((name, origin)) = rpc.name.zip(rpc.origin) else {
            return;
        };
        let is_root = name == crate::storage::Name::new(b"LOOKUP_ROOT");
        if is_root {
            self.0 = Some((origin.thread, model.now));
        }
        let is_mounting = self
            .0
            .is_some_and(|(thread, since)| thread == origin.thread && model.now - since < MOUNTING);
        if is_mounting && status < 0 && (is_root || rpc.name() == "LOOKUP") {
            refuse(model, slot, is_root, status.saturating_neg());
        }
    }
}

#[cold]
fn refuse(model: &mut Model, slot: Slot, is_root: bool, error: i64) {
    let why = match error {
        ENOENT if !is_root => "the path does not exist there, or is not exported to this client",
        ENOENT | EACCES => "no export admits this client",
        EPERM => "no export admits this client, or its port: an export that RDMA reaches may need the option insecure",
        _ => return,
    };
    let text = || {
        format!(
            "The server's exports refused a mount: {why}. It answered: {}.",
            errno(error)
        )
    };
    let cause = format!("errno {error}");
    model.notice(slot, (AnomalyKind::CallFailed, &cause), 0, text);
}
