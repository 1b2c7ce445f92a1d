// SPDX-License-Identifier: GPL-2.0

//! Turns records into plain values. Fields are found by name, and enums are read by name.

use crate::{nfs, opfn, rds, verbs};
use trace_dat::{Field, Format, Formats, Record};

pub enum Event<'a> {
    Nfs(nfs::Event<'a>),
    Rds(rds::Operation<'a>),
    Verbs(verbs::Event<'a>),
    Opfn(opfn::Event<'a>),
    /// A trace marker, which may be part of a sample.
    Note(&'a [u8]),
}

impl Event<'_> {
    /// Whether something failed, as opposed to being flushed or cancelled.
    pub fn is_error(&self) -> bool {
        match self {
            Self::Nfs(event) => event.is_error(),
            Self::Rds(operation) => operation.outcome() == rds::Outcome::Failed,
            Self::Verbs(event) => event.is_error(),
            Self::Opfn(event) => event.is_error(),
            Self::Note(_) => false,
        }
    }
}

/// A group of events that answers the questions about one subsystem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// Memory regions and disconnects of NFS/RDMA: rare events.
    Regions,
    /// Every RPC.
    Rpcs,
    Rds,
    Verbs,
    Opfn,
}

impl Source {
    pub const ALL: [Self; 5] = [
        Self::Regions,
        Self::Rpcs,
        Self::Rds,
        Self::Verbs,
        Self::Opfn,
    ];

    fn readers(self) -> &'static [Reader] {
        match self {
            Self::Regions => nfs::decode::REGIONS,
            Self::Rpcs => nfs::decode::RPCS,
            Self::Rds => rds::READERS,
            Self::Verbs => verbs::decode::READERS,
            Self::Opfn => opfn::READERS,
        }
    }

    /// The events to enable, as `(system, name, filter)`.
    pub fn events(self) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
        self.readers().iter().flat_map(|reader| {
            let names = reader.names();
            names.map(|(system, name)| (system, name, reader.filter))
        })
    }
}

/// The fields of one record, in the order that its [`Reader`] names them.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    fields: &'a [Field],
    data: &'a [u8],
    /// Whether a user program wrote it.
    pub user: bool,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn int(&self, index: usize) -> u64 {
        self.fields[index].unsigned(self.data)
    }

    #[inline]
    pub fn signed(&self, index: usize) -> i64 {
        self.fields[index].signed(self.data)
    }

    /// None for all ones, which means that the field does not apply.
    #[inline]
    pub fn optional(&self, index: usize) -> Option<u64> {
        Some(self.int(index)).filter(|&value| value != self.fields[index].all_ones())
    }

    #[inline]
    pub fn text(&self, index: usize) -> &'a [u8] {
        self.fields[index].text(self.data)
    }

    #[inline]
    pub fn symbol(&self, index: usize) -> &'a str {
        self.fields[index].symbol(self.data).unwrap_or("unknown")
    }

    #[inline]
    pub fn flags(&self, index: usize) -> impl Iterator<Item = &'a str> {
        self.fields[index].flags(self.data)
    }
}

/// How to read one kind of event.
pub(crate) struct Reader {
    /// One or more `system:name`, with spaces between them.
    pub events: &'static str,
    /// The names of the fields that `read` takes by index, with spaces between them.
    pub fields: &'static str,
    /// A filter for the kernel that leaves out what `read` has no use for.
    pub filter: &'static str,
    pub read: for<'a> fn(Fields<'a>) -> Event<'a>,
}

impl Reader {
    pub const fn new(
        events: &'static str,
        fields: &'static str,
        read: for<'a> fn(Fields<'a>) -> Event<'a>,
    ) -> Self {
        Self {
            events,
            fields,
            filter: "",
            read,
        }
    }

    pub const fn filtered(self, filter: &'static str) -> Self {
        Self { filter, ..self }
    }

    fn names(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.events.split(' ').filter_map(|e| e.split_once(':'))
    }
}

static NOTE: Reader = Reader::new("ftrace:print", "buf", |f| Event::Note(f.text(0)));

struct Bound {
    fields: Vec<Field>,
    user: bool,
    read: for<'a> fn(Fields<'a>) -> Event<'a>,
}

pub struct Decoder {
    by_id: Vec<Option<Bound>>,
    pub(crate) kernel_opcodes: Vec<(u64, String)>,
    /// Sentences on the events that lack a field.
    pub(crate) unreadable: Vec<String>,
}

impl Decoder {
    pub fn new(formats: &Formats) -> Self {
        let mut known = foldhash::HashMap::default();
        for reader in Source::ALL
            .into_iter()
            .flat_map(Source::readers)
            .chain([&NOTE])
        {
            known.extend(reader.names().map(|name| (name, reader)));
        }
        let mut unreadable = Vec::new();
        let by_id = formats.index(|format: &Format| {
            let reader = known.get(&(&*format.system, &*format.name))?;
            let field = |name| {
                let field = format.field(name).cloned();
                if field.is_none() {
                    let event = &format.name;
                    unreadable.push(format!("{event} was ignored: it has no field {name}."));
                }
                field
            };
            let names = reader.fields.split_whitespace();
            Some(Bound {
                fields: names.map(field).collect::<Option<_>>()?,
                user: format.system == "user_events",
                read: reader.read,
            })
        });
        let post = formats.iter().find(|f| f.name == "rs_verbs_post_send");
        let opcode = post.and_then(|format| format.field("opcode"));
        Self {
            by_id,
            kernel_opcodes: opcode.map(|f| f.names().to_vec()).unwrap_or_default(),
            unreadable,
        }
    }

    /// None if the analysis has no use for the record.
    #[inline]
    pub fn decode<'a>(&'a self, record: &Record<'a>) -> Option<Event<'a>> {
        let bound = self.by_id.get(record.id())?.as_ref()?;
        Some((bound.read)(Fields {
            fields: &bound.fields,
            data: record.data,
            user: bound.user,
        }))
    }
}
