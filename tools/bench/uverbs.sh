#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the verbs tracer adds to a call, in instructions: off, and with each sink.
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

# stream COUNTER COMMAND...: posts while the process $reader reads. COUNTER then prints how many it has.
stream() {
	local count own readers
	read -r count own readers < <("${@:2}" stream "$reader")
	kill "$reader"
	wait "$reader" || true
	assert_eq "$($1)" "$count" "events by $1"
	caller=$((own - base)) total=$((own - base + readers))
}

lines_in() { grep -ac msg_len= "$1"; }
posts_in() { recorded "$1" post_send | wc -l; }

command_setup
soft_device
uverbs_bench calls >plain
read -r _ base _ < <(uverbs_bench stream)

start_sessiond
define_user_events
rdma-trace run -- uverbs_bench calls >off
printf '%s\n' post_send post_recv post_srq_recv poll_cq empty_poll empty_start_poll 'wr_batch 4' |
	compare "All sinks present and off (target: at most 15 a call)" 15 off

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

start_command three trace rdma_verbs_{post_send,post_recv,poll_cq}
rdma-trace run -- uverbs_bench calls >ours
stop_command three
assert_grep ' 0 lost' three.err
assert_eq "$(grep -c rdma_verbs_post_recv three.out)" $((2 * $(grep -c peer:post_recv lttng.text))) \
	"receives in shared memory, of one run"
printf '%s\n' post_send post_recv poll_cq |
	compare "Shared memory, beside that tracepoint in C (target: a ratio of at most 0.2)" 0.2 ours peer.costs
rdma-trace run --history -- uverbs_bench calls >all
printf '%s\n' post_send post_recv poll_cq empty_poll wr_batch | compare "Shared memory with every event on" "" all

printf '\nWith the readers, beside a bpftrace uprobe (target: a ratio of at most 0.1 for shared memory,\n'
printf 'and 0.5 for user_events)\n'
uverbs_bench script >probe.bt
echo 'BEGIN { print("attached"); }' >>probe.bt
export BPFTRACE_PERF_RB_PAGES=1024 BPFTRACE_MAX_STRLEN=64
spawn bpftrace --unsafe probe.bt >bpftrace.text 2>bpftrace.errors
reader=$!
wait_for 300 grep -q attached bpftrace.text
stream "lines_in bpftrace.text" uverbs_bench
theirs=$total
printf '  %-18s %7d   of which in the caller %5d\n' bpftrace "$total" "$caller"

# against_bpftrace TITLE LIMIT COUNTER
against_bpftrace() {
	stream "$3" rdma-trace run -- uverbs_bench
	awk -v title="$1" -v limit="$2" -v total="$total" -v caller="$caller" -v theirs="$theirs" 'BEGIN {
		printf "  %-18s %7d   of which in the caller %5d   ratio %.3f   %s\n", title, total,
			caller, total / theirs, total <= theirs * limit ? "met" : "MISSED"
	}'
}

start_command trace trace rdma_verbs_post_send
reader=${COMMANDS[trace]}
against_bpftrace "rdma-trace trace" 0.1 "lines_in trace.out"

start_recording record --full --only verbs --no-module
reader=${COMMANDS[record]}
against_bpftrace "record --full" 0.1 "posts_in record"

enable_events user_events:rdma_verbs_post_send
spawn cat "$TRACE/trace_pipe" >pipe.text
reader=$!
against_bpftrace "cat trace_pipe" 0.5 "lines_in pipe.text"

printf '\nWhere cat trace_pipe spends its time\n'
rdma-trace run -- uverbs_bench stream >/dev/null
perf record --quiet --no-buildid --no-bpf-event -e cpu-clock -c 100000 -- \
	head -c 3000000 "$TRACE/trace_pipe" >/dev/null
perf report --stdio --quiet --sort symbol --percent-limit 4 2>/dev/null | awk 'NF { print "  " $1, $3 }'
