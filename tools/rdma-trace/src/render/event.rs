// SPDX-License-Identifier: GPL-2.0

//! Single events, as `field=value` text or as JSON. This is the hot path of `trace`, so it writes
//! bytes and prepares all that it can for each kind of event.

use crate::output::clean;
use rdma_trace_analysis::units::SECOND;
use rdma_trace_analysis::{abi, Provider};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use trace_dat::{Field, Format, Record, Style, Value};

/// Gives the verbs' numbers their names and the kprobes' pointers their style, which those events
/// have no way to declare.
pub fn name_numbers(format: &mut Format) {
    if Provider::of(&format.system) == Provider::Kprobes {
        format
            .fields
            .retain(|field| !field.name.starts_with("__probe_"));
        let hexadecimal = format.fields.iter_mut().filter(|f| f.style == Style::Hex);
        hexadecimal.for_each(|field| field.style = Style::Pointer);
    }
    let Some(event) = format.name.strip_prefix("rdma_verbs_") else {
        return;
    };
    let table = |names: &mut dyn Iterator<Item = &str>| {
        Style::Symbolic((0..).zip(names.map(str::to_lowercase)).collect())
    };
    for field in &mut format.fields {
        field.style = match &*field.name {
            "status" if event != "exit" => table(&mut abi::statuses()),
            "event" => table(&mut abi::events()),
            "opcode" if event != "poll_cq" => table(&mut abi::OPCODES.iter().copied()),
            "wr_id" | "send_flags" | "wc_flags" | "vendor_err" => Style::Hex,
            _ => continue,
        };
    }
}

