// SPDX-License-Identifier: GPL-2.0

//! Finds the handlers of each event, and so what the events at hand can show.

use crate::decode::{Binding, Provider};
use crate::light;
use crate::model::{Model, Watched};
use crate::subsystem::{names, Descriptor, Fact, Grain, Handler};
use crate::subsystems::ALL;
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};
use trace_dat::{Formats, Record};

type Name = (&'static str, &'static str);

pub(crate) struct Route {
    /// An index into the registry.
    pub subsystem: usize,
    pub handler: &'static Handler,
    pub binding: Binding,
}

pub(crate) struct Dispatch {
    by_id: Vec<Option<Vec<Route>>>,
    /// The events that exist and can be decoded.
    bound: HashSet<Name>,
    /// Sentences on the events that lack a field.
    pub unreadable: BTreeSet<String>,
    cache: Option<CoverageCache>,
}

/// What the events show. It holds until the silent systems change, or the first sample comes.
struct CoverageCache {
    silent: BTreeMap<String, String>,
    is_sampled: bool,
    unseen: Vec<Unseen>,
    watched: Vec<Watched>,
}

/// A fact, and the sentence that says why it is not seen.
type Unseen = (&'static Fact, String);

impl Dispatch {
    pub fn new(formats: &Formats) -> Self {
        let mut wanted = HashMap::<_, (Name, Vec<_>)>::default();
        for (index, subsystem) in ALL.iter().enumerate() {
            for handler in subsystem.handlers {
                for name in names(handler.events) {
                    let entry = wanted.entry(name).or_insert((name, Vec::new()));
                    entry.1.push((index, handler));
                }
            }
        }
        // Another program's recording has no sums, and may hold both a request's record and its stages.
        let is_foreign = formats.iter().any(|format| {
            Provider::of(&format.system) == Provider::Module
                && !wanted.contains_key(&(&*format.system, &*format.name))
                && !light::traces((&format.system, &format.name))
        });
        let is_moot = |system| is_foreign && Provider::of(system) == Provider::Module;
        for (_, handlers) in wanted.values_mut().filter(|(name, _)| is_moot(name.0)) {
            handlers.retain(|(_, handler)| handler.grain != Some(Grain::Brief));
        }
        let (mut bound, mut unreadable) = (HashSet::default(), BTreeSet::new());
        let by_id = formats.index(|format| {
            let (name, handlers) = wanted.get(&(&*format.system, &*format.name))?;
            let mut routes = Vec::new();
            for &(subsystem, handler) in handlers {
                match Binding::new(format, handler.members) {
                    Ok(binding) => routes.push(Route {
                        subsystem,
                        handler,
                        binding,
                    }),
                    Err(field) => {
                        let event = &format.name;
                        unreadable.insert(format!("{event} was ignored: it has no field {field}."));
                    }
                }
            }
            (!routes.is_empty()).then(|| {
                bound.insert(*name);
                routes
            })
        });
        Self {
            by_id,
            bound,
            unreadable,
            cache: None,
        }
    }

    #[inline]
    pub fn routes(&self, record: &Record) -> &[Route] {
        self.by_id
            .get(record.id())
            .and_then(Option::as_deref)
            .unwrap_or_default()
    }

    /// The kernel modules of the subsystems that have events.
    pub fn consumers(&self) -> Vec<&'static str> {
        let is_bound = |fact: &Fact| fact.events().any(|event| self.bound.contains(&event));
        let watching = ALL.iter().filter(|own| own.facts.iter().any(is_bound));
        watching.flat_map(|own| own.consumers).copied().collect()
    }

    fn gives(&self, model: &Model, event: Name) -> bool {
        self.bound.contains(&event) && !model.host.silent.contains_key(event.0)
    }

    fn shows(&self, model: &Model, fact: &Fact) -> bool {
        // One missing event makes its whole system silent, so the others of it still count.
        let partial = |system| Provider::of(system) == Provider::Kernel;
        let there = |e: Name| self.gives(model, e) || (partial(e.0) && self.bound.contains(&e));
        fact.shown_by.iter().any(|events| names(events).all(there))
    }

    fn cache(&mut self, model: &Model) -> &CoverageCache {
        let (silent, is_sampled) = (&model.host.silent, model.coverage.samples > 0);
        let holds =
            |cache: &CoverageCache| cache.silent == *silent && cache.is_sampled == is_sampled;
        let cache = self
            .cache
            .take()
            .filter(holds)
            .unwrap_or_else(|| CoverageCache {
                silent: silent.clone(),
                is_sampled,
                unseen: ALL.iter().flat_map(|s| self.unseen_of(model, s)).collect(),
                watched: ALL.iter().map(|s| self.watched_of(model, s)).collect(),
            });
        self.cache.insert(cache)
    }

    /// Sentences on what this host needs and the events do not show at present.
    pub fn caveats(&mut self, model: &Model) -> Vec<String> {
        let unseen = self.cache(model).unseen.iter();
        let needed = unseen.filter(|(fact, _)| (fact.needed)(model));
        needed.map(|(_, sentence)| sentence.clone()).collect()
    }

    /// Why each provider of a fact does not show it.
    fn reasons<'a>(&'a self, model: &'a Model, fact: &Fact) -> impl Iterator<Item = String> + 'a {
        fact.shown_by.iter().filter_map(move |events| {
            let (system, name) = names(events).find(|&event| !self.gives(model, event))?;
            Some(match model.host.silent.get(system) {
                Some(reason) => format!("{system}: {}", reason.trim_end_matches('.')),
                None => format!("{system}:{name} was not traced"),
            })
        })
    }

    /// A subsystem that was not asked for at all has none.
    fn unseen_of(&self, model: &Model, subsystem: &Descriptor) -> Vec<Unseen> {
        let silent = &model.host.silent;
        let asked = |event: Name| self.bound.contains(&event) || silent.contains_key(event.0);
        if !subsystem.facts.iter().flat_map(Fact::events).any(asked) {
            return Vec::new();
        }
        let sentence = |fact: &Fact| {
            let reason = Vec::from_iter(self.reasons(model, fact)).join("; ");
            format!(
                "Not seen, for part or all of the time: {} ({reason}).",
                fact.what
            )
        };
        // What the light mode never sees has one caveat of its own.
        let is_rare = |events: &&'static str| names(events).all(light::traces);
        subsystem
            .facts
            .iter()
            .filter(|fact| !model.host.is_light || fact.shown_by.iter().any(is_rare))
            .filter(|fact| !self.shows(model, fact))
            .map(|fact| (fact, sentence(fact)))
            .collect()
    }

    /// How each subsystem of the registry is watched at present.
    pub fn watched(&mut self, model: &Model) -> Vec<Watched> {
        let mut all = self.cache(model).watched.clone();
        for (watched, subsystem) in all.iter_mut().zip(ALL) {
            watched.in_use = (subsystem.in_use)(model);
        }
        all
    }

    /// All but `in_use`, which changes while the cache holds.
    fn watched_of(&self, model: &Model, subsystem: &Descriptor) -> Watched {
        let events = subsystem
            .handlers
            .iter()
            .flat_map(|handler| names(handler.events));
        let events = events.filter(|event| self.bound.contains(event));
        let mut providers: BTreeSet<_> = events.map(|event| Provider::of(event.0)).collect();
        if subsystem.sampled && model.coverage.samples > 0 {
            providers.insert(Provider::Samples);
        }
        let unseen = subsystem
            .facts
            .iter()
            .filter(|fact| !self.shows(model, fact));
        let of_module = |event: Name| Provider::of(event.0) == Provider::Module;
        let absent = !providers.contains(&Provider::Module);
        let added = unseen
            .clone()
            .filter(|fact| absent && fact.events().any(of_module));
        Watched {
            reasons: unseen
                .clone()
                .flat_map(|fact| self.reasons(model, fact))
                .collect(),
            module_adds: added.map(|fact| fact.what).collect(),
            subsystem: subsystem.name,
            providers: providers.into_iter().collect(),
            unseen: unseen.map(|fact| fact.what).collect(),
            in_use: false,
        }
    }
}

/// Tells the events that show an error by themselves, with no state and in any order.
pub struct Alarms(Dispatch);

impl Alarms {
    pub fn new(formats: &Formats) -> Self {
        Self(Dispatch::new(formats))
    }

    pub fn is_error(&self, record: &Record) -> bool {
        let mut routes = self.0.routes(record).iter();
        routes.any(|route| (route.handler.alarm)(route.binding.raw(record.data)))
    }
}
