// SPDX-License-Identifier: GPL-2.0

//! Changes of a device's ports and addresses, and its own errors.

use crate::abi::{self, Meaning, CHECK_DRIVER};
use crate::catalogue::{FindingKind, ASYNC_ERROR};
use crate::diagnosis::{Case, Finding, Place, CHECK_LINK};
use crate::model::{Anomaly, Test};
use crate::units::{self, MILLISECOND, SECOND};
use rdma_trace_host::sample::{Device, Port};
use std::collections::BTreeMap;

pub const PORT_ERR: &str = "PORT_ERR";
pub const REMOVAL: &str = "DEVICE_REMOVAL";
/// A request that a change fails may have been posted this long before it.
const IN_FLIGHT: u64 = SECOND;
/// The kernel reports a change from a work queue, so a request may fail this long before the event.
const EVENT_DELAY: u64 = 200 * MILLISECOND;

pub static LINK_DOWN: FindingKind = FindingKind::new("link_down", "A port's link went down.");
pub static DEVICE_CHANGED: FindingKind = FindingKind::new(
    "device_changed",
    "A device was removed while in use, or its GIDs, MTU, LID or partition keys changed and a \
     connection then failed. A note if none did.",
);

/// What two samples show to have changed, which says more than an event does.
#[derive(Default)]
pub struct Difference {
    pub text: String,
    /// The GIDs that were removed, by index.
    gids: BTreeMap<u32, String>,
    /// When a sample showed one of them again.
    restored: Option<u64>,
    /// The MTU before and after, until it is put back.
    mtus: Option<(u32, u32)>,
}

