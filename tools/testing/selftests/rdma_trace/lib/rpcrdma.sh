# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of the rs_rpcrdma events share.

# rpcrdma_setup [rxe|siw]: a server, and our events beside the kernel's own in a new instance.
rpcrdma_setup() {
	soft_device "${1:-rxe}"
	nfs_server
	load_module rdma_trace
	# A tracepoint calls its probes in the order that they were added, so the kernel's events in the
	# two instances have our handlers between them.
	new_instance earlier
	enable_events xprtrdma_{createmrs,nomrs_err,connect,op_inject_dsc}
	new_instance
	enable_events 'rs_rpcrdma:*' xprtrdma_{createmrs,nomrs_err,connect,disconnect,mr_unmap} \
		xprtrdma_op_inject_dsc xprt_{disconnect_done,destroy}
}

# brackets EVENT TRACE: for each hit, a time before our handlers ran and one after.
brackets() {
	TRACE=$TRACEFS/instances/earlier save_trace earlier
	paste <(grep " $1: " earlier | cut -d ' ' -f 1) <(grep " $1: " "$2" | cut -d ' ' -f 1)
}

# assert_spans FILE: each line is the brackets of a start and of an end, and the nanoseconds that we
# reported between them. The timestamps are rounded to microseconds.
assert_spans() {
	[[ -s $1 ]] || fail "$1 is empty"
	awk 'NF != 5 || $5 / 1e9 < $3 - $2 - 2e-6 || $5 / 1e9 > $4 - $1 + 2e-6 { print; bad = 1 }
		END { exit bad }' "$1" || fail "the times above disagree with the kernel's timestamps"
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
