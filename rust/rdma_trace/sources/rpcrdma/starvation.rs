// SPDX-License-Identifier: GPL-2.0

//! Shortages of MRs: from the first request that finds none until new ones are made.

use super::{
    driver::{self, Transport},
    events::{rs_xprtrdma_starvation, Starvation},
};
use crate::{
    hooks::{now, view::View, Counter, Hooks, Sensor, Stats, Table},
    params,
};
use kernel::{fmt, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Shortage {
    since: u64,
    misses: u32,
}

impl Shortage {
    fn miss(state: &mut Option<Self>, now: u64) {
        let shortage = state.get_or_insert(Self {
            since: now,
            misses: 0,
        });
        shortage.misses = shortage.misses.saturating_add(1);
    }

    /// Returns the shortage that `count` new MRs end. The driver also makes MRs on each connect.
    fn refill(state: &mut Option<Self>, count: u32) -> Option<Self> {
        state.take_if(|_| count > 0)
    }
}

static EVICTED: Counter = Counter::new();

/// The transports that are short of MRs.
pub(super) struct Starvations(Table<usize, Shortage>);

impl Starvations {
    fn created(&self, transport: &Transport, created: u32) {
        if let Some(shortage) = self.0.update(transport.address(), |state| {
            Shortage::refill(state, created)
        }) {
            transport.with_peer(|addr, port| {
                rs_xprtrdma_starvation(|| Starvation {
                    wait_ns: now().saturating_sub(shortage.since),
                    misses: shortage.misses,
                    created,
                    addr,
                    port,
                });
            });
        }
    }
}

impl Sensor for Starvations {
    fn wanted() -> bool {
        rs_xprtrdma_starvation::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Table::new(params::max_transports(), &EVICTED).map(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::xprtrdma_createmrs(Self::created))?;
        hooks.add(driver::xprtrdma_nomrs_err(|this: &Self, transport| {
            let now = now();
            this.0
                .update(transport.address(), |state| Shortage::miss(state, now));
        }))?;
        hooks.add(driver::xprt_destroy(|this: &Self, any| {
            any.rdma()
                .and_then(|transport| this.0.remove(transport.address()));
        }))
    }

    fn stats(state: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("starvations_open", state.map_or(0, |this| this.0.len()))?;
        stats.put("starvations_evicted", EVICTED.get())
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_starvation)]
mod tests {
    use super::*;

    #[test]
    fn it_runs_from_the_first_miss_to_the_refill() {
        let mut state = None;
        Shortage::miss(&mut state, 10);
        Shortage::miss(&mut state, 20);
        assert_eq!(
            Shortage::refill(&mut state, 3),
            Some(Shortage {
                since: 10,
                misses: 2
            })
        );
        assert_eq!(state, None);
    }

    #[test]
    fn a_refill_of_nothing_ends_nothing() {
        let mut state = None;
        Shortage::miss(&mut state, 10);
        assert_eq!(Shortage::refill(&mut state, 0), None);
        Shortage::miss(&mut state, 30);
        assert_eq!(
            Shortage::refill(&mut state, 1),
            Some(Shortage {
                since: 10,
                misses: 2
            })
        );
    }

    #[test]
    fn the_mrs_of_a_new_connection_are_no_shortage() {
        assert_eq!(Shortage::refill(&mut None, 3), None);
    }
}
