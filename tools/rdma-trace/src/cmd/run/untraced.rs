// SPDX-License-Identifier: GPL-2.0

//! Learns which of a recorded program's processes use RDMA and run untraced.

use super::preload::Preload;
use rdma_trace_verbs::{ring, Untraced, UNTRACED_VARIABLE};
use rustix::fs::{mknodat, FileType, Mode, OFlags, CWD};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use tempfile::{Builder, NamedTempFile, TempDir};

/// What a pipe holds, so that one read ends at the end of a line.
const PIPE_BYTES: u64 = 64 << 10;
const MAX_CAVEATS: usize = 8;

/// A FIFO that any user can write to, as a program may change user, and that only the program's
/// processes know the name of.
struct Fifo {
    file: NamedTempFile<File>,
    _directory: TempDir,
}

impl Fifo {
    fn new(parent: &Path) -> io::Result<Self> {
        let directory = Builder::new().prefix("rdma-trace-").tempdir_in(parent)?;
        let file = Builder::new().rand_bytes(16).make_in(&directory, |path| {
            mknodat(CWD, path, FileType::Fifo, Mode::RUSR | Mode::WUSR, 0)?;
            let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
            Ok(File::from(rustix::fs::open(path, flags, Mode::empty())?))
        })?;
        fs::set_permissions(&file, Permissions::from_mode(0o666))?;
        fs::set_permissions(&directory, Permissions::from_mode(0o711))?;
        Ok(Self {
            file,
            _directory: directory,
        })
    }
}

pub struct UntracedProcesses {
    fifo: Option<Fifo>,
    caveats: BTreeSet<String>,
}

impl UntracedProcesses {
    /// Has the processes that `command` starts say if they cannot be traced.
    pub fn watch(command: &mut Command) -> Self {
        // `TMPDIR` may be closed to other users, or full.
        let places = ["/tmp".into(), std::env::temp_dir(), ring::DIRECTORY.into()];
        let mut watch = Self {
            fifo: places.iter().find_map(|place| Fifo::new(place).ok()),
            caveats: BTreeSet::new(),
        };
        let program = Path::new(command.get_program());
        if let Some(problem) = Preload::for_program(program.as_os_str()).problem {
            let name = program.file_name().unwrap_or_default().to_string_lossy();
            watch.add(&name, &problem);
        }
        let variable = OsStr::from_bytes(UNTRACED_VARIABLE.to_bytes());
        match &watch.fifo {
            Some(fifo) => drop(command.env(variable, fifo.file.path())),
            None => drop(watch.caveats.insert(
                "Processes that ran untraced may have been missed: no FIFO could be made in /tmp, \
                 TMPDIR or /dev/shm."
                    .into(),
            )),
        }
        watch
    }

    fn add(&mut self, name: &str, reason: &str) {
        if self.caveats.len() < MAX_CAVEATS {
            let name: String = name.chars().take(64).flat_map(char::escape_debug).collect();
            let caveat = format!("{name} ran untraced: {reason}.");
            self.caveats.insert(caveat);
        }
    }

    /// A sentence on each program that has run untraced so far.
    pub fn caveats(&mut self) -> impl Iterator<Item = String> + '_ {
        let mut lines = Vec::new();
        if let Some(fifo) = &self.fifo {
            // It ends in an error once the FIFO is empty.
            let _ = fifo.file.as_file().take(PIPE_BYTES).read_to_end(&mut lines);
        }
        let lines = String::from_utf8_lossy(&lines);
        for (name, reason) in lines.lines().filter_map(Untraced::parse) {
            self.add(name, reason);
        }
        self.caveats.iter().cloned()
    }
}
