// SPDX-License-Identifier: GPL-2.0

//! Follows requests from their posts to their completions, and notices those that go wrong.

use super::attributes;
use super::events::{AsyncEvent, Complete, MrDereg, MrReg, PollCq, PostErr, PostSend};
use super::events::{
    BufferFault, CqWait, Exit, Lost, PathGiven, QpCreate, QpDestroy, QpModify, RecvLength,
};
use super::qps::{kind_of, Key, Qp, Qps};
use super::queries::{Answer, Query};
use super::sends::{Post, Request, Sends};
use super::standstill::Standstills;
use super::visibility;
use crate::abi::{self, FLUSHED, OPCODES, RNR_RETRY_EXCEEDED, SUCCESS};
use crate::decode::Provider;
use crate::diagnosis::{End, Symptom};
use crate::model::{Access, BadBuffer, Life, Refusal, Region, Right};
use crate::model::{Connection, Kind, Model, Severity, Test, Waiting, Waits};
use crate::units::{self, errno, SECOND};
use foldhash::HashMap;
use rdma_trace_host::sample::Sample;

/// The outstanding sends that are kept, for all queue pairs together.
const MAX_POSTS: usize = 1 << 19;
/// No thread holds a completion that it has polled for longer than this before tracing it.
const MAX_TRACING_DELAY: u64 = SECOND;
/// `IB_SEND_SIGNALED`.
const SIGNALED: u32 = 1 << 1;
/// `IB_WC_RECV` and `IB_WC_RECV_RDMA_WITH_IMM`, and the two tag-matching receives of libibverbs.
const RECEIVES: [u8; 4] = [128, 129, 133, 134];

/// Whether a request uses a receive buffer of its peer's, by its opcode.
#[inline]
pub fn needs_receive(opcode: u8) -> bool {
    matches!(opcode, 1..=3 | 9)
}

/// The first request that failed, or was flushed, with one status.
#[derive(Default)]
pub struct Failure {
    pub status: u64,
    pub wr_id: u64,
    pub vendor_err: u64,
    /// If it was a send: its opcode, its description and its latency.
    pub send: Option<(u8, String, u64)>,
    pub refusal: Option<Refusal>,
    pub symptom: Symptom,
    /// The requests that had succeeded, and that have been flushed.
    pub succeeded: u64,
    pub flushed: u64,
    /// Whether a move to the error state by the owner would have been seen.
    pub closes_seen: bool,
}

impl Failure {
    /// None for a receive, and for a send whose post was not followed.
    pub fn symptom(&self) -> Option<Symptom> {
        self.send.as_ref().map(|_| self.symptom)
    }
}

/// The oldest request of a long wait.
pub struct Late {
    /// Whether it may wait for a receive buffer, for itself or for an unsignalled send ahead of it.
    pub needs_receive: bool,
    /// None if it completed.
    pub symptom: Option<Symptom>,
    /// Whether messages came from the peer meanwhile.
    pub answered: bool,
    /// Whether events were lost meanwhile.
    pub doubtful: bool,
}

/// The first refused post of an episode.
pub struct Refused {
    pub error: i64,
    /// None for a receive.
    pub opcode: Option<u8>,
    pub state: Option<&'static str>,
}

#[derive(Default)]
pub struct Opcodes {
    /// The kernel's, which differ from those of libibverbs.
    pub kernel: Vec<(u64, String)>,
}

impl Opcodes {
    fn name(&self, provider: Option<Provider>, opcode: u8) -> String {
        let own = self
            .kernel
            .iter()
            .filter(|_| provider == Some(Provider::Module));
        let mut known = own
            .map(|(n, name)| (*n, &**name))
            .chain((0..).zip(OPCODES.iter().copied()));
        match known.find(|(number, _)| *number == u64::from(opcode)) {
            Some((_, name)) => name.to_uppercase(),
            None => format!("request with opcode {opcode}"),
        }
    }

