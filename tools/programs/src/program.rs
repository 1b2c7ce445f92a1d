// SPDX-License-Identifier: GPL-2.0

//! One program's ring, and a reader's places in it.

use crate::formats::Encoding;
use crate::history;
use crate::inventory::Inventory;
use crate::process::Process;
use crate::sums::{Round, Sums};
use rdma_trace_host::sample::Turns;
use rdma_trace_verbs::events::Call;
use rdma_trace_verbs::events::{CallErr, Event, QpCreate, QpDestroy, QpModify, QpPath};
use rdma_trace_verbs::now;
use rdma_trace_verbs::ring::{Cursor, Entry, Owner, RingFile, LANES};
use std::collections::BTreeSet;
use std::mem::offset_of;
use trace_dat::PageWriter;

/// The most devices' names and threads' ids that are remembered for one program.
const MAX_NAMES: usize = 256;
const MAX_THREADS: usize = 256;
/// The most events of a lane that are searched for outstanding sends.
const MAX_HISTORY: u64 = 1 << 16;
/// The most losses that are believed of a lane at a time, so that their sum cannot overflow.
const MAX_LOST: u64 = u32::MAX as u64;
/// A DC target of mlx5 has the number 0 in these events, until it is given its own.
const SETUP_EVENTS: u32 = QpModify::BIT | QpPath::BIT | CallErr::BIT;

/// How to write each event that is wanted, at the index of its id in the tracer.
pub type Encodings = [Option<Encoding>];

pub struct Lane {
    pub cursor: Cursor,
    /// Its next event, with the time on our clock.
    pub next: Option<Entry>,
    /// Events that come before the cursor's, from the history or from sums. The earliest is last.
    recalled: Vec<Entry>,
    /// The thread of its last event.
    thread: u32,
}

impl Lane {
    pub fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.cursor.lost).min(MAX_LOST)
    }
}

/// What the host has by the name that a ring gives a device.
#[derive(Clone, Copy)]
enum Device {
    /// Its place in the inventory.
    Real(usize),
    /// The name is empty, as in events that concern no device.
    Unnamed,
    /// A program that this command has started may use a libibverbs with devices of its own.
    Private,
    Invented,
}

/// What became of an event that was to go into a page.
pub enum Outcome {
    Written,
    Dropped,
    NoRoom,
}

pub struct Program {
    pub file: RingFile,
    pub inode: u64,
    pub owner: Owner,
    pub process: Process,
    /// Whether this command has started it, as its own user.
    pub is_ours: bool,
    /// Whether the ids in its events are those of another namespace.
    has_other_pids: bool,
    /// What to add to its times.
    offset: i64,
    /// The ring's lanes, and one more for the events of sums, whose cursor finds nothing.
    pub lanes: Vec<Lane>,
    /// None if the reader takes no sums.
    pub sums: Option<Sums>,
    /// When it was found, and what its clock had counted at the last sample since then.
    clock: (u64, Option<[u64; 4]>),
    devices: Vec<Option<(Vec<u8>, Device)>>,
    pub threads: BTreeSet<u32>,
    /// Whether its past was left out, and nothing of it has been read since.
    pub skipped: bool,
    /// Whether its writers were gone when this round began.
    pub ended: bool,
    /// How many of its threads are in a call that may wait.
    pub open_calls: u32,
    pub damaged: bool,
    /// The slots that were read and the events that were refused, for the reader to take.
    pub examined: u64,
    pub refused: u64,
    /// What the first event that was refused named.
    pub refusal: Option<String>,
}

impl Program {
    /// Starts at the beginning of each lane. `clock_offset` is that of our own time namespace.
    pub fn new(file: RingFile, inode: u64, mut process: Process, clock_offset: i64) -> Self {
        let owner = file.ring().owner();
        let has_other_pids = ![0, owner.pid].contains(&process.pid) && !process.shares_our_pids();
        if process.pid == 0 && process.speaks_for(owner.pid) {
            process.pid = owner.pid;
        }
        let lane = |lane| Lane {
            cursor: Cursor::new(lane, 0),
            next: None,
            recalled: Vec::new(),
            thread: 0,
        };
        Self {
            file,
            inode,
            owner,
            process,
            is_ours: false,
            has_other_pids,
            offset: clock_offset.saturating_sub(owner.clock_offset),
            lanes: (0..=LANES).map(lane).collect(),
            sums: None,
            clock: (now(), None),
            devices: Vec::new(),
            threads: BTreeSet::new(),
            skipped: false,
            ended: false,
            open_calls: 0,
            damaged: false,
            examined: 0,
            refused: 0,
            refusal: None,
        }
    }

