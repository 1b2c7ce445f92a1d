// SPDX-License-Identifier: GPL-2.0

//! Drives the subsystems, the model and the diagnosis.

use crate::diagnosis::{self, fold, Incident, Node};
use crate::dispatch::Dispatch;
use crate::model::{
    Connection, Coverage, Mode, Model, Scope, Settings, Timeline, Traffic, ECHO_WINDOW,
};
use crate::report::Report;
use crate::subsystem::Subsystem;
use crate::subsystems::ALL;
use crate::topology::{Host, Recorded, Topology};
use crate::{light, units};
use foldhash::HashSet;
use rdma_trace_host::sample::{Assembler, Ending, Sample};
use trace_dat::{Field, Formats, Gap, Record};

/// With this many anomalies, the incidents that are over are diagnosed for good.
const MAX_ANOMALIES: usize = 1 << 12;

/// A live view does that with this many, for the incidents that can gain no more effects.
const MAX_LIVE_ANOMALIES: usize = 1024;
const MIN_AGE: u64 = 60 * units::SECOND;

/// It does the same, however few they are, with those that have been over for this long.
const MAX_AGE: u64 = 3600 * units::SECOND;

/// With this many anomalies, the nodes that are over are diagnosed for good, though their incidents go on.
const MAX_KEPT_ANOMALIES: usize = 12 * MAX_ANOMALIES;

/// An incident that has this many anomalies and has lasted this long is cut between two of its returns.
const ENDLESS: (usize, u64) = (1024, 360 * units::SECOND);

/// The most CPUs whose last events are remembered apart.
const MAX_CPUS: usize = 8192;

pub struct Analysis {
    model: Model,
    /// In the order of the registry.
    subsystems: Vec<Box<dyn Subsystem>>,
    dispatch: Dispatch,
    /// The id and the text of trace markers.
    marker: Option<(usize, Field)>,
    assembler: Assembler,
    started: bool,
    /// The time of each CPU's latest record, and whether it has carried a sample.
    last_on_cpu: Vec<(u64, bool)>,
    /// What the pages say was lost, and what the ring buffer's own counters say.
    lost: (u64, u64),
    /// Whether the last sample of all has come.
    ended: bool,
    /// The incidents whose anomalies have been dropped.
    settled: Vec<Incident>,
    settle_at: usize,
    /// What the last report found of slow jobs, and earlier ones did.
    slowdowns: Vec<Node>,
    /// When it last looked for old incidents.
    aged: u64,
    untracked_told: u64,
    /// What the findings call the host.
    pub host: String,
    /// Clear this to only count events and take samples.
    pub enabled: bool,
    /// Clear this to keep the settings' limit on waits, though a recording was made with a shorter one.
    pub takes_recorded_limit: bool,
}

impl Analysis {
    pub fn new(formats: &Formats, settings: Settings) -> Self {
        let mut analysis = Self {
            model: Model::new(settings),
            subsystems: ALL.iter().map(|subsystem| (subsystem.new)()).collect(),
            dispatch: Dispatch::new(&Formats::default()),
            marker: None,
            assembler: Assembler::default(),
            started: false,
            last_on_cpu: Vec::new(),
            lost: (0, 0),
            ended: false,
            settled: Vec::new(),
            settle_at: MAX_ANOMALIES,
            slowdowns: Vec::new(),
            aged: 0,
            untracked_told: 0,
            host: String::new(),
            enabled: true,
            takes_recorded_limit: true,
        };
        analysis.bind(formats);
        analysis
    }

    /// Takes the formats of the records to come, and keeps all that is known.
    pub fn bind(&mut self, formats: &Formats) {
        self.dispatch = Dispatch::new(formats);
        self.model.coverage.consumers = self.dispatch.consumers();
        let marker = formats
            .iter()
            .find(|f| f.system == "ftrace" && f.name == "print");
        self.marker = marker.and_then(|f| Some((f.id.into(), f.field("buf")?.clone())));
        self.subsystems.iter_mut().for_each(|s| s.bind(formats));
        for caveat in &self.dispatch.unreadable {
            self.model.add_caveat(caveat.clone());
        }
    }

