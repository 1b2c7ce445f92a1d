// SPDX-License-Identifier: GPL-2.0

//! One thing that went wrong on one subject, with its cause as far as that subject shows it.

use super::victims::{job_of, Victim, Victims};
use crate::catalogue::{FindingKind, UNEXPLAINED};
use crate::cause::{causes, Cause, Depth, Place};
use crate::model::{Access, Address, Anomaly, AnomalyId, AnomalyKind, Connection, Model, Severity};
use crate::{abi, units};

causes! { here, peer;
    /// Something went wrong, and no rule knows why. The summary says what was noticed.
    Unexplained = "unexplained" at Unknown as WAIT.reaching(Reach::Signs);
    says "Nothing else that was seen explains it.";
    cure "Read the program's own messages, and the kernel log of {here} from that time.";

    /// A device's counter rose during the recording of one program, which had no trouble, while other
    /// programs used the device.
    OtherPrograms = "other_programs" at Unknown as HARMLESS;
    says "Other programs use this device, and the recorded one had no trouble.";
    cure "";
}

/// The request at which a queue pair failed or stopped.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FailedRequest {
    /// None if it never completed.
    pub status: Option<u64>,
    pub wr_id: u64,
    pub opcode: u8,
    pub bytes: u32,
    pub access: Option<Access>,
    pub posted: u64,
    /// The later of that, and the last time that anything succeeded on the queue pair.
    pub silent_since: u64,
    /// Whether anything had.
    pub worked: bool,
}

impl FailedRequest {
    pub fn got_no_answer(&self) -> bool {
        matches!(self.status, None | Some(abi::RETRY_EXC_ERR))
    }

    pub fn was_refused(&self) -> bool {
        matches!(self.status, Some(abi::REM_INV_REQ_ERR..=abi::REM_OP_ERR))
    }
}

/// What a node reaches, where its rule knows that better than its role does.
#[derive(Clone, Debug, Default)]
pub(crate) enum Extent {
    #[default]
    Usual,
    /// The users of these GIDs, each with its index, until the time at which they came back.
    Gids(Vec<(u32, Address)>, u64),
    /// The processes of a job, each on its host.
    Job(Vec<(usize, u32)>),
    /// It slows these processes, each on its host, and rests on these connections of its own host.
    Ranks(Vec<(usize, u32)>, Vec<u64>),
    /// It rests on these connections of its host, by their ids, and reaches them.
    Over(Vec<u64>),
    /// Like a counter, it may be a by-product of any trouble on its devices.
    Echo,
}

/// A rule builds one, and nothing changes it afterwards.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: &'static FindingKind,
    pub severity: Severity,
    pub subject: Connection,
    /// The status, event or outcome behind it, as the kernel names it.
    pub code: Option<String>,
    pub start: u64,
    pub end: u64,
    pub active: bool,
    /// What happened, in sentences that stay true whatever the cause turns out to be.
    pub symptom: String,
    pub evidence: Vec<String>,
    pub victims: Victims,
    pub cause: Cause,
    pub place: Place,
    pub extent: Extent,
    /// What the attributes of its two ends may explain.
    pub request: Option<FailedRequest>,
    /// Whether its connection is made again and again, and broke with a request of many packets in flight.
    pub fails_when_large: bool,
    /// The mean latency, if it is about slow requests.
    pub latency: u64,
    /// Of nodes that are otherwise as deep, that with the most is the cause of the others.
    pub weight: u64,
    /// Whether it is left out unless it has effects.
    pub is_background: bool,
    /// The anomalies that it accounts for.
    pub anomalies: Vec<AnomalyId>,
}

impl Node {
    /// An error that accounts for `anomaly`, and has its connection, code and time.
    pub fn new(
        kind: &'static FindingKind,
        anomaly: &Anomaly,
        symptom: String,
        cause: impl Into<Cause>,
    ) -> Self {
        let node = Self::about(
            kind,
            &anomaly.connection(),
            (anomaly.start, anomaly.end),
            symptom,
            cause,
        );
        Self {
            code: Some(anomaly.code.clone()).filter(|code| !code.is_empty()),
            ..node.covering(anomaly)
        }
    }

