// SPDX-License-Identifier: GPL-2.0

//! `relabel WAITING CULPRIT DIR HOSTS QPS`: a cluster's recordings for benchmarks, made from two of
//! a real job that hangs or is slow. The host in the middle gets the second, and all others the first. Each has
//! QPS copies of one real queue pair, which are connected to the hosts around it. FILE@DEVICE takes one of that device.

use anyhow::{bail, Context, Result};
use rdma_trace_host::sample::{Assembler, Psns, QueuePair, Sample};
use serde_json::Value;
use std::fs::File;
use std::net::Ipv6Addr;
use trace_dat::{Format, Header, Layout, Recording, Writer};

/// The first number that a copy gets.
const FIRST: u32 = 100;

enum Item {
    Sample(Box<Sample>),
    /// An event that gives the address of the queue pair that is copied.
    Query(Vec<u8>),
}

struct Real {
    recording: Recording,
    items: Vec<(u64, Item)>,
    qp: QueuePair,
    /// The sum of its sequence numbers in the first sample.
    first_psns: u32,
    marker: Format,
    query: Format,
}

impl Real {
    fn read(source: &str) -> Result<Self> {
        let (path, device) = source.split_once('@').unwrap_or((source, ""));
        let mut recording = Recording::open(path.as_ref())?;
        let format = |name: &str| {
            recording
                .formats
                .iter()
                .find(|format| format.name == name)
                .cloned()
        };
        let (marker, query) = format("print")
            .zip(format("qp_query"))
            .context("it has no samples or queries")?;
        let (text, lqpn) = marker
            .field("buf")
            .zip(query.field("lqpn"))
            .context("a field is missing")?;
        let (mut assembler, mut items) = (Assembler::default(), Vec::new());
        recording.read(|record| {
            if record.id() == usize::from(marker.id) {
                items.extend(
                    assembler
                        .add(text.text(record.data))
                        .map(|sample| (record.time, Item::Sample(sample.into()))),
                );
            } else if record.id() == usize::from(query.id) {
                items.push((record.time, Item::Query(record.data.into())));
            }
            Ok(())
        })?;
        let connected = |(_, item): &(u64, Item)| match item {
            Item::Sample(sample) => sample
                .qps
                .iter()
                .filter(|qp| qp.device.starts_with(device))
                .find(|qp| qp.pid.is_some() && qp.peer_qpn.is_some())
                .cloned(),
            Item::Query(_) => None,
        };
        let qp = items
            .iter()
            .find_map(connected)
            .context("it has no connected QP")?;
        let first_psns = items.iter().find_map(|(_, item)| match item {
            Item::Sample(sample) => {
                let mut all = sample.psns.as_ref()?.get(&qp.device)?.iter();
                all.find(|own| own.0 == qp.qpn).map(|own| own.1 + own.2)
            }
            Item::Query(_) => None,
        });
        let mut has_query = false;
        // One query is kept for each sample: the others are of other QPs, or other hosts' samplers.
        items.retain(|(_, item)| match item {
            Item::Sample(_) => {
                has_query = false;
                true
            }
            Item::Query(data) => {
                let is_own = lqpn.unsigned(data) == u64::from(qp.qpn)
                    && query
                        .field("dev_name")
                        .is_some_and(|name| name.text(data) == qp.device.as_bytes());
                is_own && !std::mem::replace(&mut has_query, true)
            }
        });
        Ok(Self {
            recording,
            items,
            qp,
            first_psns: first_psns.unwrap_or(0),
            marker,
            query,
        })
    }
}

struct Host {
    number: u32,
    of: u32,
    qps: u32,
}

fn address(host: u32) -> Ipv6Addr {
    Ipv6Addr::from_bits((0x2001_0db8 << 96) + u128::from(host) + 1)
}

