// SPDX-License-Identifier: GPL-2.0

//! All that is asked of the kernel about RDMA devices: sysfs, and netlink's RDMA, ethtool, DCB and
//! devlink families.

pub use crate::ethernet::{Fec, Pause, Reporter};

use crate::files::{names_in, read_text};
use crate::netlink::{self, QpDump, Reading};
use crate::{ethernet, namespaces};
use rustix::time::{clock_gettime, ClockId};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Mutex;
use std::time::Duration;

/// How many nanoseconds lie between two searches of other network namespaces for devices.
const SEARCH_INTERVAL: u64 = 30_000_000_000;

/// A device, as netlink lists it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listed {
    pub index: u32,
    pub name: String,
    /// None if it is in this network namespace, which alone has it in sysfs.
    pub namespace: Option<PathBuf>,
}

#[derive(Default)]
pub struct Batch {
    pub qps: Vec<Reading>,
    pub is_last: bool,
    /// The kernel resumes a long dump by position, so it skips one queue pair for each that is
    /// destroyed between two replies.
    pub may_have_skipped: bool,
}

/// One pass over a device's queue pairs. On an adapter, each is a command to the firmware.
pub trait Dump: Send {
    /// Reads whole replies, until their number of queue pairs is `enough` or none is left.
    fn read(&mut self, enough: &mut dyn FnMut(usize) -> bool) -> io::Result<Batch>;
}

pub trait Kernel: Send + Sync {
    /// Nanoseconds since the boot.
    fn now(&self) -> u64;
    /// Starts work that may never end.
    fn spawn(&self, work: Box<dyn FnOnce() + Send>);

    fn read(&self, path: &str) -> io::Result<String>;
    /// The names in a directory, sorted.
    fn list(&self, path: &str) -> Vec<String>;
    /// The path without links, if it exists.
    fn resolve(&self, path: &str) -> Option<String>;

    /// With `searches`, it first looks for network namespaces that have devices of their own.
    fn devices(&self, searches: bool) -> io::Result<Vec<Listed>>;
    fn count_qps(&self, device: &Listed) -> io::Result<u64>;
    fn dump_qps(&self, device: &Listed) -> io::Result<Box<dyn Dump>>;
    /// The names of the processes that use it, by their ids.
    fn users(&self, device: &Listed) -> io::Result<BTreeMap<u32, String>>;

    /// Each of these is None if the interface's driver does not tell.
    fn pause(&self, interface: &str) -> Option<Pause>;
    fn pfc(&self, interface: &str) -> Option<Pause>;
    fn fec(&self, interface: &str) -> Option<Fec>;
    /// One of the health reporters of a device on a bus.
    fn health(&self, bus: &str, address: &str, reporter: &str) -> Option<Reporter>;
}

/// The running kernel.
#[derive(Default)]
pub struct Linux {
    /// The other network namespaces that have devices, and when they were found.
    namespaces: Mutex<(Vec<PathBuf>, u64)>,
}

fn time(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

/// The processor time that this thread has used.
pub(crate) fn thread_time() -> Duration {
    time(ClockId::ThreadCPUTime)
}

impl Kernel for Linux {
    fn now(&self) -> u64 {
        time(ClockId::Monotonic).as_nanos() as u64
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) {
        // What it was to do waits for the next thread.
        let _ = std::thread::Builder::new().spawn(work);
    }

    fn read(&self, path: &str) -> io::Result<String> {
        read_text(path)
    }

    fn list(&self, path: &str) -> Vec<String> {
        names_in(path)
    }

    fn resolve(&self, path: &str) -> Option<String> {
        std::fs::canonicalize(path)
            .ok()?
            .into_os_string()
            .into_string()
            .ok()
    }

    fn devices(&self, searches: bool) -> io::Result<Vec<Listed>> {
        let (paths, searched) = &mut *self.namespaces.lock().expect("its holder does not panic");
        if searches || self.now() >= *searched + SEARCH_INTERVAL {
            let others = (namespaces::are_shared() == Some(false)).then(namespaces::others);
            (*paths, *searched) = (others.unwrap_or_default(), self.now());
        }
        let mut all = netlink::devices(None)?;
        paths.retain(|path| {
            // A namespace ends with its last process.
            let own = netlink::devices(Some(path)).unwrap_or_default();
            all.extend_from_slice(&own);
            !own.is_empty()
        });
        Ok(all)
    }

    fn count_qps(&self, device: &Listed) -> io::Result<u64> {
        netlink::count_on(device, "qp")
    }

    fn dump_qps(&self, device: &Listed) -> io::Result<Box<dyn Dump>> {
        Ok(Box::new(QpDump::start(device)?))
    }

    fn users(&self, device: &Listed) -> io::Result<BTreeMap<u32, String>> {
        Ok(netlink::users(device)?
            .into_iter()
            .map(netlink::process_of)
            .collect())
    }

    fn pause(&self, interface: &str) -> Option<Pause> {
        ethernet::pause(interface)
    }

    fn pfc(&self, interface: &str) -> Option<Pause> {
        ethernet::pfc(interface)
    }

    fn fec(&self, interface: &str) -> Option<Fec> {
        ethernet::fec(interface)
    }

    fn health(&self, bus: &str, address: &str, reporter: &str) -> Option<Reporter> {
        ethernet::health(bus, address, reporter)
    }
}

/// A directory of sysfs.
#[derive(Clone)]
pub(crate) struct Directory<'a> {
    pub kernel: &'a dyn Kernel,
    pub path: String,
}

impl<'a> Directory<'a> {
    /// That of a member of a class, such as `net`.
    pub fn of(kernel: &'a dyn Kernel, class: &str, name: &str) -> Self {
        Self {
            kernel,
            path: format!("/sys/class/{class}/{name}"),
        }
    }

    pub fn join(&self, name: impl Display) -> Self {
        Self {
            path: format!("{}/{name}", self.path),
            ..*self
        }
    }

    pub fn read(&self, file: impl Display) -> io::Result<String> {
        let mut text = self.kernel.read(&self.join(file).path)?;
        text.truncate(text.trim_end().len());
        Ok(text)
    }

    pub fn text(&self, file: impl Display) -> Option<String> {
        self.read(file).ok()
    }

    /// The number that a file begins with.
    pub fn number<T: FromStr>(&self, file: impl Display) -> Option<T> {
        self.text(file)?.split(' ').next()?.parse().ok()
    }

    pub fn names(&self) -> Vec<String> {
        self.kernel.list(&self.path)
    }

    /// Where a link leads, if it exists.
    pub fn follow(&self, link: &str) -> Option<Self> {
        Some(Self {
            path: self.kernel.resolve(&self.join(link).path)?,
            ..*self
        })
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn parent(&self) -> Option<Self> {
        Some(Self {
            path: self.path.rsplit_once('/')?.0.into(),
            ..*self
        })
    }
}