    /// Takes the next record.
    #[inline]
    pub fn feed(&mut self, record: &Record) {
        self.model.coverage.events += 1;
        self.advance(record.time);
        let cpu = record.cpu as usize % MAX_CPUS;
        if cpu >= self.last_on_cpu.len() {
            self.last_on_cpu.resize(cpu + 1, (0, false));
        }
        if record.missed > 0 || record.follows_damage {
            self.note_gap_before(record, self.last_on_cpu[cpu]);
        }
        self.last_on_cpu[cpu].0 = record.time;

        let routes = self.dispatch.routes(record);
        if routes.is_empty() {
            return self.marker(record);
        }
        self.model.coverage.understood += 1;
        for route in routes.iter().filter(|_| self.enabled) {
            let state = self.subsystems[route.subsystem].as_any_mut();
            (route.handler.run)(state, &mut self.model, route.binding.raw(record.data));
        }
        if self.model.anomalies.len() >= self.settle_at {
            self.make_room();
        }
    }

    #[cold]
    fn note_gap_before(&mut self, record: &Record, (previous, has_samples): (u64, bool)) {
        self.lost.0 = self.lost.0.saturating_add(record.missed);
        if has_samples {
            self.lose_sample();
        }
        // The samples would have told of an overflow that was earlier than they are.
        self.lose_events_since(match record.follows_damage {
            true => previous,
            false => previous.max(self.model.host.previous_sample),
        });
    }

    fn marker(&mut self, record: &Record) {
        let text = self.marker.as_ref().filter(|(id, _)| *id == record.id());
        if let Some(sample) = text.and_then(|(_, text)| self.assembler.add(text.text(record.data)))
        {
            self.last_on_cpu[record.cpu as usize % MAX_CPUS].1 = true;
            self.sample(self.model.now, sample);
        }
    }

    /// Lets time pass.
    #[inline]
    pub fn advance(&mut self, time: u64) {
        if !self.started {
            (self.started, self.model.start) = (true, time);
        }
        self.model.now = self.model.now.max(time);
    }

    /// Says that the events are of a session that takes samples, though some come before the first.
    pub fn expect_samples(&mut self) {
        self.model.host.is_sampled = true;
    }

    /// Takes a look at the host's state.
    pub fn sample(&mut self, time: u64, sample: Sample) {
        self.advance(time);
        self.expect_samples();
        let (now, model) = (self.model.now, &mut self.model);
        if let Some(limit) = sample.older_than_ns.filter(|_| self.takes_recorded_limit) {
            model.settings.stall_after = model.settings.stall_after.min(limit.get());
        }
        let host = &mut model.host;
        host.previous_sample = std::mem::replace(&mut host.latest_sample, now);
        if model.coverage.samples == 0 {
            host.first_sample = now;
        }
        let since = host.previous_sample;
        host.down.clone_from(&sample.down);
        host.silent.clone_from(&sample.silent);
        host.program = sample.program.clone().or(host.program.take());
        host.is_light = light::is_marked(&sample);
        host.count(&sample);
        if let Some(devices) = &sample.devices {
            host.devices.clone_from(devices);
            host.excluded.clone_from(&sample.excluded);
        }
        if sample.users.is_some() || sample.format != 0 {
            host.users = sample.users.clone().unwrap_or_default();
        }
        host.system = sample.system.clone().or(host.system.take());
        let listed = host
            .devices
            .iter()
            .map(|device| &device.name)
            .filter(|_| sample.in_turns);
        host.partial
            .retain(|_, time| now - *time <= 3600 * units::SECOND);
        host.partial.extend(
            listed
                .chain(&sample.partial)
                .map(|name| (name.clone(), now)),
        );

        if host.is_light {
            model.coverage.is_light = true;
            model.add_caveat(light::CAVEAT.into());
        }
        model.coverage.samples += 1;
        self.lost.1 = self.lost.1.max(sample.lost);
        self.ended |= sample.last;
        let module_lost =
            !sample.losses.is_empty() && model.coverage.module_losses != sample.losses;
        model.coverage.module_losses.extend(sample.losses.clone());
        sample
            .blind
            .iter()
            .for_each(|caveat| model.add_caveat(caveat.clone()));
        if let Some(limit) = sample.ended.and_then(early_end) {
            model.add_caveat(format!(
                "The recording stopped early, {limit}: what came later was not seen."
            ));
        } else if sample.gap {
            model.add_caveat(
                "For a moment after a module was loaded, its events were not traced.".into(),
            );
        }
        if sample.gap || sample.switched_off || module_lost {
            self.lose_events_since(since);
        }
        if self.enabled {
            self.subsystems
                .iter_mut()
                .for_each(|s| s.sample(&mut self.model, &sample));
            self.model.lives.note_progress((since, now));
            self.observe();
        }
    }

    /// Takes the events so far as history: they tell what is waited for, and are not judged.
    pub fn begin(&mut self) {
        self.model.lives.clear_traffic();
        self.model.anomalies.retain(|_| false);
    }

