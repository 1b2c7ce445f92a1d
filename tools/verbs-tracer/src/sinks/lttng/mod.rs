// SPDX-License-Identifier: GPL-2.0

//! LTTng-UST, loaded at run time if a session daemon listens, or the user has asked for it.
//!
//! C programs get their provider from macros. This one fills in the same public structures, and
//! writes each event to the ring buffer in one piece where the macros write field by field.

mod describe;
mod probe;

use super::record::Record;
use crate::conditions::{limits, locking};
use crate::events::{COUNT, FORMATS};
use crate::loader::Library;
use crate::loss::Loss;
use crate::sys;
use describe::{PROVIDER, SIGNATURE};
use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_void, CStr};
use std::fs::{self, OpenOptions, Permissions};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicI32, AtomicPtr};
use std::sync::OnceLock;

const LIBRARY: &CStr = c"liblttng-ust.so.1";

/// The least limits under which LTTng is loaded. Its threads take about 150 MiB of address space,
/// and it has descriptors for each processor.
const LEAST_MEMORY: u64 = 4 << 30;
const LEAST_FILES: usize = 1024;
const LEAST_PROCESSES: usize = 1024;

type Tracepoint = sys::lttng_ust_tracepoint;
type ForkHook = unsafe extern "C" fn(*mut sys::sigset_t);

/// The call site of each event. Zeroed, it is off.
struct Sites(UnsafeCell<MaybeUninit<[Tracepoint; COUNT]>>);

// SAFETY: `start` fills in the constant fields once. `state` and `probes` are accessed atomically.
unsafe impl Sync for Sites {}

static SITES: Sites = Sites(UnsafeCell::new(MaybeUninit::zeroed()));

#[inline(always)]
fn site(id: usize) -> *mut Tracepoint {
    SITES.0.get().cast::<Tracepoint>().wrapping_add(id % COUNT)
}

struct Api {
    read_lock: unsafe extern "C" fn(),
    read_unlock: unsafe extern "C" fn(),
    before_fork: ForkHook,
    after_fork_parent: ForkHook,
    after_fork_child: ForkHook,
}

static API: OnceLock<Api> = OnceLock::new();

/// Whether LTTng wants one of the events in `set`.
#[inline(always)]
pub(super) fn any(set: u32) -> bool {
    // SAFETY: The site is static, and `state` is only accessed atomically.
    let state = |id| unsafe { AtomicI32::from_ptr(&raw mut (*site(id)).state) }.load(Relaxed);
    // `set` is a constant, and this loop folds to a load for each event. An iterator's `fold` over
    // all events is too large to be inlined.
    let (mut rest, mut states) = (set & ((1 << COUNT) - 1), 0);
    while rest != 0 {
        states |= state(rest.trailing_zeros() as usize);
        rest &= rest - 1;
    }
    states != 0
}

/// Calls each probe that LTTng has connected to the event: one for each session that wants it.
#[inline(always)]
pub(super) fn write(id: usize, record: &Record) {
    let Some(api) = API.get() else { return };
    let payload = probe::Payload::new(id, record);
    // SAFETY: Under the read lock, `probes` is null or an array that ends with a null function.
    // Each function has `SIGNATURE`, which only `probe::probe` claims.
    unsafe {
        (api.read_lock)();
        let mut next = AtomicPtr::from_ptr(&raw mut (*site(id)).probes).load(Acquire);
        while let Some((call, data)) = next.as_ref().and_then(|p| Some((p.func?, p.data))) {
            std::mem::transmute::<unsafe extern "C" fn(), probe::Probe>(call)(data, &payload);
            next = next.add(1);
        }
        (api.read_unlock)();
    }
}

/// Whether a session daemon accepts this user's programs: the system's, or the user's own.
pub fn session_daemon_listens() -> bool {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let home = variable("LTTNG_HOME").or_else(|| variable("HOME"));
    let directories = [
        Some(Path::new("/var/run/lttng").into()),
        home.map(|home| home.join(".lttng")),
        variable("LTTNG_UST_APP_PATH"),
    ];
    let name = CStr::from_bytes_until_nul(sys::RT_LTTNG_SOCKET).unwrap_or_default();
    // A live stream socket refuses this for its type, at once, even if the daemon is stopped.
    let listens = |directory: PathBuf| {
        let path = directory.join(&*name.to_string_lossy());
        let error = UnixDatagram::unbound().and_then(|socket| socket.connect(path));
        error.is_err_and(|error| error.raw_os_error() == Some(sys::EPROTOTYPE as c_int))
    };
    directories.into_iter().flatten().any(listens)
}

