// SPDX-License-Identifier: GPL-2.0

//! A declaration that has been parsed and checked.

use crate::constant::{Constants, Size};
use quote::format_ident;
use std::{cell::RefCell, rc::Rc};
use syn::{Attribute, Error, Expr, Ident, Macro, Path, Result, Type, Visibility};

/// One use of the macro.
#[derive(Default)]
pub(crate) struct Block {
    pub(crate) system: String,
    // patch: extern
    /// Another module defines these events and exports them.
    pub(crate) imported: bool,
    // patch: watcher
    pub(crate) watcher: Option<Path>,
    pub(crate) tables: Vec<Table>,
    pub(crate) structs: Vec<Rc<Struct>>,
    pub(crate) classes: Vec<Class>,
    pub(crate) events: Vec<Event>,
    pub(crate) constants: Constants,
    /// A block with errors still declares its Rust items, so that their uses cause no more.
    pub(crate) errors: RefCell<Vec<Error>>,
}

/// What every declared item passes on to the Rust item that it becomes.
#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) ident: Ident,
}

/// An `enum` or a `flags`: names for the values of an integer.
pub(crate) struct Table {
    pub(crate) item: Item,
    pub(crate) int: Int,
    /// What stands between two flags. An `enum` has none.
    pub(crate) separator: Option<String>,
    pub(crate) entries: Vec<Entry>,
    /// What an `enum` prints for a value that has no name.
    pub(crate) fallback: Option<String>,
    /// Where it is, if another block declares it. Only that block has its entries and separator.
    pub(crate) path: Option<Path>,
}

pub(crate) struct Entry {
    pub(crate) attrs: Vec<Attribute>,
    /// Its `#[cfg]`s, which go on each of its uses too.
    pub(crate) conditions: Vec<Attribute>,
    pub(crate) ident: Ident,
    pub(crate) value: Option<Expr>,
    pub(crate) text: String,
}

/// A `struct` of integers and arrays, which is recorded as one field.
pub(crate) struct Struct {
    pub(crate) item: Item,
    pub(crate) c_name: String,
    pub(crate) members: Vec<Field>,
}

/// The fields of a record, and how they are printed.
pub(crate) struct Class {
    pub(crate) item: Item,
    pub(crate) c_name: String,
    pub(crate) fields: Vec<Field>,
    pub(crate) print: Print,
}

/// The arguments of a `TP_printk()`.
#[derive(Default)]
pub(crate) struct Print {
    pub(crate) format: String,
    pub(crate) args: Vec<String>,
    pub(crate) helpers: Vec<Helper>,
}

/// A `text!` in a format: Rust that the kernel calls when it prints the record.
pub(crate) struct Helper {
    pub(crate) symbol: String,
    /// The size of the buffer that it is given, which counts the NUL.
    pub(crate) size: Size,
    /// The fields that it names, which are its other parameters.
    pub(crate) fields: Vec<Field>,
    pub(crate) text: Macro,
}

pub(crate) struct Event {
    pub(crate) item: Item,
    pub(crate) name: String,
    /// An index into [`Block::classes`].
    pub(crate) class: usize,
    /// A tracepoint alone, which tracefs does not list.
    pub(crate) bare: bool,
    // patch: extern
    pub(crate) exported: bool,
    pub(crate) condition: Option<Expr>,
    pub(crate) print: Option<Print>,
    pub(crate) on_enable: Option<Path>,
    pub(crate) on_disable: Option<Path>,
    // patch: watcher
    /// Its block's, unless it is a bare tracepoint.
    pub(crate) watcher: Option<Path>,
    // patch: extern
    /// The end of its symbols' names. If it is exported or imported, that is a hash of its fields,
    /// so a module that declares other fields does not link.
    pub(crate) hash: String,
}

