// SPDX-License-Identifier: GPL-2.0

//! Takes the NFS client's events to the RPC and the server that each concerns.

use super::causes::SHARES;
use super::events::*;
use super::outage::{Recovery, Sign};
use super::rpcs::{Rpc, Rpcs, Task};
use super::sampler::{RpcClient, RpcQueue, CLIENTS, QUEUES, TASKS};
use super::sends::Sends;
use super::server::{Regions, Server};
use super::servers::{Address, Servers};
use super::status::{self, CONNECTED};
use crate::abi::{FLUSHED, SUCCESS};
use crate::decode::Provider;
use crate::model::{AnomalyKind, Model, Requests};
use crate::storage::{tasks::Tasks, Profile};
use crate::units::SECOND;
use rdma_trace_host::sample::Sample;
use std::collections::VecDeque;

/// The clients that are remembered until their servers turn out to be reached over RDMA.
const MAX_NEW_CLIENTS: usize = 64;

#[derive(Default)]
pub struct Nfs {
    mounting: super::mounting::Mounting,
    pub(super) servers: Servers,
    pub(super) rpcs: Rpcs,
    sends: Sends,
    tasks: Tasks,
    /// The mount point of each client.
    mounts: Requests<u32, String>,
    new_clients: VecDeque<(u32, [Vec<u8>; 2])>,
    /// The time of the latest flush, and how many no recovery has claimed.
    flushes: (u64, u64),
    /// The latest completion that failed.
    failure: Option<Sign>,
    /// The latest forced disconnect from a server that is not yet known to be reached over RDMA.
    forced: Option<(u64, [Vec<u8>; 2])>,
    /// The time of the sample before the last, once a sample has shown that it can read the RPCs.
    listed_since: Option<u64>,
    /// Whether the module's records are traced.
    pub(super) has_records: bool,
}

fn claim(flushes: &mut (u64, u64), broke: u64) -> u64 {
    let (latest, count) = std::mem::take(flushes);
    count * u64::from(latest.saturating_add(SECOND) >= broke)
}

impl Nfs {
    pub fn regions(&self) -> Vec<Regions> {
        self.servers
            .all
            .iter()
            .map(|server| server.regions.clone())
            .collect()
    }

