// SPDX-License-Identifier: GPL-2.0

//! Sends, joined to their completions.

use super::{
    driver::{self, disguise, Device},
    events::{rs_verbs_complete, Complete},
    pending::{Counters, Pending, Tickets},
    work::{Completion, OnPoll, OnPost, Refusal, Request, Route},
};
use crate::{
    hooks::{function::Call, now, view::View, Counter, Hooks, Sensor, Stats},
    params,
};
use kernel::{fmt, prelude::*};

static COUNTERS: Counters = Counters::new();
static UNMATCHED: Counter = Counter::new();

pub(super) struct Latency(Pending);

impl OnPost for Latency {
    type Carried = (usize, Tickets);

    fn posting(
        &self,
        route: Route,
        requests: impl ExactSizeIterator<Item = Request>,
        _: Call,
    ) -> Option<Self::Carried> {
        Some((route.qp, self.0.post(route, requests, now())))
    }

    fn posted(&self, _: Device, (qp, given): Self::Carried, refusal: Option<Refusal>, _: Call) {
        if let Some(refusal) = refusal {
            self.0.withdraw(qp, given, refusal.bad_wr);
        }
    }
}

impl OnPoll for Latency {
    fn polled(&self, device: Device, wc: &Completion) {
        if wc.received() {
            return;
        }
        let now = now();
        let Some(sent) = self.0.complete(wc.route, wc.wr_id, wc.failed()) else {
            // One that failed may be a receive.
            if !wc.failed() {
                UNMATCHED.add(1);
            }
            return;
        };
        let name = device.name();
        rs_verbs_complete(|| Complete {
            dev_name: name.get(),
            wr_id: disguise(wc.wr_id),
            lqpn: wc.lqpn,
            opcode: sent.opcode,
            msg_len: sent.msg_len,
            status: wc.status as u8,
            lat_ns: now.saturating_sub(sent.posted),
        });
    }
}

impl Sensor for Latency {
    fn wanted() -> bool {
        rs_verbs_complete::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Pending::new(
            params::max_verbs_qps(),
            params::max_verbs_sends(),
            &COUNTERS,
        )
        .map(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::ib_destroy_qp_user(|this: &Self, qp| {
            this.0.forget(qp.address())
        }))?;
        driver::on_each_provider(hooks, |group, provider| {
            driver::polls(group, provider)?;
            driver::sends(group, provider)
        })
    }

    fn stats(state: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("sends_open", state.map_or(0, |this| this.0.len()))?;
        stats.put("sends_retired", COUNTERS.retired.get())?;
        stats.put("sends_evicted", COUNTERS.evicted.get())?;
        stats.put("sends_dropped", COUNTERS.dropped.get())?;
        stats.put("completions_unmatched", UNMATCHED.get())
    }
}
