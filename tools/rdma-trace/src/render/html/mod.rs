// SPDX-License-Identifier: GPL-2.0

//! One self-contained page. It fetches nothing, and needs its script only to sort the table.

mod chart;
mod jobs;
mod markup;
mod profile;
mod waits;

use super::incident::{self, Incident};
use super::{packets, CONNECTION_HEADINGS, MAX_HOSTS};
use chart::Charts;
use markup::{escape, put};
use rdma_trace_analysis::{inventory, units, Hang, Report, Timeline, Verdict};

const MAX_ROWS: usize = 1000;
const MAX_FINDINGS: usize = 200;

/// `unreadable` says why other recordings were left out.
pub fn page(
    reports: &[Report],
    timelines: &[Timeline],
    hang: Option<&Hang>,
    unreadable: &[String],
) -> String {
    let shown = super::shown(reports, MAX_HOSTS);
    let hosts: Vec<_> = reports
        .iter()
        .take(MAX_HOSTS)
        .map(|report| &*report.host)
        .collect();
    let mut page = format!(
        "<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'>\
         <meta name='viewport' content='width=device-width,initial-scale=1'>\
         <meta http-equiv='Content-Security-Policy' \
         content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\
         <title>rdma-trace: {}</title>\n<style>{}</style>\n\
         <main><header><p class='tool'>rdma-trace report</p>",
        escape(&hosts.join(", ")),
        include_str!("page.css")
    );
    if let Some(hang) = hang {
        put!(
            page,
            "<section><h3>A job waits for {}</h3>{}</section>",
            escape(&hang.culprit),
            waits::graph(hang)
        );
    }
    shown
        .iter()
        .for_each(|&index| headline(&mut page, &reports[index]));
    for caveat in super::others(reports, &shown).iter().chain(unreadable) {
        put!(page, "<p class='caveat'>{}</p>", escape(caveat));
    }
    page += "</header>";
    let on = |report: &Report| match reports.len() {
        1 => String::new(),
        _ => format!(" on {}", escape(&report.host)),
    };
    let [problems, notes] = incident::all(reports, true);
    let problems = Vec::from_iter((1..=MAX_FINDINGS).zip(&problems));
    problems
        .iter()
        .for_each(|&(number, own)| article(&mut page, number, own));
    let differences = inventory::differences(reports);
    let odd = list(
        "notes",
        inventory::sentences(&differences)
            .take(MAX_FINDINGS)
            .map(|own| escape(&own)),
    );
    if !odd.is_empty() {
        put!(
            page,
            "\n<section><h2>Hosts that differ from their like</h2>{odd}</section>"
        );
    }
    let notes = notes
        .iter()
        .flat_map(|own| [&own.root].into_iter().chain(&own.effects))
        .take(MAX_FINDINGS);
    let notes = list(
        "notes",
        notes.map(|note| {
            format!(
                "{} <span class='note'>{}</span>",
                escape(&note.brief()),
                note.span()
            )
        }),
    );
    if !notes.is_empty() {
        put!(page, "\n<section><h2>Notes</h2>{notes}</section>");
    }
    page += &jobs::section(reports);
    for (report, timeline) in shown
        .iter()
        .map(|&index| (&reports[index], &timelines[index]))
    {
        let number_of = |root| {
            Some(
                problems
                    .iter()
                    .find(|(_, own)| own.root.finding.id == root)?
                    .0,
            )
        };
        let own = report
            .findings
            .iter()
            .filter_map(|own| Some((number_of(own.caused_by.unwrap_or(own.id))?, own)));
        let own = Vec::from_iter(own);
        let charts = Charts::new(report, timeline, reports);
        let mut lanes = charts.timeline(&own);
        if timeline.more_marks > 0 {
            let later = units::count(timeline.more_marks, "later incident");
            put!(lanes, "<p class='note'>Not drawn: {later}.</p>");
        }
        let maps = charts.kinds().map(|kind| charts.heat_map(kind)).collect();
        let sections = [
            (
                "Where the time goes",
                profile::bars(report) + &joined(report),
            ),
            ("Timeline", lanes),
            ("Throughput", jobs::devices(&charts, report)),
            ("Latency", maps),
            ("Connections", connections(report)),
            ("Packets", packets(report)),
            ("Whose time it is", profile::tables(report)),
            ("Coverage", coverage(report)),
        ];
        for (title, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
            put!(
                page,
                "\n<section><h2>{title}{}</h2>{body}</section>",
                on(report)
            );
        }
    }
    put!(
        page,
        "</main>\n<script>{}</script></html>\n",
        include_str!("page.js")
    );
    page
}

