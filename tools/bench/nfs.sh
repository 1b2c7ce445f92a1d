#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the module adds to NFS/RDMA I/O, in instructions of client and server together.
set -eEuo pipefail

# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test
soft_device
nfs_server
nfs_mount "$ADDR4" mnt

# Small writes, each with an MR, are the worst case: the hooks run once for each request.
WRITES=200
once() {
	dd if=/dev/zero of=mnt/file bs=16k count=$WRITES oflag=direct conv=notrunc 2>&1 |
		awk -v writes=$WRITES '/copied/ { printf "%.0f\n", $(NF - 3) * 1e9 / writes }'
}

# The states take turns, so that drift falls on all of them alike.
once >/dev/null
for _ in 1 2 3 4 5; do
	once >>absent
	modprobe rdma_trace
	once >>idle
	enable_events 'rs_rpcrdma:*'
	assert_eq "$(source_states rpcrdma)" attached hooks
	once >>enabled
	rmmod rdma_trace
done

median() { sort -n "$1" | sed -n 3p; }
printf '%-8s %12s %8s %8s\n' module 'per write' added spread
for state in absent idle enabled; do
	sort -n "$state" | awk -v state="$state" -v base="$(median absent)" '{ run[NR] = $1 }
		END { printf "%-8s %12d %7.2f%% %7.2f%%\n", state, run[3], (run[3] / base - 1) * 100, (run[5] - run[1]) * 100 / base }'
done
echo "targets: 0% idle, under 1% enabled"
