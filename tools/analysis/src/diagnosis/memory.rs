// SPDX-License-Identifier: GPL-2.0

//! Why the memory regions of a traced program refused a request.

use super::node::FailedRequest;
use crate::abi;
use crate::cause::{causes, Cause};
use crate::model::{Access, Attributes, BadBuffer, Regions, Right};
use crate::units::{duration, MILLISECOND};

causes! { here, peer;
    /// A request used the key of a region that its owner had deregistered or invalidated.
    StaleKey { rkey: u32 = 0x31f, before: Option<u64> = Some(8 * MILLISECOND) }
        = "stale_key" at Peer as PROVEN;
    says "The key {rkey:#x} was deregistered or invalidated {}.",
        before.map_or("while the request was on its way".into(), |time| duration(time) + " before the post");
    cure "Keep a region registered until its users have said that they are done with it.";

    /// A request used a key that the program at the other end never had.
    UnknownKey { rkey: u32 = 0x31f } = "unknown_key" at Peer as PROVEN;
    says "The remote program was not seen to register any region with the key {rkey:#x}.";
    cure "Compare the key that the request carries with the one that the remote program sent.";

    /// The remote region was registered without the right that the request needs.
    RegionRights {
        rkey: u32 = 0x31f,
        right: &'static str = "IBV_ACCESS_REMOTE_WRITE",
        access: u32 = 5
    } = "region_rights" at Peer as PROVEN;
    says "The remote region with the key {rkey:#x} lacks {right} (its access is {access:#x}).";
    cure "Add that right where the program on {peer} registers the region.";

    /// The remote QP was set up without the right that the request needs.
    QpRights { right: &'static str = "IBV_ACCESS_REMOTE_READ", flags: u32 = 2 }
        = "qp_rights" at Peer as PROVEN;
    says "The remote QP lacks {right} (its qp_access_flags are {flags:#x}).";
    cure "Add that right to qp_access_flags where the program on {peer} moves its QP to INIT.";

    /// A request's remote address and length are not within the region that its key names.
    OutsideRegion {
        bytes: u32 = 64,
        address: u64 = 0x1fe0,
        length: u64 = 4096,
        start: u64 = 0x1000
    } = "outside_region" at Peer as PROVEN;
    says "{bytes} bytes at {address:#x} are outside the remote region of {length} bytes at \
          {start:#x}.";
    cure "Check the remote address and the length against what the remote program registered.";

    /// The target of an atomic operation is not aligned.
    Misaligned { address: u64 = 0x1004 } = "misaligned_atomic" at ThisHost as PROVEN;
    says "Its remote address {address:#x} is not aligned to 8 bytes.";
    cure "Align the target of an atomic operation to 8 bytes.";

    /// A send's or a receive's own buffer is not covered by the region of its ``lkey``.
    BadLocalBuffer { buffer: BadBuffer = EXAMPLE } = "bad_local_buffer" at ThisHost as PROVEN;
    says "Its {}.", buffer.fault();
    cure "Check the request's lkey, address and length against its region. A receive, a read and \
          an atomic operation need IBV_ACCESS_LOCAL_WRITE.";

    /// The receive that a send came to is not covered by the region of its ``lkey``.
    BadRemoteReceive { qp: String = "mlx5_0/9".into(), buffer: BadBuffer = EXAMPLE }
        = "bad_remote_receive" at Peer as PROVEN;
    says "The remote QP {qp} has a receive whose {}.", buffer.fault();
    cure "Check that receive's lkey, address and length against its region, which needs \
          IBV_ACCESS_LOCAL_WRITE.";
}

const EXAMPLE: BadBuffer = BadBuffer {
    wr_id: 1,
    lkey: 5,
    address: 0x1000,
    length: 64,
    region: None,
};

pub(crate) fn misaligned(request: &FailedRequest) -> Option<Cause> {
    let Access { right, address, .. } = request.access.filter(|_| request.was_refused())?;
    (right.is_atomic() && address % 8 != 0).then(|| Misaligned { address }.into())
}

/// Why the QP `peer` or its program's regions refused a request. `times` are those of its post and
/// of its failure, on the peer's clock.
pub(crate) fn refusal(
    request: &FailedRequest,
    peer: &Attributes,
    regions: &Regions,
    (posted, failed): (u64, u64),
) -> Option<Cause> {
    let Access {
        right: Right(bit, right),
        rkey,
        address,
        bytes,
    } = request.access.filter(|_| request.was_refused())?;
    if let Some(flags) = peer.access.filter(|flags| flags & bit == 0) {
        return Some(QpRights { right, flags }.into());
    }
    let device = peer
        .regions
        .filter(|_| request.status == Some(abi::REM_ACCESS_ERR))?;
    let Some((region, gone)) = regions.get((device, rkey)) else {
        return (!regions.incomplete).then(|| UnknownKey { rkey }.into());
    };
    let is_outside = |&(start, length): &(u64, u64)| {
        address
            .checked_sub(start)
            .is_none_or(|offset| offset.saturating_add(bytes.into()) > length)
    };
    if let Some(access) = region.access.filter(|access| access & bit == 0) {
        Some(
            RegionRights {
                rkey,
                right,
                access,
            }
            .into(),
        )
    } else if let Some((start, length)) = region.range.filter(is_outside) {
        Some(
            OutsideRegion {
                bytes,
                address,
                length,
                start,
            }
            .into(),
        )
    } else {
        // The program may deregister the region as it sees the failure.
        let gone = gone.filter(|&gone| gone <= failed)?;
        Some(
            StaleKey {
                rkey,
                before: posted.checked_sub(gone),
            }
            .into(),
        )
    }
}