    /// The same, in the words in which it was noticed.
    pub fn noticed(kind: &'static FindingKind, anomaly: &Anomaly, cause: impl Into<Cause>) -> Self {
        Self::new(kind, anomaly, anomaly.text.clone(), cause)
    }

    pub fn unexplained(anomaly: &Anomaly) -> Self {
        Self::noticed(&UNEXPLAINED, anomaly, Unexplained)
    }

    /// An error that comes from comparing connections, and so from no one anomaly.
    pub fn about(
        kind: &'static FindingKind,
        subject: &Connection,
        (start, end): (u64, u64),
        symptom: String,
        cause: impl Into<Cause>,
    ) -> Self {
        let cause = cause.into();
        let is_harmless = cause.role().depth == Depth::Harmless;
        Self {
            kind,
            severity: if is_harmless {
                Severity::Note
            } else {
                Severity::Error
            },
            subject: subject.clone(),
            code: None,
            start,
            end,
            active: false,
            symptom,
            evidence: Vec::new(),
            victims: Victims::default(),
            place: cause.reason().place,
            cause,
            extent: Extent::Usual,
            request: None,
            fails_when_large: false,
            latency: 0,
            weight: 0,
            is_background: false,
            anomalies: Vec::new(),
        }
    }

    /// A node like this one, with another cause.
    pub fn because(&self, cause: impl Into<Cause>) -> Self {
        let cause = cause.into();
        Self {
            place: cause.reason().place,
            cause,
            ..self.clone()
        }
    }

    pub fn warning(self) -> Self {
        Self {
            severity: Severity::Warning,
            ..self
        }
    }

    /// It did no harm, unless it turns out to have effects that did.
    pub fn note(self) -> Self {
        Self {
            severity: Severity::Note,
            ..self
        }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub fn evidence(mut self, sentences: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(sentences);
        self
    }

    /// Accounts for another anomaly, and lasts as long as that too.
    pub fn covering(mut self, anomaly: &Anomaly) -> Self {
        self.anomalies.push(anomaly.id);
        (self.start, self.end) = (self.start.min(anomaly.start), self.end.max(anomaly.end));
        self.active |= anomaly.ongoing;
        self
    }

    /// What was first noticed of it.
    pub fn origin(&self) -> Option<AnomalyKind> {
        self.anomalies.first().map(|id| id.0)
    }

    /// Says to which job or container its process belongs, which is a victim if it waits.
    pub fn name_job(&mut self, model: &Model) {
        use AnomalyKind::{Blocked, Standstill, WaitedTooLong};
        let Some(owner) = self.subject.pid.and_then(|pid| model.host.owners.get(&pid)) else {
            return;
        };
        let process = Connection::process(owner.pid, &owner.name).name;
        match (self.origin(), job_of(&owner.cgroup)) {
            (Some(Blocked), _) | (_, None) => {}
            (Some(WaitedTooLong | Standstill), _) => {
                let victim = Victim::new(
                    &process,
                    &owner.cgroup,
                    &self.subject.label(),
                    self.end - self.start,
                );
                self.victims = Victims::new(vec![victim], 1);
            }
            (_, Some(job)) => self.evidence.push(format!("{process} is in {job}.")),
        }
    }

    /// What several hosts show of a job says more than what each shows alone.
    pub fn depth(&self) -> Depth {
        match (&self.extent, self.cause.role().depth) {
            (Extent::Job(_), depth) if depth > Depth::Sign => depth.max(Depth::Likely),
            (_, depth) => depth,
        }
    }
}

/// The evidence for `count` flushes that followed an error, if there were any.
pub(crate) fn flushes(count: u64) -> Option<String> {
    let flushed = units::count(count, "other work request");
    (count > 0).then(|| format!("{flushed} flushed as a result."))
}
