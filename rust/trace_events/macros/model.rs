// SPDX-License-Identifier: GPL-2.0

//! A declaration that has been parsed and checked.

use syn::{Attribute, Expr, Ident, Path, Type, Visibility};

/// One use of the macro.
pub(crate) struct Block {
    pub(crate) system: String,
    /// Another module defines these events and exports them.
    pub(crate) imported: bool,
    pub(crate) watcher: Option<Path>,
    pub(crate) tables: Vec<Table>,
    pub(crate) classes: Vec<Class>,
    pub(crate) events: Vec<Event>,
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
}

pub(crate) struct Entry {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) ident: Ident,
    pub(crate) value: Option<Expr>,
    pub(crate) text: String,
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
    /// The most bytes that it can print.
    pub(crate) longest: usize,
}

pub(crate) struct Event {
    pub(crate) item: Item,
    pub(crate) name: String,
    /// An index into [`Block::classes`].
    pub(crate) class: usize,
    /// A tracepoint alone, which tracefs does not list.
    pub(crate) bare: bool,
    pub(crate) exported: bool,
    pub(crate) condition: Option<Expr>,
    pub(crate) print: Option<Print>,
    pub(crate) on_enable: Option<Path>,
    pub(crate) on_disable: Option<Path>,
}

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

#[derive(Clone, Copy, Debug)]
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
        len: usize,
    },
    /// `size` counts the NUL.
    FixedText {
        text: Text,
        size: usize,
    },
    Text {
        text: Text,
        max: usize,
    },
    Slice {
        int: Int,
        max: usize,
    },
    /// `max` is in bits.
    Bitmap {
        max: usize,
    },
    Cpumask,
    SockAddr,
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
    pub(crate) const PID: Int = Int::new("i32", "pid_t");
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
}

impl Kind {
    /// Whether the data follows the fixed part of the record.
    pub(crate) fn is_dynamic(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Text { .. } | Slice { .. } | Bitmap { .. } | Cpumask | SockAddr
        )
    }

    /// The longest string that is recorded whole, if this is an `impl Display`.
    pub(crate) fn formatted_max(self) -> Option<usize> {
        match self {
            Kind::Text {
                text: Text::Display,
                max,
            } => Some(max),
            Kind::FixedText {
                text: Text::Display,
                size,
            } => Some(size - 1),
            _ => None,
        }
    }
}

impl Event {
    /// The kernel adds a suffix to the name of a bare tracepoint.
    pub(crate) fn tracepoint(&self) -> String {
        format!("{}{}", self.name, if self.bare { "_tp" } else { "" })
    }

    /// A function that one language defines for the other.
    pub(crate) fn symbol(&self, role: &str) -> String {
        format!("rust_trace__{}__{role}", self.tracepoint())
    }
}

impl Block {
    pub(crate) fn has_callbacks(&self, event: &Event) -> bool {
        event.on_enable.is_some() || event.on_disable.is_some() || self.watches(event)
    }

    pub(crate) fn watches(&self, event: &Event) -> bool {
        self.watcher.is_some() && !event.bare
    }

    /// A C function that takes `event`'s arguments. Its name holds a hash of their types, so a
    /// module that imports the event with other fields does not link.
    pub(crate) fn typed_symbol(&self, event: &Event, role: &str) -> String {
        let describe = |field: &Field| match field.kind {
            Kind::Named { int, .. } => format!("{}:{:?};", field.name, Kind::Int(int)),
            kind => format!("{}:{kind:?};", field.name),
        };
        let fields: String = self.classes[event.class]
            .fields
            .iter()
            .map(describe)
            .collect();
        // FNV-1a, which unlike the standard library's hasher is the same in every Rust release.
        let hash = fields
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
            });
        event.symbol(&format!("{role}_{hash:016x}"))
    }
}
