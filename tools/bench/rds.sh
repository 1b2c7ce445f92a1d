#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The instructions that rs_rds_rdma_lat adds to a 4 KiB RDS write, beside what bpftrace adds.
set -eEuo pipefail

top=/lab/src
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. "$top"/tools/testing/selftests/rdma_trace/lib.sh
begin_test

depths=(1 100 10000)

# count DEPTH: how many operations one run has.
count() { echo $(($1 > 2000 ? $1 : 2000)); }

# cost DEPTH: the least of four runs, as other work in the guest can only add to one.
cost() {
	for _ in 1 2 3 4; do
		rds_client "$RDS_A" "$RDS_B" -q -w "$(count "$1")" -d "$1"
	done | sort -n | sed -n 1p
}

# row WHAT DEPTH COST [TARGET]: leaves what was added in $added.
row() {
	added=$(($3 - base[$2]))
	printf '%-18s %9s %9s %7s  %s\n' "$1" "$2" "$3" "$added" "${4:+$(verdict "$added" "$4")}"
}

verdict() { if (($1 <= $2)); then echo "$2 met"; else echo "$2 MISSED"; fi; }

kernel_kib() { awk '/^(SUnreclaim|VmallocUsed):/ { sum += $2 } END { print sum }' /proc/meminfo; }

rds_network
rds_serve "$RDS_B"
new_instance
# The default, which the tests change.
echo local >"$TRACE/trace_clock"
# Fills the caches of RDS and of the allocators.
rds_client "$RDS_A" "$RDS_B" -q -w 2000 -d 2000 >/dev/null

printf '%-18s %9s %9s %7s  %s\n' tracer submitted each added target
declare -a base
for depth in "${depths[@]}"; do
	base[depth]=$(cost "$depth")
	row none "$depth" "${base[depth]}"
done

load_module rdma_trace
row "loaded, off" 1 "$(cost 1)"

enable_events rs_rds_rdma_lat
expected=0
for depth in "${depths[@]}"; do
	row rs_rds_rdma_lat "$depth" "$(cost "$depth")" 3000
	((depth > 1)) || ours=$added
	expected=$((expected + 4 * $(count "$depth")))
done
assert_eq "$(awk '/^(entries|overrun):/ { sum += $2 } END { print sum }' "$TRACE"/per_cpu/cpu*/stats)" \
	"$expected" "events recorded"
rds_assert_settled
disable_events rs_rds_rdma_lat
row "off again" 1 "$(cost 1)"

modprobe rpcrdma
before=$(kernel_kib)
enable_events 'rs_rds:*' 'rs_verbs:*' 'rs_rpcrdma:*'
kib=$(($(kernel_kib) - before))
memory="memory that enabling the RDS, verbs and NFS/RDMA events takes: $kib KiB, target $(verdict "$kib" 8192)"
disable_events 'rs_rds:*' 'rs_verbs:*' 'rs_rpcrdma:*'

spawn bpftrace "$top/tools/bench/rds_rdma_lat.bt" >lines 2>&1
peer=$!
peer_prints() { rds_client "$RDS_A" "$RDS_B" -w 1 >/dev/null && grep -q 'lat(usec)' lines; }
wait_for 300 grep -q ^Attach lines
wait_for 300 peer_prints
row bpftrace 1 "$(cost 1)"
stop_process "$peer"
assert_ge "$(grep -c "^\[<$RDS_A,$RDS_B,0> w\] bytes=4096 lat(usec)=" lines)" $((4 * $(count 1))) \
	"bpftrace's lines"
awk -v ratio="$((ours * 1000 / added))" 'BEGIN {
	printf "\nagainst bpftrace: %.3f, target 0.15 %s\n", ratio / 1000, ratio <= 150 ? "met" : "MISSED" }'
echo "$memory"