/// Makes a file on which LTTng waits for a session daemon to start. Returns whether it has a page.
///
/// Left to itself LTTng would fork to make it, and the program would get a `SIGCHLD` for a child
/// that it never had. Reading it with no page, and no room for one, would raise `SIGBUS`.
fn make_wait_file(path: &str, mode: u32) -> bool {
    // SAFETY: It has no preconditions.
    let page = unsafe { sys::getpagesize() };
    let has_page = || fs::metadata(path).is_ok_and(|about| about.blocks() > 0);
    if !has_page() && limits::soft(sys::RLIMIT_FSIZE) >= page as usize {
        let mut options = OpenOptions::new();
        let flags = (sys::O_NONBLOCK | sys::O_NOFOLLOW) as c_int;
        options.write(true).mode(mode).custom_flags(flags);
        let made = options.clone().create_new(true).open(path);
        let made = made.inspect(|file| drop(file.set_permissions(Permissions::from_mode(mode))));
        let is_new = made.is_ok();
        if let Ok(file) = made.or_else(|_| options.open(path)) {
            // SAFETY: The file is open.
            if unsafe { sys::posix_fallocate(file.as_raw_fd(), 0, page.into()) } != 0 && is_new {
                let _ = fs::remove_file(path);
            }
        }
    }
    has_page()
}

/// Whether LTTng's threads, descriptors and files take nothing that the program needs.
fn has_room() -> bool {
    // SAFETY: It has no preconditions.
    let uid = unsafe { sys::getuid() };
    let name = CStr::from_bytes_until_nul(sys::RT_LTTNG_WAIT_FILE).unwrap_or_default();
    let shared = format!("/dev/shm/{}", name.to_string_lossy());
    limits::private() as u64 >= LEAST_MEMORY
        && limits::soft(sys::RLIMIT_NOFILE) >= LEAST_FILES
        && limits::soft(sys::__RLIMIT_NPROC) >= LEAST_PROCESSES
        && !locking::locks_future()
        && make_wait_file(&format!("{shared}-{uid}"), 0o640)
        && make_wait_file(&shared, 0o666)
}

/// Loads LTTng-UST, unless that has been done, or would serve nobody or do harm.
pub(super) fn start(is_asked_for: bool) {
    if API.get().is_some() || !(is_asked_for || session_daemon_listens()) {
        return;
    }
    match Library::loaded(LIBRARY).is_some() || has_room() {
        true => drop(load()),
        false => Loss::NoLttng.count(),
    }
}

/// Loads LTTng-UST and registers the provider.
fn load() -> Option<()> {
    type RegisterSites = unsafe extern "C" fn(*const *mut Tracepoint, c_int) -> c_int;
    type RegisterProbes = unsafe extern "C" fn(*const sys::lttng_ust_probe_desc) -> *mut c_void;

    let ours = Library::loaded(LIBRARY).is_none();
    let library = Library::load(LIBRARY)?;
    // SAFETY: The types are those of LTTng-UST's headers, for this major version of the library.
    let (register_sites, register_probes, api) = unsafe {
        (
            library.function::<RegisterSites>(c"lttng_ust_tracepoint_module_register")?,
            library.function::<RegisterProbes>(c"lttng_ust_probe_register")?,
            Api {
                read_lock: library.function(c"lttng_ust_tp_rcu_read_lock")?,
                read_unlock: library.function(c"lttng_ust_tp_rcu_read_unlock")?,
                before_fork: library.function(c"lttng_ust_before_fork")?,
                after_fork_parent: library.function(c"lttng_ust_after_fork_parent")?,
                after_fork_child: library.function(c"lttng_ust_after_fork_child")?,
            },
        )
    };
    API.set(api).ok()?;

    let sites = Vec::leak((0..COUNT).map(site).collect());
    // SAFETY: Nothing reads these fields before the registration. All that LTTng is given is
    // static or leaked, and this library is never unloaded.
    unsafe {
        for (&site, format) in sites.iter().zip(FORMATS) {
            (*site).struct_size = size_of::<Tracepoint>() as u32;
            (*site).provider_name = PROVIDER.as_ptr();
            (*site).event_name = format.name.as_ptr();
            (*site).signature = SIGNATURE.as_ptr();
        }
        register_sites(sites.as_ptr(), COUNT as c_int);
        register_probes(describe::provider());
        // A program that loaded LTTng itself has its own way with `fork`.
        if ours {
            sys::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
        }
    }
    Some(())
}

fn around_fork(hook: fn(&Api) -> ForkHook) {
    thread_local! {
        /// The signal mask of the thread that forks.
        static MASK: Cell<MaybeUninit<sys::sigset_t>> = const { Cell::new(MaybeUninit::zeroed()) };
    }
    let _errno = crate::util::os::Errno::save();
    if let Some(api) = API.get() {
        // SAFETY: `fork` calls the hooks in the order that LTTng asks for, on one thread.
        MASK.with(|mask| unsafe { hook(api)(ptr::from_ref(mask).cast_mut().cast()) });
    }
}

extern "C" fn before_fork() {
    around_fork(|api| api.before_fork);
}

extern "C" fn in_parent() {
    around_fork(|api| api.after_fork_parent);
}

extern "C" fn in_child() {
    around_fork(|api| api.after_fork_child);
}
