// SPDX-License-Identifier: GPL-2.0

//! `job STEP[=COUNT]...`: takes these steps on one queue pair of the stand-in library, as fast as it
//! can. It prints what it has counted, as JSON with the keys of a report's connection.
//!
//! The objects live to the end, and the library may be called from any thread.

mod abi;

use abi::*;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

#[link(name = "ibverbs")]
extern "C" {
    fn ibv_get_device_list(count: *mut c_int) -> *mut *mut ibv_device;
    fn ibv_open_device(device: *mut ibv_device) -> *mut ibv_context;
    fn ibv_reg_mr(pd: *mut ibv_pd, addr: *mut c_void, length: usize, access: c_int) -> *mut ibv_mr;
    fn ibv_create_qp(pd: *mut ibv_pd, attr: *mut ibv_qp_init_attr) -> *mut ibv_qp;
    fn ibv_qp_to_qp_ex(qp: *mut ibv_qp) -> *mut ibv_qp_ex;
    fn ibv_modify_qp(qp: *mut ibv_qp, attr: *mut ibv_qp_attr, mask: c_int) -> c_int;
    fn ibv_destroy_qp(qp: *mut ibv_qp) -> c_int;
    fn raise(signal: c_int) -> c_int;
}

const LENGTH: u32 = 64;
const BATCH: u64 = 32;
const SIGKILL: c_int = 9;

static BUFFER: [u8; 4096] = [0; 4096];
static OPERATIONS: AtomicU64 = AtomicU64::new(0);
static RECEIVES: AtomicU64 = AtomicU64::new(0);
static ERRORS: AtomicU64 = AtomicU64::new(0);

struct Job {
    qp: *mut ibv_qp,
    buffer: ibv_sge,
}

// SAFETY: The library locks what the threads share, and nothing writes to `buffer`.
unsafe impl Sync for Job {}

impl Job {
    unsafe fn new() -> Self {
        let context = ibv_open_device(*ibv_get_device_list(null_mut()));
        let pd = Box::leak(Box::new(ibv_pd { context, handle: 0 }));
        let mr = ibv_reg_mr(pd, BUFFER.as_ptr() as *mut c_void, BUFFER.len(), 7);
        let table = context.byte_sub(std::mem::offset_of!(verbs_context, context));
        let mut attr = ibv_cq_init_attr_ex::default();
        attr.cqe = DEPTH;
        let cq = (*table.cast::<verbs_context>()).create_cq_ex.unwrap()(context, &mut attr);
        let mut attr = ibv_qp_init_attr::default();
        (attr.send_cq, attr.recv_cq, attr.qp_type) = (cq.cast(), cq.cast(), IBV_QPT_RC);
        (attr.cap.max_send_wr, attr.cap.max_send_sge) = (DEPTH, 1);
        let job = Self {
            qp: ibv_create_qp(pd, &mut attr),
            buffer: ibv_sge {
                addr: BUFFER.as_ptr() as u64,
                length: LENGTH,
                lkey: (*mr).lkey,
            },
        };
        job.move_to(&[IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS]);
        job
    }

    /// Its peer is itself.
    unsafe fn move_to(&self, states: &[u32]) {
        for &state in states {
            let mut attr = ibv_qp_attr::default();
            (attr.qp_state, attr.dest_qp_num) = (state, QP_NUMBER);
            let peer = if state == IBV_QPS_RTR {
                IBV_QP_DEST_QPN
            } else {
                0
            };
            ibv_modify_qp(self.qp, &mut attr, (IBV_QP_STATE | peer) as c_int);
        }
    }

    fn request(&self, wr_id: u64, rkey: u32) -> ibv_send_wr {
        let mut wr = ibv_send_wr::default();
        (wr.wr_id, wr.opcode, wr.send_flags) = (wr_id, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED);
        (wr.sg_list, wr.num_sge) = ((&raw const self.buffer).cast_mut(), 1);
        (wr.wr.rdma.rkey, wr.wr.rdma.remote_addr) = (rkey, self.buffer.addr);
        wr
    }

    /// Posts the requests as one list, and returns how many were accepted.
    unsafe fn post(&self, list: &mut [ibv_send_wr]) -> u64 {
        let (first, mut bad) = (list.as_mut_ptr(), null_mut());
        (1..list.len()).for_each(|index| (*first.add(index - 1)).next = first.add(index));
        if (*(*self.qp).context).ops.post_send.unwrap()(self.qp, first, &mut bad) == 0 {
            return list.len() as u64;
        }
        ERRORS.fetch_add(1, Relaxed);
        bad.offset_from(first) as u64
    }

    /// As `post`, for requests that are going to succeed.
    unsafe fn post_good(&self, list: &mut [ibv_send_wr]) {
        OPERATIONS.fetch_add(self.post(list), Relaxed);
    }

