// SPDX-License-Identifier: GPL-2.0

//! Views of ib_core's structures, its functions, and the operations of its providers.
//!
//! C header: [`include/rdma/ib_verbs.h`](srctree/include/rdma/ib_verbs.h)

use super::{
    events::WrOpcode,
    providers::{self, Provider},
    work::{Completion, OnPoll, OnPost, Queue, Refusal, Request, Route},
};
use crate::hooks::{
    function::{driver, functions, Around, Call, Driver, Function, Handler, Site},
    random,
    view::{peek, read, read_nofault, read_once, refinements, views, Text, View},
    Counter, Group, Hooks,
};
use kernel::{
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

crate::hooks::view::bindings!("verbs");

/// The constants of `ib_verbs.h`.
pub(super) mod ib {
    pub(crate) use super::bindings::*;
}

const IB_CORE: Driver = driver!(c"ib_core", CONFIG_INFINIBAND);

/// No more of a chain of work requests is looked at.
pub(super) const MOST_REQUESTS: usize = 1024;

/// No device takes a work request with more scatter-gather entries.
const MOST_ENTRIES: i32 = 1024;

/// The times that a chain was longer than [`MOST_REQUESTS`].
pub(super) static TRUNCATED: Counter = Counter::new();

views! {
    pub(super) struct Domain(bindings::ib_pd);
    pub(super) struct Qp(bindings::ib_qp);
    struct Srq(bindings::ib_srq);
    struct Cq(bindings::ib_cq);
    struct Wc(bindings::ib_wc);
    /// A request that is being posted. So are those chained to it.
    struct SendWr(bindings::ib_send_wr);
    /// A receive that is being posted. So are those chained to it.
    struct RecvWr(bindings::ib_recv_wr);
    pub(super) struct Event(bindings::ib_event);
}

refinements! {
    /// An event of a queue pair that exists.
    pub(super) struct QpEvent(Event);
}

functions! {
    // SAFETY: Each of these goes on to use what it is given, and `__ib_qp_event_handler()` the
    // event's queue pair.
    unsafe in IB_CORE {
        fn ib_create_qp_kernel(pd: &Domain);
        fn ib_destroy_qp_user(qp: &Qp);
        fn ib_dispatch_event(event: &Event);
        fn __ib_qp_event_handler(event: &QpEvent);
    }
}

/// A device that may have gone.
#[derive(Clone, Copy)]
pub(super) struct Device(*mut bindings::ib_device);

impl Device {
    pub(super) fn name(self) -> Text<{ ib::IB_DEVICE_NAME_MAX as usize }> {
        Text(peek!(self.0 => ib::ib_device, name).unwrap_or_else(pin_init::zeroed))
    }

    pub(super) fn has_known_provider(self) -> bool {
        let id = peek!(self.0 => ib::ib_device, ops.driver_id);
        providers::ALL
            .iter()
            .any(|provider| Some(provider.id) == id)
    }
}

macro_rules! of_a_device {
    ($($view:ident),*) => {$(
        impl $view {
            pub(super) fn device(&self) -> Device {
                Device(read!(self.device))
            }
        }
    )*};
}
of_a_device!(Domain, Qp, Cq, Event);

fn is_datagram(qp_type: bindings::ib_qp_type) -> bool {
    matches!(qp_type, ib::IB_QPT_UD | ib::IB_QPT_GSI | ib::IB_QPT_SMI)
}

impl Qp {
    pub(super) fn number(&self) -> u32 {
        read!(self.qp_num)
    }
}

impl Event {
    pub(super) fn kind(&self) -> u32 {
        read!(self.event)
    }
}

impl QpEvent {
    pub(super) fn qp(&self) -> Option<&Qp> {
        let qp = read!(self.element.qp);
        // SAFETY: The queue pair exists, by the view's invariant.
        unsafe { Qp::from_raw(qp) }
    }
}

static KEY: [Atomic<u64>; 2] = [Atomic::new(0), Atomic::new(0)];

/// Gives [`disguise`] its secret.
pub(super) fn choose_key() {
    for word in &KEY {
        word.store(random(), Relaxed);
    }
}

/// A `wr_id` as it may be shown. An index stays as it is, and a hash cannot pass for an address.
pub(super) fn disguise(wr_id: u64) -> u64 {
    if wr_id <= u16::MAX.into() {
        return wr_id;
    }
    let key = bindings::siphash_key_t {
        key: [KEY[0].load(Relaxed), KEY[1].load(Relaxed)],
    };
    // SAFETY: It only reads the key.
    (unsafe { bindings::siphash_1u64(wr_id, &key) } >> 2) | (1 << 62)
}

trait Link: View {
    fn next(&self) -> Option<&Self>;
}

macro_rules! link {
    ($($view:ident),*) => {$(
        impl Link for $view {
            fn next(&self) -> Option<&Self> {
                let next = read!(self.next);
                // SAFETY: It is being posted too, by the view's invariant.
                unsafe { Self::from_raw(next) }
            }
        }
    )*};
}
link!(SendWr, RecvWr);

/// What `copy` makes of each request of a chain.
fn chain<'a, W: Link>(
    first: &'a W,
    copy: impl Fn(&W) -> Request + 'a,
) -> impl ExactSizeIterator<Item = Request> + 'a {
    let length = core::iter::successors(Some(first), |wr| wr.next())
        .take(MOST_REQUESTS + 1)
        .count();
    if length > MOST_REQUESTS {
        TRUNCATED.add(1);
    }
    let mut wr = first;
    (0..length.min(MOST_REQUESTS)).map(move |_| {
        let request = copy(wr);
        wr = wr.next().unwrap_or(wr);
        request
    })
}

