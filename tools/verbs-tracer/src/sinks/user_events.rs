// SPDX-License-Identifier: GPL-2.0

//! The kernel's user_events: see Documentation/trace/user_events.rst in its source.

use super::record::{Record, FLAGS, MAX_FIELD_BYTES, NAME_MAX};
use crate::conditions::{descriptor, seccomp};
use crate::events::{Format, COUNT, FORMATS};
use crate::loss::Loss;
use crate::sys;
use crate::util::os;
use std::ffi::c_int;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU32};

const MOUNTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

/// The signal for I/O that marks the open file as the tracer's. It is the C library's own, so no
/// program uses it.
const MARK: c_int = 32;

/// The descriptor. The program may have closed it, and may have a file of its own at that number.
static FD: AtomicI32 = AtomicI32::new(-1);
/// The same while the number is above the program's limit, and so can be written to unchecked.
static UNCHECKED_FD: AtomicI32 = AtomicI32::new(-1);
static WRITE_INDEX: [AtomicU32; COUNT] = [const { AtomicU32::new(0) }; COUNT];

fn open(name: &str) -> io::Result<File> {
    // Truncating `dynamic_events` would remove everybody's events.
    let open = |mount| {
        OpenOptions::new()
            .append(true)
            .open(format!("{mount}/{name}"))
    };
    let [usual, old] = MOUNTS;
    open(usual).or_else(|error| open(old).map_err(|_| error))
}

/// The event's name in user_events, and in recordings.
pub fn name(format: &Format) -> String {
    format!("rdma_verbs_{}", format.name.to_string_lossy())
}

fn definition(format: &Format) -> String {
    let head = format!("{} __rel_loc char[] dev_name", name(format));
    format.fields.iter().fold(head, |text, field| {
        let sign = if field.signed { 's' } else { 'u' };
        let (bits, name) = (field.size * 8, field.name.to_string_lossy());
        format!("{text}; {sign}{bits} {name}")
    })
}

