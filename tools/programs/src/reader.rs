// SPDX-License-Identifier: GPL-2.0

//! Merges the rings of all programs into one stream of pages.
//!
//! It works in rounds. A round takes the events up to a time that was read before it began. An
//! event that caused one of those had been written by then, so no effect comes before its cause.

use crate::budget::{cpu_time, Budget};
use crate::caveats::Caveats;
use crate::formats::{formats, Encoding, Want};
use crate::inventory::Inventory;
use crate::process::Process;
use crate::program::{Outcome, Program};
use crate::sums::Sums;
use crate::{shares, Found};
use anyhow::Result;
use rdma_trace_host::sample::{Sample, Turns};
use rdma_trace_verbs::events::{CqWait, Event, Lost, ALL_FORMATS, WORK};
use rdma_trace_verbs::ring::{self, SUMS, UNSUMMED};
use rdma_trace_verbs::{clock_offset, now};
use rustix::process::geteuid;
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use trace_dat::{Format, Layout, PageWriter, Pages};

/// Each takes a descriptor, of which a process has 1,024 by default.
pub const MAX_PROGRAMS: usize = 768;
/// A ring whose owner discards its first page can leave that page charged to the reader. After this
/// many damaged rings, no more are taken from that user.
const MAX_DAMAGED: u32 = 256;
/// The most slots of one user's programs that are searched for outstanding sends.
const MAX_RECALLED: u64 = 1 << 20;
/// Users are charged for the time whenever this many slots have been read.
const CHARGE_INTERVAL: u64 = 512;
const MAX_COMMS: usize = 1024;
/// How often the rings are asked whether their writers are left, in nanoseconds.
const END_INTERVAL: u64 = 200_000_000;
/// The least and the most time between rounds, and the most after a program has appeared.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(100));
const FIRST_PAUSE: Duration = Duration::from_millis(4);

pub struct Reader {
    layout: Layout,
    encodings: Vec<Option<Encoding>>,
    wanted: u32,
    /// Whether it is given only the programs that this command has started.
    pub(crate) is_for_job: bool,
    clock_offset: i64,
    started: u64,
    programs: Vec<Program>,
    max_programs: usize,
    inventory: Inventory,
    pub(crate) budget: Budget,
    /// The slots that nobody has been charged for yet.
    examined: u64,
    /// How many damaged rings each user has had.
    damaged: BTreeMap<u32, u32>,
    /// The time, program and lane of each next event of this round.
    heap: BinaryHeap<Reverse<(u64, u32, u32)>>,
    /// The start and the end of this round, and a time after all of its events were written.
    since: u64,
    until: u64,
    latest: u64,
    /// The time of the last event that was given.
    time: u64,
    ends_checked: u64,
    pause: Duration,
    /// The events that were missed, and how many of those the pages have told of.
    lost: u64,
    told: u64,
    /// The events that were not about their programs' own QPs and the host's devices.
    refused: u64,
    pub(crate) caveats: Caveats,
    comms: BTreeMap<u32, String>,
}

impl Reader {
    /// `wanted` takes each of the [`formats`]. For one whose events are wanted, it returns the id
    /// that they are to have in pages, and which of them. Sums are allowed if all of their
    /// events are wanted, with those that they take the place of.
    pub fn new(layout: Layout, mut wanted: impl FnMut(&Format) -> Option<(u16, Want)>) -> Self {
        let encoding = |(format, declared)| Some(Encoding::new(declared, wanted(&format)?));
        let encodings: Vec<_> = formats().zip(ALL_FORMATS).map(encoding).collect();
        let bits = encodings.iter().zip(0..);
        let events: u32 = bits.map(|(e, bit)| u32::from(e.is_some()) << bit).sum();
        Self {
            layout,
            wanted: match events & WORK {
                0 => events & !SUMS,
                WORK if events & SUMS == SUMS => events,
                _ => (events & !SUMS) | UNSUMMED,
            },
            encodings,
            is_for_job: false,
            clock_offset: clock_offset(),
            started: now(),
            programs: Vec::new(),
            max_programs: MAX_PROGRAMS,
            inventory: Inventory::new(),
            budget: Budget::default(),
            examined: 0,
            damaged: BTreeMap::new(),
            heap: BinaryHeap::new(),
            since: 0,
            until: 0,
            latest: 0,
            time: 0,
            ends_checked: 0,
            pause: PAUSES.1,
            lost: 0,
            told: 0,
            refused: 0,
            caveats: Caveats::default(),
            comms: BTreeMap::new(),
        }
    }

    /// The set of events that are wanted.
    pub fn wanted(&self) -> u32 {
        self.wanted
    }

    /// Notes that the time to be watched begins now, with the programs that have been added.
    pub fn start(&mut self) {
        self.started = now();
    }

