// SPDX-License-Identifier: GPL-2.0

//! Follows requests from their posts to their completions, and notices those that go wrong.

use super::events::{AsyncEvent, Complete, Lost, PollCq, PostErr, PostSend};
use super::qps::{kind_of, Key, Qp, Qps};
use super::queries::Answer;
use super::sends::{Post, Request, Sends};
use super::standstill::Standstills;
use super::troubles::{FailedSend, Failure, Late, Refused, Troubles};
use super::visibility;
use crate::abi::{self, needs_receive, FLUSHED, OPCODES, RNR_RETRY_EXC_ERR, SUCCESS};
use crate::cause::Cause;
use crate::decode::Provider;
use crate::diagnosis::{ends, memory, FailedRequest};
use crate::model::{Access, Details, Life, Region, Right};
use crate::model::{AnomalyKind, Connection, Kind, Model, Severity, Waiting, Waits};
use crate::units::{self, errno, SECOND};
use foldhash::HashMap;
use rdma_trace_host::sample::Sample;
use std::net::IpAddr;

/// The outstanding sends that are kept, for all queue pairs together.
const MAX_POSTS: usize = 1 << 19;
/// No thread holds a completion that it has polled for longer than this before tracing it.
const MAX_TRACING_DELAY: u64 = SECOND;
/// `IB_SEND_SIGNALED`.
const SIGNALED: u32 = 1 << 1;
/// `IB_WC_RECV` and `IB_WC_RECV_RDMA_WITH_IMM`, and the two tag-matching receives of libibverbs.
const RECEIVES: [u8; 4] = [128, 129, 133, 134];

/// How long a program may take from closing its queue pairs to its exit.
const CLEAN_UP: u64 = 5 * SECOND;

/// A queue pair that was closed while it may have waited for an answer. That was no hang if its
/// program then exits with the status 0.
pub struct Unanswered {
    pub pid: Option<u32>,
    closed: u64,
    pub caveat: String,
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
    pub(super) troubles: Troubles,
    pub(super) unanswered: Vec<Unanswered>,
    /// The latest wait for each CQ since the last look, by device, process and handle.
    pub(super) waits: HashMap<(u32, u32, u32), (Waits, u64)>,
    /// Where each device's latest address handle leads: its source, its destination and its hop limit.
    pub(super) destinations: HashMap<u32, (IpAddr, IpAddr, Option<u8>)>,
    /// What the queries since the last sample have shown.
    pub(super) answers: HashMap<Key, Answer>,
}

/// What a single event and a sum both do to a queue pair's counts.
impl Qp {
    /// Takes accepted posts, and returns whether they are the first.
    #[inline]
    pub(super) fn count_posts(&mut self, model: &mut Model, count: u64, bytes: u64) -> bool {
        if std::mem::take(&mut self.work.refused) {
            model.survived(self.slot, AnomalyKind::CallFailed);
        }
        let life = &mut model.lives[self.slot];
        life.posts += count;
        life.recent.bytes = life.recent.bytes.saturating_add(bytes);
        std::mem::replace(&mut self.work.last_post, model.now) == 0
    }

    /// Takes sends that have succeeded, up to the one numbered `seq`.
    #[inline]
    pub(super) fn count_successes(&mut self, model: &mut Model, count: u64, seq: u64) {
        if std::mem::take(&mut self.work.failed) {
            model.survived(self.slot, AnomalyKind::RequestFailed);
        }
        let life = &mut model.lives[self.slot];
        life.recent.ops += count;
        life.messages.complete(seq);
    }
}

impl Life {
    #[inline]
    pub(super) fn count_receives(&mut self, count: u64, bytes: u64, now: u64) {
        self.last_received = now;
        self.messages.polled = (self.messages.polled.0 + count, now);
        self.recent.receives += count;
        self.recent.bytes = self.recent.bytes.saturating_add(bytes);
        self.recent.received_bytes = self.recent.received_bytes.saturating_add(bytes);
    }
}