/// Registers the event `id` with bit `id` of `flags`, and returns its write index.
fn register(file: &File, flags: &'static AtomicU32, id: usize, text: &str) -> io::Result<u32> {
    let text = format!("{text}\0");
    let mut request = sys::user_reg {
        size: size_of::<sys::user_reg>() as u32,
        enable_bit: id as u8,
        enable_size: size_of::<AtomicU32>() as u8,
        enable_addr: flags.as_ptr() as u64,
        name_args: text.as_ptr() as u64,
        ..Default::default()
    };
    // SAFETY: `text` ends in a NUL. The kernel changes `flags`, which is static, atomically.
    match unsafe { sys::ioctl(file.as_raw_fd(), sys::RT_DIAG_IOCSREG, &mut request) } {
        0 => Ok(request.write_index),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Stops the kernel from updating `flags`, if it does.
fn unregister(file: &File, flags: &'static AtomicU32) {
    for id in 0..COUNT {
        let mut request = sys::user_unreg {
            size: size_of::<sys::user_unreg>() as u32,
            disable_bit: id as u8,
            disable_addr: flags.as_ptr() as u64,
            ..Default::default()
        };
        // SAFETY: The kernel reads `request`, and clears a bit of `flags` atomically.
        unsafe { sys::ioctl(file.as_raw_fd(), sys::RT_DIAG_IOCSUNREG, &mut request) };
    }
}

/// Keeps the `rdma_verbs_*` events defined, so that they can be enabled before a program starts.
///
/// The kernel removes them once no process has them registered and nothing has them enabled.
pub struct Registration {
    file: File,
    flags: &'static AtomicU32,
}

impl Registration {
    /// Defines the events for as long as the result lives.
    pub fn hold() -> io::Result<Self> {
        let held = Self {
            file: open("user_events_data")?,
            flags: Box::leak(Box::default()),
        };
        for (id, format) in FORMATS.iter().enumerate() {
            register(&held.file, held.flags, id, &definition(format))?;
        }
        Ok(held)
    }

    /// Whether this process may use user_events.
    pub fn available() -> io::Result<()> {
        open("user_events_data").map(drop)
    }

    /// Defines the events until [`Registration::remove`], or the next boot.
    pub fn persist() -> io::Result<()> {
        Self::available()?;
        let mut file = open("dynamic_events")?;
        let mut define = |f| file.write_all(format!("u:{}\n", definition(f)).as_bytes());
        FORMATS.iter().try_for_each(&mut define)
    }

    /// Undoes [`Registration::persist`], also that of a version whose events had other fields. It
    /// fails while an event is enabled or registered.
    pub fn remove() -> io::Result<()> {
        let file = open("user_events_data")?;
        for format in FORMATS {
            let name = format!("{}\0", name(format));
            // SAFETY: The kernel only reads `name`, which ends in a NUL.
            if unsafe { sys::ioctl(file.as_raw_fd(), sys::RT_DIAG_IOCSDEL, name.as_ptr()) } != 0 {
                let error = io::Error::last_os_error();
                if error.kind() != ErrorKind::NotFound {
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        unregister(&self.file, self.flags);
    }
}

/// The descriptor, if it is still the tracer's and may be used.
#[cold]
fn checked_fd() -> Option<RawFd> {
    let fd = Some(FD.load(Acquire)).filter(|&fd| fd >= 0 && !seccomp::is_filtered())?;
    // SAFETY: The command takes no argument, and changes nothing.
    (unsafe { sys::fcntl(fd, sys::F_GETSIG as c_int) } == MARK).then_some(fd)
}

/// Call this before the program changes its limit on open files, or sets a seccomp filter.
pub fn check_each_write() {
    UNCHECKED_FD.store(-1, Relaxed);
}

fn connect() -> Option<RawFd> {
    check_each_write();
    let file = descriptor::set_aside(open("user_events_data").ok()?);
    // SAFETY: The command takes an integer. No signal is sent, as the file lacks `O_ASYNC`.
    let is_marked = unsafe { sys::fcntl(file.as_raw_fd(), sys::F_SETSIG as c_int, MARK) } == 0;
    (is_marked && descriptor::is_aside(file.as_raw_fd())).then_some(())?;
    if FD.load(Relaxed) >= 0 {
        unregister(&file, &FLAGS);
    }
    for (id, (format, index)) in FORMATS.iter().zip(&WRITE_INDEX).enumerate() {
        match register(&file, &FLAGS, id, &definition(format)) {
            Ok(number) => index.store(number, Relaxed),
            Err(_) => Loss::Undefined.count(),
        }
    }
    FD.store(file.as_raw_fd(), Release);
    Some(file.into_raw_fd())
}

/// Registers the events, unless the descriptor is still open. Returns false if user_events cannot
/// be kept open. The caller holds a lock.
pub(super) fn start() -> bool {
    let fd = checked_fd().or_else(connect);
    let unchecked = fd.filter(|&fd| !descriptor::is_within_limit(fd));
    UNCHECKED_FD.store(unchecked.unwrap_or(-1), Release);
    fd.is_some()
}

/// Writes the index, the place of the name, the integer fields and the name. Returns false if the
/// event was lost.
#[inline(always)]
pub(super) fn write(id: usize, record: &Record) -> bool {
    let (name, len) = record.name;
    let unchecked = Some(UNCHECKED_FD.load(Acquire)).filter(|&fd| fd >= 0);
    let Some(fd) = unchecked.or_else(checked_fd) else {
        return !count_loss(id);
    };
    let index = WRITE_INDEX.get(id).map_or(0, |index| index.load(Relaxed));
    let place = (((len + 1) << 16) | record.fields.len()) as u32;

    let mut buffer = [0; 8 + MAX_FIELD_BYTES + NAME_MAX];
    let parts = [
        &index.to_ne_bytes(),
        &place.to_ne_bytes(),
        record.fields,
        name,
    ];
    let mut end = 0;
    for part in parts {
        if let Some(room) = buffer.get_mut(end..end + part.len()) {
            room.copy_from_slice(part);
        }
        end += part.len();
    }
    if let Some(bytes @ [.., _]) = buffer.get_mut(..end - NAME_MAX + len + 1) {
        bytes.last_mut().into_iter().for_each(|nul| *nul = 0);
        if let Err(error) = os::write(fd, bytes) {
            return !refused(id, &error);
        }
    }
    true
}

/// Returns whether a failed write has lost an event, and counts it if so.
#[cold]
fn refused(id: usize, error: &io::Error) -> bool {
    // EBADF from an open descriptor means that the event was disabled a moment ago.
    let is_disabled = error.raw_os_error() == Some(sys::EBADF as i32) && checked_fd().is_some();
    if !is_disabled {
        check_each_write();
    }
    !is_disabled && count_loss(id)
}

/// Counts a loss, and returns true, if the event is still wanted.
#[cold]
fn count_loss(id: usize) -> bool {
    let wanted = FLAGS.load(Relaxed) & (1 << id) != 0;
    if wanted {
        Loss::Write.count();
    }
    wanted
}