    /// Adds a reason why a fault could have gone unseen.
    pub fn add_caveat(&mut self, caveat: String) {
        self.model.add_caveat(caveat);
    }

    /// Call this at the end of a recording, with the events that the file says were lost, a
    /// sentence on its damage if it has any, and the damage that no record has told of.
    pub fn finish(&mut self, lost: u64, damage: Option<String>, gap: Option<Gap>) {
        if let Some(gap) = gap {
            self.lose_sample();
            self.lose_events(gap);
        }
        self.lost.1 = self.lost.1.max(lost);
        let samples = self.model.coverage.samples;
        if let Some(damage) = damage {
            self.add_caveat(damage);
        } else if self.model.settings.mode == Mode::Events {
        } else if samples == 0 {
            self.add_caveat(
                "The recording holds no samples, so packet loss and work that began earlier were \
                 not seen: rdma-trace record takes them."
                    .into(),
            );
        } else if !self.ended {
            self.add_caveat(
                "The recording stopped early, at --max-size or on a full disk: what came later \
                 was not seen."
                    .into(),
            );
        }
        self.ended = true;
    }

    fn lose_events_since(&mut self, since: u64) {
        self.lose_events(Gap {
            since,
            is_cut: false,
        });
    }

    fn lose_events(&mut self, gap: Gap) {
        self.subsystems
            .iter_mut()
            .for_each(|s| s.lose(&mut self.model, gap.since));
        self.model.retract(gap);
    }

    fn lose_sample(&mut self) {
        self.subsystems
            .iter_mut()
            .for_each(|s| s.lose_sample(&mut self.model));
    }

    fn observe(&mut self) {
        let model = &mut self.model;
        model.lives.index_peers();
        self.subsystems.iter_mut().for_each(|s| s.observe(model));
        if std::mem::replace(&mut self.untracked_told, model.coverage.untracked)
            < self.untracked_told
        {
            let limit = units::count(model.settings.max_connections as u64, "connection");
            model.add_caveat(format!(
                "Over {limit} of one kind existed at once: raise --max-connections."
            ));
        }
        if model.settings.mode != Mode::Events {
            let caveats = self.dispatch.caveats(model);
            caveats
                .into_iter()
                .for_each(|caveat| model.add_caveat(caveat));
        }
        if model.anomalies.len() >= self.settle_at {
            self.make_room();
        }
    }

    /// What the rules make of the anomalies. One that no rule accounts for is unexplained.
    fn nodes(&self) -> Vec<Node> {
        let (model, scope) = (&self.model, Scope::of(&self.model));
        let mut nodes = Vec::from_iter(self.subsystems.iter().flat_map(|s| s.explain(model)));
        let told = HashSet::from_iter(nodes.iter().flat_map(|node| node.anomalies.iter().copied()));
        let untold = model
            .anomalies
            .iter()
            .filter(|anomaly| !told.contains(&anomaly.id));
        nodes.extend(untold.map(Node::unexplained));
        nodes.retain(|node| scope.has(&node.subject));
        for node in &mut nodes {
            let is_of_device = node.origin().is_some_and(|kind| kind.is_of_device());
            if is_of_device
                && node
                    .subject
                    .device
                    .as_ref()
                    .is_some_and(|device| scope.is_shared(device))
            {
                *node = node.because(diagnosis::OtherPrograms).note();
            }
            let mut better = self.subsystems.iter();
            if let Some(better) = better.find_map(|s| s.reconsider(model, node)) {
                *node = better;
            }
            node.name_job(model);
        }
        diagnosis::network::examine(model, &mut nodes);
        nodes
    }

    /// Keeps the incidents of `nodes` that ended `age` ago, folded, in place of their anomalies.
    fn settle(&mut self, nodes: Vec<Node>, age: u64) {
        let host = Host::of(&self.model);
        let topology = Topology::new(vec![Recorded {
            name: "",
            offset: 0,
            host: &host,
        }]);
        let mut over = diagnosis::incidents(
            &topology,
            &Default::default(),
            nodes.into_iter().map(|node| (0, node)),
        );
        over.retain(|own| {
            let is_endless = own.anomalies.len() >= ENDLESS.0
                && own.start().saturating_add(ENDLESS.1) <= self.model.now;
            let age = if is_endless {
                age.min(ECHO_WINDOW)
            } else {
                age
            };
            !own.active
                && !own.anomalies.is_empty()
                && own.end.saturating_add(age) <= self.model.now
        });
        self.model.anomalies.remove(
            over.iter_mut()
                .flat_map(|own| std::mem::take(&mut own.anomalies)),
        );
        over.append(&mut self.settled);
        self.settled = fold(over);
    }

