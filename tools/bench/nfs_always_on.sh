#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What each way of watching adds to an NFS/RDMA write, in instructions of client, server and watcher
# together. APPEND=WATCHERS=light,serve chooses some.
set -eEuo pipefail

# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test
soft_device
nfs_server
nfs_mount "$ADDR4" mnt

# A run takes two seconds, so that it holds its share of what a watcher does once a second.
ROUNDS=6 WRITES=1200
measure() {
	for _ in $(seq "${1:-$ROUNDS}"); do
		dd if=/dev/zero of=mnt/file bs=16k count=$WRITES oflag=direct conv=notrunc 2>&1
	done | awk -v writes=$((ROUNDS * WRITES)) '/copied/ { s += $(NF - 3) } END { printf "%.0f\n", s * 1e9 / writes }'
}

# under ARGUMENT...: of rdma-trace. A server must have counted every write.
under() {
	[[ $* == *--no-module* ]] || modprobe rdma_trace
	start_command watcher "$@"
	# Its first two samples learn what later ones only check.
	sleep 3
	measure >result
	if [[ $1 == serve ]]; then
		wait_for 5 has_counted watcher $((ROUNDS * WRITES))
	fi
	stop_command watcher
	unload rdma_trace
}

has_counted() { (($(metric "$1" 'latency_seconds_count{kind="nfs",') >= $2)); }

light() { under serve --light --recordings recordings; }
light_no_module() { under serve --light --recordings recordings --no-module; }
serve() { under serve; }
record() { under record --force -o run.dat; }
record_no_module() { under record --force -o run.dat --no-module; }
record_full() { under record --force -o run.dat --full; }

rs_verbs() {
	modprobe rdma_trace
	enable_events 'rs_verbs:*'
	measure >result
	unload rdma_trace
}

bpftrace() {
	command bpftrace -B line /lab/src/tools/bench/nfs_latency.bt >peer.out &
	wait_for 120 grep -qx read peer.out
	measure >result
	kill -INT $!
	wait $!
	assert_grep '^@server_us: [1-9]' peer.out
}

measure 1 >/dev/null
base=$(measure)
printf '%-16s %10s %8s\n' watcher 'per write' added none "$base" ''
IFS=, read -ra watchers <<<"${WATCHERS:-light,light_no_module,bpftrace,record,record_no_module,record_full,serve,rs_verbs}"
for watcher in "${watchers[@]}"; do
	"$watcher"
	awk -v name="$watcher" -v base="$base" \
		'{ printf "%-16s %10d %7.2f%%\n", name, $1, ($1 / base - 1) * 100 }' result
done
