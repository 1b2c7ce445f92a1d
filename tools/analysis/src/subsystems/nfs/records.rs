// SPDX-License-Identifier: GPL-2.0

//! What stands in for the events of the RPCs' stages when the module pairs those: a record of each
//! RPC that ends, and in each sample those that are open and those that were summed.

use super::client::Nfs;
use super::events::Record;
use super::rpcs::{Origin, Rpc};
use crate::model::Model;
use crate::storage::records::{Open, NFS};
use crate::storage::{self, Name};
use rdma_trace_host::sample::Sample;

impl Rpc {
    /// One that was submitted at `time`. The module's `times` are in the order of its table.
    #[inline]
    fn submitted(time: u64, (name, pid): (&[u8], u32), xid: Option<u32>, times: [u64; 5]) -> Self {
        let [queue, resend, ack, reply, slot] = times;
        let first_sent = time.saturating_add(queue);
        let sent = first_sent.saturating_add(resend);
        let after = |wait: u64| (wait > 0).then(|| sent.saturating_add(wait));
        Self {
            origin: Some(Origin {
                time,
                thread: pid,
                inode: None,
            }),
            start: time.saturating_add(slot),
            name: Some(Name::new(name)),
            sent: xid.map(|xid| (xid, sent)),
            first_sent: xid.map(|_| first_sent),
            delivered: after(ack),
            replied: after(reply),
            ..Self::default()
        }
    }
}

impl Nfs {
    /// Learns what an RPC shows of its server, and of the break that it was sent again after.
    #[inline]
    fn learn(&mut self, model: &mut Model, index: usize, client: u32, rpc: &mut Rpc) {
        if self.rpcs.clients.get(&client) != Some(&index) {
            self.rpcs.learn_client(client, index);
        }
        let server = &mut self.servers.all[index];
        (rpc.server, server.reached) = (Some(index), server.reached || rpc.replied.is_some());
        let sent = rpc.sent.map(|(_, time)| time);
        server.last_send = server
            .last_send
            .max(sent.zip(rpc.delivered).unwrap_or_default());
        if sent != rpc.first_sent || rpc.replied.is_none() {
            server.was_in_flight(model, rpc);
        }
    }

    #[inline]
    pub(super) fn recorded(&mut self, model: &mut Model, event: Record) {
        let mut port = itoa::Buffer::new();
        let server = self
            .servers
            .find(model, [event.addr, port.format(event.port).as_bytes()]);
        let Some(index) = server.filter(|_| event.ago_ns == 0) else {
            return;
        };
        let (task, total) = (
            (event.client_id, event.task_id),
            event.total_ns.min(model.now),
        );
        let xid = Some(event.xid).filter(|_| event.queue_ns < total);
        let times = [
            event.queue_ns,
            event.resend_ns,
            event.ack_ns,
            event.reply_ns,
            event.slot_ns,
        ];
        let times = times.map(|time| time.min(total));
        let mut rpc = Rpc::submitted(model.now - total, (event.procname, event.pid), xid, times);
        if let Some(origin) = &mut rpc.origin {
            origin.inode = Some(event.fileid).filter(|&inode| inode != 0);
        }
        (rpc.bytes, rpc.is_fetched) = (event.bytes, event.fetched != 0);
        rpc.error = Some(event.error).filter(|&error| error != 0);
        self.learn(model, index, task.0, &mut rpc);
        rpc.delivered = rpc
            .delivered
            .or(self.rpcs.end(task).and_then(|listed| listed.delivered));
        self.finish(model, task, &rpc, event.status);
    }

    fn listed(&mut self, model: &mut Model, open: &Open) -> Option<Rpc> {
        let index = self.servers.at(model, &open.peer)?;
        let age = open.age_ns.min(model.now);
        let (xid, times) = (
            Some(open.id).filter(|_| open.stage != 0),
            open.times.map(|time| time.min(age)),
        );
        let mut rpc = Rpc {
            bytes: open.bytes,
            listed: Some(model.now),
            ..Rpc::submitted(
                model.now - age,
                (open.operation.as_bytes(), open.pid),
                xid,
                times,
            )
        };
        self.learn(model, index, open.client, &mut rpc);
        self.servers.all[index].unlisted += open.behind.min(u32::MAX.into());
        Some(rpc)
    }

    pub(super) fn take_listing(&mut self, model: &mut Model, sample: &Sample) {
        let mut before = std::mem::take(&mut self.rpcs.tasks);
        self.servers
            .all
            .iter_mut()
            .for_each(|server| server.unlisted = 0);
        for open in NFS.open(sample) {
            let Some(mut rpc) = self.listed(model, &open) else {
                continue;
            };
            let task = (open.client, open.task);
            let same = before
                .remove(&task)
                .filter(|own| own.sent.map(|sent| sent.0) == Some(open.id));
            rpc.delivered = rpc.delivered.or(same.and_then(|own| own.delivered));
            self.rpcs.tasks.add(task, rpc);
        }
        // The stages are followed while the module is away.
        self.rpcs
            .tasks
            .extend(before.drain().filter(|(_, rpc)| rpc.listed.is_none()));

        for sum in NFS.summed(sample) {
            let Some(index) = self.servers.at(model, &sum.peer) else {
                continue;
            };
            let server = &mut self.servers.all[index];
            let ((posted, done), flight) = (server.last_send, sum.times()[3]);
            let split = |latency, bytes| {
                storage::client_split(
                    latency,
                    flight,
                    bytes,
                    (posted != 0).then_some(done - posted),
                )
            };
            let whose = (Name::new(sum.operation.as_bytes()), sum.client);
            sum.count_beside_records((model, server.slot), &mut server.profiler, whose, split);
        }
    }
}
