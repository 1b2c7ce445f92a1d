// SPDX-License-Identifier: GPL-2.0

//! What `top` shows, and its screen.

use super::jobs::{Curve, Job};
use super::{latency, packets, profile};
use crate::output::clean;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row, Sparkline, Table, TableState};
use ratatui::Frame;
use rdma_trace_analysis::units::{self, number};
use rdma_trace_analysis::{Connection, Finding, Part, Report, Severity, Traffic};
use serde::Serialize;
use std::collections::{HashMap, VecDeque};

/// The intervals that are remembered.
const HISTORY: usize = 120;
/// The most lines that a connection's name takes, and a finding.
const MAX_NAME_LINES: usize = 3;
const MAX_FINDING_LINES: usize = 3;

const MAX_PACKET_ROWS: usize = 200;
const PACKET_WIDTHS: [u16; 5] = [9, 9, 8, 6, 6];

pub const HEADINGS: [&str; 8] = [
    "CONNECTION",
    "OPS/S",
    "BYTES/S",
    "ERRORS",
    "IN FLIGHT",
    "P50",
    "P99",
    "MAX",
];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Sort {
    Rate,
    Bytes,
    Errors,
    InFlight,
    P50,
    P99,
    Max,
}

impl Sort {
    /// In the order of the columns after the first.
    pub const ALL: [Self; 7] = [
        Self::Rate,
        Self::Bytes,
        Self::Errors,
        Self::InFlight,
        Self::P50,
        Self::P99,
        Self::Max,
    ];
}

/// One connection in the latest interval.
#[derive(Clone, Default, Serialize)]
pub struct Activity {
    #[serde(flatten)]
    connection: Connection,
    time_ns: u64,
    ops_per_s: u64,
    bytes_per_s: u64,
    /// Since the start.
    errors: u64,
    in_flight: u64,
    p50_ns: Option<u64>,
    p99_ns: Option<u64>,
    max_ns: Option<u64>,
    /// The rate and the p99 in microseconds of each interval, the latest first.
    #[serde(skip)]
    history: VecDeque<[u32; 2]>,
    /// Where the time of its requests has gone: so far, and in the latest interval that had any.
    #[serde(skip)]
    shares: [Vec<Part>; 2],
}

impl Activity {
    pub fn cells(&self) -> [String; 8] {
        [
            self.connection.title(),
            number(self.ops_per_s),
            units::bytes(self.bytes_per_s),
            number(self.errors),
            number(self.in_flight),
            latency(self.p50_ns),
            latency(self.p99_ns),
            latency(self.max_ns),
        ]
    }

    fn key(&self, sort: Sort) -> u64 {
        match sort {
            Sort::Rate => self.ops_per_s,
            Sort::Bytes => self.bytes_per_s,
            Sort::Errors => self.errors,
            Sort::InFlight => self.in_flight,
            Sort::P50 => self.p50_ns.unwrap_or(0),
            Sort::P99 => self.p99_ns.unwrap_or(0),
            Sort::Max => self.max_ns.unwrap_or(0),
        }
    }

    fn series(&self, which: usize) -> impl Iterator<Item = u64> + Clone + '_ {
        self.history.iter().map(move |point| point[which].into())
    }
}

pub struct View {
    pub rows: Vec<Activity>,
    pub sort: Sort,
    pub paused: bool,
    /// The id of the selected connection. Until a key is pressed, the first is.
    selected: Option<u64>,
    table: TableState,
    colour: bool,
}

impl View {
    pub fn new(sort: Sort, colour: bool) -> Self {
        Self {
            rows: Vec::new(),
            sort,
            paused: false,
            selected: None,
            table: TableState::new(),
            colour,
        }
    }

