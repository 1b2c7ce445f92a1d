// SPDX-License-Identifier: GPL-2.0

//! What a traced program has sent to its peer's receives, and whether it waits for its own.

/// A send that uses a receive of the peer's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    pub seq: u64,
    pub posted: u64,
    /// How many the queue pair has posted, with this one.
    pub number: u64,
}

/// What a program last did with a CQ that had nothing for it, or so it thought.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Waits {
    /// It asked for an event, and has not polled since.
    Armed,
    /// It asked for an event, and then polled.
    ForEvent,
    Polling,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Messages {
    /// Since when no event of its program's is missing. None if the tracer has given none.
    pub watched: Option<u64>,
    /// Whether that is since it was made.
    pub from_start: bool,
    pub latest: Option<Message>,
    /// The latest that the peer has acknowledged.
    pub delivered: Option<Message>,
    /// The receives that were polled, and when the last was.
    pub polled: (u64, u64),
    /// When the oldest of its outstanding sends was posted.
    pub outstanding: Option<u64>,
    /// The handles of its send CQ and its receive CQ.
    pub cqs: [Option<u32>; 2],
    /// How its program last waited for each of them, and when.
    pub waits: [Option<(Waits, u64)>; 2],
}

impl Messages {
    /// Those of a queue pair that has just been made, or reset.
    pub fn of_new(now: u64, cqs: [Option<u32>; 2]) -> Self {
        Self {
            watched: Some(now),
            from_start: true,
            cqs,
            ..Self::default()
        }
    }

    /// Takes `count` messages, of which `seq` is the latest.
    pub fn post(&mut self, seq: u64, count: u64, posted: u64) {
        let number = self.latest.map_or(0, |latest| latest.number) + count;
        self.latest = Some(Message {
            seq,
            posted,
            number,
        });
    }

    /// The count of a sum of messages or receives. One that is not known leaves only their times to
    /// compare with the peer's.
    pub fn count_of_sum(&mut self, count: Option<u32>) -> u64 {
        self.from_start &= count.is_some();
        count.unwrap_or(0).into()
    }

    /// Takes the success of a send, which covers those before it.
    #[inline]
    pub fn complete(&mut self, seq: u64) {
        if self.latest.is_some_and(|latest| latest.seq <= seq) {
            self.delivered = self.latest;
        }
    }

    /// Forgets what missing events could have changed.
    pub fn lose(&mut self, now: u64) {
        *self = Self {
            watched: self.watched.map(|_| now),
            cqs: self.cqs,
            ..Self::default()
        };
    }
}
