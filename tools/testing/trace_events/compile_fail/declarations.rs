// SPDX-License-Identifier: GPL-2.0

//! Mistakes that the macro finds. Each `//~` is the start of the error expected on its line.

use kernel::{fmt::Display, prelude::*};
use trace_events::trace_events;

const LEN: usize = 4;

// A block with a mistake still declares its items, so each has a scope of its own.
macro_rules! alone {
    ($($block:tt)*) => { const _: () = { trace_events! { $($block)* } }; };
}

alone! { event a {} ; } //~ start with the events' directory: write `system NAME;`
alone! { system Upper; } //~ this cannot name a directory of events: use your module's name, in lower case
alone! { system s; union A {} } //~ write `event`, `class`, `enum`, `flags`, `struct`, `tracepoint` or `use` here

alone! {
    system s;
    event a { len: u32, qpn: u32 }
        => "{lne}"; //~ in `{lne}`, there is no field `lne`: write `{len}` or `{qpn}`
}
alone! {
    system s;
    event a {
        good: u32,
        ratio: f32, //~ a trace event cannot record this type: write an integer, `bool`, `*const T`, `&CStr`,
    };
}
alone! {
    system s;
    event a {};
    event a {}; //~ the event `a` is declared twice: rename one
}
trace_events! { system s; event twice_in_the_crate {}; }
mod elsewhere {
    trace_events::trace_events! {
        system t;
        event twice_in_the_crate {}; //~ the name `twice_in_the_crate__is_a_trace_name_used_twice__rename_one` is defined multiple times
    }
}
alone! { system s; event a { x: u8, x: u8 }; } //~ `x` is a field already: rename one
alone! { system s; event a { signed: bool }; } //~ `signed` is a keyword in C: rename this field
alone! { system s; event a { r#struct: u8 }; } //~ `struct` is a keyword in C: rename this field
alone! { system s; event a { common_pid: i32 }; } //~ `common_` starts the fields that every event has: write `pid` instead
alone! { system s; event a { current: u8 }; } //~ `current` is taken by the kernel's `TRACE_EVENT`: rename this field
alone! { system s; event a { PAGE_SIZE: u8 }; } //~ field names are lower snake case, with no leading or doubled `_`: rename this field
alone! { system s; event printk {}; } //~ the tracing core uses the name `printk`: write `s_printk` instead
alone! { system s; event a; } //~ give it fields: write `a { name: u32 }` or `a: Class`
alone! { system s; event a: Missing; } //~ no class `Missing`: write `class Missing { .. }` above, in this block

alone! { system s; event a { x: [u64; 500] }; } //~ this record can take 4008 bytes, and the limit is 4000: shorten its arrays
alone! { system s; event a { #[max = 70000] x: &str }; } //~ this record can take 70017 bytes, and the limit is 4000: shorten its arrays, or put a lower `#[max = N]`
alone! { system s; event a { x: [u8; 3000] }; } //~ this can print 15004 bytes, and the limit is 7800: write a format with fewer fields
alone! { system s; event a { #[max = 2000] x: impl Display }; } //~ the `impl Display` fields take 2000 bytes of stack, and the limit is 1024: put a lower `#[max = N]` on them
alone! { system s; event a { x: [u8; 0] }; } //~ write a number here, 1 or more
alone! { system s; #[export] event a { x: [u8; LEN] }; } //~ modules must agree on the lengths in an exported event: write a number
alone! { system s; struct S { x: bool } } //~ a `struct` holds integers and arrays: make this a field of the event
alone! { system s; event a { #[max = 3] x: &str }; } //~ write a number here, 4 or more
alone! { system s; event a { x: [c_char; 4] }; } //~ write `u8` for bytes, or `&BStr` for text
alone! { system s; event a { #[rel] x: u8 }; } //~ this attribute does not apply to this field: strings take
alone! { system s; #[cfg(CONFIG_SMP)] event a {}; } //~ put `#[cfg]` on a whole `trace_events!` block

alone! { system s; event a { x: u8 } => "{x"; } //~ unmatched `{`: write `{{` to print one
alone! { system s; event a { x: u8 } => "{}", x; } //~ write fields inside the braces, as `{len}`
alone! { system s; event a { x: u8 } => "one\rtwo"; } //~ the only control characters in an event are '\n' and '\t': remove the '\r'
alone! { system s; event a { n: u8 } => "n=%u"; } //~ `%u` is C's way to print a value: write `{field}`
alone! { system s; event a { n: u64 } => "{n} at %#08llx."; } //~ `%#08llx` is C's way to print a value
alone! { system s; event a { x: u8 } => "{x:?}"; } //~ in `{x:?}`, `?` is no style for this type: write `d`, `x`,
alone! { system s; event a { x: *const u8 } => "{x:s}"; } //~ in `{x:s}`, `s` is no style for this type: write `p`, `symbol`, `function`, or no style
alone! { system s; event a { x: [u8; 3] } => "{x:ipv4}"; } //~ in `{x:ipv4}`, `ipv4` is no style for this type
alone! { system s; event a { x: u8, y: u8 } => "{q}", q = x / 0; } //~ divide by a number above 0
alone! { system s; event a { x: u32 } => "{q}", q = MAJOR(x); } //~ write `{dev:major}` or `{dev:minor}`
alone! { system s; event a { x: u8 } => "{x:x:02}"; } //~ a width goes before the style: write `02x`
alone! { system s; event a { x: u8 } => "{q}", q = x.pow(2); } //~ user space must compute this too: write arithmetic on fields and constants
alone! { system s; event a { x: u8 } => "{q}", q = x << 64; } //~ shift by a number below 64
alone! { system s; event a { x: u8 } => "{q}", q = x + y; } //~ there is no field `y`: add it
alone! { system s; event a { x: u8 } => "{q}", q = if x { "a" }; } //~ this is no condition: compare it
alone! { system s; event a { x: u8 } => "{q}", q = if x > 0 { 1 } else { "a" }; } //~ write a number in both branches, or text in both
alone! { system s; event a { x: [u8; 2] } => "{q}", q = x[2]; } //~ this is past the end of `x`: write a lower index
alone! { system s; flags F: u8 { A = 1, _ => "other" } } //~ only an `enum` has a label for other values
alone! { system s; flags F: u8 { A } } //~ a flag needs its bits: write `A = 1 << N`
alone! { system s; enum E { A } } //~ say how it is stored: write `E: u32`
alone! { system s; enum E: u8 { A => "say \"a\"" } } //~ write up to 64 printable ASCII characters here

// Each mistake is one error. The other items, and all uses of these, cause none.
mod recovery {
    use super::*;

    trace_events! {
        system s;
        enum Phase: u8 { Cold, Hot => "\"" } //~ write up to 64 printable ASCII characters here
        event typo { phase: Phase, note: impl Display } => "{phaze}"; //~ in `{phaze}`, there is no field `phaze`
        event syntax { a u8 }; //~ expected `:`
        class Owned { list: KVec<u8>, name: &CStr } => "{list} {name}"; //~ a trace event cannot record this type
        event owned: Owned;
        event good { phase: Phase };
    }

    fn uses() -> Result<trace_events::Probe> {
        typo(|| Typo { phase: Phase::Hot, note: 1 });
        owned(|| Owned { list: KVec::new(), name: c"" });
        if good::enabled() {
            good::emit(Good { phase: Phase::Cold });
        }
        good::probe(|good| drop(good.phase))
    }
}
