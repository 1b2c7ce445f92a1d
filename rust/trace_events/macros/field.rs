// SPDX-License-Identifier: GPL-2.0

//! From a field's Rust type and attributes to what is recorded for it.

use crate::{
    limits,
    model::{Field, Int, Kind, Table, Text},
    names,
    parse::Options,
};
use syn::{
    parse::ParseStream, spanned::Spanned, Error, Expr, Ident, Lit, Path, Result, Token, Type,
    TypeParamBound,
};

/// The C type, which the `format` file shows, follows the name that was written.
const INTS: [(&str, Int); 21] = [
    ("u8", Int::U8),
    ("u16", Int::new("u16", "u16")),
    ("u32", Int::new("u32", "u32")),
    ("u64", Int::U64),
    ("usize", Int::new("usize", "size_t")),
    ("i8", Int::new("i8", "s8")),
    ("i16", Int::new("i16", "s16")),
    ("i32", Int::new("i32", "s32")),
    ("i64", Int::new("i64", "s64")),
    ("isize", Int::new("isize", "ssize_t")),
    ("c_char", Int::new("u8", "char")),
    ("c_schar", Int::new("i8", "signed char")),
    ("c_uchar", Int::new("u8", "unsigned char")),
    ("c_short", Int::new("i16", "short")),
    ("c_ushort", Int::new("u16", "unsigned short")),
    ("c_int", Int::new("i32", "int")),
    ("c_uint", Int::new("u32", "unsigned int")),
    ("c_long", Int::new("isize", "long")),
    ("c_ulong", Int::WORD),
    ("c_longlong", Int::new("i64", "long long")),
    ("c_ulonglong", Int::new("u64", "unsigned long long")),
];

/// A type that came through a `macro_rules!` fragment is wrapped in an invisible group.
pub(crate) fn unwrap(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => unwrap(&group.elem),
        Type::Paren(paren) => unwrap(&paren.elem),
        ty => ty,
    }
}

fn last_name(path: &Path) -> Option<String> {
    let last = path.segments.last()?;
    last.arguments.is_none().then(|| last.ident.to_string())
}

fn type_name(ty: &Type) -> Option<String> {
    match unwrap(ty) {
        Type::Path(path) => last_name(&path.path),
        _ => None,
    }
}

pub(crate) fn int(ty: &Type) -> Option<Int> {
    let name = type_name(ty)?;
    INTS.iter()
        .find(|(known, _)| *known == name)
        .map(|(_, int)| *int)
}

pub(crate) fn literal(expr: &Expr) -> Option<u64> {
    match expr {
        Expr::Group(group) => literal(&group.expr),
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(number) => number.base10_parse().ok(),
            _ => None,
        },
        _ => None,
    }
}

/// A length, small enough that sums of lengths cannot overflow.
fn length(expr: &Expr, least: u64) -> Result<usize> {
    match literal(expr) {
        Some(number) if number >= least => Ok(number.min(1 << 20) as usize),
        _ => Err(Error::new(
            expr.span(),
            format!("write a number here, {least} or more"),
        )),
    }
}

fn element(ty: &Type) -> Result<Int> {
    let problem = match int(ty) {
        // The kernel takes any array whose type has `char` in it for a NUL-terminated string.
        Some(int) if int.c.contains("char") => "write `u8` for bytes, or `&BStr` for text",
        Some(int) => return Ok(int),
        None => "an array in a trace event holds integers: write `u8` to `u64`, or `i8` to `i64`",
    };
    Err(Error::new(ty.span(), problem))
}

fn text(text: Text, options: &mut Options) -> Result<Kind> {
    // A string that is cut must have room for the three dots that say so.
    if let Some(size) = options.value("fixed")? {
        return Ok(Kind::FixedText {
            text,
            size: length(&size, 5)?,
        });
    }
    Ok(Kind::Text {
        text,
        max: max(options, 4, limits::DEFAULT_BYTES)?,
    })
}

