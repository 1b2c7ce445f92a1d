// SPDX-License-Identifier: GPL-2.0

//! What happened when, in a fixed amount of memory.

use super::connection::{Kind, Subject};
use serde::Serialize;

const MAX_COLUMNS: usize = 256;
const MAX_MARKS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    /// It leaves the verdict alone.
    Note,
}

impl Severity {
    pub fn label(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// One stretch of time for one kind of connection.
#[derive(Clone, Debug)]
pub struct Column {
    /// Operations by latency: see [`Column::latency`].
    pub cells: [u64; 96],
}

impl Column {
    const EMPTY: Self = Self { cells: [0; 96] };

    #[inline]
    fn cell(latency: u64) -> usize {
        let power = (latency | 2).ilog2();
        (2 * power as usize + ((latency >> (power - 1)) & 1) as usize).min(95)
    }

    /// The lowest latency of a cell. There are two cells for each power of two.
    pub fn latency(cell: usize) -> u64 {
        ((2 + cell as u64 % 2) << (cell / 2)) / 2
    }

    pub fn ops(&self) -> u64 {
        self.cells.iter().sum()
    }
}

/// Something worth pointing at.
#[derive(Clone, Debug, Serialize)]
pub struct Mark {
    #[serde(rename = "time_ns")]
    pub time: u64,
    #[serde(rename = "duration_ns")]
    pub duration: u64,
    pub connection: String,
    /// None if it is no trouble.
    pub severity: Option<Severity>,
    pub text: String,
}

/// One operation, from its start to its end.
#[derive(Clone, Debug)]
pub struct Span {
    pub time: u64,
    pub duration: u64,
    pub connection: String,
    pub name: String,
    pub bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Timeline {
    /// When the first column begins.
    pub origin: Option<u64>,
    /// A column is 2^shift nanoseconds wide. It doubles when the columns run out.
    pub shift: u32,
    columns: Vec<(Kind, Vec<Column>)>,
    pub marks: Vec<Mark>,
    /// The marks that came after `marks` was full.
    pub more_marks: u64,
    /// Set this to collect every operation, and empty it often.
    pub spans: Option<Vec<Span>>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            origin: None,
            shift: 16,
            columns: Default::default(),
            marks: Vec::new(),
            more_marks: 0,
            spans: None,
        }
    }
}

impl Timeline {
    pub fn columns(&self, kind: Kind) -> &[Column] {
        let found = self.columns.iter().find(|(known, _)| *known == kind);
        found.map_or(&[], |(_, columns)| columns)
    }

    /// The kinds of connection that had operations, in order.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> + '_ {
        self.columns.iter().map(|(kind, _)| *kind)
    }

    /// Doubles the width of the columns.
    pub fn widen(&mut self) {
        self.shift += 1;
        for (_, columns) in &mut self.columns {
            let join = |pair: &[Column]| Column {
                cells: std::array::from_fn(|cell| pair.iter().map(|c| c.cells[cell]).sum()),
            };
            *columns = columns.chunks(2).map(join).collect();
        }
    }

    /// This many operations ended well at the time `now`.
    #[inline]
    pub(crate) fn operations(&mut self, now: u64, connection: &Subject, latency: u64, count: u64) {
        // An operation that was held back for a sample may be older than the first that was told.
        let elapsed = now.saturating_sub(*self.origin.get_or_insert(now));
        while elapsed >> self.shift >= MAX_COLUMNS as u64 {
            self.widen();
        }
        let kind = connection.get().kind;
        let known = self.columns.iter().position(|(known, _)| *known == kind);
        let row = known.unwrap_or_else(|| {
            let row = self.columns.partition_point(|(known, _)| *known < kind);
            self.columns.insert(row, (kind, Vec::new()));
            row
        });
        let columns = &mut self.columns[row].1;
        let index = (elapsed >> self.shift) as usize;
        if index >= columns.len() {
            columns.resize(index + 1, Column::EMPTY);
        }
        let cell = &mut columns[index].cells[Column::cell(latency)];
        *cell = cell.saturating_add(count);
    }

    /// One operation ended well at the time `now`.
    #[inline]
    pub(crate) fn operation(
        &mut self,
        now: u64,
        connection: &Subject,
        latency: u64,
        bytes: u64,
        name: impl FnOnce() -> String,
    ) {
        self.operations(now, connection, latency, 1);
        if let Some(spans) = &mut self.spans {
            spans.push(Span {
                time: now.saturating_sub(latency),
                duration: latency,
                connection: connection.get().label(),
                name: name(),
                bytes,
            });
        }
    }

    /// Something that took `duration` ended at the time `now`.
    pub(crate) fn mark(
        &mut self,
        now: u64,
        duration: u64,
        connection: &Subject,
        severity: Option<Severity>,
        text: impl FnOnce() -> String,
    ) {
        if self.marks.len() >= MAX_MARKS {
            self.more_marks += 1;
            return;
        }
        self.marks.push(Mark {
            time: now.saturating_sub(duration),
            duration,
            connection: connection.get().label(),
            severity,
            text: text(),
        });
    }
}