    /// Leaves out what has been written so far.
    pub fn skip_past(&mut self) {
        self.skipped = true;
        for (number, lane) in self.lanes.iter_mut().enumerate() {
            lane.cursor = Cursor::new(number, self.file.ring().position(number));
        }
        if let Some(sums) = &mut self.sums {
            sums.skip_past(&self.file);
        }
    }

    /// Makes the events for what has been summed, in a round between these times on our clock.
    pub fn read_sums(&mut self, since: u64, until: u64) {
        let Some(sums) = self.sums.as_mut().filter(|_| self.file.ring().has_flows()) else {
            return;
        };
        let own = |time: u64| time.saturating_add_signed(self.offset.saturating_neg());
        let (since, until) = (own(since), own(until));
        let (rises, lane) = (
            sums.read(&self.file, Round { since, until }),
            &mut self.lanes[LANES],
        );
        lane.recalled.splice(..0, rises.entries.into_iter().rev());
        lane.cursor.lost = lane.cursor.lost.saturating_add(rises.lost);
        lane.cursor.examined += rises.examined;
    }

    /// Goes back for the events that tell what it waits for, if it has kept its history. It reads
    /// at most this many `slots`.
    pub fn recall_outstanding(&mut self, slots: u64) {
        let ring = self.file.ring();
        if !std::mem::take(&mut self.skipped)
            || ring.unbroken() & history::EVENTS != history::EVENTS
        {
            return;
        }
        match &mut self.sums {
            Some(sums) => sums.recall(),
            // Without the sums, the history has gaps that nothing shows.
            None if ring.has_flows() => return,
            None => {}
        }
        let (mut entries, mut whole_since) = (Vec::new(), 0);
        let used = (0..LANES).filter(|&lane| ring.position(lane) > 0).count();
        let kept = (slots / used.max(1) as u64).min(ring.capacity().min(MAX_HISTORY));
        for (number, lane) in self.lanes.iter_mut().enumerate() {
            let first = ring.position(number).saturating_sub(kept);
            lane.cursor = Cursor::new(number, first);
            let taken = lane.cursor.begin(ring);
            let mut after_gap = first > 0;
            let bound = if taken.is_some() { 2 * kept } else { 0 };
            for _ in 0..bound {
                let entry = lane.cursor.read(&self.file);
                after_gap |= std::mem::take(&mut lane.cursor.lost) > 0;
                let Some(entry) = entry else { break };
                if std::mem::take(&mut after_gap) {
                    whole_since = entry.time.max(whole_since);
                }
                entries.push(entry);
            }
            lane.cursor.examined = 0;
            if after_gap {
                whole_since = u64::MAX;
            }
        }
        entries.sort_by_key(|entry| entry.time);
        self.lanes[0].recalled = history::outstanding(&entries, whole_since);
        self.lanes[0].recalled.reverse();
    }

    /// Where its time has gone since the last call. A turn that began before it was found is left
    /// out, as its polls may have gone unseen.
    pub fn turns(&mut self) -> Option<Turns> {
        let (end, spent) = self.file.ring().clock().read();
        let (end, now) = (self.time(end), now());
        (end > self.clock.0).then_some(())?;
        let before = self.clock.1.replace(spent).filter(|old| *old != spent)?;
        let watched = now - self.clock.0;
        Some(Turns {
            pid: self.process.pid,
            age_ns: now.saturating_sub(end),
            ns: std::array::from_fn(|way| spent[way].saturating_sub(before[way]).min(watched)),
        })
    }

    /// One of its times, on our clock.
    #[inline]
    pub fn time(&self, time: u64) -> u64 {
        time.saturating_add_signed(self.offset)
    }

    /// Its name, in printable ASCII.
    pub fn comm(&self) -> String {
        let bytes = self.owner.comm.iter().take_while(|&&byte| byte != 0);
        let printable = |&byte: &u8| {
            if matches!(byte, b' '..=b'~') {
                byte
            } else {
                b'?'
            }
        };
        bytes.map(printable).map(char::from).collect()
    }

    pub fn title(&self) -> String {
        format!("{}[{}]", self.comm(), self.process.pid)
    }

