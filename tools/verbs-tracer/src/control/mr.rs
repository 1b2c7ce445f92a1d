// SPDX-License-Identifier: GPL-2.0

//! The life of a memory region.

use super::codes::Call;
use super::failure::Outcome;
use super::query::Context;
use super::{announce, buffers, error_of, memory, report};
use crate::events::{MrDereg, MrReg};
use crate::objects::Mr;
use crate::sys::*;
use crate::util::os::{self, Errno};
use crate::util::table::Key;
use crate::verbs::device;
use std::cell::Cell;
use std::ffi::{c_int, c_void};

/// What is to be registered.
#[derive(Clone, Copy)]
pub enum Source {
    /// The process's memory at this address.
    Memory(u64),
    DmaBuf,
    Other,
}

/// What a registration asks for. What is not known is all ones.
#[derive(Clone, Copy)]
pub struct Region {
    pub iova: u64,
    pub length: usize,
    pub access: u32,
    pub source: Source,
}

impl Region {
    pub const UNKNOWN: Self = Self::new(u64::MAX, usize::MAX, u32::MAX);

    pub const fn new(iova: u64, length: usize, access: u32) -> Self {
        Self {
            iova,
            length,
            access,
            source: Source::Other,
        }
    }

    /// A region of the process's memory at `address`.
    pub fn at(self, address: *mut c_void) -> Self {
        let source = Source::Memory(address as u64);
        Self { source, ..self }
    }

    /// Reports that this became `mr`, or that it failed with `error`.
    fn registered(self, context: Context, mr: Option<&ibv_mr>, error: c_int) {
        let _errno = Errno::save();
        if let Some(mr) = mr {
            Mr::add(std::ptr::from_ref(mr) as usize, self.iova, self.access);
            let is_own = matches!(self.source, Source::Memory(address) if address == self.iova);
            buffers::registered(
                mr,
                self.iova,
                self.access,
                is_own && self.access & IBV_ACCESS_ON_DEMAND == 0,
            );
        }
        let event = MrReg {
            pid: os::pid(),
            lkey: mr.map_or(u32::MAX, |mr| mr.lkey),
            rkey: mr.map_or(u32::MAX, |mr| mr.rkey),
            addr: self.iova,
            length: mr.map_or(self.length, |mr| mr.length) as u64,
            access: self.access,
            error,
        };
        report(context.device(), &event);
        Outcome::new(context.device(), Call::RegMr, error)
            .explain(|| memory::examine(context, error, &self));
    }
}

/// Traces `call`, which registers `region` in `pd`.
///
/// # Safety
///
/// `pd` is live, and `call` returns null or a new region.
pub unsafe fn register(
    pd: *mut ibv_pd,
    region: Region,
    call: impl FnOnce() -> *mut ibv_mr,
) -> *mut ibv_mr {
    thread_local! {
        /// In some builds of libibverbs, one of these functions calls another through its symbol.
        static NESTED: Cell<bool> = const { Cell::new(false) };
    }
    if NESTED.replace(true) {
        return call();
    }
    let mr = call();
    NESTED.set(false);
    // SAFETY: The domain keeps its context open, and no other thread has the new region yet.
    let (context, made) = unsafe { (Context::new((*pd).context), mr.as_ref()) };
    region.registered(context, made, error_of(mr));
    mr
}

/// As [`register`], for a region of the dma-buf `fd`. NCCL, UCX and libfabric pass -1 to learn
/// whether the device takes any, which is no failure.
///
/// # Safety
///
/// As for [`register`].
pub unsafe fn register_dma_buf(
    pd: *mut ibv_pd,
    region: Region,
    fd: c_int,
    call: impl FnOnce() -> *mut ibv_mr,
) -> *mut ibv_mr {
    if fd < 0 {
        return call();
    }
    // SAFETY: The caller promises the same.
    unsafe {
        register(
            pd,
            Region {
                source: Source::DmaBuf,
                ..region
            },
            call,
        )
    }
}

/// Traces `call`, which is `ibv_rereg_mr`, as the end of one region and the start of another.
///
/// # Safety
///
/// `mr` is live, and no other thread changes it.
pub unsafe fn reregister(
    mr: *mut ibv_mr,
    flags: u32,
    mut region: Region,
    call: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: The region is live, and keeps its context open.
    let (context, rkey, length) =
        unsafe { (Context::new((*mr).context), (*mr).rkey, (*mr).length) };
    let (iova, access) = Mr::find(mr as usize);
    if flags & IBV_REREG_MR_CHANGE_TRANSLATION == 0 {
        region = Region::new(iova, length, region.access);
    }
    if flags & IBV_REREG_MR_CHANGE_ACCESS == 0 {
        region.access = access;
    }
    let mut result = 0;
    let error = announce(
        context.device(),
        |error| MrDereg { rkey, error },
        || {
            result = call();
            match result {
                0 | IBV_REREG_MR_ERR_DO_FORK_OLD => 0,
                _ => os::error_of(-1),
            }
        },
    );
    // SAFETY: The `ibv_mr` stays allocated whatever the result, and the call has finished with it.
    let made = (error == 0).then(|| unsafe { &*mr });
    region.registered(context, made, error);
    result
}

/// Traces `call`, which deregisters `mr`.
///
/// # Safety
///
/// `mr` is live until `call` succeeds.
pub unsafe fn deregister(mr: *mut ibv_mr, call: impl FnOnce() -> c_int) -> c_int {
    // SAFETY: The region is live now, and its context outlives it.
    let (device, rkey) = unsafe { (device((*mr).context), (*mr).rkey) };
    // SAFETY: The region is live now.
    let key = unsafe { Key((*mr).context as usize, (*mr).lkey) };
    let event = |error| MrDereg { rkey, error };
    announce(device, event, || {
        buffers::deregistered(key, || Mr::remove(mr as usize, call))
    })
}
