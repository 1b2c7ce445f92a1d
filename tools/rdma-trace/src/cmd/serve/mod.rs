// SPDX-License-Identifier: GPL-2.0

//! `rdma-trace serve`.

mod address;
mod black_box;
mod capture;
mod folder;
mod history;
mod http;
mod incidents;
mod news;

use crate::journal::Location;
use crate::live::Tracing;
use crate::options::{Excluded, Live, Only, Stalls};
use crate::output::{clean, warn, Out};
use crate::render::{prometheus::Metrics, text};
use crate::sys;
use crate::watch::Watch;
use anyhow::{Context, Result};
use black_box::BlackBox;
use history::Entry;
use incidents::Incidents;
use rdma_trace_analysis::units::SECOND;
use std::num::NonZeroU64;
use std::time::Duration;

/// How often the page is made anew.
const REFRESH: u64 = SECOND;
/// How much longer the light mode lets it stand while nothing comes.
const QUIET_REFRESH: u64 = 4 * SECOND;
const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
/// Reading the host's state is most of what the light mode costs outside the kernel.
const LIGHT_SAMPLE_INTERVAL: Duration = Duration::from_secs(2);
/// The longest that a rare event or a sample waits to be read.
const LIGHT_TICK: Duration = Duration::from_millis(700);
/// Connections that have ended, or that are silent and have no event for their end, make room for
/// others after this long. Their counts and findings stay.
const ENDED: u64 = 5 * SECOND;
const IDLE: u64 = 300 * SECOND;

/// Serve metrics to Prometheus
#[derive(clap::Args)]
pub struct Args {
    /// ADDRESS:PORT, PORT on loopback, or :PORT on all addresses. There is no authentication
    #[arg(short, long, value_name = "ADDRESS", default_value = "127.0.0.1:9749")]
    listen: address::Address,

    /// The most targets (servers, RDS connections, devices); the rest are summed as "other"
    #[arg(long, value_name = "COUNT", default_value_t = 200)]
    max_targets: u16,

    /// Cost little enough to be always on: trace no single request, and record only after a finding
    ///
    /// The metrics then come from rare events, from samples, and from sums that the kernel keeps.
    /// There are no rates or latencies of QPs or RDS, and the verdict is never healthy.
    #[arg(long, conflicts_with_all = ["only", "full"])]
    light: bool,

    #[command(flatten)]
    only: Only,

    #[command(flatten)]
    stalls: Stalls,

    #[command(flatten)]
    live: Live,

    #[command(flatten)]
    excluded: Excluded,

    #[command(flatten)]
    incidents: Location,

    #[command(flatten)]
    black_box: black_box::Args,
}

struct Server {
    watch: Watch,
    metrics: Metrics,
    black_box: Option<BlackBox>,
    incidents: Incidents,
    older_than: Option<NonZeroU64>,
    page: http::Page,
    /// Whether an event or a sample has come since the page was made.
    has_news: bool,
}

impl Server {
    /// Takes what has come. False at the end.
    fn step(&mut self) -> Result<bool> {
        let (watch, black_box) = (&mut self.watch, &mut self.black_box);
        black_box
            .iter_mut()
            .for_each(|own| own.describe(&watch.formats));
        let more = watch.step(|record, _| {
            self.has_news = true;
            if let Some(black_box) = black_box {
                black_box.add(Entry::Event(record.time, record.data.into(), record.missed));
            }
            Ok(())
        })?;
        for (time, mut sample) in watch.samples.iter_mut().flat_map(std::mem::take) {
            self.has_news = true;
            self.metrics.sample(&sample);
            if let Some(black_box) = black_box {
                sample.older_than_ns = self.older_than;
                black_box.add(Entry::Sample(time, sample.into()));
            }
        }
        if black_box
            .as_mut()
            .is_some_and(|own| own.history.wants_whole(sys::now()))
        {
            watch.ask_for_whole_sample();
        }
        Ok(more)
    }

    fn publish(&mut self, is_last: bool) {
        self.has_news = false;
        let analysis = &mut self.watch.analysis;
        analysis.roll(|connection, traffic| self.metrics.add(connection, traffic));
        analysis.expire(ENDED, IDLE);
        let report = self.watch.report();
        let recordings = self
            .black_box
            .as_mut()
            .map(|own| own.look(&report, is_last));
        let files = recordings.as_ref().map_or(&[][..], |own| &own.files);
        self.incidents.update(
            report.recent_incidents(),
            report.wall(report.end),
            files,
            is_last,
        );
        self.metrics.host.recordings = recordings;
        let families = self.metrics.families(&report);
        self.page.set(|| families.text());
    }
}

pub fn run(args: Args, out: &mut Out) -> Result<()> {
    args.excluded.apply()?;
    let listener = args.listen.bind().with_context(|| {
        format!(
            "cannot listen on {}; choose another with --listen",
            clean(&args.listen.text)
        )
    })?;
    let (session, black_box) = match args.light {
        true => {
            let black_box = BlackBox::new(args.black_box, args.live)?;
            (Tracing::light(&args.live)?, black_box)
        }
        false => (args.only.session(&args.live)?, None),
    };
    let interval = if args.light {
        LIGHT_SAMPLE_INTERVAL
    } else {
        SAMPLE_INTERVAL
    };
    let limits = args.stalls.limits();
    let mut watch = Watch::running(Some(session), Some(interval), &args.live, limits)?;
    (watch.watch_stdout, watch.samples) = (false, Some(Vec::new()));
    let mut metrics = Metrics::new(args.max_targets.into());
    metrics.host.is_light = args.light;
    let mut server = Server {
        watch,
        metrics,
        black_box,
        incidents: Incidents::new(args.incidents.path)?,
        older_than: limits.older_than.and_then(NonZeroU64::new),
        page: http::Page::default(),
        has_news: false,
    };
    let mut more = server.step()?;
    server.publish(false);
    server.page.serve(&listener)?;
    let url = format!("http://{}/metrics", listener.local_addr()?);
    if out.json {
        out.object("listening", serde_json::json!({ "url": url }))?;
        out.flush()?;
    } else {
        warn(format_args!("serving {url} {}", args.live.until()));
    }
    if args.light {
        server.watch.set_tick(LIGHT_TICK);
    }

    let mut due = sys::now() + REFRESH;
    while more {
        more = server.step()?;
        // The light mode learns nothing from time alone, unless samples have stopped coming.
        let quiet = if args.light && !server.has_news {
            QUIET_REFRESH
        } else {
            0
        };
        if more && sys::now() >= due + quiet {
            due = sys::now() + REFRESH;
            server.publish(false);
        }
    }
    server.publish(true);
    server.incidents.finish();
    Ok(text::end_of_stream(out, &server.watch.report())?)
}
