// SPDX-License-Identifier: GPL-2.0

//! Aligned columns.

use crate::output::{clean, Out, Tone};
use std::io;

pub struct Table {
    /// A `<` or a `>` for each column: the side that it is aligned to.
    alignment: &'static str,
    rows: Vec<(Tone, Vec<String>)>,
}

impl Table {
    pub fn new(alignment: &'static str, headings: &[&str]) -> Self {
        let headings = headings.iter().map(|&heading| heading.into()).collect();
        let rows = vec![(Tone::Faint, headings)];
        Self { alignment, rows }
    }

    pub fn row(&mut self, tone: Tone, cells: impl IntoIterator<Item = String>) {
        let cells = cells.into_iter().map(|cell| clean(&cell).into());
        self.rows.push((tone, cells.collect()));
    }

    /// Writes the table and an empty line, unless it has no rows.
    pub fn write(&self, out: &mut Out) -> io::Result<()> {
        if self.rows.len() == 1 {
            return Ok(());
        }
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|(_, cells)| cells.get(column));
            cells
                .map(|cell| cell.chars().count().min(200))
                .fold(0, usize::max)
        };
        let widths: Vec<_> = (0..self.alignment.len()).map(width).collect();
        for (tone, cells) in &self.rows {
            let mut line = String::new();
            for ((cell, &width), side) in cells.iter().zip(&widths).zip(self.alignment.chars()) {
                line += &match side {
                    '<' => format!("{cell:<width$}  "),
                    _ => format!("{cell:>width$}  "),
                };
            }
            out.line(*tone, line.trim_end())?;
        }
        out.end_line()
    }
}