    /// Takes each connection's traffic in the last `elapsed` nanoseconds, by id.
    pub fn update(&mut self, mut recent: HashMap<u64, Traffic>, elapsed: u64, report: &Report) {
        let old = self
            .rows
            .drain(..)
            .map(|row| (row.connection.id, (row.history, row.shares)));
        let mut histories: HashMap<_, _> = old.collect();
        let profiles = report.profiles.iter().map(|own| (own.connection.id, own));
        let profiles: HashMap<_, _> = profiles.collect();
        let rate = |count: u64| (count as f64 * 1e9 / elapsed.max(1) as f64).round() as u64;
        for row in &report.connections {
            let id = row.connection.id;
            let traffic = recent.remove(&id).unwrap_or_default();
            let latency = &traffic.latency;
            let (ops_per_s, p99_ns) = (
                rate(traffic.ops + traffic.receives),
                latency.percentile(99.0),
            );
            let (mut history, mut shares) = histories.remove(&id).unwrap_or_default();
            if let Some(profile) = profiles.get(&id) {
                let recent = profile::since(&profile.shares, &shares[0]);
                if recent.iter().any(|part| part.ns > 0) {
                    shares = [profile.shares.clone(), recent];
                }
            }
            history.truncate(HISTORY - 1);
            let point = [ops_per_s, p99_ns.unwrap_or(0).div_ceil(1000)];
            history.push_front(point.map(|value| value.try_into().unwrap_or(u32::MAX)));
            self.rows.push(Activity {
                connection: row.connection.clone(),
                time_ns: report.end,
                ops_per_s,
                bytes_per_s: rate(traffic.bytes),
                errors: row.errors,
                in_flight: row.waiting.as_ref().map_or(0, |waiting| waiting.count),
                p50_ns: latency.percentile(50.0),
                p99_ns,
                max_ns: (latency.count > 0).then_some(latency.max),
                history,
                shares,
            });
        }
        self.sort_by(self.sort);
    }

    pub fn sort_by(&mut self, sort: Sort) {
        self.sort = sort;
        self.rows.sort_by_key(|row| !row.key(sort));
    }

    fn position(&self) -> usize {
        let is = |id: &u64| self.rows.iter().position(|row| row.connection.id == *id);
        self.selected.as_ref().and_then(is).unwrap_or(0)
    }

    pub fn select(&mut self, step: isize) {
        let index = self.position().saturating_add_signed(step);
        let row = self.rows.get(index).or(self.rows.last());
        self.selected = row.map(|row| row.connection.id);
    }