    fn describe(&self, provider: Option<Provider>, request: &Request) -> String {
        let (name, bytes) = (
            self.name(provider, request.opcode),
            units::bytes(request.bytes.into()),
        );
        format!("{name} of {bytes} (wr_id {:#x})", request.wr_id)
    }
}

#[derive(Default)]
pub struct Verbs {
    pub(super) qps: Qps,
    pub(super) opcodes: Opcodes,
    /// At least as many as the outstanding sends.
    posts: usize,
    /// Whether the events include work requests.
    pub(super) traces_work: bool,
    pub(super) standstills: Standstills,
    /// The latest wait for each CQ since the last look, by device, process and handle.
    waits: HashMap<(u32, u32, u32), (Waits, u64)>,
    /// What the queries since the last sample have shown.
    answers: HashMap<Key, Answer>,
}

impl Verbs {
    #[inline]
    pub(super) fn posted(&mut self, model: &mut Model, event: PostSend) {
        self.posts += 1;
        if self.posts > 2 * MAX_POSTS {
            self.bound_posts(model);
        }
        let Some((key, qp)) = self
            .qps
            .at_work(model, event.dev_name, event.lqpn, event.provider)
        else {
            return;
        };
        let (work, opcode) = (&mut qp.work, event.opcode);
        let post = Post {
            seq: event.seq.unwrap_or_default(),
            time: model.now,
            request: Request {
                wr_id: event.wr_id,
                opcode,
                bytes: event.msg_len,
            },
            target: event.rkey.zip(event.remote_addr),
        };
        let done = match (event.seq, event.signaled) {
            (Some(_), Some(signaled)) => work.sends.post(post, signaled != 0),
            // The provider could not follow it, and has counted that.
            (None, Some(_)) => false,
            (_, None) => {
                work.sends
                    .post_unnumbered(post, event.send_flags & SIGNALED != 0);
                false
            }
        };
        let is_first = work.last_post == 0;
        (work.messages, work.last_post) =
            (work.messages + u64::from(needs_receive(opcode)), model.now);
        if std::mem::take(&mut work.refused) {
            model.survived(qp.slot, Test::CallFailed);
        }
        let life = &mut model.lives[qp.slot];
        if let Some(seq) = event.seq.filter(|_| needs_receive(opcode)) {
            life.messages.post(seq, model.now);
        }
        let traffic = &mut life.recent;
        traffic.bytes = traffic.bytes.saturating_add(event.msg_len.into());
        traffic.ops += u64::from(done);
        if let (Some(rkey), None) = (event.rkey, event.remote_addr) {
            self.change_window(model, key, opcode, rkey);
        }
        if is_first {
            self.compare_psns(model, key);
        }
    }

    /// A peer acknowledges packets whose numbers are behind its own, and drops them. So this
    /// mismatch need not fail any request.
    #[cold]
    fn compare_psns(&self, model: &mut Model, key: Key) -> Option<()> {
        let (own, (_, peer)) = (self.qps.all.get(&key)?, self.qps.peer(model, key)?);
        let end = |qp: &Qp| End::of(model, &model.lives[qp.slot]);
        let cause = end(own)?.psn_mismatch(&end(peer)?)?;
        let anomaly = model.notice(own.slot, (Test::Mismatch, ""), 0, || cause.sentence.clone());
        anomaly.attach(cause);
        Some(())
    }

    /// Takes a request that binds a memory window, or that invalidates a key here or at the peer.
    #[cold]
    fn change_window(&mut self, model: &mut Model, key: Key, opcode: u8, rkey: u32) {
        let now = Some(model.now);
        match OPCODES.get(usize::from(opcode)).copied() {
            Some("BIND_MW") => model
                .regions_mut()
                .register((key.0, rkey), Region::default()),
            Some("LOCAL_INV") => model.regions_mut().deregister((key.0, rkey), now),
            Some("SEND_WITH_INV") => {
                if let Some(((device, _), _)) = self.qps.peer(model, key) {
                    model.regions_mut().deregister((device, rkey), now);
                }
            }
            _ => {}
        }
    }

