// SPDX-License-Identifier: GPL-2.0

//! What stands in for the events of the requests' stages when the module pairs those.

use super::events::Record;
use super::state::{Call, Client, Nfsd, Stage, STAGES};
use crate::abi::{FLUSHED, SUCCESS};
use crate::model::Model;
use crate::storage::records::{Open, NFSD};
use crate::storage::{Name, Request};
use rdma_trace_host::sample::Sample;

impl Nfsd {
    /// The client at `address`, who has these completion queues.
    #[inline]
    fn client_at(&mut self, model: &mut Model, address: &[u8], queues: &[u32]) -> Option<usize> {
        let index = self.client(model, address)?;
        for &queue in queues {
            self.by_queue.add(queue, index);
        }
        Some(index)
    }

    #[inline]
    pub(super) fn recorded(&mut self, model: &mut Model, event: Record) {
        let queues = [event.recv_cq, event.send_cq];
        let queues = &queues[..1 + usize::from(event.reply_ns != 0)];
        let Some(client) = self
            .client_at(model, event.addr, queues)
            .filter(|_| event.ago_ns == 0)
        else {
            return;
        };
        // The kernel's own events tell of an error.
        if event.status != SUCCESS {
            model.lives[self.clients[client].slot].recent.flushes +=
                u64::from(event.status == FLUSHED);
            return;
        }
        let split = [
            event.queue_ns,
            event.read_ns,
            event.service_ns,
            event.full_ns,
            0,
        ];
        let inside = split.into_iter().fold(0, u64::saturating_add);
        let since = model.now.saturating_sub(event.reply_ns);
        let call = Call {
            start: since.saturating_sub(inside),
            queue: event.recv_cq,
            xid: Some(event.xid),
            stage: Stage::Reply,
            since,
            request: Request {
                operation: Name::new(event.procname),
                bytes: event.bytes,
                split: split.map(|time| time.min(since)),
                ..Request::default()
            },
        };
        call.exchanged(model);
        self.finish(model, client, call);
    }

    fn listed(&mut self, model: &mut Model, open: &Open) -> Option<(Call, u64)> {
        self.client_at(model, open.peer.as_bytes(), &[open.queue])?;
        let call = Call {
            start: model.now.saturating_sub(open.age_ns),
            queue: open.queue,
            xid: Some(open.id).filter(|&xid| xid != 0),
            stage: *STAGES.get(usize::from(open.stage))?,
            since: model.now.saturating_sub(open.stage_ns),
            request: Request {
                operation: Name::new(open.operation.as_bytes()),
                thread: Some(open.pid),
                ..Request::default()
            },
        };
        Some((call, 1 + open.behind.min(u32::MAX.into())))
    }

    pub(super) fn take_listing(&mut self, model: &mut Model, sample: &Sample) {
        self.listed = NFSD
            .open(sample)
            .iter()
            .filter_map(|open| self.listed(model, open))
            .collect();
        for sum in NFSD.summed(sample) {
            if let Some(client) = self.client_at(model, sum.peer.as_bytes(), &[]) {
                let Client { slot, profiler, .. } = &mut self.clients[client];
                let whose = (Name::new(sum.operation.as_bytes()), None);
                sum.count_beside_records((model, *slot), profiler, whose, |_, _| sum.times());
            }
        }
    }
}
