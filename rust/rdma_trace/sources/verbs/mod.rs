// SPDX-License-Identifier: GPL-2.0

//! The work requests and completions of the kernel's own consumers, on every provider.

#[allow(unsafe_code)]
mod driver;
mod events;
mod ib;
mod pending;
mod polls;
mod providers;
mod receives;
mod sends;
mod slots;
mod stash;
mod work;

use crate::hooks::{Counter, Hooks, Sensor, Sensors, Stats};
use driver::Device;
use events::{rs_verbs_async_event, AsyncEvent};
use kernel::{fmt, prelude::*};
use polls::Failures;
use receives::Receives;
use sends::Sends;

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    driver::choose_key();
    sensors.add::<UnsupportedProviders>()?;
    sensors.add::<Receives>()?;
    sensors.add::<Failures>()?;
    sensors.add::<Sends>()?;
    sensors.add::<AsyncEvents>()
}

static QUEUE_PAIRS_MISSED: Counter = Counter::new();

/// Counts the queue pairs that are made on a provider that is not listed, and so not traced.
struct UnsupportedProviders;

impl Sensor for UnsupportedProviders {
    fn wanted() -> bool {
        Sends::wanted() || Receives::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Ok(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::ib_create_qp_kernel(|_, domain| {
            if !domain.device().has_known_provider() {
                QUEUE_PAIRS_MISSED.add(1);
            }
        }))
    }

    fn stats(_: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("queue_pairs_missed", QUEUE_PAIRS_MISSED.get())
    }
}

/// What devices report about themselves, their ports and their queue pairs.
struct AsyncEvents;

fn report_event(device: Device, event: u32, lqpn: u32) {
    let name = device.name();
    rs_verbs_async_event(|| AsyncEvent {
        dev_name: name.get(),
        event,
        lqpn,
    });
}

impl Sensor for AsyncEvents {
    fn wanted() -> bool {
        rs_verbs_async_event::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Ok(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::ib_dispatch_event(|_, event| {
            report_event(event.device(), event.kind(), u32::MAX)
        }))?;
        hooks.add(driver::__ib_qp_event_handler(|_, event| {
            if let Some(qp) = event.qp() {
                report_event(qp.device(), event.kind(), qp.number());
            }
        }))
    }
}
