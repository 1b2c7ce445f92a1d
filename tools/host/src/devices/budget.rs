// SPDX-License-Identifier: GPL-2.0

//! How much is asked of an adapter's firmware, which also serves every job's set-up calls.
//!
//! The costs are those of mlx5, by its source. Other drivers ask less.

const SECOND: u64 = 1_000_000_000;

/// The commands for each port.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// 10 in a second.
    Light,
    /// 200 in a second, after a first 25,000 with which a short watch reads every queue pair twice.
    Full,
    /// The same, but no queue pair is read.
    Counters,
}

/// What is read of a port at one time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// `hw_counters`, which the kernel fetches all at once.
    DriverCounters,
    Traffic,
    State,
    /// InfiniBand's port counters, which it fetches one by one.
    PortCounters,
    /// The rate and the LID.
    Link,
    Pause,
    /// PFC and FEC.
    Settings,
    /// PCIe and devlink's health, which the kernel knows by itself.
    Bus,
}

impl Reading {
    const COUNT: usize = Self::Bus as usize + 1;

    /// Its commands, and the least seconds between two in the light mode and otherwise.
    fn terms(self) -> (u64, u64, u64) {
        match self {
            Self::DriverCounters | Self::Traffic => (4, 0, 0),
            Self::State => (5, 7, 0),
            Self::PortCounters => (13, 9, 0),
            Self::Link => (10, 29, 2),
            Self::Pause => (10, 9, 0),
            Self::Settings => (45, 89, 10),
            Self::Bus => (0, 9, 1),
        }
    }
}

/// When each reading of one port is next due.
#[derive(Default)]
pub(super) struct Schedule([u64; Reading::COUNT]);

impl Schedule {
    /// Has it made at the next chance, unless it was refused.
    pub fn hasten(&mut self, reading: Reading, now: u64) {
        let due = &mut self.0[reading as usize];
        if *due < now + Self::AFTER_REFUSAL / 2 {
            *due = 0;
        }
    }

    const AFTER_REFUSAL: u64 = 3600 * SECOND;

    /// The firmware refuses a restricted function's requests for counters, and its driver logs each.
    pub fn postpone(&mut self, reading: Reading, now: u64) {
        self.0[reading as usize] = now + Self::AFTER_REFUSAL;
    }
}

/// What one device has left of its budget.
pub(super) struct Account {
    /// None for a device that has no firmware to spare.
    budget: Option<Budget>,
    ports: u64,
    /// It falls below zero when the kernel gives more queue pairs than were wanted.
    balance: f64,
    pub now: u64,
}

impl Account {
    /// The queue pairs that one reply of the kernel's can hold.
    const REPLY: u64 = 400;

    pub fn new(budget: Option<Budget>, ports: usize, now: u64) -> Self {
        let ports = ports.max(1) as u64;
        let first = if budget == Some(Budget::Light) {
            150
        } else {
            25_000
        };
        Self {
            budget,
            ports,
            balance: (first * ports) as f64,
            now,
        }
    }

    pub fn is_limited(&self) -> bool {
        self.budget.is_some()
    }

    pub fn advance(&mut self, now: u64) {
        let (rate, most) = match self.budget {
            Some(Budget::Light) => (9.0, 500.0),
            _ => (200.0, 25_000.0),
        };
        let seconds = (now - std::mem::replace(&mut self.now, now)) as f64 / SECOND as f64;
        self.balance =
            (self.balance + rate * seconds * self.ports as f64).min(most * self.ports as f64);
    }

    /// Whether a reading is due, which is then paid for. A bond makes it `times` times, and more rarely.
    pub fn take(&mut self, schedule: &mut Schedule, reading: Reading, times: usize) -> bool {
        let ((commands, light, full), times) = (reading.terms(), times as u64);
        let due = &mut schedule.0[reading as usize];
        if *due > self.now || times == 0 {
            return false;
        }
        *due = self.now
            + SECOND
                * times
                * match self.budget {
                    Some(Budget::Light) => light,
                    Some(_) => full,
                    None => 0,
                };
        self.pay(commands * times);
        true
    }

    pub fn pay(&mut self, commands: u64) {
        self.balance -= if self.is_limited() {
            commands as f64
        } else {
            0.0
        };
    }

    /// How many queue pairs may be read now. It saves up for a whole reply, or for all that `count` gives.
    pub fn allowance(&self, count: impl FnOnce() -> u64) -> usize {
        let balance = self.balance as u64;
        match self.budget {
            None => usize::MAX,
            _ if balance >= Self::REPLY => balance as usize,
            // One more, so that the end of the dump is read too.
            _ if balance >= count() => balance as usize + 1,
            _ => 0,
        }
    }
}