    #[cold]
    fn bound_posts(&mut self, model: &mut Model) {
        self.posts = self.qps.all.values().map(|qp| qp.work.sends.len()).sum();
        if self.posts > MAX_POSTS {
            model.coverage.evicted += self.posts as u64;
            self.forget(model, model.now);
        }
    }

    #[inline]
    pub(super) fn completed(&mut self, model: &mut Model, event: Complete) {
        let provider = event.provider;
        let Some((key, qp)) = self
            .qps
            .at_work(model, event.dev_name, event.lqpn, provider)
        else {
            return;
        };
        let (slot, work, latency) = (qp.slot, &mut qp.work, event.lat_ns);
        let (request, succeeded) = (
            Request {
                wr_id: event.wr_id,
                opcode: event.opcode,
                bytes: event.msg_len,
            },
            event.status == SUCCESS,
        );
        let retired = match event.seq {
            Some(seq) => work.sends.complete(seq),
            None => {
                let awaited = latency < model.now - model.start;
                work.sends.complete_unnumbered(request, !succeeded, awaited)
            }
        };
        work.overdue = None;
        let opcodes = &self.opcodes;
        let describe = || opcodes.describe(Some(provider), &request);
        // An unsignalled send completes only if it fails, which says nothing of its age.
        if succeeded {
            let answered = model.lives[slot].last_received.saturating_add(latency) > model.now;
            if let Some(anomaly) = model.took(slot, latency, true, describe) {
                anomaly.detail_or(|| Late {
                    needs_receive: needs_receive(request.opcode) || retired.unsignalled > 0,
                    symptom: None,
                    answered,
                    doubtful: false,
                });
            }
            if std::mem::take(&mut work.failed) {
                model.survived(slot, Test::RequestFailed);
            }
            let life = &mut model.lives[slot];
            life.recent.ops += 1 + retired.unsignalled;
            life.messages.complete(event.seq.unwrap_or(0));
            let name = || opcodes.name(Some(provider), request.opcode);
            return model.succeeded(slot, latency, request.bytes.into(), name);
        }
        // ib_drain_sq() posts an empty write to a queue pair that it has just closed.
        qp.closing |= provider == Provider::Module
            && (request.opcode, request.bytes) == (0, 0)
            && event.status == FLUSHED;
        let send =
            (event.status != FLUSHED || !qp.closing).then(|| (request.opcode, describe(), latency));
        let post = retired.post.unwrap_or(Post {
            time: model.now.saturating_sub(latency),
            request,
            ..Post::default()
        });
        let symptom = symptom(&model.lives[slot], &post, abi::status(event.status).name);
        let failure = Failure {
            status: event.status,
            wr_id: event.wr_id,
            send,
            refusal: self.refusal(model, key, &symptom),
            symptom,
            ..Failure::default()
        };
        self.failed(model, key, failure, true);
    }

    #[inline]
    pub(super) fn polled(&mut self, model: &mut Model, event: PollCq) {
        let received = event.byte_len.filter(|_| RECEIVES.contains(&event.opcode));
        if event.status == SUCCESS && received.is_none() {
            return;
        }
        let Some((key, qp)) = self
            .qps
            .at_work(model, event.dev_name, event.lqpn, event.provider)
        else {
            return;
        };
        if event.status != SUCCESS {
            let failure = Failure {
                status: event.status,
                wr_id: event.wr_id,
                vendor_err: event.vendor_err,
                ..Failure::default()
            };
            return self.failed(model, key, failure, false);
        }
        let slot = qp.slot;
        if model.now - qp.work.last_post >= model.settings.stall_after {
            if let Some(caveat) = visibility::awaited_answer(&self.qps, model, key, true) {
                model.doubt(caveat);
            }
        }
        let life = &mut model.lives[slot];
        life.last_received = model.now;
        life.messages.polled = (life.messages.polled.0 + 1, model.now);
        life.recent.receives += 1;
        life.recent.bytes = life
            .recent
            .bytes
            .saturating_add(received.unwrap_or(0).into());
    }

