// SPDX-License-Identifier: GPL-2.0

//! Queue pairs of kernel consumers and of user programs: their requests and completions.

pub mod decode;
mod findings;
pub mod names;

use crate::connection::{Entry, Table};
use crate::host::Host;
use crate::sample::QueuePair;
use crate::units::{self, MILLISECOND};
use crate::{Connection, Kind, Severity, Timeline};
use names::{FLUSHED, SUCCESS};
use std::collections::VecDeque;

/// The outstanding sends that are kept, for all queue pairs together.
const MAX_POSTS: usize = 1 << 19;
/// How far into a queue a completion's request is looked for.
const MAX_SEARCH: usize = 1 << 15;
/// A post is traced when it returns, so its completion can be traced first, by up to this much.
const OVERTAKE: u64 = 200 * MILLISECOND;
/// The QP of an event that concerns a whole port or device.
const NO_QP: u32 = u32::MAX;

pub struct Event<'a> {
    pub user: bool,
    pub device: &'a [u8],
    pub qpn: u32,
    pub step: Step,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub wr_id: u64,
    pub opcode: u8,
    pub bytes: u32,
}

#[derive(Clone, Copy)]
pub enum Step {
    Posted {
        request: Request,
        signaled: bool,
    },
    /// A send was joined to its completion.
    Completed {
        request: Request,
        status: u64,
        latency: u64,
    },
    Polled {
        wr_id: u64,
        status: u64,
        vendor_err: u64,
        received: Option<u64>,
    },
    Refused(i64),
    Async(u64),
}

impl Event<'_> {
    pub fn is_error(&self) -> bool {
        match self.step {
            Step::Completed { status, .. } | Step::Polled { status, .. } => {
                status != SUCCESS && status != FLUSHED
            }
            Step::Async(event) => names::trouble(event).is_some(),
            Step::Posted { .. } | Step::Refused(_) => false,
        }
    }
}

struct Post {
    time: u64,
    request: Request,
    signaled: bool,
}

struct Failure {
    time: u64,
    status: u64,
    wr_id: u64,
    vendor_err: u64,
    /// The send that failed, and how long it took.
    send: Option<(Request, u64)>,
}

/// Counts what is told twice, by `poll_cq` and by `complete`, or by only one of them.
#[derive(Default)]
struct Twice([u64; 2]);

impl Twice {
    /// Gives 1 if this is news.
    fn count(&mut self, teller: usize) -> u64 {
        self.0[teller] += 1;
        u64::from(self.0[teller] > self.0[1 - teller])
    }
}

#[derive(Default)]
pub struct Qp {
    posts: VecDeque<Post>,
    /// The time and wr_id of completions whose posts have not been seen.
    early: VecDeque<(u64, u64)>,
    errors: Twice,
    flushes: Twice,
    failure: Option<Failure>,
    /// The time and the error of the first refused post.
    refused: Option<(u64, i64)>,
    refusals: u64,
    /// The time and the number of the first troubling asynchronous event.
    trouble: Option<(u64, u64)>,
    troubles: u64,
    /// If it has been destroyed, the last time that it was known to exist.
    ended: Option<u64>,
}

impl Qp {
    /// Removes the request that completed, and the unsignalled ones before it. Gives their number.
    #[inline]
    fn retire(&mut self, now: u64, wr_id: u64, failed: bool) -> usize {
        let mut posts = self.posts.iter().take(MAX_SEARCH);
        let same = |post: &Post| post.request.wr_id == wr_id;
        // Many programs give all requests one wr_id, and a QP may signal all without saying so.
        let signaled = posts
            .clone()
            .position(|post| same(post) && (post.signaled || failed));
        let Some(index) = signaled.or_else(|| posts.position(same)) else {
            if self.early.len() == 64 {
                self.early.pop_front();
            }
            self.early.push_back((now, wr_id));
            return 0;
        };
        self.posts.drain(..=index);
        index + 1
    }

    /// Whether the completion of this post has been seen already.
    #[inline]
    fn overtaken(&mut self, now: u64, wr_id: u64) -> bool {
        self.early.retain(|(time, _)| now - time <= OVERTAKE);
        let index = self.early.iter().position(|early| early.1 == wr_id);
        index.and_then(|index| self.early.remove(index)).is_some()
    }
}

pub struct Verbs {
    pub qps: Table<Qp>,
    kernel_opcodes: Vec<(u64, String)>,
    posts: usize,
    pub evicted: u64,
}

fn opcode_name(kernel: &[(u64, String)], kind: Kind, opcode: u8) -> String {
    let own = kernel.iter().filter(|_| kind == Kind::KernelQp);
    let own = own.map(|(n, name)| (*n, &**name));
    let mut known = own.chain((0..).zip(names::OPCODES.iter().copied()));
    match known.find(|(number, _)| *number == u64::from(opcode)) {
        Some((_, name)) => name.to_uppercase(),
        None => format!("request with opcode {opcode}"),
    }
}

fn adopt(connection: &mut Connection, info: &QueuePair) {
    connection.owner = Some(match info.pid {
        Some(pid) => format!("{}[{pid}]", info.owner),
        None => info.owner.clone(),
    });
    connection.peer_qpn = info.peer_qpn;
    connection.local.clone_from(&info.local);
    connection.peer.clone_from(&info.peer);
}

impl Verbs {
    pub fn new(limit: usize, kernel_opcodes: Vec<(u64, String)>) -> Self {
        Self {
            qps: Table::new(limit),
            kernel_opcodes,
            posts: 0,
            evicted: 0,
        }
    }

