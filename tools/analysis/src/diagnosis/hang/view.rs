// SPDX-License-Identifier: GPL-2.0

//! What one host's queue pairs, their owners and their devices are doing. It is small, as there is
//! one for each of a thousand hosts.

use crate::model::{
    Address, Connection, Departure, Flow, Kind, Life, Messages, Meter, Model, Owner,
};
use crate::units::SECOND;
use foldhash::{HashMap, HashSet};

#[derive(Clone, Debug)]
pub(crate) struct Device {
    pub name: String,
    pub addresses: Vec<Address>,
    pub meter: Meter,
    pub is_down: bool,
    /// Whether it would count a packet that it sends again.
    pub counts_retries: bool,
    /// Whether a queue pair of its that is not here does not exist.
    pub is_complete: bool,
    /// Whether a process uses it whose connections are not in view, as with mlx5's DEVX.
    pub has_unseen_users: bool,
    /// When one of its queue pairs was last seen to have sent more.
    pub advanced: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Process {
    /// `NAME[PID]`.
    pub name: String,
    pub state: Owner,
    /// Whether one of its connected queue pairs has lately moved.
    pub moves: bool,
}

/// A reliable, connected queue pair.
#[derive(Clone, Debug)]
pub(crate) struct Qp {
    /// That of its connection.
    pub id: u64,
    pub device: usize,
    pub qpn: u32,
    pub peer_qpn: u32,
    /// None for the kernel's.
    pub process: Option<usize>,
    pub to: Option<Address>,
    pub has_failed: bool,
    /// When it was first seen.
    pub start: u64,
    /// The time from which, and up to which, nothing moved on it.
    pub standstill: (u64, u64),
    pub flow: Option<Flow>,
    /// How long it waits for an acknowledgement before it sends again, if it ever does.
    pub timeout: Option<u64>,
    pub messages: Option<Box<Messages>>,
    pub departure: Option<Box<Departure>>,
}

impl Qp {
    /// Whether it is connected to itself with nothing in flight, as NCCL's for flushing a GPU's memory is.
    pub fn is_idle_loop(&self) -> bool {
        self.qpn == self.peer_qpn
            && self.to.is_none()
            && self.flow.is_some_and(|flow| flow.psns[0] == flow.psns[1])
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    pub now: u64,
    pub stall_after: u64,
    pub devices: Vec<Device>,
    pub processes: Vec<Process>,
    /// By device and number.
    pub qps: Vec<Qp>,
    /// The device and the number of each queue pair that is not connected yet, or is being closed.
    pub unconnected: Vec<(usize, u32)>,
    /// The same of those that have ended, and how.
    pub ended: Vec<((usize, u32), Departure)>,
}

fn standstill(model: &Model, life: &Life) -> (u64, u64) {
    let by_events = life.start.max(life.last_done.1).max(life.last_received);
    match life.flow.map(|flow| flow.standstill()) {
        // What came before the first reading is known only from events.
        Some((_, end)) if life.is_traced() && !life.flow.is_some_and(|flow| flow.has_moved()) => {
            (by_events.min(end), end)
        }
        Some(span) => span,
        None if life.is_traced() => (by_events, model.now),
        None => (model.now, model.now),
    }
}

impl View {
    /// Whether any program's queue pair stands still, without which there is nothing to examine.
    pub fn is_wanted(model: &Model) -> bool {
        model.lives.current().any(|life| {
            let ((start, end), qp) = (standstill(model, life), life.subject.get());
            qp.kind == Kind::USER_QP
                && qp.peer_qpn.is_some()
                && end - start >= model.settings.stall_after
        })
    }

    pub fn of(model: &Model) -> Self {
        Self::new(model, model.settings.stall_after)
    }

    fn new(model: &Model, stall_after: u64) -> Self {
        let host = &model.host;
        let mut view = Self {
            now: model.now,
            stall_after,
            ..Self::default()
        };
        for device in &host.devices {
            let index = view.device(model, &device.name);
            let of_ports = device.ports.iter().flat_map(Address::of_port);
            view.devices[index].addresses.extend(of_ports);
        }
        let mut processes = HashMap::default();
        for life in model.lives.current() {
            view.add(model, life, &mut processes);
        }
        let owner = |qp: &Qp| Some((qp.device, view.process_of(qp)?.state.pid));
        let seen = HashSet::from_iter(view.qps.iter().filter_map(owner));
        for (name, _, pid) in &host.users {
            let device = view.device(model, name);
            view.devices[device].has_unseen_users |= !seen.contains(&(device, *pid));
        }
        view.qps.sort_by_key(|qp| (qp.device, qp.qpn));
        view.qps.shrink_to_fit();
        view.unconnected.sort_unstable();
        view
    }

    /// A view to compare with other hosts'. It also has the queue pairs that have ended, and in a
    /// short recording those stand still that do so for most of it.
    pub fn for_others(model: &Model) -> Self {
        let most = ((model.now - model.start) / 4 * 3).max(SECOND);
        let mut view = Self::new(model, model.settings.stall_after.min(most));
        for life in model.lives.all().filter(|life| life.end.is_some()) {
            let qp = life.subject.get();
            if let Some((device, qpn)) = qp
                .device
                .as_ref()
                .zip(qp.qpn)
                .filter(|_| qp.kind == Kind::USER_QP)
            {
                let key = (view.device(model, device), qpn);
                view.ended.push((key, model.departure(life)));
            }
        }
        view.ended
            .sort_by_key(|(key, departure)| (*key, departure.time));
        view
    }

