// SPDX-License-Identifier: GPL-2.0

//! Draws the hosts of a job that hangs, and who waits on whom.

use super::markup::{escape, put};
use rdma_trace_analysis::{units, Hang};
use std::collections::{BTreeMap, HashMap};

const MAX_COLUMNS: u32 = 4;
const MAX_ROWS: usize = 8;
/// A box, and the step from one to the next.
const SIZE: (usize, usize) = (170, 40);
const STEP: (usize, usize) = (216, 52);

struct Host<'a> {
    name: &'a str,
    processes: Vec<&'a str>,
    /// The host that its process nearest to the fault waits on.
    waits_on: Option<&'a str>,
}

/// The hosts by their distance from the fault. The last column takes all that are further.
fn columns(hang: &Hang) -> Vec<Vec<Host<'_>>> {
    let (mut columns, mut places) = (BTreeMap::<_, Vec<Host>>::new(), HashMap::new());
    for wait in &hang.waits {
        let (column, row) = *places.entry(&wait.host).or_insert_with(|| {
            let column = wait.hops.min(MAX_COLUMNS - 1);
            let hosts = columns.entry(column).or_default();
            hosts.push(Host {
                name: &wait.host,
                processes: Vec::new(),
                waits_on: wait.on_host.as_deref(),
            });
            (column, hosts.len() - 1)
        });
        columns.entry(column).or_default()[row]
            .processes
            .push(&wait.process);
    }
    columns.into_values().collect()
}

fn node(svg: &mut String, (x, y): (usize, usize), class: &str, lines: [&str; 2]) {
    let [first, second] = lines.map(|line| match line.chars().count() {
        ..=25 => escape(line),
        _ => escape(&format!("{line:.24}…")),
    });
    put!(
        svg,
        "<g><title>{}</title><rect class='node {class}' x='{x}' y='{y}' width='{}' height='{}' rx='6'/>\
         <text class='heading' x='{left}' y='{}'>{first}</text><text x='{left}' y='{}'>{second}</text></g>",
        escape(&lines.join(": ")), SIZE.0, SIZE.1, y + 17, y + 32, left = x + 9
    );
}

pub fn graph(hang: &Hang) -> String {
    let (culprit, columns) = (&hang.culprit, columns(hang));
    let rows = columns
        .iter()
        .map(|hosts| hosts.len().min(MAX_ROWS))
        .fold(1, usize::max);
    let corner = |column: usize, row: usize, of: usize| {
        (1 + column * STEP.0, 1 + (2 * row + rows - of) * STEP.1 / 2)
    };
    let mut svg = format!(
        "<svg viewBox='0 0 1100 {}' role='img' aria-label='Who waits on whom'><marker id='arrow' viewBox='0 0 8 8' \
         refX='8' refY='4' markerWidth='7' markerHeight='7' orient='auto'><path class='note' d='M0 0L8 4L0 8z'/></marker>",
        rows * STEP.1 - 10
    );
    let fault = corner(0, 0, 1);
    let words = culprit.split_inclusive(' ').collect::<Vec<_>>();
    let half = words.iter().scan(0, |length, word| {
        Some(*length).inspect(|_| *length += word.len())
    });
    let half = half
        .take_while(|&length| 2 * length < culprit.len())
        .count();
    let (start, end) = (words[..half].concat(), words[half..].concat());
    node(&mut svg, fault, "error", [&start, &end]);
    let mut drawn = HashMap::new();
    // A process that is at fault has the first box.
    let skipped = usize::from(
        hang.waits
            .first()
            .is_some_and(|first| culprit.starts_with(&first.process)),
    );
    drawn.extend(
        hang.waits
            .iter()
            .take(skipped)
            .map(|first| (&*first.host, fault)),
    );
    for (column, hosts) in (1..).zip(&columns[skipped..]) {
        let shown = hosts.len().min(MAX_ROWS);
        for (row, host) in hosts.iter().take(shown).enumerate() {
            let (x, y) = corner(column, row, shown);
            if row + 1 == shown && hosts.len() > shown {
                let more = units::count((hosts.len() - row) as u64, "more host");
                node(&mut svg, (x, y), "lane", [&more, "that only wait"]);
                continue;
            }
            node(
                &mut svg,
                (x, y),
                "lane",
                [host.name, &host.processes.join(", ")],
            );
            drawn.insert(host.name, (x, y));
            let target = host
                .waits_on
                .map_or(Some(fault), |name| drawn.get(name).copied());
            if let Some((to_x, to_y)) = target.filter(|to| to.0 < x) {
                let (y, to_x, to_y) = (y + SIZE.1 / 2, to_x + SIZE.0, to_y + SIZE.1 / 2);
                put!(
                    svg,
                    "<path class='waits' d='M{x} {y}L{to_x} {to_y}' marker-end='url(#arrow)'/>"
                );
            }
        }
    }
    svg + "</svg><p class='note'>An arrow follows a connection on which nothing moves, towards the fault.</p>"
}
