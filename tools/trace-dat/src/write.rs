// SPDX-License-Identifier: GPL-2.0

//! Writes a version 6 `trace.dat`, which every trace-cmd and KernelShark reads.
//!
//! The format wants each CPU's pages together. They are appended as they come, tagged with their
//! CPU, and sorted in place at the end. So finishing needs no space on a disk that has filled, and
//! [`Recording`](crate::Recording) can read a file whose writer was killed.
//!
//! The first pages after the header are spare. They keep room for a recording's last sample, and
//! for a copy of the page that the sort is moving, so that no page is ever only in memory. The
//! header states the number of events, which shows a reader whatever else has become of a page.

use crate::{id, Format, Formats, Layout, EVENT_COUNT, MAGIC};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// The room kept for process names, which are only known at the end.
const CMDLINES: usize = 16 << 10;
pub(crate) const SPARE_PAGES: usize = 3;
/// The digits of the largest count of events.
const COUNT_WIDTH: usize = 20;

pub struct Header<'a> {
    pub header_page: &'a str,
    pub header_event: &'a str,
    pub formats: &'a Formats,
    pub cpus: u32,
    /// System, host name, release and machine, with spaces between them.
    pub uname: &'a str,
    /// What to add to an event's time to get nanoseconds since 1970.
    pub wall_offset: Option<u64>,
}

/// A page of the file. The order of slots is that of the finished file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Page { cpu: u32, number: u32 },
    Spare,
}

/// The offsets of the parts of a header that are written last, and of what follows it.
#[derive(Clone, Copy, Default)]
struct Offsets {
    cmdlines: u64,
    count: u64,
    table: u64,
    data: u64,
}

pub struct Writer {
    file: File,
    layout: Layout,
    cpus: u32,
    at: Offsets,
    slots: Vec<Slot>,
    written: u32,
    events: u64,
    /// The threads that the events are of.
    threads: BTreeSet<u32>,
    /// More for the next [`Writer::replace_header`] to write.
    pub(crate) statistics: Vec<String>,
}

fn put_sized(out: &mut Vec<u8>, text: &str) {
    out.extend((text.len() as u64).to_le_bytes());
    out.extend(text.bytes());
}

fn put_formats(out: &mut Vec<u8>, formats: &[&Format]) {
    out.extend((formats.len() as u32).to_le_bytes());
    for format in formats {
        put_sized(out, &format.source);
    }
}

fn put_option(out: &mut Vec<u8>, id: u16, text: &str) {
    out.extend(id.to_le_bytes());
    out.extend((text.len() as u32 + 1).to_le_bytes());
    out.extend(text.bytes().chain([0]));
}

impl Header<'_> {
    /// The header of a file that is not finished, whose pages begin at `min_data` or later.
    fn encode(&self, layout: Layout, min_data: u64, statistics: &[String]) -> (Vec<u8>, Offsets) {
        let mut out = [MAGIC, b"6\0\0", &[layout.long() as u8]].concat();
        out.extend((layout.size() as u32).to_le_bytes());
        out.extend(b"header_page\0");
        put_sized(&mut out, self.header_page);
        out.extend(b"header_event\0");
        put_sized(&mut out, self.header_event);

        let mut systems = BTreeMap::<_, Vec<_>>::new();
        for format in self.formats.iter() {
            systems.entry(&*format.system).or_default().push(format);
        }
        put_formats(&mut out, &systems.remove("ftrace").unwrap_or_default());
        out.extend((systems.len() as u32).to_le_bytes());
        for (system, formats) in systems {
            out.extend(system.bytes().chain([0]));
            put_formats(&mut out, &formats);
        }
        // Neither kernel symbols nor trace_printk() formats.
        out.extend([0; 8]);
        put_sized(&mut out, &"\n".repeat(CMDLINES));
        let cmdlines = (out.len() - CMDLINES) as u64;

        out.extend(self.cpus.to_le_bytes());
        out.extend(b"options  \0");
        put_option(&mut out, id::UNAME, self.uname);
        if let Some(offset) = self.wall_offset {
            put_option(&mut out, id::DATE, &format!("{:#018x}", offset / 1000));
        }
        for text in statistics {
            put_option(&mut out, id::CPUSTAT, text);
        }
        let no_count = format!("{EVENT_COUNT}{:COUNT_WIDTH$}", "");
        put_option(&mut out, id::CPUSTAT, &no_count);
        let count = (out.len() - COUNT_WIDTH - 1) as u64;
        out.extend(id::DONE.to_le_bytes());
        out.extend(b"flyrecord\0");
        let table = out.len() as u64;
        let data = (table + 16 * u64::from(self.cpus)).max(min_data);
        let data = data.next_multiple_of(layout.size() as u64);
        for _ in 0..self.cpus {
            out.extend([data, 0].map(u64::to_le_bytes).as_flattened());
        }
        out.resize(data as usize, 0);
        let offsets = Offsets {
            cmdlines,
            count,
            table,
            data,
        };
        (out, offsets)
    }
}

