// SPDX-License-Identifier: GPL-2.0

//! The timeline and the heat maps of the HTML page, as SVG. They share one time axis.

use super::markup::{escape, put};
use rdma_trace_analysis::units::{self, duration};
use rdma_trace_analysis::{Column, Finding, Kind, Mark, Report, Severity, Stretch, Timeline};

const WIDTH: f64 = 1100.0;
/// The plot's edges.
pub(super) const LEFT: f64 = 230.0;
const RIGHT: f64 = 1080.0;
const AXIS_HEIGHT: f64 = 22.0;
const LANE_HEIGHT: f64 = 26.0;
pub(super) const RATE_HEIGHT: f64 = 44.0;
/// The lanes for incidents alone stop at this count. Every finding has one.
const MAX_LANES: usize = 12;
const MAX_COLUMNS: u64 = 130;
pub(super) const SHADES: u32 = 6;

pub struct Charts<'a> {
    report: &'a Report,
    timeline: Timeline,
    /// Where the axis starts, on the wall clock.
    start: u64,
    span: u64,
}

/// A rectangle at `[x, y, width, height]`, with a tooltip.
pub(super) fn rectangle(svg: &mut String, class: &str, [x, y, width, height]: [f64; 4], tip: &str) {
    put!(
        svg,
        "<rect class='{class}' x='{x:.1}' y='{y:.1}' width='{width:.1}' "
    );
    put!(
        svg,
        "height='{height:.1}'><title>{}</title></rect>",
        escape(tip)
    );
}

pub(super) fn text(svg: &mut String, class: &str, [x, y]: [f64; 2], text: &str) {
    put!(
        svg,
        "<text class='{class}' x='{x:.1}' y='{y:.1}'>{}</text>",
        escape(text)
    );
}

/// Text that ends just left of the plot, with its middle cut out if it would not fit.
pub(super) fn side_label(svg: &mut String, class: &str, y: f64, label: &str) {
    let letters: Vec<_> = label.chars().collect();
    let shown = match letters.len() {
        0..=34 => label.into(),
        length => String::from_iter([&letters[..11], &['…'], &letters[length - 22..]].concat()),
    };
    text(svg, class, [LEFT - 10.0, y], &shown);
}

pub(super) fn rule(svg: &mut String, y: f64) {
    put!(svg, "<path class='grid' d='M{LEFT} {y:.1}H{RIGHT}'/>");
}

/// A round duration, without trailing zeros.
fn short(ns: u64) -> String {
    let text = duration(ns);
    let (number, unit) = text.split_once(' ').unwrap_or_default();
    format!("{} {unit}", number.parse::<f64>().unwrap_or_default())
}

impl<'a> Charts<'a> {
    /// The axis also covers the `others` that were recorded at the same time.
    pub fn new(report: &'a Report, timeline: &Timeline, others: &[Report]) -> Self {
        let period = |report: &Report| (report.wall(report.start), report.wall(report.end));
        let own = period(report);
        let periods = others
            .iter()
            .map(period)
            .filter(|other| other.0 <= own.1 && own.0 <= other.1);
        let (start, end) = periods.fold(own, |all, other| (all.0.min(other.0), all.1.max(other.1)));
        let (mut timeline, span) = (timeline.clone(), (end - start).max(1000));
        while span >> timeline.shift > MAX_COLUMNS {
            timeline.widen();
        }
        Self {
            report,
            timeline,
            start,
            span,
        }
    }

    fn x(&self, time: u64) -> f64 {
        self.after(self.report.wall(time).saturating_sub(self.start))
    }

    /// Where the time is that comes so long after the start.
    fn after(&self, elapsed: u64) -> f64 {
        LEFT + (RIGHT - LEFT) * elapsed.min(self.span) as f64 / self.span as f64
    }

    /// The left edge and the width of a stretch of the wall clock.
    pub(super) fn place(&self, (start, end): Stretch) -> [f64; 2] {
        let [left, right] = [start, end].map(|time| self.after(time.saturating_sub(self.start)));
        [left, (right - left - 0.8).max(0.8)]
    }

