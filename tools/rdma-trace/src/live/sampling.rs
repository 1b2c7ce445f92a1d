// SPDX-License-Identifier: GPL-2.0

//! Takes samples in a thread, so that a device that is slow to answer costs no events, and one
//! that never answers does not hang the command.

use crate::sys;
use rdma_trace_host::sample::Sample;
use rdma_trace_host::{devices::Budget, Sampler};
use std::sync::mpsc::{channel, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

/// How long the first and the last sample are waited for.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Sampling pauses for this many times as long as it kept a processor busy, if that is longer than the interval.
const PAUSE_FACTOR: u32 = 10;
const MAX_PAUSE: Duration = Duration::from_secs(10);

pub struct Sampling {
    /// Asks for a whole sample at once, and says whether it is the last.
    requests: Sender<bool>,
    samples: Receiver<Sample>,
    first: Option<Sample>,
}

impl Sampling {
    pub fn start(interval: Duration) -> Self {
        Self::with_probes(
            interval,
            rdma_trace_analysis::subsystems::probes(),
            Budget::Full,
        )
    }

    pub fn with_probes(
        interval: Duration,
        probes: Vec<Box<dyn rdma_trace_host::Probe>>,
        budget: Budget,
    ) -> Self {
        let ((requests, asked), (taken, samples)) = (channel(), channel());
        std::thread::spawn(move || {
            let (mut sampler, mut request) = (Sampler::new(probes, budget), Some(false));
            loop {
                let mut sample = sampler.sample(sys::now(), request.is_some());
                sample.last = request == Some(true);
                // The first also pays for cold caches.
                let rest = sampler.cost * PAUSE_FACTOR * u32::from(request.is_none());
                if taken.send(sample).is_err() || request == Some(true) {
                    return;
                }
                request = match asked.recv_timeout(rest.min(MAX_PAUSE).max(interval)) {
                    Err(RecvTimeoutError::Disconnected) => return,
                    other => other.ok(),
                };
            }
        });
        Self {
            requests,
            first: samples.recv_timeout(TIMEOUT).ok(),
            samples,
        }
    }

    /// Has the next sample hold everything, and come soon.
    pub fn ask_for_whole(&self) {
        let _ = self.requests.send(false);
    }

    /// The samples taken since the last call.
    pub fn take(&mut self) -> Vec<Sample> {
        self.first
            .take()
            .into_iter()
            .chain(self.samples.try_iter())
            .collect()
    }

    pub fn finish(mut self) -> Vec<Sample> {
        let _ = self.requests.send(true);
        let mut samples = self.take();
        while !samples.last().is_some_and(|sample| sample.last) {
            samples.push(
                self.samples
                    .recv_timeout(TIMEOUT)
                    .unwrap_or_else(|_| Sample {
                        blind: vec![
                            "The kernel did not answer a query: a device may be hung.".into()
                        ],
                        last: true,
                        ..Sample::default()
                    }),
            );
        }
        samples
    }
}
