// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace top`.

use crate::options::{parse_positive_time, Check, Excluded, Live, Only, Stalls};
use crate::output::{self, wants_colour, Out, Stream, Tone};
use crate::render::top::{Sort, View, HEADINGS};
use crate::render::{self, jobs, json, packets, table::Table, text};
use crate::sys;
use crate::watch::Watch;
use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::{backend::CrosstermBackend, Terminal};
use rdma_trace_analysis::units::SECOND;
use rdma_trace_analysis::Report;
use std::collections::HashMap;
use std::io::{self, BufWriter, IsTerminal};
use std::mem::ManuallyDrop;
use std::process::ExitCode;
use std::time::Duration;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(500);
/// A connection that has ended stays on the list for this long, and is then summed with the others.
const ENDED: u64 = 5 * SECOND;
/// A connection whose end no event tells is taken to have ended when it is silent for this long.
const IDLE: u64 = 120 * SECOND;

/// Watch connections by rate, errors, requests in flight and latency
///
/// Rates and latencies are those of the last interval; errors are counted from the start. Devices, and
/// the QPs of programs that nobody traces, are listed with their packets, and the throughput of each
/// device and job is drawn over time. Without a terminal, a table is printed for each interval.
#[derive(clap::Args)]
pub struct Args {
    /// The time between updates
    #[arg(short = 'n', long, value_name = "TIME", default_value = "1s", value_parser = parse_positive_time)]
    interval: u64,

    /// The column to sort by
    #[arg(short, long, value_name = "COLUMN", default_value = "rate")]
    sort: Sort,

    #[command(flatten)]
    only: Only,

    #[command(flatten)]
    stalls: Stalls,

    #[command(flatten)]
    live: Live,

    #[command(flatten)]
    excluded: Excluded,

    #[command(flatten)]
    check: Check,
}

struct Top {
    watch: Watch,
    view: View,
    report: Report,
    interval: u64,
}

/// Gives the terminal back, however the view ends. [`Terminal`]'s own `drop` is left out, as it
/// complains to standard error of a blocked terminal, and so blocks.
struct Screen(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stream>>>>);

impl Screen {
    fn open() -> io::Result<Self> {
        let backend = CrosstermBackend::new(BufWriter::new(output::stdout()?));
        let mut screen = Self(ManuallyDrop::new(Terminal::new(backend)?));
        terminal::enable_raw_mode()?;
        execute!(screen.0.backend_mut(), EnterAlternateScreen)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(self.0.backend_mut(), LeaveAlternateScreen, cursor::Show);
    }
}

impl Top {
    /// Updates the view, if that is due.
    fn refresh(&mut self) -> bool {
        if self.view.paused || sys::now() - self.report.end < self.interval {
            return false;
        }
        let mut recent = HashMap::new();
        self.watch.analysis.roll(|connection, traffic| {
            recent.insert(connection.id, traffic.clone());
        });
        self.watch.analysis.expire(ENDED, IDLE);
        let previous = std::mem::replace(&mut self.report, self.watch.report());
        self.view
            .update(recent, self.report.end - previous.end, &self.report);
        true
    }

    fn key(&mut self, key: event::KeyEvent) {
        let view = &mut self.view;
        let column = |step| Sort::ALL[(view.sort as usize + step) % Sort::ALL.len()];
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.watch.stop()
            }
            KeyCode::Char('q') | KeyCode::Esc => self.watch.stop(),
            KeyCode::Char(' ' | 'p') => view.paused = !view.paused,
            KeyCode::Up | KeyCode::Char('k') => view.select(-1),
            KeyCode::Down | KeyCode::Char('j') => view.select(1),
            KeyCode::PageUp => view.select(-10),
            KeyCode::PageDown => view.select(10),
            KeyCode::Right | KeyCode::Char('l' | '>') | KeyCode::Tab => view.sort_by(column(1)),
            KeyCode::Left | KeyCode::Char('h' | '<') => view.sort_by(column(Sort::ALL.len() - 1)),
            _ => {}
        }
    }

    fn interact(&mut self) -> Result<()> {
        let mut screen = Screen::open()?;
        self.watch.hold_messages = io::stderr().is_terminal();
        let mut stale = true;
        while self.watch.advance()? {
            stale |= self.refresh();
            while event::poll(Duration::ZERO)? {
                if let Event::Key(key) = event::read()? {
                    self.key(key);
                }
                stale = true;
            }
            if std::mem::take(&mut stale) {
                screen.0.draw(|frame| self.view.draw(frame, &self.report))?;
            }
        }
        Ok(())
    }

    fn print(&self, out: &mut Out) -> io::Result<()> {
        let report = &self.report;
        if out.json {
            json::each(out, "activity", report, &self.view.rows)?;
            json::each(out, "packets", report, &report.packets)?;
            json::each(out, "rank", report, &jobs::lines(report))?;
        } else {
            let time = render::clock(report.end, report.wall_offset);
            out.line(Tone::Plain, &format!("{time}  {}", report.coverage.line()))?;
            let mut table = Table::new("<>>>>>>>", &HEADINGS);
            self.view
                .rows
                .iter()
                .for_each(|row| table.row(Tone::Plain, row.cells()));
            table.write(out)?;
            packets::write(out, report, usize::MAX, true)?;
            let all_jobs = jobs::Job::all(std::slice::from_ref(report));
            jobs::write(out, report, &all_jobs, usize::MAX)?;
        }
        out.flush()
    }
}

pub fn run(args: Args, out: &mut Out) -> Result<ExitCode> {
    args.excluded.apply()?;
    let session = args.only.session(&args.live)?;
    let mut watch = Watch::running(
        Some(session),
        Some(SAMPLE_INTERVAL),
        &args.live,
        args.stalls.limits(),
    )?;
    let mut top = Top {
        report: watch.report(),
        watch,
        view: View::new(args.sort, wants_colour()),
        interval: args.interval,
    };
    let capable = std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    if !out.json && capable && io::stdout().is_terminal() && io::stdin().is_terminal() {
        top.interact()?;
        top.watch.print_messages();
    } else {
        top.watch.announce(&args.live);
        let mut more = true;
        while more {
            more = top.watch.advance()?;
            if top.refresh() {
                top.print(out)?;
            }
        }
    }

    let report = top.watch.report();
    args.check.status(report.verdict(), conclude(out, &report))
}

fn conclude(out: &mut Out, report: &Report) -> Result<()> {
    let reports = std::slice::from_ref(report);
    if out.json {
        json::findings(out, reports)?;
        return Ok(json::summary(out, report)?);
    }
    text::headline(out, report, render::verdict(report))?;
    out.end_line()?;
    text::findings(out, reports)?;
    Ok(text::coverage(out, &report.coverage)?)
}
