// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace list`.

use crate::filter::{self, selects};
use crate::live::Kernel;
use crate::options::Limits;
use crate::output::{Out, Tone};
use crate::render::event::name_numbers;
use crate::watch::Watch;
use anyhow::{ensure, Result};
use serde_json::json;
use std::path::PathBuf;
use trace_dat::Field;

/// List the events and their fields
#[derive(clap::Args)]
pub struct Args {
    /// Systems, events or patterns with *, as trace takes them [default: all of ours]
    events: Vec<String>,

    /// List those that a recording describes
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
}

fn names(field: &Field) -> Vec<&str> {
    field.names().iter().map(|(_, name)| &**name).collect()
}

pub fn run(args: Args, out: &mut Out) -> Result<()> {
    let mut formats = match &args.input {
        Some(path) => {
            let all = Watch::file(path, Limits::DEFAULT)?.formats;
            let patterns = filter::or_default(&args.events, filter::has_module(&all));
            all.iter()
                .filter(|f| selects(&patterns, &f.system, &f.name))
                .cloned()
                .collect()
        }
        None => {
            let kernel = Kernel::prepare(true, true)?;
            let patterns = filter::or_default(&args.events, kernel.has_module());
            kernel.formats(|system, name| selects(&patterns, system, name))?
        }
    };
    ensure!(
        !formats.is_empty(),
        match args.events.is_empty() && args.input.is_none() {
            true => "this kernel has no RDMA events at present: load an RDMA driver",
            false => "there is no such event: rdma-trace list shows all of ours",
        }
    );
    formats.iter_mut().for_each(name_numbers);

    let width = formats.iter().map(|f| f.name.len()).fold(0, usize::max);
    for group in formats.chunk_by(|a, b| a.system == b.system) {
        if !out.json {
            out.line(Tone::Strong, &group[0].system)?;
        }
        for format in group {
            if out.json {
                let describe = |field: &Field| json!({"name": field.name, "values": names(field)});
                let fields: Vec<_> = format.fields.iter().map(describe).collect();
                let event =
                    json!({"system": format.system, "event": format.name, "fields": fields});
                out.object("format", event)?;
                continue;
            }
            let fields: Vec<_> = format.fields.iter().map(|field| &*field.name).collect();
            out.put(Tone::Plain, &format!("  {:width$}  ", format.name))?;
            out.line(Tone::Faint, &fields.join(" "))?;
            let verbose = out.verbose;
            for field in format
                .fields
                .iter()
                .filter(|f| verbose && !f.names().is_empty())
            {
                out.paragraph(
                    &format!("      {}: ", field.name),
                    Tone::Plain,
                    &names(field).join(" "),
                )?;
            }
        }
    }
    Ok(())
}
