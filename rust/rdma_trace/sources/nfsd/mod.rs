// SPDX-License-Identifier: GPL-2.0

//! One record for each request that the NFS/RDMA server takes.

#[allow(unsafe_code)]
mod driver;
mod events;

use crate::{
    hooks::{current, now, view::View, Hooks, Listing, Sensor, Sensors, Stats, Table},
    params,
    requests::{Address, Losses, Operation, Request, Requests},
};
use driver::{Completion, Decoded, Reply, Serving, WorkId};
use events::*;
use kernel::{fmt, prelude::*};

static LOSSES: Losses = Losses::new();

pub(super) fn sensors(sensors: &mut Sensors) -> Result {
    sensors.add::<Calls>()
}

// What a request waits for.
const THREAD: u8 = 0;
const READ: u8 = 1;
const SERVICE: u8 = 2;
const SEND_QUEUE: u8 = 3;
const REPLY: u8 = 4;
/// A thread has taken the message. It may turn out to be no call, but the reply to a callback.
const TAKEN: u8 = 5;

/// More threads than any server has.
const MAX_THREADS: u32 = 4096;

struct Calls {
    /// Those that no thread serves, by the context of their Receive or of their Send.
    requests: Requests,
    /// What each thread serves, if anything.
    threads: Table<usize, Option<Request>>,
    /// When each receive queue was last flushed. What waited in it went with no tracepoint.
    closed: Table<usize, u64>,
}

#[inline]
fn report(call: &Request, ago_ns: u64, emit: impl FnOnce(Served<'_, Address>)) {
    let [queue_ns, read_ns, service_ns, full_ns, reply_ns] = call.times;
    let name = call.flow.operation.name();
    emit(Served {
        addr: call.flow.peer.address(),
        procname: name.get(),
        xid: call.id,
        recv_cq: call.flow.queue,
        send_cq: call.tag,
        bytes: call.bytes,
        status: call.status,
        queue_ns,
        read_ns,
        service_ns,
        full_ns,
        reply_ns,
        total_ns: call.latency(),
        ago_ns,
    });
}

impl Calls {
    fn create() -> Result<Self> {
        let threads = Table::new(MAX_THREADS, LOSSES.open())?;
        Ok(Self {
            requests: Requests::new(&LOSSES)?,
            threads: threads.counting(Option::is_some),
            closed: Table::new(params::max_transports(), LOSSES.open())?.counting(|_| false),
        })
    }

    fn taken(&self, message: &Decoded) {
        let (xid, fetched) = (message.xid(), message.is_fetched().then(now));
        self.requests.open.change(message.address(), |call| {
            call.id = xid;
            match fetched {
                Some(now) => call.enter(READ, now),
                None => call.stage = TAKEN,
            }
        });
    }

    fn fetched(&self, id: &WorkId, bytes: u32) {
        let now = now();
        self.requests.open.change(id.of_read(), |call| {
            call.enter(THREAD, now);
            call.bytes = bytes;
        });
    }

    fn serving(&self, request: &Serving) {
        let Some((context, operation)) = request.call() else {
            return;
        };
        let mut call = self.requests.open.remove(context);
        if let Some(call) = &mut call {
            (call.stage, call.flow.operation) = (THREAD, operation);
            call.enter(SERVICE, now());
            call.pid = current::process().0;
        }
        if self.in_thread(|own| *own = call).is_none() {
            self.threads.insert(current::address(), call);
        }
    }

    #[inline]
    fn in_thread<R>(&self, f: impl FnOnce(&mut Option<Request>) -> R) -> Option<R> {
        self.threads.change(current::address(), f)
    }

    /// NFSv4 calls every request COMPOUND, so this names those that move data.
    fn moving(&self, operation: &CStr, bytes: u32) {
        self.in_thread(|own| {
            if let Some(call) = own {
                (call.flow.operation, call.bytes) =
                    (Operation::named(operation.as_char_ptr()), bytes);
            }
        });
    }

    fn replying(&self, reply: &Reply) {
        if let Some(Some(mut call)) = self.in_thread(Option::take) {
            call.enter(REPLY, now());
            call.tag = reply.queue();
            self.requests.open.insert(reply.address(), call);
        }
    }

    fn ended(&self, context: usize, status: i32) {
        let Some(mut call) = self.requests.open.remove(context) else {
            return;
        };
        call.enter(REPLY, now());
        call.status = status;
        if rs_nfsd_rpc::enabled() {
            report(&call, 0, rs_nfsd_rpc::emit);
        }
        if rs_nfsd_rpc_kept::enabled() {
            self.requests.keep(&call, |call, ago_ns| {
                report(call, ago_ns, rs_nfsd_rpc_kept::emit)
            });
        }
    }

    fn read_failed(&self, wc: &Completion, id: &WorkId) {
        self.ended(id.of_read(), wc.status());
    }

    fn send_failed(&self, wc: &Completion, id: &WorkId) {
        self.ended(id.of_send(), wc.status());
    }

    fn close(&self, id: &WorkId) {
        let now = now();
        self.closed.insert(id.queue() as usize, now);
    }

    /// Returns the requests that wait for something, and removes those that have gone.
    fn listed(&self) -> impl Iterator<Item = Request> + '_ {
        let open = self
            .requests
            .open
            .scan(|context, call| Some((context, *call)));
        let open = open.filter_map(|(context, call)| {
            let closed = self.closed.change(call.flow.queue as usize, |time| *time);
            if matches!(call.stage, THREAD | TAKEN) && closed >= Some(call.start) {
                let is_same = |own: &mut Request| own.start == call.start;
                self.requests
                    .open
                    .update(context, |entry| entry.take_if(is_same));
                return None;
            }
            (call.stage != TAKEN).then_some(call)
        });
        Iterator::chain(open, self.threads.scan(|_, own| *own))
    }
}

