// SPDX-License-Identifier: GPL-2.0

//! KUnit tests of the join. A queue starts at time 0, so a send's `seq` is its position.

#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_verbs_pending)]
mod suite {
    use super::super::{queue::MAX_OVERTAKEN, *};
    use crate::sources::verbs::ib;

    const ROUTE: Route = Route { qp: 64, cq: 128 };
    const FLUSHED: u8 = ib::IB_WC_WR_FLUSH_ERR as u8;

    static COUNTERS: Counters = Counters::new();

    /// A queue whose signalling is known, or one from before tracing began.
    fn queue(signals_all: Option<bool>) -> Result<Pending> {
        let pending = Pending::new(4, 2 * MAX_SENDS as u32, &COUNTERS)?;
        if let Some(signals_all) = signals_all {
            pending.create(ROUTE, signals_all, 0);
        }
        Ok(pending)
    }

    /// Starts a post of sends with these `wr_id`s and flags.
    fn start(pending: &Pending, sends: &[(u64, bool)]) -> u64 {
        let requests = sends.iter().map(|&(wr_id, flagged)| Request {
            wr_id,
            send_flags: u32::from(flagged) * ib::IB_SEND_SIGNALED as u32,
            ..Default::default()
        });
        pending.post(ROUTE, requests, 0)
    }

    /// Makes a post that is accepted. Returns how many of its sends are signalled.
    fn post(pending: &Pending, sends: &[(u64, bool)]) -> usize {
        (start(pending, sends)..)
            .take(sends.len())
            .filter_map(|seq| pending.accept(ROUTE.qp, seq))
            .filter(|accepted| accepted.signalled)
            .count()
    }

    fn polled(wr_id: u64, status: u8) -> Polled {
        Polled {
            wr_id,
            status,
            time: 0,
        }
    }

    fn join(pending: &Pending, wr_id: u64, status: u8) -> Option<u64> {
        match pending.complete(ROUTE, polled(wr_id, status)) {
            Join::Joined(sent) => Some(sent.seq),
            _ => None,
        }
    }

    #[test]
    fn a_success_retires_the_unsignalled_sends_before_it() -> Result {
        let (pending, before) = (queue(Some(false))?, COUNTERS.retired.get());
        let sends = [(7, false), (0, false), (7, true), (7, false), (7, true)];
        assert_eq!(post(&pending, &sends), 2);
        assert_eq!(join(&pending, 0, 0), None);
        assert_eq!(join(&pending, 7, 0), Some(2));
        assert_eq!((pending.settle(), COUNTERS.retired.get() - before), (2, 2));
        assert_eq!(
            [(); 3].map(|()| join(&pending, 7, FLUSHED)),
            [Some(3), Some(4), None]
        );
        Ok(())
    }

    /// Returns how many sends a search for a signalled one looks at, if there is none.
    fn steps(pending: &Pending) -> u64 {
        let steps = Counter::new();
        let count = |_: &Sent| {
            steps.add(1);
            false
        };
        pending.with_queue(ROUTE.qp, |queue| queue.search(true, usize::MAX, count));
        steps.get()
    }

    #[test]
    fn a_completion_costs_no_more_after_thousands_of_unsignalled_sends() -> Result {
        let (pending, before) = (queue(Some(false))?, COUNTERS.retired.get());
        let own = || pending.queues.change(ROUTE.qp, |queue| queue.retired);
        let retired = || COUNTERS.retired.get() - before + own().unwrap_or(0);
        for index in 1..=8000 {
            post(&pending, &[(7, index % 3000 == 0)]);
        }
        assert_eq!(steps(&pending), 5);
        assert_eq!((join(&pending, 7, 0), retired()), (Some(2999), SWEEP));
        assert_eq!((join(&pending, 7, 0), retired()), (Some(5999), 2 * SWEEP));
        post(&pending, &[(7, false)]);
        assert_eq!(retired(), 2 * SWEEP + 2);
        assert_eq!(join(&pending, 7, FLUSHED), Some(6000));
        assert_eq!((pending.settle(), retired()), (2000, 5998));
        Ok(())
    }

    #[test]
    fn a_series_of_strangers_is_seldom_sought_in_the_whole_queue() -> Result {
        let pending = queue(Some(true))?;
        for wr_id in 0..100 {
            post(&pending, &[(wr_id, true)]);
        }
        let ids = [200, 201, 99, 99, 98, 200, 201, 0];
        let joined = [None, None, None, Some(99), Some(98), None, None, Some(0)];
        assert_eq!(ids.map(|wr_id| join(&pending, wr_id, 0)), joined);
        Ok(())
    }

