// SPDX-License-Identifier: GPL-2.0

//! A part of a recording, between two times as a report prints them.

use crate::render;
use anyhow::{ensure, Result};
use rdma_trace_analysis::units::SECOND;
use std::ops::RangeInclusive;

const DAY: u64 = 24 * 3600 * SECOND;

#[derive(clap::Args)]
#[command(next_help_heading = "A part of a recording")]
pub struct Span {
    /// Only events from this time on, as report prints it, such as 14:02:31.5
    #[arg(long, value_name = "TIME", requires = "input", value_parser = parse)]
    from: Option<Time>,

    /// Only events up to this time
    #[arg(long, value_name = "TIME", requires = "input", value_parser = parse)]
    to: Option<Time>,
}

/// Each has its nanoseconds, and those of its last digit.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Time {
    OfDay(u64, u64),
    /// The clock of a recording that does not know the time of day, and of `time_ns` in JSON.
    SinceBoot(u64, u64),
}

fn parse(text: &str) -> Result<Time, &'static str> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    let time = || {
        let unit = 10u64.pow(9u32.checked_sub(fraction.len() as u32)?);
        let nanos = format!("0{fraction}").parse::<u64>().ok()? * unit;
        let parts = whole
            .split(':')
            .map(|part| part.parse::<u32>().ok().map(u64::from));
        Some(match parts.collect::<Option<Vec<_>>>()?[..] {
            [seconds] => Time::SinceBoot(seconds * SECOND + nanos, unit),
            [hours @ ..24, minutes @ ..60] if fraction.is_empty() => {
                Time::OfDay((hours * 60 + minutes) * 60 * SECOND, 60 * SECOND)
            }
            [hours @ ..24, minutes @ ..60, seconds @ ..60] => Time::OfDay(
                ((hours * 60 + minutes) * 60 + seconds) * SECOND + nanos,
                unit,
            ),
            _ => return None,
        })
    };
    time().ok_or("give a time as report prints it, such as 14:02:31 or 14:02:31.520000")
}

/// What to add to the times of a recording, from about `time` on, to get the local time of day.
pub fn time_of_day_offset(time: u64, wall_offset: Option<u64>) -> Option<u64> {
    let Ok(Time::OfDay(of_day, _)) = parse(&render::clock(time, wall_offset)) else {
        return None;
    };
    let below_micros = time.wrapping_add(wall_offset?) % 1000;
    Some((of_day + below_micros + DAY - time % DAY) % DAY)
}

impl Span {
    /// The times that it means in a recording that begins at `start`. `--to 14:02` includes all of
    /// that minute.
    pub fn resolve(&self, start: u64, offset: Option<u64>) -> Result<RangeInclusive<u64>> {
        let resolve = |time| match time {
            Time::SinceBoot(time, unit) => Ok((time, time + unit - 1)),
            Time::OfDay(time, unit) => {
                ensure!(
                    offset.is_some(),
                    "the recording does not know the time of day: give seconds, as report prints them"
                );
                // A time up to 12 hours before the start is meant as that, and not as the next day's.
                let first = (start % DAY + offset.unwrap_or(0)) % DAY;
                let later = start.saturating_add((time + DAY + DAY / 2 - first) % DAY);
                Ok((
                    later.saturating_sub(DAY / 2),
                    later.saturating_add(unit - 1).saturating_sub(DAY / 2),
                ))
            }
        };
        let (from, to) = (
            self.from.map(resolve).transpose()?,
            self.to.map(resolve).transpose()?,
        );
        let span = from.map_or(0, |from| from.0)..=to.map_or(u64::MAX, |to| to.1);
        ensure!(!span.is_empty(), "--to is earlier than --from");
        Ok(span)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_may_cross_midnight_and_may_begin_before_the_recording() {
        let (start, ten_to_midnight) = (3600 * SECOND, DAY - 600 * SECOND);
        let seconds = |from, to| {
            let (from, to) = (parse(from).ok(), parse(to).ok());
            let span = Span { from, to }.resolve(start, Some(ten_to_midnight - start));
            span.ok()
                .map(|span| (span.start() / SECOND, span.end() / SECOND))
        };
        assert_eq!(seconds("23:55", " 0:05 "), Some((3900, 4559)));
        assert_eq!(seconds("23:49:58.5", "3700"), Some((3598, 3700)));
        assert_eq!(seconds("00:05", "23:55"), None);
        for wrong in [
            "",
            "24:00",
            "1:2:3:4",
            "12:30.5",
            "1.0123456789",
            "-1",
            "5s",
        ] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
