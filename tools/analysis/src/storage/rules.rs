// SPDX-License-Identifier: GPL-2.0

//! The one rule for slow requests, in whichever storage protocol.

use super::pace::SLOW;
use super::shares::{Shares, PER_BYTE};
use crate::catalogue::SLOW_CONNECTION;
use crate::diagnosis::Node;
use crate::model::{Anomaly, SlowRun};
use crate::units::duration;

/// Explains a run of slow requests by the share that is responsible. `subject` begins the sentence.
pub(crate) fn slow(anomaly: &Anomaly, subject: &str, shares: &Shares) -> Option<Node> {
    let SlowRun { sums, before, .. } = anomaly.slow.as_deref()?;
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
    let symptom = format!("{subject} is slow: {}", anomaly.text);
    let split = parts().filter(|(_, time)| *time > 0);
    let split =
        Vec::from_iter(split.map(|(share, time)| format!("{} {}", share.label, duration(time))));
    let node = Node::new(&SLOW_CONNECTION, anomaly, symptom, (share.cause)(time))
        .warning()
        .evidence([format!("On average: {}.", split.join(", "))])
        .evidence(
            before.map(|time| format!("Before that, such requests took {}.", duration(time))),
        );
    Some(Node {
        latency: sums.mean(sums.latency),
        ..node
    })
}
