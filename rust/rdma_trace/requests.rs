// SPDX-License-Identifier: GPL-2.0

//! What the sources of storage requests share: those that are open, and the sums of fast flows.
//!
//! A source follows each request through its stages, and ends it with one event. [`Requests::keep`]
//! chooses the events that a recording needs, and sums the other requests.

mod flow;
mod sums;

use crate::{
    hooks::{current, now, view::Text, Counter, Stats, Table},
    params,
};
pub(crate) use flow::{Address, Flow, Operation, Peer};
use kernel::{fmt, prelude::*};
pub(crate) use sums::Sums;

/// A flow's records are counted over this many nanoseconds.
const INTERVAL: u64 = 100_000_000;
const INTERVALS_PER_SECOND: u32 = 10;

/// A request that took this long always has its record.
const SLOW: u64 = 100_000_000;

/// How many summed requests are given before one that failed or was slow.
const BEFORE: usize = 3;

/// The most processes whose names are remembered.
const MAX_PROCESSES: u32 = 1024;

/// Five times in nanoseconds, whose meanings are the source's.
pub(crate) type Times = [u64; 5];

#[derive(Clone, Copy, Default)]
pub(crate) struct Request {
    pub(crate) flow: Flow,
    /// The protocol's name for it, and one more number that the source needs.
    pub(crate) id: u32,
    pub(crate) tag: u32,
    /// The process that asked for it, or 0.
    pub(crate) pid: u32,
    pub(crate) bytes: u32,
    /// What it was answered, and why it got no answer. Each is 0 if all went well.
    pub(crate) status: i32,
    pub(crate) error: i32,
    /// What it waits for, as an index into `times`.
    pub(crate) stage: u8,
    /// Whether the server has to fetch its data.
    pub(crate) is_fetched: bool,
    pub(crate) start: u64,
    /// When its stage began, or when it ended.
    pub(crate) since: u64,
    pub(crate) times: Times,
}

impl Request {
    pub(crate) fn new(flow: Flow, start: u64) -> Self {
        Self {
            flow,
            start,
            since: start,
            ..Self::default()
        }
    }

    /// Adds the time since the last call to the present stage, and begins another.
    #[inline]
    pub(crate) fn enter(&mut self, stage: u8, now: u64) {
        if let Some(time) = self.times.get_mut(usize::from(self.stage)) {
            *time = time.wrapping_add(now.saturating_sub(self.since));
        }
        (self.stage, self.since) = (stage, now.max(self.since));
    }

    /// The time that it took, once it has ended.
    pub(crate) fn latency(&self) -> u64 {
        self.since.saturating_sub(self.start)
    }

    fn has_failed(&self) -> bool {
        self.status != 0 || self.error != 0
    }
}

/// Times with commas between them.
struct List<'a>(&'a Times);

impl core::fmt::Display for List<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d, e] = self.0;
        write!(out, "{a},{b},{c},{d},{e}")
    }
}

/// One flow's sums, and what decides which of its requests go into them.
struct Pace {
    sums: Sums,
    /// The end of the interval, the records that it has had, and its longest request.
    until: u64,
    records: u32,
    longest: u64,
    /// The latest requests that were summed. The oldest is at `next`.
    before: [Option<Request>; BEFORE],
    next: usize,
}

/// What becomes of a request that has ended.
#[derive(Debug, PartialEq)]
enum Fate {
    Summed,
    Recorded,
    /// It failed or was slow, so those before it are wanted too.
    Explained,
}

impl Pace {
    fn new(operation: Operation) -> Self {
        Self {
            sums: Sums::new(operation),
            until: 0,
            records: 0,
            longest: 0,
            before: [None; BEFORE],
            next: 0,
        }
    }

    /// `allowed` is how many ordinary requests of an interval have records.
    #[inline]
    fn take(&mut self, request: &Request, allowed: u32) -> Fate {
        let latency = request.latency();
        if request.since >= self.until {
            (self.until, self.records, self.longest) =
                (request.since.saturating_add(INTERVAL), 0, 0);
        }
        // A queue that grows makes each request a little longer than the last.
        let is_longest = latency - latency / 4 > self.longest;
        if request.has_failed() || latency >= SLOW {
            return Fate::Explained;
        } else if self.records < allowed || is_longest {
            self.records = self.records.saturating_add(1);
            self.longest = self.longest.max(latency);
            return Fate::Recorded;
        }
        self.sums.add(request);
        if let Some(oldest) = self.before.get_mut(self.next) {
            *oldest = Some(*request);
        }
        self.next = (self.next + 1) % BEFORE;
        Fate::Summed
    }

    /// Takes the oldest of the latest summed requests, if it ended after the time `since`.
    fn take_earlier(&mut self, since: u64) -> Option<Request> {
        (0..BEFORE).find_map(|step| {
            let earlier = self.before.get_mut((self.next + step) % BEFORE)?.take();
            earlier.filter(|request| request.since >= since)
        })
    }
}

/// What one source has had no room for.
pub(crate) struct Losses {
    open: Counter,
    sums: Counter,
}

impl Losses {
    pub(crate) const fn new() -> Self {
        Self {
            open: Counter::new(),
            sums: Counter::new(),
        }
    }

    pub(crate) fn open(&self) -> &Counter {
        &self.open
    }

    pub(crate) fn stats(&self, stats: &mut Stats<'_, '_>) -> fmt::Result {
        stats.put("requests_evicted", self.open.get())?;
        stats.put("sums_evicted", self.sums.get())
    }
}