    fn device(&mut self, model: &Model, name: &str) -> usize {
        let known = self.devices.iter().position(|device| device.name == name);
        known.unwrap_or_else(|| {
            let host = &model.host;
            self.devices.push(Device {
                name: name.into(),
                addresses: Vec::new(),
                meter: host.meters.get(name).copied().unwrap_or_default(),
                is_down: host.down.iter().any(|down| down == name),
                counts_retries: !host.silent.contains_key(&format!("counters:{name}")),
                is_complete: host.has_all_qps
                    && model.coverage.untracked == 0
                    && host.shows_all_qps_of(name),
                has_unseen_users: false,
                advanced: 0,
            });
            self.devices.len() - 1
        })
    }

    fn add(
        &mut self,
        model: &Model,
        life: &Life,
        processes: &mut HashMap<u32, usize>,
    ) -> Option<()> {
        let qp = life.subject.get();
        let (qpn, device) = (qp.qpn?, self.device(model, qp.device.as_ref()?));
        let is_reliable = life.is_reliable || qp.attributes.is_reliable();
        let Some(peer_qpn) = qp
            .peer_qpn
            .filter(|_| is_reliable && qp.attributes.closed.is_none())
        else {
            self.unconnected.push((device, qpn));
            return None;
        };
        // On InfiniBand, the connection manager's addresses are no GIDs.
        let own =
            Address::parse(&qp.local).filter(|own| !self.devices[device].addresses.contains(own));
        self.devices[device].addresses.extend(own);
        let standstill = standstill(model, life);
        let sent = life
            .flow
            .filter(|flow| flow.packets[0] > 0 && !life.has_failed)
            .map_or(0, |flow| flow.since[0]);
        self.devices[device].advanced = self.devices[device].advanced.max(sent);
        let process = qp.pid.map(|pid| {
            let index = *processes.entry(pid).or_insert_with(|| {
                let unknown = Owner {
                    pid,
                    ..Owner::default()
                };
                self.processes.push(Process {
                    name: qp
                        .owner
                        .clone()
                        .unwrap_or_else(|| format!("process[{pid}]")),
                    state: model.host.owners.get(&pid).cloned().unwrap_or(unknown),
                    moves: false,
                });
                self.processes.len() - 1
            });
            let has_moved = life.flow.is_none_or(|flow| flow.has_moved());
            self.processes[index].moves |=
                has_moved && standstill.1 - standstill.0 < self.stall_after;
            index
        });
        let timeout = qp
            .attributes
            .timeout
            .filter(|timeout| (1..32).contains(timeout));
        self.qps.push(Qp {
            id: qp.id,
            device,
            qpn,
            peer_qpn,
            process,
            to: qp.path.destination().or(Address::parse(&qp.peer)),
            has_failed: life.has_failed,
            start: life.start,
            standstill,
            flow: life.flow,
            timeout: timeout.map(|timeout| 4096 << timeout),
            messages: life.is_traced().then(|| life.messages.into()),
            departure: life.departure.clone(),
        });
        Some(())
    }

    /// What is the same in two recordings of one host, if it has any address.
    pub fn identity(&self) -> Option<Vec<(&str, Address)>> {
        let first = self.devices.iter();
        let first = first.filter_map(|device| Some((&*device.name, *device.addresses.first()?)));
        Some(Vec::from_iter(first)).filter(|all| !all.is_empty())
    }

    pub fn find(&self, device: usize, qpn: u32) -> Option<usize> {
        let key = |qp: &Qp| (qp.device, qp.qpn);
        self.qps.binary_search_by_key(&(device, qpn), key).ok()
    }

    /// How the last queue pair with this number ended.
    pub fn departure(&self, device: usize, qpn: u32) -> Option<&Departure> {
        let after = self.ended.partition_point(|(key, _)| *key <= (device, qpn));
        let (key, departure) = self.ended.get(after.checked_sub(1)?)?;
        (*key == (device, qpn)).then_some(departure)
    }

    pub fn is_still(&self, qp: &Qp) -> bool {
        qp.standstill.1 - qp.standstill.0 >= self.stall_after
    }

    pub fn process_of(&self, qp: &Qp) -> Option<&Process> {
        qp.process.map(|index| &self.processes[index])
    }

    /// What keeps the process from running, in words that follow "is".
    pub fn halt(&self, process: &Process) -> Option<String> {
        process
            .state
            .halt(self.now.saturating_sub(self.stall_after))
    }

    pub fn connection(&self, qp: &Qp) -> Connection {
        let (device, process) = (&self.devices[qp.device].name, self.process_of(qp));
        Connection {
            id: qp.id,
            peer_qpn: Some(qp.peer_qpn),
            peer: qp.to.map(Address::plain),
            owner: process.map(|process| process.name.clone()),
            pid: process.map(|process| process.state.pid),
            ..Connection::qp(Kind::USER_QP, device, qp.qpn)
        }
    }
}