impl SendWr {
    fn copy(&self, qp: &Qp) -> Request {
        let opcode = read!(self.opcode);
        // Consumers need not set the list of a request that moves no data.
        let num_sge = match opcode {
            ib::IB_WR_LOCAL_INV | ib::IB_WR_BIND_MW | ib::IB_WR_FLUSH | ib::IB_WR_REG_MR.. => 0,
            _ => read!(self.num_sge),
        };
        let list = read!(self.sg_list);
        // A provider refuses a count that is too large, and never finds that the list is shorter.
        let entries =
            (0..num_sge.min(MOST_ENTRIES) as isize).map(|index| list.wrapping_offset(index));
        let lengths = entries.map_while(|entry| peek!(entry => ib::ib_sge, length));
        let addressed = is_datagram(read!(qp.qp_type))
            && matches!(
                opcode,
                ib::IB_WR_SEND | ib::IB_WR_SEND_WITH_IMM | ib::IB_WR_LSO
            );
        let datagram = self.as_raw().cast::<bindings::ib_ud_wr>();
        Request {
            address: self.address(),
            wr_id: read!(self.__bindgen_anon_1.wr_id),
            num_sge,
            number: qp.number(),
            rqpn: if addressed {
                // SAFETY: A datagram's request is the start of an `ib_ud_wr`, as for `ud_wr()`.
                unsafe { read_once(&raw const (*datagram).remote_qpn) }
            } else {
                u32::MAX
            },
            send_flags: read!(self.send_flags) as u32,
            msg_len: lengths.fold(0, u32::saturating_add),
            opcode: opcode as u8,
            queue: Queue::Send,
        }
    }
}

impl RecvWr {
    fn copy(&self, queue: Queue, number: u32) -> Request {
        Request {
            address: self.address(),
            wr_id: read!(self.__bindgen_anon_1.wr_id),
            num_sge: read!(self.num_sge),
            number,
            opcode: WrOpcode::Recv.to_raw(),
            queue,
            ..Default::default()
        }
    }
}

impl Wc {
    fn copy(&self, cq: &Cq) -> Completion {
        // A completion can be polled after its queue pair was destroyed.
        let qp = read!(self.qp);
        Completion {
            route: Route {
                qp: qp.addr(),
                cq: cq.address(),
            },
            wr_id: read!(self.__bindgen_anon_1.wr_id),
            status: read!(self.status),
            opcode: read!(self.opcode),
            vendor_err: read!(self.vendor_err),
            byte_len: read!(self.byte_len),
            src_qp: read!(self.src_qp),
            wc_flags: read!(self.wc_flags),
            sl: read!(self.sl),
            // The mask keeps what has taken its place from showing much.
            lqpn: peek!(qp => ib::ib_qp, qp_num).map_or(u32::MAX, |number| number & 0xff_ffff),
            datagram: peek!(qp => ib::ib_qp, qp_type).is_some_and(is_datagram),
        }
    }
}

/// Adds a hook for each function that is this operation of the provider.
macro_rules! hook_operation {
    ($group:expr, $provider:expr, $operation:ident, $handler:expr) => {
        $provider.$operation.iter().try_for_each(|&name| {
            let thunk = ::kernel::macros::paste!(bindings::[<rdma_trace_thunk_ $operation>]);
            let site = Site { driver: $provider.driver, name, thunk: thunk as *const c_void };
            // SAFETY: The function is this operation of the provider: see `providers`.
            $group.add(unsafe { Function::new(site, $handler) })
        })
    };
}

