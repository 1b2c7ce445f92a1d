// SPDX-License-Identifier: GPL-2.0

//! The events that a session wants, which come and go with the modules that define them.

use super::ids::Ids;
use super::kprobes::{self, Definer};
use super::tracefs::{self, Instance};
use anyhow::{anyhow, bail, Result};
use rdma_trace_analysis::subsystems::{self, Wanted};
use rdma_trace_analysis::{Grain, Provider, Source};
use rdma_trace_host::{is_loaded, module, sample::Sample};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use trace_dat::Formats;

/// A system and a name.
type Name = (String, String);

/// The filter of each event, which may be empty, by its system and name.
pub type Filters = BTreeMap<Name, String>;

/// The events to enable.
pub enum Selection {
    /// Those that an analysis reads. It goes on without some, and is told which.
    Fixed(BTreeMap<Name, Wanted>),
    /// Those that the user's patterns match at present in tracefs, whose root is the argument.
    /// It is an error if one of the first matches cannot be enabled.
    Matching(Box<dyn Fn(&Path) -> Filters>),
}

impl Selection {
    pub fn of(sources: &[Source], grain: Grain) -> Self {
        Self::fixed(subsystems::events(sources, grain))
    }

    pub fn fixed(events: BTreeMap<(&str, &str), Wanted>) -> Self {
        let events = events.into_iter();
        let events = events.map(|((system, name), how)| ((system.into(), name.into()), how));
        Self::Fixed(events.collect())
    }
}

#[derive(PartialEq)]
enum State {
    Missing,
    /// With this filter.
    Enabled(String),
    /// Another event shows the same, or the host has no use for it.
    Needless,
    /// The kernel refused to enable it, for this reason.
    Refused(String),
}

/// The systems of which events were lost, and gained. A module that was reloaded is in both.
#[derive(Default)]
pub struct Changes {
    pub lost: BTreeSet<String>,
    pub gained: BTreeSet<String>,
    /// Whether a fault could have gone unseen meanwhile.
    pub gap: bool,
}

pub struct Events {
    selection: Selection,
    use_module: bool,
    wanted: BTreeMap<Name, (Wanted, State)>,
    /// What each of our kprobe events had missed when it was first enabled.
    missed_before: BTreeMap<Name, u64>,
    /// The module's systems whose hooks cannot be attached, so that their events stand in for none.
    blind: BTreeSet<String>,
    /// Every format that has been enabled. It only grows.
    pub formats: Formats,
    pub ids: Ids,
}

fn enable(instance: &Instance, (system, name): &Name, filter: &str) -> Result<()> {
    let file = |file| format!("events/{system}/{name}/{file}");
    if !filter.is_empty() && instance.write(&file("filter"), filter).is_err() {
        let complaint = instance.read(&file("filter")).unwrap_or_default();
        let reason = complaint.split("parse_error: ").nth(1).unwrap_or_default();
        bail!("{name} takes no filter {filter:?}: {}", reason.trim());
    }
    instance.write(&file("enable"), "1")
}

fn disable(instance: &Instance, (system, name): &Name) {
    for file in ["enable", "filter"] {
        let _ = instance.write(&format!("events/{system}/{name}/{file}"), "0");
    }
}

fn is_module(system: &str) -> bool {
    Provider::of(system) == Provider::Module
}

impl Events {
    pub fn enable(
        selection: Selection,
        use_module: bool,
        root: &Path,
        instance: &Instance,
    ) -> Result<Self> {
        let mut events = Self {
            selection,
            use_module,
            wanted: BTreeMap::new(),
            missed_before: BTreeMap::new(),
            blind: BTreeSet::new(),
            formats: Formats::default(),
            ids: Ids::default(),
        };
        events.update(root, instance, true);
        let refusal = events.wanted.values().find_map(|(_, state)| match state {
            State::Refused(reason) => Some(anyhow!("{reason}")),
            _ => None,
        });
        match refusal {
            Some(error) if matches!(events.selection, Selection::Matching(_)) => Err(error),
            _ => Ok(events),
        }
    }

