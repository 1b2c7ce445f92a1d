// SPDX-License-Identifier: GPL-2.0

//! Property tests of the parser and generators of `trace_events!`.
//!
//! - `properties check SEED COUNT` puts valid and damaged declarations through them.
//! - `properties crate SEED COUNT` prints a module of declarations that they accept, for the
//!   compilers, the kernel and libtraceevent to judge.
//! - `properties names FIELDS EVENTS` prints one that uses each accepted name of two lists.

include!("common/macros.rs");

#[path = "common/generate.rs"]
mod generate;
#[path = "common/judge.rs"]
mod judge;

use generate::Random;
use judge::judge;
use model::Block;
use std::{env, error::Error, fs, panic};

fn check(random: &mut Random, count: usize) {
    let (mut valid, mut damaged) = (0, 0);
    for id in 0..count {
        let text = generate::block(random, id);
        let broken = generate::damage(random, &text);
        for (text, accepted) in [(text, &mut valid), (broken, &mut damaged)] {
            let verdict = panic::catch_unwind(|| judge(&text));
            *accepted += usize::from(verdict.unwrap_or_else(|_| panic!("on: {text}")));
        }
    }
    println!("of {count} each, accepted {valid} generated and {damaged} damaged declarations");
    assert!(
        valid > count / 2 && damaged > 0 && damaged < valid,
        "the generator is out of tune"
    );
}

fn print_module(blocks: impl Iterator<Item = String>) {
    println!(
        "//! Generated declarations.
        #![allow(unused_imports)]
        use kernel::prelude::*;
        module! {{ type: Generated, name: \"generated\", description: \"Test\", license: \"GPL\", }}
        struct Generated;
        impl kernel::Module for Generated {{
            fn init(_: &'static ThisModule) -> Result<Self> {{ Ok(Self) }}
        }}"
    );
    for (id, block) in blocks.enumerate() {
        println!(
            "mod m{id} {{
                use core::net::SocketAddr;
                use kernel::{{bitmap::Bitmap, cpumask::Cpumask, fmt::Display, prelude::*, str::BStr, task::Task}};
                trace_events::trace_events! {{ {block} }}
            }}"
        );
    }
}

fn names(fields: &str, events: &str) -> Vec<String> {
    let accepted = |text: String| syn::parse_str::<Block>(&format!("system s; {text}")).is_ok();
    let fields: Vec<_> = fields
        .lines()
        .filter(|name| accepted(format!("event e {{ r#{name}: u8 }};")))
        .collect();
    let with_fields = fields.chunks(400).enumerate().map(|(id, names)| {
        let fields: String = names.iter().flat_map(|name| ["r#", name, ": u8, "]).collect();
        // Every kind of dynamic field, for the macros that they expand to be there too.
        format!(
            "system s; event fields{id} {{ {fields} q1: &str, #[rel] q2: &[u8], q3: &Cpumask, q4: u64 }} \
             => \"{{q1}} {{q2}} {{q3}} {{q4:secs}}\";"
        )
    });
    let events = events
        .lines()
        .map(|name| format!("event r#{name}: Fields {{}};"));
    with_fields
        .chain(
            events
                .filter(|text| accepted(text.clone()))
                .map(|text| format!("system s; {text}")),
        )
        .collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = env::args().skip(1).collect();
    let [mode, first, second] = &args[..] else {
        return Err(
            "usage: properties check|crate SEED COUNT, or properties names FIELDS EVENTS".into(),
        );
    };
    if mode == "names" {
        print_module(names(&fs::read_to_string(first)?, &fs::read_to_string(second)?).into_iter());
        return Ok(());
    }
    let (mut random, count) = (Random(first.parse()?), second.parse()?);
    match mode.as_str() {
        "check" => check(&mut random, count),
        "crate" => print_module(
            (0..)
                .map(|id| generate::block(&mut random, id))
                .filter(|text| judge(text))
                .take(count),
        ),
        _ => return Err(format!("no mode {mode}").into()),
    }
    Ok(())
}
