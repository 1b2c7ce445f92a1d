// SPDX-License-Identifier: GPL-2.0

//! What the events need to know of queue pairs, regions and address handles, and libibverbs' public
//! structures do not say. All memory is taken when the object is made.

use crate::conditions::limits::Reservation;
use crate::events::PostSend;
use crate::loss::Loss;
use crate::pending::Pending;
use crate::trace::Pace;
use crate::util::lock::Lock;
use crate::util::memory::boxed;
use crate::util::shared::{Reader, Shared};
use crate::util::table::{Hidden, Key, Table};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicU8};

/// The deepest send queue that is followed in full.
const MAX_DEPTH: usize = 1 << 16;

/// The most room for sends that have left their queue while their completions wait to be polled.
/// Software providers free a queue's entry that early.
const MAX_UNPOLLED: usize = 1024;

static QPS: Table<Qp> = Table::new();
static MRS: Table<Mr> = Table::new();
static AHS: Table<Ah> = Table::new();

/// What a queue pair was created with.
pub struct QpSetup {
    pub datagram: bool,
    pub signal_all: bool,
    pub depth: u32,
    pub max_sge: u32,
    pub send_cq: usize,
    pub cq_entries: usize,
    /// The `IBV_QP_EX_WITH_*` flags, where they are known.
    pub send_ops: u64,
}

/// A queue pair. Its key is its context's address and its number, as a completion gives no more.
#[derive(Default)]
pub struct Qp {
    pub sl: AtomicU8,
    pub datagram: AtomicBool,
    /// Whether the program uses the `ibv_wr_*` builder on it.
    pub extended: AtomicBool,
    pub max_sge: AtomicU32,
    pub send_ops: AtomicU64,
    /// A poller may still be reading this when another thread destroys the queue pair.
    queue: Shared<SendQueue>,
    batch: Lock<Batch>,
}

pub struct SendQueue {
    pub context: usize,
    pub lqpn: u32,
    pub cq: usize,
    pub depth: usize,
    pub signal_all: bool,
    pub pending: Pending,
    pub pace: Pace,
}

/// The requests built since `ibv_wr_start`.
#[derive(Default)]
pub struct Batch {
    /// The epoch in which the batch started, while it is open.
    pub epoch: Option<u32>,
    /// It never grows past the capacity that [`Qp::extend`] gave it.
    pub requests: Vec<PostSend>,
    pub truncated: bool,
    reserved: Reservation,
}

impl Qp {
    pub fn add(key: Key, setup: &QpSetup) {
        let Some(entry) = QPS.claim(key) else {
            return Loss::NoMemory.count();
        };
        let depth = (setup.depth as usize).min(MAX_DEPTH);
        let pending = Pending::new(depth, setup.cq_entries.min(MAX_UNPOLLED));
        let queue = pending.and_then(|pending| {
            boxed(SendQueue {
                context: key.0,
                lqpn: key.1,
                cq: setup.send_cq,
                depth,
                signal_all: setup.signal_all,
                pending,
                pace: Pace::new(),
            })
        });
        if queue.is_none() {
            Loss::NoMemory.count();
        }
        let qp = entry.value();
        qp.sl.store(0, Relaxed);
        qp.datagram.store(setup.datagram, Relaxed);
        qp.extended.store(false, Relaxed);
        qp.max_sge.store(setup.max_sge, Relaxed);
        qp.send_ops.store(setup.send_ops, Relaxed);
        qp.set_queue(queue);
        entry.publish();
    }

