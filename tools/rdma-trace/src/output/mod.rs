// SPDX-License-Identifier: GPL-2.0

//! Standard output, standard error and the files that the command writes.

mod file;
mod stream;

pub use file::{create_directory, Destination};
pub use stream::Stream;

use crate::sys;
use serde::Serialize;
use std::borrow::Cow;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

static DEADLINE: AtomicU64 = AtomicU64::new(u64::MAX);

/// From this time on, as after an interrupt, a blocked standard output is not waited for.
pub fn set_deadline(time: u64) {
    DEADLINE.store(time, Relaxed);
}

/// Standard output, unbuffered.
pub fn stdout() -> io::Result<Stream> {
    let is_due = || sys::interrupted() || sys::now() >= DEADLINE.load(Relaxed);
    Stream::new(io::stdout(), is_due)
}

/// Escapes what could move the cursor, start a line or reorder text. Names come from outside.
pub fn clean(text: &str) -> Cow<'_, str> {
    let risky =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(risky) {
        return text.into();
    }
    let escape = |c: char| match c {
        _ if !risky(c) => c.to_string(),
        '\0'..='\x7f' => format!("\\x{:02x}", c as u32),
        _ => c.escape_unicode().to_string(),
    };
    text.chars().map(escape).collect()
}

/// Writes a line to standard error. If that is blocked, tracing goes on and the line is dropped.
pub fn warn(message: std::fmt::Arguments) {
    static STDERR: LazyLock<Option<Mutex<Stream>>> =
        LazyLock::new(|| Stream::new(io::stderr(), || true).ok().map(Mutex::new));
    let line = format!("rdma-trace: {}\n", clean(&message.to_string()));
    let _ = match STDERR.as_ref().and_then(|stream| stream.lock().ok()) {
        Some(mut stream) => stream
            .write_all(line.as_bytes())
            .and_then(|()| stream.flush()),
        // No descriptor was free, which may be what the message is about.
        None => io::stderr().write_all(line.as_bytes()),
    };
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Caution,
    Bad,
}

pub fn wants_colour() -> bool {
    io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Buffered standard output.
pub struct Out {
    pub writer: BufWriter<Stream>,
    pub json: bool,
    pub verbose: bool,
    colour: bool,
    /// Where sentences are wrapped. In a pipe they are not, unless COLUMNS is set.
    pub width: usize,
}

impl Out {
    pub fn new(json: bool) -> io::Result<Self> {
        let asked = std::env::var("COLUMNS").ok().and_then(|n| n.parse().ok());
        let width = sys::columns().or(asked);
        Ok(Self {
            writer: BufWriter::with_capacity(64 << 10, stdout()?),
            json,
            verbose: false,
            colour: wants_colour(),
            width: width.map_or(usize::MAX, |width| width.clamp(40, 110)),
        })
    }

    pub fn put(&mut self, tone: Tone, text: &str) -> io::Result<()> {
        let code = match tone {
            Tone::Strong if self.colour => "1",
            Tone::Faint if self.colour => "2",
            Tone::Good if self.colour => "1;32",
            Tone::Caution if self.colour => "1;33",
            Tone::Bad if self.colour => "1;31",
            _ => return self.writer.write_all(clean(text).as_bytes()),
        };
        write!(self.writer, "\x1b[{code}m{}\x1b[0m", clean(text))
    }

    pub fn line(&mut self, tone: Tone, text: &str) -> io::Result<()> {
        self.put(tone, text)?;
        self.end_line()
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        self.writer.write_all(b"\n")
    }

    /// Writes `label`, then `text` wrapped and hanging beside it.
    pub fn paragraph(&mut self, label: &str, tone: Tone, text: &str) -> io::Result<()> {
        self.put(Tone::Faint, label)?;
        let mut line = String::new();
        for word in text.split(' ') {
            if !line.is_empty() && label.len() + line.len() + word.len() >= self.width {
                self.line(tone, &std::mem::take(&mut line))?;
                self.put(Tone::Plain, &" ".repeat(label.len()))?;
            }
            line.extend([if line.is_empty() { "" } else { " " }, word]);
        }
        self.line(tone, &line)
    }

    /// Writes one JSON line: `type`, then the members of `value`.
    pub fn object(&mut self, kind: &str, value: impl Serialize) -> io::Result<()> {
        #[derive(Serialize)]
        struct Typed<'a, T> {
            r#type: &'a str,
            #[serde(flatten)]
            value: T,
        }
        serde_json::to_writer(
            &mut self.writer,
            &Typed {
                r#type: kind,
                value,
            },
        )?;
        self.end_line()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Shows on a terminal how much of a long file has been read.
pub struct Progress<F> {
    name: Option<String>,
    fraction: F,
    calls: u16,
    due: Instant,
    shown: bool,
}

impl<F: Fn() -> f64> Progress<F> {
    const PERIOD: Duration = Duration::from_millis(250);

    pub fn new(path: &Path, fraction: F) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self {
            name: io::stderr().is_terminal().then(|| clean(&name).into()),
            fraction,
            calls: 0,
            due: Instant::now() + Self::PERIOD,
            shown: false,
        }
    }

    #[inline]
    pub fn tick(&mut self) {
        self.calls = self.calls.wrapping_add(1);
        if let Some(name) = self
            .name
            .as_ref()
            .filter(|_| self.calls == 0 && Instant::now() > self.due)
        {
            // The cursor goes back, so that other output writes over this.
            let line = format!("\x1b[Kreading {name}: {:.0}%\r", (self.fraction)() * 100.0);
            let _ = io::stderr().write_all(line.as_bytes());
            (self.due, self.shown) = (Instant::now() + Self::PERIOD, true);
        }
    }
}

impl<F> Drop for Progress<F> {
    fn drop(&mut self) {
        if self.shown {
            let _ = io::stderr().write_all(b"\x1b[K");
        }
    }
}

/// Whether the error only means that nobody reads standard output any more.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    kind == Some(ErrorKind::BrokenPipe)
}
