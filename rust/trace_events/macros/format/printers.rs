// SPDX-License-Identifier: GPL-2.0

//! How each kind of field is printed in each style.

use super::Spec;
use crate::{
    c::{constant, size_of},
    limits,
    model::{Field, Int, Kind, Print, Table},
};

type Result = std::result::Result<(), String>;

fn unknown(spec: &Spec<'_>, styles: &str) -> Result {
    Err(format!(
        "`{}` is no style for this type: write {styles}, or no style",
        spec.style
    ))
}

/// The type of a field that can be printed as a number.
pub(super) fn int(field: &Field) -> Option<Int> {
    match field.kind {
        Kind::Int(int) | Kind::Named { int, .. } => Some(int),
        Kind::Bool => Some(Int::U8),
        Kind::Task => Some(Int::PID),
        _ => None,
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

fn by_name(print: &mut Print, value: &str, int: Int, table: &Table, spec: &Spec<'_>) -> Result {
    let value = unsigned(value, int);
    let ty = &table.item.ident;
    let rows = table.entries.iter().map(|entry| {
        let bits = if table.separator.is_some() {
            ".bits()"
        } else {
            ""
        };
        let number = constant(&format!(
            "{ty}::{}{bits} as {} as u{}",
            entry.ident,
            table.int.rust,
            int.width()
        ));
        (entry, format!("{{ {number}, \"{}\" }}", entry.text))
    });
    let wide = if int.width() == "64" { "_u64" } else { "" };
    let lengths = table.entries.iter().map(|entry| entry.text.len());

    let (arg, longest) = if let Some(separator) = &table.separator {
        // A flag without bits would match every value, so it names the empty set instead.
        let (empty, rows): (Vec<_>, Vec<_>) = rows.partition(|(entry, _)| {
            entry.value.as_ref().and_then(crate::field::literal) == Some(0)
        });
        let rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
        let flags = format!(
            "__print_flags{wide}({value}, \"{separator}\", {})",
            rows.join(", ")
        );
        let arg = match empty.first() {
            _ if rows.is_empty() => return Err(format!("`{ty}` has no flag with bits: add one")),
            Some((entry, _)) => format!("{value} ? {flags} : \"{}\"", entry.text),
            None => flags,
        };
        (arg, lengths.map(|length| length + separator.len()).sum())
    } else {
        let rows: Vec<_> = rows.map(|(_, row)| row).collect();
        (
            format!("__print_symbolic{wide}({value}, {})", rows.join(", ")),
            lengths.max().unwrap_or(0),
        )
    };
    print.convert(&spec.string()?, arg, spec.width.max(longest + 18));
    Ok(())
}

pub(super) fn integer(
    print: &mut Print,
    value: &str,
    int: Int,
    spec: &Spec<'_>,
    tables: &[Table],
) -> Result {
    let length = match (int.width(), int.signed()) {
        ("64", _) => "ll",
        ("size", _) if int.c.contains("size_t") => "z",
        ("size", _) => "l",
        ("16", true) => "h",
        ("8", true) => "hh",
        _ => "",
    };
    let longest = spec.width.max(24);
    match spec.style {
        "" | "d" => {
            let kind = format!("{length}{}", if int.signed() { 'd' } else { 'u' });
            print.convert(&spec.number(&kind)?, value, longest);
        }
        "x" | "X" | "o" => {
            let kind = format!("{length}{}", spec.style);
            print.convert(&spec.number(&kind)?, unsigned(value, int), longest);
        }
        "c" if int.width() == "8" => {
            spec.plain()?;
            print.convert("%c", value, 1);
        }
        "secs" if int.rust == "u64" => {
            spec.plain()?;
            print.convert("%llu", format!("__print_ns_to_secs({value})"), longest);
            print.convert(".%09u", format!("__print_ns_without_secs({value})"), 10);
        }
        style => match tables.iter().find(|table| table.item.ident == style) {
            Some(table) => by_name(print, value, int, table, spec)?,
            None => unknown(spec, "`d`, `x`, `X`, `o`, `c` (8 bits), `secs` (`u64`), an `enum` or `flags` declared above")?,
        },
    }
    Ok(())
}

/// Prints `count` elements at `data`, of which there are `most` at most.
fn elements(
    print: &mut Print,
    data: &str,
    count: &str,
    int: Int,
    most: usize,
    spec: &Spec<'_>,
) -> Result {
    let (arg, longest) = match (spec.style, int.width()) {
        ("", _) => (
            format!("__print_array({data}, {count}, {})", size_of(int)),
            most * (int.max_size() * 2 + 3) + 2,
        ),
        ("hex", "8") => (format!("__print_hex({data}, {count})"), most * 3),
        ("hex_str", "8") => (format!("__print_hex_str({data}, {count})"), most * 2),
        ("hex_dump", "8") => (
            format!("__print_hex_dump(\"\", DUMP_PREFIX_OFFSET, 16, 1, {data}, {count}, true)"),
            most.div_ceil(16) * 80 + 1,
        ),
        (_, "8") => {
            return unknown(spec, "`hex`, `hex_str`, `hex_dump`, for arrays of the right length `ipv4`, `ipv6`, `mac`, `uuid`");
        }
        _ => return unknown(spec, "`size` (slices), `bitmask` or `bitlist` (`&[usize]`)"),
    };
    print.convert("%s", arg, longest);
    Ok(())
}

/// Prints a field whose data follows the fixed part of the record, strings apart.
fn dynamic(print: &mut Print, field: &Field, spec: &Spec<'_>) -> Result {
    let (data, size) = (field.getter("dynamic_array"), field.size());
    let bitmask = |print: &mut Print, getter: &str, bytes: usize| {
        match spec.style {
            "" | "bitmask" => print.convert("%s", field.getter(getter), bytes * 9 / 4 + 1),
            "bitlist" => {
                print.convert("%*", format!("({size} * 8)"), 0);
                print.convert("pbl", &data, 0);
            }
            _ => return unknown(spec, "`bitlist`, `size`"),
        }
        Ok(())
    };
    spec.plain()?;
    let limit = match field.kind {
        Kind::Cpumask => return bitmask(print, "cpumask", limits::CPUMASK_BYTES),
        Kind::Bitmap { max } => {
            bitmask(print, "bitmask", max / 8 + 8)?;
            (max / 8).to_string()
        }
        Kind::Slice { int, max } => {
            let limit = constant(&format!("{max} * ::core::mem::size_of::<{}>()", int.rust));
            if int.rust == "usize" && spec.style.starts_with("bit") {
                bitmask(print, "bitmask", (max + 1) * 8)?;
            } else {
                let count = format!("(({size} > {limit}) ? {max} : ({size} / {}))", size_of(int));
                elements(print, &data, &count, int, max, spec)?;
            }
            limit
        }
        _ if spec.style.is_empty() => {
            print.convert("%pISpc", data, 64);
            return Ok(());
        }
        _ => return unknown(spec, "`size`"),
    };
    print.convert("%s", format!("({size} > {limit}) ? \"...\" : \"\""), 3);
    Ok(())
}

pub(super) fn field(print: &mut Print, field: &Field, spec: &Spec<'_>, tables: &[Table]) -> Result {
    let value = format!("__entry->{}", field.name);
    let mut string = |arg: String, longest: usize| {
        print.convert(&spec.string()?, arg, longest.max(spec.width));
        Ok(())
    };
    let (conversion, longest) = match (field.kind, spec.style) {
        (Kind::Bool, "") => return string(format!("{value} ? \"true\" : \"false\""), 5),
        (Kind::Text { max, .. }, "") => return string(field.getter("str"), max),
        (Kind::FixedText { size, .. }, "") => return string(value, size),
        (Kind::Named { int, table }, "") => {
            return by_name(print, &value, int, &tables[table], spec)
        }
        (kind, "size") if kind.is_dynamic() => {
            print.convert(&spec.number("u")?, field.size(), spec.width.max(5));
            return Ok(());
        }
        (Kind::Text { .. } | Kind::FixedText { .. }, _) => {
            return unknown(spec, "a width or precision")
        }
        (Kind::Pointer, "" | "p") => ("%p", 18),
        (Kind::Pointer, "symbol") => ("%pS", 640),
        (Kind::Pointer, _) => return unknown(spec, "`p`, `symbol`"),
        (Kind::Array { int, len }, style) => match (int.width(), len, style) {
            ("8", 4, "ipv4") => ("%pI4", 15),
            ("8", 16, "ipv6") => ("%pI6c", 45),
            ("8", 6, "mac") => ("%pM", 17),
            ("8", 16, "uuid") => ("%pUb", 36),
            _ => {
                return spec
                    .plain()
                    .and(elements(print, &value, &len.to_string(), int, len, spec))
            }
        },
        _ => match int(field) {
            Some(int) => return integer(print, &value, int, spec, tables),
            None => return dynamic(print, field, spec),
        },
    };
    spec.plain()?;
    print.convert(conversion, value, longest);
    Ok(())
}
