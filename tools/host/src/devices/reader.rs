// SPDX-License-Identifier: GPL-2.0

//! Reads one device. Any of this may hang, and so it is done apart from the other devices.

use super::adapter;
use super::budget::{Account, Budget, Reading, Schedule};
use super::meters::{Rises, Tally};
use super::ports::{Look, PortReader};
use crate::inventory::Adapter;
use crate::kernel::{thread_time, Batch, Directory, Dump, Kernel, Listed};
use crate::sample::{Device, Totals};
use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

/// A turn reads this many queue pairs, and goes on for as long as it has taken less than this.
const TURN: (usize, u64) = (2048, 50_000_000);
/// An adapter's turn ends after this many nanoseconds in any case.
const LONGEST_TURN: u64 = 400_000_000;

/// What a look at a device is for.
#[derive(Clone, Copy)]
pub struct Request {
    pub budget: Budget,
    pub whole: bool,
    /// Whether the kernel has told of a change to some network interface.
    pub has_news: bool,
    /// How many queue pairs it had.
    pub qps: usize,
}

/// Some of a device's queue pairs, or none.
#[derive(Default)]
pub struct Turn {
    pub batch: Batch,
    /// Whether a pass over them begins with it.
    pub is_first: bool,
}

pub struct Answer {
    /// None if it could not be read, or is in another network namespace.
    pub device: Option<Device>,
    pub overhead: Option<u32>,
    /// Whether the loss of its packets would go unnoticed.
    pub hides_loss: bool,
    pub rises: Rises,
    pub totals: Option<Totals>,
    pub turn: io::Result<Turn>,
    /// The names of its processes by their ids, if they were read.
    pub users: Option<BTreeMap<u32, String>>,
    /// The processor time that all this took.
    pub cost: Duration,
}

pub struct Reader {
    adapter: Adapter,
    ports: Vec<PortReader>,
    /// The bytes of a packet that are not payload, unless the device is iWARP's.
    overhead: Option<u32>,
    /// Whether the sequence numbers that its queue pairs report are their present ones.
    has_live_psns: bool,
    account: Account,
    schedule: Schedule,
    tally: Tally,
    /// One that the last look left unfinished.
    dump: Option<Box<dyn Dump>>,
}

impl Reader {
    pub fn find(kernel: &dyn Kernel, device: &Listed, budget: Budget) -> Self {
        let directory = Directory::of(kernel, "infiniband", &device.name);
        let adapter = adapter::identify(&directory);
        let numbers = directory.join("ports").names();
        let mut numbers = Vec::from_iter(numbers.iter().filter_map(|name| name.parse().ok()));
        numbers.sort_unstable();
        let port =
            |&number: &u32| PortReader::find(&directory, number, number == numbers[0], &adapter);
        let is_iwarp = directory
            .text("node_type")
            .is_some_and(|kind| kind.contains("RNIC"));
        let is_driver =
            |names: &[&str]| names.contains(&adapter.driver.split(' ').next().unwrap_or_default());
        // The drivers on top of rdmavt keep their queue pairs and counters themselves.
        let has_firmware = !adapter.is_software && !is_driver(&["hfi1", "ib_qib"]);
        Self {
            ports: numbers.iter().map(port).collect(),
            // RXE_MAX_HDR_LENGTH, and iboe_get_mtu()'s sum.
            overhead: (!is_iwarp).then_some(if adapter.is_software { 80 } else { 96 }),
            // iWARP has none, and irdma and efa give those that they were told.
            has_live_psns: !is_iwarp && !is_driver(&["ice", "idpf", "efa"]),
            account: Account::new(has_firmware.then_some(budget), numbers.len(), kernel.now()),
            adapter,
            schedule: Schedule::default(),
            tally: Tally::default(),
            dump: None,
        }
    }

