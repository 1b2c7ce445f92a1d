// SPDX-License-Identifier: GPL-2.0

//! A libibverbs whose adapter completes each send at once. A message comes back as a receive.
//!
//! Its callers keep to libibverbs' rules, so every pointer is one that it gave out or may read.

mod abi;

use abi::*;
use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;

const ENOENT: c_int = 2;
const ENOMEM: c_int = 12;

#[repr(C)]
struct Cq {
    public: ibv_cq_ex,
    ready: Mutex<VecDeque<ibv_wc>>,
    /// Where an extended poll stands.
    current: ibv_wc,
}

#[repr(C)]
struct Qp {
    public: ibv_qp_ex,
    hangs: bool,
    has_failed: bool,
    /// The `wr_id`, flags, key and length of each request of the builder.
    batch: Vec<(u64, u32, u32, u32)>,
}

fn leak<T, U>(value: T) -> *mut U {
    Box::into_raw(Box::new(value)).cast()
}

/// Returns false if the queue is full.
unsafe fn execute(
    qp: *mut Qp,
    opcode: u32,
    (wr_id, flags, rkey, length): (u64, u32, u32, u32),
) -> bool {
    let base = &(*qp).public.qp_base;
    let mut ready = (*base.send_cq.cast::<Cq>()).ready.lock().unwrap();
    if rkey == REFUSED_KEY || ready.len() >= DEPTH as usize {
        return false;
    }
    let status = match rkey {
        _ if (*qp).has_failed => IBV_WC_WR_FLUSH_ERR,
        BAD_KEY => IBV_WC_REM_ACCESS_ERR,
        _ => IBV_WC_SUCCESS,
    };
    (*qp).has_failed = status != IBV_WC_SUCCESS;
    (*qp).hangs |= rkey == HANGING_KEY;
    let completion = |opcode| ibv_wc {
        wr_id,
        status,
        opcode,
        qp_num: base.qp_num,
        byte_len: length,
        ..Default::default()
    };
    if !(*qp).hangs && (flags & IBV_SEND_SIGNALED != 0 || (*qp).has_failed) {
        ready.push_back(completion(IBV_WC_RDMA_WRITE));
    }
    if !(*qp).hangs && opcode == IBV_WR_SEND {
        ready.push_back(completion(IBV_WC_RECV));
    }
    true
}

unsafe extern "C" fn post_send(
    qp: *mut ibv_qp,
    mut wr: *mut ibv_send_wr,
    bad: *mut *mut ibv_send_wr,
) -> c_int {
    while let Some(send) = wr.as_ref() {
        let request = (
            send.wr_id,
            send.send_flags,
            send.wr.rdma.rkey,
            (*send.sg_list).length,
        );
        if !execute(qp.cast(), send.opcode, request) {
            *bad = wr;
            return ENOMEM;
        }
        wr = send.next;
    }
    0
}

unsafe extern "C" fn wr_start(qp: *mut ibv_qp_ex) {
    (*qp.cast::<Qp>()).batch.clear();
}

unsafe extern "C" fn wr_rdma_write(qp: *mut ibv_qp_ex, rkey: u32, _: u64) {
    let request = ((*qp).wr_id, (*qp).wr_flags, rkey, 0);
    (*qp.cast::<Qp>()).batch.push(request);
}

unsafe extern "C" fn wr_set_sge(qp: *mut ibv_qp_ex, _: u32, _: u64, length: u32) {
    (*qp.cast::<Qp>()).batch.last_mut().unwrap().3 = length;
}

unsafe extern "C" fn wr_complete(qp: *mut ibv_qp_ex) -> c_int {
    while !(*qp.cast::<Qp>()).batch.is_empty() {
        let request = (*qp.cast::<Qp>()).batch.remove(0);
        assert!(execute(qp.cast(), IBV_WR_RDMA_WRITE, request));
    }
    0
}

unsafe extern "C" fn poll_cq(cq: *mut ibv_cq, room: c_int, wc: *mut ibv_wc) -> c_int {
    let mut ready = (*cq.cast::<Cq>()).ready.lock().unwrap();
    let count = ready.len().min(room as usize);
    for (index, completion) in ready.drain(..count).enumerate() {
        wc.add(index).write(completion);
    }
    count as c_int
}