    #[test]
    fn it_behaves_as_a_list_whatever_the_order_of_posts() -> Result {
        let pending = queue(Some(false))?;
        // Each send's `seq`, `wr_id`, flag, and whether it was accepted.
        let mut list: KVec<(u64, u64, bool, bool)> = KVec::new();
        let mut state = 1_u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 33) as usize % bound.max(1)
        };
        for _ in 0..20_000 {
            let (choice, start_at) = (below(100), below(list.len()));
            let posting = (start_at..list.len()).find(|&at| !list[at].3);
            match (choice, posting) {
                (0..45, _) => {
                    let (wr_id, flagged) = (below(3) as u64, below(8) == 0);
                    let seq = start(&pending, &[(wr_id, flagged)]);
                    list.push((seq, wr_id, flagged, false), GFP_KERNEL)?;
                }
                (45..90, Some(at)) => list[at].3 = pending.accept(ROUTE.qp, list[at].0).is_some(),
                (90..94, Some(at)) => {
                    assert_eq!(pending.refuse(ROUTE.qp, list.remove(at)?.0), None)
                }
                (94.., _) => {
                    let (wr_id, failed) = (below(3) as u64, choice == 99);
                    let own = list.iter().find(|own| own.1 == wr_id && (own.2 || failed));
                    let Some(&(seq, .., true)) = own else {
                        continue;
                    };
                    assert_eq!(join(&pending, wr_id, u8::from(failed)), Some(seq));
                    list.retain(|own| own.0 > seq || (own.0 < seq && (own.2 || !own.3)));
                }
                _ => assert_eq!(pending.settle(), list.len() as u64),
            }
        }
        Ok(())
    }

    #[test]
    fn a_queue_may_signal_all() -> Result {
        let pending = queue(Some(true))?;
        assert_eq!(post(&pending, &[(1, false), (1, true), (2, false)]), 3);
        assert_eq!(
            [2, 1, 1].map(|wr_id| join(&pending, wr_id, 0)),
            [Some(2), Some(0), Some(1)]
        );
        Ok(())
    }

    #[test]
    fn a_completion_shows_that_an_older_queue_signals_all() -> Result {
        let pending = queue(None)?;
        assert_eq!(post(&pending, &[(1, false), (1, false)]), 0);
        assert_eq!(join(&pending, 1, 0), Some(0));
        assert_eq!(post(&pending, &[(2, true), (3, false)]), 2);
        assert_eq!(
            [1, 2, 3].map(|wr_id| join(&pending, wr_id, 0)),
            [Some(1), Some(2), Some(3)]
        );
        Ok(())
    }

    #[test]
    fn a_completion_from_before_tracing_does_not_mislead_for_long() -> Result {
        for flagged_id in [1, 2] {
            let pending = queue(None)?;
            post(&pending, &[(1, false), (1, false)]);
            assert_eq!(join(&pending, 1, 0), Some(0));
            post(&pending, &[(flagged_id, true)]);
            assert_eq!(join(&pending, flagged_id, 0), Some(2));
            assert_eq!((pending.settle(), post(&pending, &[(1, false)])), (0, 0));
        }
        Ok(())
    }

    #[test]
    fn a_failed_receive_joins_nothing() -> Result {
        let pending = queue(Some(false))?;
        post(&pending, &[(1, true)]);
        let other = Route { cq: 256, ..ROUTE };
        assert_eq!(pending.complete(other, polled(1, FLUSHED)), Join::Unmatched);
        assert_eq!((join(&pending, 2, FLUSHED), pending.settle()), (None, 1));
        Ok(())
    }

    #[test]
    fn a_signalled_send_can_be_overtaken_by_a_whole_queue() -> Result {
        let (pending, before) = (queue(Some(false))?, COUNTERS.dropped.get());
        post(&pending, &[(1, true), (2, true)]);
        for _ in 0..MAX_OVERTAKEN {
            post(&pending, &[(3, true)]);
            assert!(join(&pending, 3, 0).is_some());
        }
        assert_eq!(join(&pending, 2, 0), Some(1));
        assert_eq!((pending.settle(), COUNTERS.dropped.get() - before), (0, 1));
        Ok(())
    }

    #[test]
    fn an_early_completion_passes_from_a_refused_send_to_its_own() -> Result {
        let pending = queue(Some(false))?;
        let [refused, taken] = [(); 2].map(|()| start(&pending, &[(1, true)]));
        assert_eq!(pending.complete(ROUTE, polled(1, 0)), Join::Held);
        assert_eq!(pending.refuse(ROUTE.qp, refused), Some(polled(1, 0)));
        assert_eq!(pending.complete(ROUTE, polled(1, 0)), Join::Held);
        let completed = pending.accept(ROUTE.qp, taken).ok_or(ENOENT)?.completed;
        assert_eq!(completed.map(|(sent, _)| sent.seq), Some(taken));
        assert_eq!(pending.settle(), 0);
        Ok(())
    }

    #[test]
    fn overlapping_refusals_evict_nothing() -> Result {
        let pending = queue(Some(false))?;
        post(&pending, &[(1, true)]);
        let mut earlier = start(&pending, &[(1, true)]);
        for _ in 0..MAX_SENDS {
            let later = start(&pending, &[(1, true)]);
            assert_eq!(pending.refuse(ROUTE.qp, earlier), None);
            earlier = later;
        }
        assert!(pending.accept(ROUTE.qp, earlier).is_some());
        assert_eq!(
            [(); 3].map(|()| join(&pending, 1, 0)),
            [Some(0), Some(MAX_SENDS + 1), None]
        );
        Ok(())
    }

    #[test]
    fn a_reset_forgets_the_sends_but_not_the_numbers_or_the_signalling() -> Result {
        let pending = queue(Some(true))?;
        post(&pending, &[(1, false); 2]);
        pending.reset(ROUTE.qp);
        assert_eq!((pending.settle(), post(&pending, &[(1, false)])), (0, 1));
        assert_eq!(join(&pending, 1, 0), Some(2));
        Ok(())
    }

    #[test]
    fn a_queue_is_bounded_and_goes_with_its_queue_pair() -> Result {
        let (pending, before) = (queue(Some(false))?, COUNTERS.evicted.get());
        for wr_id in 0..MAX_SENDS + 3 {
            post(&pending, &[(wr_id, true)]);
        }
        assert_eq!(
            (pending.settle(), COUNTERS.evicted.get() - before),
            (MAX_SENDS, 3)
        );
        assert_eq!(
            [2, 3].map(|wr_id| join(&pending, wr_id, 0)),
            [None, Some(3)]
        );
        pending.destroy(ROUTE.qp);
        assert_eq!(pending.settle(), 0);
        Ok(())
    }
}