    fn paint(&self, colour: Color) -> Style {
        Style {
            fg: self.colour.then_some(colour),
            ..Style::new()
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, report: &Report) {
        let Rect { width, height, .. } = frame.area();
        let findings = self.findings(report, width.into(), usize::from(height) * 2 / 5);
        let has_room = usize::from(height) >= 18 + findings.len() && !self.rows.is_empty();
        let split = self.split(width.into());
        let untraced = Self::packet_rows(report, width);
        let lines = untraced.iter().map(|(_, height)| height).sum::<u16>() + 1;
        let lines = match (untraced.is_empty(), self.rows.is_empty()) {
            (true, _) => Constraint::Length(0),
            (false, true) => Constraint::Fill(1),
            (false, false) => Constraint::Length(lines.min(height / 3)),
        };
        let room = usize::from(height).saturating_sub(12 + findings.len()) / 2;
        let curves = self.throughput(report, width.into(), room);
        let has_room = has_room && usize::from(height) >= 18 + findings.len() + curves.len();
        let [title, table, counted, drawn, shares, history, found, help] = Layout::vertical([
            Constraint::Length(2),
            if self.rows.is_empty() && !untraced.is_empty() {
                Constraint::Length(0)
            } else {
                Constraint::Min(3)
            },
            lines,
            Constraint::Length(curves.len() as u16),
            Constraint::Length(split.len() as u16),
            Constraint::Length(if has_room { 6 } else { 0 }),
            Constraint::Length(findings.len() as u16),
            Constraint::Length(1),
        ])
        .areas(frame.area());

        let counts = match report.coverage.is_complete() {
            true => Style::new().dim(),
            false => self.paint(Color::Yellow),
        };
        let mut spans = vec![
            " rdma-trace top ".bold().reversed(),
            format!(" {}  ", clean(&report.host)).bold(),
            format!("{:.8}  ", super::clock(report.end, report.wall_offset)).into(),
            Span::styled(report.coverage.line(), counts),
        ];
        spans.extend(self.paused.then(|| "  PAUSED".bold()));
        let caveat = report
            .coverage
            .caveats
            .first()
            .map(|text| Line::styled(clean(text), counts));
        let lines: Vec<_> = [Line::from(spans)].into_iter().chain(caveat).collect();
        frame.render_widget(Paragraph::new(lines), title);
        self.draw_table(frame, table);
        let widths = [Constraint::Fill(1)]
            .into_iter()
            .chain(PACKET_WIDTHS.map(Constraint::Length));
        let table = Table::new(untraced.into_iter().map(|(row, _)| row), widths);
        frame.render_widget(
            table.header(packet_row(packets::RATES.map(Into::into)).bold()),
            counted,
        );
        frame.render_widget(Paragraph::new(curves), drawn);
        frame.render_widget(Paragraph::new(split), shares);
        self.draw_history(frame, history);
        frame.render_widget(Paragraph::new(findings), found);
        let keys = [
            ("q", "quit, and print the findings"),
            ("↑↓", "select"),
            ("←→", "sort"),
            ("space", "pause"),
        ];
        let keys = keys
            .into_iter()
            .flat_map(|(key, does)| [key.bold(), format!(" {does}   ").dim()]);
        frame.render_widget(Line::from_iter(keys), help);
    }

    /// The devices and the untraced queue pairs, each with its height.
    fn packet_rows(report: &Report, width: u16) -> Vec<(Row<'static>, u16)> {
        let room = width.saturating_sub(PACKET_WIDTHS.iter().map(|width| width + 1).sum());
        let row = |row| {
            let mut cells = packets::cells(row, true);
            let name = wrap(&cells[0], room.into(), MAX_NAME_LINES);
            cells[0] = name.join("\n");
            (
                packet_row(cells).height(name.len() as u16),
                name.len() as u16,
            )
        };
        report
            .packets
            .iter()
            .take(MAX_PACKET_ROWS)
            .map(row)
            .collect()
    }

    /// At most `height` lines: the busiest devices and jobs, each with its rate now and over time.
    fn throughput(&self, report: &Report, width: usize, height: usize) -> Vec<Line<'static>> {
        let jobs = Job::all(std::slice::from_ref(report));
        let devices = report
            .rails
            .iter()
            .map(|rail| Curve::of_device(report, rail));
        let now = |curve: &Curve| {
            let latest = curve.points.last();
            latest
                .filter(|(slice, _)| report.wall(report.end) < 2 * slice.1 - slice.0)
                .map_or(0.0, |own| own.1)
        };
        let mut groups = [
            Vec::from_iter(devices),
            jobs.iter().map(Job::curve).collect(),
        ];
        let room = height.saturating_sub(1);
        let devices_room = room.saturating_sub(groups[1].len()).max(room / 2);
        for (group, most) in groups.iter_mut().zip([devices_room, room]) {
            group.retain(|curve| curve.points.iter().any(|own| own.1 > 0.0));
            group.sort_by(|a, b| now(b).total_cmp(&now(a)));
            group.truncate(most);
        }
        let line = |curve: &Curve| {
            let label = format!(
                "{:<28.28}{:>21} ",
                clean(&curve.name),
                curve.rate(now(curve))
            );
            let values = curve.points.iter().rev().map(|own| own.1.ceil() as u64);
            let bars = bars(values, width.saturating_sub(label.chars().count()).max(1));
            Line::from_iter([label.into(), Span::styled(bars, self.paint(Color::Cyan))])
        };
        let lines = Vec::from_iter(groups.iter().flatten().take(room).map(line));
        let title = Line::from_iter([
            "Throughput ".bold(),
            "─".repeat(width.saturating_sub(11)).dim(),
        ]);
        (!lines.is_empty())
            .then_some(title)
            .into_iter()
            .chain(lines)
            .collect()
    }

