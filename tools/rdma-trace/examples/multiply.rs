// SPDX-License-Identifier: GPL-2.0

//! `multiply IN OUT COPIES PACE [PEER]`: a recording for benchmarks, in which all that happens in IN
//! happens COPIES times. Each copy has its own queue pairs, RPC clients and mounts, and its own
//! address in the place of the IPv4 address PEER. Each added event takes PACE microseconds.

use anyhow::{bail, Context, Result};
use rdma_trace_host::sample::{Assembler, Sample};
use serde_json::Value as Json;
use std::fs::File;
use std::net::Ipv4Addr;
use trace_dat::{Copier, Format, Record, Recording, Value};

/// The fields and the keys that hold the number of a queue pair, another id, and a kernel address.
const QPNS: &str = "lqpn rqpn qpn peer_qpn qp_num psns gone";
const IDS: &str = "id client_id xid cq cq_id send_cq recv_cq cm_id";
const POINTERS: &str = "message op";
/// How far apart the numbers of two copies are.
const STEP: u64 = 2048;

struct Replica {
    number: u32,
    peer: Option<Ipv4Addr>,
}

impl Replica {
    /// The peer's address in the original, and in this copy.
    fn addresses(&self) -> Option<[Ipv4Addr; 2]> {
        Some([self.peer?, Ipv4Addr::from_bits((10 << 24) + self.number)])
    }

    fn id(&self, name: &str, value: u64) -> u64 {
        let is_in = |names: &str| names.split(' ').any(|own| own == name);
        let number = u64::from(self.number);
        // QP 0 and QP 1 exist once, and all ones means that there is no value.
        if (is_in(QPNS) && (2..STEP).contains(&value)) || (is_in(IDS) && value < u32::MAX.into()) {
            value + STEP * number
        } else if is_in(POINTERS) {
            value ^ (number << 40)
        } else {
            value
        }
    }

    fn text(&self, name: &str, text: &str) -> String {
        match self.addresses() {
            Some([old, new]) if text == old.to_string() => new.to_string(),
            _ if name == "mount" => format!("{text}{}", self.number),
            _ => text.into(),
        }
    }

    fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        if let Some([old, new]) = self.addresses() {
            if let Some(at) = bytes.windows(4).position(|own| own == old.octets()) {
                bytes[at..][..4].copy_from_slice(&new.octets());
            }
        }
        bytes
    }

    /// None if the event is about nothing that is copied.
    fn event(&self, format: &Format, data: &[u8]) -> Option<Vec<u8>> {
        let (mut event, mut differs) = (format.blank(data), false);
        for field in &format.fields {
            let (old, new) = match field.value(data) {
                Value::Text(text) => {
                    let new = self.text(&field.name, &String::from_utf8_lossy(text));
                    (text.to_vec(), new.into_bytes())
                }
                Value::Bytes(bytes) => (bytes.to_vec(), self.bytes(bytes)),
                _ => {
                    let old = field.unsigned(data);
                    let new = self.id(&field.name, old).to_le_bytes();
                    (old.to_le_bytes().to_vec(), self.bytes(&new))
                }
            };
            differs |= old != new;
            field.put(&mut event, &new);
        }
        // The NFS server follows a request by its thread.
        if format.name.starts_with("svc") || format.system == "nfsd" {
            let thread = self.id("id", format.pid.unsigned(data));
            format.pid.put(&mut event, &thread.to_le_bytes());
            differs = true;
        }
        differs.then_some(event)
    }

    /// `name` is the key under which the value is.
    fn json(&self, name: &str, value: &Json) -> Json {
        match value {
            Json::Number(number) => number
                .as_u64()
                .map_or(value.clone(), |own| self.id(name, own).into()),
            Json::String(text) => self.text(name, text).into(),
            Json::Array(items) => items.iter().map(|item| self.json(name, item)).collect(),
            Json::Object(members) => {
                let member = |(key, own): (&String, _)| (key.clone(), self.json(key, own));
                members.iter().map(member).collect()
            }
            _ => value.clone(),
        }
    }
}

/// Adds to each of the sample's lists what the copies have of their own.
fn multiply(sample: &Sample, replicas: &[Replica]) -> Result<Sample> {
    let mut all = serde_json::to_value(sample)?;
    for (name, value) in all.as_object_mut().into_iter().flatten() {
        if let Some(items) = value.as_array_mut().filter(|_| name != "devices") {
            let originals = items.clone();
            for replica in replicas {
                let copy = |item| Some(replica.json(name, item)).filter(|copy| copy != item);
                items.extend(originals.iter().filter_map(copy));
            }
        }
    }
    let mut sample: Sample = serde_json::from_value(all)?;
    for psns in sample.psns.iter_mut().flat_map(|all| all.values_mut()) {
        let originals = psns.clone();
        for replica in replicas {
            for mut own in originals.iter().copied() {
                own.0 = replica.id("psns", own.0.into()) as u32;
                psns.push(own);
            }
        }
    }
    Ok(sample)
}

fn main() -> Result<()> {
    let [_, input, output, copies, pace, peer @ ..] = &Vec::from_iter(std::env::args())[..] else {
        bail!("usage: multiply IN OUT COPIES PACE [PEER]");
    };
    let peer = peer.first().map(|peer| peer.parse()).transpose()?;
    let replicas = Vec::from_iter((1..copies.parse()?).map(|number| Replica { number, peer }));
    let mut recording = Recording::open(input.as_ref())?;
    let formats = recording.formats.index(|format| Some(format.clone()));
    let (file, all) = (File::create_new(output)?, recording.formats.clone());
    let mut copier = Copier::new(file, &recording, all, "Linux multiplied".into())?;
    let (mut assembler, mut delay, pace) = (Assembler::default(), 0, 1000 * pace.parse::<u64>()?);
    let ending = recording.read(|record| {
        let format = formats.get(record.id()).and_then(Option::as_ref);
        let format = format.context("an event has no format")?;
        let mut add = |delay: u64, event| {
            let time = record.time + delay;
            copier.add(&Record { time, ..record }, event)
        };
        if let Some(text) = format.field("buf").filter(|_| format.name == "print") {
            if let Some(sample) = assembler.add(text.text(record.data)) {
                for text in multiply(&sample, &replicas)?.to_markers() {
                    add(delay, format.marker(&text))?;
                }
            }
            return Ok(());
        }
        add(delay, record.data.to_vec())?;
        for event in replicas
            .iter()
            .map_while(|own| own.event(format, record.data))
        {
            delay += pace;
            add(delay, event)?;
        }
        Ok(())
    })?;
    Ok(copier.finish(&ending, recording.cmdlines.as_bytes())?)
}
