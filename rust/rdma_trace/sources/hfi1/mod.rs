// SPDX-License-Identifier: GPL-2.0

//! The Omni-Path driver: feature negotiation (OPFN) between queue pairs, and TIDs.

mod attempt;
#[allow(unsafe_code)]
mod driver;
mod events;
mod negotiation;
mod twins;
mod word;

use crate::hooks::Sensors;
use kernel::prelude::*;

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    twins::sensors(sensors)?;
    sensors.add::<negotiation::Negotiations>()
}