    pub fn read(&mut self, kernel: &dyn Kernel, listed: &Listed, request: Request) -> Answer {
        let (started, now) = (thread_time(), kernel.now());
        self.account.advance(now);
        self.tally.begin_look(now);
        let turn = match request.budget {
            Budget::Counters => Ok(Turn::default()),
            _ => self.read_qps(kernel, listed, request.qps),
        };
        let device = self.read_ports(kernel, listed, request);
        let wants_users = request.whole || !self.adapter.is_software;
        Answer {
            device,
            overhead: self.overhead,
            // The kernel's TCP carries siw's traffic, and sends again what is lost.
            hides_loss: self.adapter.driver != "siw"
                && !self.ports.iter().any(|port| port.meters.count_loss()),
            rises: std::mem::take(&mut self.tally.rises),
            totals: request.whole.then(|| self.tally.totals()),
            turn,
            users: wants_users.then(|| kernel.users(listed).unwrap_or_default()),
            cost: thread_time() - started,
        }
    }

    fn read_ports(
        &mut self,
        kernel: &dyn Kernel,
        listed: &Listed,
        request: Request,
    ) -> Option<Device> {
        let (directory, now) = (
            Directory::of(kernel, "infiniband", &listed.name),
            self.account.now,
        );
        let mut look = Look {
            device: &directory,
            adapter: &self.adapter,
            overhead: self.overhead,
            account: &mut self.account,
            tally: &mut self.tally,
        };
        for port in &mut self.ports {
            if request.has_news {
                port.schedule.hasten(Reading::State, now);
            }
            port.read(&mut look)?;
        }
        let is_physical = !self.adapter.is_software && !self.adapter.is_virtual;
        if self
            .account
            .take(&mut self.schedule, Reading::Bus, is_physical.into())
        {
            adapter::examine(&directory, &mut self.adapter, &mut self.tally);
        }
        let counts = |own: &PortReader| {
            own.meters.received().is_some() && !own.port.link.saturated.contains("port_rcv_packets")
        };
        self.adapter.hides_packets = !self.ports.iter().all(counts);
        self.ports.first().map(|_| Device {
            name: listed.name.clone(),
            index: listed.index,
            ports: self.ports.iter().map(|own| own.port.clone()).collect(),
            adapter: Some(self.adapter.clone()),
        })
    }

    /// `known` is how many there were.
    fn read_qps(&mut self, kernel: &dyn Kernel, listed: &Listed, known: usize) -> io::Result<Turn> {
        let is_first = self.dump.is_none();
        let mut turn = Turn {
            batch: self.read_batch(kernel, listed)?,
            is_first,
        };
        turn.is_first &= turn.batch.is_last || self.dump.is_some();
        if is_first
            && turn.batch.is_last
            && turn.batch.may_have_skipped
            && turn.batch.qps.len() < known
        {
            let again = self.read_batch(kernel, listed)?;
            turn.batch.qps.extend(again.qps);
            turn.batch.is_last = again.is_last;
        }
        for (_, psns) in &mut turn.batch.qps {
            psns.take_if(|_| !self.has_live_psns);
        }
        Ok(turn)
    }

    fn read_batch(&mut self, kernel: &dyn Kernel, listed: &Listed) -> io::Result<Batch> {
        let allowance = self
            .account
            .allowance(|| kernel.count_qps(listed).unwrap_or(0));
        if allowance == 0 {
            return Ok(Batch::default());
        }
        let (started, is_limited) = (kernel.now(), self.account.is_limited());
        let mut dump = self
            .dump
            .take()
            .map_or_else(|| kernel.dump_qps(listed), Ok)?;
        let batch = dump.read(&mut |count| {
            let elapsed = kernel.now() - started;
            count >= allowance
                || count >= TURN.0 && elapsed >= TURN.1
                || is_limited && elapsed >= LONGEST_TURN
        })?;
        self.account.pay(batch.qps.len() as u64);
        self.dump = (!batch.is_last).then_some(dump);
        Ok(batch)
    }
}
