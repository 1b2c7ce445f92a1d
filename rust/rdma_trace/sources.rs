// SPDX-License-Identifier: GPL-2.0

//! The traced subsystems, a folder each.
//!
//! In a folder, `driver.rs` holds the views of the driver's structures and is the only file with
//! `unsafe` in it. `events.rs` declares the events. The rest are sensors and their state machines.

use crate::hooks::Source;

/// Each line names a folder and the options that it needs. Kbuild sets `source_NAME` if it has them
/// and the driver's private headers.
macro_rules! sources {
    ($($name:ident: $($config:ident),+;)*) => {::kernel::macros::paste! {
        $(
            #[cfg([<source_ $name>])]
            mod $name;
        )*

        pub(crate) static ALL: &[Source] = &[$(Source {
            name: stringify!($name),
            #[cfg([<source_ $name>])]
            sensors: Ok($name::sensors),
            #[cfg(not([<source_ $name>]))]
            sensors: Err($(if !cfg!($config) {
                concat!("the kernel is configured without ", stringify!($config))
            } else)+ {
                "the driver's private headers were missing: build against a full kernel source tree"
            }),
        }),*];
    }};
}

sources! {
    rds: CONFIG_RDS, CONFIG_RDS_RDMA, CONFIG_FPROBE, CONFIG_SYSFS;
    rpcrdma: CONFIG_SUNRPC_XPRT_RDMA;
    sums: CONFIG_SUNRPC_XPRT_RDMA;
    nfs: CONFIG_SUNRPC_XPRT_RDMA;
    nfsd: CONFIG_SUNRPC_XPRT_RDMA, CONFIG_NFSD;
    nvme: CONFIG_NVME_RDMA, CONFIG_FPROBE, CONFIG_SYSFS;
    nvmet: CONFIG_NVME_TARGET_RDMA, CONFIG_FPROBE, CONFIG_SYSFS;
    hfi1: CONFIG_INFINIBAND_HFI1;
    rvt: CONFIG_INFINIBAND_RDMAVT;
    verbs: CONFIG_INFINIBAND, CONFIG_FPROBE, CONFIG_SYSFS;
    control: CONFIG_INFINIBAND, CONFIG_FPROBE, CONFIG_SYSFS;
}
