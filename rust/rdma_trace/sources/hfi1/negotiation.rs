// SPDX-License-Identifier: GPL-2.0

//! Follows each queue pair's negotiations through the driver, and reports how they end.

use super::{
    attempt::{Attempt, End},
    driver::{self, Qp},
    events::{rs_hfi1_opfn_result, OpfnResult, Outcome, Role},
    word::Word,
};
use crate::{
    hooks::{now, view::View, Counter, Hooks, Sensor, Stats, Table},
    params,
};
use kernel::{fmt, prelude::*};

static EVICTED: Counter = Counter::new();

/// The attempts in progress. A queue pair can be in both roles at once.
pub(super) struct Negotiations(Table<(usize, u8), Attempt>);

fn report(qp: &Qp, role: Role, end: End) {
    rs_hfi1_opfn_result(|| OpfnResult {
        dev: qp.adapter().name(),
        qpn: qp.number(),
        role,
        capcode: end.capcode,
        outcome: end.outcome,
        duration_ns: end.since.map_or(0, |since| now().saturating_sub(since)),
        differs: end.differs,
        unconfigured: end.unconfigured,
        error: end.error,
    });
}

impl Negotiations {
    fn update<R>(&self, qp: &Qp, role: Role, f: impl FnOnce(&mut Option<Attempt>) -> R) -> R {
        self.0.update((qp.address(), role.to_raw()), f)
    }

    /// Takes a step that may end the attempt. A step reads `curr` itself, under the table's lock,
    /// so that the value is no older than the state.
    fn step(&self, qp: &Qp, role: Role, f: impl FnOnce(&mut Option<Attempt>) -> Option<End>) {
        if let Some(end) = self.update(qp, role, f) {
            report(qp, role, end);
        }
    }

    fn requesting(&self, qp: &Qp, capcode: u8, _word: u64) {
        let attempt = Attempt::sent(capcode, now());
        self.update(qp, Role::Requester, |state| *state = Some(attempt));
    }

    fn post_failed(&self, qp: Option<&Qp>, _text: &CStr, error: u64) {
        if let Some(qp) = qp {
            self.step(qp, Role::Requester, |state| {
                Attempt::post_failed(state, error as i32)
            });
        }
    }

    fn resending(&self, qp: &Qp) {
        if qp.is_out_of_retries() {
            self.update(qp, Role::Requester, |state| {
                Attempt::ran_out_of_retries(state, qp.current());
            });
        }
    }

    fn replied(&self, qp: &Qp, capcode: u8, word: u64) {
        self.step(qp, Role::Requester, |state| {
            Attempt::replied(state, qp.current(), capcode, Word(word))
        });
    }

    fn responding(&self, qp: &Qp, capcode: u8, word: u64) {
        if driver::is_known(capcode) {
            let attempt = Attempt::received(capcode, Word(word), now());
            self.update(qp, Role::Responder, |state| *state = Some(attempt));
        } else {
            report(qp, Role::Responder, End::new(capcode, Outcome::Declined));
        }
    }

    /// Its tracepoints fire before the peer's word is traced, and again when it has been acted on.
    fn settled(&self, qp: &Qp, role: Role) {
        let (local, kept) = (qp.local_params().into(), qp.has_remote_params());
        self.step(qp, role, |state| Attempt::settled(state, local, kept));
    }

    fn reset(&self, qp: &Qp) {
        self.step(qp, Role::Requester, |state| {
            Attempt::reset(state, qp.current())
        });
    }
}

impl Sensor for Negotiations {
    fn wanted() -> bool {
        rs_hfi1_opfn_result::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Table::new(params::max_negotiations(), &EVICTED).map(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::hfi1_opfn_data_conn_request(Self::requesting))?;
        hooks.add(driver::hfi1_msg_opfn_conn_request(Self::post_failed))?;
        hooks.add(driver::hfi1_opfn_state_sched_conn_request(
            |this: &Self, qp| this.update(qp, Role::Requester, Attempt::scheduled),
        ))?;
        hooks.add(driver::hfi1_sender_restart_rc(Self::resending))?;
        hooks.add(driver::hfi1_opfn_data_conn_reply(Self::replied))?;
        hooks.add(driver::hfi1_opfn_state_conn_reply(|this: &Self, qp| {
            this.settled(qp, Role::Requester);
        }))?;
        hooks.add(driver::hfi1_opfn_data_conn_response(Self::responding))?;
        hooks.add(driver::hfi1_opfn_state_conn_response(|this: &Self, qp| {
            this.settled(qp, Role::Responder);
        }))?;
        hooks.add(driver::hfi1_opfn_state_conn_error(Self::reset))
    }

    fn stats(state: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("negotiations_open", state.map_or(0, |this| this.0.len()))?;
        stats.put("negotiations_evicted", EVICTED.get())
    }
}
