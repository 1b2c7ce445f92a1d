// SPDX-License-Identifier: GPL-2.0

//! The sends that are outstanding on one queue pair.
//!
//! The provider joins each completion to its send, and gives both one sequence number. A post is
//! traced as it returns, so the posts of several threads, and a post and its completion, can come
//! in any order. Recordings of format 1 have no such numbers: for those alone, `wr_id` is matched.

use std::collections::{BTreeSet, VecDeque};

/// The completions that are remembered until their posts come.
const MAX_EARLY: usize = 4096;
/// How far into a queue a `wr_id` is looked for.
const MAX_SEARCH: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Request {
    pub wr_id: u64,
    pub opcode: u8,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Post {
    pub seq: u64,
    pub time: u64,
    pub request: Request,
    /// The key and the address at the peer.
    pub target: Option<(u32, u64)>,
}

/// What a completion took from the queue.
pub struct Retired {
    /// None if its post has not been seen.
    pub post: Option<Post>,
    /// The unsignalled sends before it, which are done too.
    pub unsignalled: u64,
}

#[derive(Default)]
pub struct Sends {
    /// Those that are due a completion, and the others. Both are in the order of `seq`.
    signalled: VecDeque<Post>,
    unsignalled: VecDeque<Post>,
    /// The highest number that has completed.
    highest: Option<u64>,
    early: BTreeSet<u64>,
    unnumbered: Unnumbered,
}

/// What it takes to number the sends of format 1.
#[derive(Default)]
struct Unnumbered {
    next: u64,
    early: VecDeque<Request>,
    any_signalled: bool,
    /// Sends that completed though their flags did not ask for that: the QP has `sq_sig_all`.
    unasked: u8,
}

#[inline]
fn insert(queue: &mut VecDeque<Post>, post: Post) {
    match queue.back() {
        Some(last) if last.seq > post.seq => {
            queue.insert(queue.partition_point(|other| other.seq < post.seq), post)
        }
        _ => queue.push_back(post),
    }
}

#[inline]
fn remove(queue: &mut VecDeque<Post>, seq: u64) -> Option<Post> {
    if queue.front()?.seq == seq {
        return queue.pop_front();
    }
    queue.remove(queue.binary_search_by_key(&seq, |post| post.seq).ok()?)
}

impl Sends {
    #[inline]
    pub fn len(&self) -> usize {
        self.signalled.len() + self.unsignalled.len()
    }

    /// The oldest send that is due a completion.
    pub fn oldest(&self) -> Option<&Post> {
        self.signalled.front()
    }

    /// The unsignalled sends that are ahead of `post`.
    pub fn ahead_of(&self, post: Post) -> impl Iterator<Item = &Post> {
        let posts = self.unsignalled.iter();
        posts.take_while(move |earlier| earlier.seq < post.seq)
    }

    /// Takes a post, and returns whether it is an unsignalled one that is known to be done.
    #[inline]
    pub fn post(&mut self, post: Post, signalled: bool) -> bool {
        if self.highest.is_some_and(|highest| post.seq <= highest) {
            if self.early.remove(&post.seq) {
                return false;
            } else if !signalled {
                return true;
            }
        }
        match signalled {
            true => insert(&mut self.signalled, post),
            false => insert(&mut self.unsignalled, post),
        }
        false
    }

    #[inline]
    pub fn complete(&mut self, seq: u64) -> Retired {
        let post = remove(&mut self.signalled, seq).or_else(|| remove(&mut self.unsignalled, seq));
        if post.is_none() && self.early.insert(seq) && self.early.len() > MAX_EARLY {
            self.early.pop_first();
        }
        let unsignalled = self.overtake(seq);
        Retired { post, unsignalled }
    }

    /// Drops the unsignalled sends before one that has completed, and counts them.
    #[inline]
    pub fn overtake(&mut self, seq: u64) -> u64 {
        self.highest = self.highest.max(Some(seq));
        let mut unsignalled = 0;
        while self.unsignalled.front().is_some_and(|post| post.seq < seq) {
            self.unsignalled.pop_front();
            unsignalled += 1;
        }
        unsignalled
    }

    /// As [`Sends::post`], for format 1.
    #[inline]
    pub fn post_unnumbered(&mut self, post: Post, signalled: bool) {
        let state = &mut self.unnumbered;
        state.any_signalled |= signalled;
        let signalled = signalled || (state.unasked > 1 && !state.any_signalled);
        let mut early = state.early.iter().take(MAX_SEARCH);
        match early.position(|early| signalled && *early == post.request) {
            Some(index) => drop(state.early.remove(index)),
            None => {
                state.next += 1;
                let seq = state.next;
                self.post(Post { seq, ..post }, signalled);
            }
        }
    }

    /// As [`Sends::complete`], for format 1. `awaited` says whether its post may be yet to come.
    #[inline]
    pub fn complete_unnumbered(
        &mut self,
        request: Request,
        failed: bool,
        awaited: bool,
    ) -> Retired {
        let find = |queue: &VecDeque<Post>| {
            let mut posts = queue.iter().take(MAX_SEARCH);
            posts
                .find(|post| post.request == request)
                .map(|post| post.seq)
        };
        let state = &mut self.unnumbered;
        let may_be_unsignalled = failed || !state.any_signalled;
        let unsignalled = || find(&self.unsignalled).filter(|_| may_be_unsignalled);
        let Some(seq) = find(&self.signalled).or_else(unsignalled) else {
            if awaited && state.early.len() < MAX_EARLY {
                state.early.push_back(request);
            }
            return Retired {
                post: None,
                unsignalled: 0,
            };
        };
        if !failed && !state.any_signalled && state.unasked < 2 {
            state.unasked += 1;
            if state.unasked == 2 {
                self.signalled.append(&mut self.unsignalled);
            }
        }
        self.complete(seq)
    }

    /// Drops the signalled sends that were posted before the time `before`, and counts them.
    pub fn drop_older(&mut self, before: u64) -> u64 {
        let count = self
            .signalled
            .iter()
            .take_while(|post| post.time < before)
            .count();
        self.signalled.drain(..count).count() as u64
    }

    /// Drops all that is outstanding, as when the queue pair has failed.
    pub fn abandon(&mut self) {
        (self.signalled, self.unsignalled) = Default::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(seq: u64) -> Post {
        Post {
            seq,
            ..Post::default()
        }
    }

    #[test]
    fn every_send_is_counted_once_in_whatever_order_its_events_come() {
        // Each third send is signalled. Events are moved up to 40 places from where they belong.
        let mut seed = 1u64;
        for _ in 0..200 {
            let mut events = Vec::new();
            for seq in 1..=300u64 {
                for completes in [false, true]
                    .into_iter()
                    .take(1 + usize::from(seq % 3 == 0))
                {
                    seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
                    events.push((seq + (seed >> 33) % 40, seq, completes));
                }
            }
            events.sort();
            let (mut sends, mut done) = (Sends::default(), 0);
            for (_, seq, completes) in events {
                done += match completes {
                    true => 1 + sends.complete(seq).unsignalled,
                    false => sends.post(post(seq), seq % 3 == 0).into(),
                };
            }
            assert_eq!((done, sends.len(), sends.early.len()), (300, 0, 0));
        }
    }

    #[test]
    fn a_later_completion_leaves_a_signalled_send_outstanding() {
        let mut sends = Sends::default();
        for seq in [1, 2] {
            sends.post(post(seq), true);
        }
        sends.complete(2);
        assert_eq!(sends.oldest().map(|post| post.seq), Some(1));
    }

    #[test]
    fn format_1_learns_that_a_queue_pair_signals_all() {
        let mut sends = Sends::default();
        (0..5).for_each(|_| sends.post_unnumbered(post(0), false));
        assert!(sends.oldest().is_none());
        for _ in 0..4 {
            assert!(sends
                .complete_unnumbered(Request::default(), false, true)
                .post
                .is_some());
        }
        assert_eq!((sends.len(), sends.oldest().is_some()), (1, true));
    }

    #[test]
    fn format_1_counts_a_completion_that_overtakes_its_post_once() {
        let mut sends = Sends::default();
        sends.complete_unnumbered(Request::default(), false, true);
        sends.post_unnumbered(post(0), true);
        assert_eq!(sends.len(), 0);
    }
}
