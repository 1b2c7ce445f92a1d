// SPDX-License-Identifier: GPL-2.0

//! What a program's queue pairs can suffer without any event showing it.

use super::qps::{Key, Qp, Qps};
use crate::model::{Kind, Model};

fn is_traced(qp: &Qp) -> bool {
    qp.traced.is_some() || qp.created.by_tracer
}

/// A caveat if this is a program's queue pair, which may have moved or hung, and
/// neither its work nor its peer's was seen.
pub fn untraced(qps: &Qps, model: &Model, key: Key) -> Option<String> {
    let qp = qps
        .all
        .get(&key)
        .filter(|qp| !is_traced(qp) && !qp.peer_traced)?;
    let life = &model.lives[qp.slot];
    let connection = life.subject.get();
    let device = connection.device.as_ref()?;
    let carried = match &model.host.packets {
        // The sample that would count its packets may be yet to come.
        Some(packets) => qp.is_announced() || packets.contains_key(device),
        None => false,
    };
    let is_still = life
        .flow
        .is_some_and(|flow| flow.still_for() > 0 && !flow.has_moved());
    let is_in_use =
        life.is_connectionless || (connection.peer_qpn.is_some() && (carried || is_still));
    // A job connects many queue pairs that it then does not use.
    let turn = connection.pid.and_then(|pid| model.host.turns.get(&pid));
    let is_spare =
        is_still && turn.is_some_and(|time| model.now - time < model.settings.stall_after);
    if connection.kind != Kind::USER_QP
        || !is_in_use
        || is_spare
        || model.is_bystander(life)
        || qps
            .peer(model, key)
            .is_some_and(|(_, peer)| is_traced(peer))
    {
        return None;
    }
    let owner = connection.owner.as_deref().unwrap_or("A program");
    let name = owner.rsplit_once('[').map_or(owner, |(name, _)| name);
    let kind = if life.is_connectionless {
        "datagram"
    } else {
        "connected"
    };
    let idle = match is_still {
        true => " It stands still, which an idle QP and one that waits for a message both do.",
        false => "",
    };
    Some(format!(
        "{name} has a {kind} QP whose work requests were not seen.{idle} To trace \
         them, start it with rdma-trace run, or record -- PROGRAM."
    ))
}

/// A caveat if this queue pair, in an exchange of messages, sent one and then heard nothing for
/// too long. No event tells a program that waits for an answer from one that is idle.
///
/// `answered` says that a message has now come.
pub fn awaited_answer(qps: &Qps, model: &Model, key: Key, answered: bool) -> Option<String> {
    let qp = qps
        .all
        .get(&key)
        .filter(|qp| !qp.closing && !qp.work.is_finished)?;
    let (life, work) = (&model.lives[qp.slot], &qp.work);
    let (connection, receives) = (life.subject.get(), life.count(|traffic| traffic.receives));
    let silent = work.last_post > life.last_received
        && model.now - work.last_post >= model.settings.stall_after;
    // One that was followed from its start and has only ever answered is a server.
    let serves = qp.is_announced() && work.messages <= receives;
    // A datagram completes whether or not it arrives.
    let converses = work.messages > 0 && (receives > 0 || life.is_connectionless);
    if connection.kind != Kind::USER_QP || !silent || serves || !converses {
        return None;
    }
    // A traced peer that took its time was computing, or has anomalies of its own.
    if answered
        && qps
            .peer(model, key)
            .is_some_and(|(_, peer)| is_traced(peer))
    {
        return None;
    }
    Some(format!(
        "{} sent a message and received none for longer than --older-than. It was idle or waited \
         for its peer, which look the same.",
        connection.title()
    ))
}
