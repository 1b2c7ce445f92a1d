// SPDX-License-Identifier: GPL-2.0

//! How each kind of field is printed in each style.

use super::{
    line::{Line, SPARE},
    spec::Spec,
};
use crate::{
    constant::{piece, Size},
    limits,
    model::{Block, Field, Int, Kind, Struct, Table},
};
use proc_macro2::Span;

type Result = std::result::Result<(), String>;

/// `0x` and sixteen digits.
const MAX_HEX_BYTES: usize = 18;

/// A 64-bit number in octal, with its prefix.
const MAX_NUMBER_BYTES: usize = 24;

/// `KSYM_SYMBOL_LEN`, rounded up.
const MAX_SYMBOL_BYTES: usize = 640;

/// The most bytes that `%*ph` prints.
const MAX_SEPARATED_BYTES: usize = 64;

/// An array up to this long is printed byte by byte, as libtraceevent has no `%*ph` for arrays.
const MAX_UNROLLED_BYTES: usize = 32;

/// Each style for bytes of one length, with that length, its conversion and its longest text.
const ADDRESSES: [(&str, usize, &str, usize); 6] = [
    ("ipv4", 4, "%pI4", 15),
    ("ipv6", 16, "%pI6c", 45),
    ("ipv6_full", 16, "%pI6", 39),
    ("mac", 6, "%pM", 17),
    ("uuid", 16, "%pUb", 36),
    ("guid", 16, "%pUl", 36),
];

/// A string in C, and the most bytes that it can have.
pub(super) struct Text {
    pub(super) c: String,
    pub(super) longest: Size,
}

impl Text {
    pub(super) fn new(c: String, longest: impl Into<Size>) -> Self {
        let longest = longest.into();
        Self { c, longest }
    }

    pub(super) fn of_label(label: &str) -> Self {
        Self::new(format!("\"{label}\""), label.len())
    }

    pub(super) fn of_bool(value: &str) -> Self {
        Self::new(format!("{value} ? \"true\" : \"false\""), 5)
    }

    /// Returns the text of `field`, if it is a string.
    pub(super) fn of_field(field: &Field) -> Option<Self> {
        match &field.kind {
            Kind::Text { max, .. } => Some(Self::new(field.getter("str"), max)),
            Kind::FixedText { size, .. } => {
                Some(Self::new(format!("__entry->{}", field.name), size))
            }
            _ => None,
        }
    }
}

/// The bits of `value`, with no sign to extend: user space reads every field that way.
fn unsigned(value: &str, int: Int) -> String {
    match int.width() {
        _ if !int.signed() => value.into(),
        "size" => format!("(unsigned long){value}"),
        width => format!("(u{width}){value}"),
    }
}

/// Returns the name or names that `table` has for `value`, whose type is `int`.
///
/// What to write depends on the table's constants, so `trace_events::raw::Piece` writes it.
pub(super) fn names(table: &Table, value: &str, int: Int) -> Text {
    let description = table.description();
    let names = |part: &str| {
        let (bits, signed) = ((int.size() * 8).rust(), int.signed());
        piece(&format!("{part}(&{description}, {bits}, {signed})"))
    };
    let lengths = table.entries.iter().map(|entry| entry.text.len());
    let longest = match (&table.path, &table.separator) {
        (Some(_), _) => Size::Deferred(format!("{description}.longest()")),
        (None, Some(separator)) => lengths
            .map(|len| len + separator.len())
            .sum::<usize>()
            .into(),
        (None, None) => {
            let fallback = table.fallback.as_ref().map(String::len);
            lengths.chain(fallback).max().unwrap_or(0).into()
        }
    };
    // The piece after `Names` is the value, which may have pieces of its own.
    let c = format!("{}{}{}", names("Names"), unsigned(value, int), piece("End"));
    Text::new(c, longest + MAX_HEX_BYTES)
}

