// SPDX-License-Identifier: GPL-2.0

//! Puts any text through the parser and generators of `trace_events!`.

#![no_main]

include!("../common/macros.rs");

#[path = "../common/judge.rs"]
mod judge;

libfuzzer_sys::fuzz_target!(|items: &str| {
    judge::judge(&format!(
        "system s; enum E: u8 {{ A }} flags F: i64 {{ B = 1 }} {items}"
    ));
});