    #[inline]
    pub fn find(key: Key) -> Option<&'static Self> {
        QPS.get(key)
    }

    /// Forgets the queue pair if `destroy` returns zero.
    pub fn remove(key: Key, destroy: impl FnOnce() -> i32) -> i32 {
        remove(QPS.hide(key), destroy, |qp| qp.set_queue(None))
    }

    /// Makes room for batches.
    pub fn extend(&self) {
        if self.extended.swap(true, Relaxed) {
            return;
        }
        let depth = self.queue().map_or(0, |queue| queue.depth);
        let mut requests = Vec::new();
        let reserved = Reservation::new(2 * depth * size_of::<PostSend>());
        let Some(reserved) = reserved.filter(|_| requests.try_reserve_exact(2 * depth).is_ok())
        else {
            return Loss::NoMemory.count();
        };
        self.batch(|batch| (batch.requests, batch.reserved) = (requests, reserved));
    }

    fn set_queue(&self, queue: Option<Box<SendQueue>>) {
        self.queue().inspect(|old| old.pace.close());
        self.queue.replace(queue);
        self.batch(std::mem::take);
    }

    #[inline]
    pub fn queue(&self) -> Option<Reader<'_, SendQueue>> {
        self.queue.read()
    }

    /// Runs `work` on the batch. The provider lets one thread build at a time, so only a program
    /// that misuses the builder finds it busy, and `None` is then returned.
    #[inline]
    pub fn batch<R>(&self, work: impl FnOnce(&mut Batch) -> R) -> Option<R> {
        let result = self.batch.try_with(work);
        if result.is_none() {
            Loss::Contended.count();
        }
        result
    }
}

/// What `ibv_rereg_mr` may leave as it was. The key is the address of the `ibv_mr`.
#[derive(Default)]
pub struct Mr {
    iova: AtomicU64,
    access: AtomicU32,
}

impl Mr {
    pub fn add(address: usize, iova: u64, access: u32) {
        let Some(entry) = MRS.claim(Key(address, 0)) else {
            return Loss::NoMemory.count();
        };
        entry.value().iova.store(iova, Relaxed);
        entry.value().access.store(access, Relaxed);
        entry.publish();
    }

    /// Returns the region's iova and access flags, which are all ones if they are not known.
    pub fn find(address: usize) -> (u64, u32) {
        MRS.get(Key(address, 0)).map_or((u64::MAX, u32::MAX), |mr| {
            (mr.iova.load(Relaxed), mr.access.load(Relaxed))
        })
    }

    /// Forgets the region if `destroy` returns zero.
    pub fn remove(address: usize, destroy: impl FnOnce() -> i32) -> i32 {
        remove(MRS.hide(Key(address, 0)), destroy, |_| ())
    }
}

/// An address handle. Its key is its address.
#[derive(Default)]
pub struct Ah {
    sl: AtomicU8,
    t_class: AtomicU8,
}

impl Ah {
    pub fn add(address: usize, sl: u8, t_class: u8) {
        let Some(entry) = AHS.claim(Key(address, 0)) else {
            return Loss::NoMemory.count();
        };
        entry.value().sl.store(sl, Relaxed);
        entry.value().t_class.store(t_class, Relaxed);
        entry.publish();
    }

    /// Forgets the address handle if `destroy` returns zero.
    pub fn remove(address: usize, destroy: impl FnOnce() -> i32) -> i32 {
        remove(AHS.hide(Key(address, 0)), destroy, |_| ())
    }

    /// Fills in where a datagram goes.
    pub fn address(send: &mut PostSend, ah: usize, rqpn: u32) {
        send.rqpn = rqpn;
        (send.sl, send.t_class) = AHS.get(Key(ah, 0)).map_or((u8::MAX, u8::MAX), |ah| {
            (ah.sl.load(Relaxed), ah.t_class.load(Relaxed))
        });
    }
}

/// The entry is hidden first because, once the object is destroyed, another thread may be given
/// its key.
fn remove<V>(entry: Option<Hidden<V>>, destroy: impl FnOnce() -> i32, empty: fn(&V)) -> i32 {
    let result = destroy();
    match entry {
        Some(entry) if result == 0 => empty(entry.value()),
        Some(entry) => entry.publish(),
        None => {}
    }
    result
}
