// SPDX-License-Identifier: GPL-2.0

//! What `ethtool`, `dcb` and `devlink health` show of an adapter.

use crate::netlink::{attribute, receive, send, Attributes};
use crate::sys::{self, uapi, Plain};
use netlink_bindings::devlink;
use netlink_bindings::ethtool::{self, HeaderFlags};
use netlink_socket2::NetlinkSocket;
use rustix::net::{AddressFamily, SocketType};

/// An interface's flow control.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pause {
    /// For PFC a bit for each priority. For plain pause frames, 1 if it sends them and 2 if it heeds them.
    pub enabled: u8,
    /// Those sent and those received.
    pub frames: [u64; 2],
}

/// An interface's forward error correction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fec {
    pub mode: &'static str,
    pub uncorrectable_blocks: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reporter {
    pub is_healthy: bool,
    pub errors: u64,
}

pub(crate) fn pause(interface: &str) -> Option<Pause> {
    let (mut socket, mut request) = (
        NetlinkSocket::new(),
        ethtool::Request::new().op_pause_get_do(),
    );
    // The library numbers ethtool's requests and replies as one series, where the kernel has two.
    request.header_mut().cmd = uapi::ETHTOOL_MSG_PAUSE_GET as u8;
    let header = request
        .encode()
        .nested_header()
        .push_dev_name_bytes(interface.as_bytes());
    header.push_flags(HeaderFlags::Stats as u32).end_nested();
    let mut replies = socket.request(&request).ok()?;
    let reply = replies.recv_one().ok()?;
    let frames = |stats: ethtool::IterablePauseStat| {
        [stats.get_tx_frames(), stats.get_rx_frames()].map(|own| own.unwrap_or(0))
    };
    Some(Pause {
        enabled: u8::from(reply.get_tx().ok()? != 0) | (u8::from(reply.get_rx().ok()? != 0) << 1),
        frames: reply.get_stats().map(frames).unwrap_or_default(),
    })
}

pub(crate) fn fec(interface: &str) -> Option<Fec> {
    let (mut socket, mut request) = (
        NetlinkSocket::new(),
        ethtool::Request::new().op_fec_get_do(),
    );
    request.header_mut().cmd = uapi::ETHTOOL_MSG_FEC_GET as u8;
    let header = request
        .encode()
        .nested_header()
        .push_dev_name_bytes(interface.as_bytes());
    header
        .push_flags(HeaderFlags::Stats as u32 | HeaderFlags::CompactBitsets as u32)
        .end_nested();
    let mut replies = socket.request(&request).ok()?;
    let reply = replies.recv_one().ok()?;
    // The total comes first, and then each lane's.
    let blocks = reply
        .get_stats()
        .and_then(|stats| stats.get_uncorr())
        .unwrap_or_default();
    Some(Fec {
        mode: match reply.get_active() {
            Ok(uapi::ETHTOOL_LINK_MODE_FEC_NONE_BIT) => "off",
            Ok(uapi::ETHTOOL_LINK_MODE_FEC_RS_BIT) => "RS",
            Ok(uapi::ETHTOOL_LINK_MODE_FEC_BASER_BIT) => "BaseR",
            Ok(uapi::ETHTOOL_LINK_MODE_FEC_LLRS_BIT) => "LLRS",
            _ => "",
        },
        uncorrectable_blocks: blocks
            .first_chunk()
            .map_or(0, |total| u64::from_ne_bytes(*total)),
    })
}

pub(crate) fn health(bus: &str, address: &str, reporter: &str) -> Option<Reporter> {
    let (mut socket, mut request) = (
        NetlinkSocket::new(),
        devlink::Request::new().op_health_reporter_get_do(),
    );
    let device = request
        .encode()
        .push_bus_name_bytes(bus.as_bytes())
        .push_dev_name_bytes(address.as_bytes());
    device.push_health_reporter_name_bytes(reporter.as_bytes());
    let mut replies = socket.request(&request).ok()?;
    let reply = replies.recv_one().ok()?.get_health_reporter().ok()?;
    Some(Reporter {
        is_healthy: reply.get_health_reporter_state().ok()? == 0,
        errors: reply.get_health_reporter_err_count().ok()?,
    })
}

/// The kernel has no specification of DCB's messages, and so the library has none.
pub(crate) fn pfc(interface: &str) -> Option<Pause> {
    let socket = sys::socket(AddressFamily::NETLINK, SocketType::RAW, None).ok()?;
    let mut request = vec![0; size_of::<uapi::dcbmsg>()];
    request[std::mem::offset_of!(uapi::dcbmsg, cmd)] = uapi::DCB_CMD_IEEE_GET as u8;
    request.extend(attribute(
        uapi::DCB_ATTR_IFNAME,
        format!("{interface}\0").as_bytes(),
    ));
    send(&socket, libc::RTM_GETDCB, 0, request).ok()?;
    let mut replies = Vec::new();
    receive(&socket, &mut replies, |_| true).ok()?;
    parse_pfc(replies.first()?)
}

fn parse_pfc(reply: &[u8]) -> Option<Pause> {
    let all = Attributes(reply.get(size_of::<uapi::dcbmsg>()..)?).get(uapi::DCB_ATTR_IEEE)?;
    let pfc = uapi::ieee_pfc::read(Attributes(all).get(uapi::DCB_ATTR_IEEE_PFC)?)?;
    Some(Pause {
        enabled: pfc.pfc_en,
        frames: [pfc.requests, pfc.indications]
            .map(|each| each.into_iter().fold(0, u64::saturating_add)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::mem::offset_of;

    #[test]
    fn the_frames_of_all_priorities_are_summed() {
        let mut pfc = [0; size_of::<uapi::ieee_pfc>()];
        pfc[offset_of!(uapi::ieee_pfc, pfc_en)] = 0b1000;
        for (array, priority, count) in [
            (offset_of!(uapi::ieee_pfc, requests), 3, 5u64),
            (offset_of!(uapi::ieee_pfc, indications), 3, 7),
            (offset_of!(uapi::ieee_pfc, indications), 4, 1),
        ] {
            pfc[array + 8 * priority..][..8].copy_from_slice(&count.to_ne_bytes());
        }
        let ieee = [
            attribute(uapi::DCB_ATTR_IEEE_ETS, &[0; 59]),
            attribute(uapi::DCB_ATTR_IEEE_PFC, &pfc),
        ];
        let reply = [
            vec![0; 4],
            attribute(uapi::DCB_ATTR_IFNAME, b"eth0\0"),
            attribute(uapi::DCB_ATTR_IEEE, &ieee.concat()),
        ];
        assert_eq!(
            parse_pfc(&reply.concat()),
            Some(Pause {
                enabled: 8,
                frames: [5, 8]
            })
        );
    }
}