impl Difference {
    fn new(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    /// Takes a later change, and returns whether that puts back the MTU that this one lowered.
    pub fn is_ended_by(&mut self, later: &Self) -> bool {
        let ends = |&mut (old, new): &mut (u32, u32)| new < old && later.mtus == Some((new, old));
        self.mtus.take_if(ends).is_some()
    }

    fn is_undone(&self, devices: &[Device]) -> bool {
        let ports = devices.iter().flat_map(|device| &device.ports);
        let mut present = ports.flat_map(|port| port.gids.values());
        present.any(|gid| self.has_removed(gid))
    }

    fn has_removed(&self, address: &str) -> bool {
        self.gids.values().any(|gid| gid == address)
    }

    /// Takes the devices of a later sample.
    pub fn follow(&mut self, devices: &[Device], now: u64) {
        self.restored = self.restored.or(self.is_undone(devices).then_some(now));
    }
}

/// Whether a device that was removed had queue pairs.
pub struct InUse(pub bool);

/// The changes for the worse from one state of a port to the next, each with its cause.
fn port_differences(old: &Port, new: &Port) -> Vec<(&'static str, Difference)> {
    let mut found = Vec::new();
    if old.state == "ACTIVE" && new.state != "ACTIVE" {
        let text = format!("The link of port {} went down", new.number);
        return vec![(PORT_ERR, Difference::new(text))];
    }
    let mut removed = old.gids.clone();
    removed.retain(|index, gid| new.gids.get(index) != Some(gid));
    let mut gids = Vec::from_iter(removed.values().cloned());
    gids.dedup();
    if !gids.is_empty() {
        let mut difference = Difference::new(format!("The GID {} was removed", units::list(gids)));
        difference.gids = removed;
        found.push(("GID_CHANGE", difference));
    }
    if let Some((old, new)) = old.mtu.zip(new.mtu).filter(|(old, new)| old != new) {
        let mut difference = Difference::new(format!("The port's MTU changed from {old} to {new}"));
        difference.mtus = Some((old, new));
        found.push(("MTU_CHANGE", difference));
    }
    found
}

pub fn differences(old: &Device, new: &Device) -> Vec<(&'static str, Difference)> {
    let pairs = old.ports.iter().zip(&new.ports);
    pairs
        .flat_map(|(old, new)| port_differences(old, new))
        .collect()
}

fn meaning(cause: &str) -> Option<Meaning> {
    let own = |name, next| {
        Some(Meaning {
            name,
            meaning: "",
            place: Place::ThisHost,
            next,
        })
    };
    match cause {
        "MTU_CHANGE" => own("MTU_CHANGE", "Find what changed the interface's MTU. A QP keeps the path MTU that it was connected with."),
        REMOVAL => own(REMOVAL, CHECK_DRIVER),
        _ => abi::event_named(cause),
    }
}

fn explain_one(case: &mut Case, anomaly: &Anomaly) -> Option<Finding> {
    let (meaning, device) = (meaning(&anomaly.cause)?, anomaly.connection().name.clone());
    let difference = anomaly.detail::<Difference>();
    let what = difference.map_or(anomaly.text.trim_end_matches('.'), |d| &d.text);
    let kind = match meaning.name {
        PORT_ERR => &LINK_DOWN,
        _ if abi::is_error(meaning) => &ASYNC_ERROR,
        _ => &DEVICE_CHANGED,
    };
    let mut finding = Finding::new(kind, anomaly, meaning.place, format!("{what}."))
        .evidence([
            match abi::event_named(meaning.name).filter(|_| difference.is_none()) {
                Some(event) => format!("The device reported {}.", event.name),
                None => format!("Two samples of {device} show the change."),
            },
        ])
        .next(meaning.next);
    if meaning.name == PORT_ERR {
        finding.evidence.push(match anomaly.ongoing {
            true => "It has not come up again.".into(),
            false => format!(
                "It was down for about {}.",
                units::duration(anomaly.end - anomaly.start)
            ),
        });
    }

    let uses_removed_gid = |effect: &Finding| {
        let own = &effect.connection;
        own.device.as_ref() == Some(&device)
            && own
                .path
                .gid_index
                .zip(difference)
                .is_some_and(|(index, difference)| difference.gids.contains_key(&index))
    };
    let end = if anomaly.ongoing {
        u64::MAX
    } else {
        anomaly.end
    };
    let gone_until = difference.map_or(end, |difference| match difference.restored {
        None if !difference.is_undone(&case.model.host.devices) => u64::MAX,
        restored => restored.unwrap_or(end),
    });
    let lost_its_address = |effect: &Finding| {
        let own = effect.connection.local.as_ref().zip(difference);
        own.is_some_and(|(address, difference)| difference.has_removed(address))
            && effect.is_near(anomaly.start, gone_until)
    };
    let follows = |effect: &Finding| {
        let after = effect.time.saturating_add(IN_FLIGHT) >= anomaly.start
            && effect.end.saturating_add(EVENT_DELAY) >= anomaly.start;
        let near = effect.may_use(&device) && effect.is_near(anomaly.start, end);
        // No peer can answer an address that is gone, so that outweighs what points at the peer.
        let fits = effect.is_vague() && (near || uses_removed_gid(effect))
            || !effect.explained && lost_its_address(effect);
        after && effect.connection.name != device && fits
    };
    let mut queues = super::on_device(case.model, &device).filter(|life| {
        meaning.name == "CQ_ERR"
            && life.start <= anomaly.end
            && life.end.is_none_or(|end| end >= anomaly.start)
    });
    let small_cq = queues.find_map(|life| {
        let qp = life.subject.get();
        Some(format!(
            " The {} {}.",
            qp.label(),
            qp.attributes.sizes.small_cq()?
        ))
    });
    drop(queues);
    let in_use = anomaly.detail().is_some_and(|InUse(in_use)| *in_use);
    match case.blame(&mut finding, follows) {
        Some(victim) => finding.summary = format!("{what}, and then {victim} failed or stalled."),
        None if kind.name == DEVICE_CHANGED.name && !in_use => {
            finding.summary = format!("{what}, and no connection was seen to suffer.");
            (finding.evidence, finding.next) = Default::default();
            return Some(finding.note());
        }
        None => {}
    }
    finding.summary.extend(small_cq);
    Some(finding)
}

pub fn explain(case: &mut Case, is_own: impl Fn(&Anomaly) -> bool) {
    let mut anomalies = case.open(|anomaly| is_own(anomaly) && anomaly.test == Test::DeviceEvent);
    // A link that goes down takes its GIDs with it, and so does a device that is removed.
    anomalies.sort_by_key(|anomaly| (anomaly.cause != REMOVAL, anomaly.cause != PORT_ERR));
    for anomaly in anomalies {
        let finding = explain_one(case, anomaly);
        case.add(finding);
    }

    let model = case.model;
    for finding in case.problems().filter(|finding| finding.is_vague()) {
        let devices = &finding.connection.devices;
        if let Some(device) = model.host.down.iter().find(|down| devices.contains(*down)) {
            finding
                .evidence
                .push(format!("The link of {device} is down."));
            (finding.points_at, finding.next) = (Place::Fabric, vec![CHECK_LINK.into()]);
        }
    }
}
