// SPDX-License-Identifier: GPL-2.0

//! Judges adapters and their links with no file of expected values: against what they can do,
//! against their own past, and against their siblings on the same host.

use super::counters::{
    self, BadSignal, LinkFlapping, PacketLoss, PcieErrors, PortPaused, ReceiverOverrun,
};
use crate::catalogue::FindingKind;
use crate::cause::{causes, Cause, Names};
use crate::diagnosis::{statuses::DeviceFailed, Node};
use crate::model::{Anomaly, Connection, Model};
use crate::units::{self, count, number, SECOND};
use rdma_trace_host::counters::{trouble, Limit, Trouble};
use rdma_trace_host::inventory::{Adapter, PcieLink};
use rdma_trace_host::sample::{Device, Port, Span, Totals};
use std::collections::BTreeMap;

/// A link goes down a few times in a boot and in its switch's upgrades. This many more than once
/// a day are flaps.
const FLAPS: u64 = 10;
const DAY: u64 = 24 * 3600 * SECOND;

causes! { here, peer;
    /// A port runs slower than it did, or than all its siblings do, or on one lane of InfiniBand's four.
    ReducedRate = "reduced_rate" at Fabric as BOTTLENECK;
    says "A link that cannot hold its full rate falls back to fewer or slower lanes.";
    cure "Reseat or replace the cable and the transceivers of that port of {here}, and compare \
          its switch port's settings with the others'.";

    /// A PCIe link on an adapter's way to the processor carries less than the adapter's port does, and
    /// is narrower or slower than its two ends allow, or than its siblings'.
    ReducedPcie = "reduced_pcie" at ThisHost as BOTTLENECK;
    says "PCIe limits what the adapter can carry.";
    cure "Reseat the adapter and its riser in {here}, and check the slot's settings in the \
          firmware. lspci -vv shows each link's LnkCap and LnkSta.";

    /// A port is down while its siblings are up, and it has had a cable or is the only one. Or one
    /// interface of a port's bond is down.
    RailDown = "rail_down" at Fabric as LINK_DOWN;
    says "Jobs that use it fail, or have one link less.";
    cure "Check its cable and its switch port, and on InfiniBand the subnet manager. If it is \
          unused on purpose, give --exclude-device.";

    /// One of InfiniBand's port counters has reached its largest value, at which it stays.
    CounterSaturated = "counter_saturated" at Unknown as HARMLESS;
    says "A saturated counter shows nothing more until it is cleared, as with perfquery -R.";
    cure "Clear the port's counters with perfquery -R, and see whether it rises again.";
}

pub static ADAPTER_DEGRADED: FindingKind = FindingKind::new(
    "adapter_degraded",
    "An adapter's link or its PCIe link is slower than it should be, or one of several like ports is down.",
)
.needing_hardware();
pub static ADAPTER_FAILED: FindingKind = FindingKind::new(
    "adapter_failed",
    "An adapter's firmware or its PCIe link reported an error that was not corrected.",
)
.needing_hardware();
pub static COUNTER_SATURATED: FindingKind = FindingKind::new(
    "counter_saturated",
    "Always a note: a port's counter stands at its largest value, and shows nothing more.",
)
.needing_hardware();

/// Something about an adapter that is not as it should be.
#[derive(Clone)]
pub struct Defect {
    pub device: String,
    /// What was examined, in a word.
    pub check: &'static str,
    /// Otherwise it may be so by design, or do no harm.
    pub is_fault: bool,
    /// A sentence.
    pub symptom: String,
    cause: Cause,
}

impl Defect {
    fn new(
        device: &Device,
        check: &'static str,
        is_fault: bool,
        symptom: String,
        cause: impl Into<Cause>,
    ) -> Self {
        Self {
            device: device.name.clone(),
            check,
            is_fault,
            symptom,
            cause: cause.into(),
        }
    }

    pub fn cure(&self) -> String {
        let [_, cure] = self.cause.words(Names::UNNAMED);
        cure
    }
}

/// A port of a physical adapter.
#[derive(Clone, Copy)]
struct Rail<'a> {
    device: &'a Device,
    adapter: &'a Adapter,
    port: &'a Port,
}

