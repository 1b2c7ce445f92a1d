// SPDX-License-Identifier: GPL-2.0

//! One record for each RPC of an NFS/RDMA client.

#[allow(unsafe_code)]
mod driver;
mod events;

use crate::{
    hooks::{now, view::View, Hooks, Listing, Sensor, Sensors, Stats},
    requests::{Address, Losses, Request, Requests},
};
use driver::{Marshalled, Slot, Task};
use events::*;
use kernel::{fmt, prelude::*};

static LOSSES: Losses = Losses::new();

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    sensors.add::<Rpcs>()
}

// The stages of an RPC. The time in `QUEUED` is until it was first sent, and that in `SENT` until
// it was last sent. Two times count from then: until it was acknowledged, and answered. The last
// is the part of the first for which it had no slot of its session.
const QUEUED: u8 = 0;
const SENT: u8 = 1;
const ACK: usize = 2;
const REPLY: usize = 3;
const SLOT: usize = 4;

/// The open RPCs, by the addresses of their tasks.
struct Rpcs(Requests);

#[inline]
fn report(rpc: &Request, fileid: u64, ago_ns: u64, emit: impl FnOnce(Rpc<'_, Address>)) {
    let ([queue_ns, resend_ns, ack_ns, reply_ns, slot_ns], name) =
        (rpc.times, rpc.flow.operation.name());
    emit(Rpc {
        addr: rpc.flow.peer.address(),
        port: rpc.flow.peer.number() as u16,
        procname: name.get(),
        xid: rpc.id,
        client_id: rpc.flow.mount,
        task_id: rpc.tag,
        pid: rpc.pid,
        fileid,
        bytes: rpc.bytes,
        fetched: rpc.is_fetched.into(),
        status: rpc.status,
        error: rpc.error,
        slot_ns,
        queue_ns,
        resend_ns,
        ack_ns,
        reply_ns,
        total_ns: rpc.latency(),
        ago_ns,
    });
}

impl Rpcs {
    fn sent(&self, call: &Marshalled) {
        let (now, is_fetched) = (now(), call.is_fetched());
        self.0.open.change(call.task(), |rpc| {
            rpc.enter(SENT, now);
            (rpc.id, rpc.bytes, rpc.is_fetched) = (call.xid(), call.bytes(), is_fetched);
            rpc.times[ACK] = 0;
        });
    }

    fn acknowledged(&self, call: &Slot) {
        let (now, xid) = (now(), call.xid());
        self.0.open.change(call.task(), |rpc| {
            if (rpc.stage, rpc.id) == (SENT, xid) {
                rpc.times[ACK] = now.saturating_sub(rpc.since).max(1);
            }
        });
    }

    /// Returns what sunrpc knows of an RPC that began before the hooks were there, or was evicted.
    #[cold]
    fn unseen(task: &Task) -> Option<Request> {
        let (mut rpc, (xid, bytes, sent)) = task.request().zip(task.call())?;
        if sent != 0 {
            rpc.enter(SENT, sent);
            (rpc.id, rpc.bytes) = (xid, bytes);
        }
        Some(rpc)
    }

    fn ended(&self, task: &Task) {
        let known = self.0.open.remove(task.address());
        let Some(mut rpc) = known.or_else(|| task.uses_rdma().then(|| Self::unseen(task))?) else {
            return;
        };
        let now = now();
        if rpc.stage == QUEUED {
            rpc.enter(QUEUED, now);
        }
        let (reply_ns, received) = task.reply().unwrap_or_default();
        (rpc.times[REPLY], rpc.bytes, rpc.since) = (reply_ns, rpc.bytes.max(received), now);
        (rpc.status, rpc.error) = task.errors();
        let inode = || task.inode().unwrap_or(0);
        if rs_nfs_rpc::enabled() {
            report(&rpc, inode(), 0, rs_nfs_rpc::emit);
        }
        if rs_nfs_rpc_kept::enabled() {
            self.0.keep(&rpc, |rpc, ago_ns| {
                let fileid = if ago_ns == 0 { inode() } else { 0 };
                report(rpc, fileid, ago_ns, rs_nfs_rpc_kept::emit)
            });
        }
    }
}

impl Sensor for Rpcs {
    const LISTING: Option<Listing> = Some(Listing::Requests);

    fn wanted() -> bool {
        rs_nfs_rpc::wanted() || rs_nfs_rpc_kept::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Requests::new(&LOSSES).map(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::rpc_task_begin(|this: &Self, task| {
            if task.uses_rdma() {
                this.0.note_process();
            }
        }))?;
        hooks.add(driver::rpc_request(|this: &Self, task| {
            if let Some(mut rpc) = task.request() {
                rpc.times[SLOT] = now().saturating_sub(rpc.start);
                this.0.open.insert(task.address(), rpc);
            }
        }))?;
        hooks.add(driver::xprtrdma_post_send(Self::sent))?;
        hooks.add(driver::xprtrdma_wc_send(|this: &Self, wc, id| {
            if let Some(call) = id.request().filter(|_| wc.succeeded()) {
                this.acknowledged(call);
            }
        }))?;
        hooks.add(driver::rpc_task_end(Self::ended))
    }

    fn stats(_: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        LOSSES.stats(stats)
    }

    fn list(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.show(self.0.listed(), out)
    }
}