    /// Where the time goes on the selected connection, or else on the first that can tell.
    fn split(&self, width: usize) -> Vec<Line<'static>> {
        let mut rows = self.rows.get(self.position()).into_iter().chain(&self.rows);
        let text = rows.find(|row| !row.shares[1].is_empty()).map(|row| {
            format!(
                "{}: {}",
                row.connection.label(),
                profile::percentages(&row.shares[1])
            )
        });
        let lines = text.map(|text| wrap(&text, width, 2)).unwrap_or_default();
        lines.into_iter().map(Line::from).collect()
    }

    fn draw_table(&mut self, frame: &mut Frame, area: Rect) {
        if self.rows.is_empty() {
            return frame.render_widget("No RDMA traffic yet.".dim(), area);
        }
        // A narrow terminal loses the history first, then the bytes, the median and the maximum.
        let sorted = self.sort as usize + 1;
        let shown =
            |column: usize| column == sorted || area.width >= 100 || ![2, 5, 7].contains(&column);
        let spark = Some(area.width.saturating_sub(120).min(30)).filter(|&width| width >= 8);
        let cell = |column: usize, text: &str, style: Style| {
            let line = Line::styled(clean(text).into_owned(), style);
            Cell::from(if column == 0 {
                line
            } else {
                line.right_aligned()
            })
        };
        let columns = || (0..HEADINGS.len()).filter(|&column| shown(column));
        let widths = columns().skip(1).map(|column| match column {
            2 | 4 => 10,
            1 => 9,
            _ => 7,
        });
        let widths: Vec<u16> = widths.chain(spark).collect();
        // Each has a space before it, and the mark of the selection takes two.
        let taken = widths.iter().map(|width| width + 1).sum::<u16>() + 2;
        let name_width = usize::from(area.width.saturating_sub(taken));
        let heading = |column| match column == sorted {
            true => cell(
                column,
                &format!("▼{}", HEADINGS[column]),
                self.paint(Color::Cyan).bold(),
            ),
            false => cell(column, HEADINGS[column], Style::new().bold()),
        };
        let history = spark.map(|_| cell(1, "HISTORY", Style::new().bold()));
        let header = Row::new(columns().map(heading).chain(history));
        let position = self.position();
        let rows = self.rows.iter().enumerate().map(|(index, row)| {
            // The selected row is always in view, so one that is a screen away from it is not.
            if index.abs_diff(position) > area.height.into() {
                return Row::default().height(1);
            }
            let texts = row.cells();
            let style = |column| match column {
                3 if row.errors > 0 => self.paint(Color::Red).bold(),
                _ => Style::new(),
            };
            let bars = |width: u16| {
                cell(
                    1,
                    &bars(row.series(0), width.into()),
                    self.paint(Color::Cyan),
                )
            };
            let name = wrap(&texts[0], name_width, MAX_NAME_LINES);
            let height = name.len() as u16;
            let cells = columns().skip(1);
            let cells = cells.map(|column| cell(column, &texts[column], style(column)));
            let cells = [Cell::from(name.join("\n"))].into_iter().chain(cells);
            Row::new(cells.chain(spark.map(bars))).height(height)
        });
        let widths = widths.iter().copied().map(Constraint::Length);
        let table = Table::new(rows, [Constraint::Fill(1)].into_iter().chain(widths))
            .header(header)
            .highlight_symbol("▶ ");
        let table = table.row_highlight_style(Style::new().bold());
        self.table.select(Some(position));
        frame.render_stateful_widget(table, area, &mut self.table);
    }

    fn draw_history(&self, frame: &mut Frame, area: Rect) {
        let Some(row) = self.rows.get(self.position()) else {
            return;
        };
        let halves: [Rect; 2] = Layout::horizontal([Constraint::Fill(1); 2])
            .spacing(2)
            .areas(area);
        for (which, half) in halves.into_iter().enumerate() {
            let points: Vec<_> = row.series(which).take(half.width.into()).collect();
            let peak = points.iter().copied().fold(0, u64::max);
            let (title, colour) = match which {
                0 => (
                    format!("{}: up to {}/s ", clean(&row.connection.name), number(peak)),
                    Color::Cyan,
                ),
                _ => (
                    format!("p99: up to {} ", units::duration(peak * 1000)),
                    Color::Magenta,
                ),
            };
            let chart = Sparkline::default().data(points).style(self.paint(colour));
            let chart = chart.direction(ratatui::widgets::RenderDirection::RightToLeft);
            frame.render_widget(chart.block(rule(title)), half);
        }
    }

    fn finding(&self, finding: &Finding, report: &Report, width: usize) -> Vec<Line<'static>> {
        let style = match (finding.active, finding.severity) {
            (false, _) => Style::new(),
            (true, Severity::Error) => self.paint(Color::Red),
            (true, _) => self.paint(Color::Yellow),
        };
        let clock = super::clock(finding.time, report.wall_offset);
        let end = if finding.active {
            report.end
        } else {
            finding.end
        };
        let length = match end.saturating_sub(finding.time) {
            length if length < units::SECOND / 10 => String::new(),
            length => format!(" for {}", units::duration(length)),
        };
        let (name, summary) = (finding.connection.label(), &finding.summary);
        let effects = report
            .findings
            .iter()
            .filter(|own| own.caused_by == Some(finding.id));
        let effects = units::list(effects.map(|own| own.connection.label()));
        let effects = if effects.is_empty() {
            effects
        } else {
            format!(" It affects {effects}.")
        };
        let text = format!("{clock:.8}{length}, {name}: {summary}{effects}");
        let lines = wrap(&text, width, MAX_FINDING_LINES).into_iter();
        lines.map(|line| Line::styled(line, style)).collect()
    }

    /// About `height` lines: the incidents that go on now, and then those that are over, latest first.
    fn findings(&self, report: &Report, width: usize, height: usize) -> Vec<Line<'static>> {
        let (now, mut earlier): (Vec<_>, Vec<_>) = report.roots().partition(|root| {
            (report.findings.iter())
                .any(|own| own.active && own.caused_by.unwrap_or(own.id) == root.id)
        });
        earlier.sort_by_key(|finding| std::cmp::Reverse(finding.end));
        let mut lines = Vec::new();
        let groups = [
            ("Now", &now, earlier.len().min(1)),
            ("Earlier", &earlier, 0),
        ];
        for (title, findings, kept) in groups.into_iter().filter(|_| !report.findings.is_empty()) {
            let (mut body, mut shown) = (Vec::new(), 0);
            for finding in findings {
                let more = self.finding(finding, report, width);
                if lines.len() + 1 + body.len() + more.len() + kept > height {
                    break;
                }
                body.extend(more);
                shown += 1;
            }
            let count = match findings.len() {
                0 if title == "Earlier" => continue,
                0 => "no incident".into(),
                all if all == shown => units::count(all as u64, "incident"),
                all => format!("{}, {shown} shown", units::count(all as u64, "incident")),
            };
            let heading = format!("{title}: {count} ");
            let rule = "─".repeat(width.saturating_sub(heading.len()));
            lines.push(Line::from_iter([heading.bold(), rule.dim()]));
            lines.extend(body);
        }
        lines
    }
}

