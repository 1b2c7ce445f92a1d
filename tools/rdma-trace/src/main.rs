// SPDX-License-Identifier: GPL-2.0

//! The `rdma-trace` command.

mod cmd;

use clap::Parser;
use std::process::ExitCode;

fn main() -> ExitCode {
    cmd::Cli::parse().run().unwrap_or_else(|error| {
        eprintln!("rdma-trace: {error:#}");
        ExitCode::FAILURE
    })
}
