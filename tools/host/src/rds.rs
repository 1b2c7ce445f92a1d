// SPDX-License-Identifier: GPL-2.0

//! RDS's send queues, as `rds-info` reads them.

use crate::sys::{self, ipv6, rds_info, uapi::*};
use crate::Ages;
use rdma_trace_analysis::sample::{RdsQueue, Sample};
use rdma_trace_analysis::{units, Waiting};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr};

/// The local address, the far one and the type of service.
type Ends = (IpAddr, IpAddr, u8);

fn ipv4(address: u32) -> IpAddr {
    Ipv4Addr::from(u32::from_be(address)).into()
}

fn either(address: in6_addr) -> IpAddr {
    ipv6(address).to_canonical()
}

/// The connection, sequence number and length of each message in a table.
///
/// The IPv6 tables hold IPv4's messages too. The IPv4 tables give every address as 0.0.0.0.
fn messages(socket: &File, table: u32) -> io::Result<Vec<(Ends, u64, u32)>> {
    let rows = rds_info::<rds6_info_message>(socket, table)?.into_iter();
    Ok(rows
        .map(|m| ((either(m.laddr), either(m.faddr), m.tos), m.seq, m.len))
        .collect())
}

/// Whether each connection over RDMA is up.
struct Connections(BTreeMap<Ends, bool>);

impl Connections {
    fn read(socket: &File) -> io::Result<Self> {
        let old = rds_info::<rds_info_connection>(socket, RDS_INFO_CONNECTIONS)?.into_iter();
        let new = rds_info::<rds6_info_connection>(socket, RDS6_INFO_CONNECTIONS)?.into_iter();
        let old = old.map(|c| ((ipv4(c.laddr), ipv4(c.faddr), c.tos), c.transport, c.flags));
        let new = new.map(|c| ((either(c.laddr), either(c.faddr), 0), c.transport, c.flags));
        let mut up = BTreeMap::new();
        for (ends, transport, flags) in old.chain(new.filter(|(ends, ..)| ends.0.is_ipv6())) {
            if transport.starts_with(b"infiniband") {
                *up.entry(ends).or_default() |=
                    u32::from(flags) & RDS_INFO_CONNECTION_FLAG_CONNECTED != 0;
            }
        }
        Ok(Self(up))
    }

    /// The table of IPv6 connections has no type of service, so there it is whether any is up.
    fn is_up(&self, (local, far, tos): Ends) -> Option<bool> {
        let tos = if local.is_ipv6() { 0 } else { tos };
        self.0.get(&(local, far, tos)).copied()
    }
}

#[derive(Default)]
pub struct Watcher(Ages<(Ends, u64)>);

impl Watcher {
    pub fn look(&mut self, now: u64, sample: &mut Sample) -> io::Result<()> {
        self.0.next_sample();
        // Making the socket would load RDS.
        if !crate::is_loaded("rds_rdma") {
            return Ok(());
        }
        let socket = sys::socket(libc::AF_RDS, libc::SOCK_SEQPACKET, 0)?;
        let connections = Connections::read(&socket)?;
        let unsent = messages(&socket, RDS6_INFO_SEND_MESSAGES)?;
        let mut sent = messages(&socket, RDS6_INFO_RETRANS_MESSAGES)?;
        // RDS asks for an acknowledgement only now and then, so a healthy idle connection has some.
        sent.retain(|&(ends, ..)| connections.is_up(ends) == Some(false));

        let mut queues = BTreeMap::<Ends, Waiting>::new();
        for (ends, sequence, length) in sent.into_iter().chain(unsent) {
            let Some(age_ns) = self.0.age((ends, sequence), now) else {
                continue;
            };
            let oldest = queues.entry(ends).or_insert_with(|| Waiting {
                count: 0,
                age_ns,
                at_least: true,
                request: format!(
                    "message of {} (sequence number {sequence})",
                    units::bytes(length.into())
                ),
            });
            oldest.count += 1;
        }
        sample
            .rds
            .extend(queues.into_iter().filter_map(|(ends, waiting)| {
                Some(RdsQueue {
                    laddr: ends.0.to_string(),
                    faddr: ends.1.to_string(),
                    tos: ends.2,
                    connected: connections.is_up(ends)?,
                    waiting,
                })
            }));
        Ok(())
    }
}
