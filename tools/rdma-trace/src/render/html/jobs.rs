// SPDX-License-Identifier: GPL-2.0

//! Draws throughput over time, and a job's ranks against time.

use super::chart::{rectangle, rule, side_label, Charts, RATE_HEIGHT, SHADES};
use super::markup::{escape, put};
use crate::render::jobs::{during, shares, Curve, Job, SHARES};
use rdma_trace_analysis::{units, Doings, Report, Timeline};

const MAX_JOBS: usize = 8;
const MAX_DEVICES: usize = 16;
/// The rows of a map. In a larger job they are those of the busiest ranks, and some of the others.
const MAX_RANKS: usize = 32;
const ROW_HEIGHT: f64 = 16.0;

/// Bars that stand on the line at `floor`.
fn bars(svg: &mut String, charts: &Charts, curve: &Curve, floor: f64) {
    let peak = curve.points.iter().map(|own| own.1).fold(1.0, f64::max);
    side_label(svg, "name", floor - 19.0, &curve.name);
    side_label(
        svg,
        "side",
        floor - 4.0,
        &format!("up to {}", curve.rate(peak)),
    );
    rule(svg, floor);
    for &(stretch, value) in curve.points.iter().filter(|own| own.1 > 0.0) {
        let ([x, width], height) = (
            charts.place(stretch),
            ((RATE_HEIGHT - 8.0) * value / peak).max(1.5),
        );
        rectangle(
            svg,
            "rate",
            [x, floor - height, width, height],
            &curve.rate(value),
        );
    }
}

pub fn devices(charts: &Charts, report: &Report) -> String {
    let (mut body, mut y) = (String::new(), 0.0);
    for rail in report.rails.iter().take(MAX_DEVICES) {
        y += RATE_HEIGHT;
        bars(&mut body, charts, &Curve::of_device(report, rail), y);
    }
    match body.is_empty() {
        true => body,
        false => charts.frame("Throughput of the devices", y + 2.0, &body),
    }
}

/// The share of its time in which the others may be waiting for a rank.
fn busy(own: &Doings) -> f64 {
    let held = own.throttled.max(own.blocked);
    own.split
        .map_or(own.queued.max(held), |split| split.own().max(held))
}

fn chart(job: &Job, curve: &Curve, reports: &[Report]) -> String {
    let charts = Charts::new(job.ranks[0].0, &Timeline::default(), reports);
    let (mut body, mut y, slices) = (String::new(), RATE_HEIGHT + 10.0, job.slices());
    bars(&mut body, &charts, curve, RATE_HEIGHT);
    let busy_of = Vec::from_iter(job.ranks.iter().map(|(_, rank)| busy(&rank.overall())));
    let mut rows = Vec::from_iter(0..job.ranks.len());
    rows.sort_by(|&a, &b| busy_of[b].total_cmp(&busy_of[a]));
    let mut others = rows.split_off(rows.len().min(MAX_RANKS / 2));
    others.sort_unstable();
    rows.extend(
        others
            .iter()
            .step_by(others.len().div_ceil(MAX_RANKS / 2).max(1)),
    );
    rows.sort_unstable();
    for own @ (report, rank) in rows.iter().map(|&row| job.ranks[row]) {
        let name = rank
            .number()
            .map_or(rank.process.name.clone(), |own| format!("rank {own}"));
        side_label(
            &mut body,
            "name",
            y + 11.0,
            &format!("{name} on {}", report.host),
        );
        for (&slice, doings) in slices
            .iter()
            .filter_map(|slice| Some((slice, during(own, *slice)?)))
        {
            let parts = SHARES.iter().zip(shares(&doings));
            let parts = parts
                .filter_map(|(name, share)| Some(format!("{} {}", name.to_lowercase(), share?)));
            let tip = format!("{}: {}", rank.name(), Vec::from_iter(parts).join(", "));
            let ([x, width], shade) = (
                charts.place(slice),
                (busy(&doings) * f64::from(SHADES)) as u32,
            );
            let class = format!("h{}", shade.min(SHADES - 1));
            rectangle(&mut body, &class, [x, y, width, ROW_HEIGHT - 1.0], &tip);
        }
        y += ROW_HEIGHT;
    }
    let mut html = charts.frame("Ranks against time", y + 2.0, &body);
    if let hidden @ 1.. = job.ranks.len() - rows.len() {
        put!(
            html,
            "<p class='note'>Not drawn: {}.</p>",
            escape(&units::count(hidden as u64, "less busy rank"))
        );
    }
    html
}

/// A section with the largest jobs of all hosts. Empty if there are none.
pub fn section(reports: &[Report]) -> String {
    let jobs = Job::all(reports)
        .into_iter()
        .map(|job| (job.curve(), job))
        .filter(|(curve, _)| !curve.points.is_empty());
    let charts = String::from_iter(
        jobs.take(MAX_JOBS)
            .map(|(curve, job)| chart(&job, &curve, reports)),
    );
    match charts.is_empty() {
        true => charts,
        false => format!(
            "\n<section><h2>Jobs</h2>{charts}<p class='note'>The stronger a cell's colour, the more of that time \
             the rank computed or was held up. The weaker ones wait for it.</p></section>"
        ),
    }
}
