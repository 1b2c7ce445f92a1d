// SPDX-License-Identifier: GPL-2.0

//! Writes a version 6 `trace.dat`, which every trace-cmd and KernelShark reads.
//!
//! The format wants each CPU's pages together. They are appended as they come, tagged with their
//! CPU, and sorted in place at the end. So finishing needs no space on a disk that has filled, and
//! [`Recording`](crate::Recording) can read a file whose writer was killed.

use crate::{id, Format, Formats, Layout, MAGIC};
use anyhow::Result;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// The room kept for process names, which are only known at the end.
const CMDLINES: usize = 16 << 10;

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

pub struct Writer {
    file: File,
    layout: Layout,
    cpus: u32,
    cmdlines_at: u64,
    table_at: u64,
    data_at: u64,
    /// The CPU of each page written.
    pages: Vec<u32>,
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

impl Writer {
    /// Starts a recording in `file`, which is empty and open for reading and writing.
    pub fn new(file: File, header: &Header) -> Result<Self> {
        let layout = Layout::parse(header.header_page)?;
        let mut out = [MAGIC, b"6\0\0", &[layout.long() as u8]].concat();
        out.extend((layout.size() as u32).to_le_bytes());
        out.extend(b"header_page\0");
        put_sized(&mut out, header.header_page);
        out.extend(b"header_event\0");
        put_sized(&mut out, header.header_event);

        let mut systems = BTreeMap::<_, Vec<_>>::new();
        for format in header.formats.iter() {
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
        let cmdlines_at = (out.len() - CMDLINES) as u64;

        out.extend(header.cpus.to_le_bytes());
        out.extend(b"options  \0");
        put_option(&mut out, id::UNAME, header.uname);
        if let Some(offset) = header.wall_offset {
            put_option(&mut out, id::DATE, &format!("{:#x}", offset / 1000));
        }
        out.extend(id::DONE.to_le_bytes());
        out.extend(b"flyrecord\0");
        let table_at = out.len();
        let data_at = (table_at + 16 * header.cpus as usize).next_multiple_of(layout.size());
        out.resize(data_at, 0);
        file.write_all_at(&out, 0)?;

        let writer = Self {
            file,
            layout,
            cpus: header.cpus,
            cmdlines_at,
            table_at: table_at as u64,
            data_at: data_at as u64,
            pages: Vec::new(),
        };
        writer.write_table()?;
        Ok(writer)
    }

    fn offset(&self, page: usize) -> u64 {
        self.data_at + (page * self.layout.size()) as u64
    }

    /// The size of the file so far.
    pub fn size(&self) -> u64 {
        self.offset(self.pages.len())
    }

    /// Appends one whole page of a CPU below the header's count.
    pub fn append(&mut self, cpu: u32, page: &mut [u8]) -> io::Result<()> {
        if cpu >= self.cpus || page.len() != self.layout.size() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.layout.tag(page, cpu);
        self.file.write_all_at(page, self.size())?;
        self.pages.push(cpu);
        Ok(())
    }

    /// The index of each CPU's first page once they are sorted, and then the number of pages.
    fn starts(&self) -> Vec<usize> {
        let mut starts = vec![0; self.cpus as usize + 1];
        for &cpu in &self.pages {
            starts[cpu as usize + 1] += 1;
        }
        for cpu in 0..self.cpus as usize {
            starts[cpu + 1] += starts[cpu];
        }
        starts
    }

    fn write_table(&self) -> io::Result<()> {
        let mut table = Vec::new();
        for pair in self.starts().windows(2) {
            let (start, end) = (self.offset(pair[0]), self.offset(pair[1]));
            table.extend(start.to_le_bytes());
            table.extend((end - start).to_le_bytes());
        }
        self.file.write_all_at(&table, self.table_at)
    }

    fn sort_pages(&self) -> io::Result<()> {
        let mut next = self.starts();
        let mut place = |&cpu: &u32| {
            next[cpu as usize] += 1;
            next[cpu as usize] - 1
        };
        let mut target: Vec<usize> = self.pages.iter().map(&mut place).collect();
        let mut held = vec![0; self.layout.size()];
        let mut displaced = held.clone();
        for start in 0..target.len() {
            if target[start] != start {
                self.file.read_exact_at(&mut held, self.offset(start))?;
            }
            let mut from = start;
            while target[from] != from {
                let to = std::mem::replace(&mut target[from], from);
                self.file.read_exact_at(&mut displaced, self.offset(to))?;
                self.file.write_all_at(&held, self.offset(to))?;
                std::mem::swap(&mut held, &mut displaced);
                from = to;
            }
        }
        Ok(())
    }

    /// Completes the file, also after a failed append. `cmdlines` is tracefs's `saved_cmdlines`.
    pub fn finish(self, cmdlines: &[u8]) -> io::Result<()> {
        self.file.set_len(self.size())?;
        let fitting = &cmdlines[..cmdlines.len().min(CMDLINES)];
        let whole = fitting.iter().rposition(|&b| b == b'\n').unwrap_or(0);
        self.file
            .write_all_at(&fitting[..whole], self.cmdlines_at)?;
        self.sort_pages()?;
        self.write_table()?;
        self.file.sync_all()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::tests::{page, HEADER_PAGE};
    use crate::Recording;

    /// Writes pages whose CPUs come in no order, and reads them back.
    fn round_trip(name: &str, finish: bool) -> Option<String> {
        let path = std::env::temp_dir().join(format!("trace-dat-{}-{name}", std::process::id()));
        let header = Header {
            header_page: HEADER_PAGE,
            header_event: "",
            formats: &Formats::default(),
            cpus: 5,
            uname: "Linux node1 7.3 x86_64",
            wall_offset: Some(5000),
        };
        let mut writer = Writer::new(File::create_new(&path).unwrap(), &header).unwrap();
        let written: Vec<_> = (0..100).map(|n| (u64::from(n), n * n % 7 % 5)).collect();
        for &(time, cpu) in &written {
            writer.append(cpu, &mut page(time, 0, &[1, 11])).unwrap();
        }
        if finish {
            writer.finish(b"1 init\n").unwrap();
        }

        let mut recording = Recording::open(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        assert_eq!(recording.host.as_deref(), Some("node1"));
        assert_eq!(recording.wall_offset, Some(5000));
        let mut read = Vec::new();
        let ending = recording.read(|record| {
            read.push((record.time, record.cpu));
            Ok(())
        });
        assert_eq!(read, written);
        ending.unwrap().defect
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
