#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The guest's part of tools/testing/checks/packages_stock.slow.sh: on a kernel that cannot load the module,
# and with the checkout out of sight, the installed command finds what went wrong.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh

ln -sfn /lab/kernel/install/lib/modules /usr/lib/modules
mount -t tmpfs hidden /lab/src
mount -t tmpfs hidden /lab/out
export PATH=/usr/sbin:/usr/bin
begin_test
refute command -v rdma-trace
# Indexing all manual pages takes minutes under emulation.
dpkg --no-triggers -i /lab/share/deb/*.deb
refute modinfo rdma_trace 2>/dev/null
soft_device

# verdict NAME [RUNNER...]: the status of "report --check" on NAME.dat, with the report in NAME.json.
verdict() {
	local status=0
	"${@:2}" rdma-trace report --check --json "$1.dat" >"$1.json" || status=$?
	grep -E '"type":"(finding|summary)"' "$1.json" >&2
	echo "$status"
}

nfs_outage() {
	local request
	nfs_server
	start_recording mount
	nfs_mount "$ADDR4" mnt
	dd if=/dev/zero of=mnt/file bs=16k count=20 oflag=direct status=none
	stop_command mount
	assert_eq "$(verdict mount)" 0 "the status with no outage"

	start_recording outage
	nfs_server_stop
	spawn dd if=/dev/zero of=mnt/file bs=16k count=1 oflag=direct status=none
	request=$!
	sleep 3
	nfs_server_start
	wait "$request"
	stop_command outage
	assert_eq "$(verdict outage)" 3 "the status after an outage"
	assert_grep "^disconnect $ADDR4:$NFS_PORT" <(pick finding '"\(.kind) \(.connection.name)"' outage.json)
}

# pingpong NAME SIZE: the client sends SIZE bytes to a server that receives 4096.
pingpong() {
	# shellcheck disable=SC2016 # for the inner shell
	"${nobody[@]}" rdma-trace record -o "$1.dat" -- sh -c '
		ibv_rc_pingpong -g 1 -n 10 -e &
		until ss -Hltn "sport = 18515" | grep -q .; do sleep 0.1; done
		ibv_rc_pingpong -g 1 -n 10 -e -s "$0" 127.0.0.1
		wait $!' "$2"
}

unprivileged_program() {
	local nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME=/nonexistent)
	# There is no udev to do it.
	chmod 666 /dev/infiniband/*
	chown nobody .
	pingpong calm 4096
	assert_eq "$(verdict calm "${nobody[@]}")" 0 "the status of a program that works"
	pingpong overrun 8192 || true
	assert_eq "$(verdict overrun "${nobody[@]}")" 3 "the status of a program that sends too much"
	assert_grep '"type":"finding".*(LOC_LEN|REM_INV_REQ|REM_OP|LOC_QP_OP)_ERR' overrun.json
}

# First, as a user cannot be told "healthy" on a host with NFS traffic that they cannot see.
unprivileged_program
nfs_outage
