// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace trace`.

use crate::filter::{self, device_field, selects, Filters};
use crate::live::{self, enter_kernel, is_from_programs, tracefs, Selection, Tracing};
use crate::options::{Input, Limits, Live};
use crate::output::Out;
use crate::render::{event::Printer, text};
use crate::span::{time_of_day_offset, Span};
use crate::watch::Watch;
use anyhow::{bail, ensure, Result};
use rdma_trace_host::{devices, module, sample::Assembler};
use rdma_trace_programs::{is_sum, Want};
use std::collections::BTreeSet;
use std::hash::RandomState;
use std::io::Write;
use trace_dat::{Field, Format, Formats, Record};

/// The most devices that an error lists.
const MAX_DEVICES: usize = 64;

/// Print events as they happen, filtered in the kernel
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rdma-trace trace rs_rpcrdma --peer 192.0.2.1
  rdma-trace trace '*_complete' --device mlx5_0 --min-latency 1ms
  rdma-trace trace --status error
  rdma-trace trace -i run.dat --from 14:02:31 --to 14:02:35
  rdma-trace trace -i run.dat --xid 0x821655a6")]
pub struct Args {
    /// Systems, events or patterns with *. SYSTEM:PATTERN reaches any event of the kernel
    /// [default: all of ours, and without the module those of the kernel that report reads]
    events: Vec<String>,

    #[command(flatten)]
    live: Live,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    filters: Filters,

    #[command(flatten)]
    span: Span,
}

/// Fails unless `wanted` is one of `names`, the devices of `place`.
fn check_device(wanted: &str, names: &[String], place: &str) -> Result<()> {
    match names {
        _ if names.iter().any(|name| name == wanted) => Ok(()),
        [] => bail!("{place} has no RDMA device {wanted:?}, nor any other"),
        _ => bail!(
            "{place} has no RDMA device {wanted:?}: it has {}",
            names.join(", ")
        ),
    }
}

/// Collects the names of a recording's devices, from its events and samples, until one is found.
struct DeviceSearch<'a> {
    wanted: &'a str,
    found: bool,
    names: BTreeSet<String>,
    /// The field that names a device, or that holds a sample, and whether it is the latter.
    fields: Vec<Option<(Field, bool)>>,
    samples: Assembler,
}

impl<'a> DeviceSearch<'a> {
    fn new(wanted: &'a str, formats: &Formats) -> Self {
        let fields = formats.index(|format| match (&*format.system, &*format.name) {
            ("ftrace", "print") => Some((format.field("buf")?.clone(), true)),
            _ => Some((
                device_field(format).filter(|f| !f.is_number())?.clone(),
                false,
            )),
        });
        Self {
            wanted,
            found: false,
            names: BTreeSet::new(),
            fields,
            samples: Assembler::default(),
        }
    }

    fn add_name(&mut self, name: &str) {
        self.found |= name == self.wanted;
        if !name.is_empty() && self.names.len() < MAX_DEVICES && !self.names.contains(name) {
            self.names.insert(name.into());
        }
    }

    fn add(&mut self, record: &Record) {
        let Some(Some((field, is_marker))) = self.fields.get(record.id()).filter(|_| !self.found)
        else {
            return;
        };
        let text = field.text(record.data);
        if !is_marker {
            self.add_name(&String::from_utf8_lossy(text));
        } else if let Some(sample) = self.samples.add(text) {
            let listed = sample.devices.iter().flatten().map(|device| &device.name);
            let used = sample.qps.iter().map(|qp| &qp.device);
            listed.chain(used).for_each(|name| self.add_name(name));
        }
    }

    fn finish(self) -> Result<()> {
        match self.found {
            true => Ok(()),
            false => check_device(self.wanted, &Vec::from_iter(self.names), "the recording"),
        }
    }
}

