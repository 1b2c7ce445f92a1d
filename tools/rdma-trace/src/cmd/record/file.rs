// SPDX-License-Identifier: GPL-2.0

//! The recording that is being written, and the limits on its size.
//!
//! Samples are the pages of one more CPU. They do not pass through the kernel's buffer, so neither
//! an overflow nor tracing that is switched off can take one.

use crate::live::Tracing;
use crate::output::Destination;
use crate::sys;
use anyhow::Result;
use rdma_trace_host::sample::{Ending, Sample};
use std::io;
use trace_dat::{Format, Formats, Header, Layout, PageWriter, Writer};

/// Why the file takes no more.
pub enum Full {
    Limit,
    Disk(io::Error),
}

/// What a finished file holds.
pub struct Summary {
    pub size: u64,
    pub events: u64,
    pub full: Option<Full>,
    pub last: Sample,
}

/// The parts of the header that stay the same.
struct Host {
    header_page: String,
    header_event: String,
    cpus: u32,
    uname: String,
}

impl Host {
    fn header<'a>(&'a self, formats: &'a Formats) -> Header<'a> {
        Header {
            header_page: &self.header_page,
            header_event: &self.header_event,
            formats,
            cpus: self.cpus,
            uname: &self.uname,
            wall_offset: Some(sys::wall_offset()),
        }
    }
}

pub struct RecordingFile {
    writer: Writer,
    host: Host,
    layout: Layout,
    marker: Format,
    max_size: u64,
    full: Option<Full>,
}

impl RecordingFile {
    pub fn create(session: &mut Tracing, output: &Destination, max_size: u64) -> Result<Self> {
        let marker = session.describe_markers()?;
        let uname = ["ostype", "hostname", "osrelease", "arch"].map(sys::kernel);
        let (header_page, header_event) = session.headers()?;
        let host = Host {
            header_page,
            header_event,
            cpus: session.last_cpu() + 2,
            uname: uname.join(" "),
        };
        let writer = Writer::new(output.create()?, &host.header(session.formats()));
        Ok(Self {
            writer: writer.map_err(|error| output.failed(io::Error::other(error)))?,
            host,
            layout: session.layout,
            marker,
            max_size,
            full: None,
        })
    }

    pub fn is_full(&self) -> bool {
        self.full.is_some()
    }

    fn has_room(&mut self, bytes: u64) -> bool {
        if self.writer.size() + bytes > self.max_size {
            self.full.get_or_insert(Full::Limit);
        }
        !self.is_full()
    }

    /// Puts these formats in the header, in place of those that it has.
    pub fn describe(&mut self, formats: &Formats) {
        if self.has_room(self.writer.growth(&self.host.header(formats))) {
            let written = self.writer.replace_header(&self.host.header(formats));
            self.full = written.err().map(Full::Disk);
        }
    }

    pub fn add(&mut self, cpu: u32, page: &mut [u8]) {
        if self.has_room(page.len() as u64) {
            self.full = self.writer.append(cpu, page).err().map(Full::Disk);
        }
    }

    /// The CPU of the samples, and of the events that are not the session's.
    pub fn own_cpu(&self) -> u32 {
        self.host.cpus - 1
    }

    /// Adds events that are not the session's. Each has its time, its bytes, and the number of
    /// events that were lost just before it.
    pub fn add_history(&mut self, events: impl Iterator<Item = (u64, Vec<u8>, u64)>) {
        let (mut events, mut page) = (events.peekable(), Vec::new());
        while let Some((time, data, missed)) = events.next() {
            let mut writer = PageWriter::new(self.layout, &mut page, time, missed);
            let mut add = |time, data: &[u8]| {
                let room = writer.add(time, data.len());
                room.map(|room| room.copy_from_slice(data)).is_some()
            };
            add(time, &data);
            while events
                .next_if(|(time, data, missed)| *missed == 0 && add(*time, data))
                .is_some()
            {}
            drop(writer);
            self.add(self.own_cpu(), &mut page);
        }
    }

