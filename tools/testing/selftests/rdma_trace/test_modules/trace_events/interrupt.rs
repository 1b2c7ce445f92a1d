// SPDX-License-Identifier: GPL-2.0

//! Fires an event from a hard interrupt.

use kernel::{
    fmt::Display,
    prelude::*,
    sync::{
        atomic::{Acquire, Atomic, Release},
        Arc, ArcBorrow,
    },
    time::{
        delay::fsleep,
        hrtimer::{
            HrTimer, HrTimerCallback, HrTimerCallbackContext, HrTimerPointer, HrTimerRestart,
            RelativeHardMode,
        },
        Delta, Monotonic,
    },
};
use trace_events::{text, trace_events};

trace_events! {
    system rs_test;

    event rs_test_interrupt: Interrupt { from: impl Display };
}

#[pin_data]
struct Alarm {
    #[pin]
    timer: HrTimer<Self>,
    /// Not a `Completion`, as `complete_all()` must not be called from a hard interrupt.
    rung: Atomic<bool>,
}

kernel::impl_has_hr_timer! {
    impl HasHrTimer<Self> for Alarm { mode: RelativeHardMode<Monotonic>, field: self.timer }
}

impl HrTimerCallback for Alarm {
    type Pointer<'a> = Arc<Self>;

    fn run(
        this: ArcBorrow<'_, Self>,
        _context: HrTimerCallbackContext<'_, Self>,
    ) -> HrTimerRestart {
        rs_test_interrupt(|| Interrupt {
            from: text!("timer {}", 1),
        });
        this.rung.store(true, Release);
        HrTimerRestart::NoRestart
    }
}

pub(crate) fn fire() -> Result {
    let alarm = Arc::pin_init(
        pin_init!(Alarm { timer <- HrTimer::new(), rung: Atomic::new(false) }),
        GFP_KERNEL,
    )?;
    let _handle = alarm.clone().start(Delta::from_millis(1));
    while !alarm.rung.load(Acquire) {
        fsleep(Delta::from_millis(1));
    }
    Ok(())
}
