// SPDX-License-Identifier: GPL-2.0

//! One record for each command of an NVMe/RDMA host.

#[allow(unsafe_code)]
mod driver;
mod events;

use crate::{
    hooks::{now, Hooks, Listing, Sensor, Sensors, Stats},
    requests::{Losses, Request, Requests},
};
use driver::{Block, Completion};
use events::*;
use kernel::sync::atomic::{Atomic, Relaxed};
use kernel::{fmt, prelude::*};

static LOSSES: Losses = Losses::new();

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    sensors.add::<Commands>()
}

/// The time from a command's issue until it was acknowledged.
const ACK: usize = 2;

/// How far into a command's data its Send's `ib_cqe` is sought. The block request before that data
/// is longer, so the search cannot reach another command's.
const MAX_OFFSET: usize = 128;

struct Commands {
    requests: Requests,
    /// Where the `ib_cqe` is, once that has been found. nvme_rdma keeps the layout to itself.
    offset: Atomic<usize>,
}

#[inline]
fn report(command: &Request, ago_ns: u64, emit: impl FnOnce(Command)) {
    let [opcode, fctype] = command.flow.operation.code().to_le_bytes();
    emit(Command {
        ctrl_id: command.flow.peer.number(),
        qid: command.flow.queue,
        cid: command.id,
        opcode,
        fctype,
        pid: command.pid,
        bytes: command.bytes,
        status: command.status as u16,
        ack_ns: command.times[ACK],
        total_ns: command.latency(),
        ago_ns,
    });
}

impl Commands {
    fn issued(&self, block: &Block, command: &driver::Command) {
        if let Some(mut request) = block.request(command) {
            request.pid = self.requests.note_process();
            self.requests.open.insert(block.key(), request);
        }
    }

    #[cold]
    fn find_offset(&self, place: usize) -> Option<usize> {
        let mut offsets = (0..MAX_OFFSET).step_by(size_of::<usize>());
        let found = offsets.find(|&offset| self.requests.open.contains(place.wrapping_sub(offset)));
        found.inspect(|&offset| self.offset.store(offset, Relaxed))
    }

    fn acknowledged(&self, wc: &Completion) -> Option<()> {
        let (place, now) = (wc.place()?, now());
        let offset = match self.offset.load(Relaxed) {
            0 => self.find_offset(place)?,
            known => known,
        };
        self.requests
            .open
            .change(place.wrapping_sub(offset), |command| {
                command.times[ACK] = now.saturating_sub(command.start).max(1);
            })
    }

    /// Returns a command that was issued before the hooks were there, if it failed.
    #[cold]
    fn unseen(block: &Block) -> Option<Request> {
        block.request(block.command().filter(|_| block.status() != 0)?)
    }

    fn completed(&self, block: &Block) {
        let known = || {
            self.requests
                .open
                .remove(block.key())
                .or_else(|| Self::unseen(block))
        };
        let Some(mut command) = block.uses_rdma().then(known).flatten() else {
            return;
        };
        (command.status, command.since) = (block.status(), now());
        if rs_nvme_command::enabled() {
            report(&command, 0, rs_nvme_command::emit);
        }
        if rs_nvme_command_kept::enabled() {
            let keep = |own: &Request, ago_ns| report(own, ago_ns, rs_nvme_command_kept::emit);
            // The commands that connect and configure a controller each tell something.
            match driver::is_io(&command.flow) {
                true => self.requests.keep(&command, keep),
                false => keep(&command, 0),
            }
        }
    }
}

impl Sensor for Commands {
    const LISTING: Option<Listing> = Some(Listing::Requests);

    fn wanted() -> bool {
        rs_nvme_command::wanted() || rs_nvme_command_kept::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        let offset = Atomic::new(0);
        Requests::new(&LOSSES).map(|requests| Self { requests, offset })
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::nvme_setup_cmd(Self::issued))?;
        hooks.add(driver::nvme_rdma_send_done(|this: &Self, wc| {
            this.acknowledged(wc);
        }))?;
        hooks.add(driver::nvme_complete_rq(Self::completed))
    }

    fn stats(_: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        LOSSES.stats(stats)
    }

    fn list(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.requests.show(self.requests.listed(), out)
    }
}