#[derive(Clone)]
pub(crate) struct Field {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) ident: Ident,
    pub(crate) name: String,
    pub(crate) ty: Type,
    pub(crate) kind: Kind,
    /// Located by a `__rel_loc` word instead of a `__data_loc` one.
    pub(crate) relative: bool,
    /// perf takes its count, or its task, from this field.
    pub(crate) perf: bool,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Int(Int),
    Bool,
    Pointer,
    /// `table` is an index into [`Block::tables`].
    Named {
        int: Int,
        table: usize,
    },
    Task,
    Array {
        int: Int,
        len: Size,
    },
    Struct(Rc<Struct>),
    /// `size` counts the NUL.
    FixedText {
        text: Text,
        size: Size,
    },
    Text {
        text: Text,
        max: Size,
    },
    Slice {
        int: Int,
        max: Size,
    },
    /// `max` is in bits.
    Bitmap {
        max: Size,
    },
    Cpumask,
    SockAddr,
    /// A type that was refused. No C is generated for a block that has one.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Text {
    CStr,
    Str,
    BStr,
    Display,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Int {
    /// The primitive type, whichever alias was written.
    pub(crate) rust: &'static str,
    pub(crate) c: &'static str,
}

impl Int {
    pub(crate) const U8: Int = Int::new("u8", "u8");
    pub(crate) const U64: Int = Int::new("u64", "u64");
    pub(crate) const I64: Int = Int::new("i64", "s64");
    pub(crate) const PID: Int = Int::new("i32", "pid_t");
    pub(crate) const DEV: Int = Int::new("u32", "dev_t");
    pub(crate) const WORD: Int = Int::new("usize", "unsigned long");

    pub(crate) const fn new(rust: &'static str, c: &'static str) -> Int {
        Int { rust, c }
    }

    pub(crate) fn signed(self) -> bool {
        self.rust.starts_with('i')
    }

    /// `8` to `64`, or `size`.
    pub(crate) fn width(self) -> &'static str {
        &self.rust[1..]
    }

    /// The size in bytes, on the widest architecture.
    pub(crate) fn max_size(self) -> usize {
        self.width().parse().map_or(8, |bits: usize| bits / 8)
    }

    /// The size in bytes, on the architecture that the crate is compiled for.
    pub(crate) fn size(self) -> Size {
        match self.width() {
            "size" => Size::Deferred("::core::mem::size_of::<::core::primitive::usize>()".into()),
            _ => self.max_size().into(),
        }
    }
}

impl Kind {
    /// Whether the data follows the fixed part of the record.
    pub(crate) fn is_dynamic(&self) -> bool {
        use Kind::*;
        matches!(
            self,
            Text { .. } | Slice { .. } | Bitmap { .. } | Cpumask | SockAddr
        )
    }

    /// The recorded type, if this can be printed as a number.
    pub(crate) fn int(&self) -> Option<Int> {
        match self {
            Kind::Int(int) | Kind::Named { int, .. } => Some(*int),
            Kind::Bool => Some(Int::U8),
            Kind::Task => Some(Int::PID),
            _ => None,
        }
    }

    /// Whether it is one integer or pointer.
    pub(crate) fn is_scalar(&self) -> bool {
        self.int().is_some() || matches!(self, Kind::Pointer)
    }

    /// The longest string that is recorded whole, if this is an `impl Display`.
    pub(crate) fn formatted_max(&self) -> Option<Size> {
        match self {
            Kind::Text {
                text: Text::Display,
                max,
            } => Some(max.clone()),
            Kind::FixedText {
                text: Text::Display,
                size,
            } => Some(size - 1),
            _ => None,
        }
    }

