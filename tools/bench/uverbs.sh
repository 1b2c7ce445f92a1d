#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the verbs tracer adds to a call, in instructions: off, with LTTng and with user_events.
set -eEuo pipefail
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. /lab/src/tools/testing/selftests/rdma_trace/lib.sh
begin_test
export LTTNG_UST_REGISTER_TIMEOUT=-1

# compare TITLE LIMIT OURS [PEER]: what each file adds to "plain", for the verbs on standard input.
# LIMIT is for our figure, or with a peer for the ratio.
compare() {
	printf '\n%s\n' "$1"
	awk -v limit="$2" -v ours="$3" -v peer="${4:-}" '
		FILENAME != "-" { cost[FILENAME, $1] = $2; next }
		{
			figure = cost[ours, $1] - cost["plain", $1]
			printf "  %-18s %7.0f", $1, figure
			if ($2) { figure /= $2; printf "   for %d calls", $2 }
			if (peer) {
				theirs = cost[peer, $1] - cost["plain", $1]
				printf "   C %5.0f   ratio %.2f", theirs, figure /= theirs
			}
			print limit == "" ? "" : figure <= limit + 0 ? "   met" : "   MISSED"
		}' plain "$3" ${4:+"$4"} -
}

# stream FILE COMMAND...: posts while the process $reader writes each event to FILE as a line.
stream() {
	local count own readers
	read -r count own readers < <("${@:2}" stream "$reader")
	kill "$reader"
	wait "$reader" || true
	assert_eq "$(grep -ac msg_len= "$1")" "$count" "events read in $1"
	caller=$((own - base)) total=$((own - base + readers))
}

soft_device
uverbs_bench calls >plain
read -r _ base _ < <(uverbs_bench stream)

start_sessiond
define_user_events
rdma-trace run -- uverbs_bench calls >off
printf '%s\n' post_send post_recv post_srq_recv poll_cq empty_poll empty_start_poll 'wr_batch 4' |
	compare "Both sinks present and off (target: at most 15 a call)" 15 off

start_lttng 'peer:*,rdma_verbs:post_send,rdma_verbs:post_recv,rdma_verbs:poll_cq'
uverbs_bench peer >peer.costs
rdma-trace run -- uverbs_bench calls >ours
printf '%s\n' post_send post_recv poll_cq |
	compare "LTTng, beside the same tracepoint in C (target: a ratio of at most 1)" 1 ours peer.costs
lttng_do enable-event --userspace rdma_verbs:complete
rdma-trace run -- uverbs_bench calls >all
printf '%s\n' post_send poll_cq empty_poll wr_batch | compare "LTTng with every event on" "" all
lttng_do destroy
babeltrace2 lttng 2>lttng.errors >lttng.text
refute_grep . lttng.errors
assert_eq "$(grep -c rdma_verbs:post_recv lttng.text)" $((4 * $(grep -c peer:post_recv lttng.text))) \
	"receives in LTTng, of two runs that post to two kinds of queue"

printf '\nuser_events, beside a bpftrace uprobe, with the readers (target: a ratio of at most 0.5)\n'
uverbs_bench script >probe.bt
echo 'BEGIN { print("attached"); }' >>probe.bt
export BPFTRACE_PERF_RB_PAGES=1024 BPFTRACE_MAX_STRLEN=64
spawn bpftrace --unsafe probe.bt >bpftrace.text 2>bpftrace.errors
reader=$!
wait_for 300 grep -q attached bpftrace.text
stream bpftrace.text uverbs_bench
theirs=$total
printf '  %-18s %7d   of which in the caller %5d\n' bpftrace "$total" "$caller"

# against_bpftrace TITLE FILE
against_bpftrace() {
	stream "$2" rdma-trace run -- uverbs_bench
	awk -v title="$1" -v total="$total" -v caller="$caller" -v theirs="$theirs" 'BEGIN {
		printf "  %-18s %7d   of which in the caller %5d   ratio %.2f   %s\n", title, total,
			caller, total / theirs, total <= theirs / 2 ? "met" : "MISSED"
	}'
}

enabled() { grep -q 1 "$TRACEFS"/instances/*/events/user_events/rdma_verbs_post_send/enable; }

spawn rdma-trace trace rdma_verbs_post_send >trace.text 2>trace.errors
reader=$!
wait_for 60 enabled
against_bpftrace "rdma-trace trace" trace.text

enable_events user_events:rdma_verbs_post_send
spawn cat "$TRACE/trace_pipe" >pipe.text
reader=$!
against_bpftrace "cat trace_pipe" pipe.text

printf '\nWhere cat trace_pipe spends its time\n'
rdma-trace run -- uverbs_bench stream >/dev/null
perf record --quiet --no-buildid --no-bpf-event -e cpu-clock -c 100000 -- \
	head -c 3000000 "$TRACE/trace_pipe" >/dev/null
perf report --stdio --quiet --sort symbol --percent-limit 4 2>/dev/null | awk 'NF { print "  " $1, $3 }'
