// SPDX-License-Identifier: GPL-2.0

//! Records whatever bytes it is given, in a record full of holes. `progs/event_values.rs` checks it.

use kernel::{
    bitmap::{Bitmap, BitmapVec},
    fmt::{self, Display},
    prelude::*,
    str::BStr,
};
use trace_events::{trace_events, Text};

trace_events! {
    system rs_test;

    event rs_test_values: Values {
        first: u8,
        len: u64,
        #[fixed = 7]
        fixed: &BStr,
        #[max = 300]
        text: &BStr,
        odd: bool,
        #[max = 9]
        #[rel]
        words: &[u32],
        #[max = 40]
        made: impl Display,
        #[max = 128]
        bits: &Bitmap,
        #[max = 21]
        bytes: &[u8],
        last: u8,
    } => "{first} {len} {fixed} {text} {odd} {words} {made} {bits} {bytes:hex_str} {last}";
}

pub(crate) fn fire(input: &[u8]) -> Result {
    // A write cannot be empty, so its first byte is not part of the value.
    let (&first, bytes) = input.split_first().ok_or(EINVAL)?;
    let (mut words, mut bits) = (KVVec::new(), BitmapVec::new(bytes.len(), GFP_KERNEL)?);
    for (index, &byte) in bytes.iter().enumerate() {
        words.push(u32::from(byte) * 0x0101_0101, GFP_KERNEL)?;
        if byte % 2 == 1 {
            bits.set_bit(index);
        }
    }
    let made =
        |out: &mut fmt::Formatter<'_>| bytes.iter().try_for_each(|byte| write!(out, "{byte}"));

    rs_test_values(|| Values {
        first,
        len: bytes.len() as u64,
        fixed: BStr::from_bytes(bytes),
        text: BStr::from_bytes(bytes),
        odd: bytes.len() % 2 == 1,
        words: &words,
        made: Text::new(made),
        bits: &bits,
        bytes,
        last: !first,
    });
    Ok(())
}
