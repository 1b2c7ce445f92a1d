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

rds_network
rds_serve "$RDS_B"
operate >/dev/null
base=$(operate)

# There is one CPU, so the client's time includes what the reader did meanwhile. Ours may do its
# work later, so all of its time is added once more. That makes this an upper bound.
start_command ours rds-lat
before=$(cpu_time "${COMMANDS[ours]}")
ours=$(operate)
wait_for 60 has_lines ours.out "$count"
reader=$((($(cpu_time "${COMMANDS[ours]}") - before) / count))
stop_command ours
ours=$((ours - base + reader))

spawn bpftrace /lab/src/tools/bench/rds_rdma_lat.bt >theirs.out
printing() { rds_client "$RDS_A" "$RDS_B" -w 1 >/dev/null && sleep 1 && has_lines theirs.out 1; }
wait_for 300 printing
theirs=$(($(operate) - base))
wait_for 60 has_lines theirs.out "$count"

printf '%-32s %6d\n' "an operation, untraced" "$base" "added by bpftrace" "$theirs" \
	"added by rds-lat, at most" "$ours" "  of which its reader" "$reader"
awk -v ours="$ours" -v theirs="$theirs" 'BEGIN {
	printf "%-32s %6.3f  <= 0.25 %s\n", "ratio", ours / theirs, ours / theirs <= 0.25 ? "met" : "MISSED"
}'
