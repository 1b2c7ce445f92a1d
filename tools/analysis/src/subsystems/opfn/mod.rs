// SPDX-License-Identifier: GPL-2.0

//! Omni-Path feature negotiation (OPFN), by queue pair.

mod attempts;
mod negotiation;
mod rules;

pub use negotiation::{Negotiation, Parameters};

use crate::catalogue::Schema;
use crate::decode::{events, Flags, Provider};
use crate::diagnosis::Node;
use crate::model::{kind, AnomalyKind, Connection, Details, Kind, Layer, Model, Severity, Slot};
use crate::report::{Report, Table};
use crate::subsystem::Rare;
use crate::subsystem::{on, Descriptor, Fact, Source, Subsystem};
use crate::units;
use attempts::{Attempts, Step, Word};
use negotiation::End;
use rdma_trace_host::sample::Sample;
use std::collections::btree_map::{BTreeMap, Entry};

pub const KIND: Kind = kind!("opfn", "OPFN", Layer::Other);
pub const SOURCE: Source = Source {
    name: "opfn",
    help: "Omni-Path feature negotiation",
};
const RESULT: &str = "rs_hfi1:rs_hfi1_opfn_result";

static NEGOTIATION: Schema = Schema {
    name: "negotiation",
    meaning: "How a QP's latest OPFN negotiation ended.",
    keys: &[
        ("device qpn", "The QP."),
        ("time_ns duration_ns", "When it began, and how long it took."),
        ("role outcome", "As in the event ``rs_hfi1_opfn_result``."),
        ("attempts", "The negotiations that have ended on this QP."),
        ("differs", "The parameters on which the two sides disagree."),
        ("unconfigured", "The sides, ``local`` or ``remote``, that offered zeros."),
        ("local remote", "Each side's ``qp``, ``max_len``, ``jkey``, ``max_read``, ``max_write``, ``timeout`` and ``urg``, or null."),
    ],
};

/// The handler of one of the driver's own events, which may end an attempt.
macro_rules! step {
    ($name:literal, $event:ident => $step:ident) => {
        on!(&[SOURCE], concat!("hfi1_tid:hfi1_opfn_", $name), $event => |opfn: &mut Opfn, model: &mut Model, event: $event| {
            if let Some(end) = opfn.attempts.$step(model.now, event).filter(|_| !opfn.by_module) {
                opfn.ended(model, event.dev, event.qpn, end);
            }
        })
        .unless(RESULT)
    };
}

pub(super) static SUBSYSTEM: Descriptor = Descriptor {
    in_use: |model| model.uses(KIND),
    sources: &[SOURCE],
    handlers: &[
        on!(&[SOURCE], "rs_hfi1:rs_hfi1_opfn_param", Offer => Opfn::offered),
        on!(&[SOURCE], RESULT, Outcome => Opfn::reported, |event| event.outcome != "agreed"),
        on!(&[SOURCE], "hfi1_tid:hfi1_opfn_param", Offer => Opfn::offered).unless(RESULT),
        step!("data_conn_request", Word => requesting),
        step!("state_sched_conn_request", Step => scheduled),
        step!("data_conn_response", Word => responding),
        step!("state_conn_response", Step => responder_step),
        step!("data_conn_reply", Word => replied),
        step!("state_conn_reply", Step => requester_step),
        step!("state_conn_error", Step => reset),
    ],
    rare: &[Rare::all(
        "rs_hfi1:rs_hfi1_opfn_param rs_hfi1:rs_hfi1_opfn_result hfi1_tid:hfi1_opfn_param \
         hfi1_tid:hfi1_opfn_data_conn_request hfi1_tid:hfi1_opfn_state_sched_conn_request \
         hfi1_tid:hfi1_opfn_data_conn_response hfi1_tid:hfi1_opfn_state_conn_response \
         hfi1_tid:hfi1_opfn_data_conn_reply hfi1_tid:hfi1_opfn_state_conn_reply hfi1_tid:hfi1_opfn_state_conn_error",
    )],
    facts: &[Fact {
        what: "OPFN negotiations",
        shown_by: &[
            RESULT,
            "hfi1_tid:hfi1_opfn_param hfi1_tid:hfi1_opfn_state_conn_response hfi1_tid:hfi1_opfn_state_conn_reply",
        ],
        needed: |model| {
            model
                .host
                .devices
                .iter()
                .any(|device| device.name.starts_with("hfi1_"))
        },
    }],
    findings: &[&rules::MISMATCH, &rules::UNCONFIGURED, &rules::FAILED],
    reasons: &[rules::REASONS],
    tables: &[&NEGOTIATION],
    ..Descriptor::of::<Opfn>("opfn")
};

events! {
    struct Offer<'a> {
        dev: &'a [u8],
        qpn: u32,
        remote: u8,
        param_qp: u64,
        max_len: u64,
        jkey: u64,
        max_read: u64,
        max_write: u64,
        timeout: u64,
        urg: u64,
        provider: Provider,
    }

    struct Outcome<'a> {
        dev: &'a [u8],
        qpn: u32,
        role: &'a str,
        outcome: &'a str,
        duration_ns: u64,
        differs: Flags<'a>,
        unconfigured: Flags<'a>,
    }
}

