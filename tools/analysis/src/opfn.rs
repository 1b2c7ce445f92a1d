// SPDX-License-Identifier: GPL-2.0

//! Omni-Path feature negotiation (OPFN), by queue pair.

use crate::connection::Table;
use crate::decode::Reader;
use crate::finding::{CHECK_PATH, RECORD_PEER};
use crate::units::duration;
use crate::verbs::names::CHECK_DRIVER;
use crate::{Connection, Finding, Kind, Place, Report, Severity, Timeline};
use serde::Serialize;

pub(crate) const READERS: &[Reader] = &[
    Reader::new(
        "rs_hfi1:rs_hfi1_opfn_param",
        "dev qpn remote param_qp max_len jkey max_read max_write timeout urg",
        |f| {
            let parameters = Parameters {
                qp: f.int(3),
                max_len: f.int(4),
                jkey: f.int(5),
                max_read: f.int(6),
                max_write: f.int(7),
                timeout: f.int(8),
                urg: f.int(9),
            };
            crate::Event::Opfn(Event {
                device: f.text(0),
                qpn: f.int(1) as u32,
                step: match f.int(2) {
                    0 => Step::Local(parameters),
                    _ => Step::Remote(parameters),
                },
            })
        },
    ),
    Reader::new(
        "rs_hfi1:rs_hfi1_opfn_result",
        "dev qpn role outcome duration_ns differs unconfigured",
        |f| {
            crate::Event::Opfn(Event {
                device: f.text(0),
                qpn: f.int(1) as u32,
                step: Step::Ended {
                    role: f.symbol(2),
                    outcome: f.symbol(3),
                    duration: f.int(4),
                    differs: f.flags(5).collect(),
                    unconfigured: f.flags(6).collect(),
                },
            })
        },
    ),
];

pub struct Event<'a> {
    pub device: &'a [u8],
    pub qpn: u32,
    pub step: Step<'a>,
}

pub enum Step<'a> {
    Local(Parameters),
    Remote(Parameters),
    Ended {
        role: &'a str,
        outcome: &'a str,
        duration: u64,
        differs: Vec<&'a str>,
        unconfigured: Vec<&'a str>,
    },
}

impl Event<'_> {
    pub fn is_error(&self) -> bool {
        matches!(self.step, Step::Ended { outcome, .. } if outcome != "agreed")
    }
}

/// One side's terms for TID RDMA.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Parameters {
    /// The KDETH QP prefix and the receive context.
    pub qp: u64,
    pub max_len: u64,
    pub jkey: u64,
    pub max_read: u64,
    pub max_write: u64,
    pub timeout: u64,
    pub urg: u64,
}

impl Parameters {
    /// Each name and value, as the driver prints them.
    pub fn list(&self) -> [(&'static str, String); 7] {
        [
            ("qp", format!("{:#x}", self.qp)),
            ("max_len", self.max_len.to_string()),
            ("max_read", self.max_read.to_string()),
            ("max_write", self.max_write.to_string()),
            ("jkey", format!("{:#x}", self.jkey)),
            ("timeout", self.timeout.to_string()),
            ("urg", self.urg.to_string()),
        ]
    }
}

/// How a queue pair's latest negotiation ended.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Negotiation {
    pub device: String,
    pub qpn: u32,
    pub time_ns: u64,
    pub duration_ns: u64,
    pub role: String,
    pub outcome: String,
    /// The negotiations that ended on this queue pair, this one included.
    pub attempts: u64,
    pub differs: Vec<String>,
    /// The sides, local or remote, that have TID RDMA off or the wrong MTU.
    pub unconfigured: Vec<String>,
    pub local: Option<Parameters>,
    pub remote: Option<Parameters>,
}

impl Negotiation {
    /// Whether the driver's flag for this parameter is in `differs`.
    pub fn differs_in(&self, parameter: &str) -> bool {
        let same = |flag: &String| flag == parameter || parameter == "qp" && flag.ends_with("qp");
        self.differs.iter().any(same)
    }

