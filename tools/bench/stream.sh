#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The events that rdma-trace trace and trace-cmd stream lose under one load, with equal buffers.
# The load is a kernel loop that does little but fire events, on the readers' own CPU.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test

kib=1024
load() { for _ in {1..20}; do cat "$DEBUGFS/trace_events_bench/run"; done >/dev/null; }
printed() { grep -c ' rs_bench_[a-z]*: ' "$1" || true; }
settled() {
	local size
	size=$(stat -c %s "$1")
	sleep 0.5
	((size > 0 && size == $(stat -c %s "$1")))
}

modprobe trace_events_bench
start_command ours trace rs_bench --buffer-size "${kib}k"
load
stop_command ours
read -r events lost < <(sed -nE 's/,//g; s/^rdma-trace: ([0-9]+) events ([0-9]+) lost.*/\1 \2/p' ours.err)
assert_eq "$(printed ours.out)" "$events" "lines"
fired=$((events + lost))

spawn trace-cmd stream -b "$kib" -e rs_bench >theirs.out 2>/dev/null
# Nothing that it does on its way out matters here.
defer kill -KILL $!
reading() { [[ $(<"$TRACEFS/events/rs_bench/enable")$(<"$TRACEFS/tracing_on") == 11 ]]; }
wait_for 60 reading
sleep 1
load
wait_for 120 settled theirs.out
theirs=$((fired - $(printed theirs.out)))

printf '%-26s %7d\n' "events fired" "$fired" "lost by trace-cmd stream" "$theirs"
printf '%-26s %7d  %s\n' "lost by rdma-trace trace" "$lost" "$( ((lost <= theirs)) && echo met || echo MISSED)"