unsafe extern "C" fn next_poll(cq: *mut ibv_cq_ex) -> c_int {
    let current = &raw mut (*cq.cast::<Cq>()).current;
    if poll_cq(cq.cast(), 1, current) == 0 {
        return ENOENT;
    }
    ((*cq).wr_id, (*cq).status) = ((*current).wr_id, (*current).status);
    0
}

unsafe extern "C" fn start_poll(cq: *mut ibv_cq_ex, _: *mut ibv_poll_cq_attr) -> c_int {
    next_poll(cq)
}

unsafe extern "C" fn create_cq_ex(
    context: *mut ibv_context,
    attr: *mut ibv_cq_init_attr_ex,
) -> *mut ibv_cq_ex {
    macro_rules! reader {
        ($field:ident) => {{
            unsafe extern "C" fn read(cq: *mut ibv_cq_ex) -> u32 {
                (*cq.cast::<Cq>()).current.$field
            }
            Some(read)
        }};
    }
    let public = ibv_cq_ex {
        context,
        cqe: (*attr).cqe as c_int,
        start_poll: Some(start_poll),
        next_poll: Some(next_poll),
        read_opcode: reader!(opcode),
        read_byte_len: reader!(byte_len),
        read_qp_num: reader!(qp_num),
        ..Default::default()
    };
    leak(Cq {
        public,
        ready: Mutex::default(),
        current: ibv_wc::default(),
    })
}

#[no_mangle]
unsafe extern "C" fn ibv_get_device_list(_: *mut c_int) -> *mut *mut ibv_device {
    let mut device = ibv_device::default();
    for (to, from) in device.name.iter_mut().zip(b"fast0") {
        *to = *from as _;
    }
    // The tracer looks for the provider in the word after a device.
    leak([
        leak::<_, ibv_device>((device, 0usize)),
        std::ptr::null_mut(),
    ])
}

#[no_mangle]
unsafe extern "C" fn ibv_open_device(device: *mut ibv_device) -> *mut ibv_context {
    let table = Box::leak(Box::<verbs_context>::default());
    table.sz = size_of::<verbs_context>();
    table.create_cq_ex = Some(create_cq_ex);
    let context = &mut table.context;
    (context.device, context.abi_compat) = (device, usize::MAX as *mut c_void);
    context.ops.post_send = Some(post_send);
    context.ops.poll_cq = Some(poll_cq);
    context
}

#[no_mangle]
unsafe extern "C" fn ibv_reg_mr(
    pd: *mut ibv_pd,
    addr: *mut c_void,
    length: usize,
    _: c_int,
) -> *mut ibv_mr {
    leak(ibv_mr {
        context: (*pd).context,
        pd,
        addr,
        length,
        handle: 0,
        lkey: GOOD_KEY,
        rkey: GOOD_KEY,
    })
}

#[no_mangle]
unsafe extern "C" fn ibv_create_qp(pd: *mut ibv_pd, attr: *mut ibv_qp_init_attr) -> *mut ibv_qp {
    let qp_base = ibv_qp {
        context: (*pd).context,
        pd,
        send_cq: (*attr).send_cq,
        recv_cq: (*attr).recv_cq,
        qp_type: (*attr).qp_type,
        qp_num: QP_NUMBER,
        ..Default::default()
    };
    let public = ibv_qp_ex {
        qp_base,
        wr_start: Some(wr_start),
        wr_rdma_write: Some(wr_rdma_write),
        wr_set_sge: Some(wr_set_sge),
        wr_complete: Some(wr_complete),
        ..Default::default()
    };
    leak(Qp {
        public,
        hangs: false,
        has_failed: false,
        batch: Vec::new(),
    })
}

#[no_mangle]
extern "C" fn ibv_qp_to_qp_ex(qp: *mut ibv_qp) -> *mut ibv_qp_ex {
    qp.cast()
}

#[no_mangle]
unsafe extern "C" fn ibv_modify_qp(qp: *mut ibv_qp, attr: *mut ibv_qp_attr, _: c_int) -> c_int {
    (*qp).state = (*attr).qp_state;
    0
}

#[no_mangle]
extern "C" fn ibv_destroy_qp(_: *mut ibv_qp) -> c_int {
    0
}
