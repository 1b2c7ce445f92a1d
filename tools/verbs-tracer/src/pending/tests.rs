// SPDX-License-Identifier: GPL-2.0

use super::lists::STEPS;
use super::*;
use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::Mutex;
use std::thread;

const FLUSHED: u8 = 5;

fn begin(pending: &Pending, wr_id: u64, signaled: bool) -> (u64, Ticket) {
    let sent = Sent {
        seq: pending.number(1),
        wr_id,
        signaled,
        ..Sent::default()
    };
    (sent.seq, pending.add(&sent, 0).expect("room for a send"))
}

fn post(pending: &Pending, wr_id: u64, signaled: bool) -> u64 {
    let (seq, ticket) = begin(pending, wr_id, signaled);
    assert_eq!(pending.accept(ticket), None);
    seq
}

fn refuse(pending: &Pending, ticket: Ticket) -> Option<Polled> {
    pending.refuse(1);
    pending.withdraw(ticket)
}

fn queue(sends: &[(u64, bool)]) -> Pending {
    let pending = Pending::new(sends.len(), 0).unwrap();
    for &(wr_id, signaled) in sends {
        post(&pending, wr_id, signaled);
    }
    pending
}

fn polled(status: u8) -> Polled {
    let polled_ns = 77;
    Polled { status, polled_ns }
}

fn join(pending: &Pending, wr_id: u64, status: u8) -> Option<u64> {
    let sent = pending.complete(wr_id, polled(status), 0).unwrap();
    sent.map(|sent| sent.seq)
}

/// A repeatable number below `limit`.
fn random(state: &mut u64, limit: usize) -> usize {
    *state += 1;
    hash(*state, limit)
}

#[test]
fn success_skips_and_retires_unsignaled_sends() {
    let pending = queue(&[(7, false), (7, true), (7, false), (7, true)]);
    let joins = [0, FLUSHED, FLUSHED, FLUSHED].map(|status| join(&pending, 7, status));
    assert_eq!(joins, [Some(1), Some(2), Some(3), None]);
}

#[test]
fn a_new_epoch_forgets() {
    let pending = queue(&[(1, true); 2]);
    assert_eq!(join(&pending, 1, 0), Some(0));
    assert_eq!(pending.complete(1, polled(0), 1), Ok(None));
}

#[test]
fn an_early_completion_is_left_for_the_poster() {
    let pending = queue(&[]);
    let (_, ticket) = begin(&pending, 1, true);
    assert_eq!(join(&pending, 1, FLUSHED), None);
    assert_eq!(pending.accept(ticket), Some(polled(FLUSHED)));
    assert_eq!(join(&pending, 1, 0), None);
}

#[test]
fn a_refused_send_passes_its_completion_on() {
    let pending = queue(&[]);
    let (_, refused) = begin(&pending, 1, true);
    let (seq, accepted) = begin(&pending, 1, true);
    assert_eq!(join(&pending, 1, 0), None);
    assert_eq!(pending.accept(accepted), None);
    assert_eq!(refuse(&pending, refused), Some(polled(0)));
    assert_eq!(join(&pending, 1, 0), Some(seq));
}

#[test]
fn a_preempted_poster_holds_nothing_back() {
    let pending = queue(&[]);
    let (_, preempted) = begin(&pending, 1, true);
    for _ in 0..10_000 {
        let seq = post(&pending, 1, true);
        assert_eq!(join(&pending, 1, 0), Some(seq));
    }
    assert_eq!(refuse(&pending, preempted), None);
}

#[test]
fn refusals_push_out_no_send() {
    let pending = queue(&[(1, false), (1, true)]);
    for n in 0..10_000 {
        assert_eq!(refuse(&pending, begin(&pending, 1, n % 2 == 0).1), None);
    }
    let joins = [FLUSHED; 3].map(|status| join(&pending, 1, status));
    assert_eq!(joins, [Some(0), Some(1), None]);
}

#[test]
fn a_program_need_never_signal() {
    let pending = Pending::new(16, 0).unwrap();
    (0..10_000).for_each(|wr_id| assert_eq!(post(&pending, wr_id, false), wr_id));
    assert_eq!(join(&pending, 10_000 - 16, FLUSHED), Some(10_000 - 16));
}

#[test]
fn a_full_pool_keeps_what_it_has() {
    let pending = queue(&[]);
    let add = |seq| {
        let (wr_id, signaled) = (seq, true);
        let sent = Sent {
            seq,
            wr_id,
            signaled,
            ..Sent::default()
        };
        pending.add(&sent, 0).map(|t| pending.accept(t)).is_some()
    };
    let kept: Vec<u64> = (0..1000).filter(|&seq| add(seq)).collect();
    assert_eq!(kept.len(), pending.sends.capacity());
    assert!(kept.iter().all(|&seq| join(&pending, seq, 0) == Some(seq)));
}

/// The rule, written the slow way.
#[test]
fn random_calls_follow_the_rule() {
    for ids in [1, 3, 500] {
        let (pending, state) = (Pending::new(200, 0).unwrap(), &mut 0);
        let mut model: Vec<(u64, u64, bool)> = Vec::new();
        let mut oldest_seq = 0;
        for _ in 0..100_000 {
            let (wr_id, signaled) = (random(state, ids) as u64, random(state, 3) > 0);
            // No queue lets an unsignalled send fall more than its depth behind.
            let full = model.len() >= 200 || pending.next_seq.load(Relaxed) - oldest_seq >= 200;
            match random(state, 1000) {
                0 => {
                    pending.reset();
                    model.clear();
                }
                1..100 => assert_eq!(refuse(&pending, begin(&pending, wr_id, signaled).1), None),
                100..600 if !full => model.push((post(&pending, wr_id, signaled), wr_id, signaled)),
                _ => {
                    let known = model.get(random(state, model.len() + 1));
                    let wr_id = known.map_or(wr_id, |send| send.1);
                    let status = [0, 0, FLUSHED][random(state, 3)];
                    let index = model
                        .iter()
                        .position(|s| s.1 == wr_id && (s.2 || status != 0));
                    let seq = index.map(|index| model.remove(index).0);
                    model.retain(|send| send.2 || Some(send.0) > seq);
                    assert_eq!(join(&pending, wr_id, status), seq);
                }
            }
            let unsignaled = model.iter().find(|send| !send.2);
            oldest_seq = unsignaled.map_or(pending.next_seq.load(Relaxed), |send| send.0);
        }
    }
}

