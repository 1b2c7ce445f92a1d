// SPDX-License-Identifier: GPL-2.0

//! What the status of an RPC means, as sunrpc gives it: a negative errno or NFS error.

use crate::units::errno;

/// What an RPC ends with when its process got a signal: EINTR and ERESTARTSYS.
pub const INTERRUPTED: [i64; 2] = [-4, -512];
/// What a task is woken with when its transport has connected: EAGAIN.
pub const CONNECTED: i64 = -11;
pub const ENOSPC: i64 = -28;
pub const EDQUOT: i64 = -122;
/// `NFS4ERR_GRACE`.
pub const GRACE: i64 = -10013;
pub const ECONNREFUSED: i64 = -111;
pub const ETIMEDOUT: i64 = -110;
pub const ENETUNREACH: i64 = -101;
pub const ENOTCONN: i64 = -107;
/// What rpcrdma makes of an address that does not resolve.
pub const EPROTO: i64 = -71;
pub const ENODEV: i64 = -19;

/// What a server's answer says.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    /// It did the work, or gave an error of normal use, such as that a file does not exist.
    Ordinary,
    TryLater,
    Failure,
}

pub fn moves_data(request: &str) -> bool {
    matches!(request, "READ" | "READ_PLUS" | "WRITE" | "COMMIT")
}

/// The name of an operation of NFSv4, by its number in RFC 8881 and RFC 7862.
pub fn operation(number: u32) -> String {
    match number {
        5 => "COMMIT".into(),
        6 => "CREATE".into(),
        18 => "OPEN".into(),
        25 => "READ".into(),
        38 => "WRITE".into(),
        53 => "SEQUENCE".into(),
        68 => "READ_PLUS".into(),
        _ => format!("NFSv4 operation {number}"),
    }
}

/// The status that the client makes of an error in a reply, as in `nfs4_stat_to_errno()`.
pub fn from_wire(error: u64) -> i64 {
    -match error as u32 {
        63 => 36,
        66 => 39,
        69 => 122,
        70 => 116,
        10003 => 523,
        10004 => 524,
        10005 => 525,
        10012 => 11,
        10029 => 40,
        10044 => 95,
        10045 => 35,
        10095 => 61,
        same => i64::from(same),
    }
}

/// `moves_data` tells whether the request [`moves_data`].
pub fn answer(status: i64, moves_data: impl FnOnce() -> bool) -> Answer {
    match status.saturating_neg() {
        ..=0 => Answer::Ordinary,
        // EJUKEBOX, NFS4ERR_DELAY and NFS4ERR_GRACE.
        528 | 10008 | 10013 => Answer::TryLater,
        // Races that the client resolves by itself: NFS4ERR_OLD_STATEID, BAD_STATEID, OPENMODE and
        // RETRY_UNCACHED_REP.
        10024 | 10025 | 10038 | 10068 => Answer::Ordinary,
        _ if moves_data() => Answer::Failure,
        // EPERM, ENOENT, ENXIO, EAGAIN, EACCES, EEXIST, EXDEV, ENOTDIR, EISDIR, EINVAL, ERANGE,
        // EDEADLK, ENAMETOOLONG, ENOTEMPTY, ELOOP, ENODATA, EPROTONOSUPPORT, EOPNOTSUPP, ESTALE (a
        // file that another client has removed), EBADCOOKIE, ENOTSUPP and ETOOSMALL.
        1
        | 2
        | 6
        | 11
        | 13
        | 17
        | 18
        | 20..=22
        | 34..=36
        | 39
        | 40
        | 61
        | 93
        | 95
        | 116
        | 523..=525 => Answer::Ordinary,
        // NFS4ERR_SAME, DENIED, SHARE_DENIED, WRONGSEC, MOVED, MINOR_VERS_MISMATCH, NOT_SAME,
        // ATTRNOTSUPP, FILE_OPEN, COMPLETE_ALREADY, LAYOUTUNAVAILABLE and CLIENTID_BUSY.
        10009 | 10010 | 10015 | 10016 | 10019 | 10021 | 10027 | 10032 | 10046 | 10054 | 10059
        | 10074 => Answer::Ordinary,
        _ => Answer::Failure,
    }
}

/// The name of a status that says that the server does not know the client.
pub fn lost_state(status: i64) -> Option<&'static str> {
    Some(match status.saturating_neg() {
        10011 => "NFS4ERR_EXPIRED",
        10022 => "NFS4ERR_STALE_CLIENTID",
        10023 => "NFS4ERR_STALE_STATEID",
        10033 => "NFS4ERR_NO_GRACE",
        10052 => "NFS4ERR_BADSESSION",
        10078 => "NFS4ERR_DEADSESSION",
        _ => return None,
    })
}

/// A failure in words.
pub fn failure(status: i64) -> String {
    match (lost_state(status), status.saturating_neg()) {
        (Some(name), _) => name.into(),
        (_, number @ 512..) => format!("NFS error {number}"),
        _ => errno(status),
    }
}