    fn finding(&self, connection: &Connection) -> Option<Finding> {
        let finding = |kind, place, summary: &str| {
            Finding::new(kind, self.time_ns, connection, place, summary.into()).cause(&self.outcome)
        };
        let finding = match &*self.outcome {
            "agreed" if self.differs.is_empty() => return None,
            "agreed" => {
                let differs = self.differs.join(", ");
                let summary = format!("The two sides use TID RDMA but disagree on {differs}.");
                finding("opfn_mismatch", Place::Unknown, &summary)
                    .warning()
                    .next(
                        "Compare the hfi1 driver's version and module parameters on both nodes, \
                         and the QP's timeout in both programs.",
                    )
            }
            "peer_unconfigured" => {
                let (place, side) = match self.unconfigured.iter().any(|side| side == "local") {
                    true => (Place::ThisHost, "This side"),
                    false => (Place::Peer, "The peer"),
                };
                let summary =
                    format!("{side} offered zeroed TID RDMA parameters, and they were accepted.");
                finding("opfn_unconfigured", place, &summary).next(
                    "On that node, check that hfi1's cap_mask has TID_RDMA and that the QP's MTU \
                     is 4096 or 8192.",
                )
            }
            "declined" => finding("opfn_failed", self.decliner(), "TID RDMA was declined.")
                .warning()
                .next("Check that both nodes run an hfi1 driver with the same TID RDMA version."),
            "post_failed" => finding(
                "opfn_failed",
                Place::ThisHost,
                "The negotiation's request could not be posted.",
            )
            .next(CHECK_DRIVER),
            "aborted" => finding(
                "opfn_failed",
                Place::FabricOrPeer,
                "The QP was reset or destroyed, as after an error, before the reply came.",
            )
            .warning()
            .next(CHECK_PATH),
            "unexpected_reply" => finding(
                "opfn_failed",
                Place::Peer,
                "A reply came that no request was waiting for, and the driver ignored it.",
            )
            .warning()
            .next(RECORD_PEER),
            other => {
                let summary = format!("The negotiation ended as {other}.");
                finding("opfn_failed", Place::Unknown, &summary).next(RECORD_PEER)
            }
        };
        let sides = self.local.zip(self.remote);
        let pairs = sides.map(|(local, remote)| local.list().into_iter().zip(remote.list()));
        let differing = pairs.into_iter().flatten();
        let differing = differing.filter(|((name, _), _)| self.differs_in(name));
        let (role, took) = (&self.role, duration(self.duration_ns));
        Some(
            finding
                .evidence(differing.map(|((name, local), (_, remote))| {
                    format!("{name} is {local} here and {remote} on the peer.")
                }))
                .evidence([format!("This side was the {role}, and it took {took}.")]),
        )
    }

    fn decliner(&self) -> Place {
        match &*self.role {
            "responder" => Place::ThisHost,
            _ => Place::Peer,
        }
    }
}

pub(crate) struct Opfn {
    pub qps: Table<Negotiation>,
}

impl Opfn {
    pub fn new(limit: usize) -> Self {
        let qps = Table::new(limit);
        Self { qps }
    }

    pub fn event(&mut self, now: u64, event: &Event, timeline: &mut Timeline) {
        let make = || Connection::qp(Kind::Opfn, event.device, event.qpn);
        let Some(entry) = self
            .qps
            .touch(now, [event.device, b""], event.qpn.into(), make)
        else {
            return;
        };
        let state = &mut entry.state;
        match event.step {
            Step::Local(parameters) => state.local = Some(parameters),
            Step::Remote(parameters) => state.remote = Some(parameters),
            Step::Ended {
                role,
                outcome,
                duration,
                ref differs,
                ref unconfigured,
            } => {
                let accepted = matches!(outcome, "agreed" | "peer_unconfigured");
                *state = Negotiation {
                    device: crate::text(event.device),
                    qpn: event.qpn,
                    time_ns: now.saturating_sub(duration),
                    duration_ns: duration,
                    role: role.into(),
                    outcome: outcome.into(),
                    attempts: state.attempts + 1,
                    differs: differs.iter().map(|&name| name.into()).collect(),
                    unconfigured: unconfigured.iter().map(|&side| side.into()).collect(),
                    local: state.local.filter(|_| accepted),
                    remote: state.remote.filter(|_| accepted),
                };
                let amiss = event.is_error() || !differs.is_empty();
                let severity = amiss.then_some(Severity::Warning);
                timeline.mark(
                    now,
                    duration,
                    &entry.connection,
                    severity,
                    || match &differs[..] {
                        [] => format!("{outcome}, as {role}"),
                        _ => format!("{outcome}, as {role}; differs in {}", differs.join(", ")),
                    },
                );
            }
        }
    }

    pub fn report(&self, report: &mut Report) {
        for entry in self.qps.entries.iter().filter(|e| e.state.attempts > 0) {
            report
                .findings
                .extend(entry.state.finding(&entry.connection));
            report.negotiations.push(entry.state.clone());
        }
    }
}
