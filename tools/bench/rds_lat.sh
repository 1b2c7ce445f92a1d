#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The instructions that rdma-trace rds-lat and the bpftrace script add to an RDS operation.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test

count=3000
operate() { rds_client "$RDS_A" "$RDS_B" -q -w "$count"; }
has_lines() { (($(grep -c 'lat(usec)=' "$1") >= $2)); }
cpu_time() { awk '/^se.sum_exec_runtime/ { sum += $3 } END { printf "%.0f\n", sum * 1e6 }' /proc/"$1"/task/*/sched; }

command_setup
rds_network
rds_serve "$RDS_B"
operate >/dev/null
base=$(operate)

# There is one CPU, so the client's time includes what the reader did meanwhile. Ours may do its
# work later, so all of its time is added once more. That makes this an upper bound.
# measure [OPTION]: sets added, and reader.
measure() {
	local before
	start_command ours rds-lat "$@"
	before=$(cpu_time "${COMMANDS[ours]}")
	added=$(operate)
	wait_for 60 has_lines ours.out "$count"
	reader=$((($(cpu_time "${COMMANDS[ours]}") - before) / count))
	stop_command ours
	added=$((added - base + reader))
}

measure --no-module
by_kprobes=$added kprobes_reader=$reader
measure

spawn bpftrace /lab/src/tools/bench/rds_rdma_lat.bt >theirs.out
printing() { rds_client "$RDS_A" "$RDS_B" -w 1 >/dev/null && sleep 1 && has_lines theirs.out 1; }
wait_for 300 printing
theirs=$(($(operate) - base))
wait_for 60 has_lines theirs.out "$count"

# result WHAT ADDED READER TARGET
result() {
	printf '%-32s %6d\n' "added $1, at most" "$2" "  of which its reader" "$3"
	awk -v ours="$2" -v theirs="$theirs" -v target="$4" 'BEGIN {
		printf "%-32s %6.3f  <= %s %s\n", "  ratio", ours / theirs, target, ours / theirs <= target ? "met" : "MISSED"
	}'
}

printf '%-32s %6d\n' "an operation, untraced" "$base" "added by bpftrace" "$theirs"
result "with the module" "$added" "$reader" 0.25
result "by kprobes" "$by_kprobes" "$kprobes_reader" 0.35
