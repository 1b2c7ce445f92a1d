// SPDX-License-Identifier: GPL-2.0

//! What /proc and /sys say of this process. Nothing here allocates, as a call may have failed for
//! lack of memory.

use std::fmt;
use std::fs::File;
use std::io::{Cursor, Read, Write};

/// A longer line is cut.
const MAX_LINE: usize = 320;
/// `CAP_IPC_LOCK`, which lifts `RLIMIT_MEMLOCK`.
const IPC_LOCK: u32 = 14;
/// `PF_FORKNOEXEC`, among the flags of `/proc/self/stat`.
const FORKED: u32 = 0x40;

/// Calls `work` with the text that `parts` make. None if it is too long.
pub fn with_text<T>(parts: fmt::Arguments, work: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let mut made = Cursor::new([0; MAX_LINE]);
    made.write_fmt(parts).ok()?;
    work(text(made.get_ref(), made.position() as usize))
}

/// The first `length` bytes, as far as they are UTF-8.
pub fn text(bytes: &[u8], length: usize) -> &str {
    let mut chunks = bytes.get(..length).unwrap_or(bytes).utf8_chunks();
    chunks.next().map_or("", |chunk| chunk.valid())
}

/// The first answer that `look` gives for a line of the file.
pub fn find_line<T>(path: &str, mut look: impl FnMut(&str) -> Option<T>) -> Option<T> {
    let mut file = File::open(path).ok()?;
    let (mut block, mut line, mut length) = ([0; 1024], [0; MAX_LINE], 0);
    loop {
        let count = file.read(&mut block).ok().filter(|&count| count > 0)?;
        for &byte in block.iter().take(count) {
            if byte != b'\n' {
                line.get_mut(length).into_iter().for_each(|to| *to = byte);
                length += 1;
            } else if let Some(found) = look(text(&line, std::mem::take(&mut length))) {
                return Some(found);
            }
        }
    }
}

/// The number that follows `label` at the start of a line.
pub fn number(path: &str, label: &str, radix: u32) -> Option<u64> {
    find_line(path, |line| {
        let word = line.strip_prefix(label)?.split_whitespace().next()?;
        u64::from_str_radix(word, radix).ok()
    })
}

/// Whether the process has this capability where the kernel asks for it: in the first user
/// namespace, which alone maps every user.
fn is_capable(capability: u32) -> bool {
    let effective = number("/proc/self/status", "CapEff:", 16).unwrap_or(0);
    let maps_all = |line: &str| Some(line.split_whitespace().eq(["0", "0", "4294967295"]));
    (effective >> capability) & 1 != 0 && find_line("/proc/self/uid_map", maps_all).unwrap_or(true)
}

/// `RLIMIT_MEMLOCK` in bytes. None if it is unlimited, or the process is exempt.
pub fn memlock_limit() -> Option<u64> {
    number("/proc/self/limits", "Max locked memory", 10).filter(|_| !is_capable(IPC_LOCK))
}

/// Whether this process came from `fork` and has not called `exec`, or that cannot be told.
pub fn is_forked() -> bool {
    let flags = find_line("/proc/self/stat", |line| {
        let (_, after_name) = line.rsplit_once(')')?;
        after_name.split_whitespace().nth(6)?.parse::<u32>().ok()
    });
    flags.is_none_or(|flags| flags & FORKED != 0)
}

/// The bytes that count against that limit.
pub fn pinned() -> u64 {
    number("/proc/self/status", "VmPin:", 10).map_or(0, |kib| kib << 10)
}

/// The limit and the current number of `resource` on `device`, in the nearest cgroup that has
/// reached its limit.
pub fn full_cgroup(device: &str, resource: &str) -> Option<(u64, u64)> {
    let read = |directory: fmt::Arguments, file: &str| {
        let value = |line: &str| {
            let mut words = line.strip_prefix(device)?.strip_prefix(' ')?.split(' ');
            words.find_map(|word| word.strip_prefix(resource)?.strip_prefix('=')?.parse().ok())
        };
        with_text(format_args!("{directory}/{file}"), |path| {
            find_line(path, value)
        })
    };
    find_line("/proc/self/cgroup", |line| {
        let (mount, group) = match line.split_once(':')?.1.split_once(':')? {
            ("", group) => ("/sys/fs/cgroup", group),
            ("rdma", group) => ("/sys/fs/cgroup/rdma", group),
            _ => return None,
        };
        let mut groups = std::iter::successors(Some(group), |g| Some(g.rsplit_once('/')?.0));
        groups.find_map(|group| {
            let limit: u64 = read(format_args!("{mount}{group}"), "rdma.max")?;
            let current = read(format_args!("{mount}{group}"), "rdma.current")?;
            (current >= limit).then_some((limit, current))
        })
    })
}

/// A line of /proc/self/maps.
pub struct Mapping<'a> {
    pub start: u64,
    pub end: u64,
    /// Such as `rw-p`.
    pub rights: &'a str,
    /// Whether the file is on a block device.
    pub on_disk: bool,
    pub path: &'a str,
}

impl<'a> Mapping<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.split_whitespace();
        let (start, end) = words.next()?.split_once('-')?;
        Some(Self {
            start: u64::from_str_radix(start, 16).ok()?,
            end: u64::from_str_radix(end, 16).ok()?,
            rights: words.next()?,
            on_disk: !words.nth(1)?.starts_with("00:"),
            path: words.nth(1).unwrap_or(""),
        })
    }
}
