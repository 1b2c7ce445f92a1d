// SPDX-License-Identifier: GPL-2.0

//! The devices and their queue pairs, as `rdma resource show` reads them.

use crate::devices;
use crate::files::read_text;
use crate::kernel::{Batch, Dump, Listed};
use crate::namespaces;
use crate::sample::{Psns, QueuePair};
use crate::sys::{self, uapi::*, Plain};
use libc::{nlattr, nlmsghdr};
use rustix::net::{netlink, AddressFamily, SocketType};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

/// `enum ib_qp_state`.
const STATES: [&str; 7] = ["RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"];

/// `RDMA_NLDEV_ATTR_DRIVER_DETAILS`, which headers before Linux 6.10 lack and its kernels ignore.
/// Without it a dump leaves out the QPs of a driver's own types, such as SRD and DCI.
const DRIVER_DETAILS: u32 = 97;

/// The name of a value of `enum ib_qp_type`.
pub fn qp_type(number: u8) -> &'static str {
    match number {
        0 => "SMI",
        1 => "GSI",
        2 => "RC",
        3 => "UC",
        4 => "UD",
        8 => "RAW_PACKET",
        9 => "XRC_INI",
        10 => "XRC_TGT",
        0xff => "DRIVER",
        _ => "UNKNOWN",
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Attributes<'a>(pub &'a [u8]);

impl<'a> Iterator for Attributes<'a> {
    type Item = (u32, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let header = nlattr::read(self.0)?;
        let length = usize::from(header.nla_len);
        let value = self.0.get(size_of::<nlattr>()..length)?;
        self.0 = self.0.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some((
            (i32::from(header.nla_type) & libc::NLA_TYPE_MASK) as u32,
            value,
        ))
    }
}

impl<'a> Attributes<'a> {
    pub fn get(mut self, wanted: u32) -> Option<&'a [u8]> {
        self.find(|(kind, _)| *kind == wanted)
            .map(|(_, value)| value)
    }

    pub fn number(self, kind: u32) -> Option<u32> {
        Some(u32::from_ne_bytes(self.get(kind)?.try_into().ok()?))
    }

    fn byte(self, kind: u32) -> Option<u8> {
        self.get(kind)?.first().copied()
    }

    pub fn text(self, kind: u32) -> Option<String> {
        let text = String::from_utf8_lossy(self.get(kind)?);
        Some(text.trim_end_matches('\0').into())
    }

    fn address(self, kind: u32) -> Option<String> {
        let address = sys::socket_address(self.get(kind)?)?;
        Some(address.ip().to_canonical().to_string())
    }

    fn entries(self, table: u32) -> impl Iterator<Item = Self> {
        Self(self.get(table).unwrap_or_default()).map(|(_, entry)| Self(entry))
    }
}

pub(crate) fn attribute(kind: u32, value: &[u8]) -> Vec<u8> {
    let length = size_of::<nlattr>() + value.len();
    let header = [length as u16, kind as u16].map(u16::to_ne_bytes);
    let mut bytes = [header.as_flattened(), value].concat();
    bytes.resize(length.next_multiple_of(4), 0);
    bytes
}

/// The type and the body of each message in what one read has given.
pub(crate) fn messages(mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let header = nlmsghdr::read(rest)?;
        let length = header.nlmsg_len as usize;
        let body = rest.get(size_of::<nlmsghdr>()..length)?;
        rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some((header.nlmsg_type, body))
    })
}

fn request(socket: &File, command: u32, flags: i32, body: Vec<u8>) -> io::Result<()> {
    // RDMA_NL_GET_TYPE()
    send(
        socket,
        ((RDMA_NL_NLDEV << 10) + command) as u16,
        flags,
        body,
    )
}

pub(crate) fn send(mut socket: &File, kind: u16, flags: i32, body: Vec<u8>) -> io::Result<()> {
    let length = (size_of::<nlmsghdr>() + body.len()) as u32;
    let flags = (libc::NLM_F_REQUEST | flags) as u16;
    let mut request = length.to_ne_bytes().to_vec();
    request.extend([kind, flags].map(u16::to_ne_bytes).concat());
    request.resize(size_of::<nlmsghdr>(), 0);
    socket.write_all(&[request, body].concat())
}

/// The attributes of a request about the device with this index.
fn naming(index: u32) -> Vec<u8> {
    [
        attribute(RDMA_NLDEV_ATTR_DEV_INDEX, &index.to_ne_bytes()),
        attribute(DRIVER_DETAILS, &[1]),
    ]
    .concat()
}

/// Asks for a dump, of one device's if one is given.
fn ask(socket: &File, command: u32, device: Option<u32>) -> io::Result<()> {
    request(
        socket,
        command,
        libc::NLM_F_DUMP,
        device.map(naming).unwrap_or_default(),
    )
}