impl Verbs {
    /// Keeps the outstanding sends within their bound. Call it for each that is added.
    #[inline]
    pub(super) fn note_post(&mut self, model: &mut Model) {
        self.posts += 1;
        if self.posts > 2 * MAX_POSTS {
            self.bound_posts(model);
        }
    }

    #[inline]
    pub(super) fn posted(&mut self, model: &mut Model, event: PostSend) {
        self.note_post(model);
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
        work.messages += u64::from(needs_receive(opcode));
        let is_first = qp.count_posts(model, 1, event.msg_len.into());
        let life = &mut model.lives[qp.slot];
        if let Some(seq) = event.seq.filter(|_| needs_receive(opcode)) {
            life.messages.post(seq, 1, model.now);
        }
        life.recent.ops += u64::from(done);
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
    pub(super) fn compare_psns(&mut self, model: &mut Model, key: Key) -> Option<()> {
        let (own, (_, peer)) = (self.qps.all.get(&key)?, self.qps.peer(model, key)?);
        let cause = ends::psn_mismatch(
            &model.lives[own.slot].subject.get(),
            &model.lives[peer.slot].subject.get(),
        )?;
        let text = || {
            "The other end drops what this QP sends, and may acknowledge it all the same.".into()
        };
        self.troubles.mismatches.set(
            model.notice(own.slot, (AnomalyKind::Mismatch, ""), 0, text),
            cause,
        );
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
        work.summed
            .take_if(|wait| Some(wait.oldest.seq) == event.seq);
        let opcodes = &self.opcodes;
        let describe = || opcodes.describe(Some(provider), &request);
        // An unsignalled send completes only if it fails, which says nothing of its age.
        if succeeded {
            let answered = model.lives[slot].last_received.saturating_add(latency) > model.now;
            let posted = model.now.saturating_sub(latency);
            let waited = latency + (posted - work.retries.take(request.wr_id, posted));
            if let Some(anomaly) = model.took(slot, waited, true, describe) {
                self.troubles.lates.entry(anomaly, || Late {
                    needs_receive: needs_receive(request.opcode) || retired.unsignalled > 0,
                    request: None,
                    answered,
                    spans_gap: false,
                });
            }
            qp.count_successes(model, 1 + retired.unsignalled, event.seq.unwrap_or(0));
            let name = || opcodes.name(Some(provider), request.opcode);
            return model.succeeded(slot, latency, request.bytes.into(), name);
        }
        // ib_drain_sq() posts an empty write to a queue pair that it has just closed.
        qp.closing |= provider == Provider::Module
            && (request.opcode, request.bytes) == (0, 0)
            && event.status == FLUSHED;
        let description = (event.status != FLUSHED || !qp.closing).then(describe);
        let post = retired.post.unwrap_or(Post {
            time: model.now.saturating_sub(latency),
            request,
            ..Post::default()
        });
        let request = failed_request(&model.lives[slot], &post, Some(event.status));
        let send = description.map(|description| FailedSend {
            request,
            description,
            latency,
            refusal: self.refusal(model, key, &request),
        });
        let failure = Failure {
            status: event.status,
            wr_id: event.wr_id,
            send,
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
                model.add_caveat(caveat);
            }
        }
        model.lives[slot].count_receives(1, received.unwrap_or(0).into(), model.now);
    }

