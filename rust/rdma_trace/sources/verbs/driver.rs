// SPDX-License-Identifier: GPL-2.0

//! Views of ib_core's structures, its functions, and the operations of its providers.
//!
//! C header: [`include/rdma/ib_verbs.h`](srctree/include/rdma/ib_verbs.h)

use super::{
    events::WrOpcode,
    ib,
    providers::{self, Provider},
    work::{Completion, Queue, Refusal, Request, Route, MAX_REQUESTS},
};
use crate::hooks::{
    function::{driver, functions, Around, Call, Driver, Function, Handler, Site},
    random,
    tracepoint::tracepoints,
    view::{c_str_is, peek, place, read, read_nofault, read_once, refinements, views, Text, View},
    Counter, Group, Hook, Hooks,
};
use kernel::{
    error::from_err_ptr,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

// `functions!` looks for the entry handlers under this name.
use super::ib as bindings;

const IB_CORE: Driver = driver!(c"ib_core", CONFIG_INFINIBAND);

/// No device takes a work request with more scatter-gather entries.
const MAX_ENTRIES: i32 = 1024;

/// `IB_POLL_BATCH`, which is private to ib_core.
const POLL_BATCH: i32 = 16;

/// The times that a chain was longer than [`MAX_REQUESTS`].
pub(super) static TRUNCATED: Counter = Counter::new();

views! {
    pub(super) struct Domain(ib::ib_pd);
    pub(super) struct Qp(ib::ib_qp);
    struct Srq(ib::ib_srq);
    pub(super) struct Cq(ib::ib_cq);
    struct Wc(ib::ib_wc);
    /// A request that is being posted. So are those chained to it.
    struct SendWr(ib::ib_send_wr);
    /// A receive that is being posted. So are those chained to it.
    struct RecvWr(ib::ib_recv_wr);
    pub(super) struct Event(ib::ib_event);
    struct InitAttr(ib::ib_qp_init_attr);
    struct Attr(ib::ib_qp_attr);
}

/// A sensor of the posts of kernel consumers.
pub(super) trait OnPost: Sync + Sized + 'static {
    type Carried: Copy;

    /// The provider is about to be given `requests`. Returns what `posted` will be given.
    fn posting(
        &self,
        route: Route,
        requests: impl Iterator<Item = Request>,
        call: Call,
    ) -> Self::Carried;

    fn posted(&self, device: Device, carried: Self::Carried, refusal: Option<Refusal>, call: Call);
}

/// A sensor of the completions of kernel consumers.
pub(super) trait OnPoll: Sync + Sized + 'static {
    fn polled(&self, device: Device, completion: &Completion);
}

refinements! {
    /// An event of a queue pair that exists.
    pub(super) struct QpEvent(Event);
    /// A completion queue that ib_core has just polled.
    pub(super) struct Polled(Cq);
}

tracepoints! {
    // SAFETY: `__poll_cq()` goes on to use the queue, which is freed only once its polling has
    // been stopped.
    unsafe in "ib_core" {
        fn cq_poll(cq: &Polled, requested: i32, rc: i32);
    }
}

functions! {
    // SAFETY: The consumer holds the domain that it creates a queue pair in.
    unsafe in IB_CORE {
        fn ib_create_qp_kernel(pd: &Domain);
    }
    // SAFETY: This is the function that frees the queue pair, and it has yet to run.
    unsafe in IB_CORE {
        fn ib_destroy_qp_user(qp: &Qp);
    }
    // SAFETY: The provider keeps an event until the call returns. For a queue pair's event it also
    // holds the queue pair, which `__ib_qp_event_handler()` dereferences.
    unsafe in IB_CORE {
        fn ib_dispatch_event(event: &Event);
        fn __ib_qp_event_handler(event: &QpEvent);
    }
}

/// A device that may have gone.
#[derive(Clone, Copy)]
pub(super) struct Device(*mut ib::ib_device);

impl Device {
    #[inline(always)]
    pub(super) fn name(self) -> Text<{ ib::IB_DEVICE_NAME_MAX as usize }> {
        Text::peek(place!(self.0 => ib::ib_device, name))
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

fn is_datagram(qp_type: ib::ib_qp_type) -> bool {
    // The reserved type is mlx5's, for the hardware queue pair behind its GSI.
    matches!(
        qp_type,
        ib::IB_QPT_UD | ib::IB_QPT_GSI | ib::IB_QPT_SMI | ib::IB_QPT_RESERVED2
    )
}

impl Cq {
    /// Whether the datagrams that complete here repeat those of another queue pair.
    ///
    /// mlx5's GSI is software. It posts each request again to a queue pair whose sends complete on
    /// a queue of the driver's own, and then makes up a completion for the consumer.
    fn is_relay(&self) -> bool {
        let owner = read!(self.res.kern_name);
        // SAFETY: It is null, or the `KBUILD_MODNAME` of the module that allocated this queue,
        // which frees the queue before it is unloaded.
        unsafe { c_str_is(owner, c"mlx5_ib") }
    }
}

impl Polled {
    /// Returns those of the `count` completions that failed, of a poll for `requested`.
    pub(super) fn failures(
        &self,
        requested: i32,
        count: i32,
    ) -> impl Iterator<Item = Completion> + '_ {
        let first = read!(self.wc);
        // `ib_process_cq_direct()` asks for fewer, and has them on its stack.
        let is_direct = requested != POLL_BATCH;
        let count = if is_direct || first.is_null() {
            0
        } else {
            count.clamp(0, POLL_BATCH)
        };
        (0..count as usize)
            // SAFETY: `__ib_alloc_cq()` gave the queue an array of `POLL_BATCH` completions, which
            // is freed with it.
            .filter_map(move |index| unsafe { Wc::from_raw(first.add(index)) })
            .filter(|&wc| read!(wc.status) != ib::IB_WC_SUCCESS)
            .map(|wc| wc.copy(self))
    }
}

impl Qp {
    pub(super) fn number(&self) -> u32 {
        read!(self.qp_num)
    }