impl Args {
    /// Fails unless each pattern matches one of `formats`, and some match can pass the filters.
    fn check<'a>(&self, formats: impl Iterator<Item = &'a Format>, has_module: bool) -> Result<()> {
        let patterns = filter::or_default(&self.events, has_module);
        let named: Vec<_> = formats
            .filter(|f| selects(&patterns, &f.system, &f.name))
            .collect();
        for pattern in self.events.chunks(1) {
            if !named.iter().any(|f| selects(pattern, &f.system, &f.name)) {
                let hint = match !has_module && pattern[0].starts_with(module::PREFIX) {
                    true => " without rdma_trace.ko",
                    false => "",
                };
                bail!(
                    "no event matches {:?}{hint}: see rdma-trace list",
                    pattern[0]
                );
            }
        }
        ensure!(
            !named.is_empty(),
            "there is none of rdma-trace's events: load an RDMA driver, or name others as SYSTEM:EVENT"
        );
        ensure!(
            named.iter().any(|f| self.filters.bind(f).is_some()),
            "no event has all the fields and values that these filters test: see rdma-trace list -v"
        );
        Ok(())
    }

    /// Enables the kernel's events that are wanted. Without tracefs, programs' events must do.
    fn trace_kernel(&self) -> Result<Tracing> {
        let ours = Vec::from_iter(rdma_trace_programs::formats().filter(|own| !is_sum(own)));
        let (kernel, instance) = match enter_kernel(&self.live) {
            Ok(entered) => entered,
            Err(error) if self.check(ours.iter(), false).is_err() => return Err(error),
            Err(error) => return Tracing::refused(&error, BTreeSet::new()),
        };
        let patterns = filter::or_default(&self.events, kernel.has_module());
        let formats = kernel.formats(|system, name| selects(&patterns, system, name))?;
        self.check(
            formats.iter().filter(|own| !is_sum(own)),
            kernel.has_module(),
        )?;
        let wanted = move |system: &str, name: &str| {
            // Each of these repeats a part of another event.
            let is_repeated = ["_kept", "rs_verbs_failure"]
                .iter()
                .any(|end| name.ends_with(end))
                && !patterns.iter().any(|own| own.ends_with(name));
            selects(&patterns, system, name) && !is_from_programs(system, name) && !is_repeated
        };
        let filters = self.filters.clone();
        let selection = Selection::Matching(Box::new(move |root| -> live::Filters {
            let with_filter = |format: Format| {
                let filter = filters.bind(&format)?.expression();
                Some(((format.system, format.name), filter))
            };
            let formats = tracefs::formats(root, &wanted).into_iter().flatten();
            formats.filter_map(with_filter).collect()
        }));
        Tracing::with_kernel((kernel, instance), selection, &self.live)
    }

    fn start(&self) -> Result<Watch> {
        if let Some(device) = &self.filters.device {
            check_device(device, &devices::all_names(), "this host")?;
        }
        let mut session = self.trace_kernel()?;
        session.watch_programs(|format| {
            (selects(&self.events, &format.system, &format.name) && !is_sum(format))
                .then_some(())?;
            let filter = self.filters.bind(format)?;
            Some(match filter.expression().is_empty() {
                true => Want::All,
                false => Want::Passing(Box::new(move |event| filter.passes(event))),
            })
        });
        let watch = Watch::running(Some(session), None, &self.live, Limits::DEFAULT)?;
        watch.announce(&self.live);
        Ok(watch)
    }
}

pub fn run(mut args: Args, out: &mut Out) -> Result<()> {
    // Live, that would enable every event of the kernel's, which takes "*:*".
    if args.input.input.is_some() && args.events.iter().any(|pattern| pattern == "*") {
        args.events = vec!["*:*".into()];
    }
    let mut watch = match &args.input.input {
        Some(path) => Watch::file(path, Limits::DEFAULT)?,
        None => args.start()?,
    };
    watch.analysis.enabled = false;
    let has_module = filter::has_module(&watch.formats);
    args.check(watch.formats.iter(), has_module)?;
    let patterns = filter::or_default(&args.events, has_module);
    let (hasher, filtered) = (RandomState::new(), args.input.input.is_none());
    let device = args.filters.device.as_deref().filter(|_| !filtered);
    let mut search = device.map(|wanted| DeviceSearch::new(wanted, &watch.formats));

    let (mut line, mut more) = (Vec::new(), true);
    let (mut printers, mut known) = (Vec::new(), 0);
    let (wall_offset, mut clock) = (watch.wall_offset.filter(|_| !filtered), None);
    while more {
        if known < watch.formats.iter().len() {
            known = watch.formats.iter().len();
            printers = watch.formats.index(|format| {
                selects(&patterns, &format.system, &format.name).then_some(())?;
                let filter = args.filters.bind(format)?;
                Some((filter, Printer::new(format, out.json, &hasher)))
            });
        }
        more = watch.step(|record, _| {
            if let Some(search) = &mut search {
                search.add(record);
            }
            if clock.is_none() {
                let offset = time_of_day_offset(record.time, wall_offset);
                clock = Some((offset, args.span.resolve(record.time, offset)?));
            }
            let Some((offset, _)) = clock.as_ref().filter(|own| own.1.contains(&record.time))
            else {
                return Ok(());
            };
            line.clear();
            match (record.missed, record.cpu) {
                (0, _) => {}
                (count, cpu) if out.json => {
                    writeln!(line, r#"{{"type":"lost","cpu":{cpu},"count":{count}}}"#)?
                }
                (count, cpu) => writeln!(line, "# cpu {cpu} lost at least {count} events here")?,
            }
            if let Some(Some((filter, printer))) = printers.get_mut(record.id()) {
                if filtered || filter.passes(record.data) {
                    printer.print(&mut line, record, *offset);
                }
            }
            Ok(out.writer.write_all(&line)?)
        })?;
        out.flush()?;
    }
    search.map_or(Ok(()), DeviceSearch::finish)?;
    Ok(text::end_of_stream(out, &watch.report())?)
}
