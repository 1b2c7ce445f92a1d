// SPDX-License-Identifier: GPL-2.0

//! Which device and GID reach an address.

use super::checks::{Checks, Status};
use rdma_trace_host::devices;
use rdma_trace_host::network::{self, Network};
use rdma_trace_host::routes::{lookup, Route};
use rdma_trace_host::sample::{Device, Port};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};

/// RoCE v2's UDP port, by which a rule may route.
const ROCE_PORT: u16 = 4791;

pub struct Host {
    pub devices: Vec<Device>,
    pub routes: Vec<Route>,
    pub network: Network,
}

pub struct Way {
    pub device: String,
    /// The rest of a sentence that starts with the device.
    detail: String,
    mtu: Option<u32>,
}

/// What is wrong, and the fix.
type Obstacle = (String, &'static str);

/// The address that the kernel would send from. Connecting a UDP socket sends nothing.
fn source_for(peer: IpAddr) -> io::Result<IpAddr> {
    let any: IpAddr = match peer {
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect((peer, ROCE_PORT))?;
    Ok(socket.local_addr()?.ip())
}

impl Host {
    pub fn ports(&self) -> impl Iterator<Item = (&Device, &Port)> {
        let devices = self.devices.iter();
        devices.flat_map(|device| device.ports.iter().map(move |port| (device, port)))
    }

    pub fn reach(&self, peer: IpAddr) -> Result<Way, Obstacle> {
        if matches!(peer, IpAddr::V6(peer) if peer.is_unicast_link_local()) {
            let detail = "it is link-local, which names no interface and crosses no router";
            return Err((detail.into(), "give the peer's IPv4 or global IPv6 address"));
        }
        let source = source_for(peer).map_err(|error| {
            let fix = "give the adapter's interface an address and a route on the peer's network";
            (format!("there is no route: {error}"), fix)
        })?;
        self.reach_from(source, peer)
    }

    fn reach_from(&self, source: IpAddr, peer: IpAddr) -> Result<Way, Obstacle> {
        let route = lookup(&self.routes, peer).filter(|_| source != peer);
        let routed = route.is_some_and(|route| route.gateway.is_some());
        let by = route.map_or(String::new(), |route| format!(", by {}", route.way()));
        let gids = self.ports().flat_map(|(device, port)| {
            let own = port
                .gids
                .iter()
                .filter(|(_, gid)| gid.parse() == Ok(source));
            own.map(move |(&index, _)| (device, port, index, port.gid_attrs.get(&index)))
        });
        let best = gids.max_by_key(|(_, port, _, attr)| {
            (port.state == "ACTIVE", attr.is_some_and(|attr| attr.v2))
        });
        let Some((device, port, index, attr)) = best else {
            return self.reach_without_gid(source, route);
        };
        let (name, number, v2) = (&device.name, port.number, attr.is_none_or(|attr| attr.v2));
        let interfaces = attr
            .map(|attr| &attr.interface)
            .zip(route.map(|route| &route.interface));
        if port.state != "ACTIVE" {
            let detail = format!(
                "the route is from {name} port {number}, which is {}",
                port.state
            );
            return Err((detail, "check its cable and interface"));
        } else if routed && !v2 {
            let detail =
                format!("{name} has only a RoCE v1 GID for {source}, which cannot cross a router");
            return Err((detail + &by, "enable RoCE v2 on the adapter"));
        }
        // Where they differ, a rule has sent it to another table.
        let by = if interfaces.is_some_and(|(own, routed)| own != routed) {
            ""
        } else {
            &by
        };
        let mtu = port.mtu.map_or(String::new(), |mtu| {
            format!(", with a path MTU of up to {mtu}")
        });
        let version = if v2 { 2 } else { 1 };
        Ok(Way {
            device: name.clone(),
            detail: format!(
                "port {number}, GID index {index} ({source}, RoCE v{version}){by}{mtu}"
            ),
            mtu: port.mtu,
        })
    }

    /// iWARP's and InfiniBand's GIDs are not their interfaces' addresses.
    fn reach_without_gid(&self, source: IpAddr, route: Option<&Route>) -> Result<Way, Obstacle> {
        let fix =
            "use the peer's address on the RDMA network, or route to it by an interface that \
                   rdma link lists";
        let Some(route) = route else {
            return Err((
                format!("the route is from {source}, which no RDMA device has"),
                fix,
            ));
        };
        let below = devices::under(&route.interface);
        let on_route = self.ports().find(|(device, port)| {
            let mut attrs = port.gid_attrs.values();
            attrs.any(|attr| attr.interface == route.interface) || below.contains(&device.name)
        });
        let leaves = format!("the route is from {source} by {}", route.way());
        let down = self.ports().filter(|(_, port)| port.state != "ACTIVE");
        let down = Vec::from_iter(down.map(|(device, _)| &*device.name)).join(", ");
        let is_member =
            |interface: &&String| network::master(interface).as_ref() == Some(&route.interface);
        let member = self.ports().find_map(|(device, port)| {
            Some((
                &device.name,
                port.gid_attrs
                    .values()
                    .map(|attr| &attr.interface)
                    .find(is_member)?,
            ))
        });
        if let Some((device, interface)) = member.filter(|_| on_route.is_none()) {
            return Err((
                format!("{leaves}, a bond or a bridge whose member {interface} has {device}"),
                "put the RDMA device on the bond itself, or the address on an interface that is in no bridge",
            ));
        }
        match on_route {
            None if down.is_empty() => Err((format!("{leaves}, which has no RDMA device"), fix)),
            None => Err((
                format!("{leaves}, which has no RDMA device that is up; down: {down}"),
                fix,
            )),
            Some((device, port)) if port.state != "ACTIVE" => Err((
                format!("{leaves}, whose device {} is {}", device.name, port.state),
                "check its cable, its interface and the subnet manager",
            )),
            Some((device, port)) if port.mtu.is_some() => Err((
                format!("{leaves}, but {} has no GID for that address", device.name),
                "put the address on that interface itself, and see that the GID table is not full",
            )),
            Some((device, port)) => Ok(Way {
                device: device.name.clone(),
                detail: format!(
                    "port {}, by {}; it is not RoCE, so the GID index is 0",
                    port.number,
                    route.way()
                ),
                mtu: None,
            }),
        }
    }
}

impl Checks {
    pub fn peer(&mut self, host: &Host, peer: IpAddr, probes: bool) {
        match host.reach(peer) {
            Ok(Way {
                device,
                detail,
                mtu,
            }) => {
                self.ok("peer", format!("{peer} is reached from {device} {detail}"));
                self.settings(host, peer);
                if probes {
                    self.probe(peer, mtu);
                }
            }
            Err((detail, fix)) => self.add(
                Status::Fail,
                "peer",
                format!("no device reaches {peer}: {detail}"),
                fix,
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{from_value, json};

    /// An adapter that lists each address twice, as mlx5 does. The lab has none that has RoCE v1.
    fn said(has_v2: bool, peer: &str) -> String {
        let attr = |v2| json!({"interface": "rdma0", "v2": v2});
        let port = json!({
            "number": 1, "state": "ACTIVE", "mtu": 4096,
            "gids": {"2": "192.0.2.1", "3": "192.0.2.1"}, "gid_attrs": {"2": attr(false), "3": attr(has_v2)},
        });
        let routes = json!([
            {"network": "192.0.2.0", "prefix": 24, "interface": "rdma0", "metric": 0},
            {"network": "0.0.0.0", "prefix": 0, "gateway": "192.0.2.254", "interface": "rdma0", "metric": 0},
        ]);
        let host = Host {
            devices: from_value(json!([{"name": "a0", "ports": [port]}])).unwrap(),
            routes: from_value(routes).unwrap(),
            network: Network::default(),
        };
        let way = host.reach_from([192, 0, 2, 1].into(), peer.parse().unwrap());
        way.map_or_else(|(detail, _)| detail, |way| way.detail)
    }

    #[test]
    fn roce_v2_is_chosen_and_v1_crosses_no_router() {
        assert!(
            said(true, "203.0.113.5").contains("index 3 (192.0.2.1, RoCE v2), by rdma0, through")
        );
        assert!(said(false, "192.0.2.7").contains("RoCE v1), by rdma0, with"));
        assert!(said(false, "203.0.113.5").contains("cannot cross a router"));
    }
}
