// SPDX-License-Identifier: GPL-2.0

//! One side of one negotiation, from its request to its end.
//!
//! The driver's `curr`, the code of the request in progress, says whether there is an attempt. The
//! state here adds what the driver does not keep, so a request from before tracing still has an
//! end.

use super::{
    events::{Differences, Outcome, Sides},
    word::Word,
};
use kernel::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    /// The request is on its way.
    Sent,
    /// The peer's word is here, and the driver is about to act on it.
    Heard(Word),
    /// The failed post has been reported, but the driver has yet to clear `curr`. A reset makes
    /// posts fail, so it often comes just now, and must not end the attempt again.
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Attempt {
    capcode: u8,
    since: Option<u64>,
    stage: Stage,
    out_of_retries: bool,
}

/// What `rs_hfi1_opfn_result` says of an attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct End {
    pub(super) capcode: u8,
    pub(super) outcome: Outcome,
    pub(super) since: Option<u64>,
    pub(super) differs: Differences,
    pub(super) unconfigured: Sides,
    pub(super) error: i32,
}

impl End {
    /// An end with no start and no parameters.
    pub(super) fn new(capcode: u8, outcome: Outcome) -> Self {
        Self {
            capcode,
            outcome,
            since: None,
            differs: Differences::NONE,
            unconfigured: Sides::NONE,
            error: 0,
        }
    }
}

impl Attempt {
    fn new(capcode: u8, since: Option<u64>, stage: Stage) -> Self {
        Self {
            capcode,
            since,
            stage,
            out_of_retries: false,
        }
    }

    /// A request is about to be posted.
    pub(super) fn sent(capcode: u8, now: u64) -> Self {
        Self::new(capcode, Some(now), Stage::Sent)
    }

    /// The peer's request has arrived.
    pub(super) fn received(capcode: u8, word: Word, now: u64) -> Self {
        Self::new(capcode, Some(now), Stage::Heard(word))
    }

    /// The attempt in `state`, or else the one that `curr` shows to have been missed or evicted.
    fn in_progress(state: &mut Option<Self>, curr: u8) -> Option<&mut Self> {
        if state.is_none() && curr != 0 {
            *state = Some(Self::new(curr, None, Stage::Sent));
        }
        state
            .as_mut()
            .filter(|attempt| attempt.stage != Stage::Refused)
    }

    fn end(&self, outcome: Outcome) -> End {
        End {
            since: self.since,
            error: if self.out_of_retries {
                ETIMEDOUT.to_errno()
            } else {
                0
            },
            ..End::new(self.capcode, outcome)
        }
    }

    pub(super) fn post_failed(state: &mut Option<Self>, error: i32) -> Option<End> {
        let attempt = state.as_mut()?;
        attempt.stage = Stage::Refused;
        Some(End {
            error,
            ..attempt.end(Outcome::PostFailed)
        })
    }

    /// The driver has put a request off. After a failed post, it has cleared `curr` by now.
    pub(super) fn scheduled(state: &mut Option<Self>) {
        state.take_if(|attempt| attempt.stage == Stage::Refused);
    }

    /// The queue pair gives up its oldest work request. If that is the OPFN request, the driver
    /// makes up an empty reply. If not, the queue pair fails.
    pub(super) fn ran_out_of_retries(state: &mut Option<Self>, curr: u8) {
        if let Some(attempt) = Self::in_progress(state, curr) {
            attempt.out_of_retries = true;
        }
    }

    /// A reply has arrived. One that the driver ignores leaves the request in progress.
    pub(super) fn replied(
        state: &mut Option<Self>,
        curr: u8,
        capcode: u8,
        word: Word,
    ) -> Option<End> {
        if curr == 0 || capcode != curr {
            return Some(End::new(capcode, Outcome::UnexpectedReply));
        }
        Self::in_progress(state, curr)?.stage = Stage::Heard(word);
        None
    }

    /// The driver has acted on the peer's word, if there was one, and has `kept` its parameters.
    pub(super) fn settled(state: &mut Option<Self>, local: Word, kept: bool) -> Option<End> {
        let Stage::Heard(remote) = state.as_ref()?.stage else {
            return None;
        };
        let mut end = state.take()?.end(Outcome::Declined);
        if remote.is_empty() {
            return Some(end);
        }
        // With TID RDMA off the driver keeps nothing. Otherwise it fails to only for want of
        // memory.
        if !kept && !local.is_unconfigured() {
            end.error = ENOMEM.to_errno();
            return Some(end);
        }
        for (word, side) in [(local, Sides::LOCAL), (remote, Sides::REMOTE)] {
            if word.is_unconfigured() {
                end.unconfigured |= side;
            }
        }
        end.differs = local.differences(remote);
        end.outcome = if end.unconfigured == Sides::NONE {
            Outcome::Agreed
        } else {
            Outcome::PeerUnconfigured
        };
        Some(end)
    }

    /// The queue pair is reset, as it also is before it is freed.
    pub(super) fn reset(state: &mut Option<Self>, curr: u8) -> Option<End> {
        let end = Self::in_progress(state, curr).map(|attempt| attempt.end(Outcome::Aborted));
        *state = None;
        end
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_hfi1_attempt)]
mod tests {
    use super::*;

