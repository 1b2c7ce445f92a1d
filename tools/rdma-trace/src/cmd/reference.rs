// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace reference`: writes the manual's page on findings from the catalogue.

use crate::options::Limits;
use crate::output::Out;
use crate::render::prometheus::{Metrics, PREFIX};
use crate::render::schema::{CONNECTION, LINES};
use anyhow::Result;
use prometheus_client::metrics::MetricType;
use rdma_trace_analysis::catalogue::Schema;
use rdma_trace_analysis::{subsystems, Analysis, Reason};
use serde_json::json;
use std::io::Write;

const TEMPLATE: &str = include_str!("reference.rst.in");
const WIDTH: usize = 100;

/// Print the reference of findings, JSON lines and metrics
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    /// Print the reference of causes instead
    #[arg(long)]
    causes: bool,
}

/// `text` in lines, the first after `lead` and the others under its end.
fn wrapped(lead: &str, text: &str) -> String {
    let (mut lines, mut line) = (String::new(), lead.to_owned());
    for word in text.split_whitespace() {
        if line.len() > lead.len() && line.len() + word.len() >= WIDTH {
            lines += &(std::mem::replace(&mut line, " ".repeat(lead.len())) + "\n");
        }
        line.extend([if line.len() > lead.len() { " " } else { "" }, word]);
    }
    lines + &line + "\n"
}

fn table<const N: usize>(rows: impl Iterator<Item = [String; N]>) -> String {
    let cell = |(index, text): (usize, &String)| {
        wrapped(if index == 0 { "   * - " } else { "     - " }, text)
    };
    let rows: String = rows
        .map(|row| row.iter().enumerate().map(cell).collect::<String>())
        .collect();
    format!(".. list-table::\n\n{rows}")
}

fn literals<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names
        .map(|name| format!("``{name}``"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn section(title: String, schema: &Schema) -> String {
    let rows = (schema.keys.iter())
        .map(|(keys, meaning)| [literals(keys.split(' ')), meaning.to_string()]);
    let rule = "-".repeat(title.len());
    format!(
        "{title}\n{rule}\n\n{}\n{}",
        wrapped("", schema.meaning),
        table(rows)
    )
}

fn lines() -> impl Iterator<Item = &'static Schema> {
    LINES.iter().copied().chain(subsystems::tables())
}

fn page() -> String {
    let kinds = subsystems::findings().map(|kind| {
        let hardware = if kind.needs_hardware {
            " It needs hardware, and has not met any."
        } else {
            ""
        };
        [
            format!("``{}``", kind.name),
            format!("{}{hardware}", kind.meaning),
        ]
    });
    let sections = lines().map(|schema| section(format!("``{}``", schema.name), schema));
    let sections: Vec<_> = sections
        .chain([section(CONNECTION.name.into(), &CONNECTION)])
        .collect();
    let nothing = Analysis::new(&Default::default(), Limits::DEFAULT.settings()).report();
    let metrics = Metrics::new(0)
        .families(&nothing)
        .0
        .into_iter()
        .map(|family| {
            let total = if family.kind == MetricType::Counter {
                "_total"
            } else {
                ""
            };
            let labels = match family.labels {
                [] => String::new(),
                labels => format!(", by {}", literals(labels.iter().copied())),
            };
            let kind = family.kind.as_str();
            [
                format!("``{PREFIX}_{}{total}``", family.name),
                format!("{kind}{labels}"),
                family.help.into(),
            ]
        });
    TEMPLATE
        .replace("@KINDS@\n", &table(kinds))
        .replace("@JSON@\n", &sections.join("\n"))
        .replace("@METRICS@\n", &table(metrics))
}

fn causes() -> String {
    let section = |reason: &Reason| {
        let [example, cure] = reason.example().map(|text| text.replace('*', "\\*"));
        let certainty = if reason.is_proven() {
            " It is given only when the recording shows it."
        } else {
            ""
        };
        let parts = [
            (":Points at: ", reason.place.label()),
            (":Example: ", &example),
            (":Cure: ", &cure),
        ];
        let fields = String::from_iter(
            parts
                .iter()
                .filter(|part| !part.1.is_empty())
                .map(|(lead, text)| wrapped(lead, text)),
        );
        let (title, page) = (
            format!("``{}``", reason.name),
            wrapped("", &format!("{}{certainty}", reason.page)),
        );
        format!("\n{title}\n{}\n\n{page}\n{fields}", "=".repeat(title.len()))
    };
    include_str!("causes.rst.in").to_owned()
        + &String::from_iter(subsystems::reasons().into_iter().map(section))
}

pub fn run(args: Args, out: &mut Out) -> Result<()> {
    if !out.json {
        let page = if args.causes { causes() } else { page() };
        return Ok(out.writer.write_all(page.as_bytes())?);
    }
    for kind in subsystems::findings() {
        out.object(
            "kind",
            json!({ "name": kind.name, "needs_hardware": kind.needs_hardware }),
        )?;
    }
    for schema in lines().chain([&CONNECTION]) {
        let keys: Vec<_> = schema
            .keys
            .iter()
            .flat_map(|(keys, _)| keys.split(' '))
            .collect();
        out.object("schema", json!({ "name": schema.name, "keys": keys }))?;
    }
    Ok(())
}
