// SPDX-License-Identifier: GPL-2.0

//! Takes samples, each of which tells what changed since the one before.

use crate::counters::{trouble, Trouble};
use crate::devices::{Budget, Watcher};
use crate::kernel::{thread_time, Linux};
use crate::network::{self, Network};
use crate::notices::{Notice, Notices};
use crate::qdiscs::Qdiscs;
use crate::sample::{self, Sample};
use crate::{inventory, routes};
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// The least nanoseconds between two readings of the routes while no device changes, and of TCP's sockets.
const TABLE_INTERVAL: u64 = 5_000_000_000;

/// A subsystem's own part of sampling.
pub trait Probe: Send {
    /// What it reads, as the subject of "could not be read".
    fn subject(&self) -> &'static str;

    /// Adds what has changed to `sample`, or with `whole` all that it sees. The sample holds its
    /// queue pairs already.
    fn look(&mut self, now: u64, whole: bool, sample: &mut Sample) -> io::Result<()>;
}

pub struct Sampler {
    probes: Vec<Box<dyn Probe>>,
    devices: Watcher,
    qdiscs: Qdiscs,
    /// The routes, and when they were read.
    routes: (Vec<routes::Route>, u64),
    /// Whether they may have changed since.
    are_routes_stale: bool,
    /// When TCP's sockets may next be read.
    tcp_due: u64,
    notices: Option<Notices>,
    /// The processor time that the last sample took.
    pub cost: Duration,
}

impl Sampler {
    pub fn new(probes: Vec<Box<dyn Probe>>, budget: Budget) -> Self {
        Self {
            probes,
            devices: Watcher::new(Arc::<Linux>::default(), budget),
            qdiscs: Qdiscs::default(),
            routes: Default::default(),
            are_routes_stale: false,
            tcp_due: 0,
            notices: Notices::listen().ok(),
            cost: Duration::ZERO,
        }
    }

    /// Looks at the host. The sample holds what changed, or with `whole` all that is known.
    pub fn sample(&mut self, now: u64, whole: bool) -> Sample {
        let (mut sample, started) = (Sample::default(), thread_time());
        let notices = self
            .notices
            .as_mut()
            .map_or(vec![Notice::Other], Notices::take);
        self.are_routes_stale |= !notices.is_empty();
        let mut looks = vec![(
            "The list of devices",
            self.devices.look(whole, &notices, &mut sample),
        )];
        if whole {
            sample.format = sample::FORMAT;
            sample.system = Some(inventory::System::read(&sample));
        }
        for probe in &mut self.probes {
            looks.push((probe.subject(), probe.look(now, whole, &mut sample)));
        }
        self.qdiscs.look(now, &mut sample);
        self.look_at_routes(now, whole, &mut sample);
        self.look_at_tcp(now, &mut sample);
        for (what, outcome) in looks {
            if let Err(error) = outcome {
                let sentence = format!("{what} could not be read: {error}.");
                sample.blind.push(sentence);
            }
        }
        self.cost = thread_time() - started + self.devices.cost;
        sample
    }

    fn look_at_routes(&mut self, now: u64, whole: bool, sample: &mut Sample) {
        let is_due = self.are_routes_stale && now >= self.routes.1 + TABLE_INTERVAL;
        if whole || sample.devices.is_some() || is_due {
            let routes = routes::table();
            sample.routes = (whole || routes != self.routes.0).then(|| routes.clone());
            sample.network = sample.routes.as_deref().map(Network::read);
            (self.routes, self.are_routes_stale) = ((routes, now), false);
        }
    }

    fn look_at_tcp(&mut self, now: u64, sample: &mut Sample) {
        let mut troubles = sample
            .counters
            .iter()
            .map(|(_, counter, _)| trouble(counter));
        if now >= self.tcp_due && troubles.any(|own| own == Some(Trouble::Timeout)) {
            self.tcp_due = now + TABLE_INTERVAL;
            let is_behind_device = |route: &routes::Route| self.devices.uses(&route.interface);
            let is_wanted =
                |peer: &_| routes::lookup(&self.routes.0, *peer).is_some_and(is_behind_device);
            sample
                .tcp_peers
                .extend(network::tcp_peers().into_iter().filter(is_wanted));
        }
    }
}
