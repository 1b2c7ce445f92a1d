// SPDX-License-Identifier: GPL-2.0

//! The NFS/RDMA client's memory regions: their creation, shortage and loss with a connection.

#[allow(unsafe_code)]
mod driver;
mod events;
mod outage;
mod recovery;
mod starvation;

use crate::hooks::{view::View, Hooks, Sensor, Sensors};
use events::*;
use kernel::prelude::*;

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    sensors.add::<Creations>()?;
    sensors.add::<Misses>()?;
    sensors.add::<starvation::Starvations>()?;
    sensors.add::<recovery::Recoveries>()
}

struct Creations;

impl Sensor for Creations {
    fn wanted() -> bool {
        rs_xprtrdma_createmrs::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Ok(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::xprtrdma_createmrs(|_, transport, count| {
            transport.with_peer(|addr, port| {
                rs_xprtrdma_createmrs(|| CreateMrs {
                    r_xprt: transport.as_raw().cast(),
                    count,
                    addr,
                    port,
                });
            });
        }))
    }
}

struct Misses;

impl Sensor for Misses {
    fn wanted() -> bool {
        rs_xprtrdma_nomrs::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Ok(Self)
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::xprtrdma_nomrs_err(|_, transport| {
            transport.with_peer(|addr, port| {
                rs_xprtrdma_nomrs(|| NoMrs {
                    r_xprt: transport.as_raw().cast(),
                    addr,
                    port,
                });
            });
        }))
    }
}