    /// Why the peer refused a request, if that can be told from it or from this host's state.
    fn refusal(&self, model: &Model, key: Key, symptom: &Symptom) -> Option<Refusal> {
        let access = symptom
            .access
            .filter(|_| symptom.status.starts_with("REM_"))?;
        let by_peer = self.qps.peer(model, key).and_then(|(_, qp)| {
            let (peer, times) = (
                model.lives[qp.slot].subject.get(),
                (symptom.posted, model.now),
            );
            access.refused_by(&peer.attributes, &model.regions, symptom.status, times)
        });
        by_peer.or_else(|| access.misaligned())
    }

    /// A completion with a bad status, as `complete` or `poll_cq` tells it.
    #[cold]
    fn failed(&mut self, model: &mut Model, key: Key, mut failure: Failure, from_complete: bool) {
        let Some(qp) = self.qps.all.get_mut(&key) else {
            return;
        };
        let (slot, status) = (qp.slot, abi::status(failure.status));
        let may_be_closing = qp.closing || model.follows_gap();
        let life = &mut model.lives[slot];
        failure.succeeded = life.count(|traffic| traffic.ops + traffic.receives);
        failure.closes_seen = qp.is_announced();
        // Only InfiniBand's state machine, which has a path MTU, keeps receives through a close.
        let keeps_receives = life.subject.get().path.mtu.is_some();
        let (test, wanted) = if failure.status == FLUSHED {
            let count = qp.work.flushes.count(from_complete);
            life.recent.flushes += count;
            model.anomalies.amend(&life.subject, |anomaly| {
                anomaly
                    .detail_mut::<Failure>()
                    .into_iter()
                    .for_each(|first| first.flushed += count);
            });
            (
                Test::Flushed,
                !may_be_closing && (from_complete || keeps_receives),
            )
        } else {
            if qp.work.errors.count(from_complete) > 0 {
                life.recent.errors += 1;
                model.mark(slot, 0, Some(Severity::Error), || status.name.into());
            }
            (Test::RequestFailed, true)
        };
        qp.work.failed = true;
        // Some transports go on after a receiver was not ready. After any other error the rest is
        // flushed, whether or not the owner polls for that.
        if from_complete && failure.status != RNR_RETRY_EXCEEDED {
            qp.work.sends.abandon();
        }
        if !wanted {
            return;
        }
        let age = failure
            .send
            .as_ref()
            .filter(|_| test == Test::RequestFailed)
            .map_or(0, |send| send.2);
        let text = || format!("A work request completed with {}.", status.name);
        let anomaly = model.notice(
            slot,
            (test, status.name),
            age.min(model.settings.stall_after),
            text,
        );
        match anomaly.detail_mut::<Failure>() {
            None => anomaly.attach(failure),
            Some(first)
                if first.wr_id == failure.wr_id || (test == Test::Flushed && from_complete) =>
            {
                first.vendor_err = first.vendor_err.max(failure.vendor_err);
                if first.send.is_none() {
                    (first.send, first.refusal) = (failure.send, failure.refusal);
                    first.symptom = failure.symptom;
                }
            }
            Some(_) => {}
        }
    }

    pub(super) fn refused(&mut self, model: &mut Model, event: PostErr) {
        let Some((_, qp)) = self
            .qps
            .at_work(model, event.dev_name, event.lqpn, event.provider)
        else {
            return;
        };
        model.lives[qp.slot].recent.errors += 1;
        // A queue pair that is being closed, or has failed, refuses posts.
        if qp.closing || model.lives[qp.slot].count(|traffic| traffic.flushes) > 0 {
            return;
        }
        qp.work.refused = true;
        let cause = format!("errno {}", event.error.unsigned_abs());
        let text = || format!("A post was refused: {}.", errno(event.error));
        let state = model.lives[qp.slot].subject.get().attributes.state;
        let anomaly = model.notice(qp.slot, (Test::CallFailed, &cause), 0, text);
        anomaly.detail_or(|| Refused {
            error: event.error,
            opcode: event.opcode,
            state,
        });
        if anomaly.count == 1 {
            model.mark(qp.slot, 0, Some(Severity::Warning), || {
                format!("a post was refused: {}", errno(event.error))
            });
        }
    }

