// SPDX-License-Identifier: GPL-2.0

//! Kprobe events, which give a subsystem facts that the kernel has no tracepoint for.
//!
//! They are declared by the names in the kernel's source. A live session turns those into offsets
//! with the running kernel's BTF, and defines the events in tracefs. From there on they are events
//! like any other.

/// What comes before a subsystem's name in the name of its system of kprobe events.
pub const PREFIX: &str = "rdma_trace_";

/// An event at the entry of a function, or at its return if a field is [`Fetch::returned`].
#[derive(Debug)]
pub struct Kprobe {
    /// `SYSTEM:NAME`, where the system begins with [`PREFIX`].
    pub event: &'static str,
    pub module: &'static str,
    /// The function's names in different kernels. The first that exists is probed.
    pub function: &'static [&'static str],
    pub fields: &'static [Fetch],
}

impl Kprobe {
    /// Whether it reads nothing but the `int` that its function returns, for which it needs no BTF.
    pub fn reads_only_result(&self) -> bool {
        matches!(self.fields, [Fetch { origin: Origin::Returned, path, .. }] if !path.contains("->"))
    }
}

/// A field of a [`Kprobe`]. Its type is that of the value in C.
#[derive(Clone, Copy, Debug)]
pub struct Fetch {
    pub name: &'static str,
    pub origin: Origin,
    /// A parameter or a member, and then members after `.` or `->`, as in C.
    pub path: &'static str,
    /// Whether the event does without it on a kernel that lacks it.
    pub optional: bool,
}

/// What the start of a [`Fetch::path`] means.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// A parameter, of the type that it is declared with.
    Parameter,
    /// A parameter. The first pointer on the path that has the type of this member of this struct
    /// stands for the whole struct, as with `container_of()`.
    Within(&'static str, &'static str),
    /// A parameter that points at a header, which this struct follows. It stands for the struct.
    Payload(&'static str),
    /// The function's result, whatever the path calls it.
    Returned,
    /// A member of this struct. The field is the member's offset, a constant.
    OffsetIn(&'static str),
}

impl Fetch {
    pub const fn new(name: &'static str, path: &'static str) -> Self {
        Self {
            name,
            origin: Origin::Parameter,
            path,
            optional: false,
        }
    }

    pub const fn returned(name: &'static str) -> Self {
        Self::new(name, "result").from(Origin::Returned)
    }

    pub const fn from(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    pub const fn optional(self) -> Self {
        Self {
            optional: true,
            ..self
        }
    }
}
