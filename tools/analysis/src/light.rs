// SPDX-License-Identifier: GPL-2.0

//! The light mode: rare events, samples, and sums that the kernel keeps. No request has an event,
//! so its verdict is never "healthy".

use crate::storage::tasks;
pub use crate::subsystem::Session;
use crate::subsystem::{names, Grain, Rare};
use crate::subsystems::{self, Wanted, ALL};
use rdma_trace_host::{sample::Sample, Probe};
use std::collections::BTreeMap;

/// The key among a sample's silent systems which says that it was taken in the light mode.
const MARK: &str = "light";
pub(crate) const CAVEAT: &str =
    "For part or all of the time only the light mode watched, which sees \
    sums, rare events and samples, and no single request.";

fn rare() -> impl Iterator<Item = ((&'static str, &'static str), &'static Rare)> {
    let all = ALL.iter().flat_map(|subsystem| subsystem.rare);
    all.flat_map(|rare| names(rare.events).map(move |event| (event, rare)))
}

pub(crate) fn traces(event: (&str, &str)) -> bool {
    rare().any(|(own, rare)| own == event && rare.fallback_for.is_empty())
}

/// The events to enable, by system and name.
pub fn events() -> BTreeMap<(&'static str, &'static str), Wanted> {
    let full = subsystems::events(&Vec::from_iter(subsystems::sources()), Grain::Full);
    let wanted = |(event, rare): (_, &Rare)| {
        let usual = full.get(&event).cloned().unwrap_or_default();
        let how = Wanted {
            narrowed: rare.filter,
            unless: names(rare.fallback_for).next().or(usual.unless),
            ..usual
        };
        (event, how)
    };
    rare().map(wanted).collect()
}

pub fn probes(session: &Session) -> Vec<Box<dyn Probe>> {
    let each = ALL.iter().flat_map(|own| match own.light_probes {
        Some(make) => make(session),
        None => Vec::from_iter(own.probe.map(|make| make())),
    });
    each.collect()
}

/// Says in a sample that the light mode took it.
pub fn mark(sample: &mut Sample) {
    let reason = "no request has an event";
    sample.silent.insert(MARK.into(), reason.into());
}

pub(crate) fn is_marked(sample: &Sample) -> bool {
    sample.silent.contains_key(MARK)
}

/// Makes the light mode's samples fit to go with the events of a full session.
#[derive(Default)]
pub struct Handover(tasks::Sampler);

impl Handover {
    /// Leaves out the sums, as the events count the same requests, and names those events' threads.
    pub fn convert(&mut self, sample: &mut Sample) {
        sample.silent.remove(MARK);
        for key in ALL.iter().filter_map(|subsystem| subsystem.sums) {
            sample.parts.remove(key);
        }
        let threads = self.0.look(false);
        for key in ALL.iter().filter_map(|subsystem| subsystem.tasks) {
            sample.put(key, threads.clone());
        }
    }
}
