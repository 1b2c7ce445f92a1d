// SPDX-License-Identifier: GPL-2.0

//! Counts and latencies of NFS/RDMA requests, summed here so that no request needs an event.

#[allow(unsafe_code)]
mod driver;
mod events;

use crate::{
    hooks::{now, Counter, Hooks, Listing, Sensor, Sensors, Stats, Table},
    params,
    requests::{Flow, Request, Sums},
};
use events::{rs_sums_new_row, NewRow};
use kernel::{fmt, prelude::*};

static EVICTED: Counter = Counter::new();

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    sensors.add::<Rows>()
}

struct Rows {
    rows: Table<Flow, Sums>,
    /// When the sums began, by which a reader can tell that they have begun again.
    since: u64,
}

impl Rows {
    #[inline]
    fn add(&self, request: Option<Request>) {
        let Some(request) = request else {
            return;
        };
        let add = |row: &mut Sums| row.add(&request);
        if self.rows.change(request.flow, add).is_none() {
            self.add_row(&request);
        }
    }

    #[cold]
    fn add_row(&self, request: &Request) {
        let (row, peer) = (Sums::new(request.flow.operation), request.flow.peer);
        let name = row.name.clone();
        self.rows
            .update(request.flow, |entry| entry.get_or_insert(row).add(request));
        rs_sums_new_row(|| NewRow {
            role: peer.role(),
            peer,
            operation: name.get(),
        });
    }
}

impl Sensor for Rows {
    const LISTING: Option<Listing> = Some(Listing::Sums);

    fn wanted() -> bool {
        rs_sums_new_row::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Table::new(params::max_sums(), &EVICTED).map(|rows| Self { rows, since: now() })
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::rpc_stats_latency(
            |this: &Self, task, backlog, execute| this.add(task.answered(backlog, execute)),
        ))?;
        hooks.add(driver::svc_stats_latency(|this: &Self, request| {
            this.add(request.answered())
        }))
    }

    fn stats(_: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("rows_evicted", EVICTED.get())
    }

    fn list(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "since {}", self.since)?;
        let mut rows = self.rows.scan(|flow, row| Some((flow, row.clone())));
        rows.try_for_each(|(flow, row)| row.show(&flow, row.times[0], out))
    }
}