    unsafe fn poll(&self) {
        let mut completions = std::mem::MaybeUninit::<[ibv_wc; DEPTH as usize]>::uninit();
        let (poll, first) = (
            (*(*self.qp).context).ops.poll_cq,
            completions.as_mut_ptr().cast(),
        );
        poll.unwrap()((*self.qp).send_cq, DEPTH as c_int, first);
    }

    /// Calls `post` this many times, and polls after each batch of them.
    unsafe fn repeat(&self, count: u64, batch: u64, post: impl Fn(u64)) {
        for number in 1..=count {
            post(number);
            if number % batch == 0 || number == count {
                self.poll();
            }
        }
    }

    /// A write through the builder, and its completion through the extended poll.
    unsafe fn build(&self, qp: *mut ibv_qp_ex, wr_id: u64) {
        (*qp).wr_start.unwrap()(qp);
        ((*qp).wr_id, (*qp).wr_flags) = (wr_id, IBV_SEND_SIGNALED);
        (*qp).wr_rdma_write.unwrap()(qp, GOOD_KEY, self.buffer.addr);
        (*qp).wr_set_sge.unwrap()(qp, self.buffer.lkey, self.buffer.addr, LENGTH);
        assert_eq!((*qp).wr_complete.unwrap()(qp), 0);
        OPERATIONS.fetch_add(1, Relaxed);
        let cq = (*self.qp).send_cq.cast::<ibv_cq_ex>();
        assert_eq!((*cq).start_poll.unwrap()(cq, &mut Default::default()), 0);
    }

    unsafe fn take(&self, step: &str, count: u64) {
        let good = |wr_id| self.request(wr_id, GOOD_KEY);
        let write = |wr_id: u64| self.post_good(&mut [good(wr_id % 16)]);
        let refused = |wr_id| self.post_good(&mut [good(wr_id), self.request(wr_id, REFUSED_KEY)]);
        let unsignalled = |wr_id| ibv_send_wr {
            send_flags: 0,
            ..good(wr_id)
        };
        match step {
            "writes" => self.repeat(count, BATCH, write),
            "lone" => self.repeat(count, 1, write),
            "unsignalled" => self.repeat(count, BATCH, |number| {
                let is_last = number % 8 == 0 || number == count;
                self.post_good(&mut [if is_last { good(0) } else { unsignalled(0) }]);
            }),
            "lists" => self.repeat(count / 8, 4, |wr_id| self.post_good(&mut [good(wr_id); 8])),
            "messages" => self.repeat(count, BATCH, |wr_id| {
                let mut wr = good(wr_id);
                wr.opcode = IBV_WR_SEND;
                self.post_good(&mut [wr]);
                RECEIVES.fetch_add(1, Relaxed);
            }),
            "builder" => {
                let qp = ibv_qp_to_qp_ex(self.qp);
                (0..count).for_each(|wr_id| self.build(qp, wr_id));
            }
            "refused" => self.repeat(count, BATCH, refused),
            "threads" => std::thread::scope(|scope| {
                let pair = |_| self.post_good(&mut [unsignalled(7), good(7)]);
                scope.spawn(move || self.repeat(count / 8, 8, pair));
                scope.spawn(|| self.repeat(count / 4, 8, |_| write(7)));
                for _ in 0..2 {
                    scope.spawn(|| self.repeat(count / 4, 8, |_| refused(7)));
                }
            }),
            "fail" | "overrun" => {
                let (mut wr, mut buffer) = (self.request(0xf00, BAD_KEY), self.buffer);
                if step == "overrun" {
                    buffer.length = 2 * BUFFER.len() as u32;
                }
                wr.sg_list = &mut buffer;
                self.post(&mut [wr]);
                self.post(&mut [good(1), good(2)]);
                ERRORS.fetch_add(1, Relaxed);
                self.poll();
            }
            "hang" => drop(self.post(&mut [self.request(0xf00, HANGING_KEY), good(1)])),
            "unpolled" => write(0),
            "poll" => self.poll(),
            "pause" => std::thread::sleep(Duration::from_millis(count)),
            "reset" => self.move_to(&[IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS]),
            "destroy" => drop(ibv_destroy_qp(self.qp)),
            "kill" => {
                print_counts();
                raise(SIGKILL);
            }
            _ => panic!("no step is called {step}"),
        }
    }
}

/// The bytes are those of what has succeeded.
fn print_counts() {
    let [ops, receives, errors] =
        [&OPERATIONS, &RECEIVES, &ERRORS].map(|count| count.load(Relaxed));
    let bytes = (ops + receives) * u64::from(LENGTH);
    println!(r#"{{"ops":{ops},"receives":{receives},"bytes":{bytes},"errors":{errors}}}"#);
}

fn main() {
    // SAFETY: The job calls the library as libibverbs allows, and frees nothing.
    let job = unsafe { Job::new() };
    for argument in std::env::args().skip(1) {
        let (step, count) = argument.split_once('=').unwrap_or((&argument, "0"));
        // SAFETY: The queue pair is live, since even `ibv_destroy_qp` frees nothing here.
        unsafe { job.take(step, count.parse().unwrap()) };
    }
    print_counts();
}
