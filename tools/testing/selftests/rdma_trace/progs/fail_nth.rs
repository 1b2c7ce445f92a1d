// SPDX-License-Identifier: GPL-2.0

//! `fail_nth N FILE TEXT`: writes TEXT with the Nth allocation of that one call failing.
//!
//! Prints `injected` or `untouched`, then `ok` or the error.

use std::{env, fs::OpenOptions, io, os::unix::fs::FileExt};

fn main() -> io::Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    let [nth, path, text] = &args[..] else {
        return Err(io::Error::other("usage: fail_nth N FILE TEXT"));
    };
    let file = OpenOptions::new().write(true).open(path)?;
    let knob = OpenOptions::new()
        .read(true)
        .write(true)
        .open("/proc/thread-self/fail-nth")?;

    let mut left = [0; 16];
    knob.write_at(nth.as_bytes(), 0)?;
    let result = io::Write::write(&mut &file, text.as_bytes());
    // Reading the knob allocates nothing, and it reads 0 once the fault has been injected.
    knob.read_at(&mut left, 0)?;
    knob.write_at(b"0", 0)?;

    let fault = if left.starts_with(b"0") {
        "injected"
    } else {
        "untouched"
    };
    println!(
        "{fault} {}",
        result.map_or_else(|error| error.to_string(), |_| "ok".into())
    );
    Ok(())
}
