// SPDX-License-Identifier: GPL-2.0

//! Follows each request from its arrival, through a thread, to its reply.

use super::events::{Completion, FileIo, Post, Process, Taken, Thread};
use super::sampler::Held;
use crate::abi;
use crate::cause::Cause;
use crate::diagnosis::statuses;
use crate::model::{
    kind, AnomalyKind, Connection, Details, Exchange, Kind, Layer, Model, Requests, Side, Slot,
    Split, Waiting,
};
use crate::storage::{Interval, Name, Profiler, Request, Sum};
use crate::units;
use foldhash::{HashMap, HashSet};
use std::net::SocketAddr;

pub const KIND: Kind = kind!(
    "nfsd",
    "NFS client",
    Layer::protocol("nfs", Side::Server, "rpcrdma")
);
const ALL_CLIENTS: &str = "(all)";

/// A kind of work request, and whether it takes no receive of the client's.
type WorkKind = (&'static str, bool);

pub const RECEIVE: WorkKind = ("Receive", false);
pub const SEND: WorkKind = ("Send", false);
pub const READ: WorkKind = ("RDMA Read", true);
pub const WRITE: WorkKind = ("RDMA Write", true);

/// What a request waits for, as an index into its split.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Thread,
    Read,
    Service,
    SendQueue,
    Reply,
}

pub(super) const STAGES: [Stage; 5] = [
    Stage::Thread,
    Stage::Read,
    Stage::Service,
    Stage::SendQueue,
    Stage::Reply,
];

/// What was known of the oldest request of a long wait.
pub struct Late {
    pub stage: Stage,
    pub threads: Vec<Held>,
}

impl Late {
    fn at(stage: Stage) -> Self {
        Self {
            stage,
            threads: Vec::new(),
        }
    }
}

/// A completion queue and an id.
type Work = (u32, u32);

#[derive(Clone, Copy)]
pub(super) struct Call {
    pub start: u64,
    /// The receive queue of its connection.
    pub queue: u32,
    pub xid: Option<u32>,
    pub stage: Stage,
    pub since: u64,
    pub request: Request,
}

impl Call {
    fn new(now: u64, queue: u32) -> Self {
        Self {
            start: now,
            queue,
            xid: None,
            stage: Stage::Thread,
            since: now,
            request: Request::default(),
        }
    }

    #[inline]
    fn enter(mut self, now: u64, stage: Stage) -> Self {
        self.request.split[self.stage as usize] += now - self.since;
        Self {
            stage,
            since: now,
            ..self
        }
    }

    /// Notes it for the sake of its client's recording, as its reply is posted.
    #[inline]
    pub fn exchanged(&self, model: &mut Model) {
        if let Some(xid) = self.xid {
            let inside =
                [Stage::Thread, Stage::Service].map(|stage| self.request.split[stage as usize]);
            let span = (self.start, self.since);
            model.served.add(Exchange { xid, span, inside });
        }
    }

    fn describe(&self) -> String {
        let name = Some(self.request.operation.to_string()).filter(|name| !name.is_empty());
        let xid = self.xid.map(|xid| format!(" (xid {xid:#010x})"));
        name.unwrap_or("request".into()) + &xid.unwrap_or_default()
    }
}

pub struct Client {
    pub slot: Slot,
    pub connection: Connection,
    pub profiler: Profiler,
}

#[derive(Default)]
pub struct Nfsd {
    pub clients: Vec<Client>,
    by_address: HashMap<String, usize>,
    /// The client of each receive queue and send queue.
    pub(super) by_queue: Requests<u32, usize>,
    /// What belongs to no known client.
    pool: Option<Slot>,
    /// The calls that wait for a thread, by their Receives, and for the wire, by their Sends.
    waiting: Requests<Work, Call>,
    replying: Requests<Work, Call>,
    /// Those whose data is being read, by XID, and the XID of each RDMA Read.
    reading: Requests<u32, Call>,
    reads: Requests<Work, u32>,
    /// What each thread has taken. It may turn out to be no call, but the reply to a callback.
    taken: HashMap<u32, Call>,
    serving: HashMap<u32, Call>,
    /// Whether the module's records are traced.
    pub has_records: bool,
    /// The calls that the latest sample listed, each with how many it stands for.
    pub(super) listed: Vec<(Call, u64)>,
    pub held: Vec<Held>,
    pub lates: Details<Late>,
    pub failures: Details<Cause>,
}

