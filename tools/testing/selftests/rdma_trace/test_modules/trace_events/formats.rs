// SPDX-License-Identifier: GPL-2.0

//! Formats that compute, choose and name, and those that once printed wrong text.

use core::net::SocketAddr;
use kernel::{
    bindings::{self, dev_t, dma_addr_t},
    bitmap::{Bitmap, BitmapVec},
    fmt,
    prelude::*,
    str::BStr,
    task::Pid,
};
use trace_events::{text, trace_events, Text};

const ADDRESS_BYTES: usize = 6;
const SECTOR_SHIFT: u32 = 9;

mod tables {
    trace_events::trace_events! {
        system rs_test;

        pub(super) enum Mark: u8 { No => "", Yes => "+", _ => "unknown" }
    }
}

trace_events! {
    system rs_test;

    use enum tables::Mark: u8;

    flags Mode: u32 { RDONLY = bindings::O_RDONLY, WRONLY = bindings::O_WRONLY, RDWR = bindings::O_RDWR }
    enum Broad: u16 { Small = 1, Large = 0x100 }
    flags Top: u64 { LOW = 1, HIGH = 1 << 63 }
    enum Built: u8 { #[cfg(not(CONFIG_RUST))] Without, #[cfg(CONFIG_RUST)] With, Last }
    flags Parts: u8 { #[cfg(not(CONFIG_RUST))] ABSENT = 1, #[cfg(CONFIG_RUST)] PRESENT = 2 }
    struct Range { kind: u8, start: u64, key: [u8; ADDRESS_BYTES] }

    event rs_test_labels: Labels { no: Mark, yes: Mark, other: u8, mode: Mode, zero: u8 }
        => "[{no}] [{yes}] {other:Mark} {mode} {zero:Mode} {zero:Broad} {low} {write} {top}",
           top = Top(yes),
           low = Mark(other & 1), write = if mode & Mode::WRONLY != 0 { "w" } else { "r" };
    event rs_test_constants: Constants {
        mac: [u8; ADDRESS_BYTES],
        #[fixed = bindings::TASK_COMM_LEN]
        comm: &BStr,
        bytes: u32,
        delta: i16,
    } => "{mac:mac}{bytes:#x} {comm} {sectors} {half} {last} {rw:c}",
         sectors = bytes >> SECTOR_SHIFT, half = delta / 2, last = mac[const { ADDRESS_BYTES - 1 }],
         rw = if delta < 0 { b'W' } else { b'R' };
    event rs_test_kernel_types: KernelTypes { dev: dev_t, pid: Pid, id: [u8; 16], tag: &[u8] }
        => "{dev} {dev:major},{dev:minor}\t{pid} {id:guid} {id:ipv6_full} {tag:hex_colon} {tag:hex_dash}";
    event rs_test_configured: Configured { built: Built, parts: Parts, dma: dma_addr_t, dev: dev_t }
        => "{built} {parts} {dma:#x} [{dev:5major}]";
    event rs_test_cuts: Cuts { #[max = 8] wide: &str, nul: &BStr };

    // Only the kernel can print the rest.
    event rs_test_struct: Struct { range: Range } => "{range} {range.key:mac} {end:#x}", end = range.start + 1;
    event rs_test_helper: Helper { name: &CStr, list: &[u64], mark: Mark, range: &Range, port: u16, peer: SocketAddr }
        => "{sum} {short} {port} {peer}",
           peer = text!("{peer} in {}", peer.len()),
           sum = text!("{name}: {} {}", Text::new(|out| sum(list.iter(), out)), matches!(mark, Some(Mark::Yes))),
           #[max = 8] short = text!("{}ééé", range.start),
           port = text!("{}", u16::from_be(port));
    event rs_test_lists: Lists { first: &Bitmap, second: &Bitmap } => "{first:bitlist} {second:bitlist} end";
    event rs_test_mask: Mask { bits: &Bitmap, #[max = 3000] filler: &CStr } => "{bits} {filler}";
}

fn sum(list: impl Iterator<Item = u64>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(out, "{}", list.sum::<u64>())
}

pub(crate) fn fire() -> Result {
    let key = [2, 0, 0, 0, 0, 0xfe];
    let range = Range {
        kind: 1,
        start: 4095,
        key,
    };
    let mut bits = BitmapVec::new(2048, GFP_KERNEL)?;
    (0..2048)
        .filter(|bit| bit % 3 != 2)
        .for_each(|bit| bits.set_bit(bit));

    rs_test_labels(|| Labels {
        no: Mark::No,
        yes: Mark::Yes,
        other: 7,
        mode: Mode::WRONLY,
        zero: 0,
    });
    rs_test_constants(|| Constants {
        mac: key,
        comm: BStr::from_bytes(b"padded\0\0\0\0\0\0\0\0\0\0"),
        bytes: 4096,
        delta: -7,
    });
    rs_test_kernel_types(|| KernelTypes {
        dev: (259 << 20) | 3,
        pid: -1,
        id: core::array::from_fn(|index| index as u8),
        tag: b"\x01\xab",
    });
    rs_test_configured(|| Configured {
        built: Built::from_raw(0).unwrap_or(Built::Last),
        parts: Parts::from_bits(3),
        dma: 1 << 40,
        dev: 259 << 20,
    });
    rs_test_cuts(|| Cuts {
        wide: "aa€€€",
        nul: BStr::from_bytes(b"a\0b"),
    });
    rs_test_struct(|| Struct { range });
    rs_test_helper(|| Helper {
        name: c"odd",
        list: &[1, 1 << 40],
        mark: Mark::Yes,
        range: &range,
        port: 80_u16.to_be(),
        peer: ([192, 0, 2, 1], 80).into(),
    });
    rs_test_lists(|| Lists {
        first: &bits,
        second: &bits,
    });
    rs_test_mask(|| Mask {
        bits: &bits,
        filler: c"end",
    });
    Ok(())
}
