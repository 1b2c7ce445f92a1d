// SPDX-License-Identifier: GPL-2.0

//! The sums that the tracer gives for a queue pair that is too fast for single events.
//!
//! A post is counted by its own event or by a sum, and so is a completion, but never by both.

use super::events::SummedSend;
use super::events::{SummedBytes, SummedDone, SummedLatency, SummedMessages, SummedRefusals};
use super::qps::{Key, Qp};
use super::sends::{Post, Request};
use super::troubles::Late;
use super::work::Verbs;
use crate::decode::Provider;
use crate::model::Model;

/// The summed sends that are outstanding on a queue pair.
#[derive(Clone, Copy)]
pub struct Wait {
    /// The oldest that is due a completion.
    pub oldest: Post,
    pub count: u64,
    /// Whether that send, or an unsignalled one ahead of it, uses a receive of the peer's.
    pub needs_receive: bool,
}

fn post(event: &SummedSend, now: u64) -> Post {
    Post {
        seq: event.seq,
        time: now.saturating_sub(event.age_ns),
        request: Request {
            wr_id: event.wr_id,
            opcode: event.opcode,
            bytes: event.msg_len,
        },
        target: event.rkey.zip(event.remote_addr),
    }
}

impl Verbs {
    fn summed(&mut self, model: &mut Model, device: &[u8], qpn: u32) -> Option<(Key, &mut Qp)> {
        self.qps.at_work(model, device, qpn, Provider::Tracer)
    }

    pub(super) fn summed_posts(&mut self, model: &mut Model, event: SummedBytes) {
        if let Some((key, qp)) = self.summed(model, event.dev_name, event.lqpn) {
            if qp.count_posts(model, event.count.unwrap_or(0).into(), event.bytes) {
                self.compare_psns(model, key);
            }
        }
    }

    pub(super) fn summed_messages(&mut self, model: &mut Model, event: SummedMessages) {
        if let Some((_, qp)) = self.summed(model, event.dev_name, event.lqpn) {
            let messages = &mut model.lives[qp.slot].messages;
            let count = messages.count_of_sum(event.count);
            messages.post(event.seq, count, model.now);
            qp.work.messages += count;
        }
    }

    pub(super) fn summed_receives(&mut self, model: &mut Model, event: SummedBytes) {
        if let Some((_, qp)) = self.summed(model, event.dev_name, event.lqpn) {
            let life = &mut model.lives[qp.slot];
            let count = life.messages.count_of_sum(event.count);
            life.count_receives(count, event.bytes, model.now);
        }
    }

    pub(super) fn summed_refusals(&mut self, model: &mut Model, event: SummedRefusals) {
        if let Some((_, qp)) = self.summed(model, event.dev_name, event.lqpn) {
            model.lives[qp.slot].recent.errors += u64::from(event.count);
            qp.work.refused = true;
        }
    }

    pub(super) fn summed_done(&mut self, model: &mut Model, event: SummedDone) {
        if let Some((_, qp)) = self.summed(model, event.dev_name, event.lqpn) {
            let unsignalled = qp.work.sends.overtake(event.seq);
            qp.work.overdue = None;
            qp.count_successes(model, u64::from(event.count) + unsignalled, event.seq);
            model.lives[qp.slot].last_done = (model.now.saturating_sub(event.lat_ns), model.now);
        }
    }

    pub(super) fn summed_latency(&mut self, model: &mut Model, event: SummedLatency) {
        let (count, found) = (
            event.count.into(),
            self.summed(model, event.dev_name, event.lqpn),
        );
        let Some((slot, mean)) = found
            .map(|(_, qp)| qp.slot)
            .zip(event.sum_ns.checked_div(count))
        else {
            return;
        };
        if let Some(anomaly) = model.took(slot, mean, true, || "summed send".into()) {
            self.troubles.lates.entry(anomaly, || Late {
                needs_receive: false,
                request: None,
                answered: false,
                spans_gap: false,
            });
        }
        let life = &mut model.lives[slot];
        life.recent.latency.record_many(count, event.sum_ns);
        (model.timeline).operations(model.now, &life.subject, mean, count);
    }

    /// Its post has been counted, so this only gives its request to the `complete` that follows.
    pub(super) fn summed_send(&mut self, model: &mut Model, event: SummedSend) {
        if let Some((_, qp)) = self.summed(model, event.dev_name, event.lqpn) {
            if event.completes == Some(1) {
                qp.work.sends.post(post(&event, model.now), true);
                self.note_post(model);
            }
        }
    }

    /// This may come after the queue pair's end, so it begins a life only for a send whose post no
    /// event has counted.
    pub(super) fn summed_wait(&mut self, model: &mut Model, event: SummedSend) {
        let wait = event.count.filter(|&count| count > 0).map(|count| Wait {
            oldest: post(&event, model.now),
            count: count.into(),
            needs_receive: event.needs_receive == Some(1),
        });
        let key = self
            .qps
            .device(event.dev_name)
            .map(|device| (device, event.lqpn));
        if event.inherited == Some(1) || key.is_some_and(|key| self.qps.all.contains_key(&key)) {
            if let Some((_, qp)) = self.summed(model, event.dev_name, event.lqpn) {
                qp.work.summed = wait;
            }
        }
    }
}
