// SPDX-License-Identifier: GPL-2.0

//! Times three events beside their equals in C. `tools/bench/trace_events.sh` reads the result.

use core::hint::black_box;
use kernel::{
    debugfs::Scope,
    fmt,
    prelude::*,
    time::{Instant, Monotonic},
};

trace_events::trace_events! {
    system rs_bench;

    event rs_bench_scalar: Scalar { a: u32, b: u64 };
    event rs_bench_string: String { name: &CStr, a: u32, b: u64 };
    event rs_bench_array: Array { a: u32, list: &[u32] };
}

// The loops of `peer.c`.
extern "C" {
    fn c_bench_scalar(rounds: u32, b: u64);
    fn c_bench_string(rounds: u32, name: *const c_char, b: u64);
    fn c_bench_array(rounds: u32, list: *const u32, len: usize);
}

/// A call site alone, for a test to disassemble.
#[no_mangle]
#[inline(never)]
extern "C" fn rs_bench_site(a: u32, b: u64) {
    rs_bench_string(|| String {
        name: c"site",
        a: a.wrapping_mul(3),
        b: b ^ 5,
    });
}

#[inline(never)]
fn scalar(rounds: u32, b: u64) {
    (0..rounds).for_each(|a| rs_bench_scalar(|| Scalar { a, b }));
}

#[inline(never)]
fn string(rounds: u32, name: &CStr, b: u64) {
    (0..rounds).for_each(|a| rs_bench_string(|| String { name, a, b }));
}

#[inline(never)]
fn array(rounds: u32, list: &[u32]) {
    (0..rounds).for_each(|a| rs_bench_array(|| Array { a, list }));
}

/// Hundredths of a nanosecond for each round. The best of several runs has the fewest timer ticks.
fn time(run: impl Fn(u32)) -> i64 {
    const ROUNDS: u32 = 2000;
    let once = |_| {
        let start = Instant::<Monotonic>::now();
        run(black_box(ROUNDS));
        start.elapsed().as_nanos()
    };
    (0..9).map(once).min().unwrap_or(0) / (i64::from(ROUNDS) / 100)
}

fn run(out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (name, list, b) = black_box((c"mlx5_0:port1", &[1_u32, 2, 3, 4, 5, 6, 7, 8][..], 7));
    // SAFETY: It takes only numbers.
    let c = time(|rounds| unsafe { c_bench_scalar(rounds, b) });
    writeln!(out, "scalar {} {c}", time(|rounds| scalar(rounds, b)))?;
    // SAFETY: `name` is a C string.
    let c = time(|rounds| unsafe { c_bench_string(rounds, name.as_char_ptr(), b) });
    writeln!(out, "string {} {c}", time(|rounds| string(rounds, name, b)))?;
    // SAFETY: The pointer and the length are those of a slice.
    let c = time(|rounds| unsafe { c_bench_array(rounds, list.as_ptr(), list.len()) });
    writeln!(out, "array {} {c}", time(|rounds| array(rounds, list)))
}

module! {
    type: Bench,
    name: "trace_events_bench",
    description: "Benchmark of trace_events! beside TRACE_EVENT",
    license: "GPL",
}

#[pin_data]
struct Bench {
    #[pin]
    _debugfs: Scope<()>,
}

impl kernel::InPlaceModule for Bench {
    fn init(_module: &'static ThisModule) -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            _debugfs <- Scope::dir(Ok::<_, Error>(()), c"trace_events_bench", |data, dir| {
                dir.read_callback_file(c"run", data, &|(), out| run(out));
            }),
        })
    }
}