#[derive(Default)]
pub struct Opfn {
    /// By device and number, each with the time of its latest event.
    qps: BTreeMap<(Vec<u8>, u32), (Slot, Negotiation, u64)>,
    attempts: Attempts,
    faults: Details<Negotiation>,
    /// Whether the module reports the ends. A recording may hold the driver's events as well.
    by_module: bool,
}

impl Opfn {
    /// How each queue pair's latest negotiation ended, in the order of their ends.
    pub fn negotiations(&self) -> Vec<Negotiation> {
        let mut ended: Vec<_> = self
            .qps
            .values()
            .filter(|(_, latest, _)| latest.attempts > 0)
            .collect();
        ended.sort_by_key(|(_, _, last)| *last);
        ended
            .into_iter()
            .map(|(_, latest, _)| latest.clone())
            .collect()
    }

    fn find(
        &mut self,
        model: &mut Model,
        device: &[u8],
        qpn: u32,
    ) -> Option<(Slot, &mut Negotiation)> {
        let (slot, negotiation, last) = match self.qps.entry((device.into(), qpn)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => {
                let slot = model.open(Connection::qp(KIND, &units::text(device), qpn))?;
                model.lives[slot].listed = false;
                free.insert((slot, Negotiation::default(), 0))
            }
        };
        *last = model.now;
        Some((*slot, negotiation))
    }

    fn offered(&mut self, model: &mut Model, offer: Offer) {
        let parameters = Parameters {
            qp: offer.param_qp,
            max_len: offer.max_len,
            jkey: offer.jkey,
            max_read: offer.max_read,
            max_write: offer.max_write,
            timeout: offer.timeout,
            urg: offer.urg,
        };
        self.by_module |= offer.provider == Provider::Module;
        if offer.remote == 0 {
            self.attempts.kept(offer.dev, offer.qpn, parameters);
        }
        if let Some((_, negotiation)) = self.find(model, offer.dev, offer.qpn) {
            match offer.remote {
                0 => negotiation.local = Some(parameters),
                _ => negotiation.remote = Some(parameters),
            }
        }
    }

    fn reported(&mut self, model: &mut Model, event: Outcome) {
        let end = End {
            role: event.role,
            outcome: event.outcome,
            duration_ns: event.duration_ns,
            differs: event.differs.names().map(Into::into).collect(),
            unconfigured: event.unconfigured.names().map(Into::into).collect(),
        };
        self.by_module = true;
        self.ended(model, event.dev, event.qpn, end);
    }

    fn ended(&mut self, model: &mut Model, device: &[u8], qpn: u32, end: End) {
        let Some((slot, negotiation)) = self.find(model, device, qpn) else {
            return;
        };
        let (role, outcome, duration_ns) = (end.role, end.outcome, end.duration_ns);
        let accepted = matches!(outcome, "agreed" | "peer_unconfigured");
        *negotiation = Negotiation {
            device: units::text(device),
            qpn,
            time_ns: model.now.saturating_sub(duration_ns),
            duration_ns,
            role: role.into(),
            outcome: outcome.into(),
            attempts: negotiation.attempts + 1,
            differs: end.differs,
            unconfigured: end.unconfigured,
            local: negotiation.local.filter(|_| accepted),
            remote: negotiation.remote.filter(|_| accepted),
        };
        let differs = negotiation.differs.join(", ");
        let amiss = outcome != "agreed" || !differs.is_empty();
        model.other_work = true;
        model.mark(
            slot,
            duration_ns,
            amiss.then_some(Severity::Warning),
            || match &*differs {
                "" => format!("{outcome}, as {role}"),
                _ => format!("{outcome}, as {role}; differs in {differs}"),
            },
        );
        if amiss {
            let text = || format!("A negotiation ended as {outcome}.");
            let (negotiation, what) = (negotiation.clone(), (AnomalyKind::RequestFailed, outcome));
            self.faults
                .set(model.notice(slot, what, duration_ns, text), negotiation);
        }
    }
}

impl Subsystem for Opfn {
    fn sample(&mut self, model: &mut Model, _: &Sample) {
        self.by_module &= !model.host.silent.contains_key("rs_hfi1");
    }

    fn lose(&mut self, _: &mut Model, _: u64) {
        self.attempts.forget();
    }

    fn expire(&mut self, model: &mut Model, before: u64) {
        self.qps.retain(|_, &mut (slot, _, last)| {
            if last < before {
                model.end(slot);
            }
            last >= before
        });
    }

    fn explain(&self, model: &Model) -> Vec<Node> {
        self.faults
            .iter(&model.anomalies)
            .map(rules::node)
            .collect()
    }

    fn publish(&self, report: &mut Report) {
        report
            .tables
            .push(Table::new(&NEGOTIATION, &self.negotiations()));
    }
}