    /// Reads up to a lane's next wanted event, and returns its time, which is at most `latest`.
    /// The events that were missed on the way are added to `lost`, and the slots to `examined`.
    #[inline]
    pub fn advance(
        &mut self,
        lane: usize,
        encodings: &Encodings,
        latest: u64,
        (lost, examined): (&mut u64, &mut u64),
    ) -> Option<u64> {
        let (file, offset, lane) = (&self.file, self.offset, &mut self.lanes[lane]);
        while lane.next.is_none() {
            let Some(mut entry) = lane.recalled.pop().or_else(|| lane.cursor.read(file)) else {
                break;
            };
            entry.time = entry.time.saturating_add_signed(offset).min(latest);
            match encodings.get(usize::from(entry.id)) {
                Some(Some(_)) => lane.next = Some(entry),
                Some(None) => {}
                None => self.damaged = true,
            }
        }
        *lost = lost.saturating_add(lane.take_lost());
        self.examined += lane.cursor.examined;
        *examined += std::mem::take(&mut lane.cursor.examined);
        lane.next.as_ref().map(|entry| entry.time)
    }

    #[cold]
    fn learn_device(&mut self, number: u16, inventory: &mut Inventory, time: u64) {
        let name = self.file.device_name(number);
        let device = match inventory.device(&name, time) {
            // Its name may still be written.
            _ if name.is_empty() => return,
            Some(place) => Device::Real(place),
            None if self.is_ours => Device::Private,
            None => Device::Invented,
        };
        let number = usize::from(number);
        self.devices
            .resize(self.devices.len().max(number + 1), None);
        self.devices[number] = Some((name, device));
    }

    /// Moves a lane's next event to `page`, if it is wanted and about what is the program's own.
    /// It is judged as of the time `earliest` or later.
    #[inline]
    pub fn write(
        &mut self,
        lane: usize,
        encodings: &Encodings,
        (inventory, earliest): (&mut Inventory, u64),
        page: &mut PageWriter,
    ) -> Outcome {
        let Some(mut entry) = self.lanes[lane].next.take() else {
            return Outcome::Dropped;
        };
        let (id, number) = (usize::from(entry.id), usize::from(entry.device));
        let (Some(Some(encoding)), time) = (encodings.get(id), entry.time.max(earliest)) else {
            return Outcome::Dropped;
        };
        if number < MAX_NAMES && self.devices.get(number).is_none_or(Option::is_none) {
            self.learn_device(entry.device, inventory, time);
        }
        let (name, device) = match self.devices.get(number) {
            Some(Some((name, device))) => (&name[..], *device),
            _ => (&[][..], Device::Unnamed),
        };

        // In another namespace, it is not known which of its threads has which id here.
        let (process, fields) = (&mut self.process, entry.fields.as_flattened_mut());
        let mut checked = |id| match !self.has_other_pids && process.speaks_for(id) {
            true => id,
            false => process.pid,
        };
        let thread = checked(entry.thread);
        if let Some(pid) = encoding.pid(fields) {
            *pid = checked(u32::from_ne_bytes(*pid)).to_ne_bytes();
        }
        if !encoding.is_wanted(thread, name, fields) {
            return Outcome::Dropped;
        }

        let is_number = |&qpn: &u32| qpn != 0 || SETUP_EVENTS & (1 << id) == 0;
        let qpn = encoding.qpn(fields).filter(is_number);
        let is_own = match (device, qpn) {
            (Device::Real(place), Some(qpn)) => inventory.allows(process, (place, qpn), time),
            (Device::Invented, _) => false,
            (Device::Unnamed, Some(_)) => id == CallErr::ID,
            _ => true,
        };
        if !is_own {
            self.refused += 1;
            let name = name.escape_ascii();
            self.refusal.get_or_insert_with(|| match (device, qpn) {
                (Device::Real(_), Some(qpn)) => format!("QP {name}/{qpn}, which is not its own"),
                _ => format!("the device \"{name}\", which this host does not have"),
            });
            return Outcome::Dropped;
        }

        let Some(event) = page.add(entry.time, encoding.length(name)) else {
            self.lanes[lane].next = Some(entry);
            return Outcome::NoRoom;
        };
        encoding.encode(event, thread, name, fields);
        if id == Call::ID {
            let step = if fields[offset_of!(Call, returns)] == 0 {
                1
            } else {
                -1
            };
            self.open_calls = self.open_calls.saturating_add_signed(step);
        }
        if let (Device::Real(place), Some(qpn)) = (device, qpn) {
            match id {
                QpCreate::ID => inventory.created(process, (place, qpn), time),
                QpDestroy::ID => inventory.destroyed(process, (place, qpn)),
                _ => {}
            }
        }
        if thread != self.lanes[lane].thread && self.threads.len() < MAX_THREADS {
            self.lanes[lane].thread = thread;
            self.threads.insert(thread);
        }
        Outcome::Written
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.file.unsubscribe();
    }
}
