#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The instructions that report and trace-cmd report take for an event, by the depth of the send queue.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test

count=40000

# cost COMMAND...: its instructions for each of $events.
cost() {
	local start=${EPOCHREALTIME/./}
	"$@" >/dev/null
	echo $(((${EPOCHREALTIME/./} - start) * 1000 / events))
}

command_setup
soft_device
costs=()
printf '%6s %8s %11s %10s\n' depth events rdma-trace trace-cmd
for depth in 1 128 16000; do
	# The time between a post and its poll is the program's own, and no stall.
	rdma-trace record --full --force --buffer-size 32M -o deep.dat -- uverbs_deep "$depth" "$count" >/dev/null 2>&1
	rdma-trace report --json --older-than 1h deep.dat >deep.json
	assert_eq "$(pick connection .ops deep.json | xargs)" "$count" "the writes"
	events=$(pick summary .events deep.json)
	costs+=("$(cost rdma-trace report --older-than 1h deep.dat)")
	printf '%6d %8d %11d %10d\n' "$depth" "$events" "${costs[-1]}" "$(cost trace-cmd report -i deep.dat)"
done
awk -v ratio="$((costs[-1] * 100 / costs[0]))" 'BEGIN {
	printf "deepest against shallowest %.2f  <= 1.1 %s\n", ratio / 100, ratio <= 110 ? "met" : "MISSED"
}'