impl Nfsd {
    #[inline]
    pub fn arrived(&mut self, model: &mut Model, event: Completion) {
        if !event.succeeded() {
            return self.failed(model, event, RECEIVE);
        }
        let call = Call::new(model.now, event.cq_id);
        model.coverage.evicted += self.waiting.add((event.cq_id, event.completion_id), call);
    }

    #[inline]
    pub fn taken(&mut self, model: &mut Model, event: Taken) {
        let call = self.waiting.remove(&(event.cq_id, event.completion_id));
        let mut call = call.unwrap_or(Call::new(model.now, event.cq_id));
        call.xid = Some(event.xid);
        self.serving.remove(&event.common_pid);
        self.taken.insert(event.common_pid, call);
    }

    pub fn reading(&mut self, model: &mut Model, event: Post) {
        let call = self.taken.remove(&event.common_pid);
        if let Some((call, xid)) = call.and_then(|call| Some((call, call.xid?))) {
            self.reads.add((event.cq_id, event.completion_id), xid);
            model.coverage.evicted += self.reading.add(xid, call.enter(model.now, Stage::Read));
        }
    }

    pub fn read(&mut self, model: &mut Model, event: Completion) {
        if !event.succeeded() {
            return self.failed(model, event, READ);
        }
        let xid = self.reads.remove(&(event.cq_id, event.completion_id));
        if let Some(call) = xid.and_then(|xid| self.reading.get_mut(&xid)) {
            *call = call.enter(model.now, Stage::Thread);
            call.request.bytes = event.totalbytes.unwrap_or(0);
        }
    }

    /// The client at `address`, whose port changes with each connection.
    pub(super) fn client(&mut self, model: &mut Model, address: &[u8]) -> Option<usize> {
        let known = std::str::from_utf8(address)
            .ok()
            .and_then(|host| self.by_address.get(host));
        if known.is_some() {
            return known.copied();
        }
        let text = units::text(address);
        let host = match text.parse::<SocketAddr>() {
            Ok(address) => address.ip().to_string(),
            Err(_) => text.split(',').next().unwrap_or_default().into(),
        };
        if let Some(&index) = self.by_address.get(&host) {
            return Some(index);
        }
        let slot = model.open(Connection {
            peer: Some(host.clone()),
            ..Connection::named(KIND, host.clone())
        })?;
        self.by_address.insert(host, self.clients.len());
        self.clients.push(Client {
            slot,
            connection: model.lives[slot].subject.get().clone(),
            profiler: Profiler::default(),
        });
        Some(self.clients.len() - 1)
    }

    #[inline]
    pub fn serving(&mut self, model: &mut Model, event: Process) {
        let taken = self.taken.remove(&event.common_pid);
        let call = taken.filter(|call| call.xid == Some(event.xid));
        let Some(mut call) = call.or_else(|| self.reading.remove(&event.xid)) else {
            self.serving.remove(&event.common_pid);
            return;
        };
        if !self.by_queue.contains_key(&call.queue) {
            if let Some(client) = self.client(model, event.addr) {
                self.by_queue.add(call.queue, client);
            }
        }
        call.request.operation = Name::new(event.procedure);
        self.serving
            .insert(event.common_pid, call.enter(model.now, Stage::Service));
    }

    /// NFSv4 calls every request COMPOUND, so this names those that move data.
    #[inline]
    pub fn moving(&mut self, event: FileIo, operation: &[u8]) {
        if let Some(Call { request, .. }) = self.serving.get_mut(&event.common_pid) {
            (request.operation, request.bytes) = (Name::new(operation), event.len);
        }
    }