/// The steps for each send, with the queue kept full. `pick` chooses the one that completes.
fn cost(depth: usize, ids: u64, signal_every: u64, pick: fn(&mut u64, usize) -> usize) -> usize {
    const SENDS: u64 = 100_000;
    let (pending, state) = (Pending::new(depth, 0).unwrap(), &mut 0);
    let mut outstanding = VecDeque::new();
    STEPS.set(0);
    for n in 0..SENDS {
        let (wr_id, signaled) = (n % ids * 4096, n % signal_every == 0);
        post(&pending, wr_id, signaled);
        outstanding.extend(signaled.then_some(wr_id));
        refuse(&pending, begin(&pending, wr_id, signaled).1);
        if outstanding.len() * signal_every as usize >= depth {
            let index = pick(state, outstanding.len());
            let wr_id = outstanding.swap_remove_front(index).unwrap();
            assert!(join(&pending, wr_id, 0).is_some());
        }
        // A flushed receive, from a CQ that both queues share.
        assert_eq!(join(&pending, n * 4096 + 1, FLUSHED), None);
    }
    STEPS.get() / SENDS as usize
}

#[test]
fn cost_is_flat_in_depth() {
    let in_order: fn(&mut u64, usize) -> usize = |_, _| 0;
    for pick in [in_order, random] {
        for ids in [1, 5, u64::MAX] {
            for signal_every in [1, 8] {
                let [shallow, deep] = [64, 16_384].map(|n| cost(n, ids, signal_every, pick));
                assert!(deep <= 2 * shallow, "{shallow} and {deep} steps, {ids} ids");
            }
        }
    }
}

/// Posts and polls from many threads to a provider that refuses what exceeds its depth. Threads
/// yield inside their posts, where a real one would be in a system call.
fn race(threads: usize, ids: u64, signal_every: usize) {
    const SENDS: usize = 40_000;
    const DEPTH: usize = 16;
    let pending = Pending::new(DEPTH, threads).unwrap();
    let (provider, posted) = (Mutex::new(VecDeque::new()), AtomicUsize::new(0));
    let [refusals, early] = [const { AtomicUsize::new(0) }; 2];

    let poll = |completed: &mut Vec<(u64, u64)>| {
        let next = provider.lock().unwrap().pop_front();
        if let Some((wr_id, true)) = next {
            completed.extend(join(&pending, wr_id, 0).map(|seq| (seq, wr_id)));
        }
        next.is_some()
    };
    let work = |mut state: u64| {
        let (mut accepted, mut completed) = (Vec::new(), Vec::new());
        while posted.load(Relaxed) < SENDS {
            let wr_id = state % ids;
            let signaled = random(&mut state, signal_every) == 0;
            let mut pause = || (random(&mut state, 16) == 0).then(thread::yield_now);
            let (seq, ticket) = begin(&pending, wr_id, signaled);
            pause();
            let mut sends = provider.lock().unwrap();
            let room = sends.len() < DEPTH;
            sends.extend(room.then_some((wr_id, signaled)));
            drop(sends);
            pause();
            if room {
                posted.fetch_add(1, Relaxed);
                accepted.extend(signaled.then_some((seq, wr_id)));
                if pending.accept(ticket).is_some() {
                    early.fetch_add(1, Relaxed);
                    completed.push((seq, wr_id));
                }
            } else {
                refusals.fetch_add(1, Relaxed);
                if refuse(&pending, ticket).is_some() {
                    completed.extend(join(&pending, wr_id, 0).map(|seq| (seq, wr_id)));
                }
            }
            if random(&mut state, 40) == 0 {
                (0..DEPTH).all(|_| poll(&mut completed));
            }
        }
        (accepted, completed)
    };

    let (mut accepted, mut completed) = (Vec::new(), Vec::new());
    thread::scope(|scope| {
        let spawn = |n| scope.spawn(move || work((n as u64) << 32));
        for thread in (0..threads).map(spawn).collect::<Vec<_>>() {
            let (posts, completions) = thread.join().unwrap();
            accepted.extend(posts);
            completed.extend(completions);
        }
    });
    while poll(&mut completed) {}
    accepted.sort_unstable();
    completed.sort_unstable();
    assert_eq!(accepted.len(), completed.len());
    assert!(accepted == completed);
    assert!(refusals.into_inner() > 0 && early.into_inner() > 0);
}

#[test]
fn threads_with_one_wr_id_complete_each_send_once() {
    race(128, 1, 1);
    race(128, 1, 4);
}

#[test]
fn threads_with_many_wr_ids_complete_each_send_once() {
    race(128, 3, 1);
    race(128, u64::MAX, 2);
}

impl Pending {
    /// The send that the caller is to report.
    fn complete(&self, wr_id: u64, polled: Polled, epoch: u32) -> Result<Option<Sent>, Contended> {
        Ok(match self.take(wr_id, u64::MAX, polled, epoch)? {
            Owner::Sent(sent) => Some(sent),
            _ => None,
        })
    }
}
