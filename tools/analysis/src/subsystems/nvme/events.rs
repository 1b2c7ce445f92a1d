// SPDX-License-Identifier: GPL-2.0

//! The kernel's events of NVMe commands, and the numbers of the NVMe specification in them.

use crate::decode::{events, Bytes, Decode, Raw};
use crate::storage::{records::Open, Name, Sum};
use trace_dat::Field;

pub const FABRICS: u8 = 0x7f;
/// The types of a Fabrics command.
pub const CONNECT: u8 = 1;
pub const PROPERTY_SET: u8 = 0;
pub const WRITE: u8 = 1;
const READ: u8 = 2;
/// What Linux completes the commands of a lost connection with.
pub const PATH_ERRORS: [u64; 2] = [0x370, 0x371];

events! {
    pub struct Setup {
        common_pid: u32,
        ctrl_id: u32,
        qid: u32,
        cid: u32,
        opcode: u8,
        fctype: u8,
        nsid: Option<u32>,
        cdw10: Length,
    }

    /// A target has received a command. Older kernels give the controller's address for its id.
    pub struct Init {
        ctrl_id: Option<u64>,
        ctrl: Option<u64>,
        qid: u32,
        cid: u32,
        opcode: u8,
        nsid: u32,
        cdw10: Length,
        disk: Disk,
        /// The address of the command.
        cmd: u64,
    }

    /// The command at this address came by another transport than RDMA. Its [`Init`] follows.
    pub struct OtherTransport {
        cmd: u64,
    }

    pub struct Done {
        ctrl_id: Option<u64>,
        ctrl: Option<u64>,
        qid: u32,
        cid: u32,
        status: u64,
    }

    /// The module's record of a command that has ended, on a host or on a target.
    pub struct Record {
        ctrl_id: u32,
        qid: u32,
        cid: u32,
        opcode: u8,
        fctype: Option<u8>,
        pid: Option<u32>,
        bytes: u64,
        status: u64,
        ack_ns: Option<u64>,
        total_ns: u64,
        ago_ns: u64,
    }

    /// The target's device has acknowledged a command.
    pub struct Sent {
        ctrl_id: u32,
        cid: u32,
        status: u64,
    }
}

/// The count of logical blocks in a command's dwords 10 to 15, if it is one that has a count.
#[derive(Clone, Copy)]
pub struct Length(u64);

impl Decode<'_> for Length {
    #[inline]
    fn decode(field: &Field, raw: Raw) -> Self {
        match Bytes::decode(field, raw).0.get(8..10) {
            Some(&[low, high]) => Self(u64::from(u16::from_le_bytes([low, high])) + 1),
            _ => Self(0),
        }
    }
}

impl Length {
    /// The logical blocks that the command reads or writes.
    pub fn blocks(self, qid: u32, opcode: u8) -> u64 {
        match (qid, opcode) {
            (1.., READ | WRITE) => self.0,
            _ => 0,
        }
    }
}

/// As much of the path of a namespace's device or file as a target's events hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Disk([u8; 31]);

impl Disk {
    #[inline]
    pub fn new(path: &[u8]) -> Self {
        Self(std::array::from_fn(|at| path.get(at).copied().unwrap_or(0)))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0)
            .trim_end_matches('\0')
            .into()
    }
}

impl Decode<'_> for Disk {
    #[inline]
    fn decode(field: &Field, raw: Raw) -> Self {
        Self::new(Decode::decode(field, raw))
    }
}

impl Done {
    /// On a host, every kernel gives the controller's id.
    pub fn host_controller(&self) -> u32 {
        self.ctrl_id.unwrap_or_default() as u32
    }
}

/// A status's type and code, without the bits that advise on retrying.
pub fn code(status: u64) -> u64 {
    status & 0x7ff
}

impl Record {
    /// What a sample says of an open command, as of that time.
    pub fn of(open: &Open) -> Self {
        let [opcode, fctype] = open.operation.parse().map_or([0; 2], u16::to_le_bytes);
        Self {
            ctrl_id: open.client,
            qid: open.queue,
            cid: open.id,
            opcode,
            fctype: Some(fctype),
            pid: Some(open.pid),
            bytes: open.bytes,
            status: 0,
            ack_ns: Some(open.times[2]),
            total_ns: open.age_ns,
            ago_ns: 0,
        }
    }
}

/// The name of the I/O commands of a sum.
pub fn name_of(sum: &Sum) -> Name {
    name(1, sum.operation.parse().unwrap_or_default())
}

#[inline]
pub fn name(qid: u32, opcode: u8) -> Name {
    Name::new(match (qid, opcode) {
        (_, FABRICS) => b"Fabrics command",
        (0, 0x18) => b"Keep Alive",
        (0, _) => b"admin command",
        (_, 0) => b"Flush",
        (_, WRITE) => b"Write",
        (_, READ) => b"Read",
        (_, 8) => b"Write Zeroes",
        (_, 9) => b"Dataset Management",
        _ => b"I/O command",
    })
}

pub fn meaning(code: u64) -> String {
    let name = match code {
        0x1 => "invalid opcode",
        0x2 => "invalid field",
        0x4 => "data transfer error",
        0x6 => "internal error",
        0xb => "invalid namespace",
        0x20 => "the namespace is write protected",
        0x80 => "LBA out of range",
        0x81 => "capacity exceeded",
        0x82 => "the namespace is not ready",
        0x83 => "reservation conflict",
        0x181 => "the controller is busy",
        0x182 => "invalid parameters, as for a subsystem NQN that this port does not offer",
        0x184 => "this host's NQN is not allowed",
        0x191 => "authentication is required",
        0x280 => "write fault",
        0x281 => "unrecovered read error",
        0x286 => "access denied",
        0x300..0x370 => "the namespace cannot be reached by this path",
        _ => return format!("NVMe status {code:#x}"),
    };
    format!("{name} (NVMe status {code:#x})")
}