impl Writer {
    /// Starts a recording in `file`, which is empty and open for reading and writing.
    pub fn new(file: File, header: &Header) -> Result<Self> {
        let layout = Layout::parse(header.header_page)?;
        let (mut bytes, at) = header.encode(layout, 0, &[]);
        bytes.resize(bytes.len() + SPARE_PAGES * layout.size(), 0);
        file.write_all_at(&bytes, 0)?;
        Ok(Self {
            file,
            layout,
            cpus: header.cpus,
            at,
            slots: vec![Slot::Spare; SPARE_PAGES],
            written: 0,
            events: 0,
            threads: BTreeSet::new(),
            statistics: Vec::new(),
        })
    }

    /// The bytes that [`Writer::replace_header`] would add to the file.
    pub fn growth(&self, header: &Header) -> u64 {
        header
            .encode(self.layout, self.at.data, &self.statistics)
            .1
            .data
            - self.at.data
    }

    /// Writes a header that has more formats, and moves the pages that are in its way to the end.
    /// If there is no room for that, the file keeps its header.
    pub fn replace_header(&mut self, header: &Header) -> io::Result<()> {
        let (bytes, at) = header.encode(self.layout, self.at.data, &self.statistics);
        let added = (at.data - self.at.data) as usize;
        let moved = self.slots.len().min(added / self.layout.size());
        let mut tail = vec![0; added];
        let pages = &mut tail[added - moved * self.layout.size()..];
        self.file.read_exact_at(pages, self.at.data)?;
        self.file.write_all_at(&tail, self.size())?;
        self.file.write_all_at(&bytes, 0)?;
        self.slots.rotate_left(moved);
        self.at = at;
        Ok(())
    }

    fn offset(&self, page: usize) -> u64 {
        self.at.data + (page * self.layout.size()) as u64
    }

    /// The size of the file so far.
    pub fn size(&self) -> u64 {
        self.offset(self.slots.len())
    }

    /// The number of events so far.
    pub fn events(&self) -> u64 {
        self.events
    }

    fn write_page(&mut self, slot: usize, cpu: u32, page: &mut [u8]) -> io::Result<Slot> {
        if cpu >= self.cpus || page.len() != self.layout.size() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.layout.tag(page, cpu);
        self.file.write_all_at(page, self.offset(slot))?;
        let mut previous = None;
        for thread in self.layout.records(page, cpu).map(|record| record.thread()) {
            self.events += 1;
            if std::mem::replace(&mut previous, thread) != thread {
                self.threads.extend(thread);
            }
        }
        self.written += 1;
        let number = self.written;
        Ok(Slot::Page { cpu, number })
    }

    /// Appends one whole page of a CPU below the header's count.
    pub fn append(&mut self, cpu: u32, page: &mut [u8]) -> io::Result<()> {
        let slot = self.write_page(self.slots.len(), cpu, page)?;
        self.slots.push(slot);
        Ok(())
    }

    /// How many pages [`Writer::append_spare`] still takes.
    pub fn spare_pages(&self) -> usize {
        self.slots.iter().filter(|&&s| s == Slot::Spare).count() - 1
    }

    /// As [`Writer::append`], into room that the file has already.
    pub fn append_spare(&mut self, cpu: u32, page: &mut [u8]) -> io::Result<()> {
        let spare = self.slots.iter().position(|&slot| slot == Slot::Spare);
        let spare = spare.filter(|_| self.spare_pages() > 0);
        let spare = spare.ok_or(io::ErrorKind::StorageFull)?;
        self.slots[spare] = self.write_page(spare, cpu, page)?;
        Ok(())
    }

