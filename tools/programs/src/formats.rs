// SPDX-License-Identifier: GPL-2.0

//! The formats that the events have in pages. They are those of user_events, so that a recording is
//! the same whichever sink it came from.

use rdma_trace_verbs::event_name;
use rdma_trace_verbs::events::{self, ALL_FORMATS};
use std::fmt::Write;
use trace_dat::{Format, COMMON_FIELDS};

pub const SYSTEM: &str = "user_events";

/// The common fields, and then the place of the device's name.
const FIELDS_AT: usize = 12;

/// Takes an event as a page would hold it, and says whether it is wanted.
type Test = Box<dyn Fn(&[u8]) -> bool>;

/// Which events of one kind are wanted.
pub enum Want {
    All,
    Passing(Test),
}

/// How to put one kind of event into a page.
pub(crate) struct Encoding {
    id: u16,
    want: Want,
    bytes: usize,
    /// Where its fields have the process's id, and the queue pair's number.
    pid: Option<usize>,
    qpn: Option<usize>,
}

/// Each field with its offset in the event.
fn places(format: &events::Format) -> impl Iterator<Item = (usize, &events::Field)> {
    format.fields.iter().scan(FIELDS_AT, |at, field| {
        Some((std::mem::replace(at, *at + field.size), field))
    })
}

fn describe(format: &events::Format, id: usize) -> Option<Format> {
    let mut source = format!(
        "name: {}\nID: {id}\nformat:\n{COMMON_FIELDS}\n\
         \tfield:__rel_loc char[] dev_name;\toffset:8;\tsize:4;\tsigned:0;\n",
        event_name(format)
    );
    let (mut text, mut arguments) = (String::new(), String::new());
    for (at, field) in places(format) {
        let (name, size) = (field.name.to_string_lossy(), field.size);
        let (sign, conversion) = if field.signed { ('s', 'd') } else { ('u', 'u') };
        let (bits, signed) = (8 * size, u8::from(field.signed));
        let place = format!("offset:{at};\tsize:{size};\tsigned:{signed};");
        writeln!(source, "\tfield:{sign}{bits} {name};\t{place}").ok()?;
        let long = if size == 8 { "ll" } else { "" };
        write!(text, " {name}=%{long}{conversion}").ok()?;
        write!(arguments, ", REC->{name}").ok()?;
    }
    let print = format!("\"dev_name=%s{text}\", __get_rel_str(dev_name){arguments}");
    Format::parse(SYSTEM, &format!("{source}\nprint fmt: {print}\n")).ok()
}

/// The formats of the tracer's events, and then those of sums. The id of each is its index.
pub fn formats() -> impl Iterator<Item = Format> {
    let all = ALL_FORMATS.iter().enumerate();
    all.filter_map(|(id, format)| describe(format, id))
}

/// Whether this is the format of an event of sums. A reader that wants those allows them.
pub fn is_sum(format: &Format) -> bool {
    format.system == SYSTEM && format.name.starts_with("rdma_verbs_summed_")
}

impl Encoding {
    pub fn new(format: &events::Format, (id, want): (u16, Want)) -> Self {
        let offset = |name| {
            let found = places(format).find(|(_, field)| field.name == name && field.size == 4);
            found.map(|(at, _)| at - FIELDS_AT)
        };
        Self {
            id,
            want,
            bytes: format.fields.iter().map(|field| field.size).sum(),
            pid: offset(c"pid"),
            qpn: offset(c"lqpn"),
        }
    }

    #[inline]
    pub fn length(&self, device: &[u8]) -> usize {
        FIELDS_AT + self.bytes + device.len() + 1
    }

    #[inline]
    pub fn is_wanted(&self, thread: u32, device: &[u8], fields: &[u8]) -> bool {
        let Want::Passing(test) = &self.want else {
            return true;
        };
        let mut event = vec![0; self.length(device)];
        self.encode(&mut event, thread, device, fields);
        test(&event)
    }

    /// Fills `event`, which is zeroed and has [`Self::length`].
    #[inline]
    pub fn encode(&self, event: &mut [u8], thread: u32, device: &[u8], fields: &[u8]) {
        let place = (((device.len() + 1) << 16) | self.bytes) as u32;
        let (head, rest) = event.split_at_mut(FIELDS_AT);
        head[..2].copy_from_slice(&self.id.to_le_bytes());
        head[4..8].copy_from_slice(&thread.to_le_bytes());
        head[8..].copy_from_slice(&place.to_le_bytes());
        let (numbers, name) = rest.split_at_mut(self.bytes);
        numbers.copy_from_slice(&fields[..self.bytes]);
        name[..device.len()].copy_from_slice(device);
    }

    /// The process id among these fields, if the event has one.
    #[inline]
    pub fn pid<'a>(&self, fields: &'a mut [u8]) -> Option<&'a mut [u8; 4]> {
        fields[self.pid?..].first_chunk_mut()
    }

    /// The queue pair that these fields name, if any.
    #[inline]
    pub fn qpn(&self, fields: &[u8]) -> Option<u32> {
        let number = u32::from_ne_bytes(*fields[self.qpn?..].first_chunk()?);
        (number != u32::MAX).then_some(number)
    }
}