    /// Each column that has operations, with its left edge and its width.
    fn columns(&self, kind: Kind) -> impl Iterator<Item = (&Column, f64, f64)> {
        let origin = self.timeline.origin.unwrap_or(0);
        let edge = move |index: u64| self.x(origin.saturating_add(index << self.timeline.shift));
        let columns = self.timeline.columns(kind).iter().zip(0..);
        let columns = columns.filter(|(column, _)| column.ops() > 0);
        columns
            .map(move |(column, at)| (column, edge(at), (edge(at + 1) - edge(at) - 0.8).max(2.0)))
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> + '_ {
        self.timeline
            .kinds()
            .filter(|&kind| self.columns(kind).next().is_some())
    }

    /// Puts `body`, which is `height` high, over the time axis.
    pub(super) fn frame(&self, label: &str, height: f64, body: &str) -> String {
        let total = height + AXIS_HEIGHT;
        let mut svg =
            format!("<svg viewBox='0 0 {WIDTH} {total}' role='img' aria-label='{label}'>");
        let power = 10u64.pow((self.span / 8).ilog10());
        let steps = [1, 2, 5, 10].map(|times| times * power);
        let step = steps
            .into_iter()
            .find(|step| self.span / step <= 10)
            .unwrap_or(steps[3]);
        for tick in (0..=self.span / step).map(|index| index * step) {
            let x = self.after(tick);
            put!(svg, "<path class='grid' d='M{x:.1} 0V{height}'/>");
            let label = if tick == 0 { "0".into() } else { short(tick) };
            text(&mut svg, "tick", [x, total - 6.0], &label);
        }
        svg + body + "</svg>"
    }

    /// A lane of incidents for each connection with any, and the rate of each kind of operation.
    pub fn timeline(&self, findings: &[(usize, &Finding)]) -> String {
        let mut lanes: Vec<String> = Vec::new();
        let of_findings = findings
            .iter()
            .map(|(_, f)| (f.connection.label(), usize::MAX));
        let of_marks = self.timeline.marks.iter();
        for (name, limit) in of_findings.chain(of_marks.map(|m| (m.connection.clone(), MAX_LANES)))
        {
            if lanes.len() < limit && !lanes.contains(&name) {
                lanes.push(name);
            }
        }
        let (mut body, mut y) = (String::new(), 4.0);
        for lane in &lanes {
            side_label(&mut body, "name", y + 17.0, lane);
            rectangle(&mut body, "lane", [LEFT, y + 4.0, RIGHT - LEFT, 18.0], lane);
            let own = findings
                .iter()
                .filter(|(_, f)| f.connection.label() == *lane);
            own.clone()
                .for_each(|(_, f)| self.extent(&mut body, f, y + 4.0));
            let marks = self.timeline.marks.iter();
            let marks = marks.filter(|mark| mark.connection == *lane);
            marks.for_each(|mark| self.mark(&mut body, mark, y + 8.0));
            self.badges(&mut body, own.copied().collect(), y + 13.0);
            y += LANE_HEIGHT;
        }
        for kind in self.kinds() {
            y += RATE_HEIGHT;
            self.rate(&mut body, kind, y);
        }
        self.frame("Timeline", y + 2.0, &body)
    }

    /// A band from a finding's start to its end, behind the incidents.
    fn extent(&self, svg: &mut String, finding: &Finding, y: f64) {
        let end = if finding.active {
            self.report.end
        } else {
            finding.end
        };
        let left = self.x(finding.time);
        let place = [left, y, (self.x(end) - left).max(3.0), 18.0];
        let class = format!("extent {}", finding.severity.label());
        let when = crate::render::span(finding, self.report);
        rectangle(svg, &class, place, &format!("{when}: {}", finding.summary));
    }

    fn mark(&self, svg: &mut String, mark: &Mark, y: f64) {
        let left = self.x(mark.time);
        let width = (self.x(mark.time.saturating_add(mark.duration)) - left).max(3.0);
        let tip = format!(
            "{}: {}",
            crate::render::clock(mark.time, self.report.wall_offset),
            mark.text
        );
        let class = mark.severity.map_or("fine", Severity::label);
        rectangle(svg, class, [left, y, width, 10.0], &tip);
    }

