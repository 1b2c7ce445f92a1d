// SPDX-License-Identifier: GPL-2.0

//! Quantities and names, written for people.

pub const MICROSECOND: u64 = 1000;
pub const MILLISECOND: u64 = 1000 * MICROSECOND;
pub const SECOND: u64 = 1000 * MILLISECOND;

fn three_digits(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

pub fn duration(ns: u64) -> String {
    let of = |unit: u64, name| format!("{} {name}", three_digits(ns as f64 / unit as f64));
    match ns {
        0..MICROSECOND => format!("{ns} ns"),
        MICROSECOND..999_500 => of(MICROSECOND, "us"),
        999_500..999_500_000 => of(MILLISECOND, "ms"),
        _ if ns < 600 * SECOND => of(SECOND, "s"),
        _ if ns < 7200 * SECOND => of(60 * SECOND, "min"),
        _ => of(3600 * SECOND, "h"),
    }
}

/// `0.0123` as `1.2%`, with two digits however small it is.
pub fn percent(share: f64) -> String {
    let decimals = (-1.0 - share.log10().floor()).clamp(0.0, 10.0) as usize;
    format!("{:.decimals$}%", 100.0 * share)
}

pub fn bytes(count: u64) -> String {
    let power = count.max(1).ilog2() / 10;
    let value = count as f64 / (1u64 << (10 * power)) as f64;
    match ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power as usize] {
        "" => format!("{count} B"),
        prefix => format!("{} {prefix}B", three_digits(value)),
    }
}

/// `1234567` as `1,234,567`.
pub fn number(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// A number and its noun, which takes an "s" unless there is one.
pub fn count(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        number(count),
        if count == 1 { "" } else { "s" }
    )
}

/// A name from an event. Whoever shows it must still escape it.
pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(128)]).into()
}

/// The meaning of an error number of either sign.
pub(crate) fn errno(number: i64) -> String {
    let number = i32::try_from(number.unsigned_abs()).unwrap_or(i32::MAX);
    let text = std::io::Error::from_raw_os_error(number).to_string();
    text.replace("os error", "errno")
}

/// The first few of `names`, with commas between them and a count of the rest.
pub fn list(names: impl IntoIterator<Item = String>) -> String {
    let mut names = names.into_iter();
    let first = names.by_ref().take(5).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {} more", number(more as u64)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_moves_to_the_next_unit() {
        let written = [999, 1500, 99_990, 999_600, 2 * SECOND].map(duration);
        assert_eq!(
            written,
            ["999 ns", "1.50 us", "100 us", "1.00 ms", "2.00 s"]
        );
        assert_eq!(
            [0, 4096, u64::MAX].map(bytes),
            ["0 B", "4.00 KiB", "16.0 EiB"]
        );
        assert_eq!(
            [0.5, 0.0123, 0.000_15].map(percent),
            ["50%", "1.2%", "0.015%"]
        );
        assert_eq!(count(1_002_003, "MR"), "1,002,003 MRs");
    }
}
