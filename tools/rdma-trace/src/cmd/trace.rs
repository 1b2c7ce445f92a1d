// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace trace`.

use crate::filter::{selects, Filters};
use crate::live::{tracefs, Kernel, Selection, Session};
use crate::options::{Input, Limits, Live};
use crate::output::Out;
use crate::render::{event::Printer, text};
use crate::watch::Watch;
use anyhow::{bail, ensure, Result};
use std::hash::RandomState;
use std::io::Write;
use trace_dat::Format;

/// Print events as they happen, filtered in the kernel
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rdma-trace trace rs_rpcrdma --peer 192.0.2.1
  rdma-trace trace '*_complete' --device mlx5_0 --min-latency 1ms
  rdma-trace trace --status error")]
pub struct Args {
    /// Systems, events or patterns with *. SYSTEM:PATTERN reaches any event of the kernel
    /// [default: all of ours]
    events: Vec<String>,

    #[command(flatten)]
    live: Live,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    filters: Filters,
}

impl Args {
    /// Those of `formats` that were asked for and can pass the filters.
    fn choose<'a>(&self, formats: impl Iterator<Item = &'a Format>) -> Result<Vec<&'a Format>> {
        let named: Vec<_> = formats
            .filter(|f| selects(&self.events, &f.system, &f.name))
            .collect();
        for pattern in self.events.chunks(1) {
            if !named.iter().any(|f| selects(pattern, &f.system, &f.name)) {
                bail!("no event matches {:?}: see rdma-trace list", pattern[0]);
            }
        }
        ensure!(
            !named.is_empty(),
            "there is none of rdma-trace's events: name others as SYSTEM:EVENT"
        );
        let passing: Vec<_> = named
            .into_iter()
            .filter(|f| self.filters.bind(f).is_some())
            .collect();
        ensure!(
            !passing.is_empty(),
            "no event has all the fields and values that these filters test: see rdma-trace list -v"
        );
        Ok(passing)
    }

    fn start(&self) -> Result<Watch> {
        let kernel = Kernel::prepare(true)?;
        let formats = tracefs::formats(kernel.root, |system, name| {
            selects(&self.events, system, name)
        })?;
        let mut selection = Selection::default();
        for format in self.choose(formats.iter())? {
            let filter = self.filters.bind(format).map(|filter| filter.expression());
            selection
                .events
                .push((format.clone(), filter.unwrap_or_default()));
        }
        let session = Session::new(kernel, selection, self.live.buffer_size)?;
        let watch = Watch::running(Some(session), None, &self.live, Limits::DEFAULT)?;
        watch.announce(&self.live);
        Ok(watch)
    }
}

pub fn run(args: Args, out: &mut Out) -> Result<()> {
    let mut watch = match &args.input.input {
        Some(path) => Watch::file(path, Limits::DEFAULT)?,
        None => args.start()?,
    };
    watch.analyse = false;
    let chosen: Vec<_> = args
        .choose(watch.formats.iter())?
        .iter()
        .map(|f| f.id)
        .collect();
    let (hasher, filtered) = (RandomState::new(), args.input.input.is_none());
    let printers = watch.formats.index(|format| {
        let filter = args
            .filters
            .bind(format)
            .filter(|_| chosen.contains(&format.id))?;
        Some((filter, Printer::new(format, out.json, &hasher)))
    });

    let (mut line, mut more) = (Vec::new(), true);
    while more {
        more = watch.step(|record, _, _| {
            line.clear();
            match (record.missed, record.cpu) {
                (0, _) => {}
                (count, cpu) if out.json => {
                    writeln!(line, r#"{{"type":"lost","cpu":{cpu},"count":{count}}}"#)?
                }
                (count, cpu) => writeln!(line, "# cpu {cpu} lost at least {count} events here")?,
            }
            if let Some(Some((filter, printer))) = printers.get(record.id()) {
                if filtered || filter.passes(record.data) {
                    printer.print(&mut line, record);
                }
            }
            Ok(out.writer.write_all(&line)?)
        })?;
        out.flush()?;
    }
    Ok(text::end_of_stream(out, &watch.report())?)
}
