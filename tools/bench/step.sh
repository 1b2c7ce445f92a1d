#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What tracing adds to the step of a ring of four ranks, which share one processor with the watcher. The peer is a
# bpftrace script that sums the same ranks' time in ibv_get_cq_event.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test
command_setup
soft_device
cc -O2 -o steps /lab/src/tools/testing/jobs/{steps,over_verbs}.c -libverbs

# step MICROSECONDS [WRAPPER...]: prints its nanoseconds.
step() {
	local rank ranks=()
	rm -f card.* ready.*
	for rank in 0 1 2 3; do
		STEPS=$((3000000 / $1)) RANK=$rank WORLD_SIZE=4 DEVICE=soft0 "${@:2}" ./steps ring event 4096 "$1" >"rank$rank" &
		ranks+=($!)
	done
	wait "${ranks[@]}"
	awk '$1 == "step" { print $2 }' rank0
}

# show TITLE NANOSECONDS
show() {
	awk -v title="$1" -v time="$2" -v base="$base" 'BEGIN { printf "  %-24s %10d %7.2f%%\n", title, time, (time / base - 1) * 100 }'
}

library=$(realpath /usr/lib/*/libibverbs.so.1)
for microseconds in 30000 1000; do
	echo "A step that computes for $microseconds us"
	base=$(step "$microseconds")
	show untraced "$base"
	show "run, with no reader" "$(step "$microseconds" rdma-trace run -- 2>/dev/null)"
	start_command record record --force -o run.dat
	show record "$(step "$microseconds" rdma-trace run --)"
	stop_command record
	rdma-trace report --json run.dat >report.json
	assert_eq "$(pick rank '.split.computing > 0.3' report.json | grep -c true)" 4 "ranks whose time is split"
	spawn bpftrace -e "uprobe:$library:ibv_get_cq_event { @since[tid] = nsecs }
		uretprobe:$library:ibv_get_cq_event { @waited[pid] = sum(nsecs - @since[tid]) } BEGIN { print(\"ready\") }" >peer.out
	wait_for 60 grep -q ready peer.out
	show bpftrace "$(step "$microseconds")"
	stop_process $!
done