    /// Says where each CPU's pages are, once they are sorted.
    fn write_table(&self) -> io::Result<()> {
        let start = |cpu| {
            let first = Slot::Page { cpu, number: 0 };
            self.offset(self.slots.partition_point(|&slot| slot < first))
        };
        let entry = |cpu| [start(cpu), start(cpu + 1) - start(cpu)];
        let numbers = (0..self.cpus).flat_map(entry);
        let table: Vec<_> = numbers.flat_map(u64::to_le_bytes).collect();
        self.file.write_all_at(&table, self.at.table)
    }

    fn copy_page(&self, (from, to): (usize, usize), page: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(page, self.offset(from))?;
        self.file.write_all_at(page, self.offset(to))
    }

    /// Writes the number of events, and the names of their threads.
    fn complete_header(&self, cmdlines: &[u8]) -> io::Result<()> {
        let (mut names, mut unnamed) = (Vec::new(), self.threads.clone());
        for line in cmdlines.split_inclusive(|&byte| byte == b'\n') {
            let id = line.split(|&byte| byte == b' ').next().unwrap_or_default();
            let id = String::from_utf8_lossy(id).parse();
            if names.len() + line.len() <= CMDLINES && id.is_ok_and(|id| unnamed.remove(&id)) {
                names.extend(line);
            }
        }
        self.file.write_all_at(&names, self.at.cmdlines)?;
        let count = format!("{:COUNT_WIDTH$}", self.events);
        self.file.write_all_at(count.as_bytes(), self.at.count)
    }

    /// Completes the file, also after a failed append. `cmdlines` has the form of tracefs's
    /// `saved_cmdlines`; only the threads that have events are kept. Returns the size of the file.
    pub fn finish(mut self, cmdlines: &[u8]) -> io::Result<u64> {
        self.file.set_len(self.size())?;
        self.complete_header(cmdlines)?;
        // If the host fails during the sort, the count must be there to show what that cost.
        self.file.sync_data()?;
        let mut page = vec![0; self.layout.size()];
        for copy in sort(&mut self.slots) {
            self.copy_page(copy, &mut page)?;
        }
        self.file.sync_data()?;
        self.write_table()?;
        self.slots.retain(|&slot| slot != Slot::Spare);
        self.file.set_len(self.size())?;
        self.file.sync_all()?;
        Ok(self.size())
    }
}

