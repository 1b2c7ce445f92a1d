// SPDX-License-Identifier: GPL-2.0

//! Why a program finds no device, or cannot open one. These failures never reach the kernel.

use super::codes::{Call, Reason};
use super::failure::{Cause, Outcome, NONE};
use crate::conditions;
use crate::sinks::{self, Device};
use crate::sys::*;
use crate::util::os::{self, Errno};
use crate::util::procfs::with_text;
use std::ffi::{c_char, c_int};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

type Name = [c_char; IBV_SYSFS_NAME_MAX as usize];

const NODES: &str = "/dev/infiniband";
const DEVICES: &str = "/sys/class/infiniband";
const UVERBS: &str = "/sys/class/infiniband_verbs";
/// The most devices that are reported as left out of one list.
const MAX_LEFT_OUT: usize = 16;

pub const NO_DEVICE: Device = Device(&[0; IBV_SYSFS_NAME_MAX as usize]);

fn name_from(text: &str) -> Name {
    let mut name = *NO_DEVICE.0;
    let letters = text.bytes().take(name.len() - 1);
    (name.iter_mut().zip(letters)).for_each(|(to, from)| *to = from as c_char);
    name
}

/// The N of `uverbsN`.
fn node_number(name: &Name) -> Option<u64> {
    let digits = name.iter().skip("uverbs".len()).take_while(|&&c| c != 0);
    digits
        .map(|c| char::from(c.to_ne_bytes()[0]).to_digit(10))
        .try_fold(0u64, |number, digit| {
            number.checked_mul(10)?.checked_add(digit?.into())
        })
}

fn is_empty(directory: &str) -> bool {
    std::fs::read_dir(directory).map_or(true, |mut entries| entries.next().is_none())
}

/// Why the node at `path`, whose number is `number`, cannot be opened. libibverbs' errno does not
/// say, as it tries another path afterwards.
fn examine_node(path: &str, number: u64) -> Option<Cause> {
    let Ok(node) = std::fs::metadata(path) else {
        let reason = if is_empty(NODES) {
            Reason::NoNodes
        } else {
            Reason::NoNode
        };
        return Some(reason.of(number));
    };
    let error = File::options().read(true).write(true).open(path).err()?;
    match error.raw_os_error()? as u32 {
        EPERM => Some(Reason::NodeForbidden.of(number)),
        EACCES => Some(Cause {
            allowed: (node.mode() & 0o777).into(),
            used: node.uid().into(),
            ..Reason::NodeDenied.of(number)
        }),
        _ => None,
    }
}

fn examine_uverbs(number: u64) -> Option<Cause> {
    with_text(format_args!("{NODES}/uverbs{number}"), |path| {
        examine_node(path, number)
    })
}

/// Why there is no device that a program could use at all.
fn examine_kernel() -> Option<Cause> {
    match (is_empty(DEVICES), Path::new(UVERBS).exists()) {
        (true, _) => Some(Reason::NoDevice.of(NONE)),
        (false, false) => Some(Reason::NoUverbs.of(NONE)),
        (false, true) => None,
    }
}

/// Reports a failure that may come before any device is open, and so before the sinks are.
pub fn explain_early(outcome: Outcome, examine: impl FnOnce() -> Option<Cause>) {
    if outcome.error != 0 {
        let _errno = Errno::save();
        sinks::start();
        super::exit::watch();
        outcome.explain(examine);
    }
}

/// The kernel's devices for programs: the number of each one's node, and its name.
fn of_kernel() -> impl Iterator<Item = (u64, Name)> {
    let entries = std::fs::read_dir(UVERBS).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let number = entry
            .file_name()
            .to_str()?
            .strip_prefix("uverbs")?
            .parse()
            .ok()?;
        let name = std::fs::read_to_string(entry.path().join("ibdev")).ok()?;
        // sysfs has the nodes of every network namespace's devices, but only this one's devices.
        let is_ours = Path::new(DEVICES).join(name.trim_end()).exists();
        is_ours.then(|| (number, name_from(name.trim_end())))
    })
}

/// Reports each device of the kernel's that `ibv_get_device_list` left out, or that there is none.
///
/// # Safety
///
/// `list` is what that function has just returned.
pub unsafe fn listed(list: *mut *mut ibv_device) -> *mut *mut ibv_device {
    let (errno, mut may_look) = (Errno::save(), false);
    os::uncancelled(|| may_look = conditions::check().is_ok());
    let entries = (0..).take_while(|_| !list.is_null());
    // SAFETY: A list keeps its devices alive, and ends in a null pointer, at which this stops.
    let devices = entries.map_while(|index| unsafe { (*list.add(index)).as_ref() });
    let numbers = devices.map(|device| node_number(&device.dev_name));
    let error = if list.is_null() && errno.value != 0 {
        errno.value
    } else {
        ENODEV as c_int
    };
    os::uncancelled(|| {
        let mut explained = false;
        let kernels = may_look.then(of_kernel).into_iter().flatten();
        let left_out = kernels.filter(|(number, _)| !numbers.clone().any(|n| n == Some(*number)));
        for (number, name) in left_out.take(MAX_LEFT_OUT) {
            explained = true;
            explain_early(
                Outcome::new(Device(&name), Call::GetDeviceList, error),
                || examine_uverbs(number).or(Some(Reason::NoProvider.of(number))),
            );
        }
        if numbers.clone().next().is_none() && !explained {
            explain_early(
                Outcome::new(NO_DEVICE, Call::GetDeviceList, error),
                examine_kernel,
            );
        }
    });
    list
}

/// Reports that `device` could not be opened.
pub fn explain_open(device: &ibv_device, error: c_int) {
    let outcome = Outcome::new(Device(&device.name), Call::OpenDevice, error);
    explain_early(outcome, || examine_uverbs(node_number(&device.dev_name)?));
}

/// Why librdmacm could not open its own node.
pub fn examine_cm() -> Option<Cause> {
    let is_loaded = Path::new("/sys/class/misc/rdma_cm").exists();
    examine_kernel()
        .or((!is_loaded).then_some(Reason::NoUcm.of(NONE)))
        .or_else(|| examine_node("/dev/infiniband/rdma_cm", NONE))
}
