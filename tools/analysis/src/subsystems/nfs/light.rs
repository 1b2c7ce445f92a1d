// SPDX-License-Identifier: GPL-2.0

//! What stands in for the RPCs' own events in the light mode: their sums, and their errors.

use super::client::Nfs;
use super::events::{Nfs3Status, Nfs4Status, RpcError};
use super::server::Deferral;
use super::status::{self, Answer, INTERRUPTED};
use super::SUMS;
use crate::model::Model;
use crate::storage::{self, Interval, Sum};
use crate::units;
use rdma_trace_host::sample::Sample;
use std::collections::BTreeMap;

impl Nfs {
    fn server_of_sum(&mut self, model: &mut Model, sum: &Sum) -> Option<usize> {
        if let Some(client) = sum.client {
            return self.rpcs.clients.get(&client).copied();
        }
        self.servers.at(model, &sum.peer)
    }

    pub(super) fn take_sums(&mut self, model: &mut Model, sample: &Sample) {
        let mut by_server = BTreeMap::<_, Vec<_>>::new();
        for sum in sample.get::<Sum>(SUMS) {
            if let Some(index) = self.server_of_sum(model, &sum) {
                by_server.entry(index).or_default().push(sum);
            }
        }
        for (index, sums) in by_server {
            let server = &mut self.servers.all[index];
            let slot = server.slot;
            let all = Interval::count(model, slot, &mut server.profiler, &sums);
            // The kernel sums every RPC that ends, answered or not.
            let unanswered = server.given_up.min(all.count);
            server.given_up -= unanswered;
            model.lives[slot].recent.ops -= unanswered;
            let answered = all.count > unanswered;
            server.reached |= answered;
            let flight = all.latency.saturating_sub(all.queued);
            model.took(slot, all.wait(model, slot), answered, || "RPC".into());
            let split = storage::client_split(all.latency, flight, all.bytes, None);
            all.close(model, slot, &mut server.profiler, split);
            // An answer that was no deferral may have been to the request that was put off.
            match server.deferrals.checked_sub(all.count) {
                Some(left) => server.deferrals = left,
                None => (server.deferral, server.deferrals) = (None, 0),
            }
        }
    }

    pub(super) fn given_up_unseen(&mut self, model: &mut Model, event: RpcError) {
        let Some(&index) = self.rpcs.clients.get(&event.client_id) else {
            return;
        };
        let (server, status) = (&mut self.servers.all[index], event.rpc_status);
        server.given_up += 1;
        if INTERRUPTED.contains(&status) {
            model.lives[server.slot].recent.flushes += 1;
        } else if server.reached {
            server.rpc_failed(model, ("RPC".into(), 0), status, false);
        } else {
            server.attempt_failed(model, status, 0);
        }
    }

    pub(super) fn nfs3_status(&mut self, model: &mut Model, event: Nfs3Status) {
        let name = units::text(event.procedure);
        self.refused_unseen(model, event.client_id, name, event.error);
    }

    pub(super) fn nfs4_status(&mut self, model: &mut Model, event: Nfs4Status) {
        let name = status::operation(event.op);
        self.refused_unseen(model, event.client_id, name, event.error);
    }

    fn refused_unseen(&mut self, model: &mut Model, client: u32, request: String, error: u64) {
        let index = self.rpcs.clients.get(&client);
        // Otherwise the RPC's own events tell of it.
        let Some(&index) = index.filter(|_| model.host.is_light) else {
            return;
        };
        let (server, status) = (&mut self.servers.all[index], status::from_wire(error));
        match status::answer(status, || status::moves_data(&request)) {
            Answer::Ordinary => {}
            Answer::Failure => server.rpc_failed(model, (request, 0), status, true),
            Answer::TryLater => {
                let deferral = server.deferral.get_or_insert(Deferral {
                    request,
                    status,
                    since: model.now,
                    latest: 0,
                });
                deferral.latest = model.now;
                server.deferrals += 1;
            }
        }
    }
}
