#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stops an NFS server over Soft-iWARP while it waits for an RDMA Read, with rdma_trace never loaded,
# to show whose the leak of that Read's MR is. It fails if the kernel leaks one.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh

reads() { sysctl -n sunrpc.svc_rdma.rdma_stat_read; }
has_read() { (($(reads) > $1)); }

begin_test
soft_device siw
nfs_server
nfs_mount "$ADDR4" mnt soft,timeo=50,retrans=1
exec 4>mnt/file
before=$(reads)
# The Read's answer takes two seconds to come.
tc qdisc add dev lo root netem delay 1s
dd if=/dev/zero bs=64K count=1 oflag=direct status=none >&4 2>/dev/null &
wait_for 30 has_read "$before"
rpc.nfsd 0
tc qdisc delete dev lo root
wait $! || true
exec 4>&-
umount -f mnt
refute test -e /sys/module/rdma_trace
sleep 3
assert_eq "$(rdma resource show mr | wc -l)" 0 "leaked MRs"