/// Adds the bodies of a dump's replies to `replies` until there are `enough`, and returns whether
/// the dump has ended. The kernel makes each reply only when the one before it is read.
pub(crate) fn receive(
    mut socket: &File,
    replies: &mut Vec<Vec<u8>>,
    mut enough: impl FnMut(&[u8]) -> bool,
) -> io::Result<bool> {
    let (mut buffer, mut has_enough) = (vec![0; 32 << 10], false);
    while !has_enough {
        let received = match socket.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        messages(&buffer[..received])
            .next()
            .ok_or(io::ErrorKind::InvalidData)?;
        for (kind, body) in messages(&buffer[..received]) {
            if matches!(kind.into(), libc::NLMSG_DONE | libc::NLMSG_ERROR) {
                return match body.first_chunk().map(|code| i32::from_ne_bytes(*code)) {
                    Some(code @ ..0) => Err(io::Error::from_raw_os_error(code.saturating_neg())),
                    _ => Ok(true),
                };
            }
            has_enough |= enough(body);
            replies.push(body.to_vec());
        }
    }
    Ok(false)
}

fn dump(socket: &File, command: u32, device: Option<u32>) -> io::Result<Vec<Vec<u8>>> {
    let mut replies = Vec::new();
    ask(socket, command, device)?;
    receive(socket, &mut replies, |_| false)?;
    Ok(replies)
}

/// A queue pair, and its sequence numbers if it is connected.
pub type Reading = (QueuePair, Option<Psns>);

/// Joins the replies about one device's queue pairs to those about its connection manager IDs.
pub fn parse(device: &str, qps: &[Vec<u8>], ids: &[Vec<u8>]) -> Vec<Reading> {
    fn entries(replies: &[Vec<u8>], table: u32) -> impl Iterator<Item = (u32, Attributes<'_>)> {
        let entries = replies
            .iter()
            .flat_map(move |r| Attributes(r).entries(table));
        entries.filter_map(|entry| Some((entry.number(RDMA_NLDEV_ATTR_RES_LQPN)?, entry)))
    }
    let ids: BTreeMap<_, _> = entries(ids, RDMA_NLDEV_ATTR_RES_CM_ID).collect();
    // One whose thread has ended has no owner, but may share its protection domain with one that has.
    let domain = |qp: Attributes| qp.number(RDMA_NLDEV_ATTR_RES_PDN);
    let thread = |qp: Attributes| qp.number(RDMA_NLDEV_ATTR_RES_PID);
    let owned =
        entries(qps, RDMA_NLDEV_ATTR_RES_QP).filter_map(|(_, qp)| domain(qp).zip(thread(qp)));
    let owners: BTreeMap<_, _> = owned.collect();
    let describe = |(qpn, qp): (u32, Attributes)| {
        // A QP that was made through the connection manager is in the name of rdma_cm.
        let maker = ids.get(&qpn).unwrap_or(&qp);
        let address = |kind| ids.get(&qpn)?.address(kind);
        let qp_type = qp.byte(RDMA_NLDEV_ATTR_RES_TYPE).map(qp_type);
        let state = qp.byte(RDMA_NLDEV_ATTR_RES_STATE);
        let state = state.and_then(|state| STATES.get(usize::from(state)));
        let psn = |kind| qp.number(kind).unwrap_or(0);
        let psns = Psns(
            qpn,
            psn(RDMA_NLDEV_ATTR_RES_SQ_PSN),
            psn(RDMA_NLDEV_ATTR_RES_RQ_PSN),
        );
        let is_ready = qpn > 1 && !matches!(state, None | Some(&("RESET" | "INIT")));
        let described = QueuePair {
            device: device.into(),
            qpn,
            qp_type: qp_type.unwrap_or_default().into(),
            peer_qpn: qp.number(RDMA_NLDEV_ATTR_RES_RQPN).filter(|&qpn| qpn != 0),
            state: state.copied().unwrap_or_default().into(),
            owner: maker
                .text(RDMA_NLDEV_ATTR_RES_KERN_NAME)
                .unwrap_or_default(),
            pid: thread(qp).or_else(|| owners.get(&domain(qp)?).copied()),
            local: address(RDMA_NLDEV_ATTR_RES_SRC_ADDR),
            peer: address(RDMA_NLDEV_ATTR_RES_DST_ADDR),
        };
        (described, is_ready.then_some(psns))
    };
    entries(qps, RDMA_NLDEV_ATTR_RES_QP).map(describe).collect()
}

fn socket() -> io::Result<File> {
    sys::socket(AddressFamily::NETLINK, SocketType::RAW, Some(netlink::RDMA))
}

