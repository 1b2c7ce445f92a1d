// SPDX-License-Identifier: GPL-2.0

//! Posts to send queues, completions, and the two joined. One sensor has them all, so that a poll
//! meets one return probe.

use super::{
    driver::{self, hash_wr_id, Device, OnPoll, OnPost},
    events::{
        rs_verbs_complete, rs_verbs_poll_cq, rs_verbs_post_err, rs_verbs_post_send, Complete,
        PostErr, PostSend,
    },
    pending::{Counters, Join, Pending, Polled, Sent},
    polls,
    stash::{self, Post, Stash},
    work::{Completion, Refusal, Request, Route},
};
use crate::{
    hooks::{function::Call, now, view::View, Counter, Hooks, Sensor, Stats},
    params,
};
use kernel::{fmt, prelude::*, str::BStr};

static COUNTERS: Counters = Counters::new();
static UNMATCHED: Counter = Counter::new();
static UNFOLLOWED: Counter = Counter::new();

pub(super) struct Sends {
    stash: Stash,
    pending: Pending,
}

/// A post that has not returned.
#[derive(Clone, Copy)]
pub(super) struct SendPost {
    post: Post,
    route: Route,
    first_seq: u64,
}

fn report_completion(dev_name: &BStr, sent: &Sent, polled: Polled) {
    rs_verbs_complete(|| Complete {
        dev_name,
        wr_id: hash_wr_id(polled.wr_id),
        lqpn: sent.lqpn,
        opcode: sent.opcode,
        msg_len: sent.msg_len,
        status: polled.status,
        lat_ns: polled.time.saturating_sub(sent.posted),
        seq: sent.seq,
    });
}

impl Sends {
    fn complete(&self, device: Device, route: Route, polled: Polled) {
        match self.pending.complete(route, polled) {
            Join::Joined(sent) => report_completion(device.name().get(), &sent, polled),
            // One that failed may be a receive.
            Join::Unmatched if !polled.failed() => UNMATCHED.add(1),
            Join::Unmatched | Join::Held => {}
        }
    }

    fn accept(&self, dev_name: &BStr, qp: usize, seq: u64, request: &Request) {
        let accepted = self.pending.accept(qp, seq);
        let (seq, signalled) = match &accepted {
            Some(accepted) => (seq, accepted.signalled),
            None => {
                UNFOLLOWED.add(1);
                (u64::MAX, request.flagged())
            }
        };
        rs_verbs_post_send(|| PostSend {
            dev_name,
            wr_id: hash_wr_id(request.wr_id),
            num_sge: request.num_sge,
            lqpn: request.number,
            rqpn: request.rqpn,
            send_flags: request.send_flags,
            msg_len: request.msg_len,
            opcode: request.opcode,
            sl: u8::MAX,
            t_class: u8::MAX,
            seq,
            signaled: signalled.into(),
        });
        if let Some((sent, polled)) = accepted.and_then(|accepted| accepted.completed) {
            report_completion(dev_name, &sent, polled);
        }
    }
}

impl OnPost for Sends {
    type Carried = SendPost;

    fn posting(
        &self,
        route: Route,
        requests: impl Iterator<Item = Request>,
        call: Call,
    ) -> SendPost {
        let mut post = Post::default();
        let requests = requests.inspect(|&request| self.stash.push(call, &mut post, request));
        let first_seq = self.pending.post(route, requests, now());
        SendPost {
            post,
            route,
            first_seq,
        }
    }

    fn posted(&self, device: Device, carried: SendPost, refusal: Option<Refusal>, call: Call) {
        let (post, route) = (&carried.post, carried.route);
        let seq = |index: u32| carried.first_seq.wrapping_add(index.into());
        let withdraw = |index| {
            if let Some(polled) = self.pending.refuse(route.qp, seq(index)) {
                self.complete(device, route, polled);
            }
        };
        let name = device.name();
        let accepted = self.stash.accepted(call, post, refusal);
        for index in 0..accepted {
            match self.stash.take(call, post, index) {
                Some(request) => self.accept(name.get(), route.qp, seq(index), &request),
                // It gives no `post_send`, and so must give no `complete`.
                None => withdraw(index),
            }
        }
        let Some(refusal) = refusal else {
            return;
        };
        for index in (accepted..post.count).rev() {
            withdraw(index);
            let request = self.stash.take(call, post, index);
            if let Some(request) = request.filter(|_| index == accepted) {
                rs_verbs_post_err(|| PostErr {
                    dev_name: name.get(),
                    wr_id: hash_wr_id(request.wr_id),
                    lqpn: request.number,
                    opcode: request.opcode,
                    error: refusal.errno,
                });
            }
        }
    }
}

impl OnPoll for Sends {
    fn polled(&self, device: Device, wc: &Completion) {
        if rs_verbs_poll_cq::enabled() {
            polls::report(device, wc, rs_verbs_poll_cq::emit);
        }
        if !wc.received() {
            let polled = Polled {
                wr_id: wc.wr_id,
                time: now(),
                status: wc.status as u8,
            };
            self.complete(device, wc.route, polled);
        }
    }
}

impl Sensor for Sends {
    fn wanted() -> bool {
        rs_verbs_post_send::wanted()
            || rs_verbs_complete::wanted()
            || rs_verbs_post_err::wanted()
            || rs_verbs_poll_cq::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Stash::new(params::max_verbs_posting(), &stash::EVICTED).and_then(|stash| {
            let (queues, sends) = (params::max_verbs_qps(), params::max_verbs_sends());
            let pending = Pending::new(queues, sends, &COUNTERS)?;
            Ok(Self { stash, pending })
        })
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::qp_created(|this: &Self, route, signals_all| {
            this.pending.create(route, signals_all, now())
        }))?;
        hooks.add(driver::qp_reset(|this: &Self, qp| this.pending.reset(qp)))?;
        hooks.add(driver::ib_destroy_qp_user(|this: &Self, qp| {
            if !qp.is_busy() {
                this.pending.destroy(qp.address())
            }
        }))?;
        driver::on_each_provider(hooks, |group, provider| {
            driver::polls(group, provider)?;
            driver::sends(group, provider)
        })
    }

    fn stats(state: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("requests_evicted", stash::EVICTED.get())?;
        stats.put("chains_truncated", driver::TRUNCATED.get())?;
        stats.put("sends_open", state.map_or(0, |this| this.pending.settle()))?;
        stats.put("sends_retired", COUNTERS.retired.get())?;
        stats.put("sends_evicted", COUNTERS.evicted.get())?;
        stats.put("sends_dropped", COUNTERS.dropped.get())?;
        stats.put("sends_unfollowed", UNFOLLOWED.get())?;
        stats.put("completions_unmatched", UNMATCHED.get())
    }
}