    pub fn blocked(&mut self, model: &mut Model, event: Thread) {
        if let Some(call) = self.serving.get_mut(&event.common_pid) {
            *call = call.enter(model.now, Stage::SendQueue);
        }
    }

    #[inline]
    pub fn replying(&mut self, model: &mut Model, event: Post) {
        let Some(call) = self.serving.remove(&event.common_pid) else {
            return;
        };
        if let Some(&client) = self.by_queue.get(&call.queue) {
            self.by_queue.add(event.cq_id, client);
        }
        let call = call.enter(model.now, Stage::Reply);
        call.exchanged(model);
        model.coverage.evicted += self.replying.add((event.cq_id, event.completion_id), call);
    }

    #[inline]
    pub fn replied(&mut self, model: &mut Model, event: Completion) {
        if !event.succeeded() {
            return self.failed(model, event, SEND);
        }
        let call = self.replying.remove(&(event.cq_id, event.completion_id));
        if let Some((call, &client)) = call.zip(self.by_queue.get(&event.cq_id)) {
            self.finish(model, client, call);
        }
    }

    /// Takes a call whose reply has just been acknowledged.
    #[inline]
    pub(super) fn finish(&mut self, model: &mut Model, client: usize, call: Call) {
        let Client { slot, profiler, .. } = &mut self.clients[client];
        let (mut request, slot) = (call.enter(model.now, Stage::Reply).request, *slot);
        request.latency = model.now - call.start;
        // The time in a queue that moves is no stall.
        let moved = model.now - model.lives[slot].last_done.1;
        let waited =
            (request.latency.saturating_sub(request.split[0])).max(request.latency.min(moved));
        if let Some(anomaly) = model.took(slot, waited, true, || call.describe()) {
            let stage = STAGES
                .into_iter()
                .max_by_key(|&stage| request.split[stage as usize]);
            self.lates
                .entry(anomaly, || Late::at(stage.unwrap_or(Stage::Service)));
        }
        profiler.add(model, slot, &request);
        model.answered(slot, request.latency, request.bytes, || {
            request.operation.to_string()
        });
    }

    /// Takes what the light mode has in place of the requests. Their latencies end as their
    /// replies are posted.
    pub fn take_sums(&mut self, model: &mut Model, mut sums: Vec<Sum>) {
        sums.sort_by(|a, b| a.peer.cmp(&b.peer));
        for sums in sums.chunk_by(|a, b| a.peer == b.peer) {
            let peer = Some(&*sums[0].peer).filter(|peer| !peer.is_empty());
            // Those of no known client may be of any transport and of any service of sunrpc's.
            let known = peer.is_some() || model.uses(KIND);
            let name = peer.unwrap_or(ALL_CLIENTS).as_bytes();
            let Some(client) = known.then(|| self.client(model, name)).flatten() else {
                continue;
            };
            let Client { slot, profiler, .. } = &mut self.clients[client];
            let all = Interval::count(model, *slot, profiler, sums);
            let waited = all.wait(model, *slot);
            if let Some(anomaly) = model.took(*slot, waited, true, || "request".into()) {
                self.lates.entry(anomaly, || Late::at(Stage::Service));
            }
            let mut split = Split::default();
            split[Stage::Service as usize] = all.latency;
            all.close(model, *slot, profiler, split);
        }
    }

    /// The thread is done with its request, and no reply was posted.
    pub fn dropped(&mut self, _: &mut Model, event: Thread) {
        if event.status.is_none_or(|status| status < 0) {
            self.serving.remove(&event.common_pid);
        }
    }

    fn slot_of(&mut self, model: &mut Model, queue: Option<u32>) -> Option<Slot> {
        if let Some(&client) = queue.and_then(|queue| self.by_queue.get(&queue)) {
            return Some(self.clients[client].slot);
        } else if self.pool.is_none() {
            self.pool = model.open(Connection::named(KIND, "(not known)".into()));
            model.lives[self.pool?].listed = false;
        }
        self.pool
    }

