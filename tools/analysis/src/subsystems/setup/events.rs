// SPDX-License-Identifier: GPL-2.0

//! The events of set-up calls. A member that is an `Option` may be missing from some of them.

use crate::decode::{events, OptionalText, Provider};

events! {
    /// The creation of a queue pair, or a registration.
    pub struct Made<'a> {
        common_pid: Option<u32>,
        provider: Provider,
        dev_name: &'a [u8],
        /// 0 for a kernel consumer.
        pid: u32,
        owner: OptionalText<'a>,
        error: i64,
        length: Option<u64>,
        /// The module's, after it failed to pin memory.
        addr: Option<u64>,
        pinned: Option<u64>,
        limit: Option<u64>,
        max_send_wr: Option<u32>,
        max_recv_wr: Option<u32>,
        max_inline_data: Option<u32>,
    }

    pub struct Modified<'a> {
        common_pid: Option<u32>,
        provider: Provider,
        dev_name: &'a [u8],
        lqpn: u32,
        state: Option<u8>,
        mask: Option<u32>,
        error: i64,
    }

    /// It follows the call's own event, if that has one. The numbers are those of `codes`.
    pub struct CallErr<'a> {
        common_pid: Option<u32>,
        dev_name: &'a [u8],
        pid: u32,
        call: u8,
        lqpn: Option<u32>,
        error: i64,
        reason: u8,
        asked: u64,
        allowed: u64,
        used: u64,
    }

    /// The module's word on a call that the kernel refused.
    pub struct Refused<'a> {
        common_pid: Option<u32>,
        dev_name: &'a [u8],
        pid: u32,
        call: u8,
        error: i64,
        owner: OptionalText<'a>,
    }

    /// The return of a call's handler in the kernel, from a kprobe.
    pub struct Returned {
        common_pid: u32,
        error: i64,
    }

    pub struct InCall {
        pid: u32,
        common_pid: u32,
        call: u8,
        returns: u8,
    }

    pub struct Replaced {
        pid: u32,
        rkey: u32,
        length: u64,
    }

    pub struct Deregistered {
        common_pid: u32,
    }

    pub struct Exit<'a> {
        pid: u32,
        comm: OptionalText<'a>,
        status: i64,
        signal: Option<u8>,
    }
}
