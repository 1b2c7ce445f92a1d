#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Breaks NFS connections over Soft-iWARP with rdma_trace never loaded, to show which faults are the
# kernel's own. Documentation/safety.rst has the command. It fails if it meets one, which takes luck.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh

echo scan=off >"$DEBUGFS/kmemleak"
(
	begin_test
	soft_device siw
	nfs_server
	nfs_mount "$ADDR4" mnt
	# The connection must break just before the server posts.
	load_module hold_up symbol=siw_post_send comm=nfsd ms=100
	end=$((SECONDS + 40))
	for ((round = 0; SECONDS < end; round++)); do
		nfs_break 1 $((2 + round % 4))
		dd if=/dev/zero of=mnt/file bs=64K count=4 oflag=direct conv=notrunc status=none
		echo "after $SECONDS s: $(dmesg | grep -c 'BUG: KASAN') reports of KASAN"
	done
	refute test -e /sys/module/rdma_trace
)
/lab/src/scripts/lab/guest/no-leaks
