// SPDX-License-Identifier: GPL-2.0

//! One record for each I/O command that an NVMe target serves over RDMA.

#[allow(unsafe_code)]
mod driver;
mod events;

use crate::{
    hooks::{now, view::View, Hooks, Listing, Sensor, Sensors, Stats},
    requests::{Losses, Request, Requests},
};
use driver::Received;
use events::*;
use kernel::{fmt, prelude::*};

static LOSSES: Losses = Losses::new();

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    sensors.add::<Commands>()
}

struct Commands(Requests);

#[inline]
fn report(command: &Request, ago_ns: u64, emit: impl FnOnce(Served)) {
    emit(Served {
        ctrl_id: command.flow.peer.number(),
        qid: command.flow.queue,
        cid: command.id,
        opcode: command.flow.operation.code() as u8,
        bytes: command.bytes,
        status: command.status as u16,
        total_ns: command.latency(),
        ago_ns,
    });
}

impl Commands {
    fn completed(&self, received: &Received) {
        let known = || self.0.open.remove(received.address());
        let Some(mut command) = received.uses_rdma().then(known).flatten() else {
            return;
        };
        (command.status, command.bytes) = received.outcome(command.flow.operation);
        command.since = now();
        if rs_nvmet_command::enabled() {
            report(&command, 0, rs_nvmet_command::emit);
        }
        if rs_nvmet_command_kept::enabled() {
            self.0.keep(&command, |own, ago_ns| {
                report(own, ago_ns, rs_nvmet_command_kept::emit)
            });
        }
    }
}

impl Sensor for Commands {
    const LISTING: Option<Listing> = Some(Listing::Requests);

    fn wanted() -> bool {
        rs_nvmet_command::wanted() || rs_nvmet_command_kept::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Requests::new(&LOSSES).map(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::nvmet_req_init(|this: &Self, received, command| {
            if let Some(command) = received.request(command) {
                this.0.open.insert(received.address(), command);
            }
        }))?;
        hooks.add(driver::nvmet_req_complete(Self::completed))?;
        hooks.add(driver::nvmet_req_uninit(|this: &Self, received| {
            this.0.open.remove(received.address());
        }))
    }

    fn stats(_: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        LOSSES.stats(stats)
    }

    fn list(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.show(self.0.listed(), out)
    }
}