    /// Learns which devices the host has, and who owns its queue pairs.
    pub fn sample(&mut self, sample: &Sample) {
        self.inventory.sample(sample);
    }

    fn is_known(&self, inode: u64) -> bool {
        self.programs.iter().any(|known| known.inode == inode)
    }

    fn refuse(&mut self, pid: u32, user: u32, problem: &io::Error) {
        let why = match problem.kind() {
            ErrorKind::InvalidData => {
                "its shared memory is damaged, or is from another version of rdma-trace".into()
            }
            _ => problem.to_string(),
        };
        let sentence = format!("The verbs of process {pid} were not seen: {why}.");
        self.caveats.add_for(user, sentence);
    }

    /// Returns `None` if the ring is not to be read, or is read already.
    pub(crate) fn open(&mut self, found: Found) -> Option<Program> {
        let (pid, offered) = (found.pid, found.offered);
        let candidate = found
            .identify()
            .map_err(|error| self.refuse(pid, 0, &error));
        let candidate = candidate.ok()?.filter(|new| !self.is_known(new.inode))?;
        let (inode, user) = (candidate.inode, candidate.user);
        if self.damaged.get(&user) >= Some(&MAX_DAMAGED) {
            let reason = "too many of that user's programs have damaged their shared memory";
            self.caveats.count_unread(user, reason);
            return None;
        }
        let opened = candidate.open();
        let file = opened
            .map_err(|error| self.refuse(pid, user, &error))
            .ok()?;
        // Before it is announced, its offer may be on the way.
        let is_ready = offered || file.ring().is_announced() && file.has_writer();
        is_ready.then(|| Program::new(file, inode, Process::new(pid, user), self.clock_offset))
    }

    /// Makes room for a program of this user's, if need be at the expense of one who has more.
    fn make_room(&mut self, user: u32) -> bool {
        if self.programs.len() < self.max_programs {
            return true;
        }
        let users = || self.programs.iter().map(|program| program.process.user);
        let (loser, most) = (shares::loser(users(), user), self.max_programs);
        let index = users().rposition(|owner| owner == loser && owner != user);
        let reason = format!("at most {most} are watched at a time, and that user has the most");
        self.caveats.count_unread(loser, &reason);
        if let Some(index) = index {
            self.heap.clear();
            let program = self.programs.swap_remove(index);
            self.retire(program, true);
            // What it has posted will not be seen to complete.
            self.lost += 1;
        }
        index.is_some()
    }

    /// Reads this ring from the next round on, unless it is read already.
    pub fn add(&mut self, found: Found) {
        let offered = found.offered;
        if let Some(program) = self.open(found) {
            self.insert(program, offered);
        }
    }

    pub(crate) fn insert(&mut self, mut program: Program, offered: bool) {
        if self.is_known(program.inode) {
            return;
        }
        program.is_ours = self.is_for_job && program.process.user == geteuid().as_raw();
        let is_new = program.time(program.owner.created) > self.started;
        let wanted = self.wanted;
        program.sums = (wanted & SUMS != 0).then(Sums::default);
        let is_whole = |program: &Program| {
            let (ring, events) = (program.file.ring(), wanted & ring::ALL);
            let has_gaps =
                ring.unbroken() & events != events || wanted & UNSUMMED != 0 && ring.has_flows();
            offered || is_new && !has_gaps
        };
        if !is_whole(&program) {
            // Readers that were killed may have left events enabled.
            program.file.sweep();
            program.skip_past();
        }
        let (pid, user) = (program.process.pid, program.process.user);
        let subscribed = self.make_room(user).then(|| program.file.subscribe(wanted));
        if offered {
            program.file.ring().close_offer();
        }
        match subscribed {
            None => return self.retire(program, true),
            Some(Err(error)) => {
                self.refuse(pid, user, &error);
                return self.retire(program, true);
            }
            Some(Ok(())) if is_new && !is_whole(&program) => {
                let sentence = format!(
                    "The first verbs of {} were not seen: it was found late, as a program is that \
                     does not share /dev/shm with rdma-trace.",
                    program.title()
                );
                self.caveats.add_for(user, sentence);
            }
            Some(Ok(())) => {}
        }
        self.programs.push(program);
        self.pause = self.pause.min(FIRST_PAUSE);
    }

    /// Has the first round give what each program that has kept its history waits for, with the
    /// true times.
    pub fn recall_outstanding(&mut self) {
        let counts = shares::count(self.programs.iter().map(|program| program.process.user));
        for program in &mut self.programs {
            program.recall_outstanding(MAX_RECALLED / counts[&program.process.user] as u64);
        }
    }

