// SPDX-License-Identifier: GPL-2.0

//! The rules that hold for every storage protocol.

use super::pace::{Slowness, SLOW};
use super::profile::{Profile, PROFILE};
use super::shares::{Shares, PER_BYTE};
use crate::catalogue::{SLOW_CONNECTION, STALL};
use crate::diagnosis::{Case, Finding, Place, Report, Table};
use crate::model::{Anomaly, Kind, Severity};
use crate::units::duration;
use std::collections::BTreeSet;

/// Explains a run of slow requests by the share that is responsible. `subject` begins the sentence.
pub(crate) fn slow(anomaly: &Anomaly, subject: &str, shares: &Shares) -> Option<Finding> {
    let Slowness { sums, before, .. } = anomaly.detail()?;
    let parts = || shares.iter().zip(sums.split.map(|sum| sums.mean(sum)));
    // A queue grows in front of whatever is slow, so it is to blame only if nothing behind it is.
    let behind: u64 = parts().skip(1).map(|(_, time)| time).sum();
    let limit = SLOW
        .0
        .saturating_add(sums.mean(sums.bytes).saturating_mul(PER_BYTE));
    let innocent = behind >= before.map_or(limit, |before| limit.min(before.saturating_mul(5)));
    let (share, time) = parts()
        .skip(innocent.into())
        .max_by_key(|(_, time)| *time)?;
    let summary = format!(
        "{subject} is slow: {} {} of that went to {}.",
        anomaly.text,
        duration(time),
        share.label
    );
    let split = parts().filter(|(_, time)| *time > 0);
    let split =
        Vec::from_iter(split.map(|(share, time)| format!("{} {}", share.label, duration(time))));
    let finding = Finding::new(&SLOW_CONNECTION, anomaly, share.place, summary)
        .warning()
        .variant(share.name)
        .evidence([format!("On average: {}.", split.join(", "))])
        .evidence(
            before.map(|time| format!("Before that, such requests took {}.", duration(time))),
        );
    Some(finding.next(share.next))
}

/// Where the client and its server are both this host, tells what the server saw as evidence of
/// what the client did.
pub(crate) fn tell_server_as_evidence(case: &mut Case, client: Kind, server: Kind) {
    let is_local = |address: &Option<String>| {
        let mut lives = case.model.lives.all();
        address.is_some() && lives.any(|life| life.subject.get().local == *address)
    };
    let all = std::mem::take(&mut case.findings).into_iter();
    let (servers, mut rest): (Vec<_>, Vec<_>) = all.partition(|f| f.connection.kind == server);
    let mut advised = BTreeSet::new();
    for mut finding in servers {
        let above = |own: &&mut Finding| {
            own.connection.kind == client
                && own.severity != Severity::Note
                && own.is_near(finding.time, finding.end)
                && is_local(&own.connection.peer)
        };
        match rest
            .iter_mut()
            .filter(above)
            .min_by_key(|own| own.kind != finding.kind)
        {
            Some(own) => {
                if finding.points_at == Place::ThisHost {
                    finding.points_at = Place::Peer;
                    // The server knows what holds it up, where its client may see only a disconnect.
                    // Of several stalls the evidence tells the first.
                    if finding.kind == STALL.name && advised.insert((own.connection.id, own.time)) {
                        own.next.clone_from(&finding.next);
                    }
                }
                own.absorb(finding);
            }
            None => rest.push(finding),
        }
    }
    case.findings = rest;
}

pub(crate) fn publish(report: &mut Report, profiles: impl Iterator<Item = Profile>) {
    let profiles: Vec<_> = profiles.collect();
    report.tables.push(Table::new(&PROFILE, &profiles));
    report.profiles.extend(profiles);
}