    /// Why the peer refused a request, if that can be told from it or from this host's state.
    fn refusal(&self, model: &Model, key: Key, request: &FailedRequest) -> Option<Cause> {
        let by_peer = self.qps.peer(model, key).and_then(|(_, qp)| {
            let peer = model.lives[qp.slot].subject.get();
            memory::refusal(
                request,
                &peer.attributes,
                &model.regions,
                (request.posted, model.now),
            )
        });
        by_peer.or_else(|| memory::misaligned(request))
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
        let (kind, wanted) = if failure.status == FLUSHED {
            let count = qp.work.flushes.count(from_complete);
            life.recent.flushes += count;
            model.anomalies.amend(&life.subject, |anomaly| {
                self.troubles
                    .failures
                    .get_mut(anomaly)
                    .into_iter()
                    .for_each(|first| first.flushed += count);
            });
            (
                AnomalyKind::Flushed,
                !may_be_closing && (from_complete || keeps_receives),
            )
        } else {
            if qp.work.errors.count(from_complete) > 0 {
                life.recent.errors += 1;
                model.mark(slot, 0, Some(Severity::Error), || status.into());
            }
            (AnomalyKind::RequestFailed, true)
        };
        qp.work.failed = true;
        // Some transports go on after a receiver was not ready. After any other error the rest is
        // flushed, whether or not the owner polls for that.
        if from_complete && failure.status != RNR_RETRY_EXC_ERR {
            qp.work.sends.abandon();
            qp.work.summed = None;
        }
        if !wanted {
            return;
        }
        let age = failure
            .send
            .as_ref()
            .filter(|_| kind == AnomalyKind::RequestFailed)
            .map_or(0, |send| send.latency);
        let text = || format!("A work request completed with {}.", status);
        let anomaly = model.notice(
            slot,
            (kind, status),
            age.min(model.settings.stall_after),
            text,
        );
        match self.troubles.failures.get_mut(anomaly) {
            None => self.troubles.failures.set(anomaly, failure),
            Some(first)
                if first.wr_id == failure.wr_id
                    || (kind == AnomalyKind::Flushed && from_complete) =>
            {
                first.vendor_err = first.vendor_err.max(failure.vendor_err);
                first.send = first.send.take().or(failure.send);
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
        if event.opcode.is_some() && event.error.unsigned_abs() == abi::errnos::ENOMEM as u64 {
            qp.work.retries.refuse(event.wr_id, model.now);
        }
        let cause = format!("errno {}", event.error.unsigned_abs());
        let text = || format!("A post was refused: {}.", errno(event.error));
        let state = model.lives[qp.slot].subject.get().attributes.state;
        let anomaly = model.notice(qp.slot, (AnomalyKind::CallFailed, &cause), 0, text);
        self.troubles.refusals.entry(anomaly, || Refused {
            error: event.error,
            opcode: event.opcode,
            state,
            cause: qp.work.refusal.take(),
        });
        if anomaly.count == 1 {
            model.mark(qp.slot, 0, Some(Severity::Warning), || {
                format!("a post was refused: {}", errno(event.error))
            });
        }
    }

    pub(super) fn reported(&mut self, model: &mut Model, event: AsyncEvent) {
        let (code, text) = abi::event(event.event);
        let Some(qpn) = event.lqpn.filter(|_| !text.is_empty()) else {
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
        let anomaly = model.notice(qp.slot, (AnomalyKind::DeviceEvent, code), 0, || {
            format!("{text}.")
        });
        if anomaly.count == 1 {
            model.lives[qp.slot].recent.errors += 1;
            model.mark(qp.slot, 0, Some(Severity::Error), || code.into());
        }
    }

    pub(super) fn lost(&mut self, model: &mut Model, event: Lost) {
        model.coverage.lost = model.coverage.lost.saturating_add(event.count);
        self.forget(model, model.now);
    }

    /// Notices what a queue pair was still waiting for, as its owner gives it up.
    pub(super) fn last_look(&mut self, model: &mut Model, key: Key, how: &'static str) {
        if let Some(qp) = self.qps.all.get_mut(&key) {
            model.lives[qp.slot]
                .subject
                .edit()
                .attributes
                .close(model.now, how);
            look(model, qp, &self.opcodes, &mut self.troubles.lates);
        }
        self.add_unseen_caveats(model, key);
        self.examine_datagrams(model, key);
    }

    fn add_unseen_caveats(&mut self, model: &mut Model, key: Key) {
        if let Some(caveat) =
            visibility::untraced(&self.qps, model, key).filter(|_| self.traces_work)
        {
            model.add_caveat(caveat);
        }
        if let Some(caveat) = visibility::awaited_answer(&self.qps, model, key, false) {
            let pid = model.lives[self.qps.all[&key].slot].subject.get().pid;
            self.unanswered.push(Unanswered {
                pid,
                closed: model.now,
                caveat,
            });
        }
    }

    pub(super) fn take_sample(&mut self, model: &mut Model, sample: &Sample) {
        for key in self.qps.sample(model, sample) {
            self.add_unseen_caveats(model, key);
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
        let senders = self
            .qps
            .all
            .keys()
            .filter(|key| self.destinations.contains_key(&key.0));
        for key in Vec::from_iter(senders.copied()) {
            self.examine_datagrams(model, key);
        }
        for (&(device, _), qp) in &mut self.qps.all {
            look(model, qp, &self.opcodes, &mut self.troubles.lates);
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
        let old = self
            .unanswered
            .partition_point(|own| own.closed + CLEAN_UP < model.now);
        self.unanswered
            .drain(..old)
            .for_each(|own| model.add_caveat(own.caveat));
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
            qp.created.by_module = false;
            model.lives[qp.slot].messages.lose(model.now);
        }
        self.waits.clear();
    }
}

fn failed_request(life: &Life, post: &Post, status: Option<u64>) -> FailedRequest {
    let (Request { opcode, bytes, .. }, last_success) =
        (post.request, life.last_done.1.max(life.last_received));
    let target = post.target.zip(Right::needed_by(opcode));
    FailedRequest {
        status,
        wr_id: post.request.wr_id,
        opcode,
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
fn look(model: &mut Model, qp: &mut Qp, opcodes: &Opcodes, lates: &mut Details<Late>) {
    let (life, now) = (&model.lives[qp.slot], model.now);
    let sends: &mut Sends = &mut qp.work.sends;
    if is_ordered(&life.subject.get()) {
        // A send that a much later one has overtaken is done, and its completion was missed.
        let overtaken = life.last_done.0.saturating_sub(MAX_TRACING_DELAY);
        let summed = qp.work.summed.take_if(|wait| wait.oldest.time < overtaken);
        model.coverage.evicted += sends.drop_older(overtaken) + u64::from(summed.is_some());
    }
    let (overdue, earlier) = qp
        .work
        .overdue
        .map_or((None, 0), |(post, count)| (Some(post), count));
    let summed = qp.work.summed;
    let candidates = [
        overdue.or(sends.oldest().copied()),
        summed.map(|wait| wait.oldest),
    ];
    let oldest = candidates.into_iter().flatten().min_by_key(|post| post.seq);
    let oldest = oldest.filter(|_| !qp.closing);
    let waiting = oldest.map(|post| Waiting {
        count: earlier + sends.len() as u64 + summed.map_or(0, |wait| wait.count),
        age_ns: now - post.time,
        at_least: false,
        request: opcodes.describe(qp.traced, &post.request),
    });
    let request = oldest.map(|post| failed_request(life, &post, None));
    let (last_received, has_path) = (life.last_received, life.subject.get().path.mtu.is_some());
    model.lives[qp.slot].messages.outstanding = oldest.map(|post| post.time);
    if let Some((anomaly, post)) = model.outstanding(qp.slot, waiting).zip(oldest) {
        let mut due = sends.ahead_of(post).chain([&post]);
        lates.set(
            anomaly,
            Late {
                needs_receive: due.any(|post| needs_receive(post.request.opcode))
                    || summed.is_some_and(|wait| wait.oldest.seq == post.seq && wait.needs_receive),
                request,
                answered: last_received > post.time,
                spans_gap: overdue.is_some(),
            },
        );
    }

    let dead = qp
        .sampled
        .as_ref()
        .filter(|(state, _)| state == "ERR" && !qp.closing);
    let age = dead.map(|(_, since)| model.host.latest_sample.saturating_sub(*since));
    // An iWARP QP enters that state on any close, and one that was not followed may have been closed.
    match age.filter(|&age| (has_path && qp.created.by_module) || age >= model.settings.stall_after)
    {
        Some(age) => {
            let text = || "The QP is in the error state.".into();
            model
                .notice(qp.slot, (AnomalyKind::ConnectionEnded, ""), age, text)
                .ongoing = true;
        }
        None if qp.sampled.is_some() && model.anomalies.len() > 0 => {
            model.anomalies.close(
                &model.lives[qp.slot].subject,
                AnomalyKind::ConnectionEnded,
                None,
            );
        }
        None => {}
    }
}