/// Adds one placeholder to a line.
pub(super) struct Printer<'a> {
    pub(super) line: &'a mut Line,
    pub(super) block: &'a Block,
    pub(super) span: Span,
    pub(super) spec: &'a Spec<'a>,
}

impl Printer<'_> {
    fn unknown(&self, styles: &str) -> Result {
        let style = self.spec.style;
        Err(match style.split_once(':') {
            Some((name, width)) => format!("a width goes before the style: write `{width}{name}`"),
            None => format!("`{style}` is no style for this type: write {styles}, or no style"),
        })
    }

    /// Adds a conversion that takes no width or flag.
    fn plain(&mut self, format: &str, args: &[&str], longest: impl Into<Size>) -> Result {
        self.spec.plain()?;
        self.line.convert(format, args, longest);
        Ok(())
    }

    fn padded(&mut self, text: Text) -> Result {
        let longest = text.longest.max(self.spec.width);
        self.line.convert(&self.spec.string()?, &[&text.c], longest);
        Ok(())
    }

    pub(super) fn string(&mut self, text: Text) -> Result {
        match self.spec.style {
            "" => self.padded(text),
            _ => self.unknown("a width or precision"),
        }
    }

    fn number(&mut self, kind: &str, value: &str) -> Result {
        let longest = self.spec.width.max(MAX_NUMBER_BYTES);
        self.line
            .convert(&self.spec.number(kind)?, &[value], longest);
        Ok(())
    }

    /// Prints an address in the style `p`, `symbol` or `function`.
    fn pointer(&mut self, value: &str) -> Result {
        match self.spec.style {
            "" | "p" => self.plain("%p", &[value], MAX_HEX_BYTES),
            "symbol" => self.plain("%pS", &[value], MAX_SYMBOL_BYTES),
            "function" => self.plain("%ps", &[value], MAX_SYMBOL_BYTES),
            _ => self.unknown("`p`, `symbol`, `function`"),
        }
    }

    pub(super) fn integer(&mut self, value: &str, int: Int) -> Result {
        let length = match (int.width(), int.signed()) {
            ("64", _) => "ll",
            ("size", _) if int.c.contains("size_t") => "z",
            ("size", _) => "l",
            ("16", true) => "h",
            ("8", true) => "hh",
            _ => "",
        };
        // `MAJOR()` and `MINOR()` are macros, so the `format` file gets their arithmetic.
        let (major, minor) = (format!("MAJOR({value})"), format!("MINOR({value})"));
        match (self.spec.style, self.block.table(self.spec.style)) {
            ("", _) if int == Int::DEV => self.plain("%u:%u", &[&major, &minor], 12),
            ("" | "d", _) if int.signed() => self.number(&format!("{length}d"), value),
            ("" | "d", _) => self.number(&format!("{length}u"), value),
            (style @ ("x" | "X" | "o"), _) => {
                self.number(&format!("{length}{style}"), &unsigned(value, int))
            }
            ("c", _) if int.width() == "8" => self.plain("%c", &[value], 1),
            ("secs", _) if int.rust == "u64" => {
                let whole = format!("__print_ns_to_secs({value})");
                let fraction = format!("__print_ns_without_secs({value})");
                self.plain("%llu.%09u", &[&whole, &fraction], MAX_NUMBER_BYTES + 10)
            }
            (_, Some(table)) => self.padded(names(table, value, int)),
            ("major", _) if int == Int::DEV => self.number("u", &major),
            ("minor", _) if int == Int::DEV => self.number("u", &minor),
            ("p" | "symbol" | "function", _) if int.max_size() == 8 && !int.signed() => {
                self.pointer(&format!("(void *)(unsigned long){value}"))
            }
            _ => self.unknown(
                "`d`, `x`, `X`, `o`, `c` (8 bits), `secs` (`u64`), `major` or `minor` (`dev_t`), \
                 `p`, `symbol` or `function` (`usize`, `u64`), an `enum` or `flags` declared above",
            ),
        }
    }

    /// Returns the separator and the conversion of the style, if it is `hex_colon` or `hex_dash`.
    fn separated(&self, int: Int) -> Option<(&'static str, &'static str)> {
        match (self.spec.style, int.width()) {
            ("hex_colon", "8") => Some((":", "%*phC")),
            ("hex_dash", "8") => Some(("-", "%*phD")),
            _ => None,
        }
    }

    /// Prints `count` elements at `data`, of which there are at most `max`.
    fn elements(&mut self, data: &str, count: &str, int: Int, max: &Size) -> Result {
        if let Some((_, format)) = self.separated(int) {
            return self.plain(format, &[count, data], max * 3);
        }
        let (arg, longest) = match (self.spec.style, int.width()) {
            ("", _) => (
                format!("__print_array({data}, {count}, {})", int.size()),
                max * (int.max_size() * 2 + 3) + 2,
            ),
            ("hex", "8") => (format!("__print_hex({data}, {count})"), max * 3),
            ("hex_str", "8") => (format!("__print_hex_str({data}, {count})"), max * 2),
            ("hex_dump", "8") => (
                format!("__print_hex_dump(\"\", DUMP_PREFIX_OFFSET, 16, 1, {data}, {count}, true)"),
                max.round_up(16) * 5 + 1,
            ),
            (_, "8") => {
                return self.unknown(
                    "`hex`, `hex_str`, `hex_colon`, `hex_dash`, `hex_dump`, for arrays of the \
                     right length `ipv4`, `ipv6`, `ipv6_full`, `mac`, `uuid`, `guid`",
                );
            }
            _ => return self.unknown("`size` (slices), `bitmask` or `bitlist` (`&[usize]`)"),
        };
        self.plain("%s", &[&arg], longest)
    }

    fn array(&mut self, name: &str, int: Int, len: &Size) -> Result {
        // The kernel lets `%p` follow only a field that is an array, or an address.
        let data = match name.contains('.') {
            true => format!("&__entry->{name}[0]"),
            false => format!("__entry->{name}"),
        };
        let style = self.spec.style;
        let address = ADDRESSES.iter().find(|known| known.0 == style);
        if let Some(&(_, needed, format, longest)) = address.filter(|_| int.width() == "8") {
            if let Size::Deferred(len) = len {
                let problem = format!("`{style}` prints {needed} bytes: give `{name}` that length");
                let constants = &self.block.constants;
                constants.require(self.span, format!("{len} == {needed}"), problem);
            }
            if matches!(len, Size::Deferred(_)) || *len == Size::Known(needed) {
                return self.plain(format, &[&data], longest);
            }
        }
        match (self.separated(int), len) {
            (Some((separator, _)), &Size::Known(len)) if len <= MAX_UNROLLED_BYTES => (0..len)
                .try_for_each(|index| {
                    let format = format!("{}%02x", if index == 0 { "" } else { separator });
                    self.plain(&format, &[&format!("(u8)(__entry->{name}[{index}])")], 3)
                }),
            (Some(_), _) => {
                let problem = |_: &str| {
                    format!("`{style}` prints up to {MAX_SEPARATED_BYTES} bytes: write `hex`")
                };
                let constants = &self.block.constants;
                let checked = constants.limit(self.span, len, MAX_SEPARATED_BYTES, problem);
                checked.map_err(|error| error.to_string())?;
                self.elements(&data, &len.to_string(), int, len)
            }
            (None, _) => self.elements(&data, &len.to_string(), int, len),
        }
    }

    /// Prints a mask of at most `bytes`. `getter` is the kernel's accessor, which user space runs.
    ///
    /// As a list, a mask can be longer than a line, so that form gets what the line has spare.
    fn bitmask(&mut self, field: &Field, getter: &str, bytes: Size) -> Result {
        let (printer, longest) = match self.spec.style {
            "" | "bitmask" => ("rust_trace_print_bitmask", bytes * 9 / 4 + 1),
            "bitlist" => ("rust_trace_print_bitlist", 4.into()),
            _ => return self.unknown("`bitlist`, `size`"),
        };
        let (data, size) = (field.getter("dynamic_array"), field.size());
        let kernel = format!("{printer}(iter, {data}, {size}, {longest} + {SPARE})");
        let arg = format!(
            "rust_trace_kernel_or_user({kernel}, {})",
            field.getter(getter)
        );
        self.plain("%s", &[&arg], longest)
    }

    /// Prints the mark of a cut if `field` has more than `limit` bytes.
    fn cut_mark(&mut self, field: &Field, limit: &Size) -> Result {
        let mark = format!("({} > {limit}) ? \"...\" : \"\"", field.size());
        self.plain("%s", &[&mark], 3)
    }

    fn slice(&mut self, field: &Field, int: Int, max: &Size) -> Result {
        let max = match self.separated(int) {
            Some(_) => max.min(MAX_SEPARATED_BYTES),
            None => max.clone(),
        };
        let (size, limit) = (field.size(), &max * int.size());
        if int.rust == "usize" && self.spec.style.starts_with("bit") {
            self.bitmask(field, "bitmask", (&max + 1) * 8)?;
        } else {
            let count = format!("(({size} > {limit}) ? {max} : ({size} / {}))", int.size());
            self.elements(&field.getter("dynamic_array"), &count, int, &max)?;
        }
        self.cut_mark(field, &limit)
    }

    /// Prints `{a=1 b=2}`.
    fn structure(&mut self, name: &str, inner: &Struct) -> Result {
        if !self.spec.style.is_empty() {
            return self.unknown(&format!("`{{{name}.member:style}}`"));
        }
        self.spec.plain()?;
        for (index, member) in inner.members.iter().enumerate() {
            let start = format!("{}{}=", if index == 0 { '{' } else { ' ' }, member.name);
            start.chars().for_each(|c| self.line.literal(c));
            self.field(&Field {
                name: format!("{name}.{}", member.name),
                ..member.clone()
            })?;
        }
        self.line.literal('}');
        Ok(())
    }

    pub(super) fn field(&mut self, field: &Field) -> Result {
        let value = format!("__entry->{}", field.name);
        if self.spec.style == "size" && field.kind.is_dynamic() {
            return self.number("u", &field.size());
        }
        if let Some(text) = Text::of_field(field) {
            return self.string(text);
        }
        match (&field.kind, self.spec.style) {
            (Kind::Bool, "") => self.padded(Text::of_bool(&value)),
            (Kind::Bool, "d") => self.number("d", &value),
            (&Kind::Named { int, table }, "") => {
                self.padded(names(&self.block.tables[table], &value, int))
            }
            (Kind::Pointer, _) => self.pointer(&value),
            (Kind::Array { int, len }, _) => self.array(&field.name, *int, len),
            (Kind::Struct(inner), _) => self.structure(&field.name, inner),
            (Kind::Slice { int, max }, _) => self.slice(field, *int, max),
            (Kind::Bitmap { max }, _) => {
                self.bitmask(field, "bitmask", max / 8 + 8)?;
                self.cut_mark(field, &(max / 8))
            }
            (Kind::Cpumask, _) => self.bitmask(field, "cpumask", limits::MAX_CPUMASK_BYTES.into()),
            (Kind::SockAddr, "") => self.plain("%pISpc", &[&field.getter("dynamic_array")], 64),
            (Kind::SockAddr, "ip") => self.plain("%pISc", &[&field.getter("dynamic_array")], 64),
            (Kind::SockAddr, _) => self.unknown("`ip`, `size`"),
            // Only a member that was refused has no integer type by now.
            (kind, _) => kind.int().map_or(Ok(()), |int| self.integer(&value, int)),
        }
    }
}
