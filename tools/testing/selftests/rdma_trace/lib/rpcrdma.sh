# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of the rs_rpcrdma events share.

# rpcrdma_setup [rxe|siw]: a server, and our events beside the kernel's own in a new instance.
rpcrdma_setup() {
	soft_device "${1:-rxe}"
	nfs_server
	load_module rdma_trace
	new_instance
	enable_events 'rs_rpcrdma:*' xprtrdma_{createmrs,nomrs_err,connect,disconnect,mr_unmap} \
		xprtrdma_op_inject_dsc xprt_{disconnect_done,destroy}
}

# Writes to DIR while the connection is broken once, and waits for the recovery.
write_through_outage() {
	local before
	before=$(grep -c ' rs_xprtrdma_recovery: ' "$TRACE/trace") || true
	nfs_break 1
	nfs_load "$1"
	nfs_mend
	stat -f "$1" >/dev/null
	wait_for 60 traced ' rs_xprtrdma_recovery: ' $((before + 1))
}

# Whether every transport over RDMA is gone. They are destroyed some time after the unmount.
no_rdma_transport() { ! compgen -G '/sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma' >/dev/null; }

# unload MODULE: retries while the kernel is still letting go of it.
unload() { [[ ! -d /sys/module/$1 ]] || wait_for 60 rmmod "$1" 2>/dev/null; }