/// A socket in this network namespace, or in another.
fn connect(namespace: Option<&Path>) -> io::Result<File> {
    namespace.map_or_else(socket, |path| namespaces::within(path, socket))
}

/// How many rules choose among the IPv4 routing tables.
pub(crate) fn count_rules() -> io::Result<usize> {
    let (socket, mut rules) = (
        sys::socket(AddressFamily::NETLINK, SocketType::RAW, None)?,
        Vec::new(),
    );
    send(
        &socket,
        libc::RTM_GETRULE,
        libc::NLM_F_DUMP,
        vec![libc::AF_INET as u8, 0, 0, 0],
    )?;
    receive(&socket, &mut rules, |_| false)?;
    Ok(rules.len())
}

/// The devices of this network namespace, or of another, with those that are to be left alone.
pub(crate) fn devices(namespace: Option<&Path>) -> io::Result<Vec<Listed>> {
    // Making the socket would load the RDMA core.
    if namespace.is_none() && devices::all_names().is_empty() {
        return Ok(Vec::new());
    }
    let listed = |reply: &Vec<u8>| {
        Some(Listed {
            index: Attributes(reply).number(RDMA_NLDEV_ATTR_DEV_INDEX)?,
            name: Attributes(reply).text(RDMA_NLDEV_ATTR_DEV_NAME)?,
            namespace: namespace.map(Into::into),
        })
    };
    let replies = dump(&connect(namespace)?, RDMA_NLDEV_CMD_GET, None)?;
    Ok(replies.iter().filter_map(listed).collect())
}

/// Those of this namespace that are not to be left alone.
fn wanted_devices() -> io::Result<impl Iterator<Item = Listed>> {
    Ok(devices(None)?
        .into_iter()
        .filter(|own| !devices::is_excluded(&own.name)))
}

/// One queue pair as it is now, or None if there is no such one. Of one that has not been given a
/// port yet, the kernel tells only that it exists.
pub fn queue_pair(device: &str, qpn: u32) -> io::Result<Option<QueuePair>> {
    let mut all = wanted_devices()?.peekable();
    all.peek().ok_or(io::ErrorKind::NotFound)?;
    let Some(Listed { index, .. }) = all.find(|own| own.name == device) else {
        return Ok(None);
    };
    let socket = socket()?;
    let mut found = QueuePair {
        device: device.into(),
        qpn,
        ..QueuePair::default()
    };
    for port in 1..=u8::MAX.into() {
        let body = [
            (RDMA_NLDEV_ATTR_DEV_INDEX, index),
            (RDMA_NLDEV_ATTR_PORT_INDEX, port),
            (RDMA_NLDEV_ATTR_RES_LQPN, qpn),
        ];
        let body = body.map(|(kind, value)| attribute(kind, &value.to_ne_bytes()));
        request(&socket, RDMA_NLDEV_CMD_RES_QP_GET, 0, body.concat())?;
        let mut replies = Vec::new();
        match receive(&socket, &mut replies, |_| true).map_err(|error| (error.kind(), error)) {
            Ok(_) => {
                let entry = attribute(RDMA_NLDEV_ATTR_RES_QP_ENTRY, &replies.concat());
                let mut read = parse(device, &[attribute(RDMA_NLDEV_ATTR_RES_QP, &entry)], &[]);
                name_owners(&mut read);
                found = read.pop().map_or(found, |(qp, _)| qp);
                break;
            }
            // It is not on this port.
            Err((io::ErrorKind::WouldBlock, _)) => {}
            // There are no more ports.
            Err((io::ErrorKind::InvalidInput, _)) => break,
            Err((io::ErrorKind::NotFound, _)) => return Ok(None),
            Err((_, error)) => return Err(error),
        }
    }
    Ok(Some(found))
}

/// How many resources of a kind, such as `qp` or `ctx`, a device has. It asks no firmware.
pub(crate) fn count_on(device: &Listed, kind: &str) -> io::Result<u64> {
    let (socket, mut replies) = (connect(device.namespace.as_deref())?, Vec::new());
    request(&socket, RDMA_NLDEV_CMD_RES_GET, 0, naming(device.index))?;
    receive(&socket, &mut replies, |_| true)?;
    let mut entries = replies
        .iter()
        .flat_map(|reply| Attributes(reply).entries(RDMA_NLDEV_ATTR_RES_SUMMARY));
    let count = |entry: Attributes| {
        let name = entry.text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME)?;
        let count = entry.get(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR)?;
        (name == kind).then_some(u64::from_ne_bytes(count.try_into().ok()?))
    };
    Ok(entries.find_map(count).unwrap_or(0))
}

