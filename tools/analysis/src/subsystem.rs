// SPDX-License-Identifier: GPL-2.0

//! What a subsystem declares, and what it is asked to do.

use crate::catalogue::{FindingKind, Metric, Schema};
use crate::cause::Reason;
use crate::decode::{Member, Raw};
use crate::diagnosis::Node;
use crate::kprobe::Kprobe;
use crate::model::Model;
use crate::report::Report;
use rdma_trace_host::{sample::Sample, Probe};
use std::any::Any;
use std::path::PathBuf;
use trace_dat::Formats;

/// A subsystem's state. Its events go to the functions that its [`Handler`]s name.
pub(crate) trait Subsystem: AsAny {
    /// Learns the formats of the events to come. It is called again when they change.
    fn bind(&mut self, _: &Formats) {}

    /// Takes a look at the host. [`Model::host`] has taken it already.
    fn sample(&mut self, _: &mut Model, _: &Sample) {}

    /// Events after the time `_since` are missing: what seems outstanding may have ended unseen.
    fn lose(&mut self, _: &mut Model, _since: u64) {}

    /// A sample is missing, and with it the changes that later ones do not repeat.
    fn lose_sample(&mut self, _: &mut Model) {}

    /// Tells the model what is outstanding. It is called after each sample and before each report.
    fn observe(&mut self, _: &mut Model) {}

    /// Makes room by ending the connections that have been idle since the time `_before`.
    fn expire(&mut self, _: &mut Model, _before: u64) {}

    /// Its rules, which see the model and no other rule's result.
    fn explain(&self, _: &Model) -> Vec<Node> {
        Vec::new()
    }

    /// Gives a better node in place of one that another subsystem's rule has made.
    fn reconsider(&self, _: &Model, _: &Node) -> Option<Node> {
        None
    }

    /// Reasons, in sentences, why a fault of its own could have gone unseen.
    fn caveats(&self, _: &Model) -> Vec<String> {
        Vec::new()
    }

    /// Adds its own tables and measures to a report.
    fn publish(&self, _: &mut Report) {}
}

pub(crate) trait AsAny {
    fn as_any(&self) -> &dyn Any;
    fn as_any_mut(&mut self) -> &mut dyn Any;
}

impl<T: Subsystem + 'static> AsAny for T {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }
}

/// A group of events that `--only` can choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: &'static str,
    pub help: &'static str,
}

/// The system and the name of each event in a list such as `sunrpc:rpc_request sunrpc:xprt_timer`.
pub(crate) fn names(events: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    events
        .split_whitespace()
        .filter_map(|event| event.split_once(':'))
}

/// How much of each request a session keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// One record where a provider can make that, and sums of the flows that are too fast even so.
    Brief,
    /// An event for each of its stages and work requests.
    Full,
}

/// What to do with one kind of event. [`on!`] makes one.
#[derive(Clone, Copy)]
pub(crate) struct Handler {
    /// The events, from whichever provider, that have these fields: see [`names`].
    pub events: &'static str,
    pub members: &'static [Member],
    /// The sources that enable them.
    pub sources: &'static [Source],
    /// A filter for the kernel that leaves out what the handler has no use for.
    pub filter: &'static str,
    /// An event of the module's, as `SYSTEM:NAME`, without which alone these are enabled.
    pub fallback_for: Option<&'static str>,
    /// Gives the filter from the host's present state, or None if the events are needless there.
    pub narrowed: Option<fn() -> Option<String>>,
    /// Whether the events only add detail, so that no fault goes unseen without them.
    pub is_detail: bool,
    /// The only grain that has use for them.
    pub grain: Option<Grain>,
    /// In a brief session of all sources, they are enabled only once a sample passes this test.
    pub awaits: Option<fn(&Sample) -> bool>,
    pub run: fn(&mut dyn Any, &mut Model, Raw),
    /// Whether this event alone shows an error, which is what the flight recorder waits for.
    pub alarm: fn(Raw) -> bool,
}

impl Handler {
    pub const fn filtered(self, filter: &'static str) -> Self {
        Self { filter, ..self }
    }

    pub const fn narrowed(self, filter: fn() -> Option<String>) -> Self {
        Self {
            narrowed: Some(filter),
            ..self
        }
    }

    pub const fn detail(self) -> Self {
        Self {
            is_detail: true,
            ..self
        }
    }

    pub const fn only(self, grain: Grain) -> Self {
        Self {
            grain: Some(grain),
            ..self
        }
    }

    pub const fn awaiting(self, test: fn(&Sample) -> bool) -> Self {
        Self {
            awaits: Some(test),
            ..self
        }
    }

    /// Makes them the module's records of requests, which need what the samples read with them.
    pub const fn records(self) -> Self {
        self.only(Grain::Brief)
            .narrowed(crate::storage::records::if_listed)
    }

