// SPDX-License-Identifier: GPL-2.0

//! Holds events back until a sample has described their controllers and namespaces.
//!
//! An event tells neither the transport nor the size of a block. Those of a recording's first
//! moments, and those of a controller or a namespace that is new, come before the sample that does.

use super::events::{Done, Init, OtherTransport, Sent, Setup};
use super::Nvme;
use crate::model::Model;

/// With this many, they are counted by what is known. A recording may have no samples at all.
const MAX_HELD: usize = 1 << 18;

#[derive(Clone, Copy)]
pub enum Event {
    Issued(Setup),
    Acknowledged(Sent),
    Completed(Done),
    ComesByOther(OtherTransport),
    Arrived(Init),
    Served(Done),
}

impl Nvme {
    #[inline(always)]
    pub(super) fn take(&mut self, model: &mut Model, event: Event) {
        let is_described = match &event {
            Event::Issued(event) => self.host.knows(event),
            Event::Completed(event) => self.host.knows_controller(event.host_controller()),
            Event::Arrived(event) => self.target.knows(event),
            Event::Acknowledged(_) | Event::ComesByOther(_) | Event::Served(_) => true,
        };
        if is_described && self.backlog.is_empty() {
            return self.apply(model, event);
        }
        self.backlog.push((model.now, event));
        if self.backlog.len() >= MAX_HELD {
            self.release(model);
        }
    }

    #[inline(always)]
    fn apply(&mut self, model: &mut Model, event: Event) {
        match event {
            Event::Issued(event) => self.host.issued(model, event),
            Event::Acknowledged(event) => self.host.acknowledged(model, event),
            Event::Completed(event) => self.host.completed(model, event),
            Event::ComesByOther(event) => self.target.comes_by_other(event),
            Event::Arrived(event) => self.target.arrived(model, event),
            Event::Served(event) => self.target.completed(model, event),
        }
    }

    /// Applies the events that were held back, each at its own time.
    pub(super) fn release(&mut self, model: &mut Model) {
        let now = model.now;
        for (time, event) in std::mem::take(&mut self.backlog) {
            model.now = time;
            self.apply(model, event);
        }
        model.now = now;
    }
}
