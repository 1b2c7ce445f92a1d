// SPDX-License-Identifier: GPL-2.0

//! The options that several subcommands share.

use crate::{live::Tracing, output, sys};
use clap::builder::{PossibleValue, PossibleValuesParser};
use rdma_trace_analysis::units::{self, MICROSECOND, MILLISECOND, SECOND};
use rdma_trace_analysis::{subsystems, Grain, Mode, Settings, Source, Verdict};
use rdma_trace_host::devices;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args, Clone, Copy)]
pub struct Live {
    /// Stop after this long, such as 30, 500ms or 1h30m
    #[arg(short, long, value_name = "TIME", value_parser = parse_positive_time)]
    pub duration: Option<u64>,

    /// The kernel's buffer for each CPU [default: 64M to 128M shared out, at most 8M each]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub buffer_size: Option<u64>,

    /// Do not use rdma_trace.ko even if it is loaded: watch with the kernel's own events and with kprobes
    #[arg(long)]
    pub no_module: bool,

    /// The one program that is being recorded. Missing kernel events are then a caveat only for the
    /// subsystems that the host uses.
    #[arg(skip)]
    pub job: Option<rdma_trace_programs::JobId>,

    /// Whether only the light mode's rare events are traced.
    #[arg(skip)]
    pub is_light: bool,
}

impl Live {
    /// When to stop, if starting now.
    pub fn deadline(&self) -> u64 {
        sys::now().saturating_add(self.duration.unwrap_or(u64::MAX))
    }

    pub fn until(&self) -> String {
        match self.duration {
            Some(duration) => format!("for {}", units::duration(duration)),
            None => "until Ctrl-C".into(),
        }
    }
}

#[derive(clap::Args)]
pub struct Excluded {
    /// Ask nothing of this device, and judge neither its link nor its counters. NAME* means all that begin so
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    exclude_device: Vec<String>,
}

impl Excluded {
    /// Call it before any device is looked at.
    pub fn apply(&self) -> anyhow::Result<()> {
        let patterns = self
            .exclude_device
            .iter()
            .flat_map(|own| own.split_whitespace());
        let (patterns, present) = (
            Vec::from_iter(patterns.map(String::from)),
            devices::all_names(),
        );
        // A service may start before the driver is loaded.
        let is_unknown =
            |name: &&String| !name.ends_with('*') && !present.is_empty() && !present.contains(name);
        if let Some(name) = patterns.iter().find(is_unknown) {
            anyhow::bail!(
                "--exclude-device: this host has no device {name}, only {}. For one that it may lack, write {name}*",
                units::list(present)
            );
        }
        devices::exclude(patterns);
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Input {
    /// Read a recording instead of tracing
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["duration", "buffer_size", "no_module"])]
    pub input: Option<PathBuf>,
}

#[derive(clap::Args, Clone, Copy)]
pub struct Limits {
    /// The most connections of each kind to follow at one time
    #[arg(long, value_name = "COUNT", default_value_t = Self::DEFAULT.max_connections,
          value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub max_connections: u32,

    /// The age at which work is stuck, if the user gave one.
    #[arg(skip)]
    pub older_than: Option<u64>,

    #[arg(skip = Self::DEFAULT.mode)]
    pub mode: Mode,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        max_connections: 10_000,
        older_than: None,
        mode: Mode::Events,
    };

    pub fn stall_after(&self) -> u64 {
        self.older_than.unwrap_or(Settings::DEFAULT_STALL_AFTER)
    }

    pub fn settings(&self) -> Settings {
        Settings {
            max_connections: self.max_connections as usize,
            stall_after: self.stall_after(),
            mode: self.mode,
        }
    }
}

/// The limits of the subcommands that look for stalls.
#[derive(clap::Args)]
pub struct Stalls {
    /// Work is stuck once it has been outstanding for this long [default: 2s]
    #[arg(long, value_name = "TIME", value_parser = parse_positive_time)]
    older_than: Option<u64>,

    #[command(flatten)]
    limits: Limits,
}

impl Stalls {
    pub fn limits(&self) -> Limits {
        Limits {
            older_than: self.older_than,
            mode: Mode::Health,
            ..self.limits
        }
    }
}

#[derive(clap::Args)]
pub struct Check {
    /// Exit with 0 if healthy, 3 if there are problems, and 4 if that is unknown
    #[arg(long)]
    check: bool,
}

impl Check {
    /// The exit status for `verdict`, once it has been `printed`. A reader that left early, as
    /// head(1) does, does not change it.
    pub fn status(
        &self,
        verdict: Verdict,
        printed: anyhow::Result<()>,
    ) -> anyhow::Result<ExitCode> {
        printed.or_else(|error| {
            if output::is_closed_pipe(&error) {
                Ok(())
            } else {
                Err(error)
            }
        })?;
        Ok(ExitCode::from(match verdict {
            Verdict::Problems if self.check => 3,
            Verdict::Unknown if self.check => 4,
            _ => 0,
        }))
    }
}