    /// Adds to the wanted events those that the selection has at present.
    fn select(&mut self, root: &Path) {
        let wanted = match &self.selection {
            Selection::Fixed(wanted) => wanted.clone(),
            Selection::Matching(matches) => {
                if !self.use_module || !is_loaded(module::NAME) {
                    Definer::default().define_all(root);
                }
                let filtered = |filter| Wanted {
                    filter,
                    ..Wanted::default()
                };
                let all = matches(root).into_iter();
                all.map(|(name, filter)| (name, filtered(filter))).collect()
            }
        };
        for (event, how) in wanted {
            self.wanted.entry(event).or_insert((how, State::Missing));
        }
    }

    /// The filter with which an event is to be enabled at present, if it is to be.
    fn filter_now(&self, how: &Wanted) -> Option<String> {
        let better = how
            .unless
            .filter(|(system, _)| !self.blind.contains(*system));
        match better.and_then(|(system, name)| self.wanted.get(&(system.into(), name.into()))) {
            _ if how.awaits.is_some() => None,
            Some((_, State::Enabled(_))) => how.filter_beside.map(Into::into),
            _ => how
                .narrowed
                .map_or_else(|| Some(how.filter.clone()), |filter| filter()),
        }
    }

    /// Enables an event if it exists or can be defined.
    fn try_to_enable(
        &mut self,
        (root, instance): (&Path, &Instance),
        definer: &mut Definer,
        event: &Name,
        filter: String,
    ) -> Result<State> {
        let (system, name) = event;
        if is_module(system) && (!self.use_module || module::is_in_transition()) {
            return Ok(State::Missing);
        }
        let probe = subsystems::kprobes().find(|p| p.event.split_once(':') == Some((system, name)));
        let mut enabled = Ok(None);
        for _ in 0..probe.map_or(1, |_| tracefs::ATTEMPTS) {
            if !probe.map_or(Ok(true), |probe| definer.define(root, probe))? {
                break;
            }
            enabled = match tracefs::format(root, system, name) {
                // Until it is enabled, another copy may replace a kprobe event with one of another id.
                Some(_) => {
                    enable(instance, event, &filter).map(|()| tracefs::format(root, system, name))
                }
                None => Ok(None),
            };
            if matches!(enabled, Ok(Some(_))) {
                break;
            }
        }
        let Some(format) = enabled? else {
            return Ok(State::Missing);
        };
        if probe.is_some() {
            let missed = kprobes::misses(root).remove(name).unwrap_or(0);
            self.missed_before.entry(event.clone()).or_insert(missed);
        }
        self.ids.adopt(&mut self.formats, &format);
        Ok(State::Enabled(filter))
    }

    /// Enables the wanted events that have appeared, and disables those that the module's make
    /// needless. If `modules_changed`, it also looks for new matches, and tries again those that
    /// were refused.
    pub fn update(&mut self, root: &Path, instance: &Instance, modules_changed: bool) -> Changes {
        let _lock = tracefs::lock(root);
        if modules_changed {
            self.select(root);
        }
        let (mut changes, mut definer) = (Changes::default(), Definer::default());
        let Ok(enabled) = std::fs::read_to_string(instance.path.join("set_event")) else {
            return changes;
        };
        let enabled: BTreeSet<_> = enabled.lines().filter_map(|l| l.split_once(':')).collect();
        let mut events: Vec<_> = self.wanted.keys().cloned().collect();
        // The module's come first, as they decide on their fallbacks.
        events.sort_by_key(|event| (!is_module(&event.0), self.wanted[event].0.unless.is_some()));
        let mut has_looked = !self.use_module || !modules_changed;
        for event in events {
            if !is_module(&event.0) && !std::mem::replace(&mut has_looked, true) {
                let failed = module::hooks()
                    .into_iter()
                    .flatten()
                    .filter(|hook| hook.state == "failed");
                self.blind = failed
                    .map(|hook| format!("{}{}", module::PREFIX, hook.source))
                    .collect();
            }
            let (system, (how, state)) = (&event.0, &self.wanted[&event]);
            let (filter, matters) = (self.filter_now(how), !how.is_detail);
            match state {
                State::Enabled(_) if !enabled.contains(&(system, &event.1)) => {
                    changes.lost.insert(system.clone());
                    changes.gap = true;
                }
                State::Enabled(own) if Some(own) == filter.as_ref() => continue,
                State::Enabled(_) => disable(instance, &event),
                State::Refused(_) if !modules_changed => continue,
                _ => {}
            }
            let state = filter.map_or(State::Needless, |filter| {
                let tried = self.try_to_enable((root, instance), &mut definer, &event, filter);
                tried.unwrap_or_else(|error| State::Refused(format!("{error:#}")))
            });
            if matches!(state, State::Enabled(_)) {
                changes.gained.insert(system.clone());
                changes.gap |= matters;
            }
            self.wanted.entry(event).and_modify(|own| own.1 = state);
        }
        changes
    }

