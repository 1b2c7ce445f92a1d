// SPDX-License-Identifier: GPL-2.0

//! A kettle with trace events. Each read of `kettle/heat` in debugfs warms the water.

use kernel::{
    debugfs::Scope,
    fmt,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};
use trace_events::trace_events;

trace_events! {
    system kettle;

    /// What the water is doing.
    enum Phase: u8 { Heating, Boiling }

    /// The water was heated.
    event kettle_heat { name: &CStr, phase: Phase, celsius: u32 }
        => "[{name}] {phase} at {celsius} C";
}

module! {
    type: Kettle,
    name: "kettle",
    description: "Trace events declared in Rust",
    license: "GPL",
}

#[pin_data]
struct Kettle {
    #[pin]
    _debugfs: Scope<Atomic<u32>>,
}

fn heat(reads: &Atomic<u32>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let celsius = 40 + reads.fetch_add(1, Relaxed).min(3) * 20;
    let phase = if celsius < 100 {
        Phase::Heating
    } else {
        Phase::Boiling
    };

    // The closure runs only while the event is enabled.
    kettle_heat(|| KettleHeat {
        name: c"kitchen",
        phase,
        celsius,
    });

    writeln!(out, "{celsius}")
}

impl kernel::InPlaceModule for Kettle {
    fn init(_module: &'static ThisModule) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            _debugfs <- Scope::dir(Ok::<_, Error>(Atomic::new(0)), c"kettle", |reads, dir| {
                dir.read_callback_file(c"heat", reads, &heat);
            }),
        })
    }
}