    pub(super) fn reported(&mut self, model: &mut Model, event: AsyncEvent) {
        let meaning = abi::event(event.event);
        let Some(qpn) = event.lqpn.filter(|_| !meaning.meaning.is_empty()) else {
            return;
        };
        // The module reports these for programs too, so they do not tell whose it is.
        let Some((_, qp)) = self
            .qps
            .find(model, event.dev_name, qpn, kind_of(event.provider))
        else {
            return;
        };
        let life = &mut model.lives[qp.slot];
        life.listed |= life.subject.get().owner.is_some();
        let anomaly = model.notice(qp.slot, (Test::DeviceEvent, meaning.name), 0, || {
            format!("{}.", meaning.meaning)
        });
        if anomaly.count == 1 {
            model.lives[qp.slot].recent.errors += 1;
            model.mark(qp.slot, 0, Some(Severity::Error), || meaning.name.into());
        }
    }

    pub(super) fn created(&mut self, model: &mut Model, event: QpCreate) {
        let Some(key) = self.qps.device(event.dev_name).zip(event.lqpn) else {
            return;
        };
        if self.qps.replaces(model, key, &event) {
            // When the old one ended is not known, and so neither is the age of its sends.
            self.qps.end(model, key);
        }
        self.qps.create(model, key.1, &event);
    }

    pub(super) fn modified(&mut self, model: &mut Model, event: QpModify) {
        if let Some(key) = self
            .qps
            .device(event.dev_name)
            .map(|device| (device, event.lqpn))
        {
            match event.state {
                Some(0) => self.last_look(model, key, "was reset"),
                Some(6) => self.last_look(model, key, "was moved to the error state"),
                _ => {}
            }
            if self.qps.resets(key, &event) {
                self.qps.reset(model, key);
            }
        }
        self.qps.modify(model, &event);
    }

    pub(super) fn addressed(&mut self, model: &mut Model, event: PathGiven) {
        let qp = event
            .lqpn
            .and_then(|qpn| self.qps.find(model, event.dev_name, qpn, Kind::USER_QP));
        if let Some((_, qp)) = qp {
            attributes::address(&mut model.lives[qp.slot].subject.edit(), &event);
        }
    }

    pub(super) fn misplaced(&mut self, model: &mut Model, event: BufferFault) {
        if let Some((_, qp)) = self
            .qps
            .find(model, event.dev_name, event.lqpn, Kind::USER_QP)
        {
            let attributes = &mut model.lives[qp.slot].subject.edit().attributes;
            let first = match event.is_recv {
                0 => &mut attributes.bad_send,
                _ => &mut attributes.bad_receive,
            };
            first.get_or_insert(BadBuffer {
                wr_id: event.wr_id,
                lkey: event.lkey,
                address: event.addr,
                length: event.length,
                region: (event.mr_addr).map(|start| (start, event.mr_length, event.access)),
            });
        }
    }

    pub(super) fn sized(&mut self, model: &mut Model, event: RecvLength) {
        if let Some((_, qp)) = self
            .qps
            .find(model, event.dev_name, event.lqpn, Kind::USER_QP)
        {
            let (receives, new) = (
                &mut model.lives[qp.slot].subject.edit().attributes.receives,
                event.length,
            );
            *receives =
                Some(receives.map_or((new, new), |(least, most)| (least.min(new), most.max(new))));
        }
    }

    pub(super) fn waited(&mut self, model: &mut Model, event: CqWait) {
        let how = [Waits::Armed, Waits::ForEvent, Waits::Polling].get(usize::from(event.how));
        if let Some((device, &how)) = self.qps.device(event.dev_name).zip(how) {
            if self.waits.len() < 2 * model.settings.max_connections {
                self.waits
                    .insert((device, event.pid, event.cq), (how, model.now));
            }
        }
    }

