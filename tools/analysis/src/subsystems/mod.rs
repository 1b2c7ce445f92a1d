// SPDX-License-Identifier: GPL-2.0

//! The registry. A subsystem is a folder here, with a `SUBSYSTEM` that describes it, and a line below.

use crate::catalogue::{self, FindingKind, Metric, Schema};
use crate::cause::Reason;
use crate::diagnosis;
use crate::kprobe::Kprobe;
use crate::subsystem::{names, Descriptor, Grain, Handler, Source};
use rdma_trace_host::{sample::Sample, Probe};
use std::collections::BTreeMap;

macro_rules! subsystems {
    ($($name:ident,)*) => {
        $(pub mod $name;)*

        /// In the order in which they take samples.
        pub(crate) static ALL: &[&Descriptor] = &[$(&$name::SUBSYSTEM),*];
    };
}

subsystems! {
    verbs,
    cm,
    nfs,
    nfsd,
    nvme,
    rds,
    opfn,
    setup,
    device,
    process,
    jobs,
    log,
    blocked,
}

fn each<T>(list: fn(&Descriptor) -> &'static [T]) -> impl Iterator<Item = &'static T> {
    ALL.iter().flat_map(move |subsystem| list(subsystem))
}

/// The kernel modules that speak the protocol of this one, as its clients or its servers.
pub(crate) fn modules_like(module: &str) -> &'static [&'static str] {
    let mut each = ALL.iter().map(|subsystem| subsystem.consumers);
    each.find(|own| own.contains(&module)).unwrap_or_default()
}

pub fn sources() -> impl Iterator<Item = Source> {
    each(|subsystem| subsystem.sources).copied()
}

/// How an event is to be enabled.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// For the kernel. It may be empty.
    pub filter: String,
    /// The system and name of an event that makes this one needless, while it is enabled.
    pub unless: Option<(&'static str, &'static str)>,
    /// The filter while that is so, if a part of it is wanted even then.
    pub filter_beside: Option<&'static str>,
    /// Gives the filter from the host's present state, or None if the event is needless.
    pub narrowed: Option<fn() -> Option<String>>,
    /// Whether no fault goes unseen without it.
    pub is_detail: bool,
    /// It is enabled only once a sample passes this test.
    pub awaits: Option<fn(&Sample) -> bool>,
}

/// The events to enable for these sources, by system and name.
pub fn events(sources: &[Source], grain: Grain) -> BTreeMap<(&'static str, &'static str), Wanted> {
    let wanted = |handler: &&Handler| {
        handler.grain.is_none_or(|own| own == grain)
            && handler.sources.iter().any(|own| sources.contains(own))
    };
    let mut handlers = BTreeMap::<_, Vec<_>>::new();
    for handler in each(|subsystem| subsystem.handlers).filter(wanted) {
        for event in names(handler.events) {
            handlers.entry(event).or_default().push(handler);
        }
    }
    // Handlers that want different parts of an event get all of it.
    let common = |own, other| if own == other { own } else { "" };
    let may_wait = grain == Grain::Brief && self::sources().all(|own| sources.contains(&own));
    let merge = |(event, all): (_, Vec<&Handler>)| {
        let always = all.iter().filter(|handler| handler.fallback_for.is_none());
        let wanted = Wanted {
            filter: all
                .iter()
                .map(|h| h.filter)
                .reduce(common)
                .unwrap_or("")
                .into(),
            unless: all.iter().find_map(|h| names(h.fallback_for?).next()),
            filter_beside: always.map(|handler| handler.filter).reduce(common),
            narrowed: all.iter().find_map(|handler| handler.narrowed),
            is_detail: all.iter().all(|handler| handler.is_detail),
            awaits: all
                .iter()
                .find_map(|handler| handler.awaits)
                .filter(|_| may_wait),
        };
        (event, wanted)
    };
    handlers.into_iter().map(merge).collect()
}

/// The system and the name of each field that a handler reads.
pub fn fields() -> impl Iterator<Item = (&'static str, &'static str)> {
    each(|subsystem| subsystem.handlers).flat_map(|handler| {
        let systems = names(handler.events).map(|(system, _)| system);
        systems.flat_map(|system| handler.members.iter().map(move |&(name, _)| (system, name)))
    })
}

pub fn kprobes() -> impl Iterator<Item = &'static Kprobe> {
    each(|subsystem| subsystem.kprobes)
}

/// The subsystems' own samplers.
pub fn probes() -> Vec<Box<dyn Probe>> {
    let probes = ALL.iter().filter_map(|subsystem| subsystem.probe);
    let records: Box<dyn Probe> = Box::<crate::storage::records::Sampler>::default();
    probes.map(|make| make()).chain([records]).collect()
}

/// The catalogue: every kind of finding and note.
pub fn findings() -> impl Iterator<Item = &'static FindingKind> {
    let own = each(|subsystem| subsystem.findings);
    catalogue::SHARED.iter().chain(own).copied()
}

/// Every cause, in the order of their names.
pub fn reasons() -> Vec<&'static Reason> {
    let own = each(|subsystem| subsystem.reasons)
        .copied()
        .flatten()
        .copied();
    let mut all = Vec::from_iter(diagnosis::reasons().chain(own));
    all.sort_by_key(|reason| reason.name);
    all
}

pub fn tables() -> impl Iterator<Item = &'static Schema> {
    each(|subsystem| subsystem.tables).copied()
}

pub fn metrics() -> impl Iterator<Item = &'static Metric> {
    each(|subsystem| subsystem.metrics).copied()
}