    #[cold]
    fn make_room(&mut self) {
        self.settle(self.nodes(), MIN_AGE);
        // An incident may go on for ever, and gain effects all the time.
        if self.model.anomalies.len() > MAX_KEPT_ANOMALIES {
            let mut over = self.nodes();
            over.retain(|node| !node.active);
            self.settle(over, 0);
        }
        self.settle_at = MAX_ANOMALIES.max(2 * self.model.anomalies.len());
    }

    /// Gives `each` every connection's traffic since the last call.
    pub fn roll(&mut self, each: impl FnMut(&Connection, &Traffic)) {
        self.model.lives.roll(each);
    }

    /// Sums the connections that ended `ended` nanoseconds ago, and ends those whose end no event
    /// tells once they have been silent for `idle`. Their counts and findings stay.
    pub fn expire(&mut self, ended: u64, idle: u64) {
        let (now, model) = (self.model.now, &mut self.model);
        self.subsystems
            .iter_mut()
            .for_each(|s| s.expire(model, now.saturating_sub(idle)));
        model.lives.expire(now.saturating_sub(ended));
        let age = if model.anomalies.len() >= MAX_LIVE_ANOMALIES {
            MIN_AGE
        } else {
            MAX_AGE
        };
        if now - self.aged >= age / 10 {
            self.aged = now;
            self.settle(self.nodes(), age);
        }
    }

    /// The counts so far.
    pub fn coverage(&self) -> Coverage {
        let mut coverage = self.model.coverage.clone();
        coverage.lost = coverage.lost.saturating_add(self.lost.0.max(self.lost.1));
        coverage
    }

    pub fn timeline(&mut self) -> &mut Timeline {
        &mut self.model.timeline
    }

    /// The state of the subsystem of this type.
    pub fn subsystem<S: 'static>(&self) -> &S {
        let mut all = self.subsystems.iter();
        let found = all.find_map(|subsystem| (**subsystem).as_any().downcast_ref());
        found.expect("it is in the registry")
    }

    /// What is known so far.
    pub fn report(&mut self) -> Report {
        self.observe();
        let nodes = self.nodes();
        let (model, mut coverage) = (&self.model, self.coverage());
        let settings = model.settings;
        if settings.mode != Mode::Events {
            let caveats = self.subsystems.iter().flat_map(|s| s.caveats(model));
            caveats.for_each(|caveat| coverage.add_caveat(model.now, caveat));
            coverage.subsystems = self.dispatch.watched(model);
        }
        let must_outlast_limit = match settings.mode {
            Mode::Stuck => true,
            Mode::Health => self.ended && settings.stall_after > Settings::DEFAULT_STALL_AFTER,
            Mode::Events => false,
        };
        if must_outlast_limit && model.now - model.start < settings.stall_after {
            coverage.add_caveat(
                model.now,
                "The time watched is shorter than --older-than.".into(),
            );
        }
        let mut report = Report::new(&self.host, model, nodes, self.settled.clone(), coverage);
        self.subsystems.iter().for_each(|s| s.publish(&mut report));
        let scope = Scope::of(model);
        report.ranks.retain(|rank| scope.has(&rank.process));
        report.conclude(&mut self.slowdowns);
        report
    }
}

/// What ended a recording, if that was neither the user nor the program.
fn early_end(ending: Ending) -> Option<&'static str> {
    match ending {
        Ending::MaxSize => Some("at --max-size"),
        Ending::DiskFull => Some("on a full disk"),
        Ending::Other => Some("for a reason that this release does not know"),
        Ending::Duration | Ending::Interrupted | Ending::ProgramEnded | Ending::Flight => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_day_of_faults_keeps_an_hour_of_anomalies_and_the_whole_count() {
        let settings = Settings {
            max_connections: 100,
            stall_after: units::SECOND,
            mode: Mode::Health,
        };
        let mut analysis = Analysis::new(&Formats::default(), settings);
        for minute in 1..=24 * 60 {
            let sample = match minute % 5 {
                1 => json!({"counters": [["dev0", "send_err", 1]]}),
                _ => json!({}),
            };
            let sample = serde_json::from_value(sample).unwrap();
            analysis.sample(minute * 60 * units::SECOND, sample);
            analysis.expire(0, 0);
        }
        let kept = analysis.model.anomalies.len();
        assert!((12..=14).contains(&kept), "{kept} anomalies");
        let findings = analysis.report().findings;
        assert_eq!(findings.iter().map(|f| 1 + f.alike).sum::<u64>(), 288);
    }
}