    #[inline]
    pub fn event(&mut self, now: u64, event: &Event, timeline: &mut Timeline) {
        if matches!(event.step, Step::Async(number) if names::trouble(number).is_none()) {
            return;
        }
        if self.posts >= MAX_POSTS {
            self.evicted += self.posts as u64;
            self.forget_outstanding();
        }
        let kind = if event.user {
            Kind::UserQp
        } else {
            Kind::KernelQp
        };
        let make = || match event.qpn {
            NO_QP => findings::whole_device(kind, &crate::text(event.device)),
            qpn => Connection::qp(kind, event.device, qpn),
        };
        let number = (u64::from(event.qpn) << 1) | u64::from(event.user);
        let Some(entry) = self.qps.touch(now, [event.device, b""], number, make) else {
            return;
        };
        let qp = &mut entry.state;
        if qp.ended.take().is_some() {
            // A new queue pair has the old one's number.
            self.posts -= std::mem::take(&mut qp.posts).len();
            entry.connection.owner = None;
        }
        match event.step {
            Step::Posted { request, signaled } => {
                if !qp.early.is_empty() && qp.overtaken(now, request.wr_id) {
                    self.posts -= std::mem::take(&mut qp.posts).len();
                } else {
                    self.posts += 1;
                    qp.posts.push_back(Post {
                        time: now,
                        request,
                        signaled,
                    });
                }
                entry.recent.bytes += u64::from(request.bytes);
            }
            Step::Completed {
                request,
                status,
                latency,
            } => {
                let retired = qp.retire(now, request.wr_id, status != SUCCESS);
                self.posts -= retired;
                if status != SUCCESS {
                    let send = Some((request, latency));
                    return fail(now, entry, (status, request.wr_id, 0), send, timeline);
                }
                entry.recent.ops += retired.max(1) as u64;
                entry.recent.latency.record(latency);
                timeline.operation(
                    now,
                    &entry.connection,
                    latency,
                    request.bytes.into(),
                    || opcode_name(&self.kernel_opcodes, kind, request.opcode),
                );
            }
            Step::Polled {
                status: SUCCESS,
                received,
                ..
            } => {
                if let Some(bytes) = received {
                    entry.recent.receives += 1;
                    entry.recent.bytes = entry.recent.bytes.saturating_add(bytes as u32 as u64);
                }
            }
            Step::Polled {
                wr_id,
                status,
                vendor_err,
                ..
            } => fail(now, entry, (status, wr_id, vendor_err), None, timeline),
            Step::Refused(error) => {
                qp.refusals += 1;
                entry.recent.errors += 1;
                if qp.refused.is_none() {
                    qp.refused = Some((now, error));
                    timeline.mark(now, 0, &entry.connection, Some(Severity::Warning), || {
                        format!("a post was refused: {}", crate::errno(error))
                    });
                }
            }
            Step::Async(number) => {
                qp.troubles += 1;
                qp.trouble.get_or_insert((now, number));
                entry.recent.errors += 1;
                timeline.mark(now, 0, &entry.connection, Some(Severity::Error), || {
                    names::trouble(number).map_or("", |event| event.name).into()
                });
            }
        }
    }

    /// Learns who owns each queue pair, and which are gone.
    pub fn sample(&mut self, host: &Host, last: bool) {
        for entry in self
            .qps
            .entries
            .iter_mut()
            .filter(|e| e.state.ended.is_none())
        {
            let connection = &mut entry.connection;
            let Some(key) = connection.device.clone().zip(connection.qpn) else {
                continue;
            };
            let known = host.qps.get(&key);
            if let Some(qp) =
                known.filter(|qp| connection.owner.is_none() || qp.since == host.latest_sample)
            {
                adopt(connection, &qp.info);
            }
            // One that was made while the sample was taken is in the next.
            let never_seen = host.knows_qps && (last || entry.last < host.previous_sample);
            if known.map_or(never_seen, |qp| qp.gone) {
                let seen = known.map_or(0, |_| host.previous_sample);
                entry.state.ended = Some(entry.last.max(seen));
            }
        }
    }

    pub fn forget_outstanding(&mut self) {
        if std::mem::take(&mut self.posts) > 0 {
            for entry in &mut self.qps.entries {
                entry.state.posts = VecDeque::new();
            }
        }
    }

    pub fn expire(&mut self, before: u64) {
        let waiting = |qp: &Qp| qp.ended.is_none() && !qp.posts.is_empty();
        self.qps.expire(before, waiting);
        self.posts = self.qps.entries.iter().map(|e| e.state.posts.len()).sum();
    }

    fn describe(&self, kind: Kind, request: &Request) -> String {
        let name = opcode_name(&self.kernel_opcodes, kind, request.opcode);
        let bytes = units::bytes(request.bytes.into());
        format!("{name} of {bytes} (wr_id {:#x})", request.wr_id)
    }
}

/// A completion with a bad status. `send` is what `complete` knows and `poll_cq` does not.
fn fail(
    now: u64,
    entry: &mut Entry<Qp>,
    (status, wr_id, vendor_err): (u64, u64, u64),
    send: Option<(Request, u64)>,
    timeline: &mut Timeline,
) {
    let (qp, teller) = (&mut entry.state, usize::from(send.is_some()));
    if status == FLUSHED {
        entry.recent.flushes += qp.flushes.count(teller);
        return;
    }
    if qp.errors.count(teller) > 0 {
        entry.recent.errors += 1;
        timeline.mark(now, 0, &entry.connection, Some(Severity::Error), || {
            names::status(status).name.into()
        });
    }
    let first = qp.failure.get_or_insert(Failure {
        time: now,
        status,
        wr_id,
        vendor_err,
        send,
    });
    if (first.status, first.wr_id) == (status, wr_id) {
        first.send = first.send.or(send);
        first.vendor_err = first.vendor_err.max(vendor_err);
    }
}