    /// The findings' numbers, each just before its time. Those that would overlap move left.
    fn badges(&self, svg: &mut String, mut findings: Vec<(usize, &Finding)>, y: f64) {
        findings.sort_by_key(|(_, finding)| !finding.time);
        let mut x = f64::MAX;
        for (number, finding) in findings {
            x = (self.x(finding.time) - 11.0).max(LEFT + 9.0).min(x - 19.0);
            let (class, tip) = (finding.severity.label(), escape(&finding.summary));
            put!(svg, "<a href='#finding{number}'><title>{tip}</title>");
            put!(svg, "<circle class='{class}' cx='{x:.1}' cy='{y}' r='9'/>");
            text(svg, "badge", [x, y + 4.0], &number.to_string());
            *svg += "</a>";
        }
    }

    /// Bars that stand on the line at `floor`.
    fn rate(&self, svg: &mut String, kind: Kind, floor: f64) {
        let seconds = (1u64 << self.timeline.shift) as f64 / 1e9;
        let rate = |ops: u64| units::number((ops as f64 / seconds).ceil() as u64) + " a second";
        let peak = self.columns(kind).map(|(c, ..)| c.ops()).fold(1, u64::max);
        side_label(
            svg,
            "name",
            floor - 19.0,
            &format!("{} operations", kind.label()),
        );
        side_label(svg, "side", floor - 4.0, &format!("up to {}", rate(peak)));
        rule(svg, floor);
        for (column, x, width) in self.columns(kind) {
            let height = ((RATE_HEIGHT - 8.0) * column.ops() as f64 / peak as f64).max(1.5);
            rectangle(
                svg,
                "rate",
                [x, floor - height, width, height],
                &rate(column.ops()),
            );
        }
    }

    /// Operations by time and latency. The stronger a cell's colour, the more it holds.
    pub fn heat_map(&self, kind: Kind) -> String {
        let cells = || {
            self.columns(kind).flat_map(|(column, x, width)| {
                let used = column
                    .cells
                    .iter()
                    .enumerate()
                    .filter(|(_, &count)| count > 0);
                used.map(move |(row, &count)| (row, count, x, width))
            })
        };
        let low = cells()
            .map(|cell| cell.0)
            .min()
            .unwrap_or(0)
            .saturating_sub(1);
        let high = (cells().map(|cell| cell.0).fold(0, usize::max) + 2).max(low + 10);
        let max = cells().map(|cell| cell.1).fold(2, u64::max);
        let row_height = (130.0 / (high - low) as f64).clamp(4.0, 9.0).floor();
        let height = row_height * (high - low) as f64 + 8.0;
        let y = |row: f64| height - (row - low as f64) * row_height;

        let svg = &mut String::new();
        text(svg, "heading", [0.0, 20.0], kind.label());
        text(
            svg,
            "key",
            [0.0, 56.0],
            &format!("1 to {} in a cell", units::number(max)),
        );
        for shade in 0..SHADES {
            let place = [f64::from(shade) * 15.0, 32.0, 14.0, 9.0];
            rectangle(svg, &format!("h{shade}"), place, "on a logarithmic scale");
        }
        let multiples: &[u64] = if high - low > 24 { &[1] } else { &[1, 3] };
        for latency in (0..14).flat_map(|power| multiples.iter().map(move |n| n * 10u64.pow(power)))
        {
            let row = 2.0 * (latency as f64).log2();
            if (low as f64..=high as f64).contains(&row) {
                rule(svg, y(row));
                side_label(svg, "side", y(row) + 4.0, &short(latency));
            }
        }
        for (row, count, x, width) in cells() {
            let shade = ((count as f64).ln() / (max as f64).ln() * f64::from(SHADES - 1)).round();
            let [from, to] = [row, row + 1].map(|row| duration(Column::latency(row)));
            let tip = format!("{} of {from} to {to}", units::count(count, "operation"));
            let place = [x, y(row as f64 + 1.0), width, row_height - 0.6];
            rectangle(svg, &format!("h{shade}"), place, &tip);
        }
        self.frame("Latency heat map", height, svg)
    }
}
