// SPDX-License-Identifier: GPL-2.0

//! The command line. Each subcommand is a module with an `Args` and a `run`.

mod completions;
mod doctor;
mod explain;
mod list;
mod man;
mod mr;
mod opfn;
mod rds_lat;
mod record;
mod redact;
mod reference;
mod report;
mod run;
mod serve;
mod stuck;
mod top;
mod trace;

use crate::output::Out;
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use std::io::ErrorKind;
use std::process::ExitCode;

const WHERE_TO_START: &str = "\
Where to start:
  Something hangs right now      rdma-trace stuck
  Something fails now and then   rdma-trace record --flight -o FILE; rdma-trace report FILE
  Something is slow              rdma-trace top
  Nothing shows up               rdma-trace doctor";

/// Finds what is stuck, slow or failing in RDMA traffic
#[derive(Parser)]
#[command(name = "rdma-trace", version, after_help = WHERE_TO_START)]
pub struct Cli {
    /// Print JSON, one object on each line
    #[arg(long, global = true, display_order = 100)]
    json: bool,

    /// Also say what watched each subsystem. For list, also name the fields' values
    #[arg(short, long, global = true)]
    verbose: bool,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Stuck(stuck::Args),
    Top(top::Args),
    Record(record::Args),
    Report(report::Args),
    Explain(explain::Args),
    Redact(redact::Args),
    Mr(mr::Args),
    Opfn(opfn::Args),
    RdsLat(rds_lat::Args),
    Trace(trace::Args),
    List(list::Args),
    Run(run::Args),
    Serve(serve::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
    Man(man::Args),
    Reference(reference::Args),
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        let out = &mut Out::new(self.json)?;
        out.verbose = self.verbose;
        let done = |()| ExitCode::SUCCESS;
        let status = match self.command {
            Command::Stuck(args) => stuck::run(args, out),
            Command::Top(args) => top::run(args, out),
            Command::Record(args) => record::run(args, out),
            Command::Report(args) => report::run(args, out),
            Command::Explain(args) => explain::run(args, out).map(done),
            Command::Redact(args) => redact::run(args),
            Command::Mr(args) => mr::run(args, out).map(done),
            Command::Opfn(args) => opfn::run(args, out).map(done),
            Command::RdsLat(args) => rds_lat::run(args, out).map(done),
            Command::Trace(args) => trace::run(args, out).map(done),
            Command::List(args) => list::run(args, out).map(done),
            Command::Run(args) => run::run(args),
            Command::Serve(args) => serve::run(args, out).map(done),
            Command::Doctor(args) => doctor::run(args, out),
            Command::Completions(args) => completions::run(args, Self::command()),
            Command::Man(args) => man::run(args, Self::command()).map(done),
            Command::Reference(args) => reference::run(args, out).map(done),
        }?;
        match out.flush() {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(status),
        }
    }
}
