// SPDX-License-Identifier: GPL-2.0

//! Broken connections, and the MRs that are lost with them.

use super::{
    driver::{self, AnyLocked, Completion, Locked, Mr, Transport},
    events::{
        rs_xprtrdma_failure, rs_xprtrdma_recover_mr, rs_xprtrdma_recovery, Cause, Failure,
        RecoverMr, Recovery,
    },
    outage::{Connection, Fault},
};
use crate::{
    hooks::{now, view::View, Counter, Hooks, Sensor, Stats, Table},
    params,
};
use kernel::{
    fmt,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

static EVICTED: Counter = Counter::new();

pub(super) struct Recoveries {
    /// The transports that are not healthy.
    table: Table<usize, Connection>,
    /// How many those are, with any that were evicted. While it is 0, an RPC takes no lock here.
    count: Atomic<i32>,
}

/// Why a connection is gone, when no completion and no post has failed.
fn lost(locked: &Locked) -> Fault {
    locked.cm_event().map_or(Fault::FORCED, |status| Fault {
        cause: Cause::CmEvent,
        status,
    })
}

impl Recoveries {
    fn update<R>(&self, transport: &Transport, f: impl FnOnce(&mut Option<Connection>) -> R) -> R {
        self.table.update(transport.address(), |state| {
            let before = i32::from(state.is_some());
            let result = f(state);
            self.count.add(i32::from(state.is_some()) - before, Relaxed);
            result
        })
    }

    /// A first connection that fails breaks nothing. Neither does the last disconnect, which comes
    /// after `xprt_destroy` and would leave state that nothing removes.
    fn step(&self, transport: &Transport, step: impl FnOnce(&mut Option<Connection>, u64)) {
        if transport.is_in_service() {
            let now = now();
            self.update(transport, |state| step(state, now));
        }
    }

    fn fail(&self, transport: Option<&Transport>, cause: Cause, status: i32) {
        if let Some(transport) = transport {
            self.step(transport, |state, now| {
                Connection::fail(state, Fault { cause, status }, now)
            });
        }
    }

    fn completion(cause: Cause) -> impl Fn(&Self, &Completion) + Copy {
        move |this, completion| {
            let Some(status) = completion.bad_status() else {
                return;
            };
            rs_xprtrdma_failure(|| Failure { cause, status });
            if let Some((transport, status)) = completion.failure() {
                this.fail(Some(transport), cause, status);
            }
        }
    }

    /// This is the last moment at which a connection manager's event can be the peer's doing: the
    /// disconnect that follows brings one of its own.
    fn closing(&self, any: &AnyLocked) {
        if let Some(locked) = any.rdma().filter(|locked| locked.has_endpoint()) {
            let fault = (locked.is_told_to_close() && locked.is_busy()).then(|| lost(locked));
            self.step(locked, |state, now| Connection::close(state, fault, now));
        }
    }

    fn disconnected(&self, transport: &Transport) {
        let busy = transport.is_busy();
        self.step(transport, |state, now| {
            Connection::disconnect(state, busy, now)
        });
    }

    fn unmapped(&self, mr: &Mr) {
        if self.count.load(Relaxed) == 0 {
            return;
        }
        let Some(transport) = mr.transport().filter(|_| mr.is_held_by_request()) else {
            return;
        };
        if let Some(cause) = self.update(transport, Connection::unmap) {
            transport.with_peer(|addr, port| {
                rs_xprtrdma_recover_mr(|| RecoverMr {
                    mr: mr.as_raw().cast(),
                    handle: mr.handle(),
                    length: mr.length(),
                    offset: mr.offset(),
                    r_xprt: transport.as_raw().cast(),
                    cause,
                    addr,
                    port,
                });
            });
        }
    }

    fn connected(&self, transport: &Transport, rc: i32) {
        if rc != 0 {
            self.fail(Some(transport), Cause::CmEvent, driver::cm_event(rc));
        } else if let Some(outage) = self.update(transport, Connection::connect) {
            transport.with_peer(|addr, port| {
                rs_xprtrdma_recovery(|| Recovery {
                    duration_ns: now().saturating_sub(outage.since),
                    cause: outage.fault.cause,
                    status: outage.fault.status,
                    mrs: outage.mrs,
                    addr,
                    port,
                });
            });
        }
    }
}

impl Sensor for Recoveries {
    fn wanted() -> bool {
        rs_xprtrdma_recover_mr::wanted()
            || rs_xprtrdma_recovery::wanted()
            || rs_xprtrdma_failure::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Table::new(params::max_transports(), &EVICTED).map(|table| Self {
            table,
            count: Atomic::new(0),
        })
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::xprtrdma_wc_send(Self::completion(Cause::WcSend)))?;
        hooks.add(driver::xprtrdma_wc_receive(Self::completion(
            Cause::WcReceive,
        )))?;
        hooks.add(driver::xprtrdma_wc_fastreg(Self::completion(
            Cause::WcFastreg,
        )))?;
        hooks.add(driver::xprtrdma_wc_li(Self::completion(Cause::WcLocalinv)))?;
        hooks.add(driver::xprtrdma_wc_li_wake(Self::completion(
            Cause::WcLocalinv,
        )))?;
        hooks.add(driver::xprtrdma_wc_li_done(Self::completion(
            Cause::WcLocalinv,
        )))?;
        hooks.add(driver::xprtrdma_post_send_err(
            |this: &Self, transport, errno| {
                this.fail(Some(transport), Cause::PostSend, errno);
            },
        ))?;
        hooks.add(driver::xprtrdma_post_linv_err(
            |this: &Self, request, errno| {
                this.fail(request.transport(), Cause::PostLinv, errno);
            },
        ))?;
        hooks.add(driver::xprtrdma_op_inject_dsc(|this: &Self, transport| {
            this.fail(Some(transport), Cause::ForcedDisconnect, 0);
        }))?;
        hooks.add(driver::xprtrdma_device_removal(|this: &Self, id| {
            this.fail(id.transport(), Cause::CmEvent, driver::DEVICE_REMOVAL);
        }))?;
        hooks.add(driver::xprt_disconnect_auto(Self::closing))?;
        hooks.add(driver::xprtrdma_disconnect(Self::disconnected))?;
        hooks.add(driver::xprtrdma_mr_unmap(Self::unmapped))?;
        hooks.add(driver::xprtrdma_connect(Self::connected))?;
        hooks.add(driver::xprt_destroy(|this: &Self, any| {
            any.rdma()
                .and_then(|transport| this.update(transport, Option::take));
        }))
    }

    fn stats(state: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("recoveries_open", state.map_or(0, |this| this.table.len()))?;
        stats.put("recoveries_evicted", EVICTED.get())
    }
}
