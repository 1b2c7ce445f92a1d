// SPDX-License-Identifier: GPL-2.0

//! The command line. Each subcommand is a module with an `Args` and a `run`.

mod completions;
pub mod run;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Finds what is stuck, slow or failing in RDMA traffic
#[derive(Parser)]
#[command(name = "rdma-trace", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Completions(completions::Args),
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Run(args) => run::run(args),
            Command::Completions(args) => completions::run(args),
        }
    }
}