    pub(super) fn queried(&mut self, model: &mut Model, event: Query) {
        let key = self
            .qps
            .device(event.dev_name)
            .map(|device| (device, event.lqpn));
        if let Some(key) = key.filter(|_| self.answers.len() < 2 * model.settings.max_connections) {
            self.answers.insert(key, Answer::of(&event));
        }
    }

    /// The kernel is about to destroy the queue pairs that the process leaves.
    pub(super) fn exited(&mut self, model: &mut Model, event: Exit) {
        for qp in self.qps.all.values().filter(|qp| qp.created.1) {
            let mut connection = model.lives[qp.slot].subject.edit();
            if connection.pid == Some(event.pid) {
                connection
                    .attributes
                    .close(model.now, "ended with its program");
            }
        }
    }

    pub(super) fn destroyed(&mut self, model: &mut Model, event: QpDestroy) {
        if let Some(key) = self
            .qps
            .device(event.dev_name)
            .map(|device| (device, event.lqpn))
        {
            self.last_look(model, key, "was destroyed");
            self.qps.end(model, key);
            self.qps.mark_destroyed(model, key);
        }
    }

    pub(super) fn registered(&mut self, model: &mut Model, event: MrReg) {
        if let Some(key) = self.qps.device(event.dev_name).zip(event.rkey) {
            let range = event.addr.map(|addr| (addr, event.length));
            model.regions_mut().register(
                key,
                Region {
                    range,
                    access: event.access,
                },
            );
        }
    }

    pub(super) fn deregistered(&mut self, model: &mut Model, event: MrDereg) {
        if let Some(device) = self.qps.device(event.dev_name) {
            let time = (event.error.unwrap_or(0) == 0).then_some(model.now);
            model.regions_mut().deregister((device, event.rkey), time);
        }
    }

    pub(super) fn lost(&mut self, model: &mut Model, event: Lost) {
        model.coverage.lost = model.coverage.lost.saturating_add(event.count);
        self.forget(model, model.now);
    }

    /// Notices what a queue pair was still waiting for, as its owner gives it up.
    fn last_look(&mut self, model: &mut Model, key: Key, how: &'static str) {
        if let Some(qp) = self.qps.all.get_mut(&key) {
            model.lives[qp.slot]
                .subject
                .edit()
                .attributes
                .close(model.now, how);
            look(model, qp, &self.opcodes);
        }
        self.doubt_unseen(model, key);
    }

    fn doubt_unseen(&self, model: &mut Model, key: Key) {
        let untraced = visibility::untraced(&self.qps, model, key).filter(|_| self.traces_work);
        let awaited = visibility::awaited_answer(&self.qps, model, key, false);
        untraced
            .into_iter()
            .chain(awaited)
            .for_each(|caveat| model.doubt(caveat));
    }

    pub(super) fn take_sample(&mut self, model: &mut Model, sample: &Sample) {
        for key in self.qps.sample(model, sample) {
            self.doubt_unseen(model, key);
            self.qps.end(model, key);
        }
        self.qps.take_psns(model, sample);
        for (key, answer) in self.answers.drain() {
            let life = self.qps.all.get(&key).map(|qp| &model.lives[qp.slot]);
            // A driver without sequence numbers gives no address either.
            if let Some(life) = life.filter(|life| life.flow.is_some()) {
                answer.complete(&mut life.subject.edit());
            }
        }
    }

    pub(super) fn look_at_all(&mut self, model: &mut Model) {
        for (&(device, _), qp) in &mut self.qps.all {
            look(model, qp, &self.opcodes);
            let life = &mut model.lives[qp.slot];
            let (pid, messages) = (life.subject.get().pid, &mut life.messages);
            for (cq, wait) in messages.cqs.iter().zip(&mut messages.waits) {
                let latest = pid
                    .zip(*cq)
                    .and_then(|(pid, cq)| self.waits.get(&(device, pid, cq)));
                *wait = latest.copied().or(*wait);
            }
        }
        self.waits.clear();
    }

