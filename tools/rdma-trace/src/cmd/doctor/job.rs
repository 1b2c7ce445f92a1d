// SPDX-License-Identifier: GPL-2.0

//! What a job of this user's will need of this host.

use super::checks::{Checks, Status};
use super::library;
use super::reach::Host;
use procfs_core::FromRead;
use rdma_trace_analysis::units::bytes;
use rdma_trace_host::sample::{Device, Port};
use rdma_trace_host::{devices, names_in, read_text};
use rustix::process::{getrlimit, Resource};
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::net::IpAddr;

const UVERBS: &str = "/sys/class/infiniband_verbs";
/// `CAP_IPC_LOCK`, which lifts the limit on locked memory.
const IPC_LOCK: u32 = 14;
/// Debian's and systemd's default. Jobs register more than this.
const SMALL_MEMLOCK: u64 = 8 << 20;

/// The kernel asks for the capability in the first user namespace, which alone maps every user.
fn may_lock_any_amount() -> bool {
    let status = procfs_core::process::Status::from_file("/proc/self/status");
    let maps_all = |map: String| map.split_whitespace().eq(["0", "0", "4294967295"]);
    status.is_ok_and(|status| (status.capeff >> IPC_LOCK) & 1 != 0)
        && read_text("/proc/self/uid_map").map_or(true, maps_all)
}

/// The mount point and the server of each NFS mount over TCP, from the text of /proc/mounts.
fn tcp_mounts(mounts: &str) -> Vec<(&str, IpAddr)> {
    let mounts = mounts.lines().filter_map(|line| {
        let [_, path, "nfs" | "nfs4", options, ..] = Vec::from_iter(line.split(' '))[..] else {
            return None;
        };
        let option = |name| {
            options
                .split(',')
                .find_map(|option| option.strip_prefix(name))
        };
        option("proto=").filter(|proto| proto.starts_with("tcp"))?;
        Some((path, option("addr=")?.parse().ok()?))
    });
    mounts.collect()
}

impl Checks {
    pub fn job(&mut self, host: &Host) {
        let names = devices::names();
        if names.is_empty() {
            let fix = "load the adapter's driver, or: rdma link add rxe0 type rxe netdev INTERFACE";
            return self.add(Status::Fail, "devices", "there is no RDMA device", fix);
        }
        self.ports(host);
        self.mtus(host);
        let usable = self.nodes(&names);
        self.libraries(&usable);
        self.memlock();
        self.mounts(host);
    }

    fn ports(&mut self, host: &Host) {
        let any_active = host.ports().any(|(_, port)| port.state == "ACTIVE");
        let inactive = if any_active {
            Status::Note
        } else {
            Status::Fail
        };
        for (Device { name, .. }, Port { number, state, .. }) in host.ports() {
            let (status, fix) = match &**state {
                "ACTIVE" => (Status::Ok, ""),
                "DOWN" => (inactive, "if it is in use, check its cable and interface"),
                _ => (inactive, "check that a subnet manager runs"),
            };
            self.add(
                status,
                "device",
                format!("{name} port {number} is {state}"),
                fix,
            );
        }
    }

    fn mtus(&mut self, host: &Host) {
        let mut by_mtu = BTreeMap::<_, BTreeSet<_>>::new();
        for (device, port) in host.ports().filter(|(_, port)| port.state == "ACTIVE") {
            if let Some(mtu) = port.mtu {
                by_mtu.entry(mtu).or_default().insert(&*device.name);
            }
        }
        let each = by_mtu.iter().map(|(mtu, names)| {
            format!(
                "{mtu} on {}",
                Vec::from_iter(names.iter().copied()).join(", ")
            )
        });
        let detail = format!(
            "the largest path MTU is {}",
            Vec::from_iter(each).join("; ")
        );
        match by_mtu.len() {
            0 => {}
            1 => self.ok("MTU", detail),
            _ => self.add(
                Status::Note,
                "MTU",
                detail,
                "give one MTU to the interfaces of one fabric",
            ),
        }
    }

    /// Opens a node as libibverbs would. The error is what is wrong, and the fix.
    fn open(node: &str) -> Result<(), (String, &'static str)> {
        let path = format!("/dev/infiniband/{node}");
        let opened = std::fs::File::options().read(true).write(true).open(&path);
        opened.map(drop).map_err(|error| match error.kind() {
            ErrorKind::NotFound => (
                format!("{path} is missing"),
                "in a container, pass it in (--device=/dev/infiniband); elsewhere, check that udev runs",
            ),
            _ => (
                format!("this user cannot open {path}: {error}"),
                "give it the mode 0666, as rdma-core's udev rules do, and allow it in the container",
            ),
        })
    }