fn source_names() -> PossibleValuesParser {
    let value = |source: Source| PossibleValue::new(source.name).help(source.help);
    PossibleValuesParser::new(subsystems::sources().map(value))
}

#[derive(clap::Args)]
pub struct Only {
    /// Trace only these, to lower the cost on a busy host
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', value_parser = source_names())]
    only: Vec<String>,

    /// Keep an event for every stage of every request, at any rate, and not one record or sums
    #[arg(long)]
    full: bool,
}

impl Only {
    pub fn session(&self, live: &Live) -> anyhow::Result<Tracing> {
        let wanted = |source: &Source| {
            self.only.is_empty() || self.only.iter().any(|name| name == source.name)
        };
        let grain = if self.full { Grain::Full } else { Grain::Brief };
        Tracing::of(
            &Vec::from_iter(subsystems::sources().filter(wanted)),
            grain,
            live,
        )
    }
}

/// A number times the unit that follows it.
fn quantity(text: &str, unit: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let text = text.trim();
    let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, name) = text.split_at(digits.unwrap_or(text.len()));
    let value = (number.parse::<f64>().ok()? * unit(name.trim())? as f64).round();
    (value < i64::MAX as f64).then_some(value as u64)
}

/// Nanoseconds. A bare number is of seconds.
pub fn parse_time(text: &str) -> Result<u64, String> {
    let unit = |name: &str| match name {
        "ns" => Some(1),
        "us" | "µs" => Some(MICROSECOND),
        "ms" => Some(MILLISECOND),
        "" | "s" | "sec" | "secs" | "second" | "seconds" => Some(SECOND),
        "m" | "min" | "mins" | "minute" | "minutes" => Some(60 * SECOND),
        "h" | "hr" | "hour" | "hours" => Some(3600 * SECOND),
        "d" | "day" | "days" => Some(24 * 3600 * SECOND),
        _ => None,
    };
    let is_number = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let lowercase = text.trim().to_lowercase();
    let terms = lowercase
        .as_bytes()
        .chunk_by(|a, b| is_number(a) || !is_number(b));
    let terms = Vec::from_iter(terms.map(String::from_utf8_lossy));
    // 1h30 could be of minutes or of seconds.
    let is_clear = |term: &str| terms.len() == 1 || term.trim().parse::<f64>().is_err();
    let sum = terms.iter().try_fold(0i64, |sum, term| {
        sum.checked_add(quantity(term, unit).filter(|_| is_clear(term))? as i64)
    });
    let sum = sum.filter(|_| !terms.is_empty()).map(|sum| sum as u64);
    sum.ok_or("give a number and one of ns, us, ms, s, m, h and d, such as 1.5s or 1m30s".into())
}

pub fn parse_positive_time(text: &str) -> Result<u64, String> {
    Some(parse_time(text)?)
        .filter(|&ns| ns > 0)
        .ok_or("it must be above 0".into())
}

/// As [`parse_time`], where seconds would be a surprise.
pub fn parse_latency(text: &str) -> Result<u64, String> {
    match text.trim().parse::<f64>() {
        Ok(bare) if bare != 0.0 => Err(format!("give a unit, such as {text}us or {text}ms")),
        _ => parse_time(text),
    }
}

pub fn parse_size(text: &str) -> Result<u64, String> {
    let unit = |name: &str| {
        let name = name.to_lowercase();
        let prefix = name.trim_end_matches('b').trim_end_matches('i');
        let power = ["", "k", "m", "g", "t"].iter().position(|p| *p == prefix)?;
        Some(1 << (10 * power))
    };
    let size = quantity(text, unit).filter(|size| (16 << 10..=1 << 40).contains(size));
    size.ok_or("give a size from 16K to 1T, such as 64M".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_quantities_as_people_write_them() {
        assert_eq!(parse_time("1.5"), Ok(1500 * MILLISECOND));
        assert_eq!(parse_time(" 250 us"), Ok(250 * MICROSECOND));
        assert_eq!(parse_size("2MiB"), Ok(2 << 20));
        for (text, seconds) in [("1m30s", 90), ("1d", 86_400), ("1h 2 min", 3720), ("5S", 5)] {
            assert_eq!(parse_time(text), Ok(seconds * SECOND), "{text}");
        }
        for bad in [
            "",
            "-1",
            "1,5s",
            "1e9",
            "1h30",
            "1 2",
            "5 fortnights",
            "99999999999h",
        ] {
            assert!(parse_time(bad).is_err(), "{bad}");
        }
        assert!(parse_positive_time("0s").is_err());
        assert!(parse_latency("100").is_err());
        assert!(parse_size("100").is_err());
    }
}