impl Sensor for Calls {
    const LISTING: Option<Listing> = Some(Listing::Requests);

    fn wanted() -> bool {
        rs_nfsd_rpc::wanted() || rs_nfsd_rpc_kept::wanted()
    }

    fn new() -> impl PinInit<Self, Error> {
        Self::create()
    }

    fn hooks(hooks: &mut Hooks<Self>) -> Result {
        hooks.add(driver::svcrdma_wc_recv(|this: &Self, wc, id| {
            let call = wc.flow(id).map(|flow| Request::new(flow, now()));
            this.requests
                .open
                .update(id.of_receive(), |entry| *entry = call);
        }))?;
        hooks.add(driver::svcrdma_wc_recv_flush(Self::close))?;
        hooks.add(driver::svcrdma_wc_recv_err(Self::close))?;
        hooks.add(driver::svcrdma_decode_rqst(Self::taken))?;
        hooks.add(driver::svcrdma_wc_read(Self::fetched))?;
        hooks.add(driver::svcrdma_wc_read_flush(Self::read_failed))?;
        hooks.add(driver::svcrdma_wc_read_err(Self::read_failed))?;
        hooks.add(driver::svc_process(Self::serving))?;
        hooks.add(driver::svcrdma_sq_full(|this: &Self, _| {
            this.in_thread(|own| own.as_mut().map(|call| call.enter(SEND_QUEUE, now())));
        }))?;
        hooks.add(driver::svcrdma_post_send(Self::replying))?;
        hooks.add(driver::svc_drop(|this: &Self, _| {
            this.in_thread(|own| *own = None);
        }))?;
        hooks.add(driver::svc_send(|this: &Self, status| {
            if status < 0 {
                this.in_thread(|own| *own = None);
            }
        }))?;
        hooks.add(driver::svcrdma_wc_send(|this: &Self, id| {
            this.ended(id.of_send(), 0)
        }))?;
        hooks.add(driver::svcrdma_wc_send_flush(Self::send_failed))?;
        hooks.add(driver::svcrdma_wc_send_err(Self::send_failed))?;
        hooks.add_optional(|group| {
            group.add(driver::nfsd_read_start(|this: &Self, len| {
                this.moving(c"READ", len)
            }))?;
            group.add(driver::nfsd_write_start(|this: &Self, len| {
                this.moving(c"WRITE", len)
            }))
        })
    }

    fn stats(_: Option<&Self>, stats: &mut Stats<'_, '_>) -> fmt::Result {
        LOSSES.stats(stats)
    }

    fn list(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.requests.show(self.listed(), out)
    }
}