    /// Returns the devices whose nodes this user can open.
    fn nodes(&mut self, names: &[String]) -> Vec<String> {
        let owner = |node: String| {
            let device = read_text(format!("{UVERBS}/{node}/ibdev"))
                .ok()?
                .trim()
                .to_owned();
            names.contains(&device).then(|| (device, Self::open(&node)))
        };
        let nodes = Vec::from_iter(names_in(UVERBS).into_iter().filter_map(owner));
        if nodes.is_empty() {
            self.add(
                Status::Fail,
                "nodes",
                "the kernel offers programs no device",
                "modprobe ib_uverbs",
            );
        }
        let usable = nodes.iter().filter(|(_, opened)| opened.is_ok());
        let usable = Vec::from_iter(usable.map(|(device, _)| device.clone()));
        // A container is often given only some of the devices.
        let status = if usable.is_empty() {
            Status::Fail
        } else {
            Status::Note
        };
        for (device, opened) in nodes {
            if let Err((detail, fix)) = opened {
                self.add(status, "nodes", format!("{device}: {detail}"), fix);
            }
        }
        if !usable.is_empty() {
            self.ok("nodes", format!("this user can open {}", usable.join(", ")));
        }
        let has_ucm = std::path::Path::new("/sys/class/misc/rdma_cm").exists();
        match Self::open("rdma_cm") {
            Ok(()) => self.ok("rdma_cm", "programs can use the connection manager"),
            Err((detail, fix)) => {
                let detail = format!("programs that use librdmacm will fail: {detail}");
                self.add(
                    Status::Note,
                    "rdma_cm",
                    detail,
                    if has_ucm { fix } else { "modprobe rdma_ucm" },
                );
            }
        }
        usable
    }

    fn libraries(&mut self, usable: &[String]) {
        let fix = "install libibverbs and its providers (ibverbs-providers), of one version";
        if usable.is_empty() {
            return;
        }
        let Some(offered) = library::devices() else {
            return self.add(
                Status::Fail,
                "provider",
                "libibverbs.so.1 cannot be loaded",
                fix,
            );
        };
        let (with, without): (Vec<_>, Vec<_>) = usable
            .iter()
            .cloned()
            .partition(|name| offered.contains(name));
        if !with.is_empty() {
            self.ok(
                "provider",
                format!("libibverbs has one for {}", with.join(", ")),
            );
        }
        if !without.is_empty() {
            let status = if with.is_empty() {
                Status::Fail
            } else {
                Status::Note
            };
            self.add(
                status,
                "provider",
                format!("libibverbs has none for {}", without.join(", ")),
                fix,
            );
        }
    }

    fn memlock(&mut self) {
        match getrlimit(Resource::Memlock).current {
            None => self.ok("memlock", "there is no limit on locked memory"),
            Some(_) if may_lock_any_amount() => {
                self.ok(
                    "memlock",
                    "this user has CAP_IPC_LOCK, so no limit applies; others may have one",
                );
            }
            Some(limit) => self.add(
                if limit <= SMALL_MEMLOCK {
                    Status::Fail
                } else {
                    Status::Note
                },
                "memlock",
                format!("a process can register only {} (ulimit -l)", bytes(limit)),
                "ulimit -l unlimited, memlock in /etc/security/limits.conf, LimitMEMLOCK=infinity \
                 for a service, or docker run --ulimit memlock=-1",
            ),
        }
    }

    fn mounts(&mut self, host: &Host) {
        for (path, server) in tcp_mounts(&read_text("/proc/mounts").unwrap_or_default()) {
            let (rdma, fix) = match host.reach(server) {
                Ok(way) => (
                    format!("though {} reaches it", way.device),
                    "if the server listens for RDMA, mount with -o proto=rdma,port=20049",
                ),
                Err(_) => (
                    "and no RDMA device is on the route there".into(),
                    "if the server has an address on the RDMA network, mount that one",
                ),
            };
            self.add(
                Status::Note,
                "NFS",
                format!("{path} is mounted from {server} over TCP, {rdma}"),
                fix,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_nfs_mounts_whose_data_goes_over_tcp_are_named() {
        let mounts = "a:/ /one nfs4 rw,proto=tcp,clientaddr=192.0.2.9,addr=192.0.2.1 0 0\n\
            a:/ /two nfs rw,proto=rdma,mountaddr=192.0.2.1,mountproto=tcp,addr=192.0.2.1 0 0\n\
            b:/ /three nfs rw,proto=tcp6,addr=2001:db8::1 0 0\n\
            //c/d /four cifs rw,proto=tcp,addr=192.0.2.3 0 0";
        let found = super::tcp_mounts(mounts).into_iter();
        let found = Vec::from_iter(found.map(|(path, server)| format!("{path} {server}")));
        assert_eq!(found, ["/one 192.0.2.1", "/three 2001:db8::1"]);
    }
}
