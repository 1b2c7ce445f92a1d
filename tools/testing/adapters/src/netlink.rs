// SPDX-License-Identifier: GPL-2.0

//! A host's answers on an RDMA netlink socket.

use crate::host::{Answers, Host};
use crate::jobs::Qp;
use crate::kernel::REPLY;
use rdma_trace_host::uapi::*;
use std::fs::File;
use std::io::{self, Read, Write};
use std::thread::sleep;
use std::time::Duration;

const HEADER: usize = size_of::<libc::nlmsghdr>();

fn attribute(kind: u32, value: &[u8]) -> Vec<u8> {
    let header = [4 + value.len() as u16, kind as u16].map(u16::to_ne_bytes);
    let mut bytes = [header.as_flattened(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

fn number(kind: u32, value: u32) -> Vec<u8> {
    attribute(kind, &value.to_ne_bytes())
}

fn send(mut socket: &File, kind: i32, body: &[u8]) -> io::Result<()> {
    let mut message = ((HEADER + body.len()) as u32).to_ne_bytes().to_vec();
    message.extend((kind as u16).to_ne_bytes());
    message.resize(HEADER, 0);
    socket.write_all(&[&message, body].concat())
}

fn entry(qp: &Qp, pid: u32) -> Vec<u8> {
    let psns = qp.psns();
    let fields = [
        number(RDMA_NLDEV_ATTR_RES_LQPN, qp.qpn),
        number(RDMA_NLDEV_ATTR_RES_PID, pid),
        number(RDMA_NLDEV_ATTR_RES_RQPN, qp.peer_qpn),
        number(RDMA_NLDEV_ATTR_RES_SQ_PSN, psns.1),
        number(RDMA_NLDEV_ATTR_RES_RQ_PSN, psns.2),
        attribute(RDMA_NLDEV_ATTR_RES_TYPE, &[qp.kind]),
        attribute(RDMA_NLDEV_ATTR_RES_STATE, &[3]),
    ];
    attribute(RDMA_NLDEV_ATTR_RES_QP_ENTRY, &fields.concat())
}

impl Host {
    /// Answers requests until the socket is closed. Its small buffer makes a reply wait for its reader.
    pub(crate) fn answer(&self, mut socket: &File) -> io::Result<()> {
        let mut request = [0; 256];
        while socket.read(&mut request)? > 0 {
            let kind = u16::from_ne_bytes([request[4], request[5]]);
            // The device's index is the first attribute.
            let device = u32::from_ne_bytes(*request[HEADER + 4..].first_chunk().unwrap()) as usize;
            let errno = self.reply(u32::from(kind & 1023), device, |body| {
                send(socket, kind.into(), &body)
            })?;
            send(socket, libc::NLMSG_DONE, &(-errno).to_ne_bytes())?;
        }
        Ok(())
    }

    fn reply(
        &self,
        command: u32,
        device: usize,
        send: impl Fn(Vec<u8>) -> io::Result<()>,
    ) -> io::Result<i32> {
        if command == RDMA_NLDEV_CMD_GET {
            let names = Vec::from_iter(
                self.state()
                    .devices
                    .iter()
                    .map(|own| own.places.name.clone()),
            );
            for (name, index) in names.iter().zip(0..) {
                send(
                    [
                        number(RDMA_NLDEV_ATTR_DEV_INDEX, index),
                        attribute(RDMA_NLDEV_ATTR_DEV_NAME, name.as_bytes()),
                    ]
                    .concat(),
                )?;
            }
            return Ok(0);
        }
        let (count, pid, answers) = {
            let own = &self.state().devices[device];
            (own.qps.len(), own.pid, own.answers)
        };
        match (command, pid) {
            (RDMA_NLDEV_CMD_RES_GET, _) => {
                let name = attribute(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, b"qp");
                let fields = [
                    name,
                    attribute(
                        RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR,
                        &(count as u64).to_ne_bytes(),
                    ),
                ];
                send(attribute(
                    RDMA_NLDEV_ATTR_RES_SUMMARY,
                    &attribute(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY, &fields.concat()),
                ))?;
            }
            (RDMA_NLDEV_CMD_RES_PD_GET, Some(pid)) => {
                let fields = [
                    number(RDMA_NLDEV_ATTR_RES_PID, pid),
                    attribute(RDMA_NLDEV_ATTR_RES_USECNT, &1u64.to_ne_bytes()),
                ];
                send(attribute(
                    RDMA_NLDEV_ATTR_RES_PD,
                    &attribute(RDMA_NLDEV_ATTR_RES_PD_ENTRY, &fields.concat()),
                ))?;
            }
            (RDMA_NLDEV_CMD_RES_QP_GET, Some(pid)) => {
                for start in (0..count).step_by(REPLY) {
                    let size = REPLY.min(count - start);
                    match answers {
                        Answers::AtOnce => {}
                        Answers::Slowly(each) => sleep(each * size as u32),
                        Answers::Failing(errno) => return Ok(errno),
                        Answers::Never => sleep(Duration::from_secs(600)),
                    }
                    let mut host = self.state();
                    host.devices[device].commands += size as u64;
                    let entries = Vec::from_iter(
                        host.devices[device].qps[start..][..size]
                            .iter()
                            .flat_map(|qp| entry(qp, pid)),
                    );
                    drop(host);
                    send(attribute(RDMA_NLDEV_ATTR_RES_QP, &entries))?;
                }
            }
            _ => {}
        }
        Ok(0)
    }
}