#[inline]
pub fn put_number(line: &mut Vec<u8>, number: impl itoa::Integer) {
    line.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn put_hex(line: &mut Vec<u8>, number: u64, least: u32) {
    let digits = (number.max(1).ilog2() / 4 + 1).max(least);
    let digit = |at: u32| b"0123456789abcdef"[((number >> (4 * at)) & 15) as usize];
    line.extend((0..digits).rev().map(digit));
}

/// Writes outside text so that it stays text, in a terminal or in a JSON string.
#[inline]
pub fn put_text(line: &mut Vec<u8>, text: &[u8], json: bool) {
    let plain = |&byte: &u8| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
    if text.iter().all(plain) {
        return line.extend_from_slice(text);
    }
    let text = String::from_utf8_lossy(text);
    if json {
        let quoted = serde_json::Value::from(text).to_string();
        line.extend_from_slice(&quoted.as_bytes()[1..quoted.len() - 1]);
    } else {
        line.extend_from_slice(clean(&text).as_bytes());
    }
}

/// One field in the text of the last event.
struct Part {
    field: Field,
    /// Where its value is in the text.
    place: Range<usize>,
    /// That value, if the field is a number, and else its bytes. None before the first event.
    number: Option<u64>,
    bytes: Option<Vec<u8>>,
}

impl Part {
    /// Remembers the field's value in `data`, and returns whether that is a new one.
    #[inline]
    fn update(&mut self, data: &[u8]) -> bool {
        if self.field.is_number() {
            let number = Some(self.field.unsigned(data));
            return std::mem::replace(&mut self.number, number) != number;
        }
        let (Value::Text(bytes) | Value::Bytes(bytes)) = self.field.value(data) else {
            return true;
        };
        let is_new = self.bytes.as_deref() != Some(bytes);
        if is_new {
            bytes.clone_into(self.bytes.get_or_insert_default());
        }
        is_new
    }
}

/// Prints the events of one kind. Most fields repeat, so it keeps the last event's text and
/// rewrites only the values that differ.
pub struct Printer {
    values: Values,
    /// The line from the process id on.
    text: Vec<u8>,
    parts: Vec<Part>,
}

impl Printer {
    pub fn new(format: &Format, json: bool, hasher: &RandomState) -> Self {
        let mut format = format.clone();
        name_numbers(&mut format);
        let (mut text, mut parts) = (Vec::new(), Vec::new());
        let put = |text: &mut Vec<u8>, before: &str, name: &str, after: &str| {
            text.extend(before.bytes());
            put_text(text, name.as_bytes(), json);
            text.extend(after.bytes());
        };
        let mut add = |text: &[u8], field| {
            parts.push(Part {
                field,
                place: text.len()..text.len(),
                number: None,
                bytes: None,
            })
        };
        text.extend(if json { ",\"pid\":" } else { " pid=" }.bytes());
        add(&text, format.pid);
        if json {
            put(&mut text, ",\"system\":\"", &format.system, "\"");
            put(&mut text, ",\"event\":\"", &format.name, "\",\"fields\":{");
        } else {
            put(&mut text, " ", &format.name, ":");
        }
        for (index, field) in format.fields.into_iter().enumerate() {
            match (json, index) {
                (true, 0) => put(&mut text, "\"", &field.name, "\":"),
                (true, _) => put(&mut text, ",\"", &field.name, "\":"),
                (false, _) => put(&mut text, " ", &field.name, "="),
            }
            add(&text, field);
        }
        text.extend(if json { "}}\n" } else { "\n" }.bytes());
        let hasher = hasher.clone();
        Self {
            values: Values { json, hasher },
            text,
            parts,
        }
    }

    /// With an offset to the time of day, text has that in place of the seconds since boot.
    pub fn print(&mut self, line: &mut Vec<u8>, record: &Record, offset: Option<u64>) {
        if self.values.json {
            line.extend_from_slice(b"{\"type\":\"event\",\"time_ns\":");
            put_number(line, record.time);
            line.extend_from_slice(b",\"cpu\":");
        } else {
            let time = record.time.wrapping_add(offset.unwrap_or(0));
            let seconds = time / SECOND;
            if offset.is_some() {
                let digits = |part: u64| [b':', b'0' + (part / 10) as u8, b'0' + (part % 10) as u8];
                let parts = [seconds / 3600 % 24, seconds / 60 % 60, seconds % 60].map(digits);
                line.extend_from_slice(&parts.as_flattened()[1..]);
            } else {
                put_number(line, seconds);
            }
            // The leading 1 pads the microseconds, and the point takes its place.
            let point = line.len();
            put_number(line, time % SECOND / 1000 + 1_000_000);
            line[point] = b'.';
            line.extend_from_slice(b" cpu=");
        }
        put_number(line, record.cpu);
        // The end of `line` is the room in which a new value is written.
        let start = line.len();
        let mut parts = &mut self.parts[..];
        while let [part, later @ ..] = parts {
            if part.update(record.data) {
                self.values.value(line, &part.field, record.data);
                replace(&mut self.text, part, later, &line[start..]);
                line.truncate(start);
            }
            parts = later;
        }
        line.extend_from_slice(&self.text);
    }
}

/// Puts `value` in the place of `part`, and moves the `later` ones if its length differs.
#[inline]
fn replace(text: &mut Vec<u8>, part: &mut Part, later: &mut [Part], value: &[u8]) {
    let old = part.place.clone();
    if old.len() == value.len() {
        return text[old].copy_from_slice(value);
    }
    let (end, length) = (old.start + value.len(), text.len());
    text.resize(length + value.len(), 0);
    text.copy_within(old.end..length, end);
    text.truncate(length - old.end + end);
    text[old.start..end].copy_from_slice(value);
    part.place.end = end;
    for Part { place, .. } in later {
        *place = place.start - old.end + end..place.end - old.end + end;
    }
}

/// Writes the values of fields.
struct Values {
    json: bool,
    /// Kernel addresses are hashed, as the kernel's own text does.
    hasher: RandomState,
}

impl Values {
    fn string(&self, line: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
        line.extend(self.json.then_some(b'"'));
        fill(line);
        line.extend(self.json.then_some(b'"'));
    }

    fn text(&self, line: &mut Vec<u8>, text: &[u8]) {
        self.string(line, |line| put_text(line, text, self.json));
    }

    fn value(&self, line: &mut Vec<u8>, field: &Field, data: &[u8]) {
        match (field.value(data), &field.style) {
            (Value::Text(text), _) => self.text(line, text.strip_suffix(b"\n").unwrap_or(text)),
            (Value::Bytes(bytes), _) => self.string(line, |line| {
                bytes.iter().for_each(|&byte| put_hex(line, byte.into(), 2));
            }),
            (_, Style::Pointer) => {
                let address = Some(field.unsigned(data)).filter(|&address| address != 0);
                let hash = address.map_or(0, |address| self.hasher.hash_one(address) >> 32);
                self.string(line, |line| put_hex(line, hash, 8));
            }
            (_, Style::Flags(names)) => {
                let known = names.iter().fold(0, |known, (mask, _)| known | mask);
                self.flags(line, field.flags(data), field.unsigned(data) & !known);
            }
            (_, Style::Hex) if !self.json => {
                line.extend_from_slice(b"0x");
                put_hex(line, field.unsigned(data), 1);
            }
            (number, _) => match (field.symbol(data), number) {
                (Some(name), _) => self.text(line, name.as_bytes()),
                (_, Value::Signed(number)) => put_number(line, number),
                _ => put_number(line, field.unsigned(data)),
            },
        }
    }

    fn flags<'a>(&self, line: &mut Vec<u8>, names: impl Iterator<Item = &'a str>, unnamed: u64) {
        line.extend(self.json.then_some(b'['));
        let start = line.len();
        let mut add = |name: &str| {
            if line.len() > start {
                line.push(if self.json { b',' } else { b'|' });
            }
            self.text(line, name.as_bytes());
        };
        names.for_each(&mut add);
        if unnamed != 0 {
            add(&format!("{unnamed:#x}"));
        }
        if self.json {
            line.push(b']');
        } else if line.len() == start {
            line.push(b'0');
        }
    }
}
