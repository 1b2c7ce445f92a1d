#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# guest.sh PLAN [apart]: carries out the runs that `draw` has written to that file, on four nodes. Each leaves a folder
# beside it, with the nodes' recordings and the file "truth". It judges nothing. One recorder watches all nodes,
# unless they are to be apart, which takes three times as long.
# shellcheck disable=SC2317 # the functions are called by name
set -uo pipefail
TESTING=/lab/src/tools/testing SHARE=/lab/share/jobs NODES=4
# shellcheck source=tools/testing/selftests/rdma_trace/lib.sh
. $TESTING/selftests/rdma_trace/lib.sh
# shellcheck source=tools/testing/hangs/cluster.sh
. $TESTING/hangs/cluster.sh
# shellcheck source=tools/testing/jobs/programs.sh
. $TESTING/jobs/programs.sh
# shellcheck source=tools/testing/jobs/faults.sh
. $TESTING/jobs/faults.sh

# rate NODE SECONDS: the packets in a second that its device receives.
rate() {
	local counter=/sys/class/infiniband/rxe$1/ports/1/hw_counters/rcvd_pkts
	# shellcheck disable=SC2016 # for the node's shell
	on "$1" bash -c 'a=$(<"$0") t=${EPOCHREALTIME/./}; sleep "$1"
		echo $((($(<"$0") - a) * 1000000 / (${EPOCHREALTIME/./} - t)))' "$counter" "$2"
}

# run NAME FAULT VICTIM STRENGTH WHEN: a job's first run has no fault, and gives the usual rates.
run() {
	local folder=$RESULTS/$1 watcher meters=() n hosts=(1)
	VICTIM=$3 STRENGTH=$4 PID=${RANKS[$3 - 1]}
	# The pairs do not wait for each other, and a neighbour's packets reach the next node.
	watcher=$([[ $KIND == pairs ]] && echo "$3" || echo $((($3 + 1) % NODES + 1)))
	is_shared || mapfile -t hosts < <(seq "$NODES")
	rm -rf "$folder"
	[[ $5 == before ]] || { start_recorders "$folder" "${hosts[@]}" && sleep 3; }
	"fault_$2"
	[[ $5 == during ]] || { start_recorders "$folder" "${hosts[@]}" && sleep 3; }
	sleep 2
	for n in $([[ $1 == *-0 ]] && seq "$NODES" || echo "$watcher"); do
		rate "$n" 4.5 >"rate$n" &
		meters+=($!)
	done
	wait "${meters[@]}"
	stop_recorders
	[[ $1 != *-0 ]] || cp rate* "$JOB"
	kill -0 "${RANKS[@]}" || fail "the job has ended: $(<"$JOB/job.out")"
	echo "$2 $VICTIM $PID $(<"$JOB/rate$watcher") $(<"rate$watcher") $5 $JOB_LINE" >"$folder/truth"
}

# job NUMBER: starts it, and carries out the plan's lines for it.
job() {
	local words line
	JOB_LINE=$(grep -m 1 "^$1-" "$PLAN" | cut -d : -f 2)
	read -ra words <<<"$JOB_LINE"
	JOB=$PWD KIND=${words[1]} WRAPPER=()
	[[ ${words[0]} == untraced ]] || WRAPPER=(rdma-trace run --)
	: >job.out
	"job_$KIND" "${words[@]:2}"
	while IFS=: read -r -u 3 line _; do
		run_cases "run_line:$line"
	done 3< <(grep "^$1-" "$PLAN") >runs.out
	cat runs.out
	refute_grep '^not ok' runs.out
}

run_line() {
	local words
	read -ra words <<<"$1"
	run "${words[@]}"
}

PLAN=$1 RESULTS=${1%/*}
[[ ${2:-} == apart ]] || is_shared() { :; }
echo 1 >/sys/kernel/rcu_expedited
find /etc/libibverbs.d -type f ! -name rxe.driver -delete
mount -t cgroup2 none /sys/fs/cgroup
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
modprobe -a rdma_ucm
modprobe null_blk irqmode=2 completion_nsec=2000000
cluster "$NODES"
for ((n = 1; n <= NODES; n++)); do
	on "$n" tc qdisc add dev "eth$n" root netem limit 10000
	router tc qdisc add dev "port$n" root netem limit 10000
	# Two processors would take a veth's packets out of order.
	on "$n" sh -c "echo 1 >/sys/class/net/eth$n/queues/rx-0/rps_cpus"
	ip netns exec router sh -c "echo 1 >/sys/class/net/port$n/queues/rx-0/rps_cpus"
done
mapfile -t jobs < <(cut -d - -f 1 "$PLAN" | uniq)
run_cases "${jobs[@]/#/job:}"
