#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# report on the recordings of 100 and of 1,000 hosts with 1,000 QPs each, of which one is stopped, and with 64
# each, of which one is slow. They are those of real jobs, relabelled. It needs 1 GB of disk.
set -euo pipefail

make -s -C tools O=/lab/out
(cd tools && cargo build --quiet --release --locked --workspace --example relabel)
work=$(mktemp -d -p /lab/out)
trap 'rm -rf "$work"' EXIT

# measure HOSTS: sets seconds (on the CPU) and mib (at the peak), and prints them.
measure() {
	local culprit real=tools/rdma-trace/tests/recordings/$job
	# shellcheck disable=SC2059 # it is a format
	culprit=$(printf "$answer" $(($1 / 2)) $(($1 - 1)))
	rm -rf "${work:?}/$1"
	mkdir "$work/$1"
	"$CARGO_TARGET_DIR/release/examples/relabel" "$real$waiting" "$real$faulty" "$work/$1" "$1" "$qps"
	busybox time -o "$work/time" -f '%U %S %M' rdma-trace report "$work/$1" >"$work/report"
	[[ $(head -n 2 "$work/report") =~ $culprit ]] || { head "$work/report" >&2; exit 1; }
	read -r seconds mib < <(awk '{ print $1 + $2, $3 / 1024 }' "$work/time")
	printf '%-34s %9.2f %8.1f\n' "$1 hosts" "$seconds" "$mib"
}

# target TITLE EXPRESSION CONDITION
target() { awk "BEGIN { x = $2; printf \"%-34s %9.2f  %s %s\\n\", \"$1\", x, \"$3\", (x $3) ? \"met\" : \"MISSED\" }"; }

for case in 'ring-stopped /node1.dat /node3.dat 1000 on node%04d is stopped; %s other processes' \
	'all-to-all-slow-rank .dat@rxe1 .dat@rxe2 64 on node%04d makes each step .*; %s others wait'; do
	read -r job waiting faulty qps answer <<<"$case"
	printf '%-34s %9s %8s\n' "$job" CPU MiB
	measure 100
	few=$seconds
	measure 1000
	target "MiB" "$mib" "<= 1024"
	target "time for ten times the hosts" "$seconds / $few" "<= 12"
done
