// SPDX-License-Identifier: GPL-2.0

//! From a Rust format string to a `TP_printk()`.
//!
//! Two programs read the result: the kernel, and libtraceevent by way of the `format` file. Only
//! what both print alike is written, with numbers where C would have names.

mod printers;
mod spec;

use crate::{
    field, limits,
    model::{Field, Int, Print, Table},
};
use proc_macro2::Span;
use spec::Spec;
use syn::{ext::IdentExt, BinOp, Error, Expr, Ident, LitStr, Result};

impl Print {
    fn convert(&mut self, conversion: &str, arg: impl Into<String>, longest: usize) {
        self.format += conversion;
        self.args.push(arg.into());
        self.longest += longest;
    }

    fn literal(&mut self, c: char) {
        let conversion = self.format.rsplit('%').next().unwrap_or_default();
        let after_pointer = self.format.contains('%')
            && conversion.trim_start_matches('*').starts_with('p')
            && conversion
                .chars()
                .skip(1)
                .all(|c| c.is_ascii_alphanumeric());
        match c {
            // The `format` file has no way to escape these.
            '"' | '\\' => return self.convert("%c", u32::from(c).to_string(), 1),
            // A letter straight after `%p` would make the kernel follow the pointer.
            c if after_pointer && c.is_ascii_alphanumeric() => self.convert("%s", "\"\"", 0),
            '%' => self.format.push('%'),
            _ => {}
        }
        self.format.push(c);
        self.longest += c.len_utf8();
    }

    fn finish(mut self, span: Span) -> Result<Self> {
        // libtraceevent rejects the comma that `TP_printk()` leaves after a lone format.
        if self.args.is_empty() {
            self.convert("%s", "\"\"", 0);
        }
        limits::check_print(span, &self)?;
        Ok(self)
    }
}

/// Translates arithmetic on unsigned fields. It is done in 64 bits, and cannot trap.
fn arithmetic(expr: &Expr, fields: &[Field]) -> Result<String> {
    let invalid = |at: &Expr, problem: &str| Err(Error::new_spanned(at, problem));
    if let Some(number) = field::literal(expr) {
        return Ok(format!("(u64){number:#x}"));
    }
    match expr {
        Expr::Paren(inner) => arithmetic(&inner.expr, fields),
        Expr::Group(inner) => arithmetic(&inner.expr, fields),
        Expr::Path(path) => {
            let named = |field: &&Field| {
                path.path
                    .get_ident()
                    .is_some_and(|name| name.unraw() == field.name)
            };
            match fields.iter().find(named) {
                Some(field) if printers::int(field).is_some_and(|int| !int.signed()) => {
                    Ok(format!("(u64)__entry->{}", field.name))
                }
                _ => invalid(expr, "write a number or an unsigned integer field here"),
            }
        }
        Expr::Binary(binary) => {
            let number = field::literal(&binary.right);
            match binary.op {
                BinOp::Div(_) | BinOp::Rem(_) if number.unwrap_or(0) == 0 => {
                    return invalid(&binary.right, "divide by a number above 0");
                }
                BinOp::Shl(_) | BinOp::Shr(_) if number.unwrap_or(64) >= 64 => {
                    return invalid(&binary.right, "shift by a number below 64");
                }
                BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_) | BinOp::Div(_) | BinOp::Rem(_) => {}
                BinOp::BitAnd(_) | BinOp::BitOr(_) => {}
                BinOp::Shl(_) | BinOp::Shr(_) => {}
                _ => return invalid(expr, "write one of `+ - * / % & | << >>` here"),
            }
            let (left, op) = (arithmetic(&binary.left, fields)?, binary.op);
            let right = match number {
                Some(number) if number <= i32::MAX as u64 => number.to_string(),
                // Without the cast, libtraceevent regroups `a * (b + c)`.
                _ => format!("(u64)({})", arithmetic(&binary.right, fields)?),
            };
            Ok(format!("({left} {} {right})", quote::quote!(#op)))
        }
        _ => invalid(
            expr,
            "user space must compute this too: write arithmetic on fields and numbers",
        ),
    }
}

pub(crate) fn translate(
    text: &LitStr,
    computed: &[(Ident, Expr)],
    fields: &[Field],
    tables: &[Table],
) -> Result<Print> {
    let invalid = |problem: String| Error::new(text.span(), problem);
    let mut print = Print::default();
    let mut unused: Vec<&Ident> = computed.iter().map(|(name, _)| name).collect();
    let value = text.value();
    let mut rest = value.as_str();

    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        if c.is_control() {
            return Err(invalid(format!(
                "an event is one line of text: remove the {c:?}"
            )));
        } else if c != '{' && c != '}' {
            print.literal(c);
        } else if let Some(after) = rest.strip_prefix(c) {
            rest = after;
            print.literal(c);
        } else {
            let Some((inside, after)) = rest.split_once('}').filter(|_| c == '{') else {
                return Err(invalid(format!(
                    "unmatched `{c}`: write `{c}{c}` to print one"
                )));
            };
            rest = after;
            let (name, spec) = inside.split_once(':').unwrap_or((inside, ""));
            let spec = Spec::parse(spec).map_err(invalid)?;
            let printed =
                if let Some((_, expr)) = computed.iter().find(|(known, _)| known.unraw() == name) {
                    unused.retain(|known| known.unraw() != name);
                    printers::integer(
                        &mut print,
                        &arithmetic(expr, fields)?,
                        Int::U64,
                        &spec,
                        tables,
                    )
                } else if let Some(field) = fields.iter().find(|field| field.name == name) {
                    printers::field(&mut print, field, &spec, tables)
                } else {
                    let known: Vec<_> = fields
                        .iter()
                        .map(|field| format!("`{{{}}}`", field.name))
                        .collect();
                    let fix = if known.is_empty() {
                        "add it".into()
                    } else {
                        format!("write {}", known.join(" or "))
                    };
                    Err(format!("there is no field `{name}`: {fix}"))
                };
            printed.map_err(|problem| invalid(format!("in `{{{inside}}}`, {problem}")))?;
        }
    }
    match unused.first() {
        Some(name) => Err(Error::new(
            name.span(),
            format!("write `{{{name}}}` in the format, or remove this"),
        )),
        None => print.finish(text.span()),
    }
}

/// The format of a class that gives none: `name=value` for each field.
pub(crate) fn pairs(span: Span, fields: &[Field], tables: &[Table]) -> Result<Print> {
    let pairs: Vec<_> = fields
        .iter()
        .map(|field| format!("{0}={{{0}}}", field.name))
        .collect();
    translate(&LitStr::new(&pairs.join(" "), span), &[], fields, tables)
}
