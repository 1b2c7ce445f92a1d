// SPDX-License-Identifier: GPL-2.0

//! An event's `format` file: where its fields are, and how it prints them.

mod rebuild;

use anyhow::{Context, Result};

/// The description of one kind of event.
#[derive(Clone, Debug)]
pub struct Format {
    pub system: String,
    pub name: String,
    pub id: u16,
    /// Every field but the `common_` ones.
    pub fields: Vec<Field>,
    pub pid: Field,
    /// The text that this was parsed from.
    pub source: String,
}

/// One field. The default is an absent one, which reads as zero or empty.
#[derive(Clone, Debug, Default)]
pub struct Field {
    pub name: String,
    pub style: Style,
    pub offset: usize,
    size: usize,
    /// Its bits in the eight bytes at its offset. Zero unless it has the size of an integer.
    mask: u64,
    ones: u64,
    signed: bool,
    text: bool,
    storage: Storage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Storage {
    #[default]
    Scalar,
    Array,
    /// An array of no declared length, which runs to the end of the record.
    Tail,
    /// A length and an offset from the start of the record.
    DataLoc,
    /// A length and an offset from the end of the field.
    RelLoc,
}

/// How the event's own text shows a number.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Decimal,
    Hex,
    Pointer,
    Symbolic(Vec<(u64, String)>),
    Flags(Vec<(u64, String)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Unsigned(u64),
    Signed(i64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
}

impl Format {
    pub fn parse(system: &str, source: &str) -> Result<Self> {
        let header = |key| source.lines().find_map(|line| line.strip_prefix(key));
        let name = header("name:").context("an event format has no name")?;
        let id = header("ID:").and_then(|id| id.trim().parse().ok());
        let (common, mut fields): (Vec<_>, Vec<_>) =
            Field::parse_all(source).partition(|field| field.name.starts_with("common_"));
        if let Some((_, text)) = source.split_once("\nprint fmt:") {
            crate::print_fmt::apply(text, &mut fields);
        }
        let pid = common.into_iter().find(|field| field.name == "common_pid");
        Ok(Self {
            system: system.into(),
            name: name.trim().into(),
            id: id.context("an event format has no ID")?,
            fields,
            pid: pid.unwrap_or_default(),
            source: source.into(),
        })
    }

    /// The same format under another id.
    pub fn with_id(&self, id: u16) -> Self {
        let line = |id| format!("\nID: {id}\n");
        Self {
            id,
            source: self.source.replacen(&line(self.id), &line(id), 1),
            ..self.clone()
        }
    }

    /// `ftrace:print`, for a recording that is made without tracefs.
    pub fn of_markers(id: u16) -> Result<Self> {
        let source = format!(
            "name: print\nID: {id}\nformat:\n{}\n\
             \tfield:unsigned long ip;\toffset:8;\tsize:8;\tsigned:0;\n\
             \tfield:char buf[];\toffset:16;\tsize:0;\tsigned:0;\n\n\
             print fmt: \"%ps: %s\", (void *)REC->ip, REC->buf\n",
            crate::COMMON_FIELDS
        );
        Self::parse("ftrace", &source)
    }

    /// An event of this format, which is `ftrace:print`'s, as a write to `trace_marker` makes it.
    pub fn marker(&self, text: &[u8]) -> Vec<u8> {
        let mut event = self.id.to_le_bytes().to_vec();
        event.resize(self.field("buf").map_or(2, |buf| buf.offset), 0);
        [&event, text, b"\n\0"].concat()
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl Field {
    pub(crate) fn parse_all(source: &str) -> impl Iterator<Item = Self> + '_ {
        source.lines().filter_map(Self::parse)
    }

    fn parse(line: &str) -> Option<Self> {
        let mut parts = line.trim().strip_prefix("field:")?.split(';');
        let declaration = parts.next()?.trim();
        let mut number = |key| parts.next()?.trim().strip_prefix(key)?.parse::<u32>().ok();
        let (offset, size) = (number("offset:")?, number("size:")?);
        let signed = number("signed:") == Some(1);

        let array = declaration
            .strip_suffix(']')
            .and_then(|d| d.split_once('['));
        let (kind, name) = array.map_or(declaration, |a| a.0).rsplit_once([' ', '*'])?;
        let storage = match array {
            _ if kind.starts_with("__data_loc") => Storage::DataLoc,
            _ if kind.starts_with("__rel_loc") => Storage::RelLoc,
            _ if size == 0 => Storage::Tail,
            None if size <= 8 => Storage::Scalar,
            _ => Storage::Array,
        };
        let ones = match size {
            0..8 => (1 << (size * 8)) - 1,
            _ => u64::MAX,
        };
        Some(Self {
            mask: if matches!(size, 1 | 2 | 4 | 8) {
                ones
            } else {
                0
            },
            ones,
            name: name.into(),
            style: Style::Decimal,
            offset: offset as usize,
            size: size as usize,
            signed,
            text: kind.contains("char") && !kind.contains("unsigned"),
            storage,
        })
    }

    pub(crate) fn place(&self) -> (usize, usize) {
        (self.offset, self.size)
    }

    pub fn is_number(&self) -> bool {
        self.storage == Storage::Scalar
    }

    pub fn is_signed(&self) -> bool {
        self.signed
    }

    /// The value with every bit of the field set.
    #[inline(always)]
    pub fn all_ones(&self) -> u64 {
        self.ones
    }

    /// The field's bits, whatever its width. Zero if the record is too short to hold it.
    #[inline(always)]
    pub fn unsigned(&self, record: &[u8]) -> u64 {
        // One load and a mask, with no branch on the width, serve all but a record's last fields.
        match record
            .get(self.offset..self.offset + 8)
            .and_then(<[u8]>::first_chunk)
        {
            Some(&word) => u64::from_le_bytes(word) & self.mask,
            None => self.unsigned_at_end(record),
        }
    }

    fn unsigned_at_end(&self, record: &[u8]) -> u64 {
        match record.get(self.offset..self.offset + self.size) {
            Some(&[a]) => a.into(),
            Some(&[a, b]) => u16::from_le_bytes([a, b]).into(),
            Some(&[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
            Some(bytes) => bytes.try_into().map_or(0, u64::from_le_bytes),
            None => 0,
        }
    }

    /// As [`Field::unsigned`], with the sign extended if the field has one.
    #[inline]
    pub fn signed(&self, record: &[u8]) -> i64 {
        let spare = match self.size {
            1..8 if self.signed => 64 - self.size * 8,
            _ => 0,
        };
        (self.unsigned(record) << spare) as i64 >> spare
    }

    #[inline(always)]
    fn bytes<'a>(&self, record: &'a [u8]) -> &'a [u8] {
        let located = |base: usize| {
            let word = self.unsigned(record) as u32 as usize;
            (base + (word & 0xffff), word >> 16)
        };
        let (start, length) = match self.storage {
            Storage::Scalar | Storage::Array => (self.offset, self.size),
            Storage::Tail => (self.offset, record.len().saturating_sub(self.offset)),
            Storage::DataLoc => located(0),
            Storage::RelLoc => located(self.offset + self.size),
        };
        record.get(start..start + length).unwrap_or_default()
    }

    /// A string, up to its NUL. It may hold any other byte.
    #[inline(always)]
    pub fn text<'a>(&self, record: &'a [u8]) -> &'a [u8] {
        let bytes = self.bytes(record);
        &bytes[..bytes.iter().position(|&b| b == 0).unwrap_or(bytes.len())]
    }

    pub fn value<'a>(&self, record: &'a [u8]) -> Value<'a> {
        match self.storage {
            Storage::Scalar if self.signed => Value::Signed(self.signed(record)),
            Storage::Scalar => Value::Unsigned(self.unsigned(record)),
            _ if self.text => Value::Text(self.text(record)),
            _ => Value::Bytes(self.bytes(record)),
        }
    }

    /// The names of an enum's values or of a set's flags.
    pub fn names(&self) -> &[(u64, String)] {
        match &self.style {
            Style::Symbolic(names) | Style::Flags(names) => names,
            _ => &[],
        }
    }

    /// The name of this record's value of an enum.
    #[inline]
    pub fn symbol(&self, record: &[u8]) -> Option<&str> {
        let value = self.signed(record) as u64;
        let (_, name) = self.names().iter().find(|(known, _)| *known == value)?;
        Some(name)
    }

    /// The names of the flags that are set in this record.
    pub fn flags(&self, record: &[u8]) -> impl Iterator<Item = &str> {
        let value = self.unsigned(record);
        self.names()
            .iter()
            .filter(move |(mask, _)| *mask != 0 && value & mask == *mask)
            .map(|(_, name)| name.as_str())
    }
}