    // patch: extern
    /// Describes what an event is given for this field, or returns `None` if a constant decides it.
    pub(crate) fn signature(&self) -> Option<String> {
        let sized = |what: String, size: &Size| match size {
            Size::Known(size) => Some(format!("{what}[{size}]")),
            Size::Deferred(_) => None,
        };
        Some(match self {
            Kind::Int(int) | Kind::Named { int, .. } => int.c.into(),
            Kind::Array { int, len } => sized(int.c.into(), len)?,
            Kind::Struct(inner) => format!("{{{}}}", signature(&inner.members)?),
            Kind::FixedText { text, size } => sized(format!("fixed {text:?}"), size)?,
            Kind::Text { text, max } => sized(format!("{text:?}"), max)?,
            Kind::Slice { int, max } => sized(format!("slice {}", int.c), max)?,
            Kind::Bitmap { max } => sized("bitmap".into(), max)?,
            Kind::Bool => "bool".into(),
            Kind::Pointer => "pointer".into(),
            Kind::Task => "task".into(),
            Kind::Cpumask => "cpumask".into(),
            Kind::SockAddr => "sockaddr".into(),
            Kind::Invalid => String::new(),
        })
    }
}

// patch: extern
pub(crate) fn signature(fields: &[Field]) -> Option<String> {
    let describe = |field: &Field| Some(format!("{}:{};", field.name, field.kind.signature()?));
    fields.iter().map(describe).collect()
}

impl Field {
    /// `rel_` for a `__rel_loc` field, and otherwise nothing.
    pub(crate) fn rel(&self) -> &'static str {
        if self.relative {
            "rel_"
        } else {
            ""
        }
    }

    /// `__get_str(name)`, or another of the kernel's accessors.
    pub(crate) fn getter(&self, what: &str) -> String {
        format!("__get_{}{what}({})", self.rel(), self.name)
    }

    /// The size of its data, for `TP_printk()`.
    pub(crate) fn size(&self) -> String {
        match self.relative {
            true => format!("rust_trace_rel_size({})", self.name),
            false => self.getter("dynamic_array_len"),
        }
    }
}

impl Table {
    /// The name, inside the expansion, of the `trace_events::raw::Table` that describes it.
    pub(crate) fn description(&self) -> Ident {
        format_ident!("__TABLE_{}", self.item.ident)
    }
}

impl Class {
    /// The `#[repr(C)]` structure that carries the fields to C.
    pub(crate) fn raw_type(&self) -> Ident {
        format_ident!("__Raw{}", self.item.ident)
    }
}

impl Event {
    /// The kernel adds a suffix to the name of a bare tracepoint.
    pub(crate) fn tracepoint(&self) -> String {
        format!("{}{}", self.name, if self.bare { "_tp" } else { "" })
    }

    /// A function that one language defines for the other.
    pub(crate) fn symbol(&self, role: &str) -> String {
        // patch: extern
        let role = format!("{role}{}", self.hash);
        format!("rust_trace__{}__{role}", self.tracepoint())
    }

    /// The C function that fires it with no test of its condition.
    pub(crate) fn emit_symbol(&self) -> String {
        // patch: extern
        if self.is_guarded() {
            return self.symbol("unconditional");
        }
        self.symbol("emit")
    }

    // patch: extern
    /// Whether this module tests its condition for those that import it, which call `emit`.
    pub(crate) fn is_guarded(&self) -> bool {
        self.exported && self.condition.is_some()
    }

    pub(crate) fn has_callbacks(&self) -> bool {
        let callbacks = [
            &self.on_enable,
            &self.on_disable,
            // patch: watcher
            &self.watcher,
        ];
        callbacks.into_iter().any(Option::is_some)
    }
}

impl Block {
    /// Returns the value of `result`, or keeps its error for the expansion to report.
    pub(crate) fn report<T>(&self, result: Result<T>) -> Option<T> {
        result
            .map_err(|error| self.errors.borrow_mut().push(error))
            .ok()
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.errors.borrow().is_empty()
    }

    pub(crate) fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.item.ident == name)
    }

    /// Every format of the block: the classes', and those that events have instead.
    pub(crate) fn prints(&self) -> impl Iterator<Item = &Print> {
        let own = self.events.iter().filter_map(|event| event.print.as_ref());
        self.classes.iter().map(|class| &class.print).chain(own)
    }
}