    pub(super) fn profiles(&self) -> impl Iterator<Item = Profile> + '_ {
        self.servers.all.iter().filter_map(|server| {
            let mount = |client| self.mounts.get(&client).cloned();
            server
                .profiler
                .profile(&server.subject.get(), &SHARES, &self.tasks, mount)
        })
    }

    /// Who waits for an RPC, from its client and its thread, in words that follow the request.
    pub(super) fn waiter(&self, (client, thread): (u32, Option<u32>)) -> String {
        let process = thread
            .and_then(|tid| self.tasks.get(tid))
            .map(|task| format!(" of {}", task.process()));
        let mount = self.mounts.get(&client).map(|mount| format!(" on {mount}"));
        process.into_iter().chain(mount).collect()
    }

    fn server(&mut self, model: &mut Model, address: Address) -> Option<&mut Server> {
        let index = self.servers.find(model, address)?;
        Some(&mut self.servers.all[index])
    }

    pub(super) fn created(&mut self, model: &mut Model, event: CreateMrs) {
        let Some(server) = self.server(model, [event.addr, event.port]) else {
            return;
        };
        if server.twins.created.repeats(model.now, event.provider) {
            return;
        } else if event.count == 0 {
            server.regions.failed_allocations += 1;
            server.shortage(model, 0).failed_allocations += 1;
            return;
        }
        server.regions.created = server.regions.created.saturating_add(event.count);
        if let Some(since) = server
            .starving_since
            .filter(|_| event.provider == Provider::Kernel)
        {
            server.starved(model, model.now - since, server.misses, event.provider);
        }
        server.stop_starving(model);
    }

    pub(super) fn starving(&mut self, model: &mut Model, event: NoMrs) {
        if let Some(server) = self.server(model, [event.addr, event.port]) {
            server.starving_since.get_or_insert(model.now);
            server.misses += u64::from(event.provider == Provider::Kernel);
        }
    }

    pub(super) fn starved(&mut self, model: &mut Model, event: Starvation) {
        if let Some(server) = self.server(model, [event.addr, event.port]) {
            server.starved(model, event.wait_ns, event.misses, Provider::Module);
        }
    }

    pub(super) fn injected(&mut self, model: &mut Model, event: Transport) {
        if let Some(server) = self.server(model, [event.addr, event.port]) {
            server.outages.injected = Some(model.now);
        }
    }

    /// A work request completed badly. `cause` is the module's name for that.
    pub(super) fn completed(&mut self, model: &mut Model, status: u64, cause: &'static str) {
        let (now, (latest, count)) = (model.now, self.flushes);
        match status {
            SUCCESS => {}
            FLUSHED => self.flushes = (now, if now - latest > SECOND { 1 } else { count + 1 }),
            status => self.failure = Some((now, cause, status as i64)),
        }
    }

    pub(super) fn failed(&mut self, model: &mut Model, event: Failure) {
        let causes = ["wc_receive", "wc_fastreg", "wc_localinv"];
        let cause = causes.into_iter().find(|&own| own == event.cause);
        self.completed(model, event.status, cause.unwrap_or("wc_send"));
    }

    /// The device refused a work request. `cause` is the module's name for that.
    pub(super) fn refused(&mut self, model: &mut Model, event: PostError, cause: &'static str) {
        // All ones, which is -EPERM, reads as no value.
        self.failure = Some((model.now, cause, event.rc.or(event.status).unwrap_or(-1)));
    }

    pub(super) fn posted(&mut self, model: &mut Model, event: PostSend) {
        self.sends.post(model.now, event);
    }

    pub(super) fn acknowledged(&mut self, model: &mut Model, event: Completion) {
        let Some((posted, task)) = self
            .sends
            .complete(event)
            .filter(|_| event.status == SUCCESS)
        else {
            return;
        };
        let only = (self.servers.all.len() == 1).then_some(0);
        if let Some(server) = self.rpcs.clients.get(&task.0).copied().or(only) {
            self.servers.all[server].last_send = (posted, model.now);
        }
        if let Some(rpc) = self.rpcs.tasks.get_mut(&task) {
            rpc.delivered = Some(model.now);
        }
    }

    pub(super) fn cm_event(&mut self, model: &mut Model, event: CmEvent) {
        // DISCONNECTED, DEVICE_REMOVAL and ADDR_CHANGE of enum rdma_cm_event_type.
        let Some(peer) = event
            .dstaddr
            .0
            .filter(|_| matches!(event.event, 10 | 11 | 14))
        else {
            return;
        };
        let (addr, port) = (peer.ip().to_string(), peer.port().to_string());
        if let Some(index) = self.servers.known([addr.as_bytes(), port.as_bytes()]) {
            self.servers.all[index].outages.sign = Some((model.now, "cm_event", event.event));
        }
    }

    /// Unlike an idle close or an unmount, this means that something went wrong.
    pub(super) fn forced(&mut self, model: &mut Model, event: Lifetime) {
        let working = event.state.has("CONNECTED") && !event.state.has("CLOSE_WAIT");
        match self.servers.known([event.addr, event.port]) {
            _ if !working => {}
            Some(index) => self.broke(model, index),
            None => self.forced = Some((model.now, [event.addr.into(), event.port.into()])),
        }
    }

    fn broke(&mut self, model: &mut Model, index: usize) {
        let requests = self
            .rpcs
            .in_flight(index, self.servers.all.len(), model.now);
        let server = &mut self.servers.all[index];
        if server.outages.closing {
            return;
        }
        server.reached = true;
        server
            .outages
            .broke(model.now, self.failure.take(), requests);
        model.notice(server.slot, (AnomalyKind::ConnectionEnded, ""), 0, || {
            "The connection broke.".into()
        });
    }

    /// A transport begins to close, for whatever reason.
    pub(super) fn closing(&mut self, model: &mut Model, event: Transport) {
        let Some(index) = self.servers.find(model, [event.addr, event.port]) else {
            return;
        };
        let is_this = |(time, [addr, port]): &mut (u64, [Vec<u8>; 2])| {
            (&**addr, &**port) == (event.addr, event.port) && model.now - *time < SECOND
        };
        if self.forced.take_if(is_this).is_some() {
            self.broke(model, index);
        }
        self.servers.all[index].outages.closing = true;
    }

    pub(super) fn closed(&mut self, _: &mut Model, event: Transport) {
        if let Some(index) = self.servers.known([event.addr, event.port]) {
            self.servers.all[index].outages.closing = false;
        }
    }

    pub(super) fn destroyed(&mut self, model: &mut Model, event: Transport) {
        let Some(index) = self.servers.known([event.addr, event.port]) else {
            return;
        };
        let server = &mut self.servers.all[index];
        server.stop_starving(model);
        if let Some(mut outage) = server.outages.open.pop_front() {
            outage.duration_ns = model.now - outage.time_ns;
            server.count_outage(model, outage, false);
        }
    }

    pub(super) fn new_client(&mut self, _: &mut Model, event: NewClient) {
        match self.servers.known([event.addr, event.port]) {
            Some(server) => self.rpcs.learn_client(event.client_id, server),
            None => {
                // Its id may have been that of a client over RDMA.
                self.rpcs.clients.remove(&event.client_id);
                self.new_clients.retain(|(id, _)| *id != event.client_id);
                self.new_clients.truncate(MAX_NEW_CLIENTS);
                self.new_clients
                    .push_front((event.client_id, [event.addr.into(), event.port.into()]));
            }
        }
    }

    pub(super) fn connecting(&mut self, model: &mut Model, event: Transport) {
        let Some(server) = self.servers.find(model, [event.addr, event.port]) else {
            return;
        };
        self.new_clients.retain(|(id, [addr, port])| {
            let same = (&**addr, &**port) == (event.addr, event.port);
            if same {
                self.rpcs.learn_client(*id, server);
            }
            !same
        });
    }

    pub(super) fn connected(&mut self, model: &mut Model, event: Connect) {
        let Some(index) = self.servers.find(model, [event.addr, event.port]) else {
            return;
        };
        let server = &mut self.servers.all[index];
        if event.rc != 0 {
            return server.attempt_failed(model, event.rc, 0);
        }
        (server.reached, server.outages.closing) = (true, false);
        model.anomalies.close(
            &model.lives[server.slot].subject,
            AnomalyKind::NeverConnected,
            Some(model.now),
        );
        model.survived(server.slot, AnomalyKind::NeverConnected);
        if let Some(earlier) = server
            .outages
            .connected(model.now, |broke| claim(&mut self.flushes, broke))
        {
            server.count_outage(model, earlier, true);
        }
    }

    /// An RPC's wait for a connection ended. Only this tells of an address that does not resolve.
    pub(super) fn connect_status(&mut self, model: &mut Model, event: TaskStatus) {
        let server = self.rpcs.clients.get(&event.client_id).copied();
        // ENOTCONN is also what a task is woken with when the connection has just been closed.
        if let Some(server) =
            server.filter(|_| ![0, CONNECTED, status::ENOTCONN].contains(&event.status))
        {
            let age = self
                .rpcs
                .tasks
                .get(&(event.client_id, event.task_id))
                .map_or(0, |rpc| model.now.saturating_sub(rpc.start));
            self.servers.all[server].attempt_failed(model, event.status, age);
        }
    }

    pub(super) fn recovered(&mut self, model: &mut Model, event: Recovered) {
        let Some(index) = self.servers.find(model, [event.addr, event.port]) else {
            return;
        };
        let (time_ns, servers) = (
            model.now.saturating_sub(event.duration_ns),
            self.servers.all.len(),
        );
        let recovery = Recovery {
            time_ns,
            duration_ns: event.duration_ns,
            cause: event.cause.into(),
            status: event.status,
            mrs: event.mrs,
            requests: self.rpcs.in_flight(index, servers, time_ns),
            ..Recovery::default()
        };
        let server = &mut self.servers.all[index];
        let recovery = server
            .outages
            .recovered(recovery, |broke| claim(&mut self.flushes, broke));
        server.count_outage(model, recovery, true);
    }

    pub(super) fn initiated(&mut self, _: &mut Model, event: FileIo) {
        self.rpcs.initiate(event);
    }

    pub(super) fn submitted(&mut self, model: &mut Model, event: TaskBegin) {
        self.rpcs.submit(model.now, event);
    }

    pub(super) fn begun(&mut self, model: &mut Model, event: Request) {
        model.coverage.evicted += self.rpcs.begin(model.now, event);
    }

    pub(super) fn sent(&mut self, model: &mut Model, event: Marshal) {
        model.coverage.evicted += self.rpcs.send(model.now, event);
    }

    pub(super) fn replied(&mut self, model: &mut Model, event: Reply) {
        let Some(task) = self.rpcs.answered(event.xid) else {
            return;
        };
        if let Some((server, rpc)) = self
            .servers
            .find(model, [event.addr, event.port])
            .zip(self.rpcs.tasks.get_mut(&task))
        {
            (rpc.server, self.servers.all[server].reached) = (Some(server), true);
            rpc.replied = Some(model.now);
            self.rpcs.learn_client(task.0, server);
        }
    }

    pub(super) fn received(&mut self, _: &mut Model, event: Received) {
        if let Some(rpc) = self.rpcs.tasks.get_mut(&(event.client_id, event.task_id)) {
            rpc.bytes = rpc.bytes.max(event.msg_len);
        }
    }

    pub(super) fn given_up(&mut self, model: &mut Model, event: RpcError) {
        if let Some(rpc) = self.rpcs.tasks.get_mut(&(event.client_id, event.task_id)) {
            rpc.error = Some(event.rpc_status);
        } else if model.host.is_light {
            self.given_up_unseen(model, event);
        }
    }

    pub(super) fn ended(&mut self, model: &mut Model, event: TaskStatus) {
        let task = (event.client_id, event.task_id);
        if let Some(rpc) = self.rpcs.end(task) {
            self.finish(model, task, &rpc, event.status);
        }
    }

    #[inline]
    pub(super) fn finish(&mut self, model: &mut Model, task: Task, rpc: &Rpc, status: i64) {
        // A reply to a call that was sent twice may answer either.
        let once = rpc.sent.filter(|sent| Some(sent.1) == rpc.first_sent);
        if let Some(((xid, sent), replied)) = once.zip(rpc.replied) {
            let (span, inside) = ((sent, replied.max(sent)), [0; 2]);
            model
                .called
                .add(crate::model::Exchange { xid, span, inside });
        }
        if let Some(server) = self.rpcs.server_of(task, rpc, self.servers.all.len()) {
            let server = &mut self.servers.all[server];
            server.end_rpc(model, task.0, rpc, status);
            self.mounting.ended(model, server.slot, rpc, status);
        }
    }

    pub(super) fn take_sample(&mut self, model: &mut Model, sample: &Sample) {
        self.tasks.take_sample(TASKS, sample);
        self.drop_unlisted(model, sample);
        for client in sample.get::<RpcClient>(CLIENTS) {
            if let Some(mount) = client.mount {
                self.mounts.add(client.id, mount);
            }
            if let Some(server) = self
                .servers
                .find(model, [&client.addr, &client.port].map(String::as_bytes))
            {
                self.rpcs.learn_client(client.id, server);
            }
        }
        self.servers
            .all
            .iter_mut()
            .for_each(|server| server.sampled = None);
        for queue in sample.get::<RpcQueue>(QUEUES) {
            if let Some(server) =
                self.server(model, [&queue.addr, &queue.port].map(String::as_bytes))
            {
                server.reached |= queue.connected;
                server.sampled = Some(queue);
            }
        }
    }

    /// A sample lists the RPCs that the one before it saw too. If it lists none, an RPC that was
    /// sent before both has ended, and the event that told of it is missing.
    fn drop_unlisted(&mut self, model: &mut Model, sample: &Sample) {
        let lists_none =
            sample.blind.is_empty() && !model.host.is_light && !sample.parts.contains_key(QUEUES);
        if let Some(since) = self.listed_since.filter(|_| lists_none) {
            let is_older =
                |rpc: &Rpc| rpc.listed.is_none() && rpc.first_sent.is_some_and(|sent| sent < since);
            let older = self.rpcs.tasks.iter().filter(|(_, rpc)| is_older(rpc));
            for task in Vec::from_iter(older.map(|(task, _)| *task)) {
                self.rpcs.end(task);
                model.coverage.evicted += 1;
            }
        }
        if self.listed_since.is_some() || sample.parts.contains_key(CLIENTS) {
            self.listed_since = Some(model.host.previous_sample);
        }
    }

    /// The samples go on showing the RPCs that are held up.
    pub(super) fn forget(&mut self, model: &mut Model) {
        self.rpcs.forget();
        self.sends.forget();
        for server in &mut self.servers.all {
            server.stop_starving(model);
            server.deferral = None;
            server.outages.closing = false;
        }
    }

    /// Tells the model what each server's RPCs wait for.
    pub(super) fn look_at_all(&mut self, model: &mut Model) {
        let servers = self.servers.all.len();
        let mut oldest = vec![((0, 0), None::<(u64, Task)>); servers];
        for (&task, rpc) in self.rpcs.tasks.iter() {
            if let Some(server) = self.rpcs.server_of(task, rpc, servers) {
                let ((count, late), known) = &mut oldest[server];
                let moved = model.lives[self.servers.all[server].slot].last_done.1;
                let since = rpc.waits_since(moved);
                *count += 1;
                *late += u64::from(rpc.age(model.now, moved) >= model.settings.stall_after);
                *known = known
                    .filter(|known| known.0 < since)
                    .or(Some((since, task)));
            }
        }
        for (server, ((count, late), oldest)) in self.servers.all.iter_mut().zip(oldest) {
            let rpc = oldest.and_then(|(_, task)| Some((task.0, self.rpcs.tasks.get_mut(&task)?)));
            server.look(model, rpc, (count + server.unlisted, late));
        }
    }
}
