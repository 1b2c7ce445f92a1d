// SPDX-License-Identifier: GPL-2.0

//! rdmavt, the verbs library under hfi1: drivers that register with it and leave.

#[allow(unsafe_code)]
mod driver;
mod events;

use crate::hooks::{Hooks, Sensor, Sensors};
use events::{rs_rvt_dbg, Registration};
use kernel::prelude::*;

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    sensors.add::<Registrations>()
}

struct Registrations;

impl Sensor for Registrations {
    fn wanted() -> bool {
        rs_rvt_dbg::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Ok(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::rvt_dbg(|_, device, msg| {
            let name = device.name();
            rs_rvt_dbg(|| Registration {
                dev: name.get(),
                msg,
            });
        }))
    }
}
