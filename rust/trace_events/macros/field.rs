// SPDX-License-Identifier: GPL-2.0

//! From a field's Rust type and attributes to what is recorded for it.

use crate::{
    constant::{self, Size},
    limits,
    model::{Block, Field, Int, Kind, Text},
    names,
    options::Options,
};
use syn::{
    ext::IdentExt, parse::ParseStream, spanned::Spanned, Error, Expr, Ident, Path, Result, Token,
    Type, TypeParamBound,
};

/// Lengths are clamped to this, which is past every limit and keeps their sums small.
const MAX_LENGTH: u64 = 1 << 20;

/// The C type, which the `format` file shows, follows the name that was written.
const INTS: &[(&str, Int)] = &[
    ("u8", Int::U8),
    ("u16", Int::new("u16", "u16")),
    ("u32", Int::new("u32", "u32")),
    ("u64", Int::U64),
    ("usize", Int::new("usize", "size_t")),
    ("i8", Int::new("i8", "s8")),
    ("i16", Int::new("i16", "s16")),
    ("i32", Int::new("i32", "s32")),
    ("i64", Int::I64),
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
    ("Pid", Int::PID),
    ("pid_t", Int::PID),
    ("dev_t", Int::DEV),
    ("dma_addr_t", Int::new("u64", "dma_addr_t")),
    ("phys_addr_t", Int::new("u64", "phys_addr_t")),
    ("gfp_t", Int::new("u32", "gfp_t")),
    ("gid_t", Int::new("u32", "gid_t")),
    ("ino_t", Int::new("usize", "ino_t")),
    ("loff_t", Int::new("i64", "loff_t")),
    ("sector_t", Int::new("u64", "sector_t")),
    ("uid_t", Int::new("u32", "uid_t")),
    ("uint8_t", Int::new("u8", "uint8_t")),
    ("uint16_t", Int::new("u16", "uint16_t")),
    ("uint32_t", Int::new("u32", "uint32_t")),
    ("uint64_t", Int::new("u64", "uint64_t")),
    ("umode_t", Int::new("u16", "umode_t")),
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

/// Reads a length of `min` or more, which is a number or a constant expression.
fn length(block: &Block, expr: &Expr, min: u64) -> Result<Size> {
    let problem = format!("write a number here, {min} or more");
    match constant::literal(expr) {
        Some(number) if number >= min => Ok(Size::Known(number.min(MAX_LENGTH) as usize)),
        Some(_) => Err(Error::new(expr.span(), problem)),
        None => {
            let name = block.constants.define(expr);
            let condition = format!("{name} >= {min}");
            block.constants.require(expr.span(), condition, problem);
            Ok(Size::Deferred(format!(
                "({name} as ::core::primitive::usize)"
            )))
        }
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

/// Reads `#[max = N]`, where `N` is `min` or more.
fn max(block: &Block, options: &mut Options, min: u64, default: usize) -> Result<Size> {
    options
        .value("max")?
        .map_or(Ok(default.into()), |max| length(block, &max, min))
}

/// Reads the `#[max = N]` of text, which must have room for the three dots that mark a cut.
pub(crate) fn max_text(block: &Block, options: &mut Options) -> Result<Size> {
    max(block, options, 4, limits::DEFAULT_BYTES)
}

fn text(block: &Block, text: Text, options: &mut Options) -> Result<Kind> {
    Ok(match options.value("fixed")? {
        Some(size) => Kind::FixedText {
            text,
            size: length(block, &size, 5)?,
        },
        None => Kind::Text {
            text,
            max: max_text(block, options)?,
        },
    })
}

fn array(block: &Block, array: &syn::TypeArray) -> Result<Kind> {
    Ok(Kind::Array {
        int: element(&array.elem)?,
        len: length(block, &array.len, 1)?,
    })
}

/// Returns the kind of `&ty`, or `None` if that cannot be recorded.
fn borrowed(block: &Block, ty: &Type, options: &mut Options) -> Result<Option<Kind>> {
    Ok(Some(match (unwrap(ty), type_name(ty).as_deref()) {
        (Type::Array(ty), _) => array(block, ty)?,
        (Type::Slice(slice), _) => {
            let int = element(&slice.elem)?;
            Kind::Slice {
                int,
                max: max(block, options, 1, limits::DEFAULT_BYTES / int.max_size())?,
            }
        }
        (_, Some("CStr")) => text(block, Text::CStr, options)?,
        (_, Some("str")) => text(block, Text::Str, options)?,
        (_, Some("BStr")) => text(block, Text::BStr, options)?,
        (_, Some("Bitmap")) => Kind::Bitmap {
            max: max(block, options, 1, limits::DEFAULT_BYTES * 8)?.round_up(64),
        },
        (_, Some("Cpumask")) => Kind::Cpumask,
        (_, Some("Task")) => Kind::Task,
        (_, Some(name)) => return Ok(structure(block, name)),
        _ => return Ok(None),
    }))
}

fn structure(block: &Block, name: &str) -> Option<Kind> {
    let found = block.structs.iter().find(|inner| inner.item.ident == name);
    found.cloned().map(Kind::Struct)
}

fn named(block: &Block, name: &str) -> Option<Kind> {
    let mut tables = block.tables.iter();
    let table = tables.position(|table| table.item.ident == name)?;
    let int = block.tables[table].int;
    Some(Kind::Named { int, table })
}

fn kind(block: &Block, ty: &Type, options: &mut Options) -> Result<Kind> {
    let is_display = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => last_name(&bound.path).as_deref() == Some("Display"),
        _ => false,
    };
    let kind = match unwrap(ty) {
        Type::Ptr(_) => Some(Kind::Pointer),
        Type::Array(ty) => Some(array(block, ty)?),
        Type::Reference(to) if to.mutability.is_none() => borrowed(block, &to.elem, options)?,
        Type::ImplTrait(any) if any.bounds.len() == 1 && any.bounds.iter().all(is_display) => {
            Some(text(block, Text::Display, options)?)
        }
        _ => match type_name(ty).as_deref() {
            Some("bool") => Some(Kind::Bool),
            Some("SocketAddr") => Some(Kind::SockAddr),
            Some(name) => named(block, name)
                .or_else(|| structure(block, name))
                .or_else(|| int(ty).map(Kind::Int)),
            None => None,
        },
    };
    kind.ok_or_else(|| {
        Error::new_spanned(
            ty,
            "a trace event cannot record this type: write an integer, `bool`, `*const T`, `&CStr`, \
             `&str`, `&BStr`, `impl Display`, `[u8; N]`, `&[u32]`, `&Bitmap`, `&Cpumask`, `&Task`, \
             `SocketAddr`, or an `enum`, `flags` or `struct` declared above in this block",
        )
    })
}

/// Sets what `field`'s type and attributes say. On an error its kind stays [`Kind::Invalid`].
fn classify(block: &Block, field: &mut Field, mut options: Options) -> Result<()> {
    let kind = kind(block, &field.ty, &mut options)?;
    field.relative = kind.is_dynamic() && options.flag("rel")?;
    field.perf = match kind {
        Kind::Int(int) if !int.signed() => options.flag("perf_count")?,
        Kind::Task => options.flag("perf_task")?,
        _ => false,
    };
    field.attrs = options.finish(
        "this field: strings take `#[max = N]` or `#[fixed = N]`, slices and bitmaps \
         `#[max = N]`, fields of varying size `#[rel]`, unsigned integers `#[perf_count]`, \
         `&Task` `#[perf_task]`",
    )?;
    field.kind = kind;
    Ok(())
}

/// Parses `name: Type`. Only wrong syntax is returned as an error: `block` is told of the others.
pub(crate) fn parse(block: &Block, input: ParseStream<'_>) -> Result<Field> {
    let options = Options::parse(input)?;
    let ident: Ident = input.parse()?;
    input.parse::<Token![:]>()?;
    let mut field = Field {
        attrs: Vec::new(),
        name: ident.unraw().to_string(),
        ident,
        ty: input.parse()?,
        kind: Kind::Invalid,
        relative: false,
        perf: false,
    };
    block.report(names::field(&field.ident));
    block.report(classify(block, &mut field, options));
    Ok(field)
}