    /// Returns whether events that awaited such a sample are now to be enabled.
    pub fn heed(&mut self, sample: &Sample) -> bool {
        let mut is_asked = false;
        for (how, _) in self.wanted.values_mut() {
            if how.awaits.take_if(|test| test(sample)).is_some() {
                // No other event is missing meanwhile, so this is no gap.
                (how.is_detail, is_asked) = (true, true);
            }
        }
        is_asked && self.has_used_module()
    }

    pub fn wants(&self, system: &str) -> bool {
        self.wanted.keys().any(|(wanted, _)| wanted == system)
    }

    pub fn has_used_module(&self) -> bool {
        self.formats.iter().any(|format| is_module(&format.system))
    }

    /// Why no event is enabled, if none is.
    pub fn why_idle(&self) -> Option<String> {
        let mut states = self.wanted.values();
        let idle = !states.any(|(_, state)| matches!(state, State::Enabled(_)));
        let reasons = || BTreeSet::from_iter(self.silent().into_values());
        idle.then(|| Vec::from_iter(reasons()).join("; "))
    }

    fn why_absent(&self, system: &str) -> String {
        let mut probes = subsystems::kprobes();
        let probe = probes.find(|probe| probe.event.split(':').next() == Some(system));
        match probe {
            Some(probe) => format!("{} is not loaded", probe.module),
            None if is_module(system) && !self.use_module => "--no-module was given".into(),
            None if is_module(system) && !is_loaded(module::NAME) => {
                format!("{}.ko is not loaded", module::NAME)
            }
            None => {
                format!("there are no {system} events: their module is not loaded or lacks them")
            }
        }
    }

    /// The systems of which a wanted event is not enabled, each with the reason.
    fn silent(&self) -> BTreeMap<String, String> {
        let (mut silent, mut missing) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for ((system, name), (_, state)) in &self.wanted {
            match state {
                State::Enabled(_) | State::Needless => {}
                State::Missing => missing.entry(system).or_default().push(&**name),
                State::Refused(reason) => silent.extend([(system.clone(), reason.clone())]),
            }
        }
        for (system, names) in missing {
            let wanted = self.wanted.iter();
            let wanted = wanted.filter(|((of, _), own)| of == system && own.1 != State::Needless);
            let reason = match wanted.count() == names.len() {
                true => self.why_absent(system),
                false => format!("the kernel lacks the events {}", names.join(", ")),
            };
            silent.entry(system.clone()).or_insert(reason);
        }
        silent
    }

    /// Adds to a sample the systems that are silent, and the calls that kprobes have missed.
    pub fn add_health(&self, root: &Path, sample: &mut Sample) {
        sample.silent.extend(self.silent());
        if self.missed_before.is_empty() {
            return;
        }
        let misses = kprobes::misses(root);
        for ((_, name), before) in &self.missed_before {
            let missed = misses
                .get(name)
                .map_or(0, |now| now.saturating_sub(*before));
            let counter = (missed > 0).then(|| (format!("kprobes.{name}_missed"), missed));
            sample.losses.extend(counter);
        }
    }
}