    pub const fn unless(self, event: &'static str) -> Self {
        Self {
            fallback_for: Some(event),
            ..self
        }
    }
}

/// `on!(SOURCES, EVENTS, Struct => function)` makes a [`Handler`] that decodes each of the events
/// as `Struct`, for a `function(&mut state, &mut model, event)`. A last argument is its `alarm`.
macro_rules! on {
    ($sources:expr, $events:expr, $event:ident => $run:expr) => {
        $crate::subsystem::on!($sources, $events, $event => $run, |_| false)
    };
    ($sources:expr, $events:expr, $event:ident => $run:expr, $alarm:expr) => {
        $crate::subsystem::Handler {
            events: $events,
            members: $event::MEMBERS,
            sources: $sources,
            filter: "",
            fallback_for: None,
            narrowed: None,
            is_detail: false,
            grain: None,
            awaits: None,
            run: |state, model, raw| {
                let state = state.downcast_mut().expect("a handler gets its own subsystem");
                $run(state, model, $event::decode(raw))
            },
            alarm: |raw| {
                let alarm: fn($event) -> bool = $alarm;
                alarm($event::decode(raw))
            },
        }
    };
}
pub(crate) use on;

/// Something that events can show, and which events do.
pub(crate) struct Fact {
    /// As the object of "not seen".
    pub what: &'static str,
    /// One list of events for each provider that shows it. All events of a list are needed.
    pub shown_by: &'static [&'static str],
    /// Whether this host cannot be called healthy without it.
    pub needed: fn(&Model) -> bool,
}

impl Fact {
    /// Its events, from all providers.
    pub fn events(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.shown_by.iter().flat_map(|events| names(events))
    }
}

/// Events that cost next to nothing while all is well.
pub(crate) struct Rare {
    pub events: &'static str,
    /// Gives the kernel's filter, or None if they are needless at present.
    pub filter: Option<fn() -> Option<String>>,
    /// An event, as `SYSTEM:NAME`, without which alone these are enabled.
    pub fallback_for: &'static str,
}

impl Rare {
    pub const fn all(events: &'static str) -> Self {
        Self {
            events,
            filter: None,
            fallback_for: "",
        }
    }

    pub const fn only(events: &'static str, filter: fn() -> Option<String>) -> Self {
        Self {
            filter: Some(filter),
            ..Self::all(events)
        }
    }

    pub const fn unless(self, event: &'static str) -> Self {
        Self {
            fallback_for: event,
            ..self
        }
    }
}

/// Makes the samplers that a subsystem has in the light mode, in place of its usual one.
pub(crate) type Probes = fn(&Session) -> Vec<Box<dyn Probe>>;

/// What a sampler may use to have the kernel keep sums.
pub struct Session {
    /// The session's tracefs instance, if it has one.
    pub instance: Option<PathBuf>,
    pub use_module: bool,
}

/// All that the rest of the program knows of a subsystem.
pub(crate) struct Descriptor {
    pub name: &'static str,
    pub new: fn() -> Box<dyn Subsystem>,
    /// Whether this host has use for it.
    pub in_use: fn(&Model) -> bool,
    pub sources: &'static [Source],
    pub handlers: &'static [Handler],
    /// The kprobe events among those of its handlers.
    pub kprobes: &'static [Kprobe],
    /// The kernel modules whose queue pairs' work its events show.
    pub consumers: &'static [&'static str],
    pub facts: &'static [Fact],
    /// Whether it learns anything from samples.
    pub sampled: bool,
    /// Its own part of sampling. Only this and [`Handler::narrowed`] do I/O.
    pub probe: Option<fn() -> Box<dyn Probe>>,
    /// The events that the light mode enables.
    pub rare: &'static [Rare],
    pub light_probes: Option<Probes>,
    /// The key in a sample of the light mode's sums, which stand in for its events.
    pub sums: Option<&'static str>,
    /// The key in a sample of the threads that its events name.
    pub tasks: Option<&'static str>,
    pub findings: &'static [&'static FindingKind],
    /// The lists that its `causes!` make.
    pub reasons: &'static [&'static [&'static Reason]],
    pub tables: &'static [&'static Schema],
    pub metrics: &'static [&'static Metric],
}

impl Descriptor {
    /// A subsystem with the state `S` that declares nothing yet.
    pub const fn of<S: Subsystem + Default + 'static>(name: &'static str) -> Self {
        Self {
            name,
            new: || Box::<S>::default(),
            in_use: |_| false,
            sources: &[],
            handlers: &[],
            kprobes: &[],
            consumers: &[],
            facts: &[],
            sampled: false,
            probe: None,
            rare: &[],
            light_probes: None,
            sums: None,
            tasks: None,
            findings: &[],
            reasons: &[],
            tables: &[],
            metrics: &[],
        }
    }
}
