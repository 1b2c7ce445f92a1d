// SPDX-License-Identifier: GPL-2.0

//! Work requests, which are copied as a post starts and reported once its result is known.

use super::{
    driver::{self, disguise, Device, MOST_REQUESTS},
    events::*,
    work::{OnPost, Queue, Refusal, Request, Route},
};
use crate::{
    hooks::{function::Call, Counter, Hooks, Sensor, Stats, Table},
    params,
};
use kernel::{fmt, prelude::*, str::BStr};

static EVICTED: Counter = Counter::new();

/// The requests of the posts that have not returned, except the first of each.
struct Stash(Table<(usize, u32), Request>);

/// Most posts are of one request, which so never goes into the table.
#[derive(Clone, Copy)]
pub(super) struct Post {
    first: Request,
    count: u32,
}

impl Stash {
    fn put(&self, call: Call, mut requests: impl Iterator<Item = Request>) -> Option<Post> {
        let mut post = Post {
            first: requests.next()?,
            count: 1,
        };
        for request in requests {
            self.0
                .update((call.0, post.count), |entry| *entry = Some(request));
            post.count += 1;
        }
        Some(post)
    }

    /// Gives `report` each request that was accepted, and then the one that was not, with its errno.
    fn take(
        &self,
        call: Call,
        post: Post,
        refusal: Option<Refusal>,
        mut report: impl FnMut(&Request, Option<i32>),
    ) {
        let accepted = refusal.map_or(post.count, |refusal| {
            let is_bad = |entry: &mut Option<Request>| {
                entry.is_some_and(|request| request.address == refusal.bad_wr)
            };
            let unseen =
                post.count as usize == MOST_REQUESTS && post.first.address != refusal.bad_wr;
            (1..post.count)
                .find(|&index| self.0.update((call.0, index), is_bad))
                .unwrap_or(if unseen { post.count } else { 0 })
        });
        for index in 0..post.count {
            let request = match index {
                0 => Some(post.first),
                _ => self.0.remove((call.0, index)),
            };
            if let Some(request) = request.filter(|_| index <= accepted) {
                report(
                    &request,
                    refusal
                        .filter(|_| index == accepted)
                        .map(|refusal| refusal.errno),
                );
            }
        }
    }
}

fn report(dev_name: &BStr, request: &Request, errno: Option<i32>) {
    let shared = request.queue == Queue::SharedReceive;
    match errno {
        Some(error) => rs_verbs_post_err(|| PostErr {
            dev_name,
            wr_id: disguise(request.wr_id),
            lqpn: if shared { u32::MAX } else { request.number },
            opcode: request.opcode,
            error,
        }),
        None if request.queue == Queue::Send => rs_verbs_post_send(|| PostSend {
            dev_name,
            wr_id: disguise(request.wr_id),
            num_sge: request.num_sge,
            lqpn: request.number,
            rqpn: request.rqpn,
            send_flags: request.send_flags,
            msg_len: request.msg_len,
            opcode: request.opcode,
            sl: u8::MAX,
            t_class: u8::MAX,
        }),
        None => rs_verbs_post_recv(|| PostRecv {
            dev_name,
            wr_id: disguise(request.wr_id),
            num_sge: request.num_sge,
            rqn: request.number,
            is_srq: shared.into(),
        }),
    }
}

/// The posts to send queues, or those to receive queues.
pub(super) struct Posts<const SENDS: bool>(Stash);

impl<const SENDS: bool> OnPost for Posts<SENDS> {
    type Carried = Post;

    fn posting(
        &self,
        _: Route,
        requests: impl Iterator<Item = Request>,
        call: Call,
    ) -> Option<Post> {
        self.0.put(call, requests)
    }

    fn posted(&self, device: Device, post: Post, refusal: Option<Refusal>, call: Call) {
        let name = device.name();
        let name = name.get();
        self.0.take(call, post, refusal, |request, errno| {
            report(name, request, errno)
        });
    }
}

impl<const SENDS: bool> Sensor for Posts<SENDS> {
    fn wanted() -> bool {
        let accepted = if SENDS {
            rs_verbs_post_send::wanted()
        } else {
            rs_verbs_post_recv::wanted()
        };
        accepted || rs_verbs_post_err::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Table::new(params::max_verbs_posting(), &EVICTED).map(|table| Self(Stash(table)))
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        driver::on_each_provider(
            hooks,
            if SENDS {
                driver::sends
            } else {
                driver::receives
            },
        )
    }

    fn stats(_: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        // The two sensors share these.
        if SENDS {
            stats.put("requests_evicted", EVICTED.get())?;
            stats.put("chains_truncated", driver::TRUNCATED.get())?;
        }
        Ok(())
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_verbs_posts)]
mod tests {
    use super::*;

    static LOST: Counter = Counter::new();

    fn requests(first: usize, count: usize) -> impl Iterator<Item = Request> {
        (first..first + count).map(|address| Request {
            address,
            ..Default::default()
        })
    }

    /// The addresses that are reported, as digits. One that was refused is followed by its errno.
    fn digits(stash: &Stash, call: usize, post: Option<Post>, bad_wr: Option<usize>) -> usize {
        let (mut digits, refusal) = (0, bad_wr.map(|bad_wr| Refusal { errno: 9, bad_wr }));
        if let Some(post) = post {
            stash.take(Call(call), post, refusal, |request, errno| {
                digits = digits * 10 + request.address;
                digits = errno.map_or(digits, |errno| digits * 10 + errno as usize);
            });
        }
        digits
    }

    #[test]
    fn a_chain_is_accepted_up_to_bad_wr() -> Result {
        let stash = Stash(Table::new(8, &LOST)?);
        for (bad_wr, reported) in [(None, 1234), (Some(1), 19), (Some(3), 1239), (Some(77), 19)] {
            let post = stash.put(Call(0), requests(1, 4));
            assert_eq!(digits(&stash, 0, post, bad_wr), reported);
            assert_eq!(stash.0.len(), 0);
        }
        Ok(())
    }

    #[test]
    fn posts_that_overlap_stay_apart() -> Result {
        let stash = Stash(Table::new(8, &LOST)?);
        let outer = stash.put(Call(8), requests(1, 3));
        let inner = stash.put(Call(16), requests(4, 2));
        assert_eq!(digits(&stash, 8, outer, None), 123);
        assert_eq!(digits(&stash, 16, inner, None), 45);
        Ok(())
    }

    #[test]
    fn what_does_not_fit_is_counted() -> Result {
        let (stash, before) = (Stash(Table::new(2, &LOST)?), LOST.get());
        let post = stash.put(Call(0), requests(1, 5));
        assert_eq!(
            (digits(&stash, 0, post, None), LOST.get() - before),
            (145, 2)
        );
        Ok(())
    }
}
