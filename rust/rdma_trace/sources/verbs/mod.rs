// SPDX-License-Identifier: GPL-2.0

//! The work requests and completions of the kernel's own consumers, on every provider.

#[allow(unsafe_code)]
mod driver;
mod events;
mod latency;
mod pending;
mod polls;
mod posts;
mod providers;
mod work;

use crate::hooks::{Counter, Hooks, Sensor, Sensors, Stats};
use driver::Device;
use events::{rs_verbs_async_event, AsyncEvent};
use kernel::{fmt, prelude::*};
use latency::Latency;
use polls::Polls;
use posts::Posts;

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    driver::choose_key();
    sensors.add::<Strangers>()?;
    sensors.add::<Posts<true>>()?;
    sensors.add::<Posts<false>>()?;
    sensors.add::<Polls>()?;
    sensors.add::<Latency>()?;
    sensors.add::<Alerts>()
}

static STRANGERS: Counter = Counter::new();

/// Counts the queue pairs that are made on a provider that is not listed, and so not traced.
struct Strangers;

impl Sensor for Strangers {
    fn wanted() -> bool {
        Posts::<true>::wanted() || Posts::<false>::wanted() || Polls::wanted() || Latency::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Ok(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::ib_create_qp_kernel(|_, domain| {
            if !domain.device().has_known_provider() {
                STRANGERS.add(1);
            }
        }))
    }

    fn stats(_: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("queue_pairs_missed", STRANGERS.get())
    }
}

/// Asynchronous events.
struct Alerts;

fn alert(device: Device, event: u32, lqpn: u32) {
    let name = device.name();
    rs_verbs_async_event(|| AsyncEvent {
        dev_name: name.get(),
        event,
        lqpn,
    });
}

impl Sensor for Alerts {
    fn wanted() -> bool {
        rs_verbs_async_event::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Ok(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::ib_dispatch_event(|_, event| {
            alert(event.device(), event.kind(), u32::MAX)
        }))?;
        hooks.add(driver::__ib_qp_event_handler(|_, event| {
            if let Some(qp) = event.qp() {
                alert(qp.device(), event.kind(), qp.number());
            }
        }))
    }
}