fn max(options: &mut Options, least: u64, default: usize) -> Result<usize> {
    options
        .value("max")?
        .map_or(Ok(default), |max| length(&max, least))
}

fn array(array: &syn::TypeArray) -> Result<Kind> {
    Ok(Kind::Array {
        int: element(&array.elem)?,
        len: length(&array.len, 1)?,
    })
}

fn borrowed(ty: &Type, options: &mut Options) -> Result<Option<Kind>> {
    Ok(Some(match (unwrap(ty), type_name(ty).as_deref()) {
        (Type::Array(ty), _) => array(ty)?,
        (Type::Slice(slice), _) => {
            let int = element(&slice.elem)?;
            Kind::Slice {
                int,
                max: max(options, 1, limits::DEFAULT_BYTES / int.max_size())?,
            }
        }
        (_, Some("CStr")) => text(Text::CStr, options)?,
        (_, Some("str")) => text(Text::Str, options)?,
        (_, Some("BStr")) => text(Text::BStr, options)?,
        (_, Some("Bitmap")) => {
            let max = max(options, 1, limits::DEFAULT_BYTES * 8)?;
            Kind::Bitmap {
                max: max.next_multiple_of(64),
            }
        }
        (_, Some("Cpumask")) => Kind::Cpumask,
        (_, Some("Task")) => Kind::Task,
        _ => return Ok(None),
    }))
}

fn kind(ty: &Type, tables: &[Table], options: &mut Options) -> Result<Kind> {
    let is_display = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => last_name(&bound.path).as_deref() == Some("Display"),
        _ => false,
    };
    let name = type_name(ty);
    let kind = match unwrap(ty) {
        Type::Ptr(_) => Some(Kind::Pointer),
        Type::Array(ty) => Some(array(ty)?),
        Type::Reference(to) if to.mutability.is_none() => borrowed(&to.elem, options)?,
        Type::ImplTrait(any) if any.bounds.len() == 1 && any.bounds.iter().all(is_display) => {
            Some(text(Text::Display, options)?)
        }
        _ => match name.as_deref() {
            Some("bool") => Some(Kind::Bool),
            Some("SocketAddr") => Some(Kind::SockAddr),
            Some(name) => int(ty).map(Kind::Int).or_else(|| {
                let table = tables.iter().position(|table| table.item.ident == name)?;
                Some(Kind::Named {
                    int: tables[table].int,
                    table,
                })
            }),
            None => None,
        },
    };
    kind.ok_or_else(|| {
        Error::new_spanned(
            ty,
            "a trace event cannot record this type: write an integer, `bool`, `*const T`, `&CStr`, \
             `&str`, `&BStr`, `impl Display`, `[u8; N]`, `&[u32]`, `&Bitmap`, `&Cpumask`, `&Task`, \
             `SocketAddr`, or an `enum` or `flags` declared above in this block",
        )
    })
}

pub(crate) fn parse(input: ParseStream<'_>, tables: &[Table]) -> Result<Field> {
    let mut options = Options::parse(input)?;
    let ident: Ident = input.parse()?;
    let name = names::field(&ident)?;
    input.parse::<Token![:]>()?;
    let ty = input.parse()?;
    let kind = kind(&ty, tables, &mut options)?;
    let relative = kind.is_dynamic() && options.flag("rel")?;
    let perf = match kind {
        Kind::Int(int) if !int.signed() => options.flag("perf_count")?,
        Kind::Task => options.flag("perf_task")?,
        _ => false,
    };
    let attrs = options.finish(
        "this field: strings take `#[max = N]` or `#[fixed = N]`, slices and bitmaps `#[max = N]`, \
         fields of varying size `#[rel]`, unsigned integers `#[perf_count]`, `&Task` `#[perf_task]`",
    )?;
    Ok(Field {
        attrs,
        ident,
        name,
        ty,
        kind,
        relative,
        perf,
    })
}