impl Rail<'_> {
    fn name(&self) -> String {
        format!("{} port {}", self.device.name, self.port.number)
    }

    fn is_up(&self) -> bool {
        self.port.state == "ACTIVE"
    }

    /// Whether the other is another port of the same model and kind.
    fn is_sibling(&self, other: &Self) -> bool {
        let kind = |own: &Self| {
            (
                own.adapter.model.clone(),
                own.port.link.layer.clone(),
                own.port.link.interfaces.len() > 1,
            )
        };
        !std::ptr::eq(self.port, other.port) && kind(self) == kind(other)
    }

    /// The functions of one card differ only in the last digit of their addresses.
    fn shares_card(&self, other: &Self) -> bool {
        let cards =
            [self, other].map(|own| own.adapter.address.rsplit_once('.').map(|(card, _)| card));
        self.device.index == other.device.index || cards[0].is_some() && cards[0] == cards[1]
    }

    fn bottleneck(&self) -> Option<&PcieLink> {
        self.adapter
            .pcie
            .iter()
            .min_by_key(|link| link.present.mbps())
    }

    fn defect(
        &self,
        check: &'static str,
        is_fault: bool,
        symptom: String,
        cause: impl Into<Cause>,
    ) -> Option<Defect> {
        Some(Defect::new(self.device, check, is_fault, symptom, cause))
    }

    /// `up` are its siblings that are up.
    fn rail(&self, up: &[Self], down: usize) -> Option<Defect> {
        let link = &self.port.link;
        if self.is_up() {
            let dead = link
                .interfaces
                .iter()
                .find(|own| !own.is_up)
                .filter(|_| link.interfaces.iter().any(|own| own.is_up))?;
            let symptom = format!(
                "{}, a member of the bond under {}, is down.",
                dead.name,
                self.name()
            );
            return self.defect("bond", true, symptom, RailDown);
        }
        // The second port of a card often has no cable.
        let is_odd = down == 0 && up.len() >= 3 && !up.iter().any(|other| self.shares_card(other));
        let others = count(up.len() as u64, "like port");
        let symptom = format!(
            "{} is {}, beside {others} in use.",
            self.name(),
            self.port.state
        );
        self.defect("rail", true, symptom, RailDown)
            .filter(|_| !up.is_empty() && link.has_received || is_odd)
    }

    /// `best` is the highest rate that it has been seen to have.
    fn rate(&self, up: &[Self], best: u64) -> Option<Defect> {
        let link = Some(&self.port.link).filter(|link| link.mbps > 0)?;
        let faster = Vec::from_iter(up.iter().filter(|other| other.port.link.mbps > link.mbps));
        let is_alone =
            faster.len() >= 2 && up.iter().all(|other| other.port.link.mbps != link.mbps);
        let (is_fault, comparison) = match faster
            .iter()
            .map(|other| &other.port.link)
            .max_by_key(|link| link.mbps)
        {
            _ if link.interfaces.iter().any(|own| !own.is_up) => return None,
            _ if link.mbps < best => (true, format!("where it had {} Gb/s", best as f64 / 1000.0)),
            Some(usual) => (
                is_alone,
                format!(
                    "beside {} at up to {}",
                    count(faster.len() as u64, "like port"),
                    usual.rate()
                ),
            ),
            None => (false, String::new()),
        };
        let is_one_lane = link.layer == "InfiniBand" && link.lanes == 1;
        let comparison = Some(comparison)
            .filter(|own| !own.is_empty())
            .or(is_one_lane.then(|| "on a single lane".into()))?;
        self.defect(
            "rate",
            is_fault || is_one_lane,
            format!("{} runs at {}, {comparison}.", self.name(), link.rate()),
            ReducedRate,
        )
    }

    fn pcie(&self, up: &[Self]) -> Option<Defect> {
        let narrowest = self.bottleneck()?;
        let degraded = self
            .adapter
            .pcie
            .iter()
            .filter(|link| link.present.mbps() < link.possible.mbps());
        let degraded = degraded.min_by_key(|link| link.present.mbps());
        let others = Vec::from_iter(
            up.iter()
                .filter(|other| !self.shares_card(other))
                .filter_map(Rail::bottleneck),
        );
        let is_alone = others.len() >= 2
            && others
                .iter()
                .all(|other| other.present.mbps() > narrowest.present.mbps());
        let limits = |link: &PcieLink| link.present.mbps() < self.port.link.mbps;
        let (link, is_fault, comparison) = match degraded {
            Some(link) => (
                link,
                limits(link),
                format!("though both ends can do {}", link.possible),
            ),
            None if is_alone => (
                narrowest,
                limits(narrowest),
                format!("where its siblings have {}", others[0].present),
            ),
            None if limits(narrowest) => {
                (narrowest, false, "which is all that its slot can do".into())
            }
            None => return None,
        };
        let symptom = format!(
            "The PCIe link at {} of {} runs at {}, {comparison}. It carries {} Gb/s, and the port {}.",
            link.address, self.device.name, link.present, link.present.mbps() / 1000, self.port.link.rate()
        );
        self.defect("PCIe", is_fault, symptom, ReducedPcie)
    }

    fn firmware(&self) -> Option<Defect> {
        let symptom = format!(
            "devlink says that the firmware of {} is in an error state.",
            self.device.name
        );
        self.defect("firmware", true, symptom, DeviceFailed)
            .filter(|_| self.adapter.is_healthy == Some(false))
    }
}