    /// The events that carry a sample.
    pub fn markers(&self, sample: &Sample) -> impl Iterator<Item = Vec<u8>> + '_ {
        let texts = sample.to_markers().into_iter();
        texts.map(|text| self.marker.marker(&text))
    }

    /// The pages that carry a sample which is taken now.
    pub fn pages_of(&self, sample: &Sample) -> Vec<Vec<u8>> {
        self.layout.pack(sys::now(), self.markers(sample))
    }

    /// Writes the last sample. A full file gets as much of it as fits the spare pages.
    fn add_last(&mut self, last: &mut Sample) -> io::Result<()> {
        let (mut pages, spare) = (self.pages_of(last), self.writer.spare_pages());
        for mut page in pages.drain(..pages.len().saturating_sub(spare)) {
            self.add(self.own_cpu(), &mut page);
        }
        if let Some(full) = &self.full {
            last.ended = Some(match full {
                Full::Limit => Ending::MaxSize,
                Full::Disk(_) => Ending::DiskFull,
            });
            // What seems outstanding may have completed in the pages that were dropped.
            last.gap = true;
            let cuts: [fn(&mut Sample); 3] = [
                |s| (s.all_qps, s.qps, s.gone, s.devices) = Default::default(),
                |s| (s.parts, s.counters, s.packets, s.down) = Default::default(),
                |s| (s.silent, s.blind, s.losses) = Default::default(),
            ];
            for cut in cuts {
                if self.pages_of(last).len() > spare {
                    cut(last);
                }
            }
            pages = self.pages_of(last);
        }
        for mut page in pages {
            self.writer.append_spare(self.own_cpu(), &mut page)?;
        }
        Ok(())
    }

    pub fn finish(
        mut self,
        mut last: Sample,
        formats: &Formats,
        cmdlines: &[u8],
    ) -> Result<Summary> {
        // The file's date is by the clock as it is now, which may have been set since the start.
        let header = self.host.header(formats);
        if self.writer.growth(&header) == 0 {
            let _ = self.writer.replace_header(&header);
        }
        let added = self.add_last(&mut last);
        let events = self.writer.events();
        let size = self.writer.finish(cmdlines)?;
        added?;
        Ok(Summary {
            size,
            events,
            full: self.full,
            last,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rdma_trace_host::sample::{Assembler, QueuePair};
    use trace_dat::Recording;

    /// Writes `pages` pages and a last sample with `qps` QPs to a file of at most 256 KiB, and
    /// returns the sample that is read back.
    fn last_sample(pages: usize, qps: usize) -> Sample {
        let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/faults.dat");
        let real = Recording::open(fixture.as_ref()).unwrap();
        let marker = real.formats.iter().find(|f| f.name == "print").unwrap();
        let (layout, file) = (Layout::parse(&real.header_page), tempfile::tempfile());
        let (layout, file) = (layout.unwrap(), file.unwrap());
        let host = Host {
            header_page: real.header_page,
            header_event: real.header_event,
            cpus: 2,
            uname: String::new(),
        };
        let header = host.header(&real.formats);
        let mut written = RecordingFile {
            writer: Writer::new(file.try_clone().unwrap(), &header).unwrap(),
            host,
            layout,
            marker: marker.clone(),
            max_size: 256 << 10,
            full: None,
        };
        for time in 1..=pages as u64 {
            written.add(0, &mut layout.pack(time, [marker.marker(b"filler")])[0]);
        }
        let last = Sample {
            qps: vec![QueuePair::default(); qps],
            ended: Some(Ending::Duration),
            ..Sample::default()
        };
        let summary = written.finish(last, &real.formats, b"").unwrap();
        assert_eq!(summary.size, file.metadata().unwrap().len());
        assert!(summary.size <= 256 << 10);

        let (mut assembler, mut samples) = (Assembler::default(), Vec::new());
        let read = Recording::from_file(file).unwrap().read(|record| {
            samples.extend(assembler.add(marker.field("buf").unwrap().text(record.data)));
            Ok(())
        });
        assert_eq!((read.unwrap().defect, samples.len()), (None, 1));
        samples.remove(0)
    }

    #[test]
    fn the_last_sample_says_why_whatever_room_is_left() {
        for (pages, qps, ended, kept) in [
            (1, 500, Ending::Duration, 500),
            (100, 5, Ending::MaxSize, 5),
            (100, 500, Ending::MaxSize, 0),
            (1, 5000, Ending::MaxSize, 0),
        ] {
            let last = last_sample(pages, qps);
            assert_eq!((last.ended, last.qps.len()), (Some(ended), kept));
            assert_eq!(last.gap, ended == Ending::MaxSize);
        }
    }
}