    const USUAL: Word = Word(0x0380_07ee_0220_1841);
    const SLOWER: Word = Word(0x0480_07f2_0220_1841);
    const ZEROED: Word = Word(0x0000_ffe0_0000_0001);
    const EMPTY: Word = Word(1);

    /// The end of an attempt that began at 10.
    fn ended(outcome: Outcome, error: i32) -> Option<End> {
        Some(End {
            since: Some(10),
            error,
            ..End::new(1, outcome)
        })
    }

    fn answer(local: Word, remote: Word, kept: bool) -> Option<End> {
        Attempt::settled(&mut Some(Attempt::received(1, remote, 10)), local, kept)
    }

    #[test]
    fn a_request_ends_once_the_driver_has_acted_on_the_reply() {
        let mut state = Some(Attempt::sent(1, 10));
        assert_eq!(Attempt::settled(&mut state, USUAL, false), None);
        assert_eq!(Attempt::replied(&mut state, 1, 1, USUAL), None);
        let end = Attempt::settled(&mut state, USUAL, true);
        assert_eq!((end, state), (ended(Outcome::Agreed, 0), None));
    }

    #[test]
    fn different_parameters_are_still_agreed() {
        let end = answer(USUAL, SLOWER, true).map(|end| (end.outcome, end.differs));
        assert_eq!(end, Some((Outcome::Agreed, Differences::TIMEOUT)));
    }

    #[test]
    fn the_unconfigured_side_is_named() {
        for (local, remote, kept, sides) in [
            (USUAL, ZEROED, true, Sides::REMOTE),
            (ZEROED, USUAL, true, Sides::LOCAL),
            (ZEROED, USUAL, false, Sides::LOCAL),
            (ZEROED, ZEROED, true, Sides::LOCAL | Sides::REMOTE),
        ] {
            let end = answer(local, remote, kept).map(|end| (end.outcome, end.unconfigured));
            assert_eq!(end, Some((Outcome::PeerUnconfigured, sides)));
        }
    }

    #[test]
    fn a_decline_says_whether_it_came_from_here() {
        assert_eq!(answer(USUAL, EMPTY, false), ended(Outcome::Declined, 0));
        assert_eq!(answer(USUAL, USUAL, false), ended(Outcome::Declined, -12));

        let mut state = Some(Attempt::sent(1, 10));
        Attempt::ran_out_of_retries(&mut state, 1);
        assert_eq!(Attempt::replied(&mut state, 1, 1, EMPTY), None);
        let end = Attempt::settled(&mut state, USUAL, false);
        assert_eq!(end, ended(Outcome::Declined, -110));
    }

    #[test]
    fn an_unexpected_reply_leaves_the_request_in_progress() {
        let unexpected = |capcode| Some(End::new(capcode, Outcome::UnexpectedReply));
        assert_eq!(Attempt::replied(&mut None, 0, 1, USUAL), unexpected(1));
        assert_eq!(Attempt::replied(&mut None, 0, 0, Word(0)), unexpected(0));

        let mut state = Some(Attempt::sent(1, 10));
        assert_eq!(Attempt::replied(&mut state, 1, 2, Word(2)), unexpected(2));
        assert_eq!(Attempt::reset(&mut state, 1), ended(Outcome::Aborted, 0));
    }

    #[test]
    fn a_reset_that_races_with_a_failed_post_ends_the_attempt_once() {
        let mut state = Some(Attempt::sent(1, 10));
        let end = Attempt::post_failed(&mut state, -22);
        assert_eq!(end, ended(Outcome::PostFailed, -22));
        assert_eq!((Attempt::reset(&mut state, 1), state), (None, None));

        // The driver sets `curr` only after the request's tracepoint.
        let mut state = Some(Attempt::sent(1, 10));
        assert_eq!(Attempt::reset(&mut state, 0), ended(Outcome::Aborted, 0));
        assert_eq!(Attempt::post_failed(&mut state, -22), None);
    }

    #[test]
    fn scheduling_forgets_only_a_failed_post() {
        let mut state = Some(Attempt::sent(1, 10));
        Attempt::scheduled(&mut state);
        assert!(Attempt::post_failed(&mut state, -12).is_some());
        Attempt::scheduled(&mut state);
        assert_eq!(state, None);
    }

    #[test]
    fn a_request_that_was_not_seen_ends_without_a_start() {
        let mut state = None;
        assert_eq!(Attempt::replied(&mut state, 1, 1, USUAL), None);
        let end = Attempt::settled(&mut state, USUAL, true);
        assert_eq!(end, Some(End::new(1, Outcome::Agreed)));
        let end = Attempt::reset(&mut state, 1);
        assert_eq!((end, state), (Some(End::new(1, Outcome::Aborted)), None));
    }

    #[test]
    fn a_qp_with_no_request_leaves_nothing_behind() {
        let mut state = None;
        Attempt::ran_out_of_retries(&mut state, 0);
        assert_eq!(state, None);
        assert_eq!(Attempt::reset(&mut state, 0), None);
    }
}
