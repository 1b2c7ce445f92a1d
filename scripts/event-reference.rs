// SPDX-License-Identifier: GPL-2.0

//! Prints the manual's list of the events that the files on the command line declare.

include!("../tools/testing/trace_events/common/macros.rs");

use model::{Block, Class, Kind, Table};
use std::{env, error::Error, fs};
use syn::{Attribute, Expr, Item, Lit, Meta};

const INTRODUCTION: &str = "\
.. SPDX-License-Identifier: GPL-2.0
.. Written by `make reference` from rust/rdma_trace/sources/*/events.rs.

=============
Kernel events
=============

Each is ``/sys/kernel/tracing/events/SYSTEM/EVENT``. Names, fields and text stay as they are in later
releases, except that an event with ``field=value`` text may gain fields. A *twin* fires whenever the
kernel's event of that name does. Filters compare a named value by its number, which the event's
``format`` file gives.";

/// The doc comment, as one line of reStructuredText.
fn doc(attrs: &[Attribute]) -> String {
    let lines = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(syn::ExprLit {
                lit: Lit::Str(line),
                ..
            }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    });
    let text = lines
        .collect::<String>()
        .replace("[`", "`")
        .replace("`]", "`")
        .replace('`', "``");
    text.trim().into()
}

fn heading(title: &str, underline: &str) {
    println!("\n{title}\n{}", underline.repeat(title.len()));
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) {
    println!("\n.. list-table::\n   :header-rows: 1\n");
    for row in std::iter::once(header.map(String::from)).chain(rows) {
        for (column, cell) in row.iter().enumerate() {
            println!(
                "{}",
                format!("   {} - {cell}", if column == 0 { '*' } else { ' ' }).trim_end()
            );
        }
    }
}

fn values(named: &Table) {
    heading(&format!("Values of {}", named.item.ident), "-");
    println!("\n{}", doc(&named.item.attrs));
    let rows = named
        .entries
        .iter()
        .map(|entry| [format!("``{}``", entry.text), doc(&entry.attrs)]);
    table(["name", "meaning"], rows);
}

fn events(block: &Block, index: usize, class: &Class) {
    let events: Vec<_> = block
        .events
        .iter()
        .filter(|event| event.class == index)
        .collect();
    for event in &events {
        heading(&event.name, "-");
        let format = &event.print.as_ref().unwrap_or(&class.print).format;
        println!(
            "\n{}\n\nText: ``{}``",
            doc(&event.item.attrs),
            format.trim()
        );
        if event.name != events[0].name {
            println!("\nThe fields are those of `{}`_.", events[0].name);
            continue;
        }
        let rows = class.fields.iter().map(|field| {
            let ty = match field.kind {
                Kind::Int(int) => int.c.into(),
                Kind::Named { int, table } => {
                    format!("{}, {}", int.c, block.tables[table].item.ident)
                }
                Kind::Bool => "bool".into(),
                Kind::Pointer => "pointer".into(),
                Kind::Text { .. } | Kind::FixedText { .. } => "string".into(),
                _ => {
                    let ty = &field.ty;
                    format!("``{}``", quote::quote!(#ty))
                }
            };
            [format!("``{}``", field.name), ty, doc(&field.attrs)]
        });
        table(["field", "type", "meaning"], rows);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("{INTRODUCTION}");
    for path in env::args().skip(1) {
        for item in syn::parse_file(&fs::read_to_string(&path)?)?.items {
            let Item::Macro(item) = item else { continue };
            if item
                .mac
                .path
                .segments
                .last()
                .is_some_and(|name| name.ident == "trace_events")
            {
                let block: Block = item
                    .mac
                    .parse_body()
                    .map_err(|error| format!("{path}: {error}"))?;
                heading(&block.system, "=");
                block
                    .classes
                    .iter()
                    .enumerate()
                    .for_each(|(index, class)| events(&block, index, class));
                block.tables.iter().for_each(values);
            }
        }
    }
    Ok(())
}