/// Sorts `slots`, of which one or more are spare. Returns the copies, from one place to another,
/// that do the same to a file. Each overwrites a spare page, or one that has just been copied.
fn sort(slots: &mut [Slot]) -> Vec<(usize, usize)> {
    let mut sources: Vec<usize> = (0..slots.len()).collect();
    sources.sort_by_key(|&index| slots[index]);
    let spare = Vec::from_iter((0..slots.len()).filter(|&index| slots[index] == Slot::Spare));
    sources.truncate(slots.len() - spare.len());
    slots.sort();

    // Fills a place, then the place that this has freed, and so on until one is to stay free.
    let fill = |sources: &mut [usize], copies: &mut Vec<_>, mut to: usize| {
        while let Some(source) = sources.get_mut(to) {
            let from = std::mem::replace(source, to);
            copies.push((from, to));
            to = from;
        }
    };
    let mut copies = Vec::new();
    for to in spare {
        fill(&mut sources, &mut copies, to);
    }
    // What is left are cycles, each of which is opened by moving one page to the first spare one.
    for to in 0..sources.len() {
        if sources[to] != to {
            let aside = sources.len();
            let freed = std::mem::replace(&mut sources[to], aside);
            copies.push((freed, aside));
            fill(&mut sources, &mut copies, freed);
        }
    }
    copies
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::tests::{page, HEADER_PAGE};
    use crate::{Ending, Recording};

    /// Writes pages whose CPUs come in no order, with a header that grows twice, and reads them back.
    fn round_trip(name: &str, finish: bool) -> Option<String> {
        let path = std::env::temp_dir().join(format!("trace-dat-{}-{name}", std::process::id()));
        let none = Formats::default();
        let header = header(&none);
        let mut writer = Writer::new(File::create_new(&path).unwrap(), &header).unwrap();
        let written: Vec<_> = (0..100).map(|n| (u64::from(n), n * n % 7 % 5)).collect();
        let mut formats = Formats::default();
        for &(time, cpu) in &written {
            if time % 50 == 1 {
                let source = format!("name: late{time}\nID: {time}\n{}", "\n".repeat(30_000));
                formats.add(Format::parse("system", &source).unwrap());
                let formats = &formats;
                let header = Header { formats, ..header };
                let size = writer.size() + writer.growth(&header);
                writer.replace_header(&header).unwrap();
                assert_eq!(path.metadata().unwrap().len(), size);
            }
            let page = &mut page(time, 0, &[1, 11]);
            match time {
                99 => writer.append_spare(cpu, page).unwrap(),
                _ => writer.append(cpu, page).unwrap(),
            }
        }
        if finish {
            writer.finish(b"1 init\n").unwrap();
        }

        let mut recording = Recording::open(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        assert_eq!(recording.host.as_deref(), Some("node1"));
        assert_eq!(recording.wall_offset, Some(5000));
        assert_eq!(recording.formats.iter().len(), 2);
        let mut read = Vec::new();
        let ending = recording.read(|record| {
            read.push((record.time, record.cpu));
            Ok(())
        });
        assert_eq!(read, written);
        ending.unwrap().defect
    }

    fn header(formats: &Formats) -> Header<'_> {
        Header {
            header_page: HEADER_PAGE,
            header_event: "",
            formats,
            cpus: 5,
            uname: "Linux node1 7.3 x86_64",
            wall_offset: Some(5000),
        }
    }

    /// The times of a file's events, and how it ends.
    fn read(file: &File) -> (Vec<u64>, Ending) {
        let (mut recording, mut times) = (Recording::from_file(file.try_clone().unwrap()), vec![]);
        let ending = recording.as_mut().unwrap().read(|record| {
            times.push(record.time);
            Ok(())
        });
        (times, ending.unwrap())
    }

    #[test]
    fn a_writer_that_is_killed_at_any_step_of_its_sort_loses_nothing() {
        for seed in 1..20 {
            let file = tempfile::tempfile().unwrap();
            let mut writer =
                Writer::new(file.try_clone().unwrap(), &header(&Formats::default())).unwrap();
            for time in 1..40 {
                let cpu = (time * time * seed % 11 % 5) as u32;
                writer.append(cpu, &mut page(time, 0, &[1, 11])).unwrap();
            }
            writer.complete_header(b"").unwrap();
            for copy in sort(&mut writer.slots) {
                writer.copy_page(copy, &mut [0; 4096]).unwrap();
                let (times, ending) = read(&file);
                assert_eq!((times, ending.gap), (Vec::from_iter(1..40), None));
            }
            writer.write_table().unwrap();
            let (times, ending) = read(&file);
            assert_eq!((times, ending.defect), (Vec::from_iter(1..40), None));
        }
    }

    #[test]
    fn only_the_threads_that_caused_events_are_named() {
        let mut file = tempfile::tempfile().unwrap();
        let mut writer =
            Writer::new(file.try_clone().unwrap(), &header(&Formats::default())).unwrap();
        let in_softirq = 0x10 << 16;
        let events = [2, 11, 7, 2, 11 | in_softirq, 8];
        writer.append(0, &mut page(1, 0, &events)).unwrap();
        writer
            .finish(b"7 worker\n8 interrupted\n9 bystander\n")
            .unwrap();
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut file, &mut bytes).unwrap();
        let has = |name| String::from_utf8_lossy(&bytes).contains(name);
        assert_eq!(
            ["7 worker\n", "interrupted", "bystander"].map(has),
            [true, false, false]
        );
    }

    #[test]
    fn a_finished_file_reads_back() {
        assert_eq!(round_trip("finished", true), None);
    }

    #[test]
    fn an_unfinished_file_reads_back_and_says_so() {
        let defect = round_trip("unfinished", false).unwrap();
        assert!(defect.contains("never finished"), "{defect}");
    }
}