/// The formats of a recording or of a live session.
#[derive(Clone, Debug, Default)]
pub struct Formats(Vec<Format>);

impl Formats {
    pub fn add(&mut self, format: Format) {
        self.0.push(format);
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Format> {
        self.0.iter()
    }

    /// A table, indexed by [`Record::id`](crate::Record::id), of what `make` gives each format.
    pub fn index<T>(&self, mut make: impl FnMut(&Format) -> Option<T>) -> Vec<Option<T>> {
        let mut table = Vec::new();
        for format in &self.0 {
            let Some(entry) = make(format) else { continue };
            let id = usize::from(format.id);
            table.resize_with(table.len().max(id + 1), || None);
            table[id] = Some(entry);
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"name: sample
ID: 7
format:
	field:int common_pid;	offset:0;	size:4;	signed:1;

	field:short small;	offset:4;	size:2;	signed:1;
	field:u8 state;	offset:6;	size:1;	signed:0;
	field:u8 set;	offset:7;	size:1;	signed:0;
	field:__data_loc char[] far;	offset:8;	size:4;	signed:0;
	field:__rel_loc char[] near;	offset:12;	size:4;	signed:0;
	field:unsigned char raw[sizeof(struct two)];	offset:16;	size:2;	signed:0;
	field:const void * at;	offset:24;	size:8;	signed:0;

print fmt: "100%% \"%*s\" 0x%04hx %s %s %p", 3, __get_str(far), REC->small, __print_symbolic(REC->state, { 1, "a, b" }, { 0x2, "two" }), REC->set ? __print_flags(REC->set, "|", { (1UL << (0)), "x" }, { 4, "z" }) : "none", (void *)REC->at
"#;
    const RECORD: &[u8] = b"\x2a\0\0\0\xfe\xff\x02\x05\x12\0\x03\0\x05\0\x02\0\x01\0hi\0y\0";

    #[test]
    fn reads_each_kind_of_field() {
        let format = Format::parse("test", SOURCE).unwrap();
        let value = |name| format.field(name).unwrap().value(RECORD);
        assert_eq!((format.id, format.pid.signed(RECORD)), (7, 42));
        assert_eq!(value("small"), Value::Signed(-2));
        assert_eq!(value("far"), Value::Text(b"hi"));
        assert_eq!(value("near"), Value::Text(b"y"));
        assert_eq!(value("raw"), Value::Bytes(b"\x01\0"));
        assert_eq!(value("at"), Value::Unsigned(0), "past the record's end");
    }

    #[test]
    fn takes_styles_from_the_print_format() {
        let format = Format::parse("test", SOURCE).unwrap();
        let field = |name| format.field(name).unwrap();
        assert_eq!(field("small").style, Style::Hex);
        assert_eq!(field("at").style, Style::Pointer);
        assert_eq!(field("state").symbol(RECORD), Some("two"));
        assert_eq!(field("state").names()[0].1, "a, b");
        assert_eq!(field("set").flags(RECORD).collect::<Vec<_>>(), ["x", "z"]);
    }
}