/// What is amiss with the adapters as they are now. `best_rates` keeps the highest rate of each
/// port, by its device's index and its number.
pub fn defects(devices: &[Device], best_rates: &mut BTreeMap<(u32, u32), u64>) -> Vec<Defect> {
    let rails = devices.iter().flat_map(|device| {
        let adapter = device
            .adapter
            .iter()
            .filter(|own| !own.is_software && !own.is_virtual);
        adapter.flat_map(move |adapter| {
            device.ports.iter().map(move |port| Rail {
                device,
                adapter,
                port,
            })
        })
    });
    let (rails, before, mut all) = (
        Vec::from_iter(rails),
        std::mem::take(best_rates),
        Vec::new(),
    );
    for rail in &rails {
        let (up, down): (Vec<Rail>, Vec<Rail>) = rails
            .iter()
            .filter(|other| rail.is_sibling(other))
            .partition(|other| other.is_up());
        let key = (rail.device.index, rail.port.number);
        let best = before.get(&key).copied().unwrap_or(0);
        best_rates.insert(key, best.max(rail.port.link.mbps));
        all.extend(
            [
                rail.rail(&up, down.len()),
                rail.rate(&up, best),
                rail.pcie(&up),
                rail.firmware(),
            ]
            .into_iter()
            .flatten(),
        );
    }
    // The ports of one device have its PCIe link and its firmware in common.
    all.sort_by_key(|own| (own.device.clone(), own.check, !own.is_fault));
    all.dedup_by_key(|own| (own.device.clone(), own.check));
    all
}

pub(super) fn explain((anomaly, defect): (&Anomaly, &Defect)) -> Node {
    let kind = if defect.cause.is(DeviceFailed::REASON) {
        &ADAPTER_FAILED
    } else {
        &ADAPTER_DEGRADED
    };
    Node {
        code: None,
        ..Node::new(kind, anomaly, defect.symptom.clone(), defect.cause.clone()).warning()
    }
}

fn saturation(device: &Device) -> Option<Defect> {
    let names = device
        .ports
        .iter()
        .flat_map(|port| &port.link.saturated)
        .cloned();
    let symptom = format!(
        "{} has saturated counters: {}.",
        device.name,
        Some(units::list(names)).filter(|all| !all.is_empty())?
    );
    Some(Defect::new(
        device,
        "counters",
        false,
        symptom,
        CounterSaturated,
    ))
}

pub(super) fn saturation_notes(model: &Model) -> impl Iterator<Item = Node> + '_ {
    let note = |own: Defect| {
        let code = Some(own.symptom.replacen(&own.device, "", 1));
        Node {
            code,
            ..Node::about(
                &COUNTER_SATURATED,
                &Connection::device(&own.device),
                (model.start, model.now),
                own.symptom,
                own.cause,
            )
        }
    };
    model.host.devices.iter().filter_map(saturation).map(note)
}