    /// A work request failed or was flushed, so its connection is ending.
    pub fn failed(
        &mut self,
        model: &mut Model,
        event: Completion,
        (request, is_one_sided): WorkKind,
    ) {
        let (queue, work) = (event.cq_id, (event.cq_id, event.completion_id));
        let read = self
            .reads
            .remove(&work)
            .and_then(|xid| self.reading.remove(&xid));
        let call = read.or_else(|| self.replying.remove(&work));
        self.waiting.retain(|_, call| call.queue != queue);
        self.reading.retain(|_, call| call.queue != queue);
        let queue = call.map_or(queue, |call| call.queue);
        if !event.is_error() {
            if let Some(&client) = call.and(self.by_queue.get(&queue)) {
                model.lives[self.clients[client].slot].recent.flushes += 1;
            }
        } else if let Some(slot) = self.slot_of(model, Some(queue)) {
            let status = event.status.unwrap_or_default();
            let (name, cause) = (
                abi::status(status),
                statuses::explain(status, is_one_sided).1,
            );
            let text = format!("The server's {request} failed with {name}.");
            self.failures.set(
                model.failed(slot, (AnomalyKind::RequestFailed, name), 0, text),
                cause,
            );
        }
    }

    pub fn forget(&mut self) {
        (self.waiting, self.replying, self.reads) = Default::default();
        (self.reading, self.taken, self.serving) = Default::default();
        self.by_queue.clear();
    }

    /// Tells the model of each client's oldest request, and of the threads that are held.
    pub fn look(&mut self, model: &mut Model) {
        let all = self.waiting.values().chain(self.replying.values());
        let all = all
            .chain(self.reading.values())
            .chain(self.serving.values());
        let listed = self
            .listed
            .iter()
            .map(|(call, count)| (call, *count, model.host.latest_sample));
        let all = all.map(|call| (call, 1, model.now)).chain(listed);
        let last_done = |client: &Client| model.lives[client.slot].last_done.1;
        let moved = self.clients.iter().map(last_done).max().unwrap_or(0);
        // The last is for the calls of no known client.
        let mut oldest = vec![None::<(Waiting, Stage)>; self.clients.len() + 1];
        let mut add = |(index, count): (usize, u64),
                       age_ns,
                       stage,
                       at_least,
                       request: &dyn Fn() -> String| {
            let (waiting, known) = oldest[index].get_or_insert((Waiting::default(), stage));
            if waiting.count == 0 || age_ns > waiting.age_ns {
                (waiting.age_ns, waiting.at_least, *known) = (age_ns, at_least, stage);
                waiting.request = request();
            }
            waiting.count += count;
        };
        for (call, count, now) in all {
            let since = match call.stage {
                Stage::Thread => call.since.max(moved),
                _ => call.since,
            };
            let index = self
                .by_queue
                .get(&call.queue)
                .unwrap_or(&self.clients.len())
                .to_owned();
            add(
                (index, count),
                now.saturating_sub(since),
                call.stage,
                false,
                &|| call.describe(),
            );
        }
        let listed = HashSet::from_iter(
            self.listed
                .iter()
                .filter_map(|(call, _)| call.request.thread),
        );
        let is_known = |pid| self.serving.contains_key(pid) || listed.contains(pid);
        for thread in self.held.iter().filter(|own| !is_known(&own.pid)) {
            add(
                (self.clients.len(), 1),
                thread.age_ns,
                Stage::Service,
                true,
                &|| "request".into(),
            );
        }
        let unknown = oldest.pop().flatten();
        let pool = match unknown {
            Some(_) => self.slot_of(model, None),
            None => self.pool,
        };
        let slots = self.clients.iter().map(|client| client.slot).zip(oldest);
        for (slot, oldest) in slots.chain(pool.map(|slot| (slot, unknown))) {
            let (waiting, stage) = oldest.unzip();
            if let Some((anomaly, stage)) = model.outstanding(slot, waiting).zip(stage) {
                let late = self.lates.entry(anomaly, || Late::at(stage));
                if !self.held.is_empty() {
                    late.threads.clone_from(&self.held);
                }
            }
        }
        for client in &self.clients {
            client.profiler.observe(model, client.slot);
        }
    }
}