    /// Whether ib_core will refuse to destroy it.
    pub(super) fn is_busy(&self) -> bool {
        read!(self.usecnt.counter) != 0
    }

    fn route(&self) -> Route {
        Route {
            qp: self.address(),
            cq: read!(self.send_cq).addr(),
        }
    }

    /// Whether its posts are a kernel consumer's own.
    fn is_traced(&self) -> bool {
        let cq = read!(self.send_cq);
        // SAFETY: The queue pair is counted in its completion queue's `usecnt`, so that stays.
        let cq = unsafe { Cq::from_raw(cq) };
        read!(self.uobject).is_null()
            && !(is_datagram(read!(self.qp_type)) && cq.is_some_and(Cq::is_relay))
    }
}

impl Srq {
    /// Whether its posts are a kernel consumer's.
    fn is_traced(&self) -> bool {
        read!(self.uobject).is_null()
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
        // SAFETY: Only the hook on `__ib_qp_event_handler()` makes a `QpEvent`, and the provider
        // holds the event's queue pair until that returns.
        unsafe { Qp::from_raw(qp) }
    }
}

static KEY: [Atomic<u64>; 2] = [Atomic::new(0), Atomic::new(0)];

/// Chooses the key of [`hash_wr_id`].
pub(super) fn choose_key() {
    for word in &KEY {
        word.store(random(), Relaxed);
    }
}

/// Returns a small `wr_id` as it is, and otherwise a hash that cannot be taken for an address.
pub(super) fn hash_wr_id(wr_id: u64) -> u64 {
    if wr_id <= u16::MAX.into() {
        return wr_id;
    }
    let key = ib::siphash_key_t {
        key: [KEY[0].load(Relaxed), KEY[1].load(Relaxed)],
    };
    // SAFETY: `key` is initialised and outlives the call, which only reads it.
    (unsafe { ib::siphash_1u64(wr_id, &key) } >> 2) | (1 << 62)
}

trait Link: View {
    fn next(&self) -> Option<&Self>;
}

macro_rules! link {
    ($($view:ident),*) => {$(
        impl Link for $view {
            fn next(&self) -> Option<&Self> {
                let next = read!(self.next);
                // SAFETY: These views are made only as a post starts, when the consumer keeps the
                // whole chain for the provider to walk.
                unsafe { Self::from_raw(next) }
            }
        }
    )*};
}
link!(SendWr, RecvWr);

/// Returns what `copy` makes of each request of a chain, up to [`MAX_REQUESTS`].
fn chain<'a, W: Link>(
    first: &'a W,
    copy: impl Fn(&W) -> Request + 'a,
) -> impl Iterator<Item = Request> + 'a {
    core::iter::successors(Some(first), |wr| wr.next())
        .enumerate()
        .map_while(move |(index, wr)| {
            if index == MAX_REQUESTS {
                TRUNCATED.add(1);
                return None;
            }
            Some(copy(wr))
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
            (0..num_sge.min(MAX_ENTRIES) as isize).map(|index| list.wrapping_offset(index));
        let lengths = entries.map_while(|entry| peek!(entry => ib::ib_sge, length));
        let addressed = is_datagram(read!(qp.qp_type))
            && matches!(
                opcode,
                ib::IB_WR_SEND | ib::IB_WR_SEND_WITH_IMM | ib::IB_WR_LSO
            );
        let datagram = self.as_raw().cast::<ib::ib_ud_wr>();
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
        Completion {
            route: Route {
                qp: read!(self.qp).addr(),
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
        }
    }
}

/// A completion can be polled after its queue pair was destroyed. Reading what may have gone is
/// dear, so it is left to those who need it.
impl Completion {
    pub(super) fn lqpn(&self) -> u32 {
        let qp = self.route.qp as *const ib::ib_qp;
        // The mask keeps what has taken its place from showing much.
        peek!(qp => ib::ib_qp, qp_num).map_or(u32::MAX, |number| number & 0xff_ffff)
    }

    pub(super) fn is_datagram(&self) -> bool {
        peek!(self.route.qp as *const ib::ib_qp => ib::ib_qp, qp_type).is_some_and(is_datagram)
    }
}

/// Adds a hook for each function that is this operation of the provider.
macro_rules! hook_operation {
    ($group:expr, $provider:expr, $operation:ident, $handler:expr) => {
        $provider.$operation.iter().try_for_each(|&name| {
            let thunk = ::kernel::macros::paste!(ib::[<rdma_trace_thunk_ $operation>]);
            let site = Site { driver: $provider.driver, name, thunk: thunk as *const c_void };
            // SAFETY: The thunk was made for the type of this member of `ib_device_ops`, and
            // `providers` lists under it only functions that start with those arguments.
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
                // SAFETY: `hook_operation!` pairs this handler with the thunk that passes `$args`.
                // The consumer keeps the queue and the requests until the provider has run.
                let (args, $queue, $wr) = unsafe {
                    let args = &*args.cast::<ib::$args>();
                    (
                        args,
                        $view::from_raw(args.queue)?,
                        $wr_view::from_raw(args.wr)?,
                    )
                };
                if !$queue.is_traced() {
                    return None;
                }
                let (route, requests) = $requests;
                Some(Posting {
                    device: Device(read!($queue.device)),
                    bad_wr: args.bad_wr.cast(),
                    carried: state.posting(route, requests, call),
                })
            },
            posted::<S>,
        )
    };
}

fn post_send<S: OnPost>() -> impl Handler<S> {
    post!(rdma_trace_args_post_send, |qp: Qp, wr: SendWr| {
        (qp.route(), chain(wr, |wr| wr.copy(qp)))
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
        // SAFETY: `polls` pairs this handler with the thunk that passes this structure.
        |_: &S, args, _| Some(unsafe { *args.cast::<ib::rdma_trace_args_poll_cq>() }),
        |state: &S, args: ib::rdma_trace_args_poll_cq, value, _| {
            let count = (value as c_int).min(args.num_entries);
            // SAFETY: The caller of the poll holds the queue, and resumes only after this handler.
            let cq = unsafe { Cq::from_raw(args.cq) };
            let Some(cq) = cq.filter(|&cq| count > 0 && read!(cq.uobject).is_null()) else {
                return;
            };
            let is_relay = cq.is_relay();
            for index in 0..count as usize {
                // SAFETY: `index` is below `num_entries`, the length of the caller's array.
                if let Some(wc) = unsafe { Wc::from_raw(args.wc.add(index)) } {
                    let completion = wc.copy(cq);
                    if !(is_relay && completion.is_datagram()) {
                        state.polled(cq.device(), &completion);
                    }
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

/// Hooks the creation of kernel queue pairs. `created` is told whether one signals all its sends.
pub(super) fn qp_created<S: Sync>(
    created: impl Fn(&S, Route, bool) + Copy + Send + Sync,
) -> impl Hook<S> {
    let handler = Around::new(
        |_: &S, args, _| {
            // SAFETY: The thunk below passes this structure, and the consumer keeps its attributes
            // until the call returns.
            let attr = unsafe {
                let args = &*args.cast::<ib::rdma_trace_args_ib_create_qp_kernel>();
                InitAttr::from_raw(args.attr)?
            };
            Some(read!(attr.sq_sig_type) == ib::IB_SIGNAL_ALL_WR)
        },
        move |state: &S, signals_all, value, _| {
            let qp = from_err_ptr(value as *mut ib::ib_qp);
            // SAFETY: Only its creator destroys a queue pair, and has yet to be given this one.
            if let Ok(Some(qp)) = qp.map(|qp| unsafe { Qp::from_raw(qp) }) {
                created(state, qp.route(), signals_all);
            }
        },
    );
    let site = Site {
        driver: IB_CORE,
        name: "ib_create_qp_kernel",
        thunk: ib::rdma_trace_thunk_ib_create_qp_kernel as *const c_void,
    };
    // SAFETY: `hooks.c` made the thunk from this function's declaration.
    unsafe { Function::new(site, handler) }
}

/// Hooks the moves of kernel queue pairs to RESET. `reset` is given the address after a success.
pub(super) fn qp_reset<S: Sync>(reset: impl Fn(&S, usize) + Copy + Send + Sync) -> impl Hook<S> {
    let handler = Around::new(
        |_: &S, args, _| {
            // SAFETY: The thunk below passes this structure, and the consumer keeps its attributes
            // until the call returns.
            let (args, attr) = unsafe {
                let args = &*args.cast::<ib::rdma_trace_args_ib_modify_qp>();
                (args, Attr::from_raw(args.attr)?)
            };
            let moves = args.mask & ib::IB_QP_STATE as c_int != 0;
            (moves && read!(attr.qp_state) == ib::IB_QPS_RESET).then_some(args.qp.addr())
        },
        move |state: &S, qp, value, _| {
            if value as c_int == 0 {
                reset(state, qp);
            }
        },
    );
    let site = Site {
        driver: IB_CORE,
        name: "ib_modify_qp",
        thunk: ib::rdma_trace_thunk_ib_modify_qp as *const c_void,
    };
    // SAFETY: `hooks.c` made the thunk from this function's declaration.
    unsafe { Function::new(site, handler) }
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
