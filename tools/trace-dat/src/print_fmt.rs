// SPDX-License-Identifier: GPL-2.0

//! Learns from an event's `print fmt` which fields are hexadecimal, pointers, enums or flags.
//!
//! The text is C, but nothing here evaluates it: a field that is printed in some other way stays
//! a plain number.

use crate::{Field, Style};

pub fn apply(text: &str, fields: &mut [Field]) {
    let parts = split(text);
    let Some((template, arguments)) = parts.split_first() else {
        return;
    };
    for (conversion, argument) in conversions(template).into_iter().zip(arguments) {
        let Some((name, style)) = table(argument).or_else(|| plain(argument, conversion)) else {
            continue;
        };
        let field = fields.iter_mut().find(|field| field.name == name);
        if let Some(field) = field.filter(|field| field.is_number() && field.names().is_empty()) {
            field.style = style;
        }
    }
}

/// Splits at the commas outside brackets and strings, as far as an unmatched closing bracket.
fn split(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut end) = (Vec::new(), 0, text.len());
    let (mut depth, mut quoted, mut escaped) = (0usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' | b'{' | b'[' => depth += 1,
            b')' | b'}' | b']' if depth > 0 => depth -= 1,
            b')' | b'}' | b']' => {
                end = at;
                break;
            }
            b',' if depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(text[start..end].trim());
    parts
}

/// The conversion letter that takes each argument.
fn conversions(template: &str) -> Vec<u8> {
    let mut found = Vec::new();
    let mut bytes = template.bytes();
    while bytes.any(|byte| byte == b'%') {
        for byte in bytes.by_ref() {
            match byte {
                b'%' => break,
                b'*' => found.push(byte),
                b'0'..=b'9' | b'#' | b'-' | b'+' | b' ' | b'.' | b'l' | b'L' | b'h' | b'z' => {}
                _ => {
                    found.push(byte);
                    break;
                }
            }
        }
    }
    found
}

/// The field that an expression reads, if it does no more than that and a cast.
fn field_name(expression: &str) -> Option<&str> {
    let name = expression
        .split_once("REC->")?
        .1
        .trim_end_matches([')', ' ']);
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    name.chars().all(word).then_some(name)
}

fn plain(argument: &str, conversion: u8) -> Option<(&str, Style)> {
    let style = match conversion {
        b'x' | b'X' => Style::Hex,
        b'p' => Style::Pointer,
        _ => return None,
    };
    Some((field_name(argument)?, style))
}

fn table(argument: &str) -> Option<(&str, Style)> {
    let (function, rest) = argument.split_once("__print_")?.1.split_once('(')?;
    let parts = split(rest);
    let names = parts.iter().filter_map(|part| entry(part)).collect();
    let style = match function.trim_end_matches("_u64") {
        "symbolic" => Style::Symbolic(names),
        "flags" => Style::Flags(names),
        _ => return None,
    };
    Some((field_name(parts[0])?, style))
}

fn entry(text: &str) -> Option<(u64, String)> {
    let [value, name] = split(text.strip_prefix('{')?)[..] else {
        return None;
    };
    let name = name.strip_prefix('"')?.strip_suffix('"')?;
    let value = value.replace(['(', ')', ' '], "");
    let value = match value.split_once("<<") {
        Some((one, shift)) => literal(one)?.checked_shl(literal(shift)?.try_into().ok()?)?,
        None => literal(&value)?,
    };
    Some((value, name.into()))
}

fn literal(text: &str) -> Option<u64> {
    let digits = text.trim_start_matches('-');
    let digits = digits.trim_end_matches(['u', 'U', 'l', 'L']);
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    Some(if text.starts_with('-') {
        value.wrapping_neg()
    } else {
        value
    })
}
