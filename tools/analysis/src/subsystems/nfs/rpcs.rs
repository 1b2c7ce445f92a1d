// SPDX-License-Identifier: GPL-2.0

//! The RPCs that are outstanding, and where they go.

use super::events::{FileIo, Marshal, Request, TaskBegin};
use crate::model::{Requests, Waiting};
use crate::storage::Name;
use crate::units;

/// A client and a task.
pub type Task = (u32, u32);

/// When an RPC was submitted, by which thread, and for which file.
#[derive(Clone, Copy)]
pub struct Origin {
    pub time: u64,
    pub thread: u32,
    pub inode: Option<u64>,
}

#[derive(Default)]
pub struct Rpc {
    pub origin: Option<Origin>,
    /// When it had its session's slot.
    pub start: u64,
    /// The procedure, if the beginning was seen.
    pub name: Option<Name>,
    /// Its XID, and when it was last sent. Only an RPC that was sent over RDMA has this.
    pub sent: Option<(u32, u64)>,
    pub first_sent: Option<u64>,
    pub replied: Option<u64>,
    /// Whether the server has to fetch its data with an RDMA Read.
    pub is_fetched: bool,
    /// When the server's device had acknowledged it, if that was seen.
    pub delivered: Option<u64>,
    pub server: Option<usize>,
    pub bytes: u64,
    /// Why the client gave it up.
    pub error: Option<i64>,
    /// The sample that listed it, if it is known by that. It may have ended since, with no record.
    pub listed: Option<u64>,
}

impl Rpc {
    /// Whether the server answered that it does not accept the call's credential.
    pub fn is_denied(&self) -> bool {
        self.error == Some(-crate::abi::errnos::EACCES) && self.replied.is_some()
    }

    pub fn name(&self) -> String {
        // The only other call with data to fetch is SYMLINK, whose path is no longer than this.
        let is_write = self.is_fetched && self.bytes > libc::PATH_MAX as u64;
        let guess = if is_write { "WRITE" } else { "RPC" };
        self.name.map_or(guess.into(), |name| name.to_string())
    }

    /// From when its wait counts. The time in a queue that moved, as it did at `moved`, does not.
    #[inline]
    pub fn waits_since(&self, moved: u64) -> u64 {
        self.start
            .max(moved.min(self.first_sent.unwrap_or(u64::MAX)))
    }

    /// For how long it is known to have waited by the time `now`.
    pub fn age(&self, now: u64, moved: u64) -> u64 {
        self.listed
            .unwrap_or(now)
            .saturating_sub(self.waits_since(moved))
    }

    pub fn describe(&self) -> String {
        let mut text = self.name();
        if self.bytes > 0 {
            text += &format!(" of {}", units::bytes(self.bytes));
        }
        match self.sent {
            Some((xid, _)) => format!("{text} (xid {xid:#010x})"),
            None => text + " (not sent yet)",
        }
    }

    pub fn waiting(&self, now: u64, moved: u64, count: u64) -> Waiting {
        Waiting {
            count,
            age_ns: self.age(now, moved),
            at_least: self.name.is_none(),
            request: self.describe(),
        }
    }
}

#[derive(Default)]
pub struct Rpcs {
    pub tasks: Requests<Task, Rpc>,
    by_xid: Requests<u32, Task>,
    /// The tasks that have made no call yet. Some never do, and end with no event.
    submitted: Requests<Task, Origin>,
    /// The file that each thread is about to read or write.
    files: Requests<u32, u64>,
    /// The server of each client that uses RDMA.
    pub clients: Requests<u32, usize>,
}

impl Rpcs {
    pub fn learn_client(&mut self, client: u32, server: usize) {
        self.clients.add(client, server);
    }

    /// Where an RPC goes, if that is known to be over RDMA. `servers` is how many there are.
    pub fn server_of(&self, task: Task, rpc: &Rpc, servers: usize) -> Option<usize> {
        let only = || (rpc.sent.is_some() && servers == 1).then_some(0);
        rpc.server
            .or_else(|| self.clients.get(&task.0).copied())
            .or_else(only)
    }

    #[inline]
    pub fn initiate(&mut self, event: FileIo) {
        self.files.add(event.common_pid, event.fileid);
    }

    #[inline]
    pub fn submit(&mut self, now: u64, event: TaskBegin) {
        let origin = Origin {
            time: now,
            thread: event.common_pid,
            inode: self.files.remove(&event.common_pid),
        };
        self.submitted.add((event.client_id, event.task_id), origin);
    }

    /// This and [`Rpcs::send`] return how many RPCs were dropped to make room.
    #[inline]
    pub fn begin(&mut self, now: u64, event: Request) -> u64 {
        let name = Some(Name::new(event.procname));
        let rpc = Rpc {
            origin: self.submitted.remove(&(event.client_id, event.task_id)),
            start: now,
            name,
            ..Rpc::default()
        };
        self.end((event.client_id, event.task_id));
        self.tasks.add((event.client_id, event.task_id), rpc)
    }

    #[inline]
    pub fn send(&mut self, now: u64, event: Marshal) -> u64 {
        let task = (event.client_id, event.task_id);
        let Some(rpc) = self.tasks.get_mut(&task) else {
            return self.tasks.add(
                task,
                Rpc {
                    start: now,
                    ..Rpc::default()
                },
            ) + self.send(now, event);
        };
        if let Some((earlier, _)) = rpc.sent.replace((event.xid, now)) {
            self.by_xid.remove(&earlier);
        }
        (rpc.bytes, rpc.delivered) = (event.pagelen, None);
        rpc.first_sent.get_or_insert(now);
        rpc.is_fetched = event.rtype.ends_with("read list");
        self.by_xid.add(event.xid, task);
        0
    }

    /// The RPC that a reply with this XID answers, if it was sent over RDMA.
    #[inline]
    pub fn answered(&mut self, xid: u32) -> Option<Task> {
        self.by_xid.remove(&xid)
    }

    #[inline]
    pub fn end(&mut self, task: Task) -> Option<Rpc> {
        let rpc = self.tasks.remove(&task)?;
        if let Some((xid, _)) = rpc.sent {
            self.by_xid.remove(&xid);
        }
        Some(rpc)
    }

    /// A sentence's object on the RPCs that were sent to `server` before the time `broke`, and the
    /// size of the oldest.
    pub fn in_flight(&self, server: usize, servers: usize, broke: u64) -> Option<(String, u64)> {
        let rpcs = self.tasks.iter().filter(|(task, rpc)| {
            rpc.start <= broke
                && rpc.sent.is_some()
                && self.server_of(**task, rpc, servers) == Some(server)
        });
        let (_, oldest) = rpcs.clone().min_by_key(|(_, rpc)| rpc.start)?;
        let count = units::count(rpcs.count() as u64, "RPC");
        Some((
            format!("{count}, the oldest {}", oldest.describe()),
            oldest.bytes,
        ))
    }

    pub fn forget(&mut self) {
        self.submitted.clear();
        if !self.tasks.is_empty() {
            (self.tasks, self.by_xid) = Default::default();
        }
    }
}
