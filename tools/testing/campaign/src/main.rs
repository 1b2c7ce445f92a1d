// SPDX-License-Identifier: GPL-2.0

//! Plans and judges the fault campaign. `scripts/campaign` calls it, and `guest/` does the runs.

mod account;
mod answer;
mod catalogue;
mod cause;
mod judge;
mod mutations;
mod plan;
mod tables;

use account::Account;
use answer::Answer;
use anyhow::{bail, ensure, Context, Result};
use catalogue::Catalogue;
use judge::Run;
use plan::{Overrides, Plan, LIGHT, NONE};
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::UNIX_EPOCH;
use std::{env, fs};

const USAGE: &str = "\
usage: campaign plan [--fresh] CATALOGUE DIR SEED RUNS [KEY=VALUE]...
       campaign judge DIR
       campaign mutations DIR
       campaign stamp";
const MAX_RUN: u64 = 9999;

/// Reads a list such as `3,7-9`.
fn parse_runs(list: &str) -> Result<Vec<u64>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last) = (first.parse().ok()?, last.parse().ok()?);
        (1 <= first && first <= last && last <= MAX_RUN).then_some(first..=last)
    };
    let parts = list.split([',', ' ']).filter(|part| !part.is_empty());
    let ranges: Vec<_> = parts.map(range).collect::<Option<_>>().with_context(|| {
        format!("cannot read the runs {list:?}: give numbers from 1 to {MAX_RUN}, such as 3,7-9")
    })?;
    Ok(ranges.into_iter().flatten().collect())
}

/// Makes a directory with a plan for each run that is not finished yet.
fn write_plans(arguments: &[&str], fresh: bool) -> Result<()> {
    let [catalogue, directory, seed, runs, settings @ ..] = arguments else {
        bail!(USAGE);
    };
    let (catalogue, directory) = (Catalogue::read(catalogue.as_ref())?, Path::new(directory));
    let seed = seed
        .parse()
        .context("the seed is not a number of 64 bits")?;
    let overrides = Overrides::parse(settings)?;
    let draw = |run| Plan::draw(&catalogue, seed, run, &overrides);
    let plans: Vec<_> = parse_runs(runs)?
        .into_iter()
        .map(draw)
        .collect::<Result<_>>()?;

    if fresh && directory.exists() {
        fs::remove_dir_all(directory)?;
    }
    for plan in plans {
        let run = directory.join(format!("{:04}", plan.run));
        if run.join("journal").exists() {
            continue;
        }
        if run.exists() {
            fs::remove_dir_all(&run)?;
        }
        fs::create_dir_all(&run)?;
        fs::write(run.join("plan"), plan.to_shell())?;
    }
    Ok(())
}

fn read(path: PathBuf) -> Result<String> {
    let bytes = fs::read(&path).with_context(|| format!("cannot read {path:?}"))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// A recording is analysed now, by the rdma-trace on `PATH`. A live subcommand's answer was kept.
fn answer(directory: &Path, plan: &Plan) -> Result<Answer> {
    let (recording, metrics) = (directory.join("recording.dat"), directory.join("metrics"));
    if metrics.exists() {
        return Answer::from_metrics(&read(metrics)?, &plan.counted_as);
    }
    if !recording.exists() {
        return Answer::from_json(&read(directory.join("watcher.out"))?, None);
    }
    let full = Some(directory.join("full.dat")).filter(|path| path.exists());
    let full = full.map(|path| report(&path, plan)).transpose()?;
    Ok(Answer {
        full: full.map(Box::new),
        ..report(&recording, plan)?
    })
}

fn report(recording: &Path, plan: &Plan) -> Result<Answer> {
    // A recording of the black box brings its own.
    let limit = (plan.subcommand != LIGHT).then(|| format!("--older-than={}ms", plan.threshold_ms));
    let report = Command::new("rdma-trace")
        .args(["report", "--json", "--all"])
        .args(limit)
        .arg(recording)
        .output()
        .context("cannot run rdma-trace")?;
    let complaint = String::from_utf8_lossy(&report.stderr);
    ensure!(report.status.success(), "report failed: {complaint}");
    Answer::from_json(&String::from_utf8(report.stdout)?, Some(&plan.counted_as))
}

fn account(directory: &Path) -> Result<Account> {
    let Ok(journal) = read(directory.join("journal")) else {
        let log = read(directory.join("log")).unwrap_or_default();
        bail!("it did not finish: {:?}", log.lines().last().unwrap_or(""));
    };
    Account::parse(&journal, &read(directory.join("output"))?)
}

/// Prints a TAP line for each run, and then the tables. Returns whether nothing was wrong.
fn judge(directory: &Path) -> Result<bool> {
    let entries = fs::read_dir(directory).with_context(|| format!("cannot read {directory:?}"))?;
    let mut paths: Vec<_> = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    paths.sort();
    let (mut runs, mut failures) = (Vec::new(), 0);
    let mut fail = |text: String| {
        println!("not ok - {text}");
        failures += 1;
    };
    for path in paths {
        if path.to_string_lossy().ends_with(".console") {
            fail(format!("a boot failed; its kernel log is {path:?}"));
        }
        if !path.is_dir() {
            continue;
        }
        let plan = Plan::parse(&read(path.join("plan"))?)?;
        match account(&path).map(|account| (account, answer(&path, &plan))) {
            Ok((account, _)) if plan.subcommand == NONE => println!("# {plan}: {account:?}"),
            Err(error) | Ok((_, Err(error))) => fail(format!("{plan}: {error:#}")),
            Ok((account, Ok(answer))) => {
                let run = Run {
                    plan,
                    account,
                    answer,
                };
                match run.mistakes()[..] {
                    [] => println!("ok - {run}"),
                    ref mistakes => fail(format!("{run}: {}", mistakes.join("; "))),
                }
                runs.push(run);
            }
        }
    }
    match tables::meets_targets(&runs) {
        Some((true, sentence)) => println!("ok - {sentence}"),
        Some((false, sentence)) => fail(sentence),
        None => {}
    }
    println!("\n{}\nFailures: {failures}", tables::render(&runs));
    Ok(failures == 0)
}

/// Copies the standard input, with the time before each line as bash's `EPOCHREALTIME` gives it.
fn stamp() -> Result<()> {
    let mut out = io::stdout().lock();
    for line in io::stdin().lock().split(b'\n') {
        let line = line?;
        let time = UNIX_EPOCH.elapsed()?.as_secs_f64();
        writeln!(out, "{time:.6} {}", String::from_utf8_lossy(&line))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let passed = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["plan", "--fresh", ref rest @ ..] => write_plans(rest, true).map(|()| true),
        ["plan", ref rest @ ..] => write_plans(rest, false).map(|()| true),
        ["judge", directory] => judge(directory.as_ref()),
        ["mutations", directory] => mutations::judge(directory.as_ref()),
        ["stamp"] => stamp().map(|()| true),
        _ => Err(anyhow::anyhow!(USAGE)),
    };
    match passed {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("campaign: {error:#}");
            ExitCode::from(2)
        }
    }
}
