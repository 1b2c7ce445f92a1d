#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An NFSv3 transport closes itself after five idle minutes, which a guest with a warped clock skips.

# shellcheck source=tools/testing/checks/lib.bash
. "$(dirname "$0")/lib.bash"

idle_close() {
	in_guest ICOUNT=warp <<-'END'
		set -eEuo pipefail
		. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
		begin_test
		rpcrdma_setup
		nfs_server_stop
		spawn rpcbind -f
		wait_for 30 rpcinfo -p
		spawn rpc.mountd --foreground
		wait_for 30 rpcinfo -t localhost mountd 3
		rpc.nfsd --nfs-version 3 --no-nfs-version 4 --rdma="$NFS_PORT" 2
		mkdir mnt
		mount -t nfs -o "vers=3,proto=rdma,port=$NFS_PORT,nolock" "$ADDR4:$EXPORT" mnt
		defer umount -f -l "$PWD/mnt"
		nfs_load mnt
		sleep 320
		traced ' xprtrdma_disconnect: ' || fail "the idle timer did not close the transport"
		nfs_verify mnt
		traced ' xprtrdma_connect: .* rc=0' 2 || fail "the transport did not connect again"
		refute traced ' rs_xprtrdma_recover'
		assert_eq "$(counter rpcrdma.recoveries_open)" 0 "state left behind"
	END
}

check "a close by the idle timer is no recovery" idle_close