/// One source's requests.
pub(crate) struct Requests {
    /// By the address of something in the driver that stands for the request.
    pub(crate) open: Table<usize, Request>,
    flows: Table<Flow, Pace>,
    /// When each process first asked for anything under each of its names.
    processes: Table<(usize, u32), (u64, Text<16>)>,
    allowed: u32,
    /// When the sums began, by which a reader can tell that they have begun again.
    since: u64,
}

impl Requests {
    pub(crate) fn new(losses: &'static Losses) -> Result<Self> {
        let flows = Table::<_, Pace>::new(params::max_sums(), &losses.sums)?;
        Ok(Self {
            open: Table::new(params::max_requests_open(), &losses.open)?,
            flows: flows.counting(|pace| !pace.sums.is_empty()),
            processes: Table::new(MAX_PROCESSES, &losses.sums)?.counting(|_| false),
            allowed: params::max_requests_rate().div_ceil(INTERVALS_PER_SECOND),
            since: now(),
        })
    }

    /// Returns the id of the current process, and remembers its name, as it may be gone before a
    /// reader can look.
    #[inline]
    pub(crate) fn note_process(&self) -> u32 {
        let (pid, name) = current::process();
        let letters = u128::from_ne_bytes(name.0);
        let key = ((letters ^ (letters >> 63)) as usize, pid);
        if !self.processes.contains(key) {
            self.processes.insert(key, (now(), name));
        }
        pid
    }

    /// Gives `record` a request that has ended, unless its flow is too fast for that and it is
    /// summed. Before one that failed or was slow come the latest that were summed, each with the
    /// nanoseconds since its end.
    #[inline]
    pub(crate) fn keep(&self, request: &Request, record: impl Fn(&Request, u64)) {
        let take = |pace: &mut Pace| pace.take(request, self.allowed);
        let fate = self.flows.change(request.flow, take);
        match fate.unwrap_or_else(|| self.add_flow(request)) {
            Fate::Summed => return,
            Fate::Recorded => {}
            Fate::Explained => self.explain(request, &record),
        }
        record(request, 0);
    }

    #[cold]
    fn add_flow(&self, request: &Request) -> Fate {
        self.flows.update(request.flow, |entry| {
            let pace = entry.get_or_insert_with(|| Pace::new(request.flow.operation));
            pace.take(request, self.allowed)
        })
    }

    #[cold]
    fn explain(&self, request: &Request, record: &impl Fn(&Request, u64)) {
        let take = |pace: &mut Pace| pace.take_earlier(request.start.saturating_sub(INTERVAL));
        for earlier in (0..BEFORE).map_while(|_| self.flows.change(request.flow, take)?) {
            record(&earlier, request.since.saturating_sub(earlier.since).max(1));
        }
    }

    /// Writes the lines of debugfs's `rdma_trace/requests`, with `open` as the open requests.
    pub(crate) fn show(
        &self,
        open: impl Iterator<Item = Request>,
        out: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        for request in open {
            let (flow, now) = (request.flow, now());
            write!(out, "open {} {} ", flow.queue, flow.mount)?;
            flow.show(&flow.operation.name(), out)?;
            write!(
                out,
                " {} {} {} {}",
                request.id, request.tag, request.pid, request.bytes
            )?;
            let [age, in_stage] =
                [request.start, request.since].map(|then| now.saturating_sub(then));
            writeln!(
                out,
                " {age} {} {in_stage} {}",
                request.stage,
                List(&request.times)
            )?;
        }
        let summed =
            |flow, pace: &mut Pace| (!pace.sums.is_empty()).then(|| (flow, pace.sums.clone()));
        for (flow, sums) in self.flows.scan(summed) {
            write!(out, "summed {} {} {} ", self.since, flow.queue, flow.mount)?;
            sums.show(&flow, List(&sums.times), out)?;
        }
        for (pid, (since, name)) in self.processes.scan(|key, own| Some((key.1, own.clone()))) {
            out.write_fmt(fmt!("process {} {} {}\n", since, pid, name.get()))?;
        }
        Ok(())
    }

    /// Returns copies of the open requests.
    pub(crate) fn listed(&self) -> impl Iterator<Item = Request> + '_ {
        self.open.scan(|_, request| Some(*request))
    }
}

#[cfg(CONFIG_RDMA_TRACE_KUNIT_TEST)]
#[allow(unsafe_code)]
#[kernel::macros::kunit_tests(rdma_trace_requests)]
mod tests {
    use super::*;

    fn ended(id: u32, end: u64, latency: u64) -> Request {
        Request {
            id,
            since: end,
            ..Request::new(Flow::default(), end - latency)
        }
    }

    #[test]
    fn a_fast_flow_is_summed_but_for_its_first_and_its_longest() {
        let mut pace = Pace::new(Operation::default());
        let mut take = |end, latency| pace.take(&ended(0, SLOW + end, latency), 2);
        use Fate::*;
        let fates = [10, 10, 10, 12, 20, 21].map(|latency| take(0, latency));
        assert_eq!(
            fates,
            [Recorded, Recorded, Summed, Summed, Recorded, Summed]
        );
        assert_eq!(take(1, SLOW), Explained);
        assert_eq!(take(INTERVAL, 10), Recorded);
    }

    #[test]
    fn what_came_before_is_given_once_and_in_order() {
        let mut pace = Pace::new(Operation::default());
        for id in 0..9 {
            pace.take(&ended(id, 100 + u64::from(id), 10), 1);
        }
        let ids = [107; 3].map(|since| pace.take_earlier(since).map(|own| own.id));
        assert_eq!(ids, [Some(7), Some(8), None]);
    }
}