    /// The id and the name of each living process that has a thread in a call that may wait.
    pub fn in_calls(&self) -> impl Iterator<Item = (u32, String)> + '_ {
        let waiting = self
            .programs
            .iter()
            .filter(|own| own.open_calls > 0 && own.file.has_writer());
        waiting.map(|own| (own.process.pid, own.comm()))
    }

    /// Where each program's time has gone since the last call. Its clock needs these events.
    pub fn turns(&mut self) -> impl Iterator<Item = Turns> + '_ {
        let is_timed = self.wanted & (WORK | CqWait::BIT) == WORK | CqWait::BIT;
        let timed = self.programs.iter_mut().filter(move |_| is_timed);
        timed.filter_map(Program::turns)
    }

    /// Whether the ring of this process is being read.
    pub(crate) fn reads(&self, pid: u32) -> bool {
        self.programs.iter().any(|own| own.process.pid == pid)
    }

    /// The threads whose events have been read.
    pub(crate) fn threads(&self) -> impl Iterator<Item = u32> + '_ {
        let running = self.programs.iter().flat_map(|program| &program.threads);
        running.chain(self.comms.keys()).copied()
    }

    /// Begins a round, of the events up to the time `until`, which has passed.
    pub fn begin(&mut self, until: u64) {
        let is_done = |p: &Program| p.ended && p.lanes.iter().all(|lane| lane.next.is_none());
        while let Some(index) = self.programs.iter().position(is_done) {
            let program = self.programs.swap_remove(index);
            self.retire(program, false);
        }
        let check_ends = until.saturating_sub(self.ends_checked) >= END_INTERVAL;
        if check_ends {
            self.ends_checked = until;
        }
        self.budget.begin(now(), cpu_time());
        let mut fullest = 0.0;
        for program in &mut self.programs {
            if check_ends {
                program.process.forget();
            }
            let is_spent = self.budget.is_spent(program.process.user);
            program.skipped = false;
            program.ended |= check_ends && !program.file.has_writer();
            let ring = program.file.ring();
            ring.beat();
            let enabled = ring.enabled().load(Relaxed) as u32;
            program.damaged |= enabled & self.wanted != self.wanted || !ring.is_compatible();
            for lane in &mut program.lanes {
                match lane.cursor.begin(ring) {
                    Some(_) if is_spent => {}
                    Some(taken) => fullest = (taken as f64 / ring.capacity() as f64).max(fullest),
                    None => program.damaged = true,
                }
            }
        }
        // The next round should find the fullest lane an eighth full.
        let factor = (0.125 / fullest).min(1.5);
        self.pause = self.pause.mul_f64(factor).clamp(PAUSES.0, PAUSES.1);

        self.since = self.until.min(self.latest).max(self.started);
        (self.until, self.latest) = (until, now());
        self.heap.clear();
        self.charge();
        for index in 0..self.programs.len() {
            // Totals can wait for a user who has no time left, until their last round.
            let program = &mut self.programs[index];
            if program.ended || until > self.latest || !self.budget.is_spent(program.process.user) {
                program.read_sums(self.since, until.min(self.latest));
            }
            for lane in 0..self.programs[index].lanes.len() {
                let counts = (&mut self.lost, &mut self.examined);
                let time = self.programs[index].advance(lane, &self.encodings, self.latest, counts);
                let time = time.filter(|&time| time <= until);
                self.heap
                    .extend(time.map(|time| Reverse((time, index as u32, lane as u32))));
                if self.examined >= CHARGE_INTERVAL {
                    self.charge();
                }
            }
        }
    }

    /// Charges users for the slots that were read, and ends the round of those who have no time left.
    #[cold]
    fn charge(&mut self) {
        if std::mem::take(&mut self.examined) > 0 {
            let busy = self.programs.iter_mut().filter(|own| own.examined > 0);
            let slots = |own: &mut Program| (own.process.user, std::mem::take(&mut own.examined));
            let waited = std::mem::take(&mut self.inventory.waited);
            (self.budget).charge(cpu_time(), waited, &Vec::from_iter(busy.map(slots)));
        }
        for program in &mut self.programs {
            let user = program.process.user;
            if !self.budget.is_spent(user) {
                continue;
            }
            let before = self.lost;
            for lane in &mut program.lanes {
                lane.cursor.skip_round();
                self.lost = self.lost.saturating_add(lane.take_lost());
            }
            if self.lost > before {
                self.caveats.add(format!(
                    "The programs of user {user} wrote events faster than their share of time \
                     allows, so some were dropped and counted as lost."
                ));
            }
        }
    }

    /// How long the next round can wait, at the rate at which the lanes have been filling. With
    /// no program, it can wait for one.
    pub fn pause(&self) -> Option<Duration> {
        (!self.programs.is_empty()).then_some(self.pause)
    }

    fn retire(&mut self, mut program: Program, writers_run: bool) {
        for lane in &mut program.lanes {
            lane.cursor.finish(writers_run);
            self.lost = self.lost.saturating_add(lane.take_lost());
        }
        program.damaged |= !program.file.ring().is_compatible();
        if program.damaged {
            *self.damaged.entry(program.process.user).or_default() += 1;
        }
        self.note_faults(&mut program);
        let (comm, room) = (program.comm(), MAX_COMMS.saturating_sub(self.comms.len()));
        let threads = program.threads.iter().take(room);
        self.comms.extend(threads.map(|&id| (id, comm.clone())));
    }

    fn note_faults(&mut self, program: &mut Program) {
        self.refused += std::mem::take(&mut program.refused);
        let (user, title) = (program.process.user, || program.title());
        if program.damaged {
            let sentence = "was damaged, so its events may be missing or wrong";
            let sentence = format!("The shared memory of {} {sentence}.", title());
            self.caveats.add_for(user, sentence);
        }
        if let Some(what) = &program.refusal {
            let sentence = "Such events were dropped and counted as lost";
            let sentence = format!("{} wrote events about {what}. {sentence}.", title());
            self.caveats.add_for(user, sentence);
        }
        program.refusal = None;
    }

    /// Lets go of all programs. Call it once the pages of the last round have been taken.
    pub fn finish(&mut self) {
        self.heap.clear();
        for program in std::mem::take(&mut self.programs) {
            let writers_run = program.file.has_writer();
            self.retire(program, writers_run);
        }
    }

    /// How many events have been missed or refused.
    pub fn lost(&self) -> u64 {
        let refused = self.programs.iter().map(|program| program.refused);
        refused.fold(self.lost.saturating_add(self.refused), u64::saturating_add)
    }

    /// Sentences on what has not been seen since the last call.
    pub fn take_caveats(&mut self) -> BTreeSet<String> {
        let mut programs = std::mem::take(&mut self.programs);
        programs.iter_mut().for_each(|own| self.note_faults(own));
        self.programs = programs;
        self.caveats.take()
    }

    /// The name of each thread of the programs that have been let go, by its id.
    pub fn comms(&self) -> &BTreeMap<u32, String> {
        &self.comms
    }

    /// A page tells of losses only before an event. If none follows them, this writes an empty
    /// `lost` event, or the sends whose completions were missed would seem to hang.
    fn tell_losses(&mut self, buffer: &mut Vec<u8>) {
        let missed = self.lost - self.told;
        let Some(encoding) = self.encodings[Lost::ID].as_ref().filter(|_| missed > 0) else {
            return;
        };
        self.time = (self.until.min(self.latest)).max(self.time.saturating_add(1));
        self.told = self.lost;
        let mut page = PageWriter::new(self.layout, buffer, self.time, missed);
        if let Some(event) = page.add(self.time, encoding.length(b"")) {
            encoding.encode(event, 0, b"", &[0; size_of::<Lost>()]);
        }
    }

    /// Fills a page with the next events of the round. Returns false if none was left for it.
    fn fill_page(&mut self, buffer: &mut Vec<u8>, first: u64) -> bool {
        // Pages that begin at one time have no order in a file that was never finished.
        let mut time = first.max(self.time.saturating_add(1));
        let (lost, mut has_events) = (self.lost, false);
        let mut page = PageWriter::new(self.layout, buffer, time, lost - self.told);
        // A page tells of losses only at its start.
        while self.lost == lost {
            let Some(mut next) = self.heap.peek_mut() else {
                break;
            };
            let Reverse((due, index, lane)) = &mut *next;
            let (program, lane) = (&mut self.programs[*index as usize], *lane as usize);
            let checks = (&mut self.inventory, self.since);
            match program.write(lane, &self.encodings, checks, &mut page) {
                Outcome::NoRoom => break,
                Outcome::Written => (has_events, time) = (true, time.max(*due)),
                Outcome::Dropped => {}
            }
            let counts = (&mut self.lost, &mut self.examined);
            match program.advance(lane, &self.encodings, self.latest, counts) {
                Some(later) if later <= self.until => {
                    *due = later;
                    drop(next);
                }
                _ => drop(PeekMut::pop(next)),
            }
            if self.examined >= CHARGE_INTERVAL {
                self.charge();
            }
        }
        if has_events {
            (self.time, self.told) = (time, lost);
        }
        has_events
    }
}

impl Pages for Reader {
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<()> {
        while let Some(&Reverse((first, ..))) = self.heap.peek() {
            if self.fill_page(buffer, first) {
                return Ok(());
            }
        }
        buffer.clear();
        self.charge();
        self.tell_losses(buffer);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
