// SPDX-License-Identifier: GPL-2.0

//! Size limits, checked at compile time for the worst case so that nothing fails at run time.

use crate::model::{Field, Kind, Print};
use proc_macro2::Span;
use syn::{Error, Ident, Result};

/// What a string, slice or bitmap may take unless it says `#[max = N]`.
pub(crate) const DEFAULT_BYTES: usize = 256;

/// A mask of 8192 processors, the most that any architecture can be configured for.
pub(crate) const CPUMASK_BYTES: usize = 1024;

/// Fits the smallest ring buffer page, and so perf's buffer and the 16 bits of a `__data_loc`.
const RECORD_BYTES: usize = 4000;

/// Fits a `struct trace_seq`, along with the columns that precede an event's text.
const LINE_BYTES: usize = 7800;

/// `impl Display` fields are formatted on the stack.
const STACK_BYTES: usize = 1024;

/// The kernel checks a format's arguments with a 64-bit mask.
const PRINT_ARGS: usize = 60;

/// The most that a field takes in the fixed part of the record, its alignment, and the most that
/// it takes after the fixed part. A slice or bitmap that is cut keeps one element over its limit.
fn footprint(kind: Kind) -> (usize, usize, usize) {
    match kind {
        Kind::Int(int) | Kind::Named { int, .. } => (int.max_size(), int.max_size(), 0),
        Kind::Bool => (1, 1, 0),
        Kind::Pointer => (8, 8, 0),
        Kind::Task => (4, 4, 0),
        Kind::Array { int, len } => (int.max_size() * len, int.max_size(), 0),
        Kind::FixedText { size, .. } => (size, 1, 0),
        Kind::Text { max, .. } => (4, 4, max + 1),
        Kind::Slice { int, max } => (4, 4, (max + 1) * int.max_size()),
        Kind::Bitmap { max } => (4, 4, max / 8 + 8),
        Kind::Cpumask => (4, 4, CPUMASK_BYTES),
        Kind::SockAddr => (4, 4, 28),
    }
}

pub(crate) fn check_record(class: &Ident, fields: &[Field]) -> Result<()> {
    let (mut fixed, mut dynamic) = (8_usize, 0);
    for field in fields {
        let (size, align, tail) = footprint(field.kind);
        fixed = fixed.next_multiple_of(align) + size;
        dynamic += tail;
    }
    let record = fixed.next_multiple_of(8) + dynamic;
    let stack: usize = fields
        .iter()
        .filter_map(|field| field.kind.formatted_max())
        .sum();

    let problem = if record > RECORD_BYTES {
        format!(
            "this record can take {record} bytes, and the limit is {RECORD_BYTES}: shorten its \
             arrays, or put a lower `#[max = N]` on its strings and slices"
        )
    } else if stack > STACK_BYTES {
        format!(
            "the `impl Display` fields take {stack} bytes of stack, and the limit is \
             {STACK_BYTES}: put a lower `#[max = N]` on them"
        )
    } else {
        return Ok(());
    };
    Err(Error::new(class.span(), problem))
}

pub(crate) fn check_print(span: Span, print: &Print) -> Result<()> {
    let problem = if print.longest > LINE_BYTES {
        format!(
            "this can print {} bytes, and the limit is {LINE_BYTES}: write a format with fewer \
             fields, or put a lower `#[max = N]` on them",
            print.longest
        )
    } else if print.args.len() > PRINT_ARGS {
        format!(
            "this prints {} values, and the limit is {PRINT_ARGS}: write a format with fewer",
            print.args.len()
        )
    } else {
        return Ok(());
    };
    Err(Error::new(span, problem))
}