/// Outside text in at most `max_lines` lines, of which all but the first are indented. A line
/// ends after a space or a comma, so an address stays whole.
fn wrap(text: &str, width: usize, max_lines: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in clean(text).split_inclusive([' ', ',']) {
        let fits =
            |line: &str| Span::raw(line).width() + Span::raw(word.trim_end()).width() <= width;
        let is_full = lines.len() == max_lines;
        match lines.last_mut() {
            None => lines.push(word.into()),
            Some(line) if fits(line) || word == " " => *line += word,
            Some(line) if is_full => {
                *line = format!("{}…", line.trim_end());
                break;
            }
            Some(_) => lines.push(format!("{}{word}", if fits("  ") { "  " } else { "" })),
        }
    }
    lines
}

fn packet_row([name, numbers @ ..]: [String; 6]) -> Row<'static> {
    let numbers = numbers.map(|number| Cell::from(Line::from(number).right_aligned()));
    Row::new([Cell::from(name)].into_iter().chain(numbers))
}

fn rule(title: String) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(title.not_dim())
}

/// The latest values as one line of bars, which ends in the present.
fn bars(latest_first: impl Iterator<Item = u64> + Clone, width: usize) -> String {
    const BARS: [char; 8] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇'];
    let values = latest_first.take(width - 1);
    let peak = values.clone().fold(1, u64::max);
    let bars: Vec<_> = values
        .map(|value| BARS[(7.0 * value as f64 / peak as f64).ceil() as usize % 8])
        .collect();
    bars.iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{options::Limits, watch::Watch};
    use ratatui::{backend::TestBackend, Terminal};

    fn report() -> Report {
        report_on("faults")
    }

    fn report_on(name: &str) -> Report {
        let fixture = format!("{}/tests/recordings/{name}.dat", env!("CARGO_MANIFEST_DIR"));
        let mut watch = Watch::file(fixture.as_ref(), Limits::DEFAULT).unwrap();
        watch.advance().unwrap();
        watch.report()
    }

    fn screen(report: &Report, width: u16, height: u16) -> String {
        let mut view = View::new(Sort::Rate, false);
        view.update(HashMap::new(), 1, report);
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| view.draw(frame, report)).unwrap();
        terminal.backend().to_string()
    }

    #[test]
    fn a_long_table_is_whole_around_the_selected_row() {
        let mut report = report();
        let first = report.connections[0].clone();
        let row = |id| {
            let mut row = first.clone();
            (row.connection.id, row.connection.name) = (id, format!("row{id}."));
            row
        };
        report.connections = (0..500).map(row).collect();
        let mut view = View::new(Sort::Rate, false);
        view.update(HashMap::new(), 1, &report);
        let mut terminal = Terminal::new(TestBackend::new(200, 21)).unwrap();
        for (step, mut shown) in [(0, 0..20), (300, 281..301), (-200, 100..120)] {
            view.select(step);
            let drawn = terminal.draw(|frame| view.draw_table(frame, frame.area()));
            drawn.unwrap();
            let screen = terminal.backend().to_string();
            assert!(
                shown.all(|id| screen.contains(&format!("row{id}."))),
                "{screen}"
            );
        }
    }

    #[test]
    fn the_longest_address_fits_80_columns() {
        let (mut report, peer) = (report(), "2001:db8:aaaa:bbbb:cccc:dddd:eeee:ffff");
        let connection = &mut report.connections[0].connection;
        (connection.owner, connection.peer) = (Some("rpcrdma".into()), Some(peer.into()));
        let screen = screen(&report, 80, 24);
        assert!(screen.contains(peer), "{screen}");
    }

    #[test]
    fn an_untraced_job_and_where_the_time_goes_fit_80_columns() {
        for (name, words) in [
            (
                "ring-large/node2",
                ["device rxe2", "198.51.100.13)", "gets no answer"],
            ),
            (
                "nfs-one-slot",
                ["NFS 203.0.113.2", "this client's queues 9", "is slow"],
            ),
        ] {
            let screen = screen(&report_on(name), 80, 24);
            println!("{screen}");
            assert!(words.iter().all(|word| screen.contains(word)), "{screen}");
        }
    }

    #[test]
    fn what_holds_now_comes_before_what_is_over() {
        let mut report = report();
        report.findings.iter_mut().for_each(|f| f.active = false);
        assert!(screen(&report, 80, 24).contains("Now: no incident"));
        let last = report.findings.last_mut().unwrap();
        (last.active, last.summary) = (true, "It goes on.".into());
        let shown = screen(&report, 80, 24);
        let places = ["Now: 1 incident", "It goes on.", "Earlier: "].map(|text| shown.find(text));
        assert!(places[0].is_some() && places.is_sorted(), "{shown}");
        for (width, height) in [(1, 1), (20, 5), (300, 100)] {
            screen(&report, width, height);
        }
    }
}
