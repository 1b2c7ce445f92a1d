// SPDX-License-Identifier: GPL-2.0

//! The `complete` event, which a poller or a poster may give.

use crate::control::buffers;
use crate::events::{Complete, Event, SummedSend};
use crate::loss::Loss;
use crate::objects::SendQueue;
use crate::pending::{Contended, Owner, Polled, Sent};
use crate::ring::{Found, Log, Request, SLOW};
use crate::sinks::{self, emit, Device, Latch};
use crate::sys::{ibv_sge, IBV_WC_RNR_RETRY_EXC_ERR, IBV_WC_SUCCESS, IBV_WC_WR_FLUSH_ERR};
use crate::util::os;
use crate::util::table::Key;
use std::sync::atomic::Ordering::Relaxed;

/// Held while sends are remembered for `complete`.
pub static JOINING: Latch<{ Complete::BIT }, 0> = Latch::new();

/// How often a completion looks for another send, as other threads take those that it finds.
pub const MAX_TRIES: usize = 4096;

#[inline]
pub fn report(device: Device, queue: &SendQueue, sent: &Sent, polled: Polled) {
    let event = Complete {
        wr_id: sent.wr_id,
        lqpn: queue.lqpn,
        opcode: sent.opcode,
        msg_len: sent.msg_len,
        status: polled.status,
        lat_ns: polled.polled_ns.saturating_sub(sent.posted_ns),
        seq: sent.seq,
    };
    if let Some(log) = queue.pace.log() {
        overtake(log, &event, polled.polled_ns);
    }
    emit(device, &event);
}

/// Ends the summed sends that a completion with an event leaves nothing to wait for.
#[cold]
fn overtake(log: Log, event: &Complete, now: u64) {
    let count = log.retire(event.seq);
    match event.status.into() {
        IBV_WC_SUCCESS if count > 0 => {
            log.flow.done.count.fetch_add(count, Relaxed);
            log.flow.latency.store(event.lat_ns, Relaxed);
            log.flow.done.mark(event.seq, now);
        }
        // Some transports go on after a receiver was not ready.
        IBV_WC_SUCCESS | IBV_WC_RNR_RETRY_EXC_ERR => {}
        _ => log.abandon(),
    }
}

/// Finds the send that a completion belongs to, and reports the two.
#[inline]
pub fn complete(device: Device, queue: &SendQueue, wr_id: u64, polled: Polled, epoch: u32) {
    let mut head = None;
    for _ in 0..MAX_TRIES {
        let log = queue.pace.log();
        let earlier = std::mem::replace(&mut head, log.map(Log::head));
        let summed = log.and_then(|log| Some((log, log.find(wr_id, polled.status != 0)?)));
        let below = summed.map_or(u64::MAX, |(_, found)| found.seq());
        match (queue.pending.take(wr_id, below, polled, epoch), summed) {
            (Ok(Owner::Sent(sent)), _) => return report(device, queue, &sent, polled),
            // Another poller may have taken its send, and left it one that was posted meanwhile. So
            // it has no send only if two searches find none, during which the log has not moved.
            (Ok(Owner::None), None) if queue.pace.log().map(Log::head) != earlier => {}
            (Ok(Owner::BeingPosted), _) | (Ok(Owner::None), None) => return,
            (Ok(Owner::None), Some((log, found))) => {
                if complete_summed(device, queue, log, &found, polled).is_some() {
                    return;
                }
            }
            (Err(Contended), _) => break,
        }
    }
    Loss::Contended.count();
    sinks::report_losses(device);
}

/// Reports a summed send with its completion, unless another thread takes it first. If it failed or
/// was slow, the sends just before it are given too.
#[cold]
fn complete_summed(
    device: Device,
    queue: &SendQueue,
    log: Log,
    found: &Found,
    polled: Polled,
) -> Option<()> {
    let (send, now) = (found.describe()?, os::now());
    let latency = polled.polled_ns.saturating_sub(send.posted);
    found.take(latency).then_some(())?;
    queue.pending.retire(found.seq());
    let describe = |send: &Request<u64>, latency: Option<u64>, completes: bool| {
        let event = SummedSend {
            wr_id: send.wr_id,
            lqpn: queue.lqpn,
            opcode: send.opcode(),
            msg_len: send.msg_len(),
            seq: send.seq(),
            signaled: send.is_signalled().into(),
            rkey: send.rkey(),
            remote_addr: send.remote_addr,
            age_ns: now.saturating_sub(send.posted),
            lat_ns: latency
                .and_then(|ns| ns.try_into().ok())
                .unwrap_or(u32::MAX),
            completes: completes.into(),
        };
        sinks::emit_to_ring(device, &event);
    };
    let has_failed = !matches!(polled.status.into(), IBV_WC_SUCCESS | IBV_WC_WR_FLUSH_ERR);
    if has_failed || latency >= SLOW {
        (log.before(found)).for_each(|(earlier, latency)| describe(&earlier, latency, false));
    }
    if let (true, Ok(lkey)) = (has_failed, send.lkey.try_into()) {
        let (addr, length) = (send.addr, send.msg_len());
        let (qp, buffer) = (
            Key(queue.context, queue.lqpn),
            ibv_sge { addr, length, lkey },
        );
        buffers::check_send(device, qp, (send.wr_id, send.opcode().into()), [buffer]);
    }
    describe(&send, None, true);
    let sent = Sent {
        seq: found.seq(),
        wr_id: send.wr_id,
        posted_ns: send.posted,
        msg_len: send.msg_len(),
        opcode: send.opcode(),
        signaled: send.is_signalled(),
    };
    report(device, queue, &sent, polled);
    Some(())
}

/// Makes up for a refused send that a poller has counted from the log. If it was signalled, the
/// poller had the completion of another send with its `wr_id`, which is ended now.
#[cold]
pub fn correct(device: Device, queue: &SendQueue, log: Log, wr_id: Option<u64>) {
    let polled = Polled {
        status: IBV_WC_SUCCESS as u8,
        polled_ns: os::now(),
    };
    let mut others = (0..MAX_TRIES).map_while(|_| log.find(wr_id?, false));
    let latency = |found: &Found| polled.polled_ns.saturating_sub(found.posted);
    if let Some(other) = others.find(|other| other.take(latency(other))) {
        return log.retire_before(&other);
    }
    log.flow.done.count.fetch_sub(1, Relaxed);
    if let Some((wr_id, epoch)) = wr_id.zip(JOINING.update()) {
        complete(device, queue, wr_id, polled, epoch);
    }
}
