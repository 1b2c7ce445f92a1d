// SPDX-License-Identifier: GPL-2.0

//! Tells what has changed among one device's queue pairs.

use super::reader::Turn;
use crate::netlink::Reading;
use crate::sample::Sample;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Qps {
    /// By number, each with the number of the pass that read it last.
    known: BTreeMap<u32, (Reading, u64)>,
    passes: u64,
}

impl Qps {
    pub fn len(&self) -> usize {
        self.known.len()
    }

    /// Adds what a turn has read to `sample`, and with `whole` all that are known.
    pub fn take(&mut self, device: &str, turn: Turn, whole: bool, sample: &mut Sample) {
        self.passes += u64::from(turn.is_first);
        let is_partial = !(turn.is_first && turn.batch.is_last);
        sample.partial.extend(is_partial.then(|| device.into()));
        let by_number = turn
            .batch
            .qps
            .into_iter()
            .map(|reading| (reading.0.qpn, reading));
        for (qpn, reading) in BTreeMap::from_iter(by_number) {
            let old = self.known.get(&qpn).map(|known| &known.0);
            if !whole && old.is_none_or(|old| old.0 != reading.0) {
                sample.qps.push(reading.0.clone());
            }
            if let Some(psns) = reading.1 {
                let all = sample.psns.get_or_insert_default();
                if whole || is_partial || old != Some(&reading) {
                    all.entry(device.into()).or_default().push(psns);
                }
            }
            self.known.insert(qpn, (reading, self.passes));
        }
        if whole {
            // With those that are gone, so that a reader that starts here learns whose they were.
            sample
                .qps
                .extend(self.known.values().map(|known| known.0 .0.clone()));
        }
        if turn.batch.is_last {
            // In turns, only a second pass tells a queue pair that is gone from one that was skipped.
            self.drop_unread(self.passes - u64::from(is_partial), sample);
        }
    }

    /// Reports as gone those that no pass has read since the one with this number began.
    fn drop_unread(&mut self, pass: u64, sample: &mut Sample) {
        self.known.retain(|&qpn, ((qp, _), read)| {
            sample
                .gone
                .extend((*read < pass).then(|| (qp.device.clone(), qpn)));
            *read >= pass
        });
    }

    /// Reports them all as gone, as their device is or has another name.
    pub fn clear(&mut self, sample: &mut Sample) {
        self.drop_unread(u64::MAX, sample);
    }
}