    /// Drops the outstanding sends, as events after the time `since` are missing. Of those that
    /// were late by then, the oldest is remembered until its queue pair completes anything.
    pub(super) fn forget(&mut self, model: &mut Model, since: u64) {
        model.regions_mut().incomplete = true;
        self.posts = 0;
        for qp in self.qps.all.values_mut() {
            let sends = std::mem::take(&mut qp.work.sends);
            let late = sends
                .oldest()
                .filter(|post| post.time.saturating_add(model.settings.stall_after) <= since);
            qp.work.overdue = qp
                .work
                .overdue
                .or(late.map(|post| (*post, sends.len() as u64)));
            // Its end may be among what is missing, so the samples must tell of that.
            qp.created.0 = false;
            model.lives[qp.slot].messages.lose(model.now);
        }
        self.waits.clear();
    }
}

fn symptom(life: &Life, post: &Post, status: &'static str) -> Symptom {
    let (Request { opcode, bytes, .. }, last_success) =
        (post.request, life.last_done.1.max(life.last_received));
    let target = post.target.zip(Right::needed_by(opcode));
    Symptom {
        status,
        wr_id: post.request.wr_id,
        opcode: Some(opcode),
        bytes,
        access: target.map(|((rkey, address), right)| Access {
            right,
            rkey,
            address,
            bytes,
        }),
        posted: post.time,
        silent_since: post.time.max(last_success),
        worked: last_success != 0,
    }
}

/// Whether a queue pair's completions come in the order of its posts, as all but SRD's do.
fn is_ordered(connection: &Connection) -> bool {
    connection.kind == Kind::KERNEL_QP || connection.peer_qpn.is_some()
}

/// Tells the model what is outstanding on a queue pair, and whether it has been left dead.
fn look(model: &mut Model, qp: &mut Qp, opcodes: &Opcodes) {
    let (life, now) = (&model.lives[qp.slot], model.now);
    let sends: &mut Sends = &mut qp.work.sends;
    if is_ordered(&life.subject.get()) {
        // A send that a much later one has overtaken is done, and its completion was missed.
        model.coverage.evicted +=
            sends.drop_older(life.last_done.0.saturating_sub(MAX_TRACING_DELAY));
    }
    let (overdue, earlier) = qp
        .work
        .overdue
        .map_or((None, 0), |(post, count)| (Some(post), count));
    let oldest = overdue.or(sends.oldest().copied()).filter(|_| !qp.closing);
    let waiting = oldest.map(|post| Waiting {
        count: earlier + sends.len() as u64,
        age_ns: now - post.time,
        at_least: false,
        request: opcodes.describe(qp.traced, &post.request),
    });
    let symptom = oldest.map(|post| symptom(life, &post, ""));
    let (last_received, has_path) = (life.last_received, life.subject.get().path.mtu.is_some());
    model.lives[qp.slot].messages.outstanding = oldest.map(|post| post.time);
    if let Some((anomaly, post)) = model.outstanding(qp.slot, waiting).zip(oldest) {
        let mut due = sends.ahead_of(post).chain([&post]);
        anomaly.attach(Late {
            needs_receive: due.any(|post| needs_receive(post.request.opcode)),
            symptom,
            answered: last_received > post.time,
            doubtful: overdue.is_some(),
        });
    }

    let dead = qp
        .sampled
        .as_ref()
        .filter(|(state, _)| state == "ERR" && !qp.closing);
    let age = dead.map(|(_, since)| model.host.latest_sample.saturating_sub(*since));
    // An iWARP QP enters that state on any close, and one that was not followed may have been closed.
    match age.filter(|&age| (has_path && qp.created.0) || age >= model.settings.stall_after) {
        Some(age) => {
            let text = || "The QP is in the error state.".into();
            model
                .notice(qp.slot, (Test::ConnectionEnded, ""), age, text)
                .ongoing = true;
        }
        None if qp.sampled.is_some() && model.anomalies.len() > 0 => {
            model
                .anomalies
                .close(&model.lives[qp.slot].subject, Test::ConnectionEnded, None);
        }
        None => {}
    }
}