impl Host {
    /// The number of each queue pair, that of its peer, and the peer's host.
    fn links(&self) -> impl Iterator<Item = (u32, u32, u32)> + '_ {
        (0..self.qps).map(|index| {
            let step = 1 + index / 2 % (self.of - 1);
            let peer = self.number + if index % 2 == 0 { step } else { self.of - step };
            (FIRST + index, FIRST + (index ^ 1), peer % self.of)
        })
    }

    fn sample(&self, real: &Real, sample: &Sample) -> Sample {
        let mut sample = sample.clone();
        let copy = |(qpn, peer, _)| QueuePair {
            qpn,
            peer_qpn: Some(peer),
            local: None,
            peer: None,
            ..real.qp.clone()
        };
        if sample.all_qps {
            sample.qps = self.links().map(copy).collect();
        }
        for psns in sample.psns.iter_mut().flat_map(|all| all.values_mut()) {
            let own = psns.iter().find(|psns| psns.0 == real.qp.qpn).copied();
            // Both ends of a copy have moved as far as the real one has in either direction.
            let moved = own.map(|own| (own.1 + own.2).wrapping_sub(real.first_psns) & 0xff_ffff);
            let copies = moved
                .into_iter()
                .flat_map(|moved| self.links().map(move |link| Psns(link.0, moved, moved)));
            *psns = copies.collect();
        }
        // The lab's hosts share a kernel, so a recording may have the other ranks too.
        let is_own = |device: &String| *device == real.qp.device;
        sample.carried.retain(|device, _| is_own(device));
        sample
            .users
            .iter_mut()
            .for_each(|all| all.retain(|user| is_own(&user.0)));
        sample
            .devices
            .iter_mut()
            .for_each(|all| all.retain(|device| is_own(&device.name)));
        let mut owners = sample.parts.get_mut("owners").and_then(Value::as_array_mut);
        owners
            .iter_mut()
            .for_each(|all| all.retain(|own| own["pid"].as_u64() == real.qp.pid.map(u64::from)));
        for rank in owners
            .into_iter()
            .flatten()
            .filter_map(|own| own.get_mut("rank"))
        {
            *rank = self.number.into();
        }
        for port in sample
            .devices
            .iter_mut()
            .flatten()
            .flat_map(|device| &mut device.ports)
        {
            port.gids = [(1, address(self.number).to_string())].into();
        }
        sample
    }

    fn query(&self, real: &Real, data: &[u8]) -> Vec<Vec<u8>> {
        let copy = |(qpn, _, peer): (u32, u32, u32)| {
            let mut data = data.to_vec();
            for (name, value) in [
                ("lqpn", &qpn.to_le_bytes()[..]),
                ("dgid", &address(peer).octets()),
            ] {
                let offset = real.query.field(name).map_or(0, |field| field.offset);
                data[offset..][..value.len()].copy_from_slice(value);
            }
            data
        };
        self.links().map(copy).collect()
    }

    fn write(&self, real: &Real, directory: &str) -> Result<()> {
        let (name, recording) = (format!("node{:04}", self.number), &real.recording);
        let header = Header {
            header_page: &recording.header_page,
            header_event: &recording.header_event,
            formats: &recording.formats,
            cpus: 1,
            uname: &format!("Linux {name}"),
            wall_offset: recording.wall_offset,
        };
        let layout = Layout::parse(header.header_page)?;
        let mut writer = Writer::new(
            File::create_new(format!("{directory}/{name}.dat"))?,
            &header,
        )?;
        for (time, item) in &real.items {
            let events = match item {
                Item::Query(data) => self.query(real, data),
                Item::Sample(sample) => self
                    .sample(real, sample)
                    .to_markers()
                    .iter()
                    .map(|text| real.marker.marker(text))
                    .collect(),
            };
            for mut page in layout.pack(*time, events) {
                writer.append(0, &mut page)?;
            }
        }
        writer.finish(b"")?;
        Ok(())
    }
}

fn main() -> Result<()> {
    let [_, waiting, culprit, directory, hosts, qps] = &std::env::args().collect::<Vec<_>>()[..]
    else {
        bail!("usage: relabel WAITING CULPRIT DIR HOSTS QPS");
    };
    let (real, of, qps) = (
        [Real::read(waiting)?, Real::read(culprit)?],
        hosts.parse()?,
        qps.parse()?,
    );
    (0..of).try_for_each(|number| {
        Host { number, of, qps }.write(&real[usize::from(number == of / 2)], directory)
    })
}