/// The same of all devices. One may have been removed since it was listed.
pub fn count(kind: &str) -> io::Result<u64> {
    Ok(wanted_devices()?
        .filter_map(|device| count_on(&device, kind).ok())
        .sum())
}

/// The threads whose protection domains on a device are in use. It asks no firmware.
pub(crate) fn users(device: &Listed) -> io::Result<BTreeSet<u32>> {
    let socket = connect(device.namespace.as_deref())?;
    let replies = dump(&socket, RDMA_NLDEV_CMD_RES_PD_GET, Some(device.index))?;
    let domains = replies
        .iter()
        .flat_map(|reply| Attributes(reply).entries(RDMA_NLDEV_ATTR_RES_PD));
    let used = domains.filter(|own| {
        own.get(RDMA_NLDEV_ATTR_RES_USECNT)
            .is_some_and(|count| count != [0; 8])
    });
    Ok(used
        .filter_map(|own| own.number(RDMA_NLDEV_ATTR_RES_PID))
        .collect())
}

/// One pass over a device's queue pairs.
pub(crate) struct QpDump {
    socket: File,
    device: Listed,
    /// The replies about its connection manager IDs, once the first queue pairs have been read.
    ids: Option<Vec<Vec<u8>>>,
}

impl QpDump {
    pub fn start(device: &Listed) -> io::Result<Self> {
        let socket = connect(device.namespace.as_deref())?;
        ask(&socket, RDMA_NLDEV_CMD_RES_QP_GET, Some(device.index))?;
        Ok(Self {
            socket,
            device: device.clone(),
            ids: None,
        })
    }
}

impl Dump for QpDump {
    fn read(&mut self, enough: &mut dyn FnMut(usize) -> bool) -> io::Result<Batch> {
        let (mut replies, mut count, device) = (Vec::new(), 0, &self.device);
        let is_last = receive(&self.socket, &mut replies, |reply| {
            count += Attributes(reply).entries(RDMA_NLDEV_ATTR_RES_QP).count();
            enough(count)
        })?;
        let ids = match &mut self.ids {
            Some(ids) => ids,
            none => {
                let socket = connect(device.namespace.as_deref())?;
                none.insert(dump(
                    &socket,
                    RDMA_NLDEV_CMD_RES_CM_ID_GET,
                    Some(device.index),
                )?)
            }
        };
        let mut qps = parse(&device.name, &replies, ids);
        name_owners(&mut qps);
        Ok(Batch {
            qps,
            is_last,
            may_have_skipped: replies.len() > 1,
        })
    }
}

/// The first few queue pairs of each device that answers.
pub fn first_qps(most: usize) -> io::Result<Vec<Reading>> {
    let read = |device| QpDump::start(&device)?.read(&mut |count| count >= most);
    Ok(wanted_devices()?
        .flat_map(read)
        .flat_map(|batch| batch.qps)
        .collect())
}

/// The id and the name of a thread's process.
pub fn process_of(thread: u32) -> (u32, String) {
    let status = read_text(format!("/proc/{thread}/status")).unwrap_or_default();
    let group = status.lines().find_map(|line| line.strip_prefix("Tgid:"));
    let pid = group
        .and_then(|id| id.trim().parse().ok())
        .unwrap_or(thread);
    let name = read_text(format!("/proc/{pid}/comm")).unwrap_or_default();
    (pid, name.trim_end().into())
}

/// The kernel gives the thread that made each queue pair. This finds its process.
fn name_owners(all: &mut [Reading]) {
    let mut processes = BTreeMap::new();
    for (qp, _) in all {
        if let Some(thread) = qp.pid {
            let (pid, name) = processes
                .entry(thread)
                .or_insert_with(|| process_of(thread));
            (qp.pid, qp.owner) = (Some(*pid), name.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_of_driver_details_is_the_header_s() {
        assert_eq!(DRIVER_DETAILS, RDMA_NLDEV_ATTR_DRIVER_DETAILS);
    }

    #[test]
    fn a_qp_of_a_driver_s_own_type_is_read() {
        let fields = [
            attribute(RDMA_NLDEV_ATTR_RES_TYPE, &[0xff]),
            attribute(RDMA_NLDEV_ATTR_RES_STATE, &[3]),
            attribute(RDMA_NLDEV_ATTR_RES_LQPN, &7u32.to_ne_bytes()),
        ];
        let entry = attribute(RDMA_NLDEV_ATTR_RES_QP_ENTRY, &fields.concat());
        let qp = &parse("efa0", &[attribute(RDMA_NLDEV_ATTR_RES_QP, &entry)], &[])[0].0;
        assert_eq!((qp.qpn, &*qp.qp_type, &*qp.state), (7, "DRIVER", "RTS"));
    }
}