fn headline(page: &mut String, report: &Report) {
    let (verdict, why) = super::verdict(report);
    let class = match report.findings.iter().map(|finding| finding.severity).min() {
        Some(severity) => severity.label(),
        None if report.verdict() == Verdict::Healthy => "fine",
        None => "warning",
    };
    put!(
        page,
        "<h1>{} <span class='verdict {class}'>{verdict}</span></h1>",
        escape(&report.host)
    );
    let (period, counts) = (super::period(report), report.coverage.line());
    put!(
        page,
        "<p class='note'>{} &middot; {}</p>",
        escape(&period),
        escape(&counts)
    );
    if let Some(line) = report.inventory.line() {
        put!(page, "<p class='note'>{}</p>", escape(&line));
    }
    if !why.is_empty() {
        put!(page, "<p>{why}</p>");
    }
    for caveat in &report.coverage.caveats {
        put!(page, "<p class='caveat'>{}</p>", escape(caveat));
    }
}

fn article(page: &mut String, number: usize, Incident { root, effects }: &Incident) {
    let finding = root.finding;
    put!(
        page,
        "\n<article id='finding{number}' class='finding' data-kind='{}'>\
         <span class='number {severity}'>{number}</span><h3>{} {}</h3>\
         <p class='note'>{severity} &middot; {} &middot; {} &middot; points at: <b>{}</b> &middot; {}</p>\
         <div class='details'>",
        finding.kind,
        escape(&finding.summary),
        escape(&root.elsewhere().unwrap_or_default()),
        escape(&root.title()),
        root.span(),
        escape(&finding.place),
        finding.reason,
        severity = finding.severity.label(),
    );
    let effects = Vec::from_iter(
        effects
            .iter()
            .take(MAX_FINDINGS)
            .map(|effect| effect.brief()),
    );
    for (heading, sentences) in [
        ("Waiting", &finding.victims.sentences(MAX_FINDINGS)),
        ("Check next", &finding.next),
        ("Effects", &effects),
        ("Evidence", &finding.evidence),
    ] {
        if !sentences.is_empty() {
            put!(
                page,
                "<div><h4>{heading}</h4>{}</div>",
                list("sentences", sentences.iter().map(|own| escape(own)))
            );
        }
    }
    *page += "</div></article>";
}

/// A list of items that are HTML. Empty if there are none.
fn list(class: &str, items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.collect();
    match items.is_empty() {
        true => String::new(),
        false => format!(
            "<ul class='{class}'><li>{}</li></ul>",
            items.join("</li><li>")
        ),
    }
}

/// What watched each subsystem. The caveats are beside the verdict, which they bear on.
fn coverage(report: &Report) -> String {
    list(
        "coverage",
        report.coverage.watchers().map(|text| escape(&text)),
    )
}

fn joined(report: &Report) -> String {
    let sentences = report.joined.iter().map(super::profile::joined);
    list("notes", sentences.map(|text| escape(&text)))
}

fn packets(report: &Report) -> String {
    let row = |tag: &str, cells: &[String]| {
        let cells = cells
            .iter()
            .map(|cell| format!("<{tag}>{}</{tag}>", escape(cell)));
        format!("\n<tr>{}</tr>", cells.collect::<String>())
    };
    let rows = report.packets.iter().take(MAX_ROWS);
    let rows: String = rows
        .map(|own| row("td", &packets::cells(own, false)))
        .collect();
    match packets::is_wanted(report) && !rows.is_empty() {
        true => format!(
            "<table>{}{rows}</table>",
            row("th", &packets::TOTALS.map(Into::into))
        ),
        false => String::new(),
    }
}

fn connections(report: &Report) -> String {
    if report.connections.is_empty() {
        return String::new();
    }
    let mut html = String::from("<table><thead><tr>");
    for heading in CONNECTION_HEADINGS {
        put!(html, "<th><button>{heading}</button></th>");
    }
    html += "</tr></thead><tbody>";
    for row in report.connections.iter().take(MAX_ROWS) {
        html += "\n<tr>";
        for ((text, value), heading) in super::connection_cells(row).iter().zip(CONNECTION_HEADINGS)
        {
            let class = if heading == "ERRORS" && *value > 0 {
                " class='bad'"
            } else {
                ""
            };
            put!(
                html,
                "<td data-value='{value}'{class}>{}</td>",
                escape(text)
            );
        }
        html += "</tr>";
    }
    html += "</tbody></table>";
    if let hidden @ 1.. = report.connections.len().saturating_sub(MAX_ROWS) {
        put!(
            html,
            "<p class='note'>And {} more: see --json.</p>",
            units::number(hidden as u64)
        );
    }
    for tail in super::tails(report) {
        put!(html, "<p class='note'>{}</p>", escape(&tail));
    }
    html
}
