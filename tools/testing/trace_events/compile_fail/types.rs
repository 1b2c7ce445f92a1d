// SPDX-License-Identifier: GPL-2.0

//! Mistakes that rustc finds in the expansion. Each `//~` is the start of the error on its line.

#![allow(dead_code, non_camel_case_types)]

use trace_events::trace_events;

trace_events! {
    system s;
    event a { x: u32 } if y > 0; //~ cannot find value `y` in this scope
    event b { x: u32 };
}

fn wrong_value() {
    b(|| B { x: "text" }); //~ mismatched types
}

fn missing_field() {
    b(|| B {}); //~ missing field `x` in initializer of `B`
}

// A name that the macro knows can be made to mean something else, but C never sees that value.
mod disguised {
    type u64 = u8;
    struct CStr;

    trace_events::trace_events! { system s; event c { x: u64 }; } //~ mismatched types
    trace_events::trace_events! { system s; event d { x: &CStr }; } //~ mismatched types
}
