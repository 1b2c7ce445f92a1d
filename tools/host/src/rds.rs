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

/// The IPv6 tables list IPv4 connections again, without their type of service.
fn ends6(local: in6_addr, far: in6_addr) -> Option<Ends> {
    let (local, far) = (ipv6(local).to_canonical(), ipv6(far).into());
    local.is_ipv6().then_some((local, far, 0))
}

/// The connection, sequence number and length of each message in a pair of tables.
fn messages(socket: &File, [table, table6]: [u32; 2]) -> io::Result<Vec<(Ends, u64, u32)>> {
    let old = rds_info::<rds_info_message>(socket, table)?.into_iter();
    let new = rds_info::<rds6_info_message>(socket, table6)?.into_iter();
    let old = old.map(|m| ((ipv4(m.laddr), ipv4(m.faddr), m.tos), m.seq, m.len));
    let new = new.filter_map(|m| Some((ends6(m.laddr, m.faddr)?, m.seq, m.len)));
    Ok(old.chain(new).collect())
}

/// Whether each connection over RDMA is up.
fn connections(socket: &File) -> io::Result<BTreeMap<Ends, bool>> {
    let old = rds_info::<rds_info_connection>(socket, RDS_INFO_CONNECTIONS)?.into_iter();
    let new = rds_info::<rds6_info_connection>(socket, RDS6_INFO_CONNECTIONS)?.into_iter();
    let old = old.map(|c| ((ipv4(c.laddr), ipv4(c.faddr), c.tos), c.transport, c.flags));
    let new = new.filter_map(|c| Some((ends6(c.laddr, c.faddr)?, c.transport, c.flags)));
    let rdma = old.chain(new).filter(|c| c.1.starts_with(b"infiniband"));
    let up = |flags| u32::from(flags) & RDS_INFO_CONNECTION_FLAG_CONNECTED != 0;
    Ok(rdma.map(|(ends, _, flags)| (ends, up(flags))).collect())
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
        let up = connections(&socket)?;
        let unsent = messages(&socket, [RDS_INFO_SEND_MESSAGES, RDS6_INFO_SEND_MESSAGES])?;
        let mut sent = messages(
            &socket,
            [RDS_INFO_RETRANS_MESSAGES, RDS6_INFO_RETRANS_MESSAGES],
        )?;
        // RDS asks for an acknowledgement only now and then, so a healthy idle connection has some.
        sent.retain(|(ends, ..)| up.get(ends) == Some(&false));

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
                    connected: *up.get(&ends)?,
                    waiting,
                })
            }));
        Ok(())
    }
}
