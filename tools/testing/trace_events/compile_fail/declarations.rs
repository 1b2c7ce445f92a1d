// SPDX-License-Identifier: GPL-2.0

//! Mistakes that the macro finds. Each `//~` is the start of the error expected on its line.

use trace_events::trace_events;

trace_events! { event a {} ; } //~ start with the events' directory: write `system NAME;`
trace_events! { system Upper; } //~ this cannot name a directory of events: use your module's name, in lower case
trace_events! { system s; struct A {} } //~ write `event`, `class`, `enum`, `flags` or `tracepoint` here

trace_events! {
    system s;
    event a { len: u32, qpn: u32 }
        => "{lne}"; //~ in `{lne}`, there is no field `lne`: write `{len}` or `{qpn}`
}
trace_events! {
    system s;
    event a {
        good: u32,
        ratio: f32, //~ a trace event cannot record this type: write an integer, `bool`, `*const T`, `&CStr`,
    };
}
trace_events! {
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
trace_events! { system s; event a { x: u8, x: u8 }; } //~ `x` is a field already: rename one
trace_events! { system s; event a { signed: bool }; } //~ `signed` is a keyword in C: rename this field
trace_events! { system s; event a { r#struct: u8 }; } //~ `struct` is a keyword in C: rename this field
trace_events! { system s; event a { common_pid: i32 }; } //~ `common_` starts the fields that every event has: write `pid` instead
trace_events! { system s; event a { current: u8 }; } //~ `current` is taken by the kernel's `TRACE_EVENT`: rename this field
trace_events! { system s; event a { PAGE_SIZE: u8 }; } //~ field names are lower snake case, with no leading or doubled `_`: rename this field
trace_events! { system s; event printk {}; } //~ the tracing core uses the name `printk`: write `s_printk` instead
trace_events! { system s; event a; } //~ give it fields: write `a { name: u32 }` or `a: Class`
trace_events! { system s; event a: Missing; } //~ no class `Missing`: write `class Missing { .. }` above, in this block

trace_events! { system s; event a { x: [u64; 500] }; } //~ this record can take 4008 bytes, and the limit is 4000: shorten its arrays
trace_events! { system s; event a { #[max = 70000] x: &str }; } //~ this record can take 70017 bytes, and the limit is 4000: shorten its arrays, or put a lower `#[max = N]`
trace_events! { system s; event a { x: [u8; 3000] }; } //~ this can print 15004 bytes, and the limit is 7800: write a format with fewer fields
trace_events! { system s; event a { #[max = 2000] x: impl Display }; } //~ the `impl Display` fields take 2000 bytes of stack, and the limit is 1024: put a lower `#[max = N]` on them
trace_events! { system s; event a { x: [u8; LEN] }; } //~ write a number here, 1 or more
trace_events! { system s; event a { #[max = 3] x: &str }; } //~ write a number here, 4 or more
trace_events! { system s; event a { x: [c_char; 4] }; } //~ write `u8` for bytes, or `&BStr` for text
trace_events! { system s; event a { #[rel] x: u8 }; } //~ this attribute does not apply to this field: strings take
trace_events! { system s; #[cfg(CONFIG_SMP)] event a {}; } //~ put `#[cfg]` on a whole `trace_events!` block

trace_events! { system s; event a { x: u8 } => "{x"; } //~ unmatched `{`: write `{{` to print one
trace_events! { system s; event a { x: u8 } => "{}", x; } //~ write fields inside the braces, as `{len}`
trace_events! { system s; event a { x: u8 } => "one\ntwo"; } //~ an event is one line of text: remove the '\n'
trace_events! { system s; event a { x: u8 } => "{x:?}"; } //~ in `{x:?}`, `?` is no style for this type: write `d`, `x`,
trace_events! { system s; event a { x: *const u8 } => "{x:s}"; } //~ in `{x:s}`, `s` is no style for this type: write `p`, `symbol`, or no style
trace_events! { system s; event a { x: [u8; 3] } => "{x:ipv4}"; } //~ in `{x:ipv4}`, `ipv4` is no style for this type
trace_events! { system s; event a { x: u8, y: u8 } => "{q}", q = x / y; } //~ divide by a number above 0
trace_events! { system s; event a { x: u8 } => "{q}", q = x.pow(2); } //~ user space must compute this too: write arithmetic on fields and numbers
trace_events! { system s; flags F: u8 { A } } //~ a flag needs its bits: write `A = 1 << N`
trace_events! { system s; enum E { A } } //~ say how it is stored: write `E: u32`
trace_events! { system s; enum E: u8 { A => "say \"a\"" } } //~ write up to 64 printable ASCII characters here
