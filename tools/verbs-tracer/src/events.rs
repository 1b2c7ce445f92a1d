// SPDX-License-Identifier: GPL-2.0

//! The `rdma_verbs` events. Both sinks take their formats from these declarations.
//!
//! Every event starts with `dev_name`. A field that does not apply is all ones.

use std::ffi::CStr;

/// An integer field of an event.
pub struct Field {
    pub name: &'static CStr,
    pub size: usize,
    pub signed: bool,
    pub hex: bool,
}

/// The name and the integer fields of an event.
pub struct Format {
    pub name: &'static CStr,
    pub fields: &'static [Field],
}

/// The integer fields of an event, as both sinks store them.
///
/// # Safety
///
/// The type consists of the fields of `FORMATS[ID]`, in order and without padding.
pub unsafe trait Event: Copy {
    /// The event's index in [`FORMATS`].
    const ID: usize;
    /// The event as a set of one.
    const BIT: u32 = 1 << Self::ID;
}

macro_rules! c_name {
    ($name:ident) => {
        match CStr::from_bytes_until_nul(concat!(stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => c"",
        }
    };
}

macro_rules! events {
    (@hex) => { false };
    (@hex hex) => { true };
    ($(
        $(#[$doc:meta])*
        $name:ident: $event:ident { $($field:ident: $type:ty $(as $base:ident)?),* $(,)? }
    )*) => {
        enum Id { $($event),* }

        /// The formats of all events.
        pub const FORMATS: &[Format] = &[$(Format {
            name: c_name!($name),
            fields: &[$(Field {
                name: c_name!($field),
                size: size_of::<$type>(),
                signed: <$type>::MIN != 0,
                hex: events!(@hex $($base)?),
            }),*],
        }),*];

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq)]
            #[repr(C, packed)]
            pub struct $event { $(pub $field: $type),* }

            // SAFETY: The packed struct and its format come from the same list of integers.
            unsafe impl Event for $event {
                const ID: usize = Id::$event as usize;
            }
        )*
    };
}

/// How many events there are.
pub const COUNT: usize = FORMATS.len();

events! {
    /// A send queue accepted a work request.
    post_send: PostSend {
        wr_id: u64 as hex, num_sge: i32, lqpn: u32, rqpn: u32, send_flags: u32 as hex,
        msg_len: u32, opcode: u8, sl: u8, t_class: u8,
    }

    /// A receive queue, shared or not, accepted a work request.
    post_recv: PostRecv { wr_id: u64 as hex, num_sge: i32, rqn: u32, is_srq: u8 }

    /// A poll returned a completion.
    poll_cq: PollCq {
        wr_id: u64 as hex, status: u8, opcode: u8, wc_flags: u8 as hex, vendor_err: u32 as hex,
        pktype: u8, lqpn: u32, rqpn: u32, byte_len: u32,
    }

    /// A post was refused.
    post_err: PostErr { wr_id: u64 as hex, lqpn: u32, opcode: u8, error: i32 }

    /// The program read an asynchronous event.
    async_event: AsyncEvent { event: u32, lqpn: u32 }

    /// A send, joined to its completion.
    complete: Complete {
        wr_id: u64 as hex, lqpn: u32, opcode: u8, msg_len: u32, status: u8, lat_ns: u64,
    }
}