/// A counter that has counted more since the boot than a healthy port's does.
pub struct Excess<'a> {
    counter: &'a str,
    trouble: Trouble,
    /// Its name and its value.
    pub words: String,
}

/// `uptime` is in nanoseconds.
pub fn excesses(totals: &Totals, uptime: u64) -> impl Iterator<Item = Excess<'_>> {
    // The port's counter of packets is missing, or has 32 bits and is saturated.
    let is_hidden = [0, u32::MAX.into()].contains(&totals.packets[1]);
    let (span, packets) = match is_hidden {
        true => (Span::assumed(uptime), [0; 2]),
        false => (
            Span {
                ns: uptime,
                packets: totals.packets,
            },
            totals.packets,
        ),
    };
    totals.counters.iter().filter_map(move |(counter, &total)| {
        let trouble = trouble(counter)?;
        let is_normal = match trouble.limit() {
            _ if trouble == Trouble::Flap => total < FLAPS + uptime / DAY,
            _ if trouble == Trouble::Timeout => Trouble::Loss.is_small_share(total, span),
            // Training a link damages some symbols too.
            Limit::Rate { per_hour, burst } => {
                total as f64 <= 10.0 * burst + per_hour * uptime as f64 / (3600 * SECOND) as f64
            }
            _ if matches!(trouble, Trouble::PeerNotReady | Trouble::NotReady) => {
                Trouble::Resent.is_small_share(total, span)
            }
            _ => trouble == Trouble::Congestion || trouble.is_small_share(total, span),
        };
        let share = counters::share(trouble, total, trouble.among(packets));
        let words = format!(
            "{counter} {}{}",
            number(total),
            share.map_or(String::new(), |share| format!(" ({share})"))
        );
        (!is_normal).then_some(Excess {
            counter,
            trouble,
            words,
        })
    })
}

/// What an adapter's counters say of the time since the boot.
pub fn history(device: &Device, totals: &Totals, uptime: u64) -> Vec<Defect> {
    let is_saturated = |counter: &str| {
        device
            .ports
            .iter()
            .any(|port| port.link.saturated.contains(counter))
    };
    // However long ago the boot was, such a counter may have stopped on its first day.
    let hopeless = excesses(totals, 0).filter(|own| {
        is_saturated(own.counter)
            && matches!(
                own.trouble,
                Trouble::Flap | Trouble::Signal | Trouble::Retraining
            )
    });
    let all = BTreeMap::from_iter(
        excesses(totals, uptime)
            .chain(hopeless)
            .map(|own| (own.counter, own)),
    );
    let defect = |own: Excess| {
        let (check, is_fault, cause): (_, _, Cause) = match own.trouble {
            Trouble::Flap => ("flaps", true, LinkFlapping.into()),
            Trouble::Signal | Trouble::Retraining => ("signal", true, BadSignal.into()),
            Trouble::Bus => ("PCIe", true, PcieErrors.into()),
            // An unsupported request is not fatal, and a boot often makes one.
            Trouble::Fatal => (
                "errors",
                own.counter == "aer_dev_fatal",
                DeviceFailed.into(),
            ),
            Trouble::Loss | Trouble::Resent => ("loss", false, PacketLoss.into()),
            Trouble::Paused | Trouble::NoCredit => ("pause", false, PortPaused.into()),
            Trouble::Pausing | Trouble::Overrun | Trouble::Overflow => {
                ("overruns", false, ReceiverOverrun.into())
            }
            _ => return None,
        };
        let more = if is_saturated(own.counter) {
            ", where it is saturated"
        } else {
            ""
        };
        let symptom = format!(
            "{} has counted {}{more}, in {} since the boot.",
            device.name,
            own.words,
            units::duration(uptime)
        );
        Some(Defect::new(device, check, is_fault, symptom, cause))
    };
    all.into_values()
        .filter_map(defect)
        .chain(saturation(device))
        .collect()
}