/// What a post carries to its return. By then its queue, its requests and its device may be gone.
#[derive(Clone, Copy)]
struct Posting<C> {
    device: Device,
    bad_wr: *const usize,
    carried: C,
}

fn posted<S: OnPost>(state: &S, post: Posting<S::Carried>, value: c_ulong, call: Call) {
    let result = value as c_int;
    let refusal = (result != 0).then(|| Refusal {
        errno: result.wrapping_abs(),
        bad_wr: read_nofault(post.bad_wr).unwrap_or(0),
    });
    state.posted(post.device, post.carried, refusal, call);
}

/// The handler for one kind of post. `$requests` gives the route and the chain.
macro_rules! post {
    ($args:ident, |$queue:ident: $view:ident, $wr:ident: $wr_view:ident| $requests:expr) => {
        Around::new(
            |state: &S, args: *const c_void, call| {
                // SAFETY: The thunk passes this structure. The provider is about to use the queue
                // and the requests.
                let (args, $queue, $wr) = unsafe {
                    let args = &*args.cast::<bindings::$args>();
                    (
                        args,
                        $view::from_raw(args.queue)?,
                        $wr_view::from_raw(args.wr)?,
                    )
                };
                if !read!($queue.uobject).is_null() {
                    return None;
                }
                let (route, requests) = $requests;
                Some(Posting {
                    device: Device(read!($queue.device)),
                    bad_wr: args.bad_wr.cast(),
                    carried: state.posting(route, requests, call)?,
                })
            },
            posted::<S>,
        )
    };
}

fn post_send<S: OnPost>() -> impl Handler<S> {
    post!(rdma_trace_args_post_send, |qp: Qp, wr: SendWr| {
        let route = Route {
            qp: qp.address(),
            cq: read!(qp.send_cq).addr(),
        };
        (route, chain(wr, |wr| wr.copy(qp)))
    })
}

fn post_recv<S: OnPost>() -> impl Handler<S> {
    post!(rdma_trace_args_post_recv, |qp: Qp, wr: RecvWr| {
        (
            Route::default(),
            chain(wr, |wr| wr.copy(Queue::Receive, qp.number())),
        )
    })
}

fn post_srq_recv<S: OnPost>() -> impl Handler<S> {
    post!(rdma_trace_args_post_srq_recv, |srq: Srq, wr: RecvWr| {
        (
            Route::default(),
            chain(wr, |wr| wr.copy(Queue::SharedReceive, read!(srq.res.id))),
        )
    })
}

fn poll_cq<S: OnPoll>() -> impl Handler<S> {
    Around::new(
        // SAFETY: The thunk passes this structure.
        |_: &S, args, _| Some(unsafe { *args.cast::<bindings::rdma_trace_args_poll_cq>() }),
        |state: &S, args: bindings::rdma_trace_args_poll_cq, value, _| {
            let count = (value as c_int).min(args.num_entries);
            // SAFETY: The caller of the poll holds the queue, and is yet to see what it returned.
            let cq = unsafe { Cq::from_raw(args.cq) };
            let Some(cq) = cq.filter(|&cq| count > 0 && read!(cq.uobject).is_null()) else {
                return;
            };
            for index in 0..count as usize {
                // SAFETY: The provider has just filled so many of the caller's completions.
                if let Some(wc) = unsafe { Wc::from_raw(args.wc.add(index)) } {
                    state.polled(cq.device(), &wc.copy(cq));
                }
            }
        },
    )
}

pub(super) fn sends<S: OnPost>(group: &mut Group<S>, provider: &Provider) -> Result {
    hook_operation!(group, provider, post_send, post_send::<S>())
}

pub(super) fn receives<S: OnPost>(group: &mut Group<S>, provider: &Provider) -> Result {
    hook_operation!(group, provider, post_recv, post_recv::<S>())?;
    hook_operation!(group, provider, post_srq_recv, post_srq_recv::<S>())
}

pub(super) fn polls<S: OnPoll>(group: &mut Group<S>, provider: &Provider) -> Result {
    hook_operation!(group, provider, poll_cq, poll_cq::<S>())
}

/// Adds what `list` adds for a provider, for each provider.
pub(super) fn on_each_provider<S>(
    hooks: &mut Hooks<S>,
    list: impl Fn(&mut Group<S>, &Provider) -> Result,
) -> Result {
    providers::ALL
        .iter()
        .try_for_each(|provider| hooks.add_optional(|group| list(group, provider)))
}
